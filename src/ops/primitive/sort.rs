//! The order of the elements along an axis.

use super::lanes::Lanes;
use super::region::{Direction, Grid};
use super::{Backward, Definition, OperandType, ResultType, Source, Term, alike, require_axis};
use crate::cellwise::{Cells, Cellwise};
use crate::{Args, Axis, Cell, Computation, Conventions, Event, OpResult, Panel, Step, math};
use stepfold_tensor::{DType, Scalar, Tensor};

/// Equal elements keep their order, whichever way it runs. NaN counts as the greatest, and the two zeros as equal.
#[derive(Clone, Copy, Debug)]
pub struct Sort {
    pub axis: usize,
    pub descending: bool,
}

impl Sort {
    fn order(self, x: &Tensor) -> OpResult<Tensor> {
        let lanes = Lanes::new(x.shape(), &[self.axis]);
        let mut order = super::reserved(x.len())?;
        order.resize(x.len(), 0i64);
        let mut elements = super::reserved(lanes.length().min(x.len()))?;
        for lane in 0..if x.is_empty() { 0 } else { lanes.count() } {
            let index = lanes.indices(lane);
            elements.clear();
            elements.extend((0..lanes.length()).map(|position| (x.get(index(position)), position)));
            elements.sort_by(|&(a, _): &(Scalar, usize), &(b, _)| {
                let (a, b) = if self.descending { (b, a) } else { (a, b) };
                let by_nan = a.is_nan().cmp(&b.is_nan());
                math::order(a, b).filter(|_| !a.is_nan() && !b.is_nan()).unwrap_or(by_nan)
            });
            elements.iter().enumerate().for_each(|(rank, &(_, position))| order[index(rank)] = position as i64);
        }
        Ok(Tensor::from_vec(x.shape(), order)?)
    }
}

impl Definition for Sort {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let [(_, sizes)] = alike(operands)?;
        require_axis(self.axis, sizes.len()).map(|()| (DType::Int64, sizes.to_vec()))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        let x = &args.inputs[0];
        let ranking = Ranking { sort: *self, order: self.order(x)?, lanes: Lanes::new(x.shape(), &[self.axis]) };
        Cellwise::plan(args, Box::new(ranking))
    }

    fn run(&self, operands: &[Tensor], _: &ResultType, _: Conventions) -> Option<OpResult<Tensor>> {
        Some(self.order(&operands[0]))
    }

    fn sources(&self, _: &[Tensor], result: &[usize], cell: usize) -> Vec<Source> {
        let lanes = Lanes::new(result, &[self.axis]);
        (0..lanes.length()).map(lanes.indices(lanes.locate(cell).0)).map(|index| Source::data(0, index)).collect()
    }

    fn region(&self, _: &[Tensor], result: &[usize], _: usize, _: Direction, mask: &[bool]) -> Vec<bool> {
        let mut grid = Grid { sizes: result.to_vec(), mask: mask.to_vec() };
        grid.collapse(self.axis);
        grid.spread(self.axis, result[self.axis]);
        grid.mask
    }

    fn gradient<'b>(&self, _: &Backward<'b>) -> Option<Term<'b>> {
        None
    }
}

struct Ranking {
    sort: Sort,
    order: Tensor,
    lanes: Lanes,
}

impl Ranking {
    /// The input cell that sorting puts at a rank of a lane.
    fn chosen(&self, lane: usize, rank: usize) -> usize {
        let index = self.lanes.indices(lane);
        index(self.order.get(index(rank)).as_int() as usize)
    }

    fn extreme(&self) -> &'static str {
        if self.sort.descending { "largest" } else { "smallest" }
    }
}

impl Cells for Ranking {
    fn value(&self, _: &Args, _: usize, index: usize) -> Scalar {
        self.order.get(index)
    }

    fn sources(&self, _: &Args, _: usize, index: usize) -> Vec<Cell> {
        let (lane, rank) = self.lanes.locate(index);
        vec![Cell::input(0, self.chosen(lane, rank))]
    }

    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar) {
        let ((lane, rank), x, source) = (self.lanes.locate(target.index), &args.inputs[0], step.reads[0]);
        let (name, shown, position) = (args.cell_name(source), x.show(source.index), value.as_int());
        let among = if rank == 0 { "" } else { " that is left" };
        step.formula = format!("{shown} at index {position}");
        step.say(&format!(
            "{name} is {shown}, the {}{among}, so {} is {position}.",
            self.extreme(),
            args.cell_name(target)
        ));
        if x.get(source.index).is_nan() {
            step.note(Event::Nan, "A NaN counts as larger than any number.");
        } else if rank + 1 < self.lanes.length() && x.get(self.chosen(lane, rank + 1)) == x.get(source.index) {
            step.note(Event::Tie, "Equal elements keep their order.");
        }
    }

    fn introduce(&self, args: &Args) -> Step {
        let (title, axis, extreme) = (args.title(), self.sort.axis, self.extreme());
        Step::saying(format!("{title} lists the positions along axis {axis}, that of the {extreme} element first."))
    }

    fn axes(&self, args: &Args, _: Panel) -> Option<Vec<Axis>> {
        Some(Axis::folding(args.inputs[0].rank(), &[self.sort.axis]))
    }
}
