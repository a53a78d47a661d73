//! The values of a node's attributes.

use super::schema::attribute::*;
use super::tensors::{Decoded, Tensors};
use crate::protobuf::Message;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::Attr;
use stepfold_tensor::{DType, Scalar, Tensor};

/// What stands for a value that the engine cannot hold.
pub const LEFT_OUT: &str = "#onnx.left_out";

/// The type that an attribute states, or else that of the field which it fills.
pub fn kind(attribute: &Message) -> i64 {
    let of_field = |field| match field {
        "f" => Some(FLOAT),
        "i" => Some(INT),
        "s" => Some(STRING),
        "t" => Some(TENSOR),
        "g" => Some(GRAPH),
        "floats" => Some(FLOATS),
        "ints" => Some(INTS),
        "strings" => Some(STRINGS),
        _ => None,
    };
    match attribute.int("type") {
        0 => attribute.field_names().find_map(of_field).unwrap_or(0),
        stated => stated,
    }
}

pub fn value(attribute: &Message, tensors: &mut Tensors) -> Result<Attr, Diagnostic> {
    let float = |x: f64| Attr::Float(Scalar::Float(x).shortest_decimal(DType::Float32));
    let held = |decoded: Decoded| decoded.map_or_else(|_| Attr::Opaque(LEFT_OUT.into()), Attr::Tensor);
    Ok(match kind(attribute) {
        FLOAT => float(attribute.floats("f").last().unwrap_or(0.0)),
        INT => Attr::Int(attribute.int("i")),
        STRING => Attr::Str(attribute.string("s").into()),
        FLOATS => Attr::List(attribute.floats("floats").map(float).collect()),
        INTS => Attr::ints(attribute.ints("ints")),
        STRINGS => Attr::List(attribute.strings("strings").map(|(text, _)| Attr::Str(text.into())).collect()),
        TENSOR | SPARSE_TENSOR => held(constant(attribute, tensors)?),
        TENSORS => {
            let each = attribute.messages("tensors").map(|tensor| tensors.dense(tensor).map(held));
            Attr::List(each.collect::<Result<_, _>>()?)
        }
        _ => Attr::Opaque(LEFT_OUT.into()),
    })
}

/// The tensor that a `Constant` spells with this attribute.
pub fn constant(attribute: &Message, tensors: &mut Tensors) -> Result<Decoded, Diagnostic> {
    let floats: Vec<f32> = attribute.floats("floats").map(|x| x as f32).collect();
    Ok(Ok(match (kind(attribute), attribute.message("t"), attribute.message("sparse_tensor")) {
        (TENSOR, Some(dense), _) => return tensors.dense(dense),
        (SPARSE_TENSOR, _, Some(sparse)) => return tensors.sparse(sparse),
        (FLOAT, ..) => Tensor::scalar(DType::Float32, Scalar::Float(attribute.floats("f").last().unwrap_or(0.0))),
        (INT, ..) => Tensor::scalar(DType::Int64, Scalar::Int(attribute.int("i").into())),
        (FLOATS, ..) => Tensor::from_vec(&[floats.len()], floats)?,
        (INTS, ..) => Tensor::int_vector(DType::Int64, &Vec::from_iter(attribute.ints("ints"))),
        (STRING | STRINGS, ..) => return Ok(Err("string".to_owned())),
        _ => return Err(Diagnostic::new(format!("The attribute {} holds no tensor.", attribute.string("name")))),
    }))
}
