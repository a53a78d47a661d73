//! One pair of brackets, and the check that its rows are alike.

use super::{Parser, Shape};
use stepfold_base::diagnostic::{Diagnostic, Span, counted};
use stepfold_tensor::shape;

pub const C: &str = "C array";

/// Items that must all have one shape.
#[derive(Default)]
struct Stack {
    count: usize,
    item: Shape,
}

impl Stack {
    fn push(&mut self, item: Shape, span: Span) -> Result<(), Diagnostic> {
        if self.count > 0 && item != self.item {
            return Err(Diagnostic::at(span, ragged(&item, &self.item)));
        }
        (self.count, self.item) = (self.count + 1, item);
        Ok(())
    }

    fn into_shape(mut self) -> Shape {
        self.item.insert(0, self.count);
        self.item
    }
}

fn ragged(found: &[usize], earlier: &[usize]) -> String {
    match (found, earlier) {
        ([], _) => "This is a single value, but it stands beside a list. Put it in brackets, or in a row.".to_owned(),
        (_, []) => "This is a list, but it stands beside a single value. Nest all values equally deep.".to_owned(),
        ([found], [earlier]) => format!(
            "This row has {}, but the first has {earlier}. Give every row the same length.",
            counted(found, "value")
        ),
        _ => format!(
            "This block has the shape {}, but the first has {}. Give every block the same shape.",
            shape::bracketed(found),
            shape::bracketed(earlier)
        ),
    }
}

impl Parser<'_> {
    pub(super) fn list(&mut self, open: char) -> Result<Shape, Diagnostic> {
        let opening = self.cursor.peek_char().span();
        self.cursor.eat_char(open);
        let (close, format) = match open {
            '[' => (']', None),
            '(' => (')', None),
            _ => ('}', Some(C)),
        };
        self.format = self.format.or(format);
        let (mut rows, mut row, mut row_span) = (Stack::default(), Stack::default(), None::<Span>);
        let mut has_comma = false;
        loop {
            self.cursor.skip_trivia();
            match self.cursor.peek() {
                Some(sign) if sign == close => break,
                Some(';') if row_span.is_some() => {
                    self.format = Some("MATLAB matrix");
                    rows.push(std::mem::take(&mut row).into_shape(), row_span.take().unwrap_or_default())?;
                    self.cursor.eat_char(';');
                }
                Some(sign @ (']' | ')' | '}')) => {
                    let message = format!("This `{sign}` does not match the open `{open}`. Write `{close}` first.");
                    return Err(Diagnostic::at(self.cursor.peek_char().span(), message));
                }
                None => return Err(Diagnostic::at(opening, format!("This `{open}` is never closed. Add `{close}`."))),
                Some(_) => {
                    let start = self.cursor.at;
                    let item = self.value()?;
                    let span = self.cursor.since(start);
                    row.push(item, span)?;
                    row_span = Some(row_span.map_or(span, |earlier| earlier.to(span)));
                    has_comma |= self.cursor.eat_char(',');
                }
            }
        }
        self.cursor.eat_char(close);
        match row_span {
            Some(span) if rows.count > 0 => rows.push(row.into_shape(), span).map(|()| rows.into_shape()),
            None if rows.count > 0 => Ok(rows.into_shape()),
            // Parentheses around one value only group it, as in `(1+2j)`.
            _ if open == '(' && row.count == 1 && !has_comma => Ok(row.item),
            Some(span) if open == '[' && self.depth == 1 && row.item.is_empty() => Ok(self.by_lines(span, row.count)),
            _ => Ok(row.into_shape()),
        }
    }

    /// A line break starts a row in MATLAB, but NumPy and Python only wrap a long vector with it.
    fn by_lines(&mut self, values: Span, count: usize) -> Shape {
        /// NumPy wraps at 75 columns, so a line that leaves room for the next value within this was not wrapped.
        const WRAPS_PAST: usize = 70;
        let lines = self.cursor.text[values.range()].split(['\n', '\r']).map(str::trim_end);
        let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
        let words = |line: &str| line.split([' ', '\t', ',']).filter(|word| !word.is_empty()).count();
        let columns = count / lines.len();
        let is_row = |line: &&str| {
            words(line) == columns && !line.ends_with(',') && line.len() + line.len() / columns.max(1) < WRAPS_PAST
        };
        if lines.len() < 2 || columns < 2 || columns * lines.len() != count || !lines.iter().all(is_row) {
            return vec![count];
        }
        self.format = Some("MATLAB matrix");
        self.notes.push("Took each line as a row, as MATLAB does. For a vector, end each line with a comma.".into());
        vec![lines.len(), columns]
    }
}
