//! Runs a lesson's examples through the workspaces' own calls, so that a question and its steps cannot disagree.

use std::collections::BTreeMap;

use super::rule;
use crate::languages;
use crate::reduce::{form_of_fields, input_named, values_of_form};
use crate::rewriting::Outcome;
use crate::trace::{self, Ending};
use crate::{Engine, Handler, rewriting};
use stepfold_base::diagnostic::listed;
use stepfold_lessons::{Fault, Lab, Value};
use stepfold_protocol::check::Check;
use stepfold_protocol::lessons::{Brief, Example, Setup, Task, Workspace};
use stepfold_protocol::reduce::{Form, Library, TranslateForm, attr_field, input_field};
use stepfold_protocol::rewriting::{Open, SetSource};
use stepfold_protocol::trace::{GivenInput, OpenTrace};
use stepfold_protocol::{Failure, Problem, Rules, Source};
use stepfold_tensor::{DType, Scalar, Tensor};

const TRACE: &str = "trace";

type Values = Vec<(String, Value)>;

pub(super) fn example_of(setup: &Setup) -> Result<Example, Fault> {
    match setup.workspace {
        Workspace::Reduce => form(setup).and_then(|form| translated(form, setup)).map(Example::Reduce),
        Workspace::Trace => {
            let library = others(setup, &[]).find(|field| field.1 == "library");
            if let Some((at, ..)) = library.filter(|field| !["NumPy", "PyTorch"].contains(&field.2)) {
                return Err(fault(Some(at), "Write NumPy or PyTorch as the library."));
            }
            let inputs = others(setup, &["trace", "library"]).map(|(_, name, text)| (name.to_owned(), text.to_owned()));
            let spoken = setup.library.filter(|&library| library != Library::TensorFlow).map(Library::name);
            let library = library.map(|field| field.2).or(spoken).map(str::to_owned);
            Ok(Example::Trace { code: setup.text("trace").to_owned(), library, inputs: inputs.collect() })
        }
        Workspace::Rewrite => {
            let program = setup.text("program").to_owned();
            let prefix = if rewriting::is_go(&program) { "go:" } else { "" };
            let inputs = others(setup, &["program", "rules"])
                .map(|(_, name, text)| (format!("{prefix}{name}"), text.to_owned()));
            let sets = sets(setup)?.into_iter().map(|(_, set)| set).collect();
            Ok(Example::Rewrite { program, inputs: inputs.collect(), sets })
        }
        Workspace::Check => match others(setup, &["check"]).next() {
            Some((at, name, _)) => Err(fault(Some(at), format!("A rule is checked on every input, so remove {name}."))),
            None => Ok(Example::Check(setup.text("check").to_owned())),
        },
    }
}

/// An engine of the lesson's own, which keeps rule sets from one example to the next.
#[derive(Default)]
pub struct LessonRunner {
    engine: Engine,
    /// Whether exercises are tried on all their inputs. A learner need not wait for that.
    is_thorough: bool,
    /// By rule, since a variant may take many draws and a check is slow.
    verdicts: BTreeMap<String, String>,
    /// These are slow too.
    briefs: Vec<(Task, Brief)>,
    answers: Vec<(Task, String, bool)>,
}

impl Lab for LessonRunner {
    fn run(&mut self, setup: &Setup) -> Result<Values, Vec<Fault>> {
        match example_of(setup).map_err(|fault| vec![fault])? {
            Example::Check(rule) => self.check(&rule),
            Example::Reduce(form) => self.reduce(setup, &form),
            Example::Trace { code, library, inputs } => {
                let given = |(name, text)| GivenInput { name, source: Source::text(text), ..GivenInput::default() };
                let inputs = inputs.into_iter().map(given).collect();
                self.trace(
                    setup,
                    OpenTrace {
                        session: TRACE.to_owned(),
                        program: Source::text(code),
                        library,
                        inputs,
                        ..OpenTrace::default()
                    },
                )
            }
            Example::Rewrite { .. } => self.rewrite(setup),
        }
    }

    fn brief(&mut self, task: &Task) -> Result<Brief, Fault> {
        if let Some((_, brief)) = self.briefs.iter().find(|known| known.0 == *task) {
            return Ok(brief.clone());
        }
        let brief = if task.is_rule() { rule::brief } else { stepfold_lessons::brief }(task, self.is_thorough)?;
        self.briefs.push((task.clone(), brief.clone()));
        Ok(brief)
    }

    fn passes(&mut self, task: &Task, answer: &str) -> Result<bool, String> {
        if !self.is_thorough {
            return Ok(false);
        }
        if let Some(&(.., passes)) = self.answers.iter().find(|known| known.0 == *task && known.1 == answer) {
            return Ok(passes);
        }
        let passes = if task.is_rule() {
            rule::mark(task, answer).map(|marking| marking.standing.passes())
        } else {
            stepfold_lessons::passes(task, answer)
        };
        let passes = passes.map_err(|why| why.message)?;
        self.answers.push((task.clone(), answer.to_owned(), passes));
        Ok(passes)
    }
}

impl LessonRunner {
    pub fn new(is_thorough: bool) -> LessonRunner {
        LessonRunner { is_thorough, ..LessonRunner::default() }
    }

    fn reduce(&mut self, setup: &Setup, form: &Form) -> Result<Values, Vec<Fault>> {
        let fields: Vec<_> = others(setup, &["op"]).map(|(at, name, _)| (at, name, input_named(form, name))).collect();
        let (inputs, outputs) = values_of_form(form, &self.engine).map_err(|problems| {
            let blames = |field: &str, name: &str, input: Option<usize>| {
                field == name || field == attr_field(name) || input.is_some_and(|input| field == input_field(input))
            };
            let culprit = |field: &str| fields.iter().find(|each| blames(field, each.1, each.2)).map(|each| each.0);
            problems
                .iter()
                .map(|problem| placed(problem.field.as_deref().and_then(culprit), problem))
                .collect::<Vec<_>>()
        })?;
        let inputs = fields
            .iter()
            .filter_map(|&(_, name, input)| Some((name.to_owned(), Value::Tensor(inputs.get(input?)?.clone()))));
        Ok(inputs.chain(numbered("result", outputs)).collect())
    }

    fn trace(&mut self, setup: &Setup, open: OpenTrace) -> Result<Values, Vec<Fault>> {
        let at = |name: &str| setup.fields.iter().position(|field| field.0 == name);
        let in_code = |failure: Failure| all_placed(at("trace"), &failure.errors);
        let opened = open.answer(&mut self.engine).map_err(in_code)?;
        let mut faults = all_placed(at("trace"), &opened.problems);
        // A fault may be only that of the sample which stood in for a missing input.
        if faults.is_empty() || opened.inputs.iter().any(|input| at(&input.name).is_none()) {
            let names = Vec::from_iter(opened.inputs.iter().map(|input| input.name.as_str()));
            faults = unmatched_inputs(setup, &["trace", "library"], &names);
        }
        opened.inputs.iter().for_each(|input| faults.extend(all_placed(at(&input.name), &input.problems)));
        if !faults.is_empty() {
            return Err(faults);
        }
        let Ending { variables, outputs } = trace::ending(&mut self.engine, TRACE).map_err(in_code)?;
        let variables = variables.into_iter().map(|(name, tensor)| (name, Value::Tensor(tensor)));
        Ok(numbered("result", outputs).chain(variables).collect())
    }

    fn check(&mut self, rule: &str) -> Result<Values, Vec<Fault>> {
        if !self.verdicts.contains_key(rule) {
            let request = Check { rules: Rules::Own(Source::text(rule)), line: None, quick: false };
            let checked = request.answer(&mut self.engine).map_err(|failure| all_placed(Some(0), &failure.errors))?;
            let [judged] = &checked.rules[..] else {
                return Err(vec![fault(Some(0), "Give exactly one rule to check.")]);
            };
            self.verdicts.insert(rule.to_owned(), judged.verdict.clone());
        }
        Ok(vec![("verdict".to_owned(), Value::Text(self.verdicts[rule].clone()))])
    }

    /// The names of a program's inputs, and how its rewriting went.
    pub fn outcome(&mut self, setup: &Setup) -> Result<(Vec<String>, Outcome), Vec<Fault>> {
        let Example::Rewrite { program, inputs, sets: rules } = example_of(setup).map_err(|fault| vec![fault])? else {
            return Err(vec![fault(None, "This example has no program.")]);
        };
        let open = Open { program: Source::text(&program), inputs, rules, ..Open::default() };
        let at = |name: &str| setup.fields.iter().position(|field| field.0 == name);
        let opened = open.answer(&mut self.engine).map_err(|failure| all_placed(None, &failure.errors))?;
        let mut faults = all_placed(at("program"), &opened.program.problems);
        for ((field, _), report) in sets(setup).unwrap_or_default().into_iter().zip(&opened.sets) {
            faults.extend(all_placed(Some(field), &report.problems));
            faults
                .extend(report.is_skipped.then(|| fault(Some(field), "These rules are for another kind of program.")));
        }
        if opened.program.problems.is_empty() {
            let names = Vec::from_iter(opened.inputs.iter().map(|input| input.name.as_str()));
            faults.extend(unmatched_inputs(setup, &["program", "rules"], &names));
        }
        opened.inputs.iter().for_each(|input| faults.extend(all_placed(at(&input.name), &input.problems)));
        if !faults.is_empty() {
            return Err(faults);
        }
        let outcome =
            rewriting::outcome(&mut self.engine, "").map_err(|failure| all_placed(at("program"), &failure.errors))?;
        Ok((opened.inputs.into_iter().map(|input| input.name).collect(), outcome))
    }

    fn rewrite(&mut self, setup: &Setup) -> Result<Values, Vec<Fault>> {
        let (names, outcome) = self.outcome(setup)?;
        let cost = |cost: u64| Value::Tensor(Tensor::scalar(DType::Int64, Scalar::Int(cost.into())));
        let count = |count: usize| Value::Tensor(Tensor::scalar(DType::Int32, Scalar::Int(count as i128)));
        let facts = [
            ("firings", count(outcome.firings)),
            ("cost_before", cost(outcome.cost.before)),
            ("cost", cost(outcome.cost.after)),
            ("op_count", count(outcome.ops.len())),
            ("ops", Value::Text(if outcome.ops.is_empty() { "nothing".to_owned() } else { outcome.ops.join(", ") })),
            ("last_op", Value::Text(outcome.ops.last().map_or("nothing", String::as_str).to_owned())),
        ];
        let inputs = names.into_iter().zip(outcome.inputs.into_iter().flatten().map(Value::Tensor));
        let facts = facts.into_iter().map(|(name, value)| (name.to_owned(), value));
        Ok(facts
            .chain(inputs)
            .chain(numbered("before", outcome.before))
            .chain(numbered("result", outcome.after))
            .collect())
    }
}

/// A fault for each field that is no input, and for each input that has no field. The first of `own` holds the program.
fn unmatched_inputs(setup: &Setup, own: &[&str], names: &[&str]) -> Vec<Fault> {
    let at = |name: &str| setup.fields.iter().position(|field| field.0 == name);
    let takes = if names.is_empty() { "none".to_owned() } else { listed(names, "and") };
    let unknown = others(setup, own).filter(|field| !names.contains(&field.1));
    let unknown = unknown
        .map(|(at, name, _)| fault(Some(at), format!("The program has no input named {name}. It takes {takes}.")));
    let missing = names.iter().filter(|name| at(name).is_none());
    unknown.chain(missing.map(|name| fault(at(own[0]), format!("Add a line for the input {name}.")))).collect()
}

/// Each field's position, name and text, but for those that are `known`.
fn others<'a>(setup: &'a Setup, known: &'a [&str]) -> impl Iterator<Item = (usize, &'a str, &'a str)> {
    let fields = setup.fields.iter().enumerate().map(|(at, (name, text))| (at, name.as_str(), text.as_str()));
    fields.filter(|field| !known.contains(&field.1))
}

fn form(setup: &Setup) -> Result<Form, Fault> {
    let build = |count: usize| {
        let fields = others(setup, &["op"]).take(count).map(|(_, name, text)| (name.to_owned(), text.to_owned()));
        form_of_fields(setup.text("op"), &fields.collect())
    };
    build(usize::MAX).map_err(|problem| {
        // The field at fault is the first with which the form fails in the same way.
        let positions = setup
            .fields
            .iter()
            .position(|field| field.0 == "op")
            .into_iter()
            .chain(others(setup, &["op"]).map(|field| field.0));
        let culprit = positions.enumerate().find(|&(count, _)| build(count).is_err_and(|other| other == problem));
        fault(culprit.map(|(_, at)| at), problem.message)
    })
}

/// The same call in the library that the lesson is read in.
fn translated(form: Form, setup: &Setup) -> Result<Form, Fault> {
    let Some(library) = setup.library.filter(|&library| library != Library::of_op(&form.op)) else { return Ok(form) };
    let at = setup.fields.iter().position(|field| field.0 == "op");
    let has_dtype = setup.fields.iter().any(|field| field.0 == "dtype");
    let translation = TranslateForm { form, library }.answer(&mut Engine::default());
    let translation = translation.map_err(|failure| fault(at, failure.errors.first().map_or("", |it| &it.message)))?;
    match (translation.form, translation.gap) {
        (Some(form), None) if has_dtype => Ok(form),
        (Some(form), None) => Ok(Form { dtype: form.dtype.map(|dtype| library.usual_dtype(dtype)), ..form }),
        (_, gap) => {
            Err(fault(at, format!("{} Give this block lines for {}.", gap.unwrap_or_default(), library.name())))
        }
    }
}

/// Each set, with the position of its field. A field holds rules, or else names built-in sets.
fn sets(setup: &Setup) -> Result<Vec<(usize, SetSource)>, Fault> {
    let mut sets = Vec::new();
    for (at, _, text) in others(setup, &[]).filter(|field| field.1 == "rules") {
        if text.contains("=>") || text.contains('(') {
            let name = if sets.is_empty() { "rules".to_owned() } else { format!("rules {}", sets.len() + 1) };
            sets.push((at, SetSource { name, text: Some(text.to_owned()) }));
            continue;
        }
        for name in text.split([',', ' ', '\n']).filter(|name| !name.is_empty()) {
            languages::built_in(name).map_err(|problem| fault(Some(at), problem.message))?;
            sets.push((at, SetSource { name: name.to_owned(), text: None }));
        }
    }
    Ok(sets)
}

/// `result`, `result1`, `result2` and so on.
fn numbered(name: &str, tensors: Vec<Tensor>) -> impl Iterator<Item = (String, Value)> {
    let name = move |at| if at == 0 { name.to_owned() } else { format!("{name}{at}") };
    tensors.into_iter().enumerate().map(move |(at, tensor)| (name(at), Value::Tensor(tensor)))
}

fn fault(field: Option<usize>, message: impl Into<String>) -> Fault {
    Fault { message: message.into(), field, line: None }
}

fn placed(field: Option<usize>, problem: &Problem) -> Fault {
    Fault { message: problem.message.clone(), field, line: problem.line }
}

fn all_placed(field: Option<usize>, problems: &[Problem]) -> Vec<Fault> {
    problems.iter().map(|problem| placed(field, problem)).collect()
}
