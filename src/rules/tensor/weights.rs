//! Arithmetic on constants, with which a rule folds one layer into the weights of another.

use super::build::invalid;
use super::constants::{constant_of, integers, scalar_from};
use super::shapes::{axes, dims_of};
use crate::{Context, Fault, Helper, Value};
use stepfold_ops::Attrs;
use stepfold_tensor::Tensor;

pub static HELPERS: &[Helper] = &[
    Helper::new("sqrt", 1, |cx, args| computed("Sqrt", &[constant_of(cx, &args[0])?])),
    Helper::new("along", 3, along),
    Helper::new("borders", 1, borders),
    Helper::new("reducedAxes", 1, reduced_axes),
];

/// `+`, `-`, `*` or `/`, with a tensor on the left. `None` for any other operator.
pub fn arithmetic(operator: &str, left: &Tensor, right: &Value) -> Option<Result<Value, Fault>> {
    let op = [("+", "AddV2"), ("-", "Sub"), ("*", "Mul"), ("/", "RealDiv")].into_iter().find(|it| it.0 == operator)?.1;
    let right = match right {
        Value::Tensor(tensor) => Ok(tensor.clone()),
        number => scalar_from(number).map(|number| Tensor::scalar(left.dtype(), number.to(left.dtype()))),
    };
    Some(right.and_then(|right| computed(op, &[left.clone(), right])))
}

fn computed(op: &str, operands: &[Tensor]) -> Result<Value, Fault> {
    let op = stepfold_ops::find(op).ok_or_else(|| Fault::Unknown(format!("there is no op {op}")))?;
    let mut results =
        op.run(operands, &Attrs::new()).map_err(|error| Fault::Unknown(invalid(error.into()).to_string()))?;
    results.pop().map(Value::Tensor).ok_or_else(|| Value::Nil.is_not("a result"))
}

/// A vector, shaped so that it broadcasts along one axis of the third argument.
fn along(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let (vector, mut sizes) = (constant_of(cx, &args[0])?, vec![1; dims_of(cx, &args[2])?.len()]);
    let [axis] = axes(cx, &args[1..])?[..] else { return Err(args[1].is_not("one axis")) };
    sizes[axis as usize] = vector.len();
    vector.reshape(&sizes).map(Value::Tensor).map_err(invalid)
}

/// The widths of an ONNX Pad as a window op lists them, which has none for the batch and the channels.
fn borders(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let widths = integers(cx, &args[0])?;
    match widths.split_at(widths.len() / 2) {
        ([0, 0, before @ ..], [0, 0, after @ ..]) if widths.iter().all(|&width| width >= 0) => {
            Ok(Value::ints([before, after].concat()))
        }
        _ => Err(Fault::Unknown("it pads the batch or the channels, or cuts cells off".to_owned())),
    }
}

/// Those that an ONNX reduction names, in an attribute or in its second operand.
fn reduced_axes(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let node = &cx.graph()[args[0].as_node()?];
    let (x, listed) = match node.args[..] {
        [x] => (x, super::attribute(node, "axes")),
        [x, listed] => (x, Value::Node(listed)),
        _ => return Err(args[0].is_not("a reduction")),
    };
    axes(cx, &[listed, Value::Node(x)]).map(Value::ints)
}
