//! The ops that work on each element alone.

use std::cmp::Ordering;

use super::super::def::Elementwise;
use super::super::site::{Run, Site};
use super::super::tf::{VALUE, unchanged};
use super::super::{AttrSpec, Checked, DialectOp, Kind, Meaning};
use super::{Types, Values, int, kernel, shaped};
use stepfold_ops::{Attrs, Class, math};
use stepfold_tensor::Scalar::{Bool, Float, Int};
use stepfold_tensor::{Complex, DType, DTypes, Scalar, Tensor, TensorType};

const BITS: DTypes = DTypes::BOOL.or(DTypes::INTEGER);
const SIGNED: DTypes = DTypes::SIGNED.or(DTypes::INEXACT);
const WIDE_FLOAT: DTypes = DTypes::of(&[DType::Float32, DType::Float64]);

pub(in super::super) const COMPARISON: &[AttrSpec] = &[
    AttrSpec::new(
        "comparison_direction",
        Kind::Choice("comparison_direction", &["EQ", "NE", "GE", "GT", "LE", "LT"], None),
    ),
    AttrSpec::new(
        "compare_type",
        Kind::Choice(
            "comparison_type",
            &["NOTYPE", "FLOAT", "TOTALORDER", "WEAKORDER", "SIGNED", "UNSIGNED"],
            Some("NOTYPE"),
        ),
    ),
];

pub(in super::super) const fn elementwise(
    name: &'static str,
    operands: usize,
    help: &'static str,
    function: Elementwise,
) -> DialectOp {
    DialectOp::new(name, operands, help, Meaning::Elementwise(function)).class(Class::Pointwise)
}

/// A row of a table: the name, the dtypes, the function, perhaps the result's dtype, and the help.
macro_rules! each {
    ($name:literal, $dtypes:expr, |$($x:ident),+ $(; $dtype:ident)?| $value:expr, $help:literal) => {
        each!($name, $dtypes => |dtype| dtype, |$($x),+ $(; $dtype)?| $value, $help)
    };
    ($name:literal, $dtypes:expr => $result:expr, |$($x:ident),+ $(; $dtype:ident)?| $value:expr, $help:literal) => {
        elementwise($name, [$(stringify!($x)),+].len(), $help, Elementwise {
            dtypes: $dtypes,
            result: $result,
            apply: |operands, _dtype| {
                $(let $dtype = _dtype;)?
                let &[$($x),+] = operands else { return Scalar::Int(0) };
                $value
            },
        })
    };
}
pub(in super::super) use each;

#[rustfmt::skip]
pub(in super::super) static OPS: &[DialectOp] = &[
    DialectOp::new("stablehlo.constant", 0, "A tensor that the program spells out.", Meaning::Constant).attrs(VALUE),
    DialectOp::new("stablehlo.optimization_barrier", 0, "Hands on its operands. A compiler moves no work across it.", Meaning::Recipe(unchanged)).variadic(),
    each!("stablehlo.add", DTypes::ALL, |x, y| math::add(x, y), "Adds. For bools it is or.").commutative(),
    each!("stablehlo.subtract", DTypes::NUMBER, |x, y| math::sub(x, y), "Subtracts the second from the first."),
    each!("stablehlo.multiply", DTypes::ALL, |x, y| math::mul(x, y), "Multiplies. For bools it is and.").commutative(),
    each!("stablehlo.fma", DTypes::FLOAT, |a, b, c; dtype| fused_multiply_add([a, b, c], dtype), "a * b + c, rounded once."),
    each!("stablehlo.divide", DTypes::NUMBER, |x, y| math::div(x, y), "Divides. Integers round towards zero.").dividing(),
    each!("stablehlo.remainder", DTypes::REAL, |x, y| math::rem(x, y), "The remainder, with the sign of the first.").dividing(),
    each!("stablehlo.power", DTypes::NUMBER, |x, y| math::pow(x, y), "Raises the first to the power of the second.").saturating(),
    each!("stablehlo.maximum", DTypes::ALL, |x, y| math::maximum(x, y), "The larger of two. NaN wins.").commutative(),
    each!("stablehlo.minimum", DTypes::ALL, |x, y| math::minimum(x, y), "The smaller of two. NaN wins.").commutative(),
    each!("stablehlo.atan2", DTypes::INEXACT, |y, x| atan2(y, x), "The angle of the point (second, first)."),
    each!("stablehlo.and", BITS, |x, y| math::and(x, y), "And, bit by bit.").commutative(),
    each!("stablehlo.or", BITS, |x, y| math::or(x, y), "Or, bit by bit.").commutative(),
    each!("stablehlo.xor", BITS, |x, y| math::xor(x, y), "Exclusive or, bit by bit.").commutative(),
    each!("stablehlo.not", BITS, |x| math::not(x), "Flips each bit."),
    each!("stablehlo.shift_left", DTypes::INTEGER, |x, n; dtype| Int(x.as_int() << distance(n, dtype)), "Shifts bits up, and brings in zeros."),
    each!("stablehlo.shift_right_logical", DTypes::INTEGER, |x, n; dtype| Int((x.to_bits(dtype) >> distance(n, dtype)) as i128), "Shifts bits down, and brings in zeros."),
    each!("stablehlo.shift_right_arithmetic", DTypes::INTEGER, |x, n; dtype| Int(signed(x, dtype) >> distance(n, dtype)), "Shifts bits down, and copies the top bit."),
    each!("stablehlo.popcnt", DTypes::INTEGER, |x; dtype| Int(x.to_bits(dtype).count_ones().into()), "Counts the bits that are set."),
    each!("stablehlo.count_leading_zeros", DTypes::INTEGER, |x; dtype| Int((x.to_bits(dtype).leading_zeros() + dtype.bits() - 128).into()), "Counts the zeros above the highest set bit."),
    each!("stablehlo.negate", DTypes::NUMBER, |x| math::neg(x), "Flips the sign."),
    each!("stablehlo.abs", SIGNED => DType::real, |x| math::abs(x), "The magnitude."),
    each!("stablehlo.sign", SIGNED, |x| math::sign(x), "-1, 0 or 1. Zeros and NaN stay as they are."),
    each!("stablehlo.floor", DTypes::FLOAT, |x| math::floor(x), "Rounds down."),
    each!("stablehlo.ceil", DTypes::FLOAT, |x| math::ceil(x), "Rounds up."),
    each!("stablehlo.round_nearest_even", DTypes::FLOAT, |x| math::round_half_even(x), "Rounds, with halves to the even number."),
    each!("stablehlo.round_nearest_afz", DTypes::FLOAT, |x| math::round_half_away(x), "Rounds, with halves away from zero."),
    each!("stablehlo.square", DTypes::NUMBER, |x| square(x), "x times x."),
    each!("stablehlo.sqrt", DTypes::INEXACT, |x| math::sqrt(x), "The square root."),
    each!("stablehlo.rsqrt", DTypes::INEXACT, |x| math::rsqrt(x), "One over the square root."),
    each!("stablehlo.cbrt", DTypes::INEXACT, |x| cube_root(x), "The cube root."),
    each!("stablehlo.exponential", DTypes::INEXACT, |x| math::exp(x), "e to the power of x.").saturating(),
    each!("stablehlo.exponential_minus_one", DTypes::INEXACT, |x| math::expm1(x), "exp(x) - 1, accurate near 0.").saturating(),
    each!("stablehlo.log", DTypes::INEXACT, |x| math::log(x), "The natural logarithm."),
    each!("stablehlo.log_plus_one", DTypes::INEXACT, |x| math::log1p(x), "log(1 + x), accurate near 0."),
    each!("stablehlo.logistic", DTypes::INEXACT, |x| math::sigmoid(x), "1 / (1 + exp(-x)).").saturating(),
    each!("stablehlo.sine", DTypes::INEXACT, |x| math::sin(x), "The sine."),
    each!("stablehlo.cosine", DTypes::INEXACT, |x| math::cos(x), "The cosine."),
    each!("stablehlo.tan", DTypes::INEXACT, |x| math::tan(x), "The tangent."),
    each!("stablehlo.tanh", DTypes::INEXACT, |x| math::tanh(x), "The hyperbolic tangent.").saturating(),
    each!("stablehlo.is_finite", DTypes::FLOAT => |_| DType::Bool, |x| Bool(x.is_finite()), "Whether x is neither infinite nor NaN."),
    each!("stablehlo.real", DTypes::INEXACT => DType::real, |z| Float(z.as_f64()), "The real part."),
    each!("stablehlo.imag", DTypes::INEXACT => DType::real, |z| Float(z.as_complex().im), "The imaginary part."),
    each!("stablehlo.complex", WIDE_FLOAT => complex_of, |re, im| Scalar::Complex(Complex::new(re.as_f64(), im.as_f64())), "Joins a real and an imaginary part."),
    kernel("stablehlo.compare", 2, Class::Pointwise, "Compares two elements in the given direction.", (compare_types, each_element)).attrs(COMPARISON),
    kernel("stablehlo.select", 3, Class::Pointwise, "Takes the second where the first is true, and else the third.", (select_types, each_element)),
    kernel("stablehlo.clamp", 3, Class::Pointwise, "Holds the second between the first and the third.", (clamp_types, each_element)),
    kernel("stablehlo.convert", 1, Class::Pointwise, "Converts to the result's dtype.", (convert_types, each_element)),
    kernel("stablehlo.reduce_precision", 1, Class::Pointwise, "Rounds as a narrower float would, and keeps the dtype.", (precision_types, each_element))
        .attrs(&[int("exponent_bits"), int("mantissa_bits")]),
    kernel("stablehlo.bitcast_convert", 1, Class::Layout, "Reads the same bits as the result's dtype.", (bitcast_types, bitcast)),
];

fn complex_of(part: DType) -> DType {
    if part == DType::Float64 { DType::Complex128 } else { DType::Complex64 }
}

/// A negative distance counts as a huge one.
fn distance(n: Scalar, dtype: DType) -> u32 {
    n.to_bits(dtype).min(dtype.bits().into()) as u32
}

fn signed(x: Scalar, dtype: DType) -> i128 {
    let spare = 128 - dtype.bits();
    (x.to_bits(dtype) << spare) as i128 >> spare
}

/// The parts of a complex number are not squared one by one, since two overflows would cancel to NaN.
pub(in super::super) fn square(x: Scalar) -> Scalar {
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
pub(in super::super) fn total_order(x: Scalar, y: Scalar) -> Ordering {
    if let Float(x) = x { x.total_cmp(&y.as_f64()) } else { weak_order(x, y) }
}

/// The two zeros are equal. So are all NaNs, which come last.
fn weak_order(x: Scalar, y: Scalar) -> Ordering {
    math::order(x, y).unwrap_or_else(|| x.is_nan().cmp(&y.is_nan()))
}

/// The total order shows a NaN's sign, which for a NaN made from numbers would otherwise depend on the processor.
fn with_positive_new_nan(result: Scalar, operands: &[Scalar]) -> Scalar {
    match result {
        Float(x) if x.is_nan() && !operands.iter().any(|x| x.is_nan()) => Float(f64::NAN.abs()),
        _ => result,
    }
}

/// A complex number loses its imaginary part first, even on its way to a bool.
fn converted(x: Scalar, dtype: DType) -> Scalar {
    match x {
        Scalar::Complex(z) if !dtype.is_complex() => math::saturated(Float(z.re), dtype),
        _ => math::saturated(x, dtype),
    }
}

fn fused_multiply_add(operands: [Scalar; 3], dtype: DType) -> Scalar {
    let [a, b, c] = operands.map(Scalar::as_f64);
    Float(if dtype == DType::Float32 { libm::fmaf(a as f32, b as f32, c as f32).into() } else { libm::fma(a, b, c) })
}

fn with_precision(x: f64, exponent_bits: i64, mantissa_bits: i64, dtype: DType) -> f64 {
    let (own_exponent, own_mantissa) = dtype.float_fields().unwrap_or((11, 52));
    let least_normal = |bits: u32| 2 - (1 << (bits - 1));
    // Without a mantissa, the bits of a NaN are those of infinity.
    let mut rounded = if x.is_nan() && mantissa_bits == 0 { f64::INFINITY } else { x };
    if x.is_finite() && mantissa_bits < own_mantissa.into() {
        let unit = (libm::frexp(x).1 - 1).max(least_normal(own_exponent)) - mantissa_bits as i32;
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

pub type ScalarFunction = Box<dyn Fn(&[Scalar]) -> Scalar>;

/// What a pointwise op does to one element of each operand. `operand` is the first one's dtype.
pub fn scalar_function(op: &DialectOp, attrs: &Attrs, operand: DType, result: DType) -> Option<ScalarFunction> {
    if let Meaning::Elementwise(Elementwise { apply, .. }) = op.meaning {
        return Some(Box::new(move |x| with_positive_new_nan(apply(x, operand), x).to(result)));
    }
    Some(match op.name {
        "stablehlo.select" => Box::new(|x| if x[0].as_bool() { x[1] } else { x[2] }),
        "stablehlo.clamp" => Box::new(|x| math::minimum(math::maximum(x[1], x[0]), x[2])),
        "stablehlo.convert" => Box::new(move |x| converted(x[0], result).to(result)),
        "stablehlo.reduce_precision" => {
            let (exponent, mantissa) = (attrs.int("exponent_bits"), attrs.int("mantissa_bits").max(0));
            Box::new(move |x| Float(with_precision(x[0].as_f64(), exponent, mantissa, operand)).to(result))
        }
        "stablehlo.compare" => {
            let holds: fn(Option<Ordering>) -> bool = match attrs.text("comparison_direction") {
                "EQ" => |order| order == Some(Ordering::Equal),
                "NE" => |order| order != Some(Ordering::Equal),
                "GE" => |order| order.is_some_and(Ordering::is_ge),
                "GT" => |order| order.is_some_and(Ordering::is_gt),
                "LE" => |order| order.is_some_and(Ordering::is_le),
                _ => |order| order.is_some_and(Ordering::is_lt),
            };
            let order: fn(Scalar, Scalar) -> Option<Ordering> = match attrs.text("compare_type") {
                "TOTALORDER" => |x, y| Some(total_order(x, y)),
                "WEAKORDER" => |x, y| Some(weak_order(x, y)),
                _ => math::order,
            };
            Box::new(move |x| Bool(holds(order(x[0], x[1]))))
        }
        _ => return None,
    })
}

/// A scalar operand serves every element.
pub(in super::super) fn each_element(run: &mut Run) -> Values {
    let function = scalar_function(run.site.op, run.site.attrs, run.inputs[0].dtype(), run.outputs[0].0);
    let function = function.ok_or_else(|| run.site.fault("is not pointwise"))?;
    let mut elements = vec![Int(0); run.inputs.len()];
    run.fill(|at| {
        for (element, input) in elements.iter_mut().zip(run.inputs) {
            *element = input.get(if input.rank() == 0 { 0 } else { at });
        }
        function(&elements)
    })
}

fn compare_types(site: &Site) -> Types {
    Ok(vec![site.common_type(0..2)?.with_dtype(DType::Bool)])
}

/// `ty`, with what an operand that must be a scalar or have its shape adds to it.
fn scalar_or_alike(site: &Site, operand: usize, ty: TensorType) -> Checked<TensorType> {
    let given = site.ty(operand);
    let (wanted, got) = (ty.shape_in_words(), given.shape_in_words());
    let complaint = || site.fault(format!("needs operand {operand} to be a scalar or {wanted}, but it is {got}"));
    if given.rank() == Some(0) { Ok(ty) } else { ty.merge(&given.with_dtype(ty.dtype)).ok_or_else(complaint) }
}

fn select_types(site: &Site) -> Types {
    site.require_dtype(0, DTypes::BOOL)?;
    Ok(vec![scalar_or_alike(site, 0, site.common_type(1..3)?)?])
}

fn clamp_types(site: &Site) -> Types {
    [0, 2].into_iter().try_for_each(|bound| site.require_dtype(bound, DTypes::of(&[site.dtype(1)])))?;
    Ok(vec![scalar_or_alike(site, 2, scalar_or_alike(site, 0, site.ty(1).clone())?)?])
}

fn convert_types(site: &Site) -> Types {
    Ok(vec![site.ty(0).with_dtype(site.stated(0)?.dtype)])
}

fn precision_types(site: &Site) -> Types {
    site.require_dtype(0, DTypes::FLOAT)?;
    site.sizes("exponent_bits", 1, 1)?;
    site.sizes("mantissa_bits", 1, 0)?;
    Ok(vec![site.ty(0).clone()])
}

/// A bool is one bit.
fn width(dtype: DType) -> usize {
    if dtype == DType::Bool { 1 } else { dtype.bits() as usize }
}

fn bitcast_types(site: &Site) -> Types {
    let (from, to, mut dims) = (site.dtype(0), site.stated(0)?.dtype, site.dims(0).to_vec());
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

/// The least significant part comes first.
fn bitcast(run: &mut Run) -> Values {
    let (x, to) = (&run.inputs[0], run.outputs[0].0);
    let mut bytes = x.to_le_bytes();
    if x.dtype() == DType::Bool {
        bytes = bytes.chunks(8).map(|bits| bits.iter().rfold(0, |byte, bit| byte << 1 | bit)).collect();
    }
    if to == DType::Bool {
        return run.fill(|at| Bool(bytes[at / 8] >> (at % 8) & 1 == 1));
    }
    Ok(vec![Tensor::from_le_bytes(to, run.shape(), &bytes)?])
}
