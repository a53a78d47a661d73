//! Checks a prediction against the engine's answer, and says how a wrong one misses.

use super::Value;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::{MAX_LESSON_BYTES, MAX_LESSON_CELLS};
use stepfold_protocol::lessons::{Grade, Judgement, Key, Node};
use stepfold_tensor::{DType, Scalar, Tensor, shape};

pub(super) fn key_of(answer: &Value) -> Key {
    let dtype = if let Value::Tensor(tensor) = answer { Some(tensor.dtype()) } else { None };
    Key { answer: answer.to_string(), dtype, traps: Vec::new() }
}

pub(super) fn accepts(key: &Key, prediction: &str) -> bool {
    judge(key, prediction).is_ok_and(|judgement| judgement.grade == Grade::Right)
}

/// Fails only for a prediction that cannot be read.
pub fn judge(key: &Key, prediction: &str) -> Result<Judgement, Vec<Diagnostic>> {
    let Some(dtype) = key.dtype else {
        let says = |text: &str| text.trim().eq_ignore_ascii_case(prediction.trim());
        let grade = if says(&key.answer) { Grade::Right } else { Grade::Wrong };
        return Ok(Judgement { grade, remark: hint(key, says).unwrap_or_default() });
    };
    let (answer, guess) = (stepfold_data::parse(&key.answer, Some(dtype))?, read(prediction)?);
    let (grade, mut remark) = compare(&answer, &guess);
    if grade != Grade::Right {
        remark =
            hint(key, |trap| read(trap).is_ok_and(|trap| compare(&trap, &guess).0 == Grade::Right)).unwrap_or(remark);
    }
    Ok(Judgement { grade, remark })
}

fn hint(key: &Key, fell_into: impl Fn(&str) -> bool) -> Option<Vec<Node>> {
    key.traps.iter().find(|(trap, hint)| !hint.is_empty() && fell_into(trap)).map(|(_, hint)| hint.clone())
}

/// Reads more widely than any answer's dtype, so that 16777217 is not rounded to a right answer.
fn read(text: &str) -> Result<Tensor, Vec<Diagnostic>> {
    let too_long = || vec![Diagnostic::new(format!("A prediction can have up to {MAX_LESSON_CELLS} values."))];
    if text.len() > MAX_LESSON_BYTES {
        return Err(too_long());
    }
    let plain = without_fractions(&text.replace('−', "-").replace('∞', "inf"));
    let tensor = match stepfold_data::parse(&plain, None) {
        Ok(tensor) if !tensor.dtype().is_float() => Ok(tensor),
        other => stepfold_data::parse(&plain, Some(DType::Float64)).or(other),
    };
    // The places of problems are those of the changed text.
    let unplaced = |problem: Diagnostic| if plain == text { problem } else { Diagnostic::new(problem.message) };
    let tensor = tensor.map_err(|problems| problems.into_iter().map(unplaced).collect::<Vec<_>>())?;
    if tensor.len() > MAX_LESSON_CELLS { Err(too_long()) } else { Ok(tensor) }
}

/// Writes each `1/3` as a decimal.
fn without_fractions(text: &str) -> String {
    let is_separator = |c: char| c.is_whitespace() || "[](),;".contains(c);
    let decimal = |run: &str| {
        let word = run.trim_end_matches(is_separator);
        let (above, below) = word.split_once('/')?;
        Some(format!("{:?}{}", above.parse::<f64>().ok()? / below.parse::<f64>().ok()?, &run[word.len()..]))
    };
    text.split_inclusive(is_separator).map(|run| decimal(run).unwrap_or_else(|| run.to_owned())).collect()
}

/// A whole number must be exact. Any other may be rounded to two decimals, or to two digits if it is tiny or huge.
fn agrees(answer: Scalar, guess: Scalar) -> bool {
    /// Nobody writes out a float of this size.
    const HUGE: f64 = 1e15;
    let part = |answer: f64, guess: f64| {
        let allowed = match answer.abs() {
            size if !size.is_finite() => 0.0,
            size if size >= HUGE => size * 0.05,
            size if size.fract() == 0.0 => 0.0,
            size => (size * 0.05).min(0.005_001),
        };
        answer == guess || (answer.is_nan() && guess.is_nan()) || (answer - guess).abs() <= allowed
    };
    match (answer, guess) {
        (Scalar::Int(answer), Scalar::Int(guess)) => answer == guess,
        (Scalar::Int(answer), guess) => guess.as_complex() == Scalar::Int(answer).as_complex(),
        _ => {
            let (answer, guess) = (answer.as_complex(), guess.as_complex());
            part(answer.re, guess.re) && part(answer.im, guess.im)
        }
    }
}

fn compare(answer: &Tensor, guess: &Tensor) -> (Grade, Vec<Node>) {
    // A guess may copy the digits that are shown, which are fewer than the value has.
    let shown = |cell: Scalar| Scalar::Float(cell.shortest_decimal(answer.dtype()));
    let same = |cell: Scalar, guessed| agrees(cell, guessed) || (answer.dtype().is_float() && shown(cell) == guessed);
    let misses: Vec<usize> =
        (0..answer.len().min(guess.len())).filter(|&at| !same(answer.get(at), guess.get(at))).collect();
    let mut unused: Vec<Scalar> = guess.iter().collect();
    let mut take = |cell| unused.iter().position(|&guessed| same(cell, guessed)).map(|at| unused.swap_remove(at));
    let has_values =
        answer.len() == guess.len() && (misses.is_empty() || answer.iter().all(|cell| take(cell).is_some()));
    let shapes = format!("the answer is {}, and yours is {}", a_shape(answer), a_shape(guess));
    let (grade, remark) = match misses[..] {
        _ if answer.shape() != guess.shape() && has_values => {
            (Grade::Near, format!("The values are right, but the shape is not: {shapes}."))
        }
        _ if answer.shape() != guess.shape() => (Grade::Wrong, format!("Start with the shape: {shapes}.")),
        [] => return (Grade::Right, Vec::new()),
        _ if has_values => (Grade::Near, "The values are right, but they are in another order.".to_owned()),
        _ if answer.len() == 1 => return (Grade::Wrong, Vec::new()),
        _ if misses.len() == answer.len() => (Grade::Wrong, "The shape is right, but the values are not.".to_owned()),
        [first, ..] => (
            Grade::Wrong,
            format!(
                "The shape is right, and so {} {} of {}. At {} the answer has {}, not {}.",
                if answer.len() - misses.len() == 1 { "is" } else { "are" },
                answer.len() - misses.len(),
                counted(answer.len(), "value"),
                shape::bracketed(&shape::unravel(answer.shape(), first)),
                answer.show(first),
                guess.show(first),
            ),
        ),
    };
    (grade, vec![Node::Text(remark)])
}

fn a_shape(tensor: &Tensor) -> String {
    format!("{}{}", if tensor.rank() < 2 { "a " } else { "" }, shape::in_words(tensor.shape()))
}
