//! A fold that writes down every partial result.

use std::cell::{OnceCell, RefCell};

use super::functions::{EQUAL, NOT_EQUAL};
use super::lanes::Lanes;
use super::region::Direction;
use super::{Backward, Bounds, Definition, Indexing, OperandType, Primitive, ReduceKind, ResultType, Source, Term};
use super::{alike, require, require_axis};
use crate::fold::{Partial, Reducer};
use crate::{Args, Axis, Cell, Checkpoints, Computation, LONG_RUN, OpResult, Panel, Register, Step};
use stepfold_tensor::{DType, Layout, Tensor};

/// The result has the operand's dtype, or is the int64 position of the best element so far.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    pub kind: ReduceKind,
    pub axis: usize,
    /// Whether each element is left out of its own result.
    pub exclusive: bool,
    pub reverse: bool,
}

impl Scan {
    pub(crate) fn steps(self, args: Args) -> OpResult<Box<dyn Computation>> {
        let x = &args.inputs[0];
        Ok(Box::new(Running {
            reducer: Reducer::new(self.kind, x.dtype(), args.conventions)?,
            lanes: Lanes::new(x.shape(), &[self.axis]),
            exclusive: self.exclusive,
            reverse: self.reverse,
            checkpoints: Checkpoints::new(x.len() as u64, 1).into(),
            sums: OnceCell::new(),
            args: args.computing(Primitive::Scan(self), [0]),
        }))
    }
}

impl Definition for Scan {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let [(dtype, sizes)] = alike(operands)?;
        require_axis(self.axis, sizes.len())?;
        require(!matches!(self.kind, ReduceKind::Mean | ReduceKind::Norm), || "There is no such scan.".to_owned())?;
        Ok((if self.kind.seeks_index() { DType::Int64 } else { dtype }, sizes.to_vec()))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        self.steps(args)
    }

    fn sources(&self, _: &[Tensor], result: &[usize], cell: usize) -> Vec<Source> {
        let lanes = Lanes::new(result, &[self.axis]);
        let (lane, own) = lanes.locate(cell);
        let mirrored = |at: usize| if self.reverse { lanes.length() - 1 - at } else { at };
        let positions = (0..mirrored(own) + usize::from(!self.exclusive)).map(mirrored);
        positions.map(lanes.indices(lane)).map(|index| Source::data(0, index)).collect()
    }

    fn region(&self, _: &[Tensor], result: &[usize], _: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        let (lanes, mut carried) = (Lanes::new(result, &[self.axis]), vec![false; mask.len()]);
        let is_backwards = self.reverse != (way == Direction::ToOperand);
        for lane in 0..if mask.is_empty() { 0 } else { lanes.count() } {
            let (index, mut is_met) = (lanes.indices(lane), false);
            for at in 0..lanes.length() {
                let cell = index(if is_backwards { lanes.length() - 1 - at } else { at });
                carried[cell] = is_met || (mask[cell] && !self.exclusive);
                is_met |= mask[cell];
            }
        }
        carried
    }

    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        let x = g.x();
        let scan = |kind, of: Term<'b>| of.apply(Primitive::Scan(Scan { kind, ..*self }), &[]);
        let backwards = Primitive::Scan(Scan { kind: ReduceKind::Sum, reverse: !self.reverse, ..*self });
        let summed_backwards = |of: Term<'b>| of.apply(backwards.clone(), &[]);
        Some(match self.kind {
            ReduceKind::Sum => summed_backwards(g.dy),
            ReduceKind::Prod => {
                // A zero cannot be divided out, so the products in which it is the only zero are made without it.
                let is_nonzero = x.is(&NOT_EQUAL, 0.0);
                let nonzero = is_nonzero.select(x, x.number(1.0));
                let has_one_zero = scan(ReduceKind::Sum, x.is(&EQUAL, 0.0).cast(DType::Int64)).is(&EQUAL, 1.0);
                let of_zeros = summed_backwards(g.chain(scan(ReduceKind::Prod, nonzero)).only_where(has_one_zero));
                is_nonzero.select(summed_backwards(g.chain(g.result)) / nonzero.conj(), of_zeros)
            }
            _ if self.exclusive => x.refuse("stepfold has no gradient for an exclusive running maximum or minimum."),
            kind => {
                let sizes = x.shape();
                let winners = scan(if kind == ReduceKind::Max { ReduceKind::ArgMax } else { ReduceKind::ArgMin }, x);
                let indexing = Indexing::along_axis(&sizes, self.axis, &sizes, Bounds::Refuse);
                x.zeros(&sizes).apply(Primitive::scatter(indexing, Some(ReduceKind::Sum)), &[g.dy, winners])
            }
        })
    }
}

struct Running {
    args: Args,
    reducer: Reducer,
    lanes: Lanes,
    exclusive: bool,
    reverse: bool,
    checkpoints: RefCell<Checkpoints<Partial>>,
    /// The result, if a typed kernel gave it. Each of its elements is the accumulator at that step.
    sums: OnceCell<Tensor>,
}

impl Running {
    /// The position in its lane of the element that is visited after `visited` others, and the other way round.
    fn mirrored(&self, visited: usize) -> usize {
        if self.reverse { self.lanes.length() - 1 - visited } else { visited }
    }

    /// The lane of a cell, and the step that visits the cell.
    fn visit(&self, index: usize) -> (usize, u64) {
        let (lane, position) = self.lanes.locate(index);
        (lane, (lane * self.lanes.length() + self.mirrored(position)) as u64 + 1)
    }

    /// Views results that are stored in the order of their steps as the output tensor.
    fn output_layout(&self) -> Layout {
        let (sizes, axis) = (self.args.output_shape(), self.lanes.along[0]);
        let visiting_order: Vec<usize> =
            self.lanes.across.iter().map(|&other| sizes[other]).chain([sizes[axis]]).collect();
        let mut axes: Vec<usize> = (0..sizes.len() - 1).collect();
        axes.insert(axis, sizes.len() - 1);
        let layout = Layout::contiguous(&visiting_order).select(&axes);
        if self.reverse { layout.slice(axis, sizes[axis].saturating_sub(1), -1, sizes[axis]) } else { layout }
    }

    fn registers(&self, partial: &Partial, is_active: bool) -> Vec<Register> {
        let label = format!("running {}", self.reducer.noun());
        vec![Register { label, value: self.reducer.show_partial(partial), is_active }]
    }
}

impl Computation for Running {
    fn args(&self) -> &Args {
        &self.args
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        let (x, reducer, length) = (&self.args.inputs[0], &self.reducer, self.lanes.length());
        let shows_accumulator = reducer.accumulator == x.dtype() && reducer.kind.is_arithmetic() && !self.exclusive;
        // A jump into a long lane starts from such a result, or else from the checkpoints of a plain run.
        if (shows_accumulator || length as u64 <= LONG_RUN)
            && let Some(quick) = self.args.quickly()
        {
            if shows_accumulator {
                self.sums.get_or_init(|| quick.clone());
            }
            return Ok(vec![quick]);
        }
        let mut after = reducer.fresh();
        let in_step_order = Tensor::from_fn(self.args.output_dtype(), &[x.len()], |taken| {
            let (lane, visited) = (taken / length, taken % length);
            let before = if visited == 0 { reducer.fresh() } else { after };
            if visited > 0 && length as u64 > LONG_RUN {
                self.checkpoints.borrow_mut().offer(taken as u64, &before);
            }
            let position = self.mirrored(visited);
            after = reducer.join(&before, &reducer.lift(x.get(self.lanes.indices(lane)(position)), position));
            reducer.finish(if self.exclusive { &before } else { &after })
        })?;
        Ok(vec![in_step_order.view(&self.output_layout())?])
    }

    fn steps(&self) -> u64 {
        self.args.inputs[0].len() as u64
    }

    fn step(&mut self, at: u64) -> Step {
        let (x, reducer) = (&self.args.inputs[0], &self.reducer);
        let Some(taken) = at.checked_sub(1) else {
            let (way, axis) = (if self.reverse { "backwards along" } else { "along" }, self.lanes.along[0]);
            let plan =
                format!("{} walks {way} axis {axis} and writes down the {} so far.", self.args.title(), reducer.noun());
            let registers = self.registers(&reducer.fresh(), false);
            return Step { registers, ..Step::saying(format!("{plan} {}", reducer.tell_start())) };
        };
        let length = self.lanes.length();
        let (indices, visited) = (self.lanes.indices(taken as usize / length), taken % length as u64);
        let index_after = |visited: u64| indices(self.mirrored(visited as usize));
        let term_after = |visited: u64| reducer.lift(x.get(index_after(visited)), self.mirrored(visited as usize));
        let before = match (self.sums.get(), visited.checked_sub(1)) {
            (Some(sums), Some(last)) => {
                Partial { terms: visited as usize, ..reducer.lift(sums.get(index_after(last)), 0) }
            }
            _ => self.checkpoints.borrow_mut().replay(taken - visited, visited, reducer.fresh(), |partial, visited| {
                *partial = reducer.join(partial, &term_after(visited));
            }),
        };

        let index = index_after(visited);
        let (source, target, term) = (Cell::input(0, index), Cell::output(0, index), term_after(visited));
        let (after, noun, target_name) = (reducer.join(&before, &term), reducer.noun(), self.args.cell_name(target));
        let mut step = Step { reads: vec![source], target: Some(target), ..Step::default() };
        if visited == 0 {
            step.say(&format!("The {noun} starts at {}.", reducer.show(reducer.start)));
        }
        if self.exclusive {
            step.say(&format!("First {target_name} gets the {noun} so far, {}.", reducer.show(before.value)));
            reducer.tell_narrowing(&mut step, &before);
        }
        reducer.tell_read(
            &mut step,
            &self.args.cell_name(source),
            x.get(index),
            &format!("the {noun}"),
            &before,
            &term,
        );
        if !self.exclusive {
            step.say(&format!("That goes into {target_name}."));
            reducer.tell_narrowing(&mut step, &after);
        }
        step.writes.push((target, reducer.finish(if self.exclusive { &before } else { &after })));
        step.registers = self.registers(&after, true);
        step
    }

    fn written_at(&self, cell: Cell) -> u64 {
        self.visit(cell.index).1
    }

    fn link(&self, source: Cell, result: Cell) -> Option<u64> {
        let (lane, read) = (source.panel == Panel::Input(0)).then(|| self.visit(source.index))?;
        let (result_lane, written) = self.visit(result.index);
        (lane == result_lane && read + u64::from(self.exclusive) <= written).then_some(read)
    }

    fn lane(&self, source: Cell, step: &Step) -> Option<u64> {
        let (lane, read) = (source.panel == Panel::Input(0)).then(|| self.visit(source.index))?;
        (lane == self.visit(step.target?.index).0).then_some(read)
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        (panel != Panel::Input(1)).then(|| Axis::folding(self.args.inputs[0].rank(), &self.lanes.along))
    }
}
