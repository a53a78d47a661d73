//! Cumsum and Cumprod: a fold that writes down every partial result.

use std::cell::{OnceCell, RefCell};

use super::lanes::Lanes;
use super::{ONE_AXIS, gradients};
use crate::fast;
use crate::fold::{Kind, Partial, Reducer};
use crate::{
    Args, AttrDef, AttrKind, Axis, Cell, Checkpoints, Computation, Example, Family, Input, LONG_RUN, OpDef, OpResult,
    Panel, Register, Step, Switch,
};
use stepfold_tensor::{DType, DTypes, Layout, Tensor};

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "Cumsum",
        doc: "Gives the running sum along one axis.",
        plan: |args| Scan::plan(Kind::Sum, args),
        grad: gradients::CUMSUM,
        ..SCAN
    },
    OpDef {
        name: "Cumprod",
        doc: "Gives the running product along one axis.",
        plan: |args| Scan::plan(Kind::Prod, args),
        grad: gradients::CUMPROD,
        ..SCAN
    },
];

const SCAN: OpDef = OpDef {
    family: Family::Scan,
    dtypes: DTypes::NUMBER,
    inputs: &[Input::tensor("x", "The elements to accumulate."), Input::axis("axis", ONE_AXIS)],
    attrs: &[
        AttrDef::new("exclusive", AttrKind::Bool(false), "Leave each element out of its own result."),
        AttrDef::new("reverse", AttrKind::Bool(false), "Run from the end of the axis to its start."),
    ],
    switches: &[Switch::Accumulator, Switch::FlushToZero],
    example: Example::new(DType::Float32, &["[[1, 2, 3, 4],\n [5, 1, 2, 3]]", "1"]),
    types: |signature| {
        if let (Some(axis), Some(rank)) = (signature.int(1)?, signature.ty(0).rank()) {
            signature.axis(1, axis, rank)?;
        }
        Ok(vec![signature.ty(0).clone()])
    },
    ..OpDef::BASE
};

struct Scan {
    args: Args,
    reducer: Reducer,
    lanes: Lanes,
    exclusive: bool,
    reverse: bool,
    checkpoints: RefCell<Checkpoints<Partial>>,
    /// The result, if a quick kernel gave it. Each of its elements is the accumulator at that step.
    sums: OnceCell<Tensor>,
}

impl Scan {
    fn plan(kind: Kind, args: Args) -> OpResult<Box<dyn Computation>> {
        let x = &args.inputs[0];
        Ok(Box::new(Scan {
            reducer: Reducer::new(kind, x.dtype(), args.conventions)?,
            lanes: Lanes::new(x.shape(), &args.axes(1)),
            exclusive: args.attrs.flag("exclusive"),
            reverse: args.attrs.flag("reverse"),
            checkpoints: Checkpoints::new(x.len() as u64, 1).into(),
            sums: OnceCell::new(),
            args,
        }))
    }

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

impl Computation for Scan {
    fn args(&self) -> &Args {
        &self.args
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        let (x, reducer, length) = (&self.args.inputs[0], &self.reducer, self.lanes.length());
        let is_plain_sum = reducer.kind == Kind::Sum && !self.exclusive && !self.reverse;
        let elements = fast::floats(&self.args).filter(|_| is_plain_sum);
        if let Some(sums) = elements.and_then(|elements| fast::cumsum(elements, x.shape(), self.lanes.along[0])) {
            return Ok(vec![self.sums.get_or_init(|| sums).clone()]);
        }
        let mut after = reducer.fresh();
        let in_step_order = Tensor::from_fn(x.dtype(), &[x.len()], |taken| {
            let (lane, visited) = (taken / length, taken % length);
            let before = if visited == 0 { reducer.fresh() } else { after };
            if visited > 0 && length as u64 > LONG_RUN {
                self.checkpoints.borrow_mut().offer(taken as u64, &before);
            }
            after = reducer.join(&before, &reducer.lift(x.get(self.lanes.indices(lane)(self.mirrored(visited))), 0));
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
                format!("{} walks {way} axis {axis} and writes down the {} so far.", self.args.op.name, reducer.noun());
            let registers = self.registers(&reducer.fresh(), false);
            return Step { registers, ..Step::saying(format!("{plan} {}", reducer.tell_start())) };
        };
        let (length, reverse) = (self.lanes.length(), self.reverse);
        let (indices, visited) = (self.lanes.indices(taken as usize / length), taken % length as u64);
        let index_after =
            |visited: u64| indices(if reverse { length - 1 - visited as usize } else { visited as usize });
        let before = match (self.sums.get(), visited.checked_sub(1)) {
            (Some(sums), Some(last)) => {
                Partial { terms: visited as usize, ..reducer.lift(sums.get(index_after(last)), 0) }
            }
            _ => self.checkpoints.borrow_mut().replay(taken - visited, visited, reducer.fresh(), |partial, visited| {
                *partial = reducer.join(partial, &reducer.lift(x.get(index_after(visited)), 0));
            }),
        };

        let index = index_after(visited);
        let (source, target, term) = (Cell::input(0, index), Cell::output(0, index), reducer.lift(x.get(index), 0));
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
