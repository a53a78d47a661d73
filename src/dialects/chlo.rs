//! CHLO: the functions and the implicit broadcasting that are expanded before StableHLO is compiled.

use super::find;
use super::hlo::pointwise::{COMPARISON, map_of, own, pointwise, total_order, with_rule_of};
use super::hlo::reduce::{as_order, order_by};
use super::hlo::regions::{holds, is_negative_zero_or_nan};
use super::table::{Results, Types, VALUE, constant, int, ints, lowered};
use stepfold_ops::math::{self, special};
use stepfold_ops::primitive::{Backward, Bounds, Indexing, Primitive, Sort, Term, functions};
use stepfold_ops::{
    Arity, Attr, AttrDef, Class, Gradient, Lowered, Lowering, Meaning, OpDef, OpResult, Operand, Signature, Site,
    results,
};
use stepfold_tensor::Scalar::{Bool, Float};
use stepfold_tensor::{DType, DTypes, Dim, Layout, Scalar, Tensor, TensorType};

const AXES: AttrDef = ints("broadcast_dimensions");

const BROADCAST_COMPARISON: &[AttrDef] = &[AXES, COMPARISON[0], COMPARISON[1]];

const fn broadcasting(name: &'static str) -> OpDef {
    let doc = "Broadcasts its operands to one shape, and applies the op of the same name.";
    lowered(name, 2, Class::Pointwise, doc, (broadcast_types, broadcast)).attrs(&[AXES])
}

#[rustfmt::skip]
pub(super) static OPS: &[OpDef] = &[
    constant("chlo.constant"),
    OpDef { grad: Gradient::SHAPE_ONLY, ..OpDef::new("chlo.constant_like", 1, "One value in the shape and dtype of the operand.", Meaning::Recipe(constant_like)).class(Class::Pointwise).attrs(VALUE) },
    pointwise("chlo.acos", 1, DTypes::INEXACT, functions::ACOS, "The inverse cosine."),
    pointwise("chlo.acosh", 1, DTypes::INEXACT, functions::ACOSH, "The inverse hyperbolic cosine."),
    pointwise("chlo.asin", 1, DTypes::INEXACT, functions::ASIN, "The inverse sine."),
    pointwise("chlo.asinh", 1, DTypes::INEXACT, functions::ASINH, "The inverse hyperbolic sine."),
    pointwise("chlo.atan", 1, DTypes::INEXACT, functions::ATAN, "The inverse tangent."),
    pointwise("chlo.atanh", 1, DTypes::INEXACT, functions::ATANH, "The inverse hyperbolic tangent."),
    pointwise("chlo.cosh", 1, DTypes::INEXACT, functions::COSH, "The hyperbolic cosine.").saturating(),
    pointwise("chlo.sinh", 1, DTypes::INEXACT, functions::SINH, "The hyperbolic sine.").saturating(),
    pointwise("chlo.tan", 1, DTypes::INEXACT, functions::TAN, "The tangent."),
    pointwise("chlo.conj", 1, DTypes::INEXACT, functions::CONJ, "Flips the sign of the imaginary part."),
    pointwise("chlo.square", 1, DTypes::NUMBER, functions::SQUARE, "x times x."),
    pointwise("chlo.mulhi", 2, DTypes::INTEGER, own("high({x} × {y})", |p| Scalar::Int(math::mul(p.x, p.y).as_int() >> p.dtype.bits())), "The upper half of the product at twice the width.").commuting(),
    pointwise("chlo.erf", 1, DTypes::FLOAT, functions::ERF, "The error function.").saturating(),
    pointwise("chlo.erfc", 1, DTypes::FLOAT, functions::ERFC, "1 - erf(x), accurate for large x.").saturating(),
    pointwise("chlo.erf_inv", 1, DTypes::FLOAT, functions::ERFINV, "The inverse of the error function."),
    pointwise("chlo.lgamma", 1, DTypes::FLOAT, functions::LGAMMA, "The logarithm of the gamma function's magnitude."),
    pointwise("chlo.digamma", 1, DTypes::FLOAT, with_rule_of(&functions::DIGAMMA, own("ψ({x})", |p| math::real(digamma, p.x))), "The derivative of lgamma."),
    pointwise("chlo.bessel_i1e", 1, DTypes::FLOAT, own("i1e({x})", |p| math::real(|x| scaled_bessel(1.0, x).copysign(x), p.x)).derivative(bessel_i1e_gradient), "The modified Bessel function of order 1, times exp(-|x|)."),
    pointwise("prim.bessel_i0e", 1, DTypes::FLOAT, own("i0e({x})", |p| math::real(|x| scaled_bessel(0.0, x), p.x)).derivative(bessel_i0e_gradient), "The modified Bessel function of order 0, times exp(-|x|)."),
    pointwise("chlo.polygamma", 2, DTypes::FLOAT, functions::POLYGAMMA, "Derivative number n of digamma.").saturating(),
    pointwise("chlo.zeta", 2, DTypes::FLOAT, functions::ZETA, "Hurwitz's zeta function.").saturating(),
    pointwise("chlo.next_after", 2, DTypes::FLOAT, own("next_after({x}, {y})", |p| next_after(p.x, p.y, p.dtype)).derivative(|g| if g.wrt == 0 { g.dy } else { g.dy.zeros(&g.dy.shape()) }), "The neighbour of the first, on the side of the second."),
    pointwise("chlo.is_inf", 1, DTypes::FLOAT, functions::IS_INF, "Whether x is infinite."),
    pointwise("chlo.is_pos_inf", 1, DTypes::FLOAT, own("{x} == inf", |p| Bool(p.x.as_f64() == f64::INFINITY)).truth_valued(), "Whether x is inf."),
    pointwise("chlo.is_neg_inf", 1, DTypes::FLOAT, own("{x} == −inf", |p| Bool(p.x.as_f64() == f64::NEG_INFINITY)).truth_valued(), "Whether x is -inf."),
    lowered("chlo.top_k", 1, Class::Reduction, "The k largest along the last axis, and their indices.", (top_k_types, top_k)).attrs(&[int("k")]),
    broadcasting("chlo.broadcast_add").commuting(),
    broadcasting("chlo.broadcast_and").commuting(),
    broadcasting("chlo.broadcast_atan2"),
    broadcasting("chlo.broadcast_compare").attrs(BROADCAST_COMPARISON),
    broadcasting("chlo.broadcast_complex"),
    broadcasting("chlo.broadcast_divide").dividing(),
    broadcasting("chlo.broadcast_maximum").commuting(),
    broadcasting("chlo.broadcast_minimum").commuting(),
    broadcasting("chlo.broadcast_multiply").commuting(),
    broadcasting("chlo.broadcast_next_after"),
    broadcasting("chlo.broadcast_or").commuting(),
    broadcasting("chlo.broadcast_polygamma").saturating(),
    broadcasting("chlo.broadcast_power").saturating(),
    broadcasting("chlo.broadcast_remainder").dividing(),
    OpDef { arity: Some(Arity::exactly(3)), ..broadcasting("chlo.broadcast_select").attrs(&[]) },
    broadcasting("chlo.broadcast_shift_left"),
    broadcasting("chlo.broadcast_shift_right_arithmetic"),
    broadcasting("chlo.broadcast_shift_right_logical"),
    broadcasting("chlo.broadcast_subtract"),
    broadcasting("chlo.broadcast_xor").commuting(),
    broadcasting("chlo.broadcast_zeta").saturating(),
];

/// NaN at every pole, 0 among them.
fn digamma(x: f64) -> f64 {
    if special::is_pole(x) { f64::NAN } else { special::digamma(x) }
}

/// The modified Bessel function of order 0 or 1 at |x|, times exp(-|x|).
fn scaled_bessel(order: f64, x: f64) -> f64 {
    const SERIES_BELOW: f64 = 25.0;
    let size = x.abs();
    let series = |first: f64, ratio: &dyn Fn(f64) -> f64, terms: u32| {
        (1..terms).fold((first, first), |(sum, term), k| (sum + term * ratio(k.into()), term * ratio(k.into()))).0
    };
    if size < SERIES_BELOW {
        let first = if order == 0.0 { 1.0 } else { size / 2.0 };
        series(first, &|k| size * size / (4.0 * k * (k + order)), 60) * libm::exp(-size)
    } else {
        series(1.0, &|k| ((2.0 * k - 1.0) * (2.0 * k - 1.0) - 4.0 * order) / (8.0 * k * size), 25)
            / libm::sqrt(std::f64::consts::TAU * size)
    }
}

/// The function of one of this file's ops.
fn applied<'b>(name: &str, x: Term<'b>) -> Term<'b> {
    find(name)
        .and_then(|op| op.function.as_ref())
        .map_or_else(|| x.refuse("There is no such op."), |function| x.then(function))
}

fn bessel_i0e_gradient<'b>(g: &Backward<'b>) -> Term<'b> {
    g.chain(applied("chlo.bessel_i1e", g.x()) - g.x().then(&functions::SIGN) * g.result)
}

/// Near 0, where the formula is 0 / 0, the slope is a half.
fn bessel_i1e_gradient<'b>(g: &Backward<'b>) -> Term<'b> {
    let mantissa_bits = g.x().dtype().float_fields().map_or(52, |(_, mantissa)| mantissa);
    let is_tiny = g.x().then(&functions::ABS).is(&functions::LESS_EQUAL, libm::ldexp(1.0, -(mantissa_bits as i32)));
    let x = is_tiny.select(g.x().number(1.0), g.x());
    let slope = applied("prim.bessel_i0e", x) - g.result * (x.then(&functions::SIGN) + 1.0 / x);
    g.chain(is_tiny.select(x.number(0.5), slope))
}

fn next_after(x: Scalar, goal: Scalar, dtype: DType) -> Scalar {
    let (from, to) = (x.as_f64(), goal.as_f64());
    if from.is_nan() || to.is_nan() || from == to {
        return if from.is_nan() { x } else { goal };
    }
    let bits = if from == 0.0 { Float(0f64.copysign(to)) } else { x }.to_bits(dtype);
    Scalar::from_bits(if from == 0.0 || (to > from) == (from > 0.0) { bits + 1 } else { bits - 1 }, dtype)
}

fn constant_like(site: &Site) -> Results {
    let value =
        site.attrs.get("value").and_then(Attr::as_float).ok_or_else(|| site.fault("needs a number as its value"))?;
    match site.ty(0).shape().filter(|_| site.is_running || super::is_small(site.ty(0))) {
        Some(sizes) => Ok(vec![Operand::from(&Tensor::repeating(site.dtype(0), &sizes, [Float(value)])?)]),
        None => Ok(vec![site.ty(0).clone().into()]),
    }
}

/// An operand's sizes among `rank` axes: at `broadcast_dimensions` if it has that many, and else at the end.
fn aligned(site: &Signature, operand: usize, rank: usize) -> OpResult<Vec<Dim>> {
    let (own, mut axes) = (site.known_dims(operand), site.attr_axes(AXES.name, rank)?);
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

/// The op that is applied once the operands have one shape.
fn inner(site: &Signature) -> OpResult<&'static OpDef> {
    let name = site.op.short_name().trim_start_matches("broadcast_");
    find(&format!("stablehlo.{name}"))
        .or_else(|| find(&format!("chlo.{name}")))
        .ok_or_else(|| site.fault("has no op to apply"))
}

fn broadcast_types(site: &Signature) -> Types {
    let with_dims = |dims: Option<Vec<Dim>>| {
        let operand = |x: &Operand| TensorType { dtype: x.ty.dtype, dims: dims.clone() }.into();
        let (op, operands) = (inner(site)?, &site.operands.iter().map(operand).collect::<Vec<Operand>>());
        (op.types)(&Signature { op, operands, attrs: site.attrs.clone(), declared: &[] })
    };
    let Some(rank) = site.operands.iter().try_fold(0, |rank, x| Some(x.ty.rank()?.max(rank))) else {
        return with_dims(None);
    };
    let each = (0..site.operands.len()).map(|at| aligned(site, at, rank)).collect::<OpResult<Vec<_>>>()?;
    let mut dims = vec![Some(1); rank];
    for (common, &size) in each.iter().flat_map(|own| own.iter().enumerate()) {
        let shapes = || stepfold_base::diagnostic::listed(site.operands.iter().map(|x| x.ty.shape_in_words()), "and");
        dims[common] = match (dims[common], size) {
            (Some(1), size) | (size, Some(1)) | (None, size) | (size, None) => size,
            (a, b) => site.require(a == b, || format!("cannot broadcast {}", shapes())).map(|()| a)?,
        };
    }
    with_dims(Some(dims))
}

fn broadcast(op: &mut Lowering) -> Lowered {
    let (site, mut operands) = (op.signature, Vec::new());
    for (at, x) in op.operands.iter().enumerate() {
        let sizes: Vec<usize> = aligned(site, at, op.shape().len())?.into_iter().flatten().collect();
        operands.push(if sizes.ends_with(&op.shapes[at]) { *x } else { x.reshape(&sizes) });
    }
    let map =
        map_of(inner(site)?, &site.attrs, site.dtype(0), op.dtype()).ok_or_else(|| site.fault("is not pointwise"))?;
    operands[0].apply(Primitive::Map(map), &operands[1..]).into_result()
}

fn top_k_types(site: &Signature) -> OpResult<Vec<TensorType>> {
    let (mut dims, k) = (site.known_dims(0).to_vec(), site.dim(site.attrs.int("k").into())?);
    let size = dims.last_mut().ok_or_else(|| site.fault("needs a tensor with an axis"))?.replace(k);
    site.require(size.is_none_or(|size| k <= size), || format!("cannot take {k} of {} elements", size.unwrap_or(0)))?;
    Ok([site.dtype(0), DType::Int32].map(|dtype| TensorType::ranked(dtype, dims.clone())).into())
}

fn top_k(op: &mut Lowering) -> Lowered {
    let (sizes, last) = (&op.shapes[0], op.shape().len() - 1);
    let order = if holds(op, 0, is_negative_zero_or_nan) {
        let inputs = op.inputs()?;
        let order = order_by(sizes, last, &mut |a, b| Ok(total_order(inputs[0].get(a), inputs[0].get(b)).is_gt()))?;
        as_order(op, inputs, order, last)
    } else {
        op.operands[0].apply(Primitive::Sort(Sort { axis: last, descending: true }), &[])
    };
    let best = order.view(Layout::contiguous(sizes).slice(last, 0, 1, op.shape()[last]));
    let gather = Primitive::gather(Indexing::along_axis(sizes, last, op.shape(), Bounds::Refuse));
    results([op.operands[0].apply(gather, &[best]), best.cast(DType::Int32)])
}
