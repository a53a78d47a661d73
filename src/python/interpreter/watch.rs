//! A run that notes what the script makes use of, for a judge that forbids some of it.

use stepfold_base::budget::Budget;
use stepfold_base::diagnostic::Span;
use stepfold_tensor::Tensor;
use stepfold_trace::{Recording, Snapshot};

use super::Interpreter;
use super::imports::MODULES;
use crate::builtin::{Builtin, Module};
use crate::builtins::BUILTINS;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// One name of a library's function or class.
    Function(&'static str),
    /// A method of one of NumPy's functions, such as `add` and `reduce`.
    Ufunc(&'static str, &'static str),
    /// A turn of a loop or of a comprehension, a walk along an array, or a function that calls itself.
    Loop,
}

pub struct Watched {
    pub recording: Recording,
    /// Each once, in the order of the run.
    pub uses: Vec<(Span, Use)>,
    /// What each wanted variable ends as: a tensor, with its place unless it is a plain number, or else such words
    /// as `a list`.
    pub values: Vec<Result<(Tensor, Option<Snapshot>), String>>,
}

#[derive(Default)]
pub struct Watch {
    pub uses: indexmap::IndexSet<(Span, Use)>,
    /// The numbers of the definitions that are running.
    pub running: Vec<usize>,
}

impl Interpreter<'_> {
    pub fn run_watched(mut self, wanted: &[&str], most_work: u64) -> Watched {
        self.budget = Budget::new(most_work);
        self.watch = Some(Watch::default());
        self.run_to_end();
        self.budget = Budget::UNLIMITED;
        let values = wanted.iter().map(|name| self.tensor_named(name)).collect();
        let uses = self.watch.take().unwrap_or_default().uses.into_iter().collect();
        Watched { recording: std::mem::take(&mut self.recording), uses, values }
    }

    fn tensor_named(&mut self, name: &str) -> Result<(Tensor, Option<Snapshot>), String> {
        let value = self.globals.variables.borrow().get(name).cloned().unwrap_or_default();
        let is_tensor = value.as_array().is_some() || value.as_number().is_some();
        let tensor = (is_tensor && self.output(&value).is_ok()).then(|| self.recording.outputs.pop()).flatten();
        let snapshot = value.as_array().map(|array| self.recording.snapshot(&array.place()));
        Ok((tensor.ok_or_else(|| value.described())?, snapshot))
    }

    /// What a library does inside one of its own ops is not the script's doing.
    pub fn note(&mut self, used: Use) {
        if let (Some(watch), None) = (&mut self.watch, &self.open_op) {
            watch.uses.insert((self.span, used));
        }
    }

    pub(super) fn note_call(&mut self, builtin: &Builtin, shown_name: &'static str, first: Option<&Value>) {
        if self.watch.is_none() {
            return;
        }
        match first {
            Some(&Value::Builtin(_, ufunc, _)) if builtin.is_on_object() => self.note(Use::Ufunc(ufunc, shown_name)),
            _ => [shown_name].into_iter().chain(builtin.names()).for_each(|name| self.note(Use::Function(name))),
        }
    }
}

/// The names of all functions, methods and classes that a script can call.
pub fn callable_names() -> Vec<&'static str> {
    let mut modules: Vec<&Module> = [MODULES, &[&BUILTINS]].concat();
    let mut names = Vec::new();
    while let Some(module) = modules.pop() {
        names.extend(module.members().flat_map(Builtin::names));
        names.extend(module.classes.iter().map(|class| class.name));
        modules.extend(module.modules);
    }
    names
}
