//! The ops that move elements by a fixed plan.

use super::super::site::{Run, Site};
use super::super::{Checked, DialectOp, Meaning};
use super::{Types, Values, int, ints, kernel, picked, same_size, shaped};
use stepfold_base::diagnostic::counted;
use stepfold_ops::{Class, Operand};
use stepfold_tensor::{DType, Dim, Layout, Scalar, Tensor, TensorType, shape};

#[rustfmt::skip]
pub(in super::super) static OPS: &[DialectOp] = &[
    kernel("stablehlo.iota", 0, Class::Layout, "Counts 0, 1, 2, … along one axis.", (iota_types, iota)).attrs(&[int("iota_dimension")]),
    kernel("stablehlo.reshape", 1, Class::Layout, "Gives the same elements the result's shape.", (reshape_types, reshape)),
    kernel("stablehlo.broadcast_in_dim", 1, Class::Layout, "Puts each axis at a given axis of the result, and repeats along the rest.", (broadcast_in_dim_types, broadcast_in_dim))
        .attrs(&[ints("broadcast_dimensions")]),
    kernel("stablehlo.broadcast", 1, Class::Layout, "Repeats the tensor along new leading axes.", (broadcast_types, broadcast)).attrs(&[ints("broadcast_sizes")]),
    kernel("stablehlo.transpose", 1, Class::Layout, "Puts the axes in another order.", (transpose_types, transpose)).attrs(&[ints("permutation")]),
    kernel("stablehlo.reverse", 1, Class::Layout, "Reverses the order along the given axes.", (reverse_types, reverse)).attrs(&[ints("dimensions")]),
    kernel("stablehlo.slice", 1, Class::Layout, "Keeps a range of each axis, with a stride.", (slice_types, slice))
        .attrs(&[ints("start_indices"), ints("limit_indices"), ints("strides")]),
    kernel("stablehlo.pad", 2, Class::Layout, "Adds a value around and between the elements. Negative padding cuts.", (pad_types, pad))
        .attrs(&[ints("edge_padding_low"), ints("edge_padding_high"), ints("interior_padding")]),
    kernel("stablehlo.concatenate", 1, Class::Layout, "Joins tensors end to end along one axis.", (concatenate_types, concatenate)).variadic().attrs(&[int("dimension")]),
    DialectOp::new("stablehlo.get_dimension_size", 1, "The size of one axis.", Meaning::Recipe(dimension_size)).class(Class::Layout).attrs(&[int("dimension")]),
];

/// The attribute, which must be one axis below `rank`.
pub(super) fn one_axis(site: &Site, name: &str, rank: usize) -> Checked<usize> {
    site.axes(name, rank)?.pop().ok_or_else(|| site.fault(format!("needs the attribute {name}")))
}

fn iota_types(site: &Site) -> Types {
    let ty = site.stated(0)?;
    one_axis(site, "iota_dimension", ty.rank().unwrap_or(0))?;
    Ok(vec![ty.clone()])
}

fn iota(run: &mut Run) -> Values {
    let axis = one_axis(&run.site, "iota_dimension", run.shape().len())?;
    let (stride, size) = (shape::strides(run.shape())[axis], run.shape()[axis]);
    run.fill(|at| Scalar::Int((at / stride % size) as i128))
}

fn reshape_types(site: &Site) -> Types {
    let (from, to) = (site.ty(0), site.stated(0)?);
    let len = |ty: &TensorType| ty.shape()?.into_iter().try_fold(1u128, |len, size| len.checked_mul(size as u128));
    if let (Some(has), Some(needs)) = (len(from), len(to)) {
        let (from, to) = (from.shape_in_words(), to.shape_in_words());
        site.require(has == needs, || format!("cannot turn {} ({from}) into {needs} ({to})", counted(has, "element")))?;
    }
    Ok(vec![to.with_dtype(from.dtype)])
}

fn reshape(run: &mut Run) -> Values {
    Ok(vec![run.inputs[0].reshape(run.shape())?])
}

fn broadcast_in_dim_types(site: &Site) -> Types {
    let to = site.stated(0)?.dims.as_ref().ok_or_else(|| site.fault("needs the rank of its result stated"))?;
    site.sizes("broadcast_dimensions", site.dims(0).len(), 0)?;
    for (&size, axis) in site.dims(0).iter().zip(site.axes("broadcast_dimensions", to.len())?) {
        same_size(
            site,
            size.filter(|&size| size != 1),
            to[axis],
            &format!("axis {axis} of the result and its source"),
        )?;
    }
    shaped(site, to.clone())
}

fn broadcast_in_dim(run: &mut Run) -> Values {
    let (x, mut strides) = (&run.inputs[0], vec![0; run.shape().len()]);
    let own = Layout::broadcast(x.shape(), x.shape()).strides;
    for (axis, stride) in run.site.axes("broadcast_dimensions", strides.len())?.into_iter().zip(own) {
        strides[axis] = stride;
    }
    Ok(vec![x.view(&Layout { shape: run.shape().to_vec(), strides, offset: 0 })?])
}

fn broadcast_types(site: &Site) -> Types {
    let sizes = site.attrs.ints("broadcast_sizes").into_iter().map(|size| site.dim(size.into()).map(Some));
    shaped(site, [&sizes.collect::<Checked<Vec<Dim>>>()?, site.dims(0)].concat())
}

fn broadcast(run: &mut Run) -> Values {
    Ok(vec![run.inputs[0].view(&Layout::broadcast(run.inputs[0].shape(), run.shape()))?])
}

fn transpose_types(site: &Site) -> Types {
    let dims = site.dims(0);
    site.sizes("permutation", dims.len(), 0)?;
    shaped(site, picked(dims, &site.axes("permutation", dims.len())?))
}

fn transpose(run: &mut Run) -> Values {
    let x = &run.inputs[0];
    Ok(vec![transposed(x, &run.site.axes("permutation", x.rank())?)?])
}

pub(in super::super) fn transposed(x: &Tensor, order: &[usize]) -> Checked<Tensor> {
    if order.is_sorted() { Ok(x.clone()) } else { x.view(&Layout::contiguous(x.shape()).select(order)) }
}

fn reverse_types(site: &Site) -> Types {
    site.axes("dimensions", site.dims(0).len()).map(|_| vec![site.ty(0).clone()])
}

fn reverse(run: &mut Run) -> Values {
    let (x, sizes) = (&run.inputs[0], run.shape());
    let flip = |layout: Layout, axis: usize| layout.slice(axis, sizes[axis].saturating_sub(1), -1, sizes[axis]);
    Ok(vec![x.view(&run.site.axes("dimensions", x.rank())?.into_iter().fold(Layout::contiguous(sizes), flip))?])
}

fn slice_types(site: &Site) -> Types {
    let rank = site.dims(0).len();
    let (starts, limits) = (site.sizes("start_indices", rank, 0)?, site.sizes("limit_indices", rank, 0)?);
    let size = |(axis, stride): (usize, i64)| {
        let (start, limit, size) = (starts[axis], limits[axis], site.dims(0)[axis]);
        site.require(start <= limit && size.is_none_or(|size| limit as u64 <= size as u64), || {
            format!("cannot take {start}:{limit} from axis {axis} of {}", site.ty(0).shape_in_words())
        })?;
        site.dim(((limit - start) as u64).div_ceil(stride as u64).into()).map(Some)
    };
    shaped(site, site.sizes("strides", rank, 1)?.into_iter().enumerate().map(size).collect::<Checked<_>>()?)
}

fn slice(run: &mut Run) -> Values {
    let (x, attrs) = (&run.inputs[0], run.site.attrs);
    let ranges = attrs.ints("start_indices").into_iter().zip(attrs.ints("strides")).enumerate();
    let cut = |layout: Layout, (axis, (start, stride))| layout.slice(axis, start as usize, stride, run.shape()[axis]);
    Ok(vec![x.view(&ranges.fold(Layout::contiguous(x.shape()), cut))?])
}

/// The size of an axis after padding. `gap` is the distance between neighbours.
pub(super) fn padded_size(size: usize, low: i64, high: i64, gap: i64) -> i128 {
    let spread = if size == 0 { 0 } else { (size as i128 - 1) * i128::from(gap) + 1 };
    spread + i128::from(low) + i128::from(high)
}

/// The position before padding, or `None` where `at` is padding.
pub(super) fn unpadded(at: i128, size: usize, low: i64, gap: i64) -> Option<usize> {
    let spread = u64::try_from(at - i128::from(low)).ok()?;
    (spread.is_multiple_of(gap as u64) && spread / (gap as u64) < size as u64).then(|| (spread / gap as u64) as usize)
}

fn pad_types(site: &Site) -> Types {
    site.require_scalar_like(1, 0, "a padding value")?;
    let rank = site.dims(0).len();
    let (lows, highs) =
        (site.sizes("edge_padding_low", rank, i64::MIN)?, site.sizes("edge_padding_high", rank, i64::MIN)?);
    let size = |(axis, between): (usize, i64)| {
        let padded =
            site.dims(0)[axis].map(|size| padded_size(size, lows[axis], highs[axis], between.saturating_add(1)));
        padded.map(|size| site.dim(size)).transpose()
    };
    shaped(site, site.sizes("interior_padding", rank, 0)?.into_iter().enumerate().map(size).collect::<Checked<_>>()?)
}

fn pad(run: &mut Run) -> Values {
    let (x, attrs) = (&run.inputs[0], run.site.attrs);
    let (lows, between) = (attrs.ints("edge_padding_low"), attrs.ints("interior_padding"));
    run.fill(|at| {
        let source = shape::unravel(run.shape(), at).into_iter().enumerate().try_fold(0, |flat, (axis, at)| {
            let size = x.shape()[axis];
            Some(flat * size + unpadded(at as i128, size, lows[axis], between[axis].saturating_add(1))?)
        });
        source.map_or(run.inputs[1].get(0), |source| x.get(source))
    })
}

fn concatenate_types(site: &Site) -> Types {
    let axis = one_axis(site, "dimension", site.dims(0).len())?;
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

fn concatenate(run: &mut Run) -> Values {
    let axis = one_axis(&run.site, "dimension", run.shape().len())?;
    let rows = (0..shape::len(&run.shape()[..axis])).flat_map(|row| run.inputs.iter().map(move |x| (row, x)));
    let mut elements = rows.flat_map(|(row, x)| {
        let len = shape::len(&x.shape()[axis..]);
        (row * len..(row + 1) * len).map(|at| x.get(at))
    });
    run.fill(|_| elements.next().unwrap_or(Scalar::Int(0)))
}

fn dimension_size(site: &Site) -> Checked<Vec<Operand>> {
    let axis = site.ty(0).rank().map(|rank| one_axis(site, "dimension", rank)).transpose()?;
    Ok(vec![match axis.and_then(|axis| site.dims(0)[axis]) {
        Some(size) => Operand::from(&Tensor::scalar(DType::Int32, Scalar::Int(size as i128))),
        None => Operand::from(TensorType::new(DType::Int32, &[])),
    }])
}
