//! Numbers that have met no tensor.

use super::builder::{Builder, Built};
use super::spelling::Library;
use super::term::Term;
use stepfold_ops::math;
use stepfold_script::{Operator, numbers};
use stepfold_tensor::Scalar::{self, Float, Int};

impl Builder<'_> {
    /// `function` is NumPy's name for the operator.
    pub fn on_numbers(&mut self, operator: Operator, function: &str, left: &Term, right: &Term) -> Built<Term> {
        let (Some(a), Some(b)) = (left.as_number(), right.as_number()) else {
            let result = self.under(Library::NumPy, |builder| builder.function(function, &[left, right]))?;
            return Ok(self.computed(result));
        };
        let value = numbers::infix(operator, a, b).map_err(|it| self.fault(it.message))?;
        let is_small = |value: Scalar| matches!(value, Int(value) if i32::try_from(value).is_ok());
        // What int32 computes exactly stays in the program, for rules to fold.
        let op = match operator {
            _ if ![a, b, value].into_iter().all(is_small) => return Ok(Term::Number(value)),
            Operator::Add => "AddV2",
            Operator::Subtract => "Sub",
            Operator::Multiply => "Mul",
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
