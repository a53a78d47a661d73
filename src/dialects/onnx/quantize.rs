//! Quantisation, and the products of quantised tensors. A stored number q stands for (q - zero point) × scale.

use super::arguments::{Arguments, Known, if_known};
use super::cast::{converted, dtype_in};
use super::convolution::{self, biased, convolved, convolved_dims};
use super::products::product_of;
use super::rows::{one, op, usually};
use super::terms::{Inputs, Terms};
use crate::table::Types;
use stepfold_ops::primitive::{ReduceKind, Term, functions as f};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim, TensorType, shape};

pub const BYTE: DTypes = DTypes::of(&[DType::Int8, DType::UInt8]);
const PRODUCT: Class = Class::PointwiseReduction;
#[rustfmt::skip]
const LINEAR: &[AttrDef] = &[
    usually("axis", 1), usually("block_size", 0), usually("output_dtype", 0), usually("precision", 0), usually("saturate", 1),
];

const fn quantize_op(name: &'static str) -> OpDef {
    let doc = "Divides by a scale, rounds, adds a zero point, and stops at the ends of the narrow dtype.";
    op(name, 2..=3, Class::Pointwise, doc, (quantize_types, quantize)).attrs(LINEAR).saturating()
}

const fn dequantize_op(name: &'static str) -> OpDef {
    let doc = "Subtracts a zero point, and multiplies by a scale.";
    op(name, 2..=3, Class::Pointwise, doc, (dequantize_types, dequantize)).attrs(LINEAR.split_at(3).0)
}

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    quantize_op("onnx.QuantizeLinear"),
    quantize_op("com.microsoft.QuantizeLinear"),
    dequantize_op("onnx.DequantizeLinear"),
    dequantize_op("com.microsoft.DequantizeLinear"),
    op("onnx.DynamicQuantizeLinear", 1..=1, Class::PointwiseReduction, "Quantises to uint8, by a scale and a zero point that fit the tensor's range.", (dynamic_types, |op| op.give(dynamically_quantized(op.operands[0])))).saturating(),
    op("onnx.MatMulInteger", 2..=4, PRODUCT, "The matrix product of 8-bit integers less their zero points, in int32.", (|site| one(DType::Int32, integer_product_dims(site, [[0, 2], [1, 3]])), |op| op.give([integer_product(op, [[0, 2], [1, 3]])]))),
    op("onnx.QLinearMatMul", 8..=8, PRODUCT, "The matrix product of quantised tensors, quantised again.", (|site| requantized_types(site, integer_product_dims(site, [[0, 2], [3, 5]])), quantized_product)).saturating(),
    op("onnx.ConvInteger", 2..=4, Class::Window, "A convolution of 8-bit integers less their zero points, in int32.", (|site| one(DType::Int32, integer_convolution_dims(site, [[0, 2], [1, 3]], None)), |op| op.give([integer_convolution(op, [[0, 2], [1, 3]])?]))).attrs(convolution::ATTRS),
    op("onnx.QLinearConv", 8..=9, Class::Window, "A convolution of quantised tensors, quantised again.", (|site| requantized_types(site, integer_convolution_dims(site, [[0, 2], [3, 5]], Some(8))), quantized_convolution)).attrs(convolution::ATTRS).saturating(),
];

/// How much of a tensor one scale serves.
#[derive(Clone, Copy)]
enum Granularity {
    Whole,
    Axis(usize),
    Blocks { axis: usize, size: usize },
}

fn granularity(site: &Signature) -> Known<Granularity> {
    let scales = site.ranked(1)?;
    let size = site.dim(site.attrs.int("block_size").into())?;
    let cells = site.product(scales)?;
    if size == 0 && scales.len() <= 1 && super::arguments::known(cells)? == 1 {
        site.operand_of(2).map_or(Ok(()), |zero| site.require_single(zero))?;
        return Ok(Granularity::Whole);
    }
    let axis = site.own_axis()?;
    let mut dims = site.known_dims(0).to_vec();
    match size {
        0 => dims = vec![dims[axis]],
        _ => dims[axis] = dims[axis].map(|whole| whole.div_ceil(size)),
    }
    site.require_dims(1, &dims).and(site.require_dims(2, &dims))?;
    Ok(if size == 0 { Granularity::Axis(axis) } else { Granularity::Blocks { axis, size } })
}

impl Granularity {
    /// Scales or zero points, in a shape that broadcasts to `sizes`.
    fn spread<'b>(self, x: Term<'b>, sizes: &[usize]) -> Term<'b> {
        match self {
            Granularity::Whole => x.reshape(&[]),
            Granularity::Axis(axis) => x.along(axis, sizes.len()),
            Granularity::Blocks { axis, size } => x.repeated(axis, size.min(sizes[axis])).sliced(axis, 0, sizes[axis]),
        }
    }
}

fn quantize_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::REAL).and(site.require_dtype(1, DTypes::REAL))?;
    if_known(granularity(site))?;
    let zero = site.operand_of(2).map(|zero| site.dtype(zero));
    let dtype = dtype_in(site, "output_dtype", zero.unwrap_or(DType::UInt8))?;
    site.require(zero.is_none_or(|zero| zero == dtype), || format!("needs a zero point of its output_dtype, {dtype}"))?;
    site.require(DTypes::REAL.contains(dtype) && dtype.bits() <= 32, || format!("cannot give {dtype}"))?;
    Ok(vec![site.ty(0).with_dtype(dtype)])
}

/// Rounds a count of steps, adds the zero point, and stops at the ends of an integer dtype.
pub fn stored<'b>(steps: Term<'b>, zero: Option<Term<'b>>, dtype: DType) -> Term<'b> {
    let (least, greatest) = dtype.integer_range().unwrap_or_default();
    let rounded =
        steps.then(&f::ROUND).stage("rounded", "Rounds to a whole number of steps, with halves to the even one.");
    let shifted = rounded.plus(zero.map(|zero| zero.cast(steps.dtype())));
    let sentence = "Adds the zero point, and stops at the ends of the dtype.";
    shifted.clipped(least as f64, greatest as f64).stage("clipped", sentence).cast(dtype)
}

const STEPS: &str = "Divides by the scale, which is the size of one step.";

fn quantize(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let granularity = granularity(site)?;
    let own = site.dtype(1);
    let precision = dtype_in(site, "precision", if own.is_float() && own.bits() >= 16 { own } else { DType::Float32 })?;
    site.require(precision.is_float(), || format!("cannot divide with the precision {precision}"))?;
    let scale = granularity.spread(op.operands[1].cast(precision), op.shape());
    let steps = (op.operands[0].cast(precision) / scale).stage("steps", STEPS).widened();
    let zero = op.input(2).map(|zero| granularity.spread(zero.cast(steps.dtype()), op.shape()));
    match op.dtype().is_integer() {
        true => stored(steps, zero, op.dtype()),
        false => converted(steps.plus(zero), op.dtype(), &site.attrs),
    }
    .into_result()
}

fn dequantize_types(site: &Signature) -> Types {
    site.require_alike([0, 2], DTypes::REAL).and(site.require_dtype(1, DTypes::FLOAT))?;
    if_known(granularity(site))?;
    Ok(vec![site.ty(0).with_dtype(dtype_in(site, "output_dtype", site.dtype(1))?)])
}

fn dequantize(op: &mut Lowering) -> Lowered {
    let granularity = granularity(op.signature)?;
    let scale = granularity.spread(op.operands[1].widened(), op.shape());
    let steps = centred(op, [0, 2], scale.dtype(), |zero| granularity.spread(zero, op.shape()));
    op.give([steps * scale])
}

/// The inputs that are a quantised tensor and its zero point.
pub type Pair = [usize; 2];

/// A tensor less its zero point, which `spread` shapes.
pub fn centred<'b>(
    op: &Lowering<'_, 'b>,
    [x, zero]: Pair,
    dtype: DType,
    spread: impl Fn(Term<'b>) -> Term<'b>,
) -> Term<'b> {
    let site = op.signature;
    let x = op.input(x).unwrap_or(op.operands[0]).cast(dtype);
    let is_nil = |&zero: &usize| site.value(zero).is_some_and(|zero| zero.iter().all(|cell| !cell.as_bool()));
    match site.operand_of(zero).filter(|zero| !is_nil(zero)) {
        Some(zero) => (x - spread(op.operands[zero].cast(dtype))).stage("centred", "Subtracts the zero point."),
        None => x,
    }
}

fn dynamic_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::of(&[DType::Float32]))?;
    Ok(vec![
        site.ty(0).with_dtype(DType::UInt8),
        TensorType::new(DType::Float32, &[]),
        TensorType::new(DType::UInt8, &[]),
    ])
}

/// The uint8 tensor, its scale and its zero point.
fn dynamically_quantized(x: Term) -> [Term; 3] {
    let axes = Vec::from_iter(0..x.rank());
    let nothing = x.number(0.0);
    let low = x.reduce(ReduceKind::Min, &axes, false).map(&f::MINIMUM, &[nothing]);
    let high = x.reduce(ReduceKind::Max, &axes, false).map(&f::MAXIMUM, &[nothing]);
    let scale = high.map(&f::EQUAL, &[low]).select(x.number(1.0), (high - low) / 255.0);
    let scale = scale.stage("scale", "Cuts the range of the cells, with 0 in it, into 255 steps.");
    let zero = (nothing - low / scale)
        .clipped(0.0, 255.0)
        .then(&f::ROUND)
        .stage("zero point", "Finds the step at which 0 lies.");
    [stored((x / scale).stage("steps", STEPS), Some(zero), DType::UInt8), scale, zero.cast(DType::UInt8)]
}

/// The int32 product of `x`, quantised by its own range, with centred integers, and the scale that `x` took.
pub fn dynamic_product<'b>(x: Term<'b>, weights: Term<'b>) -> (Term<'b>, Term<'b>) {
    let [integers, scale, zero] = dynamically_quantized(x);
    ((integers.cast(DType::Int32) - zero.cast(DType::Int32)).matmul(weights), scale)
}

fn integer_product_dims(site: &Signature, [a, b]: [Pair; 2]) -> Known<Vec<Dim>> {
    site.require_alike(a, BYTE).and(site.require_alike(b, BYTE))?;
    product_of(site, a[0], b[0])
}

/// A vector of settings for the first matrix has one for each row.
pub fn per_row(x: Term) -> Term {
    match x.shape()[..] {
        [1] => x.reshape(&[]),
        [rows] => x.reshape(&[rows, 1]),
        _ => x,
    }
}

/// One for the second has one for each column.
pub fn per_column(x: Term) -> Term {
    if shape::len(&x.shape()) == 1 { x.reshape(&[]) } else { x }
}

pub fn integer_product<'b>(op: &Lowering<'_, 'b>, [a, b]: [Pair; 2]) -> Term<'b> {
    let product = centred(op, a, DType::Int32, per_row).matmul(centred(op, b, DType::Int32, per_column));
    product.stage("product", "Multiplies the two matrices of integers, exactly.")
}

/// For an op whose inputs 1, 4 and 6 are scales, and whose input 7 is its result's zero point.
fn requantized_types(site: &Signature, dims: Known<Vec<Dim>>) -> Types {
    site.require_alike([1, 4, 6], DTypes::FLOAT)
        .and(site.require_dtype(7, BYTE))
        .and(site.require_alike([8], DTypes::INDEX))?;
    one(site.dtype(7), dims)
}

const RESCALED: &str = "Multiplies by the operands' scales, and divides by the result's.";

fn quantized_product(op: &mut Lowering) -> Lowered {
    let [a, b, y] = [1, 4, 6].map(|at| op.operands[at].widened());
    let steps = integer_product(op, [[0, 2], [3, 5]]).cast(a.dtype()) * (per_row(a) * per_column(b) / per_row(y));
    op.give([stored(steps.stage("steps", RESCALED), Some(per_row(op.operands[7])), op.dtype())])
}

fn integer_convolution_dims(site: &Signature, [x, filters]: [Pair; 2], bias: Option<usize>) -> Known<Vec<Dim>> {
    site.require_alike(x, BYTE).and(site.require_alike(filters, BYTE))?;
    site.operand_of(x[1]).map_or(Ok(()), |zero| site.require_single(zero))?;
    convolved_dims(site, filters[0], bias)
}

fn integer_convolution<'b>(op: &Lowering<'_, 'b>, [x, filters]: [Pair; 2]) -> OpResult<Term<'b>> {
    let weights = centred(op, filters, DType::Int32, |zero| zero.along(0, op.shape().len()));
    convolved(op.signature, centred(op, x, DType::Int32, per_column), weights, filters[0])
}

fn quantized_convolution(op: &mut Lowering) -> Lowered {
    let [x, filters, y] = [1, 4, 6].map(|at| op.operands[at].widened());
    let sums = biased(integer_convolution(op, [[0, 2], [3, 5]])?, op.input(8));
    let steps = sums.cast(x.dtype()) * (x.shaped(&[]) * filters.along(1, op.shape().len()) / y.shaped(&[]));
    op.give([stored(steps.stage("steps", RESCALED), Some(op.operands[7].shaped(&[])), op.dtype())])
}
