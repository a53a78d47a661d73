//! The operators and conversions of the rule syntax, which has Go's widths, wrapping and untyped constants.

use std::cmp::Ordering;

use super::{Fault, FloatType, IntType, Value};
use stepfold_ir::Type;

/// How tightly a binary operator binds, as in Go.
pub fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 3,
        "+" | "-" | "|" | "^" => 4,
        "*" | "/" | "%" | "<<" | ">>" | "&" | "&^" => 5,
        _ => return None,
    })
}

pub fn unary(operator: &str, operand: &Value) -> Result<Value, Fault> {
    Ok(match (operator, operand) {
        ("!", Value::Bool(b)) => Value::Bool(!b),
        ("+", Value::Int(..) | Value::Float(..)) => operand.clone(),
        ("-", Value::Int(n, ty)) => ty.of(n.wrapping_neg()),
        ("-", Value::Float(x, ty)) => ty.of(-x),
        ("^", Value::Int(n, ty)) => ty.of(!n),
        (_, Value::List(items)) => Value::List(items.iter().map(|x| unary(operator, x)).collect::<Result<_, _>>()?),
        _ => return Err(Fault::Invalid(format!("`{operator}` does not apply to {}", operand.type_name()))),
    })
}

pub fn binary(operator: &str, a: &Value, b: &Value) -> Result<Value, Fault> {
    let mismatch = || Fault::Invalid(format!("`{operator}` does not apply to {} and {}", a.type_name(), b.type_name()));
    match (operator, a, b) {
        ("==" | "!=", ..) => Ok(Value::Bool(equal(a, b).ok_or_else(mismatch)? == (operator == "=="))),
        ("<" | "<=" | ">" | ">=", Value::Nil, Value::Int(..))
        | ("<" | "<=" | ">" | ">=", Value::Int(..), Value::Nil) => {
            Err(Fault::Unknown("a size is not known".to_owned()))
        }
        ("<" | "<=" | ">" | ">=", ..) => Ok(Value::Bool(match numbers(a, b).ok_or_else(mismatch)?.order() {
            Some(Ordering::Less) => operator.starts_with('<'),
            Some(Ordering::Greater) => operator.starts_with('>'),
            Some(Ordering::Equal) => operator.ends_with('='),
            None => false,
        })),
        ("&&", Value::Bool(a), Value::Bool(b)) => Ok(Value::Bool(*a && *b)),
        ("||", Value::Bool(a), Value::Bool(b)) => Ok(Value::Bool(*a || *b)),
        ("&&" | "||", ..) => Err(mismatch()),
        (_, Value::Tensor(a), _) => crate::tensor::arithmetic(operator, a, b).unwrap_or_else(|| Err(mismatch())),
        (_, Value::List(_), Value::Str(_)) | (_, Value::Str(_), Value::List(_)) => Err(mismatch()),
        (_, Value::List(_), _) | (_, _, Value::List(_)) => elementwise(operator, a, b),
        ("<<" | ">>", Value::Int(n, ty), Value::Int(count, _)) => shift(operator, *n, *ty, *count),
        ("+", Value::Str(a), Value::Str(b)) => Ok(Value::Str(format!("{a}{b}").into())),
        // A size that is unknown stays so.
        (_, Value::Nil, Value::Int(..) | Value::Nil) | (_, Value::Int(..), Value::Nil) => Ok(Value::Nil),
        _ => match (operator, numbers(a, b).ok_or_else(mismatch)?) {
            (_, Numbers::Ints(a, b, ty)) => integer(operator, a, b, ty),
            ("+", Numbers::Floats(a, b, ty)) => Ok(ty.of(a + b)),
            ("-", Numbers::Floats(a, b, ty)) => Ok(ty.of(a - b)),
            ("*", Numbers::Floats(a, b, ty)) => Ok(ty.of(a * b)),
            ("/", Numbers::Floats(a, b, ty)) => Ok(ty.of(a / b)),
            _ => Err(mismatch()),
        },
    }
}

/// Go's `==`, or `None` where the two cannot be compared.
pub fn equal(a: &Value, b: &Value) -> Option<bool> {
    if let Some(pair) = numbers(a, b) {
        return Some(pair.order() == Some(Ordering::Equal));
    }
    if let (Ok(a), Ok(b)) = (a.as_type(), b.as_type()) {
        return Some(if let (Type::Custom(a), Type::Custom(b)) = (a, b) { a.is_equivalent(b) } else { a == b });
    }
    match (a, b) {
        (Value::Nil, _) | (_, Value::Nil) => Some(a == b),
        (Value::Int(..) | Value::Float(..), _) => None,
        (Value::Str(text), Value::Aux(aux)) | (Value::Aux(aux), Value::Str(text)) => {
            aux.as_bytes().map(|bytes| bytes == text.as_bytes())
        }
        (Value::List(a), Value::List(b)) if a.len() != b.len() => Some(false),
        (Value::List(a), Value::List(b)) => a.iter().zip(&**b).try_fold(true, |all, (a, b)| Some(all & equal(a, b)?)),
        _ => (std::mem::discriminant(a) == std::mem::discriminant(b)).then(|| a == b),
    }
}

/// A conversion such as `uint32(c)`.
pub fn to_int(ty: IntType, value: &Value) -> Result<Value, Fault> {
    match *value {
        Value::Int(n, _) => Ok(ty.of(n)),
        // Out of range, Go leaves the answer to the machine. This is what AMD64 gives.
        Value::Float(x, _) if x.is_nan() || x < i64::MIN as f64 => Ok(ty.of(i64::MIN)),
        Value::Float(x, _) if x >= (if ty.signed { i64::MAX as f64 } else { u64::MAX as f64 }) => Ok(ty.of(i64::MIN)),
        Value::Float(x, _) => Ok(ty.of(x as i128)),
        _ => Err(Fault::Invalid(format!("{} does not convert to {}", value.type_name(), ty.name))),
    }
}

pub fn to_float(ty: FloatType, value: &Value) -> Result<Value, Fault> {
    match *value {
        Value::Int(n, _) if ty == FloatType::Float32 => Ok(ty.of((n as f32).into())),
        Value::Int(n, _) => Ok(ty.of(n as f64)),
        Value::Float(x, _) => Ok(ty.of(x)),
        _ => Err(Fault::Invalid(format!("{} does not convert to {}", value.type_name(), ty.of(0.0).type_name()))),
    }
}

/// Two operands in their common type.
enum Numbers {
    Ints(i128, i128, IntType),
    Floats(f64, f64, FloatType),
}

impl Numbers {
    fn order(&self) -> Option<Ordering> {
        match self {
            Numbers::Ints(a, b, _) => Some(a.cmp(b)),
            Numbers::Floats(a, b, _) => a.partial_cmp(b),
        }
    }
}

fn numbers(a: &Value, b: &Value) -> Option<Numbers> {
    match (a, b) {
        (&Value::Int(a, left), &Value::Int(b, right)) => {
            let ty = if left.is_untyped() { right } else { left };
            (right.is_untyped() || (ty.bits, ty.signed) == (right.bits, right.signed))
                .then(|| Numbers::Ints(ty.wrap(a), ty.wrap(b), ty))
        }
        (&Value::Int(_, ty), Value::Float(..)) | (Value::Float(..), &Value::Int(_, ty)) if !ty.is_untyped() => {
            Some(Numbers::Ints(ty.wrap(a.as_int().ok()?), ty.wrap(b.as_int().ok()?), ty))
        }
        (Value::Int(..) | Value::Float(..), Value::Int(..) | Value::Float(..)) => {
            let type_of = |value: &Value| if let Value::Float(_, ty) = *value { ty } else { FloatType::Untyped };
            let ty = match (type_of(a), type_of(b)) {
                (FloatType::Untyped, ty) | (ty, FloatType::Untyped) => ty,
                (left, right) => (left == right).then_some(left)?,
            };
            let rounded = |value: &Value| ty.of(value.as_float().ok()?).as_float().ok();
            Some(Numbers::Floats(rounded(a)?, rounded(b)?, ty))
        }
        _ => None,
    }
}

fn integer(operator: &str, a: i128, b: i128, ty: IntType) -> Result<Value, Fault> {
    Ok(ty.of(match operator {
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" | "%" if b == 0 => return Err(Fault::Unknown("it divides by zero".to_owned())),
        "/" => a.wrapping_div(b),
        "%" => a.wrapping_rem(b),
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "&^" => a & !b,
        _ => return Err(Fault::Invalid(format!("`{operator}` does not apply to {0} and {0}", ty.name))),
    }))
}

/// An untyped left side stays untyped, and is cut to the type that it meets later.
fn shift(operator: &str, n: i128, ty: IntType, count: i128) -> Result<Value, Fault> {
    match (operator, count) {
        (_, ..0) => Err(Fault::Unknown(format!("it shifts by {count}"))),
        ("<<", 127..) => Ok(ty.of(0)),
        ("<<", _) => Ok(ty.of(n << count)),
        _ => Ok(ty.of(n >> count.min(127))),
    }
}

/// Arithmetic on two lists of one length, or on a list and a number.
fn elementwise(operator: &str, a: &Value, b: &Value) -> Result<Value, Fault> {
    let items: Result<_, _> = match (a, b) {
        (Value::List(a), Value::List(b)) if a.len() != b.len() => {
            Err(Fault::Unknown(format!("`{operator}` meets lists of {} and {} items", a.len(), b.len())))
        }
        (Value::List(a), Value::List(b)) => a.iter().zip(&**b).map(|(a, b)| binary(operator, a, b)).collect(),
        (Value::List(a), b) => a.iter().map(|a| binary(operator, a, b)).collect(),
        (a, b) => b.as_list()?.iter().map(|b| binary(operator, a, b)).collect(),
    };
    items.map(Value::List)
}
