//! Ops that put a border round a tensor.

use super::{LAYOUT, MATRIX, X, one};
use crate::primitive::{Border, Pad, Scatter, Widths};
use crate::{
    Args, AttrDef, AttrKind, Attrs, Example, Family, Grad, Gradient, Input, OpDef, OpError, OpResult, Signature, Value,
};
use stepfold_base::limits::MAX_RANK;
use stepfold_tensor::DType::{Float32, Int32};
use stepfold_tensor::{DTypes, Dim, TensorType};

const PADDINGS: Input = Input::parameter("paddings", "Paddings", "For each axis, how many cells [before, after].");
const MODE: AttrDef = AttrDef::new(
    "mode",
    AttrKind::Choice(&["REFLECT", "SYMMETRIC"], None),
    "Whether the mirror stands on the edge cell (REFLECT), or outside it and so repeats it (SYMMETRIC).",
);

pub static OPS: &[OpDef] = &[
    PAD,
    OpDef {
        name: "PadV2",
        doc: "Puts a border of one chosen value round a tensor.",
        inputs: &[
            X,
            PADDINGS,
            Input { symbol: "fill", ..Input::data("constant_values", "Fill", "The value of the border.") },
        ],
        example: Example::new(Float32, &[MATRIX, "[[0, 1], [1, 1]]", "-inf"]),
        types: |signature| signature.of_rank(2, 0).and_then(|_| padded_type(signature, 1)),
        ..PAD
    },
    OpDef {
        name: "MirrorPad",
        doc: "Puts a border round a tensor that mirrors the cells inside it.",
        attrs: &[MODE],
        example: Example::new(Float32, &[MATRIX, "[[0, 0], [2, 2]]"]).with(&[("mode", "REFLECT")]),
        grad: Gradient::Rule(|g| g.twin("MirrorPadGrad", &[g.dy(), g.y()])),
        ..PAD
    },
];

pub static GRADIENT_OPS: &[OpDef] = &[OpDef {
    name: "MirrorPadGrad",
    family: Family::Gradient,
    doc: "Folds a mirrored border back, adding each of its cells to the one that it mirrors.",
    dtypes: DTypes::NUMBER,
    attrs: &[MODE],
    example: Example::new(Float32, &["[100, 10, 1, 2, 3, 20]", "[[2, 1]]"]).with(&[("mode", "REFLECT")]),
    types: |signature| padded_type(signature, -1),
    plan: |args| {
        let (pad, inner, outer) = (pad(&args), args.output_shape().to_vec(), args.inputs[0].shape().to_vec());
        let introduction = "Each cell of the border is added to the cell that it mirrors.";
        Scatter::routed(args, 0, introduction, &|at| pad.source(&inner, &outer, at))
    },
    grad: Gradient::Rule(|g| g.twin("MirrorPad", &[g.dy(), g.y()])),
    ..PAD
}];

const PAD: OpDef = OpDef {
    name: "Pad",
    doc: "Puts a border of zeros round a tensor.",
    inputs: &[X, PADDINGS],
    example: Example::new(Float32, &[MATRIX, "[[1, 0], [1, 2]]"]),
    types: |signature| padded_type(signature, 1),
    plan: |args| {
        let fill = (args.inputs.len() > 2).then_some(2);
        pad(&args).steps(args, fill)
    },
    grad: Gradient::Only(0, cut_out),
    ..LAYOUT
};

/// How many cells at the edge a mirror does not repeat. `None` for a constant border.
fn skipped_edge(attrs: &Attrs) -> Option<i64> {
    attrs.get("mode").map(|mode| i64::from(mode.as_str() == Some("REFLECT")))
}

/// `direction` is 1 to add the border and -1 to take it off.
fn padded_type(signature: &Signature, direction: i128) -> OpResult<Vec<TensorType>> {
    let (dtype, table) = (signature.dtype(0), signature.of_rank(1, 2)?);
    let rank = signature.ty(0).rank().or(table[0].filter(|&rank| rank <= MAX_RANK));
    if table[1].is_some_and(|columns| columns != 2) || table[0].is_some_and(|rows| Some(rows) != rank) {
        return Err(signature.misshapen(1, "one pair [before, after] for each axis of x"));
    }
    let Some(rank) = rank else { return one(dtype, None) };
    let (dims, widths) = (signature.of_rank(0, rank)?, signature.partial_ints(1).unwrap_or(vec![None; 2 * rank]));
    if let Some(width) = widths.iter().flatten().find(|&&width| width < 0) {
        return Err(OpError::input(1, format!("A padding is {width}, but cannot be negative. Use 0 or more.")));
    }
    let length = |axis: usize| -> OpResult<Dim> {
        let (Some(size), [Some(before), Some(after)]) = (dims[axis], &widths[2 * axis..2 * axis + 2]) else {
            return Ok(None);
        };
        let changed = size as i128 + direction * (i128::from(*before) + i128::from(*after));
        let (inner, widest) = (changed.min(size as i128), *before.max(after));
        match skipped_edge(&signature.attrs).map(|skipped| inner - i128::from(skipped)) {
            Some(room) if widest > 0 && i128::from(widest) > room => {
                let room = room.max(0);
                Err(OpError::input(1, format!("Axis {axis} cannot mirror {widest} cells. Use at most {room}.")))
            }
            _ => Ok(changed.try_into().ok()),
        }
    };
    one(dtype, Some((0..rank).map(length).collect::<OpResult<_>>()?))
}

fn pad(args: &Args) -> Pad {
    let widths = args.inputs[1].ints().chunks(2).map(|pair| Widths::new(pair[0], pair[1])).collect();
    let border = match skipped_edge(&args.attrs) {
        None => Border::Constant,
        Some(0) => Border::Symmetric,
        Some(_) => Border::Reflect,
    };
    Pad { widths, border }
}

fn cut_out<'t>(g: &Grad<'t>) -> Value<'t> {
    let before = g.y().cast(Int32).op("GatherV2", &[g.x().int(0), g.x().int(1)]);
    g.dy().op("Slice", &[before, g.x().shape()])
}
