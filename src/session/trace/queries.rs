//! The `trace` and `sources` calls, which ask one question of a whole run.

use stepfold_base::diagnostic::did_you_mean;
use stepfold_protocol::trace::{
    GetSources, InputField, OpSummary, OpenTrace, Place, RunTrace, TraceReport, ValueSummary,
};
use stepfold_protocol::{Failure, JsonTensor, Outputs, Source};
use stepfold_tensor::{Tensor, shape};
use stepfold_trace::{Moment, Named, Op, Recording, Snapshot, Trouble};

use super::survey::Survey;
use super::{program, script};
use crate::tensor::{self, checked_outputs};
use crate::{Engine, Handler};

fn record(engine: &Engine, source: &Source, inputs: &[JsonTensor]) -> Result<Recording, Failure> {
    let (bytes, inputs) = (engine.content(source)?, tensor::decode_all(inputs)?);
    match super::python_text(&bytes) {
        Some(text) => script::run_whole(&text, &inputs),
        None => program::run_whole(&bytes, &inputs),
    }
}

impl Handler for RunTrace {
    fn answer(self, engine: &mut Engine) -> Result<TraceReport, Failure> {
        let (recording, report) = match self.named_inputs {
            Some(inputs) => {
                let RunTrace { program, library, feed, .. } = self;
                record_what_runs(engine, OpenTrace { session: String::new(), program, library, inputs, feed })?
            }
            None => (record(engine, &self.program, &self.inputs)?, TraceReport::default()),
        };
        let place = |trouble| {
            let causes = recording.first(trouble)?;
            let first = causes.first()?;
            Some(Place {
                line: first.line,
                layers: causes.iter().filter_map(|cause| recording.layer_at(cause.step)).collect(),
                cell: shape::unravel(first.tensor.snapshot.shape(), first.index),
                causes: causes.iter().map(|cause| (cause.line, cause.sentence.clone())).collect(),
            })
        };
        let listed = recording.ops().iter().take(self.most_ops);
        let report = TraceReport {
            first_nan: place(Trouble::Nan),
            first_overflow: place(Trouble::Overflow),
            ops: listed.map(|op| summary(&recording, op)).collect(),
            op_count: recording.ops().len(),
            output: recording.printed(recording.last_step()).to_owned(),
            ..report
        };
        if recording.take_gaps() {
            Err(Failure::new("There is not enough memory to trace this. Use smaller sizes."))
        } else {
            Ok(report)
        }
    }
}

/// Runs the code as the page does: with samples for what is not given, and as far as it goes.
/// The report holds what is to be said of the inputs and the faults.
fn record_what_runs(engine: &Engine, request: OpenTrace) -> Result<(Recording, TraceReport), Failure> {
    let super::Recorded { recording, inputs, refusal, model } = super::record_any(engine, &request)?;
    if let Some(stray) = request.inputs.iter().find(|given| inputs.iter().all(|field| field.name != given.name))
        && refusal.is_none()
        && recording.fault.is_none()
    {
        let hint = did_you_mean(&stray.name, inputs.iter().map(|field| &*field.name));
        return Err(Failure::new(format!("The code has no input named {}.{hint}", stray.name)));
    }
    let fault = recording.fault.as_ref().map(|fault| Failure::in_text(&recording.text, fault.diagnostic.clone()));
    let in_code = refusal.clone().or(fault).into_iter().flat_map(|failure| failure.in_field("program").errors);
    let is_sample = |field: &&InputField| {
        let is_given = field.file.is_some() || request.inputs.iter().any(|given| given.name == field.name);
        !is_given && recording.inputs.iter().any(|input| input.name == field.name)
    };
    let samples = inputs.iter().filter(is_sample).map(|field| field.name.clone()).collect();
    let mut notes = Vec::new();
    if let Some((_, program)) = model {
        let axes = &program.feed.axes;
        if let Some(stray) = request.feed.sizes.keys().find(|&name| axes.iter().all(|axis| axis.name != *name)) {
            let hint = did_you_mean(stray, axes.iter().map(|axis| &*axis.name));
            return Err(Failure::new(format!("The program has no dynamic axis named {stray}.{hint}")));
        }
        let made = |field: &InputField| {
            Some(format!("{} is {}: {}.", field.name, shape::bracketed(&field.shape), field.making.as_ref()?))
        };
        notes.extend(inputs.iter().filter_map(made).filter(|_| recording.is_of_model()));
        let chosen = axes.iter().filter(|axis| axis.settled_by.is_none());
        notes.extend(chosen.map(|axis| format!("The axis `{}` has the size {}.", axis.name, axis.size)));
        // A file that was named on purpose must not be passed over.
        if let Some(note) = program.feed.notes.first() {
            return Err(Failure::new(note));
        }
    } else if let Some(name) =
        request.feed.files.first().and_then(|it| it.file.name.as_ref()).filter(|_| refusal.is_none())
    {
        return Err(Failure::new(format!("Say which input this is, as in x={name}")));
    }
    let problems = in_code.chain(inputs.into_iter().flat_map(|input| input.problems)).collect();
    Ok((recording, TraceReport { samples, notes, problems, ..TraceReport::default() }))
}

fn summary(recording: &Recording, op: &Op) -> OpSummary {
    let results = match recording.backward_names(op) {
        Some(names) => {
            names.shares.into_iter().map(|share| share.sums.map_or(share.share, |[_, total]| total)).collect()
        }
        None => recording.results(op),
    };
    let value = |named: Named| {
        let survey = Survey::of(recording.cells(&named.snapshot));
        let show = |index| stepfold_trace::short_number(survey.tensor.show(index));
        ValueSummary {
            range: survey.extremes.map(|(low, high)| (show(low), show(high))),
            dtype: survey.tensor.dtype().to_string(),
            shape: survey.tensor.shape().to_vec(),
            nans: survey.nans,
            infinities: survey.infinities,
            name: named.name,
        }
    };
    OpSummary {
        line: recording.line_of(op.span.start),
        layer: recording.layer_at(op.step),
        op: op.name.to_string(),
        results: results.into_iter().map(value).collect(),
    }
}

impl Handler for GetSources {
    fn answer(self, engine: &mut Engine) -> Result<Outputs, Failure> {
        let recording = record(engine, &self.program, &self.inputs)?;
        let [_, value] = first_and_last(&recording, &self.value, "value")?;
        let sizes = value.shape();
        if self.cell.len() != sizes.len() || self.cell.iter().zip(sizes).any(|(at, size)| at >= size) {
            let (cell, sizes) = (shape::bracketed(&self.cell), shape::bracketed(sizes));
            return Err(
                Failure::new(format!("{} has the shape {sizes}, and so no cell {cell}.", self.value)).in_field("cell")
            );
        }
        let lit = recording.sources(&value, shape::ravel(sizes, &self.cell));
        if lit.is_cut_short || recording.take_gaps() {
            return Err(Failure::new(
                "The cell could not be followed all the way: the run is too long, or goes through a scan or several devices.",
            ));
        }
        let [of, _] = first_and_last(&recording, &self.of, "of")?;
        checked_outputs(&[Tensor::from_vec(of.shape(), lit.of(&of))?])
    }
}

/// A variable as it was made, and as it stands after any writes.
fn first_and_last(recording: &Recording, name: &str, field: &str) -> Result<[Snapshot; 2], Failure> {
    let of_program = recording
        .ops()
        .iter()
        .flat_map(|op| op.results.iter().filter(|result| result.role == name || op.label.as_deref() == Some(name)))
        .rfind(|_| recording.are_roles_names);
    let of_program = of_program.map(|result| [result.snapshot.clone(), result.snapshot.clone()]);
    recording.first_and_last(name).or(of_program).ok_or_else(|| {
        let hint = did_you_mean(name, recording.variables(0, Moment::END).iter().map(|variable| variable.name));
        Failure::new(format!("The code leaves no tensor named {name}.{hint}")).in_field(field)
    })
}
