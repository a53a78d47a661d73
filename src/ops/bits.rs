//! How one element is stored.

use stepfold_base::picture::BitField;
pub use stepfold_base::picture::StoredWord;

use super::orders::Exact;
use stepfold_tensor::{DType, FloatFormat, Scalar};

pub fn stored_words(value: Scalar, dtype: DType) -> Vec<StoredWord> {
    match value {
        Scalar::Complex(z) => [("real part", z.re), ("imaginary part", z.im)]
            .map(|(part, x)| StoredWord { part: Some(part.to_owned()), ..word(Scalar::Float(x), dtype.real()) })
            .into(),
        _ => vec![word(value, dtype)],
    }
}

/// Machines differ in the sign and payload of a NaN, so every NaN is shown as the usual quiet one.
fn shown_bits(value: Scalar, dtype: DType) -> u128 {
    if value.is_nan() { Scalar::Float(f64::NAN) } else { value }.to_bits(dtype)
}

/// The parts of a real value, from the highest bit down.
pub fn bit_fields(value: Scalar, dtype: DType) -> Vec<BitField> {
    let (bits, width) = (shown_bits(value, dtype), dtype.bits());
    let field = |name: &str, top: u32, count: u32, meaning: String| BitField {
        name: name.to_owned(),
        bits: format!("{:01$b}", (bits >> (top - count)) & ((1 << count) - 1), count as usize),
        meaning,
    };
    let is_negative = bits >> (width - 1) == 1;
    match dtype.float_format() {
        Some(format) if !format.is_signed() => vec![field("exponent", width, width, float_meanings(bits, format).0)],
        Some(format @ FloatFormat { exponent_bits, fraction_bits, .. }) => {
            let (exponent, fraction) = float_meanings(bits, format);
            vec![
                field("sign", width, 1, if is_negative { "−" } else { "+" }.to_owned()),
                field("exponent", width - 1, exponent_bits, exponent),
                field("fraction", fraction_bits, fraction_bits, fraction),
            ]
        }
        None if dtype.is_integer() && !dtype.is_unsigned() => {
            let weight = -i128::from(is_negative) << (width - 1);
            let rest = value.as_int() - weight;
            vec![field("sign", width, 1, weight.to_string()), field("value", width - 1, width - 1, format!("+ {rest}"))]
        }
        None => vec![field("value", width, width, value.show(dtype))],
    }
}

fn word(value: Scalar, dtype: DType) -> StoredWord {
    const DIGITS_SHOWN: usize = 60;
    let (bits, width) = (shown_bits(value, dtype), dtype.bits());
    let is_number = dtype.is_float() && value.is_finite();
    let shown = |neighbour: Option<Scalar>| neighbour.map_or("none".to_owned(), |x| x.show(dtype));
    StoredWord {
        part: None,
        hex: format!("0x{bits:00$X}", width as usize / 4),
        fields: bit_fields(value, dtype),
        exactly: if is_number && value.as_bool() { Exact::of(value).decimal(DIGITS_SHOWN) } else { value.show(dtype) },
        neighbours: is_number.then(|| neighbours(value, dtype)).map(|(below, above)| (shown(below), shown(above))),
    }
}

/// What the exponent and the fraction of a float say.
fn float_meanings(bits: u128, format: FloatFormat) -> (String, String) {
    let value = format.decode(bits as u64);
    let exponent = (bits >> format.fraction_bits) as i32 & ((1 << format.exponent_bits) - 1);
    let fraction = libm::ldexp((bits & ((1 << format.fraction_bits) - 1)) as f64, -(format.fraction_bits as i32));
    let words = |exponent: &str, fraction: &str| (exponent.to_owned(), fraction.to_owned());
    match exponent {
        _ if value.is_infinite() => words("all ones", "zero: infinity"),
        _ if value.is_nan() && format.has_infinity() => words("all ones", "not zero: NaN"),
        0 if value.is_nan() => words("all zeros", "zero, with the sign set: NaN"),
        _ if value.is_nan() && !format.is_signed() => words("all ones: NaN", ""),
        _ if value.is_nan() => words("all ones", "all ones: NaN"),
        _ if value == 0.0 => words("all zeros", "zero"),
        0 if format.is_signed() => (format!("subnormal: 2^{}", format.least_exponent()), format!("× {fraction:e}")),
        _ => (format!("2^{}", exponent - format.bias), format!("× {}", 1.0 + fraction)),
    }
}

/// The floats next below and next above a finite one, where the dtype has any.
pub(crate) fn neighbours(value: Scalar, dtype: DType) -> (Option<Scalar>, Option<Scalar>) {
    let (x, bits, sign_bit) = (value.as_f64(), value.to_bits(dtype), 1 << (dtype.bits() - 1));
    let (below, above) = match x {
        0.0 => (sign_bit | 1, 1),
        // In some dtypes the bits of -0 are a NaN.
        ..0.0 if bits == sign_bit | 1 => (bits + 1, Scalar::Float(-0.0).to_bits(dtype)),
        ..0.0 => (bits + 1, bits - 1),
        _ => (bits.wrapping_sub(1), bits + 1),
    };
    let float = |bits| Some(Scalar::from_bits(bits, dtype));
    (float(below).filter(|below| below.as_f64() < x), float(above).filter(|above| above.as_f64() > x))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(x: f64, dtype: DType) -> String {
        let word = stored_words(Scalar::Float(x).to(dtype), dtype).remove(0);
        let fields: Vec<String> =
            word.fields.iter().map(|field| format!("{} ({})", field.bits, field.meaning)).collect();
        format!("{} {} = {} {:?}", word.hex, fields.join(" "), word.exactly, word.neighbours)
    }

    #[test]
    fn fields_spell_the_value() {
        assert_eq!(
            described(0.1, DType::Float16),
            r#"0x2E66 0 (+) 01011 (2^-4) 1001100110 (× 1.599609375) = 0.0999755859375 Some(("0.0999", "0.10004"))"#
        );
        assert_eq!(described(-56.0, DType::Int8), "0xC8 1 (-128) 1001000 (+ 72) = -56 None");
        assert_eq!(
            described(f64::NEG_INFINITY, DType::BFloat16),
            "0xFF80 1 (−) 11111111 (all ones) 0000000 (zero: infinity) = -inf None"
        );
        assert!(described(16777216.0, DType::Float32).ends_with(r#"Some(("16777215", "16777218"))"#));
    }

    #[test]
    fn narrow_dtypes_have_their_own_ends() {
        assert_eq!(
            described(448.0, DType::Float8E4M3FN),
            r#"0x7E 0 (+) 1111 (2^8) 110 (× 1.75) = 448 Some(("416", "none"))"#
        );
        assert_eq!(
            described(1e3, DType::Float8E4M3FNUZ),
            "0x80 1 (−) 0000 (all zeros) 000 (zero, with the sign set: NaN) = NaN None"
        );
        assert_eq!(described(4.0, DType::Float8E8M0FNU), r#"0x81 10000001 (2^2) = 4 Some(("2", "8"))"#);
        assert_eq!(described(-6.0, DType::Float4E2M1FN), r#"0xF 1 (−) 11 (2^2) 1 (× 1.5) = -6 Some(("none", "-4"))"#);
        assert_eq!(described(-3.0, DType::Int4), "0xD 1 (-8) 101 (+ 5) = -3 None");
    }
}
