//! Fourier transforms over the last axes.

use std::f64::consts::TAU;

use super::super::site::{Run, Site};
use super::super::{AttrSpec, Checked, DialectOp, Kind};
use super::reduce::reserve;
use super::{Types, Values, ints, kernel, same_size};
use stepfold_ops::Class;
use stepfold_tensor::{Complex, DType, DTypes, Scalar, TensorType, shape};

pub(in super::super) static OPS: &[DialectOp] = &[kernel(
    "stablehlo.fft",
    1,
    Class::PointwiseReduction,
    "The Fourier transform over the last axes, or its inverse.",
    (types, fft),
)
.attrs(&[
    AttrSpec::new("fft_type", Kind::Choice("fft_type", &["FFT", "IFFT", "RFFT", "IRFFT"], None)),
    ints("fft_length"),
])];

fn types(site: &Site) -> Types {
    let (kind, lengths, mut dims) = (site.attrs.text("fft_type"), site.attrs.ints("fft_length"), site.dims(0).to_vec());
    site.require_dtype(
        0,
        if kind == "RFFT" { DTypes::of(&[DType::Float32, DType::Float64]) } else { DTypes::COMPLEX },
    )?;
    site.require((1..=dims.len().min(3)).contains(&lengths.len()), || {
        "needs 1 to 3 lengths, and an axis for each".to_owned()
    })?;
    for (from_end, (dim, &length)) in dims.iter_mut().rev().zip(lengths.iter().rev()).enumerate() {
        let length = site.dim(length.into())?;
        let half = if from_end > 0 || length == 0 { length } else { length / 2 + 1 };
        same_size(site, *dim, Some(if kind == "IRFFT" { half } else { length }), "fft_length and the last axes")?;
        *dim = Some(if kind == "RFFT" { half } else { length });
    }
    let dtype = match (kind, site.dtype(0)) {
        ("IRFFT", dtype) => dtype.real(),
        (_, DType::Float32) => DType::Complex64,
        (_, DType::Float64) => DType::Complex128,
        (_, dtype) => dtype,
    };
    Ok(vec![TensorType::ranked(dtype, dims)])
}

fn fft(run: &mut Run) -> Values {
    let (x, kind, count) = (&run.inputs[0], run.site.attrs.text("fft_type"), run.site.attrs.ints("fft_length").len());
    let (mut sizes, mut data) = (x.shape().to_vec(), Vec::new());
    reserve(&mut data, x.len())?;
    data.extend(x.iter().map(Scalar::as_complex));
    let mut axes: Vec<usize> = (x.rank() - count..x.rank()).collect();
    let is_inverse = kind.starts_with('I');
    if !is_inverse {
        axes.reverse();
    }
    for axis in axes.into_iter().filter(|_| !x.is_empty()) {
        let (kept, length) = (run.shape()[axis], run.shape()[axis].max(sizes[axis]));
        run.afford([data.len(), factors(length).sum()])?;
        data = along(&data, &sizes, axis, kept, |mut lane| {
            // The half of a real signal's spectrum that is left out mirrors the half that is given.
            for at in lane.len()..length {
                lane.push(lane[length - at].conj());
            }
            let scale = if is_inverse { length as f64 } else { 1.0 };
            transform(&lane, if is_inverse { TAU } else { -TAU }).into_iter().map(|z| z / scale).collect()
        })?;
        sizes[axis] = kept;
    }
    run.fill(|at| Scalar::Complex(data[at]))
}

/// Replaces each lane along `axis` by the first `kept` elements of what `change` makes of it.
fn along(
    data: &[Complex],
    sizes: &[usize],
    axis: usize,
    kept: usize,
    change: impl Fn(Vec<Complex>) -> Vec<Complex>,
) -> Checked<Vec<Complex>> {
    let (size, stride, mut changed) = (sizes[axis], shape::strides(sizes)[axis], Vec::new());
    reserve(&mut changed, data.len() / size * kept)?;
    changed.resize(data.len() / size * kept, Complex::ZERO);
    for lane in 0..data.len() / size {
        let place = |size: usize, at: usize| (lane / stride * size + at) * stride + lane % stride;
        let values = change((0..size).map(|at| data[place(size, at)]).collect());
        values.into_iter().take(kept).enumerate().for_each(|(at, z)| changed[place(kept, at)] = z);
    }
    Ok(changed)
}

/// The prime factors, smallest first.
fn factors(mut n: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let factor = (2..=n.isqrt()).find(|&factor| n.is_multiple_of(factor)).or((n > 1).then_some(n))?;
        n /= factor;
        Some(factor)
    })
}

/// Cooley and Tukey's transform, split by the smallest factor of the length. `turn` is a full turn, with its sign.
fn transform(lane: &[Complex], turn: f64) -> Vec<Complex> {
    let Some(radix) = factors(lane.len()).next() else { return lane.to_vec() };
    let parts: Vec<Vec<Complex>> = (0..radix)
        .map(|part| transform(&lane[part..].iter().step_by(radix).copied().collect::<Vec<_>>(), turn))
        .collect();
    let term = |frequency: usize, part: usize| {
        let (sin, cos) =
            libm::sincos(turn * (frequency as u64 * part as u64 % lane.len() as u64) as f64 / lane.len() as f64);
        parts[part][frequency % parts[part].len()] * Complex::new(cos, sin)
    };
    (0..lane.len()).map(|frequency| (0..radix).map(|part| term(frequency, part)).sum()).collect()
}
