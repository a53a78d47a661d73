//! Combines the elements along some axes.

use super::functions::{EQUAL, IS_NAN, NOT_EQUAL, OR};
use super::lanes::Lanes;
use super::region::{self, Direction};
use super::{Backward, Definition, OperandType, Primitive, ReduceKind, ResultType, Scan, Source, Term};
use super::{alike, require, require_axis};
use crate::fold::{CellRun, Fold, Groups, Lane, Reducer};
use crate::{Args, Axis, Cell, Computation, OpResult, Panel};
use stepfold_base::diagnostic::{counted, listed};
use stepfold_tensor::{DType, Layout, Tensor};

/// The result has the operand's dtype, or is an int64 position among the reduced elements in row-major order. No
/// elements give the starting value, such as -inf for a maximum.
#[derive(Clone, Debug)]
pub struct Reduce {
    pub kind: ReduceKind,
    /// In any order.
    pub axes: Vec<usize>,
    pub keep_dims: bool,
}

impl Reduce {
    pub(crate) fn steps(&self, args: Args, introduction: Option<&'static str>) -> OpResult<Box<dyn Computation>> {
        let x = args.inputs[0].clone();
        let reducer = Reducer::new(self.kind, x.dtype(), args.conventions)?;
        let groups = AlongAxes { lanes: Lanes::new(x.shape(), &self.axes), keep_dims: self.keep_dims, x, introduction };
        Fold::plan(args.computing(Primitive::Reduce(self.clone()), [0]), reducer, Box::new(groups))
    }

    /// The operand's shape with size 1 along the reduced axes.
    fn kept(&self, sizes: &[usize]) -> Vec<usize> {
        (0..sizes.len()).map(|axis| if self.axes.contains(&axis) { 1 } else { sizes[axis] }).collect()
    }
}

impl Definition for Reduce {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let [(dtype, sizes)] = alike(operands)?;
        for (at, &axis) in self.axes.iter().enumerate() {
            require_axis(axis, sizes.len())?;
            require(!self.axes[..at].contains(&axis), || format!("Axis {axis} is named twice."))?;
            require(sizes[axis] > 0 || !self.kind.seeks_index(), || "An empty axis has no index to give.".to_owned())?;
        }
        let stays = |axis: &usize| self.keep_dims || !self.axes.contains(axis);
        let size = |axis: usize| if self.axes.contains(&axis) { 1 } else { sizes[axis] };
        let dtype = if self.kind.seeks_index() { DType::Int64 } else { dtype };
        Ok((dtype, (0..sizes.len()).filter(stays).map(size).collect()))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        self.steps(args, None)
    }

    fn sources(&self, operands: &[Tensor], _: &[usize], cell: usize) -> Vec<Source> {
        let lanes = Lanes::new(operands[0].shape(), &self.axes);
        (0..lanes.length()).map(lanes.indices(cell)).map(|index| Source::data(0, index)).collect()
    }

    fn region(&self, operands: &[Tensor], result: &[usize], _: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        let sizes = operands[0].shape();
        let (cells, own) = (Layout::broadcast(&self.kept(sizes), sizes), Layout::contiguous(sizes));
        let (from, to) = way.ends(&cells, &own);
        region::copy(mask, from, to, way.ends(result.iter().product(), own.len()).1)
    }

    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        let (x, sizes) = (g.x(), g.x().shape());
        let kept = |reduced: Term<'b>| {
            if sizes.len() == self.axes.len() { reduced } else { reduced.reshape(&self.kept(&sizes)) }
        };
        Some(match self.kind {
            ReduceKind::Sum => kept(g.dy).broadcast_to(&sizes),
            ReduceKind::Mean => {
                let terms: usize = self.axes.iter().map(|&axis| sizes[axis]).product();
                kept(g.dy / terms as f64).broadcast_to(&sizes)
            }
            ReduceKind::Norm => {
                let norm = kept(g.result);
                kept(g.dy) * (x / norm.is(&NOT_EQUAL, 0.0).select(norm, x.number(1.0)))
            }
            ReduceKind::Prod => {
                // Each element gets the product of the others. That is found without dividing, so zeros do no harm.
                let (mut x, mut gradient) = (x, kept(g.dy));
                for (number, &axis) in self.axes.iter().enumerate() {
                    let scan =
                        |reverse| Primitive::Scan(Scan { kind: ReduceKind::Prod, axis, exclusive: true, reverse });
                    gradient = gradient * (x.apply(scan(false), &[]) * x.apply(scan(true), &[])).conj();
                    if number + 1 < self.axes.len() {
                        x = x.reduce(ReduceKind::Prod, &[axis], true);
                    }
                }
                gradient
            }
            _ => {
                let best = kept(g.result);
                let spread = x.then(&IS_NAN).only_where(best.then(&IS_NAN));
                let winners = x.map(&EQUAL, &[best]).map(&OR, &[spread]).cast(x.dtype());
                kept(g.dy) / winners.reduce(ReduceKind::Sum, &self.axes, true) * winners
            }
        })
    }
}

struct AlongAxes {
    x: Tensor,
    lanes: Lanes,
    keep_dims: bool,
    introduction: Option<&'static str>,
}

impl AlongAxes {
    fn axes_in_words(&self) -> String {
        let along = &self.lanes.along;
        format!("{} {}", if along.len() == 1 { "axis" } else { "axes" }, listed(along, "and"))
    }
}

impl Groups for AlongAxes {
    fn runs(&self) -> Vec<CellRun> {
        vec![CellRun { cells: self.lanes.count(), terms: self.lanes.length() }]
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        let index = self.lanes.indices(cell);
        Box::new(move |position| Some(self.x.get(index(position))))
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        vec![Cell::input(0, self.lanes.indices(cell)(position))]
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        let (lane, position) = (source.panel == Panel::Input(0)).then(|| self.lanes.locate(source.index))?;
        (lane == cell).then_some(position)
    }

    fn terms(&self, cell: usize) -> Option<Tensor> {
        self.x.view(&self.lanes.layout(cell)).ok()?.reshape(&[self.lanes.length()]).ok()
    }

    fn read_words(&self, cell: usize, first: usize, words: &mut [u64]) -> bool {
        let lane = self.lanes.layout(cell).merged();
        let [stride] = lane.strides[..] else { return false };
        self.x.read_words(lane.source(first), stride as usize, words);
        true
    }

    fn introduce(&self, args: &Args) -> String {
        if let Some(introduction) = self.introduction {
            return introduction.to_owned();
        }
        if self.lanes.along.is_empty() {
            return "No axis is named, so each element is reduced on its own and the shape stays.".to_owned();
        }
        let which = if self.lanes.count() == 1 { "the one result" } else { "each result cell" };
        let elements = counted(self.lanes.length(), "element");
        format!("{} works along {}: {which} comes from {elements}.", args.title(), self.axes_in_words())
    }

    fn why_empty(&self, _cell: usize) -> String {
        format!("There are no elements along {}.", self.axes_in_words())
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        let mut axes = Axis::folding(self.x.rank(), &self.lanes.along);
        axes.retain(|axis| panel == Panel::Input(0) || self.keep_dims || !axis.is_folded);
        (panel != Panel::Input(1)).then_some(axes)
    }
}
