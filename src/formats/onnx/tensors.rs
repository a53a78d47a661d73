//! The meaning of ONNX's `TensorProto` and `SparseTensorProto`.

use std::borrow::Cow;

use super::{external, types};
use crate::content::Content;
use crate::protobuf::Message;
use stepfold_base::budget::check_room;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::MAX_UNPACKED_BYTES;
use stepfold_tensor::{DType, Tensor, shape};

/// A constant, or the name of its element type if stepfold lacks that.
pub type Decoded = Result<Tensor, String>;

/// Reads the tensors of one model.
pub struct Tensors<'c> {
    content: &'c Content<'c>,
    /// The bytes that have been copied or filled so far. A function's constant counts at each call.
    made: u64,
}

impl<'c> Tensors<'c> {
    pub fn new(content: &'c Content<'c>) -> Self {
        Tensors { content, made: 0 }
    }

    pub fn dense(&mut self, proto: &Message) -> Result<Decoded, Diagnostic> {
        let dtype = match types::dtype(proto.int("data_type")) {
            Ok(dtype) => dtype,
            Err(name) => return Ok(Err(name)),
        };
        let shape = declared_shape(dtype, proto)?;
        let bytes = match external::is_external(proto) {
            true => Cow::Borrowed(external::part(proto, self.content, packed_size(dtype, &shape))?),
            false => own_bytes(proto, dtype),
        };
        let tensor = match dtype.bits() {
            ..8 => Tensor::from_packed_bytes(dtype, &shape, &bytes)?,
            _ => self.content.tensor(dtype, &shape, &bytes)?,
        };
        if tensor.as_bytes().is_none_or(|own| own.as_ptr() != bytes.as_ptr()) {
            self.count(dtype, &shape)?;
        }
        Ok(Ok(tensor))
    }

    /// Every element that is not listed is zero.
    pub fn sparse(&mut self, proto: &Message) -> Result<Decoded, Diagnostic> {
        let (Some(values), Some(indices)) = (proto.message("values"), proto.message("indices")) else {
            return Err(Diagnostic::new("A sparse tensor lacks its values or its indices."));
        };
        let (values, indices) = match (self.dense(values)?, self.dense(indices)?) {
            (Ok(values), Ok(indices)) => (values, indices),
            (Err(name), _) | (_, Err(name)) => return Ok(Err(name)),
        };
        let dtype = values.dtype();
        let shape = declared_shape(dtype, proto)?;
        self.count(dtype, &shape)?;
        // An index is flat, or a row of coordinates.
        let bounds = if indices.rank() == 1 { vec![shape::len(&shape)] } else { shape.clone() };
        let indices = indices.ints();
        if bounds.is_empty() || indices.len() != values.len() * bounds.len() {
            let values = counted(values.len(), "value");
            return Err(Diagnostic::new(format!("A sparse tensor has {values}, but not as many indices.")));
        }
        let width = dtype.bytes();
        check_room(2 * (shape::len(&shape) * width) as u64, "fill a sparse tensor")?;
        let mut bytes = vec![0; shape::len(&shape) * width];
        for (index, value) in indices.chunks(bounds.len()).zip(values.to_le_bytes().chunks(width)) {
            let within = |(&at, &size): (&i64, &usize)| usize::try_from(at).ok().filter(|&at| at < size);
            let place: Vec<usize> = index.iter().zip(&bounds).map(within).collect::<Option<_>>().ok_or_else(|| {
                let (index, shape) = (shape::bracketed(index), shape::bracketed(&shape));
                Diagnostic::new(format!("A sparse tensor of shape {shape} has the index {index}, which is outside it."))
            })?;
            bytes[shape::ravel(&bounds, &place) * width..][..width].copy_from_slice(value);
        }
        Tensor::from_le_bytes(dtype, &shape, &bytes).map(Ok)
    }

    /// A small file must not grow without bound. A number of one byte in the file may take eight in memory.
    fn count(&mut self, dtype: DType, shape: &[usize]) -> Result<(), Diagnostic> {
        self.made += shape::len(shape) as u64 * dtype.bytes() as u64;
        let given =
            self.content.beside.iter().fold(self.content.len() as u64, |sum, (_, file)| sum + file.len() as u64);
        if self.made > MAX_UNPACKED_BYTES + 8 * given {
            let limit = MAX_UNPACKED_BYTES >> 30;
            return Err(Diagnostic::new(format!("The constants would grow past the limit of {limit} GiB.")));
        }
        Ok(())
    }
}

fn declared_shape(dtype: DType, proto: &Message) -> Result<Vec<usize>, Diagnostic> {
    shape::from_declared(dtype, &Vec::from_iter(proto.ints("dims").map(i128::from)))
}

fn packed_size(dtype: DType, shape: &[usize]) -> u64 {
    (shape::len(shape) as u64 * u64::from(dtype.bits())).div_ceil(8)
}

/// The elements as `raw_data` would hold them, whichever field does.
fn own_bytes<'m>(proto: &'m Message, dtype: DType) -> Cow<'m, [u8]> {
    let field = match dtype {
        _ if !proto.bytes("raw_data").is_empty() => return Cow::Borrowed(proto.bytes("raw_data")),
        DType::Float32 | DType::Complex64 => return proto.elements("float_data"),
        DType::Float64 | DType::Complex128 => return proto.elements("double_data"),
        DType::Int64 => "int64_data",
        DType::UInt32 | DType::UInt64 => "uint64_data",
        // A short float is there as its bits, and two elements of four bits share a number.
        _ => "int32_data",
    };
    proto.ints(field).flat_map(|number| number.to_le_bytes().into_iter().take(dtype.bytes())).collect()
}
