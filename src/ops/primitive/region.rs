//! Carrying a mask of cells between a result and an operand, in time that grows only with their sizes.

use stepfold_kernels::{add_marks, all_marked, count_marks};
use stepfold_tensor::{Layout, shape};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// From result cells to the operand cells that they read.
    ToOperand,
    /// From operand cells to the result cells that read them.
    ToResult,
}

impl Direction {
    /// What belongs to the result and what to the operand, in the order (from, to).
    pub fn ends<T>(self, result: T, operand: T) -> (T, T) {
        if self == Direction::ToOperand { (result, operand) } else { (operand, result) }
    }

    pub(crate) fn carrier(self, mask: &[bool], result_len: usize, operand_len: usize) -> Carrier<'_> {
        Carrier { way: self, mask, carried: vec![false; self.ends(result_len, operand_len).1] }
    }
}

/// Carries a mask across the links that it is told of.
pub struct Carrier<'a> {
    way: Direction,
    mask: &'a [bool],
    carried: Vec<bool>,
}

impl Carrier<'_> {
    pub fn link(&mut self, result: usize, operand: usize) {
        self.link_if(result, operand, || true);
    }

    pub fn link_if(&mut self, result: usize, operand: usize, holds: impl FnOnce() -> bool) {
        let (from, to) = self.way.ends(result, operand);
        if self.mask[from] && holds() {
            self.carried[to] = true;
        }
    }

    pub fn finish(self) -> Vec<bool> {
        self.carried
    }
}

/// Visits the cells that two layouts of one shape have at each place, in row-major order.
pub fn walk(a: &Layout, b: &Layout, mut visit: impl FnMut(usize, usize)) {
    let Some((&width, outer)) = a.shape.split_last() else { return visit(a.offset as usize, b.offset as usize) };
    if a.is_empty() {
        return;
    }
    let axes: Vec<usize> = (0..outer.len()).collect();
    let rows = [a, b].map(|layout| layout.select(&axes));
    let steps = [a, b].map(|layout| layout.strides[outer.len()]);
    for row in 0..shape::len(outer) {
        let starts = [rows[0].source(row) as i64, rows[1].source(row) as i64];
        (0..width as i64)
            .for_each(|at| visit((starts[0] + at * steps[0]) as usize, (starts[1] + at * steps[1]) as usize));
    }
}

/// Marks, among `len` cells, those that `to` has at a place where `from` has a marked one.
pub fn copy(mask: &[bool], from: &Layout, to: &Layout, len: usize) -> Vec<bool> {
    // The order of the places does not matter, so they go as `to` lies in memory.
    let mut order = Vec::from_iter(0..to.shape.len());
    if to.strides.last().is_some_and(|stride| stride.abs() > 1) {
        order.sort_by_key(|&axis| (to.shape[axis] > 1 && to.strides[axis] != 0, -to.strides[axis].abs()));
    }
    let (from, to) = (&from.select(&order), &to.select(&order));
    let mut copied = vec![false; len];
    let Some((&width, outer)) = from.shape.split_last().filter(|_| !from.is_empty()) else {
        walk(from, to, |from, to| copied[to] |= mask[from]);
        return copied;
    };
    // Weights have millions of cells, so the usual rows are moved whole.
    let axes: Vec<usize> = (0..outer.len()).collect();
    let steps = [from, to].map(|layout| layout.strides[outer.len()]);
    let marked = if steps == [0, 1] { all_marked(width) } else { Vec::new() };
    walk(&from.select(&axes), &to.select(&axes), |from, to| match steps {
        [0, _] if !mask[from] => {}
        [0, 1] => copied[to..to + width].copy_from_slice(&marked),
        [1, 0] => copied[to] = copied[to] || count_marks(&mask[from..from + width]) > 0,
        [1, 1] => add_marks(&mut copied[to..to + width], &mask[from..from + width]),
        _ => {
            for at in 0..width as i64 {
                copied[(to as i64 + at * steps[1]) as usize] |= mask[(from as i64 + at * steps[0]) as usize];
            }
        }
    });
    copied
}

/// For a result that reads an operand of `len` cells through a layout.
pub fn through(layout: &Layout, len: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
    let result = Layout::contiguous(&layout.shape);
    let (from, to) = way.ends(&result, layout);
    copy(mask, from, to, way.ends(layout.len(), len).1)
}

/// A mask with its shape, for a dependence that can be followed one axis at a time.
pub struct Grid {
    pub sizes: Vec<usize>,
    pub mask: Vec<bool>,
}

impl Grid {
    /// Gives `axis` a new size. Each pair links an old position to a new one.
    pub(crate) fn relate(&mut self, axis: usize, size: usize, pairs: impl Iterator<Item = (usize, usize)>) {
        let old = std::mem::replace(&mut self.sizes[axis], size);
        let inner = shape::len(&self.sizes[axis + 1..]);
        let mut mask = vec![false; shape::len(&self.sizes)];
        for (from, to) in pairs {
            for outer in 0..shape::len(&self.sizes[..axis]) {
                let marks = &self.mask[(outer * old + from) * inner..][..inner];
                add_marks(&mut mask[(outer * size + to) * inner..], marks);
            }
        }
        self.mask = mask;
    }

    /// Gives `axis` size 1, marked if any of its positions was.
    pub(crate) fn collapse(&mut self, axis: usize) {
        self.relate(axis, 1, (0..self.sizes[axis]).map(|at| (at, 0)));
    }

    /// Repeats an axis of size 1.
    pub fn spread(&mut self, axis: usize, size: usize) {
        self.relate(axis, size, (0..size).map(|at| (0, at)));
    }
}
