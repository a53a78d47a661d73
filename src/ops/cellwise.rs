//! Ops that fill each result cell in one step.

use super::{Args, Axis, Cell, Computation, Event, OpResult, Panel, Step};
use stepfold_tensor::{Scalar, Tensor, shape};

/// How each result cell is made. `output` numbers the op's results, and `index` is flat.
pub trait Cells {
    /// It is converted to the result's dtype afterwards.
    fn value(&self, args: &Args, output: usize, index: usize) -> Scalar;

    fn sources(&self, args: &Args, output: usize, index: usize) -> Vec<Cell>;

    /// Puts into words a step whose reads, write and target are filled in.
    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar);

    /// What the op is about to do.
    fn introduce(&self, args: &Args) -> Step;

    /// The number of steps before the first result cell's.
    fn prelude(&self) -> u64 {
        0
    }

    /// One of those steps, counted from 0.
    fn prelude_step(&self, _args: &Args, _number: usize) -> Step {
        Step::default()
    }

    fn result(&self, args: &Args, output: usize) -> OpResult<Tensor> {
        let (dtype, sizes) = &args.outputs[output];
        Ok(Tensor::from_fn(*dtype, sizes, |index| self.value(args, output, index))?)
    }

    /// As [`Computation::axes`].
    fn axes(&self, _args: &Args, _panel: Panel) -> Option<Vec<Axis>> {
        None
    }

    /// As [`Computation::padding`].
    fn padding(&self, _panel: Panel) -> Option<Vec<(usize, usize)>> {
        None
    }
}

pub struct Cellwise {
    args: Args,
    cells: Box<dyn Cells>,
    /// The number of steps before each output's first, and then the number of all.
    origins: Vec<u64>,
}

impl Cellwise {
    pub fn plan(args: Args, cells: Box<dyn Cells>) -> OpResult<Box<dyn Computation>> {
        let mut origins = vec![cells.prelude()];
        for (output, (_, sizes)) in args.outputs.iter().enumerate() {
            origins.push(origins[output] + shape::len(sizes) as u64);
        }
        Ok(Box::new(Cellwise { args, cells, origins }))
    }
}

impl Computation for Cellwise {
    fn args(&self) -> &Args {
        &self.args
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        if let Some(result) = self.args.quickly() {
            return Ok(vec![result]);
        }
        (0..self.args.outputs.len()).map(|output| self.cells.result(&self.args, output)).collect()
    }

    fn steps(&self) -> u64 {
        self.origins[self.args.outputs.len()]
    }

    fn step(&mut self, at: u64) -> Step {
        let (args, cells) = (&self.args, &self.cells);
        if at == 0 {
            let mut step = cells.introduce(args);
            if self.steps() == cells.prelude() {
                step.note(Event::Empty, "The result has no cells, so there is nothing to fill.");
            }
            return step;
        }
        let Some(output) = self.origins.partition_point(|&origin| origin < at).checked_sub(1) else {
            return cells.prelude_step(args, at as usize - 1);
        };
        let index = (at - self.origins[output] - 1) as usize;
        let (target, value) =
            (Cell::output(output, index), cells.value(args, output, index).to(args.outputs[output].0));
        let mut step = Step {
            reads: cells.sources(args, output, index),
            writes: vec![(target, value)],
            target: Some(target),
            ..Step::default()
        };
        cells.tell(args, &mut step, target, value);
        step
    }

    fn written_at(&self, cell: Cell) -> u64 {
        let Panel::Output(output) = cell.panel else { return 0 };
        self.origins[output] + cell.index as u64 + 1
    }

    fn link(&self, source: Cell, result: Cell) -> Option<u64> {
        let Panel::Output(output) = result.panel else { return None };
        self.cells.sources(&self.args, output, result.index).contains(&source).then(|| self.written_at(result))
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        self.cells.axes(&self.args, panel)
    }

    fn padding(&self, panel: Panel) -> Option<Vec<(usize, usize)>> {
        self.cells.padding(panel)
    }
}
