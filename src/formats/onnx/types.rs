//! The types that a model declares for its values.

use crate::protobuf::Message;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_RANK;
use stepfold_dialects::onnx;
use stepfold_ir::Type;
use stepfold_ops::Attr;
use stepfold_tensor::{DType, Dim, TensorType};

/// The type in a `ValueInfoProto`.
pub fn declared(value: &Message) -> Result<Type, Diagnostic> {
    let Some(ty) = value.message("type") else { return Ok(Type::Unknown) };
    let Some(tensor) = ty.message("tensor_type") else {
        let kind = ty.field_names().next().map(|field| field.trim_end_matches("_type"));
        return Ok(kind.map_or(Type::Unknown, |kind| Type::Opaque(format!("!onnx.{kind}").into())));
    };
    // Some exporters write -1 for a size that they leave open.
    let size = |dim: &Message| -> Dim { usize::try_from(dim.ints("dim_value").last()?).ok() };
    let dims: Option<Vec<Dim>> = tensor.message("shape").map(|shape| shape.messages("dim").map(size).collect());
    if dims.as_ref().is_some_and(|dims| dims.len() > MAX_RANK) {
        return Err(Diagnostic::new(format!("{} has more than the limit of {MAX_RANK} axes.", value.string("name"))));
    }
    Ok(match dtype(tensor.int("elem_type")) {
        Ok(dtype) => Type::Tensor(TensorType { dtype, dims }),
        Err(_) if tensor.int("elem_type") == 0 => Type::Unknown,
        Err(name) => foreign(&name),
    })
}

/// The dtype of a number, or the name of one that stepfold lacks.
pub fn dtype(code: i64) -> Result<DType, String> {
    onnx::dtype_of(code).map_err(|_| onnx::name_of(code).map_or_else(|| format!("type{code}"), str::to_owned))
}

/// The type of a tensor whose elements the engine cannot compute with.
pub fn foreign(element: &str) -> Type {
    Type::Opaque(format!("tensor<*x!onnx.{element}>").into())
}

/// The name of each axis, which is empty where it has none. `None` if no axis has one.
pub fn axis_names(value: &Message) -> Option<Attr> {
    let shape = value.message("type")?.message("tensor_type")?.message("shape")?;
    let names: Vec<_> = shape.messages("dim").map(|dim| dim.string("dim_param")).collect();
    let has_names = names.iter().any(|name| !name.is_empty());
    has_names.then(|| Attr::List(names.into_iter().map(|name| Attr::Str(name.into())).collect()))
}
