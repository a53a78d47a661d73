//! Arithmetic on Python's own numbers.

use std::cmp::Ordering;

use stepfold_tensor::Scalar;

use super::{Operator, too_large};
use crate::error::{Result, raise, refuse};
use crate::value::Value;

/// `None` if the operator does not take these numbers.
pub fn operate(operator: Operator, left: Scalar, right: Scalar) -> Result<Option<Value>> {
    use Operator::*;
    if operator.compares() {
        return Ok(Some(Value::Bool(operator.holds_for(left.compare(right)))));
    }
    if matches!(operator, Divide | FloorDivide | Modulo) && !right.as_bool() {
        raise!(ZeroDivisionError, "Python's own numbers cannot be divided by zero.");
    }
    match (left, right) {
        (Scalar::Bool(a), Scalar::Bool(b)) if matches!(operator, And | Or | Xor) => {
            Ok(on_ints(operator, a.into(), b.into())?.map(|it| Value::Bool(matches!(it, Value::Int(1)))))
        }
        (Scalar::Float(_), _) | (_, Scalar::Float(_)) => on_floats(operator, left.as_f64(), right.as_f64()),
        _ if operator == Divide || (operator == Power && right.as_int() < 0) => {
            on_floats(operator, left.as_f64(), right.as_f64())
        }
        _ => on_ints(operator, left.as_int(), right.as_int()),
    }
}

fn on_ints(operator: Operator, a: i128, b: i128) -> Result<Option<Value>> {
    let goes_down = || a.checked_rem(b).is_some_and(|rest| rest != 0 && (rest < 0) != (b < 0));
    let result = match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::FloorDivide => a.checked_div(b).map(|quotient| quotient - i128::from(goes_down())),
        Operator::Modulo => a.checked_rem(b).map(|rest| if goes_down() { rest + b } else { rest }),
        Operator::Power => u32::try_from(b).ok().and_then(|power| a.checked_pow(power)),
        Operator::And => Some(a & b),
        Operator::Or => Some(a | b),
        Operator::Xor => Some(a ^ b),
        Operator::ShiftLeft | Operator::ShiftRight if b < 0 => raise!(ValueError, "A shift cannot be negative."),
        Operator::ShiftLeft => 2i128.checked_pow(b.min(200) as u32).and_then(|factor| a.checked_mul(factor)),
        Operator::ShiftRight => Some(a >> b.min(127)),
        _ => return Ok(None),
    };
    result.map(|number| Some(Value::Int(number))).ok_or_else(too_large)
}

fn on_floats(operator: Operator, a: f64, b: f64) -> Result<Option<Value>> {
    let modulo = || match libm::fmod(a, b) {
        0.0 => 0f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    };
    Ok(Some(Value::Float(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        Operator::Modulo => modulo(),
        Operator::FloorDivide => {
            let rest = libm::fmod(a, b);
            let quotient = ((a - rest) / b).round() - f64::from(u8::from(rest != 0.0 && (rest < 0.0) != (b < 0.0)));
            if quotient == 0.0 { 0f64.copysign(a / b) } else { quotient }
        }
        Operator::Power => power(a, b)?,
        _ => return Ok(None),
    })))
}

fn power(base: f64, exponent: f64) -> Result<f64> {
    let result = libm::pow(base, exponent);
    if base.is_finite() && exponent.is_finite() && !result.is_finite() {
        match base.partial_cmp(&0.0) {
            Some(Ordering::Equal) => raise!(ZeroDivisionError, "Zero cannot be raised to a negative power."),
            _ if result.is_nan() => {
                refuse!("In Python {base:?} ** {exponent:?} is a complex number, which stepfold does not read.")
            }
            _ => raise!(OverflowError, "{base:?} ** {exponent:?} is too large for a float."),
        }
    }
    Ok(result)
}
