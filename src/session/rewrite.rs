//! The `rewrite` call: rule sets run on a program, each to its fixed point.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::program::Program;
use super::{Engine, Handler};
use stepfold_base::budget::check_room;
use stepfold_formats::go;
use stepfold_formats::program::{self, ReadOptions};
use stepfold_ir::Language;
use stepfold_ir::go::Target;
use stepfold_protocol::{Failure, Firing, Problem, Rewrite, Rewritten, Rules};
use stepfold_rules::{Fault, Note, Rewriter, RuleSet, Stop};

const RUNAWAY_STEPS_LISTED: usize = 10_000;
/// What a [`Firing`] takes in memory as a JSON object.
const FIRING_BYTES: u64 = 1024;

/// The sets that were parsed last. Parsing one of Go's files takes far longer than lowering a function with it.
#[derive(Default)]
pub(super) struct RecentRules(RefCell<VecDeque<(String, Rc<RuleSet>)>>);

impl RecentRules {
    const KEPT: usize = 8;

    fn parse(&self, name: &str, text: &str, language: Language) -> Result<Rc<RuleSet>, Failure> {
        let mut recent = self.0.borrow_mut();
        let same =
            |(known, set): &&(String, Rc<RuleSet>)| (&*set.name, set.language, &**known) == (name, language, text);
        if let Some((_, set)) = recent.iter().find(same) {
            return Ok(Rc::clone(set));
        }
        let (set, problems) = stepfold_rules::parse(name, text, language);
        if !problems.is_empty() {
            return Err(Failure::in_text(text, problems));
        }
        recent.truncate(Self::KEPT - 1);
        recent.push_front((text.to_owned(), Rc::new(set)));
        Ok(Rc::clone(&recent[0].1))
    }
}

/// `program` is the language of the program that the rules are for, if there is one.
pub fn read_rules(rules: &Rules, engine: &Engine, program: Option<Language>) -> Result<Rc<RuleSet>, Failure> {
    let set = parse_rules(rules, engine, program).map_err(|failure| failure.in_field("rules"))?;
    let (rules_are_for, program_is) = match (set.language, program) {
        (Language::Tensor, Some(Language::Go(_))) => ("tensor programs".to_owned(), "a Go function".to_owned()),
        (Language::Go(_), Some(Language::Tensor)) => ("Go functions".to_owned(), "a tensor program".to_owned()),
        (Language::Go(ours), Some(Language::Go(its))) if ours != its && ![ours, its].contains(&Target::Generic) => {
            (ours.to_string(), format!("already lowered for {its}"))
        }
        _ => return Ok(set),
    };
    let message = format!("The rules in {} are for {rules_are_for}, but this program is {program_is}.", set.name);
    Err(Failure::new(message).in_field("rules"))
}

fn parse_rules(rules: &Rules, engine: &Engine, program: Option<Language>) -> Result<Rc<RuleSet>, Failure> {
    let source = match rules {
        Rules::BuiltIn(name) => {
            let set = stepfold_rules::built_in(name)?;
            return engine.recent_rules.parse(set.name, set.text, set.language);
        }
        Rules::Own(source) => source,
    };
    let content = engine.content(source)?;
    let text = &*stepfold_formats::text_of(&content);
    let name = source.name.as_deref().unwrap_or("rules");
    engine.recent_rules.parse(name, text, stepfold_rules::language_of(name, text, program))
}

impl Handler for Rewrite {
    fn answer(self, engine: &mut Engine) -> Result<Rewritten, Failure> {
        let options = ReadOptions { fetch: self.fetch, pass: self.pass };
        let graph = Program::read(engine, &self.program, &options, &[])?.graph;
        let (mut sets, mut language) = (Vec::new(), graph.language);
        for rules in &self.rules {
            let set = read_rules(rules, engine, Some(language))?;
            if language == Language::Go(Target::Generic) {
                language = set.language;
            }
            sets.push(set);
        }
        let mut rewriter = Rewriter::new(graph, sets);
        let stop = rewriter.run();
        let firing = |step: &stepfold_rules::Step| {
            let rule = rewriter.rule(step.rule);
            Firing {
                rule: rule.name.to_string(),
                line: rule.line,
                set: rewriter.sets()[step.rule.set].name.clone(),
                assumes: rule.assumes.iter().map(ToString::to_string).collect(),
            }
        };
        let is_runaway = !matches!(stop, Stop::FixedPoint | Stop::Cycle { .. });
        let steps = rewriter.steps().iter().take(if is_runaway { RUNAWAY_STEPS_LISTED } else { usize::MAX });
        check_room(steps.len() as u64 * FIRING_BYTES, "list the steps")?;
        Ok(Rewritten {
            program: program::print(rewriter.graph()).text,
            steps: steps.map(firing).collect(),
            terms: (language != Language::Tensor).then(|| go::terms(rewriter.graph()).ok()).flatten(),
            stopped: (stop != Stop::FixedPoint).then(|| rewriter.explain(stop)),
            warnings: rewriter.notes().iter().map(|note| warning(&rewriter, note)).collect(),
        })
    }
}

fn warning(rewriter: &Rewriter, note: &Note) -> Problem {
    let rule = rewriter.rule(note.rule);
    let outcome = match note.fault {
        Fault::Invalid(_) | Fault::Misshapen(_) => "is faulty",
        Fault::Unknown(_) | Fault::Missing(_) => "was skipped",
    };
    Problem {
        message: format!("The rule {} matched, but {outcome}: {}.", rule.name, note.fault),
        field: Some(rewriter.sets()[note.rule.set].name.clone()),
        line: Some(rule.line),
        ..Problem::default()
    }
}
