//! Ops whose every result cell is a formula of the cells at the same place, after broadcasting.

pub mod activation;
pub mod arithmetic;
mod broadcast;
pub mod elementary;
pub mod logic;
pub mod unary;

pub use broadcast::{broadcast_dims, broadcast_type};

use super::primitive::{Function, Map, Point};
use super::{
    Args, Attr, Class, Computation, Example, Family, Gradient, Input, OpDef, OpResult, Signature, Switch, grad::Rule,
};
use stepfold_tensor::{DType, DTypes, Scalar, TensorType};

const X: Input = Input::tensor("x", "The elements to work on, each on its own.");
const LEFT: Input = Input::data("x", "x", "The first operand.");
const RIGHT: Input = Input::data("y", "y", "The second operand. An axis that is missing or has size 1 is repeated.");

/// An op of one operand.
const fn unary(name: &'static str, dtypes: DTypes, function: Function) -> OpDef {
    OpDef {
        name,
        family: Family::Unary,
        class: Class::Pointwise,
        dtypes,
        inputs: &[X],
        switches: &[Switch::FlushToZero],
        // Its gradient is a rule in TensorFlow's own ops.
        function: Some(Function {
            name: if function.name.is_empty() { name } else { function.name },
            derivative: None,
            ..function
        }),
        plan,
        ..OpDef::BASE
    }
}

/// An op of two operands.
const fn binary(name: &'static str, dtypes: DTypes, function: Function) -> OpDef {
    OpDef {
        family: Family::Binary,
        inputs: &[LEFT, RIGHT],
        broadcasts: true,
        types: |signature| Ok(vec![broadcast_type(signature, signature.dtype(0))?]),
        ..unary(name, dtypes, function)
    }
}

/// A function that only TensorFlow has.
const fn formula(text: &'static str, apply: fn(&Point) -> Scalar) -> Function {
    Function::new("", text, apply)
}

fn map(args: &Args) -> Map {
    // TensorFlow keeps a float attribute in float32.
    let kept = |attr: &Attr| if let Attr::Float(x) = *attr { Attr::Float((x as f32).into()) } else { attr.clone() };
    Map {
        function: args.op.function.as_ref().expect("only pointwise ops have this plan"),
        dtype: Some(args.output_dtype()),
        attrs: args.attrs.iter().map(|(name, attr)| (name, kept(attr))).collect(),
    }
}

fn plan(args: Args) -> OpResult<Box<dyn Computation>> {
    map(&args).steps(args)
}

/// `leads` gives the result axis at which each input's first axis lies.
fn plan_aligned(args: Args, leads: Vec<usize>) -> OpResult<Box<dyn Computation>> {
    map(&args).plan_aligned(args, leads)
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

    const fn remarking(self, remark: fn(&Point) -> Option<String>) -> OpDef {
        OpDef { function: Some(self.function.expect("the op is pointwise").remarking(remark)), ..self }
    }

    /// For an op that lines its operands up in a way of its own.
    const fn without_broadcasting(self) -> OpDef {
        OpDef { broadcasts: false, ..self }
    }
}
