//! The ops that give all of a tensor's cells another shape or order.

use super::arguments::{Arguments, Known, if_known};
use super::rows::{alike, choice, float, int, ints, of_same_rank, op, optional, reshaped, shaped, usually};
use super::terms::{Inputs, Terms};
use crate::table::Types;
use stepfold_base::diagnostic::counted;
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Layout, Scalar, Tensor, shape};

const BLOCKS: &[AttrDef] = &[int("blocksize"), choice("mode", &["DCR", "CRD"])];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.Identity", 1..=1, Class::Pointwise, "Hands on its operand.", (|site| alike(site, Ok(())), reshaped)),
    op("onnx.Dropout", 1..=3, Class::Pointwise, "Hands on its operand, as dropout does outside training.", (dropout_types, dropout)).attrs(&[float("ratio", 0.5), optional("seed")]),
    op("onnx.Reshape", 2..=2, Class::Layout, "The same cells in another shape, where -1 is what is left and 0 keeps a size.", (|site| shaped(site, reshape_dims(site)), reshaped)).attrs(&[usually("allowzero", 0)]),
    op("onnx.Flatten", 1..=1, Class::Layout, "A matrix, whose rows are the axes before axis.", (|site| shaped(site, flatten_dims(site)), reshaped)).attrs(&[usually("axis", 1)]),
    op("onnx.Squeeze", 1..=2, Class::Layout, "Drops axes of size 1.", (|site| shaped(site, squeeze_dims(site)), reshaped)).attrs(&[ints("axes")]),
    op("onnx.Unsqueeze", 1..=2, Class::Layout, "Puts in axes of size 1.", (|site| shaped(site, unsqueeze_dims(site)), reshaped)).attrs(&[ints("axes")]),
    op("onnx.Transpose", 1..=1, Class::Layout, "Puts the axes in another order.", (transpose_types, |op| op.give([op.operands[0].transpose(&permutation(op.signature)?)]))).attrs(&[ints("perm")]),
    op("onnx.Expand", 2..=2, Class::Layout, "Repeats x as broadcasting with this shape would.", (|site| shaped(site, expand_dims(site)), |op| op.give([op.operands[0].broadcast_to(op.shape())]))),
    op("onnx.Tile", 2..=2, Class::Layout, "Lays copies of x side by side.", (|site| of_same_rank(site, tile_dims(site)), tile)),
    op("onnx.DepthToSpace", 1..=1, Class::Layout, "Spreads channels out into blocks of pixels.", (|site| shaped(site, spread_dims(site)), depth_to_space)).attrs(BLOCKS),
    op("onnx.SpaceToDepth", 1..=1, Class::Layout, "Stacks blocks of pixels into channels.", (|site| shaped(site, stacked_dims(site)), space_to_depth)).attrs(BLOCKS),
];

fn dropout_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::FLOAT)?;
    site.asked_for(1, vec![site.ty(0).clone(), site.ty(0).with_dtype(DType::Bool)])
}

fn dropout(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let is_nonzero =
        |input, usual| site.operand_of(input).map_or(Ok(usual), |at| site.known_scalar(at).map(Scalar::as_bool));
    site.require(!is_nonzero(2, false)? || !is_nonzero(1, true)?, || {
        "is random in training mode, which stepfold cannot run. Export the model for inference".to_owned()
    })?;
    let mask =
        std::iter::once_with(|| op.constant(Tensor::scalar(DType::Bool, Scalar::Bool(true))).broadcast_to(op.shape()));
    op.give([op.operands[0]].into_iter().chain(mask))
}

fn reshape_dims(site: &Signature) -> Known<Vec<Dim>> {
    let asked = site.partly_known_ints(1)?;
    let keeps = |size: Option<i64>| size == Some(0) && !site.is_set("allowzero");
    let mut dims = Vec::new();
    let mut open = None;
    for (axis, &size) in asked.iter().enumerate() {
        dims.push(match (size, site.dims(0)) {
            (_, Some(own)) if keeps(size) => {
                *own.get(axis).ok_or_else(|| site.fault(format!("has no axis {axis} whose size a 0 could keep")))?
            }
            (_, None) if keeps(size) => None,
            (Some(-1), _) => {
                site.require(open.replace(axis).is_none(), || "can have only one -1 in its shape".to_owned())?;
                Some(1)
            }
            (size, _) => size.map(|size| site.dim(size.into())).transpose()?,
        });
    }
    // A size that is kept is on both sides, so it need not be known.
    let changing = |dims: &[Dim]| {
        let is_kept = |axis: usize| dims[axis].is_none() && asked.get(axis).is_some_and(|&size| keeps(size));
        site.product(&Vec::from_iter((0..dims.len()).filter(|&axis| !is_kept(axis)).map(|axis| dims[axis])))
    };
    let cells = site.dims(0).map(changing).transpose()?.flatten();
    let counts = cells.zip(changing(&dims)?);
    if let Some((cells, placed)) = counts {
        let fits = if open.is_some() { placed > 0 && cells % placed == 0 } else { cells == placed };
        site.require(fits, || {
            let asked = Vec::from_iter(asked.iter().flatten());
            format!("cannot put {} into the shape {}", counted(cells, "cell"), shape::bracketed(&asked))
        })?;
    }
    if let Some(axis) = open {
        dims[axis] = counts.map(|(cells, placed)| cells / placed);
    }
    Ok(dims)
}

fn flatten_dims(site: &Signature) -> Known<Vec<Dim>> {
    let Some(dims) = site.dims(0) else { return Ok(vec![None; 2]) };
    let axis = if site.attrs.int("axis") == dims.len() as i64 { dims.len() } else { site.own_axis()? };
    Ok(vec![site.product(&dims[..axis])?, site.product(&dims[axis..])?])
}

fn squeeze_dims(site: &Signature) -> Known<Vec<Dim>> {
    let dims = site.ranked(0)?;
    let axes = site.distinct_axes(&site.attr_or_input("axes", 1)?, dims.len())?;
    if axes.is_empty() {
        let sizes = super::arguments::known(site.ty(0).shape())?;
        return Ok(sizes.into_iter().filter(|&size| size != 1).map(Some).collect());
    }
    if let Some(axis) = axes.iter().find(|&&axis| dims[axis].is_some_and(|size| size != 1)) {
        return Err(site.fault(format!("cannot drop axis {axis} of ({}), whose size is not 1", site.ty(0))).into());
    }
    Ok((0..dims.len()).filter(|axis| !axes.contains(axis)).map(|axis| dims[axis]).collect())
}

fn unsqueeze_dims(site: &Signature) -> Known<Vec<Dim>> {
    let mut dims = site.ranked(0)?.to_vec();
    let listed = site.attr_or_input("axes", 1)?;
    let mut axes = site.distinct_axes(&listed, dims.len() + listed.len())?;
    axes.sort_unstable();
    axes.into_iter().for_each(|axis| dims.insert(axis, Some(1)));
    Ok(dims)
}

fn permutation(site: &Signature) -> Known<Vec<usize>> {
    let listed = site.attrs.ints("perm");
    if listed.is_empty() {
        return Ok((0..site.ranked(0)?.len()).rev().collect());
    }
    site.require_len("perm", listed.len(), site.ty(0).rank().unwrap_or(listed.len()))?;
    Ok(site.attr_axes("perm", listed.len())?)
}

fn transpose_types(site: &Signature) -> Types {
    let size = |axis: usize| site.dims(0).and_then(|dims| dims[axis]);
    shaped(site, permutation(site).map(|order| order.into_iter().map(size).collect()))
}

fn expand_dims(site: &Signature) -> Known<Vec<Dim>> {
    Ok(site.broadcast(site.ranked(0)?, &site.listed_sizes(1)?)?)
}

fn tile_dims(site: &Signature) -> Known<Vec<Dim>> {
    let dims = site.ranked(0)?;
    let repeats = if_known(site.listed_sizes(1))?.unwrap_or(vec![None; dims.len()]);
    site.require_len("repeats", repeats.len(), dims.len())?;
    dims.iter().zip(repeats).map(|(&size, times)| Ok(site.product(&[size, times])?)).collect()
}

fn tile(op: &mut Lowering) -> Lowered {
    let own = Layout::contiguous(&op.shapes[0]);
    let mut copies = Layout::contiguous(&[]);
    for ((&size, &stride), &tiled) in own.shape.iter().zip(&own.strides).zip(op.shape()) {
        copies.shape.extend([tiled.checked_div(size).unwrap_or(1), size]);
        copies.strides.extend([0, stride]);
    }
    op.give([op.operands[0].view(copies.merged())])
}

fn spread_dims(site: &Signature) -> Known<Vec<Dim>> {
    let [batch, channels, height, width] = site.with_rank(0)?;
    let block = site.count("blocksize")?;
    let channels = site.share(channels, block.saturating_mul(block), "the channels")?;
    Ok(vec![batch, channels, site.product(&[height, Some(block)])?, site.product(&[width, Some(block)])?])
}

fn depth_to_space(op: &mut Lowering) -> Lowered {
    let block = op.signature.count("blocksize")?;
    let (batch, channels) = (op.shape()[0], op.shape()[1]);
    let (height, width) = (op.shapes[0][2], op.shapes[0][3]);
    let (parts, order) = match op.signature.attrs.text("mode") {
        "DCR" => ([batch, block, block, channels, height, width], [0, 3, 4, 1, 5, 2]),
        _ => ([batch, channels, block, block, height, width], [0, 1, 4, 2, 5, 3]),
    };
    op.operands[0].rearranged(&parts, &order, op.shape()).into_result()
}

fn stacked_dims(site: &Signature) -> Known<Vec<Dim>> {
    let [batch, channels, height, width] = site.with_rank(0)?;
    let block = site.count("blocksize")?;
    let channels = site.product(&[channels, Some(block), Some(block)])?;
    Ok(vec![batch, channels, site.share(height, block, "the height")?, site.share(width, block, "the width")?])
}

fn space_to_depth(op: &mut Lowering) -> Lowered {
    let block = op.signature.count("blocksize")?;
    let parts = [op.shapes[0][0], op.shapes[0][1], op.shape()[2], block, op.shape()[3], block];
    let order = if op.signature.attrs.text("mode") == "DCR" { [0, 3, 5, 1, 2, 4] } else { [0, 1, 3, 5, 2, 4] };
    op.operands[0].rearranged(&parts, &order, op.shape()).into_result()
}
