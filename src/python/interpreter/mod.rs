//! Walks a script's syntax tree.

mod attributes;
mod calls;
mod conversions;
mod expressions;
mod imports;
mod inputs;
mod iteration;
mod labels;
mod names;
mod operators;
mod ops;
mod scope;
mod statements;
mod straight_line;
mod subscripts;
mod watch;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use stepfold_base::budget::Budget;
use stepfold_base::diagnostic::Span;
use stepfold_script::ast::Stmt;
use stepfold_tensor::{DType, Scalar, Tensor};
use stepfold_trace::{Fault, Recording, ValueId};

pub use calls::Function;
#[cfg(test)]
pub use imports::MODULES;
pub use iteration::{Iteration, Way};
pub use names::Extent;
pub use operators::too_large;
pub use stepfold_script::{Operator, Prefix};
pub use straight_line::StraightLine;
pub use watch::{Use, Watched, callable_names};

use crate::arguments::Signature;
use crate::class::Class;
use crate::error::{Error, Result, refuse};
use crate::value::Value;
use crate::{Library, Options, numpy, random, torch};
use scope::Scope;
use stepfold_script::Script;

/// The work of one run, in the budget's units of about ten nanoseconds.
const MAX_WORK: u64 = 200_000_000;
/// The work of one expression or statement, apart from what it calls.
const NODE_WORK: u64 = 10;
/// Expressions, statements and calls inside one another. A function that calls itself takes three or four each time.
const MAX_DEPTH: usize = 500;
/// Items of one list, or bytes of one string.
pub const MAX_ITEMS: usize = 1 << 22;

pub struct Interpreter<'a> {
    pub recording: Recording,
    /// The library of the inputs, and of functions that are called with no module.
    pub library: Library,
    /// The expression that is being worked out.
    pub span: Span,
    pub torch: torch::State,
    pub streams: random::Streams,
    pub print_options: numpy::PrintOptions,
    /// The number of arrays made so far.
    pub arrays_made: u64,
    /// Set when an array gets another storage or layout, so that its names are recorded again.
    pub has_moved_array: bool,
    /// The values that a storage holds or has held.
    pub stored: FxHashSet<ValueId>,
    script: &'a Script<'a>,
    budget: Budget,
    depth: usize,
    globals: Rc<Scope>,
    scope: Rc<Scope>,
    /// The scopes that a function refers to. They refer to it in turn, and so are emptied when the run ends.
    captured: Vec<Rc<Scope>>,
    definitions: Vec<Rc<calls::Definition<'a>>>,
    /// The number of each definition, by where it starts.
    definition_numbers: FxHashMap<u32, usize>,
    generators: Vec<iteration::Generator<'a>>,
    inputs: inputs::Inputs<'a>,
    /// Names that were imported from modules that stepfold lacks, with what each stands for.
    unread_imports: FxHashMap<&'a str, String>,
    /// The exceptions that `except` clauses are handling.
    handled: Vec<Value>,
    open_op: Option<ops::OpenOp>,
    /// The call of a model, and the name of its part that is running.
    running_part: Option<(Span, String)>,
    /// The members of some tables, by the tables' places and by whether they are those of objects.
    tables: FxHashMap<(Vec<(usize, usize)>, bool), attributes::Members>,
    signatures: FxHashMap<&'static str, Rc<Signature>>,
    classes: FxHashMap<usize, Rc<Class>>,
    watch: Option<watch::Watch>,
}

impl<'a> Interpreter<'a> {
    pub fn new(script: &'a Script<'a>, options: &'a Options) -> Interpreter<'a> {
        let globals = Rc::new(Scope::default());
        let inputs = inputs::Inputs::new(script, options);
        let mut recording = Recording::new();
        recording.conventions.nan_in_argmax = stepfold_ops::NanInArgMax::Wins;
        Interpreter {
            recording,
            library: inputs.library(),
            span: Span::default(),
            torch: Default::default(),
            streams: Default::default(),
            print_options: Default::default(),
            arrays_made: 0,
            has_moved_array: false,
            stored: FxHashSet::default(),
            script,
            budget: Budget::new(MAX_WORK),
            depth: 0,
            scope: globals.clone(),
            captured: vec![globals.clone()],
            globals,
            definitions: Vec::new(),
            definition_numbers: FxHashMap::default(),
            generators: Vec::new(),
            inputs,
            unread_imports: FxHashMap::default(),
            handled: Vec::new(),
            open_op: None,
            running_part: None,
            tables: FxHashMap::default(),
            signatures: FxHashMap::default(),
            classes: FxHashMap::default(),
            watch: None,
        }
    }

    pub fn run(mut self) -> Recording {
        self.run_to_end();
        std::mem::take(&mut self.recording)
    }

    fn run_to_end(&mut self) {
        self.recording.labels = labels::read(self.script);
        self.recording.text = self.script.text.into();
        let fault =
            self.run_script().err().map(|error| Fault { is_refusal: error.0.exception.is_none(), ..error.0.fault });
        self.recording.fault = fault.or(self.script.fault.clone().map(Into::into));
        self.recording.library = self.library.name();
        self.recording.is_library_guessed = self.inputs.is_library_guessed();
    }

    fn run_script(&mut self) -> Result<()> {
        let script = self.script;
        for (number, statement) in script.body.iter().enumerate() {
            self.inputs.statement = number;
            let is_last = number + 1 == script.body.len() && script.fault.is_none();
            let outcome = match statement {
                Stmt::Expr(it) if is_last || script.has_prompts() => self.echo(it, is_last),
                _ => self.execute(statement).and_then(|flow| flow.check_is_next()),
            };
            outcome.map_err(|error| error.or_at(script.span(statement)))?;
        }
        Ok(())
    }

    /// Shows an expression's value, as a notebook or a prompt does.
    fn echo(&mut self, statement: &'a stepfold_script::ast::StmtExpr, is_output: bool) -> Result<()> {
        self.recording.begin_statement(self.script.span(statement))?;
        let value = self.evaluate(&statement.value)?;
        if !value.is_none() {
            let text = self.repr(&value)?;
            self.recording.print(&(text + "\n"));
        }
        if is_output { self.output(&value) } else { Ok(()) }
    }

    /// Adds the tensors and numbers in a value to the run's outputs.
    pub fn output(&mut self, value: &Value) -> Result<()> {
        let size = |item: &Value| if let Value::Int(size) = *item { i64::try_from(size).ok() } else { None };
        let tensor = match *value {
            Value::Array(ref array) => self.cells(array)?,
            Value::Bool(flag) => Tensor::scalar(DType::Bool, Scalar::Bool(flag)),
            Value::Int(number) if size(value).is_some() => Tensor::scalar(DType::Int64, Scalar::Int(number)),
            Value::Int(number) => Tensor::scalar(DType::Float64, Scalar::Int(number)),
            Value::Float(number) => Tensor::scalar(DType::Float64, Scalar::Float(number)),
            Value::Tuple(ref tuple) if let Some(sizes) = tuple.items.iter().map(size).collect::<Option<Vec<_>>>() => {
                Tensor::int_vector(DType::Int64, &sizes)
            }
            _ => {
                let items = value.as_sequence().unwrap_or_default();
                return self.nested(|py| items.iter().try_for_each(|item| py.output(item)));
            }
        };
        self.recording.outputs.push(tensor);
        self.spend(20 * NODE_WORK)
    }

    /// Counts work, in units of about ten nanoseconds. Call it before any loop whose length the script decides.
    pub fn spend(&mut self, work: u64) -> Result<()> {
        self.budget.spend(work).map_err(|_| {
            Error::refusal(
                "The run was stopped here, at the limit on work. If a loop never ends, mend its condition; otherwise \
                 use fewer rounds or smaller tensors.",
            )
        })
    }

    /// Counts the work of making a list of this length, or refuses one that is too long.
    pub fn make_room(&mut self, items: usize) -> Result<()> {
        if items > MAX_ITEMS {
            refuse!("A list can hold {MAX_ITEMS} items, and this one would be longer. Use an array.");
        }
        self.spend(8 * items as u64)
    }

    /// [`Interpreter::make_room`] for a string.
    pub fn make_room_for_text(&mut self, bytes: usize) -> Result<()> {
        if bytes > MAX_ITEMS {
            refuse!("A string can hold {MAX_ITEMS} bytes, and this one would be longer.");
        }
        self.spend(bytes as u64 / 2)
    }

    /// Does work that may come back here, such as a walk over lists in lists, within the limit on depth.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.descend()?;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn descend(&mut self) -> Result<()> {
        if self.depth >= MAX_DEPTH {
            refuse!("The run was stopped here, too deep in calls or in lists. Does a function call itself for ever?");
        }
        self.spend(NODE_WORK)?;
        self.depth += 1;
        Ok(())
    }
}

impl Drop for Interpreter<'_> {
    fn drop(&mut self) {
        self.captured.iter().for_each(|scope| scope.clear());
    }
}
