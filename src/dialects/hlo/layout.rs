//! The ops that move elements by a fixed plan.

use super::{picked, same_size, shaped};
use crate::table::{Results, Types, int, ints, lowered, recipe};
use stepfold_base::diagnostic::counted;
use stepfold_ops::primitive::{Border, Join, Pad, Primitive, Widths};
use stepfold_ops::{Class, Lowered, Lowering, OpDef, OpResult, Operand, Signature, Site};
use stepfold_tensor::{DType, Dim, Layout, Scalar, Tensor, TensorType};

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    lowered("stablehlo.iota", 0, Class::Layout, "Counts 0, 1, 2, … along one axis.", (iota_types, iota)).attrs(&[int("iota_dimension")]),
    lowered("stablehlo.reshape", 1, Class::Layout, "Gives the same elements the result's shape.", (reshape_types, reshape)),
    lowered("stablehlo.broadcast_in_dim", 1, Class::Layout, "Puts each axis at a given axis of the result, and repeats along the rest.", (broadcast_in_dim_types, broadcast_in_dim))
        .attrs(&[ints("broadcast_dimensions")]),
    lowered("stablehlo.broadcast", 1, Class::Layout, "Repeats the tensor along new leading axes.", (broadcast_types, broadcast)).attrs(&[ints("broadcast_sizes")]),
    lowered("stablehlo.transpose", 1, Class::Layout, "Puts the axes in another order.", (transpose_types, transpose)).attrs(&[ints("permutation")]),
    lowered("stablehlo.reverse", 1, Class::Layout, "Reverses the order along the given axes.", (reverse_types, reverse)).attrs(&[ints("dimensions")]),
    lowered("stablehlo.slice", 1, Class::Layout, "Keeps a range of each axis, with a stride.", (slice_types, slice))
        .attrs(&[ints("start_indices"), ints("limit_indices"), ints("strides")]),
    lowered("stablehlo.pad", 2, Class::Layout, "Adds a value around and between the elements. Negative padding cuts.", (pad_types, pad))
        .attrs(&[ints("edge_padding_low"), ints("edge_padding_high"), ints("interior_padding")]),
    lowered("stablehlo.concatenate", 1, Class::Layout, "Joins tensors end to end along one axis.", (concatenate_types, concatenate)).variadic().attrs(&[int("dimension")]),
    recipe("stablehlo.get_dimension_size", 1, Class::Layout, "The size of one axis.", dimension_size).attrs(&[int("dimension")]),
];

/// The attribute, which must be one axis below `rank`.
pub(super) fn one_axis(site: &Signature, name: &str, rank: usize) -> OpResult<usize> {
    site.attr_axes(name, rank)?.pop().ok_or_else(|| site.fault(format!("needs the attribute {name}")))
}

fn iota_types(site: &Signature) -> Types {
    let ty = site.stated(0)?;
    one_axis(site, "iota_dimension", ty.rank().unwrap_or(0))?;
    Ok(vec![ty.clone()])
}

fn iota(op: &mut Lowering) -> Lowered {
    op.positions(op.dtype(), op.shape(), one_axis(op.signature, "iota_dimension", op.shape().len())?)?.into_result()
}

fn reshape_types(site: &Signature) -> Types {
    let (from, to) = (site.ty(0), site.stated(0)?);
    let len = |ty: &TensorType| ty.shape()?.into_iter().try_fold(1u128, |len, size| len.checked_mul(size as u128));
    if let (Some(has), Some(needs)) = (len(from), len(to)) {
        let (from, to) = (from.shape_in_words(), to.shape_in_words());
        site.require(has == needs, || format!("cannot turn {} ({from}) into {needs} ({to})", counted(has, "element")))?;
    }
    Ok(vec![to.with_dtype(from.dtype)])
}

fn reshape(op: &mut Lowering) -> Lowered {
    op.as_view(Layout::contiguous(op.shape()))
}

fn broadcast_in_dim_types(site: &Signature) -> Types {
    let to = site.stated(0)?.dims.as_ref().ok_or_else(|| site.fault("needs the rank of its result stated"))?;
    site.attr_ints("broadcast_dimensions", site.known_dims(0).len(), 0)?;
    for (&size, axis) in site.known_dims(0).iter().zip(site.attr_axes("broadcast_dimensions", to.len())?) {
        same_size(
            site,
            size.filter(|&size| size != 1),
            to[axis],
            &format!("axis {axis} of the result and its source"),
        )?;
    }
    shaped(site, to.clone())
}

fn broadcast_in_dim(op: &mut Lowering) -> Lowered {
    let mut strides = vec![0; op.shape().len()];
    let own = Layout::broadcast(&op.shapes[0], &op.shapes[0]).strides;
    for (axis, stride) in op.signature.attr_axes("broadcast_dimensions", strides.len())?.into_iter().zip(own) {
        strides[axis] = stride;
    }
    op.as_view(Layout { shape: op.shape().to_vec(), strides, offset: 0 })
}

fn broadcast_types(site: &Signature) -> Types {
    let sizes = site.attrs.ints("broadcast_sizes").into_iter().map(|size| site.dim(size.into()).map(Some));
    shaped(site, [&sizes.collect::<OpResult<Vec<Dim>>>()?, site.known_dims(0)].concat())
}

fn broadcast(op: &mut Lowering) -> Lowered {
    op.as_view(Layout::broadcast(&op.shapes[0], op.shape()))
}

fn transpose_types(site: &Signature) -> Types {
    let dims = site.known_dims(0);
    site.attr_ints("permutation", dims.len(), 0)?;
    shaped(site, picked(dims, &site.attr_axes("permutation", dims.len())?))
}

fn transpose(op: &mut Lowering) -> Lowered {
    op.as_view(Layout::contiguous(&op.shapes[0]).select(&op.signature.attr_axes("permutation", op.shape().len())?))
}

pub(super) fn reversed(sizes: &[usize], axes: impl IntoIterator<Item = usize>) -> Layout {
    let flip = |layout: Layout, axis: usize| layout.slice(axis, sizes[axis].saturating_sub(1), -1, sizes[axis]);
    axes.into_iter().fold(Layout::contiguous(sizes), flip)
}

fn reverse_types(site: &Signature) -> Types {
    site.attr_axes("dimensions", site.known_dims(0).len()).map(|_| vec![site.ty(0).clone()])
}

fn reverse(op: &mut Lowering) -> Lowered {
    op.as_view(reversed(op.shape(), op.signature.attr_axes("dimensions", op.shape().len())?))
}

fn slice_types(site: &Signature) -> Types {
    let rank = site.known_dims(0).len();
    let (starts, limits) = (site.attr_ints("start_indices", rank, 0)?, site.attr_ints("limit_indices", rank, 0)?);
    let size = |(axis, stride): (usize, i64)| {
        let (start, limit, size) = (starts[axis], limits[axis], site.known_dims(0)[axis]);
        site.require(start <= limit && size.is_none_or(|size| limit as u64 <= size as u64), || {
            format!("cannot take {start}:{limit} from axis {axis} of {}", site.ty(0).shape_in_words())
        })?;
        site.dim(((limit - start) as u64).div_ceil(stride as u64).into()).map(Some)
    };
    shaped(site, site.attr_ints("strides", rank, 1)?.into_iter().enumerate().map(size).collect::<OpResult<_>>()?)
}

fn slice(op: &mut Lowering) -> Lowered {
    let attrs = &op.signature.attrs;
    let ranges = attrs.ints("start_indices").into_iter().zip(attrs.ints("strides")).enumerate();
    let cut = |layout: Layout, (axis, (start, stride))| layout.slice(axis, start as usize, stride, op.shape()[axis]);
    op.as_view(ranges.fold(Layout::contiguous(&op.shapes[0]), cut))
}

fn widths(site: &Signature) -> OpResult<Vec<Widths>> {
    let rank = site.known_dims(0).len();
    let lows = site.attr_ints("edge_padding_low", rank, i64::MIN)?;
    let highs = site.attr_ints("edge_padding_high", rank, i64::MIN)?;
    let widths = |(axis, between): (usize, i64)| {
        Ok(Widths { before: lows[axis], after: highs[axis], between: site.dim(between.into())? })
    };
    site.attr_ints("interior_padding", rank, 0)?.into_iter().enumerate().map(widths).collect()
}

fn pad_types(site: &Signature) -> Types {
    site.require_scalar_like(1, 0, "a padding value")?;
    let size = |(widths, size): (Widths, &Dim)| size.map(|size| site.dim(widths.padded(size))).transpose();
    shaped(site, widths(site)?.into_iter().zip(site.known_dims(0)).map(size).collect::<OpResult<_>>()?)
}

fn pad(op: &mut Lowering) -> Lowered {
    op.as_primitive(Primitive::Pad(Pad { widths: widths(op.signature)?, border: Border::Constant }))
}

fn concatenate_types(site: &Signature) -> Types {
    let axis = one_axis(site, "dimension", site.known_dims(0).len())?;
    let (mut common, mut total) = (TensorType::unranked(site.dtype(0)), Some(0));
    for Operand { ty, .. } in site.operands {
        let mut dims = ty.dims.clone().unwrap_or_default();
        total = total.zip(dims.get_mut(axis).and_then(Option::take)).map(|(total, size)| total + size as i128);
        let complaint = || {
            site.fault(format!(
                "needs operands that differ only along axis {axis}, but got ({}) and ({ty})",
                site.ty(0)
            ))
        };
        common = common.merge(&TensorType::ranked(ty.dtype, dims)).ok_or_else(complaint)?;
    }
    let mut dims = common.dims.unwrap_or_default();
    dims[axis] = total.map(|total| site.dim(total)).transpose()?;
    shaped(site, dims)
}

fn concatenate(op: &mut Lowering) -> Lowered {
    op.as_primitive(Primitive::Join(Join { axis: one_axis(op.signature, "dimension", op.shape().len())? }))
}

fn dimension_size(site: &Site) -> Results {
    let axis = site.ty(0).rank().map(|rank| one_axis(site, "dimension", rank)).transpose()?;
    Ok(vec![match axis.and_then(|axis| site.known_dims(0)[axis]) {
        Some(size) => Operand::from(&Tensor::scalar(DType::Int32, Scalar::Int(size as i128))),
        None => Operand::from(TensorType::new(DType::Int32, &[])),
    }])
}
