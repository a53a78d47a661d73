//! How one element is stored.

use stepfold_base::picture::BitField;
pub use stepfold_base::picture::StoredWord;

use super::orders::Exact;
use stepfold_tensor::{DType, Scalar};

pub fn stored_words(value: Scalar, dtype: DType) -> Vec<StoredWord> {
    match value {
        Scalar::Complex(z) => [("real part", z.re), ("imaginary part", z.im)]
            .map(|(part, x)| StoredWord { part: Some(part.to_owned()), ..word(Scalar::Float(x), dtype.real()) })
            .into(),
        _ => vec![word(value, dtype)],
    }
}

fn word(value: Scalar, dtype: DType) -> StoredWord {
    const DIGITS_SHOWN: usize = 60;
    // Machines differ in the sign and payload of a NaN, so every NaN is shown as the usual quiet one.
    let value = if value.is_nan() { Scalar::Float(f64::NAN) } else { value };
    let (bits, width) = (value.to_bits(dtype), dtype.bits());
    let field = |name: &str, top: u32, count: u32, meaning: String| BitField {
        name: name.to_owned(),
        bits: format!("{:01$b}", (bits >> (top - count)) & ((1 << count) - 1), count as usize),
        meaning,
    };
    let is_negative = bits >> (width - 1) == 1;
    let fields = match dtype.float_fields() {
        Some((exponent_bits, fraction_bits)) => {
            let (exponent, fraction) = float_meanings(bits, exponent_bits, fraction_bits);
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
    };
    let is_number = dtype.is_float() && value.is_finite();
    StoredWord {
        part: None,
        hex: format!("0x{bits:00$X}", width as usize / 4),
        fields,
        exactly: if is_number && value.as_bool() { Exact::of(value).decimal(DIGITS_SHOWN) } else { value.show(dtype) },
        neighbours: is_number.then(|| neighbours(value, dtype)),
    }
}

fn float_meanings(bits: u128, exponent_bits: u32, fraction_bits: u32) -> (String, String) {
    let (all_ones, fraction) = ((1 << exponent_bits) - 1, bits & ((1 << fraction_bits) - 1));
    let (exponent, bias) = ((bits >> fraction_bits) as i32 & all_ones, all_ones / 2);
    let significand = |whole: f64| whole + libm::ldexp(fraction as f64, -(fraction_bits as i32));
    match (exponent, fraction) {
        (0, 0) => ("all zeros".to_owned(), "zero".to_owned()),
        (0, _) => (format!("subnormal: 2^{}", 1 - bias), format!("× {:e}", significand(0.0))),
        (_, 0) if exponent == all_ones => ("all ones".to_owned(), "zero: infinity".to_owned()),
        _ if exponent == all_ones => ("all ones".to_owned(), "not zero: NaN".to_owned()),
        _ => (format!("2^{}", exponent - bias), format!("× {}", significand(1.0))),
    }
}

fn neighbours(value: Scalar, dtype: DType) -> (String, String) {
    let (bits, sign_bit) = (value.to_bits(dtype), 1 << (dtype.bits() - 1));
    let (below, above) = match value.as_f64() {
        0.0 => (sign_bit | 1, 1),
        ..0.0 => (bits + 1, bits - 1),
        _ => (bits - 1, bits + 1),
    };
    (Scalar::from_bits(below, dtype).show(dtype), Scalar::from_bits(above, dtype).show(dtype))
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
}
