//! The bookkeeping on shapes and axes that TensorFlow writes into its gradient graphs.

use std::collections::{BTreeMap, BTreeSet};

use super::make::{OUT_TYPE, facts, from_shapes, out_type};
use super::{LAYOUT, MATRIX, one};
use crate::cellwise::{Cells, Cellwise};
use crate::primitive::moves::Moves;
use crate::primitive::{Bounds, Indexing, Primitive};
use crate::{
    Args, AttrDef, AttrKind, Cell, Computation, Example, Family, Gradient, Input, OpDef, OpError, OpResult, Signature,
    Step, Typing,
};
use stepfold_tensor::DType::Int32;
use stepfold_tensor::{DTypes, Scalar, Tensor, TensorType, shape};

const BOOKKEEPING: OpDef = OpDef { family: Family::Gradient, grad: Gradient::DISCRETE, ..LAYOUT };

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "ShapeN",
        doc: "Lists the shape of each of several tensors.",
        inputs: &[Input { is_list: true, ..Input::tensor("input", "The tensors to describe.") }],
        attrs: &[OUT_TYPE],
        outputs: &["shape"],
        example: Example::new(Int32, &[MATRIX, "[7, 8]"]),
        types: |signature| {
            Ok(signature.operands.iter().map(|x| TensorType::ranked(out_type(signature), vec![x.ty.rank()])).collect())
        },
        plan: |args| {
            let shapes = args.inputs.iter().map(|x| x.shape().to_vec()).collect();
            facts(args, shapes, |axis, size| format!("Axis {axis} has size {size}"))
        },
        lower: from_shapes,
        grad: Gradient::SHAPE_ONLY,
        ..BOOKKEEPING
    },
    OpDef {
        name: "ConcatOffset",
        doc: "Finds where each of several shapes starts once they are joined along an axis.",
        dtypes: DTypes::INDEX,
        inputs: &[
            Input::axis("concat_dim", "The axis that they are joined along."),
            Input { is_list: true, is_drawn: false, ..Input::data("shape", "Shape", "The sizes of one part.") },
        ],
        outputs: &["offset"],
        example: Example::new(Int32, &["1", "[2, 3]", "[2, 4]", "[2, 1]"]),
        types: |signature| {
            let parts = 1..signature.operands.len();
            parts.clone().try_for_each(|part| signature.of_rank(part, 1).and(signature.sizes(part)).map(drop))?;
            signature.int(0)?;
            Ok(vec![signature.common_type(parts.clone())?; parts.len()])
        },
        plan: offsets,
        ..BOOKKEEPING
    },
    OpDef {
        name: "ListDiff",
        doc: "Keeps the elements of x that y lacks, and gives their positions in x.",
        dtypes: DTypes::INTEGER,
        inputs: &[Input::tensor("x", "The elements to sift."), Input::data("y", "Unwanted", "Those to leave out.")],
        attrs: &[AttrDef::new("out_idx", AttrKind::DType(DTypes::INDEX, Some(Int32)), "The dtype of the positions.")],
        outputs: &["kept", "positions"],
        example: Example::new(Int32, &["[5, 1, 7, 3]", "[1, 9]"]),
        types: |signature| {
            signature.of_rank(0, 1).and(signature.of_rank(1, 1))?;
            let count = signature.value(0).zip(signature.value(1)).map(|(x, y)| kept_positions(x, y).len());
            let dtypes = [signature.dtype(0), signature.attrs.dtype("out_idx").unwrap_or(Int32)];
            Ok(dtypes.map(|dtype| TensorType::ranked(dtype, vec![count])).to_vec())
        },
        plan: |args| Cellwise::plan(args.clone(), Box::new(Sieve(kept_positions(&args.inputs[0], &args.inputs[1])))),
        ..BOOKKEEPING
    },
    OpDef {
        name: "DynamicStitch",
        doc: "Weaves tensors into one, each row going to its index. Of two rows with one index, the later stays.",
        inputs: &[Input {
            is_list: true,
            typing: Typing::Own(DTypes::ALL, Int32),
            ..Input::tensor("inputs", "All the tensors of indices, and then a tensor of rows for each.")
        }],
        example: Example::new(Int32, &["[0, 1, 2]", "[1]", "[4, 5, 6]", "[1]"]),
        types: stitched_type,
        plan: stitch,
        lower: |op| {
            let (indices, data) = op.operands.split_at(op.operands.len() / 2);
            let woven =
                indices.iter().zip(data).zip(op.shapes).fold(data[0].zeros(op.shape()), |woven, (pair, places)| {
                    let indexing = Indexing::take(op.shape(), 0, places, Bounds::Refuse);
                    woven.apply(Primitive::scatter(indexing, None), &[*pair.1, *pair.0])
                });
            woven.into_result()
        },
        // As in TensorFlow, a row that a later one replaced gets its gradient too.
        grad: Gradient::Rule(|g| g.dy().op("GatherV2", &[g.inputs[g.wrt - g.inputs.len() / 2], g.dy().int(0)])),
        ..BOOKKEEPING
    },
];

fn offsets(args: Args) -> OpResult<Box<dyn Computation>> {
    let (written, rank) = (args.int(0), args.inputs[1].len() as i64);
    if !(-rank..rank).contains(&written) {
        return Err(OpError::input(0, format!("There is no axis {written} among the {rank} that the shapes have.")));
    }
    let (axis, mut start) = (written.rem_euclid(rank) as usize, 0usize);
    let differs =
        |part: &Tensor| (0..part.len()).any(|other| other != axis && part.get(other) != args.inputs[1].get(other));
    if let Some(part) = args.inputs[1..].iter().position(differs) {
        return Err(OpError::input(1 + part, format!("The shapes may differ only along axis {axis}.")));
    }
    let corner = |part: &Tensor| {
        let corner = (0..part.len()).map(|other| if other == axis { start } else { 0 }).collect();
        start = start.saturating_add(part.get(axis).as_int().try_into().unwrap_or(usize::MAX));
        corner
    };
    let corners = args.inputs[1..].iter().map(corner).collect();
    facts(args, corners, |axis, start| format!("The parts before this one move it {start} along axis {axis}"))
}

fn kept_positions(x: &Tensor, y: &Tensor) -> Vec<usize> {
    let unwanted: BTreeSet<i128> = y.iter().map(Scalar::as_int).collect();
    (0..x.len()).filter(|&at| !unwanted.contains(&x.get(at).as_int())).collect()
}

/// The positions in x that are kept.
struct Sieve(Vec<usize>);

impl Cells for Sieve {
    fn value(&self, args: &Args, output: usize, index: usize) -> Scalar {
        if output == 0 { args.inputs[0].get(self.0[index]) } else { Scalar::Int(self.0[index] as i128) }
    }

    fn sources(&self, _: &Args, _: usize, index: usize) -> Vec<Cell> {
        vec![Cell::input(0, self.0[index])]
    }

    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar) {
        let (source, name) = (args.cell_name(step.reads[0]), args.cell_name(target));
        step.say(&format!("{source} is not in y, so it is kept: {name} is {}.", value.as_int()));
    }

    fn introduce(&self, _: &Args) -> Step {
        Step::saying("The elements of x that y lacks are listed in their order, and then their positions.")
    }
}

fn stitched_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let pairs = signature.operands.len() / 2;
    if signature.operands.len() != 2 * pairs {
        return Err(OpError::input(0, "Give one tensor of rows for each tensor of indices."));
    }
    let (mut row, mut rows) = (TensorType::unranked(signature.dtype(pairs)), Some(0));
    for (indices, data) in (0..pairs).zip(pairs..) {
        let lowest = signature.value(indices).and_then(|known| known.ints().into_iter().min());
        if !signature.dtype(indices).is_integer() || lowest.is_some_and(|lowest| lowest < 0) {
            return Err(OpError::input(indices, "The indices must be integers from 0 up."));
        }
        let needed =
            signature.value(indices).map(|known| known.ints().into_iter().max().map_or(0, |last| last as u64 + 1));
        rows = rows.zip(needed).map(|(rows, needed)| rows.max(needed));
        let own = match (signature.dims(indices), signature.dims(data)) {
            (Some(front), Some(dims)) => dims.split_at_checked(front.len()).and_then(|(start, rest)| {
                TensorType::ranked(signature.dtype(indices), start.to_vec()).merge(signature.ty(indices))?;
                Some(TensorType::ranked(signature.dtype(data), rest.to_vec()))
            }),
            _ => Some(TensorType::unranked(signature.dtype(data))),
        };
        let refusal = || signature.misshapen(data, "one row for each index, like the other rows in dtype and shape");
        row = own.and_then(|own| row.merge(&own)).ok_or_else(refusal)?;
    }
    one(row.dtype, row.dims.map(|dims| [vec![rows.and_then(|rows| rows.try_into().ok())], dims].concat()))
}

fn stitch(args: Args) -> OpResult<Box<dyn Computation>> {
    let (pairs, inner) = (args.inputs.len() / 2, shape::len(&args.output_shape()[1..]));
    let mut rows = BTreeMap::new();
    for (pair, indices) in args.inputs[..pairs].iter().enumerate() {
        rows.extend(indices.iter().enumerate().map(|(row, index)| (index.as_int() as usize, (pairs + pair, row))));
    }
    let source =
        move |_, at: usize| rows.get(&(at / inner)).map(|&(data, row)| Cell::input(data, row * inner + at % inner));
    Moves::new("Each result row is the last row that has its index, or zeros if none has.", source).plan(args)
}
