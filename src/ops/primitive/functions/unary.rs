//! Signs, roundings, casts and the parts of complex numbers.

use super::{COMPLEX, NOT_EQUAL, when};
use crate::bits::neighbours;
use crate::math::{self, complex};
use crate::primitive::{Backward, Function, Kernel, Point, Term};
use stepfold_kernels::Operation;
use stepfold_tensor::Scalar::{Float, Int};
use stepfold_tensor::{Complex, DType, Scalar};

pub static COPY: Function = Function::new("copy", "{x}", |p| p.x).derivative(|g| g.dy);

/// To the dtype that its map names. Floats round, integers wrap, and a float stops at an integer dtype's ends.
pub static CAST: Function = Function::new("cast", "cast({x})", cast)
    .kernel(Kernel::Cast)
    .remarking(remark_on_cast)
    .derivative(|g| g.dy.cast(g.x().dtype()));

/// As [`CAST`], but whatever is past the finite range of the dtype stops at its end.
pub static SATURATING_CAST: Function = Function::new("saturating_cast", "cast({x})", |p| p.x.saturating_to(p.result))
    .remarking(|p| {
        let (least, greatest) = Scalar::finite_range(p.result);
        let is_outside = p.x.as_f64() < least.as_f64() || p.x.as_f64() > greatest.as_f64();
        let clipped = || format!("It is outside {}, and this cast saturates: it stops at the end.", p.result);
        is_outside.then(clipped).or_else(|| remark_on_cast(p))
    })
    .derivative(|g| g.dy.cast(g.x().dtype()));

pub static TRUNC: Function = Function::new("trunc", "trunc({x})", |p| math::trunc(p.x)).on_floats(libm::trunc).flat();

pub static ABS: Function = Function::new("abs", "|{x}|", |p| math::abs(p.x))
    .typed(Operation::Abs)
    .giving(DType::real)
    .derivative(|g| g.dy.cast(g.x().dtype()) * g.x().then(&SIGN));

pub static NEG: Function =
    Function::new("neg", "−{x}", |p| math::neg(p.x)).typed(Operation::Negate).derivative(|g| -g.dy);

pub static SIGN: Function =
    Function::new("sign", "sign({x})", |p| if p.x.as_bool() { math::sign(p.x) } else { Int(0) })
        .on_floats(|x| if x == 0.0 { 0.0 } else { x.signum() })
        .derivative(sign_gradient);

pub static SQUARE: Function = Function::new("square", "{x}²", |p| math::mul(p.x, p.x))
    .typed(Operation::Square)
    .derivative(|g| g.chain(2.0 * g.x()));

pub static RECIPROCAL: Function = Function::new("reciprocal", "1 / {x}", |p| math::reciprocal(p.x))
    .typed(Operation::Reciprocal)
    .remarking(|p| when(p.x == Float(0.0), "The infinity takes the sign of the zero."))
    .derivative(|g| g.chain(-g.result.square()));

pub static FLOOR: Function = Function::new("floor", "⌊{x}⌋", |p| math::floor(p.x)).on_floats(libm::floor).flat();

pub static CEIL: Function = Function::new("ceil", "⌈{x}⌉", |p| math::ceil(p.x)).on_floats(libm::ceil).flat();

pub static ROUND: Function = Function::new("round", "round({x})", |p| math::round_half_even(p.x))
    .typed(Operation::Round)
    .remarking(|p| {
        let (below, above) = (p.show(math::floor(p.x)), p.show(math::ceil(p.x)));
        let is_tie = (p.x.as_f64() - math::trunc(p.x).as_f64()).abs() == 0.5;
        is_tie.then(|| format!("It lies halfway between {below} and {above}, and a tie goes to the even one."))
    })
    .flat();

pub static CONJ: Function = Function::new("conj", "conj({x})", |p| math::conj(p.x)).derivative(|g| g.dy.conj());

pub static REAL: Function = Function::new("real", "re({x})", |p| Float(p.x.as_f64()))
    .giving(DType::real)
    .derivative(|g| g.dy.cast(g.x().dtype()));

pub static IMAG: Function = Function::new("imag", "im({x})", |p| Float(p.x.as_complex().im))
    .giving(DType::real)
    .derivative(|g| g.dy.number(0.0).map(&COMPLEX, &[g.dy]).cast(g.x().dtype()));

pub static ANGLE: Function =
    Function::new("angle", "arg({x})", |p| Float(complex::arg(p.x.as_complex()))).giving(DType::real).derivative(|g| {
        (g.dy.number(0.0).map(&COMPLEX, &[g.dy]).cast(g.x().dtype()) / g.x().conj())
            .only_where(g.x().is(&NOT_EQUAL, 0.0))
    });

/// A real sign is flat. A complex one turns with its operand.
fn sign_gradient<'b>(g: &Backward<'b>) -> Term<'b> {
    let x = g.x();
    if !x.dtype().is_complex() {
        return x.zeros(&x.shape());
    }
    ((g.dy - g.result.square() * g.dy.conj()) / (2.0 * x.then(&ABS)).cast(x.dtype())).only_where(x.is(&NOT_EQUAL, 0.0))
}

fn cast(p: &Point) -> Scalar {
    let truncates = p.attrs.flag("Truncate") && p.dtype.is_inexact() && !p.x.is_nan();
    let Some((_, kept)) = p.result.float_fields().filter(|_| truncates) else {
        return math::saturated(p.x, p.result);
    };
    let spare = DType::Float64.float_fields().map_or(0, |(_, all)| all - kept);
    let cut = |x: f64| f64::from_bits(x.to_bits() >> spare << spare);
    Scalar::Complex(Complex::new(cut(p.x.as_f64()), cut(p.x.as_complex().im)))
}

fn remark_on_cast(p: &Point) -> Option<String> {
    let (dtype, x) = (p.result, p.x.as_f64());
    let stored = cast(p).to(dtype);
    match dtype.integer_range() {
        _ if dtype == DType::Bool => when(stored.as_bool() && x != 1.0, "Anything but zero is true."),
        _ if p.x.as_complex().im != 0.0 && !dtype.is_complex() => when(true, "The imaginary part is dropped."),
        Some(_) if !p.dtype.is_inexact() => None,
        Some(_) if x.is_nan() => {
            when(true, "No integer is near a NaN, so it becomes 0. Real systems disagree on this.")
        }
        Some((least, greatest)) if !x.is_finite() || !(least..=greatest).contains(&p.x.as_int()) => {
            Some(format!("It is outside {dtype}, so it becomes the nearest value. Real systems disagree on this."))
        }
        Some(_) => when(stored.as_f64() != x, "The fraction is cut off, towards zero."),
        None => remark_on_rounding(p, stored),
    }
}

/// What became of a value on its way into a float dtype.
fn remark_on_rounding(p: &Point, stored: Scalar) -> Option<String> {
    let (dtype, x, y) = (p.result, p.x.as_f64(), stored.as_f64());
    let format = dtype.float_format()?;
    let show = |value: f64| Scalar::Float(value).show(dtype.real());
    if x.is_nan() {
        return (!format.has_nan())
            .then(|| format!("{dtype} has no NaN, so it becomes -0. Real systems disagree on this."));
    } else if y == x && stored.as_int() == p.x.as_int() {
        let loses_sign = y.is_sign_negative() != x.is_sign_negative();
        return loses_sign.then(|| format!("{dtype} has no -0: those bits are its NaN."));
    } else if x <= 0.0 && !format.is_signed() {
        return Some(format!("{dtype} holds only powers of two, with no sign and no zero, so it becomes NaN."));
    } else if !y.is_finite() || (x.abs() > format.greatest() && !format.has_nan()) {
        let outcome = match (format.has_infinity(), format.has_nan()) {
            (true, _) => "It overflows to an infinity",
            (false, true) => "With no infinity to go to, it overflows to NaN",
            (false, false) => "With no infinity or NaN to go to, it stops there",
        };
        return Some(format!("The largest {dtype} is {}. {outcome}.", show(format.greatest())));
    } else if p.attrs.flag("Truncate") {
        return Some(format!("{dtype} cannot hold it exactly, so it is cut towards zero."));
    } else if y == 0.0 {
        return Some(format!("The least positive {dtype} is {}. It underflows to zero.", show(format.decode(1))));
    }
    let (below, above) = neighbours(Scalar::Float(y), dtype.real());
    let other = if y > x { below } else { above };
    let Some(other) = other.map(Scalar::as_f64).filter(|other| other.is_finite() && y != x) else {
        return Some(format!("{dtype} cannot hold it exactly, so it goes to the nearest value."));
    };
    let ends = format!("{} and {}", show(y.min(other)), show(y.max(other)));
    let subnormal = if y.abs() < format.least_normal() { " That is subnormal, so it keeps fewer bits." } else { "" };
    Some(if (x - y).abs() == (x - other).abs() {
        let tie = if format.is_signed() { "to the one whose last bit is 0" } else { "up" };
        format!("In {dtype} it lies halfway between {ends}, and a tie goes {tie}.{subnormal}")
    } else {
        format!("{dtype} has no value between {ends}, so it goes to the nearer.{subnormal}")
    })
}
