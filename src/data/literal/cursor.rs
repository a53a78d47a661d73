//! The words and signs of bracketed text.

use super::super::number;
use stepfold_base::diagnostic::Span;
use stepfold_base::scanner::{Lexicon, Scanner};

pub type Cursor<'t> = Scanner<'t, Literals>;

#[derive(Clone, Copy, Default)]
pub struct Literals;

impl Lexicon for Literals {
    /// Of C, Python and MATLAB, and Markdown's fence.
    const LINE_COMMENTS: &'static [&'static str] = &["//", "#", "% ", "```"];
    const BLOCK_COMMENT: Option<(&'static str, &'static str)> = Some(("/*", "*/"));

    fn is_space(c: char) -> bool {
        c.is_whitespace() || c == '\u{200b}'
    }

    /// A word runs up to a space or a sign.
    fn is_word(c: char) -> bool {
        !Self::is_space(c) && !"[](){},;=<>'\"#".contains(c)
    }
}

/// Takes a quoted text if one comes next, and gives the place between its quotes.
pub fn quoted(cursor: &mut Cursor) -> Option<Span> {
    let quote = cursor.peek().filter(|c| matches!(c, '\'' | '"'))?;
    let length = cursor.rest()[1..].find(quote)?;
    let start = cursor.take(length + 2).start + 1;
    Some(Span::new(start, start + length))
}

/// Moves past the second half of a padded complex number, as in NumPy's `1.5 +2.j` and MATLAB's `1 - 2i`.
pub fn join_imaginary_part(cursor: &mut Cursor, real: &str) {
    let mut ahead = *cursor;
    let after_spaces = cursor.unread().trim_start_matches(' ');
    if real.ends_with(['j', 'i']) || !after_spaces.starts_with(|c| c == '+' || number::is_minus(c)) {
        return;
    }
    let first = ahead.word().text;
    let last = if first.chars().count() == 1 { ahead.word().text } else { first };
    let has_own_real_part = last
        .char_indices()
        .skip(1)
        .any(|(at, c)| (c == '+' || number::is_minus(c)) && !last[..at].ends_with(['e', 'E']));
    if (last.ends_with(['j', 'J', 'i']) || last.ends_with("im")) && !has_own_real_part {
        *cursor = ahead;
    }
}
