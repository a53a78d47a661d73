//! A node's attributes and types. What the engine cannot compute with is kept as MLIR would write it.

use super::super::mlir::string_text;
use super::super::protobuf::{Message, schema, tensor};
use crate::content::Content;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::Type;
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Dim, Scalar, TensorType};

/// The `AttrValue` of this name.
pub fn find<'p>(node: &'p Message, name: &str) -> Option<&'p Message<'p>> {
    node.messages("attr").filter(|entry| entry.string("key") == name).last()?.message("value")
}

/// Without those that start with `_`, which are TensorFlow's own notes.
pub fn of_node(node: &Message, file: &Content) -> Result<Attrs, Diagnostic> {
    let mut attrs = Attrs::new();
    for entry in node.messages("attr").filter(|entry| !entry.string("key").starts_with('_')) {
        let Some(value) = entry.message("value") else { continue };
        let attr = match value.message("list") {
            Some(list) => Some(Attr::List(values(list, file)?)),
            None => values(value, file)?.pop(),
        };
        if let Some(attr) = attr {
            attrs.set(&entry.string("key"), attr);
        }
    }
    Ok(attrs)
}

/// The bytes that the node's tensors would fill by repeating a value.
pub fn filled_bytes(node: &Message) -> u64 {
    let values = node.messages("attr").filter_map(|entry| entry.message("value"));
    values.flat_map(|value| value.message("list").unwrap_or(value).messages("tensor")).map(tensor::filled_bytes).sum()
}

/// A list and a single value use the same field names.
fn values(holder: &Message, file: &Content) -> Result<Vec<Attr>, Diagnostic> {
    let mut attrs: Vec<Attr> =
        holder.messages("tensor").map(|proto| tensor_attr(proto, file)).collect::<Result<_, _>>()?;
    attrs.extend(holder.strings("s").map(|(text, _)| Attr::Str(text.into())));
    attrs.extend(holder.ints("i").map(Attr::Int));
    attrs.extend(holder.floats("f").map(|x| Attr::Float(Scalar::Float(x).shortest_decimal(DType::Float32))));
    attrs.extend(holder.ints("b").map(|flag| Attr::Bool(flag != 0)));
    attrs.extend(holder.ints("type").map(|number| {
        schema::data_type(number).map_or_else(|name| Attr::Opaque(foreign_type(&name).into()), Attr::DType)
    }));
    attrs.extend(holder.messages("shape").map(shape_attr));
    attrs.extend(holder.messages("func").map(|function| Attr::Str(function.string("name").into())));
    Ok(attrs)
}

fn tensor_attr(proto: &Message, file: &Content) -> Result<Attr, Diagnostic> {
    match schema::data_type(proto.int("dtype")) {
        Err(name) if proto.int("dtype") != 0 => Ok(foreign_constant(proto, &name)),
        _ => tensor::decode_in(proto, file).map(Attr::Tensor),
    }
}

/// A string or a list of strings, such as the message of an assertion, is written out. Other data is marked as left out.
fn foreign_constant(proto: &Message, data_type: &str) -> Attr {
    let strings: Vec<String> = proto.strings("string_val").map(|(text, _)| string_text(&text)).collect();
    let sizes = proto.message("tensor_shape").and_then(tensor::sizes).unwrap_or_default();
    let value = match &strings[..] {
        [one] => format!("dense<{one}>"),
        all if sizes == [all.len() as i128] && data_type == "DT_STRING" => format!("dense<[{}]>", all.join(", ")),
        _ => "dense_resource<__elided__>".to_owned(),
    };
    Attr::Opaque(format!("{value} : {}", foreign_tensor_type(&sizes, data_type)).into())
}

/// The type of a `Const` whose elements the engine cannot compute with. MLIR wants it to be its value's.
pub fn foreign_constant_type(node: &Message) -> Type {
    let Some(proto) = find(node, "value").and_then(|value| value.message("tensor")) else { return Type::Unknown };
    let sizes = proto.message("tensor_shape").and_then(tensor::sizes).unwrap_or_default();
    match schema::data_type(proto.int("dtype")) {
        Err(name) if proto.int("dtype") != 0 => Type::Opaque(foreign_tensor_type(&sizes, &name).into()),
        _ => Type::Unknown,
    }
}

fn foreign_tensor_type(sizes: &[i128], data_type: &str) -> String {
    let sizes: String = sizes.iter().map(|size| format!("{}x", size.max(&0))).collect();
    format!("tensor<{sizes}{}>", foreign_type(data_type))
}

fn shape_attr(shape: &Message) -> Attr {
    let size = |dim: Dim| dim.map_or("?".to_owned(), |size| size.to_string());
    let sizes = dims(shape).map_or("*".to_owned(), |dims| dims.into_iter().map(size).collect::<Vec<_>>().join("x"));
    Attr::Opaque(format!("#tf_type.shape<{sizes}>").into())
}

fn dims(shape: &Message) -> Option<Vec<Dim>> {
    Some(tensor::sizes(shape)?.into_iter().map(|size| usize::try_from(size).ok()).collect())
}

fn foreign_type(data_type: &str) -> String {
    format!("!tf_type.{}", data_type.trim_start_matches("DT_").to_lowercase().replace(' ', ""))
}

pub fn tensor_type(data_type: i64, shape: Option<&Message>) -> Type {
    match schema::data_type(data_type) {
        Ok(dtype) => Type::Tensor(TensorType { dtype, dims: shape.and_then(dims) }),
        Err(_) if data_type == 0 => Type::Unknown,
        Err(name) => Type::Opaque(format!("tensor<*x{}>", foreign_type(&name)).into()),
    }
}

/// The type that a node's `dtype` and `shape` state.
pub fn placeholder_type(node: &Message) -> Type {
    let data_type = find(node, "dtype").map_or(0, |value| value.int("type"));
    tensor_type(data_type, find(node, "shape").and_then(|value| value.message("shape")))
}

/// The types of a node's outputs, as far as its attributes state what its operands do not tell.
pub fn result_types(op: &str, node: &Message, count: usize) -> Vec<Type> {
    let name = match op {
        "Bitcast" => "type",
        "ShapeN" => "out_type",
        _ => "Tout",
    };
    let dtype = find(node, name).map_or(0, |value| value.int("type"));
    vec![tensor_type(dtype, None); count]
}
