//! The generic ops that Go's operators and conversions become.

use super::{Compiler, Constant, Located, Operand, Parsed, dtype};
use crate::ssa::{GoType, Target};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::scanner::Token;
use stepfold_ir::{Node, NodeId, Type};
use stepfold_tensor::DType;

/// How an op's name ends for a dtype: `64`, `32F` or `B`. `unsigned` follows the width of an unsigned integer.
fn suffix(dtype: DType, unsigned: &str) -> String {
    match dtype {
        DType::Bool => "B".to_owned(),
        _ if dtype.is_float() => format!("{}F", dtype.bits()),
        _ => format!("{}{}", dtype.bits(), if dtype.is_unsigned() { unsigned } else { "" }),
    }
}

fn fit(constant: Constant, ty: &GoType, span: Span) -> Parsed<Constant> {
    constant.to(dtype(ty)).ok_or_else(|| Diagnostic::at(span, format!("This constant is not a value of {ty}.")))
}

impl Compiler<'_> {
    pub(super) fn emit(&mut self, op: &str, ty: &GoType, args: &[NodeId], span: Span) -> Parsed<NodeId> {
        self.builder.add(Node::new(op, Type::from(ty.clone()), args.to_vec()), span)
    }

    /// The node for a value that must be of type `ty`.
    pub(super) fn node(&mut self, value: &Located, ty: &GoType) -> Parsed<NodeId> {
        if let Some(own) = value.ty().filter(|own| !own.same_as(ty)) {
            return Err(Diagnostic::at(value.span, format!("This is {own}, where {ty} is needed. Write {ty}(…).")));
        }
        match value.operand {
            Operand::Value(id, _) => Ok(id),
            Operand::Constant(constant, _) => {
                let op =
                    if ty.is_boolean() { "ConstBool".to_owned() } else { format!("Const{}", suffix(dtype(ty), "")) };
                let aux_int = fit(constant, ty, value.span)?.aux_int(dtype(ty).bits());
                self.builder.add(Node { aux_int, ..Node::new(op, Type::from(ty.clone()), Vec::new()) }, value.span)
            }
        }
    }

    pub(super) fn unary(&mut self, operator: Token<'_>, value: Located) -> Parsed<Located> {
        let (ty, span) = (value.default_type(), operator.span().to(value.span));
        let op = match operator.text {
            "!" if ty.is_boolean() => "Not".to_owned(),
            "^" if ty.is_integer() => format!("Com{}", dtype(&ty).bits()),
            "-" if !ty.is_boolean() => format!("Neg{}", suffix(dtype(&ty), "")),
            "+" if !ty.is_boolean() => return Ok(value),
            token => return Err(operator.error(format!("{token} does not apply to {ty}."))),
        };
        if let Operand::Constant(..) = value.operand {
            let all_ones = dtype(&ty).integer_range().filter(|_| ty.is_unsigned()).map_or(-1, |(_, most)| most);
            let (text, left) = match operator.text {
                "!" => ("!=", Constant::Bool(true)),
                "^" => ("^", Constant::Int(all_ones)),
                _ => ("-", Constant::Int(0)),
            };
            let left = Located { operand: Operand::Constant(left, None), span };
            return self.binary(Token { text, ..operator }, left, value);
        }
        let arg = self.node(&value, &ty)?;
        Ok(Located { operand: Operand::Value(self.emit(&op, &ty, &[arg], span)?, ty), span })
    }

    pub(super) fn binary(&mut self, operator: Token<'_>, left: Located, right: Located) -> Parsed<Located> {
        let (token, span) = (operator.text, left.span.to(right.span));
        let shifts = matches!(token, "<<" | ">>");
        let declared = left.ty().or(right.ty().filter(|_| !shifts)).cloned();
        if let (Some(ty), Some(other)) = (&declared, right.ty().filter(|_| !shifts))
            && !ty.same_as(other)
        {
            return Err(
                operator.error(format!("{token} needs one type on both sides, not {ty} and {other}. Convert one."))
            );
        }
        let ty = declared.clone().unwrap_or(left.default_type());
        let by_zero = matches!(&right.operand, Operand::Constant(divisor, _) if divisor.integer() == Some(0));
        if matches!(token, "/" | "%") && by_zero && ty.is_integer() {
            return Err(Diagnostic::at(right.span, "This divides by zero."));
        }
        let operand = match (&left.operand, &right.operand) {
            (&Operand::Constant(a, _), &Operand::Constant(b, _)) => {
                let typed = |constant, span| declared.as_ref().map_or(Ok(constant), |ty| fit(constant, ty, span));
                let folded = typed(a, left.span)?.binary(token, if shifts { b } else { typed(b, right.span)? });
                match folded.ok_or_else(|| operator.error(format!("{token} has no result for these constants.")))? {
                    truth @ Constant::Bool(_) => Operand::Constant(truth, None),
                    number => Operand::Constant(typed(number, span)?, declared),
                }
            }
            _ if shifts => self.shift(operator, &left, &right)?,
            _ => self.arithmetic(operator, ty, &left, &right)?,
        };
        Ok(Located { operand, span })
    }

    fn arithmetic(&mut self, operator: Token<'_>, ty: GoType, left: &Located, right: &Located) -> Parsed<Operand> {
        let (token, span) = (operator.text, left.span.to(right.span));
        let (stem, unsigned) = match token {
            "+" => ("Add", ""),
            "-" => ("Sub", ""),
            "*" => ("Mul", ""),
            "/" => ("Div", "u"),
            "%" => ("Mod", "u"),
            "&" | "&^" | "&&" => ("And", ""),
            "|" | "||" => ("Or", ""),
            "^" => ("Xor", ""),
            "==" => ("Eq", ""),
            "!=" => ("Neq", ""),
            "<" | ">" => ("Less", "U"),
            _ => ("Leq", "U"),
        };
        let op = format!("{stem}{}", suffix(dtype(&ty), unsigned));
        let wrong_kind = matches!(stem, "And" | "Or") && ty.is_boolean() != matches!(token, "&&" | "||");
        if wrong_kind || Target::Generic.op(&op).is_none() {
            return Err(operator.error(format!("{token} does not apply to {ty}.")));
        }
        let mut args = [self.node(left, &ty)?, self.node(right, &ty)?];
        match token {
            ">" | ">=" => args.reverse(),
            "&^" => args[1] = self.emit(&format!("Com{}", dtype(&ty).bits()), &ty, &args[1..], right.span)?,
            _ => {}
        }
        let ty = if matches!(stem, "Eq" | "Neq" | "Less" | "Leq") { GoType::of_dtype(DType::Bool) } else { ty };
        Ok(Operand::Value(self.emit(&op, &ty, &args, span)?, ty))
    }

    fn shift(&mut self, operator: Token<'_>, left: &Located, right: &Located) -> Parsed<Operand> {
        // Go takes that type from the whole expression, which is not read yet.
        let untyped =
            || Diagnostic::at(left.span, "Give this constant a type to shift it by a variable, as in uint64(1).");
        let ty = left.ty().cloned().ok_or_else(untyped)?;
        let count = right.ty().cloned().unwrap_or(GoType::of_dtype(DType::UInt64));
        if !ty.is_integer() || !count.is_integer() {
            return Err(operator.error(format!("{} takes integers, not {ty} and {count}.", operator.text)));
        }
        let (stem, unsigned) = if operator.text == "<<" { ("Lsh", "") } else { ("Rsh", "U") };
        let op = format!("{stem}{}x{}", suffix(dtype(&ty), unsigned), dtype(&count).bits());
        let args = [self.node(left, &ty)?, self.node(right, &count)?];
        Ok(Operand::Value(self.emit(&op, &ty, &args, left.span.to(right.span))?, ty))
    }

    pub(super) fn convert(&mut self, value: Located, to: GoType) -> Parsed<Operand> {
        let (id, from) = match value.operand {
            Operand::Constant(constant, _) => return Ok(Operand::Constant(fit(constant, &to, value.span)?, Some(to))),
            Operand::Value(id, from) => (id, from),
        };
        if from.is_boolean() != to.is_boolean() {
            return Err(Diagnostic::at(value.span, format!("Go does not convert {from} to {to}.")));
        }
        let (a, b) = (dtype(&from), dtype(&to));
        // Between floats and integers, only int32, int64 and uint64 have ops of their own.
        let through = |integer: DType| match integer {
            DType::Int32 | DType::Int64 | DType::UInt64 => None,
            DType::UInt32 => Some(GoType::of_dtype(DType::Int64)),
            _ => Some(GoType::of_dtype(DType::Int32)),
        };
        let op = match (a.is_float(), b.is_float()) {
            (x, y) if x == y && a.bits() == b.bits() => return Ok(Operand::Value(id, to)),
            (false, false) if a.bits() > b.bits() => format!("Trunc{}to{}", a.bits(), b.bits()),
            (false, false) => format!("{}Ext{}to{}", if a.is_unsigned() { "Zero" } else { "Sign" }, a.bits(), b.bits()),
            (x, y) => match through(if x { b } else { a }).filter(|_| x != y) {
                Some(middle) => {
                    let operand =
                        self.convert(Located { operand: Operand::Value(id, from), span: value.span }, middle)?;
                    return self.convert(Located { operand, span: value.span }, to);
                }
                None => format!("Cvt{}to{}", suffix(a, "U"), suffix(b, "U")),
            },
        };
        Ok(Operand::Value(self.emit(&op, &to, &[id], value.span)?, to))
    }
}
