//! Why a run of the rules ends.

use super::Rewriter;
use stepfold_base::diagnostic::{counted, listed};
use stepfold_base::limits::{MAX_FIRINGS, MAX_NODES, MAX_SWEEPS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    FixedPoint,
    /// The program is again what it was after `since` steps.
    Cycle {
        since: usize,
    },
    TooManyFirings,
    TooManyNodes,
    TooManySweeps,
    TooMuchWork,
    OutOfMemory,
    Cancelled,
}

impl Rewriter {
    /// Why the run ended, as a sentence.
    pub fn explain(&self, stop: Stop) -> String {
        let culprits = |since: usize| {
            let mut names: Vec<String> = Vec::new();
            for rule in self.steps.iter().skip(since).map(|step| self.rule(step.rule)) {
                let name = format!("{} (line {})", rule.name, rule.line);
                if !names.contains(&name) && names.len() < 8 {
                    names.push(name);
                }
            }
            listed(names, "and")
        };
        let endless = |what: String| {
            let last = culprits(self.steps.len().saturating_sub(8));
            format!("Stopped at the limit of {what}. The last steps came from {last}: add a condition that ends them.")
        };
        match stop {
            Stop::FixedPoint => "No rule applies any more.".to_owned(),
            Stop::Cycle { since } => format!(
                "The rules loop: {} of {} led back to the program after step {since}. \
                 Switch a rule off or add a condition.",
                counted(self.steps.len() - since, "firing"),
                culprits(since)
            ),
            Stop::Cancelled => "The rewrite was cancelled.".to_owned(),
            Stop::TooManyFirings => endless(counted(MAX_FIRINGS, "firing")),
            Stop::TooManyNodes => endless(counted(2 * MAX_NODES, "node") + ", removed ones included"),
            Stop::TooManySweeps => endless(format!("{MAX_SWEEPS} sweeps over the program")),
            Stop::OutOfMemory => endless("memory".to_owned()),
            Stop::TooMuchWork if self.steps.is_empty() => {
                "Stopped at the limit of work for a program of this size. Use fewer rules or shorter lists.".to_owned()
            }
            Stop::TooMuchWork => endless("work for a program of this size".to_owned()),
        }
    }
}
