//! The scanner under every hand-written lexer.
//!
//! A *lexicon* says what a language's comments and words look like. *Trivia* is the white space and the comments
//! between tokens. Looking ahead never moves a scanner, so it always stands at the end of the last token taken.

use crate::budget;
use crate::diagnostic::{Diagnostic, Span};

pub const LINE_ENDS: [char; 2] = ['\n', '\r'];

pub trait Lexicon: Copy + Default {
    /// Each of these starts a comment that runs to the end of its line.
    const LINE_COMMENTS: &'static [&'static str] = &[];
    /// What opens a comment, and what closes it.
    const BLOCK_COMMENT: Option<(&'static str, &'static str)> = None;

    fn is_space(c: char) -> bool {
        c.is_whitespace()
    }

    fn is_word(c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }
}

/// A piece of the text, and the byte at which it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Token<'t> {
    pub text: &'t str,
    pub start: usize,
}

impl Token<'_> {
    pub fn span(self) -> Span {
        Span::new(self.start, self.start + self.text.len())
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.span(), message)
    }
}

/// A place in a text. Copy it to look further ahead.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scanner<'t, L> {
    pub text: &'t str,
    /// The end of the last token taken.
    pub at: usize,
    lexicon: L,
}

impl<'t, L: Lexicon> Scanner<'t, L> {
    pub fn new(text: &'t str) -> Self {
        Scanner::starting_at(text, 0)
    }

    pub fn starting_at(text: &'t str, at: usize) -> Self {
        Scanner { text, at, lexicon: L::default() }
    }

    /// The text that follows the last token directly, trivia included.
    pub fn unread(&self) -> &'t str {
        &self.text[self.at..]
    }

    /// The text from the next token on.
    pub fn rest(&self) -> &'t str {
        let mut rest = self.unread();
        loop {
            rest = rest.trim_start_matches(L::is_space);
            let comment_end = match L::BLOCK_COMMENT {
                Some((open, close)) if rest.starts_with(open) => rest.find(close).map(|at| at + close.len()),
                _ if L::LINE_COMMENTS.iter().any(|open| rest.starts_with(open)) => rest.find(LINE_ENDS),
                _ => return rest,
            };
            rest = &rest[comment_end.unwrap_or(rest.len())..];
        }
    }

    /// Where the next token starts.
    pub fn start(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    pub fn skip_trivia(&mut self) {
        self.at = self.start();
    }

    /// For a parser's loops. Once the request is cancelled it fails, and the text is at its end for any loop around.
    pub fn keep_going(&mut self) -> Result<(), Diagnostic> {
        /// About what it takes to read an element or a field.
        const WORK: u64 = 16;
        Ok(budget::keep_going(WORK).inspect_err(|_| self.at = self.text.len())?)
    }

    /// From `start` to the end of the last token.
    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.at.max(start))
    }

    pub fn is_done(&self) -> bool {
        self.rest().is_empty()
    }

    /// Whether the next token is on a later line than the last.
    pub fn is_at_line_end(&self) -> bool {
        self.text[self.at..self.start()].contains(LINE_ENDS)
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    /// The next character, which is empty at the end of the text.
    pub fn peek_char(&self) -> Token<'t> {
        let mut ahead = *self;
        ahead.take(self.peek().map_or(0, char::len_utf8))
    }

    /// The problem of finding the next character where `what` belongs.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = self.peek_char();
        found.error(match found.text {
            "" => format!("The text ends where {what} should be."),
            sign => format!("Expected {what} here, not `{sign}`."),
        })
    }

    pub fn sees(&self, token: &str) -> bool {
        self.rest().starts_with(token)
    }

    /// Takes this many bytes, from where the next token starts.
    pub fn take(&mut self, length: usize) -> Token<'t> {
        let start = self.start();
        self.at = start + length;
        Token { text: &self.text[start..self.at], start }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.move_to(self.rest().strip_prefix(token))
    }

    pub fn eat_char(&mut self, sign: char) -> bool {
        self.move_to(self.rest().strip_prefix(sign))
    }

    fn move_to(&mut self, rest: Option<&str>) -> bool {
        if let Some(rest) = rest {
            self.at = self.text.len() - rest.len();
        }
        rest.is_some()
    }

    /// Empty if the next character does not belong.
    pub fn take_while(&mut self, belongs: impl FnMut(char) -> bool) -> Token<'t> {
        self.skip_trivia();
        let start = self.at;
        self.at = self.text.len() - self.unread().trim_start_matches(belongs).len();
        Token { text: &self.text[start..self.at], start }
    }

    /// Empty if no word is next.
    pub fn word(&mut self) -> Token<'t> {
        self.take_while(L::is_word)
    }

    /// Takes a number as it is written, sound or not: word characters, points and the sign of an exponent.
    pub fn numeral(&mut self) -> Token<'t> {
        let is_hex = self.sees("0x") || self.sees("0X");
        let exponent = if is_hex { 'p' } else { 'e' };
        let mut previous = ' ';
        self.take_while(|c| {
            let follows_exponent = std::mem::replace(&mut previous, c).eq_ignore_ascii_case(&exponent);
            c.is_ascii_alphanumeric() || matches!(c, '_' | '.') || follows_exponent && matches!(c, '+' | '-')
        })
    }

    /// Takes what is left of the next token's line, and gives a scanner of that alone, less the spaces at its end.
    pub fn line(&mut self) -> Self {
        let line = self.take_while(|c| !LINE_ENDS.contains(&c));
        let text = &self.text[..line.start + line.text.trim_end().len()];
        Scanner { text, at: line.start, lexicon: self.lexicon }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy, Default)]
    struct C;

    impl Lexicon for C {
        const LINE_COMMENTS: &'static [&'static str] = &["//"];
        const BLOCK_COMMENT: Option<(&'static str, &'static str)> = Some(("/*", "*/"));
    }

    #[test]
    fn looking_ahead_leaves_the_scanner_at_the_last_token() {
        let mut scanner = Scanner::<C>::new("é1 // one\r /* two */ (x /* open");
        assert_eq!(scanner.word(), Token { text: "é1", start: 0 });
        assert!(scanner.is_at_line_end() && !scanner.eat(")"));
        assert_eq!((scanner.peek_char().span(), scanner.since(0)), (Span::new(22, 23), Span::new(0, 3)));
        assert!(scanner.eat_char('('));
        assert_eq!(scanner.word().text, "x");
        assert!(scanner.is_done());
    }

    #[test]
    fn a_sign_belongs_to_a_number_only_after_its_exponent() {
        let numerals = ["1.5e-3-x", "0x1e-3", "0x1p+3+1", "1_000)"].map(|text| Scanner::<C>::new(text).numeral().text);
        assert_eq!(numerals, ["1.5e-3", "0x1e", "0x1p+3", "1_000"]);
    }

    #[test]
    fn a_line_keeps_its_places_in_the_whole_text() {
        let mut scanner = Scanner::<C>::new("\n a b \r\nc");
        let mut line = scanner.line();
        assert_eq!((line.word().start, line.word().start, line.unread()), (2, 4, ""));
        assert_eq!(scanner.word().text, "c");
    }
}
