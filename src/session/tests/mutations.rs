//! Breaks the built-in rules in small ways, and counts how many of the breaks the checker finds.

use crate::languages::{built_in_sets, frontend};
use stepfold_base::diagnostic::Span;
use stepfold_base::random::Random;
use stepfold_check::{Checker, Effort, Verdict, mentions};
use stepfold_rules::{BuiltIn, ExprKind, Rule, Term, Value, parse};

/// Mutants that mean what their rule does, one a line, each under a comment that says why. Model-labelled.
const HARMLESS: &str = include_str!("harmless-mutants.txt");

fn replaced(text: &str, span: Span, with: &str) -> String {
    format!("{}{with}{}", &text[..span.start], &text[span.end..])
}

/// Every way to swap two operands of the result, to add 1 to a number, and to drop a guard.
fn mutants(rule: &Rule, text: &str) -> Vec<String> {
    let span = |term: &Term| match term {
        Term::Var(_, span) => Some(*span),
        Term::Apply(apply) => Some(apply.span),
        Term::Expr(expr) => Some(expr.span),
        _ => None,
    };
    let mut found = Vec::new();
    for apply in mentions::ops_in(&rule.result).into_iter().filter(|apply| !apply.commutative) {
        if let [.., a, b] = &apply.operands[..]
            && let (Some(a), Some(b)) = (span(a), span(b))
        {
            found.push(replaced(&replaced(text, b, &text[a.range()]), a, &text[b.range()]));
        }
    }
    for expr in mentions::expressions(rule) {
        if let ExprKind::Literal(number @ (Value::Int(..) | Value::Float(..))) = &expr.kind {
            found.extend(number.as_float().ok().map(|x| replaced(text, expr.span, &(x + 1.0).to_string())));
        }
    }
    found.extend(rule.guards.iter().map(|guard| replaced(text, guard.span, "true")));
    found.retain(|mutant| mutant != text);
    found
}

/// For one rule in `thinning`, a mutant's set, its assumptions as a comment, and its text.
fn population(thinning: usize) -> Vec<(&'static BuiltIn, String, String)> {
    let mut found = Vec::new();
    for set in built_in_sets() {
        for written in set.rules().written() {
            // A rule's own text seeds its mutation, so that editing one rule leaves the other mutants alone.
            let seed =
                written[0].text().bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
            let mut random = Random::new(seed);
            let rule = &written[random.below(written.len())];
            if !random.one_in(thinning) {
                continue;
            }
            let assumes: Vec<&str> = rule.assumes.iter().map(|it| it.name()).collect();
            let heading =
                if assumes.is_empty() { String::new() } else { format!("// assumes: {}\n", assumes.join(", ")) };
            let text = rule.text();
            let mut all = mutants(&parse(set.name, &text, set.language).0.rules[0], &text);
            all.retain(|mutant| parse(set.name, mutant, set.language).1.is_empty());
            found.extend((!all.is_empty()).then(|| (set, heading, random.pick(&all))));
        }
    }
    found
}

fn assert_most_are_refuted(thinning: usize) {
    let (mut refuted, mut missed, mut wrongly_labelled) = (0, Vec::new(), Vec::new());
    for (set, heading, mutant) in population(thinning) {
        let (is_harmless, source) = (HARMLESS.lines().any(|line| line == mutant), heading + &mutant);
        let checker = Checker::new(set.name, &source, frontend(set.language)).0;
        match checker.check(0, Effort::QUICK).unwrap().verdict {
            Verdict::Refuted(_) if is_harmless => wrongly_labelled.push(mutant),
            Verdict::Refuted(_) => refuted += 1,
            Verdict::Tested { .. } if !is_harmless => missed.push(mutant),
            // A mutant that is proved, that cannot fire or whose result is ill-typed changes no answer.
            _ => {}
        }
    }
    println!("{refuted} refuted, {} missed:\n{}", missed.len(), missed.join("\n"));
    assert_eq!(wrongly_labelled, [""; 0]);
    assert!(refuted >= 20 && missed.len() * 19 <= refuted);
}

#[test]
fn of_a_sample_of_harmful_mutants_95_percent_are_refuted() {
    assert_most_are_refuted(16);
}

#[test]
#[ignore = "takes minutes unless it is optimised"]
fn of_all_harmful_mutants_95_percent_are_refuted() {
    assert_most_are_refuted(1);
}
