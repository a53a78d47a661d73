//! The first NaN and the first overflow of a run, and the cells that led to each.

use stepfold_ops::primitive::Primitive;
use stepfold_tensor::{Scalar, shape};

use crate::formula::position_in;
use crate::{Named, Op, Recording, Snapshot, ValueId};

/// Cells in one chain of causes, and primitives that the search for them may pass.
const MOST_CAUSES: usize = 6;
const MOST_HOPS: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// A NaN from operands that hold none.
    Nan,
    /// An infinity from finite operands.
    Overflow,
}

/// One cell of an op's result.
#[derive(Clone, Debug)]
pub struct Cause {
    pub step: usize,
    pub line: usize,
    pub tensor: Named,
    pub index: usize,
    pub sentence: String,
}

type Cell = (ValueId, usize);

impl Trouble {
    fn is_made(self, value: Scalar) -> bool {
        value.is_nan() == (self == Trouble::Nan) && !value.is_finite()
    }

    fn is_passed_on(self, value: Scalar) -> bool {
        if self == Trouble::Nan { value.is_nan() } else { !value.is_finite() }
    }
}

impl Recording {
    pub fn holds_nan(&self, snapshot: &Snapshot) -> bool {
        self.find_cell(snapshot, Scalar::is_nan).is_some()
    }

    fn find_cell(&self, snapshot: &Snapshot, is_sought: impl Fn(Scalar) -> bool) -> Option<usize> {
        if self.values[snapshot.value].is_finite { None } else { self.cells(snapshot).iter().position(is_sought) }
    }

    /// The cell at which the trouble starts, and then those that led to it, the latest first.
    pub fn first(&self, trouble: Trouble) -> Option<Vec<Cause>> {
        let Some((op, tensor, index)) = self.ops.iter().find_map(|op| self.start_in(op, trouble)) else {
            return self.given_nan.clone().filter(|_| trouble == Trouble::Nan).map(|cause| vec![cause]);
        };
        let start = (tensor.snapshot.value, tensor.snapshot.layout.source(index));
        let mut causes = vec![self.cause(op, tensor, index)];
        let mut hops = MOST_HOPS;
        let mut next = Some(start);
        while let Some(cell) = next.take().filter(|_| causes.len() < MOST_CAUSES) {
            let path = self.path_back(cell, &mut hops);
            let origin = path[path.len() - 1];
            let Some(op) = path.iter().rev().find_map(|cell| self.op_of(cell.0)) else { break };
            if causes.last().is_some_and(|last| last.step != op.step) {
                causes.extend(self.cause_in(op, &path));
            }
            let culprit = self.culprit(origin);
            let Some(last) = causes.last_mut().filter(|last| last.step == op.step) else { break };
            last.sentence.push_str(&self.reason(op, origin, culprit, &mut hops, last.sentence.contains(':')));
            next = culprit;
        }
        causes.iter_mut().for_each(|cause| cause.sentence.push('.'));
        Some(causes)
    }

    fn start_in<'a>(&self, op: &'a Op, trouble: Trouble) -> Option<(&'a Op, Named, usize)> {
        let values = || op.values.clone().map(ValueId);
        if op.is_given || values().all(|value| self.values[value].is_finite) {
            return None;
        }
        let (operands, results) = match self.backward_names(op) {
            Some(names) => {
                let results = names.shares.into_iter().map(|share| share.share).collect();
                // A forward value that is infinite is no excuse for a NaN gradient, but one that is NaN is.
                (names.operands.into_iter().chain([names.result, names.upstream]).collect(), results)
            }
            None => (self.operands(op), self.results(op)),
        };
        let passes_on = |snapshot: &Snapshot| self.find_cell(snapshot, |value| trouble.is_passed_on(value)).is_some();
        if operands.iter().any(|operand| passes_on(&operand.snapshot)) {
            return None;
        }
        // A fill value that the code wrote is copied, and not made.
        let is_made = |value: ValueId| {
            let makes =
                |(_, operands): (_, &[ValueId])| !operands.iter().any(|&operand| passes_on(&self.whole(operand)));
            self.origin(value).is_some_and(makes) && passes_on(&self.whole(value))
        };
        let reduces = |value: ValueId| matches!(self.origin(value), Some((Primitive::Reduce(_), _)));
        if !values().any(|value| is_made(value) || reduces(value)) {
            return None;
        }
        let found = |result: Named| {
            self.find_cell(&result.snapshot, |value| trouble.is_made(value)).map(|index| (op, result, index))
        };
        results.into_iter().find_map(found)
    }

    fn cause(&self, op: &Op, tensor: Named, index: usize) -> Cause {
        let sentence = format!("{} is {}", tensor.cell_name(index), self.show_briefly(&tensor.snapshot, index));
        Cause { step: op.step, line: self.line_of(op.span.start), tensor, index, sentence }
    }

    /// The cell of an op's result through which a path goes.
    fn cause_in(&self, op: &Op, path: &[Cell]) -> Option<Cause> {
        let results = match self.backward_names(op) {
            Some(names) => names.shares.into_iter().map(|share| share.share).collect(),
            None => self.results(op),
        };
        results.into_iter().find_map(|result| {
            let &(_, cell) = path.iter().find(|(value, _)| *value == result.snapshot.value)?;
            position_in(&result.snapshot.layout, cell).map(|index| self.cause(op, result, index))
        })
    }

    fn number(&self, (value, index): Cell) -> Scalar {
        self.tensor(value).get(index)
    }

    fn read_for(&self, (value, index): Cell) -> Vec<Cell> {
        let operands = self.origin(value).map_or(&[][..], |(_, operands)| operands);
        let data = self.cell_sources(value, index).into_iter().filter(|source| !source.is_index);
        data.map(|source| (operands[source.operand], source.index)).collect()
    }

    /// Follows a NaN, an infinity or a zero back through the primitives that only passed it on, to where it began.
    fn path_back(&self, mut cell: Cell, hops: &mut usize) -> Vec<Cell> {
        let mut path = vec![cell];
        let sought = self.number(cell);
        let is_alike = |value: Scalar| match sought {
            _ if sought.is_nan() => value.is_nan(),
            _ if sought.is_finite() => value.as_f64() == sought.as_f64(),
            _ => !value.is_finite() && !value.is_nan(),
        };
        while *hops > 0 {
            *hops -= 1;
            let sources = self.read_for(cell);
            let mut alike = sources.iter().filter(|&&source| is_alike(self.number(source)));
            // A select's value, or a zero's, is passed on by its choice, or by all of its terms.
            let is_select = matches!(self.origin(cell.0), Some((Primitive::Map(map), _)) if map.function.selects);
            let is_passed = !sought.is_finite() || is_select || alike.clone().count() == sources.len();
            let Some(&source) = alike.next().filter(|_| is_passed) else { break };
            cell = source;
            path.push(cell);
        }
        path
    }

    /// The cell that is most to blame for what began here: one that is not finite, or else a zero.
    fn culprit(&self, cell: Cell) -> Option<Cell> {
        let sources = self.read_for(cell);
        let not_finite = sources.iter().find(|&&source| !self.number(source).is_finite());
        let zero = || sources.iter().rfind(|&&source| !self.number(source).as_bool());
        not_finite.or_else(|| zero().filter(|_| !self.number(cell).is_finite())).copied()
    }

    /// How a sentence about a cell goes on.
    fn reason(&self, op: &Op, origin: Cell, culprit: Option<Cell>, hops: &mut usize, is_further: bool) -> String {
        let Some((primitive, _)) = self.origin(origin.0) else {
            return match (is_further, self.is_mask(origin)) {
                (true, _) => String::new(),
                (false, true) => format!(": {} masks it", op.name),
                (false, false) if self.is_of_model() => ", as the model was given it".to_owned(),
                (false, false) => ", as the code gives it".to_owned(),
            };
        };
        let (value, dtype) = (self.number(origin), self.dtype(origin.0));
        let work = self.arithmetic(origin.0, origin.1);
        let sources = self.read_for(origin);
        let mut reason = match (is_further, op.name.starts_with(char::is_alphabetic) && primitive.name() != op.name) {
            _ if sources.is_empty() => return format!(": {} has no elements to work on", op.name),
            (true, _) => format!(". That {} is {work}", self.show_briefly(&self.whole(origin.0), origin.1)),
            (false, true) if self.computes(origin.0) => format!(": {} works out {work}", op.name),
            (false, _) => format!(": {work}"),
        };
        let is_zero_lost = !value.as_bool() && primitive.name() != "sub" && !work.contains([' ', ',']);
        if let Some(whole_row) = self.masked_row(&sources, hops) {
            reason.push_str(&format!(", because {whole_row}"));
        } else if culprit.is_none() && !value.is_finite() && !value.is_nan() {
            reason.push_str(&format!(", which is too large for {dtype}"));
        } else if culprit.is_none() && is_zero_lost && dtype.is_float() {
            reason.push_str(&format!(", which is too small for {dtype}"));
        } else if value.is_nan() && culprit.is_none() {
            reason.push_str(", which is no real number");
        }
        reason
    }

    /// Whether a cell is a fill value that the code wrote, and not a cell of its data.
    fn is_mask(&self, (value, index): Cell) -> bool {
        self.origin(value).is_none()
            && self.values[value].len() == 1
            && self.tensor(value).get(index).as_f64() == f64::NEG_INFINITY
    }

    /// Says so if one of these cells is the maximum of a row that is all -inf.
    fn masked_row(&self, cells: &[Cell], hops: &mut usize) -> Option<String> {
        let is_lowest = |&cell: &Cell| self.number(cell).as_f64() == f64::NEG_INFINITY;
        let maximum = |&cell: &Cell| {
            let moved_from = |&cell: &Cell| self.read_for(cell).first().copied().filter(|_| !self.computes(cell.0));
            let (value, index) = std::iter::successors(Some(cell), moved_from).take(MOST_CAUSES * 4).last()?;
            let (Primitive::Reduce(reduce), &[operand]) = self.origin(value)? else { return None };
            Some((reduce, self.shape(operand), self.read_for((value, index))))
        };
        let (reduce, sizes, row) = cells.iter().filter(|cell| is_lowest(cell)).take(2).find_map(maximum)?;
        let first = *row.first().filter(|_| row.iter().all(is_lowest))?;
        let mut place = shape::unravel(sizes, first.1);
        place = (0..place.len()).filter(|axis| !reduce.axes.contains(axis)).map(|axis| place[axis]).collect();
        let noun = if reduce.axes == [sizes.len() - 1] {
            "row"
        } else if sizes.len() == 2 {
            "column"
        } else {
            "slice"
        };
        let part = match place[..] {
            [] => "it".to_owned(),
            [at] => format!("{noun} {at}"),
            _ => format!("{noun} {}", shape::bracketed(&place)),
        };
        let state =
            if self.path_back(first, hops).pop().is_some_and(|cell| self.is_mask(cell)) { "masked" } else { "-inf" };
        Some(format!("all of {part} is {state}"))
    }
}
