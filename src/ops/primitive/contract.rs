//! A sum of products over labelled axes, which every matrix product is a case of.

use super::region::{self, Direction};
use super::{Backward, Definition, Indexing, OperandType, Primitive, ReduceKind, ResultType, Source, Term};
use super::{refusal, require, shared_dtype};
use crate::fold::{CellRun, Fold, Groups, Lane, Reducer, operand};
use crate::{Args, Axis, Cell, Computation, OpResult, Panel, Step, math};
use stepfold_base::diagnostic::listed;
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};

/// Axes with one label have one size, or size 1 and repeat. Two in one operand read its diagonal.
/// The terms come in row-major order of the summed labels, and by default are added first to last.
#[derive(Clone, Debug)]
pub struct Contract {
    /// For each operand, a label for each axis. A label below `rank` is that axis of the result, and the others are
    /// summed over.
    pub labels: Vec<Vec<usize>>,
    pub rank: usize,
    /// What each label is called, as far as it has a name.
    pub letters: Vec<Option<char>>,
    /// Whether each operand's elements are conjugated first.
    pub conjugates: [bool; 2],
}

impl Contract {
    pub fn new(labels: Vec<Vec<usize>>, rank: usize) -> Contract {
        Contract { labels, rank, letters: Vec::new(), conjugates: [false; 2] }
    }

    /// From labels of any kind, such as the letters of an equation.
    pub fn labelled<L: PartialEq + Clone>(
        operands: &[&[L]],
        result: &[L],
        letter: impl Fn(&L) -> Option<char>,
    ) -> Contract {
        let mut known = result.to_vec();
        let mut number = |label: &L| {
            known.iter().position(|other| other == label).unwrap_or_else(|| {
                known.push(label.clone());
                known.len() - 1
            })
        };
        let labels = operands.iter().map(|labels| labels.iter().map(&mut number).collect()).collect();
        Contract { letters: known.iter().map(letter).collect(), ..Contract::new(labels, result.len()) }
    }

    /// NumPy's `a @ b` for operands of these ranks, both at least 1. The caller checks the summed axis, since a size of
    /// 1 would repeat here.
    pub fn matmul(a: usize, b: usize) -> Contract {
        let batch = a.max(b).saturating_sub(2);
        let rank = batch + usize::from(a > 1) + usize::from(b > 1);
        let labels = |own: usize, matrix: [usize; 2]| match own {
            0 | 1 => vec![rank],
            _ => (batch + 2 - own..batch).chain(matrix).collect(),
        };
        Contract::new(vec![labels(a, [batch, rank]), labels(b, [rank, rank.saturating_sub(1)])], rank)
    }

    /// The size of each label.
    pub fn sizes<'a>(&self, shapes: impl Iterator<Item = &'a [usize]>) -> OpResult<Vec<usize>> {
        let mut sizes = vec![1; self.labels.iter().flatten().fold(self.rank, |count, label| count.max(label + 1))];
        for (&label, &size) in self.labels.iter().zip(shapes).flat_map(|(labels, shape)| labels.iter().zip(shape)) {
            if sizes[label] == 1 {
                sizes[label] = size;
            } else if size != 1 && size != sizes[label] {
                return Err(refusal(format!("Axes that are paired have the sizes {} and {size}.", sizes[label])));
            }
        }
        Ok(sizes)
    }

    /// An operand of this shape, seen with an axis for each label. The stride is 0 along those that it lacks.
    pub fn layout(&self, operand: usize, shape: &[usize], sizes: &[usize]) -> Layout {
        let mut whole = Layout { shape: sizes.to_vec(), strides: vec![0; sizes.len()], offset: 0 };
        for (&label, stride) in self.labels[operand].iter().zip(Layout::broadcast(shape, shape).strides) {
            whole.strides[label] += stride;
        }
        whole
    }

    fn factors(&self, operands: &[Tensor]) -> OpResult<Vec<Factor>> {
        let sizes = self.sizes(operands.iter().map(Tensor::shape))?;
        // The terms of one cell must be countable.
        shape::checked_len(DType::Bool, &sizes[self.rank..])?;
        let factor = |(at, x): (usize, &Tensor)| {
            let whole = self.layout(at, x.shape(), &sizes);
            let [across, along] =
                [0..self.rank, self.rank..sizes.len()].map(|axes| whole.select(&Vec::from_iter(axes)));
            Factor { x: x.clone(), labels: self.labels[at].clone(), is_conjugated: self.conjugates[at], across, along }
        };
        Ok(operands.iter().enumerate().map(factor).collect())
    }

    pub(crate) fn steps(&self, args: Args, introduction: String) -> OpResult<Box<dyn Computation>> {
        let (factors, reducer) = (self.factors(&args.inputs)?, product_reducer(&args)?);
        let count = factors.len();
        let groups = Contraction { factors, reducer, introduction, letters: self.letters.clone() };
        Fold::plan(args.computing(Primitive::Contract(self.clone()), 0..count), reducer, Box::new(groups))
    }

    /// Says which letters are summed over.
    pub(crate) fn by_letters(&self) -> String {
        let terms = if self.labels.len() == 2 { "products" } else { "elements" };
        match self.letters.get(self.rank..).unwrap_or_default() {
            [] => format!("The result keeps every letter, so each of its cells is one of the {terms}."),
            summed => {
                let summed = listed(summed.iter().flatten(), "and");
                format!("The result lacks {summed}, so each of its cells adds up the {terms} along {summed}.")
            }
        }
    }

    fn introduce(&self, args: &Args) -> String {
        if self.letters.iter().any(Option::is_some) {
            return self.by_letters();
        }
        let line = |(at, labels): (usize, &Vec<usize>)| {
            let name = args.panel(Panel::Input(at)).0;
            let summed: Vec<usize> = (0..labels.len()).filter(|&axis| labels[axis] >= self.rank).collect();
            match summed[..] {
                [] => format!("a cell of {name}"),
                _ if summed.len() == labels.len() => format!("the cells of {name}"),
                [axis] if axis + 1 == labels.len() => format!("a row of {name}"),
                [axis] if axis + 2 == labels.len() => format!("a column of {name}"),
                [axis] => format!("the cells of {name} along axis {axis}"),
                _ => format!("the cells of {name} along axes {}", listed(summed, "and")),
            }
        };
        match &self.labels.iter().enumerate().map(line).collect::<Vec<_>>()[..] {
            [a, b] => format!("Each result cell pairs {a} with {b}, and adds up their products."),
            lines => format!("Each result cell adds up {}.", lines.concat()),
        }
    }
}

impl Definition for Contract {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let dtype = shared_dtype(operands)?;
        let ranks = operands.iter().map(|(_, sizes)| sizes.len());
        require(operands.len() <= 2 && ranks.eq(self.labels.iter().map(Vec::len)), || {
            "A contraction takes one or two operands, with a label for each axis.".to_owned()
        })?;
        let mut sizes = self.sizes(operands.iter().map(|(_, sizes)| *sizes))?;
        sizes.truncate(self.rank);
        Ok((dtype, sizes))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        let introduction = self.introduce(&args);
        self.steps(args, introduction)
    }

    fn sources(&self, operands: &[Tensor], _: &[usize], cell: usize) -> Vec<Source> {
        let Ok(factors) = &self.factors(operands) else { return Vec::new() };
        let term = |position| factors.iter().enumerate().map(move |(at, x)| Source::data(at, x.index(cell, position)));
        (0..factors[0].along.len()).flat_map(term).collect()
    }

    /// By way of the labels that the operand and the result share, so that no product is visited.
    fn region(&self, operands: &[Tensor], result: &[usize], at: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        let (x, cells) = (&operands[at], shape::len(result));
        let Some(sizes) = self.sizes(operands.iter().map(Tensor::shape)).ok().filter(|sizes| !sizes.contains(&0))
        else {
            return way.carrier(mask, cells, x.len()).finish();
        };
        let whole = self.layout(at, x.shape(), &sizes);
        let own: Vec<usize> = (0..sizes.len()).filter(|&label| whole.strides[label] != 0).collect();
        let is_shared = |label: usize| label < self.rank && own.contains(&label);
        let shared: Vec<usize> =
            (0..sizes.len()).map(|label| if is_shared(label) { sizes[label] } else { 1 }).collect();
        let middle = Layout::broadcast(&shared, &sizes);
        let of_result = (Layout::contiguous(result), middle.select(&Vec::from_iter(0..self.rank)), cells);
        let (from, to) = way.ends(of_result, (whole.select(&own), middle.select(&own), x.len()));
        region::copy(&region::copy(mask, &from.0, &from.1, shape::len(&shared)), &to.1, &to.0, to.2)
    }

    /// The operand's labels and the result's change places.
    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        let shapes: Vec<Vec<usize>> = g.operands.iter().map(|x| x.shape()).collect();
        let (labels, sizes) = (&self.labels[g.wrt], &shapes[g.wrt]);
        let all = self.sizes(shapes.iter().map(Vec::as_slice)).ok()?;
        // An axis that only repeats is summed over like any other label, and a repeated label is made once.
        let mut own = Vec::new();
        for (&label, _) in labels.iter().zip(sizes).filter(|&(&label, &size)| size == all[label]) {
            if !own.contains(&label) {
                own.push(label);
            }
        }
        let result: Vec<usize> = (0..self.rank).collect();
        let other = (shapes.len() == 2).then(|| 1 - g.wrt);
        let mut given = vec![(g.dy, &result[..], false)];
        given.extend(other.map(|at| (g.operands[at], &self.labels[at][..], !self.conjugates[at])));
        if g.wrt == 1 {
            given.reverse();
        }
        let letter = |label: &usize| *self.letters.get(*label)?;
        let mut contract = Contract::labelled(&given.iter().map(|term| term.1).collect::<Vec<_>>(), &own, letter);
        (0..given.len()).for_each(|at| contract.conjugates[at] = given[at].2 && g.dy.dtype().is_complex());
        let rest: Vec<Term> = given[1..].iter().map(|term| term.0).collect();
        let gradient = given[0].0.apply(Primitive::Contract(contract), &rest);
        let gradient = if self.conjugates[g.wrt] { gradient.conj() } else { gradient };
        let cells = self.layout(g.wrt, sizes, &all).select(&own);
        Some(if cells.len() == shape::len(sizes) {
            gradient.broadcast_to(&cells.shape).reshape(sizes)
        } else {
            gradient.zeros(sizes).apply(Primitive::scatter(Indexing::view(cells), None), &[gradient])
        })
    }
}

/// Adds up products that are rounded only to the accumulator's dtype, as a 16-bit matrix unit does.
pub(super) fn product_reducer(args: &Args) -> OpResult<Reducer> {
    let reducer = Reducer::new(ReduceKind::Sum, args.output_dtype(), args.conventions)?.in_sequence();
    Ok(Reducer { term: reducer.accumulator, ..reducer })
}

/// Puts the multiplication that a step's term came from in front of its formula.
pub(super) fn show_product(step: &mut Step, factors: [Scalar; 2], reducer: &Reducer) {
    let [a, b] = factors.map(|factor| operand(&factor.show(reducer.input)));
    let product = reducer.show(math::mul(factors[0], factors[1]).to(reducer.term));
    step.formula = format!("{a} × {b} = {product};  {}", step.formula);
}

struct Factor {
    x: Tensor,
    labels: Vec<usize>,
    is_conjugated: bool,
    /// Where a result cell's terms start.
    across: Layout,
    /// How far from there each term lies.
    along: Layout,
}

impl Factor {
    fn get(&self, index: usize) -> Scalar {
        if self.is_conjugated { math::conj(self.x.get(index)) } else { self.x.get(index) }
    }

    fn index(&self, cell: usize, position: usize) -> usize {
        self.across.source(cell) + self.along.source(position)
    }
}

struct Contraction {
    factors: Vec<Factor>,
    reducer: Reducer,
    introduction: String,
    letters: Vec<Option<char>>,
}

impl Contraction {
    fn rank(&self) -> usize {
        self.factors[0].across.shape.len()
    }

    fn axis(&self, label: usize) -> Axis {
        let meaning = self.letters.get(label).copied().flatten().map(String::from);
        Axis { meaning, colour: label, is_folded: label >= self.rank() }
    }
}

impl Groups for Contraction {
    fn runs(&self) -> Vec<CellRun> {
        vec![CellRun { cells: self.factors[0].across.len(), terms: self.factors[0].along.len() }]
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

    fn terms(&self, cell: usize) -> Option<Tensor> {
        let dtype = Some(self.reducer.term).filter(|dtype| !dtype.is_complex())?;
        let line = |factor: &Factor| {
            let layout = Layout { offset: factor.across.source(cell) as i64, ..factor.along.clone() };
            factor.x.view(&layout).ok()?.reshape(&[layout.len()]).ok()?.cast(dtype).ok()
        };
        let lines: Vec<Tensor> = self.factors.iter().map(line).collect::<Option<_>>()?;
        if lines.len() == 1 {
            return lines.into_iter().next();
        }
        Primitive::map(&super::functions::MUL).run(&lines, self.reducer.conventions).ok()
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        self.factors.iter().enumerate().map(|(side, factor)| Cell::input(side, factor.index(cell, position))).collect()
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        let Panel::Input(side) = source.panel else { return None };
        let factor = self.factors.get(side).filter(|factor| !factor.along.is_empty())?;
        let mut summed = vec![0; factor.along.shape.len()];
        for (&label, at) in factor.labels.iter().zip(shape::unravel(factor.x.shape(), source.index)) {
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
            Panel::Input(side) => self.factors[side].labels.iter().map(|&label| self.axis(label)).collect(),
            _ => (0..self.rank()).map(|label| self.axis(label)).collect(),
        })
    }
}
