//! The `reduce_frame` call: all that the page draws for one step.

use super::Reduction;
use super::panel::Painter;
use crate::{Engine, Handler};
use stepfold_data::write;
use stepfold_ops::bits::stored_words;
use stepfold_ops::{Cell, Panel};
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{Frame, GetFrame, Inspection, PanelFrame};
use stepfold_tensor::shape;

/// A picture of more tensors than this would be too small to read.
const MOST_PANELS_OF_A_KIND: usize = 16;
/// The longest result that is also written out as text.
const MOST_CELLS_WRITTEN_OUT: usize = 64;

impl Handler for GetFrame {
    fn answer(self, engine: &mut Engine) -> Result<Frame, Failure> {
        let run = Reduction::of(engine, &self.session)?;
        let at = self.step.min(run.computation.steps());
        let step = run.computation.step(at);
        let [pointed, selected] = [self.pointed, self.selected].map(|cell| cell.filter(|&cell| run.has(cell)));
        let (shown, hidden): (Vec<Panel>, Vec<Panel>) = run.panels().into_iter().partition(|panel| {
            let (Panel::Input(number) | Panel::Stage(number) | Panel::Output(number)) = *panel;
            number < MOST_PANELS_OF_A_KIND
        });
        let mut painter = Painter { run, at, step: &step, pointed };
        let view_of = |panel| self.views.iter().find(|view| view.panel == panel);
        let panels: Vec<PanelFrame> = shown.into_iter().map(|panel| painter.panel(panel, view_of(panel))).collect();
        // An empty list takes room in the text as a number does.
        let entries = |sizes: &[usize]| sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
        let length = run.outputs.iter().map(|output| entries(output.shape())).fold(0, usize::saturating_add);
        let result_cell = selected.into_iter().chain(step.target).find(|cell| cell.panel == Panel::Output(0));
        let compared_cell = result_cell.map_or(0, |cell| cell.index);
        Ok(Frame {
            op: run.computation.args().op.name.to_owned(),
            step: at,
            stops: run.computation.stops(at),
            panels,
            panels_not_shown: hidden.len(),
            results: run.outputs.iter().filter(|_| length <= MOST_CELLS_WRITTEN_OUT).map(write::literal).collect(),
            compared_cell: run
                .computation
                .as_fold()
                .and_then(|fold| fold.terms_of(compared_cell))
                .map(|_| compared_cell),
            inspection: selected.and_then(|cell| inspect(run, cell, at)),
            sentence: step.sentence,
            formula: step.formula,
            events: step.events,
            registers: step.registers,
            figure: step.figure,
        })
    }
}

fn inspect(run: &mut Reduction, cell: Cell, at: u64) -> Option<Inspection> {
    let value = run.value(cell, at).or_else(|| run.final_value(cell))?;
    let (dtype, sizes) = run.ty(cell.panel);
    Some(Inspection {
        cell,
        name: shape::cell_name(&run.symbol(cell.panel), sizes, cell.index),
        dtype,
        value: value.show(dtype),
        words: stored_words(value, dtype),
        written_at: matches!(cell.panel, Panel::Output(_)).then(|| run.computation.written_at(cell)),
    })
}
