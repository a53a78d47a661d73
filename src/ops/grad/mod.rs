//! Gradients as more ops: each op's rule writes onto a [`Tape`], which can then be run or become part of a graph.

mod backward;
mod tape;
mod value;
mod wording;

pub use backward::{backward, backward_from, backward_with};
pub use tape::{Entry, Slot, Tape};
pub use value::Value;

use super::{Attrs, OpDef};

pub type Rule = for<'t> fn(&Grad<'t>) -> Value<'t>;

#[derive(Clone, Copy)]
pub enum Gradient {
    /// A rule for each float or complex input.
    Rule(Rule),
    /// A rule for the input at this position. The others have no gradient.
    Only(usize, Rule),
    /// The op passes no gradient back, for this reason.
    None(&'static str),
    /// The op has a derivative, but stepfold has no rule for it.
    Unsupported,
}

impl Gradient {
    pub(crate) const DISCRETE: Gradient =
        Gradient::None("its result is a whole number or a truth value, which can only jump");
    pub(crate) const STAIRCASE: Gradient = Gradient::None("its result is flat between jumps");
    pub const SHAPE_ONLY: Gradient = Gradient::None("its result does not depend on the elements");

    /// The rule for the input at `position`, if a gradient flows to it.
    pub fn rule(self, position: usize) -> Option<Rule> {
        match self {
            Gradient::Rule(rule) => Some(rule),
            Gradient::Only(only, rule) if only == position => Some(rule),
            _ => None,
        }
    }
}

/// One application of an op, as its rule sees it.
pub struct Grad<'t> {
    pub op: &'static OpDef,
    pub attrs: Attrs,
    pub inputs: Vec<Value<'t>>,
    pub outputs: Vec<Value<'t>>,
    /// For each output, the cotangent that reached it, if any did.
    pub cotangents: Vec<Option<Value<'t>>>,
    /// The position of the input whose gradient is sought.
    pub wrt: usize,
}

impl<'t> Grad<'t> {
    /// The gradient of an input, in that input's shape, if it has one.
    pub fn gradient(&mut self, input: usize) -> Option<Value<'t>> {
        self.wrt = input;
        let rule = self.op.grad.rule(self.wrt).filter(|_| self.own().dtype().is_inexact())?;
        let broadcasts = self.op.broadcasts && self.inputs.len() > 1;
        Some(if broadcasts { rule(self).summed_to(self.own()) } else { rule(self) })
    }

    pub fn x(&self) -> Value<'t> {
        self.inputs[0]
    }

    pub fn y(&self) -> Value<'t> {
        self.inputs[1]
    }

    /// The input whose gradient is sought.
    pub fn own(&self) -> Value<'t> {
        self.inputs[self.wrt]
    }

    /// Of two inputs, the one whose gradient is not sought.
    pub fn other(&self) -> Value<'t> {
        self.inputs[1 - self.wrt]
    }

    pub fn result(&self) -> Value<'t> {
        self.outputs[0]
    }

    /// The first output's cotangent.
    pub fn dy(&self) -> Value<'t> {
        self.cotangent(0)
    }

    pub fn cotangent(&self, output: usize) -> Value<'t> {
        self.cotangents[output].unwrap_or_else(|| self.outputs[output].then("ZerosLike"))
    }

    /// The chain rule. A complex derivative is conjugated, as in TensorFlow.
    pub fn chain(&self, derivative: Value<'t>) -> Value<'t> {
        self.dy() * derivative.conj()
    }

    /// The cotangent for the first input, and its negation for the second.
    pub fn signed_dy(&self) -> Value<'t> {
        if self.wrt == 0 { self.dy() } else { -self.dy() }
    }

    /// Emits another op with this one's attributes.
    pub fn twin(&self, name: &str, inputs: &[Value<'t>]) -> Value<'t> {
        inputs[0].with(name, &inputs[1..], self.attrs.clone())
    }
}
