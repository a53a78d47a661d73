//! Sends each element to a result cell, where those that meet are combined or the last one stays.

use std::rc::Rc;

use super::functions::{EQUAL, NOT_EQUAL};
use super::map::broadcast;
use super::moves::Moves;
use super::region::Direction;
use super::{Backward, Bounds, Definition, Indexing, OperandType, Primitive, ReduceKind, ResultType, Source, Term};
use super::{alike, require, reserved};
use crate::fold::{CellRun, Fold, Groups, Lane, Reducer};
use crate::{Args, Axis, Cell, Computation, OpResult, Panel};
use stepfold_tensor::{DType, DTypes, Layout, Scalar, Tensor, shape};

/// The updates broadcast to the shape of the places, and arrive in row-major order.
#[derive(Clone, Debug)]
pub struct Scatter {
    pub indexing: Indexing,
    /// How an update joins what the cell holds: a sum, product, maximum or minimum. `None` replaces it.
    pub combine: Option<ReduceKind>,
}

/// Each result cell with a place that goes to it, in ascending order.
struct Routes(Vec<(usize, usize)>);

impl Routes {
    fn new(places: usize, target: &dyn Fn(usize) -> Option<usize>) -> OpResult<Routes> {
        let mut routes = reserved(places)?;
        routes.extend((0..places).filter_map(|place| Some((target(place)?, place))));
        routes.sort_unstable();
        Ok(Routes(routes))
    }

    fn to(&self, cell: usize) -> &[(usize, usize)] {
        let from_cell = &self.0[self.0.partition_point(|&(target, _)| target < cell)..];
        &from_cell[..from_cell.partition_point(|&(target, _)| target == cell)]
    }
}

/// The terms of each result cell: what it held, if there is a tensor to start from, and then what is sent to it.
struct Arrivals {
    start: Option<Tensor>,
    /// The input whose elements are sent, and its cell for each place.
    input: usize,
    elements: Tensor,
    layout: Layout,
    cells: usize,
    routes: Routes,
    introduction: String,
}

impl Arrivals {
    /// The number of terms before those that are sent.
    fn held(&self) -> usize {
        usize::from(self.start.is_some())
    }
}

impl Groups for Arrivals {
    fn runs(&self) -> Vec<CellRun> {
        let (mut runs, mut next) = (Vec::<CellRun>::new(), 0);
        let mut push = |cells, sent: usize| match runs.last_mut() {
            Some(last) if last.terms == sent + self.held() || cells == 0 => last.cells += cells,
            _ => runs.push(CellRun { cells, terms: sent + self.held() }),
        };
        for group in self.routes.0.chunk_by(|a, b| a.0 == b.0) {
            push(group[0].0 - next, 0);
            push(1, group.len());
            next = group[0].0 + 1;
        }
        push(self.cells - next, 0);
        runs
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        let routes = self.routes.to(cell);
        Box::new(move |position| match position.checked_sub(self.held()) {
            Some(sent) => Some(self.elements.get(self.layout.source(routes[sent].1))),
            None => self.start.as_ref().map(|start| start.get(cell)),
        })
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        vec![match position.checked_sub(self.held()) {
            Some(sent) => Cell::input(self.input, self.layout.source(self.routes.to(cell)[sent].1)),
            None => Cell::input(0, cell),
        }]
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        if source.panel != Panel::Input(self.input) {
            return (self.start.is_some() && source == Cell::input(0, cell)).then_some(0);
        }
        let routes = self.routes.to(cell);
        let sent = match self.layout.len() == self.elements.len() {
            true => routes.binary_search(&(cell, source.index)).ok(),
            false => routes.iter().position(|&(_, place)| self.layout.source(place) == source.index),
        };
        Some(self.held() + sent?)
    }

    fn introduce(&self, _: &Args) -> String {
        self.introduction.clone()
    }

    fn why_empty(&self, _: usize) -> String {
        "Nothing is sent to this cell.".to_owned()
    }

    fn axes(&self, _: Panel) -> Option<Vec<Axis>> {
        None
    }
}

impl Scatter {
    /// The steps of an op that adds the elements of `input` into zeros. Each index operand comes after the position of
    /// the input that it is, if it is one.
    pub(crate) fn into_zeros(
        args: Args,
        input: usize,
        indexing: Indexing,
        indices: Vec<(Option<usize>, Tensor)>,
        introduction: &str,
    ) -> OpResult<Box<dyn Computation>> {
        let (elements, values) = (args.inputs[input].clone(), Vec::from_iter(indices.iter().map(|(_, x)| x.clone())));
        let reducer = Reducer::new(ReduceKind::Sum, elements.dtype(), args.conventions)?.in_sequence();
        let zeros = Tensor::scalar(elements.dtype(), Scalar::Int(0)).broadcast(args.output_shape())?;
        let operands = [vec![(None, zeros), (Some(input), elements.reshape(indexing.shape())?)], indices].concat();
        let arrivals = Arrivals {
            start: None,
            input,
            layout: Layout::contiguous(&[elements.len()]),
            cells: shape::len(args.output_shape()),
            routes: Routes::new(elements.len(), &|place| indexing.cell(&values, place))?,
            elements,
            introduction: introduction.to_owned(),
        };
        let args = args.computing_on(Primitive::scatter(indexing, Some(ReduceKind::Sum)), operands);
        Fold::plan(args, reducer, Box::new(arrivals))
    }

    /// [`Scatter::into_zeros`], where `target` gives the result cell for each element.
    pub(crate) fn routed(
        args: Args,
        input: usize,
        introduction: &str,
        target: &dyn Fn(usize) -> Option<usize>,
    ) -> OpResult<Box<dyn Computation>> {
        let dtype = args.output_dtype();
        require(DTypes::WITH_ZERO.contains(dtype), || format!("{dtype} has no zero to add to. Cast it first."))?;
        let places = args.inputs[input].shape();
        let targets =
            Tensor::from_fn(DType::Int64, places, |at| Scalar::Int(target(at).map_or(-1, |cell| cell as i128)))?;
        let indexing = Indexing::flat(shape::len(args.output_shape()), places, Bounds::Skip);
        Scatter::into_zeros(args, input, indexing, vec![(None, targets)], introduction)
    }

    fn updates(&self, operands: &[Tensor]) -> Layout {
        Layout::broadcast(operands[1].shape(), self.indexing.shape())
    }

    /// Each place whose update counts, with its result cell, in the order of arrival.
    fn arrivals(&self, operands: &[Tensor]) -> Vec<(usize, usize)> {
        let routed = |place| Some((place, self.indexing.cell(&operands[2..], place)?));
        let mut arrivals: Vec<(usize, usize)> = (0..self.indexing.base.len()).rev().filter_map(routed).collect();
        if self.combine.is_none() {
            let mut is_replaced = vec![false; operands[0].len()];
            arrivals.retain(|&(_, cell)| !std::mem::replace(&mut is_replaced[cell], true));
        }
        arrivals.reverse();
        arrivals
    }
}

impl Definition for Scatter {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let [(dtype, sizes), (_, updates)] = alike(&operands[..operands.len().min(2)])?;
        let places = self.indexing.shape();
        self.indexing.check(sizes, &operands[2..])?;
        require(broadcast([places, updates].into_iter())? == places, || {
            format!("Updates of shape {} do not fit {}.", shape::bracketed(updates), shape::bracketed(places))
        })?;
        let is_partial = self.combine.is_some_and(|kind| kind.seeks_index() || kind == ReduceKind::Norm);
        require(!is_partial, || "A scatter cannot combine its updates in that way.".to_owned())?;
        Ok((dtype, sizes.to_vec()))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        self.indexing.check_range(&args.inputs, 2)?;
        let layout = self.updates(&args.inputs);
        let routes = Routes::new(layout.len(), &|place| self.indexing.cell(&args.inputs[2..], place))?;
        let [x, updates] = [0, 1].map(|input| args.panel(Panel::Input(input)).0);
        let Some(kind) = self.combine else {
            let (routes, indexing) = (Rc::new(routes), self.indexing.clone());
            let last = move |cell| routes.to(cell).last().map(|&(_, place)| place);
            let chosen = last.clone();
            let source = move |_, cell| {
                Some(last(cell).map_or(Cell::input(0, cell), |place| Cell::input(1, layout.source(place))))
            };
            return Moves::new(format!("The result is {x}, with {updates} written over the chosen cells."), source)
                .chosen_by(move |cell| {
                    let choosers = chosen(cell).into_iter().flat_map(|place| indexing.choosers(2, place));
                    choosers.map(|source| Cell::input(source.operand, source.index)).collect()
                })
                .plan(args);
        };
        let mut reducer = Reducer::new(kind, args.output_dtype(), args.conventions)?.in_sequence();
        // Only a sum that starts at -0 keeps a -0. Elsewhere 0 does as well, and is less puzzling in a step.
        let negative_zero = Scalar::Float(-0.0);
        if kind == ReduceKind::Sum && args.inputs[0].iter().any(|cell| cell.identical(negative_zero)) {
            reducer.start = negative_zero;
        }
        let arrivals = Arrivals {
            start: Some(args.inputs[0].clone()),
            input: 1,
            elements: args.inputs[1].clone(),
            layout,
            cells: args.inputs[0].len(),
            routes,
            introduction: format!("Each cell of {x} is joined by the cells of {updates} that are sent to it."),
        };
        Fold::plan(args, reducer, Box::new(arrivals))
    }

    fn sources(&self, operands: &[Tensor], _: &[usize], cell: usize) -> Vec<Source> {
        let (updates, mut sources) = (self.updates(operands), Vec::new());
        for (place, _) in self.arrivals(operands).into_iter().filter(|&(_, target)| target == cell) {
            sources.push(Source::data(1, updates.source(place)));
            sources.extend(self.indexing.choosers(2, place));
        }
        if sources.is_empty() || self.combine.is_some() {
            sources.insert(0, Source::data(0, cell));
        }
        sources
    }

    fn region(&self, operands: &[Tensor], _: &[usize], at: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        if at == 0 {
            let mut kept = mask.to_vec();
            if self.combine.is_none() {
                self.arrivals(operands).into_iter().for_each(|(_, cell)| kept[cell] = false);
            }
            return kept;
        }
        let (updates, mut carrier) = (self.updates(operands), way.carrier(mask, operands[0].len(), operands[at].len()));
        for (place, cell) in self.arrivals(operands) {
            let sources = self.indexing.choosers(2, place).chain([Source::data(1, updates.source(place))]);
            sources.filter(|source| source.operand == at).for_each(|source| carrier.link(cell, source.index));
        }
        carrier.finish()
    }

    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        let (x, updates, indices) = (g.x(), g.y(), &g.operands[2..]);
        let (sizes, places) = (x.shape(), self.indexing.shape());
        let read = |from: Term<'b>| match self.indexing.indices[..] {
            [] => from.view(self.indexing.base.clone()),
            _ => from.apply(Primitive::gather(self.indexing.clone()), indices),
        };
        let send = |into: Term<'b>, sent: Term<'b>, combine| {
            into.apply(Primitive::scatter(self.indexing.clone(), combine), &[&[sent], indices].concat())
        };
        let own_cell = |of: Term<'b>| if g.wrt == 0 { of } else { read(of) };
        let count =
            |held: Term<'b>, sent: Term<'b>| send(held.cast(x.dtype()), sent.cast(x.dtype()), Some(ReduceKind::Sum));
        let gradient = match self.combine {
            None if g.wrt == 0 => send(g.dy, x.number(0.0), None),
            None if self.indexing.indices.is_empty() => read(g.dy),
            None => {
                // Of several updates to one cell, only the last has any effect.
                let numbers = Tensor::from_fn(DType::Int64, places, |place| Scalar::Int(place as i128 + 1));
                let numbers = x.with_builder(|builder| Ok(builder.constant(numbers?)));
                read(g.dy).only_where(read(send(numbers.zeros(&sizes), numbers, None)).map(&EQUAL, &[numbers]))
            }
            Some(ReduceKind::Sum) => own_cell(g.dy),
            Some(ReduceKind::Mean) => own_cell(g.dy / count(x.number(1.0).broadcast_to(&sizes), x.number(1.0))),
            Some(ReduceKind::Prod) => {
                // The product of a term's fellows is found without dividing by zero.
                let nonzero = |term: Term<'b>| term.is(&NOT_EQUAL, 0.0).select(term, term.number(1.0));
                let zeros = own_cell(count(x.is(&EQUAL, 0.0), updates.is(&EQUAL, 0.0)));
                let fellows = own_cell(send(nonzero(x), nonzero(updates), self.combine)) / nonzero(g.own());
                let is_only_zero = zeros.map(&EQUAL, &[g.own().is(&EQUAL, 0.0).cast(x.dtype())]);
                own_cell(g.dy) * fellows.only_where(is_only_zero).conj()
            }
            Some(_) => {
                let wins = [x.map(&EQUAL, &[g.result]), updates.map(&EQUAL, &[read(g.result)])];
                own_cell(g.dy / count(wins[0], wins[1])).only_where(wins[g.wrt])
            }
        };
        Some(gradient.summed_to(&g.own().shape()))
    }
}
