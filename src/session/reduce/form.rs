//! An op as a user types it, and the engine's verdict on each field.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::inputs::InputCache;
use super::{Fill, Run, indices};
use crate::{Engine, Failure, Offer, Problem, Source};
use stepfold_data::{Claim, Reading, TableChoices, write};
use stepfold_ops::{Attr, Attrs, Blame, Conventions, Noted, OpDef, OpError, Typing};
use stepfold_tensor::{DType, DTypes, Tensor, shape};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Form {
    pub op: String,
    /// The dtype of the inputs that share one, unless the first of them names its own.
    pub dtype: Option<DType>,
    /// Whether `dtype` holds even then.
    #[serde(skip_serializing_if = "is_default")]
    pub converts: bool,
    /// Whether `dtype` is only a default, which gives way to a table's, or to a wider one that the values need.
    #[serde(skip_serializing_if = "is_default")]
    pub adapts: bool,
    /// In the op's order, with lists flattened.
    pub inputs: Vec<FormInput>,
    /// Each attribute's text. One that is missing or blank has its default.
    #[serde(skip_serializing_if = "is_default")]
    pub attrs: BTreeMap<String, String>,
    /// The op's shorter notation. If given, it stands for the inputs and attributes that it spells.
    #[serde(skip_serializing_if = "is_default")]
    pub notation: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub conventions: Conventions,
    /// Whether to show the gradient instead of the result.
    #[serde(skip_serializing_if = "is_default")]
    pub backward: bool,
    /// Whether a pool or a convolution takes a matrix as an image, by adding the axes that it lacks.
    #[serde(skip_serializing_if = "is_default")]
    pub adds_axes: bool,
}

/// Leaving defaults out keeps links short.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormInput {
    #[serde(flatten)]
    pub data: Data,
    /// Which tensor of a source that holds several.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<String>,
    /// For an input that has a dtype of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub dtype: Option<DType>,
    /// What the user has said about a table.
    #[serde(default, skip_serializing_if = "is_default")]
    pub table: TableChoices,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Data {
    Text(String),
    File(Source),
    Generated(Fill),
}

impl FormInput {
    pub fn text(text: impl Into<String>) -> FormInput {
        Data::Text(text.into()).into()
    }

    /// This input with another text. What was said about a table holds only while it is the same table.
    pub fn retyped(&self, text: String) -> FormInput {
        let fresh = FormInput { dtype: self.dtype, ..FormInput::text(text) };
        if fresh.continues(self) { FormInput { table: self.table.clone(), ..fresh } } else { fresh }
    }

    /// Whether this is `earlier` with at most an edit below its first line.
    pub fn continues(&self, earlier: &FormInput) -> bool {
        match (&self.data, &earlier.data) {
            (Data::Text(text), Data::Text(earlier)) => {
                text.trim_start().lines().next() == earlier.trim_start().lines().next()
            }
            (data, earlier) => data == earlier,
        }
    }
}

impl From<Data> for FormInput {
    fn from(data: Data) -> FormInput {
        FormInput { data, key: None, dtype: None, table: TableChoices::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Each names its field: `op`, `dtype`, `notation`, `backward`, an [`input_field`] or an [`attr_field`].
    pub errors: Vec<Problem>,
    /// The dtype that the inputs share.
    pub dtype: Option<DType>,
    /// `None` for an input that could not be read.
    pub inputs: Vec<Option<InputVerdict>>,
    /// One for each input, read or not.
    pub offers: Vec<Offer>,
    /// The text of each field that was worked out from the notation, or of the notation from the fields.
    pub spelled: BTreeMap<String, String>,
    /// The number of the last step, if there are no errors.
    pub steps: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputVerdict {
    /// Such as `float32, 2 × 3`.
    pub understood: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// What the reader skipped or assumed.
    pub notes: Vec<String>,
    /// If it has too few axes for the op: the shape that [`Form::adds_axes`] would give it.
    pub offered_shape: Option<Vec<usize>>,
}

pub fn input_field(position: usize) -> String {
    format!("input {position}")
}

pub fn attr_field(name: &str) -> String {
    format!("attr {name}")
}

/// An attribute as a user would type it.
pub(super) fn attr_text(attr: &Attr) -> String {
    attr.as_str().map_or_else(|| attr.to_string(), str::to_owned)
}

impl Form {
    pub(super) fn check(&self, engine: &Engine, cache: &mut InputCache) -> (Verdict, Option<Run>) {
        let mut verdict = Verdict::default();
        let run = self.run(engine, cache, &mut verdict).unwrap_or_else(|failure| {
            verdict.errors.extend(failure.errors);
            None
        });
        verdict.steps = run.as_ref().map(|run| run.computation.steps());
        (verdict, run)
    }

    /// Reads every field, so that each gets its verdict, and runs the op if none is at fault.
    fn run(&self, engine: &Engine, cache: &mut InputCache, verdict: &mut Verdict) -> Result<Option<Run>, Failure> {
        let op = stepfold_ops::lookup(&self.op).map_err(|error| Failure::from(error).in_field("op"))?;
        op.check_input_count(self.inputs.len()).map_err(blamed)?;
        let noted = self.read_notation(op, verdict);
        let inputs = self.read_inputs(op, engine, cache, &noted, verdict);
        let attrs = self.read_attrs(op, &noted, verdict);
        if !verdict.errors.is_empty() {
            return Ok(None);
        }
        let mut computation = op.prepare(&inputs, &attrs, self.conventions).map_err(blamed)?;
        if let (Some(notation), None) = (op.notation, &self.notation) {
            verdict.spelled.insert("notation".to_owned(), (notation.print)(computation.args()));
        }
        if self.backward {
            let refused = |error: OpError| Failure::new(error.message).in_field("backward");
            computation = stepfold_ops::backward(computation.args()).map_err(refused)?;
        }
        let outputs = computation.run().map_err(blamed)?;
        Ok(Some(Run { stages: computation.stages(), computation, outputs, surveys: Vec::new() }))
    }

    /// Each input as it is read, or `None` for one that cannot be.
    pub(super) fn tensors(
        &self,
        op: &'static OpDef,
        engine: &Engine,
        cache: &mut InputCache,
    ) -> Result<Vec<Option<Tensor>>, Failure> {
        op.check_input_count(self.inputs.len()).map_err(blamed)?;
        let mut verdict = Verdict::default();
        let noted = self.read_notation(op, &mut verdict);
        let mut tensors = self.read_inputs(op, engine, cache, &noted, &mut verdict).into_iter();
        Ok(verdict.inputs.iter().map(|read| read.as_ref().and_then(|_| tensors.next())).collect())
    }

    fn read_notation(&self, op: &OpDef, verdict: &mut Verdict) -> Noted {
        let nothing = Noted { inputs: Vec::new(), attrs: Attrs::new() };
        let (Some(notation), Some(text)) = (op.notation, &self.notation) else { return nothing };
        (notation.parse)(text).unwrap_or_else(|error| {
            verdict.errors.extend(Failure::in_text(text, [error]).in_field("notation").errors);
            nothing
        })
    }

    fn read_inputs(
        &self,
        op: &'static OpDef,
        engine: &Engine,
        cache: &mut InputCache,
        noted: &Noted,
        verdict: &mut Verdict,
    ) -> Vec<Tensor> {
        let mut tensors = Vec::new();
        cache.keep(self.inputs.len());
        let shared = self.shared_dtype(op, engine, cache);
        for (position, typed) in self.inputs.iter().enumerate() {
            let (definition, _) = op.input_at(position, self.inputs.len());
            let wanted = match definition.typing {
                Typing::Own(allowed, usual) => typed
                    .dtype
                    .unwrap_or_else(|| self.dtype_for(cache.unasked(engine, position, typed), usual, allowed)),
                Typing::Shared => shared,
            };
            let outcome = match noted.inputs.iter().find(|(at, _)| *at == position) {
                Some((_, tensor)) => {
                    verdict.spelled.insert(input_field(position), write::literal(tensor));
                    Ok(tensor.clone().into())
                }
                None => cache.read(engine, position, typed, wanted),
            };
            if definition.typing == Typing::Shared {
                verdict.dtype = Some(outcome.as_ref().map_or(wanted, |read| read.tensor.dtype()));
            }
            match outcome {
                Ok(mut read) => {
                    let mut understood = understood(&read.tensor, definition.symbol == "axis", tensors.first());
                    let format = self.attrs.get("data_format").map(|text| text.trim());
                    let mut offered_shape = stepfold_ops::with_all_axes(op, definition, format, read.tensor.shape());
                    if let Some(sizes) = offered_shape.take_if(|_| self.adds_axes) {
                        understood += &format!(", reshaped to {}", shape::in_words(&sizes));
                        read.tensor = read.tensor.reshape(&sizes).unwrap_or(read.tensor);
                    }
                    let (dtype, shape) = (read.tensor.dtype(), read.tensor.shape().to_vec());
                    verdict.offers.push(read.offer);
                    verdict.inputs.push(Some(InputVerdict {
                        understood,
                        dtype,
                        shape,
                        notes: read.notes,
                        offered_shape,
                    }));
                    tensors.push(read.tensor);
                }
                Err(unread) => {
                    let slot = indices::Slot { op, position, count: self.inputs.len(), dtype: wanted };
                    let failure = slot.reword(unread.failure, engine, typed, tensors.first());
                    verdict.inputs.push(None);
                    verdict.offers.push(unread.offer);
                    verdict.errors.extend(failure.in_field(&input_field(position)).errors);
                }
            }
        }
        tensors
    }

    /// The first of the inputs that share a dtype decides it, except that any other may call for float64.
    fn shared_dtype(&self, op: &OpDef, engine: &Engine, cache: &mut InputCache) -> DType {
        let usual = self.dtype.unwrap_or(op.example.dtype);
        let count = self.inputs.len();
        let mut sharing = (0..count).filter(|&at| op.input_at(at, count).0.typing == Typing::Shared);
        let Some(first) = sharing.next().filter(|_| !self.converts || self.dtype.is_none()) else { return usual };
        let reading = cache.unasked(engine, first, &self.inputs[first]);
        let dtype = self.dtype_for(reading, usual, op.dtypes);
        if reading.is_some_and(|reading| reading.claim > Claim::None) {
            return dtype;
        }
        let needs_float64 = |at: usize| {
            let reading = cache.unasked(engine, at, &self.inputs[at]).filter(|reading| reading.claim < Claim::Declared);
            self.dtype_for(reading, dtype, op.dtypes) == DType::Float64
        };
        if !dtype.is_complex() && sharing.any(needs_float64) { DType::Float64 } else { dtype }
    }

    fn dtype_for(&self, unasked: Option<&Reading>, usual: DType, allowed: DTypes) -> DType {
        let is_heeded = |reading: &&Reading| reading.claim == Claim::Declared || self.adapts || self.dtype.is_none();
        let own = unasked.filter(is_heeded).map(|reading| reading.dtype_or(usual));
        own.filter(|&own| allowed.contains(own)).unwrap_or(usual)
    }

    fn read_attrs(&self, op: &OpDef, noted: &Noted, verdict: &mut Verdict) -> Attrs {
        let mut attrs = Attrs::new();
        for attr in op.attrs {
            if let Some(value) = noted.attrs.get(attr.name) {
                verdict.spelled.insert(attr_field(attr.name), attr_text(value));
                attrs.set(attr.name, value.clone());
            } else if let Some(text) = self.attrs.get(attr.name).filter(|text| !text.trim().is_empty()) {
                match attr.parse(text) {
                    Ok(value) => attrs.set(attr.name, value),
                    Err(error) => verdict.errors.extend(indices::with_sample(op, attr, error.message).errors),
                }
            } else if attr.default_value().is_none() {
                let message = format!("{} is empty, but must be {}.", attr.name, attr.kind.in_words());
                verdict.errors.extend(indices::with_sample(op, attr, message).errors);
            }
        }
        attrs
    }
}

fn blamed(error: OpError) -> Failure {
    Failure::new(error.message).in_field(&match error.blame {
        Blame::Op => "op".to_owned(),
        Blame::Input(position) => input_field(position),
        Blame::Attr(name) => attr_field(name),
    })
}

/// Says what an input was read as. Axes are told by what they name in the op's `first` input.
fn understood(tensor: &Tensor, names_axes: bool, first: Option<&Tensor>) -> String {
    let plain = format!("{}, {}", tensor.dtype(), shape::in_words(tensor.shape()));
    let (true, Some(first), 0..=4) = (names_axes, first, tensor.len()) else { return plain };
    let rank = first.rank() as i64;
    let told = tensor.ints().into_iter().map(|axis| {
        let front = if axis < 0 { axis + rank } else { axis };
        let size = first.shape().get(usize::try_from(front).ok()?)?;
        Some(format!("axis {front}, of size {size}"))
    });
    match told.collect::<Option<Vec<String>>>() {
        Some(axes) if axes.is_empty() => "no axes".to_owned(),
        Some(axes) => axes.join("; "),
        None => plain,
    }
}
