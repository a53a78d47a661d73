//! Finds type errors before a rule runs, by applying its operators to samples of the types that are known.

use super::parser::{Parsed, Parser};
use crate::operators::{binary, to_float, to_int, unary};
use crate::{Expr, ExprKind, Fault, Value};
use stepfold_base::diagnostic::Diagnostic;

impl Parser {
    /// A value of the expression's type, or `None` where only running it tells.
    pub fn sample(&self, expr: &Expr) -> Parsed<Option<Value>> {
        let operands = expr.children().iter().map(|child| self.sample(child)).collect::<Parsed<Vec<_>>>()?;
        let computed = match (&expr.kind, &operands[..]) {
            (ExprKind::Literal(value), _) => Ok(value.clone()),
            (ExprKind::Var(slot), _) => return Ok(self.samples.get(slot).cloned()),
            (ExprKind::Unary(operator, _), [Some(operand)]) => unary(operator, operand),
            (ExprKind::Binary(operator, sides), [Some(a), Some(b)]) => {
                if !matches!(*operator, "<<" | ">>") {
                    fits(&sides[0], a, b)?;
                    fits(&sides[1], b, a)?;
                }
                binary(operator, a, b)
            }
            (ExprKind::ToInt(ty, _), [operand]) => to_int(*ty, operand.as_ref().unwrap_or(&Value::int(1))),
            (ExprKind::ToFloat(ty, _), [operand]) => to_float(*ty, operand.as_ref().unwrap_or(&Value::int(1))),
            _ => return Ok(None),
        };
        match computed {
            Err(Fault::Invalid(clause)) => {
                let remedy = match operands[..] {
                    [Some(Value::Int(..)), Some(Value::Int(..))] => " Convert one side, as in `int64(c)`.",
                    _ => "",
                };
                Err(Diagnostic::at(expr.span, format!("Type error: {clause}.{remedy}")))
            }
            other => Ok(other.ok()),
        }
    }
}

/// A constant must lie in the range of the type that it meets, or it would wrap unseen.
pub fn fits(expr: &Expr, value: &Value, other: &Value) -> Parsed<()> {
    match (value, other) {
        (&Value::Int(n, own), Value::Int(_, ty)) if own.is_untyped() && ty.wrap(n) != n && is_constant(expr) => {
            let (low, high) = if ty.signed {
                (-(1i128 << (ty.bits - 1)), (1i128 << (ty.bits - 1)) - 1)
            } else {
                (0, (1i128 << ty.bits) - 1)
            };
            Err(Diagnostic::at(expr.span, format!("{n} does not fit in {}, which holds {low} to {high}.", ty.name)))
        }
        _ => Ok(()),
    }
}

fn is_constant(expr: &Expr) -> bool {
    !matches!(expr.kind, ExprKind::Var(_)) && expr.children().iter().all(is_constant)
}
