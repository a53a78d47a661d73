//! Arithmetic on two or three operands.

use super::{AND, EQUAL, GREATER, GREATER_EQUAL, IMAG, LESS, LOG, NOT, NOT_EQUAL, OR, REAL, when};
use crate::math::{self, add, div, mul, sub};
use crate::primitive::{Backward, Function, Kernel, Point, Term};
use stepfold_kernels::Operation;
use stepfold_tensor::Scalar::Float;
use stepfold_tensor::{Complex, DType, Scalar};

pub static ADD: Function = Function::new("add", "{x} + {y}", |p| add(p.x, p.y))
    .typed(Operation::Add)
    .remarking(|p| absorption(p, add(p.x, p.y)))
    .derivative(|g| g.dy);

pub static SUB: Function = Function::new("sub", "{x} − {y}", |p| sub(p.x, p.y))
    .typed(Operation::Subtract)
    .remarking(|p| absorption(p, sub(p.x, p.y)))
    .derivative(|g| g.signed_dy());

pub static MUL: Function =
    Function::new("mul", "{x} × {y}", |p| mul(p.x, p.y)).typed(Operation::Multiply).derivative(|g| g.chain(g.other()));

pub static DIV: Function = Function::new("div", "{x} / {y}", |p| div(p.x, p.y))
    .typed(Operation::Divide)
    .remarking(|p| when(p.y == Float(0.0) && p.x.as_f64().abs() > 0.0, "Dividing by zero gives a signed infinity."))
    .refusing(by_zero)
    .derivative(|g| if g.wrt == 0 { g.dy / g.y().conj() } else { g.chain(-(g.result / g.y())) });

pub static TRUNC_DIV: Function =
    Function::new("trunc_div", "trunc({x} / {y})", |p| math::trunc(div(p.x, p.y).to(p.dtype))).refusing(by_zero).flat();

pub static FLOOR_DIV: Function = Function::new("floor_div", "⌊{x} / {y}⌋", |p| math::floor_div(p.x, p.y, p.dtype))
    .remarking(|p| when(signs_matter(p), "The quotient is negative, so rounding down moves it away from zero."))
    .refusing(by_zero)
    .flat();

pub static FLOOR_MOD: Function = Function::new("floor_mod", "{x} mod {y}", |p| math::floor_mod(p.x, p.y))
    .remarking(|p| when(signs_matter(p), "The signs differ, and the remainder takes the divisor's."))
    .refusing(by_zero)
    .derivative(|g| if g.wrt == 0 { g.dy } else { -g.dy * g.x().map(&FLOOR_DIV, &[g.y()]) });

pub static REM: Function = Function::new("rem", "{x} rem {y}", |p| math::rem(p.x, p.y))
    .refusing(by_zero)
    .derivative(|g| if g.wrt == 0 { g.dy } else { -g.dy * g.x().map(&TRUNC_DIV, &[g.y()]) });

pub static POW: Function = Function::new("pow", "{x} ^ {y}", |p| math::pow(p.x, p.y))
    .kernel(Kernel::Power)
    .refusing(|y| math::is_negative(y).then_some("an integer cannot be raised to a negative power"))
    .remarking(|p| {
        let is_root = p.dtype.is_float() && math::is_negative(p.x) && p.y.as_f64().fract().abs() > 0.0;
        when(!p.y.as_bool(), "Anything to the power 0 is 1.")
            .or_else(|| when(is_root && p.x.is_finite(), "A negative number has no real fractional power."))
    })
    .derivative(power_gradient);

pub static MAXIMUM: Function = Function::new("maximum", "max({x}, {y})", |p| math::maximum(p.x, p.y))
    .typed(Operation::Maximum)
    .derivative(|g| to_the_winner(g, &LESS));

pub static MINIMUM: Function = Function::new("minimum", "min({x}, {y})", |p| math::minimum(p.x, p.y))
    .typed(Operation::Minimum)
    .derivative(|g| to_the_winner(g, &GREATER));

pub static ATAN2: Function = Function::new("atan2", "atan2({x}, {y})", |p| math::atan2(p.x, p.y))
    .typed(Operation::RealOfTwo(libm::atan2))
    .derivative(|g| g.signed_dy() * g.other() / (g.x().square() + g.y().square()));

pub static COMPLEX: Function =
    Function::new("complex", "{x} + {y} × j", |p| Scalar::Complex(Complex::new(p.x.as_f64(), p.y.as_f64())))
        .giving(|part| if part == DType::Float64 { DType::Complex128 } else { DType::Complex64 })
        .derivative(|g| g.dy.then(if g.wrt == 0 { &REAL } else { &IMAG }));

/// Of x, a low bound and a high one. Where the bounds cross, the high one wins. x keeps its gradient on a bound.
pub static CLIP: Function =
    Function::new("clip", "clip({x}, {y}, {z})", |p| math::minimum(math::maximum(p.x, p.y), p.all[2]))
        .typed(Operation::Clip)
        .derivative(|g| {
            let below = g.x().map(&LESS, &[g.y()]);
            let above = g.x().map(&MAXIMUM, &[g.y()]).map(&GREATER, &[g.operands[2]]);
            g.dy.only_where(match g.wrt {
                0 => below.map(&OR, &[above]).then(&NOT),
                1 => below.map(&AND, &[above.then(&NOT)]),
                _ => above,
            })
        });

fn by_zero(y: Scalar) -> Option<&'static str> {
    (!y.as_bool()).then_some("integer division by zero has no result")
}

fn absorption(p: &Point, exact: Scalar) -> Option<String> {
    let is_lost = p.dtype.is_float() && p.x.is_finite() && p.y.as_bool() && exact.to(p.dtype) == p.x;
    is_lost.then(|| format!("{} is too small to change {} in {}.", p.show(p.y), p.show(p.x), p.dtype))
}

fn signs_matter(p: &Point) -> bool {
    let remainder = math::rem(p.x, p.y);
    remainder.as_bool() && !remainder.is_nan() && math::is_negative(p.x) != math::is_negative(p.y)
}

/// Where the power is constant, its slope is 0 and not the NaN that the formula gives.
fn power_gradient<'b>(g: &Backward<'b>) -> Term<'b> {
    let (x, y) = (g.x(), g.y());
    if g.wrt == 0 {
        return g.chain(y * x.map(&POW, &[y - 1.0])).only_where(y.is(&NOT_EQUAL, 0.0));
    }
    let real_part = if y.dtype().is_complex() { y.then(&REAL) } else { y };
    let is_constant = x.is(&EQUAL, 0.0).map(&AND, &[real_part.is(&GREATER_EQUAL, 0.0)]);
    is_constant.select(x.number(0.0), g.chain(g.result * x.then(&LOG)))
}

/// On a tie, each operand takes half of the gradient.
fn to_the_winner<'b>(g: &Backward<'b>, loses_if: &'static Function) -> Term<'b> {
    let share = g.x().map(&EQUAL, &[g.y()]).select(g.dy / 2.0, g.dy);
    g.own().map(loses_if, &[g.other()]).select(g.dy.number(0.0), share)
}
