//! The sentence under a program's op.

use std::borrow::Cow;

use stepfold_dialects::Quantization;
use stepfold_exec::eval::Operation;
use stepfold_ops::Attr;
use stepfold_tensor::Scalar;

/// What the op does, and what the integers of a quantised result stand for.
pub fn sentence(operation: &Operation) -> Cow<'static, str> {
    if let Some(sentence) = with_names(operation) {
        return sentence.into();
    }
    let doc = operation.op.doc;
    let Some(own) = Quantization::of_result(operation.node, 0) else { return doc.into() };
    let (&[scale], &[zero_point]) = (&own.scales[..], &own.zero_points[..]) else {
        return format!("{doc} The result is quantised, with a scale for each channel.").into();
    };
    let steps = match zero_point {
        0 => "q".to_owned(),
        ..0 => format!("(q + {})", zero_point.unsigned_abs()),
        _ => format!("(q − {zero_point})"),
    };
    let scale = Scalar::Float(scale).to(own.expressed).show(own.expressed);
    format!("{doc} The result is quantised: a cell q stands for {steps} × {scale}.").into()
}

/// The ops that make up most of a model are told with their operands' names.
fn with_names(Operation { op, node, operands, .. }: &Operation) -> Option<String> {
    let number = |name, usual| node.attrs.get(name).and_then(Attr::as_float).unwrap_or(usual);
    let is_set = |name| node.attrs.get(name).and_then(Attr::as_int).is_some_and(|value| value != 0);
    let bias = if operands.len() > 2 { " Then it adds {2}." } else { "" };
    let told = match op.name {
        _ if !operands.first()?.dtype().is_float() => return None,
        "onnx.Add" => "Adds {0} and {1}, cell by cell.",
        "onnx.Sub" => "Subtracts {1} from {0}, cell by cell.",
        "onnx.Mul" => "Multiplies {0} by {1}, cell by cell.",
        "onnx.Div" => "Divides {0} by {1}, cell by cell.",
        "onnx.Relu" => "Keeps the positive cells of {0}, and makes the rest 0.",
        "onnx.Conv" => "Slides the filters {1} over {0}, and adds up the products at each place.",
        "onnx.Gemm" if number("alpha", 1.0) != 1.0 || number("beta", 1.0) != 1.0 || is_set("transA") => return None,
        "onnx.Gemm" if is_set("transB") => "Multiplies each row of {0} with each row of {1}, and adds up the products.",
        "onnx.Gemm" | "onnx.MatMul" => "Multiplies each row of {0} with each column of {1}, and adds up the products.",
        _ => return None,
    };
    Some(format!("{told}{bias}"))
}
