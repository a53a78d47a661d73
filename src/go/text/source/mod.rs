//! A Go function without branches or memory, such as `func(x uint64) uint64 { return ^x * 8 }`, as generic SSA.

mod calls;
mod constant;
mod expression;
mod operators;

use std::collections::BTreeMap;

use super::builder::Builder;
use super::cursor::{Cursor, expected};
use crate::ssa::{GoType, Target};
use constant::Constant;
use stepfold_base::diagnostic::{Diagnostic, Span, counted, did_you_mean};
use stepfold_base::scanner::Token;
use stepfold_ir::{Graph, NodeId, Type};
use stepfold_tensor::DType;

type Parsed<T> = Result<T, Diagnostic>;

const TYPES: [&str; 16] = [
    "bool", "int8", "int16", "int32", "int64", "int", "uint8", "uint16", "uint32", "uint64", "uint", "uintptr", "byte",
    "rune", "float32", "float64",
];
const NEEDS_BLOCKS: [&str; 7] = ["if", "for", "switch", "select", "go", "defer", "goto"];

#[derive(Clone, Debug)]
enum Operand {
    /// Its type may differ from its node's, after a conversion that needs no op.
    Value(NodeId, GoType),
    /// A constant with no type takes the one that its use asks for.
    Constant(Constant, Option<GoType>),
}

#[derive(Clone, Debug)]
struct Located {
    operand: Operand,
    span: Span,
}

impl Located {
    fn ty(&self) -> Option<&GoType> {
        match &self.operand {
            Operand::Value(_, ty) => Some(ty),
            Operand::Constant(_, ty) => ty.as_ref(),
        }
    }

    /// Its own type, or the one that Go gives such a constant when nothing asks for another.
    fn default_type(&self) -> GoType {
        match &self.operand {
            Operand::Value(_, ty) | Operand::Constant(_, Some(ty)) => ty.clone(),
            Operand::Constant(constant, None) => constant.default_type(),
        }
    }
}

fn dtype(ty: &GoType) -> DType {
    ty.dtype().unwrap_or(DType::Int64)
}

fn scalar(name: &str) -> Option<GoType> {
    GoType::scalar(name).filter(|_| TYPES.contains(&name))
}

struct Compiler<'a> {
    cursor: Cursor<'a>,
    builder: Builder,
    variables: BTreeMap<&'a str, Operand>,
    depth: usize,
}

pub fn read(text: &str, target: Target) -> Parsed<Graph> {
    let cursor = Cursor::new(text);
    let mut compiler = Compiler { cursor, builder: Builder::new(target), variables: BTreeMap::new(), depth: 0 };
    while compiler.cursor.sees("package ") || compiler.cursor.sees("import ") {
        compiler.cursor.line();
    }
    compiler.expect("func")?;
    let name = Some(compiler.cursor.word().text).filter(|name| !name.is_empty()).unwrap_or("f");
    compiler.parameters()?;
    let types = compiler.result_types()?;
    compiler.expect("{")?;
    let results = compiler.body(&types)?;
    compiler.cursor.eat(";");
    compiler.expect("}")?;
    if !compiler.cursor.is_done() {
        return Err(expected(compiler.cursor, "nothing after the function"));
    }
    Ok(compiler.builder.finish(name, results))
}

impl<'a> Compiler<'a> {
    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.cursor.eat(token) { Ok(()) } else { Err(expected(self.cursor, token)) }
    }

    fn name(&mut self) -> Parsed<Token<'a>> {
        let missing = expected(self.cursor, "a name");
        Some(self.cursor.word()).filter(|word| word.text.starts_with(|c: char| !c.is_numeric())).ok_or(missing)
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.cursor.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn ty(&mut self) -> Parsed<GoType> {
        let mut unknown = expected(self.cursor, "a bool, integer or float type, such as uint64");
        let word = self.cursor.word().text;
        unknown.message += &did_you_mean(word, TYPES);
        scalar(word).ok_or(unknown)
    }

    fn parameters(&mut self) -> Parsed<()> {
        self.expect("(")?;
        while !self.cursor.eat(")") {
            let (names, ty) = (self.list(Self::name)?, self.ty()?);
            for name in names {
                let id = self.builder.add_parameter(name.text, Type::from(ty.clone()), name.span())?;
                self.declare(name, Operand::Value(id, ty.clone()))?;
            }
            if !self.cursor.sees(")") {
                self.expect(",")?;
            }
        }
        Ok(())
    }

    fn result_types(&mut self) -> Parsed<Vec<GoType>> {
        if !self.cursor.eat("(") {
            return Ok(vec![self.ty()?]);
        }
        let types = self.list(Self::ty)?;
        self.expect(")")?;
        Ok(types)
    }

    fn declare(&mut self, name: Token<'a>, operand: Operand) -> Parsed<()> {
        if name.text != "_" && self.variables.insert(name.text, operand).is_some() {
            return Err(name.error(format!("{} is declared already.", name.text)));
        }
        Ok(())
    }

    /// The statements up to and including `return`.
    fn body(&mut self, types: &[GoType]) -> Parsed<Vec<(NodeId, Type)>> {
        loop {
            let mut ahead = self.cursor;
            let first = ahead.word();
            match first.text {
                "return" => {
                    self.cursor = ahead;
                    let values = self.values(first, types.len())?;
                    let result = |(value, ty): (Located, &GoType)| Ok((self.node(&value, ty)?, Type::from(ty.clone())));
                    return values.into_iter().zip(types).map(result).collect();
                }
                "var" | "const" => {
                    self.cursor = ahead;
                    self.declaration(first)?;
                }
                "" => return Err(expected(self.cursor, "an assignment or return")),
                word if NEEDS_BLOCKS.contains(&word) => {
                    let advice = "Compile the function with GOSSAFUNC and bring its ssa.html.";
                    return Err(
                        first.error(format!("Only assignments and return can be typed here, not {word}. {advice}"))
                    );
                }
                _ => self.assignment()?,
            }
            self.cursor.eat(";");
        }
    }

    /// `count` values: one call that has that many results, or as many expressions.
    fn values(&mut self, at: Token<'_>, count: usize) -> Parsed<Vec<Located>> {
        let values = match self.call_with_two_results()? {
            Some(pair) => pair,
            None => self.list(Self::expression)?,
        };
        let mismatch = || at.error(format!("This needs {}, not {}.", counted(count, "value"), values.len()));
        if values.len() == count { Ok(values) } else { Err(mismatch()) }
    }

    fn declaration(&mut self, keyword: Token<'_>) -> Parsed<()> {
        let names = self.list(Self::name)?;
        let ty = if self.cursor.sees("=") { None } else { Some(self.ty()?) };
        let values = if self.cursor.eat("=") {
            self.values(keyword, names.len())?
        } else {
            let zero =
                if ty.as_ref().is_some_and(GoType::is_boolean) { Constant::Bool(false) } else { Constant::Int(0) };
            vec![Located { operand: Operand::Constant(zero, None), span: keyword.span() }; names.len()]
        };
        for (name, value) in names.into_iter().zip(values) {
            let operand = match (keyword.text, &value.operand, &ty) {
                ("const", Operand::Constant(..), None) => value.operand,
                ("const", Operand::Constant(..), Some(ty)) => self.convert(value, ty.clone())?,
                ("const", ..) => return Err(Diagnostic::at(value.span, "This is not a constant. Use var.")),
                _ => self.variable(&value, ty.clone().unwrap_or(value.default_type()))?,
            };
            self.declare(name, operand)?;
        }
        Ok(())
    }

    fn variable(&mut self, value: &Located, ty: GoType) -> Parsed<Operand> {
        Ok(Operand::Value(self.node(value, &ty)?, ty))
    }

    fn assignment(&mut self) -> Parsed<()> {
        let names = self.list(Self::name)?;
        let declares = self.cursor.eat(":=");
        let values = if declares || self.cursor.eat("=") {
            self.values(names[0], names.len())?
        } else {
            vec![self.update(&names)?]
        };
        for (name, value) in names.into_iter().zip(values).filter(|(name, _)| name.text != "_") {
            let ty = match self.lookup(name) {
                Ok(Located { operand: Operand::Value(_, ty), .. }) => ty,
                Ok(_) => return Err(name.error(format!("{} is a constant, and cannot be assigned to.", name.text))),
                Err(_) if declares => value.default_type(),
                Err(unknown) => return Err(unknown),
            };
            let operand = self.variable(&value, ty)?;
            self.variables.insert(name.text, operand);
        }
        Ok(())
    }

    /// The new value in `x += 1` or `x++`.
    fn update(&mut self, names: &[Token<'a>]) -> Parsed<Located> {
        let unexpected = expected(self.cursor, "=, := or an operator such as +=");
        let ([name], Some((operator, 4..))) = (names, self.operator()) else { return Err(unexpected) };
        let operator = self.cursor.take(operator.len());
        let right = if matches!(operator.text, "+" | "-") && self.cursor.eat(operator.text) {
            Located { operand: Operand::Constant(Constant::Int(1), None), span: operator.span() }
        } else if self.cursor.eat("=") {
            self.expression()?
        } else {
            return Err(unexpected);
        };
        self.binary(operator, self.lookup(*name)?, right)
    }

    fn lookup(&self, name: Token<'_>) -> Parsed<Located> {
        let unknown = || {
            name.error(format!(
                "{} is not declared.{}",
                name.text,
                did_you_mean(name.text, self.variables.keys().copied())
            ))
        };
        Ok(Located { operand: self.variables.get(name.text).cloned().ok_or_else(unknown)?, span: name.span() })
    }
}
