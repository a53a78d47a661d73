//! What a rule's text mentions, which tells a search where to look.

use stepfold_rules::{Apply, Expr, ExprKind, Rule, Term, Value};

/// The ops of the pattern, parents first.
pub(crate) fn pattern_ops(rule: &Rule) -> Vec<&Apply> {
    let mut found = vec![&rule.pattern];
    rule.pattern.children().for_each(|child| found.extend(ops_in(child)));
    found
}

pub fn ops_in(term: &Term) -> Vec<&Apply> {
    let mut found = Vec::new();
    term.walk(&mut |term| found.extend(if let Term::Apply(apply) = term { Some(&**apply) } else { None }));
    found
}

/// The ops of both sides.
pub fn ops(rule: &Rule) -> Vec<&Apply> {
    [pattern_ops(rule), ops_in(&rule.result)].concat()
}

/// Every expression and subexpression.
pub fn expressions(rule: &Rule) -> Vec<&Expr> {
    let mut found: Vec<&Expr> = rule.guards.iter().collect();
    found.extend(ops(rule).into_iter().flat_map(|apply| &apply.parts).map(|(_, expr)| expr));
    rule.result.walk(&mut |term| {
        if let Term::Expr(expr) | Term::Each(_, expr, _) = term {
            found.push(expr);
        }
    });
    let mut next = 0;
    while let Some(&expr) = found.get(next) {
        found.extend(expr.children());
        next += 1;
    }
    found
}

pub fn literals(rule: &Rule) -> impl Iterator<Item = &Value> {
    expressions(rule)
        .into_iter()
        .filter_map(|expr| if let ExprKind::Literal(it) = &expr.kind { Some(it) } else { None })
}

/// Each call's name and arguments.
pub fn calls(rule: &Rule) -> impl Iterator<Item = (&'static str, &[Expr])> {
    expressions(rule).into_iter().filter_map(|expr| match &expr.kind {
        ExprKind::Call(helper, args) => Some((helper.name, &args[..])),
        _ => None,
    })
}

/// Whether a named subterm holds itself, however indirectly. No program of straight lines has that form.
pub(crate) fn is_circular(rule: &Rule) -> bool {
    let mut waiting = ops(rule);
    loop {
        let is_waiting = |term: &Term| match term {
            Term::Var(slot, _) => waiting.iter().any(|apply| apply.slot == *slot),
            Term::Apply(inner) => waiting.iter().any(|apply| apply.slot == inner.slot),
            _ => false,
        };
        let still: Vec<&Apply> = waiting.iter().copied().filter(|apply| apply.children().any(is_waiting)).collect();
        if still.len() == waiting.len() {
            return !still.is_empty();
        }
        waiting = still;
    }
}
