//! Python's own arithmetic, on numbers that have met no tensor: `2 ** 32` and `1 / 3` lose nothing.

use ruff_python_ast::Number;
use stepfold_ops::math;
use stepfold_tensor::Scalar::{self, Bool, Complex, Float, Int};

use crate::{Operator, Prefix};

/// Why there is no result.
#[derive(Clone, Copy, Debug)]
pub struct NoResult {
    /// What Python raises. Without it, Python has a result and stepfold does not.
    pub exception: Option<&'static str>,
    pub message: &'static str,
}

pub const TOO_LARGE: NoResult = NoResult {
    exception: None,
    message: "This integer needs more than 128 bits, which is the limit. Write it as a float, such as 2.0 ** 200.",
};

fn raise(exception: &'static str, message: &'static str) -> Result<Scalar, NoResult> {
    Err(NoResult { exception: Some(exception), message })
}

pub fn literal(number: &Number) -> Result<Scalar, NoResult> {
    match number {
        Number::Float(number) => Ok(Float(*number)),
        Number::Complex { real, imag } => Ok(Complex(stepfold_tensor::Complex::new(*real, *imag))),
        Number::Int(number) => match number.as_u64() {
            Some(small) => Ok(Int(small.into())),
            None => number.to_string().replace('_', "").parse().map(Int).map_err(|_| TOO_LARGE),
        },
    }
}

pub fn prefix(prefix: Prefix, number: Scalar) -> Result<Scalar, NoResult> {
    match (prefix, number) {
        (Prefix::Invert, Bool(_) | Int(_)) => Ok(Int(!number.as_int())),
        (Prefix::Invert, _) => {
            raise("TypeError", "`~` flips the bits of an integer. For a negative number, write `-`.")
        }
        (Prefix::Negative, Bool(_) | Int(_)) => number.as_int().checked_neg().map(Int).ok_or(TOO_LARGE),
        (Prefix::Negative, _) => Ok(math::neg(number)),
        (Prefix::Positive, Bool(_)) => Ok(Int(number.as_int())),
        (Prefix::Positive, _) => Ok(number),
    }
}

pub fn infix(operator: Operator, a: Scalar, b: Scalar) -> Result<Scalar, NoResult> {
    use Operator::*;
    let are_whole = [a, b].iter().all(|number| matches!(number, Bool(_) | Int(_)));
    let are_real = !matches!((a, b), (Complex(_), _) | (_, Complex(_)));
    let (m, n) = (a.as_int(), b.as_int());
    let (x, y) = if are_whole { (Float(a.as_f64()), Float(b.as_f64())) } else { (a, b) };
    let whole = |number: Option<i128>| number.map(Int).ok_or(TOO_LARGE);
    let bits = |number: i128| Ok(if let (Bool(_), Bool(_)) = (a, b) { Bool(number != 0) } else { Int(number) });
    match operator {
        Add if are_whole => whole(m.checked_add(n)),
        Subtract if are_whole => whole(m.checked_sub(n)),
        Multiply if are_whole => whole(m.checked_mul(n)),
        Add => Ok(math::add(a, b)),
        Subtract => Ok(math::sub(a, b)),
        Multiply => Ok(math::mul(a, b)),
        Divide | FloorDivide | Modulo if !b.as_bool() => raise("ZeroDivisionError", BY_ZERO),
        Divide => Ok(math::div(x, y)),
        FloorDivide if are_whole => whole(m.checked_div(n).map(|it| it - i128::from(m % n != 0 && (m < 0) != (n < 0)))),
        Modulo if are_whole => Ok(math::floor_mod(Int(m), Int(n))),
        FloorDivide if are_real => Ok(Float(floor_quotient(a.as_f64(), b.as_f64()))),
        Modulo if are_real => Ok(Float(math::floor_mod(a, b).as_f64().copysign(b.as_f64()))),
        Power if are_whole && n >= 0 => whole(u32::try_from(n).ok().and_then(|n| m.checked_pow(n))),
        Power if !a.as_bool() && (math::is_negative(b) || !are_real) => raise("ZeroDivisionError", BY_ZERO),
        Power => power(a, b, are_real),
        _ if operator.compares() && are_real => Ok(Bool(operator.holds_for(a.compare(b)))),
        Equal | NotEqual => Ok(Bool((a.as_complex() == b.as_complex()) == (operator == Equal))),
        And if are_whole => bits(m & n),
        Or if are_whole => bits(m | n),
        Xor if are_whole => bits(m ^ n),
        ShiftLeft | ShiftRight if are_whole && n < 0 => raise("ValueError", "A shift cannot be negative."),
        ShiftLeft if are_whole => whole(u32::try_from(n).ok().and_then(|n| m.checked_mul(2i128.checked_pow(n)?))),
        ShiftRight if are_whole => Ok(Int(m >> n.min(127))),
        Xor => raise("TypeError", "`^` is exclusive or, which floats do not have. For a power, write `**`."),
        MatMul => raise("TypeError", "`@` multiplies vectors and matrices. To multiply numbers, write `*`."),
        _ => {
            raise("TypeError", "Python has no such operation on these two numbers. Check the operator and their kinds.")
        }
    }
}

const BY_ZERO: &str = "Python cannot divide a plain number by zero. Only arrays and tensors give inf or nan for that.";

/// The floor of the exact quotient, so that `1 // 0.1` is 9.
pub fn floor_quotient(a: f64, b: f64) -> f64 {
    let remainder = libm::fmod(a, b);
    let is_negative = remainder != 0.0 && (remainder < 0.0) != (b < 0.0);
    let quotient = libm::rint((a - remainder) / b) - f64::from(is_negative);
    if quotient == 0.0 { quotient.copysign(a / b) } else { quotient }
}

fn power(base: Scalar, exponent: Scalar, are_real: bool) -> Result<Scalar, NoResult> {
    let is_root_of_negative = math::is_negative(base) && base.is_finite() && exponent.as_f64().fract().abs() > 0.0;
    let widened = if are_real && !is_root_of_negative { Float(base.as_f64()) } else { Complex(base.as_complex()) };
    let power = math::pow(widened, exponent);
    if !power.is_finite() && base.is_finite() && exponent.is_finite() {
        return raise("OverflowError", "This power is too large for a float. Write inf if you mean that.");
    }
    Ok(power)
}
