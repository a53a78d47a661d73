//! The words and signs of bracketed text.

use super::super::number;
use stepfold_base::diagnostic::Span;

#[derive(Clone, Copy)]
pub struct Cursor<'t> {
    pub text: &'t str,
    pub at: usize,
}

impl<'t> Cursor<'t> {
    pub fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    /// The next character, after any spaces, comments and Markdown fences.
    pub fn peek(&mut self) -> Option<char> {
        loop {
            let rest = self.rest().trim_start_matches(is_space);
            self.at = self.text.len() - rest.len();
            let comment_len = match rest.as_bytes() {
                [b'/', b'*', ..] => rest.find("*/").map(|end| end + 2),
                [b'/', b'/', ..] | [b'#', ..] | [b'%', b' ', ..] | [b'`', b'`', b'`', ..] => rest.find(['\n', '\r']),
                _ => return rest.chars().next(),
            };
            self.at += comment_len.unwrap_or(rest.len());
        }
    }

    pub fn eat(&mut self, sign: char) -> bool {
        let found = self.peek() == Some(sign);
        self.at += if found { sign.len_utf8() } else { 0 };
        found
    }

    /// The span of the next character, which is empty at the end.
    pub fn next_span(&mut self) -> Span {
        let width = self.peek().map_or(0, char::len_utf8);
        Span::new(self.at, self.at + width)
    }

    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.at)
    }

    /// Everything up to a space or a sign. It is empty at a sign.
    pub fn word(&mut self) -> &'t str {
        self.peek();
        let rest = self.rest();
        let ends = |c: char| is_space(c) || "[](){},;=<>'\"#".contains(c);
        let word = &rest[..rest.find(ends).unwrap_or(rest.len())];
        self.at += word.len();
        word
    }

    /// The place of the text between quotes, if a quoted text comes next.
    pub fn quoted(&mut self) -> Option<Span> {
        let quote = self.peek().filter(|c| matches!(c, '\'' | '"'))?;
        let inner = Span::new(self.at + 1, self.at + 1 + self.rest()[1..].find(quote)?);
        self.at = inner.end + 1;
        Some(inner)
    }

    /// Moves past the second half of a padded complex number, as in NumPy's `1.5 +2.j` and MATLAB's `1 - 2i`.
    pub fn join_imaginary_part(&mut self, real: &str) {
        let mut ahead = *self;
        let after_spaces = self.rest().trim_start_matches(' ');
        if real.ends_with(['j', 'i']) || !after_spaces.starts_with(|c| c == '+' || number::is_minus(c)) {
            return;
        }
        let first = ahead.word();
        let last = if first.chars().count() == 1 { ahead.word() } else { first };
        let has_own_real_part = last
            .char_indices()
            .skip(1)
            .any(|(at, c)| (c == '+' || number::is_minus(c)) && !last[..at].ends_with(['e', 'E']));
        if (last.ends_with(['j', 'J', 'i']) || last.ends_with("im")) && !has_own_real_part {
            *self = ahead;
        }
    }
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{200b}'
}
