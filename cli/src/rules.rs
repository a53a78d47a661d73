//! The arguments that name a set of rules.

use std::io::Write;
use std::path::Path;

use stepfold_base::diagnostic::{counted, did_you_mean, listed};
use stepfold_protocol::rewriting::ListSets;
use stepfold_protocol::{GetCoverage, Rules};
use stepfold_session::{Engine, Handler};

use crate::go_rules;
use crate::input::{Document, STANDARD_INPUT};
use crate::report::{Failure, Outcome};

pub struct RuleFile {
    pub document: Document,
    /// How a request names it.
    pub rules: Rules,
}

impl RuleFile {
    /// A built-in set, one of Go's own files, or a file of the user's.
    pub fn open(engine: &mut Engine, name: &str) -> Outcome<RuleFile> {
        let sets = ListSets {}.answer(engine)?.sets;
        if let Some(set) = sets.iter().find(|set| set.name == name) {
            let document = Document::new(engine, name, set.text.as_str().into());
            return Ok(RuleFile { document, rules: Rules::BuiltIn(name.to_owned()) });
        }
        let document = if go_rules::is_named(engine, name) {
            go_rules::open(engine, name)?
        } else if name == STANDARD_INPUT || name.contains(['.', '/']) || Path::new(name).is_file() {
            Document::open(engine, name)?
        } else {
            let names = || sets.iter().map(|set| set.name.as_str());
            let hint = Some(did_you_mean(name, names())).filter(|hint| !hint.is_empty());
            let hint = hint.unwrap_or_else(|| format!(" Choose {}.", listed(names(), "or")));
            return Err(Failure::new(format!("There is no built-in rule set named {name:?}.{hint}")));
        };
        Ok(RuleFile { rules: Rules::Own(document.source()), document })
    }

    /// Lists the helpers that are missing, and ends with the share of the rules, as written, that need none of them.
    pub fn tell_coverage(self, engine: &mut Engine, out: &mut dyn Write) -> Outcome {
        let name = &self.document.name;
        let coverage = GetCoverage { rules: self.rules }.answer(engine);
        let coverage = coverage.map_err(|failure| self.document.blame(&failure.errors))?;
        if coverage.written == 0 {
            return Err(Failure::new(format!("{name} holds no rules.")));
        }
        for (helper, lines) in coverage.missing {
            let plural = if lines.len() == 1 { "" } else { "s" };
            writeln!(out, "Unsupported: {helper}, on line{plural} {}", listed(lines, "and"))?;
        }
        writeln!(out, "{name}: {} of {} can run.", coverage.supported, counted(coverage.written, "rule"))?;
        // Rounded down, so that 100% means all.
        let tenths = coverage.supported * 1000 / coverage.written;
        Ok(writeln!(out, "{}.{}%", tenths / 10, tenths % 10)?)
    }
}

pub fn built_in_sets() -> String {
    let sets = ListSets {}.answer(&mut Engine::new()).map(|reply| reply.sets).unwrap_or_default();
    let lines: String = sets.iter().map(|set| format!("\n  {:<16} {}", set.name, set.summary)).collect();
    format!("Built-in sets:{lines}")
}
