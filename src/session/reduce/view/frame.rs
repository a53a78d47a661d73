//! All that the page draws for one step.

use super::panel::Painter;
use crate::reduce::Reduction;
use stepfold_data::write;
use stepfold_ops::bits::stored_words;
use stepfold_ops::{Cell, Panel};
use stepfold_protocol::reduce::{Frame, GetFrame, Inspection, PanelFrame};
use stepfold_tensor::shape;

/// A picture of more tensors than this would be too small to read.
const MOST_PANELS_OF_A_KIND: usize = 16;
/// The longest result that is also written out as text.
const MOST_CELLS_WRITTEN_OUT: usize = 64;

pub fn frame(reduction: &mut Reduction, request: &GetFrame) -> Frame {
    let at = request.step.min(reduction.computation.steps());
    let step = reduction.computation.step(at);
    let [pointed, selected] = [request.pointed, request.selected].map(|cell| cell.filter(|&cell| reduction.has(cell)));
    let (shown, hidden): (Vec<Panel>, Vec<Panel>) = reduction.panels().into_iter().partition(|panel| {
        let (Panel::Input(number) | Panel::Stage(number) | Panel::Output(number)) = *panel;
        number < MOST_PANELS_OF_A_KIND
    });
    let mut painter = Painter { reduction, at, step: &step, pointed };
    let view_of = |panel| request.views.iter().find(|view| view.panel == panel);
    let panels: Vec<PanelFrame> = shown.into_iter().map(|panel| painter.panel(panel, view_of(panel))).collect();
    // An empty list takes room in the text as a number does.
    let entries = |sizes: &[usize]| sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
    let length = reduction.outputs.iter().map(|output| entries(output.shape())).fold(0, usize::saturating_add);
    let result_cell = selected.into_iter().chain(step.target).find(|cell| cell.panel == Panel::Output(0));
    let compared_cell = result_cell.map_or(0, |cell| cell.index);
    Frame {
        op: reduction.computation.args().op.name.to_owned(),
        step: at,
        stops: reduction.computation.stops(at),
        panels,
        panels_not_shown: hidden.len(),
        results: reduction.outputs.iter().filter(|_| length <= MOST_CELLS_WRITTEN_OUT).map(write::literal).collect(),
        compared_cell: reduction
            .computation
            .as_fold()
            .and_then(|fold| fold.terms_of(compared_cell))
            .map(|_| compared_cell),
        inspection: selected.and_then(|cell| inspect(reduction, cell, at)),
        sentence: step.sentence,
        formula: step.formula,
        events: step.events,
        registers: step.registers,
        figure: step.figure,
    }
}

fn inspect(reduction: &mut Reduction, cell: Cell, at: u64) -> Option<Inspection> {
    let value = reduction.value(cell, at).or_else(|| reduction.final_value(cell))?;
    let (dtype, sizes) = reduction.ty(cell.panel);
    Some(Inspection {
        cell,
        name: shape::cell_name(&reduction.symbol(cell.panel), sizes, cell.index),
        dtype,
        value: value.show(dtype),
        words: stored_words(value, dtype),
        written_at: matches!(cell.panel, Panel::Output(_)).then(|| reduction.computation.written_at(cell)),
    })
}
