//! Fourier transforms over the last axes.

use std::f64::consts::TAU;

use super::same_size;
use crate::table::{Types, ints, lowered};
use stepfold_ops::primitive::{Backward, Border, Pad, Primitive, Reach, ResultType, Term, Widths, reserved};
use stepfold_ops::{Algorithm, Attr, AttrDef, AttrKind, Attrs, Call, Class, OpDef, OpResult, Signature};
use stepfold_tensor::{Complex, DType, DTypes, Scalar, Tensor, TensorType, shape};

pub(crate) static OPS: &[OpDef] = &[lowered(
    "stablehlo.fft",
    1,
    Class::PointwiseReduction,
    "The Fourier transform over the last axes, or its inverse.",
    (types, |op| transformed(op.operands[0], op.signature.attrs.clone(), op.outputs[0].clone()).into_result()),
)
.attrs(&[
    AttrDef::bare("fft_type", AttrKind::Case("fft_type", &["FFT", "IFFT", "RFFT", "IRFFT"], None)),
    ints("fft_length"),
])];

fn types(site: &Signature) -> Types {
    let (kind, lengths, mut dims) =
        (site.attrs.text("fft_type"), site.attrs.ints("fft_length"), site.known_dims(0).to_vec());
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

pub(crate) fn transformed(x: Term, attrs: Attrs, result: ResultType) -> Term {
    let batch = Reach::Batched(result.1.len().saturating_sub(attrs.ints("fft_length").len()));
    Algorithm::of(&OPS[0], attrs, vec![result], fft).reaching(vec![batch]).derivative(gradient).emit_one(0, &[x])
}

/// The transform is linear, and its adjoint is its inverse times its length.
fn gradient<'b>(g: &Backward<'b>) -> Term<'b> {
    let (sizes, lengths) = (g.x().shape(), g.attrs.ints("fft_length"));
    let (cells, last) = (lengths.iter().map(|&length| length as f64).product::<f64>(), sizes.len() - 1);
    let by = |kind: &str, x: Term<'b>, dtype: DType| {
        transformed(x, g.attrs.clone().with("fft_type", Attr::Str(kind.into())), (dtype, sizes.clone()))
    };
    match g.attrs.text("fft_type") {
        "FFT" => by("IFFT", g.dy, g.dy.dtype()) * cells,
        "IFFT" => by("FFT", g.dy, g.dy.dtype()) / cells,
        "RFFT" => {
            let mut widths = vec![Widths::default(); sizes.len()];
            widths[last].after = (sizes[last] - g.dy.shape()[last]) as i64;
            let whole = g.dy.apply(Primitive::Pad(Pad { widths, border: Border::Constant }), &[g.dy.number(0.0)]);
            by("IFFT", whole, g.dy.dtype()).cast(g.x().dtype()) * cells
        }
        _ => {
            // Each frequency but the first and the middle one stands for its mirror image too.
            let length = g.dy.shape()[last];
            let weight = |at: usize| Scalar::Float(if at == 0 || 2 * at == length { 1.0 } else { 2.0 } / cells);
            let weights = Tensor::from_fn(g.x().dtype(), &sizes[last..], weight);
            by("RFFT", g.dy, g.x().dtype()) * g.dy.with_builder(|builder| Ok(builder.constant(weights?)))
        }
    }
}

fn fft(run: &Call) -> OpResult<Vec<Tensor>> {
    let (x, kind, count) = (&run.inputs[0], run.attrs.text("fft_type"), run.attrs.ints("fft_length").len());
    let (mut sizes, mut data) = (x.shape().to_vec(), reserved(x.len())?);
    data.extend(x.iter().map(Scalar::as_complex));
    let mut axes: Vec<usize> = (x.rank() - count..x.rank()).collect();
    let is_inverse = kind.starts_with('I');
    if !is_inverse {
        axes.reverse();
    }
    for axis in axes.into_iter().filter(|_| !x.is_empty()) {
        let (kept, length) = (run.shape()[axis], run.shape()[axis].max(sizes[axis]));
        run.op.afford([data.len(), factors(length).sum()])?;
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
) -> OpResult<Vec<Complex>> {
    let (size, stride) = (sizes[axis], shape::strides(sizes)[axis]);
    let mut changed = reserved(data.len() / size * kept)?;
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
