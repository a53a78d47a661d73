//! `name: value` lines, as in a lesson's header and in its blocks. An indented line continues the value above it.

use stepfold_base::diagnostic::{Diagnostic, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub text: String,
    /// From the name to the end of the value.
    pub span: Span,
    /// Where each line of `text` is.
    lines: Vec<Span>,
}

impl Field {
    pub fn problem(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.span, message)
    }

    /// Whether a block may have several of this name.
    pub fn may_repeat(&self) -> bool {
        matches!(self.name.as_str(), "trap" | "hint" | "keep" | "rules" | "assume")
    }

    /// The place of a line of the value, counted from 1, or else of the whole field.
    pub fn place(&self, line: Option<usize>) -> Span {
        line.and_then(|line| self.lines.get(line.checked_sub(1)?).copied()).unwrap_or(self.span)
    }

    /// Joins the lines, without the indentation that they share.
    fn finish(&mut self, source: &str) {
        let is_blank = |line: &Span| source[line.range()].trim().is_empty();
        while self.lines.len() > 1 && self.lines.last().is_some_and(is_blank) {
            self.lines.pop();
        }
        let indent = |line: &Span| source[line.range()].bytes().take_while(|byte| b" \t".contains(byte)).count();
        let shared = self.lines[1..].iter().filter(|line| !is_blank(line)).map(indent).min().unwrap_or(0);
        // Rows that are lined up under a value on the first line stay lined up.
        let shared = if is_blank(&self.lines[0]) { shared } else { shared.min(self.lines[0].start - self.span.start) };
        self.lines[1..].iter_mut().for_each(|line| line.start += shared.min(indent(line)));
        if is_blank(&self.lines[0]) {
            self.lines.remove(0);
        }
        self.span.end = self.lines.last().map_or(self.span.end, |line| line.end);
        self.text = self.lines.iter().map(|line| &source[line.range()]).collect::<Vec<_>>().join("\n");
    }
}

/// Reads the fields that lie `within` the source. A line that starts with `#` is a comment.
pub fn read(source: &str, within: Span, problems: &mut Vec<Diagnostic>) -> Vec<Field> {
    let (mut fields, mut start) = (Vec::<Field>::new(), within.start);
    for whole in source[within.range()].split_inclusive('\n') {
        let line = whole.trim_end();
        let span = Span::new(start, start + line.len());
        start += whole.len();
        let is_name = |name: &str| {
            !name.is_empty()
                && name.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c) || c == ',' && name.contains(" in "))
        };
        match (fields.last_mut(), line.split_once(':')) {
            (Some(field), _) if line.is_empty() || line.starts_with([' ', '\t']) => field.lines.push(span),
            _ if line.is_empty() || line.starts_with('#') => {}
            (_, Some((name, value))) if is_name(name.trim()) => {
                let lines = vec![Span::new(span.end - value.trim_start().len(), span.end)];
                fields.push(Field { name: name.trim().to_owned(), text: String::new(), span, lines });
            }
            _ => problems
                .push(Diagnostic::at(span, "Write this line as name: value, or indent it to continue the line above.")),
        }
    }
    fields.iter_mut().for_each(|field| field.finish(source));
    fields
}
