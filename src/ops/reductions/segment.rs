//! Reductions of the rows that share a segment id.

use super::{gradients, switches};
use crate::fold::{CellRun, Fold, Groups, Lane, Order, ReduceKind, Reducer};
use crate::primitive::{Bounds, Indexing, Primitive, Reach, reserved};
use crate::{
    Args, Axis, Cell, Computation, Conventions, Event, Example, Family, Input, Lowered, Lowering, OpDef, OpError,
    OpResult, Panel, Signature, Step,
};
use stepfold_base::diagnostic::counted;
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor, TensorBuilder, TensorType, shape};

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "SegmentSum",
        doc: "Adds up the rows that share a sorted segment id; an empty segment gives 0.",
        plan: |args| plan(ReduceKind::Sum, args),
        ..sorted(ReduceKind::Sum)
    },
    OpDef {
        name: "SegmentProd",
        doc: "Multiplies the rows that share a sorted segment id; an empty segment gives 1.",
        plan: |args| plan(ReduceKind::Prod, args),
        ..sorted(ReduceKind::Prod)
    },
    OpDef {
        name: "SegmentMin",
        doc: "Keeps the smallest of the rows that share a sorted segment id; an empty segment gives 0.",
        plan: |args| plan(ReduceKind::Min, args),
        ..sorted(ReduceKind::Min)
    },
    OpDef {
        name: "SegmentMax",
        doc: "Keeps the largest of the rows that share a sorted segment id; an empty segment gives 0.",
        plan: |args| plan(ReduceKind::Max, args),
        ..sorted(ReduceKind::Max)
    },
    OpDef {
        name: "SegmentMean",
        doc: "Averages the rows that share a sorted segment id; an empty segment gives 0.",
        plan: |args| plan(ReduceKind::Mean, args),
        ..sorted(ReduceKind::Mean)
    },
    OpDef {
        name: "UnsortedSegmentSum",
        doc: "Adds up the rows that share a segment id, in any order; an empty segment gives 0.",
        plan: |args| plan(ReduceKind::Sum, args),
        ..unsorted(ReduceKind::Sum)
    },
    OpDef {
        name: "UnsortedSegmentProd",
        doc: "Multiplies the rows that share a segment id, in any order; an empty segment gives 1.",
        plan: |args| plan(ReduceKind::Prod, args),
        ..unsorted(ReduceKind::Prod)
    },
    OpDef {
        name: "UnsortedSegmentMin",
        doc: "Keeps the smallest of the rows that share a segment id; an empty segment gives the highest finite value.",
        plan: |args| plan(ReduceKind::Min, args),
        ..unsorted(ReduceKind::Min)
    },
    OpDef {
        name: "UnsortedSegmentMax",
        doc: "Keeps the largest of the rows that share a segment id; an empty segment gives the lowest finite value.",
        plan: |args| plan(ReduceKind::Max, args),
        ..unsorted(ReduceKind::Max)
    },
];

const DATA: Input = Input::tensor("data", "The rows to combine.");

const fn segment_ids(help: &'static str) -> Input {
    Input { symbol: "ids", is_drawn: true, ..Input::parameter("segment_ids", "Segment ids", help) }
}

const fn sorted(kind: ReduceKind) -> OpDef {
    OpDef {
        family: Family::Segment,
        dtypes: if matches!(kind, ReduceKind::Min | ReduceKind::Max) { DTypes::REAL } else { DTypes::NUMBER },
        inputs: const { &[DATA, segment_ids("The segment of each row, from 0 up, never decreasing.")] },
        switches: switches(kind),
        example: Example::new(DType::Float32, &["[[1, 2],\n [5, 4],\n [3, 6],\n [7, 8]]", "[0, 0, 2, 2]"]),
        types: sorted_type,
        lower,
        grad: gradients::in_segments(kind),
        ..OpDef::BASE
    }
}

const fn unsorted(kind: ReduceKind) -> OpDef {
    const IDS: Input = segment_ids("The segment of each row. A negative id drops its row.");
    const COUNT: Input = Input::parameter("num_segments", "num_segments", "How many segments the result has.");
    OpDef {
        inputs: &[DATA, IDS, COUNT],
        example: Example::new(DType::Float32, &["[5, 1, 7, 2, 3, 4]", "[2, 0, -1, 2, 0, 3]", "4"]),
        types: unsorted_type,
        ..sorted(kind)
    }
}

fn sorted_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    if signature.ty(1).rank().is_some_and(|rank| rank != 1) {
        return Err(signature.misshapen(1, "a flat list with one id for each row"));
    }
    let mut highest = -1;
    for (at, id) in signature.value(1).iter().flat_map(|ids| ids.iter().map(Scalar::as_int)).enumerate() {
        if id < 0 {
            return Err(OpError::input(
                1,
                format!("ids[{at}] is {id}, but sorted ids cannot be negative. Use 0 or more."),
            ));
        } else if id < highest {
            let remedy = "Sort the ids, or use an UnsortedSegment op";
            return Err(OpError::input(1, format!("ids[{at}] is {id}, less than the {highest} before it. {remedy}.")));
        }
        highest = id;
    }
    segmented_type(signature, Some(1), signature.value(1).and_then(|_| usize::try_from(highest + 1).ok()))
}

fn unsorted_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let count = signature.int(2)?;
    if let Some(count @ ..0) = count {
        return Err(OpError::input(2, format!("num_segments is {count}, but cannot be negative. Use 0 or more.")));
    }
    let types = segmented_type(signature, signature.ty(1).rank(), count.and_then(|count| usize::try_from(count).ok()))?;
    if let (Some(ids), Some(count)) = (signature.value(1), count)
        && let Some(at) = ids.iter().position(|id| id.as_int() >= count.into())
    {
        let (name, id) = (shape::cell_name("ids", ids.shape(), at), ids.get(at).as_int());
        let remedy = format!("Use an id below {count}, or raise num_segments to {}", id + 1);
        return Err(OpError::input(1, format!("{name} is {id}, but num_segments is {count}. {remedy}.")));
    }
    Ok(types)
}

/// The data's shape, with the leading axes that the ids cover replaced by one of `segments`.
fn segmented_type(signature: &Signature, id_rank: Option<usize>, segments: Dim) -> OpResult<Vec<TensorType>> {
    let dtype = signature.dtype(0);
    let (Some(dims), Some(id_rank)) = (signature.dims(0), id_rank) else {
        return Ok(vec![TensorType::unranked(dtype)]);
    };
    let Some((rows, rest)) = dims.split_at_checked(id_rank) else {
        return Err(signature.misshapen(0, "at least as many axes as the ids have"));
    };
    let wanted = TensorType::ranked(signature.dtype(1), rows.to_vec());
    if wanted.merge(signature.ty(1)).is_none() {
        let (given, wanted) = (signature.ty(1).shape_in_words(), wanted.shape_in_words());
        let message = match (signature.dims(1), rows) {
            (Some(&[Some(ids)]), &[Some(rows)]) => format!("{} for {} of x.", counted(ids, "id"), counted(rows, "row")),
            _ => format!("The ids are {given}, but x begins {wanted}."),
        };
        return Err(OpError::input(1, format!("{message} Give one id for each row.")));
    }
    Ok(vec![TensorType::ranked(dtype, [&[segments], rest].concat())])
}

/// A scatter, wherever that adds in the order and the dtype of the steps.
fn lower(op: &mut Lowering) -> Lowered {
    let planned = (op.signature.op.plan)(op.args()?)?;
    let Some(fold) = planned.as_fold() else { return op.as_a_whole(Reach::Batched(0)) };
    let (reducer, segments) = (fold.reducer(), Segments::new(planned.args()));
    let mut counts = reserved(segments.count)?;
    counts.resize(segments.count, 0);
    segments.kept.iter().for_each(|&(id, _)| counts[id] += 1);
    let order = reducer.schedule(counts.iter().copied().max().unwrap_or(0)).order;
    let is_narrow = reducer.rounds() && op.dtype().is_short_float();
    let is_inexact_mean = reducer.kind == ReduceKind::Mean && !op.dtype().is_float();
    if order != Order::Sequential || is_narrow || is_inexact_mean || reducer.accumulator != op.dtype() {
        return op.as_a_whole(Reach::Batched(0));
    }
    let column = [&[segments.count], &vec![1; op.shape().len() - 1][..]].concat();
    let per_segment = |value: &dyn Fn(usize) -> Scalar| Tensor::from_fn(op.dtype(), &column, |id| value(counts[id]));
    let start = per_segment(&|count| reducer.if_empty.filter(|_| count == 0).unwrap_or(reducer.start))?;
    let kind = if reducer.kind == ReduceKind::Mean { ReduceKind::Sum } else { reducer.kind };
    let scatter = Primitive::scatter(Indexing::take(op.shape(), 0, &op.shapes[1], Bounds::Skip), Some(kind));
    let combined = op.constant(start.broadcast(op.shape())?).apply(scatter, &op.operands[..2]);
    if reducer.kind != ReduceKind::Mean {
        return combined.into_result();
    }
    (combined / op.constant(per_segment(&|count| Scalar::Int(count.max(1) as i128))?)).into_result()
}

fn plan(kind: ReduceKind, args: Args) -> OpResult<Box<dyn Computation>> {
    let (dtype, is_sorted) = (args.output_dtype(), args.inputs.len() == 2);
    // As TensorFlow's kernels do, the unsorted ops and the integer mean accumulate in the data's own dtype.
    let reducer = if is_sorted {
        let accumulator =
            if dtype.is_integer() { dtype } else { Reducer::new(kind, dtype, args.conventions)?.accumulator };
        let if_empty =
            matches!(kind, ReduceKind::Min | ReduceKind::Max | ReduceKind::Mean).then(|| Scalar::zero(dtype));
        Reducer { if_empty, ..Reducer::accumulating_in(accumulator, kind, dtype, args.conventions)? }
    } else {
        let order = if args.conventions.order == Order::Default { Order::Sequential } else { args.conventions.order };
        let usual = Reducer::accumulating_in(dtype, kind, dtype, Conventions { order, ..args.conventions })?;
        match (kind, Scalar::finite_range(dtype)) {
            (ReduceKind::Max, (start, _)) | (ReduceKind::Min, (_, start)) => Reducer { start, ..usual },
            _ => usual,
        }
    };
    let groups = Segments::new(&args);
    Fold::plan(args, reducer, Box::new(groups))
}

struct Segments {
    data: Tensor,
    ids: Tensor,
    count: usize,
    /// The elements in each row.
    width: usize,
    /// The rows that are kept, each after its id, in ascending order.
    kept: Vec<(usize, usize)>,
    dropped: Vec<usize>,
}

impl Segments {
    fn new(args: &Args) -> Segments {
        let (ids, mut kept, mut dropped) = (args.inputs[1].clone(), Vec::new(), Vec::new());
        for (row, id) in ids.iter().enumerate() {
            match usize::try_from(id.as_int()) {
                Ok(id) => kept.push((id, row)),
                Err(_) => dropped.push(row),
            }
        }
        kept.sort_unstable();
        let (count, width) = (args.output_shape()[0], shape::len(&args.output_shape()[1..]));
        Segments { data: args.inputs[0].clone(), ids, count, width, kept, dropped }
    }

    fn members(&self, cell: usize) -> &[(usize, usize)] {
        let first_from = |segment| self.kept.partition_point(|&(id, _)| id < segment);
        &self.kept[first_from(cell / self.width)..first_from(cell / self.width + 1)]
    }
}

impl Groups for Segments {
    fn runs(&self) -> Vec<CellRun> {
        let (mut runs, mut next) = (Vec::new(), 0);
        for members in self.kept.chunk_by(|a, b| a.0 == b.0) {
            runs.push(CellRun { cells: (members[0].0 - next) * self.width, terms: 0 });
            runs.push(CellRun { cells: self.width, terms: members.len() });
            next = members[0].0 + 1;
        }
        runs.push(CellRun { cells: (self.count - next) * self.width, terms: 0 });
        runs
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        let (members, column) = (self.members(cell), cell % self.width);
        Box::new(move |position| Some(self.data.get(members[position].1 * self.width + column)))
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        vec![Cell::input(0, self.members(cell)[position].1 * self.width + cell % self.width)]
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        let row = match source.panel {
            Panel::Input(0) if source.index % self.width == cell % self.width => source.index / self.width,
            Panel::Input(1) => source.index,
            _ => return None,
        };
        self.members(cell).binary_search_by_key(&row, |&(_, row)| row).ok()
    }

    fn quickly(&self, reducer: &Reducer, args: &Args) -> Option<Tensor> {
        let is_unsorted = args.inputs.len() == 3;
        (args.typed_kernels().filter(|_| is_unsorted)?.segments)(reducer, &self.data, &self.kept, args.output_shape())
    }

    fn terms(&self, cell: usize) -> Option<Tensor> {
        let (members, column) = (self.members(cell), cell % self.width);
        let (bytes, size) = (self.data.as_bytes()?, self.data.dtype().bytes());
        let mut terms = TensorBuilder::new(self.data.dtype(), &[members.len()]).ok()?;
        members
            .iter()
            .for_each(|&(_, row)| terms.buffer().extend(&bytes[(row * self.width + column) * size..][..size]));
        terms.finish().ok()
    }

    fn introduce(&self, _args: &Args) -> String {
        format!(
            "Each id sends its row of x to a segment: {}, {}.",
            counted(self.ids.len(), "row"),
            counted(self.count, "segment")
        )
    }

    fn why_empty(&self, cell: usize) -> String {
        format!("No row has the id {0}, so segment {0} is empty.", cell / self.width)
    }

    fn prelude(&self) -> u64 {
        self.dropped.len() as u64
    }

    fn prelude_step(&self, args: &Args, number: u64) -> Step {
        const CELLS_MARKED: usize = 256;
        let row = self.dropped[number as usize];
        let id = Cell::input(1, row);
        let cells = (0..self.width.min(CELLS_MARKED)).map(|column| Cell::input(0, row * self.width + column));
        let mut step = Step { reads: cells.chain([id]).collect(), ..Step::default() };
        let (id_name, row_name) = (args.cell_name(id), shape::cell_name("x", self.ids.shape(), row));
        let id = self.ids.show(row);
        step.note(
            Event::Dropped,
            &format!("{id_name} is {id}. A negative id names no segment, so {row_name} is dropped."),
        );
        step
    }

    fn decorate(&self, step: &mut Step, cell: usize, position: Option<usize>) {
        if let Some(position) = position {
            let (segment, row) = self.members(cell)[position];
            step.reads.push(Cell::input(1, row));
            step.sentence.insert_str(0, &format!("Segment {segment}. "));
        }
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        let (rank, id_rank) = (self.data.rank(), self.ids.rank());
        let row_axes: Vec<usize> = (0..id_rank).collect();
        match panel {
            Panel::Input(0) => Some(Axis::folding(rank, &row_axes)),
            Panel::Output(_) => {
                Some([Axis::named(rank, "segment")].into_iter().chain((id_rank..rank).map(Axis::plain)).collect())
            }
            _ => None,
        }
    }
}
