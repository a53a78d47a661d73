//! The calls behind the Trace workspace: code opens a session, and the session gives the frame of any step.

mod feed;
mod frame;
mod lines;
mod model;
mod numbers;
mod open;
mod painter;
pub(crate) mod plain;
pub(crate) mod program;
mod queries;
mod recorder;
mod registry;
mod rewritable;
mod scene;
pub(crate) mod script;
mod sentence;
mod survey;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use stepfold_formats::program::{is_python, source_text};
use stepfold_protocol::trace::{
    FindLine, FoundLine, GetResults, GridKey, InputField, Lighting, OpenTrace, OpenedProgram, Reach, StepInto,
    SteppedInto,
};
use stepfold_protocol::{Failure, NEEDS_WHOLE_ENGINE, Outputs, Source};
use stepfold_tensor::Tensor;
use stepfold_trace::{AxisNames, Lit, Moment, Piece, Recording};

use self::lines::Lines;
use self::model::Model;
use self::registry::Registry;
use self::scene::Subject;
use crate::languages::Format;
use crate::tensor::checked_outputs;
use crate::{Engine, Handler};

/// The text of what is for the reader of Python.
pub(crate) fn python_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    source_text(bytes).filter(|text| is_python(text) && Format::of(bytes) == Format::EXPRESSION)
}

/// Runs a request's code. It is passed in, so that a build can leave the readers of programs out.
pub(crate) type Record = fn(&Engine, &OpenTrace) -> Result<Recorded, Failure>;

/// The name of a file that some work refers to, and that the engine has not been given.
fn absent_file<'a>(engine: &Engine, file: &'a Source) -> Option<&'a str> {
    let is_held = file.blob.as_ref().is_some_and(|id| engine.blobs.contains_key(id));
    file.name.as_deref().filter(|_| !is_held && file.text.is_none() && file.base64.is_none())
}

pub(crate) fn record_any(engine: &Engine, request: &OpenTrace) -> Result<Recorded, Failure> {
    if let Some(name) = absent_file(engine, &request.program) {
        let message = format!("Drop {name} here to go on. A link holds no model, and a very large file is not kept.");
        return Err(Failure::new(message).in_field("program"));
    }
    let bytes = engine.content(&request.program).map_err(|failure| failure.in_field("program"))?;
    let Some(text) = python_text(&bytes) else { return Ok(program::record(engine, request, &bytes)) };
    let recorded = script::record(engine, request, &text);
    if !script::may_be_expression(&recorded.recording) {
        return Ok(recorded);
    }
    let as_program = program::record(engine, request, &bytes);
    let is_foreign = ["tf", "jnp", "jax"].iter().any(|module| stepfold_trace::mentions(&text, module));
    Ok(if as_program.refusal.is_none() || is_foreign { as_program } else { recorded })
}

pub(crate) fn record_typed(engine: &Engine, request: &OpenTrace) -> Result<Recorded, Failure> {
    let text = request.program.text.as_deref().filter(|text| is_python(text));
    let recorded = text.map(|text| script::record(engine, request, text));
    let meets_table = |recorded: &Recorded| {
        recorded.inputs.iter().flat_map(|input| &input.problems).any(|problem| problem.message == NEEDS_WHOLE_ENGINE)
    };
    recorded
        .filter(|recorded| !meets_table(recorded) && !script::may_be_expression(&recorded.recording))
        .ok_or_else(|| Failure::new(NEEDS_WHOLE_ENGINE))
}

/// The recording of a run that came to its end.
fn finished(recording: Recording) -> Result<Recording, Failure> {
    match &recording.fault {
        Some(fault) => Err(Failure::in_text(&recording.text, fault.diagnostic.clone()).in_field("program")),
        None => Ok(recording),
    }
}

pub(crate) struct Recorded {
    recording: Recording,
    inputs: Vec<InputField>,
    /// Faults that kept a program from starting.
    refusal: Option<Failure>,
    model: Option<(Model, OpenedProgram)>,
}

impl Recorded {
    fn of(recording: Recording, inputs: Vec<InputField>) -> Recorded {
        Recorded { recording, inputs, refusal: None, model: None }
    }
}

struct Trace {
    recording: Recording,
    /// The request that opened it.
    request: OpenTrace,
    /// The names of the inputs that were read from files.
    from_files: Vec<String>,
    /// Whether the code has changed since, to something of which nothing runs.
    is_stale: bool,
    /// A script has none.
    model: Option<Model>,
    registry: Registry,
    lines: Lines,
    axis_names: AxisNames,
    followed: Option<(Lighting, Lit)>,
}

impl Trace {
    fn new(recording: Recording, request: OpenTrace, model: Option<Model>) -> Trace {
        let (lines, axis_names) = (Lines::of(&recording), AxisNames::new(&recording));
        let registry = Registry::default();
        Trace {
            recording,
            request,
            from_files: Vec::new(),
            is_stale: false,
            model,
            registry,
            lines,
            axis_names,
            followed: None,
        }
    }

    fn of<'a>(engine: &'a mut Engine, session: &str) -> Result<&'a mut Trace, Failure> {
        engine.sessions.get(session)
    }

    /// [`Trace::of`] for what leaves the page, which must be of the code as it stands.
    fn whole<'a>(engine: &'a mut Engine, session: &str) -> Result<&'a mut Trace, Failure> {
        let trace = Trace::of(engine, session)?;
        if trace.is_stale || trace.recording.fault.is_some() {
            return Err(Failure::new("There is no result until the code runs to its end."));
        }
        Ok(trace)
    }

    /// Searches from a cell, unless that was the last search. False if there is no such cell.
    fn follow(&mut self, lighting: Lighting) -> bool {
        let Some(named) = self.registry.named(lighting.key).filter(|it| lighting.index < it.snapshot.layout.len())
        else {
            return false;
        };
        if self.followed.as_ref().is_none_or(|(last, lit)| *last != lighting || lit.is_cut_short) {
            let search = if lighting.reach == Reach::Sources { Recording::sources } else { Recording::effects };
            self.followed = Some((lighting, search(&self.recording, &named.snapshot, lighting.index)));
        }
        true
    }

    /// Refuses a reply in which zeros stood in for a tensor, and forgets what was learnt from them.
    fn check_gaps(&mut self) -> Result<(), Failure> {
        if !self.recording.take_gaps() {
            return Ok(());
        }
        self.registry.forget_surveys();
        self.followed = None;
        Err(Failure::new("There is not enough memory to show this step. Use smaller sizes."))
    }
}

pub(crate) fn last_step(engine: &mut Engine, session: &str) -> Option<u64> {
    Some(Trace::of(engine, session).ok()?.recording.last_step() as u64)
}

/// Whether the tensor under a key exists by this step.
pub(crate) fn is_made_by(engine: &mut Engine, session: &str, key: GridKey, step: u64) -> bool {
    let Ok(Trace { recording, registry, .. }) = Trace::of(engine, session) else { return false };
    registry.named(key).is_some_and(|named| recording.maker(&named.snapshot).is_none_or(|op| op.step as u64 <= step))
}

impl Handler for StepInto {
    fn answer(self, engine: &mut Engine) -> Result<SteppedInto, Failure> {
        let trace = Trace::of(engine, &self.session)?;
        let recording = &trace.recording;
        let step = self.step.min(recording.last_step() as u64) as usize;
        let (op, piece) = match Subject::of(recording, step, self.stage) {
            Subject::Forward { op, stage: Some(piece), .. } => (op, piece),
            Subject::Forward { op, operands, results, .. } if !results.is_empty() => {
                (op, Piece::of_op(op, operands, results[0].clone()))
            }
            Subject::Backward { op, names } if !names.shares.is_empty() => {
                (op, names.piece(op, self.stage.unwrap_or(0)))
            }
            _ => return Err(Failure::new("This step runs no op, so it has no cells to play.")),
        };
        let title = if op.name.starts_with(char::is_alphabetic) {
            op.name.to_string()
        } else {
            format!("The operator {}", op.name)
        };
        let computation = recording.plan(&piece, &title)?;
        let title = format!("{}, cell by cell", computation.args().panel(stepfold_ops::Panel::Output(0)).0);
        trace.check_gaps()?;
        Ok(SteppedInto { steps: crate::reduce::open_computation(engine, &self.into, computation)?, title })
    }
}

impl Handler for FindLine {
    fn answer(self, engine: &mut Engine) -> Result<FoundLine, Failure> {
        let from = usize::try_from(self.from).unwrap_or(usize::MAX);
        Ok(FoundLine { step: Trace::of(engine, &self.session)?.lines.nearest(self.line, from).map(|step| step as u64) })
    }
}

fn outputs(recording: &Recording) -> Vec<Tensor> {
    // A script that prints nothing still ends with a tensor.
    let last = recording.ops().last().filter(|_| recording.outputs.is_empty());
    let last = last.into_iter().flat_map(|op| &op.results).map(|result| recording.cells(&result.snapshot));
    recording.outputs.iter().cloned().chain(last).collect()
}

impl Handler for GetResults {
    fn answer(self, engine: &mut Engine) -> Result<Outputs, Failure> {
        checked_outputs(&outputs(&Trace::whole(engine, &self.session)?.recording))
    }
}

/// What a run leaves behind.
pub(crate) struct Ending {
    pub variables: Vec<(String, Tensor)>,
    pub outputs: Vec<Tensor>,
}

pub(crate) fn ending(engine: &mut Engine, session: &str) -> Result<Ending, Failure> {
    let trace = Trace::whole(engine, session)?;
    let recording = &trace.recording;
    let step = recording.last_step();
    let visible = recording.variables(step, Moment::after(step));
    let variables = visible.iter().filter_map(|it| Some((it.name.to_owned(), recording.cells(it.snapshot.as_ref()?))));
    let ending = Ending { variables: variables.collect(), outputs: outputs(recording) };
    trace.check_gaps().map(|()| ending)
}
