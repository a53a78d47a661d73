//! MLIR's tokens, read on demand: `2x3xf32` splits differently from other text, so there is no token list.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use super::aliases::Alias;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_NESTING;
use stepfold_base::scanner::{LINE_ENDS, Lexicon, Scanner};
use stepfold_ir::Type;
use stepfold_ops::Attr;

pub type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone, Copy, Default)]
pub struct Mlir;

impl Lexicon for Mlir {
    const LINE_COMMENTS: &'static [&'static str] = &["//"];

    fn is_word(c: char) -> bool {
        c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')
    }
}

/// A scanner, with what the text has defined so far.
#[derive(Default)]
pub struct Cursor<'t> {
    scanner: Scanner<'t, Mlir>,
    depth: usize,
    pub operation_count: usize,
    pub attr_aliases: HashMap<&'t str, Alias<Attr>>,
    pub type_aliases: HashMap<&'t str, Alias<Type>>,
    /// The data of each `dense_resource`, once the first has been met.
    pub blobs: Option<HashMap<&'t str, &'t str>>,
    /// The greatest depth reached in the alias that is being defined.
    pub deepest: usize,
    /// The text that the uses of aliases and resources have stood for.
    pub copied_bytes: usize,
    /// The elements that splats have been spread over.
    pub spread: usize,
    /// The faults that parsing has got past.
    pub problems: Vec<Diagnostic>,
}

impl<'t> Deref for Cursor<'t> {
    type Target = Scanner<'t, Mlir>;

    fn deref(&self) -> &Self::Target {
        &self.scanner
    }
}

impl DerefMut for Cursor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.scanner
    }
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Cursor { scanner: Scanner::new(text), ..Cursor::default() }
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let rest = self.rest();
        let Some(first) = rest.chars().next().filter(|_| !self.is_at_line_end() || self.at == 0) else {
            let last = self.text[..self.at].chars().next_back().map_or(0, char::len_utf8);
            let place = if rest.is_empty() { "the text ends" } else { "the line ends" };
            return Diagnostic::at(self.at - last..self.at, format!("Expected {what}, but {place} here."));
        };
        let len =
            first.len_utf8() + rest[first.len_utf8()..].chars().take(40).take_while(|&c| Mlir::is_word(c)).count();
        Diagnostic::at(self.start()..self.start() + len, format!("Expected {what}, but found `{}`.", &rest[..len]))
    }

    pub(crate) fn peek_word(&self) -> Option<&'t str> {
        let mut ahead = self.scanner;
        let word = ahead.word().text;
        word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_').then_some(word)
    }

    pub fn word(&mut self) -> Option<&'t str> {
        self.peek_word().map(|word| self.take(word.len()).text)
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == Some(word) && self.eat(word)
    }

    pub(crate) fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// The name after a `%`, `#`, `!`, `^` or `@`, which the caller has seen.
    pub(crate) fn sigil_name(&mut self) -> Option<&'t str> {
        let after = self.rest().get(1..)?;
        let len = after.find(|c| !Mlir::is_word(c) && c != '-').unwrap_or(after.len());
        (len > 0).then(|| &self.take(1 + len).text[1..])
    }

    pub fn digits(&mut self) -> Option<&'t str> {
        let len = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        (len > 0).then(|| self.take(len).text)
    }

    /// A decimal or hexadecimal number, with its sign.
    pub fn number(&mut self) -> Option<&'t str> {
        let mut ahead = self.scanner;
        ahead.eat("-");
        ahead.peek().filter(char::is_ascii_digit)?;
        let length = ahead.numeral().span().end - self.start();
        Some(self.take(length).text)
    }

    pub fn integer(&mut self) -> Parsed<i64> {
        let (start, expected) = (self.start(), self.at);
        self.number().and_then(|text| whole_number(text)?.try_into().ok()).ok_or_else(|| {
            self.at = expected.min(start);
            self.expected("a whole number of at most 64 bits")
        })
    }

    /// What stands between the quotes, with its escapes as they are.
    pub(crate) fn raw_string(&mut self) -> Parsed<&'t str> {
        let start = self.start();
        if !self.sees("\"") {
            return Err(self.expected("a string in double quotes"));
        }
        let len = string_len(self.rest())
            .ok_or_else(|| Diagnostic::at(start..start + 1, "This string is never closed. Add a `\"`."))?;
        Ok(&self.take(len).text[1..len - 1])
    }

    pub fn string(&mut self) -> Parsed<String> {
        let (mut rest, mut bytes) = (self.raw_string()?.as_bytes(), Vec::new());
        while !rest.is_empty() {
            let hex = || u8::from_str_radix(std::str::from_utf8(rest.get(1..3)?).ok()?, 16).ok();
            let (byte, len) = match rest {
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', other, ..] => hex().map_or((*other, 2), |byte| (byte, 3)),
                _ => (rest[0], 1),
            };
            bytes.push(byte);
            rest = &rest[len..];
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// `@name` or `@"any name"`.
    pub fn symbol(&mut self) -> Parsed<String> {
        if self.sees("@\"") && self.eat("@") {
            return self.string();
        }
        let name = if self.sees("@") { self.sigil_name() } else { None };
        name.map(str::to_owned).ok_or_else(|| self.expected("a function's name, such as @main"))
    }

    /// Items with commas between them, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            self.keep_going()?;
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Runs `parse` one level deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.reach(1)?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Checks that there is room for this many levels more.
    pub fn reach(&mut self, levels: usize) -> Parsed<()> {
        if self.depth + levels > MAX_NESTING {
            let message = format!("Brackets and regions are nested more than {MAX_NESTING} deep.");
            return Err(Diagnostic::at(self.start()..self.start(), message));
        }
        self.deepest = self.deepest.max(self.depth + levels);
        Ok(())
    }

    /// Skips the bracket that comes next, and all up to its partner.
    pub(crate) fn skip_brackets(&mut self) -> Parsed<()> {
        let (start, rest) = (self.start(), self.rest());
        let (mut len, mut depth) = (0, 0usize);
        while let Some(byte) = rest.as_bytes().get(len) {
            match byte {
                b'"' => len += string_len(&rest[len..]).unwrap_or(1) - 1,
                b'-' if rest[len..].starts_with("->") => len += 1,
                b' ' if rest[len..].starts_with(" >=") || rest[len..].starts_with(" <=") => len += 2,
                // A dialect may write an address such as `file://a`, which is no comment.
                b'/' if rest[len..].starts_with("//") && !rest[..len].ends_with(':') => {
                    len += rest[len..].find(LINE_ENDS).unwrap_or(rest.len() - len);
                }
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' if depth <= 1 => {
                    self.take(len + 1);
                    return Ok(());
                }
                b')' | b']' | b'}' | b'>' => depth -= 1,
                _ => {}
            }
            len += 1;
        }
        Err(Diagnostic::at(start..start + 1, "This bracket is never closed."))
    }

    /// Whether these two tokens come next.
    pub(crate) fn sees_both(&self, first: &str, second: char) -> bool {
        self.rest().strip_prefix(first).is_some_and(|rest| rest.trim_start().starts_with(second))
    }

    /// Skips a `loc(…)`, if one comes next.
    pub(crate) fn skip_location(&mut self) -> Parsed<()> {
        if self.sees_both("loc", '(') && self.eat("loc") { self.skip_brackets() } else { Ok(()) }
    }

    /// Skips a faulty operation that began at `start`, with its regions, to where the next one seems to begin.
    pub(crate) fn skip_operation(&mut self, start: usize) {
        let (mut at, mut depth) = (start, 0usize);
        while let Some(byte) = self.text.as_bytes().get(at) {
            match byte {
                b'"' => at += string_len(&self.text[at..]).unwrap_or(1) - 1,
                b'/' if self.text[at..].starts_with("//") => at += self.text[at..].find('\n').unwrap_or(1) - 1,
                b'{' => depth += 1,
                b'}' if depth == 0 && at > start => break,
                b'}' => depth = depth.saturating_sub(1),
                b'\n' if depth == 0 => {
                    self.at = at;
                    let is_op = self.peek_word().is_some_and(|word| word.contains('.') || word == "return");
                    if is_op || self.rest().starts_with(['%', '"', '#']) {
                        return;
                    }
                    at = self.start() - 1;
                }
                _ => {}
            }
            at += 1;
        }
        self.at = at;
    }
}

/// The value of a decimal or hexadecimal integer, with its sign.
pub fn whole_number(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest.trim_start()));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |rest| (16, rest));
    i128::from_str_radix(digits, radix).ok().map(|size| sign * size)
}

/// The length of the string literal that `text` starts with, quotes included.
fn string_len(text: &str) -> Option<usize> {
    let mut len = 1;
    loop {
        match text.as_bytes().get(len)? {
            b'"' => return Some(len + 1),
            b'\n' => return None,
            b'\\' => len += 2,
            _ => len += 1,
        }
    }
}
