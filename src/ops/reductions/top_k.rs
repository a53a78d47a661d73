//! TopKV2, by a heap that keeps the weakest of the best k at its root.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use super::{gradients, index_dtype};
use crate::fold::{Partial, ReduceKind, Reducer};
use crate::primitive::{Bounds, Indexing, Primitive, Reach};
use crate::{
    Args, AttrDef, AttrKind, Axis, Cell, Checkpoints, Computation, Conventions, Event, Example, Figure, HeapNode,
    Input, LONG_RUN, OpDef, OpError, OpResult, Panel, Signature, Step, Switch, results,
};
use stepfold_tensor::DType::{Float32, Int16, Int32, Int64};
use stepfold_tensor::{DTypes, Scalar, Tensor, TensorType};

/// Four full levels.
const NODES_DRAWN: usize = 15;

pub static OPS: &[OpDef] = &[OpDef {
    name: "TopKV2",
    doc: "Finds the k largest elements along the last axis, largest first, and their indices.",
    dtypes: DTypes::REAL,
    inputs: &[Input::tensor("input", "The elements to choose from."), Input::parameter("k", "k", "How many to keep.")],
    attrs: &[
        AttrDef::new("sorted", AttrKind::Bool(true), "Promise the largest first. stepfold sorts them either way."),
        AttrDef::new(
            "index_type",
            AttrKind::DType(DTypes::of(&[Int16, Int32, Int64]), Some(Int32)),
            "The dtype of the indices.",
        ),
    ],
    outputs: &["values", "indices"],
    switches: &[Switch::NanInArgmax, Switch::Tie],
    example: Example::new(Float32, &["[4, 9, 2, 7, 1, 8, 7]", "3"]),
    types,
    plan: TopK::plan,
    lower: |op| {
        let last = op.shape().len() - 1;
        let indices = op.whole(Reach::Batched(last)).emit_one(1, &op.operands);
        let gather = Primitive::gather(Indexing::along_axis(&op.shapes[0], last, op.shape(), Bounds::Refuse));
        results([op.operands[0].apply(gather, &[indices]), indices])
    },
    grad: gradients::TOP_K,
    ..OpDef::BASE
}];

fn types(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let mut dims = signature.ty(0).dims.clone();
    let row = match dims.as_mut().map(Vec::pop) {
        Some(None) => return Err(signature.misshapen(0, "at least one axis")),
        last => last.flatten().flatten(),
    };
    let k = match (signature.int(1)?, row) {
        (Some(k), _) if k < 0 => {
            return Err(OpError::input(1, format!("k is {k}, but cannot be negative. Use 0 or more.")));
        }
        (Some(k), Some(row)) if k > row as i64 => {
            return Err(OpError::input(
                1,
                format!("k is {k}, but the last axis has size {row}. Use a k from 0 to {row}."),
            ));
        }
        (k, _) => k.and_then(|k| usize::try_from(k).ok()),
    };
    dims.iter_mut().for_each(|dims| dims.push(k));
    let values = TensorType { dtype: signature.dtype(0), dims };
    let indices = values.with_dtype(index_dtype(signature, "index_type", row)?);
    Ok(vec![values, indices])
}

/// The best elements so far. No child is weaker than its parent.
#[derive(Clone, Default)]
struct Heap(Vec<Partial>);

impl Heap {
    /// Keeps `new` if it is among the best `k`. Returns the element that is left out, if one is.
    fn offer(&mut self, new: Partial, k: usize, ranking: &Reducer) -> Option<Partial> {
        if self.0.len() < k {
            let mut at = self.0.len();
            self.0.push(new);
            while at > 0 && ranking.displaces(&self.0[(at - 1) / 2], &self.0[at]) {
                self.0.swap(at, (at - 1) / 2);
                at = (at - 1) / 2;
            }
            None
        } else if ranking.displaces(&new, self.0.first()?) {
            self.0.push(new);
            Some(self.take_weakest(ranking))
        } else {
            Some(new)
        }
    }

    /// Moves the last element to the root, in place of the weakest, and lets it sink.
    fn take_weakest(&mut self, ranking: &Reducer) -> Partial {
        let (weakest, mut at) = (self.0.swap_remove(0), 0);
        loop {
            let children = 2 * at + 1..self.0.len().min(2 * at + 3);
            let weaker = children
                .fold(at, |weak, child| if ranking.displaces(&self.0[weak], &self.0[child]) { child } else { weak });
            if weaker == at {
                return weakest;
            }
            self.0.swap(at, weaker);
            at = weaker;
        }
    }
}

/// Each row takes a step for each of its elements, and then one for each result, from the weakest up.
struct TopK {
    args: Args,
    ranking: Reducer,
    row_len: usize,
    k: usize,
    checkpoints: RefCell<Checkpoints<Heap>>,
    /// The indices output, once the op has run.
    chosen: OnceCell<Tensor>,
}

impl TopK {
    fn plan(args: Args) -> OpResult<Box<dyn Computation>> {
        let (x, k) = (&args.inputs[0], args.int(1) as usize);
        Ok(Box::new(TopK {
            ranking: Reducer::new(ReduceKind::ArgMax, x.dtype(), args.conventions)?,
            row_len: x.shape()[x.rank() - 1],
            k,
            checkpoints: Checkpoints::new(2 * x.len() as u64, k).into(),
            chosen: OnceCell::new(),
            args,
        }))
    }

    fn is_usual(&self) -> bool {
        self.args.conventions == Conventions::default()
    }

    fn steps_per_row(&self) -> u64 {
        self.row_len as u64 + self.k as u64
    }

    fn element(&self, row: usize, position: usize) -> Partial {
        self.ranking.lift(self.args.inputs[0].get(row * self.row_len + position), position)
    }

    /// A row's heap after `count` of its steps.
    fn heap_after(&self, row: usize, count: u64) -> Heap {
        let floats = self.args.inputs[0].as_slice::<f32>().filter(|_| self.is_usual());
        let floats = floats.map(|x| &x[row * self.row_len..][..self.row_len]);
        let advance = |heap: &mut Heap, span: Range<u64>| {
            let [mut at, end] = [span.start, span.end].map(|step| step.min(self.row_len as u64) as usize);
            while at < end {
                heap.offer(self.element(row, at), self.k, &self.ranking);
                at += 1;
                // What is no more than the root of a full heap changes nothing.
                if let Some(floats) = floats.filter(|_| heap.0.len() == self.k) {
                    let root = heap.0[0].value.as_f64() as f32;
                    at += floats[at..end].iter().take_while(|&&x| x <= root).count();
                }
            }
            (span.start.max(self.row_len as u64)..span.end).for_each(|_| _ = heap.take_weakest(&self.ranking));
        };
        let mut heap = Heap::default();
        if self.steps_per_row() > LONG_RUN {
            return self.checkpoints.borrow_mut().replay_spans(row as u64 * self.steps_per_row(), count, heap, advance);
        }
        advance(&mut heap, 0..count);
        heap
    }

    /// The step that reads an input cell, if it lies in the row of `result`.
    fn read_in_row(&self, source: Cell, result: Cell) -> Option<u64> {
        let row = result.index / self.k;
        (source.panel == Panel::Input(0) && source.index / self.row_len == row)
            .then(|| row as u64 * self.steps_per_row() + (source.index % self.row_len) as u64 + 1)
    }

    fn figure(&self, heap: &Heap, new: Option<usize>, removed: Option<Partial>) -> Option<Figure> {
        let node = |element: &Partial| HeapNode {
            value: self.ranking.show(element.value),
            index: element.position,
            is_new: new == Some(element.position),
        };
        Some(Figure::Heap {
            capacity: self.k,
            nodes: heap.0.iter().take(NODES_DRAWN).map(node).collect(),
            not_shown: heap.0.len().saturating_sub(NODES_DRAWN),
            removed: removed.as_ref().map(node),
        })
    }

    fn offer_step(&self, mut heap: Heap, row: usize, position: usize) -> Step {
        let (new, source) = (self.element(row, position), Cell::input(0, row * self.row_len + position));
        let (value, weakest) = (self.ranking.show(new.value), heap.0.first().copied());
        let mut step = Step::saying(format!("{} is {value}.", self.args.cell_name(source)));
        let left_out = heap.offer(new, self.k, &self.ranking);
        let evicted = left_out.filter(|element| element.position != position);
        match weakest.filter(|_| left_out.is_some()) {
            None => {
                step.formula = format!("push {value}");
                step.say(&format!(
                    "The heap has room, so it is pushed: {} of {} places are taken.",
                    heap.0.len(),
                    self.k
                ));
            }
            Some(weakest) => {
                let root = self.ranking.show(weakest.value);
                let (formula, outcome) = match evicted {
                    Some(_) => {
                        (format!("{value} evicts {root}"), format!("It beats the root, {root}, which is evicted."))
                    }
                    None => (format!("skip {value}"), format!("It does not beat the root, {root}, so it is skipped.")),
                };
                step.formula = formula;
                step.say(&outcome);
                if new.value.is_nan() || weakest.value.is_nan() {
                    step.note(Event::Nan, "NaN has no place in the order, so the NaN switch ranks it.");
                } else if new.value == weakest.value {
                    let side = if evicted.is_some() { "later" } else { "earlier" };
                    step.note(Event::Tie, &format!("They tie, and the {side} index wins."));
                }
            }
        }
        let target = Some(Cell::output(0, row * self.k + self.k - 1));
        Step { reads: vec![source], target, figure: self.figure(&heap, Some(position), evicted), ..step }
    }

    fn pop_step(&self, mut heap: Heap, row: usize) -> Step {
        let weakest = heap.take_weakest(&self.ranking);
        let (place, value) = (row * self.k + heap.0.len(), self.ranking.show(weakest.value));
        let (value_cell, index_cell) = (Cell::output(0, place), Cell::output(1, place));
        Step {
            sentence: format!(
                "The root, {value}, is the smallest left in the heap. It goes to {}, and its index {} to {}.",
                self.args.cell_name(value_cell),
                weakest.position,
                self.args.cell_name(index_cell),
            ),
            formula: format!("pop {value}"),
            reads: vec![Cell::input(0, row * self.row_len + weakest.position)],
            writes: vec![(value_cell, weakest.value), (index_cell, Scalar::Int(weakest.position as i128))],
            target: Some(value_cell),
            figure: self.figure(&heap, None, Some(weakest)),
            ..Step::default()
        }
    }
}

impl Computation for TopK {
    fn args(&self) -> &Args {
        &self.args
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        let (x, sizes) = (&self.args.inputs[0], self.args.output_shape());
        // A jump into a long row needs the checkpoints of a plain run, unless it can skip ahead as in float32.
        let can_jump = self.steps_per_row() <= LONG_RUN || x.as_slice::<f32>().is_some();
        let kernels = self.args.typed_kernels().filter(|_| self.is_usual() && can_jump);
        if let Some(both) = kernels.and_then(|kernels| (kernels.top_k)(x, &self.args.outputs[1])) {
            self.chosen.get_or_init(|| both[1].clone());
            return Ok(both);
        }
        let mut weakest_first = Vec::new();
        let indices = Tensor::from_fn(self.args.outputs[1].0, sizes, |place| {
            if weakest_first.is_empty() {
                let mut heap = self.heap_after(place / self.k, self.row_len as u64);
                weakest_first.extend((0..self.k).map(|_| heap.take_weakest(&self.ranking).position));
            }
            Scalar::Int(weakest_first.pop().unwrap_or(0) as i128)
        })?;
        self.chosen.get_or_init(|| indices.clone());
        let value = |place| x.get(place / self.k * self.row_len + indices.get(place).as_int() as usize);
        Ok(vec![Tensor::from_fn(x.dtype(), sizes, value)?, indices])
    }

    fn steps(&self) -> u64 {
        if self.k == 0 { 0 } else { (self.args.inputs[0].len() / self.row_len) as u64 * self.steps_per_row() }
    }

    fn step(&mut self, at: u64) -> Step {
        let Some(taken) = at.checked_sub(1) else {
            let sentence = match self.k {
                0 => "k is 0, so nothing is kept and the results have no cells.".to_owned(),
                k => format!(
                    "A heap holds the {k} largest so far. It starts empty, and its root is always its smallest."
                ),
            };
            return Step { figure: self.figure(&Heap::default(), None, None), ..Step::saying(sentence) };
        };
        let (row, within) = ((taken / self.steps_per_row()) as usize, taken % self.steps_per_row());
        let heap = self.heap_after(row, within);
        if within < self.row_len as u64 {
            self.offer_step(heap, row, within as usize)
        } else {
            self.pop_step(heap, row)
        }
    }

    fn written_at(&self, cell: Cell) -> u64 {
        (cell.index / self.k + 1) as u64 * self.steps_per_row() - (cell.index % self.k) as u64
    }

    fn link(&self, source: Cell, result: Cell) -> Option<u64> {
        let read = self.read_in_row(source, result)?;
        let indices = self.chosen.get().or_else(|| self.run().ok().and_then(|_| self.chosen.get()))?;
        (indices.get(result.index).as_int() as usize == source.index % self.row_len).then_some(read)
    }

    fn lane(&self, source: Cell, step: &Step) -> Option<u64> {
        self.read_in_row(source, step.target?)
    }

    fn stops(&self, at: u64) -> (u64, u64) {
        let (period, reads) = (self.steps_per_row().max(1), self.row_len as u64);
        let (before, next) = (at.saturating_sub(1), at + 1);
        let previous = if before % period > reads { before } else { before - before % period };
        (previous, self.steps().min(next.max(at - at % period + reads + 1)))
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        let rank = self.args.inputs[0].rank();
        (panel != Panel::Input(1)).then(|| Axis::folding(rank, &[rank - 1]))
    }
}
