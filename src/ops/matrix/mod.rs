//! Matrix products: each result cell is a sum of products.

mod einsum;

use super::primitive::Contract;
use super::{
    Args, Attr, AttrDef, AttrKind, Attrs, Class, Computation, Example, Family, Grad, Gradient, Input, OpDef, OpError,
    OpResult, Signature, Switch, Value, broadcast_dims,
};
use stepfold_tensor::DType::Float32;
use stepfold_tensor::{DTypes, Dim, TensorType};

const A: Input = Input::data("a", "a", "The left matrix. Each result cell uses one of its rows.");
const B: Input = Input::data("b", "b", "The right matrix. Each result cell uses one of its columns.");

/// What all sums of products have in common.
pub const PRODUCTS: OpDef = OpDef {
    family: Family::Matrix,
    class: Class::PointwiseReduction,
    dtypes: DTypes::NUMBER,
    switches: &[Switch::Order, Switch::Accumulator, Switch::FlushToZero],
    ..OpDef::BASE
};

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "MatMul",
        doc: "Multiplies two matrices: each cell adds up the products of a row of a and a column of b.",
        inputs: &[A, B],
        attrs: &[
            AttrDef::new("transpose_a", AttrKind::Bool(false), "Swap the rows and columns of a first."),
            AttrDef::new("transpose_b", AttrKind::Bool(false), "Swap the rows and columns of b first."),
        ],
        example: Example::new(Float32, &["[[1, 2, 3],\n [4, 5, 6]]", "[[1, 0],\n [2, -1],\n [0, 3]]"]),
        types: |signature| product_type(signature, Some(signature.of_rank(0, 2)?), Some(signature.of_rank(1, 2)?)),
        plan,
        grad: Gradient::Rule(gradient),
        ..PRODUCTS
    },
    BATCHED,
    OpDef { name: "BatchMatMul", doc: "Multiplies stacks of matrices: an older form of BatchMatMulV2.", ..BATCHED },
    einsum::EINSUM,
];

const BATCHED: OpDef = OpDef {
    name: "BatchMatMulV2",
    doc: "Multiplies the matrices on the last two axes, broadcasting the axes before them.",
    inputs: &[Input { name: "x", ..A }, Input { name: "y", ..B }],
    attrs: &[
        AttrDef::new("adj_x", AttrKind::Bool(false), "Transpose and conjugate each matrix of a first."),
        AttrDef::new("adj_y", AttrKind::Bool(false), "Transpose and conjugate each matrix of b first."),
    ],
    example: Example::new(Float32, &["[[[1, 2]],\n [[3, 4]]]", "[[1, 0],\n [2, -1]]"]),
    types: |signature| product_type(signature, signature.ty(0).dims.clone(), signature.ty(1).dims.clone()),
    plan,
    grad: Gradient::Rule(|g| gradient(g).summed_to(g.own())),
    ..PRODUCTS
};

/// Whether each operand is read transposed.
fn flips(op: &OpDef, attrs: &Attrs) -> [bool; 2] {
    [0, 1].map(|side| attrs.flag(op.attrs[side].name))
}

fn product_type(signature: &Signature, a: Option<Vec<Dim>>, b: Option<Vec<Dim>>) -> OpResult<Vec<TensorType>> {
    let is_flipped = flips(signature.op, &signature.attrs);
    let split = |side: usize, dims: Option<Vec<Dim>>| match dims.as_deref() {
        None => Ok((None, None, None)),
        Some([batch @ .., columns, rows]) if is_flipped[side] => Ok((Some(batch.to_vec()), *rows, *columns)),
        Some([batch @ .., rows, columns]) => Ok((Some(batch.to_vec()), *rows, *columns)),
        _ => Err(signature.misshapen(side, "at least 2 axes")),
    };
    let ((left_batch, rows, left), (right_batch, right, columns)) = (split(0, a)?, split(1, b)?);
    if let Some((left, right)) = left.zip(right).filter(|(left, right)| left != right) {
        let [a, b] = [0, 1].map(|side| signature.symbol(side) + if is_flipped[side] { ", transposed," } else { "" });
        let message = format!("{a} has rows of length {left}, but {b} has columns of length {right}.");
        return Err(OpError::input(1, message + " Make them equal, or transpose one."));
    }
    let batch = left_batch.zip(right_batch).map(|(left, right)| broadcast_dims(&left, &right)).transpose();
    let batch = batch.map_err(|(left, right)| {
        OpError::input(1, format!("The axes before the matrices do not broadcast: size {left} meets size {right}."))
    })?;
    Ok(vec![TensorType { dtype: signature.dtype(0), dims: batch.map(|batch| [batch, vec![rows, columns]].concat()) }])
}

fn plan(args: Args) -> OpResult<Box<dyn Computation>> {
    let (is_flipped, rank) = (flips(args.op, &args.attrs), args.output_shape().len());
    let operand = |side: usize, mut matrix: [usize; 2]| {
        matrix.rotate_left(usize::from(is_flipped[side]));
        (rank - args.inputs[side].rank()..rank - 2).chain(matrix).collect()
    };
    let labels = vec![operand(0, [rank - 2, rank]), operand(1, [rank, rank - 1])];
    let is_adjoint = args.op.short_name() != "MatMul" && args.output_dtype().is_complex();
    let contract =
        Contract { conjugates: is_flipped.map(|is_flipped| is_flipped && is_adjoint), ..Contract::new(labels, rank) };
    let (a, b) = (if is_flipped[0] { "column" } else { "row" }, if is_flipped[1] { "row" } else { "column" });
    let introduction = format!("Each result cell pairs a {a} of a with a {b} of b, and adds up their products.");
    contract.steps(args, introduction)
}

fn gradient<'t>(g: &Grad<'t>) -> Value<'t> {
    let [flip_a, flip_b] = flips(g.op, &g.attrs);
    let other = if g.op.short_name() == "MatMul" { g.other().conj() } else { g.other() };
    let (operands, flips) = match g.wrt {
        0 if flip_a => ([other, g.dy()], [flip_b, true]),
        0 => ([g.dy(), other], [false, !flip_b]),
        _ if flip_b => ([g.dy(), other], [true, flip_a]),
        _ => ([other, g.dy()], [!flip_a, false]),
    };
    let attrs = g.op.attrs.iter().zip(flips).map(|(attr, flip)| (attr.name, Attr::Bool(flip))).collect();
    operands[0].with(g.op.short_name(), &operands[1..], attrs)
}
