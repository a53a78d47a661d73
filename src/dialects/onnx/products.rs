//! Matrix products.

use super::activation::Activation;
use super::arguments::{Arguments, Known};
use super::rows::{float, op, optional, shaped, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::same_size;
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim};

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

/// The order in which the attributes put the axes of the first or the second factor.
fn factor_order(site: &Signature, factor: usize) -> Known<Vec<usize>> {
    let rank = site.at_least_rank(factor, 1)?.len();
    let mut order = Vec::from_iter(0..rank);
    if rank > 2 && site.is_set(["transBatchA", "transBatchB"][factor]) {
        order[..rank - 1].rotate_left(1);
    }
    if rank > 1 && site.is_set(["transA", "transB"][factor]) {
        order.swap(rank - 2, rank - 1);
    }
    Ok(order)
}

fn fused_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike(0..3, DTypes::REAL)?;
    let dims = |factor| factor_order(site, factor).map(|order| crate::hlo::picked(site.known_dims(factor), &order));
    Ok(product_dims(site, &dims(0)?, &dims(1)?)?)
}

fn fused_product(op: &mut Lowering) -> Lowered {
    let factor = |at: usize| factor_order(op.signature, at).map(|order| op.operands[at].widened().transpose(&order));
    op.give([factor(0)?.matmul(factor(1)?).scaled(op.signature.float("alpha"))])
}

fn gemm_dims(site: &Signature) -> Known<Vec<Dim>> {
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
    let factor = |at: usize| factor_order(site, at).map(|order| operand(at).transpose(&order));
    let mut y = factor(0)?.matmul(factor(1)?).stage("product", "Multiplies the two matrices.").scaled(alpha);
    if op.operands.len() > 2 && beta != 0.0 {
        y = (y + operand(2).scaled(beta)).stage("biased", "Adds the bias.");
    }
    op.give([gemm_activation(site)?.map_or(y, |activation| activation.of(y))])
}
