//! CHLO: the functions and the implicit broadcasting that are expanded before StableHLO is compiled.

use super::def::Elementwise;
use super::hlo::pointwise::{COMPARISON, each, elementwise, total_order};
use super::hlo::{int, ints, kernel};
use super::site::{Run, Site};
use super::tf::VALUE;
use super::{AttrSpec, Checked, DialectOp, Meaning, find};
use stepfold_ops::math::{self, special};
use stepfold_ops::{Attr, Class, Operand};
use stepfold_tensor::Scalar::{Bool, Float};
use stepfold_tensor::{DType, DTypes, Dim, Layout, Scalar, Tensor, TensorType};

const AXES: AttrSpec = ints("broadcast_dimensions");

const BROADCAST_COMPARISON: &[AttrSpec] = &[AXES, COMPARISON[0], COMPARISON[1]];

const fn broadcasting(name: &'static str) -> DialectOp {
    let help = "Broadcasts its operands to one shape, and applies the op of the same name.";
    DialectOp::new(name, 2, help, Meaning::Recipe(broadcast)).class(Class::Pointwise).attrs(&[AXES])
}

#[rustfmt::skip]
pub(super) static OPS: &[DialectOp] = &[
    DialectOp::new("chlo.constant", 0, "A tensor that the program spells out.", Meaning::Constant).attrs(VALUE),
    DialectOp::new("chlo.constant_like", 1, "One value in the shape and dtype of the operand.", Meaning::Recipe(constant_like)).class(Class::Pointwise).attrs(VALUE),
    each!("chlo.acos", DTypes::INEXACT, |x| math::acos(x), "The inverse cosine."),
    each!("chlo.acosh", DTypes::INEXACT, |x| math::acosh(x), "The inverse hyperbolic cosine."),
    each!("chlo.asin", DTypes::INEXACT, |x| math::asin(x), "The inverse sine."),
    each!("chlo.asinh", DTypes::INEXACT, |x| math::asinh(x), "The inverse hyperbolic sine."),
    each!("chlo.atan", DTypes::INEXACT, |x| math::atan(x), "The inverse tangent."),
    each!("chlo.atanh", DTypes::INEXACT, |x| math::atanh(x), "The inverse hyperbolic tangent."),
    each!("chlo.cosh", DTypes::INEXACT, |x| math::cosh(x), "The hyperbolic cosine.").saturating(),
    each!("chlo.sinh", DTypes::INEXACT, |x| math::sinh(x), "The hyperbolic sine.").saturating(),
    each!("chlo.tan", DTypes::INEXACT, |x| math::tan(x), "The tangent."),
    each!("chlo.conj", DTypes::INEXACT, |z| math::conj(z), "Flips the sign of the imaginary part."),
    each!("chlo.square", DTypes::NUMBER, |x| math::mul(x, x), "x times x."),
    each!("chlo.mulhi", DTypes::INTEGER, |x, y; dtype| Scalar::Int(math::mul(x, y).as_int() >> dtype.bits()), "The upper half of the product at twice the width.").commutative(),
    each!("chlo.erf", DTypes::FLOAT, |x| math::real(libm::erf, x), "The error function.").saturating(),
    each!("chlo.erfc", DTypes::FLOAT, |x| math::real(libm::erfc, x), "1 - erf(x), accurate for large x.").saturating(),
    each!("chlo.erf_inv", DTypes::FLOAT, |x| math::real(special::erfinv, x), "The inverse of the error function."),
    each!("chlo.lgamma", DTypes::FLOAT, |x| math::real(libm::lgamma, x), "The logarithm of the gamma function's magnitude."),
    each!("chlo.digamma", DTypes::FLOAT, |x| math::real(digamma, x), "The derivative of lgamma."),
    each!("chlo.bessel_i1e", DTypes::FLOAT, |x| math::real(scaled_bessel_i1, x), "The modified Bessel function of order 1, times exp(-|x|)."),
    each!("chlo.polygamma", DTypes::FLOAT, |n, x| Float(special::polygamma(n.as_f64(), x.as_f64())), "Derivative number n of digamma.").saturating(),
    each!("chlo.zeta", DTypes::FLOAT, |s, q| Float(special::zeta(s.as_f64(), q.as_f64())), "Hurwitz's zeta function.").saturating(),
    each!("chlo.next_after", DTypes::FLOAT, |x, goal; dtype| next_after(x, goal, dtype), "The neighbour of the first, on the side of the second."),
    each!("chlo.is_inf", DTypes::FLOAT => |_| DType::Bool, |x| Bool(x.as_f64().is_infinite()), "Whether x is infinite."),
    each!("chlo.is_pos_inf", DTypes::FLOAT => |_| DType::Bool, |x| Bool(x.as_f64() == f64::INFINITY), "Whether x is inf."),
    each!("chlo.is_neg_inf", DTypes::FLOAT => |_| DType::Bool, |x| Bool(x.as_f64() == f64::NEG_INFINITY), "Whether x is -inf."),
    kernel("chlo.top_k", 1, Class::Reduction, "The k largest along the last axis, and their indices.", (top_k_types, top_k)).attrs(&[int("k")]),
    broadcasting("chlo.broadcast_add").commutative(),
    broadcasting("chlo.broadcast_and").commutative(),
    broadcasting("chlo.broadcast_atan2"),
    broadcasting("chlo.broadcast_compare").attrs(BROADCAST_COMPARISON),
    broadcasting("chlo.broadcast_complex"),
    broadcasting("chlo.broadcast_divide").dividing(),
    broadcasting("chlo.broadcast_maximum").commutative(),
    broadcasting("chlo.broadcast_minimum").commutative(),
    broadcasting("chlo.broadcast_multiply").commutative(),
    broadcasting("chlo.broadcast_next_after"),
    broadcasting("chlo.broadcast_or").commutative(),
    broadcasting("chlo.broadcast_polygamma").saturating(),
    broadcasting("chlo.broadcast_power").saturating(),
    broadcasting("chlo.broadcast_remainder").dividing(),
    DialectOp { operands: super::Arity::exactly(3), ..broadcasting("chlo.broadcast_select").attrs(&[]) },
    broadcasting("chlo.broadcast_shift_left"),
    broadcasting("chlo.broadcast_shift_right_arithmetic"),
    broadcasting("chlo.broadcast_shift_right_logical"),
    broadcasting("chlo.broadcast_subtract"),
    broadcasting("chlo.broadcast_xor").commutative(),
    broadcasting("chlo.broadcast_zeta").saturating(),
];

/// NaN at every pole, 0 among them.
fn digamma(x: f64) -> f64 {
    if special::is_pole(x) { f64::NAN } else { special::digamma(x) }
}

fn scaled_bessel_i1(x: f64) -> f64 {
    const SERIES_BELOW: f64 = 25.0;
    let size = x.abs();
    let series = |first: f64, ratio: &dyn Fn(f64) -> f64, terms: u32| {
        (1..terms).fold((first, first), |(sum, term), k| (sum + term * ratio(k.into()), term * ratio(k.into()))).0
    };
    let value = if size < SERIES_BELOW {
        series(size / 2.0, &|k| size * size / (4.0 * k * (k + 1.0)), 60) * libm::exp(-size)
    } else {
        series(1.0, &|k| ((2.0 * k - 1.0) * (2.0 * k - 1.0) - 4.0) / (8.0 * k * size), 25)
            / libm::sqrt(std::f64::consts::TAU * size)
    };
    value.copysign(x)
}

fn next_after(x: Scalar, goal: Scalar, dtype: DType) -> Scalar {
    let (from, to) = (x.as_f64(), goal.as_f64());
    if from.is_nan() || to.is_nan() || from == to {
        return if from.is_nan() { x } else { goal };
    }
    let bits = if from == 0.0 { Float(0f64.copysign(to)) } else { x }.to_bits(dtype);
    Scalar::from_bits(if from == 0.0 || (to > from) == (from > 0.0) { bits + 1 } else { bits - 1 }, dtype)
}

fn constant_like(site: &Site) -> Checked<Vec<Operand>> {
    let value =
        site.attrs.get("value").and_then(Attr::as_float).ok_or_else(|| site.fault("needs a number as its value"))?;
    match site.ty(0).shape().filter(|_| site.is_running || super::is_small(site.ty(0))) {
        Some(sizes) => Ok(vec![Operand::from(&Tensor::repeating(site.dtype(0), &sizes, [Float(value)])?)]),
        None => Ok(vec![site.ty(0).clone().into()]),
    }
}

/// An operand's sizes among `rank` axes: at `broadcast_dimensions` if it has that many, and else at the end.
fn aligned(site: &Site, operand: usize, rank: usize) -> Checked<Vec<Dim>> {
    let (own, mut axes) = (site.dims(operand), site.axes(AXES.name, rank)?);
    if own.len() == rank || axes.is_empty() {
        axes = (rank - own.len()..rank).collect();
    }
    site.require(axes.len() == own.len() && axes.is_sorted(), || {
        format!("needs {} rising axes in {}", own.len(), AXES.name)
    })?;
    let mut dims = vec![Some(1); rank];
    axes.into_iter().zip(own).for_each(|(axis, &size)| dims[axis] = size);
    Ok(dims)
}

fn broadcast(site: &Site) -> Checked<Vec<Operand>> {
    let name = site.op.short_name().trim_start_matches("broadcast_");
    let inner = find(&format!("stablehlo.{name}")).map_or_else(|| format!("chlo.{name}"), |op| op.name.to_owned());
    let Some(rank) = site.operands.iter().try_fold(0, |rank, x| Some(x.ty.rank()?.max(rank))) else {
        let operands: Vec<Operand> = site.operands.iter().map(|x| TensorType::unranked(x.ty.dtype).into()).collect();
        return site.apply_all(&inner, &operands, site.attrs, &[]);
    };
    let each = (0..site.operands.len()).map(|at| aligned(site, at, rank)).collect::<Checked<Vec<_>>>()?;
    let mut dims = vec![Some(1); rank];
    for (common, &size) in each.iter().flat_map(|own| own.iter().enumerate()) {
        let shapes = || stepfold_base::diagnostic::listed(site.operands.iter().map(|x| x.ty.shape_in_words()), "and");
        dims[common] = match (dims[common], size) {
            (Some(1), size) | (size, Some(1)) | (None, size) | (size, None) => size,
            (a, b) => site.require(a == b, || format!("cannot broadcast {}", shapes())).map(|()| a)?,
        };
    }
    let spread = |(x, own): (&Operand, &Vec<Dim>)| {
        let (ty, own) = (TensorType::ranked(x.ty.dtype, dims.clone()), own.iter().copied().collect::<Option<Vec<_>>>());
        match (&x.value, own, ty.shape()) {
            (Some(value), Some(own), Some(sizes)) if site.is_running || super::is_small(&ty) => {
                Ok(Operand::from(&value.view(&Layout::broadcast(&own, &sizes))?))
            }
            _ => Ok(ty.into()),
        }
    };
    site.apply_all(&inner, &site.operands.iter().zip(&each).map(spread).collect::<Checked<Vec<_>>>()?, site.attrs, &[])
}

fn top_k_types(site: &Site) -> Checked<Vec<TensorType>> {
    let (mut dims, k) = (site.dims(0).to_vec(), site.dim(site.attrs.int("k").into())?);
    let size = dims.last_mut().ok_or_else(|| site.fault("needs a tensor with an axis"))?.replace(k);
    site.require(size.is_none_or(|size| k <= size), || format!("cannot take {k} of {} elements", size.unwrap_or(0)))?;
    Ok([site.dtype(0), DType::Int32].map(|dtype| TensorType::ranked(dtype, dims.clone())).into())
}

fn top_k(run: &mut Run) -> Checked<Vec<Tensor>> {
    let (x, last) = (&run.inputs[0], run.shape().len() - 1);
    let (size, k) = (x.shape()[last], run.shape()[last]);
    let best = |start: usize| {
        let mut cells: Vec<usize> = (start..start + size).collect();
        cells.sort_by(|&a, &b| total_order(x.get(b), x.get(a)));
        cells.into_iter().take(k)
    };
    let sources: Vec<usize> = (0..x.len()).step_by(size.max(1)).flat_map(best).collect();
    let indices = Tensor::from_fn(DType::Int32, run.shape(), |at| Scalar::Int((sources[at] % size) as i128))?;
    Ok([run.fill(|at| x.get(sources[at]))?, vec![indices]].concat())
}
