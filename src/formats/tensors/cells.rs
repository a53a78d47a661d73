//! The numbers found in a text, kept as their places until the dtype is known.

use std::borrow::Cow;

use super::number;
use crate::diagnostic::{Diagnostic, Span};
use crate::limits::MAX_UNPACKED_BYTES;
use crate::tensor::{DType, Scalar, Tensor, shape};

/// After this many faulty values, more would tell the user nothing.
const MOST_REPORTED: usize = 20;

/// Rewrites a word of a regional style, such as `1.234,5`, as a plain number.
pub type Respell = fn(&str) -> Cow<'_, str>;

pub struct Cells<'t> {
    text: &'t str,
    /// Texts are far below 4 GiB, and there may be millions of cells.
    places: Vec<(u32, u32)>,
    respell: Respell,
}

impl<'t> Cells<'t> {
    /// The place of one value, in a vector that has just doubled.
    pub const TOKEN_BYTES: u64 = 16;

    pub fn new(text: &'t str) -> Self {
        Cells::respelt(text, |word| Cow::Borrowed(word))
    }

    pub fn respelt(text: &'t str, respell: Respell) -> Self {
        Cells { text, places: Vec::new(), respell }
    }

    pub fn push(&mut self, span: Span) {
        self.places.push((span.start as u32, span.end as u32));
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Without a dtype, takes the first that suits every value.
    pub fn tensor(
        &self,
        shape: &[usize],
        dtype: Option<DType>,
        notes: &mut Vec<String>,
    ) -> Result<Tensor, Vec<Diagnostic>> {
        let dtype = dtype.unwrap_or_else(|| self.suitable_dtype(notes));
        // One value may stand for all, as in `tf.constant(7, shape=[2, 3])`.
        if self.len() == 1 {
            return Ok(filled(dtype, shape, self.value(0, dtype)?)?);
        }
        Tensor::try_from_fn(dtype, shape, |at| self.value(at, dtype)).map_err(|first| {
            let faults = (0..self.len()).filter_map(|at| self.value(at, dtype).err()).take(MOST_REPORTED);
            if first.span.is_some() { faults.collect() } else { vec![first] }
        })
    }

    fn span(&self, at: usize) -> Span {
        Span::new(self.places[at].0 as usize, self.places[at].1 as usize)
    }

    fn value(&self, at: usize, dtype: DType) -> Result<Scalar, Diagnostic> {
        let written = &self.text[self.span(at).range()];
        let fault = |rest: &str| Diagnostic::at(self.span(at), format!("{} {rest}", excerpt(written)));
        let word = (self.respell)(written);
        let value = number::parse(&word).ok_or_else(|| not_a_number(written, self.span(at)))?;
        if value.as_complex().is_infinite() && number::overflowed(&word) {
            return Err(fault("is too large for any dtype. Write inf if that is what you mean."));
        }
        number::check_fit(value, dtype).map_err(|rest| fault(&rest))?;
        match value {
            Scalar::Int(0) if word.starts_with(number::is_minus) => Ok(Scalar::Float(-0.0)),
            Scalar::Float(x) if dtype.is_integer() && x.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64 => {
                Err(fault("is written as a float, which loses digits at this size. Write it as a whole number."))
            }
            _ => Ok(value),
        }
    }

    fn suitable_dtype(&self, notes: &mut Vec<String>) -> DType {
        let (mut dtype, mut passes_float32) = (if self.len() == 0 { DType::Float32 } else { DType::Bool }, false);
        let values = (0..self.len()).filter_map(|at| number::parse(&(self.respell)(&self.text[self.span(at).range()])));
        for value in values {
            dtype = dtype.max(match value {
                Scalar::Bool(_) => DType::Bool,
                Scalar::Int(n) if i32::try_from(n).is_ok() => DType::Int32,
                Scalar::Int(n) if i64::try_from(n).is_ok() => DType::Int64,
                Scalar::Int(_) | Scalar::Float(_) => DType::Float32,
                Scalar::Complex(_) => DType::Complex64,
            });
            passes_float32 |= dtype.is_inexact() && number::check_fit(value, DType::Complex64).is_err();
        }
        if passes_float32 {
            let wide = if dtype.is_complex() { DType::Complex128 } else { DType::Float64 };
            notes.push(format!("Read as {wide}, because a value is too large for {dtype}."));
            return wide;
        }
        dtype
    }
}

/// A tensor with one value everywhere.
pub fn filled(dtype: DType, shape: &[usize], value: Scalar) -> Result<Tensor, Diagnostic> {
    repeating(dtype, shape, vec![value])
}

/// A few bytes can ask for such a tensor, so its size has a limit of its own.
fn repeating(dtype: DType, shape: &[usize], given: Vec<Scalar>) -> Result<Tensor, Diagnostic> {
    if shape::checked_len(dtype, shape)? as u64 * dtype.bytes() as u64 > MAX_UNPACKED_BYTES {
        let (shape, limit) = (shape::bracketed(shape), MAX_UNPACKED_BYTES >> 30);
        return Err(Diagnostic::new(format!("Filling the shape {shape} would pass the limit of {limit} GiB.")));
    }
    Tensor::repeating(dtype, shape, given)
}

/// Changes a tensor's dtype, and refuses a value that would change by more than rounding.
pub fn convert(tensor: &Tensor, dtype: DType) -> Result<Tensor, Diagnostic> {
    let checked = |at| {
        number::check_fit(tensor.get(at), dtype).map(|()| tensor.get(at)).map_err(|rest| {
            let cell = shape::cell_name(" at ", tensor.shape(), at);
            let place = if tensor.rank() == 0 { "" } else { &cell };
            Diagnostic::new(format!("The value {}{place} {rest}", tensor.show(at)))
        })
    };
    match tensor.given() {
        Some(given) => repeating(dtype, tensor.shape(), (0..given).map(checked).collect::<Result<_, _>>()?),
        None => Tensor::try_from_fn(dtype, tensor.shape(), checked),
    }
}

pub fn is_missing(word: &str) -> bool {
    matches!(word, "" | "None" | "null" | "NULL" | "NA" | "N/A" | "n/a" | "<NA>" | "#N/A" | "-" | "?")
}

fn not_a_number(word: &str, span: Span) -> Diagnostic {
    let message = match word {
        "..." | "…" => ELIDED.to_owned(),
        "" => "This cell is empty. Fill it in, or write NaN for a missing value.".to_owned(),
        _ if is_missing(word) => {
            format!("`{word}` is not a number. Write NaN for a missing value.")
        }
        _ => format!("`{}` is not a number. Write values such as 3, -0.5, 1e-3, inf, NaN or true.", excerpt(word)),
    };
    Diagnostic::at(span, message)
}

pub const ELIDED: &str = "This printout leaves values out at `...`. Print it whole with `print(x.tolist())` \
    (`x.numpy().tolist()` in TensorFlow), or save it with `np.save` and open the file.";

/// The start of a word or a line, short enough for a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 40;
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = chars.by_ref().take(LONGEST).collect();
    if chars.next().is_some() { start + "…" } else { start }
}
