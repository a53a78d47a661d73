//! A computation that is no row of the other primitives. Its steps and sources are coarse, and say so.

use std::fmt;
use std::rc::Rc;

use super::region::{Direction, Grid};
use super::{Backward, Definition, OperandType, Primitive, ResultType, Source, Term};
use crate::cellwise::{Cells, Cellwise};
use crate::{Algorithm, Args, Cell, Computation, Conventions, OpResult, Step};
use stepfold_tensor::{Scalar, Tensor, shape};

pub trait Custom {
    fn name(&self) -> &str;

    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType>;

    fn run(&self, operands: &[Tensor], conventions: Conventions) -> OpResult<Tensor>;

    /// The cells of an operand that a result cell may read.
    fn reach(&self, _operand: usize) -> Reach {
        Reach::Batched(0)
    }

    fn gradient<'b>(&self, backward: &Backward<'b>) -> Option<Term<'b>> {
        Some(backward.dy.refuse(format!("stepfold has no gradient for {}.", self.name())))
    }

    /// The op of a dialect that it is a result of, and the number of that result.
    fn as_op(&self) -> Option<(&Algorithm, usize)> {
        None
    }
}

#[derive(Clone, Debug)]
pub enum Reach {
    /// All that agree with it along this many first axes, which the operand and the result share.
    Batched(usize),
    /// Those that this primitive reads, with that operand as its only one.
    Like(Primitive),
    /// None: only the operand's shape matters.
    Nothing,
}

impl fmt::Debug for dyn Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The number of batches, and the cells in each that the result and the operand have.
fn batches(reach: Reach, result: &[usize], operand: &[usize]) -> Option<[usize; 3]> {
    let Reach::Batched(most) = reach else { return None };
    let shared = result.iter().zip(operand).take(most).take_while(|(a, b)| a == b).count();
    Some([&result[..shared], &result[shared..], &operand[shared..]].map(shape::len))
}

impl Definition for Rc<dyn Custom> {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        Custom::result_type(&**self, operands)
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        let result = Custom::run(&**self, &args.inputs, args.conventions)?;
        Cellwise::plan(args, Box::new(Whole { custom: self.clone(), result }))
    }

    fn run(&self, operands: &[Tensor], _: &ResultType, conventions: Conventions) -> Option<OpResult<Tensor>> {
        Some(Custom::run(&**self, operands, conventions))
    }

    fn sources(&self, operands: &[Tensor], result: &[usize], cell: usize) -> Vec<Source> {
        let of_operand = |(at, x): (usize, &Tensor)| {
            let cells: Vec<usize> = match self.reach(at) {
                Reach::Like(like) => like.sources(std::slice::from_ref(x), cell).iter().map(|own| own.index).collect(),
                reach => {
                    let [_, given, read] = batches(reach, result, x.shape())?;
                    (cell / given * read..(cell / given + 1) * read).collect()
                }
            };
            Some(cells.into_iter().map(move |index| Source::data(at, index)))
        };
        operands.iter().enumerate().filter_map(of_operand).flatten().collect()
    }

    fn region(&self, operands: &[Tensor], result: &[usize], at: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        if let Reach::Like(like) = self.reach(at) {
            return like.definition().region(&operands[at..=at], result, 0, way, mask);
        }
        let Some([count, given, read]) = batches(self.reach(at), result, operands[at].shape()) else {
            return way.carrier(mask, shape::len(result), operands[at].len()).finish();
        };
        let (from, to) = way.ends(given, read);
        let mut grid = Grid { sizes: vec![count, from], mask: mask.to_vec() };
        grid.collapse(1);
        grid.spread(1, to);
        grid.mask
    }

    fn gradient<'b>(&self, backward: &Backward<'b>) -> Option<Term<'b>> {
        Custom::gradient(&**self, backward)
    }
}

struct Whole {
    custom: Rc<dyn Custom>,
    result: Tensor,
}

impl Cells for Whole {
    fn value(&self, _: &Args, _: usize, index: usize) -> Scalar {
        self.result.get(index)
    }

    fn sources(&self, args: &Args, _: usize, index: usize) -> Vec<Cell> {
        /// More marks than this would say nothing, and each frame looks through them.
        const MOST_MARKED: usize = 1024;
        let read = |(at, x): (usize, &Tensor)| match self.custom.reach(at) {
            Reach::Like(_) => Some(x.len() / self.result.len()),
            reach => Some(batches(reach, args.output_shape(), x.shape())?[2]),
        };
        if args.inputs.iter().enumerate().filter_map(read).sum::<usize>() > MOST_MARKED {
            return Vec::new();
        }
        let sources = self.custom.sources(&args.inputs, args.output_shape(), index);
        sources.into_iter().map(|source| Cell::input(source.operand, source.index)).collect()
    }

    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar) {
        let (name, value) = (args.cell_name(target), value.show(args.output_dtype()));
        step.formula = format!("{name} = {value}");
        step.say(&format!("{name} is {value}."));
    }

    fn introduce(&self, args: &Args) -> Step {
        Step::saying(format!(
            "{} is worked out as a whole, so these steps only show its result, with the cells that each part may read.",
            args.title()
        ))
    }
}
