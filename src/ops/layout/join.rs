//! Ops that join tensors along an axis, or take one apart.

use super::reshape::new_axis;
use super::{LAYOUT, MATRIX, X, one};
use crate::primitive::moves::{Moves, with_new_axis};
use crate::primitive::{Join, Primitive, ResultType};
use crate::{
    Args, Attr, AttrDef, AttrKind, Attrs, Axis, Cell, Computation, Example, Grad, Gradient, Input, Lowered, Lowering,
    OpDef, OpError, OpResult, Panel, Signature, Value, results,
};
use stepfold_base::diagnostic::counted;
use stepfold_base::limits::MAX_NODES;
use stepfold_tensor::DType::{Float32, Int32};
use stepfold_tensor::{Dim, Layout, Tensor, TensorType, shape};

const PARTS: Input = Input { is_list: true, ..Input::tensor("values", "The tensors to join.") };
const WHOLE: Input = Input { name: "value", ..X };
const CUT_AXIS: Input = Input::axis("axis", "The axis to cut. -1 is the last.");
const NUM_SPLIT: AttrDef = AttrDef::new("num_split", AttrKind::Int(None), "The number of parts.").derived();
const WIDE: &str = "[[1, 2, 3, 4],\n [5, 6, 7, 8]]";

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "Pack",
        doc: "Stacks tensors of one shape along a new axis.",
        inputs: &[PARTS],
        attrs: &[AttrDef::new("axis", AttrKind::Int(Some(0)), "Where the new axis goes. -1 puts it last.")],
        example: Example::new(Float32, &["[1, 2, 3]", "[10, 20, 30]"]).with(&[("axis", "1")]),
        types: packed_type,
        plan: |args| {
            let (rank, count) = (args.inputs[0].rank(), args.inputs.len());
            let axis = args.attrs.int("axis").rem_euclid(rank as i64 + 1) as usize;
            let introduction = format!("A new axis {axis} is put in. The index along it says which tensor to read.");
            let mut slice = args.output_shape().to_vec();
            slice[axis] = 1;
            let operand = |(input, x): (usize, &Tensor)| Ok((Some(input), x.reshape(&slice)?));
            let operands = args.inputs.iter().enumerate().map(operand).collect::<OpResult<_>>()?;
            joining(&args, introduction, axis, vec![1; count])
                .coloured(Panel::Output(0), with_new_axis(rank, axis))
                .plan(args.computing_on(Primitive::Join(Join { axis }), operands))
        },
        grad: Gradient::Rule(|g| {
            g.dy().result_of("Unpack", &[], g.attrs.clone().with("num", Attr::Int(g.inputs.len() as i64)), g.wrt)
        }),
        ..LAYOUT
    },
    OpDef {
        name: "Unpack",
        doc: "Takes a tensor apart along an axis, which disappears.",
        inputs: &[WHOLE],
        attrs: &[
            AttrDef::new("num", AttrKind::Int(None), "The number of parts: the size of the axis.").derived(),
            AttrDef::new("axis", AttrKind::Int(Some(0)), "The axis to take apart. -1 is the last."),
        ],
        outputs: &["part"],
        example: Example::new(Float32, &[MATRIX]).with(&[("num", "3"), ("axis", "1")]),
        types: unpacked_types,
        lower: lower_cut,
        plan: |args| {
            let (rank, axis) = (args.inputs[0].rank(), cut(&args).1);
            cutting(&args, format!("Each index along axis {axis} becomes a tensor of its own."))
                .coloured(Panel::Output(0), (0..rank).filter(|&other| other != axis))
                .plan(args)
        },
        grad: Gradient::Rule(|g| g.twin("Pack", &cotangents(g))),
        ..LAYOUT
    },
    OpDef {
        name: "ConcatV2",
        doc: "Joins tensors end to end along an axis that they already have.",
        inputs: &[PARTS, Input::axis("axis", "The axis that grows. -1 is the last.")],
        example: Example::new(Float32, &["[[1, 2],\n [3, 4]]", "[[10],\n [20]]", "1"]),
        types: concatenated_type,
        plan: concatenate,
        grad: Gradient::Rule(concatenation_gradient),
        ..LAYOUT
    },
    OpDef {
        name: "Split",
        doc: "Cuts a tensor into equal parts along an axis.",
        inputs: &[CUT_AXIS, WHOLE],
        attrs: &[NUM_SPLIT],
        outputs: &["part"],
        example: Example::new(Float32, &["1", WIDE]).with(&[("num_split", "2")]),
        types: |signature| split_types(signature, 1, 0),
        plan: split,
        lower: lower_cut,
        grad: Gradient::Rule(|g| rejoined(g, g.inputs[0])),
        ..LAYOUT
    },
    OpDef {
        name: "SplitV",
        doc: "Cuts a tensor into parts of the given sizes along an axis.",
        inputs: &[WHOLE, Input::parameter("size_splits", "Sizes", "Each part's size. One may be -1."), CUT_AXIS],
        attrs: &[NUM_SPLIT],
        outputs: &["part"],
        example: Example::new(Float32, &[WIDE, "[1, -1]", "1"]).with(&[("num_split", "2")]),
        types: |signature| split_types(signature, 0, 2),
        plan: split,
        lower: lower_cut,
        grad: Gradient::Rule(|g| rejoined(g, g.inputs[2])),
        ..LAYOUT
    },
];

/// The cell of a joined tensor that each result cell is, given the parts' sizes along `axis`.
fn joining(args: &Args, introduction: String, axis: usize, lengths: Vec<usize>) -> Moves {
    let origin = Join { axis }.origins(lengths.into_iter(), args.output_shape());
    Moves::new(introduction, move |_, cell| Some(origin(cell)).map(|(input, index)| Cell::input(input, index)))
}

/// The view of a whole that each output is. One that has lost `axis` took one position of it.
fn parts(whole: &[usize], axis: usize, outputs: &[ResultType]) -> Vec<Layout> {
    let mut start = 0;
    let part = |(_, sizes): &ResultType| {
        let length = if sizes.len() < whole.len() { 1 } else { sizes[axis] };
        let kept: Vec<usize> = (0..whole.len()).filter(|&other| other != axis || sizes.len() == whole.len()).collect();
        start += length;
        Layout::contiguous(whole).slice(axis, start - length, 1, length).select(&kept)
    };
    outputs.iter().map(part).collect()
}

/// The input that an op takes apart, and the axis.
fn cut(args: &Args) -> (usize, usize) {
    let whole = args.op.inputs.iter().position(|input| input.name == WHOLE.name).unwrap_or(0);
    let axis = args.op.inputs.iter().position(|input| input.name == CUT_AXIS.name);
    let written = axis.map_or(args.attrs.int("axis"), |axis| args.int(axis));
    (whole, written.rem_euclid(args.inputs[whole].rank() as i64) as usize)
}

fn cutting(args: &Args, introduction: String) -> Moves {
    let (whole, axis) = cut(args);
    Moves::parts_of(whole, introduction, parts(args.inputs[whole].shape(), axis, &args.outputs))
        .labelled(Panel::Input(whole), Axis::folding(args.inputs[whole].rank(), &[axis]))
}

fn lower_cut(op: &mut Lowering) -> Lowered {
    let (whole, axis) = cut(&op.args()?);
    let view = |part| op.operands[whole].apply(Primitive::View(part), &[]);
    results(parts(&op.shapes[whole], axis, op.outputs).into_iter().map(view))
}

fn packed_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let mut ty = signature.common_type(0..signature.operands.len())?;
    if let Some(dims) = &mut ty.dims {
        let axis = new_axis(signature.attrs.int("axis"), dims.len()).map_err(|why| OpError::attr("axis", why))?;
        dims.insert(axis, Some(signature.operands.len()));
    }
    Ok(vec![ty])
}

fn part_count(signature: &Signature, name: &'static str, least: usize) -> OpResult<usize> {
    let written = signature.attrs.int(name);
    let count = usize::try_from(written).ok().filter(|count| (least..=MAX_NODES).contains(count));
    count.ok_or_else(|| OpError::attr(name, format!("{name} is {written}, but must be from {least} to {MAX_NODES}.")))
}

fn unpacked_types(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (mut ty, count) = (signature.ty(0).clone(), part_count(signature, "num", 0)?);
    if let Some(dims) = &mut ty.dims {
        let axis = signature.attr_axis("axis", signature.attrs.int("axis"), dims.len())?;
        if let Some(size) = dims.remove(axis).filter(|&size| size != count) {
            return Err(OpError::attr("num", format!("num is {count}, but axis {axis} has size {size}. Use {size}.")));
        }
    }
    Ok(vec![ty; count])
}

fn concatenated_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (dtype, count) = (signature.dtype(0), signature.operands.len() - 1);
    let written = signature.int(count)?;
    let Some(rank) = (0..count).find_map(|part| signature.ty(part).rank()) else { return one(dtype, None) };
    let parts = (0..count).map(|part| signature.of_rank(part, rank)).collect::<OpResult<Vec<_>>>()?;
    let Some(written) = written else { return one(dtype, Some(vec![None; rank])) };
    let axis = signature.axis(count, written, rank)?;
    let mut joined = vec![None; rank];
    for (part, dims) in parts.iter().enumerate() {
        for other in (0..rank).filter(|&other| other != axis) {
            if let Some((earlier, own)) = joined[other].zip(dims[other]).filter(|(earlier, own)| earlier != own) {
                let message = format!(
                    "{} has size {own} along axis {other}, but the tensors before it have {earlier}. \
                     Only axis {axis} may differ.",
                    signature.symbol(part)
                );
                return Err(OpError::input(part, message));
            }
            joined[other] = joined[other].or(dims[other]);
        }
    }
    joined[axis] = parts.iter().try_fold(0usize, |total, dims| total.checked_add(dims[axis]?));
    one(dtype, Some(joined))
}

fn concatenate(args: Args) -> OpResult<Box<dyn Computation>> {
    let (count, rank) = (args.inputs.len() - 1, args.output_shape().len());
    let axis = args.axes(count)[0];
    let lengths: Vec<usize> = args.inputs[..count].iter().map(|x| x.shape()[axis]).collect();
    joining(&args, format!("The tensors are laid end to end along axis {axis}."), axis, lengths.clone())
        .because(move |args, step, _| {
            let Some(&Cell { panel: part @ Panel::Input(number), .. }) = step.reads.first() else { return };
            let start: usize = lengths[..number].iter().sum();
            step.say(&format!("{} starts at index {start} of axis {axis}.", args.panel(part).0));
        })
        .labelled(Panel::Output(0), Axis::folding(rank, &[axis]))
        .plan(args.computing(Primitive::Join(Join { axis }), 0..count))
}

fn concatenation_gradient<'t>(g: &Grad<'t>) -> Value<'t> {
    let (parts, axis) = (&g.inputs[..g.inputs.len() - 1], g.inputs[g.inputs.len() - 1].cast(Int32));
    let front = axis.op("FloorMod", &[g.dy().rank()]);
    let lengths: Vec<Value> = parts.iter().map(|part| part.shape().op("GatherV2", &[front, axis.int(0)])).collect();
    let attrs = Attrs::new().with("num_split", Attr::Int(parts.len() as i64));
    g.dy().result_of("SplitV", &[lengths[0].op("Pack", &lengths[1..]), axis], attrs, g.wrt)
}

fn split_types(signature: &Signature, whole: usize, axis_input: usize) -> OpResult<Vec<TensorType>> {
    let (ty, count) = (signature.ty(whole), part_count(signature, "num_split", 1)?);
    let (Some(written), Some(dims)) = (signature.int(axis_input)?, &ty.dims) else {
        return Ok(vec![TensorType { dtype: ty.dtype, dims: ty.rank().map(|rank| vec![None; rank]) }; count]);
    };
    let axis = signature.axis_of(whole, axis_input, written, dims.len())?;
    let lengths = match dims[axis] {
        size if whole == 0 => listed_lengths(signature, size, count)?,
        Some(size) if !size.is_multiple_of(count) => {
            let message = format!("Axis {axis} has size {size}, which does not split into {count} equal parts.");
            return Err(OpError::attr("num_split", message + " Use a number that divides it."));
        }
        size => vec![size.map(|size| size / count); count],
    };
    let part = |length| TensorType::ranked(ty.dtype, [&dims[..axis], &[length], &dims[axis + 1..]].concat());
    Ok(lengths.into_iter().map(part).collect())
}

fn listed_lengths(signature: &Signature, size: Dim, count: usize) -> OpResult<Vec<Dim>> {
    let Some(written) = signature.ints(1)? else { return Ok(vec![None; count]) };
    let refuse = |message: String| Err(OpError::input(1, message));
    if written.len() != count {
        return refuse(format!("num_split is {count}, but there are {}.", counted(written.len(), "size")));
    }
    let open = written.iter().filter(|&&length| length < 0).count();
    if open > 1 || written.iter().any(|&length| length < -1) {
        return refuse(format!("The sizes are {}. Only one may be negative, and -1.", shape::bracketed(&written)));
    }
    let taken: i128 = written.iter().map(|&length| i128::from(length.max(0))).sum();
    let rest = size.map(|size| size as i128 - taken);
    if let Some(size) = size.filter(|_| rest < Some(0) || (open == 0 && rest > Some(0))) {
        return refuse(format!("The sizes add up to {taken}, but the axis has size {size}. Make them equal."));
    }
    Ok(written.iter().map(|&length| if length < 0 { rest? } else { length.into() }.try_into().ok()).collect())
}

fn split(args: Args) -> OpResult<Box<dyn Computation>> {
    cutting(&args, format!("Axis {} is cut into {}.", cut(&args).1, counted(args.outputs.len(), "part"))).plan(args)
}

fn cotangents<'t>(g: &Grad<'t>) -> Vec<Value<'t>> {
    (0..g.outputs.len()).map(|output| g.cotangent(output)).collect()
}

fn rejoined<'t>(g: &Grad<'t>, axis: Value<'t>) -> Value<'t> {
    if g.outputs.len() == 1 { g.dy() } else { g.twin("ConcatV2", &[cotangents(g), vec![axis]].concat()) }
}
