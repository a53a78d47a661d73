//! Ops that send each element to a result cell, where those that meet are added up.

use super::fold::{Fold, Groups, Kind, Lane, Reducer, Run};
use super::{Args, Axis, Cell, Computation, OpResult, Panel};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{Scalar, Tensor, shape};

pub struct Scatter {
    /// The input whose elements are sent.
    input: usize,
    elements: Tensor,
    cells: usize,
    /// Each result cell with an element that goes to it, in ascending order.
    routes: Vec<(usize, usize)>,
    introduction: &'static str,
}

impl Scatter {
    /// `target` gives the result cell for each flat index of `input`, or `None` to drop that element.
    pub fn plan(
        args: Args,
        input: usize,
        introduction: &'static str,
        target: &dyn Fn(usize) -> Option<usize>,
    ) -> OpResult<Box<dyn Computation>> {
        let (elements, mut routes) = (args.inputs[input].clone(), Vec::new());
        if routes.try_reserve_exact(elements.len()).is_err() {
            return Err(Diagnostic::new("There is no memory for so many elements. Use smaller sizes.").into());
        }
        routes.extend((0..elements.len()).filter_map(|source| Some((target(source)?, source))));
        routes.sort_unstable();
        let reducer = Reducer::new(Kind::Sum, elements.dtype(), args.conventions)?;
        let scatter = Scatter { input, elements, cells: shape::len(args.output_shape()), routes, introduction };
        Fold::plan(args, reducer, Box::new(scatter))
    }

    fn routes_from(&self, cell: usize) -> &[(usize, usize)] {
        &self.routes[self.routes.partition_point(|&(target, _)| target < cell)..]
    }
}

impl Groups for Scatter {
    fn runs(&self) -> Vec<Run> {
        let (mut runs, mut next) = (Vec::<Run>::new(), 0);
        let mut push = |cells, terms| match runs.last_mut() {
            Some(last) if last.terms == terms || cells == 0 => last.cells += cells,
            _ => runs.push(Run { cells, terms }),
        };
        for group in self.routes.chunk_by(|a, b| a.0 == b.0) {
            push(group[0].0 - next, 0);
            push(1, group.len());
            next = group[0].0 + 1;
        }
        push(self.cells - next, 0);
        runs
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        let routes = self.routes_from(cell);
        Box::new(move |position| -> Option<Scalar> { Some(self.elements.get(routes[position].1)) })
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        vec![Cell::input(self.input, self.routes_from(cell)[position].1)]
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        let found = self.routes_from(cell).binary_search(&(cell, source.index)).ok();
        found.filter(|_| source.panel == Panel::Input(self.input))
    }

    fn introduce(&self, _: &Args) -> String {
        self.introduction.to_owned()
    }

    fn why_empty(&self, _: usize) -> String {
        "Nothing is sent to this cell.".to_owned()
    }

    fn axes(&self, _: Panel) -> Option<Vec<Axis>> {
        None
    }
}
