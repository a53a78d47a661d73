//! Tests that go over every op. Their arguments are each op's example, changed at random.

mod gradients;
mod mistakes;
mod properties;
mod stories;
mod variation;

use super::{Attrs, OpDef, Typing};
use crate::formats::tensors::parse;
use crate::tensor::{DType, Tensor};

#[derive(Clone)]
struct Case {
    op: &'static OpDef,
    inputs: Vec<Tensor>,
    attrs: Attrs,
}

impl Case {
    fn example(op: &'static OpDef) -> Case {
        Case::typed(op.name, op.example.dtype, op.example.inputs, op.example.attrs)
    }

    /// Arguments as a user types them.
    fn typed(name: &str, shared: DType, inputs: &[&str], attrs: &[(&str, &str)]) -> Case {
        let op = super::find(name).unwrap();
        let input = |(at, text): (usize, &&str)| {
            let dtype = if let Typing::Own(_, own) = op.input_at(at, inputs.len()).0.typing { own } else { shared };
            parse(text, Some(dtype)).unwrap()
        };
        let attr = |&(name, text): &(&str, &str)| {
            let def = op.attrs.iter().find(|attr| attr.name == name).unwrap();
            (def.name, def.parse(text).unwrap())
        };
        Case { op, inputs: inputs.iter().enumerate().map(input).collect(), attrs: attrs.iter().map(attr).collect() }
    }

    fn is_shared(&self, input: usize) -> bool {
        self.op.input_at(input, self.inputs.len()).0.typing == Typing::Shared
    }

    /// The first result as text, or the error.
    fn answer(&self) -> String {
        self.op.run(&self.inputs, &self.attrs).map_or_else(|error| error.message, |outputs| outputs[0].to_string())
    }
}

impl std::fmt::Debug for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:?} {:?}", self.op.name, self.inputs, self.attrs)
    }
}
