//! Pools, and the ops that undo a sliding window.

use super::arguments::{Arguments, Known, known};
use super::convolution::{places, slides, span, stated_slides, window_attrs};
use super::rows::{ints, of_same_rank, op, shaped, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::same_size;
use crate::table::Types;
use stepfold_ops::primitive::{Bounds, Indexing, Pool, Primitive, ReduceKind, Slide, Term, Widths, functions as f};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Layout, Scalar, Tensor, shape};

const CEIL_MODE: AttrDef = usually("ceil_mode", 0);
const POWER: AttrDef = usually("p", 2);

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.MaxPool", 1..=1, Class::Window, "The largest cell under each place of a window, and where it lies.", (max_pool_types, max_pool)).attrs(window_attrs![CEIL_MODE, usually("storage_order", 0)]),
    op("onnx.AveragePool", 1..=1, Class::Window, "The mean under each place of a window.", (float_pool_types, |op| op.give([averaged(op.signature, op.operands[0])?]))).attrs(window_attrs![CEIL_MODE, usually("count_include_pad", 0)]),
    op("onnx.LpPool", 1..=1, Class::Window, "The p-norm under each place of a window.", (float_pool_types, lp_pool)).attrs(window_attrs![CEIL_MODE, POWER]),
    op("onnx.GlobalAveragePool", 1..=1, Class::Reduction, "The mean of each channel.", (global_types, |op| op.give([op.operands[0].mean(&spatial_axes(op))]))),
    op("onnx.GlobalMaxPool", 1..=1, Class::Reduction, "The largest cell of each channel.", (global_types, |op| op.give([op.operands[0].reduce(ReduceKind::Max, &spatial_axes(op), true)]))),
    op("onnx.GlobalLpPool", 1..=1, Class::Reduction, "The p-norm of each channel.", (global_types, |op| op.give([norm(op, |powers| powers.total(&spatial_axes(op)))?]))).attrs(&[POWER]),
    op("onnx.MaxUnpool", 2..=3, Class::Window, "Puts each maximum back where MaxPool found it, among zeros.", (|site| of_same_rank(site, unpool_dims(site)), unpool)).attrs(&[ints("kernel_shape"), ints("strides"), ints("pads")]),
    op("onnx.Col2Im", 3..=3, Class::Window, "Lays columns back onto an image as windows, and adds where they overlap.", (|site| shaped(site, image_dims(site)), columns_to_image)).attrs(&[ints("strides"), ints("dilations"), ints("pads")]),
];

fn windows(site: &Signature) -> Known<Vec<usize>> {
    let sizes = site.attr_ints("kernel_shape", site.at_least_rank(0, 3)?.len() - 2, 1)?;
    sizes.into_iter().map(|size| Ok(site.dim(size.into())?)).collect()
}

fn pool_slides(site: &Signature) -> Known<Vec<Slide>> {
    Ok(slides(site, &windows(site)?, &site.known_dims(0)[2..])?)
}

/// With `ceil_mode`, a last window may hang over the end, as long as it starts before the padding there.
fn overhanging(site: &Signature, slides: &[Slide]) -> Vec<Slide> {
    let extended = |(&slide, size): (&Slide, &Dim)| {
        let Some(size) = size.filter(|_| site.is_set("ceil_mode")) else { return slide };
        let room = slide.widths().padded(size) - span(slide);
        let mut overhang = (-room).rem_euclid(slide.stride.into());
        if room + overhang >= size as i128 + i128::from(slide.before) {
            overhang -= i128::from(slide.stride);
        }
        Slide { after: slide.after + overhang as i64, ..slide }
    };
    slides.iter().zip(&site.known_dims(0)[2..]).map(extended).collect()
}

pub fn pooled_dims(site: &Signature) -> Known<Vec<Dim>> {
    let slides = overhanging(site, &pool_slides(site)?);
    let (front, sizes) = site.known_dims(0).split_at(2);
    Ok([front, &places(site, &slides, sizes)?].concat())
}

fn pooled<'b>(x: Term<'b>, kind: ReduceKind, slides: &[Slide]) -> Term<'b> {
    x.apply(Primitive::Pool(Pool { kind, slides: [&[Slide::NONE; 2], slides].concat() }), &[])
}

fn max_pool_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::REAL).and(site.one_of("storage_order", &[0, 1]))?;
    let maxima = of_same_rank(site, pooled_dims(site))?.remove(0);
    let indices = maxima.with_dtype(DType::Int64);
    site.asked_for(1, vec![maxima, indices])
}

fn max_pool(op: &mut Lowering) -> Lowered {
    let x = op.operands[0];
    let slides = overhanging(op.signature, &pool_slides(op.signature)?);
    let maxima = pooled(x, ReduceKind::Max, &slides);
    if op.outputs.len() == 1 {
        return maxima.into_result();
    }
    let mut indices = pooled(x, ReduceKind::ArgMax, &slides);
    if op.signature.is_set("storage_order") {
        // The spatial axes are counted with the first one moving fastest.
        let order = Vec::from_iter([0, 1].into_iter().chain((2..x.rank()).rev()));
        let numbering = Layout::contiguous(&crate::hlo::picked(&op.shapes[0], &order)).select(&order);
        indices = op.indices(numbering.len(), |cell| numbering.source(cell) as i128)?.taken(0, indices, Bounds::Skip);
    }
    op.give([maxima, indices])
}

fn float_pool_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::FLOAT).and(of_same_rank(site, pooled_dims(site)))
}

/// The zeros of `count_include_pad` are counted, but what a window hangs over with `ceil_mode` never is.
pub fn averaged<'b>(site: &Signature, mut x: Term<'b>) -> OpResult<Term<'b>> {
    let stated = pool_slides(site)?;
    let mut slides = overhanging(site, &stated);
    if site.is_set("count_include_pad") {
        x = x.padded(border(&stated), 0.0);
        for (slide, stated) in slides.iter_mut().zip(stated) {
            *slide = Slide { before: 0, after: slide.after - stated.after, ..*slide };
        }
    }
    Ok(pooled(x, ReduceKind::Mean, &slides))
}

fn border(slides: &[Slide]) -> Vec<Widths> {
    [Slide::NONE; 2].iter().chain(slides).map(|slide| slide.widths()).collect()
}

/// The p-norm of the first operand, over the cells that `add_up` joins.
fn norm<'b>(op: &Lowering<'_, 'b>, add_up: impl Fn(Term<'b>) -> Term<'b>) -> OpResult<Term<'b>> {
    let power = op.signature.count("p")? as f64;
    let x = op.operands[0].widened();
    let sum = add_up(x.then(&f::ABS).map(&f::POW, &[x.number(power)])).stage("sum", "Adds up the magnitudes' powers.");
    Ok(sum.map(&f::POW, &[x.number(1.0 / power)]))
}

fn lp_pool(op: &mut Lowering) -> Lowered {
    let slides = overhanging(op.signature, &pool_slides(op.signature)?);
    op.give([norm(op, |powers| pooled(powers, ReduceKind::Sum, &slides))?])
}

fn global_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::FLOAT)?;
    shaped(site, site.at_least_rank(0, 2).map(|dims| [&dims[..2], &vec![Some(1); dims.len() - 2]].concat()))
}

fn spatial_axes(op: &Lowering) -> Vec<usize> {
    (2..op.shapes[0].len()).collect()
}

/// The sizes of what was pooled, as the attributes tell them.
fn unpooled_dims(site: &Signature) -> Known<Vec<Dim>> {
    let slides = stated_slides(site, &windows(site)?)?;
    let mut dims = site.known_dims(0).to_vec();
    for (size, slide) in dims[2..].iter_mut().zip(slides) {
        let reach = |size: usize| (size as i128 - 1) * i128::from(slide.stride) + span(slide);
        *size = size.map(|size| site.dim(reach(size) - i128::from(slide.before + slide.after))).transpose()?;
    }
    Ok(dims)
}

fn unpool_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(1, DTypes::INDEX).and(site.require_dims(1, site.ranked(0)?))?;
    let Some(operand) = site.operand_of(2) else { return unpooled_dims(site) };
    let asked = site.listed_sizes(operand)?;
    site.require_len("output_shape", asked.len(), site.ranked(0)?.len())?;
    Ok(asked)
}

fn unpool(op: &mut Lowering) -> Lowered {
    let x = op.operands[0];
    let put = Indexing::flat(shape::len(op.shape()), &op.shapes[1], Bounds::Refuse);
    x.zeros(op.shape()).apply(Primitive::scatter(put, None), &[x, op.operands[1]]).into_result()
}

/// The image's sizes, and the slides of the blocks over it.
fn blocks(site: &Signature) -> Known<(Vec<Dim>, Vec<Slide>)> {
    let image = site.listed_sizes(1)?;
    let block: Vec<usize> = known(site.listed_sizes(2)?.into_iter().collect())?;
    site.require_len("block_shape", block.len(), image.len())?;
    Ok((image, stated_slides(site, &block)?))
}

fn image_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(0, DTypes::REAL)?;
    let [batch, rows, columns] = site.with_rank(0)?;
    let (image, slides) = blocks(site)?;
    let cells = known(site.product(&Vec::from_iter(slides.iter().map(|slide| Some(slide.window))))?)?;
    same_size(
        site,
        columns,
        site.product(&places(site, &slides, &image)?)?,
        "its columns and the blocks of the image",
    )?;
    Ok([vec![batch, site.share(rows, cells, "its rows")?], image].concat())
}

fn columns_to_image(op: &mut Lowering) -> Lowered {
    let x = op.operands[0];
    let (image, slides) = blocks(op.signature)?;
    let counts = Vec::from_iter(places(op.signature, &slides, &image)?.into_iter().flatten());
    let window = Vec::from_iter(slides.iter().map(|slide| slide.window));
    let pixels = &op.shape()[2..];
    // For each cell of a window at each place, its pixel, or -1 in the padding.
    let pixel = |cell: usize| {
        let offsets = shape::unravel(&window, cell / shape::len(&counts));
        let place = shape::unravel(&counts, cell % shape::len(&counts));
        let found = slides.iter().zip(pixels).enumerate().try_fold(0, |pixel, (at, (slide, &size))| {
            let reach = place[at] as i64 * slide.stride + offsets[at] as i64 * slide.dilation - slide.before;
            Some(pixel * size + usize::try_from(reach).ok().filter(|&reach| reach < size)?)
        });
        Scalar::Int(found.map_or(-1, |pixel| pixel as i128))
    };
    if op.shapes[0].contains(&0) {
        return x.zeros(op.shape()).into_result();
    }
    let sent = [shape::len(&window) * shape::len(&counts)];
    let planes = [op.shape()[0] * op.shape()[1], shape::len(pixels)];
    let add = Primitive::scatter(Indexing::take(&planes, 1, &sent, Bounds::Skip), Some(ReduceKind::Sum));
    let targets = op.constant(Tensor::from_fn(DType::Int64, &sent, pixel)?);
    op.give([x.zeros(&planes).apply(add, &[x.shaped(&[planes[0], sent[0]]), targets])])
}
