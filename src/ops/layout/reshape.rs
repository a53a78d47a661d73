//! Ops that keep the elements in their order.

use super::{LAYOUT, MATRIX, X, one, product};
use crate::primitive::moves::{Moves, with_new_axis};
use crate::{
    Args, AttrDef, AttrKind, Computation, Example, Gradient, Input, OpDef, OpError, OpResult, Panel, Signature,
};
use stepfold_base::diagnostic::counted;
use stepfold_tensor::DType::Float32;
use stepfold_tensor::{Dim, TensorType, shape};

const RESHAPED_BACK: Gradient = Gradient::Rule(|g| g.dy().reshape(g.x().shape()));

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "Reshape",
        doc: "Pours the elements, row by row, into a new shape.",
        inputs: &[
            Input { name: "tensor", ..X },
            Input::parameter("shape", "Shape", "The new sizes. One may be -1, for whatever is left."),
        ],
        example: Example::new(Float32, &[MATRIX, "[3, -1]"]),
        types: reshaped_type,
        plan: reshape,
        grad: RESHAPED_BACK,
        ..LAYOUT
    },
    OpDef {
        name: "ExpandDims",
        doc: "Puts in a new axis of size 1.",
        inputs: &[X, Input::axis("axis", "Where the new axis goes. -1 puts it last.")],
        example: Example::new(Float32, &["[1, 2, 3]", "1"]),
        types: expanded_type,
        plan: |args| {
            let rank = args.inputs[0].rank();
            let axis = args.int(1).rem_euclid(rank as i64 + 1) as usize;
            Moves::in_order(format!("A new axis {axis}, of size 1, is put in. The elements keep their order."), &args)
                .coloured(Panel::Output(0), with_new_axis(rank, axis))
                .plan(args)
        },
        grad: RESHAPED_BACK,
        ..LAYOUT
    },
    OpDef {
        name: "Squeeze",
        doc: "Takes out axes of size 1.",
        inputs: &[X],
        attrs: &[AttrDef::new("axis", AttrKind::Ints(Some(&[])), "The axes to take out, or [] for all of size 1.")],
        example: Example::new(Float32, &["[[[1], [2], [3]]]"]).with(&[("axis", "[0]")]),
        types: squeezed_type,
        plan: squeeze,
        grad: RESHAPED_BACK,
        ..LAYOUT
    },
    IDENTITY,
    OpDef {
        name: "StopGradient",
        doc: "Gives its input unchanged, and lets no gradient back through.",
        grad: Gradient::None("stopping the gradient is its purpose"),
        ..IDENTITY
    },
];

const IDENTITY: OpDef = OpDef {
    name: "Identity",
    doc: "Gives its input unchanged.",
    inputs: &[Input::tensor("input", "The elements to pass on.")],
    example: Example::new(Float32, &[MATRIX]),
    plan: |args| Moves::in_order("Each element is passed on as it is.", &args).plan(args),
    grad: Gradient::Rule(|g| g.dy()),
    ..LAYOUT
};

fn reshaped_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    signature.ints(1)?;
    let Some(written) = signature.partial_ints(1) else { return one(signature.dtype(0), None) };
    let refuse = |message: String| Err(OpError::input(1, message));
    if let Some(size) = written.iter().flatten().find(|&&size| size < -1) {
        return refuse(format!("The shape has the size {size}. Use 0 or more, or -1 for whatever is left."));
    }
    if written.iter().filter(|&&size| size == Some(-1)).count() > 1 {
        return refuse("The shape has -1 more than once. Only one size can be left open.".to_owned());
    }
    let mut dims: Vec<Dim> = written.iter().map(|&size| usize::try_from(size?).ok()).collect();
    let Some(from) = signature.dims(0) else { return one(signature.dtype(0), Some(dims)) };
    let open: Vec<usize> = (0..written.len()).filter(|&axis| written[axis].is_none_or(|size| size == -1)).collect();
    let mut fixed: Vec<Dim> = dims.iter().copied().filter(Option::is_some).collect();
    if let ([axis], Some(_)) = (&open[..], product(from)) {
        // Beside a size of 0 any size would do. TensorFlow then leaves the zeros out on both sides.
        let is_empty = fixed.contains(&Some(0));
        fixed.retain(|&size| size != Some(0));
        let counted: Vec<Dim> = from.iter().copied().filter(|&size| !is_empty || size != Some(0)).collect();
        let quotient = product(&counted).zip(product(&fixed)).map(|(len, rest)| len / rest);
        dims[*axis] = quotient.filter(|_| !is_empty || written[*axis].is_some());
    }
    match (product(from), product(&dims)) {
        (Some(len), Some(room)) if len != room => {
            let sizes: Vec<String> = written.iter().map(|size| size.map_or("?".into(), |n| n.to_string())).collect();
            let (sizes, len) = (shape::bracketed(&sizes), counted(len, "element"));
            refuse(match open.is_empty() {
                true => format!("x has {len}, but the shape {sizes} holds {room}. Use sizes with the same product."),
                false => format!("x has {len}, which cannot fill the shape {sizes} evenly. Change the other sizes."),
            })
        }
        _ => one(signature.dtype(0), Some(dims)),
    }
}

fn reshape(args: Args) -> OpResult<Box<dyn Computation>> {
    let (x, sizes) = (&args.inputs[0], args.output_shape());
    let mut introduction = format!("The elements keep their order, and fill the shape {}.", shape::bracketed(sizes));
    if let Some(open) = args.inputs[1].ints().iter().position(|&size| size == -1) {
        introduction += &format!(" The -1 stands for {}, to make room for all {}.", sizes[open], x.len());
    }
    let kept = x.shape().iter().zip(sizes).take_while(|(old, new)| old == new).count();
    Moves::in_order(introduction, &args)
        .because(|args, step, place| {
            step.say(&format!("Row by row, this is element {} of both.", shape::ravel(args.output_shape(), place)));
        })
        .coloured(Panel::Output(0), (0..kept).chain(x.rank()..).take(sizes.len()))
        .plan(args)
}

fn expanded_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (written, Some(dims)) = (signature.int(1)?, signature.dims(0)) else { return one(signature.dtype(0), None) };
    let Some(written) = written else { return one(signature.dtype(0), Some(vec![None; dims.len() + 1])) };
    let mut dims = dims.to_vec();
    dims.insert(new_axis(written, dims.len()).map_err(|message| OpError::input(1, message))?, Some(1));
    one(signature.dtype(0), Some(dims))
}

/// Where an axis that is `written` goes among `rank` others.
pub(super) fn new_axis(written: i64, rank: usize) -> Result<usize, String> {
    let places = rank as i64 + 1;
    if !(-places..places).contains(&written) {
        return Err(format!("There is no place {written} for the new axis. Use {} to {rank}.", -places));
    }
    Ok(written.rem_euclid(places) as usize)
}

fn squeezed_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (dtype, written) = (signature.dtype(0), signature.attrs.ints("axis"));
    let Some(dims) = signature.dims(0) else { return one(dtype, None) };
    if written.is_empty() {
        return one(dtype, dims.iter().filter(|&&dim| dim != Some(1)).map(|dim| dim.map(Some)).collect());
    }
    let mut is_kept = vec![true; dims.len()];
    for axis in written {
        let axis = signature.attr_axis("axis", axis, dims.len())?;
        if let Some(size) = dims[axis].filter(|&size| size != 1) {
            return Err(OpError::attr("axis", format!("Axis {axis} has size {size}. Name only axes of size 1.")));
        }
        is_kept[axis] = false;
    }
    one(dtype, Some(dims.iter().zip(is_kept).filter_map(|(&dim, is_kept)| is_kept.then_some(dim)).collect()))
}

fn squeeze(args: Args) -> OpResult<Box<dyn Computation>> {
    let (sizes, written) = (args.inputs[0].shape(), args.attrs.ints("axis"));
    let is_named = |axis: usize| written.iter().any(|at| at.rem_euclid(sizes.len() as i64) as usize == axis);
    let is_kept = |&axis: &usize| if written.is_empty() { sizes[axis] != 1 } else { !is_named(axis) };
    let (from, to) = (shape::bracketed(sizes), shape::bracketed(args.output_shape()));
    Moves::in_order(format!("The shape {from} becomes {to}. The elements keep their order."), &args)
        .coloured(Panel::Output(0), (0..sizes.len()).filter(is_kept))
        .plan(args)
}
