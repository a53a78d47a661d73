//! Ops that read one tensor in another order: transposed, reversed, cut, repeated or along its diagonal.

use super::{LAYOUT, MATRIX, X, one};
use crate::primitive::moves::Moves;
use crate::primitive::{Indexing, Primitive};
use crate::{
    Args, Attr, Attrs, Axis, Cell, Computation, Example, Grad, Gradient, Input, OpDef, OpError, OpResult, Panel,
    Signature, Value,
};
use stepfold_base::diagnostic::listed;
use stepfold_tensor::DType::{Float32, Int32};
use stepfold_tensor::{DTypes, Dim, Layout, TensorType, shape};

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "Transpose",
        doc: "Puts the axes in another order.",
        inputs: &[Input { name: "x", ..X }, Input::parameter("perm", "Order", "For each result axis, an axis of x.")],
        example: Example::new(Float32, &[MATRIX, "[1, 0]"]),
        types: transposed_type,
        plan: transpose,
        grad: Gradient::Rule(|g| {
            let order = g.y().cast(Int32).op("FloorMod", &[g.x().rank()]);
            g.dy().op("Transpose", &[order.then("InvertPermutation")])
        }),
        ..LAYOUT
    },
    OpDef {
        name: "ReverseV2",
        doc: "Turns the given axes back to front.",
        inputs: &[Input { name: "tensor", ..X }, Input::axis("axis", "The axes to reverse. -1 is the last.")],
        example: Example::new(Float32, &[MATRIX, "[1]"]),
        types: |signature| distinct_axes(signature, signature.ty(0).rank()).map(|_| vec![signature.ty(0).clone()]),
        plan: reverse,
        grad: Gradient::Rule(|g| g.dy().op("ReverseV2", &[g.y()])),
        ..LAYOUT
    },
    OpDef {
        name: "Slice",
        doc: "Cuts out a box, given its first corner and its sizes.",
        inputs: &[
            X,
            Input::parameter("begin", "Begin", "The first index along each axis."),
            Input::parameter("size", "Size", "How many to take along each axis. -1 takes the rest."),
        ],
        example: Example::new(Float32, &["[[1, 2, 3, 4],\n [5, 6, 7, 8],\n [9, 10, 11, 12]]", "[1, 1]", "[-1, 2]"]),
        types: sliced_type,
        plan: slice,
        grad: Gradient::Rule(|g| {
            let before = g.y().cast(Int32);
            let after = g.x().shape() - g.result().shape() - before;
            g.dy().op("Pad", &[pairs(before, after)])
        }),
        ..LAYOUT
    },
    OpDef {
        name: "Tile",
        doc: "Repeats the whole tensor a number of times along each axis.",
        inputs: &[X, Input::parameter("multiples", "Multiples", "How many copies along each axis.")],
        example: Example::new(Float32, &["[[1, 2],\n [3, 4]]", "[2, 3]"]),
        types: tiled_type,
        plan: tile,
        grad: Gradient::Rule(tile_gradient),
        ..LAYOUT
    },
    OpDef {
        name: "BroadcastTo",
        doc: "Repeats a tensor along its missing axes and its axes of size 1, to fill a shape.",
        inputs: &[X, Input::parameter("shape", "Shape", "The shape to fill.")],
        example: Example::new(Float32, &["[[1],\n [2]]", "[2, 2, 3]"]),
        types: broadcast_type,
        plan: |args| {
            let (from, to) = (args.inputs[0].shape(), args.output_shape());
            let introduction = "The shapes line up at their last axes. Where x has size 1 or no axis, it repeats.";
            Moves::view(introduction, Layout::broadcast(from, to))
                .coloured(Panel::Output(0), (from.len()..to.len()).chain(0..from.len()))
                .plan(args)
        },
        grad: Gradient::Rule(|g| g.dy().summed_to(g.x())),
        ..LAYOUT
    },
    OpDef {
        name: "DiagPart",
        doc: "Takes the diagonal: the cells whose first half of indices equals the second half.",
        dtypes: DTypes::NUMBER,
        inputs: &[X],
        example: Example::new(Float32, &["[[1, 2, 3],\n [4, 5, 6],\n [7, 8, 9]]"]),
        types: diagonal_type,
        plan: |args| {
            let introduction = "Each result cell comes from the cell of x that has its index twice over.";
            Moves::view(introduction, diagonal(args.output_shape())).plan(args)
        },
        grad: Gradient::Rule(|g| g.dy().then("Diag")),
        ..LAYOUT
    },
    OpDef {
        name: "Diag",
        doc: "Lays the elements along the diagonal of a tensor of zeros.",
        dtypes: DTypes::NUMBER,
        inputs: &[Input { name: "diagonal", ..X }],
        example: Example::new(Float32, &["[1, 2, 3]"]),
        types: |signature| match signature.dims(0) {
            Some([]) => Err(signature.misshapen(0, "at least one axis")),
            dims => one(signature.dtype(0), dims.map(|dims| dims.repeat(2))),
        },
        plan: |args| {
            let stride = args.inputs[0].len() + 1;
            let source = move |_, index: usize| index.is_multiple_of(stride).then(|| Cell::input(0, index / stride));
            Moves::new("A cell whose index is the same twice over comes from x. The others are 0.", source).plan(args)
        },
        lower: |op| {
            let scatter = Primitive::scatter(Indexing::view(diagonal(&op.shapes[0])), None);
            op.operands[0].zeros(op.shape()).apply(scatter, &op.operands).into_result()
        },
        grad: Gradient::Rule(|g| g.dy().then("DiagPart")),
        ..LAYOUT
    },
];

/// The diagonal of a tensor that has these sizes twice over.
fn diagonal(half: &[usize]) -> Layout {
    let mut layout = Layout::contiguous(half);
    layout.strides.iter_mut().for_each(|stride| *stride *= shape::len(half) as i64 + 1);
    layout
}

/// Checks that the second input names no axis twice, and counts those that are known from the front.
fn distinct_axes(signature: &Signature, rank: Option<usize>) -> OpResult<Vec<Option<usize>>> {
    signature.ints(1)?;
    let (Some(rank), Some(written)) = (rank, signature.partial_ints(1)) else { return Ok(Vec::new()) };
    let mut axes = Vec::new();
    for axis in written {
        let axis = axis.map(|axis| signature.axis(1, axis, rank)).transpose()?;
        if let Some(axis) = axis.filter(|_| axes.contains(&axis)) {
            return Err(OpError::input(1, format!("Axis {axis} is named twice. List each axis once.")));
        }
        axes.push(axis);
    }
    Ok(axes)
}

fn transposed_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let Some((dims, _)) = signature.per_axis(1)? else { return one(signature.dtype(0), None) };
    let mut order = distinct_axes(signature, Some(dims.len()))?;
    order.resize(dims.len(), None);
    one(signature.dtype(0), Some(order.into_iter().map(|axis| dims[axis?]).collect()))
}

fn transpose(args: Args) -> OpResult<Box<dyn Computation>> {
    let order = args.axes(1);
    let introduction = format!("The result's axes are those of x in the order {}.", shape::bracketed(&order));
    Moves::view(
        introduction + " Each cell's indices change places likewise.",
        Layout::contiguous(args.inputs[0].shape()).select(&order),
    )
    .coloured(Panel::Output(0), order)
    .plan(args)
}

fn reverse(args: Args) -> OpResult<Box<dyn Computation>> {
    let (sizes, axes) = (args.inputs[0].shape(), args.axes(1));
    let backwards = |view: Layout, &axis: &usize| view.slice(axis, sizes[axis].saturating_sub(1), -1, sizes[axis]);
    let introduction = match &axes[..] {
        [] => "No axis is named, so nothing moves.".to_owned(),
        [axis] => format!("Axis {axis} is read from its end to its start."),
        _ => format!("Axes {} are read from end to start.", listed(&axes, "and")),
    };
    Moves::view(introduction, axes.iter().fold(Layout::contiguous(sizes), backwards))
        .labelled(Panel::Input(0), Axis::folding(sizes.len(), &axes))
        .plan(args)
}

fn sliced_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (begins, sizes) = (signature.per_axis(1)?, signature.per_axis(2)?);
    let Some((dims, _)) = begins.clone().or(sizes.clone()) else { return one(signature.dtype(0), None) };
    let at = |values: &Option<(_, Vec<Option<i64>>)>, axis: usize| *values.as_ref()?.1.get(axis)?;
    let length = |axis: usize| {
        let (begin, size, dim) = (at(&begins, axis), at(&sizes, axis), dims[axis].map(|dim| dim as i128));
        let within = dim.map_or("Use 0 or more".to_owned(), |dim| format!("Use 0 to {dim}"));
        if let Some(begin) = begin.filter(|&begin| begin < 0 || dim.is_some_and(|dim| i128::from(begin) > dim)) {
            return Err(OpError::input(1, format!("begin is {begin} along axis {axis}, outside x. {within}.")));
        }
        let room = dim.map(|dim| dim - i128::from(begin.unwrap_or(0)));
        match size {
            Some(-1) => Ok(begin.and(room).map(|room| room as usize)),
            Some(size) if size < 0 || room.is_some_and(|room| i128::from(size) > room) => {
                let within = room.map_or("0 or more".to_owned(), |room| format!("0 to {room}"));
                let message = format!("size {size} does not fit axis {axis}. Use {within}, or -1 for the rest.");
                Err(OpError::input(2, message))
            }
            _ => Ok(size.and_then(|size| usize::try_from(size).ok())),
        }
    };
    one(signature.dtype(0), Some((0..dims.len()).map(length).collect::<OpResult<_>>()?))
}

fn slice(args: Args) -> OpResult<Box<dyn Computation>> {
    let (begins, sizes) = (args.inputs[1].ints(), args.output_shape());
    let cut = |view: Layout, axis: usize| view.slice(axis, begins[axis] as usize, 1, sizes[axis]);
    let layout = (0..sizes.len()).fold(Layout::contiguous(args.inputs[0].shape()), cut);
    let ranges: Vec<(i64, i64)> =
        begins.iter().zip(sizes).map(|(&begin, &size)| (begin, begin + size as i64)).collect();
    let (corner, sizes) = (shape::bracketed(&begins), shape::bracketed(sizes));
    Moves::view(format!("The box starts at x{corner} and has the shape {sizes}."), layout)
        .because(move |_, step, _| step.outline(Panel::Input(0), ranges.clone()))
        .plan(args)
}

/// The matrix whose two columns are these vectors.
fn pairs<'t>(left: Value<'t>, right: Value<'t>) -> Value<'t> {
    left.with("Pack", &[right], Attrs::new().with("axis", Attr::Int(1)))
}

fn tiled_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    signature.sizes(1)?;
    let length = |(dim, times): (Dim, Option<i64>)| super::product(&[dim, times.and_then(|n| n.try_into().ok())]);
    one(
        signature.dtype(0),
        signature.per_axis(1)?.map(|(dims, times)| dims.into_iter().zip(times).map(length).collect()),
    )
}

fn tile(args: Args) -> OpResult<Box<dyn Computation>> {
    let (sizes, times) = (args.inputs[0].shape().to_vec(), args.inputs[1].ints());
    // Each result axis is a pair of axes: which copy, and where in it.
    let interleaved = |outer: &dyn Fn(usize) -> usize| -> Vec<usize> {
        sizes.iter().enumerate().flat_map(|(axis, &size)| [outer(axis), size]).collect()
    };
    let layout = Layout::broadcast(&interleaved(&|_| 1), &interleaved(&|axis| times[axis] as usize));
    // Twice the axes may pass a limit that the result keeps to.
    let layout = if layout.is_empty() { Layout::contiguous(&[0]) } else { layout.merged() };
    Moves::view(
        format!("Copies of x are laid side by side. Axis by axis, there are {} of them.", shape::bracketed(&times)),
        layout,
    )
    .because(move |_, step, place| {
        let copy: Vec<usize> = place.iter().zip(&sizes).map(|(at, size)| at / size).collect();
        let range = |(&copy, &size): (&usize, &usize)| ((copy * size) as i64, ((copy + 1) * size) as i64);
        step.outline(Panel::Output(0), copy.iter().zip(&sizes).map(range).collect());
        step.say(&format!("This is copy {}, where the indices of x start again.", shape::bracketed(&copy)));
    })
    .plan(args)
}

fn tile_gradient<'t>(g: &Grad<'t>) -> Value<'t> {
    let x = g.x();
    let split = pairs(g.y().cast(Int32).reshape(x.ints(&[-1])), x.shape()).reshape(x.ints(&[-1]));
    g.dy().reshape(split).op("Sum", &[x.int(0).op("Range", &[x.rank() * 2.0, x.int(2)])]).reshape(x.shape())
}

fn broadcast_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (mut target, ty) = (signature.sizes(1)?, signature.ty(0));
    if let (Some(to), Some(from)) = (&mut target, &ty.dims) {
        let Some(lead) = to.len().checked_sub(from.len()) else {
            let message = format!("x has {} axes, but the shape has only {}. Give more sizes.", from.len(), to.len());
            return Err(OpError::input(1, message));
        };
        for (to, from) in to[lead..].iter_mut().zip(from) {
            if let Some(size) = from.filter(|&size| size != 1)
                && let Some(wanted) = to.replace(size).filter(|&wanted| wanted != size)
            {
                let shape = ty.shape_in_words();
                let message = format!("x ({shape}) cannot go from size {size} to {wanted}. Only a size of 1 repeats.");
                return Err(OpError::input(1, message));
            }
        }
    }
    one(ty.dtype, target)
}

fn diagonal_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let Some(dims) = signature.dims(0) else { return one(signature.dtype(0), None) };
    let half = |dims: &[Dim]| TensorType::ranked(signature.dtype(0), dims.to_vec());
    let (front, back) = dims.split_at(dims.len() / 2);
    let merged = half(front).merge(&half(back)).filter(|_| !dims.is_empty());
    Ok(vec![merged.ok_or_else(|| signature.misshapen(0, "the same sizes twice over, such as 3 × 3"))?])
}
