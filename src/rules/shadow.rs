//! Finds rules that can never fire, because an earlier one takes all that they match.

use super::rule::ANY_OP;
use super::{Apply, Expr, ExprKind, Rule, RuleLanguage, RuleSet, Slot, Term};
use stepfold_base::diagnostic::Diagnostic;

/// How many of an op's rules are compared with each later one, which keeps a huge set quick.
const MOST_COMPARED: usize = 500;

/// One warning for each written rule with an expansion that is certainly shadowed.
pub fn shadowed(set: &RuleSet) -> Vec<Diagnostic> {
    let mut warnings: Vec<Diagnostic> = Vec::new();
    for (index, later) in set.rules.iter().enumerate() {
        let earlier = set.rules_for(&later.pattern.op).take_while(|&other| other < index).take(MOST_COMPARED);
        let found = earlier.map(|other| &set.rules[other]).find(|earlier| shadows(earlier, later, set.language));
        if let Some(earlier) = found.filter(|_| warnings.last().is_none_or(|last| last.span != Some(later.span))) {
            let message = format!(
                "`{}` never fires: the rule on line {} takes all that it matches. Move it above that rule.",
                later.excerpt(later.pattern.span),
                earlier.line
            );
            warnings.push(Diagnostic::at(later.span, message));
        }
    }
    warnings
}

fn shadows(earlier: &Rule, later: &Rule, language: &dyn RuleLanguage) -> bool {
    if !earlier.missing.is_empty() || language.expects_unknowns() && may_decline(&earlier.result) {
        return false;
    }
    let mut subsumption = Subsumption { earlier, later, meanings: Vec::new() };
    subsumption.meanings.push((earlier.pattern.slot, Meaning::Slot(later.pattern.slot)));
    subsumption.apply(&earlier.pattern, &later.pattern)
        && earlier.guards.iter().all(|guard| later.guards.iter().any(|other| subsumption.same(guard, other)))
}

/// A helper may find that the program does not tell enough, and then the next rule gets its turn.
fn may_decline(result: &Term) -> bool {
    let computes = |expr: &Expr| !expr.children().is_empty();
    let mut found = false;
    result.walk(&mut |term| match term {
        Term::Apply(apply) => found |= apply.parts.iter().any(|(_, expr)| computes(expr)),
        Term::Expr(_) | Term::Each(..) => found = true,
        Term::Var(..) | Term::Rest(_) => {}
    });
    found
}

/// What a name of the earlier rule stands for in the later one.
#[derive(Clone, PartialEq)]
enum Meaning {
    Slot(Slot),
    Text(String),
    /// A part that the later rule leaves open.
    Open,
}

struct Subsumption<'a> {
    earlier: &'a Rule,
    later: &'a Rule,
    meanings: Vec<(Slot, Meaning)>,
}

impl Subsumption<'_> {
    fn apply(&mut self, general: &Apply, special: &Apply) -> bool {
        if general.op != special.op && &*general.op != ANY_OP || !general.regions.is_empty() {
            return false;
        }
        for (part, expr) in &general.parts {
            match (&expr.kind, special.part(part)) {
                (ExprKind::Bind(slot), other) => {
                    self.meanings.push((*slot, other.map_or(Meaning::Open, |other| self.meaning(other))));
                }
                (_, Some(other)) if self.same(expr, other) => {}
                _ => return false,
            }
        }
        let (wanted, mut given) = (&general.operands, special.operands.iter().collect::<Vec<_>>());
        if general.ellipsis || matches!(wanted[..], [Term::Rest(_)]) {
            return true;
        }
        let known = self.meanings.len();
        let fits = |this: &mut Self, given: &[&Term]| {
            this.meanings.truncate(known);
            wanted.len() == given.len() && wanted.iter().zip(given).all(|(a, b)| this.term(a, b))
        };
        fits(self, &given)
            || general.commutative && given.len() >= 2 && {
                given.swap(0, 1);
                fits(self, &given)
            }
    }

    fn term(&mut self, general: &Term, special: &Term) -> bool {
        match (general, special) {
            (Term::Var(a, _), Term::Var(b, _)) | (Term::Rest(a), Term::Rest(b)) => self.bind(*a, *b),
            (Term::Var(a, _), Term::Apply(b)) => self.bind(*a, b.slot),
            (Term::Apply(a), Term::Apply(b)) => self.bind(a.slot, b.slot) && self.apply(a, b),
            _ => false,
        }
    }

    fn bind(&mut self, general: Slot, special: Slot) -> bool {
        let is_consistent = self.known(general).is_none_or(|known| *known == Meaning::Slot(special));
        self.meanings.push((general, Meaning::Slot(special)));
        is_consistent
    }

    fn known(&self, slot: Slot) -> Option<&Meaning> {
        self.meanings.iter().find(|(known, _)| *known == slot).map(|(_, meaning)| meaning)
    }

    fn meaning(&self, special: &Expr) -> Meaning {
        match special.kind {
            ExprKind::Var(slot) | ExprKind::Bind(slot) => Meaning::Slot(slot),
            _ => Meaning::Text(self.later.excerpt(special.span)),
        }
    }

    /// Whether the two expressions are one, once the earlier rule's names are replaced by their meanings.
    fn same(&self, general: &Expr, special: &Expr) -> bool {
        use ExprKind::*;
        let same_head = match (&general.kind, &special.kind) {
            (Var(slot), _) => return self.known(*slot) == Some(&self.meaning(special)),
            (Literal(_), Literal(_)) => self.earlier.excerpt(general.span) == self.later.excerpt(special.span),
            (Unary(a, _), Unary(b, _)) | (Binary(a, _), Binary(b, _)) => a == b,
            (ToInt(a, _), ToInt(b, _)) => a == b,
            (Call(a, _), Call(b, _)) => a.name == b.name,
            _ => false,
        };
        let (ours, theirs) = (general.children(), special.children());
        same_head && ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| self.same(a, b))
    }
}
