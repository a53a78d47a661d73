//! Ops in which a tensor of indices says where cells come from or go.

use super::{LAYOUT, by_cell_numbers, one};
use crate::primitive::functions::EQUAL;
use crate::primitive::moves::{Moves, with_new_axis};
use crate::primitive::{Bounds, Gather, Index, Indexing, Primitive, Scatter};
use crate::{
    Args, AttrDef, AttrKind, Axis, Cell, Class, Computation, Event, Example, Gradient, Input, Lowered, Lowering, OpDef,
    OpError, OpResult, Panel, Signature,
};
use stepfold_tensor::DType::Float32;
use stepfold_tensor::{DType, Layout, Scalar, Tensor, TensorType, shape};

const PARAMS: Input = Input::tensor("params", "The elements to pick from.");
const TABLE: &str = "[[10, 11],\n [20, 21],\n [30, 31]]";
const COORDINATES: Input = indices("Each row is the first few indices of a cell.");

const fn indices(help: &'static str) -> Input {
    Input { is_drawn: true, ..Input::parameter("indices", "Indices", help) }
}

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "GatherV2",
        doc: "Picks slices along an axis by their indices, as an embedding lookup does.",
        inputs: &[PARAMS, indices("Which slices to take."), Input::axis("axis", "The axis to pick along.")],
        attrs: &[AttrDef::new("batch_dims", AttrKind::Int(Some(0)), "How many first axes x and indices share.")],
        example: Example::new(Float32, &[TABLE, "[2, 0, 2]", "0"]),
        types: gathered_type,
        plan: gather,
        grad: Gradient::Rule(by_cell_numbers),
        ..LAYOUT
    },
    OpDef {
        name: "GatherNd",
        doc: "Picks cells or slices by their coordinates.",
        inputs: &[PARAMS, COORDINATES],
        example: Example::new(Float32, &[TABLE, "[[2, 1],\n [0, 0]]"]),
        types: |signature| Ok(vec![picked_type(signature, 1, signature.ty(0))?]),
        plan: |args| {
            let indexing = coordinates(&args, 1, args.inputs[0].shape())?;
            let moves =
                Gather { indexing: indexing.clone() }.moves(&args, "Each row of indices names a cell or a slice of x.");
            moves.plan(args.computing(Primitive::gather(indexing), [0, 1]))
        },
        grad: Gradient::Rule(|g| g.y().op("ScatterNd", &[g.dy(), g.x().shape().cast(g.y().dtype())])),
        ..LAYOUT
    },
    OpDef {
        name: "ScatterNd",
        class: Class::Reduction,
        doc: "Adds updates into a tensor of zeros, each at its coordinates.",
        inputs: &[
            COORDINATES,
            Input::data("updates", "Updates", "A cell or a slice for each row of indices."),
            Input::parameter("shape", "Shape", "The shape of the result."),
        ],
        example: Example::new(Float32, &["[[3], [0], [3]]", "[10, 20, 5]", "[5]"]),
        types: |signature| {
            let ty = TensorType { dtype: signature.dtype(1), dims: signature.sizes(2)? };
            let wanted = picked_type(signature, 0, &ty)?;
            let refusal =
                || signature.misshapen(1, &format!("one update for each index ({})", wanted.shape_in_words()));
            wanted.merge(signature.ty(1)).map(|_| vec![ty]).ok_or_else(refusal)
        },
        plan: |args| {
            let (indexing, indices) = (coordinates(&args, 0, args.output_shape())?, args.inputs[0].clone());
            let introduction = "Each update goes where its row of indices says. Those that meet are added.";
            Scatter::into_zeros(args, 1, indexing, vec![(Some(0), indices)], introduction)
        },
        grad: Gradient::Rule(|g| g.dy().op("GatherNd", &[g.x()])),
        ..LAYOUT
    },
    OpDef {
        name: "OneHot",
        doc: "Turns each index into a row that is on at that index and off elsewhere.",
        inputs: &[
            indices("Where each row is on. An index out of range gives a row that is all off."),
            Input::parameter("depth", "Depth", "The length of each row."),
            Input { symbol: "on", ..Input::data("on_value", "On", "The value at the index.") },
            Input { symbol: "off", ..Input::data("off_value", "Off", "The value elsewhere.") },
        ],
        attrs: &[AttrDef::new("axis", AttrKind::Int(Some(-1)), "Where the new axis goes. -1 puts it last.")],
        example: Example::new(Float32, &["[2, 0, -1]", "3", "1", "0"]),
        types: one_hot_type,
        plan: one_hot,
        lower: lower_one_hot,
        grad: Gradient::None("TensorFlow treats its on and off values as constants"),
        ..LAYOUT
    },
    OpDef {
        name: "MatrixBandPart",
        doc: "Keeps a band round each matrix's diagonal and zeroes the rest, as a causal mask does.",
        inputs: &[
            Input::tensor("input", "Matrices on the last two axes."),
            Input::parameter("num_lower", "Below", "How many diagonals to keep below the main one. -1 keeps all."),
            Input::parameter("num_upper", "Above", "How many to keep above it. -1 keeps all."),
        ],
        example: Example::new(Float32, &["[[1, 2, 3],\n [4, 5, 6],\n [7, 8, 9]]", "-1", "0"]),
        types: |signature| match (signature.int(1)?, signature.int(2)?, signature.dims(0)) {
            (_, _, Some([] | [_])) => Err(signature.misshapen(0, "at least 2 axes")),
            _ => Ok(vec![signature.ty(0).clone()]),
        },
        plan: band,
        lower: |op| {
            let (is_kept, matrix) = (in_band(&op.args()?), &op.shape()[op.shape().len() - 2..]);
            let mask = op.constant(Tensor::from_fn(DType::Bool, matrix, |index| Scalar::Bool(is_kept(index)))?);
            op.operands[0].only_where(mask).into_result()
        },
        grad: Gradient::Rule(|g| g.dy().op("MatrixBandPart", &g.inputs[1..])),
        ..LAYOUT
    },
];

fn gathered_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (dtype, written) = (signature.dtype(0), signature.int(2)?);
    let (Some(dims), Some(picks)) = (signature.dims(0), signature.dims(1)) else { return one(dtype, None) };
    let axis = written.map(|written| signature.axis(2, written, dims.len())).transpose()?;
    let (given, most) = (signature.attrs.int("batch_dims"), axis.unwrap_or(dims.len().max(1) - 1).min(picks.len()));
    let shared = usize::try_from(if given < 0 { given + picks.len() as i64 } else { given }).ok();
    let shared = shared.filter(|&shared| shared <= most).ok_or_else(|| {
        let message = format!("batch_dims is {given}, but cannot pass the axis or the rank of indices.");
        OpError::attr("batch_dims", format!("{message} Use 0 to {most}."))
    })?;
    let front = |dims: &[_]| TensorType::ranked(dtype, dims[..shared].to_vec());
    let batch = front(dims).merge(&front(picks)).and_then(|ty| ty.dims);
    let batch = batch.ok_or_else(|| signature.misshapen(1, &format!("the first {shared} sizes to be those of x")))?;
    one(
        dtype,
        Some(match axis {
            Some(axis) => [&batch, &dims[shared..axis], &picks[shared..], &dims[axis + 1..]].concat(),
            None => vec![None; (dims.len() + picks.len() - shared).saturating_sub(1)],
        }),
    )
}

/// Checks each element of the input `indices` against the size that `bound` gives for its flat index.
fn check_indices(args: &Args, indices: usize, bound: impl Fn(usize) -> usize) -> OpResult<()> {
    let mut elements = args.inputs[indices].iter().map(|index| index.as_int()).enumerate();
    let Some((at, index)) = elements.find(|&(at, index)| !(0..bound(at) as i128).contains(&index)) else {
        return Ok(());
    };
    let (name, size) = (args.cell_name(Cell::input(indices, at)), bound(at));
    let remedy = size.checked_sub(1).map_or("It has no index to give".to_owned(), |last| format!("Use 0 to {last}"));
    Err(OpError::input(indices, format!("{name} is {index}, but the axis has size {size}. {remedy}.")))
}

fn gather(args: Args) -> OpResult<Box<dyn Computation>> {
    let (sizes, picks, axis) = (args.inputs[0].shape(), args.inputs[1].clone(), args.axes(2)[0]);
    let (rank, shared) = (sizes.len(), sizes.len() + picks.rank() - 1 - args.output_shape().len());
    check_indices(&args, 1, |_| sizes[axis])?;
    let mut indexing = Indexing::take(sizes, axis, &picks.shape()[shared..], Bounds::Refuse);
    // The indices move along the batch axes too.
    let spread =
        [&sizes[..shared], &vec![1; axis - shared], &picks.shape()[shared..], &vec![1; rank - axis - 1]].concat();
    indexing.indices = vec![Index::along(sizes, axis, 0, Layout::broadcast(&spread, args.output_shape()))];
    let new_colours = rank..rank + picks.rank() - shared;
    Gather { indexing: indexing.clone() }
        .moves(&args, format!("Each index picks one slice of x along axis {axis}."))
        .because(|args, step, _| {
            let index = step.reads[1];
            step.say(&format!("{} is {}.", args.cell_name(index), args.inputs[1].show(index.index)));
        })
        .labelled(Panel::Input(0), Axis::folding(rank, &[axis]))
        .coloured(Panel::Input(1), (0..shared).chain(new_colours.clone()))
        .coloured(Panel::Output(0), (0..axis).chain(new_colours).chain(axis + 1..rank))
        .plan(args.computing(Primitive::gather(indexing), [0, 1]))
}

/// The type of what the coordinates in the input `indices` pick from a tensor of type `whole`.
fn picked_type(signature: &Signature, indices: usize, whole: &TensorType) -> OpResult<TensorType> {
    let dims = match (signature.dims(indices), &whole.dims) {
        (Some([]), _) => return Err(signature.misshapen(indices, "at least one axis")),
        (Some([rows @ .., Some(depth)]), Some(dims)) => {
            let refusal = || signature.misshapen(indices, &format!("rows of at most {} indices", dims.len()));
            Some([rows, dims.get(*depth..).ok_or_else(refusal)?].concat())
        }
        _ => None,
    };
    Ok(TensorType { dtype: whole.dtype, dims })
}

/// For the input `indices`, each of whose rows names a slice of a whole.
fn coordinates(args: &Args, indices: usize, whole: &[usize]) -> OpResult<Indexing> {
    let sizes = args.inputs[indices].shape();
    check_indices(args, indices, |at| whole[at % sizes[sizes.len() - 1]])?;
    Ok(Indexing::coordinates(whole, sizes, Bounds::Refuse))
}

fn one_hot_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    signature.of_rank(2, 0).and(signature.of_rank(3, 0))?;
    let (depth, written, mut dims) = (signature.int(1)?, signature.attrs.int("axis"), signature.ty(0).dims.clone());
    if let Some(depth @ ..0) = depth {
        return Err(OpError::input(1, format!("depth is {depth}, but cannot be negative. Use 0 or more.")));
    }
    if let Some(dims) = &mut dims {
        let rank = dims.len() as i64;
        if !(-1..=rank).contains(&written) {
            let message = format!("There is no place {written} for the new axis. Use 0 to {rank}, or -1 for the last.");
            return Err(OpError::attr("axis", message));
        }
        dims.insert(written.rem_euclid(rank + 1) as usize, depth.and_then(|depth| depth.try_into().ok()));
    }
    one(signature.dtype(2), dims)
}

fn one_hot(args: Args) -> OpResult<Box<dyn Computation>> {
    let (ids, rank) = (args.inputs[0].clone(), args.inputs[0].rank());
    let axis = args.attrs.int("axis").rem_euclid(rank as i64 + 1) as usize;
    let (depth, inner) = (args.output_shape()[axis], shape::len(&ids.shape()[axis..]));
    let chooser = move |index: usize| index / inner / depth * inner + index % inner;
    let source = move |_, index: usize| {
        let is_on = ids.get(chooser(index)).as_int() == (index / inner % depth) as i128;
        Some(Cell::input(if is_on { 2 } else { 3 }, 0))
    };
    Moves::new(format!("Each index becomes {depth} cells along a new axis {axis}, of which at most one is on."), source)
        .chosen_by(move |index| vec![Cell::input(0, chooser(index))])
        .because(move |args, step, place| {
            let (name, id) = (args.cell_name(step.reads[1]), args.inputs[0].get(step.reads[1].index).as_int());
            match place[axis] as i128 {
                _ if !(0..depth as i128).contains(&id) => {
                    step.note(Event::Dropped, &format!("{name} is {id}, outside 0 to {}: no cell is on.", depth - 1));
                }
                here if here == id => step.say(&format!("{name} is {id}, and this is position {id}.")),
                here => step.say(&format!("{name} is {id}, but this is position {here}.")),
            }
        })
        .coloured(Panel::Output(0), with_new_axis(rank, axis))
        .plan(args)
}

fn lower_one_hot(op: &mut Lowering) -> Lowered {
    let axis = op.signature.attrs.int("axis").rem_euclid(op.shape().len() as i64) as usize;
    let (mut ids, mut depths) = (op.shape().to_vec(), vec![1; op.shape().len()]);
    std::mem::swap(&mut ids[axis], &mut depths[axis]);
    let ids = op.operands[0].cast(DType::Int64).reshape(&ids);
    ids.map(&EQUAL, &[op.positions(DType::Int64, &depths, axis)?]).select(op.operands[2], op.operands[3]).into_result()
}

fn in_band(args: &Args) -> impl Fn(usize) -> bool + use<> {
    let (sizes, below, above) = (args.inputs[0].shape(), args.int(1), args.int(2));
    let (rows, columns) = (sizes[sizes.len() - 2], sizes[sizes.len() - 1]);
    move |index| {
        let offset = (index % columns) as i64 - (index / columns % rows) as i64;
        (below < 0 || -offset <= below) && (above < 0 || offset <= above)
    }
}

fn band(args: Args) -> OpResult<Box<dyn Computation>> {
    let is_kept = in_band(&args);
    let source = move |_, index| is_kept(index).then(|| Cell::input(0, index));
    Moves::new("The cells in the band round the diagonal stay, and the others become 0.", source)
        .because(|_, step, _| {
            step.say(if step.reads.is_empty() { "This is outside the band." } else { "This is in the band." })
        })
        .plan(args)
}
