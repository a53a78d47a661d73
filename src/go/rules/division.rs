//! The constants that turn a division, or a test of divisibility, into a multiplication.

use super::numbers::low_bits;
use super::{HelperResult, field, record};
use stepfold_rules::{Fault, Helper, IntType, Value};

/// One helper for each width.
macro_rules! helpers {
    ($($name:literal => $function:ident,)* ; $($field:literal)*) => {
        &[$(
            Helper::new(concat!($name, "8"), 1, |_, a| $function(&a[0], 8)),
            Helper::new(concat!($name, "16"), 1, |_, a| $function(&a[0], 16)),
            Helper::new(concat!($name, "32"), 1, |_, a| $function(&a[0], 32)),
            Helper::new(concat!($name, "64"), 1, |_, a| $function(&a[0], 64)),
        )* $(
            Helper::new(concat!(".", $field), 1, |_, a| field(&a[0], $field)),
        )*]
    };
}

pub static HELPERS: &[Helper] = helpers! {
    "umagicOK" => suits_unsigned,
    "udivisibleOK" => suits_unsigned,
    "smagicOK" => suits_signed,
    "sdivisibleOK" => suits_signed,
    "umagic" => unsigned_reciprocal,
    "smagic" => signed_reciprocal,
    "udivisible" => unsigned_test,
    "sdivisible" => signed_test,
    ; "m" "s" "k" "a" "max"
};

fn suits_unsigned(divisor: &Value, bits: u32) -> HelperResult {
    Ok((low_bits(divisor, bits)?.count_ones() > 1).into())
}

fn suits_signed(divisor: &Value, bits: u32) -> HelperResult {
    Ok((divisor.as_int()? > 0 && low_bits(divisor, bits)?.count_ones() > 1).into())
}

fn checked(divisor: &Value, bits: u32) -> Result<u64, Fault> {
    let unsuited = || Fault::Invalid("the divisor is 0 or a power of two".to_owned());
    Some(low_bits(divisor, bits)?).filter(|divisor| divisor.count_ones() > 1).ok_or_else(unsuited)
}

/// 2^(bits + shift) / divisor, rounded up, less any bit above its width. The divisor never divides it.
fn reciprocal(divisor: u64, bits: u32, shift: u32) -> Value {
    let rounded_up = (u128::MAX >> (128 - bits - shift)) / u128::from(divisor) + 1;
    let multiplier = rounded_up as u64 & u64::MAX >> (64 - bits);
    record([("s", IntType::INT64.of(shift)), ("m", IntType::UINT64.of(multiplier))])
}

fn unsigned_reciprocal(divisor: &Value, bits: u32) -> HelperResult {
    checked(divisor, bits).map(|divisor| reciprocal(divisor, bits, divisor.ilog2() + 1))
}

fn signed_reciprocal(divisor: &Value, bits: u32) -> HelperResult {
    checked(divisor, bits).map(|divisor| reciprocal(divisor, bits, divisor.ilog2()))
}

/// `x` is a multiple of the divisor when `x * m + a`, rotated right by `k`, is at most `max`.
fn divisibility(divisor: u64, bits: u32, a: u64, max: u64) -> Value {
    let k = divisor.trailing_zeros();
    // The odd numbers form a group of order 2^63, so this power is the inverse.
    let (inverse, _) = (0..63)
        .fold((1u64, divisor >> k), |(product, power), _| (product.wrapping_mul(power), power.wrapping_mul(power)));
    let unsigned = |n: u64| IntType::UINT64.of(n);
    let m = inverse & u64::MAX >> (64 - bits);
    record([("k", IntType::INT64.of(k)), ("m", unsigned(m)), ("a", unsigned(a)), ("max", unsigned(max))])
}

fn unsigned_test(divisor: &Value, bits: u32) -> HelperResult {
    checked(divisor, bits).map(|divisor| divisibility(divisor, bits, 0, (u64::MAX >> (64 - bits)) / divisor))
}

fn signed_test(divisor: &Value, bits: u32) -> HelperResult {
    let divisor = checked(divisor, bits)?;
    let positive_multiples = (u64::MAX >> (65 - bits)) / divisor;
    Ok(divisibility(divisor, bits, positive_multiples << divisor.trailing_zeros(), 2 * positive_multiples))
}
