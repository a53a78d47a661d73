//! Products of vectors and matrices.

use super::{ABSENT, Function, function, shared};
use crate::expression::arguments::Call;
use crate::expression::builder::{Builder, Built};
use crate::expression::term::Term;
use stepfold_ir::Precondition;
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, DTypes};

const TWO: &str = "x y|b|other";

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    shared(("matmul", TWO), "", matmul),
    function(("dot", TWO), ABSENT, "", dot),
    function(ABSENT, ("dot", TWO), "", vector_dot),
    shared(("einsum", "... subscripts operands"), "", einsum),
];

/// The operands as tensors of one dtype. Here even a plain number has a dtype of its own.
fn factors(builder: &mut Builder, call: &Call, operands: &[Term]) -> Built<Vec<Term>> {
    let mut arrays = Vec::new();
    for operand in operands {
        arrays.push(if builder.is_number(operand) { builder.array(operand)? } else { operand.clone() });
    }
    let arrays: Vec<&Term> = arrays.iter().collect();
    match builder.common_dtype(&arrays, DTypes::NUMBER)? {
        DType::Bool => Err(call.fault("takes no bools here. Convert them to integers first.")),
        dtype if builder.is_pytorch() && arrays.iter().any(|x| !builder.is_untyped(x) && builder.dtype(x) != dtype) => {
            Err(call.fault("takes tensors of one dtype in PyTorch. Convert one, as in x.float()."))
        }
        dtype => builder.cast_all(&arrays, dtype),
    }
}

fn pair(builder: &mut Builder, call: &Call) -> Built<(Term, Term)> {
    let factors = factors(builder, call, &[call.need("x")?.clone(), call.need("y")?.clone()])?;
    Ok((factors[0].clone(), factors[1].clone()))
}

fn matmul(builder: &mut Builder, call: &Call) -> Built<Term> {
    let (left, right) = pair(builder, call)?;
    matrix_product(builder, &left, &right)
}

fn dot(builder: &mut Builder, call: &Call) -> Built<Term> {
    let (left, right) = pair(builder, call)?;
    match (builder.rank(&left), builder.rank(&right)) {
        (Some(0), _) | (_, Some(0)) => {
            let product = builder.apply("Mul", &[&left, &right])?;
            // NumPy's routine skips a factor of zero, and so makes no NaN of an infinity.
            builder.require(&product, Precondition::Finite);
            Ok(product)
        }
        (_, Some(1 | 2)) | (Some(1), _) => matrix_product(builder, &left, &right),
        (_, None) => builder.apply("MatMul", &[&left, &right]),
        _ => Err(call.fault("pairs every matrix of one stack with every one of the other. Write `@` or einsum.")),
    }
}

fn vector_dot(builder: &mut Builder, call: &Call) -> Built<Term> {
    let (left, right) = pair(builder, call)?;
    contract(builder, "i,i->", &[left, right])
}

fn einsum(builder: &mut Builder, call: &Call) -> Built<Term> {
    let Term::Word(subscripts) = call.need("subscripts")? else {
        return Err(call.fault("takes its subscripts first, as in einsum('ij,jk->ik', a, b)."));
    };
    let operands = match call.need("operands")? {
        Term::Tuple(operands) => operands,
        one => std::slice::from_ref(one),
    };
    let operands = factors(builder, call, operands)?;
    let dtype = operands.first().map(|first| builder.dtype(first));
    if builder.is_pytorch() && dtype.is_some_and(|dtype| dtype.is_integer() && dtype != DType::Int64) {
        return Err(call.fault("widens some sums of integers in PyTorch, and not others. Write x.long()."));
    }
    contract(builder, subscripts, &operands)
}

fn contract(builder: &mut Builder, equation: &str, operands: &[Term]) -> Built<Term> {
    builder.emit("Einsum", operands, Attrs::new().with("equation", Attr::Str(equation.into())))
}

/// A vector stands for a row on the left, and for a column on the right.
fn matrix_product(builder: &mut Builder, left: &Term, right: &Term) -> Built<Term> {
    let (rows, columns) = (builder.dims(left), builder.dims(right));
    let inner_left = rows.as_ref().and_then(|dims| *dims.last()?);
    let inner_right = columns.as_ref().and_then(|dims| *dims.get(dims.len().saturating_sub(2))?);
    // A product that is then summed would repeat a size of 1, and round each term of a narrow float.
    let is_plain = inner_left.is_some() && inner_left == inner_right && builder.dtype(left).bytes() != 2;
    match (rows.map(|dims| dims.len()), columns.map(|dims| dims.len())) {
        (Some(0), _) | (_, Some(0)) => {
            Err(builder.fault("`@` multiplies vectors and matrices. To multiply by a number, write `*`."))
        }
        (_, Some(1)) if is_plain => {
            let terms = builder.apply("Mul", &[left, right])?;
            builder.apply("Sum", &[&terms, &Term::int(-1)])
        }
        (Some(1), _) if is_plain => {
            let column = builder.apply("ExpandDims", &[left, &Term::int(-1)])?;
            let terms = builder.apply("Mul", &[&column, right])?;
            builder.apply("Sum", &[&terms, &Term::int(-2)])
        }
        (_, Some(1)) => contract(builder, "...i,i->...", &[left.clone(), right.clone()]),
        (Some(1), _) => contract(builder, "i,...ij->...j", &[left.clone(), right.clone()]),
        (Some(2), Some(2)) => builder.apply("MatMul", &[left, right]),
        _ => builder.apply("BatchMatMulV2", &[left, right]),
    }
}
