//! The numbers found in a text, kept as their places until the dtype is known.

use super::{Claim, Reading, number};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::MAX_UNPACKED_BYTES;
use stepfold_tensor::{DType, Scalar, Tensor, shape};

/// After this many faulty values, more would tell the user nothing.
pub const MOST_REPORTED: usize = 20;

pub struct Cells<'t> {
    text: &'t str,
    /// Texts are far below 4 GiB, and there may be millions of cells.
    places: Vec<(u32, u32)>,
}

impl<'t> Cells<'t> {
    /// The place of one value, in a vector that has just doubled.
    pub const TOKEN_BYTES: u64 = 16;

    pub fn new(text: &'t str) -> Self {
        Cells { text, places: Vec::new() }
    }

    pub fn push(&mut self, span: Span) {
        self.places.push((span.start as u32, span.end as u32));
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Without a dtype, takes the first that suits every value.
    pub fn reading(
        &self,
        shape: &[usize],
        dtype: Option<DType>,
        format: &'static str,
    ) -> Result<Reading, Vec<Diagnostic>> {
        let Some(dtype) = dtype else {
            let narrow = self.narrowest_dtype();
            let loss = narrow.is_inexact().then(|| float32_loss(self.values())).flatten();
            let Some(loss) = loss else { return self.reading(shape, Some(narrow), format) };
            let wide = if narrow.is_complex() { DType::Complex128 } else { DType::Float64 };
            let notes = vec![format!("Read as {wide}, because {narrow} {loss}.")];
            return Ok(Reading { notes, claim: Claim::Implied, ..self.reading(shape, Some(wide), format)? });
        };
        // One value may stand for all, as in `tf.constant(7, shape=[2, 3])`.
        let tensor = if self.len() == 1 {
            filled(dtype, shape, self.value(0, dtype)?)?
        } else {
            Tensor::try_from_fn(dtype, shape, |at| self.value(at, dtype)).map_err(|first| {
                let faults = (0..self.len()).filter_map(|at| self.value(at, dtype).err()).take(MOST_REPORTED);
                if first.span.is_some() { faults.collect() } else { vec![first] }
            })?
        };
        Ok(Reading::of(tensor, format, Claim::None))
    }

    fn span(&self, at: usize) -> Span {
        Span::new(self.places[at].0 as usize, self.places[at].1 as usize)
    }

    fn value(&self, at: usize, dtype: DType) -> Result<Scalar, Diagnostic> {
        let word = &self.text[self.span(at).range()];
        value(word, word, dtype).map_err(|message| Diagnostic::at(self.span(at), message))
    }

    fn values(&self) -> impl Iterator<Item = Scalar> {
        (0..self.len()).filter_map(|at| number::parse(&self.text[self.span(at).range()]))
    }

    /// The first of bool, int32, int64, float32 and complex64 that is of the kind of every value.
    pub(crate) fn narrowest_dtype(&self) -> DType {
        let dtypes = self.values().map(|value| match value {
            Scalar::Bool(_) => DType::Bool,
            Scalar::Int(n) if i32::try_from(n).is_ok() => DType::Int32,
            Scalar::Int(n) if i64::try_from(n).is_ok() => DType::Int64,
            Scalar::Int(_) | Scalar::Float(_) => DType::Float32,
            Scalar::Complex(_) => DType::Complex64,
        });
        dtypes.max().unwrap_or(DType::Float32)
    }
}

/// The value of what is `written`, which is `word` once any regional style is taken out.
pub fn value(written: &str, word: &str, dtype: DType) -> Result<Scalar, String> {
    let fault = |rest: &str| format!("{} {rest}", excerpt(written));
    let value = number::parse(word).ok_or_else(|| not_a_number(written))?;
    if value.as_complex().is_infinite() && number::overflowed(word) {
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

/// What float32 would do to these values beyond rounding them, as the end of a sentence about it.
pub fn float32_loss(values: impl Iterator<Item = Scalar>) -> Option<String> {
    let parts =
        values.map(Scalar::as_complex).flat_map(|value| [Some(value.re), (value.im != 0.0).then_some(value.im)]);
    let mut parts = Vec::from_iter(parts.flatten().filter(|part| part.is_finite()).chain([0.0]));
    parts.sort_unstable_by(f64::total_cmp);
    let shown = |part: f64| Scalar::Float(part).show(DType::Float64);
    if let Some(&huge) = parts.iter().find(|&&part| (part as f32).is_infinite()) {
        return Some(format!("cannot hold {}", shown(huge)));
    }
    let pair = parts.windows(2).find(|pair| pair[0] != pair[1] && pair[0] as f32 == pair[1] as f32)?;
    Some(format!("cannot tell {} from {}", shown(pair[1]), shown(pair[0])))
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
    matches!(
        word,
        "" | "None"
            | "null"
            | "NULL"
            | "NA"
            | "N/A"
            | "n/a"
            | "<NA>"
            | "#N/A"
            | "-"
            | "--"
            | "–"
            | "—"
            | "?"
            | "."
            | "na"
            | "NaT"
    )
}

pub fn not_a_number(word: &str) -> String {
    match word {
        "..." | "…" => ELIDED.to_owned(),
        "" => "This cell is empty. Fill it in, or write NaN for a missing value.".to_owned(),
        _ if word.starts_with('=') => format!(
            "The formula `{}` was never computed. Open the file in a spreadsheet, recalculate it and save it.",
            excerpt(word)
        ),
        _ if is_missing(word) => {
            format!("`{word}` is not a number. Write NaN for a missing value.")
        }
        _ => format!("`{}` is not a number. Write values such as 3, -0.5, 1e-3, inf, NaN or true.", excerpt(word)),
    }
}

pub const NO_VALUES: &str = "There are no values. Write a tensor such as [[1, 2], [3, 4]].";

pub const ELIDED: &str = "This printout leaves values out at `...`. Print it whole with `print(x.tolist())` \
    (`x.numpy().tolist()` in TensorFlow), or save it with `np.save` and open the file.";

/// The start of a word or a line, short enough for a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 40;
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = chars.by_ref().take(LONGEST).collect();
    if chars.next().is_some() { start + "…" } else { start }
}
