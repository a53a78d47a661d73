//! Breaks the built-in rules in small ways, and counts how many of the breaks the checker finds.

use super::*;
use crate::check::mentions;
use crate::diagnostic::Span;
use crate::rules::{ExprKind, Rule, Term, Value};
use crate::tensor::Random;

/// Mutants that mean what their rule does, one a line, each under a comment that says why. Model-labelled.
const HARMLESS: &str = include_str!("harmless-mutants.txt");
/// One rule in this many is mutated.
const THINNING: usize = 16;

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

#[test]
fn nine_in_ten_harmful_mutants_are_refuted() {
    let (mut refuted, mut missed) = (0, Vec::new());
    for set in BUILT_IN {
        for written in set.rules().written() {
            // A rule's own text seeds its mutation, so that editing one rule leaves the other mutants alone.
            let mut random = Random::new(
                written[0].text().bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(31).wrapping_add(byte.into())),
            );
            let (rule, is_chosen) = (&written[random.below(written.len())], random.one_in(THINNING));
            let assumes: Vec<&str> = rule.assumes.iter().map(|it| it.name()).collect();
            let heading =
                if assumes.is_empty() { String::new() } else { format!("// assumes: {}\n", assumes.join(", ")) };
            let read =
                |text: &str| Some(parse(set.name, text, set.language)).filter(|(_, problems)| problems.is_empty());
            let text = rule.text();
            let mut all = mutants(&read(&text).unwrap().0.rules[0], &text);
            all.retain(|mutant| read(mutant).is_some());
            if !is_chosen || all.is_empty() {
                continue;
            }
            let mutant = random.pick(&all);
            if HARMLESS.lines().any(|line| line == mutant) {
                continue;
            }
            let source = heading + &mutant;
            match Checker::new(read(&source).unwrap().0, &source).check(0, Effort::QUICK).unwrap().verdict {
                Verdict::Refuted(_) => refuted += 1,
                Verdict::Tested { .. } => missed.push(mutant),
                // A mutant that is proved, that cannot fire or whose result is ill-typed changes no answer.
                _ => {}
            }
        }
    }
    println!("{refuted} refuted, {} missed", missed.len());
    // The sample is so small that each miss costs three points.
    assert!(refuted >= 15 && missed.len() * 9 <= refuted, "{refuted} refuted; missed:\n{}", missed.join("\n"));
}
