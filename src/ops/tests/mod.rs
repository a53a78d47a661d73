//! Tests that go over every op. Their arguments are each op's example, changed at random.

mod gradients;
mod mistakes;
mod properties;
mod stories;
mod variation;

use super::{Attrs, OpDef, Typing};
use stepfold_tensor::{DType, Scalar, Tensor};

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
            typed_list(text, dtype)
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

/// Nested lists as the examples write them. The real reader lies in a higher crate.
fn typed_list(text: &str, dtype: DType) -> Tensor {
    let (mut shape, mut counts) = (Vec::new(), Vec::new());
    for sign in text.chars().filter(|sign| !sign.is_whitespace()) {
        if let Some(count) = counts.last_mut().filter(|_| sign != ']') {
            *count = usize::max(*count, 1) + usize::from(sign == ',');
        }
        if sign == '[' {
            counts.push(0);
            shape.resize(shape.len().max(counts.len()), 0);
        } else if sign == ']' {
            let count = counts.pop().unwrap();
            shape[counts.len()] = count;
        }
    }
    let words = text.split(['[', ']', ',']).map(|word| word.replace([' ', '\n'], "").to_lowercase());
    let element = |word: String| {
        let exact = word.parse().map(Scalar::Bool).or_else(|_| word.parse().map(Scalar::Int)).ok();
        let real = exact.filter(|_| word != "-0").or_else(|| word.parse().map(Scalar::Float).ok());
        real.unwrap_or_else(|| Scalar::Complex(word.parse().unwrap()))
    };
    let elements: Vec<Scalar> = words.filter(|word| !word.is_empty()).map(element).collect();
    Tensor::from_scalars(dtype, &shape, &elements).unwrap()
}
