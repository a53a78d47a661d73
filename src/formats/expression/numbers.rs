//! Python's own arithmetic, on numbers that have met no tensor: `2 ** 32` and `1 / 3` lose nothing.

use super::builder::{Builder, Built};
use super::spelling::Library;
use super::term::Term;
use stepfold_ops::math;
use stepfold_tensor::Scalar::{self, Bool, Complex, Float, Int};

impl Builder<'_> {
    /// `function` is NumPy's name for the operator.
    pub fn on_numbers(&mut self, sign: &str, function: &str, left: &Term, right: &Term) -> Built<Term> {
        let (Some(a), Some(b)) = (left.as_number(), right.as_number()) else {
            let result = self.under(Library::NumPy, |builder| builder.function(function, &[left, right]))?;
            return Ok(self.computed(result));
        };
        let value = infix(sign, a, b).map_err(|complaint| self.fault(complaint))?;
        let is_small = |value: Scalar| matches!(value, Int(value) if i32::try_from(value).is_ok());
        // What int32 computes exactly stays in the program, for rules to fold.
        let op = match sign {
            _ if ![a, b, value].into_iter().all(is_small) => return Ok(Term::Number(value)),
            "+" => "AddV2",
            "-" => "Sub",
            "*" => "Mul",
            _ => return Ok(Term::Number(value)),
        };
        let result = self.apply(op, &[left, right])?;
        Ok(result.as_node().map_or(Term::Number(value), |id| Term::Computed(id, Some(value))))
    }

    /// A function of Python's `math`.
    pub fn math(&mut self, name: &str, operands: &[&Term]) -> Built<Term> {
        let [x] = operands[..] else { return Err(self.fault(format!("math.{name:.40} takes one number here."))) };
        let function: fn(Scalar) -> Scalar = match name {
            "sqrt" => math::sqrt,
            "exp" => math::exp,
            "log" => math::log,
            "sin" => math::sin,
            "cos" => math::cos,
            "tanh" => math::tanh,
            _ => {
                let message = "Of math, stepfold reads sqrt, exp, log, sin, cos and tanh. Write np. or torch. instead.";
                return Err(self.fault(message));
            }
        };
        match x.as_number() {
            _ if !self.is_number(x) => {
                Err(self.fault(format!("math.{name} takes a number. For a tensor, write {name}(…) without math.")))
            }
            Some(value) => match function(value) {
                Float(result) if result.is_finite() || !value.is_finite() => Ok(Term::float(result)),
                _ => Err(self.fault(format!("math.{name} has no value here. Write {name}(…) to get NaN or infinity."))),
            },
            None => {
                let result = self.under(Library::NumPy, |builder| builder.function(name, &[x]))?;
                Ok(self.computed(result))
            }
        }
    }
}

pub fn prefix(sign: &str, value: Scalar) -> Result<Scalar, &'static str> {
    match (sign, value) {
        ("~", Bool(_)) => Err("Python's ~True is -2, not False. Write logical_not(…)."),
        ("~", Int(value)) => Ok(Int(!value)),
        ("~", _) => Err("`~` flips the bits of an integer. For a negative number, write `-`."),
        ("-", Int(i128::MIN)) => Err(TOO_LARGE),
        ("-", _) => Ok(math::neg(value)),
        (_, Bool(value)) => Ok(Int(value.into())),
        _ => Ok(value),
    }
}

const TOO_LARGE: &str = "This number is too large. Write it as a float, such as 2.0 ** 200.";

fn infix(sign: &str, a: Scalar, b: Scalar) -> Result<Scalar, &'static str> {
    const BY_ZERO: &str = "Python cannot divide a plain number by zero. Write inf or nan for the result.";
    let is_whole = |value| matches!(value, Bool(_) | Int(_));
    let are_whole = is_whole(a) && is_whole(b);
    let are_real = !matches!((a, b), (Complex(_), _) | (_, Complex(_)));
    let (m, n) = (a.as_int(), b.as_int());
    let whole = |value: Option<i128>| value.map(Int).ok_or(TOO_LARGE);
    let bits = |value: Scalar| if let (Bool(_), Bool(_)) = (a, b) { Bool(value.as_bool()) } else { value };
    let is_ordered = |test: fn(std::cmp::Ordering) -> bool| Ok(Bool(a.compare(b).is_some_and(test)));
    match sign {
        "+" if are_whole => whole(m.checked_add(n)),
        "-" if are_whole => whole(m.checked_sub(n)),
        "*" if are_whole => whole(m.checked_mul(n)),
        "+" => Ok(math::add(a, b)),
        "-" => Ok(math::sub(a, b)),
        "*" => Ok(math::mul(a, b)),
        "/" | "//" | "%" if !b.as_bool() => Err(BY_ZERO),
        "/" if are_whole => Ok(Float(a.as_f64() / b.as_f64())),
        "/" => Ok(math::div(a, b)),
        "//" if are_whole => whole(m.checked_div(n).map(|q| q - i128::from(m % n != 0 && (m < 0) != (n < 0)))),
        "%" if are_whole => Ok(math::floor_mod(Int(m), Int(n))),
        "//" if are_real => Ok(Float(floor_quotient(a.as_f64(), b.as_f64()))),
        "%" if are_real => Ok(Float(math::floor_mod(a, b).as_f64().copysign(b.as_f64()))),
        "**" if are_whole && n >= 0 => whole(u32::try_from(n).ok().and_then(|n| m.checked_pow(n))),
        "**" if !a.as_bool() && (math::is_negative(b) || !are_real) => Err(BY_ZERO),
        "**" => power(a, b, are_real),
        "==" | "!=" => {
            let are_equal = if are_whole { m == n } else { a.as_complex() == b.as_complex() };
            Ok(Bool(are_equal == (sign == "==")))
        }
        "<" if are_real => is_ordered(std::cmp::Ordering::is_lt),
        "<=" if are_real => is_ordered(std::cmp::Ordering::is_le),
        ">" if are_real => is_ordered(std::cmp::Ordering::is_gt),
        ">=" if are_real => is_ordered(std::cmp::Ordering::is_ge),
        "&" if are_whole => Ok(bits(math::and(a, b))),
        "|" if are_whole => Ok(bits(math::or(a, b))),
        "^" if are_whole => Ok(bits(math::xor(a, b))),
        "<<" if are_whole && n >= 0 => whole(u32::try_from(n).ok().and_then(|n| m.checked_mul(2i128.checked_pow(n)?))),
        ">>" if are_whole && n >= 0 => Ok(Int(m >> n.min(127))),
        "^" => Err("`^` is exclusive or, which floats do not have. For a power, write `**`."),
        "@" => Err("`@` multiplies vectors and matrices. To multiply numbers, write `*`."),
        _ => Err("Python has no such operation on these two numbers. Check the operator, and their kinds and signs."),
    }
}

/// The floor of the exact quotient, so that `1 // 0.1` is 9.
fn floor_quotient(a: f64, b: f64) -> f64 {
    let remainder = libm::fmod(a, b);
    let is_negative = remainder != 0.0 && (remainder < 0.0) != (b < 0.0);
    let quotient = libm::rint((a - remainder) / b) - f64::from(is_negative);
    if quotient == 0.0 { quotient.copysign(a / b) } else { quotient }
}

fn power(base: Scalar, exponent: Scalar, are_real: bool) -> Result<Scalar, &'static str> {
    let is_root_of_negative = math::is_negative(base) && base.is_finite() && exponent.as_f64().fract().abs() > 0.0;
    let widened = if are_real && !is_root_of_negative { Float(base.as_f64()) } else { Complex(base.as_complex()) };
    let power = math::pow(widened, exponent);
    let overflows = !power.is_finite() && base.is_finite() && exponent.is_finite();
    if overflows { Err("This power is too large for a float. Write inf if you mean that.") } else { Ok(power) }
}
