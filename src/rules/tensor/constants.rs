//! Helpers that read, make and fold constants.

use super::build::invalid;
use super::label;
use super::shapes::{dtype_of, type_of, unknown_size};
use crate::{Context, Fault, FloatType, Helper, Value};
use stepfold_exec::{eval, shapes};
use stepfold_ir::{Graph, NodeId, structural};
use stepfold_ops::Class;
use stepfold_tensor::{DType, Dim, Scalar, Tensor, shape};

/// The most elements that a rule may spell out or fold, so that a program's text stays readable.
const LARGEST_CONSTANT: usize = 1 << 16;

/// So many elements may be folded from fewer.
const SMALL: usize = 64;

/// Ops that only repeat or rearrange the elements of their first operand.
const REARRANGING: [&str; 11] = [
    "onnx.Expand",
    "onnx.Reshape",
    "stablehlo.broadcast_in_dim",
    "stablehlo.dynamic_broadcast_in_dim",
    "stablehlo.reshape",
    "tf.BroadcastTo",
    "tf.ExpandDims",
    "tf.Identity",
    "tf.Reshape",
    "tfl.broadcast_to",
    "tfl.reshape",
];

pub static HELPERS: &[Helper] = &[
    Helper::new("isConstant", 1, |cx, args| Ok(constant_of(cx, &args[0]).is_ok().into())),
    Helper::new("constant", 1, |cx, args| constant_of(cx, &args[0]).map(Value::Tensor)),
    Helper::new("ints", 1, |cx, args| Ok(Value::ints(integers(cx, &args[0])?))),
    Helper::new("splat", 1, splat),
    Helper::new("signbit", 1, |_, args| Ok(scalar_from(&args[0])?.as_f64().is_sign_negative().into())),
    Helper::new("lowest", 1, |cx, args| number(Scalar::range(dtype_of(cx, &args[0])?).0)),
    Helper::new("highest", 1, |cx, args| number(Scalar::range(dtype_of(cx, &args[0])?).1)),
    Helper::new("lowestFinite", 1, |cx, args| number(Scalar::finite_range(dtype_of(cx, &args[0])?).0)),
    Helper::new("highestFinite", 1, |cx, args| number(Scalar::finite_range(dtype_of(cx, &args[0])?).1)),
    Helper::new("scalar", 2, |cx, args| {
        Ok(Value::Tensor(Tensor::scalar(dtype_of(cx, &args[0])?, scalar_from(&args[1])?.to(dtype_of(cx, &args[0])?))))
    }),
    Helper::new("rounded", 2, |cx, args| number(scalar_from(&args[1])?.to(dtype_of(cx, &args[0])?))),
    Helper::new("tensor", 2, |cx, args| Ok(Value::Tensor(tensor_from(&args[1], dtype_of(cx, &args[0])?)?))),
    Helper::new("like", 2, |cx, args| {
        let (ty, element) = (type_of(cx, &args[0])?, scalar_from(&args[1])?);
        let sizes = ty.shape().ok_or_else(unknown_size)?;
        affordable(&sizes)?;
        Tensor::repeating(ty.dtype, &sizes, [element.to(ty.dtype)]).map(Value::Tensor).map_err(invalid)
    }),
    Helper::new("iotaAxes", 1, iota_axes),
    Helper::new("canFold", 1, |cx, args| Ok(can_fold(cx.graph(), args[0].as_node()?).into())),
    Helper::new("canFoldWeights", 1, |cx, args| Ok(can_fold_weights(cx.graph(), args[0].as_node()?).into())),
    Helper::new("fold", 1, fold),
];

fn affordable(sizes: &[usize]) -> Result<(), Fault> {
    match sizes.iter().try_fold(1usize, |count, &size| count.checked_mul(size)) {
        Some(..=LARGEST_CONSTANT) => Ok(()),
        _ => Err(Fault::Unknown(format!("the constant would have more than {LARGEST_CONSTANT} elements"))),
    }
}

pub fn constant_of(cx: &Context, value: &Value) -> Result<Tensor, Fault> {
    match value {
        Value::Tensor(tensor) => Ok(tensor.clone()),
        _ => {
            let id = value.as_node()?;
            shapes::constant(cx.graph(), id)
                .ok_or_else(|| Fault::Unknown(format!("{} is not a constant", label(cx.graph(), id))))
        }
    }
}

/// The elements of a constant, the leaves of a list, or one number.
pub fn integers(cx: &Context, value: &Value) -> Result<Vec<i64>, Fault> {
    match value {
        Value::Nil => Err(unknown_size()),
        Value::Int(..) => Ok(vec![value.as_i64()?]),
        Value::List(items) => items.iter().try_fold(Vec::new(), |mut all, item| {
            all.extend(integers(cx, item)?);
            affordable(&[all.len()]).map(|()| all)
        }),
        _ => match constant_of(cx, value)? {
            tensor if tensor.dtype().is_inexact() => Err(Fault::Unknown(format!("{tensor:.4} holds no integers"))),
            tensor => affordable(tensor.shape()).map(|()| tensor.ints()),
        },
    }
}

/// False and true are 0 and 1, so that one condition serves every dtype.
fn number(element: Scalar) -> Result<Value, Fault> {
    match element {
        Scalar::Bool(_) | Scalar::Int(_) => Ok(Value::int(element.as_int())),
        Scalar::Complex(z) if z.im != 0.0 => Err(Fault::Unknown(format!("{z} is not real"))),
        _ => Ok(FloatType::Untyped.of(element.as_f64())),
    }
}

pub fn scalar_from(value: &Value) -> Result<Scalar, Fault> {
    match *value {
        Value::Bool(flag) => Ok(Scalar::Bool(flag)),
        Value::Int(n, _) => Ok(Scalar::Int(n)),
        Value::Float(x, _) => Ok(Scalar::Float(x)),
        Value::Nil => Err(unknown_size()),
        _ => Err(value.is_not("a number")),
    }
}

/// From a number or nested lists of numbers.
pub fn tensor_from(value: &Value, dtype: DType) -> Result<Tensor, Fault> {
    let (mut sizes, mut level) = (Vec::new(), vec![value]);
    while let Some(Value::List(first)) = level.first() {
        let rows = level.iter().map(|row| row.as_list()).collect::<Result<Vec<_>, _>>()?;
        if rows.iter().any(|row| row.len() != first.len()) {
            return Err(Fault::Invalid(format!("the rows of {value} differ in length")));
        }
        sizes.push(first.len());
        level = rows.into_iter().flatten().collect();
    }
    let element = |value: &Value| match scalar_from(value)? {
        given if !dtype.is_inexact() && given.to(dtype).as_f64() != given.as_f64() => {
            Err(Fault::Unknown(format!("{value} does not fit in {dtype}")))
        }
        given => Ok(given.to(dtype)),
    };
    let elements = level.into_iter().map(element).collect::<Result<Vec<_>, _>>()?;
    Tensor::from_scalars(dtype, &sizes, &elements).map_err(invalid)
}

/// The one number that all elements of a constant are.
fn splat(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let (graph, mut source) = (cx.graph(), args[0].clone());
    while let Value::Node(id) = source {
        let node = &graph[graph.source(id)];
        source = match node.args[..] {
            [_, element] if node.is("tf.Fill") || node.is("tfl.fill") => Value::Node(element),
            [first, ..] if REARRANGING.contains(&&*node.op) => Value::Node(first),
            _ => break,
        };
    }
    let tensor = constant_of(cx, &source)?;
    match tensor.iter().next() {
        Some(first) if tensor.iter().all(|other| other.identical(first)) => number(first),
        _ => Err(Fault::Unknown(format!("{tensor:.8} is not one number throughout"))),
    }
}

/// The axes along which an integer tensor counts 0, 1, 2, … while it stays the same along all others.
fn iota_axes(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let (ty, id) = (type_of(cx, &args[0])?, args[0].as_node()?);
    let (is_zero, dims) = (splat(cx, args) == Ok(Value::int(0)), ty.dims.unwrap_or_default());
    // In a narrow dtype the count would wrap.
    let most = ty.dtype.integer_range().map_or(-1, |(_, most)| most);
    let is_iota = |&axis: &usize| {
        dims[axis].map_or(i32::MAX.into(), |size| size as i128 - 1) <= most
            && (dims[axis] == Some(1) && is_zero || counts(cx.graph(), id, axis) == Some(true))
    };
    Ok(Value::ints((0..dims.len()).filter(is_iota).map(|axis| axis as i64)))
}

/// Follows the axis back through broadcasts, and reshapes that only add sizes of 1, to an iota or a constant.
fn counts(graph: &Graph, mut id: NodeId, mut axis: usize) -> Option<bool> {
    let dims = |id: NodeId| graph[id].ty.as_tensor()?.dims.as_deref();
    let long_axes = |dims: &[Dim]| (0..dims.len()).filter(|&at| dims[at] != Some(1)).collect::<Vec<_>>();
    loop {
        let node = &graph[graph.source(id)];
        if node.is("stablehlo.iota") || node.is("stablehlo.dynamic_iota") {
            return Some(node.attrs.int("iota_dimension") == axis as i64);
        }
        let Some(&operand) = node.args.first().filter(|_| REARRANGING.contains(&&*node.op)) else {
            let tensor = shapes::constant(graph, id)?;
            let (size, stride) = (*tensor.shape().get(axis)?, shape::strides(tensor.shape())[axis]);
            return Some(tensor.iter().enumerate().all(|(at, x)| x.as_int() == (at / stride % size) as i128));
        };
        let (from, to) = (dims(operand)?, dims(id)?);
        let earlier = match node.attrs.get("broadcast_dimensions") {
            Some(places) => places.as_ints()?.iter().position(|&place| place == axis as i64)?,
            None if node.is("tf.BroadcastTo") || node.is("tfl.broadcast_to") => {
                (axis + from.len()).checked_sub(to.len())?
            }
            None if long_axes(from).iter().map(|&at| from[at]).eq(long_axes(to).iter().map(|&at| to[at])) => {
                long_axes(from)[long_axes(to).iter().position(|&at| at == axis)?]
            }
            None => return None,
        };
        (id, axis) = (from.get(earlier)? == to.get(axis)?).then_some((operand, earlier))?;
    }
}

/// The constants that a pure op reads, if it reads nothing else.
fn constant_operands(graph: &Graph, id: NodeId) -> Option<Vec<NodeId>> {
    let source = graph[id].args.first().filter(|_| graph[id].is(structural::RESULT)).map_or(id, |&of| graph.source(of));
    let op = stepfold_dialects::find(&graph[source].op)?;
    let operands = Vec::from_iter(graph[source].args.iter().map(|&arg| graph.source(arg)));
    let are_constants = operands.iter().all(|&arg| stepfold_dialects::is_constant(&graph[arg].op));
    (op.class != Class::Structure && op.effect.is_none() && are_constants).then_some(operands)
}

fn element_count(graph: &Graph, id: NodeId) -> Option<usize> {
    graph[id].ty.as_tensor()?.shape()?.into_iter().try_fold(1, usize::checked_mul)
}

/// Whether a pure op reads only constants, and its result is small or no larger than they are.
fn can_fold(graph: &Graph, id: NodeId) -> bool {
    let count = |id: NodeId| element_count(graph, id).filter(|&count| count <= LARGEST_CONSTANT);
    let read = constant_operands(graph, id).and_then(|operands| operands.into_iter().map(count).sum::<Option<usize>>());
    read.zip(count(id)).is_some_and(|(read, written)| written <= read.max(SMALL))
}

/// The same for constants of any size. Only those count that go when the op does, since a file would hold both.
fn can_fold_weights(graph: &Graph, id: NodeId) -> bool {
    let bytes = |id: NodeId| element_count(graph, id)?.checked_mul(graph[id].ty.as_tensor()?.dtype.bytes());
    let freed = |operands: Vec<NodeId>| operands.into_iter().filter(|&arg| graph.uses(arg) == 1).map(bytes).sum();
    let freed: Option<usize> = constant_operands(graph, id).and_then(freed);
    freed.zip(bytes(id)).is_some_and(|(freed, written)| written <= freed.max(SMALL * size_of::<i64>()))
}

fn fold(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let (graph, id) = (cx.graph(), args[0].as_node()?);
    let (node, index) = match graph[id].args[..] {
        [of] if graph[id].is(structural::RESULT) => (&graph[graph.source(of)], graph[id].aux_int as usize),
        _ => (&graph[id], 0),
    };
    let operands = node.args.iter().map(|&arg| constant_of(cx, &Value::Node(arg))).collect::<Result<Vec<_>, _>>()?;
    // An op that fails, as on a division by zero, stays for the run to report.
    let results = eval::node(graph, node, &operands).map_err(|problem| Fault::Unknown(invalid(problem).to_string()))?;
    results.into_iter().nth(index).map(Value::Tensor).ok_or_else(|| Value::Nil.is_not("a result"))
}
