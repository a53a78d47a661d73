//! Ops that make a tensor from a description, and ops that describe one.

use super::{LAYOUT, MATRIX, one};
use crate::cellwise::{Cells, Cellwise};
use crate::fold::operand;
use crate::primitive::Reach;
use crate::primitive::moves::Moves;
use crate::{
    Args, AttrDef, AttrKind, Cell, Computation, Example, Family, Gradient, Input, Lowered, Lowering, OpDef, OpError,
    OpResult, Signature, Step, Typing, broadcast_dims, math,
};
use stepfold_tensor::DType::{self, Float32, Int32};
use stepfold_tensor::{DTypes, Dim, Layout, Scalar, TensorType, shape};

pub(super) const OUT_TYPE: AttrDef =
    AttrDef::new("out_type", AttrKind::DType(DTypes::INDEX, Some(Int32)), "The result's dtype.");

const fn shape_input(name: &'static str, label: &'static str) -> Input {
    Input { typing: Typing::Shared, ..Input::parameter(name, label, "The sizes of one operand.") }
}

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "Fill",
        doc: "Makes a tensor in which every cell has one value.",
        inputs: &[
            Input::parameter("dims", "Shape", "The sizes of the result."),
            Input::data("value", "Value", "The value of every cell."),
        ],
        example: Example::new(Float32, &["[2, 3]", "7"]),
        types: |signature| signature.of_rank(1, 0).and_then(|_| one(signature.dtype(1), signature.sizes(0)?)),
        plan: |args| {
            Moves::parts_of(1, "Every cell takes the same value.", vec![Layout::broadcast(&[], args.output_shape())])
                .plan(args)
        },
        grad: Gradient::Rule(|g| g.dy().summed_to(g.own())),
        ..LAYOUT
    },
    OpDef {
        name: "Range",
        doc: "Counts from start in steps of delta, stopping before limit.",
        dtypes: DTypes::REAL,
        inputs: &[
            Input::data("start", "Start", "The first element."),
            Input::data("limit", "Limit", "Where to stop. It is never reached."),
            Input::data("delta", "Delta", "The step from each element to the next."),
        ],
        example: Example::new(Int32, &["3", "18", "3"]),
        types: range_type,
        plan: |args| Cellwise::plan(args, Box::new(Counting)),
        grad: Gradient::None("TensorFlow treats its bounds as constants"),
        ..LAYOUT
    },
    OpDef {
        name: "Shape",
        doc: "Lists the size of each axis.",
        types: |signature| one(out_type(signature), Some(vec![signature.ty(0).rank()])),
        plan: |args| {
            let sizes = args.inputs[0].shape().to_vec();
            facts(args, vec![sizes], |axis, size| format!("Axis {axis} of x has size {size}"))
        },
        ..DESCRIPTION
    },
    OpDef {
        name: "Size",
        doc: "Counts the elements.",
        plan: |args| {
            let len = args.inputs[0].len();
            facts(args, vec![vec![len]], |_, len| format!("The sizes of x multiply to {len}"))
        },
        ..DESCRIPTION
    },
    OpDef {
        name: "Rank",
        doc: "Counts the axes.",
        attrs: &[],
        plan: |args| {
            let rank = args.inputs[0].rank();
            facts(args, vec![vec![rank]], |_, rank| format!("The number of axes of x is {rank}"))
        },
        ..DESCRIPTION
    },
    OpDef {
        name: "InvertPermutation",
        doc: "Finds where each index stands in a permutation, which gives the permutation that undoes it.",
        dtypes: DTypes::INDEX,
        inputs: &[Input::tensor("x", "Each index from 0 up, once.")],
        example: Example::new(Int32, &["[2, 0, 3, 1]"]),
        types: |signature| one(signature.dtype(0), Some(signature.of_rank(0, 1)?)),
        plan: invert_permutation,
        grad: Gradient::DISCRETE,
        ..LAYOUT
    },
];

pub static GRADIENT_OPS: &[OpDef] = &[OpDef {
    name: "BroadcastGradientArgs",
    family: Family::Gradient,
    doc: "Lists, for each of two shapes, the axes to add up along to undo their broadcasting.",
    dtypes: DTypes::INDEX,
    inputs: &[shape_input("s0", "First shape"), shape_input("s1", "Second shape")],
    outputs: &["r0", "r1"],
    example: Example::new(Int32, &["[2, 3, 1]", "[3, 4]"]),
    types: |signature| {
        let known = |input| Some(signature.sizes(input).ok()??.into_iter().collect::<Option<Vec<_>>>()).flatten();
        signature.sizes(0).and(signature.sizes(1))?;
        let axes = known(0).zip(known(1)).map(|(a, b)| stretched_axes(&a, &b)).transpose()?;
        let vector = |side: usize| vec![axes.as_ref().map(|axes| axes[side].len())];
        Ok((0..2).map(|side| TensorType::ranked(signature.dtype(0), vector(side))).collect())
    },
    plan: |args| {
        let sizes = |input: usize| args.inputs[input].ints().into_iter().map(|size| size as usize).collect::<Vec<_>>();
        let axes = stretched_axes(&sizes(0), &sizes(1))?;
        facts(args, axes, |_, axis| format!("This shape has size 1, or nothing, at axis {axis} of the broadcast"))
    },
    grad: Gradient::DISCRETE,
    ..LAYOUT
}];

const DESCRIPTION: OpDef = OpDef {
    inputs: &[Input::tensor("input", "The tensor to describe. Its elements do not matter.")],
    attrs: &[OUT_TYPE],
    example: Example::new(Int32, &[MATRIX]),
    types: |signature| one(out_type(signature), Some(Vec::new())),
    lower: from_shapes,
    grad: Gradient::SHAPE_ONLY,
    ..LAYOUT
};

pub(super) fn from_shapes(op: &mut Lowering) -> Lowered {
    op.as_a_whole(Reach::Nothing)
}

pub(super) fn out_type(signature: &Signature) -> DType {
    signature.attrs.dtype("out_type").unwrap_or(Int32)
}

/// Results that are whole numbers known from the start.
struct Facts {
    values: Vec<Vec<usize>>,
    /// Given a flat index and its value: why, without a full stop.
    reason: fn(usize, usize) -> String,
}

pub(super) fn facts(
    args: Args,
    values: Vec<Vec<usize>>,
    reason: fn(usize, usize) -> String,
) -> OpResult<Box<dyn Computation>> {
    let greatest = args.output_dtype().integer_range().map_or(0, |(_, greatest)| greatest);
    if let Some(value) = values.iter().flatten().find(|&&value| value as i128 > greatest) {
        return Err(OpError::input(0, format!("The result {value} does not fit {}. Use int64.", args.output_dtype())));
    }
    Cellwise::plan(args, Box::new(Facts { values, reason }))
}

impl Cells for Facts {
    fn value(&self, _: &Args, output: usize, index: usize) -> Scalar {
        Scalar::Int(self.values[output][index] as i128)
    }

    fn sources(&self, _: &Args, _: usize, _: usize) -> Vec<Cell> {
        Vec::new()
    }

    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar) {
        let (name, value) = (args.cell_name(target), value.as_int() as usize);
        step.formula = format!("{name} = {value}");
        step.say(&format!("{}, so {name} is {value}.", (self.reason)(target.index, value)));
    }

    fn introduce(&self, args: &Args) -> Step {
        Step::saying(format!("{} {}{}", args.op.short_name(), args.op.doc[..1].to_lowercase(), &args.op.doc[1..]))
    }
}

fn invert_permutation(args: Args) -> OpResult<Box<dyn Computation>> {
    let order = args.inputs[0].ints();
    let mut places = vec![usize::MAX; order.len()];
    for (place, &index) in order.iter().enumerate() {
        let slot = usize::try_from(index).ok().and_then(|index| places.get_mut(index));
        let Some(slot) = slot.filter(|slot| **slot == usize::MAX) else {
            let last = order.len() - 1;
            return Err(OpError::input(0, format!("x[{place}] is {index}. List each of 0 to {last} exactly once.")));
        };
        *slot = place;
    }
    facts(args, vec![places], |index, place| format!("{index} stands at x[{place}]"))
}

/// For each shape, the axes of their broadcast at which it has size 1 or no axis. Equal shapes have none.
fn stretched_axes(a: &[usize], b: &[usize]) -> OpResult<Vec<Vec<usize>>> {
    let dims = |sizes: &[usize]| sizes.iter().copied().map(Some).collect::<Vec<Dim>>();
    let rank = broadcast_dims(&dims(a), &dims(b)).map(|met| met.len()).map_err(|(first, second)| {
        let (a, b) = (shape::bracketed(a), shape::bracketed(b));
        OpError::input(1, format!("The shapes {a} and {b} do not broadcast: size {first} meets size {second}."))
    })?;
    let axes = |own: &[usize]| {
        let is_stretched = |axis: &usize| (axis + own.len()).checked_sub(rank).is_none_or(|at| own[at] == 1);
        (0..rank).filter(is_stretched).filter(|_| a != b).collect()
    };
    Ok(vec![axes(a), axes(b)])
}

fn range_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let dtype = signature.dtype(0);
    let bound = |input| signature.int(input).map(|_| signature.value(input).map(|value| value.get(0)));
    let (Some(start), Some(limit), Some(delta)) = (bound(0)?, bound(1)?, bound(2)?) else {
        return one(dtype, Some(vec![None]));
    };
    if let Some(input) = [start, limit, delta].iter().position(|bound| !bound.is_finite()) {
        return Err(OpError::input(input, format!("{} must be a finite number.", signature.symbol(input))));
    }
    let span = math::sub(limit, start);
    if !delta.as_bool() || (span.as_bool() && math::is_negative(span) != math::is_negative(delta)) {
        let [start, limit, delta] = [start, limit, delta].map(|bound| bound.show(dtype));
        let sign = if math::is_negative(span) { "negative" } else { "positive" };
        let message = format!("Steps of {delta} never get from {start} to {limit}. Use a {sign} delta.");
        return Err(OpError::input(2, message));
    }
    let count = match dtype.is_float() {
        true => math::ceil(math::div(span.to(dtype), delta).to(dtype)),
        false => math::neg(math::floor_div(math::neg(span), delta, dtype)),
    };
    one(dtype, Some(vec![count.as_int().try_into().ok()]))
}

struct Counting;

impl Cells for Counting {
    fn value(&self, args: &Args, _: usize, index: usize) -> Scalar {
        let dtype = args.output_dtype();
        let distance = math::mul(Scalar::Int(index as i128).to(dtype), args.inputs[2].get(0)).to(dtype);
        math::add(args.inputs[0].get(0), distance)
    }

    fn sources(&self, _: &Args, _: usize, _: usize) -> Vec<Cell> {
        vec![Cell::input(0, 0), Cell::input(2, 0)]
    }

    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar) {
        let (index, value) = (target.index, value.show(args.output_dtype()));
        step.formula = format!("{} + {index} × {} = {value}", args.inputs[0].show(0), operand(&args.inputs[2].show(0)));
        step.say(&format!("{} is start plus {index} times delta, which is {value}.", args.cell_name(target)));
        if index + 1 == args.output_shape()[0] {
            step.say(&format!("One more step would reach or pass the limit, {}.", args.inputs[1].show(0)));
        }
    }

    fn introduce(&self, args: &Args) -> Step {
        let [start, limit, delta] = [0, 1, 2].map(|input| args.inputs[input].show(0));
        Step::saying(format!("Range counts from {start} in steps of {delta}, and stops before {limit}."))
    }
}
