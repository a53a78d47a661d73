//! A tensor seen through a layout.

use super::moves::Moves;
use super::region::{self, Direction};
use super::{Backward, Definition, Indexing, OperandType, Primitive, ReduceKind, ResultType, Source, Term};
use super::{alike, require};
use crate::{Args, Computation, Conventions, OpResult, Panel};
use stepfold_tensor::{Layout, Tensor, shape};

/// Whether the layout reads only cells below `len`.
pub fn fits(layout: &Layout, len: usize) -> bool {
    let spans = || layout.shape.iter().zip(&layout.strides).map(|(&size, &step)| (size as i128 - 1) * i128::from(step));
    let end = |side: fn(i128, i128) -> i128| {
        spans().fold(i128::from(layout.offset), |end, span| end.saturating_add(side(span, 0)))
    };
    layout.shape.len() == layout.strides.len()
        && (layout.is_empty() || (end(i128::min) >= 0 && end(i128::max) < len as i128))
}

/// If the layout reads each of `len` cells once: the layout that undoes it, over its own row-major cells.
fn inverse(layout: &Layout, len: usize) -> Option<Layout> {
    let mut axes: Vec<usize> = (0..layout.shape.len()).filter(|&axis| layout.shape[axis] != 1).collect();
    axes.sort_by_key(|&axis| -layout.strides[axis].abs());
    let mut undone = Layout::contiguous(&layout.shape).select(&axes);
    let strides = axes.iter().map(|&axis| layout.strides[axis].unsigned_abs() as usize);
    if layout.len() != len || !strides.eq(shape::strides(&undone.shape)) {
        return None;
    }
    for (at, &axis) in axes.iter().enumerate().filter(|&(_, &axis)| layout.strides[axis] < 0) {
        undone = undone.slice(at, layout.shape[axis].saturating_sub(1), -1, layout.shape[axis]);
    }
    Some(undone)
}

/// For each axis of the view, the operand's axis that it runs along, or else a number of its own.
fn colours(layout: &Layout, operand: &[usize]) -> Vec<usize> {
    let (strides, mut taken) = (shape::strides(operand), Vec::new());
    for (at, (&size, step)) in layout.shape.iter().zip(&layout.strides).enumerate() {
        let runs_along = |axis: &usize| {
            let (own, step) = (strides[*axis].max(1) as u64, step.unsigned_abs());
            let is_within =
                step > 0 && step % own == 0 && step / own * (size.max(1) as u64 - 1) < operand[*axis] as u64;
            is_within && (size == 1) == (operand[*axis] == 1) && !taken.contains(axis)
        };
        taken.push((0..operand.len()).find(runs_along).unwrap_or(operand.len() + at));
    }
    taken
}

impl Definition for Layout {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let [(dtype, sizes)] = alike(operands)?;
        shape::checked_len(dtype, &self.shape)?;
        require(fits(self, shape::len(sizes)), || {
            format!("A view of shape {} reaches outside {}.", shape::bracketed(&self.shape), shape::bracketed(sizes))
        })?;
        Ok((dtype, self.shape.clone()))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        let (x, sizes) = args.panel(Panel::Input(0));
        let introduction = format!("{} changes no value: each result cell is one cell of {x}.", args.title());
        Moves::view(introduction, self.clone()).coloured(Panel::Output(0), colours(self, sizes)).plan(args)
    }

    fn run(&self, operands: &[Tensor], _: &ResultType, _: Conventions) -> Option<OpResult<Tensor>> {
        let x = &operands[0];
        let is_reshape = self.len() == x.len() && *self == Layout::contiguous(&self.shape);
        Some(if is_reshape { x.reshape(&self.shape) } else { x.view(self) }.map_err(Into::into))
    }

    fn sources(&self, _: &[Tensor], _: &[usize], cell: usize) -> Vec<Source> {
        vec![Source::data(0, self.source(cell))]
    }

    fn region(&self, operands: &[Tensor], _: &[usize], _: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        region::through(self, operands[0].len(), way, mask)
    }

    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        let sizes = g.x().shape();
        if self.is_empty() {
            return Some(g.x().zeros(&sizes));
        }
        let is_repeated = |&axis: &usize| self.strides[axis] == 0 && self.shape[axis] > 1;
        let (repeated, kept): (Vec<usize>, Vec<usize>) = (0..self.shape.len()).partition(is_repeated);
        let dy = if repeated.is_empty() { g.dy } else { g.dy.reduce(ReduceKind::Sum, &repeated, false) };
        let layout = self.select(&kept);
        Some(match inverse(&layout, shape::len(&sizes)) {
            Some(undone) if undone == Layout::contiguous(&undone.shape) => dy.reshape(&sizes),
            Some(undone) => dy.view(undone).reshape(&sizes),
            None => dy.zeros(&sizes).apply(Primitive::scatter(Indexing::view(layout), Some(ReduceKind::Sum)), &[dy]),
        })
    }
}
