//! The names that the code gives, over time.

use std::collections::HashMap;
use std::rc::Rc;

use stepfold_base::diagnostic::Span;

use crate::{Array, Moment};

/// What a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Binding {
    Array(Array),
    /// A number or a shape, as Python writes it.
    Text(String),
    /// Something that is not shown, such as a function, or nothing after `del`.
    Hidden,
}

/// What comments say of axes.
#[derive(Clone, Debug, Default)]
pub struct AxisLabels {
    /// The name of each axis of what the statement that starts at this byte assigns. An empty name says nothing.
    pub of_statement: HashMap<usize, Vec<String>>,
    /// The labels of the positions along each axis of this name.
    pub positions: HashMap<String, Vec<String>>,
}

/// One call of a function, or the script itself, which is the first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub function: Rc<str>,
    pub caller: Option<u32>,
    /// In the order of their first bindings.
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: Rc<str>,
    pub history: Vec<Assignment>,
}

#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub from: Moment,
    pub statement: Span,
    pub binding: Binding,
}

impl Scope {
    pub fn bind(&mut self, name: &str, assignment: Assignment) {
        let Some(variable) = self.variables.iter_mut().find(|variable| *variable.name == *name) else {
            if assignment.binding != Binding::Hidden {
                self.variables.push(Variable { name: name.into(), history: vec![assignment] });
            }
            return;
        };
        // No step sees a binding that is replaced before the next.
        variable.history.pop_if(|last| last.from == assignment.from);
        variable.history.push(assignment);
    }
}

impl Variable {
    pub fn at(&self, moment: Moment) -> Option<&Assignment> {
        self.history[..self.history.partition_point(|assignment| assignment.from <= moment)].last()
    }
}
