//! The `rewrite` call: rule sets run on a program, each to its fixed point.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::program::Program;
use super::{Engine, Handler};
use crate::{explanation, languages};
use base64::Engine as _;
use stepfold_base::budget::check_room;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_formats::expression::Writer;
use stepfold_formats::mlir::print_without_weights;
use stepfold_formats::onnx;
use stepfold_formats::program::ReadOptions;
use stepfold_go as go;
use stepfold_ir::{Graph, Language};
use stepfold_protocol::rewriting::Cost;
use stepfold_protocol::{Coverage, Failure, Firing, GetCoverage, Problem, Rewrite, Rewritten, Rules, utf16_offset};
use stepfold_rules::{Fault, Note, Rewriter, RuleLanguage, RuleSet, Stop};

const RUNAWAY_STEPS_LISTED: usize = 10_000;
/// What a [`Firing`] takes in memory as a JSON object.
const FIRING_BYTES: u64 = 1024;

/// The sets that were parsed last. Parsing one of Go's files takes far longer than lowering a function with it.
#[derive(Default)]
pub(super) struct RecentRules(RefCell<VecDeque<(String, Rc<RuleSet>)>>);

impl RecentRules {
    const KEPT: usize = 8;

    /// A span of a set's text in UTF-16 units, while the set is among the recent ones.
    fn range_in(&self, set: &Rc<RuleSet>, span: Span) -> Option<(usize, usize)> {
        let recent = self.0.borrow();
        let (text, _) = recent.iter().find(|(_, known)| Rc::ptr_eq(known, set))?;
        Some((utf16_offset(text, span.start), utf16_offset(text, span.end)))
    }

    fn parse(&self, name: &str, text: &str, language: &'static dyn RuleLanguage) -> Result<Rc<RuleSet>, Failure> {
        let mut recent = self.0.borrow_mut();
        let same = |(known, set): &&(String, Rc<RuleSet>)| {
            (&*set.name, set.language.name(), &**known) == (name, language.name(), text)
        };
        if let Some((_, set)) = recent.iter().find(same) {
            return Ok(Rc::clone(set));
        }
        let (set, problems) = stepfold_rules::parse(name, text, language);
        if !problems.is_empty() {
            let mut failure = Failure::in_text(text, problems);
            failure.errors.iter_mut().for_each(|problem| problem.file = Some(name.to_owned()));
            return Err(failure);
        }
        recent.truncate(Self::KEPT - 1);
        recent.push_front((text.to_owned(), Rc::new(set)));
        Ok(Rc::clone(&recent[0].1))
    }
}

/// `program` is the language of the program that the rules are for, if there is one.
pub fn read_rules(
    rules: &Rules,
    engine: &Engine,
    program: Option<&'static dyn Language>,
) -> Result<Rc<RuleSet>, Failure> {
    let set = parse_rules(rules, engine, program).map_err(|failure| failure.in_field("rules"))?;
    let Some(program) = program.filter(|program| !program.admits(set.language)) else { return Ok(set) };
    let [rules_noun, program_noun] = [set.language, program].map(|language| languages::frontend(language).noun());
    let (rules_are_for, program_is) = if rules_noun == program_noun {
        (set.language.name().to_owned(), format!("already lowered for {}", program.name()))
    } else {
        (format!("{rules_noun}s"), format!("a {program_noun}"))
    };
    let message = format!("The rules in {} are for {rules_are_for}, but this program is {program_is}.", set.name);
    Err(Failure::new(message).in_field("rules"))
}

fn parse_rules(rules: &Rules, engine: &Engine, program: Option<&'static dyn Language>) -> Result<Rc<RuleSet>, Failure> {
    let source = match rules {
        Rules::BuiltIn(name) => {
            let set = languages::built_in(name)?;
            return engine.recent_rules.parse(set.name, set.text, set.language);
        }
        Rules::Own(source) => source,
    };
    let content = engine.content(source)?;
    let text = &*stepfold_formats::text_of(&content);
    let name = source.name.as_deref().unwrap_or("rules");
    engine.recent_rules.parse(name, text, languages::language_of(name, text, program))
}

impl Handler for Rewrite {
    fn answer(self, engine: &mut Engine) -> Result<Rewritten, Failure> {
        let options = ReadOptions { fetch: self.fetch, pass: self.pass };
        let graph = Program::read(engine, &self.program, &options, &[])?.graph;
        let (mut sets, mut language) = (Vec::new(), graph.language);
        for rules in &self.rules {
            let set = read_rules(rules, engine, Some(language))?;
            language = language.after(set.language);
            sets.push(set);
        }
        let content = engine.content(&self.program)?;
        let is_expression = languages::Format::of(&content) == languages::Format::EXPRESSION;
        let writer = is_expression.then(|| Writer::new(&stepfold_formats::text_of(&content), &graph));
        let first_cost = languages::cost(&graph);
        let mut rewriter = Rewriter::new(graph, sets);
        let stop = rewriter.run();
        let firing = |step: &stepfold_rules::Step| {
            let rule = rewriter.rule(step.rule);
            Firing {
                rule: rule.name.to_string(),
                line: rule.line,
                set: rewriter.sets()[step.rule.set].name.clone(),
                assumes: rule.assumes.iter().map(ToString::to_string).collect(),
                explanation: None,
            }
        };
        let is_runaway = !matches!(stop, Stop::FixedPoint | Stop::Cycle { .. });
        let steps = rewriter.steps().iter().take(if is_runaway { RUNAWAY_STEPS_LISTED } else { usize::MAX });
        check_room(steps.len() as u64 * FIRING_BYTES, "list the steps")?;
        let mut steps: Vec<Firing> = steps.map(firing).collect();
        if self.explain {
            explanation::explain(&mut rewriter, &mut steps, writer.as_ref());
        }
        let graph = rewriter.graph();
        let mut warnings: Vec<Problem> = rewriter.notes().iter().map(|note| warning(engine, &rewriter, note)).collect();
        let mut file = None;
        if let Some(to) = &self.to {
            engine.put_blob(to, onnx::write(graph)?);
        } else if onnx::is_model(graph) && !self.listing {
            match in_base64(graph) {
                Ok(encoded) => file = Some(encoded),
                Err(refusal) => warnings.extend(Failure::from(refusal).errors),
            }
        }
        let is_listing = self.listing && language.is_tensor();
        Ok(Rewritten {
            program: if is_listing { print_without_weights(graph) } else { languages::print(graph) }.text,
            file,
            expression: writer.and_then(|writer| writer.write(rewriter.graph())),
            cost: Cost { before: first_cost, after: languages::cost(rewriter.graph()) },
            steps,
            terms: (!language.is_tensor()).then(|| go::terms(rewriter.graph()).ok()).flatten(),
            stopped: (stop != Stop::FixedPoint).then(|| rewriter.explain(stop)),
            warnings,
        })
    }
}

fn in_base64(graph: &Graph) -> Result<String, Diagnostic> {
    let file = onnx::write(graph)?;
    check_room(3 * file.len() as u64, "put the model in a reply")?;
    Ok(base64::engine::general_purpose::STANDARD.encode(file))
}

fn warning(engine: &Engine, rewriter: &Rewriter, note: &Note) -> Problem {
    let rule = rewriter.rule(note.rule);
    let outcome = match note.fault {
        Fault::Invalid(_) | Fault::Misshapen(_) => "is faulty",
        Fault::Unknown(_) | Fault::Missing(_) => "was skipped",
    };
    Problem {
        message: format!("The rule {} matched, but {outcome}: {}.", rule.name, note.fault),
        field: Some(rewriter.sets()[note.rule.set].name.clone()),
        line: Some(rule.line),
        range: engine.recent_rules.range_in(&rewriter.sets()[note.rule.set], rule.span),
        ..Problem::default()
    }
}

impl Handler for GetCoverage {
    fn answer(self, engine: &mut Engine) -> Result<Coverage, Failure> {
        let mut coverage = Coverage::default();
        for expansions in read_rules(&self.rules, engine, None)?.written() {
            let missing: BTreeSet<&str> =
                expansions.iter().flat_map(|rule| &rule.missing).map(|name| &**name).collect();
            coverage.written += 1;
            coverage.supported += usize::from(missing.is_empty());
            for helper in missing {
                coverage.missing.entry(helper.to_owned()).or_default().push(expansions[0].line);
            }
        }
        Ok(coverage)
    }
}
