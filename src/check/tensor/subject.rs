//! What the search learns from a rule's text before it starts.

use super::elements::ValuePool;
use super::integers::integers;
use super::plans;
use super::sizes::MOST_OF_A_LEAF;
use super::tape::Tape;
use crate::mentions;
use stepfold_ops::Class;
use stepfold_rules::{Apply, Expr, ExprKind, Part, Rule, RuleSet, Slot, Value};

const CONSTANT_READERS: [&str; 10] =
    ["borders", "canFoldWeights", "splat", "ints", "constant", "isConstant", "axis", "axes", "iotaAxes", "canFold"];
/// The rule's own numbers in this range are tried as sizes. Smaller ones are tried anyway.
const OWN_SIZES: std::ops::RangeInclusive<i64> = 5..=1024;

pub struct Subject<'a> {
    pub set: &'a RuleSet,
    pub rule: &'a Rule,
    pub pattern_ops: Vec<&'a Apply>,
    pub pool: ValuePool,
    /// The variables that the rule reads as constants, each with the helper that does.
    pub constants: Vec<(Slot, &'static str)>,
    /// The ranks that its ops need or its guards ask for.
    pub ranks: Vec<usize>,
    /// Whether it counts the items of a list, such as the operands of an op.
    pub counts: bool,
    /// Its own numbers that could be sizes, and their successors.
    pub sizes: Vec<usize>,
    /// Its own lists of integers.
    pub lists: Vec<Vec<i64>>,
    /// The variables that it compares with something, each with that.
    pub equations: Vec<(Slot, &'a Expr)>,
    /// Whether it tells known sizes and values from unknown ones.
    pub minds_unknowns: bool,
}

fn integer(expr: &Expr) -> Option<i64> {
    match &expr.kind {
        ExprKind::Literal(number @ Value::Int(..)) => number.as_i64().ok(),
        ExprKind::Unary("-", operand) => integer(operand)?.checked_neg(),
        _ => None,
    }
}

/// The variable and the other side of a comparison such as `splat(c) == 1`.
fn comparison<'a>(expr: &'a Expr, helper: &str) -> Option<(Slot, &'a Expr)> {
    let ExprKind::Binary("==" | "<=" | ">=" | "<" | ">", sides) = &expr.kind else { return None };
    let ExprKind::Call(called, args) = &sides[0].kind else { return None };
    let ExprKind::Var(slot) = args.first()?.kind else { return None };
    (called.name == helper).then_some((slot, &sides[1]))
}

fn asked_rank(expr: &Expr) -> Option<usize> {
    let bound = usize::try_from(integer(comparison(expr, "rank")?.1)?).ok()?;
    Some(bound.saturating_add(matches!(expr.kind, ExprKind::Binary(">", _)).into()))
}

fn equation(expr: &Expr) -> Option<(Slot, &Expr)> {
    let ExprKind::Binary("==", sides) = &expr.kind else { return None };
    if let ExprKind::Var(slot) = sides[0].kind { Some((slot, &sides[1])) } else { None }
}

/// The rank that an op's first operand must have, or usually has.
fn usual_rank(apply: &Apply) -> Option<usize> {
    if let Some(ExprKind::Literal(Value::Str(equation))) = apply.part(&Part::Attr("equation".into())).map(|it| &it.kind)
    {
        return Some(equation.split([',', '-']).next()?.matches(char::is_alphabetic).count());
    }
    plans::usual_rank(stepfold_dialects::find(&apply.op)?)
}

impl<'a> Subject<'a> {
    pub fn new(set: &'a RuleSet, rule: &'a Rule) -> Self {
        let (expressions, pattern_ops) = (mentions::expressions(rule), mentions::pattern_ops(rule));
        let read = mentions::calls(rule).filter(|(name, _)| CONSTANT_READERS.contains(name));
        let slot = |(name, args): (_, &[Expr])| {
            if let ExprKind::Var(slot) = args.first()?.kind { Some((slot, name)) } else { None }
        };
        let asked = expressions.iter().filter_map(|expr| asked_rank(expr));
        let list = |expr: &&Expr| match &expr.kind {
            ExprKind::List(items) => items.iter().map(integer).collect(),
            _ => None,
        };
        let sizes = expressions.iter().filter_map(|expr| integer(expr)).filter(|size| OWN_SIZES.contains(size));
        Subject {
            set,
            rule,
            pool: ValuePool::of(rule),
            constants: read.filter_map(slot).collect(),
            ranks: pattern_ops.iter().filter_map(|apply| usual_rank(apply)).chain(asked).collect(),
            counts: mentions::calls(rule).any(|(name, _)| name == "len"),
            sizes: sizes.flat_map(|size| [size as usize, size as usize + 1]).collect(),
            lists: expressions.iter().filter_map(list).collect(),
            equations: expressions.iter().copied().filter_map(equation).collect(),
            minds_unknowns: mentions::literals(rule).any(|literal| *literal == Value::Nil)
                || mentions::calls(rule).any(|(name, _)| matches!(name, "isStatic" | "isConstant")),
            pattern_ops,
        }
    }

    /// The longest axis worth its time. Only a rule that speaks of 16 bits gets one that passes them.
    pub(crate) fn longest_axis(&self) -> usize {
        let speaks_of_16_bits = mentions::literals(self.rule).any(|literal| match literal {
            Value::DType(dtype) => dtype.bits() == 16,
            Value::Int(n, _) => *n == 16 || (1 << 15) - 1 <= *n && *n <= 1 << 16,
            _ => false,
        });
        if speaks_of_16_bits { usize::MAX } else { MOST_OF_A_LEAF }
    }

    /// Whether every op works element by element, so that no length of an axis is special.
    pub fn is_pointwise(&self) -> bool {
        let is_pointwise =
            |apply: &&Apply| stepfold_dialects::find(&apply.op).is_some_and(|op| op.class == Class::Pointwise);
        mentions::ops(self.rule).iter().all(is_pointwise)
    }

    pub(crate) fn is_read_by(&self, slot: Slot, helper: &str) -> bool {
        self.constants.iter().any(|&(read, by)| read == slot && by == helper)
    }

    /// What a guard compares a constant with.
    pub fn wanted(&self, slot: Slot) -> Option<&'a Expr> {
        let admit_it = self.rule.guards.iter().filter(|guard| !matches!(guard.kind, ExprKind::Binary("<" | ">", _)));
        admit_it.filter_map(|guard| comparison(guard, "splat")).find(|it| it.0 == slot).map(|it| it.1)
    }

    /// As [`integers`], or else some of the rule's own.
    pub fn integers(&self, tape: &mut Tape, at: usize, name: &'static str, sizes: &[usize]) -> (Vec<usize>, Vec<i64>) {
        let count = self.lists.len() + self.sizes.len();
        if count == 0 || !tape.one_in((at, name, usize::MAX - 1), 5) {
            return integers(tape, at, name, sizes);
        }
        match tape.below((at, name, usize::MAX - 2), count) {
            chosen if let Some(list) = self.lists.get(chosen) => (vec![list.len()], list.clone()),
            chosen => (Vec::new(), vec![self.sizes[chosen - self.lists.len()] as i64]),
        }
    }
}
