//! `stepfold check`: a verdict on each rule.

use std::io::{self, IsTerminal, Write};

use clap::Args;
use stepfold_base::diagnostic::counted;

use stepfold_protocol::check::{CheckRule, Checked, Judged, OpenCheck};
use stepfold_session::{Engine, Handler};

use crate::report::{Failure, Outcome};
use crate::rules::{RuleFile, built_in_sets};

const VERDICTS: [&str; 5] = ["proved", "tested", "refuted", "vacuous", "unsupported"];

#[derive(Args)]
#[command(after_help = built_in_sets())]
pub struct Check {
    /// A built-in set or a file of rules. A name such as AMD64.rules tells the target of Go's rules
    #[arg(value_name = "SET|FILE")]
    rules: String,
    /// Print the verdicts as the `check` request gives them
    #[arg(long)]
    json: bool,
    /// Search less, and offer no mends
    #[arg(long)]
    quick: bool,
    /// Also say how each verdict was reached
    #[arg(short, long)]
    verbose: bool,
    /// Check only the rules whose `=>` is on these lines
    #[arg(long, value_name = "LINE", value_delimiter = ',')]
    lines: Vec<usize>,
}

impl Check {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let engine = &mut Engine::new();
        let RuleFile { document, rules } = RuleFile::open(engine, &self.rules)?;
        let name = &document.name;
        let listing = OpenCheck { session: String::new(), rules }.answer(engine)?;
        if !listing.problems.is_empty() {
            return Err(document.blame(&listing.problems));
        }
        let lines = listing.rules.iter().map(|rule| rule.line).enumerate();
        let wanted: Vec<(usize, usize)> =
            lines.filter(|(_, line)| self.lines.is_empty() || self.lines.contains(line)).collect();
        if wanted.is_empty() {
            return Err(Failure::new(format!(
                "{name} has no rule{}.",
                if self.lines.is_empty() { "" } else { " on those lines" }
            )));
        }
        let mut rules = Vec::new();
        for (done, &(index, line)) in wanted.iter().enumerate() {
            progress(&format!("Checking rule {} of {}, on line {line}", done + 1, wanted.len()));
            let judged = CheckRule { session: String::new(), index, quick: self.quick }.answer(engine)?;
            progress("");
            if !self.json {
                self.print(name, &judged, out)?;
            }
            rules.push(judged);
        }
        let count = |verdict| rules.iter().filter(|rule| rule.verdict == verdict).count();
        let refuted = count("refuted");
        if self.json {
            serde_json::to_writer(&mut *out, &Checked { rules }).map_err(io::Error::from)?;
            writeln!(out)?;
        } else {
            let tally = VERDICTS.map(|verdict| format!("{} {verdict}", count(verdict)));
            writeln!(out, "{}: {}.", counted(rules.len(), "rule"), tally.join(", "))?;
        }
        if refuted == 0 {
            Ok(())
        } else {
            Err(Failure::new(format!("The checker refuted {} of {name}.", counted(refuted, "rule"))))
        }
    }

    fn print(&self, file: &str, judged: &Judged, out: &mut dyn Write) -> io::Result<()> {
        let Judged { rule, verdict, summary, .. } = judged;
        writeln!(out, "{file}:{}: {}: {verdict}, {summary}", rule.line, rule.name)?;
        if let Some(example) = &judged.counterexample {
            writeln!(out, "    {}\n    {}", example.rule, example.sentence())?;
        }
        if let Some(mend) = &judged.mend {
            writeln!(out, "    With `{}` it is {}, {}.", mend.addition, mend.verdict, mend.summary)?;
        }
        for note in judged.notes.iter().filter(|_| self.verbose || judged.missing.is_some()) {
            writeln!(out, "    {note}")?;
        }
        for (assumption, example) in &judged.costs {
            writeln!(out, "    It assumes {assumption}. Without that, {}", example.sentence())?;
        }
        out.flush()
    }
}

/// Overwrites one line of a terminal. A log gets only the verdicts, each as it is reached.
fn progress(line: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[K{line}");
    }
}
