//! An op as a user types it, and the engine's verdict on each field.

use super::gradient::read_cotangent;
use super::inputs::InputCache;
use super::libraries;
use super::{Reduction, indices};
use crate::Engine;
use stepfold_data::{Claim, Reading, write};
use stepfold_ops::{Attr, AttrDef, Attrs, Blame, Computation, Noted, OpDef, OpError, Typing};
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::Library;
use stepfold_protocol::reduce::{Form, InputVerdict, Verdict, attr_field, input_field};
use stepfold_tensor::{DType, DTypes, Tensor, shape};

/// An attribute as a user would type it.
pub(super) fn attr_text(attr: &Attr) -> String {
    attr.as_str().map_or_else(|| attr.to_string(), str::to_owned)
}

/// An attribute's default as a user would type it, if it has one.
pub(super) fn default_text(op: &OpDef, attr: &AttrDef) -> Option<String> {
    attr.default_value()
        .as_ref()
        .map(attr_text)
        .or_else(|| libraries::default_of(op.name, attr.name).map(str::to_owned))
}

pub(super) fn check_form(form: &Form, engine: &Engine, cache: &mut InputCache) -> (Verdict, Option<Reduction>) {
    let mut verdict = Verdict::default();
    let reduction = run(form, engine, cache, &mut verdict).unwrap_or_else(|failure| {
        verdict.errors.extend(failure.errors);
        None
    });
    verdict.steps = reduction.as_ref().map(|reduction| reduction.computation.steps());
    (verdict, reduction)
}

/// Reads every field, so that each gets its verdict, and runs the op if none is at fault.
fn run(
    form: &Form,
    engine: &Engine,
    cache: &mut InputCache,
    verdict: &mut Verdict,
) -> Result<Option<Reduction>, Failure> {
    let op = libraries::lookup(&form.op).map_err(|error| Failure::from(error).in_field("op"))?;
    op.check_input_count(form.inputs.len()).map_err(blamed)?;
    let noted = read_notation(form, op, verdict);
    let inputs = read_inputs(form, op, engine, cache, &noted, verdict);
    let is_tensorflows = Library::of_op(op.name) == Library::TensorFlow;
    let attrs = if is_tensorflows { read_attrs(form, op, &noted, verdict) } else { Attrs::new() };
    let call = if is_tensorflows { Ok(None) } else { libraries::call_text(form).map(Some) }?;
    if !verdict.errors.is_empty() {
        return Ok(None);
    }
    let computation = match &call {
        Some(_) => (engine.abilities.run_python_op)(engine, form, op, &inputs, verdict)?,
        None => steps_of(engine, form, op.prepare(&inputs, &attrs, form.conventions).map_err(blamed)?, verdict)?,
    };
    // A heat map reads a result row by row, again and again, so a view is worth copying.
    let stored = |result: &Tensor| result.contiguous().map_err(Failure::from);
    let outputs = computation.run().map_err(blamed)?.iter().map(stored).collect::<Result<_, _>>()?;
    Ok(Some(Reduction { stages: computation.stages(), computation, outputs, surveys: Vec::new(), call }))
}

/// The steps that the form asks for, of one of TensorFlow's ops: the op's own, or those of its gradient.
fn steps_of(
    engine: &Engine,
    form: &Form,
    forward: Box<dyn Computation>,
    verdict: &mut Verdict,
) -> Result<Box<dyn Computation>, Failure> {
    let args = forward.args();
    if let (Some(notation), None) = (args.op.notation, &form.notation) {
        verdict.spelled.insert("notation".to_owned(), (notation.print)(args));
    }
    if !form.backward {
        return Ok(forward);
    }
    let has_gradient = args.outputs.first().is_some_and(|(dtype, _)| dtype.is_inexact());
    let cotangent = has_gradient.then(|| read_cotangent(engine, form, args, verdict)).transpose()?;
    stepfold_ops::backward_from(args, cotangent).map_err(|error| Failure::new(error.message).in_field("backward"))
}

/// Each input as it is read, or `None` for one that cannot be.
pub(super) fn input_tensors(
    form: &Form,
    op: &'static OpDef,
    engine: &Engine,
    cache: &mut InputCache,
) -> Result<Vec<Option<Tensor>>, Failure> {
    op.check_input_count(form.inputs.len()).map_err(blamed)?;
    let mut verdict = Verdict::default();
    let noted = read_notation(form, op, &mut verdict);
    let mut tensors = read_inputs(form, op, engine, cache, &noted, &mut verdict).into_iter();
    Ok(verdict.inputs.iter().map(|read| read.as_ref().and_then(|_| tensors.next())).collect())
}

fn read_notation(form: &Form, op: &OpDef, verdict: &mut Verdict) -> Noted {
    let nothing = Noted { inputs: Vec::new(), attrs: Attrs::new() };
    let (Some(notation), Some(text)) = (op.notation, &form.notation) else { return nothing };
    (notation.parse)(text).unwrap_or_else(|error| {
        verdict.errors.extend(Failure::in_text(text, [error]).in_field("notation").errors);
        nothing
    })
}

fn read_inputs(
    form: &Form,
    op: &'static OpDef,
    engine: &Engine,
    cache: &mut InputCache,
    noted: &Noted,
    verdict: &mut Verdict,
) -> Vec<Tensor> {
    let mut tensors = Vec::new();
    cache.keep(form.inputs.len());
    let shared = shared_dtype(form, op, engine, cache);
    for (position, typed) in form.inputs.iter().enumerate() {
        let (definition, _) = op.input_at(position, form.inputs.len());
        let wanted = match definition.typing {
            Typing::Own(allowed, usual) => {
                typed.dtype.unwrap_or_else(|| dtype_for(form, cache.unasked(engine, position, typed), usual, allowed))
            }
            Typing::Shared => typed.dtype.unwrap_or(shared),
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
                let format = form.attrs.get("data_format").map(|text| text.trim());
                let mut offered_shape = stepfold_ops::with_all_axes(op, definition, format, read.tensor.shape());
                if let Some(sizes) = offered_shape.take_if(|_| form.adds_axes) {
                    understood += &format!(", reshaped to {}", shape::in_words(&sizes));
                    read.tensor = read.tensor.reshape(&sizes).unwrap_or(read.tensor);
                }
                let (dtype, shape) = (read.tensor.dtype(), read.tensor.shape().to_vec());
                verdict.offers.push(read.offer);
                verdict.inputs.push(Some(InputVerdict { understood, dtype, shape, notes: read.notes, offered_shape }));
                tensors.push(read.tensor);
            }
            Err(unread) => {
                let slot = indices::Slot { op, position, count: form.inputs.len(), dtype: wanted };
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
fn shared_dtype(form: &Form, op: &OpDef, engine: &Engine, cache: &mut InputCache) -> DType {
    let usual = form.dtype.unwrap_or(op.example.dtype);
    let count = form.inputs.len();
    let mut sharing = (0..count).filter(|&at| op.input_at(at, count).0.typing == Typing::Shared);
    let Some(first) = sharing.next().filter(|_| !form.converts || form.dtype.is_none()) else { return usual };
    let reading = cache.unasked(engine, first, &form.inputs[first]);
    let dtype = dtype_for(form, reading, usual, op.dtypes);
    if reading.is_some_and(|reading| reading.claim > Claim::None) {
        return dtype;
    }
    let needs_float64 = |at: usize| {
        let reading = cache.unasked(engine, at, &form.inputs[at]).filter(|reading| reading.claim < Claim::Declared);
        dtype_for(form, reading, dtype, op.dtypes) == DType::Float64
    };
    if !dtype.is_complex() && sharing.any(needs_float64) { DType::Float64 } else { dtype }
}

fn dtype_for(form: &Form, unasked: Option<&Reading>, usual: DType, allowed: DTypes) -> DType {
    let is_heeded = |reading: &&Reading| reading.claim == Claim::Declared || form.adapts || form.dtype.is_none();
    let own = unasked.filter(is_heeded).map(|reading| reading.dtype_or(usual));
    own.filter(|&own| allowed.contains(own)).unwrap_or(usual)
}

fn read_attrs(form: &Form, op: &OpDef, noted: &Noted, verdict: &mut Verdict) -> Attrs {
    let mut attrs = Attrs::new();
    for attr in op.attrs {
        if let Some(value) = noted.attrs.get(attr.name) {
            verdict.spelled.insert(attr_field(attr.name), attr_text(value));
            attrs.set(attr.name, value.clone());
        } else if let Some(text) = form.attrs.get(attr.name).filter(|text| !text.trim().is_empty()) {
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
