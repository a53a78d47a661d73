//! Fourier transforms, and the windows and filter banks that go with them. A last axis of 2 holds a complex number.

use std::f64::consts::{LN_10, TAU};

use super::arguments::{Arguments, Known, if_known, known};
use super::cast::dtype_in;
use super::rows::{OPSET, of_same_rank, one, op, optional, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::fft::transformed;
use crate::table::Types;
use stepfold_ops::primitive::{Term, functions as f};
use stepfold_ops::{Attr, AttrDef, Attrs, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Layout, Scalar, Tensor};

const WINDOW: &[AttrDef] =
    &[usually("output_datatype", 1), usually("periodic", 1), optional("alpha"), optional("beta"), OPSET];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.DFT", 1..=3, Class::PointwiseReduction, "The Fourier transform along an axis, or its inverse.", (|site| of_same_rank(site, spectrum_dims(site)), fourier)).attrs(&[optional("axis"), usually("inverse", 0), usually("onesided", 0), OPSET]),
    op("onnx.STFT", 2..=4, Class::Window, "The Fourier transform of each frame of a signal.", (|site| one(site.dtype(0), frame_dims(site)), short_time)).attrs(&[usually("onesided", 1)]),
    op("onnx.HannWindow", 1..=1, Class::Layout, "A raised cosine, which is 0 at its ends.", (window_types, |op| window(op, [0.5, 0.5, 0.0]))).attrs(WINDOW.split_at(2).0),
    op("onnx.HammingWindow", 1..=1, Class::Layout, "A raised cosine, which stays above 0 at its ends.", (window_types, hamming)).attrs(WINDOW),
    op("onnx.BlackmanWindow", 1..=1, Class::Layout, "A window made of two cosines.", (window_types, |op| window(op, [0.42, 0.5, 0.08]))).attrs(WINDOW.split_at(2).0),
    op("onnx.MelWeightMatrix", 5..=5, Class::Layout, "The triangular filters that turn a spectrum into mel bands.", (mel_types, mel_filters)).attrs(WINDOW.split_at(1).0),
];

fn require_signal<'a>(site: &'a Signature) -> Known<&'a [Dim]> {
    site.require_dtype(0, DTypes::FLOAT)?;
    let dims = site.at_least_rank(0, 2)?;
    site.require(matches!(dims[dims.len() - 1], None | Some(1 | 2)), || "needs a last axis of size 1 or 2".to_owned())?;
    Ok(dims)
}

/// Whether the result is real, from half a spectrum.
fn gives_real(site: &Signature) -> bool {
    site.is_set("inverse") && site.is_set("onesided")
}

/// The axis that is transformed, and the length of the whole signal.
fn extent(site: &Signature) -> Known<(usize, Dim)> {
    let dims = require_signal(site)?;
    let given = site.operand_of(2).map(|axis| site.known_scalar(axis)).transpose()?.map(|axis| axis.as_int() as i64);
    let usual = if site.opset() < 20 { 1 } else { -2 };
    let axis = site.axis_among(given.or(site.optional_int("axis")?).unwrap_or(usual), dims.len())?;
    site.require(axis + 1 < dims.len(), || {
        "cannot transform its last axis, which holds the real and imaginary parts".to_owned()
    })?;
    let length = match site.operand_of(1) {
        Some(length) => if_known(site.known_size(length))?,
        None if gives_real(site) => site.product(&[dims[axis].map(|half| half.saturating_sub(1)), Some(2)])?,
        None => dims[axis],
    };
    site.require(length != Some(0), || "cannot transform an empty signal".to_owned())?;
    Ok((axis, length))
}

fn bins(site: &Signature, length: usize) -> usize {
    if site.is_set("onesided") && !site.is_set("inverse") { length / 2 + 1 } else { length }
}

fn spectrum_dims(site: &Signature) -> Known<Vec<Dim>> {
    let (axis, length) = extent(site)?;
    let mut dims = site.known_dims(0).to_vec();
    dims[axis] = length.map(|length| bins(site, length));
    dims.pop();
    dims.push(Some(if gives_real(site) { 1 } else { 2 }));
    Ok(dims)
}

/// `x` has these `sizes`, and its signals along the last axis but one. They are cut or padded to `length`.
fn spectrum<'b>(site: &Signature, x: Term<'b>, sizes: &[usize], length: usize) -> Term<'b> {
    let last = sizes.len() - 2;
    let part = |part| x.sliced(last + 1, part, 1).shaped(&sizes[..=last]).cast(DType::Float64);
    let real = part(0);
    let signal = real.map(&f::COMPLEX, &[if sizes[last + 1] == 2 { part(1) } else { real.number(0.0) }]);
    let (kind, dtype, taken) = match site.is_set("inverse") {
        true if gives_real(site) => ("IRFFT", DType::Float64, length / 2 + 1),
        true => ("IFFT", DType::Complex128, length),
        false => ("FFT", DType::Complex128, length),
    };
    let attrs = Attrs::new().with("fft_type", Attr::Str(kind.into())).with("fft_length", Attr::ints([length as i64]));
    let fitted = signal.padded_along(last, 0, taken as i64 - sizes[last] as i64, 0.0);
    let y =
        transformed(fitted, attrs, (dtype, [&sizes[..last], &[length]].concat())).sliced(last, 0, bins(site, length));
    let y = y.shaped(&[&sizes[..last], &[bins(site, length), 1]].concat());
    if gives_real(site) { y } else { y.then(&f::REAL).joined(last + 1, &[y.then(&f::IMAG)]) }
}

fn fourier(op: &mut Lowering) -> Lowered {
    let (axis, length) = extent(op.signature)?;
    let mut sizes = op.shapes[0].clone();
    let last = sizes.len() - 2;
    sizes.swap(axis, last);
    op.give([spectrum(op.signature, op.operands[0].swapped(axis, last), &sizes, known(length)?).swapped(axis, last)])
}

/// The length of a frame, the step from one to the next, and their number.
fn frames(site: &Signature) -> Known<[usize; 3]> {
    let [_, samples, _] = site.with_rank(0)?;
    let length = match (site.operand_of(3), site.operand_of(2)) {
        (Some(length), _) => site.known_size(length)?,
        (None, Some(window)) => known(site.with_rank::<1>(window)?[0])?,
        (None, None) => known(samples)?,
    };
    site.require_dims(2, &[Some(length)])?;
    let (step, samples) = (site.known_size(1)?, known(samples)?);
    site.require(step > 0 && (1..=samples).contains(&length), || {
        format!("cannot cut frames of {length}, {step} apart, from {samples} samples")
    })?;
    Ok([length, step, (samples - length) / step + 1])
}

fn frame_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike([0, 2], DTypes::FLOAT)?;
    let batch = require_signal(site)?[0];
    let frames = if_known(frames(site))?;
    Ok(vec![batch, frames.map(|[.., count]| count), frames.map(|[length, ..]| bins(site, length)), Some(2)])
}

fn short_time(op: &mut Lowering) -> Lowered {
    let [length, step, count] = frames(op.signature)?;
    let whole = Layout::contiguous(&op.shapes[0]);
    let layout = whole.select(&[0, 1, 1, 2]).slice(1, 0, step as i64, count).slice(2, 0, 1, length);
    let sizes = layout.shape.clone();
    let mut framed = op.operands[0].view(layout).widened().stage("frames", "Cuts the signal into frames.");
    if let Some(window) = op.wide(2) {
        framed = (framed * window.along(0, 2)).stage("windowed", "Multiplies each frame by the window.");
    }
    op.give([spectrum(op.signature, framed, &sizes, length)])
}

fn output_dtype(site: &Signature) -> OpResult<DType> {
    dtype_in(site, "output_datatype", DType::Float32)
}

fn window_types(site: &Signature) -> Types {
    one(output_dtype(site)?, Ok(vec![if_known(site.known_size(0))?]))
}

/// The first coefficient, less the second times a cosine, plus the third times one of twice the frequency.
fn window(op: &Lowering, [constant, first, second]: [f64; 3]) -> Lowered {
    let period = op.shape()[0] as f64 - f64::from(u8::from(!op.signature.is_set("periodic")));
    let angles = op.positions(DType::Float64, op.shape(), 0)? * TAU / period;
    op.give([constant - angles.then(&f::COS) * first + (angles * 2.0).then(&f::COS) * second])
}

/// The usual coefficients changed in opset 29.
fn hamming(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let (alpha, beta) = if site.opset() < 29 { (25.0 / 46.0, 21.0 / 46.0) } else { (0.54, 0.46) };
    window(op, [site.optional_float("alpha")?.unwrap_or(alpha), site.optional_float("beta")?.unwrap_or(beta), 0.0])
}

fn mel_types(site: &Signature) -> Types {
    one(
        output_dtype(site)?,
        Ok(vec![if_known(site.known_size(1))?.map(|length| length / 2 + 1), if_known(site.known_size(0))?]),
    )
}

fn mel_filters(op: &mut Lowering) -> Lowered {
    let setting = |operand| op.signature.known_scalar(operand).map(Scalar::as_f64);
    let (length, rate) = (setting(1)?, setting(2)?);
    let mel = |hertz: f64| 2595.0 * libm::log1p(hertz / 700.0) / LN_10;
    let (lowest, highest) = (mel(setting(3)?), mel(setting(4)?));
    let bands = op.shape()[1];
    let corner = |at: usize| {
        let mel = lowest + at as f64 * (highest - lowest) / (bands as f64 + 2.0);
        ((length + 1.0) * 700.0 * libm::expm1(mel / 2595.0 * LN_10) / rate).floor()
    };
    let weight = |cell: usize| {
        let bin = (cell / bands) as f64;
        let [left, peak, right] = [0, 1, 2].map(|step| corner(cell % bands + step));
        Scalar::Float(match bin {
            _ if bin == peak => 1.0,
            _ if left < bin && bin < peak => (bin - left) / (peak - left),
            _ if peak < bin && bin < right => (right - bin) / (right - peak),
            _ => 0.0,
        })
    };
    op.give([op.constant(Tensor::from_fn(DType::Float64, op.shape(), weight)?)])
}
