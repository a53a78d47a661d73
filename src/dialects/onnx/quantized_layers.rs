//! ONNX Runtime's ops on quantised tensors. Each takes a tensor as three inputs: integers, a scale and a zero point.

use super::OWN_OPSET;
use super::activation::Activation;
use super::arguments::{Arguments, Known};
use super::convolution::window_attrs;
use super::pool::{averaged, pooled_dims};
use super::products::{factor_order, product_of, transposed_product_dims};
use super::quantize::{BYTE, centred, dynamic_product, integer_product, per_column, stored};
use super::reduce::row_axes_in;
use super::rows::{MANY, alike, float, int, ints, of_same_rank, one, op, shaped, usually};
use super::slicing::joined_dims;
use super::terms::{Inputs, Terms};
use crate::table::Types;
use stepfold_ops::primitive::{Term, functions as f};
use stepfold_ops::{AttrDef, Class, Exponentials, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim};

const PRODUCT: Class = Class::PointwiseReduction;
const CHANNELS_LAST: AttrDef = usually("channels_last", 0);

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("com.microsoft.QLinearAdd", 2..=8, Class::Pointwise, "Adds quantised tensors, and quantises the sum.", (pair_types, |op| requantized(op, real(op, 0)? + real(op, 3)?, 6))).saturating(),
    op("com.microsoft.QLinearMul", 2..=8, Class::Pointwise, "Multiplies quantised tensors, and quantises the product.", (pair_types, |op| requantized(op, real(op, 0)? * real(op, 3)?, 6))).saturating(),
    op("com.microsoft.QLinearSigmoid", 2..=5, Class::Pointwise, "The sigmoid of a quantised tensor, quantised again.", (single_types, |op| requantized(op, real(op, 0)?.then(&f::SIGMOID), 3))).saturating(),
    op("com.microsoft.QLinearLeakyRelu", 2..=5, Class::Pointwise, "LeakyRelu of a quantised tensor, quantised again.", (single_types, leaky)).attrs(&[float("alpha", 0.01)]).saturating(),
    op("com.microsoft.QLinearSoftmax", 2..=5, PRODUCT, "Softmax of a quantised tensor, quantised again.", (|site| single_types(site).and(alike(site, softmax_axes(site))), softmax)).attrs(&[usually("axis", -1), int(OWN_OPSET)]).saturating(),
    op("com.microsoft.QLinearWhere", 9..=9, Class::Pointwise, "Where, on quantised tensors.", (where_types, |op| requantized(op, op.operands[0].select(real(op, 1)?, real(op, 4)?), 7))).saturating(),
    op("com.microsoft.QLinearGlobalAveragePool", 5..=5, Class::Reduction, "The mean of each channel of a quantised tensor, quantised again.", (|site| single_types(site).and(shaped(site, global_dims(site))), global_mean)).attrs(&[CHANNELS_LAST]).saturating(),
    op("com.microsoft.QLinearAveragePool", 2..=5, Class::Window, "AveragePool of a quantised tensor, quantised again.", (|site| single_types(site).and(site.one_of("channels_last", &[0])).and(of_same_rank(site, pooled_dims(site))), |op| requantized(op, averaged(op.signature, real(op, 0)?)?, 3)))
        .attrs(window_attrs![CHANNELS_LAST, usually("ceil_mode", 0), usually("count_include_pad", 0)]).saturating(),
    op("com.microsoft.QLinearConcat", 5..=MANY, Class::Layout, "Joins quantised tensors, and quantises them all alike.", (concat_types, concat)).attrs(&[int("axis")]).saturating(),
    op("com.microsoft.QGemm", 6..=9, PRODUCT, "Gemm on quantised tensors, as floats or quantised again.", (gemm_types, gemm)).attrs(&[float("alpha", 1.0), usually("transA", 0), usually("transB", 0)]).saturating(),
    op("com.microsoft.MatMulIntegerToFloat", 4..=7, PRODUCT, "MatMulInteger, times both scales, plus a bias.", (scaled_types, |op| scaled(op, integer_product(op, [[0, 4], [1, 5]]), op.operands[2], 3, 6))),
    op("com.microsoft.DynamicQuantizeMatMul", 3..=5, PRODUCT, "DynamicQuantizeLinear, and then MatMulIntegerToFloat.", (dynamic_types, dynamic)),
];

/// The tensor whose integers are input `first`, as floats.
fn real<'b>(op: &Lowering<'_, 'b>, first: usize) -> OpResult<Term<'b>> {
    let scale = op.operands[op.signature.required(first + 1, "scale")?].cast(DType::Float32).shaped(&[]);
    let steps = centred(op, [first, first + 2], DType::Float32, |zero| zero.shaped(&[]));
    Ok((steps * scale)
        .stage("dequantised", "Multiplies by the scale, which gives the numbers that the integers stand for."))
}

/// The result, by the scale that is input `scale` and the zero point after it.
fn requantized<'b>(op: &Lowering<'_, 'b>, x: Term<'b>, scale: usize) -> Lowered {
    let step = op.operands[op.signature.required(scale, "scale")?].cast(x.dtype()).shaped(&[]);
    op.give([stored(x / step, op.input(scale + 1).map(|zero| zero.shaped(&[])), op.dtype())])
}

fn single_types(site: &Signature) -> Types {
    site.require_alike([0, 2, 4], BYTE).and(site.require_alike([1, 3], DTypes::FLOAT)).and(alike(site, Ok(())))
}

fn pair_types(site: &Signature) -> Types {
    site.require_alike([0, 2, 3, 5, 7], BYTE).and(site.require_alike([1, 4, 6], DTypes::FLOAT))?;
    let second = site.required(3, "B")?;
    shaped(site, site.ranked(0).and_then(|first| Ok(site.broadcast(first, site.ranked(second)?)?)))
}

fn leaky(op: &mut Lowering) -> Lowered {
    let slope = std::iter::once(op.signature.float("alpha"));
    requantized(op, Activation::named(op.signature, "LeakyRelu", slope, std::iter::empty())?.of(real(op, 0)?), 3)
}

fn softmax_axes(site: &Signature) -> Known<Vec<usize>> {
    row_axes_in(site, site.attrs.int(OWN_OPSET))
}

/// ONNX Runtime counts the result in a whole number of steps to the unit.
fn softmax(op: &mut Lowering) -> Lowered {
    let weights = Exponentials::of(real(op, 0)?, &softmax_axes(op.signature)?).probabilities();
    let scale = op.operands[op.signature.required(3, "scale")?].cast(DType::Float32).shaped(&[]);
    op.give([stored(weights * (1.0 / scale).then(&f::FLOOR), op.input(4).map(|zero| zero.shaped(&[])), op.dtype())])
}

fn where_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::BOOL).and(site.require_alike([1, 3, 4, 6, 8], BYTE))?;
    site.require_alike([2, 5, 7], DTypes::FLOAT)?;
    let meet = |met: Vec<Dim>, operand| Ok(site.broadcast(&met, site.ranked(operand)?)?);
    one(site.dtype(1), [0, 1, 4].into_iter().try_fold(Vec::new(), meet))
}

fn spatial_axes(site: &Signature) -> Known<std::ops::Range<usize>> {
    let rank = site.at_least_rank(0, 3)?.len();
    Ok(if site.is_set("channels_last") { 1..rank - 1 } else { 2..rank })
}

fn global_dims(site: &Signature) -> Known<Vec<Dim>> {
    let mut dims = site.ranked(0)?.to_vec();
    dims[spatial_axes(site)?].fill(Some(1));
    Ok(dims)
}

fn global_mean(op: &mut Lowering) -> Lowered {
    requantized(op, real(op, 0)?.mean(&Vec::from_iter(spatial_axes(op.signature)?)), 3)
}

/// The result's scale and zero point come first.
fn joined_operands(site: &Signature) -> Vec<usize> {
    (2..site.operands.len()).step_by(3).collect()
}

fn concat_types(site: &Signature) -> Types {
    site.require(site.operands.len() % 3 == 2, || "needs a scale and a zero point for each tensor".to_owned())?;
    site.require_dtype(1, BYTE).and(site.require_alike(joined_operands(site), BYTE))?;
    one(site.dtype(1), joined_dims(site, &joined_operands(site)))
}

fn concat(op: &mut Lowering) -> Lowered {
    let parts = joined_operands(op.signature).into_iter().map(|first| real(op, first)).collect::<OpResult<Vec<_>>>()?;
    requantized(
        op,
        parts[0].joined(op.signature.axis_among(op.signature.attrs.int("axis"), op.shape().len())?, &parts[1..]),
        0,
    )
}

fn gemm_types(site: &Signature) -> Types {
    site.require_alike([0, 2], BYTE).and(site.require_alike([3, 5], BYTE)).and(site.require_alike([8], BYTE))?;
    site.require_alike([1, 4, 7], DTypes::FLOAT).and(site.require_alike([6], DTypes::INDEX))?;
    site.of_rank(0, 2).and(site.of_rank(3, 2))?;
    one(site.operand_of(8).map_or(DType::Float32, |zero| site.dtype(zero)), transposed_product_dims(site, [0, 3]))
}

fn gemm(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let columns = usize::from(!site.is_set("transB"));
    let a = centred(op, [0, 2], DType::Int32, |zero| zero.shaped(&[])).transpose(&factor_order(site, 0, 0)?);
    let b = centred(op, [3, 5], DType::Int32, |zero| zero.along(columns, 2)).transpose(&factor_order(site, 1, 3)?);
    let sums = a.matmul(b).plus(op.input(6)).stage("product", "Multiplies the integers exactly, and adds the bias.");
    let [first, second] = [1, 4].map(|at| per_column(op.operands[at].cast(DType::Float32)));
    let y = sums.cast(DType::Float32) * (first.scaled(site.float("alpha")) * second);
    if op.dtype().is_float() { op.give([y]) } else { requantized(op, y, 7) }
}

fn scaled_types(site: &Signature) -> Types {
    site.require_alike([0, 4], BYTE)
        .and(site.require_alike([1, 5], BYTE))
        .and(site.require_alike([2, 3, 6], DTypes::FLOAT))?;
    one(site.dtype(2), product_of(site, 0, 1))
}

/// A product of integers times `first`, the first factor's scale, and the inputs `second` and `bias`.
fn scaled<'b>(op: &Lowering<'_, 'b>, product: Term<'b>, first: Term<'b>, second: usize, bias: usize) -> Lowered {
    let scale = per_column(first.widened()) * per_column(op.operands[second].widened());
    op.give([(product.cast(scale.dtype()) * scale).stage("scaled", "Multiplies by both scales.").plus(op.wide(bias))])
}

fn dynamic_types(site: &Signature) -> Types {
    site.require_alike([0, 2, 4], DTypes::FLOAT)
        .and(site.require_alike([1, 3], BYTE))
        .and(shaped(site, product_of(site, 0, 1)))
}

fn dynamic(op: &mut Lowering) -> Lowered {
    let (product, scale) = dynamic_product(op.operands[0].widened(), centred(op, [1, 3], DType::Int32, per_column));
    scaled(op, product.stage("product", "Multiplies the two matrices of integers, exactly."), scale, 2, 4)
}
