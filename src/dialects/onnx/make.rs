//! The ops that make a tensor from a shape or a few numbers.

use std::ops::Range;

use super::arguments::{Arguments, Known, if_known, known};
use super::cast::dtype_in;
use super::rows::{one, op, optional, shaped, usually};
use super::terms::{Inputs, Terms};
use crate::table::{Types, constant};
use stepfold_ops::primitive::functions as f;
use stepfold_ops::{Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor, shape};

#[rustfmt::skip]
pub(super) static OPS: &[OpDef] = &[
    constant("onnx.Constant"),
    op("onnx.Shape", 1..=1, Class::Layout, "The sizes of a tensor's axes.", (shape_types, list_sizes)).attrs(&[usually("start", 0), optional("end")]),
    op("onnx.Size", 1..=1, Class::Layout, "The number of a tensor's cells.", (|_| one(DType::Int64, Ok(Vec::new())), |op| op.give([op.indices(1, |_| shape::len(&op.shapes[0]) as i128)?]))),
    op("onnx.ConstantOfShape", 1..=1, Class::Layout, "A tensor of this shape, with one value in every cell.", (|site| one(filling(site)?.dtype(), site.listed_sizes(0)), |op| op.constant(filling(op.signature)?.broadcast(op.shape())?).into_result())).attrs(&[optional("value")]),
    op("onnx.Range", 3..=3, Class::Layout, "The numbers from start up to limit, delta apart.", (|site| shaped(site, Ok(vec![if_known(range_len(site))?])), range)).attrs(&[usually("stash_type", 1)]),
    op("onnx.EyeLike", 1..=1, Class::Layout, "A matrix of x's shape, with ones on a diagonal and zeros elsewhere.", (|site| one(dtype_in(site, "dtype", site.dtype(0))?, Ok(site.of_rank(0, 2)?)), eye)).attrs(&[optional("dtype"), usually("k", 0)]),
    op("onnx.OneHot", 3..=3, Class::Layout, "A new axis, with the on value at each index and the off value elsewhere.", (|site| one(site.dtype(2), one_hot_dims(site)), one_hot)).attrs(&[usually("axis", -1)]),
];

/// The axes whose sizes Shape lists.
pub(crate) fn listed_axes(site: &Signature) -> OpResult<Range<usize>> {
    let rank = site.known_dims(0).len() as i64;
    let placed = |axis: i64| (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize;
    let start = placed(site.attrs.int("start"));
    Ok(start..placed(site.optional_int("end")?.unwrap_or(rank)).max(start))
}

fn shape_types(site: &Signature) -> Types {
    let axes = listed_axes(site)?;
    one(DType::Int64, Ok(vec![site.dims(0).map(|_| axes.len())]))
}

fn list_sizes(op: &mut Lowering) -> Lowered {
    let sizes = &op.shapes[0][listed_axes(op.signature)?];
    op.indices(sizes.len(), |axis| sizes[axis] as i128)?.into_result()
}

fn filling(site: &Signature) -> OpResult<Tensor> {
    let given =
        site.optional("value", "a tensor of one number", |value| value.as_tensor().filter(|x| x.len() == 1).cloned())?;
    Ok(given.map_or(Tensor::scalar(DType::Float32, Scalar::Int(0)), |x| Tensor::scalar(x.dtype(), x.get(0))))
}

fn range_len(site: &Signature) -> Known<usize> {
    site.require_alike(0..3, DTypes::REAL)?;
    let (start, limit, delta) = (site.known_scalar(0)?, site.known_scalar(1)?, site.known_scalar(2)?);
    site.require(delta.as_bool() && [start, limit, delta].iter().all(|x| x.is_finite()), || {
        "needs finite numbers, and a delta that is not 0".to_owned()
    })?;
    let count = if site.dtype(0).is_integer() {
        let span = (limit.as_int() - start.as_int()) * delta.as_int().signum();
        (span + delta.as_int().abs() - 1) / delta.as_int().abs()
    } else {
        let dtype = if site.dtype(0) == DType::Float64 { DType::Float64 } else { DType::Float32 };
        let rounded = |x: f64| Scalar::Float(x).to(dtype).as_f64();
        rounded(rounded(limit.as_f64() - start.as_f64()) / delta.as_f64()).ceil() as i128
    };
    Ok(site.dim(count.max(0))?)
}

fn range(op: &mut Lowering) -> Lowered {
    let is_short = op.dtype().is_float() && op.dtype().bits() < 32;
    let dtype = if is_short { dtype_in(op.signature, "stash_type", DType::Float32)? } else { op.dtype() };
    let [start, delta] = [0, 2].map(|at| op.operands[at].cast(dtype).reshape(&[]));
    op.give([start + op.positions(dtype, op.shape(), 0)? * delta])
}

fn eye(op: &mut Lowering) -> Lowered {
    let columns = op.shape()[1];
    let diagonal = i128::from(op.signature.attrs.int("k"));
    let cell = |at: usize| Scalar::Bool((at % columns) as i128 - (at / columns) as i128 == diagonal);
    op.give([op.constant(Tensor::from_fn(DType::Bool, op.shape(), cell)?)])
}

fn one_hot_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(0, DTypes::REAL).and(site.require_dims(2, &[Some(2)]))?;
    let mut dims = known(site.dims(0))?.to_vec();
    dims.insert(site.axis_among(site.attrs.int("axis"), dims.len() + 1)?, if_known(site.known_size(1))?);
    Ok(dims)
}

fn one_hot(op: &mut Lowering) -> Lowered {
    let mut sizes = op.shape().to_vec();
    let axis = op.signature.axis_among(op.signature.attrs.int("axis"), sizes.len())?;
    let depth = std::mem::replace(&mut sizes[axis], 1);
    let indices = op.operands[0].cast(DType::Int64).reshape(&sizes);
    let indices = indices.is(&f::LESS, 0.0).select(indices + depth as f64, indices);
    let [off, on] = [0, 1].map(|at| op.operands[2].sliced(0, at, 1));
    indices.map(&f::EQUAL, &[op.positions(DType::Int64, op.shape(), axis)?]).select(on, off).into_result()
}
