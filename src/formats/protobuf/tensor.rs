//! The meaning of a `TensorProto`.

use super::{Message, schema};
use crate::content::Content;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::MAX_UNPACKED_BYTES;
use stepfold_tensor::{Complex, DType, Scalar, Tensor, shape};

pub fn decode(proto: &Message) -> Result<Tensor, Diagnostic> {
    decode_in(proto, &Content::from(&[][..]))
}

/// [`decode`] for a message that was read from `file`, whose memory the tensor may share.
pub fn decode_in(proto: &Message, file: &Content) -> Result<Tensor, Diagnostic> {
    let dtype = schema::data_type(proto.int("dtype")).map_err(|name| {
        let message = match proto.int("dtype") {
            0 => "The TensorProto has no `dtype`. Add one, such as DT_FLOAT.".to_owned(),
            _ => format!("The tensor's dtype is {name}, which stepfold does not have. Cast it to a number dtype."),
        };
        Diagnostic::new(message).or_at(proto.span_of("dtype"))
    })?;
    let sizes = proto.message("tensor_shape").map_or(Some(Vec::new()), sizes);
    let shape = sizes
        .ok_or_else(|| Diagnostic::new("The TensorProto's rank is unknown. Give it a shape."))
        .and_then(|sizes| shape::from_declared(dtype, &sizes))
        .map_err(|error| error.or_at(proto.span_of("tensor_shape")))?;
    let field = if proto.bytes("tensor_content").is_empty() { value_field(dtype) } else { "tensor_content" };
    match field {
        "tensor_content" => file.tensor(dtype, &shape, proto.bytes(field)),
        _ => from_values(proto, dtype, &shape),
    }
    .map_err(|error| error.or_at(proto.span_of(field)))
}

/// About how many bytes [`decode`] makes by repeating a value.
pub(crate) fn filled_bytes(proto: &Message) -> u64 {
    let Ok(dtype) = schema::data_type(proto.int("dtype")) else { return 0 };
    let sizes = proto.message("tensor_shape").and_then(sizes).unwrap_or_default();
    let len = shape::from_declared(dtype, &sizes).map_or(0, |shape| shape::len(&shape));
    let given = proto.ints(value_field(dtype)).count() + proto.floats(value_field(dtype)).count();
    (len.saturating_sub(given) as u64 * dtype.bytes() as u64).saturating_sub(proto.bytes("tensor_content").len() as u64)
}

/// The sizes of a `TensorShapeProto`, in which -1 is unknown. `None` when the rank is.
pub fn sizes(shape: &Message) -> Option<Vec<i128>> {
    (shape.int("unknown_rank") == 0).then(|| shape.messages("dim").map(|dim| dim.int("size").into()).collect())
}

fn value_field(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "bool_val",
        DType::Int8 | DType::Int16 | DType::Int32 | DType::UInt8 | DType::UInt16 => "int_val",
        DType::Int4 | DType::UInt4 => "int_val",
        DType::Int64 => "int64_val",
        DType::UInt32 => "uint32_val",
        DType::UInt64 => "uint64_val",
        DType::Float16 | DType::BFloat16 => "half_val",
        DType::Float32 => "float_val",
        DType::Float64 => "double_val",
        DType::Complex64 => "scomplex_val",
        DType::Complex128 => "dcomplex_val",
        _ => "float8_val",
    }
}

/// The last value fills the rest of the tensor, and no value at all means zeros.
fn from_values(proto: &Message, dtype: DType, shape: &[usize]) -> Result<Tensor, Diagnostic> {
    let (field, len) = (value_field(dtype), shape::len(shape));
    if let Some(other) = proto.field_names().find(|&name| name.ends_with("_val") && name != field) {
        let message = format!("A tensor of {dtype} keeps its values in `{field}`, but this one has `{other}`.");
        return Err(Diagnostic::new(message).or_at(proto.span_of(other)));
    }
    let ints = Vec::from_iter(proto.ints(field).chain(proto.bytes(field).iter().map(|&byte| byte.into())));
    let floats = Vec::from_iter(proto.floats(field));
    if dtype.is_complex() && floats.len() % 2 == 1 {
        return Err(Diagnostic::new(format!("`{field}` lacks the imaginary part of its last number.")));
    }
    let given = ints.len() + if dtype.is_complex() { floats.len() / 2 } else { floats.len() };
    let stated = shape::bracketed(shape);
    if given > len.max(1) {
        let holds = counted(len, "value");
        return Err(Diagnostic::new(format!("The shape {stated} holds {holds}, but `{field}` has {given}.")));
    }
    if filled_bytes(proto) > MAX_UNPACKED_BYTES {
        return Err(Diagnostic::new(format!(
            "Filling the shape {stated} from {} would pass the limit of {} GiB. Use smaller sizes.",
            counted(given, "value"),
            MAX_UNPACKED_BYTES >> 30
        )));
    }
    let element = |at: usize| match dtype {
        _ if dtype.is_short_float() => Scalar::from_bits(ints[at] as u128, dtype),
        DType::Float32 | DType::Float64 => Scalar::Float(floats[at]),
        DType::Complex64 | DType::Complex128 => Scalar::Complex(Complex::new(floats[2 * at], floats[2 * at + 1])),
        _ => Scalar::Int(ints[at].into()),
    };
    Tensor::repeating(dtype, shape, (0..given).map(element))
}
