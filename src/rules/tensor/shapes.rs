//! Helpers on types, shapes and axes.

use super::build::{add_constant, complete};
use super::constants::integers;
use super::label;
use crate::{Context, Fault, Helper, Value};
use stepfold_base::limits::MAX_RANK;
use stepfold_ir::{Node, Type};
use stepfold_ops::Attr;
use stepfold_tensor::{DType, Dim, TensorType};

pub static HELPERS: &[Helper] = &[
    Helper::new("dtype", 1, |cx, args| Ok(Value::DType(dtype_of(cx, &args[0])?))),
    Helper::new("realType", 1, |cx, args| Ok(Value::DType(dtype_of(cx, &args[0])?.real()))),
    Helper::new("bits", 1, |cx, args| Ok(Value::int(dtype_of(cx, &args[0])?.bits()))),
    Helper::new("isBool", 1, |cx, args| Ok((dtype_of(cx, &args[0])? == DType::Bool).into())),
    Helper::new("isInteger", 1, |cx, args| Ok(dtype_of(cx, &args[0])?.is_integer().into())),
    Helper::new("isUnsigned", 1, |cx, args| Ok(dtype_of(cx, &args[0])?.is_unsigned().into())),
    Helper::new("isFloat", 1, |cx, args| Ok(dtype_of(cx, &args[0])?.is_float().into())),
    Helper::new("isComplex", 1, |cx, args| Ok(dtype_of(cx, &args[0])?.is_complex().into())),
    Helper::new("isStatic", 1, |cx, args| Ok(type_of(cx, &args[0])?.shape().is_some().into())),
    Helper::new("rank", 1, |cx, args| Ok(Value::int(dims_of(cx, &args[0])?.len() as i64))),
    Helper::new("shape", 1, |cx, args| Ok(Value::List(dims_of(cx, &args[0])?.into_iter().map(size_value).collect()))),
    Helper::new("type", 2, |cx, args| {
        Ok(Value::Type(Type::Tensor(TensorType::ranked(dtype_of(cx, &args[0])?, dims_from(&args[1])?))))
    }),
    Helper::new("broadcast", 2, broadcast),
    Helper::new("fits", 2, fits),
    Helper::new("axis", 2, |cx, args| match axes(cx, args)?[..] {
        [axis] => Ok(Value::int(axis)),
        ref several => Err(Fault::Unknown(format!("there are {} axes in place of one", several.len()))),
    }),
    Helper::new("axes", 2, |cx, args| Ok(Value::ints(axes(cx, args)?))),
    Helper::new("samePadding", 3, same_padding),
    Helper::new("slices", 1, slices),
    Helper::new("letters", 1, letters),
];

fn size_value(size: Dim) -> Value {
    size.map_or(Value::Nil, |size| Value::int(size as u64))
}

pub fn unknown_size() -> Fault {
    Fault::Unknown("a size is not known".to_owned())
}

/// The type of a value, a tensor or a type. A dtype stands for its scalar.
pub fn type_of(cx: &Context, value: &Value) -> Result<TensorType, Fault> {
    match value {
        Value::Node(id) => (cx.graph()[*id].ty.as_tensor().cloned())
            .ok_or_else(|| Fault::Unknown(format!("{} is not known to be a tensor", label(cx.graph(), *id)))),
        Value::Type(ty) => ty.as_tensor().cloned().ok_or_else(|| Fault::Unknown("a type is not known".to_owned())),
        Value::Tensor(tensor) => Ok(tensor.ty()),
        Value::DType(dtype) => Ok(TensorType::new(*dtype, &[])),
        _ => Err(value.is_not("a value, a type or a dtype")),
    }
}

pub fn dtype_of(cx: &Context, value: &Value) -> Result<DType, Fault> {
    Ok(type_of(cx, value)?.dtype)
}

pub fn dims_of(cx: &Context, value: &Value) -> Result<Vec<Dim>, Fault> {
    type_of(cx, value)?.dims.ok_or_else(|| Fault::Unknown("the rank is not known".to_owned()))
}

/// A list of sizes, in which `nil` is one that is unknown.
pub fn dims_from(sizes: &Value) -> Result<Vec<Dim>, Fault> {
    let dim = |size: &Value| match size {
        Value::Nil => Ok(None),
        _ => usize::try_from(size.as_int()?).map(Some).map_err(|_| Fault::Unknown(format!("{size} is no size"))),
    };
    match sizes.as_list()? {
        sizes if sizes.len() > MAX_RANK => Err(Fault::Unknown(format!("it needs more than {MAX_RANK} axes"))),
        sizes => sizes.iter().map(dim).collect(),
    }
}

/// The first with the shape of the second: itself, or a new `stablehlo.broadcast_in_dim` of it.
fn broadcast(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    const OP: &str = "stablehlo.broadcast_in_dim";
    let static_shape = |value| type_of(cx, value)?.shape().ok_or_else(unknown_size);
    let (from, to, dtype) = (static_shape(&args[0])?, static_shape(&args[1])?, dtype_of(cx, &args[0])?);
    let operand = match &args[0] {
        Value::Tensor(tensor) => add_constant(cx, tensor.clone(), OP),
        other => other.as_node()?,
    };
    if from == to {
        return Ok(Value::Node(operand));
    }
    let mut node = Node::new(OP, Type::Tensor(TensorType::new(dtype, &to)), vec![operand]);
    node.attrs.set("broadcast_dimensions", Attr::ints(to.len() as i64 - from.len() as i64..to.len() as i64));
    complete(cx, &mut node)?;
    Ok(Value::Node(cx.editor.add(cx.block, node)))
}

/// Whether broadcasting the first against the second is sure to keep the second's shape.
fn fits(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let small = dims_of(cx, &args[0])?;
    let large = if small.is_empty() { Vec::new() } else { dims_of(cx, &args[1])? };
    let stays = |(small, large): (&Dim, &Dim)| *small == Some(1) || small.is_some() && small == large;
    Ok((small.len() <= large.len() && small.iter().rev().zip(large.iter().rev()).all(stays)).into())
}

/// Counted from the front, in order, each once. The second argument is the tensor or its rank.
pub fn axes(cx: &mut Context, args: &[Value]) -> Result<Vec<i64>, Fault> {
    let rank = args[1].as_i64().or_else(|_| dims_of(cx, &args[1]).map(|dims| dims.len() as i64))?.max(0);
    let from_front = |axis: i64| match axis {
        _ if !(-rank..rank).contains(&axis) => Err(Fault::Unknown(format!("rank {rank} has no axis {axis}"))),
        _ => Ok(axis.rem_euclid(rank)),
    };
    let mut axes = integers(cx, &args[0])?.into_iter().map(from_front).collect::<Result<Vec<_>, _>>()?;
    axes.sort_unstable();
    axes.dedup();
    Ok(axes)
}

/// TensorFlow's SAME, as `[low, high]` for each axis, from the shape, the window and the strides.
fn same_padding(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let (sizes, window, strides) = (dims_from(&args[0])?, integers(cx, &args[1])?, integers(cx, &args[2])?);
    let pair = |((size, window), stride): ((Dim, i64), i64)| {
        let covered = match size {
            _ if stride == 1 || window <= 1 => stride,
            Some(size) => (size as i64 - 1).rem_euclid(stride.max(1)) + 1,
            None => return Err(unknown_size()),
        };
        let total = window.saturating_sub(covered).max(0);
        Ok(Value::ints([total / 2, total - total / 2]))
    };
    sizes.into_iter().zip(window).zip(strides).map(pair).collect::<Result<_, _>>().map(Value::List)
}

/// What a strided slice reads of each axis of its operand, as `[first, step, count]`.
fn slices(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let node = cx.graph()[args[0].as_node()?].clone();
    let [x, begin, end, steps] = &node.args.iter().map(|&arg| Value::Node(arg)).collect::<Vec<_>>()[..] else {
        return Err(Fault::Invalid(format!("{} is not a strided slice", node.op)));
    };
    let sizes = dims_of(cx, x)?;
    let (begin, end, steps) = (integers(cx, begin)?, integers(cx, end)?, integers(cx, steps)?);
    let is = |mask: &str, at: usize| at < 64 && node.attrs.int(mask) >> at & 1 == 1;
    let named = (0..begin.len()).filter(|&at| !is("ellipsis_mask", at) && !is("new_axis_mask", at)).count();
    let whole = |size: Dim| Value::List([Value::int(0), Value::int(1), size_value(size)].into());
    let malformed = || Fault::Unknown("the slice does not fit its operand".to_owned());
    let (skipped, mut sizes) = (sizes.len().checked_sub(named).ok_or_else(malformed)?, sizes.into_iter());
    let mut runs = Vec::new();
    for (at, ((begin, end), step)) in begin.into_iter().zip(end).zip(steps).enumerate() {
        if is("ellipsis_mask", at) {
            runs.extend(sizes.by_ref().take(skipped).map(whole));
        } else if !is("new_axis_mask", at) {
            let (size, step) = (sizes.next().filter(|_| step != 0).ok_or_else(malformed)?, i128::from(step));
            let Some(size) = size.map(|size| size as i128) else {
                let first = if is("begin_mask", at) { 0 } else { begin };
                let count = match first {
                    0.. if is("shrink_axis_mask", at) => Value::int(1),
                    0.. if is("end_mask", at) && step > 0 => Value::Nil,
                    _ => return Err(unknown_size()),
                };
                runs.push(Value::List([Value::int(first), Value::int(step), count].into()));
                continue;
            };
            let from_front = |index: i64| i128::from(index) + if index < 0 { size } else { 0 };
            let (start, stop) = if step > 0 { (0, size) } else { (size - 1, -1) };
            let clamped = |index| from_front(index).clamp(start.min(stop), start.max(stop));
            let first = if is("begin_mask", at) { start } else { clamped(begin) };
            let limit = if is("end_mask", at) { stop } else { clamped(end) };
            let run = match ((limit - first + step - step.signum()) / step).max(0) {
                _ if is("shrink_axis_mask", at) => [from_front(begin), 1, 1],
                0 => [0, 1, 0],
                1 => [first, 1, 1],
                count => [first, step, count],
            };
            runs.push(Value::List(run.map(Value::int).into()));
        }
    }
    runs.extend(sizes.map(whole));
    Ok(Value::List(runs.into()))
}

/// The axes that an einsum's equation names for each operand and for the result.
fn letters(_: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let equation = args[0].as_str()?.replace("->", ",").replace(' ', "");
    let side = |text: &str| match text.char_indices().find(|&(at, c)| c == '.' || text[..at].contains(c)) {
        Some(_) => Err(Fault::Unknown(format!("{text} has an ellipsis or a letter twice"))),
        None => Ok(Value::List(text.chars().map(|c| Value::Str(c.to_string().into())).collect())),
    };
    equation.split(',').map(side).collect::<Result<_, _>>().map(Value::List)
}
