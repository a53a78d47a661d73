//! Turns a pattern into the list of tests that the matcher runs.

use crate::{Apply, AuxReader, Expr, Part, ROOT, Slot, Term};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_ir::Name;

/// Each doubles the arrangements to try.
const MOST_COMMUTATIVE_OPS: usize = 16;

/// One thing that a pattern asks of the value in slot `at`. A pattern is a list of these, in the order of its text.
#[derive(Debug)]
pub struct Test {
    pub at: Slot,
    pub kind: TestKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TestKind {
    Op(Name),
    Part(Part, &'static dyn AuxReader, Expr),
    /// Loads the operands. Item `rest` of `into` takes any number of them.
    Operands {
        into: Vec<Slot>,
        rest: Option<usize>,
        commutative: bool,
    },
    /// Loads a body's parameters and results.
    Region {
        index: usize,
        params: Vec<Slot>,
        results: Vec<Slot>,
    },
    Same(Slot),
}

pub fn compile(pattern: &Apply, slots: &mut Vec<Option<Name>>) -> Result<Vec<Test>, Diagnostic> {
    let mut compiler = Compiler { tests: Vec::new(), loaded: vec![ROOT], slots };
    compiler.apply(pattern);
    let swaps = compiler.tests.iter().filter(|test| matches!(test.kind, TestKind::Operands { commutative: true, .. }));
    if swaps.count() > MOST_COMMUTATIVE_OPS {
        let message = format!("A pattern can hold at most {MOST_COMMUTATIVE_OPS} commutative ops. Split the rule.");
        return Err(Diagnostic::at(pattern.span, message));
    }
    Ok(compiler.tests)
}

struct Compiler<'a> {
    tests: Vec<Test>,
    loaded: Vec<Slot>,
    slots: &'a mut Vec<Option<Name>>,
}

impl Compiler<'_> {
    fn apply(&mut self, apply: &Apply) {
        let (at, span) = (apply.slot, apply.span);
        self.tests.push(Test { at, kind: TestKind::Op(apply.op.clone()), span });
        self.parts(apply, false);
        if !apply.ellipsis {
            let into = self.load(&apply.operands);
            let rest = apply.operands.iter().position(|operand| matches!(operand, Term::Rest(_)));
            let commutative = apply.commutative && into.len() >= 2 && rest.is_none_or(|at| at >= 2);
            self.tests.push(Test { at, kind: TestKind::Operands { into: into.clone(), rest, commutative }, span });
            self.descend(&apply.operands, &into);
        }
        self.parts(apply, true);
        for (index, region) in apply.regions.iter().enumerate() {
            let params: Vec<Slot> = region.params.iter().map(|&(slot, _)| slot).collect();
            self.loaded.extend(&params);
            let results = self.load(&region.results);
            let kind = TestKind::Region { index, params, results: results.clone() };
            self.tests.push(Test { at, kind, span: region.span });
            self.descend(&region.results, &results);
        }
    }

    fn parts(&mut self, apply: &Apply, are_late: bool) {
        for (part, expr) in apply.parts.iter().filter(|(_, expr)| apply.is_late(expr) == are_late) {
            let kind = TestKind::Part(part.clone(), apply.aux, expr.clone());
            self.tests.push(Test { at: apply.slot, kind, span: expr.span });
        }
    }

    /// The slot that each term's value goes to: its own, or a spare one if its name is taken already.
    fn load(&mut self, terms: &[Term]) -> Vec<Slot> {
        let mut slots = Vec::new();
        for term in terms {
            let free = own_slot(term).map(|(slot, _)| slot).filter(|slot| !self.loaded.contains(slot));
            self.loaded.extend(free);
            slots.push(free.unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() - 1
            }));
        }
        slots
    }

    fn descend(&mut self, terms: &[Term], loaded: &[Slot]) {
        for (term, &at) in terms.iter().zip(loaded) {
            if let Some((own, span)) = own_slot(term).filter(|&(own, _)| own != at) {
                self.tests.push(Test { at, kind: TestKind::Same(own), span });
            }
            if let Term::Apply(apply) = term {
                self.apply(apply);
            }
        }
    }
}

fn own_slot(term: &Term) -> Option<(Slot, Span)> {
    match term {
        Term::Var(slot, span) => Some((*slot, *span)),
        Term::Rest(slot) => Some((*slot, Span::default())),
        Term::Apply(apply) => Some((apply.slot, apply.span)),
        Term::Expr(_) | Term::Each(..) => None,
    }
}
