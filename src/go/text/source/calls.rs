//! The functions that the compiler turns into ops: `min`, `max`, and those of `math` and `math/bits`.

use super::{Compiler, Constant, Located, Operand, Parsed, dtype, scalar};
use crate::ssa::GoType;
use stepfold_base::diagnostic::{counted, did_you_mean};
use stepfold_base::scanner::Token;
use stepfold_ir::{Node, NodeId, Type};
use stepfold_tensor::DType;

/// Each has an op of its own name, and takes this many float64s.
#[rustfmt::skip]
const MATH: [(&str, usize); 9] = [
    ("math.Abs", 1), ("math.Ceil", 1), ("math.Copysign", 2), ("math.FMA", 3), ("math.Floor", 1),
    ("math.Round", 1), ("math.RoundToEven", 1), ("math.Sqrt", 1), ("math.Trunc", 1),
];

/// Each function and its op, both less the width.
const BITS: [(&str, &str); 7] = [
    ("bits.OnesCount", "PopCount"),
    ("bits.Len", "BitLen"),
    ("bits.LeadingZeros", "BitLen"),
    ("bits.TrailingZeros", "Ctz"),
    ("bits.Reverse", "BitRev"),
    ("bits.ReverseBytes", "Bswap"),
    ("bits.RotateLeft", "RotateLeft"),
];

const PAIRS: [(&str, &str, usize); 3] =
    [("bits.Add64", "Add64carry", 3), ("bits.Sub64", "Sub64borrow", 3), ("bits.Mul64", "Mul64uhilo", 2)];

impl Compiler<'_> {
    fn nodes(&mut self, name: Token<'_>, arguments: &[Located], types: &[GoType]) -> Parsed<Vec<NodeId>> {
        if arguments.len() != types.len() {
            let wanted = counted(types.len(), "argument");
            return Err(name.error(format!("{} takes {wanted}, not {}.", name.text, arguments.len())));
        }
        arguments.iter().zip(types).map(|(argument, ty)| self.node(argument, ty)).collect()
    }

    pub(super) fn call(&mut self, name: Token<'_>, arguments: Vec<Located>) -> Parsed<Operand> {
        if matches!(name.text, "min" | "max") {
            return self.extreme(name, &arguments);
        }
        if let Some(&(_, count)) = MATH.iter().find(|(known, _)| *known == name.text) {
            let float = GoType::of_dtype(DType::Float64);
            let args = self.nodes(name, &arguments, &vec![float.clone(); count])?;
            return Ok(Operand::Value(self.emit(&name.text["math.".len()..], &float, &args, name.span())?, float));
        }
        if PAIRS.iter().any(|(known, ..)| *known == name.text) {
            return Err(name.error(format!("{0} has two results. Name them first: a, b := {0}(…).", name.text)));
        }
        let (stem, width) = name.text.split_at(name.text.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let known = BITS.iter().find(|(known, _)| *known == stem && name.text != "bits.ReverseBytes8");
        let (Some((_, op)), Some(ty)) = (known, scalar(&format!("uint{width}"))) else {
            let hint = did_you_mean(stem, MATH.iter().map(|(name, _)| *name).chain(BITS.map(|(name, _)| name)));
            return Err(
                name.error(format!("{} is not a function that the compiler turns into an op.{hint}", name.text))
            );
        };
        let (int, bits) = (Constant::Int(0).default_type(), dtype(&ty).bits());
        let types = if *op == "RotateLeft" { vec![ty.clone(), int.clone()] } else { vec![ty.clone()] };
        let args = self.nodes(name, &arguments, &types)?;
        let result = if matches!(*op, "PopCount" | "BitLen" | "Ctz") { int } else { ty };
        let operand = Operand::Value(self.emit(&format!("{op}{bits}"), &result, &args, name.span())?, result);
        if stem != "bits.LeadingZeros" {
            return Ok(operand);
        }
        let [all, length] = [Operand::Constant(Constant::Int(bits.into()), None), operand]
            .map(|operand| Located { operand, span: name.span() });
        Ok(self.binary(Token { text: "-", ..name }, all, length)?.operand)
    }

    fn extreme(&mut self, name: Token<'_>, arguments: &[Located]) -> Parsed<Operand> {
        let ty = arguments.iter().find_map(Located::ty).cloned().unwrap_or(arguments[0].default_type());
        if ty.is_boolean() {
            return Err(name.error(format!("{} takes numbers.", name.text)));
        }
        let (mut best, bits, span) = (self.node(&arguments[0], &ty)?, dtype(&ty).bits(), name.span());
        for argument in &arguments[1..] {
            let next = self.node(argument, &ty)?;
            best = if ty.is_float() {
                self.emit(&format!("M{}{bits}F", &name.text[1..]), &ty, &[best, next], span)?
            } else {
                let less = format!("Less{bits}{}", if ty.is_unsigned() { "U" } else { "" });
                let order = if name.text == "min" { [next, best] } else { [best, next] };
                let better = self.emit(&less, &GoType::of_dtype(DType::Bool), &order, span)?;
                self.emit("CondSelect", &ty, &[next, best, better], span)?
            };
        }
        Ok(Operand::Value(best, ty))
    }

    /// The two results of `bits.Add64`, `bits.Sub64` or `bits.Mul64`, if a call of one is next.
    pub(super) fn call_with_two_results(&mut self) -> Parsed<Option<Vec<Located>>> {
        let before = self.cursor;
        let name = self.qualified_name();
        let Some(&(_, op, count)) = PAIRS.iter().find(|(known, ..)| *known == name.text) else {
            self.cursor = before;
            return Ok(None);
        };
        let (ty, span, arguments) = (GoType::of_dtype(DType::UInt64), name.span(), self.arguments()?);
        let args = self.nodes(name, &arguments, &vec![ty.clone(); count])?;
        let pair = self.builder.add(Node::new(op, Type::Tuple(vec![Type::from(ty.clone()); 2].into()), args), span)?;
        let part =
            |select| Ok(Located { operand: Operand::Value(self.emit(select, &ty, &[pair], span)?, ty.clone()), span });
        ["Select0", "Select1"].into_iter().map(part).collect::<Parsed<_>>().map(Some)
    }
}
