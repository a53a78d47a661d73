//! Convolutions, and how ONNX's attributes place a sliding window.

use std::rc::Rc;

use super::activation::Activation;
use super::arguments::{Arguments, Known, known};
use super::rows::{choice, ints, of_same_rank, op, optional, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::same_size;
use stepfold_ops::primitive::{Convolution, Primitive, Slide, Sought, Term};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DTypes, Dim};

pub const AUTO_PAD: AttrDef = choice("auto_pad", &["NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"]);

/// The attributes of a sliding window, and then these.
macro_rules! window_attrs {
    ($($more:expr),*) => {
        &[$crate::onnx::convolution::AUTO_PAD, ints("kernel_shape"), ints("strides"), ints("dilations"), ints("pads"), $($more),*]
    };
}
pub(super) use window_attrs;

pub const ATTRS: &[AttrDef] = window_attrs![usually("group", 1)];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.Conv", 2..=3, Class::Window, "Slides filters over the input, adds up the products at each place, and adds a bias.", (|site| of_same_rank(site, float_dims(site)), convolve)).attrs(ATTRS),
    op("com.microsoft.FusedConv", 2..=4, Class::Window, "Conv, plus a further tensor, and then an activation.", (|site| of_same_rank(site, float_dims(site)), convolve))
        .attrs(window_attrs![usually("group", 1), optional("activation"), optional("activation_params")]),
    op("onnx.ConvTranspose", 2..=3, Class::Window, "Spreads each input cell over a window of the result, weighted by the filters.", (|site| of_same_rank(site, transposed_dims(site)), convolve_transposed))
        .attrs(window_attrs![usually("group", 1), ints("output_padding"), ints("output_shape")]),
];

/// The cells from a window's first to its last.
pub fn span(slide: Slide) -> i128 {
    (slide.window as i128 - 1) * i128::from(slide.dilation) + 1
}

/// The slides of windows of these sizes, with the padding that `pads` lists.
pub fn stated_slides(site: &Signature, windows: &[usize]) -> OpResult<Vec<Slide>> {
    /// No real window comes near this, and sums and products of such numbers cannot overflow.
    const LARGEST: i64 = 1 << 30;
    let count = windows.len();
    let setting = |name, count, usual| {
        let values = site.per_axis_or(name, count, usual)?;
        site.require(values.iter().all(|&value| value <= LARGEST), || {
            format!("has numbers in {name} that are too large")
        })?;
        OpResult::Ok(values)
    };
    let strides = setting("strides", count, 1)?;
    let dilations = setting("dilations", count, 1)?;
    let pads = setting("pads", 2 * count, 0)?;
    site.require(windows.iter().all(|&window| (1..=LARGEST as usize).contains(&window)), || {
        "has a window that is empty or too large".to_owned()
    })?;
    site.require(matches!(site.attrs.text("auto_pad"), "" | "NOTSET") || pads.iter().all(|&pad| pad == 0), || {
        "has both auto_pad and pads. Give one".to_owned()
    })?;
    let slide = |at: usize| Slide {
        before: pads[at],
        after: pads[count + at],
        dilation: dilations[at],
        ..Slide::new(windows[at], strides[at])
    };
    Ok((0..count).map(slide).collect())
}

fn pads_itself(site: &Signature) -> bool {
    site.attrs.text("auto_pad").starts_with("SAME")
}

/// Shares padding between the two ends. An odd cell goes before, unless `auto_pad` is `SAME_UPPER`.
fn sharing(site: &Signature, slide: Slide, padding: i128) -> Slide {
    let padding = padding.clamp(0, i64::MAX.into()) as i64;
    let before = if site.attrs.text("auto_pad") == "SAME_UPPER" { padding / 2 } else { padding - padding / 2 };
    Slide { before, after: padding - before, ..slide }
}

/// [`stated_slides`] over axes of these sizes, with the padding that `auto_pad` asks for.
pub fn slides(site: &Signature, windows: &[usize], sizes: &[Dim]) -> OpResult<Vec<Slide>> {
    let padded = |(slide, size): (Slide, &Dim)| match size.filter(|_| pads_itself(site)) {
        Some(size) => {
            let last_start = (size as i128 - 1).div_euclid(slide.stride.into()) * i128::from(slide.stride);
            sharing(site, slide, last_start + span(slide) - size as i128)
        }
        None => slide,
    };
    Ok(stated_slides(site, windows)?.into_iter().zip(sizes).map(padded).collect())
}

/// How many places each window stops at.
pub fn places(site: &Signature, slides: &[Slide], sizes: &[Dim]) -> OpResult<Vec<Dim>> {
    let count = |(&slide, size): (&Slide, &Dim)| {
        let Some(size) = *size else { return Ok(None) };
        let places = slide.places(size)?;
        site.require(places > 0 || size == 0, || {
            format!("has a window of {} cells on an axis of only {size}", span(slide))
        })?;
        Ok(Some(places))
    };
    slides.iter().zip(sizes).map(count).collect()
}

/// The spatial sizes of the filters, which operand `filter` holds.
fn filter_windows(site: &Signature, filter: usize) -> Known<Vec<usize>> {
    let dims = site.of_rank(filter, site.at_least_rank(0, 3)?.len())?;
    if site.attrs.ints("kernel_shape").is_empty() {
        return known(dims[2..].iter().copied().collect());
    }
    let stated = site.attr_ints("kernel_shape", dims.len() - 2, 1)?;
    let window = |(stated, &size): (i64, &Dim)| {
        known(same_size(site, Some(site.dim(stated.into())?), size, "kernel_shape and its filters")?)
    };
    stated.into_iter().zip(&dims[2..]).map(window).collect()
}

pub fn filter_slides(site: &Signature, filter: usize) -> Known<Vec<Slide>> {
    Ok(slides(site, &filter_windows(site, filter)?, &site.known_dims(0)[2..])?)
}

/// The result's sizes. `filter` is an operand, and `bias` an input.
pub fn convolved_dims(site: &Signature, filter: usize, bias: Option<usize>) -> Known<Vec<Dim>> {
    let slides = filter_slides(site, filter)?;
    let x = site.known_dims(0);
    let filters = site.of_rank(filter, x.len())?;
    let groups = site.count("group")?;
    site.share(filters[0], groups, "its filters")?;
    same_size(site, site.share(x[1], groups, "its channels")?, filters[1], "the channels of a group and of a filter")?;
    bias.map_or(Ok(()), |bias| site.require_dims(bias, &filters[..1]))?;
    Ok([vec![x[0], filters[0]], places(site, &slides, &x[2..])?].concat())
}

fn float_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike(0..4, DTypes::FLOAT)?;
    Activation::fused(site, site.floats("activation_params")?)?;
    let dims = convolved_dims(site, 1, Some(2))?;
    site.require_dims(3, &dims)?;
    Ok(dims)
}

pub fn channels_first(slides: Vec<Slide>, groups: usize, sought: Sought) -> Primitive {
    let axes = Vec::from_iter(0..slides.len() + 2);
    let convolution = Convolution { input: axes.clone(), filter: axes.clone(), output: axes, slides, groups, sought };
    Primitive::Convolution(Rc::new(convolution))
}

/// `filters` stand for operand `filter`.
pub fn convolved<'b>(site: &Signature, x: Term<'b>, filters: Term<'b>, filter: usize) -> OpResult<Term<'b>> {
    let convolution = channels_first(filter_slides(site, filter)?, site.count("group")?, Sought::Output);
    Ok(x.apply(convolution, &[filters])
        .stage("convolved", "Adds up the products of each filter with the cells under it."))
}

pub fn biased<'b>(y: Term<'b>, bias: Option<Term<'b>>) -> Term<'b> {
    bias.map_or(y, |bias| (y + bias.along(1, y.rank())).stage("biased", "Adds each channel's bias."))
}

fn convolve(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let y =
        biased(convolved(site, op.operands[0].widened(), op.operands[1].widened(), 1)?, op.wide(2)).plus(op.wide(3));
    op.give([Activation::fused(site, site.floats("activation_params")?)?.map_or(y, |activation| activation.of(y))])
}

/// For each spatial axis, the result's size and the slide over the result that stops once for each input cell.
fn transposed_tracks(site: &Signature) -> Known<Vec<(Dim, Slide)>> {
    let slides = stated_slides(site, &filter_windows(site, 1)?)?;
    let count = slides.len();
    let extra = site.per_axis_or("output_padding", count, 0)?;
    let mut asked = site.attrs.ints("output_shape");
    if asked.len() == count + 2 {
        asked.drain(..2);
    }
    if !asked.is_empty() {
        site.require_len("output_shape", asked.len(), count)?;
    }
    let track = |(at, mut slide): (usize, Slide)| {
        let Some(size) = site.known_dims(0)[at + 2] else { return Ok((None, slide)) };
        site.require(size > 0, || "cannot spread an empty axis".to_owned())?;
        let stride = i128::from(slide.stride);
        let reach = (size as i128 - 1) * stride + span(slide);
        let whole = reach + i128::from(extra[at]);
        let wanted = asked.get(at).map(|&size| size.into()).or(pads_itself(site).then_some(size as i128 * stride));
        if let Some(wanted) = wanted {
            slide = sharing(site, slide, whole - wanted);
        }
        let spread = site.dim(wanted.unwrap_or(whole - i128::from(slide.before + slide.after)))?;
        let after = i64::try_from(reach - spread as i128 - i128::from(slide.before));
        Ok((Some(spread), Slide { after: after.map_err(|_| site.fault("has a result that is too large"))?, ..slide }))
    };
    slides.into_iter().enumerate().map(track).collect()
}

fn transposed_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike(0..3, DTypes::FLOAT)?;
    let tracks = transposed_tracks(site)?;
    let x = site.known_dims(0);
    let filters = site.of_rank(1, x.len())?;
    let groups = site.count("group")?;
    site.share(same_size(site, x[1], filters[0], "its channels and its filters")?, groups, "its channels")?;
    let channels = site.product(&[filters[1], Some(groups)])?;
    site.require_dims(2, &[channels])?;
    Ok([x[0], channels].into_iter().chain(tracks.into_iter().map(|(size, _)| size)).collect())
}

fn convolve_transposed(op: &mut Lowering) -> Lowered {
    let slides = transposed_tracks(op.signature)?.into_iter().map(|(_, slide)| slide).collect();
    let spread = channels_first(slides, op.signature.count("group")?, Sought::Input(op.shape().to_vec()));
    let y = op.operands[1].widened().apply(spread, &[op.operands[0].widened()]);
    op.give([biased(
        y.stage("spread", "Adds up what each input cell sends to the cells under its window."),
        op.wide(2),
    )])
}
