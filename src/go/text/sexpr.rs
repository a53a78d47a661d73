//! Values written as rules write them, such as `(Com64 x)`. Each free name is a parameter, typed by its first use.

use std::collections::BTreeMap;

use super::builder::Builder;
use super::cursor::{Annotations, Cursor, expected};
use super::guess::{self, type_of_kind};
use crate::ssa::meaning::MachineType;
use crate::ssa::{GoType, Op, Target, TypeNames, parse_type, scalar_dtype};
use stepfold_base::diagnostic::{Diagnostic, Span, counted, did_you_mean};
use stepfold_base::limits::{MAX_NESTING, MAX_NODES};
use stepfold_base::scanner::Token;
use stepfold_ir::{Graph, Node, NodeId, Type};

enum Term<'a> {
    Name(Token<'a>),
    Op { label: Option<Token<'a>>, op: Token<'a>, annotations: Box<Annotations<'a>>, args: Vec<Term<'a>>, span: Span },
}

pub fn read(text: &str, target: Option<Target>) -> Result<Graph, Vec<Diagnostic>> {
    let (mut rest, mut terms, mut ops) = (Cursor::new(text), Vec::new(), Vec::new());
    while !rest.is_done() {
        terms.push(parse(&mut rest, &mut ops, 0)?);
    }
    let target = target.map_or_else(|| guess::target(ops.into_iter()), Ok)?;
    let mut reader = Reader { builder: Builder::new(target), target, labels: BTreeMap::new() };
    let mut results = Vec::new();
    for term in &terms {
        let id = reader.build(term, None)?;
        let Node { ty, span, .. } = reader.builder.graph[id].clone();
        match ty {
            _ if ty == GoType::Mem => reader.builder.memory = id,
            Type::Tuple(parts) => {
                for (select, ty) in
                    ["Select0", "Select1"].into_iter().zip(parts.iter()).filter(|(_, ty)| scalar_dtype(ty).is_some())
                {
                    let part = reader.builder.add(Node::new(select, ty.clone(), vec![id]), span.unwrap_or_default())?;
                    results.push((part, ty.clone()));
                }
            }
            ty => results.push((id, ty)),
        }
    }
    Ok(reader.builder.finish("f", results))
}

fn parse<'a>(rest: &mut Cursor<'a>, ops: &mut Vec<Token<'a>>, depth: usize) -> Result<Term<'a>, Diagnostic> {
    let name = rest.word();
    if name.text.starts_with(|c: char| c.is_ascii_digit()) {
        return Err(name.error(format!("Write a constant as an op, such as (Const64 [{}]).", name.text)));
    }
    let label = Some(name).filter(|name| !name.text.is_empty());
    if label.is_some() && !rest.eat(":") {
        return Ok(Term::Name(name));
    }
    if !rest.sees("(") {
        return Err(expected(*rest, "a name, or an op in parentheses"));
    }
    let open = rest.take(1);
    if depth >= MAX_NESTING || ops.len() >= MAX_NODES {
        return Err(open.error(format!("A function may nest {MAX_NESTING} deep and have {MAX_NODES} values.")));
    }
    let op = rest.word();
    if op.text.is_empty() {
        return Err(expected(*rest, "an op, such as Add64"));
    }
    ops.push(op);
    let (annotations, mut args) = (Box::new(Annotations::read(rest)?), Vec::new());
    while !rest.eat(")") {
        if rest.is_done() {
            return Err(open.error("This ( has no )."));
        }
        args.push(parse(rest, ops, depth + 1)?);
    }
    Ok(Term::Op { label, op, annotations, args, span: rest.since(open.start) })
}

struct Reader<'a> {
    builder: Builder,
    target: Target,
    labels: BTreeMap<&'a str, NodeId>,
}

impl<'a> Reader<'a> {
    /// `wanted` is the type that a new parameter here should have.
    fn build(&mut self, term: &Term<'a>, wanted: Option<GoType>) -> Result<NodeId, Diagnostic> {
        let (label, word, annotations, terms, span) = match term {
            Term::Name(name) => return self.named(*name, wanted.map(Type::from)),
            Term::Op { label, op, annotations, args, span } => (label, *op, **annotations, args, *span),
        };
        let op = self.op(word, terms.len())?;
        let declared = annotations.ty.map(|piece| parse_type(piece.text, &TypeNames::new()));
        if op.name == "Arg" {
            let name = annotations.aux.ok_or_else(|| word.error("Name the parameter, as in (Arg <uint8> {x})."))?;
            return self.named(name, declared.or(wanted.map(Type::from)));
        }
        let mut args = Vec::new();
        for (index, term) in terms.iter().enumerate() {
            let kind = op.meaning().and_then(|meaning| meaning.arguments.get(index).copied());
            let like_result = match (&declared, kind) {
                (Some(ty), Some(MachineType::Low(bits))) if integer_bits(ty) == Some(bits) => GoType::of(ty).cloned(),
                _ => None,
            };
            let arg = self.build(term, like_result.or(kind.map(type_of_kind)))?;
            self.check(op, kind, arg, term)?;
            args.push(arg);
        }
        let id = self.add(op, word, annotations, declared, args, span)?;
        self.labels.extend(label.map(|label| (label.text, id)));
        Ok(id)
    }

    fn op(&self, word: Token<'_>, count: usize) -> Result<&'static Op, Diagnostic> {
        let name = word.text;
        match self.target.op(name) {
            None => Err(word.error(format!("There is no op {name}.{}", did_you_mean(name, self.target.op_names())))),
            Some(op) if op.name == "Phi" => Err(word.error("A Phi needs blocks. Write the function as a dump.")),
            Some(Op { arity: Some(arity), .. }) if *arity != count => {
                Err(word.error(format!("{name} takes {}, not {count}.", counted(arity, "argument"))))
            }
            Some(op) => Ok(op),
        }
    }

    fn add(
        &mut self,
        op: &Op,
        word: Token<'_>,
        annotations: Annotations<'_>,
        declared: Option<Type>,
        args: Vec<NodeId>,
        span: Span,
    ) -> Result<NodeId, Diagnostic> {
        let untyped = || word.error(format!("Give this value a type, as in ({} <int64> …).", op.name));
        let mut node = Node::new(op.name, declared.or_else(|| self.result_type(op, &args)).ok_or_else(untyped)?, args);
        (node.aux_int, node.aux) = annotations.values(op.name, Some(op.aux), self.target, &TypeNames::new())?;
        self.builder.add(node, span)
    }

    fn named(&mut self, name: Token<'a>, wanted: Option<Type>) -> Result<NodeId, Diagnostic> {
        if name.text.is_empty() || !name.text.chars().all(super::cursor::is_word) {
            return Err(name.error("A parameter's name is made of letters and digits."));
        }
        match (self.labels.get(name.text).copied().or(self.builder.parameter_named(name.text)), wanted) {
            (Some(id), _) => Ok(id),
            (None, Some(ty)) if ty == GoType::Mem => Ok(self.builder.memory),
            (None, ty) => self.builder.add_parameter(
                name.text,
                ty.unwrap_or(Type::from(type_of_kind(MachineType::Low(64)))),
                name.span(),
            ),
        }
    }

    /// A generic op that is given too few bits would read arbitrary ones.
    fn check(&self, op: &Op, kind: Option<MachineType>, arg: NodeId, term: &Term<'_>) -> Result<(), Diagnostic> {
        let ty = &self.builder.graph[arg].ty;
        let sized = op.target == Target::Generic && op.name.contains(|c: char| c.is_ascii_digit());
        let (Some(kind), Some(dtype)) = (kind.filter(|_| sized && !op.name.starts_with("Rotate")), scalar_dtype(ty))
        else {
            return Ok(());
        };
        let suits = match kind {
            MachineType::Float(bits) => dtype.is_float() && dtype.bits() == bits,
            _ => !dtype.is_float() && dtype.bits() >= kind.bits(),
        };
        let span = match term {
            Term::Name(name) => name.span(),
            Term::Op { span, .. } => *span,
        };
        let message = || format!("{} takes {} here, not {ty}. Convert it first.", op.name, type_of_kind(kind));
        if suits { Ok(()) } else { Err(Diagnostic::at(span, message())) }
    }

    fn result_type(&self, op: &Op, args: &[NodeId]) -> Option<Type> {
        let first = args.first().map(|&arg| &self.builder.graph[arg].ty);
        match (op.name, first, op.meaning().map(|meaning| &meaning.results[..])) {
            ("Select0" | "Select1", Some(Type::Tuple(parts)), _) => {
                parts.get(usize::from(op.name == "Select1")).cloned()
            }
            ("Copy" | "CondSelect", ..) => first.cloned(),
            (_, Some(ty), Some([(MachineType::Low(bits), _)])) if integer_bits(ty) == Some(*bits) => Some(ty.clone()),
            (.., Some([(kind, _)])) => Some(Type::from(type_of_kind(*kind))),
            (.., Some(pair)) => {
                Some(Type::Tuple(pair.iter().map(|(kind, _)| Type::from(type_of_kind(*kind))).collect()))
            }
            (.., None) => op.default_type(),
        }
    }
}

fn integer_bits(ty: &Type) -> Option<u32> {
    scalar_dtype(ty).filter(|dtype| dtype.is_integer()).map(|dtype| dtype.bits())
}
