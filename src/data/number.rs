//! One number, in any spelling that a language or a spreadsheet gives it.

use std::borrow::Cow;

use stepfold_tensor::{Complex, DType, FloatFormat, Scalar};

/// The value of a word such as `-3`, `1.5e-3f`, `True`, `np.inf`, `0xFF`, `1_000` or `1.5 +2.j`.
pub fn parse(word: &str) -> Option<Scalar> {
    real(word).or_else(|| {
        let word = plain(word);
        real(&word).or_else(|| named(&word)).or_else(|| c_literal(&word)).or_else(|| complex(&word))
    })
}

/// Whether a word that [`parse`] reads as an infinity is a finite number too large for float64.
pub fn overflowed(word: &str) -> bool {
    !word.to_ascii_lowercase().contains("inf") && !word.contains('∞')
}

pub fn is_minus(c: char) -> bool {
    matches!(c, '-' | '\u{2010}'..='\u{2013}' | '−')
}

/// Whether `value` keeps its meaning in `dtype`, rounding aside. If not, how the sentence about it goes on.
pub fn check_fit(value: Scalar, dtype: DType) -> Result<(), String> {
    if !dtype.is_complex() && value.as_complex().im != 0.0 {
        return Err(format!("is complex, and {dtype} is not. Choose complex64."));
    }
    let Some((low, high)) = dtype.integer_range() else {
        if let Some(format) = dtype.float_format().filter(|_| dtype.is_narrow()) {
            return check_narrow_fit(value.as_f64(), dtype, format);
        }
        let overflows = value.is_finite() && !value.to(dtype).is_finite();
        let remedy = if value.to(DType::Complex64).is_finite() { "a wider dtype" } else { "a 64-bit dtype" };
        return if overflows {
            Err(format!("is too large for {dtype}. Choose {remedy}, or write inf."))
        } else {
            Ok(())
        };
    };
    let is_whole = value.as_f64().fract() == 0.0;
    match dtype {
        _ if is_whole && (low..=high).contains(&value.as_int()) => Ok(()),
        DType::Bool => Err("is not a bool. Write true or false, or choose a dtype for numbers.".to_owned()),
        _ if !is_whole => Err(format!("is not a whole number, so {dtype} cannot hold it. Choose a float dtype.")),
        _ => Err(format!("does not fit in {dtype}, which holds {low} to {high}. Change it, or choose another dtype.")),
    }
}

/// A narrow float may lack the infinities, NaN, zero or a sign.
fn check_narrow_fit(x: f64, dtype: DType, format: FloatFormat) -> Result<(), String> {
    // Without a NaN, whatever is too large would pass as the greatest value.
    let is_kept = if format.has_nan() { Scalar::Float(x).to(dtype).is_finite() } else { x.abs() <= format.greatest() };
    if is_kept || (x.is_nan() && format.has_nan()) || (x.is_infinite() && format.has_infinity()) {
        return Ok(());
    }
    let (least, greatest) = Scalar::finite_range(dtype);
    let (least, greatest) = (least.show(dtype), greatest.show(dtype));
    Err(format!("does not fit in {dtype}, which holds {least} to {greatest}. Change it, or choose a wider dtype."))
}

fn real(word: &str) -> Option<Scalar> {
    word.parse().map(Scalar::Int).ok().or_else(|| word.parse().map(Scalar::Float).ok())
}

/// Without padding and digit separators, and with an ASCII minus.
fn plain(word: &str) -> Cow<'_, str> {
    if word.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'_') {
        return Cow::Borrowed(word);
    }
    let chars: Vec<char> = word.trim().chars().map(|c| if is_minus(c) { '-' } else { c }).collect();
    let mut text = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let next = || chars[at + 1..].iter().find(|c| !c.is_whitespace());
        let is_padding = match c {
            '_' => text.ends_with(|c: char| c.is_ascii_digit()) && next().is_some_and(char::is_ascii_digit),
            _ if c.is_whitespace() && text.ends_with(['+', '-']) => true,
            _ if c.is_whitespace() && !text.ends_with(char::is_whitespace) => matches!(next(), Some('+' | '-')),
            _ => false,
        };
        if !is_padding {
            text.push(c);
        }
    }
    Cow::Owned(text)
}

fn split_sign(word: &str) -> (bool, &str) {
    word.strip_prefix('-').map_or((false, word.strip_prefix('+').unwrap_or(word)), |rest| (true, rest))
}

fn named(word: &str) -> Option<Scalar> {
    const MODULES: [&str; 7] = ["np.", "numpy.", "jnp.", "math.", "torch.", "tf.", "Number."];
    let (negative, name) = split_sign(word);
    let name = MODULES.iter().find_map(|module| name.strip_prefix(module)).unwrap_or(name);
    let value = match name.to_ascii_lowercase().as_str() {
        "true" | "true_" if !negative => return Some(Scalar::Bool(true)),
        "false" | "false_" if !negative => return Some(Scalar::Bool(false)),
        "inf" | "infinity" | "∞" => f64::INFINITY,
        "nan" => f64::NAN,
        _ => return None,
    };
    Some(Scalar::Float(if negative { -value } else { value }))
}

/// Hexadecimal and binary integers, and the suffixes of `1.5f` and `7UL`.
fn c_literal(word: &str) -> Option<Scalar> {
    let (negative, body) = split_sign(word);
    let digits = body.trim_end_matches(['u', 'U', 'l', 'L']);
    let (radix, digits) = match digits.get(..2) {
        Some("0x" | "0X") => (16, &digits[2..]),
        Some("0b" | "0B") => (2, &digits[2..]),
        _ => (10, digits),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(n) if !digits.starts_with('+') => Some(Scalar::Int(if negative { -i128::from(n) } else { n.into() })),
        _ => word.strip_suffix(['f', 'F', 'L'])?.parse().ok().filter(|x: &f64| x.is_finite()).map(Scalar::Float),
    }
}

fn complex(word: &str) -> Option<Scalar> {
    let word = word.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(word);
    let body = word.strip_suffix("im").or_else(|| word.strip_suffix(['j', 'J', 'i']))?;
    let sign = body.rmatch_indices(['+', '-']).find(|&(at, _)| at > 0 && !body[..at].ends_with(['e', 'E']));
    let (re, im) = sign.map_or(("0", body), |(at, _)| body.split_at(at));
    Some(Scalar::Complex(Complex::new(re.parse().ok()?, im.parse().ok()?)))
}
