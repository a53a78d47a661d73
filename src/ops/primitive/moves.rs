//! The steps of an op in which each result cell is a copy of one input cell.

use std::rc::Rc;

use super::Primitive;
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
    /// The input and a layout for each output, if they are views.
    views: Option<(usize, Rc<[Layout]>)>,
}

impl Moves {
    pub fn new(introduction: impl Into<String>, source: impl Fn(usize, usize) -> Option<Cell> + 'static) -> Moves {
        Moves {
            introduction: introduction.into(),
            source: Box::new(source),
            reason: Box::new(|_, _, _| {}),
            chooser: Box::new(|_| Vec::new()),
            axes: Vec::new(),
            views: None,
        }
    }

    /// A view of the first input.
    pub fn view(introduction: impl Into<String>, layout: Layout) -> Moves {
        Moves::parts_of(0, introduction, vec![layout])
    }

    /// Each output is a view of one input.
    pub fn parts_of(input: usize, introduction: impl Into<String>, layouts: Vec<Layout>) -> Moves {
        let layouts: Rc<[Layout]> = layouts.into();
        let views = Some((input, layouts.clone()));
        let source = move |output: usize, index| Some(Cell::input(input, layouts[output].source(index)));
        Moves { views, ..Moves::new(introduction, source) }
    }

    /// Gives the first input's elements in their order.
    pub fn in_order(introduction: impl Into<String>, args: &Args) -> Moves {
        Moves::view(introduction, Layout::contiguous(args.output_shape()))
    }

    pub fn because(self, reason: impl Fn(&Args, &mut Step, &[usize]) + 'static) -> Moves {
        Moves { reason: Box::new(reason), ..self }
    }

    pub(crate) fn chosen_by(self, chooser: impl Fn(usize) -> Vec<Cell> + 'static) -> Moves {
        Moves { chooser: Box::new(chooser), ..self }
    }

    /// Colours a panel's axes.
    pub(crate) fn coloured(self, panel: Panel, colours: impl IntoIterator<Item = usize>) -> Moves {
        self.labelled(panel, colours.into_iter().map(Axis::plain).collect())
    }

    pub fn labelled(mut self, panel: Panel, axes: Vec<Axis>) -> Moves {
        self.axes.push((panel, axes));
        self
    }

    pub fn plan(self, args: Args) -> OpResult<Box<dyn Computation>> {
        let args = match &self.views {
            Some((input, layouts)) if layouts.len() == 1 => {
                args.computing(Primitive::View(layouts[0].clone()), [*input])
            }
            _ => args,
        };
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
        Ok(match &self.views {
            Some((input, layouts)) => args.inputs[*input].view(&layouts[output])?.reshape(sizes)?,
            None => Tensor::from_fn(*dtype, sizes, |index| self.value(args, output, index))?,
        })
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
