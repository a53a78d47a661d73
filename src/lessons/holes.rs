//! The `{{…}}` holes of a lesson, which the engine fills.
//!
//! Markdown would find emphasis in `{{a * b * c}}`, so each hole is masked first. A mask is as long as its hole, which
//! keeps every position in the text.

use stepfold_base::diagnostic::{Diagnostic, Span};

const OPEN: char = '\u{1}';
const CLOSE: char = '\u{2}';
/// The shortest hole, `{{x}}`, has room for three digits.
const MOST_HOLES: usize = 1000;

#[derive(Debug)]
pub struct Hole {
    pub expression: String,
    pub span: Span,
}

pub enum Piece<'a> {
    Text(&'a str),
    Hole(&'a Hole),
}

#[derive(Debug, Default)]
pub struct Holes(Vec<Hole>);

impl Holes {
    /// The masked text, and its holes.
    pub fn mask(text: &str, problems: &mut Vec<Diagnostic>) -> (String, Holes) {
        let (mut masked, mut holes, mut from) = (text.replace([OPEN, CLOSE], " "), Vec::new(), 0);
        while let Some(start) = text[from..].find("{{").map(|at| from + at) {
            let line = text[start + 2..].split('\n').next().unwrap_or_default();
            let Some(expression) = line.find("}}").map(|end| &line[..end]).filter(|inner| !inner.trim().is_empty())
            else {
                let message = r"Put a name or an expression here, and close it with }} on the same line. For plain braces, write \{\{.";
                problems.push(Diagnostic::at(start..start + 2, message));
                from = start + 2 + line.len();
                continue;
            };
            from = start + expression.len() + 4;
            if holes.len() == MOST_HOLES {
                problems.push(Diagnostic::at(start..from, format!("A lesson can compute up to {MOST_HOLES} values.")));
                break;
            }
            let number = holes.len().to_string();
            let padding = "0".repeat(expression.len() + 2 - number.len());
            masked.replace_range(start..from, &format!("{OPEN}{padding}{number}{CLOSE}"));
            holes.push(Hole { expression: expression.trim().to_owned(), span: Span::new(start, from) });
        }
        (masked, Holes(holes))
    }

    /// Splits a part of the masked text at its holes.
    pub fn pieces<'a>(&'a self, masked: &'a str) -> impl Iterator<Item = Piece<'a>> {
        masked.split_inclusive(CLOSE).flat_map(|run| {
            let parts = run.strip_suffix(CLOSE).and_then(|run| run.rsplit_once(OPEN));
            let found = parts.and_then(|(text, number)| Some((text, self.0.get(number.parse::<usize>().ok()?)?)));
            let (text, hole) = found.map_or((run, None), |(text, hole)| (text, Some(hole)));
            (!text.is_empty()).then_some(Piece::Text(text)).into_iter().chain(hole.map(Piece::Hole))
        })
    }
}

pub fn has_hole(masked: &str) -> bool {
    masked.contains(OPEN)
}
