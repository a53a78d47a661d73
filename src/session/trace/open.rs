//! The `trace_open` call, and what goes with its inputs.

use base64::Engine as _;
use stepfold_base::diagnostic::nearest;
use stepfold_data::{Claim, ReadOptions, write};
use stepfold_protocol::trace::{
    Cause, Clash, GivenInput, InputField, OpenTrace, OpenedTrace, ShareInputs, SharedInputs, Trouble,
};
use stepfold_protocol::{Failure, Source};
use stepfold_tensor::{DType, Tensor};
use stepfold_trace as trace;

use super::{Recorded, Trace};
use crate::{Engine, Handler};

/// A sample with more cells is not written into its field.
const MOST_WRITTEN: usize = 64;

impl Handler for OpenTrace {
    fn answer(self, engine: &mut Engine) -> Result<OpenedTrace, Failure> {
        // A model's last run must not be in memory beside this one.
        if self.program.text.is_none() {
            engine.sessions.close(&self.session);
        }
        let Recorded { recording, inputs, refusal, model } = (engine.abilities.record)(engine, &self)?;
        let (model, program) = model.unzip();
        let fault = recording.fault.as_ref();
        let problems = refusal.or_else(|| Some(Failure::in_text(&recording.text, fault?.diagnostic.clone())));
        let mut opened = OpenedTrace {
            library: recording.library.to_owned(),
            is_library_guessed: recording.is_library_guessed,
            clash: fault.and_then(|fault| fault.clash.as_ref()).map(aligned),
            problems: problems.map_or(Vec::new(), |failure| failure.in_field("program").errors),
            text: (self.program.text.as_ref() != Some(&recording.text)).then(|| recording.text.clone()),
            inputs,
            program,
            ..OpenedTrace::default()
        };
        let variables = recording.variables(0, trace::Moment::END);
        for input in opened.inputs.iter_mut().filter(|input| input.name.len() > 2) {
            let defined = variables.iter().map(|variable| variable.name);
            let others = defined.filter(|name| recording.inputs.iter().all(|input| input.name != *name));
            input.meant = nearest(&input.name, others).map(str::to_owned);
        }
        let has_fault = !opened.problems.is_empty() || opened.inputs.iter().any(|input| !input.problems.is_empty());
        let session = self.session.clone();
        match Trace::of(engine, &session) {
            Ok(last) if has_fault && recording.last_step() == 0 => last.is_stale = true,
            _ => engine.sessions.open(&session, Trace::new(recording, self, model)),
        }
        let trace = Trace::of(engine, &session)?;
        opened.is_stale = trace.is_stale;
        if !trace.is_stale {
            let is_given_as_file =
                |name: &str| given_input(&trace.request, name).is_some_and(|it| it.source.text.is_none());
            let from_files = opened.inputs.iter().filter(|input| input.file.is_some() || is_given_as_file(&input.name));
            trace.from_files = from_files.map(|input| input.name.clone()).collect();
        }
        opened.steps = trace.recording.last_step() as u64;
        opened.backward_from = trace.recording.ops().iter().find(|op| op.backward.is_some()).map(|op| op.step as u64);
        opened.first_nan = trace.trouble(trace::Trouble::Nan, "NaN");
        opened.first_overflow = trace.trouble(trace::Trouble::Overflow, "infinity");
        trace.check_gaps().map(|()| opened)
    }
}

impl Trace {
    fn trouble(&mut self, trouble: trace::Trouble, noun: &str) -> Option<Trouble> {
        let causes = self.recording.first(trouble)?;
        let first = causes.first()?;
        let place = self
            .recording
            .layer_at(first.step)
            .map_or(format!("on line {}", first.line), |layer| format!("in {layer}"));
        let headline = format!("The first {noun} is {}, {place}.", first.tensor.cell_name(first.index));
        let cause = |cause: trace::Cause| Cause {
            step: cause.step as u64,
            line: cause.line,
            layer: self.recording.layer_at(cause.step),
            key: self.registry.key(&cause.tensor),
            index: cause.index,
            sentence: cause.sentence,
        };
        Some(Trouble { headline, causes: causes.into_iter().map(cause).collect() })
    }
}

/// Puts the two axes at fault in one column.
fn aligned(clash: &trace::Clash) -> Clash {
    let anchor = |side: &trace::ClashSide| side.axis.map_or(side.shape.len(), |axis| axis + 1);
    let reach = clash.sides.iter().map(anchor).max().unwrap_or(0);
    let mut rows = clash.sides.each_ref().map(|side| {
        std::iter::repeat_n(None, reach - anchor(side)).chain(side.shape.iter().copied().map(Some)).collect::<Vec<_>>()
    });
    let width = rows[0].len().max(rows[1].len());
    rows.iter_mut().for_each(|row| row.resize(width, None));
    let column = clash.sides.iter().all(|side| side.axis.is_some()).then(|| reach - 1);
    Clash { names: clash.sides.each_ref().map(|side| side.name.clone()), rows, column }
}

/// An input as it was read, with its field.
pub(super) struct ReadInput {
    pub value: Option<Tensor>,
    pub field: InputField,
}

/// Reads what was given for a name. `usual` says what numbers that name no dtype become, from the one that suits them.
pub(super) fn read_input(
    engine: &Engine,
    request: &OpenTrace,
    name: &str,
    usual: impl Fn(DType) -> DType,
) -> ReadInput {
    match given_input(request, name) {
        Some(input) => read_given(engine, input, usual),
        None => ReadInput { value: None, field: InputField { name: name.to_owned(), ..InputField::default() } },
    }
}

pub(super) fn given_input<'a>(request: &'a OpenTrace, name: &str) -> Option<&'a GivenInput> {
    let is_blank = |input: &GivenInput| input.source.text.as_ref().is_some_and(|text| text.trim().is_empty());
    request.inputs.iter().find(|input| input.name == name && !is_blank(input))
}

pub(super) fn read_given(engine: &Engine, input: &GivenInput, usual: impl Fn(DType) -> DType) -> ReadInput {
    let name = &input.name;
    let mut field = InputField { name: name.clone(), ..InputField::default() };
    let read = |dtype| {
        engine.tensors(
            &input.source,
            ReadOptions { dtype, key: input.key.clone(), first_only: true, ..ReadOptions::default() },
        )
    };
    let chosen = input.dtype.as_deref().and_then(|dtype| dtype.parse().ok());
    let reading = read(chosen).and_then(|reading| {
        let own = reading.tensors[0].1.dtype();
        let is_settled = chosen.is_some() || reading.claim == Claim::Declared || usual(own) == own;
        if is_settled { Ok(reading) } else { read(Some(usual(own))) }
    });
    match reading {
        Ok(mut reading) => {
            let (key, value) = reading.tensors.swap_remove(0);
            field = InputField { keys: reading.keys, key: Some(key).filter(|key| !key.is_empty()), ..field };
            ReadInput { field: described(field, &value, false), value: Some(value) }
        }
        Err(unread) => {
            let problems = unread.failure.in_field(name).errors;
            ReadInput {
                value: None,
                field: InputField { problems, keys: unread.offer.keys, key: unread.offer.key, ..field },
            }
        }
    }
}

pub(super) fn described(field: InputField, value: &Tensor, is_sample: bool) -> InputField {
    let sample = (is_sample && value.len() <= MOST_WRITTEN).then(|| write::literal(value));
    InputField { dtype: value.dtype().to_string(), shape: value.shape().to_vec(), sample, ..field }
}

impl Handler for ShareInputs {
    fn answer(self, engine: &mut Engine) -> Result<SharedInputs, Failure> {
        let trace = Trace::of(engine, &self.session)?;
        let is_file = |name: &String| trace.from_files.contains(name);
        let files = || trace.recording.inputs.iter().filter(|input| is_file(&input.name));
        let bytes: usize = files().map(|input| input.value.len() * input.value.dtype().bytes()).sum();
        if bytes > self.most_bytes {
            return Ok(SharedInputs { inputs: None });
        }
        let shared = |input: &trace::Input| {
            let base64 = base64::engine::general_purpose::STANDARD.encode(write::npy(&input.value));
            (input.name.clone(), Source { base64: Some(base64), ..Source::default() })
        };
        Ok(SharedInputs { inputs: Some(files().map(shared).collect()) })
    }
}
