//! Values in brackets: Python lists, C braces, MATLAB matrices, and what array libraries print around them.

mod calls;
mod cursor;
mod lists;

use cursor::{Cursor, join_imaginary_part, quoted};

use super::cells::{self, Cells};
use super::{Claim, Reading, dtype_names};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::MAX_NESTING;
use stepfold_tensor::DType;

type Shape = Vec<usize>;

struct Parser<'t> {
    cursor: Cursor<'t>,
    cells: Cells<'t>,
    depth: usize,
    dtype: Option<DType>,
    format: Option<&'static str>,
    notes: Vec<String>,
}

pub fn read(text: &str, dtype: Option<DType>) -> Result<Reading, Vec<Diagnostic>> {
    stepfold_base::budget::check_room_to_parse(text, Cells::TOKEN_BYTES)?;
    let start = preamble_len(text);
    let cursor = Cursor::starting_at(text, start);
    let mut parser = Parser { cursor, cells: Cells::new(text), depth: 0, dtype: None, format: None, notes: Vec::new() };
    let shape = parser.whole_text()?;
    let format = parser.format.unwrap_or(if shape.is_empty() { "number" } else { "list" });
    let implied = parser.implied_dtype(&text[..start]);
    let mut reading = parser.cells.reading(&shape, parser.dtype.or(dtype).or(implied), format)?;
    reading.notes.append(&mut parser.notes);
    match (parser.dtype, implied) {
        (Some(_), _) => reading.claim = Claim::Declared,
        // NumPy's mean of whole numbers has a fraction, so these do not insist on staying whole.
        (None, Some(DType::Int64 | DType::Bool)) if format == calls::NUMPY => {}
        (None, Some(_)) => reading.claim = Claim::Implied,
        (None, None) => {}
    }
    Ok(reading)
}

/// Whether the text starts with a bracket or a call, where a table starts with a number or a word.
pub fn starts_like_one(text: &str) -> bool {
    let start = preamble_len(text);
    let mut cursor = Cursor::starting_at(text, start);
    let word = cursor.word().text;
    let rest = cursor.unread();
    match rest.chars().next() {
        Some('[' | '{' | '(' | '<') if word.is_empty() => true,
        Some('(') => word.contains(char::is_alphabetic),
        _ => text[..start].ends_with('=') && super::number::parse(word).is_some() && matches!(rest.trim(), "" | ";"),
    }
}

/// The length of what comes before the value: a prompt, `x =`, or a declaration in C.
fn preamble_len(text: &str) -> usize {
    let mut cursor = Cursor::new(text);
    loop {
        cursor.skip_trivia();
        let line = cursor.rest().split(['\n', '\r']).next().unwrap_or_default();
        let target = line.split_once('=').map(|(target, _)| target).filter(|target| is_assignable(target));
        let is_echo = line.starts_with(">>") || line.starts_with("In [");
        cursor.at += match target {
            _ if is_echo && !cursor.rest()[line.len()..].trim().is_empty() => line.len(),
            _ if line.starts_with(">>") => line.len() - line.trim_start_matches('>').len(),
            _ if line.starts_with("import ") || line.starts_with("Parameter containing:") => line.len(),
            _ if line.starts_with("Out[") && line.contains("]:") => line.find(':').unwrap_or_default() + 1,
            Some(target) => return cursor.at + target.len() + 1,
            None => return cursor.at,
        };
    }
}

fn is_assignable(target: &str) -> bool {
    target.starts_with(|c: char| c.is_alphabetic() || c == '_') && !target.contains(['(', '{', '"'])
}

impl Parser<'_> {
    /// The dtype that the text's language gives it: NumPy prints none of its defaults, and C declares a type.
    fn implied_dtype(&self, preamble: &str) -> Option<DType> {
        if self.format == Some(calls::NUMPY) {
            return Some(match self.cells.narrowest_dtype() {
                DType::Int32 => DType::Int64,
                DType::Float32 => DType::Float64,
                DType::Complex64 => DType::Complex128,
                other => other,
            });
        }
        let declaration = preamble.rsplit(['\n', '\r']).next()?;
        let words = Vec::from_iter(
            declaration.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()),
        );
        let is_complex = words.iter().any(|word| word.ends_with("omplex"));
        // A word alone is the variable's name.
        words.iter().filter(|_| words.len() > 1).find_map(|&word| match word {
            "double" | "f64" if is_complex => Some(DType::Complex128),
            "double" | "f64" => Some(DType::Float64),
            "float" if self.format == Some(lists::C) && !is_complex => Some(DType::Float32),
            _ => dtype_names::from_library(word).filter(|_| word.ends_with("_t") && word.contains("int")),
        })
    }

    fn whole_text(&mut self) -> Result<Shape, Diagnostic> {
        let shape = self.value()?;
        self.cursor.eat_char(';');
        self.cursor.eat_char(',');
        let message = match self.cursor.peek() {
            None => return Ok(shape),
            Some(sign @ (']' | ')' | '}')) => format!("This `{sign}` closes nothing. Remove it, or add its partner."),
            Some('[' | '(' | '{') => "A second list starts here. Put one more `[` and `]` around all the rows.".into(),
            Some(_) => "The tensor ends before this. Remove the rest, or move it inside the brackets.".into(),
        };
        Err(Diagnostic::at(self.cursor.peek_char().span(), message))
    }

    fn value(&mut self) -> Result<Shape, Diagnostic> {
        if self.depth >= MAX_NESTING {
            let message = format!("The brackets are more than {MAX_NESTING} deep here, which is the limit.");
            return Err(Diagnostic::at(self.cursor.peek_char().span(), message));
        }
        self.depth += 1;
        let shape = match self.cursor.peek() {
            Some(open @ ('[' | '(' | '{')) => self.list(open),
            Some('<') => self.tensorflow_repr(),
            _ => self.number_or_call(),
        };
        self.depth -= 1;
        shape
    }

    fn number_or_call(&mut self) -> Result<Shape, Diagnostic> {
        if let Some(inner) = quoted(&mut self.cursor) {
            self.cells.push(inner);
            return Ok(Shape::new());
        }
        let start = self.cursor.start();
        let word = self.cursor.word().text;
        let span = self.cursor.since(start);
        match word {
            "" => Err(self.cursor.expected("a value")),
            "..." | "…" => Err(Diagnostic::at(span, cells::ELIDED)),
            _ if self.cursor.unread().starts_with('(') && word.contains(char::is_alphabetic) => self.call(word, span),
            _ => {
                join_imaginary_part(&mut self.cursor, word);
                self.cells.push(Span::new(start, self.cursor.at));
                Ok(Shape::new())
            }
        }
    }
}
