//! Comparisons, tests, choices, and operations on bits.

use std::cmp::Ordering;

use super::when;
use crate::math;
use crate::primitive::{Function, Point};
use stepfold_kernels::Operation;
use stepfold_tensor::Scalar::{self, Bool};

/// Of a condition, the value where it holds, and the value elsewhere.
pub static SELECT: Function = Function {
    selects: true,
    ..Function::new("select", "{x} ? {y} : {z}", |p| if p.x.as_bool() { p.y } else { p.all[2] })
        .typed(Operation::Select)
}
.derivative(|g| {
    let zero = g.dy.number(0.0);
    if g.wrt == 1 { g.x().select(g.dy, zero) } else { g.x().select(zero, g.dy) }
});

pub static IS_FINITE: Function = Function::new("is_finite", "is_finite({x})", |p| Bool(p.x.is_finite())).truth_valued();

pub static IS_INF: Function =
    Function::new("is_inf", "is_inf({x})", |p| Bool(p.x.as_f64().is_infinite())).truth_valued();

pub static IS_NAN: Function =
    Function::new("is_nan", "is_nan({x})", |p| Bool(p.x.is_nan())).typed(Operation::IsNan).truth_valued();

pub static NOT: Function = Function::new("not", "not {x}", |p| math::not(p.x)).typed(Operation::Not);

pub static BIT_NOT: Function = Function::new("bit_not", "~{x}", |p| math::not(p.x).to(p.dtype))
    .typed(Operation::Not)
    .remarking(|p| Some(format!("In binary, {} becomes {}.", bits(p, p.x), bits(p, math::not(p.x)))));

pub static EQUAL: Function = Function::new("equal", "{x} == {y}", |p| Bool(p.x == p.y))
    .typed(Operation::Equal)
    .truth_valued()
    .remarking(unordered);

pub static NOT_EQUAL: Function = Function::new("not_equal", "{x} ≠ {y}", |p| Bool(p.x != p.y))
    .typed(Operation::NotEqual)
    .truth_valued()
    .remarking(unordered);

pub static LESS: Function = Function::new("less", "{x} < {y}", |p| holds(p, Ordering::is_lt))
    .typed(Operation::Less)
    .truth_valued()
    .remarking(unordered);

pub static LESS_EQUAL: Function = Function::new("less_equal", "{x} ≤ {y}", |p| holds(p, Ordering::is_le))
    .typed(Operation::LessEqual)
    .truth_valued()
    .remarking(unordered);

pub static GREATER: Function = Function::new("greater", "{x} > {y}", |p| holds(p, Ordering::is_gt))
    .typed(Operation::Greater)
    .truth_valued()
    .remarking(unordered);

pub static GREATER_EQUAL: Function = Function::new("greater_equal", "{x} ≥ {y}", |p| holds(p, Ordering::is_ge))
    .typed(Operation::GreaterEqual)
    .truth_valued()
    .remarking(unordered);

pub static AND: Function = Function::new("and", "{x} and {y}", |p| math::and(p.x, p.y)).typed(Operation::And);

pub static OR: Function = Function::new("or", "{x} or {y}", |p| math::or(p.x, p.y)).typed(Operation::Or);

pub static BIT_AND: Function = Function::new("bit_and", "{x} & {y}", |p| math::and(p.x, p.y))
    .typed(Operation::And)
    .remarking(|p| in_binary(p, math::and));

pub static BIT_OR: Function = Function::new("bit_or", "{x} | {y}", |p| math::or(p.x, p.y))
    .typed(Operation::Or)
    .remarking(|p| in_binary(p, math::or));

pub static XOR: Function = Function::new("xor", "{x} xor {y}", |p| math::xor(p.x, p.y))
    .typed(Operation::Xor)
    .remarking(|p| in_binary(p, math::xor));

pub(crate) fn unordered(p: &Point) -> Option<String> {
    when(p.x.is_nan() || p.y.is_nan(), "NaN is not less than, equal to or greater than anything.")
}

fn holds(p: &Point, test: fn(Ordering) -> bool) -> Scalar {
    Bool(math::order(p.x, p.y).is_some_and(test))
}

/// At least a byte's worth of digits.
pub(crate) fn bits(p: &Point, value: Scalar) -> String {
    format!("{:08b}", value.to_bits(p.dtype))
}

fn in_binary(p: &Point, operation: fn(Scalar, Scalar) -> Scalar) -> Option<String> {
    Some(format!("In binary, {} and {} give {}.", bits(p, p.x), bits(p, p.y), bits(p, operation(p.x, p.y))))
}
