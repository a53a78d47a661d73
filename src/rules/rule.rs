//! A rule as data: what the parser gives, and the matcher and the checker read.

use std::collections::HashMap;
use std::fmt;

use super::matcher::Test;
use super::{AuxReader, FloatType, Helper, IntType, RuleLanguage, Value};
use stepfold_base::diagnostic::Span;
use stepfold_ir::Name;

/// The place of a variable or subterm among a match's values.
pub type Slot = usize;

/// The slot of the matched value or block, which rules call `v`.
pub const ROOT: Slot = 0;
/// The slot of the block that holds it, which rules on basic blocks call `b`.
pub const BLOCK: Slot = 1;

/// The rules of one text, in order, with alternatives expanded.
#[derive(Debug)]
pub struct RuleSet {
    pub name: String,
    pub language: &'static dyn RuleLanguage,
    pub rules: Vec<Rule>,
    /// Each list includes the rules for any op.
    by_op: HashMap<Name, Vec<usize>>,
    for_any_op: Vec<usize>,
}

impl RuleSet {
    pub fn new(name: &str, language: &'static dyn RuleLanguage, rules: Vec<Rule>) -> RuleSet {
        let mut by_op: HashMap<Name, Vec<usize>> = HashMap::new();
        let mut for_any_op = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            if &*rule.pattern.op == ANY_OP {
                by_op.values_mut().chain([&mut for_any_op]).for_each(|indices| indices.push(index));
            } else {
                by_op.entry(rule.pattern.op.clone()).or_insert_with(|| for_any_op.clone()).push(index);
            }
        }
        RuleSet { name: name.to_owned(), language, rules, by_op, for_any_op }
    }

    /// The indices of the rules whose pattern starts with this op or block kind.
    pub(crate) fn rules_for(&self, op: &str) -> impl Iterator<Item = usize> {
        self.by_op.get(op).unwrap_or(&self.for_any_op).iter().copied()
    }

    /// The rules as they were written: each slice holds the expansions of one.
    pub fn written(&self) -> impl Iterator<Item = &[Rule]> {
        self.rules.chunk_by(|a, b| a.line == b.line)
    }
}

/// In a tensor pattern, stands for every op.
pub const ANY_OP: &str = "_";

#[derive(Debug)]
pub struct Rule {
    /// From a comment `// name: why` above the rule, or else its pattern's op.
    pub name: Name,
    /// The rest of that comment.
    pub why: Name,
    pub assumes: Vec<Assumption>,
    /// The line of its `=>`, counted from 1. The expansions of one written rule share it.
    pub line: usize,
    pub span: Span,
    pub pattern: Apply,
    /// The parts of the condition that `&&` joins.
    pub guards: Vec<Expr>,
    /// The block after `@`.
    pub destination: Option<Expr>,
    pub result: Term,
    /// The name of each slot, if it has one.
    pub slots: Vec<Option<Name>>,
    /// How many of the slots the pattern and the condition fill.
    pub bound: usize,
    /// The helpers that it calls and the engine lacks. A rule with any is unsupported.
    pub missing: Vec<Name>,
    /// Whether it is written as arithmetic, so that its guards are mostly implied.
    pub is_readable: bool,
    pub(super) tests: Vec<Test>,
    /// As long as the source under `span`, with comments and the alternatives not taken blanked out.
    pub(super) padded: String,
}

/// Fills the room of an alternative that was not taken, so that spans stay true.
pub(super) const PAD: char = '\0';

pub(super) fn unpadded(text: &str) -> String {
    text.replace(PAD, "").split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Rule {
    /// The rule on one line, with its alternatives chosen.
    pub fn text(&self) -> String {
        unpadded(&self.padded)
    }

    /// A part of [`Rule::text`], by its span in the source.
    pub fn excerpt(&self, span: Span) -> String {
        let range = span.start.saturating_sub(self.span.start)..span.end.saturating_sub(self.span.start);
        unpadded(self.padded.get(range).unwrap_or_default())
    }
}

/// What a rule may take for granted, declared in a comment `// assumes: …`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    NoNan,
    NoInfinity,
    NoSignedZero,
    ExactArithmetic,
    /// Of integers.
    NoDivisionByZero,
    /// From a float to an integer.
    NoCastOutOfRange,
    NoEmptyTensor,
}

impl Assumption {
    pub const ALL: [Assumption; 7] = [
        Assumption::NoNan,
        Assumption::NoInfinity,
        Assumption::NoSignedZero,
        Assumption::ExactArithmetic,
        Assumption::NoDivisionByZero,
        Assumption::NoCastOutOfRange,
        Assumption::NoEmptyTensor,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Assumption::NoNan => "no NaN",
            Assumption::NoInfinity => "no infinity",
            Assumption::NoSignedZero => "no signed zero",
            Assumption::ExactArithmetic => "exact arithmetic",
            Assumption::NoDivisionByZero => "no division by zero",
            Assumption::NoCastOutOfRange => "no cast out of range",
            Assumption::NoEmptyTensor => "no empty tensor",
        }
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug)]
pub enum Term {
    /// A name, or in a pattern `_`.
    Var(Slot, Span),
    /// `___`, or `xs...`: any number of operands.
    Rest(Slot),
    Apply(Box<Apply>),
    /// In a result, an expression that gives an operand.
    Expr(Expr),
    /// In a result, `(each x list term)`: one operand for each item.
    Each(Slot, Expr, Box<Term>),
}

/// `(Op <type> [auxint] {aux} operands…)`.
#[derive(Clone, Debug)]
pub struct Apply {
    pub op: Name,
    pub slot: Slot,
    pub parts: Vec<(Part, Expr)>,
    pub operands: Vec<Term>,
    pub regions: Vec<Region>,
    /// Written with `...`: only the op matters.
    pub ellipsis: bool,
    pub commutative: bool,
    pub ends_block: bool,
    pub aux: &'static dyn AuxReader,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Type,
    AuxInt,
    Aux,
    Attr(Name),
}

/// `(fn <type> a b -> results…)`: the body of a tensor op.
#[derive(Clone, Debug)]
pub struct Region {
    pub params: Vec<(Slot, Option<Expr>)>,
    pub results: Vec<Term>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Value),
    Var(Slot),
    /// In a pattern, a new name. It takes the value of its part.
    Bind(Slot),
    /// `name := value`, which is true.
    Let(Slot, Box<Expr>),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    ToInt(IntType, Box<Expr>),
    ToFloat(FloatType, Box<Expr>),
    /// A method or a field has its receiver first.
    Call(&'static Helper, Vec<Expr>),
    Missing(Name),
    Index(Box<[Expr; 2]>),
    /// `if(condition, then, otherwise)`.
    If(Box<[Expr; 3]>),
    List(Vec<Expr>),
    /// `[item for slot in list if condition]`, held in that order.
    Comprehension(Slot, Box<[Expr; 3]>),
}

impl Expr {
    pub fn children(&self) -> &[Expr] {
        use ExprKind::*;
        match &self.kind {
            Literal(_) | Var(_) | Bind(_) | Missing(_) => &[],
            Let(_, one) | Unary(_, one) | ToInt(_, one) | ToFloat(_, one) => std::slice::from_ref(one),
            Binary(_, two) | Index(two) => &**two,
            If(three) | Comprehension(_, three) => &**three,
            Call(_, many) | List(many) => many,
        }
    }
}

impl Apply {
    /// Whether one of a pattern's parts is written after an op among its operands, whose names it may then use.
    pub fn is_late(&self, part: &Expr) -> bool {
        let is_earlier = |term: &Term| matches!(term, Term::Apply(inner) if inner.span.start < part.span.start);
        !matches!(part.kind, ExprKind::Bind(_)) && self.operands.iter().any(is_earlier)
    }

    pub fn part(&self, wanted: &Part) -> Option<&Expr> {
        self.parts.iter().find(|(part, _)| part == wanted).map(|(_, expr)| expr)
    }

    /// The operands, then the results of each region.
    pub fn children(&self) -> impl Iterator<Item = &Term> {
        self.operands.iter().chain(self.regions.iter().flat_map(|region| &region.results))
    }
}

impl Term {
    /// Calls `visit` on this term and on every term inside it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Term)) {
        visit(self);
        match self {
            Term::Apply(apply) => apply.children().for_each(|child| child.walk(visit)),
            Term::Each(_, _, item) => item.walk(visit),
            Term::Var(..) | Term::Rest(_) | Term::Expr(_) => {}
        }
    }
}
