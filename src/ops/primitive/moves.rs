//! The steps of an op in which each result cell is a copy of one input cell.

use crate::cellwise::{Cells, Cellwise};
use crate::{Args, Axis, Cell, Computation, OpResult, Panel, Step};
use stepfold_tensor::{Layout, Scalar, Tensor, shape};

/// Given the output's number and the flat index in it. `None` stands for a zero.
type Source = dyn Fn(usize, usize) -> Option<Cell>;
/// Says why the result cell at this place comes from where it does.
type Reason = dyn Fn(&Args, &mut Step, &[usize]);

pub struct Moves {
    introduction: String,
    source: Box<Source>,
    reason: Box<Reason>,
    /// Cells that choose the source, such as an index.
    chooser: Box<dyn Fn(usize) -> Vec<Cell>>,
    axes: Vec<(Panel, Vec<Axis>)>,
    keeps_order: bool,
}

impl Moves {
    pub fn new(introduction: impl Into<String>, source: impl Fn(usize, usize) -> Option<Cell> + 'static) -> Moves {
        Moves {
            introduction: introduction.into(),
            source: Box::new(source),
            reason: Box::new(|_, _, _| {}),
            chooser: Box::new(|_| Vec::new()),
            axes: Vec::new(),
            keeps_order: false,
        }
    }

    /// Copies a view of the first input.
    pub fn view(introduction: impl Into<String>, layout: Layout) -> Moves {
        Moves::new(introduction, move |_, index| Some(Cell::input(0, layout.source(index))))
    }

    /// Gives the first input's elements in their order, which costs no copy.
    pub fn in_order(introduction: impl Into<String>) -> Moves {
        Moves { keeps_order: true, ..Moves::new(introduction, |_, index| Some(Cell::input(0, index))) }
    }

    pub fn because(self, reason: impl Fn(&Args, &mut Step, &[usize]) + 'static) -> Moves {
        Moves { reason: Box::new(reason), ..self }
    }

    pub fn chosen_by(self, chooser: impl Fn(usize) -> Vec<Cell> + 'static) -> Moves {
        Moves { chooser: Box::new(chooser), ..self }
    }

    /// Colours a panel's axes.
    pub fn coloured(self, panel: Panel, colours: impl IntoIterator<Item = usize>) -> Moves {
        self.labelled(panel, colours.into_iter().map(Axis::plain).collect())
    }

    pub fn labelled(mut self, panel: Panel, axes: Vec<Axis>) -> Moves {
        self.axes.push((panel, axes));
        self
    }

    pub fn plan(self, args: Args) -> OpResult<Box<dyn Computation>> {
        Cellwise::plan(args, Box::new(self))
    }
}

impl Cells for Moves {
    fn value(&self, args: &Args, output: usize, index: usize) -> Scalar {
        match (self.source)(output, index) {
            Some(Cell { panel: Panel::Input(input), index }) => args.inputs[input].get(index),
            _ => Scalar::Int(0),
        }
    }

    fn result(&self, args: &Args, output: usize) -> OpResult<Tensor> {
        let (dtype, sizes) = &args.outputs[output];
        if self.keeps_order {
            return Ok(args.inputs[0].reshape(sizes)?);
        }
        Ok(Tensor::from_fn(*dtype, sizes, |index| self.value(args, output, index))?)
    }

    fn sources(&self, _: &Args, output: usize, index: usize) -> Vec<Cell> {
        (self.source)(output, index).into_iter().chain((self.chooser)(index)).collect()
    }

    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar) {
        let Panel::Output(output) = target.panel else { return };
        let (name, value) = (args.cell_name(target), value.show(args.outputs[output].0));
        (self.reason)(args, step, &shape::unravel(&args.outputs[output].1, target.index));
        match (self.source)(output, target.index).map(|source| args.cell_name(source)) {
            Some(source) => {
                step.formula = format!("{name} = {source} = {value}");
                step.say(&format!("{name} takes {source}, which is {value}."));
            }
            None => {
                step.formula = format!("{name} = {value}");
                step.say(&format!("{name} is {value}."));
            }
        }
    }

    fn introduce(&self, _: &Args) -> Step {
        Step::saying(&self.introduction)
    }

    fn axes(&self, _: &Args, panel: Panel) -> Option<Vec<Axis>> {
        // Further outputs are like the first.
        let like = if let Panel::Output(_) = panel { Panel::Output(0) } else { panel };
        self.axes.iter().find(|(labelled, _)| *labelled == like).map(|(_, axes)| axes.clone())
    }
}

/// The colours of a tensor's axes once a new one is put in at `axis`.
pub fn with_new_axis(rank: usize, axis: usize) -> impl Iterator<Item = usize> {
    (0..axis).chain([rank]).chain(axis..rank)
}
