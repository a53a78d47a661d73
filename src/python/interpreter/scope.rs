//! Variables: where a name is found, and how the recording learns of it.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use stepfold_trace::Binding;

use super::Interpreter;
use crate::class::Class;
use crate::error::{Result, raise};
use crate::value::{Namespace, Value};

/// Arrays that are shown under one name, such as `model.fc1.weight` and `model.fc1.bias` under `model`.
const MOST_PARTS: usize = 24;

#[derive(Default)]
pub struct Scope {
    pub variables: RefCell<Namespace>,
    pub parent: Option<Rc<Scope>>,
    pub kind: ScopeKind,
    /// The names that the recording has for the arrays inside each variable.
    parts: RefCell<FxHashMap<Rc<str>, Vec<String>>>,
}

#[derive(Default)]
pub enum ScopeKind {
    #[default]
    Script,
    /// A call of the definition with this number. A method also has its class and its first argument, for `super()`.
    Call(usize, Option<(Rc<Class>, Value)>),
    ClassBody,
    Comprehension,
}

impl Scope {
    pub fn inside(parent: &Rc<Scope>, kind: ScopeKind) -> Rc<Scope> {
        Rc::new(Scope { parent: Some(parent.clone()), kind, ..Scope::default() })
    }

    /// This scope, and then those around it.
    pub fn outwards(self: &Rc<Scope>) -> impl Iterator<Item = &Rc<Scope>> {
        std::iter::successors(Some(self), |scope| scope.parent.as_ref())
    }

    pub fn clear(&self) {
        self.variables.take();
    }

    fn set(&self, name: &str, value: Value) {
        let mut variables = self.variables.borrow_mut();
        match variables.get_mut(name) {
            Some(slot) => *slot = value,
            None => _ = variables.insert(name.into(), value),
        }
    }
}

impl Interpreter<'_> {
    /// The value of a name that the script has given one.
    pub(super) fn variable(&self, name: &str) -> Result<Option<Value>> {
        for scope in self.scope.outwards() {
            if let Some(value) = scope.variables.borrow().get(name) {
                return Ok(Some(value.clone()));
            }
            let ScopeKind::Call(definition, _) = scope.kind else { continue };
            let locals = &self.definitions[definition].locals;
            if locals.globals.contains(name) {
                return Ok(self.globals.variables.borrow().get(name).cloned());
            }
            if locals.assigned.contains(name) && !locals.nonlocals.contains(name) {
                raise!(
                    UnboundLocalError,
                    "{name} has no value yet. The function assigns to it, so it is the function's own variable. To \
                     change one outside, write `global {name}` first."
                );
            }
        }
        Ok(None)
    }

    /// The scope that an assignment to this name changes.
    fn owner(&self, name: &str) -> &Rc<Scope> {
        let ScopeKind::Call(definition, _) = self.scope.kind else { return &self.scope };
        let locals = &self.definitions[definition].locals;
        if locals.globals.contains(name) {
            return &self.globals;
        }
        if !locals.nonlocals.contains(name) {
            return &self.scope;
        }
        self.scope.outwards().find(|scope| scope.variables.borrow().contains_key(name)).unwrap_or(&self.scope)
    }

    pub(super) fn set_variable(&mut self, name: &str, value: Value) -> Result<()> {
        self.show_variable(name, &value)?;
        self.owner(name).set(name, value);
        Ok(())
    }

    pub(super) fn delete_variable(&mut self, name: &str) -> Result<()> {
        if self.owner(name).variables.borrow_mut().shift_remove(name).is_none() {
            raise!(NameError, "{name} is not defined, so it cannot be deleted.");
        }
        self.show_variable(name, &Value::None)
    }

    /// Tells the recording what a variable, or a target such as `self.weight`, now stands for.
    pub(super) fn show_variable(&mut self, name: &str, value: &Value) -> Result<()> {
        if matches!(self.scope.kind, ScopeKind::ClassBody | ScopeKind::Comprehension) {
            return Ok(());
        }
        let is_shape = |items: &[Value]| items.len() <= 8 && items.iter().all(|item| matches!(item, Value::Int(_)));
        let binding = match value {
            Value::Array(array) => Binding::Array(array.place()),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Binding::Text(self.repr(value)?),
            Value::Tuple(tuple) if is_shape(&tuple.items) => Binding::Text(self.repr(value)?),
            _ => Binding::Hidden,
        };
        self.recording.bind(name, binding);
        let mut parts = Vec::new();
        collect_parts(name, value, 3, &mut parts);
        let old_parts = self.scope.parts.borrow_mut().remove(name).unwrap_or_default();
        old_parts.iter().for_each(|part| self.recording.bind(part, Binding::Hidden));
        if !parts.is_empty() {
            self.scope.parts.borrow_mut().insert(name.into(), parts.iter().map(|part| part.0.clone()).collect());
        }
        self.spend(20 + 50 * parts.len() as u64)?;
        parts.into_iter().for_each(|(name, array)| self.recording.bind(&name, Binding::Array(array)));
        Ok(())
    }

    /// Records the present scope's variables again, after an array has moved.
    pub(super) fn show_variables_again(&mut self) -> Result<()> {
        let variables = self.scope.variables.borrow().clone();
        variables.iter().try_for_each(|(name, value)| self.show_variable(name, value))
    }
}

/// Names the arrays that an object or a short list holds.
fn collect_parts(name: &str, value: &Value, depth: usize, parts: &mut Vec<(String, stepfold_trace::Array)>) {
    const LONGEST: usize = 12;
    let mut visit = |part: &Value, name: &dyn Fn() -> String| match part {
        _ if parts.len() >= MOST_PARTS => {}
        Value::Array(array) => parts.push((name(), array.place())),
        Value::Instance(_) | Value::List(_) if depth > 0 => collect_parts(&name(), part, depth - 1, parts),
        _ => {}
    };
    let mut visit_items = |items: &[Value]| {
        let items = items.iter().enumerate().filter(|_| items.len() <= LONGEST).take(LONGEST);
        items.for_each(|(at, item)| visit(item, &|| format!("{name}[{at}]")));
    };
    match value {
        Value::List(items) if items.borrow().len() <= LONGEST => visit_items(&items.borrow()),
        Value::Tuple(tuple) if tuple.items.len() <= LONGEST => visit_items(&tuple.items),
        Value::Dict(entries) if entries.borrow().len() <= LONGEST => {
            for (key, item) in entries.borrow().values() {
                key.as_str().into_iter().for_each(|key| visit(item, &|| format!("{name}['{key:.40}']")));
            }
        }
        Value::Instance(instance) => {
            for (key, item) in instance.attributes.borrow().iter().take(2 * LONGEST) {
                match key.chars().next() {
                    Some('_') => {}
                    Some('0'..='9') => visit(item, &|| format!("{name}[{key}]")),
                    _ => visit(item, &|| format!("{name}.{key}")),
                }
            }
        }
        _ => {}
    }
}
