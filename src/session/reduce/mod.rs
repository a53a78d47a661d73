//! The calls behind the Reduce workspace: a form opens a session, and the session gives the frame of any step.

mod catalog;
mod export;
mod fields;
mod fill;
mod form;
mod gradient;
mod handlers;
mod indices;
mod inputs;
pub(crate) mod libraries;
#[cfg(test)]
mod map_tests;
mod share;
#[cfg(test)]
mod tests;
pub(crate) mod view;

use self::inputs::InputCache;
use super::Engine;
pub(crate) use fields::{example_form, form_of_call, form_of_fields, input_named, values_of_form};
use stepfold_ops::{Axis, Cell, Computation, Panel, Stage};
use stepfold_protocol::Failure;
use stepfold_tensor::{DType, Scalar, Tensor, shape};

/// Opens a session on a computation that no form describes, and gives its last step.
pub(super) fn open_computation(
    engine: &mut Engine,
    session: &str,
    computation: Box<dyn Computation>,
) -> Result<u64, Failure> {
    let (steps, outputs) = (computation.steps(), computation.run().map_err(|error| Failure::new(error.message))?);
    let reduction = Reduction { stages: computation.stages(), computation, outputs, surveys: Vec::new(), call: None };
    engine.sessions.open(session, Session { reduction: Some(reduction), ..Session::default() });
    Ok(steps)
}

pub(super) fn last_step(engine: &mut Engine, session: &str) -> Option<u64> {
    Some(Reduction::of(engine, session).ok()?.computation.steps())
}

#[derive(Default)]
struct Session {
    inputs: InputCache,
    reduction: Option<Reduction>,
    /// Whether the form has a fault, so that `reduction` is of an earlier one.
    is_stale: bool,
}

/// An op that has run, and can be asked about its steps.
pub(crate) struct Reduction {
    computation: Box<dyn Computation>,
    stages: Vec<Stage>,
    outputs: Vec<Tensor>,
    surveys: Vec<view::map::Survey>,
    /// The line of Python that an op of NumPy's or PyTorch's is.
    call: Option<String>,
}

impl Reduction {
    fn of<'a>(engine: &'a mut Engine, session: &str) -> Result<&'a mut Reduction, Failure> {
        let reduction = engine.sessions.get::<Session>(session)?.reduction.as_mut();
        reduction.ok_or_else(|| Failure::new("There is nothing to show until every field is valid."))
    }

    /// [`Reduction::of`] for what leaves the page. The last good picture may stay on show, but it is not the form's result.
    fn current<'a>(engine: &'a mut Engine, session: &str) -> Result<&'a mut Reduction, Failure> {
        if engine.sessions.get::<Session>(session)?.is_stale {
            return Err(Failure::new("There is no result until every field is valid."));
        }
        Reduction::of(engine, session)
    }

    /// A panel's values after the last step.
    fn tensor(&self, panel: Panel) -> Option<Tensor> {
        match panel {
            Panel::Input(at) => self.computation.args().inputs.get(at).cloned(),
            Panel::Stage(at) => self.computation.stage_tensor(at),
            Panel::Output(at) => self.outputs.get(at).cloned(),
        }
    }

    /// The tensors of the picture, from left to right.
    fn panels(&self) -> Vec<Panel> {
        let args = self.computation.args();
        let inputs = (0..args.inputs.len()).filter(|&at| args.op.input_at(at, args.inputs.len()).0.is_drawn);
        let (stages, outputs) = ((0..self.stages.len()).map(Panel::Stage), (0..self.outputs.len()).map(Panel::Output));
        inputs.map(Panel::Input).chain(stages).chain(outputs).collect()
    }

    fn has(&self, cell: Cell) -> bool {
        self.panels().contains(&cell.panel) && cell.index < shape::len(self.ty(cell.panel).1)
    }

    fn symbol(&self, panel: Panel) -> String {
        match panel {
            Panel::Stage(at) => self.stages[at].name.clone(),
            _ => self.computation.args().panel(panel).0,
        }
    }

    fn ty(&self, panel: Panel) -> (DType, &[usize]) {
        let tensor = match panel {
            Panel::Input(at) => &self.computation.args().inputs[at],
            Panel::Stage(at) => return (self.stages[at].dtype, &self.stages[at].shape),
            Panel::Output(at) => &self.outputs[at],
        };
        (tensor.dtype(), tensor.shape())
    }

    fn axes(&self, panel: Panel) -> Vec<Axis> {
        self.computation.axes(panel).unwrap_or_else(|| Axis::folding(self.ty(panel).1.len(), &[]))
    }

    /// What a cell holds after step `at`, if anything yet.
    fn value(&mut self, cell: Cell, at: u64) -> Option<Scalar> {
        match cell.panel {
            Panel::Input(input) => Some(self.computation.args().inputs[input].get(cell.index)),
            Panel::Stage(stage) => self.computation.stage_value(stage, cell.index, at),
            Panel::Output(output) => {
                (self.computation.written_at(cell) <= at).then(|| self.outputs[output].get(cell.index))
            }
        }
    }

    fn final_value(&mut self, cell: Cell) -> Option<Scalar> {
        match cell.panel {
            Panel::Output(output) => Some(self.outputs[output].get(cell.index)),
            _ => self.value(cell, self.computation.steps()),
        }
    }
}
