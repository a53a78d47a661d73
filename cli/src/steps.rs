//! What `stepfold rewrite` tells of its firings: their lines, and what their rules assume.

use std::collections::BTreeMap;
use std::io::{self, Write};

use stepfold_base::diagnostic::{counted, listed};
use stepfold_protocol::Firing;

use crate::report::tell;

/// Such as `log-of-softmax (simplify:137)`.
fn title(firing: &Firing) -> String {
    format!("{} ({}:{})", firing.rule, firing.set, firing.line)
}

/// A note for each rule that fired and that holds only under an assumption.
pub fn tell_assumptions(firings: &[Firing]) {
    let mut counts: BTreeMap<(&str, usize), (&Firing, usize)> = BTreeMap::new();
    for firing in firings.iter().filter(|firing| !firing.assumes.is_empty()) {
        counts.entry((&firing.set, firing.line)).or_insert((firing, 0)).1 += 1;
    }
    for (firing, count) in counts.into_values() {
        let assumptions = listed(&firing.assumes, "and");
        tell(format_args!("note: {} fired {}, and assumes {assumptions}.", title(firing), counted(count, "time")));
    }
}

pub fn tell_steps(firings: &[Firing], out: &mut dyn Write) -> io::Result<()> {
    for (at, firing) in firings.iter().enumerate() {
        let Some(explanation) = &firing.explanation else { continue };
        writeln!(out, "{}", format!("// {}. {} {}", at + 1, title(firing), explanation.why).trim_end())?;
        if !firing.assumes.is_empty() {
            writeln!(out, "//    It assumes {}.", listed(&firing.assumes, "and"))?;
        }
        explanation.removed.iter().try_for_each(|line| writeln!(out, "//  - {line}"))?;
        explanation.added.iter().try_for_each(|line| writeln!(out, "//  + {line}"))?;
        explanation.replaced.iter().try_for_each(|(old, new)| writeln!(out, "//    {old} is now {new}"))?;
        explanation.expression.iter().try_for_each(|expression| writeln!(out, "//    The program is {expression}"))?;
        if let Some(cost) = explanation.cost.filter(|cost| cost.before != cost.after) {
            writeln!(out, "//    Its cost goes from {} to {}.", cost.before, cost.after)?;
        }
    }
    Ok(())
}
