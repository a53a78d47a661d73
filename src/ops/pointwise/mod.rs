//! Ops whose every result cell is a formula of the cells at the same place, after broadcasting.

pub mod activation;
pub mod arithmetic;
mod broadcast;
pub mod elementary;
mod kernel;
pub mod logic;
pub mod unary;

pub use broadcast::{broadcast_dims, broadcast_type};
pub use kernel::{Formula, Point};

use super::{Class, Example, Family, Gradient, Input, OpDef, OpResult, Signature, Switch, grad::Rule};
use stepfold_tensor::{DType, DTypes, Scalar, TensorType};

const X: Input = Input::tensor("x", "The elements to work on, each on its own.");
const LEFT: Input = Input::data("x", "x", "The first operand.");
const RIGHT: Input = Input::data("y", "y", "The second operand. An axis that is missing or has size 1 is repeated.");

/// An op of one operand. In `text`, `{x}` stands for it.
const fn unary(name: &'static str, dtypes: DTypes, text: &'static str, apply: fn(&Point) -> Scalar) -> OpDef {
    OpDef {
        name,
        family: Family::Unary,
        class: Class::Pointwise,
        dtypes,
        inputs: &[X],
        switches: &[Switch::FlushToZero],
        formula: Some(Formula::new(text, apply)),
        plan: kernel::plan,
        ..OpDef::BASE
    }
}

/// An op of two operands, `{x}` and `{y}`.
const fn binary(name: &'static str, dtypes: DTypes, text: &'static str, apply: fn(&Point) -> Scalar) -> OpDef {
    OpDef {
        family: Family::Binary,
        inputs: &[LEFT, RIGHT],
        types: |signature| Ok(vec![broadcast_type(signature, signature.dtype(0))?]),
        ..unary(name, dtypes, text, apply)
    }
}

fn truth_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    Ok(vec![broadcast_type(signature, DType::Bool)?])
}

/// The short form in which the many small definitions of this family are written.
impl OpDef {
    const fn help(self, doc: &'static str) -> OpDef {
        OpDef { doc, ..self }
    }

    const fn shown_on(self, dtype: DType, inputs: &'static [&'static str]) -> OpDef {
        OpDef { example: Example::new(dtype, inputs), ..self }
    }

    const fn derivative(self, rule: Rule) -> OpDef {
        OpDef { grad: Gradient::Rule(rule), ..self }
    }

    const fn flat(self) -> OpDef {
        OpDef { grad: Gradient::STAIRCASE, ..self }
    }

    const fn discrete(self) -> OpDef {
        OpDef { grad: Gradient::DISCRETE, ..self }
    }

    const fn truth_valued(self) -> OpDef {
        OpDef { types: truth_type, ..self.discrete() }
    }

    const fn commuting(self) -> OpDef {
        OpDef { commutative: true, ..self }
    }

    const fn saturating(self) -> OpDef {
        OpDef { saturates: true, ..self }
    }

    const fn dividing(self) -> OpDef {
        OpDef { divides: true, ..self }
    }

    const fn remarking(self, remark: fn(&Point) -> Option<String>) -> OpDef {
        OpDef { formula: Some(Formula { remark, ..self.formula.expect("the op is pointwise") }), ..self }
    }

    const fn refusing(self, refusal: fn(Scalar) -> Option<&'static str>) -> OpDef {
        OpDef {
            formula: Some(Formula { refusal: Some(refusal), ..self.formula.expect("the op is pointwise") }),
            ..self
        }
    }

    /// For an op that lines its operands up in a way of its own.
    const fn without_broadcasting(self) -> OpDef {
        OpDef { formula: Some(Formula { broadcasts: false, ..self.formula.expect("the op is pointwise") }), ..self }
    }
}

/// A remark that is made only when `applies`.
fn when(applies: bool, sentence: &str) -> Option<String> {
    applies.then(|| sentence.to_owned())
}
