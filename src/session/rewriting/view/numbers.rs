//! Values as text, in decimal, hex or bits.

use stepfold_go as go;
use stepfold_protocol::rewriting::Radix;
use stepfold_tensor::Tensor;

/// The start of a step's results, in each radix.
#[derive(Clone, Default)]
pub struct Previews([String; 3]);

impl Previews {
    pub fn of(results: &[Tensor]) -> Previews {
        let preview = |radix| clipped(&lists(results, radix, 8).join(", "), 80);
        Previews([Radix::Decimal, Radix::Hex, Radix::Bits].map(preview))
    }

    pub fn in_radix(&self, radix: Radix) -> &str {
        &self.0[radix as usize]
    }
}

pub fn element(tensor: &Tensor, at: usize, radix: Radix) -> String {
    let radix = match radix {
        Radix::Decimal => go::Radix::Decimal,
        Radix::Hex => go::Radix::Hex,
        Radix::Bits => go::Radix::Bits,
    };
    go::show_scalar(tensor.get(at), tensor.dtype(), radix)
}

/// Like [`element`], with a long fraction cut to four digits.
pub fn rounded(tensor: &Tensor, at: usize, radix: Radix) -> String {
    let (text, value) = (element(tensor, at, radix), tensor.get(at).as_f64());
    if radix != Radix::Decimal || !tensor.dtype().is_float() || text.len() <= 6 || !value.is_finite() {
        return text;
    }
    match value.abs() {
        0.01..1.0 => format!("{value:.3}"),
        size @ 1.0..10_000.0 => format!("{value:.*}", 3 - libm::log10(size) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// A nested list of at most `most` elements.
pub fn list(tensor: &Tensor, radix: Radix, most: usize) -> String {
    if radix == Radix::Decimal || tensor.is_empty() {
        return format!("{tensor:.most$}");
    }
    let elements: Vec<String> = (0..tensor.len().min(most)).map(|at| element(tensor, at, radix)).collect();
    let more = if tensor.len() > most { ", …" } else { "" };
    if tensor.rank() == 0 { elements.concat() } else { format!("[{}{more}]", elements.join(", ")) }
}

pub fn lists(tensors: &[Tensor], radix: Radix, most: usize) -> Vec<String> {
    tensors.iter().map(|tensor| list(tensor, radix, most)).collect()
}

/// `text`, cut to `most` characters.
pub fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use stepfold_tensor::DType;

    #[test]
    fn a_value_is_written_at_its_own_width() {
        let minus_two = Tensor::int_vector(DType::Int16, &[-2]);
        let written = [Radix::Decimal, Radix::Hex, Radix::Bits].map(|radix| element(&minus_two, 0, radix));
        assert_eq!(written, ["-2", "0xfffe", "11111111_11111110"]);
    }

    #[test]
    fn only_long_fractions_are_rounded() {
        let x = Tensor::from_vec(&[4], vec![0.25f32, -1.0 / 3.0, 123.45678, 1.2345678e-9]).unwrap();
        assert_eq!([0, 1, 2, 3].map(|at| rounded(&x, at, Radix::Decimal)), ["0.25", "-0.333", "123.5", "1.23e-9"]);
    }
}
