//! Reads the cells that indices name.

use std::rc::Rc;

use super::moves::Moves;
use super::region::{self, Direction};
use super::shared_dtype;
use super::{Backward, Definition, Indexing, OperandType, Primitive, ReduceKind, ResultType, Source, Term};
use crate::{Args, Cell, Computation, Conventions, OpResult, Panel};
use stepfold_base::diagnostic::listed;
use stepfold_tensor::Tensor;

#[derive(Clone, Debug)]
pub struct Gather {
    pub indexing: Indexing,
}

impl Gather {
    /// The first input is the tensor, and the index operands follow it.
    pub(crate) fn moves(&self, args: &Args, introduction: impl Into<String>) -> Moves {
        let (indexing, indices) = (Rc::new(self.indexing.clone()), args.inputs[1..].to_vec());
        let choosing = indexing.clone();
        Moves::new(introduction, move |_, place| Some(Cell::input(0, indexing.cell(&indices, place)?))).chosen_by(
            move |place| choosing.choosers(1, place).map(|source| Cell::input(source.operand, source.index)).collect(),
        )
    }
}

impl Definition for Gather {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let dtype = shared_dtype(&operands[..operands.len().min(1)])?;
        self.indexing.check(operands[0].1, &operands[1..])?;
        Ok((dtype, self.indexing.shape().to_vec()))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        self.indexing.check_range(&args.inputs, 1)?;
        let x = args.panel(Panel::Input(0)).0;
        self.moves(&args, format!("The indices say which cell of {x} each result cell takes."))
            .because(|args, step, _| {
                let fact = |cell: &Cell| match cell.panel {
                    Panel::Input(at @ 1..) => {
                        Some(format!("{} is {}", args.cell_name(*cell), args.inputs[at].show(cell.index)))
                    }
                    _ => None,
                };
                let facts: Vec<String> = step.reads.iter().filter_map(fact).collect();
                if !facts.is_empty() {
                    step.say(&format!("{}.", listed(facts, "and")));
                }
            })
            .plan(args)
    }

    fn run(&self, operands: &[Tensor], _: &ResultType, _: Conventions) -> Option<OpResult<Tensor>> {
        Some(operands[0].view(&self.indexing.as_view(&operands[1..])?).map_err(Into::into))
    }

    fn sources(&self, operands: &[Tensor], _: &[usize], cell: usize) -> Vec<Source> {
        let data = self.indexing.cell(&operands[1..], cell).map(|index| Source::data(0, index));
        data.into_iter().chain(self.indexing.choosers(1, cell)).collect()
    }

    fn region(&self, operands: &[Tensor], _: &[usize], at: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        let (indexing, places) = (&self.indexing, self.indexing.base.len());
        let mut carrier = way.carrier(mask, places, operands[at].len());
        if at == 0 {
            for place in (0..places).filter(|&place| way == Direction::ToResult || mask[place]) {
                indexing.cell(&operands[1..], place).into_iter().for_each(|cell| carrier.link(place, cell));
            }
        }
        let whole = stepfold_tensor::Layout::contiguous(indexing.shape());
        for index in indexing.indices.iter().filter(|index| index.operand + 1 == at) {
            region::walk(&whole, &index.layout, |place, cell| carrier.link(place, cell));
        }
        carrier.finish()
    }

    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        let scatter = Primitive::scatter(self.indexing.clone(), Some(ReduceKind::Sum));
        Some(g.dy.zeros(&g.x().shape()).apply(scatter, &[&[g.dy], &g.operands[1..]].concat()))
    }
}
