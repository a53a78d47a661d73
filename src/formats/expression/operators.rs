//! Operators and properties.

use super::builder::{Builder, Built};
use super::term::Term;
use stepfold_script::{Operator, Prefix, numbers};
use stepfold_tensor::Scalar;

/// With NumPy's name for each.
#[rustfmt::skip]
const OPERATORS: [(&str, &str); 19] = [
    ("+", "add"), ("-", "subtract"), ("*", "multiply"), ("/", "divide"), ("//", "floor_divide"), ("%", "remainder"),
    ("**", "pow"), ("@", "matmul"), ("<", "less"), ("<=", "less_equal"), (">", "greater"), (">=", "greater_equal"),
    ("==", "equal"), ("!=", "not_equal"), ("&", "bitwise_and"), ("|", "bitwise_or"), ("^", "bitwise_xor"),
    ("<<", "left_shift"), (">>", "right_shift"),
];

impl Builder<'_> {
    pub fn prefix(&mut self, prefix: Prefix, operand: Term) -> Built<Term> {
        match (prefix, operand.as_number()) {
            (Prefix::Invert, Some(Scalar::Bool(_))) => {
                return Err(self.fault("Python's ~True is -2, not False. Write logical_not(…)."));
            }
            (_, Some(value)) => {
                return numbers::prefix(prefix, value).map(Term::Number).map_err(|it| self.fault(it.message));
            }
            _ => {}
        }
        let function = match prefix {
            Prefix::Positive => "positive",
            Prefix::Negative => "negative",
            Prefix::Invert => "invert",
        };
        let result = self.function(function, &[&operand])?;
        Ok(if self.is_number(&operand) { self.computed(result) } else { result })
    }

    pub fn infix(&mut self, operator: Operator, left: Term, right: Term) -> Built<Term> {
        let sign = operator.sign();
        let function = OPERATORS.iter().find(|operator| operator.0 == sign).map_or("", |operator| operator.1);
        let operands = [&left, &right];
        let numbers: Vec<&Term> = operands.into_iter().filter(|operand| self.is_number(operand)).collect();
        let is_count = |number: &Term| match number.as_number() {
            Some(value) => matches!(value, Scalar::Int(_) | Scalar::Bool(_)),
            None => !self.dtype(number).is_inexact(),
        };
        let meaning = match (sign, &numbers[..]) {
            (_, [_, _]) => return self.on_numbers(operator, function, &left, &right),
            ("*", []) if self.repeats(&left, &right) || self.repeats(&right, &left) => Some("repeats a list"),
            _ if operands.iter().any(|operand| matches!(operand, Term::Node(_) | Term::Word(_))) => None,
            ("+", []) => Some("joins two lists"),
            ("*", [number]) if is_count(number) => Some("repeats a list"),
            ("==" | "!=", _) | ("<" | "<=" | ">" | ">=", []) => Some("compares whole lists"),
            _ => None,
        };
        match meaning {
            Some(meaning) => Err(self.fault(format!(
                "In Python, `{sign}` {meaning}. To work on each element, make a tensor first, as in array([1, 2])."
            ))),
            None => self.function(function, &operands),
        }
    }

    /// NumPy gives a computed integer such as `x.sum()` as a scalar, which multiplies a list as Python's integers do.
    fn repeats(&self, count: &Term, list: &Term) -> bool {
        let is_scalar = matches!(count, Term::Node(_)) && self.rank(count) == Some(0) && !self.is_argument(count);
        is_scalar && self.dtype(count).is_integer() && !matches!(list, Term::Node(_) | Term::Word(_))
    }

    pub(crate) fn property(&mut self, term: Term, name: &str) -> Built<Term> {
        match (name, &term) {
            ("values", Term::Results(results)) if results.len() == 2 => Ok(results[0].clone()),
            ("indices", Term::Results(results)) if results.len() == 2 => Ok(results[1].clone()),
            (_, Term::Results(_)) => Err(self.fault("This has several results. Pick one first, as with [0].")),
            ("T", _) => self.function("transpose", &[&term]),
            ("mT", _) => self.function("swapaxes", &[&term, &Term::int(-2), &Term::int(-1)]),
            ("dtype", _) => self.array(&term).map(|x| Term::Word(self.dtype(&x).name().to_owned())),
            ("size", _) if self.is_pytorch() => Err(self.fault("In PyTorch, write x.size(0), x.shape or x.numel().")),
            ("shape" | "size" | "ndim" | "real" | "imag", _) => self.function(name, &[&term]),
            _ => Err(self.fault(format!("A tensor has no property {name:.40}. To call a function, add `()`."))),
        }
    }
}
