//! Runs a lesson from top to bottom, as written or as a seeded variant.

use super::block::{Block, BlockKind};
use super::document::{Document, Item};
use super::fields::Field;
use super::judge::{accepts, judge, key_of};
use super::lab::workspace_started_by;
use super::scope::Scope;
use super::vary::alternatives;
use super::{Lab, Value};
use stepfold_base::diagnostic::{Diagnostic, listed};
use stepfold_base::random::Random;
use stepfold_protocol::lessons::{Exercise, Lesson, Part, Question, Setup, Shown, Task, Workspace, row_length};
use stepfold_protocol::reduce::Library;
use stepfold_tensor::{DType, shape};

/// How many draws a variant may take to keep the lesson's point.
const ATTEMPTS: usize = 300;

type Problems = Vec<Diagnostic>;

/// Seed 0 is the lesson as written. Any other redraws the fields that vary, until every example runs, every `keep`
/// holds and every trap still gives a wrong answer.
pub fn compose(document: &Document, seed: u32, lab: &mut dyn Lab) -> Result<Lesson, Problems> {
    let written = Pass::run(document, lab, None)?;
    vary(document, &written, seed, lab)
}

/// [`compose`], given the parts of the lesson as written.
pub(super) fn vary(document: &Document, written: &[Part], seed: u32, lab: &mut dyn Lab) -> Result<Lesson, Problems> {
    let mut blocks =
        document.items.iter().filter_map(|item| if let Item::Block(block) = item { Some(block) } else { None });
    let first_variation = blocks.find_map(|block| block.variations.first());
    let lesson = |parts| Lesson {
        cover: document.cover.clone(),
        parts,
        varies: first_variation.is_some(),
        libraries: document.libraries.offered.clone(),
        library: document.libraries.chosen,
    };
    let (Some(variation), 1..) = (first_variation, seed) else { return Ok(lesson(written.to_vec())) };
    let mut random = Random::new(seed.into());
    let mut last = Diagnostic::at(variation.span, "Every draw gave the numbers as written.");
    for _ in 0..ATTEMPTS {
        match Pass::run(document, lab, Some(&mut random)) {
            Ok(parts) if parts != written => return Ok(lesson(parts)),
            Ok(_) => {}
            Err(problems) => last = problems.into_iter().next().unwrap_or(last),
        }
    }
    let message = format!("None of {ATTEMPTS} variants kept the lesson's point. Change the vary lines. {last}");
    Err(Diagnostic { message, ..last }.into())
}

struct Pass<'a> {
    scope: Scope<'a>,
    lab: &'a mut dyn Lab,
    library: Option<Library>,
    version: u32,
    /// `None` for the lesson as written.
    random: Option<&'a mut Random>,
    /// The fields of the latest example, with their holes filled.
    example: Vec<Field>,
    problems: Problems,
}

impl<'a> Pass<'a> {
    fn run(
        document: &'a Document,
        lab: &'a mut dyn Lab,
        random: Option<&'a mut Random>,
    ) -> Result<Vec<Part>, Problems> {
        let library = document.libraries.chosen;
        let mut scope = Scope::new(&document.holes);
        library.iter().for_each(|library| scope.set("library", Value::Text(library.name().to_owned())));
        let mut pass =
            Pass { scope, lab, library, version: document.version, random, example: Vec::new(), problems: Vec::new() };
        let mut parts = Vec::new();
        for item in &document.items {
            match item {
                Item::Prose(nodes) if nodes.is_empty() => {}
                Item::Prose(nodes) => parts.push(Part::Prose(pass.scope.fill_prose(nodes, &mut pass.problems))),
                Item::Block(block) => match pass.block(block) {
                    Ok(part) => parts.extend(part),
                    // What follows would only complain of the names that this block failed to give.
                    Err(problems) => return Err([pass.problems, problems].concat()),
                },
            }
        }
        if pass.problems.is_empty() { Ok(parts) } else { Err(pass.problems) }
    }

    fn block(&mut self, block: &Block) -> Result<Option<Part>, Problems> {
        let own = block.setup.iter().map(|field| self.filled(block, field)).collect::<Result<Vec<_>, _>>()?;
        match (block.kind, &block.solution) {
            (_, Some(solution)) => return Ok(Some(Part::Exercise(Box::new(self.exercise(block, solution, &own)?)))),
            (BlockKind::Calls, _) => {
                self.name_values(&own)?;
                return Ok(Some(Part::Prose(vec![super::calls::table(&block.calls, &self.scope)?])));
            }
            _ => {}
        }
        let starts_example = own.iter().any(|field| workspace_started_by(&field.name).is_some());
        // A question with an answer line and nothing to run is about the values so far.
        let is_about_values = block.kind == BlockKind::Predict && own.is_empty() && block.answer.is_some();
        let setup = if is_about_values || (block.kind == BlockKind::Let && !starts_example) {
            self.name_values(&own)?;
            None
        } else {
            self.example.retain(|old| !starts_example && own.iter().all(|new| new.name != old.name));
            self.example.extend(own);
            Some(self.run_example(block)?)
        };
        let answer = match &block.answer {
            Some(field) => Some(self.evaluate(field)?),
            None if block.kind == BlockKind::Predict || block.name.is_some() => {
                Some(self.scope.get("result", block.span)?.clone())
            }
            None => None,
        };
        for name in block.name.iter().map(|name| name.text.as_str()).chain(["answer"]) {
            answer.iter().for_each(|answer| self.scope.set(name, answer.clone()));
        }
        for keep in &block.keeps {
            if !matches!(self.evaluate(keep)?, Value::Tensor(holds) if holds.iter().all(|cell| cell.as_bool())) {
                return Err(keep.problem("This condition does not hold.").into());
            }
        }
        Ok(match (block.kind, answer) {
            (BlockKind::Predict, Some(answer)) => {
                Some(Part::Question(Box::new(self.question(block, &answer.small(block.span)?, setup.as_ref())?)))
            }
            (BlockKind::Steps, _) => setup.map(Part::Steps),
            (BlockKind::Try, _) => setup.map(Part::Try),
            _ => None,
        })
    }

    fn evaluate(&self, field: &Field) -> Result<Value, Diagnostic> {
        self.scope.evaluate(&self.scope.fill(&field.text)?, field.span)
    }

    fn filled(&mut self, block: &Block, field: &Field) -> Result<Field, Diagnostic> {
        let mut filled = field.clone();
        filled.text = self.scope.fill(&field.text)?;
        if let Some(variation) = block.variations.iter().find(|variation| variation.name == field.name) {
            match &mut self.random {
                Some(random) => filled.text = self.scope.fill(&variation.apply(&filled.text, random)?)?,
                // A faulty line should show while its author is there to see it.
                None => drop(variation.apply(&filled.text, &mut Random::new(0))?),
            }
        }
        Ok(filled)
    }

    /// What looks like numbers must be a tensor. Anything else is text.
    fn name_values(&mut self, fields: &[Field]) -> Result<(), Diagnostic> {
        let dtype = fields.iter().find(|field| field.name == "dtype");
        let dtype =
            dtype.map(|field| field.text.parse::<DType>().map_err(|why| field.problem(why.to_string()))).transpose()?;
        for field in fields.iter().filter(|field| field.name != "dtype") {
            let value = match stepfold_data::parse(&field.text, dtype) {
                Ok(tensor) => Value::Tensor(tensor),
                Err(problems) if field.text.starts_with(|c: char| c.is_ascii_digit() || "[-".contains(c)) => {
                    return Err(field.problem(problems.first().map(Diagnostic::to_string).unwrap_or_default()));
                }
                Err(_) => Value::Text(field.text.clone()),
            };
            self.scope.set(&field.name, value);
        }
        Ok(())
    }

    fn run_example(&mut self, &Block { span: block, ref fails, .. }: &Block) -> Result<Setup, Problems> {
        let mut starts = self.example.iter().filter_map(|field| Some((field, workspace_started_by(&field.name)?)));
        let workspace = match (starts.next(), starts.next()) {
            (Some((_, workspace)), None) => workspace,
            (_, Some((second, _))) => {
                return Err(second.problem("Keep only one of op, trace, program and check.").into());
            }
            _ => {
                return Err(
                    Diagnostic::at(block, "Say what to run, with a line for op, trace, program or check.").into()
                );
            }
        };
        let fields = self.example.iter().map(|field| (field.name.clone(), field.text.clone())).collect();
        let is_spoken = matches!(workspace, Workspace::Reduce | Workspace::Trace);
        let setup = Setup { workspace, fields, library: self.library.filter(|_| is_spoken) };
        let outcome = match (self.lab.run(&setup), fails) {
            (Ok(_), Some(fails)) => return Err(fails.problem("This example runs, so remove this line.").into()),
            (Err(faults), Some(_)) => {
                let named = [("result", "an error"), ("error", faults.first().map_or("", |fault| &fault.message))];
                Ok(named.map(|(name, text)| (name.to_owned(), Value::Text(text.to_owned()))).into())
            }
            (outcome, None) => outcome,
        };
        let values = outcome.map_err(|faults| {
            let place = |field: Option<usize>, line| Some(self.example.get(field?)?.place(line));
            let placed = faults.into_iter().map(|fault| (place(fault.field, fault.line), fault.message));
            placed.map(|(span, message)| Diagnostic::at(span.unwrap_or(block), message)).collect::<Problems>()
        })?;
        if workspace == Workspace::Trace && self.version > 1 {
            self.scope.set("code", Value::Text(setup.text("trace").to_owned()));
        }
        setup.fields.iter().for_each(|(name, text)| self.scope.set(name, Value::Text(text.clone())));
        values.into_iter().for_each(|(name, value)| self.scope.set(&name, value));
        Ok(setup)
    }

    fn exercise(&mut self, block: &Block, solution: &Field, own: &[Field]) -> Result<Exercise, Diagnostic> {
        let mut task = Task {
            library: self.library,
            solution: self.scope.fill(&solution.text)?,
            fields: own.iter().map(|field| (field.name.clone(), field.text.clone())).collect(),
            traps: Vec::new(),
        };
        let brief = self.lab.brief(&task).map_err(|fault| {
            Diagnostic::at(fault.field.and_then(|at| own.get(at)).unwrap_or(solution).place(fault.line), fault.message)
        })?;
        let mut traps = Vec::new();
        for (field, hint) in &block.traps {
            let trap = self.scope.fill(&field.text)?;
            if self.lab.passes(&task, &trap).map_err(|why| field.problem(why))? {
                return Err(field.problem("This trap passes the task. Make it wrong, or allow inputs that show it up."));
            }
            traps.push((trap, self.scope.fill_prose(hint, &mut self.problems)));
        }
        task.traps = traps;
        Ok(Exercise { ask: self.scope.fill_prose(&block.ask, &mut self.problems), brief, task })
    }

    fn question(&mut self, block: &Block, answer: &Value, setup: Option<&Setup>) -> Result<Question, Diagnostic> {
        let mut key = key_of(answer);
        for (field, hint) in &block.traps {
            let trap = match answer {
                Value::Tensor(_) => self.evaluate(field)?.to_string(),
                Value::Text(_) => self.scope.fill(&field.text)?,
            };
            if accepts(&key, &trap) {
                return Err(field.problem(format!("This trap gives the right answer, {answer}, so it catches no one.")));
            }
            key.traps.push((trap, self.scope.fill_prose(hint, &mut self.problems)));
        }
        let mut choices = Vec::new();
        if let Some(field) = &block.choices {
            choices = alternatives(&self.scope.fill(&field.text)?);
            if choices.iter().filter(|choice| accepts(&key, choice)).count() != 1 {
                return Err(field.problem(format!("Exactly one choice must be the answer, which is {answer}.")));
            }
            let unreadable: Vec<_> = choices.iter().filter(|choice| judge(&key, choice).is_err()).collect();
            if !unreadable.is_empty() {
                return Err(field.problem(format!("Write {} as numbers, like the answer.", listed(unreadable, "and"))));
            }
        }
        let (names, span): (Vec<&str>, _) = match &block.show {
            Some(show) => (show.text.split(',').map(str::trim).filter(|name| !name.is_empty()).collect(), show.span),
            None => (setup.iter().flat_map(|setup| &setup.fields).map(|field| field.0.as_str()).collect(), block.span),
        };
        let mut givens = Vec::<(String, Shown)>::new();
        for name in names {
            if givens.iter().all(|given| given.0 != name) {
                givens.push((name.to_owned(), shown(&self.scope.get(name, span)?.clone().small(span)?)));
            }
        }
        let ask = self.scope.fill_prose(&block.ask, &mut self.problems);
        Ok(Question { ask, givens, choices, answer: shown(answer), key })
    }
}

pub(super) fn shown(value: &Value) -> Shown {
    const MOST_COLUMNS: usize = 12;
    /// A longer row would not fit on paper.
    const LONGEST_ROW: usize = 84;
    if let Value::Tensor(tensor) = value
        && let [columns @ 1..=MOST_COLUMNS] | [(1..), columns @ 1..=MOST_COLUMNS] = *tensor.shape()
    {
        let cells: Vec<String> = (0..tensor.len()).map(|at| tensor.show(at)).collect();
        let caption = format!("{}, {}", tensor.dtype(), shape::in_words(tensor.shape()));
        let rows: Vec<_> = cells.chunks(columns).map(<[String]>::to_vec).collect();
        if row_length(&rows) <= LONGEST_ROW {
            return Shown::Grid { rows, caption };
        }
    }
    Shown::Text(format!("{value:#}"))
}
