//! What to say of an axis, a size or an index that is no whole number. The readers' advice, to write NaN or to choose
//! another dtype, is for data.

use super::inputs;
use crate::Engine;
use stepfold_ops::{AttrDef, AttrKind, Attrs, Conventions, OpDef, Typing};
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{Data, FormInput, attr_field};
use stepfold_tensor::{DType, Tensor, shape};

/// A longer example or word would bury the message.
const LONGEST_QUOTED: usize = 40;

/// The place of one input among an op's.
pub(super) struct Slot {
    pub op: &'static OpDef,
    pub position: usize,
    pub count: usize,
    /// What it was read as.
    pub dtype: DType,
}

impl Slot {
    /// `failure` in other words, if the input takes only whole numbers and that is the fault.
    pub fn reword(&self, mut failure: Failure, engine: &Engine, input: &FormInput, first: Option<&Tensor>) -> Failure {
        let (definition, _) = self.op.input_at(self.position, self.count);
        let allowed = if let Typing::Own(allowed, _) = definition.typing { allowed } else { self.op.dtypes };
        let is_data = definition.typing == Typing::Shared && definition.is_drawn;
        if is_data || !allowed.iter().all(DType::is_integer) {
            return failure;
        }
        let text = if let Data::Text(text) = &input.data { Some(text) } else { None };
        if text.is_some_and(|text| text.trim().is_empty()) {
            return Failure::new(format!("{} is empty. {}", definition.label, self.advice(first)));
        }
        // A few messages are shown, and each looks for its word from the start of the text.
        for problem in failure.errors.iter_mut().take(8) {
            let word = match (text, problem.range) {
                (Some(text), Some((start, end))) => {
                    Some(String::from_utf16_lossy(&Vec::from_iter(text.encode_utf16().take(end).skip(start))))
                }
                (_, None) => inputs::as_given(engine, input).and_then(|given| first_fraction(&given)),
                (None, Some(_)) => None,
            };
            let is_one_value = |word: &String| {
                let is_plain = word.chars().all(|each| each.is_alphanumeric() || ".+-−/".contains(each));
                is_plain && word.len() <= LONGEST_QUOTED && word.contains(char::is_alphanumeric)
            };
            let Some(word) = word.filter(is_one_value) else { continue };
            let read_as = |dtype| inputs::read(engine, &FormInput::text(&word), dtype);
            let is_whole = read_as(DType::Float64).is_ok_and(|read| first_fraction(&read.tensor).is_none());
            if !is_whole {
                problem.message = format!("`{word}` is not a whole number. {}", self.advice(first));
            } else if !definition.is_drawn && read_as(self.dtype).is_err() {
                problem.message = format!("{word} is out of range. {}", self.advice(first));
            }
        }
        failure
    }

    fn advice(&self, first: Option<&Tensor>) -> String {
        let names_axes = self.op.input_at(self.position, self.count).0.symbol == "axis";
        if let Some(first) = first.filter(|_| names_axes) {
            let every = Vec::from_iter(0..first.rank() as i64);
            let inputs = [first.clone(), Tensor::int_vector(DType::Int32, &every)];
            let takes_several = every.len() > 1 && self.op.bind(&inputs, &Attrs::new(), Conventions::default()).is_ok();
            let all = if takes_several {
                format!(" For every axis, write {}.", shape::bracketed(&every))
            } else {
                String::new()
            };
            return format!("Write an axis, such as 0, or -1 for the last.{all}");
        }
        // A list of tensors comes first, so the example's other inputs are found from its end.
        let examples = self.op.example.inputs;
        let sample = (examples.len() + self.position).checked_sub(self.count).and_then(|at| examples.get(at));
        match sample.filter(|sample| sample.len() <= LONGEST_QUOTED).map(|sample| sample.replace("\n", "")) {
            Some(sample) if sample.starts_with('[') => format!("Write whole numbers, such as {sample}."),
            Some(sample) => format!("Write a whole number, such as {sample}."),
            None => "Write whole numbers.".to_owned(),
        }
    }
}

/// The first value that is no whole number.
fn first_fraction(tensor: &Tensor) -> Option<String> {
    let at = tensor.iter().position(|value| value.as_f64().fract() != 0.0 || value.as_complex().im != 0.0)?;
    Some(tensor.show(at))
}

/// An attribute's fault, with a value that would do.
pub(super) fn with_sample(op: &OpDef, attr: &AttrDef, mut message: String) -> Failure {
    let example = op.example.attrs.iter().find(|(name, _)| *name == attr.name).map(|(_, text)| (*text).to_owned());
    let sample = example.or_else(|| Some(attr.default_value()?.to_string()));
    if let (Some(sample), AttrKind::Int(_) | AttrKind::Ints(_) | AttrKind::Float(_)) = (sample, attr.kind) {
        message += &format!(" Write one such as {sample}.");
    }
    Failure::new(message).in_field(&attr_field(attr.name))
}
