//! The ops that work on each element alone.

use std::cmp::Ordering;

use super::shaped;
use crate::table::{Types, constant, int, lowered};
use crate::tf::unchanged;
use stepfold_ops::primitive::{Backward, Function, Map, Point, Primitive, Reach, Term, functions};
use stepfold_ops::{
    Algorithm, AttrDef, AttrKind, Attrs, Call, Class, Lowered, Lowering, Meaning, OpDef, OpResult, Signature, math,
};
use stepfold_tensor::Scalar::{Bool, Float, Int};
use stepfold_tensor::{Complex, DType, DTypes, Scalar, Tensor, TensorType};

const BITS: DTypes = DTypes::BOOL.or(DTypes::INTEGER);
const SIGNED: DTypes = DTypes::SIGNED.or(DTypes::INEXACT);
const WIDE_FLOAT: DTypes = DTypes::of(&[DType::Float32, DType::Float64]);

pub(crate) const COMPARISON: &[AttrDef] = &[
    AttrDef::bare(
        "comparison_direction",
        AttrKind::Case("comparison_direction", &["EQ", "NE", "GE", "GT", "LE", "LT"], None),
    ),
    AttrDef::bare(
        "compare_type",
        AttrKind::Case(
            "comparison_type",
            &["NOTYPE", "FLOAT", "TOTALORDER", "WEAKORDER", "SIGNED", "UNSIGNED"],
            Some("NOTYPE"),
        ),
    ),
];

/// An op whose operands have one type. An integer divided by 0 has XLA's result, and a new NaN is positive, since the
/// total order would show its sign.
pub(crate) const fn pointwise(
    name: &'static str,
    operands: usize,
    dtypes: DTypes,
    function: Function,
    doc: &'static str,
) -> OpDef {
    let function = Function { makes_positive_nan: true, ..function.total() };
    OpDef { dtypes, ..typed(name, operands, function, alike_types, doc) }
}

const fn typed(
    name: &'static str,
    operands: usize,
    function: Function,
    types: fn(&Signature) -> Types,
    doc: &'static str,
) -> OpDef {
    let function = Function { name: if function.name.is_empty() { name } else { function.name }, ..function };
    OpDef { function: Some(function), ..lowered(name, operands, Class::Pointwise, doc, (types, lower)) }
}

/// A function that only one op has, and that takes its name.
pub(crate) const fn own(text: &'static str, apply: fn(&Point) -> Scalar) -> Function {
    Function::new("", text, apply)
}

pub(crate) const fn with_rule_of(model: &Function, function: Function) -> Function {
    Function { derivative: model.derivative, ..function }
}

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    constant("stablehlo.constant"),
    OpDef::new("stablehlo.optimization_barrier", 0, "Hands on its operands. A compiler moves no work across it.", Meaning::Recipe(unchanged)).variadic(),
    pointwise("stablehlo.add", 2, DTypes::ALL, functions::ADD, "Adds. For bools it is or.").commuting(),
    pointwise("stablehlo.subtract", 2, DTypes::NUMBER, functions::SUB, "Subtracts the second from the first."),
    pointwise("stablehlo.multiply", 2, DTypes::ALL, functions::MUL, "Multiplies. For bools it is and.").commuting(),
    pointwise("stablehlo.fma", 3, DTypes::FLOAT, own("{x} × {y} + {z}", |p| fused_multiply_add([p.x, p.y, p.all[2]], p.dtype)).derivative(|g| if g.wrt == 2 { g.dy } else { g.chain(g.other()) }), "a * b + c, rounded once."),
    pointwise("stablehlo.divide", 2, DTypes::NUMBER, functions::DIV, "Divides. Integers round towards zero.").dividing(),
    pointwise("stablehlo.remainder", 2, DTypes::REAL, functions::REM, "The remainder, with the sign of the first.").dividing(),
    pointwise("stablehlo.power", 2, DTypes::NUMBER, functions::POW, "Raises the first to the power of the second.").saturating(),
    pointwise("stablehlo.maximum", 2, DTypes::ALL, functions::MAXIMUM, "The larger of two. NaN wins.").commuting(),
    pointwise("stablehlo.minimum", 2, DTypes::ALL, functions::MINIMUM, "The smaller of two. NaN wins.").commuting(),
    pointwise("stablehlo.atan2", 2, DTypes::INEXACT, with_rule_of(&functions::ATAN2, own("atan2({x}, {y})", |p| atan2(p.x, p.y))), "The angle of the point (second, first)."),
    pointwise("stablehlo.and", 2, BITS, functions::BIT_AND, "And, bit by bit.").commuting(),
    pointwise("stablehlo.or", 2, BITS, functions::BIT_OR, "Or, bit by bit.").commuting(),
    pointwise("stablehlo.xor", 2, BITS, functions::XOR, "Exclusive or, bit by bit.").commuting(),
    pointwise("stablehlo.not", 1, BITS, functions::BIT_NOT, "Flips each bit."),
    pointwise("stablehlo.shift_left", 2, DTypes::INTEGER, own("{x} << {y}", |p| Int(p.x.as_int() << distance(p))), "Shifts bits up, and brings in zeros."),
    pointwise("stablehlo.shift_right_logical", 2, DTypes::INTEGER, own("{x} >>> {y}", |p| Int((p.x.to_bits(p.dtype) >> distance(p)) as i128)), "Shifts bits down, and brings in zeros."),
    pointwise("stablehlo.shift_right_arithmetic", 2, DTypes::INTEGER, own("{x} >> {y}", |p| Int(signed(p.x, p.dtype) >> distance(p))), "Shifts bits down, and copies the top bit."),
    pointwise("stablehlo.popcnt", 1, DTypes::INTEGER, own("ones({x})", |p| Int(p.x.to_bits(p.dtype).count_ones().into())), "Counts the bits that are set."),
    pointwise("stablehlo.count_leading_zeros", 1, DTypes::INTEGER, own("leading_zeros({x})", |p| Int((p.x.to_bits(p.dtype).leading_zeros() + p.dtype.bits() - 128).into())), "Counts the zeros above the highest set bit."),
    pointwise("stablehlo.negate", 1, DTypes::NUMBER, functions::NEG, "Flips the sign."),
    pointwise("stablehlo.abs", 1, SIGNED, functions::ABS.derivative(magnitude_gradient), "The magnitude."),
    pointwise("stablehlo.sign", 1, SIGNED, with_rule_of(&functions::SIGN, own("sign({x})", |p| math::sign(p.x))), "-1, 0 or 1. Zeros and NaN stay as they are."),
    pointwise("stablehlo.floor", 1, DTypes::FLOAT, functions::FLOOR, "Rounds down."),
    pointwise("stablehlo.ceil", 1, DTypes::FLOAT, functions::CEIL, "Rounds up."),
    pointwise("stablehlo.round_nearest_even", 1, DTypes::FLOAT, functions::ROUND, "Rounds, with halves to the even number."),
    pointwise("stablehlo.round_nearest_afz", 1, DTypes::FLOAT, own("round({x})", |p| math::round_half_away(p.x)).flat(), "Rounds, with halves away from zero."),
    pointwise("stablehlo.square", 1, DTypes::NUMBER, with_rule_of(&functions::SQUARE, own("{x}²", |p| square(p.x))), "x times x."),
    pointwise("stablehlo.sqrt", 1, DTypes::INEXACT, functions::SQRT, "The square root."),
    pointwise("stablehlo.rsqrt", 1, DTypes::INEXACT, functions::RSQRT, "One over the square root."),
    pointwise("stablehlo.cbrt", 1, DTypes::INEXACT, own("∛{x}", |p| cube_root(p.x)).derivative(|g| g.dy / (3.0 * g.result.square()).conj()), "The cube root."),
    pointwise("stablehlo.exponential", 1, DTypes::INEXACT, functions::EXP, "e to the power of x.").saturating(),
    pointwise("stablehlo.exponential_minus_one", 1, DTypes::INEXACT, functions::EXPM1, "exp(x) - 1, accurate near 0.").saturating(),
    pointwise("stablehlo.log", 1, DTypes::INEXACT, functions::LOG, "The natural logarithm."),
    pointwise("stablehlo.log_plus_one", 1, DTypes::INEXACT, functions::LOG1P, "log(1 + x), accurate near 0."),
    pointwise("stablehlo.logistic", 1, DTypes::INEXACT, functions::SIGMOID, "1 / (1 + exp(-x)).").saturating(),
    pointwise("stablehlo.sine", 1, DTypes::INEXACT, functions::SIN, "The sine."),
    pointwise("stablehlo.cosine", 1, DTypes::INEXACT, functions::COS, "The cosine."),
    pointwise("stablehlo.tan", 1, DTypes::INEXACT, functions::TAN, "The tangent."),
    pointwise("stablehlo.tanh", 1, DTypes::INEXACT, functions::TANH, "The hyperbolic tangent.").saturating(),
    pointwise("stablehlo.is_finite", 1, DTypes::FLOAT, functions::IS_FINITE, "Whether x is neither infinite nor NaN."),
    pointwise("stablehlo.real", 1, DTypes::INEXACT, functions::REAL, "The real part."),
    pointwise("stablehlo.imag", 1, DTypes::INEXACT, functions::IMAG, "The imaginary part."),
    pointwise("stablehlo.complex", 2, WIDE_FLOAT, functions::COMPLEX, "Joins a real and an imaginary part."),
    typed("stablehlo.compare", 2, own("compare({x}, {y})", compare).truth_valued(), compare_types, "Compares two elements in the given direction.").attrs(COMPARISON),
    typed("stablehlo.select", 3, functions::SELECT, select_types, "Takes the second where the first is true, and else the third."),
    typed("stablehlo.clamp", 3, CLAMP, clamp_types, "Holds the second between the first and the third."),
    typed("stablehlo.convert", 1, functions::CAST, convert_types, "Converts to the result's dtype."),
    typed("stablehlo.reduce_precision", 1, REDUCE_PRECISION, precision_types, "Rounds as a narrower float would, and keeps the dtype.")
        .attrs(&[int("exponent_bits"), int("mantissa_bits")]),
    lowered("stablehlo.bitcast_convert", 1, Class::Layout, "Reads the same bits as the result's dtype.", (bitcast_types, lower_bitcast)),
];

static CLAMP: Function =
    own("clip({y}, {x}, {z})", |p| math::minimum(math::maximum(p.y, p.x), p.all[2])).derivative(|g| {
        // On a bound, JAX gives the gradient to nobody.
        let [low, x, high] = [0, 1, 2].map(|at| g.operands[at]);
        let [first, second, third] = [[x, low, high], [low, x, high], [high, x, x]][g.wrt];
        let rises = first.map(&functions::LESS, &[second]);
        g.dy.only_where(if g.wrt == 2 {
            rises
        } else {
            rises.map(&functions::AND, &[second.map(&functions::LESS, &[third])])
        })
    });

static REDUCE_PRECISION: Function = Function::new("stablehlo.reduce_precision", "narrow({x})", |p| {
    Float(with_precision(p.x.as_f64(), p.attrs.int("exponent_bits"), p.attrs.int("mantissa_bits").max(0), p.dtype))
})
.derivative(|g| g.dy.apply(Primitive::Map(Map { attrs: g.attrs.clone(), ..Map::new(&REDUCE_PRECISION) }), &[]));

/// A complex number loses its imaginary part first, even on its way to a bool.
static REAL_PART_IS_TRUE: Function = Function::new("stablehlo.convert", "re({x}) ≠ 0", |p| Bool(p.x.as_f64() != 0.0));

/// As in JAX, the slope at 0 is 1.
fn magnitude_gradient<'b>(g: &Backward<'b>) -> Term<'b> {
    match g.x().dtype() {
        dtype if dtype.is_complex() => g.dy.cast(dtype) * g.x().then(&functions::SIGN),
        _ => g.x().is(&functions::GREATER_EQUAL, 0.0).select(g.dy, -g.dy),
    }
}

/// A negative distance counts as a huge one.
fn distance(p: &Point) -> u32 {
    p.y.to_bits(p.dtype).min(p.dtype.bits().into()) as u32
}

fn signed(x: Scalar, dtype: DType) -> i128 {
    let spare = 128 - dtype.bits();
    (x.to_bits(dtype) << spare) as i128 >> spare
}

/// The parts of a complex number are not squared one by one, since two overflows would cancel to NaN.
fn square(x: Scalar) -> Scalar {
    let Scalar::Complex(Complex { re, im }) = x else { return math::mul(x, x) };
    let real = if re.is_finite() && re.abs() == im.abs() { 0.0 } else { (re - im) * (re + im) };
    Scalar::Complex(Complex::new(real, 2.0 * (re * im)))
}

fn cube_root(x: Scalar) -> Scalar {
    if let Float(x) = x { Float(libm::cbrt(x)) } else { math::pow(x, Float(1.0 / 3.0)) }
}

fn atan2(y: Scalar, x: Scalar) -> Scalar {
    let (Scalar::Complex(b), Scalar::Complex(a)) = (y, x) else { return math::atan2(y, x) };
    let direction = math::div(Scalar::Complex(a + Complex::I * b), math::sqrt(Scalar::Complex(a * a + b * b)));
    Scalar::Complex(-Complex::I * math::log(direction).as_complex())
}

/// IEEE 754's total order: -NaN, -inf, …, -0, 0, …, inf, NaN.
pub(crate) fn total_order(x: Scalar, y: Scalar) -> Ordering {
    if let Float(x) = x { x.total_cmp(&y.as_f64()) } else { weak_order(x, y) }
}

/// The two zeros are equal. So are all NaNs, which come last.
fn weak_order(x: Scalar, y: Scalar) -> Ordering {
    math::order(x, y).unwrap_or_else(|| x.is_nan().cmp(&y.is_nan()))
}

fn fused_multiply_add(operands: [Scalar; 3], dtype: DType) -> Scalar {
    let [a, b, c] = operands.map(Scalar::as_f64);
    Float(if dtype == DType::Float32 { libm::fmaf(a as f32, b as f32, c as f32).into() } else { libm::fma(a, b, c) })
}

fn with_precision(x: f64, exponent_bits: i64, mantissa_bits: i64, dtype: DType) -> f64 {
    let (own_exponent, own_mantissa) = dtype.float_fields().unwrap_or((11, 52));
    let own_least = dtype.float_format().map_or(0, |format| format.least_exponent());
    let least_normal = |bits: u32| 2 - (1 << (bits - 1));
    // Without a mantissa, the bits of a NaN are those of infinity.
    let mut rounded = if x.is_nan() && mantissa_bits == 0 { f64::INFINITY } else { x };
    if x.is_finite() && mantissa_bits < own_mantissa.into() {
        let unit = (libm::frexp(x).1 - 1).max(own_least) - mantissa_bits as i32;
        rounded = libm::ldexp(libm::rint(libm::ldexp(x, -unit)), unit);
    }
    if !rounded.is_finite() || exponent_bits >= own_exponent.into() {
        return rounded;
    }
    match (libm::frexp(rounded).1 - 1, least_normal(exponent_bits.max(1) as u32)) {
        (exponent, least) if rounded == 0.0 || exponent < least => 0f64.copysign(x),
        (exponent, least) if exponent > 1 - least => f64::INFINITY.copysign(x),
        _ => rounded,
    }
}

/// In one of the two orders that have a place for NaN.
fn compare(p: &Point) -> Scalar {
    let order = if p.attrs.text("compare_type") == "TOTALORDER" { total_order(p.x, p.y) } else { weak_order(p.x, p.y) };
    Bool(match p.attrs.text("comparison_direction") {
        "EQ" => order.is_eq(),
        "NE" => order.is_ne(),
        "GE" => order.is_ge(),
        "GT" => order.is_gt(),
        "LE" => order.is_le(),
        _ => order.is_lt(),
    })
}

/// The map that a pointwise op of StableHLO or CHLO is. `operand` is the first one's dtype.
pub fn map_of(op: &'static OpDef, attrs: &Attrs, operand: DType, result: DType) -> Option<Map> {
    let own = op.function.as_ref().filter(|_| matches!(op.meaning, Meaning::Lowered))?;
    let function = match (op.short_name(), operand) {
        ("compare", _) if !attrs.text("compare_type").ends_with("ORDER") => match attrs.text("comparison_direction") {
            "EQ" => &functions::EQUAL,
            "NE" => &functions::NOT_EQUAL,
            "GE" => &functions::GREATER_EQUAL,
            "GT" => &functions::GREATER,
            "LE" => &functions::LESS_EQUAL,
            _ => &functions::LESS,
        },
        ("and", DType::Bool) => &functions::AND,
        ("or", DType::Bool) => &functions::OR,
        ("not", DType::Bool) => &functions::NOT,
        ("convert", _) if operand.is_complex() && result == DType::Bool => &REAL_PART_IS_TRUE,
        _ => own,
    };
    let attrs = if function.name == op.name { attrs.clone() } else { Attrs::new() };
    Some(Map { function, dtype: Some(result), attrs })
}

fn lower(op: &mut Lowering) -> Lowered {
    let map = map_of(op.signature.op, &op.signature.attrs, op.signature.dtype(0), op.dtype());
    op.as_primitive(Primitive::Map(map.ok_or_else(|| op.signature.fault("is not pointwise"))?))
}

fn alike_types(site: &Signature) -> Types {
    let common = site.one_type(0..site.operands.len())?;
    site.require_dtype(0, site.op.dtypes)?;
    Ok(vec![common.with_dtype(site.op.function.map_or(common.dtype, |function| (function.result)(common.dtype)))])
}

fn compare_types(site: &Signature) -> Types {
    Ok(vec![site.one_type(0..2)?.with_dtype(DType::Bool)])
}

/// `ty`, with what an operand that must be a scalar or have its shape adds to it.
fn scalar_or_alike(site: &Signature, operand: usize, ty: TensorType) -> OpResult<TensorType> {
    let given = site.ty(operand);
    let (wanted, got) = (ty.shape_in_words(), given.shape_in_words());
    let complaint = || site.fault(format!("needs operand {operand} to be a scalar or {wanted}, but it is {got}"));
    if given.rank() == Some(0) { Ok(ty) } else { ty.merge(&given.with_dtype(ty.dtype)).ok_or_else(complaint) }
}

fn select_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::BOOL)?;
    Ok(vec![scalar_or_alike(site, 0, site.one_type(1..3)?)?])
}

fn clamp_types(site: &Signature) -> Types {
    [0, 2].into_iter().try_for_each(|bound| site.require_dtype(bound, DTypes::of(&[site.dtype(1)])))?;
    Ok(vec![scalar_or_alike(site, 2, scalar_or_alike(site, 0, site.ty(1).clone())?)?])
}

fn convert_types(site: &Signature) -> Types {
    Ok(vec![site.ty(0).with_dtype(site.stated(0)?.dtype)])
}

fn precision_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::FLOAT)?;
    site.attr_ints("exponent_bits", 1, 1)?;
    site.attr_ints("mantissa_bits", 1, 0)?;
    Ok(vec![site.ty(0).clone()])
}

/// A bool is one bit.
fn width(dtype: DType) -> usize {
    if dtype == DType::Bool { 1 } else { dtype.bits() as usize }
}

fn bitcast_types(site: &Signature) -> Types {
    let (from, to, mut dims) = (site.dtype(0), site.stated(0)?.dtype, site.known_dims(0).to_vec());
    site.require(from.is_complex() == to.is_complex(), || format!("cannot read {from} as {to}"))?;
    if width(to) < width(from) {
        dims.push(Some(width(from) / width(to)));
    } else if width(to) > width(from) {
        let parts = width(to) / width(from);
        let fits = dims.pop().is_some_and(|last| last.is_none_or(|last| last == parts));
        site.require(fits, || format!("needs a last axis of size {parts} to make {to} from {from}"))?;
    }
    Ok(vec![shaped(site, dims)?[0].with_dtype(to)])
}

fn lower_bitcast(op: &mut Lowering) -> Lowered {
    let elements = Reach::Batched(op.shape().len().min(op.shapes[0].len()));
    // As in JAX, no gradient passes.
    let algorithm = Algorithm::new(op, bitcast).derivative(|g| g.x().zeros(&g.x().shape()));
    algorithm.reaching(vec![elements]).emit_one(0, &op.operands).into_result()
}

/// The least significant part comes first.
fn bitcast(run: &Call) -> OpResult<Vec<Tensor>> {
    let (x, to) = (&run.inputs[0], run.outputs[0].0);
    let mut bytes = x.to_packed_bytes();
    if x.dtype() == DType::Bool {
        bytes = bytes.chunks(8).map(|bits| bits.iter().rfold(0, |byte, bit| byte << 1 | bit)).collect();
    }
    if to == DType::Bool {
        return run.fill(|at| Bool(bytes[at / 8] >> (at % 8) & 1 == 1));
    }
    Ok(vec![Tensor::from_packed_bytes(to, run.shape(), &bytes)?])
}
