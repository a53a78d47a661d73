//! Resampling at places that are known before the cells are read, one axis at a time.

use std::ops::{Add, Mul};

use super::arguments::{Arguments, Known, known};
use super::recurrent::{require_few_steps, stacked};
use super::rows::{OPSET, choice, float, ints, of_same_rank, op, optional, shaped, usually};
use super::terms::{Inputs, Terms};
use stepfold_ops::primitive::{Bounds, ReduceKind, Term, functions as f};
use stepfold_ops::{Attr, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor};

const TRANSFORMATION: &str = "coordinate_transformation_mode";

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.Resize", 1..=4, Class::Window, "Resamples a tensor to other sizes.", (|site| of_same_rank(site, resized_dims(site)), resize)).attrs(&[
        choice("mode", &["nearest", "linear", "cubic"]), choice("nearest_mode", &["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
        choice(TRANSFORMATION, &["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"]),
        choice("keep_aspect_ratio_policy", &["stretch", "not_larger", "not_smaller"]), ints("axes"), usually("antialias", 0), usually("exclude_outside", 0),
        float("cubic_coeff_a", -0.75), float("extrapolation_value", 0.0),
    ]),
    op("onnx.Upsample", 2..=2, Class::Window, "The older form of Resize.", (|site| of_same_rank(site, resized_dims(site)), resize)).attrs(&[choice("mode", &["nearest", "linear"])]),
    op("onnx.RoiAlign", 3..=3, Class::Window, "Resamples each region of interest to one size.", (|site| shaped(site, region_dims(site)), align_regions)).attrs(&[
        choice("mode", &["avg", "max"]), usually("output_height", 1), usually("output_width", 1), usually("sampling_ratio", 0), float("spatial_scale", 1.0),
        optional(TRANSFORMATION), OPSET,
    ]),
];

/// Makes `axis` one of `[places, taps]`, and joins each place's taps. `tap` gives the position and the weight of one.
fn resampled<'b>(
    x: Term<'b>,
    axis: usize,
    [places, taps]: [usize; 2],
    kind: ReduceKind,
    tap: impl Fn(usize, usize) -> (f64, f64),
) -> OpResult<Term<'b>> {
    let positions =
        Tensor::from_fn(DType::Int64, &[places, taps], |at| Scalar::Int(tap(at / taps, at % taps).0 as i128))?;
    let weighted = |at: usize| Scalar::Float(tap(at / taps, at % taps).1);
    let sizes = [vec![places, taps], vec![1; x.rank().saturating_sub(axis + 1)]].concat();
    let weights = x.constant(Tensor::from_fn(x.dtype(), &sizes, weighted)?);
    Ok((x.taken(axis, x.constant(positions), Bounds::Clamp) * weights).reduce(kind, &[axis + 1], false))
}

/// What becomes of one axis.
struct Stretch {
    axis: usize,
    from: usize,
    to: usize,
    /// The scale as a fraction, so that a coordinate that should be whole is.
    scale: [f64; 2],
    /// The part of the axis that `tf_crop_and_resize` reads, from 0 to 1.
    region: [f64; 2],
}

/// Upsample's scales come second, and its coordinates are asymmetric and rounded down.
fn is_upsample(site: &Signature) -> bool {
    site.op.name == "onnx.Upsample"
}

fn transformation<'a>(site: &'a Signature) -> &'a str {
    if is_upsample(site) { "asymmetric" } else { site.attrs.text(TRANSFORMATION) }
}

/// An input's numbers, unless it is left out or empty.
fn numbers(site: &Signature, input: usize, name: &str, count: usize) -> Known<Option<Vec<f64>>> {
    let Some(operand) = site.operand_of(input).filter(|&at| !site.known_dims(at).contains(&Some(0))) else {
        return Ok(None);
    };
    let given = site.settings(operand)?;
    site.require_len(name, given.len(), count)?;
    Ok(Some(given.iter().map(Scalar::as_f64).collect()))
}

/// The resized axes. One whose size is not known yet has only its new size, if that is known.
fn stretches(site: &Signature) -> Known<Vec<(usize, Dim, Option<Stretch>)>> {
    let dims = site.ranked(0)?;
    let axes = site.axes_or_all(&site.attrs.ints("axes"), dims.len())?;
    let count = axes.len();
    let scales = numbers(site, if is_upsample(site) { 1 } else { 2 }, "scales", count)?;
    let sizes = numbers(site, 3, "sizes", count)?;
    let given = match (scales, &sizes) {
        (Some(scales), None) if scales.iter().all(|&scale| scale > 0.0 && scale.is_finite()) => scales,
        (None, Some(sizes)) if sizes.iter().all(|&size| size >= 0.0) => sizes.clone(),
        _ => return Err(site.fault("needs either positive scales or sizes").into()),
    };
    let crops = transformation(site) == "tf_crop_and_resize";
    let regions = if crops { numbers(site, 1, "roi", 2 * count)? } else { None };
    let policy = site.attrs.text("keep_aspect_ratio_policy");
    let mut common = None;
    if sizes.is_some() && policy != "stretch" {
        let ratios = axes.iter().zip(&given).map(|(&axis, &size)| Ok([size, known(dims[axis])? as f64]));
        let mut ratios = ratios.collect::<Known<Vec<_>>>()?;
        ratios.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
        common = if policy == "not_larger" { ratios.first() } else { ratios.last() }.copied();
    }
    let stretch = |(at, &axis): (usize, &usize)| {
        let Some(from) = dims[axis] else {
            return Ok((axis, sizes.as_ref().map(|_| site.dim(given[at] as i128)).transpose()?, None));
        };
        let (scale, to) = match common {
            Some(scale) => (scale, from as f64 * scale[0] / scale[1] + 0.5),
            None if sizes.is_some() => ([given[at], from as f64], given[at]),
            None if given[at] == 1.0 => ([1.0; 2], from as f64),
            None => ([given[at], 1.0], f64::from(from as f32 * given[at] as f32)),
        };
        let to = site.dim(to as i128)?;
        site.require(from > 0 || to == 0, || "cannot stretch an empty axis".to_owned())?;
        let region = regions.as_ref().map_or([0.0, 1.0], |regions| [regions[at], regions[count + at]]);
        Ok((axis, Some(to), Some(Stretch { axis, from, to, scale, region })))
    };
    axes.iter().enumerate().map(stretch).collect()
}

fn resized_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(0, if site.attrs.text("mode") == "nearest" { DTypes::ALL } else { DTypes::REAL })?;
    let mut dims = site.ranked(0)?.to_vec();
    stretches(site)?.into_iter().for_each(|(axis, size, _)| dims[axis] = size);
    Ok(dims)
}

impl Stretch {
    fn changes(&self) -> bool {
        self.from != self.to || self.scale[0] != self.scale[1] || self.region != [0.0, 1.0]
    }

    /// Where on the old axis a place of the new one lies.
    fn coordinate(&self, transformation: &str, place: usize) -> f64 {
        let (place, from, to) = (place as f64, self.from as f64, self.to as f64);
        let unscaled = |x: f64| x * self.scale[1] / self.scale[0];
        let [start, end] = self.region;
        match transformation {
            "asymmetric" => unscaled(place),
            "tf_half_pixel_for_nn" => unscaled(place + 0.5),
            "align_corners" | "pytorch_half_pixel" if self.to == 1 => 0.0,
            "align_corners" => place * (from - 1.0) / (to - 1.0),
            "tf_crop_and_resize" if self.to == 1 => (start + end) / 2.0 * (from - 1.0),
            "tf_crop_and_resize" => start * (from - 1.0) + place * (end - start) * (from - 1.0) / (to - 1.0),
            "half_pixel_symmetric" => (from - unscaled(to)) / 2.0 + unscaled(place + 0.5) - 0.5,
            _ => unscaled(place + 0.5) - 0.5,
        }
    }
}

/// A number, or a tensor of them.
pub trait Arithmetic: Copy + Mul<Output = Self> + Mul<f64, Output = Self> + Add<f64, Output = Self> {}

impl Arithmetic for f64 {}
impl Arithmetic for Term<'_> {}

/// Keys's cubic, at a distance of at most 1 from the sample.
pub fn near_cubic<T: Arithmetic>(x: T, a: f64) -> T {
    (x * (a + 2.0) + -(a + 3.0)) * x * x + 1.0
}

/// The same at a distance from 1 to 2.
pub fn far_cubic<T: Arithmetic>(x: T, a: f64) -> T {
    (((x + -5.0) * x + 8.0) * x + -4.0) * a
}

fn nearest<'b>(op: &Lowering<'_, 'b>, x: Term<'b>, stretch: &Stretch) -> OpResult<Term<'b>> {
    let site = op.signature;
    let rounding = if is_upsample(site) { "floor" } else { site.attrs.text("nearest_mode") };
    let position = |place| {
        // A scale is a float32, so a coordinate that is whole or half in float32 was meant to be.
        let at = f64::from((stretch.coordinate(transformation(site), place) + 0.5) as f32) - 0.5;
        (match rounding {
            "floor" => at.floor(),
            "ceil" => at.ceil(),
            "round_prefer_ceil" => (at + 0.5).floor(),
            _ => (at - 0.5).ceil(),
        }) as i128
    };
    Ok(x.taken(stretch.axis, op.indices(stretch.to, position)?, Bounds::Clamp))
}

fn interpolated<'b>(site: &Signature, x: Term<'b>, stretch: &Stretch) -> OpResult<Term<'b>> {
    let is_cubic = site.attrs.text("mode") == "cubic";
    let a = site.float("cubic_coeff_a");
    // To smooth what is shrunk, the filter is widened.
    let squeeze = if site.is_set("antialias") { (stretch.scale[0] / stretch.scale[1]).min(1.0) } else { 1.0 };
    let reach = (if is_cubic { 2.0 } else { 1.0 } / squeeze).ceil();
    let taps = site.dim(2 * reach as i64 as i128)?;
    site.op.afford([stretch.to, taps])?;
    let excludes = site.is_set("exclude_outside");
    let transformation = transformation(site);
    let tap = |place, tap: usize| {
        let at = stretch.coordinate(transformation, place);
        let position = at.floor() + 1.0 - reach + tap as f64;
        let distance = (position - at).abs() * squeeze;
        let weight = match distance {
            _ if excludes && !(0.0..stretch.from as f64).contains(&position) => 0.0,
            _ if !is_cubic => (1.0 - distance).max(0.0),
            ..=1.0 => near_cubic(distance, a),
            ..2.0 => far_cubic(distance, a),
            _ => 0.0,
        };
        (position, weight)
    };
    let total =
        |place| Some((0..taps).map(|at| tap(place, at).1).sum::<f64>()).filter(|&total| total != 0.0).unwrap_or(1.0);
    let totals = Tensor::from_fn(DType::Float64, &[stretch.to], |place| Scalar::Float(total(place)))?;
    resampled(x, stretch.axis, [stretch.to, taps], ReduceKind::Sum, |place, at| {
        let (position, weight) = tap(place, at);
        (position, weight / totals.get(place).as_f64())
    })
}

fn resize(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let mut x = op.operands[0];
    let picks = site.attrs.text("mode") == "nearest";
    if !picks {
        x = if op.dtype().is_float() { x.widened() } else { x.cast(DType::Float64) };
    }
    let stretches =
        Vec::from_iter(stretches(site)?.into_iter().filter_map(|(.., stretch)| stretch).filter(Stretch::changes));
    for stretch in stretches.iter().rev() {
        x = if picks { nearest(op, x, stretch)? } else { interpolated(site, x, stretch)? };
        x = x.stage("resampled", "Resamples along one axis.");
    }
    for stretch in stretches.iter().filter(|stretch| stretch.region != [0.0, 1.0]) {
        let is_inside =
            |place| (0.0..=stretch.from as f64 - 1.0).contains(&stretch.coordinate(transformation(site), place));
        let inside = op.constant(Tensor::from_fn(DType::Bool, &[stretch.to], |place| Scalar::Bool(is_inside(place)))?);
        x = inside.along(stretch.axis, op.shape().len()).select(x, x.number(site.float("extrapolation_value")));
    }
    op.give([if x.dtype().is_float() && op.dtype().is_integer() { x.then(&f::ROUND) } else { x }])
}

fn centres_pixels(site: &Signature) -> OpResult<bool> {
    let read = |mode: &Attr| ["output_half_pixel", "half_pixel"].iter().position(|name| mode.as_str() == Some(name));
    Ok(site
        .optional(TRANSFORMATION, "half_pixel or output_half_pixel", read)?
        .map_or(site.opset() >= 16, |which| which == 1))
}

fn region_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike([0, 1], DTypes::FLOAT).and(site.require_dtype(2, DTypes::INDEX)).and(centres_pixels(site))?;
    let [regions] = site.with_rank(2)?;
    site.require_dims(1, &[regions, Some(4)]).and(site.attr_ints("sampling_ratio", 1, 0))?;
    Ok(vec![regions, site.with_rank::<4>(0)?[1], Some(site.count("output_height")?), Some(site.count("output_width")?)])
}

fn align_regions(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let corners = known(site.value(1))?;
    let is_centred = centres_pixels(site)?;
    let averages = site.attrs.text("mode") == "avg";
    require_few_steps(site, op.shape()[0])?;
    let mut regions = Vec::new();
    for region in 0..op.shape()[0] {
        let mut x = op.operands[0].taken(0, op.operands[2].sliced(0, region, 1), Bounds::Refuse).widened();
        for axis in [2, 3] {
            // A region is x1, y1, x2, y2.
            let [start, end] =
                [3 - axis, 5 - axis].map(|at| corners.get(4 * region + at).as_f64() * site.float("spatial_scale"));
            let (start, length) = if is_centred { (start - 0.5, end - start) } else { (start, (end - start).max(1.0)) };
            let bin = length / op.shape()[axis] as f64;
            let samples = if site.is_set("sampling_ratio") {
                site.attrs.int("sampling_ratio") as f64
            } else {
                f64::from(bin as f32).ceil().max(0.0)
            };
            let size = op.shapes[0][axis] as f64;
            let tap = |place: usize, tap: usize| {
                let at = start + bin * (place as f64 + ((tap / 2) as f64 + 0.5) / samples);
                let inside = at.min(size - 1.0).max(0.0);
                let weight = if tap.is_multiple_of(2) { 1.0 - inside.fract() } else { inside.fract() };
                let is_near = (-1.0..=size).contains(&at);
                (
                    inside.floor() + (tap % 2) as f64,
                    if !is_near {
                        0.0
                    } else if averages {
                        weight / samples
                    } else {
                        weight
                    },
                )
            };
            let taps = (samples as usize).max(1).saturating_mul(2);
            x = resampled(
                x,
                axis,
                [op.shape()[axis], taps],
                if averages { ReduceKind::Sum } else { ReduceKind::Max },
                tap,
            )?;
        }
        regions.push(x);
    }
    op.give([stacked(op.operands[0], &regions, &op.shape()[1..])])
}
