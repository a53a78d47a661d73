//! Helpers on numbers: ranges, bit counts, `math`, `math/bits` and `ValAndOff`.

use super::{HelperResult, VAL_AND_OFF, field, record};
use crate::ssa::GoType;
use stepfold_rules::operators::binary;
use stepfold_rules::{Fault, FloatType, Helper, IntType, Value};

#[rustfmt::skip]
pub static HELPERS: &[Helper] = &[
    Helper::new("is8Bit", 1, |_, a| fits_signed(a, 8)),
    Helper::new("is12Bit", 1, |_, a| fits_signed(a, 12)),
    Helper::new("is16Bit", 1, |_, a| fits_signed(a, 16)),
    Helper::new("is20Bit", 1, |_, a| fits_signed(a, 20)),
    Helper::new("is32Bit", 1, |_, a| fits_signed(a, 32)),
    Helper::new("validVal", 1, |_, a| fits_signed(a, 32)),
    Helper::new("isU8Bit", 1, |_, a| fits_unsigned(a, 8)),
    Helper::new("isU12Bit", 1, |_, a| fits_unsigned(a, 12)),
    Helper::new("isU16Bit", 1, |_, a| fits_unsigned(a, 16)),
    Helper::new("isU32Bit", 1, |_, a| fits_unsigned(a, 32)),
    Helper::new("isPowerOfTwo", 1, |_, a| is_power_of_two(a)),
    Helper::new("isUnsignedPowerOfTwo", 1, |_, a| is_power_of_two(a)),
    Helper::new("oneBit", 1, |_, a| Ok((own_bits(&a[0])?.count_ones() == 1).into())),
    Helper::new("uaddOvf", 2, |_, a| Ok(word(&a[0])?.checked_add(word(&a[1])?).is_none().into())),
    Helper::new("b2i", 1, |_, a| Ok(IntType::INT64.of(a[0].as_bool()?))),
    Helper::new("b2i32", 1, |_, a| Ok(IntType::INT32.of(a[0].as_bool()?))),
    Helper::new("min", 2, |_, a| pick(a, "<")),
    Helper::new("max", 2, |_, a| pick(a, ">")),
    Helper::new("rotateRight64", 2, |_, a| Ok(IntType::INT64.of(word(&a[0])?.rotate_right(word(&a[1])? as u32)))),

    Helper::new("log8", 1, |_, a| log(a, 8)),
    Helper::new("log16", 1, |_, a| log(a, 16)),
    Helper::new("log32", 1, |_, a| log(a, 32)),
    Helper::new("log64", 1, |_, a| log(a, 64)),
    Helper::new("log8u", 1, |_, a| log(a, 8)),
    Helper::new("log16u", 1, |_, a| log(a, 16)),
    Helper::new("log32u", 1, |_, a| log(a, 32)),
    Helper::new("log64u", 1, |_, a| log(a, 64)),
    Helper::new("ntz8", 1, |_, a| count(a, 8, |x| x.trailing_zeros().min(8))),
    Helper::new("ntz16", 1, |_, a| count(a, 16, |x| x.trailing_zeros().min(16))),
    Helper::new("ntz32", 1, |_, a| count(a, 32, |x| x.trailing_zeros().min(32))),
    Helper::new("ntz64", 1, |_, a| count(a, 64, u64::trailing_zeros)),
    Helper::new("nlz8", 1, |_, a| count(a, 8, |x| 8 - length(x))),
    Helper::new("nlz16", 1, |_, a| count(a, 16, |x| 16 - length(x))),
    Helper::new("nlz32", 1, |_, a| count(a, 32, |x| 32 - length(x))),
    Helper::new("nlz64", 1, |_, a| count(a, 64, u64::leading_zeros)),
    Helper::new("nto", 1, |_, a| Ok(IntType::INT64.of(word(&a[0])?.trailing_ones()))),
    Helper::new("bits.Len8", 1, |_, a| count(a, 8, length)),
    Helper::new("bits.Len16", 1, |_, a| count(a, 16, length)),
    Helper::new("bits.Len32", 1, |_, a| count(a, 32, length)),
    Helper::new("bits.Len64", 1, |_, a| count(a, 64, length)),
    Helper::new("bits.OnesCount8", 1, |_, a| count(a, 8, u64::count_ones)),
    Helper::new("bits.OnesCount16", 1, |_, a| count(a, 16, u64::count_ones)),
    Helper::new("bits.OnesCount32", 1, |_, a| count(a, 32, u64::count_ones)),
    Helper::new("bits.OnesCount64", 1, |_, a| count(a, 64, u64::count_ones)),
    Helper::new("bits.Reverse8", 1, |_, a| Ok(IntType::UINT8.of((word(&a[0])? as u8).reverse_bits()))),

    Helper::new("bitsAdd64", 3, |_, a| {
        let sum = a.iter().map(|n| word(n).map(i128::from)).sum::<Result<i128, _>>()?;
        Ok(record([("sum", IntType::INT64.of(sum)), ("carry", IntType::INT64.of(sum >> 64))]))
    }),
    Helper::new("bitsMulU32", 2, |_, a| wide_product(a, IntType::INT32)),
    Helper::new("bitsMulU64", 2, |_, a| wide_product(a, IntType::INT64)),
    Helper::new(".sum", 1, |_, a| field(&a[0], "sum")),
    Helper::new(".carry", 1, |_, a| field(&a[0], "carry")),
    Helper::new(".hi", 1, |_, a| field(&a[0], "hi")),
    Helper::new(".lo", 1, |_, a| field(&a[0], "lo")),

    Helper::new("math.Floor", 1, |_, a| float(a, libm::floor)),
    Helper::new("math.Ceil", 1, |_, a| float(a, libm::ceil)),
    Helper::new("math.Trunc", 1, |_, a| float(a, libm::trunc)),
    Helper::new("math.Round", 1, |_, a| float(a, libm::round)),
    Helper::new("math.RoundToEven", 1, |_, a| float(a, libm::rint)),
    Helper::new("math.Sqrt", 1, |_, a| float(a, libm::sqrt)),
    Helper::new("math.Abs", 1, |_, a| float(a, f64::abs)),
    Helper::new("math.Copysign", 2, |_, a| Ok(FloatType::Float64.of(a[0].as_float()?.copysign(a[1].as_float()?)))),
    Helper::new("math.Inf", 1, |_, a| Ok(FloatType::Float64.of(f64::INFINITY.copysign(a[0].as_int()? as f64)))),
    Helper::new("math.IsNaN", 1, |_, a| Ok(a[0].as_float()?.is_nan().into())),
    Helper::new("math.Signbit", 1, |_, a| Ok(a[0].as_float()?.is_sign_negative().into())),
    Helper::new("math.Float64bits", 1, |_, a| Ok(IntType::UINT64.of(a[0].as_float()?.to_bits()))),
    Helper::new("math.Float32bits", 1, |_, a| Ok(IntType::UINT32.of((a[0].as_float()? as f32).to_bits()))),
    Helper::new("math.Float64frombits", 1, |_, a| Ok(FloatType::Float64.of(f64::from_bits(word(&a[0])?)))),
    Helper::new("math.Float32frombits", 1, |_, a| Ok(FloatType::Float32.of(f32::from_bits(word(&a[0])? as u32).into()))),
    Helper::new("reciprocalExact32", 1, |_, a| has_exact_reciprocal(a, f32::MIN_POSITIVE.into())),
    Helper::new("reciprocalExact64", 1, |_, a| has_exact_reciprocal(a, f64::MIN_POSITIVE)),

    Helper::new("ValAndOff", 1, |_, a| Ok(VAL_AND_OFF.of(a[0].as_int()?))),
    Helper::new("makeValAndOff", 2, |_, a| Ok(val_and_off(a[0].as_i64()?, a[1].as_i64()?))),
    Helper::new(".Val", 1, |_, a| Ok(IntType::INT32.of(val(a)?))),
    Helper::new(".Val8", 1, |_, a| Ok(IntType::INT8.of(val(a)?))),
    Helper::new(".Val16", 1, |_, a| Ok(IntType::INT16.of(val(a)?))),
    Helper::new(".Val64", 1, |_, a| Ok(IntType::INT64.of(val(a)?))),
    Helper::new(".Off", 1, |_, a| Ok(IntType::INT32.of(off(a)?))),
    Helper::new(".Off64", 1, |_, a| Ok(IntType::INT64.of(off(a)?))),
    Helper::new(".canAdd32", 2, |_, a| Ok(moved_offset(a).is_ok().into())),
    Helper::new(".addOffset32", 2, |_, a| Ok(val_and_off(val(a)?, moved_offset(a)?.into()))),
];

/// `math.MaxInt32` and its like.
pub fn constant(name: &str) -> Option<Value> {
    let name = name.strip_prefix("math.")?;
    let range = |prefix| GoType::scalar(&name.strip_prefix(prefix)?.to_ascii_lowercase())?.dtype()?.integer_range();
    match name {
        "MaxFloat32" => Some(FloatType::Untyped.of(f32::MAX.into())),
        "MaxFloat64" => Some(FloatType::Untyped.of(f64::MAX)),
        _ => range("Min").map(|(least, _)| least).or(range("Max").map(|(_, most)| most)).map(Value::int),
    }
}

/// The low 64 bits, unsigned.
pub fn word(value: &Value) -> Result<u64, Fault> {
    value.as_int().map(|n| n as u64)
}

/// The low `bits` bits, unsigned.
pub fn low_bits(value: &Value, bits: u32) -> Result<u64, Fault> {
    Ok(word(value)? & u64::MAX >> (64 - bits))
}

fn own_bits(value: &Value) -> Result<u64, Fault> {
    low_bits(value, if let Value::Int(_, ty) = value { ty.bits.min(64).into() } else { 64 })
}

fn length(x: u64) -> u32 {
    64 - x.leading_zeros()
}

fn fits_signed(args: &[Value], bits: u32) -> HelperResult {
    Ok(matches!(args[0].as_int()? >> (bits - 1), 0 | -1).into())
}

fn fits_unsigned(args: &[Value], bits: u32) -> HelperResult {
    Ok((args[0].as_int()? >> bits == 0).into())
}

fn is_power_of_two(args: &[Value]) -> HelperResult {
    Ok(u128::try_from(args[0].as_int()?).is_ok_and(u128::is_power_of_two).into())
}

fn log(args: &[Value], bits: u32) -> HelperResult {
    Ok(IntType::INT64.of(i64::from(length(low_bits(&args[0], bits)?)) - 1))
}

fn count(args: &[Value], bits: u32, of: fn(u64) -> u32) -> HelperResult {
    Ok(IntType::INT.of(of(low_bits(&args[0], bits)?)))
}

/// The argument that is `order` the other, in the type of whichever has one.
fn pick(args: &[Value], order: &'static str) -> HelperResult {
    let second = binary(order, &args[1], &args[0])?.as_bool()?;
    Ok(match (&args[usize::from(second)], &args[usize::from(!second)]) {
        (Value::Int(n, own), Value::Int(_, other)) if own.is_untyped() => other.of(*n),
        (chosen, _) => chosen.clone(),
    })
}

fn wide_product(args: &[Value], half: IntType) -> HelperResult {
    let factor = |index: usize| low_bits(&args[index], half.bits.into()).map(u128::from);
    let product = factor(0)? * factor(1)?;
    Ok(record([("hi", half.of((product >> half.bits) as u64)), ("lo", half.of(product as u64))]))
}

fn float(args: &[Value], function: fn(f64) -> f64) -> HelperResult {
    Ok(FloatType::Float64.of(function(args[0].as_float()?)))
}

/// Whether it is a power of two, or minus one, and both it and its reciprocal are normal.
fn has_exact_reciprocal(args: &[Value], least_normal: f64) -> HelperResult {
    let size = args[0].as_float()?.abs();
    Ok((size.to_bits() << 12 == 0 && (least_normal..=1.0 / least_normal).contains(&size)).into())
}

fn val_and_off(val: i64, off: i64) -> Value {
    VAL_AND_OFF.of(val << 32 | i64::from(off as u32))
}

fn val(args: &[Value]) -> Result<i64, Fault> {
    Ok(args[0].as_i64()? >> 32)
}

fn off(args: &[Value]) -> Result<i32, Fault> {
    Ok(args[0].as_i64()? as i32)
}

fn moved_offset(args: &[Value]) -> Result<i32, Fault> {
    off(args)?
        .checked_add(args[1].as_i64()? as i32)
        .ok_or_else(|| Fault::Invalid("the offset passes 32 bits".to_owned()))
}
