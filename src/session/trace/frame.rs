//! The `trace_frame` call: one step's scene, with the variables, the margin and the output around it.

use stepfold_base::diagnostic::{counted, listed};
use stepfold_protocol::trace::{Explanation, Frame, GetFrame, Lighting, Reach, Term, Variable, VariableValue};
use stepfold_protocol::{Failure, utf16_offset};
use stepfold_trace::{Binding, Moment, Named, Recording};

use super::Trace;
use super::numbers::{MOST_DECIMALS, decimals_for};
use super::painter::{Painter, Setting};
use super::scene::{Subject, inputs_of};
use crate::{Engine, Handler};

const MOST_VARIABLES: usize = 60;
const MOST_PINNED: usize = 8;
const MOST_OUTPUT_BYTES: usize = 16 << 10;
const MOST_TERMS: usize = 12;

impl Handler for GetFrame {
    fn answer(self, engine: &mut Engine) -> Result<Frame, Failure> {
        let trace = Trace::of(engine, &self.session)?;
        let mut keys = self.pinned.iter().copied().chain(self.lighting.map(|lighting| lighting.key));
        if keys.any(|key| trace.registry.named(key).is_none()) {
            // A link names tensors that this session has yet to show.
            trace.frame(&self);
        }
        let frame = trace.frame(&self);
        trace.check_gaps().map(|()| frame)
    }
}

impl Trace {
    fn frame(&mut self, request: &GetFrame) -> Frame {
        let lighting = request.lighting.filter(|&lighting| self.follow(lighting));
        let Trace { recording, registry, lines, axis_names, followed, .. } = self;
        let recording = &*recording;
        let step = request.step.min(recording.last_step() as u64) as usize;
        registry.turn_to(recording, step);
        let subject = Subject::of(recording, step, request.stage);
        let pinned: Vec<Named> =
            request.pinned.iter().filter_map(|&key| registry.named(key)).take(MOST_PINNED).cloned().collect();
        let survey = |named: &Named| {
            let key = registry.key(named);
            registry.survey(recording, key)
        };
        // A lone number, such as a scale or an epsilon, does not set the decimals of the grids.
        let (grids, numbers): (Vec<_>, Vec<_>) =
            subject.tensors().into_iter().chain(&pinned).map(survey).partition(|survey| survey.tensor.rank() > 0);
        let usual = decimals_for(grids.iter().map(|it| &**it))
            .max(decimals_for(numbers.iter().map(|it| &**it)).min(if grids.is_empty() { MOST_DECIMALS } else { 2 }));
        let decimals = request.decimals.map_or(usual, |chosen| chosen.min(MOST_DECIMALS));
        let followed = followed.as_ref().filter(|_| lighting.is_some()).map(|(lighting, lit)| (*lighting, lit));
        let mut painter = Painter { recording, registry, axis_names, views: &request.views, followed, decimals };

        let shows_end = lighting.is_some_and(|lighting| lighting.reach == Reach::Effects);
        let variables = strip(&mut painter, if shows_end { recording.last_step() } else { step }, !shows_end);
        let span = recording.op_at(step).map(|op| op.span).or(recording.step(step).map(|step| step.statement));
        let span = span.filter(|_| !recording.is_of_model());
        let line = span.map(|span| recording.line_of(span.start));
        let statement_line = span.and(recording.step(step)).map(|step| recording.line_of(step.statement.start));
        let printed = recording.printed(step);
        let cut = printed.ceil_char_boundary(printed.len().saturating_sub(MOST_OUTPUT_BYTES));
        Frame {
            step: step as u64,
            line_stops: lines.stops(step),
            line,
            layer: recording.layer_at(step),
            range: span
                .map(|span| (utf16_offset(&recording.text, span.start), utf16_offset(&recording.text, span.end))),
            origin: span.and_then(|span| recording.locations.get(&span.start).cloned()),
            calls: recording.calls(step).into_iter().map(str::to_owned).collect(),
            round: statement_line.and_then(|line| lines.round(line, step)),
            scene: subject.draw(&mut painter),
            pinned: pinned.iter().map(|named| painter.grid(named, Setting::default())).collect(),
            shapes: if recording.is_of_model() { Vec::new() } else { lines.shapes(recording, line.unwrap_or(0), step) },
            output: printed[cut..].to_owned(),
            output_from: recording.printed(step.saturating_sub(1)).len().saturating_sub(cut),
            explanation: lighting.and_then(|lighting| explanation(&mut painter, lighting, &variables)),
            variables,
            decimals,
        }
    }
}

fn strip(painter: &mut Painter, step: usize, marks_new: bool) -> Vec<Variable> {
    let recording = painter.recording;
    let mut tensor = |named: Named, is_local: bool, is_new: bool| {
        let gradient = recording.gradient(&named, step);
        let is_new = marks_new && (is_new || gradient.as_ref().is_some_and(|(at, _)| *at == step));
        let gradient = gradient.map(|(_, gradient)| Box::new(painter.thumbnail(&gradient)));
        let value = VariableValue::Tensor { picture: painter.thumbnail(&named), gradient };
        Variable { name: named.name, is_local, is_new, value }
    };
    // The overview takes the strip's place, and of a model's values only the inputs are always at hand.
    if recording.is_of_model() {
        let inputs = inputs_of(recording).into_iter().take(MOST_PINNED);
        return inputs.map(|named| tensor(named, false, false)).collect();
    }
    if recording.are_roles_names {
        return latest_results(recording, step)
            .into_iter()
            .map(|(at, named)| tensor(named, false, at == step))
            .collect();
    }
    let visible = recording.variables(step, Moment::after(step));
    let variable = |variable: &stepfold_trace::Visible| {
        let is_assigned = variable.assigned_at >= Moment::before(step);
        let (name, is_local) = (variable.name.to_owned(), variable.is_local);
        match (&variable.snapshot, variable.binding) {
            (Some(snapshot), _) => {
                let is_written = recording.op_at(step).is_some_and(|op| op.made(snapshot.value));
                Some(tensor(Named { name, snapshot: snapshot.clone() }, is_local, is_assigned || is_written))
            }
            (None, Binding::Text(text)) => Some(Variable {
                name,
                is_local,
                is_new: marks_new && is_assigned,
                value: VariableValue::Text(text.clone()),
            }),
            (None, _) => None,
        }
    };
    visible[visible.len().saturating_sub(MOST_VARIABLES)..].iter().filter_map(variable).collect()
}

/// A program has no variables but its values, which may be thousands.
fn latest_results(recording: &Recording, step: usize) -> Vec<(usize, Named)> {
    let ops = (step.saturating_sub(MOST_VARIABLES)..=step).filter_map(|step| recording.op_at(step));
    ops.flat_map(|op| recording.results(op).into_iter().take(2).map(|named| (op.step, named))).collect()
}

fn explanation(painter: &mut Painter, lighting: Lighting, variables: &[Variable]) -> Option<Explanation> {
    let (recording, named) = (painter.recording, painter.registry.named(lighting.key)?.clone());
    let derivation = recording.derive(&named, lighting.index);
    let term = |(source, index): &(Named, usize)| Term {
        key: painter.registry.key(source),
        index: *index,
        cell: source.cell_name(*index),
        value: recording.show_briefly(&source.snapshot, *index),
        step: recording.maker(&source.snapshot).map_or(0, |op| op.step as u64),
    };
    let terms: Vec<Term> = derivation.terms.iter().take(MOST_TERMS).map(term).collect();
    let lit = variables.iter().filter_map(|variable| match &variable.value {
        VariableValue::Tensor { picture, .. } if picture.lit_cells > 0 && picture.key != lighting.key => {
            Some(format!("{} of {}", counted(picture.lit_cells, "cell"), variable.name))
        }
        _ => None,
    });
    let mut summary = match (listed(lit, "and"), lighting.reach) {
        (_, Reach::Effects) if recording.is_of_model() => "What it affects is lit in each later layer.".to_owned(),
        (cells, _) if cells.is_empty() && recording.is_of_model() => "It comes from no input.".to_owned(),
        (cells, Reach::Sources) if cells.is_empty() => "It comes from no other variable.".to_owned(),
        (cells, Reach::Effects) if cells.is_empty() => "It affects no other variable.".to_owned(),
        (cells, Reach::Sources) => format!("It comes from {cells}."),
        (cells, Reach::Effects) => format!("It goes on to affect {cells}."),
    };
    let has_zero_factor = derivation.formulas.first().is_some_and(|it| it.contains("= 0 × ") || it.contains("+ 0 × "));
    if has_zero_factor && lighting.reach == Reach::Sources {
        summary.push_str(" A cell that is read is lit, even if it is multiplied by 0.");
    }
    if painter.followed.is_some_and(|(_, lit)| lit.is_cut_short) {
        summary.push_str(" It could not be followed all the way, so there may be more.");
    }
    let maker = recording.maker(&named.snapshot);
    let cells = recording.cells(&named.snapshot);
    let dtype = Some(cells.dtype()).filter(|dtype| dtype.is_narrow() || dtype.is_short_float());
    Some(Explanation {
        cell: named.cell_name(lighting.index),
        value: cells.show(lighting.index),
        bits: dtype.map(|dtype| (dtype, stepfold_ops::bits::bit_fields(cells.get(lighting.index), dtype))),
        step: maker.map_or(0, |op| op.step as u64),
        line: maker.filter(|_| !recording.is_of_model()).map(|op| recording.line_of(op.span.start)),
        layer: maker.and_then(|op| recording.layer_at(op.step)),
        formulas: derivation.formulas,
        terms_not_shown: derivation.count.saturating_sub(terms.len()),
        terms,
        summary,
    })
}
