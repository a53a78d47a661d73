//! Tensors end to end.

use super::moves::Moves;
use super::region::{self, Direction};
use super::{Backward, Definition, OperandType, ResultType, Source, Term, require, require_axis, shared_dtype};
use crate::{Args, Cell, Computation, OpResult};
use stepfold_tensor::{Layout, Tensor, shape};

/// The operands have one rank, and differ in size only along `axis`.
#[derive(Clone, Copy, Debug)]
pub struct Join {
    pub axis: usize,
}

impl Join {
    /// The operand and its cell for each result cell, given each operand's size along the axis.
    pub(crate) fn origins(
        self,
        lengths: impl Iterator<Item = usize>,
        result: &[usize],
    ) -> impl Fn(usize) -> (usize, usize) + 'static {
        let mut starts = vec![0];
        lengths.for_each(|length| starts.push(starts[starts.len() - 1] + length));
        let (total, inner) = (result[self.axis], shape::len(&result[self.axis + 1..]));
        move |cell| {
            let (outer, along) = (cell / inner / total, cell / inner % total);
            let operand = starts.partition_point(|&start| start <= along) - 1;
            let length = starts[operand + 1] - starts[operand];
            (operand, (outer * length + along - starts[operand]) * inner + cell % inner)
        }
    }

    fn lengths(self, operands: &[Tensor]) -> std::vec::IntoIter<usize> {
        operands.iter().map(|x| x.shape()[self.axis]).collect::<Vec<_>>().into_iter()
    }

    /// The part of the result that the last of these lengths stands for.
    fn part(self, result: &[usize], lengths: impl Iterator<Item = usize>) -> Layout {
        let (end, length) = lengths.fold((0, 0), |(end, _), length| (end + length, length));
        Layout::contiguous(result).slice(self.axis, end - length, 1, length)
    }
}

impl Definition for Join {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let (dtype, mut sizes) = (shared_dtype(operands)?, operands[0].1.to_vec());
        require_axis(self.axis, sizes.len())?;
        for (_, other) in &operands[1..] {
            let agrees = |axis: usize| axis == self.axis || other[axis] == sizes[axis];
            require(other.len() == sizes.len() && (0..sizes.len()).all(agrees), || {
                let (first, other) = (shape::bracketed(operands[0].1), shape::bracketed(other));
                format!("The shapes {first} and {other} may differ only along axis {}.", self.axis)
            })?;
            sizes[self.axis] = sizes[self.axis].saturating_add(other[self.axis]);
        }
        Ok((dtype, sizes))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        let origin = self.origins(self.lengths(&args.inputs), args.output_shape());
        let source = move |_, cell| Some(origin(cell)).map(|(input, index)| Cell::input(input, index));
        Moves::new(format!("The tensors are laid end to end along axis {}.", self.axis), source).plan(args)
    }

    fn sources(&self, operands: &[Tensor], result: &[usize], cell: usize) -> Vec<Source> {
        let (operand, index) = self.origins(self.lengths(operands), result)(cell);
        vec![Source::data(operand, index)]
    }

    fn region(&self, operands: &[Tensor], result: &[usize], at: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        let (part, own) = (self.part(result, self.lengths(&operands[..=at])), Layout::contiguous(operands[at].shape()));
        let (from, to) = way.ends(&part, &own);
        region::copy(mask, from, to, way.ends(shape::len(result), own.len()).1)
    }

    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        Some(g.dy.view(self.part(&g.dy.shape(), g.operands[..=g.wrt].iter().map(|x| x.shape()[self.axis]))))
    }
}
