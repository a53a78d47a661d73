//! A sum of products over labelled axes, which every matrix product is a case of.

use super::{product_reducer, show_product};
use crate::fold::{Fold, Groups, Lane, Reducer, Run};
use crate::{Args, Axis, Cell, Computation, OpResult, Panel, Step, math};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};

pub struct Labelled {
    /// One for each axis. A label below the result's rank is that axis of the result, and the others are summed over.
    pub labels: Vec<usize>,
    pub is_conjugated: bool,
}

struct Factor {
    x: Tensor,
    labelled: Labelled,
    /// Where a result cell's terms start.
    across: Layout,
    /// How far from there each term lies.
    along: Layout,
}

impl Factor {
    fn get(&self, index: usize) -> Scalar {
        if self.labelled.is_conjugated { math::conj(self.x.get(index)) } else { self.x.get(index) }
    }

    fn index(&self, cell: usize, position: usize) -> usize {
        self.across.source(cell) + self.along.source(position)
    }
}

pub struct Contraction {
    factors: Vec<Factor>,
    reducer: Reducer,
    introduction: String,
    /// What each label is called, where it has a name.
    names: Vec<Option<String>>,
}

impl Contraction {
    pub fn plan(
        args: Args,
        operands: Vec<Labelled>,
        introduction: String,
        names: Vec<Option<String>>,
    ) -> OpResult<Box<dyn Computation>> {
        let (mut sizes, rank) = (args.output_shape().to_vec(), args.output_shape().len());
        for (operand, x) in operands.iter().zip(&args.inputs) {
            for (&label, &size) in operand.labels.iter().zip(x.shape()).filter(|&(&label, _)| label >= rank) {
                sizes.resize(sizes.len().max(label + 1), 1);
                sizes[label] = size;
            }
        }
        // The terms of one cell must be countable.
        shape::checked_len(DType::Bool, &sizes[rank..])?;
        let factor = |(labelled, x): (Labelled, &Tensor)| {
            let mut whole = Layout { shape: sizes.clone(), strides: vec![0; sizes.len()], offset: 0 };
            for (&label, stride) in labelled.labels.iter().zip(Layout::broadcast(x.shape(), x.shape()).strides) {
                whole.strides[label] += stride;
            }
            let [across, along] = [0..rank, rank..sizes.len()].map(|axes| whole.select(&axes.collect::<Vec<_>>()));
            Factor { x: x.clone(), labelled, across, along }
        };
        let (factors, reducer) =
            (operands.into_iter().zip(&args.inputs).map(factor).collect(), product_reducer(&args)?);
        Fold::plan(args, reducer, Box::new(Contraction { factors, reducer, introduction, names }))
    }

    fn rank(&self) -> usize {
        self.factors[0].across.shape.len()
    }

    fn axis(&self, label: usize) -> Axis {
        Axis { meaning: self.names.get(label).cloned().flatten(), colour: label, is_folded: label >= self.rank() }
    }
}

impl Groups for Contraction {
    fn runs(&self) -> Vec<Run> {
        vec![Run { cells: self.factors[0].across.len(), terms: self.factors[0].along.len() }]
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        let reader = |side: usize| {
            let factor = self.factors.get(side)?;
            let start = factor.across.source(cell);
            Some(move |position| factor.get(start + factor.along.source(position)))
        };
        let (left, right) = (reader(0), reader(1));
        Box::new(move |position| {
            let first = left?(position);
            Some(right.map_or(first, |right| math::mul(first, right(position))).to(self.reducer.term))
        })
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        self.factors.iter().enumerate().map(|(side, factor)| Cell::input(side, factor.index(cell, position))).collect()
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        let Panel::Input(side) = source.panel else { return None };
        let factor = self.factors.get(side).filter(|factor| !factor.along.is_empty())?;
        let mut summed = vec![0; factor.along.shape.len()];
        for (&label, at) in factor.labelled.labels.iter().zip(shape::unravel(factor.x.shape(), source.index)) {
            if let Some(axis) = label.checked_sub(self.rank()) {
                summed[axis] = at;
            }
        }
        let position = shape::ravel(&factor.along.shape, &summed);
        (factor.index(cell, position) == source.index).then_some(position)
    }

    fn introduce(&self, _: &Args) -> String {
        self.introduction.clone()
    }

    fn why_empty(&self, _: usize) -> String {
        "The axis that is summed over is empty, so there are no products.".to_owned()
    }

    fn decorate(&self, step: &mut Step, cell: usize, position: Option<usize>) {
        if let (Some(position), [a, b]) = (position, &self.factors[..]) {
            show_product(step, [a, b].map(|factor| factor.get(factor.index(cell, position))), &self.reducer);
        }
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        Some(match panel {
            Panel::Input(side) => self.factors[side].labelled.labels.iter().map(|&label| self.axis(label)).collect(),
            _ => (0..self.rank()).map(|label| self.axis(label)).collect(),
        })
    }
}
