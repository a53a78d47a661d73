//! Matrix products, and the determinant.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::activation::Activation;
use super::arguments::{Arguments, Known, known};
use super::rows::{float, op, optional, shaped, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::linalg::require_square;
use crate::hlo::lu::determinant_by_factors;
use crate::hlo::{picked, same_size};
use crate::table::{Results, recipe};
use stepfold_ops::elimination::Elimination;
use stepfold_ops::primitive::{Bounds, Primitive, reserved};
use stepfold_ops::{
    Attr, AttrDef, AttrKind, Attrs, Class, Lowered, Lowering, OpDef, OpResult, Operand, Signature, Site,
};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor};

const PRODUCT: Class = Class::PointwiseReduction;
const SETTINGS: [&str; 3] = ["activation_alpha", "activation_beta", "activation_gamma"];
#[rustfmt::skip]
const GEMM: &[AttrDef] = &[
    float("alpha", 1.0), float("beta", 1.0), usually("transA", 0), usually("transB", 0),
    optional("activation"), optional(SETTINGS[0]), optional(SETTINGS[1]), optional(SETTINGS[2]),
];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.MatMul", 2..=2, PRODUCT, "The matrix product, with batch axes that broadcast.", (|site| site.require_alike([0, 1], DTypes::REAL).and(shaped(site, product_of(site, 0, 1))), |op| op.operands[0].matmul(op.operands[1]).into_result())),
    op("onnx.Gemm", 2..=3, PRODUCT, "alpha × A B + beta × C, where A and B may be transposed first.", (|site| shaped(site, gemm_dims(site)), gemm)).attrs(GEMM.split_at(4).0),
    op("com.microsoft.FusedGemm", 2..=3, PRODUCT, "Gemm, and then an activation.", (|site| shaped(site, gemm_dims(site)), gemm)).attrs(GEMM),
    op("com.microsoft.FusedMatMul", 2..=2, PRODUCT, "alpha times the matrix product of operands that may be transposed first.", (|site| shaped(site, fused_dims(site)), fused_product))
        .attrs(&[float("alpha", 1.0), usually("transA", 0), usually("transB", 0), usually("transBatchA", 0), usually("transBatchB", 0)]),
    op("onnx.GroupedMatMul", 3..=4, PRODUCT, "Multiplies each row by the matrices of the groups that its indices name.", (|site| shaped(site, grouped_dims(site)), grouped)).attrs(&[usually("transB", 0)]),
    recipe("onnx.Einsum", 1, PRODUCT, "Multiplies and adds up as an equation of axis letters says.", einsum).variadic().attrs(&[AttrDef::bare("equation", AttrKind::Text)]),
    op("onnx.Det", 1..=1, Class::Reduction, "The determinant of each matrix.", (|site| shaped(site, determinant_dims(site)), determinant)),
];

/// The sizes of NumPy's `a @ b`, for two operands.
pub fn product_of(site: &Signature, a: usize, b: usize) -> Known<Vec<Dim>> {
    Ok(product_dims(site, site.at_least_rank(a, 1)?, site.at_least_rank(b, 1)?)?)
}

/// Neither may be a scalar.
fn product_dims(site: &Signature, a: &[Dim], b: &[Dim]) -> OpResult<Vec<Dim>> {
    let (batch_a, matrix_a) = a.split_at(a.len().saturating_sub(2));
    let (batch_b, matrix_b) = b.split_at(b.len().saturating_sub(2));
    let rows = &matrix_a[..matrix_a.len() - 1];
    same_size(site, matrix_a[rows.len()], matrix_b[0], "the first matrix's columns and the second's rows")?;
    Ok([&site.broadcast(batch_a, batch_b)?, rows, &matrix_b[1..]].concat())
}

/// The order in which the attributes put the axes of an operand, which is factor 0 or 1.
pub fn factor_order(site: &Signature, factor: usize, operand: usize) -> Known<Vec<usize>> {
    let rank = site.at_least_rank(operand, 1)?.len();
    let mut order = Vec::from_iter(0..rank);
    if rank > 2 && site.is_set(["transBatchA", "transBatchB"][factor]) {
        order[..rank - 1].rotate_left(1);
    }
    if rank > 1 && site.is_set(["transA", "transB"][factor]) {
        order.swap(rank - 2, rank - 1);
    }
    Ok(order)
}

/// [`product_of`] two operands that the attributes may transpose.
pub fn transposed_product_dims(site: &Signature, operands: [usize; 2]) -> Known<Vec<Dim>> {
    let dims = |factor: usize| {
        factor_order(site, factor, operands[factor]).map(|order| picked(site.known_dims(operands[factor]), &order))
    };
    Ok(product_dims(site, &dims(0)?, &dims(1)?)?)
}

fn fused_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike(0..3, DTypes::REAL)?;
    transposed_product_dims(site, [0, 1])
}

fn fused_product(op: &mut Lowering) -> Lowered {
    let factor =
        |at: usize| factor_order(op.signature, at, at).map(|order| op.operands[at].widened().transpose(&order));
    op.give([factor(0)?.matmul(factor(1)?).scaled(op.signature.float("alpha"))])
}

fn gemm_dims(site: &Signature) -> Known<Vec<Dim>> {
    // A node that names no opset may be saved under any, and only the latest let A be a batch or a vector.
    if site.optional_int("opset")?.is_none_or(|opset| opset < 29) {
        site.of_rank(0, 2)?;
    }
    site.of_rank(1, 2)?;
    gemm_activation(site)?;
    let dims = fused_dims(site)?;
    site.require_spreads(2, &dims)?;
    Ok(dims)
}

fn gemm_activation(site: &Signature) -> OpResult<Option<Activation>> {
    let settings = SETTINGS.iter().filter_map(|name| site.optional_float(name).transpose());
    Activation::fused(site, settings.collect::<OpResult<_>>()?)
}

fn gemm(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let [alpha, beta] = ["alpha", "beta"].map(|name| site.float(name));
    let has_fraction = op.dtype().is_integer() && [alpha, beta].iter().any(|factor| factor.fract() != 0.0);
    let operand =
        |at: usize| if has_fraction { op.operands[at].cast(DType::Float64) } else { op.operands[at].widened() };
    let factor = |at: usize| factor_order(site, at, at).map(|order| operand(at).transpose(&order));
    let mut y = factor(0)?.matmul(factor(1)?).stage("product", "Multiplies the two matrices.").scaled(alpha);
    if op.operands.len() > 2 && beta != 0.0 {
        y = (y + operand(2).scaled(beta)).stage("biased", "Adds the bias.");
    }
    op.give([gemm_activation(site)?.map_or(y, |activation| activation.of(y))])
}

fn grouped_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike([0, 1, 3], DTypes::FLOAT).and(site.require_dtype(2, DTypes::INDEX))?;
    let [rows, choices] = site.with_rank(2)?;
    let [groups, mut depth, mut columns] = site.with_rank(1)?;
    if site.is_set("transB") {
        std::mem::swap(&mut depth, &mut columns);
    }
    site.require_dims(0, &[rows, depth]).and(site.require_dims(3, &[groups, columns]))?;
    Ok(vec![rows, choices, columns])
}

/// One product for each group, on the rows that chose it. To gather a matrix for each row would take far more memory.
fn grouped(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let groups = known(site.value(2))?;
    let group = |&choice: &usize| groups.get(choice).as_int();
    let mut order = reserved(groups.len())?;
    order.extend(0..groups.len());
    order.sort_by_key(group);
    let mut products = Vec::new();
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &choice)| places[choice] = place);
    for choices in order.chunk_by(|a, b| group(a) == group(b)) {
        let rows = op.indices(choices.len(), |at| (choices[at] / op.shape()[1]) as i128)?;
        let own = op.constant(Tensor::scalar(DType::Int64, Scalar::Int(group(&choices[0]))));
        let matrix =
            op.operands[1].taken(0, own, Bounds::Refuse).widened().swapped(0, usize::from(site.is_set("transB")));
        let bias = op.wide(3).map(|biases| biases.taken(0, own, Bounds::Refuse));
        products.push(op.operands[0].taken(0, rows, Bounds::Refuse).widened().matmul(matrix).plus(bias));
    }
    let (first, rest) = known(products.split_first())?;
    op.give([first.joined(0, rest).taken(0, op.indices(places.len(), |at| places[at] as i128)?, Bounds::Refuse)])
}

/// Takes the operands two at a time, and keeps the letters that a later one or the result still needs.
fn einsum(site: &Site) -> Results {
    const DOTS: char = '.';
    let equation = site.attrs.text("equation").replace(' ', "").replace("...", ".");
    let (left, right) = equation.split_once("->").map_or((&*equation, None), |(left, right)| (left, Some(right)));
    let terms: Vec<&str> = left.split(',').collect();
    site.require(terms.len() == site.operands.len(), || "needs a term in its equation for each operand".to_owned())?;
    let letters = |text: &str| BTreeSet::from_iter(text.chars().filter(|&letter| letter != ','));
    let is_free = |&letter: &char| letter == DOTS || left.matches(letter).count() == 1;
    let result = right.map_or_else(|| letters(left).into_iter().filter(is_free).collect(), str::to_owned);
    let product = |operands: &[&Operand], terms: &[&str], result: &str| {
        let equation = format!("{}->{result}", terms.join(",")).replace(DOTS, "...");
        site.apply_with("tf.Einsum", operands, Attrs::new().with("equation", Attr::Str(equation.into())))
    };
    if terms.len() == 1 {
        return Ok(vec![product(&[&site.operands[0]], &terms, &result)?]);
    }
    let mut so_far = site.operands[0].clone();
    let mut term = terms[0].to_owned();
    for next in 1..terms.len() {
        let needed = letters(&(terms[next + 1..].concat() + &result));
        let kept = match next + 1 == terms.len() {
            true => result.clone(),
            false => letters(&format!("{term}{}", terms[next])).intersection(&needed).collect(),
        };
        so_far = product(&[&so_far, &site.operands[next]], &[&term, terms[next]], &kept)?;
        term = kept;
    }
    Ok(vec![so_far])
}

fn determinant_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(0, DTypes::FLOAT)?;
    let dims = site.ranked(0)?;
    Ok(dims[..require_square(site)? - 2].to_vec())
}

fn determinant(op: &mut Lowering) -> Lowered {
    let batch = op.shape().len();
    op.signature.op.afford([&op.shapes[0][..], &op.shapes[0][batch..=batch]].concat())?;
    if op.is_symbolic() {
        return determinant_by_factors(op.operands[0]).into_result();
    }
    op.as_primitive(Primitive::Custom(Rc::new(Elimination { name: "Det", batch })))
}
