//! Ops that join tensors along an axis, or take one apart.

use super::reshape::new_axis;
use super::{LAYOUT, MATRIX, X, one};
use crate::primitive::moves::{Moves, with_new_axis};
use crate::{
    Args, Attr, AttrDef, AttrKind, Attrs, Axis, Cell, Computation, Example, Grad, Gradient, Input, OpDef, OpError,
    OpResult, Panel, Signature, Value,
};
use stepfold_base::diagnostic::counted;
use stepfold_base::limits::MAX_NODES;
use stepfold_tensor::DType::{Float32, Int32};
use stepfold_tensor::{Dim, TensorType, shape};

const PARTS: Input = Input { is_list: true, ..Input::tensor("values", "The tensors to join.") };
const WHOLE: Input = Input { name: "value", ..X };
const CUT_AXIS: Input = Input::axis("axis", "The axis to cut. -1 is the last.");
const NUM_SPLIT: AttrDef = AttrDef::new("num_split", AttrKind::Int(None), "The number of parts.");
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
            let seams = Seams::new(args.output_shape(), axis, (0..count).map(|_| 1));
            let introduction = format!("A new axis {axis} is put in. The index along it says which tensor to read.");
            Moves::new(introduction, move |_, index| Some(seams.part_cell(index)))
                .coloured(Panel::Output(0), with_new_axis(rank, axis))
                .plan(args)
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
            AttrDef::new("num", AttrKind::Int(None), "The number of parts: the size of the axis."),
            AttrDef::new("axis", AttrKind::Int(Some(0)), "The axis to take apart. -1 is the last."),
        ],
        outputs: &["part"],
        example: Example::new(Float32, &[MATRIX]).with(&[("num", "3"), ("axis", "1")]),
        types: unpacked_types,
        plan: |args| {
            let sizes = args.inputs[0].shape();
            let axis = args.attrs.int("axis").rem_euclid(sizes.len() as i64) as usize;
            let seams = Seams::new(sizes, axis, args.outputs.iter().map(|_| 1));
            let introduction = format!("Each index along axis {axis} becomes a tensor of its own.");
            Moves::new(introduction, move |part, index| Some(Cell::input(0, seams.whole_index(part, index))))
                .labelled(Panel::Input(0), Axis::folding(sizes.len(), &[axis]))
                .coloured(Panel::Output(0), (0..sizes.len()).filter(|&other| other != axis))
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
        plan: |args| split(args, 1, 0),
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
        plan: |args| split(args, 0, 2),
        grad: Gradient::Rule(|g| rejoined(g, g.inputs[2])),
        ..LAYOUT
    },
];

/// Where parts lie along one axis of a whole.
struct Seams {
    /// The number of cells in one position of the axis.
    inner: usize,
    /// Where each part starts, and then the size of the axis.
    starts: Vec<usize>,
}

impl Seams {
    fn new(whole: &[usize], axis: usize, lengths: impl Iterator<Item = usize>) -> Seams {
        let mut starts = vec![0];
        lengths.for_each(|length| starts.push(starts[starts.len() - 1] + length));
        Seams { inner: shape::len(&whole[axis + 1..]), starts }
    }

    /// The number of cells in one run along the axis: of a part, and of the whole.
    fn periods(&self, part: usize) -> (usize, usize) {
        ((self.starts[part + 1] - self.starts[part]) * self.inner, self.starts[self.starts.len() - 1] * self.inner)
    }

    fn part_cell(&self, index: usize) -> Cell {
        let (outer, within) = (index / self.periods(0).1, index % self.periods(0).1);
        let part = self.starts.partition_point(|&start| start <= within / self.inner) - 1;
        Cell::input(part, outer * self.periods(part).0 + within - self.starts[part] * self.inner)
    }

    fn whole_index(&self, part: usize, index: usize) -> usize {
        let (own, whole) = self.periods(part);
        index / own * whole + self.starts[part] * self.inner + index % own
    }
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
    let seams = Seams::new(args.output_shape(), axis, args.inputs[..count].iter().map(|x| x.shape()[axis]));
    let starts = seams.starts.clone();
    Moves::new(format!("The tensors are laid end to end along axis {axis}."), move |_, at| Some(seams.part_cell(at)))
        .because(move |args, step, place| {
            let part = starts.partition_point(|&start| start <= place[axis]) - 1;
            step.say(&format!("{} starts at index {} of axis {axis}.", args.panel(Panel::Input(part)).0, starts[part]));
        })
        .labelled(Panel::Output(0), Axis::folding(rank, &[axis]))
        .plan(args)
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

fn split(args: Args, whole: usize, axis_input: usize) -> OpResult<Box<dyn Computation>> {
    let sizes = args.inputs[whole].shape();
    let axis = args.int(axis_input).rem_euclid(sizes.len() as i64) as usize;
    let seams = Seams::new(sizes, axis, args.outputs.iter().map(|(_, part)| part[axis]));
    let introduction = format!("Axis {axis} is cut into {}.", counted(args.outputs.len(), "part"));
    Moves::new(introduction, move |part, index| Some(Cell::input(whole, seams.whole_index(part, index))))
        .labelled(Panel::Input(whole), Axis::folding(sizes.len(), &[axis]))
        .plan(args)
}

fn cotangents<'t>(g: &Grad<'t>) -> Vec<Value<'t>> {
    (0..g.outputs.len()).map(|output| g.cotangent(output)).collect()
}

fn rejoined<'t>(g: &Grad<'t>, axis: Value<'t>) -> Value<'t> {
    if g.outputs.len() == 1 { g.dy() } else { g.twin("ConcatV2", &[cotangents(g), vec![axis]].concat()) }
}
