//! Sampling an image at places that another tensor gives.

use super::arguments::{Arguments, Known, known};
use super::convolution::{biased, convolved_dims, filter_slides};
use super::resize::{far_cubic, near_cubic};
use super::rows::{choice, ints, of_same_rank, op, shaped, usually};
use super::terms::{Inputs, Terms};
use stepfold_ops::primitive::{Bounds, Term, functions as f};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor, shape};

const ALIGN_CORNERS: AttrDef = usually("align_corners", 0);
/// A sample reads up to four cells along each spatial axis, and so four times as many with each further one.
const MOST_SPATIAL_AXES: usize = 4;

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.GridSample", 2..=2, Class::Window, "Samples an image at a grid of places, each from -1 to 1 along an axis.", (|site| of_same_rank(site, sample_dims(site)), sample_grid))
        .attrs(&[ALIGN_CORNERS, choice("mode", &["linear", "nearest", "cubic", "bilinear", "bicubic"]), choice("padding_mode", &["zeros", "border", "reflection"])]),
    op("onnx.AffineGrid", 2..=2, Class::PointwiseReduction, "The grid of places to which an affine map sends an image's pixels.", (|site| shaped(site, grid_dims(site)), affine_grid)).attrs(&[ALIGN_CORNERS]),
    op("onnx.DeformConv", 3..=5, Class::Window, "A convolution whose windows' cells are each moved by an offset.", (|site| of_same_rank(site, deformed_dims(site)), deformed))
        .attrs(&[ints("kernel_shape"), ints("strides"), ints("dilations"), ints("pads"), usually("group", 1), usually("offset_group", 1)]),
];

/// The whole positions round a coordinate, each with its weight.
fn neighbours<'b>(coordinate: Term<'b>, mode: &str) -> Vec<(Term<'b>, Term<'b>)> {
    const A: f64 = -0.75;
    if mode == "nearest" {
        return vec![(coordinate.then(&f::ROUND), coordinate.number(1.0))];
    }
    let below = coordinate.then(&f::FLOOR);
    let past = coordinate - below;
    if mode.ends_with("linear") {
        return vec![(below, 1.0 - past), (below + 1.0, past)];
    }
    let weights = [far_cubic(past + 1.0, A), near_cubic(past, A), near_cubic(1.0 - past, A), far_cubic(2.0 - past, A)];
    (-1..).zip(weights).map(|(step, weight)| (below + f64::from(step), weight)).collect()
}

/// A position on an axis of this size, brought inside it as `padding_mode` says. With zeros, one outside becomes -inf.
fn inside<'b>(site: &Signature, position: Term<'b>, size: usize) -> Term<'b> {
    let last = size as f64 - 1.0;
    match site.attrs.text("padding_mode") {
        "border" => position.clipped(0.0, last),
        "reflection" => {
            // The mirror stands on the edge cell's centre, or else on its outer side.
            let overlap = f64::from(u8::from(!site.is_set("align_corners")));
            let period = (2.0 * (last + overlap)).max(1.0);
            let turn = position.map(&f::FLOOR_MOD, &[position.number(period)]);
            turn.map(&f::MINIMUM, &[(period - overlap) - turn])
        }
        _ => {
            position.clipped(0.0, last).map(&f::EQUAL, &[position]).select(position, position.number(f64::NEG_INFINITY))
        }
    }
}

/// `x` has these `sizes`: batch, channels and the spatial axes. Each of those has coordinates of batch × 1 × places.
fn sampled<'b>(
    site: &Signature,
    x: Term<'b>,
    sizes: &[usize],
    coordinates: &[Term<'b>],
    places: usize,
    mode: &str,
) -> Term<'b> {
    let cells = x.shaped(&[sizes[0], sizes[1], shape::len(&sizes[2..])]);
    let mut corners = vec![(x.number(0.0).cast(DType::Float64), x.number(1.0))];
    for (&coordinate, &size) in coordinates.iter().zip(&sizes[2..]) {
        let near = neighbours(coordinate, mode).into_iter();
        let near =
            Vec::from_iter(near.map(|(position, weight)| (inside(site, position, size).cast(DType::Float64), weight)));
        let further = |&(cell, so_far): &(Term<'b>, Term<'b>)| {
            near.iter().map(move |&(position, weight)| (cell * size as f64 + position, so_far * weight))
        };
        corners = corners.iter().flat_map(further).collect();
    }
    let term = |(cell, weight): (Term<'b>, Term<'b>)| {
        cells.picked(2, cell.cast(DType::Int64).broadcast_to(&[sizes[0], sizes[1], places]), Bounds::Skip) * weight
    };
    let sum = corners.into_iter().map(term).reduce(|sum, term| sum + term).unwrap_or(x);
    sum.stage("sampled", "Adds up the cells round each place, weighted by how near they are.")
}

fn spatial_rank(site: &Signature) -> Known<usize> {
    let count = site.at_least_rank(0, 3)?.len() - 2;
    site.require(count <= MOST_SPATIAL_AXES, || {
        format!("has {count} spatial axes, and the limit is {MOST_SPATIAL_AXES}")
    })?;
    Ok(count)
}

fn sample_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(0, DTypes::REAL).and(site.require_dtype(1, DTypes::FLOAT))?;
    let count = spatial_rank(site)?;
    let x = site.known_dims(0);
    site.require_dims(1, &[&x[..1], &vec![None; count], &[Some(count)]].concat())?;
    Ok([&x[..2], &site.ranked(1)?[1..=count]].concat())
}

fn sample_grid(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let x = if op.dtype().is_float() { op.operands[0].widened() } else { op.operands[0].cast(DType::Float64) };
    let sizes = &op.shapes[0];
    let count = sizes.len() - 2;
    let places = shape::len(&op.shape()[2..]);
    // The grid lists the last axis first.
    let coordinate = |axis: usize| {
        let given =
            op.operands[1].sliced(count + 1, count - 1 - axis, 1).shaped(&[sizes[0], 1, places]).cast(x.dtype()) + 1.0;
        let size = sizes[axis + 2] as f64;
        if site.is_set("align_corners") { given / 2.0 * (size - 1.0) } else { (given * size - 1.0) / 2.0 }
    };
    op.give([sampled(site, x, sizes, &Vec::from_iter((0..count).map(coordinate)), places, site.attrs.text("mode"))])
}

fn grid_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(0, DTypes::FLOAT)?;
    let image = site.listed_sizes(1)?;
    site.require(matches!(image.len(), 4 | 5), || "needs 4 or 5 numbers in size".to_owned())?;
    let count = image.len() - 2;
    site.require_dims(0, &[image[0], Some(count), Some(count + 1)])?;
    Ok([&image[..1], &image[2..], &[Some(count)]].concat())
}

fn affine_grid(op: &mut Lowering) -> Lowered {
    let maps = op.operands[0].widened();
    let sizes = &op.shape()[1..op.shape().len() - 1];
    let width = sizes.len() + 1;
    let aligns = op.signature.is_set("align_corners");
    // Each pixel's coordinates, with the last axis first, and then a 1.
    let coordinate = |at: usize| {
        let Some(axis) = sizes.len().checked_sub(at % width + 1) else { return Scalar::Float(1.0) };
        let (position, size) = (shape::unravel(sizes, at / width)[axis] as f64, sizes[axis] as f64);
        Scalar::Float(if aligns { 2.0 * position / (size - 1.0).max(1.0) } else { (2.0 * position + 1.0) / size } - 1.0)
    };
    let pixels = op.constant(Tensor::from_fn(maps.dtype(), &[shape::len(sizes), width], coordinate)?);
    op.give([pixels.contracted("pj", maps, "nij", "npi")])
}

fn deformed_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike(0..5, DTypes::FLOAT)?;
    let count = spatial_rank(site)?;
    let dims = convolved_dims(site, 1, Some(3))?;
    let groups = site.count("offset_group")?;
    site.share(site.known_dims(0)[1], groups, "its channels")?;
    let moved = site.product(&[&site.ranked(1)?[2..], &[Some(groups)]].concat())?;
    let with_channels = |channels| [&[dims[0], channels], &dims[2..]].concat();
    site.require_dims(2, &with_channels(site.product(&[moved, Some(count)])?))
        .and(site.require_dims(4, &with_channels(moved)))?;
    Ok(dims)
}

fn deformed(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let [x, filters, offsets] = [0, 1, 2].map(|at| op.operands[at].widened());
    let (window, places) = (&op.shapes[1][2..], &op.shape()[2..]);
    let (cells, stops) = (shape::len(window), shape::len(places));
    let (groups, offset_groups) = (site.count("group")?, site.count("offset_group")?);
    let (batch, channels) = (op.shapes[0][0], op.shapes[0][1]);
    // Each group of offsets is sampled as an example of its own.
    let sizes = [&[batch * offset_groups, channels / offset_groups], &op.shapes[0][2..]].concat();
    let offsets = offsets.shaped(&[sizes[0], cells, window.len(), stops]);
    let mut coordinates = Vec::new();
    for (axis, slide) in filter_slides(site, 1)?.into_iter().enumerate() {
        let unmoved = |at: usize| {
            let (within, place) = (shape::unravel(window, at / stops)[axis], shape::unravel(places, at % stops)[axis]);
            i128::from(place as i64 * slide.stride + within as i64 * slide.dilation - slide.before)
        };
        let own = offsets.sliced(2, axis, 1).shaped(&[sizes[0], 1, cells * stops]);
        coordinates.push(own + op.indices(cells * stops, unmoved)?.cast(x.dtype()));
    }
    let mut columns = sampled(site, x, &sizes, &coordinates, cells * stops, "linear");
    if let Some(mask) = op.wide(4) {
        columns = columns * mask.shaped(&[sizes[0], 1, cells * stops]);
    }
    let depth = known((channels / groups).checked_mul(cells))?;
    let filters = filters.shaped(&[groups, op.shape()[1] / groups, depth]);
    op.give([biased(filters.matmul(columns.shaped(&[batch, groups, depth, stops])).shaped(op.shape()), op.wide(3))])
}
