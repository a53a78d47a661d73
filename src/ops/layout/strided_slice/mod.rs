//! StridedSlice: what `x[1:, ::-1, None, ...]` becomes in a graph.

mod notation;
mod spec;
mod story;

use self::spec::{Entry, MOST_ENTRIES, Placed, Walk};
use self::story::Story;
use super::{LAYOUT, one};
use crate::cellwise::Cellwise;
use crate::primitive::{Indexing, Primitive, Scatter};
use crate::{Args, AttrDef, AttrKind, Example, Family, Gradient, Input, Notation, OpDef, OpError, OpResult, Signature};
use stepfold_base::diagnostic::counted;
use stepfold_tensor::DType::Float32;
use stepfold_tensor::{DTypes, Dim, TensorType};

const BEGIN: Input = Input::parameter("begin", "Begin", "Where each item of the slice starts.");
const END: Input = Input::parameter("end", "End", "Where each item stops. That position is not taken.");
const STRIDES: Input = Input::parameter("strides", "Strides", "Each item's step. A negative one goes backwards.");

const fn mask(name: &'static str, help: &'static str) -> AttrDef {
    AttrDef::new(name, AttrKind::Int(Some(0)), help)
}

const MASKS: &[AttrDef] = &[
    mask("begin_mask", "Bit i: item i has no begin, as in :3."),
    mask("end_mask", "Bit i: item i has no end, as in 1:."),
    mask("ellipsis_mask", "Bit i: item i is an ellipsis, for all the axes that are not named."),
    mask("new_axis_mask", "Bit i: item i is None, a new axis of size 1."),
    mask("shrink_axis_mask", "Bit i: item i is a single index, and its axis goes."),
];

static PYTHON: Notation = Notation {
    label: "Slice",
    help: "As in Python: x[1:, ::-1, None, ...].",
    parse: notation::parse,
    print: |args| notation::print(bound_entries(args).unwrap_or_default()),
};

pub static OPS: &[OpDef] = &[OpDef {
    name: "StridedSlice",
    doc: "Takes ranges, single indices and new axes, as Python's x[1:, ::-1, None, ...] does.",
    inputs: &[Input::tensor("input", "The tensor to slice."), BEGIN, END, STRIDES],
    attrs: MASKS,
    notation: Some(&PYTHON),
    example: Example::new(
        Float32,
        &["[[1, 2, 3, 4, 5],\n [6, 7, 8, 9, 10],\n [11, 12, 13, 14, 15]]", "[-2, 0]", "[9, 0]", "[1, -2]"],
    )
    .with(&[("begin_mask", "2"), ("end_mask", "2")]),
    types: |signature| one(signature.dtype(0), sliced_dims(signature, signature.dims(0))?),
    plan: |args| {
        let slicing = Slicing::new(&args, args.inputs[0].shape())?;
        let layout = spec::view(args.inputs[0].shape(), &slicing.walks);
        Cellwise::plan(args.computing(Primitive::View(layout.clone()), [0]), Box::new(Story { slicing, layout }))
    },
    grad: Gradient::Rule(|g| {
        let shape = g.x().shape().cast(g.y().dtype());
        g.twin("StridedSliceGrad", &[&[shape], &g.inputs[1..], &[g.dy()]].concat())
    }),
    ..LAYOUT
}];

pub static GRADIENT_OPS: &[OpDef] = &[OpDef {
    name: "StridedSliceGrad",
    family: Family::Gradient,
    doc: "Puts a slice's gradient back where the slice came from, among zeros.",
    inputs: &[
        Input::parameter("shape", "Shape", "The shape of the tensor that was sliced."),
        BEGIN,
        END,
        STRIDES,
        Input::data("dy", "Gradient", "The gradient of the slice."),
    ],
    dtypes: DTypes::WITH_ZERO,
    attrs: MASKS,
    notation: Some(&PYTHON),
    example: Example::new(Float32, &["[5]", "[4]", "[0]", "[-2]", "[10, 20]"]),
    types: |signature| {
        let (dtype, whole) = (signature.dtype(4), signature.sizes(0)?);
        let slice = TensorType { dtype, dims: sliced_dims(signature, whole.as_deref())? };
        let refusal = || signature.misshapen(4, &format!("the shape of the slice ({})", slice.shape_in_words()));
        slice.merge(signature.ty(4)).ok_or_else(refusal)?;
        one(dtype, whole)
    },
    plan: |args| {
        let layout = spec::view(args.output_shape(), &Slicing::new(&args, args.output_shape())?.walks);
        Scatter::into_zeros(
            args,
            4,
            Indexing::view(layout),
            Vec::new(),
            "Each cell of dy goes back to where the slice took it.",
        )
    },
    grad: Gradient::Rule(|g| g.twin("StridedSlice", &[&[g.dy()], &g.inputs[1..4]].concat())),
    ..LAYOUT
}];

fn sliced_dims(signature: &Signature, dims: Option<&[Dim]>) -> OpResult<Option<Vec<Dim>>> {
    let mut items = None;
    for input in 1..=3 {
        let Some(count) = signature.of_rank(input, 1)?[0] else { continue };
        if count > MOST_ENTRIES {
            return Err(signature.misshapen(input, &format!("at most {MOST_ENTRIES} numbers")));
        }
        if let Some(earlier) = items.replace(count).filter(|&earlier| earlier != count) {
            let (name, count) = (signature.symbol(input), counted(count, "number"));
            let message = format!("{name} has {count}, not {earlier}. Give begin, end and strides the same length.");
            return Err(OpError::input(input, message));
        }
    }
    let Some(items) = items else { return Ok(None) };
    let [begin, end, strides] = [1, 2, 3].map(|input| signature.partial_ints(input).unwrap_or(vec![None; items]));
    let entries = spec::entries([&begin, &end, &strides], &signature.attrs)?;
    dims.map(|dims| spec::sliced_dims(&spec::expand(&entries, dims.len())?, dims)).transpose()
}

fn bound_entries(args: &Args) -> OpResult<Vec<Entry>> {
    let [begin, end, strides] =
        [1, 2, 3].map(|input| args.inputs[input].ints().into_iter().map(Some).collect::<Vec<_>>());
    spec::entries([&begin, &end, &strides], &args.attrs)
}

/// A slice of a tensor whose sizes are all known.
struct Slicing {
    entries: Vec<Entry>,
    placed: Vec<Placed>,
    /// One for each axis of that tensor.
    walks: Vec<Walk>,
}

impl Slicing {
    fn new(args: &Args, sizes: &[usize]) -> OpResult<Slicing> {
        let entries = bound_entries(args)?;
        let placed = spec::expand(&entries, sizes.len())?;
        let reading = placed.iter().filter(|(entry, _)| entry.reads_an_axis());
        let walks = reading.filter_map(|&placed| Walk::of(placed, Some(sizes[placed.1])).transpose());
        Ok(Slicing { walks: walks.collect::<OpResult<_>>()?, entries, placed })
    }
}
