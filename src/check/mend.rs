//! Looks for one more guard, or one more assumption, under which a refuted rule passes.

use super::tensor::SearchHints;
use super::{Checker, Counterexample, Effort, Verdict};
use stepfold_rules::{Assumption, Rule};

#[derive(Clone, Debug)]
pub struct Mend {
    /// `&& c < 31`, or `// assumes: no NaN`.
    pub addition: String,
    /// What to insert in the text, and at which byte.
    pub insertion: (usize, String),
    /// Of the mended rule: proved or tested.
    pub verdict: Verdict,
}

pub fn find(
    checker: &Checker,
    rule: &Rule,
    example: &Counterexample,
    effort: Effort,
    hints: &SearchHints,
) -> Option<Mend> {
    let source = checker.text.get(rule.span.range())?;
    let guards = checker.verifier.candidate_guards(example);
    let assumptions = checker.verifier.candidate_assumptions(example.kind);
    let declared = heading(|it| rule.assumes.contains(it));
    let guarded = guards.into_iter().filter_map(|guard| {
        let (at, added) = rule.guard_insertion(source, &guard)?;
        Some((format!("{declared}{}{added}{}", &source[..at], &source[at..]), (rule.span.start + at, added)))
    });
    let line_start = checker.text[..rule.span.start].rfind('\n').map_or(0, |end| end + 1);
    let added = assumptions.into_iter().map(|more| heading(|it| more.contains(it) && !rule.assumes.contains(it)));
    let assuming =
        added.filter(|line| !line.is_empty()).map(|line| (format!("{declared}{line}{source}"), (line_start, line)));
    // An assumption keeps more of a rule that fails only mildly, and a guard is the firmer cure for a grave fault.
    let mut candidates: Vec<_> = guarded.chain(assuming).collect();
    candidates.sort_by_key(|(_, (_, added))| added.starts_with("//") == example.kind.is_grave());
    candidates.into_iter().find_map(|(text, insertion)| {
        let (mended, problems) = Checker::new(&checker.set.name, &text, checker.verifier);
        if !problems.is_empty() {
            return None;
        }
        let passes = |effort| {
            let verdict = mended.follow(0, Effort { mends: false, ..effort }, hints.clone())?.verdict;
            matches!(verdict, Verdict::Proved(_) | Verdict::Tested { .. }).then_some(verdict)
        };
        let verdict = passes(Effort::GLANCE).and_then(|_| passes(effort))?;
        Some(Mend { addition: insertion.1.trim().to_owned(), insertion, verdict })
    })
}

/// The comment that declares these assumptions, if there are any.
fn heading(is_assumed: impl Fn(&Assumption) -> bool) -> String {
    let names = Vec::from_iter(Assumption::ALL.into_iter().filter(is_assumed).map(Assumption::name));
    if names.is_empty() { String::new() } else { format!("// assumes: {}\n", names.join(", ")) }
}
