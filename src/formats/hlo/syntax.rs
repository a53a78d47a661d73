//! A module as it is written, and the tokens that it is written in.

use std::collections::HashMap;
use std::str::FromStr;

use super::shape::Shape;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::scanner::{LINE_ENDS, Lexicon, Scanner, Token};

pub type Parsed<T> = Result<T, Diagnostic>;

#[derive(Default)]
pub struct Module<'t> {
    pub computations: Vec<Computation<'t>>,
    /// The rows of `FileNames`, `StackFrames` and the like, by table and number.
    pub tables: HashMap<(&'t str, &'t str), Cursor<'t>>,
}

pub struct Computation<'t> {
    pub name: Token<'t>,
    pub is_entry: bool,
    pub instructions: Vec<Instruction<'t>>,
}

#[derive(Clone)]
pub struct Instruction<'t> {
    pub name: Token<'t>,
    pub is_root: bool,
    pub shape: Shape,
    pub opcode: Token<'t>,
    pub operands: Vec<Token<'t>>,
    /// What stands in the parentheses: a constant's value, or a parameter's number.
    pub literal: Cursor<'t>,
    pub attrs: Fields<'t>,
    pub span: Span,
}

/// Names, each with a cursor over its value alone.
#[derive(Clone, Default)]
pub struct Fields<'t>(pub Vec<(Token<'t>, Cursor<'t>)>);

impl<'t> Fields<'t> {
    pub fn get(&self, name: &str) -> Option<Cursor<'t>> {
        self.0.iter().find(|field| field.0.text == name).map(|field| field.1)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Hlo;

impl Lexicon for Hlo {
    const LINE_COMMENTS: &'static [&'static str] = &["//"];
    const BLOCK_COMMENT: Option<(&'static str, &'static str)> = Some(("/*", "*/"));

    fn is_word(c: char) -> bool {
        c.is_alphanumeric() || matches!(c, '_' | '.' | '-')
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cursor<'t>(pub Scanner<'t, Hlo>);

impl<'t> std::ops::Deref for Cursor<'t> {
    type Target = Scanner<'t, Hlo>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl std::ops::DerefMut for Cursor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<'t> Cursor<'t> {
    pub fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let is_next = ahead.word().text == word;
        if is_next {
            *self = ahead;
        }
        is_next
    }

    /// With or without a `%`.
    pub fn name(&mut self) -> Parsed<Token<'t>> {
        self.eat_char('%');
        Some(self.word()).filter(|name| !name.text.is_empty()).ok_or_else(|| self.expected("a name"))
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        let mut is_first = true;
        let digits = self.take_while(|c| (std::mem::take(&mut is_first) && c == '-') || c.is_ascii_digit());
        match digits.text {
            "" => Err(self.expected("a whole number")),
            text => text.parse().map_err(|_| digits.error(format!("{text:.40} is out of range here."))),
        }
    }

    /// Items with commas between them, in these brackets.
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat_char(',') && !self.sees(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// What `read` makes of all that is left.
    pub fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let value = read(&mut self)?;
        if self.is_done() { Ok(value) } else { Err(self.expected("the end of the value")) }
    }

    /// Takes a value of any form: all up to a space or a comma outside brackets and quotes.
    pub fn value(&mut self) -> Parsed<Cursor<'t>> {
        self.skip_trivia();
        let start = self.at;
        // Some values go on after a space, as `f32[2] {1, 2}` does.
        while let Some(next) = self.unread().chars().next().filter(|_| !self.unread().starts_with(" {")).or(self.peek())
        {
            match next {
                '(' | '[' | '{' | '"' => _ = self.bracketed()?,
                ',' | ')' | ']' | '}' => break,
                _ if next.is_whitespace() => break,
                _ => self.at += next.len_utf8(),
            }
        }
        if self.at == start { Err(self.expected("a value")) } else { Ok(self.between(start, self.at)) }
    }

    /// Takes a string, or brackets of any kind, and gives what is inside.
    pub fn bracketed(&mut self) -> Parsed<Cursor<'t>> {
        let opening = self.peek_char();
        let unclosed = || opening.error(format!("This `{}` is never closed.", opening.text));
        let mut depth = 0usize;
        loop {
            match self.take_char().ok_or_else(unclosed)? {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth = depth.saturating_sub(1),
                '"' => {
                    let mut is_escaped = false;
                    let ends = |c: char| {
                        let was_escaped = is_escaped;
                        is_escaped = !was_escaped && c == '\\';
                        (c == '"' && !was_escaped) || LINE_ENDS.contains(&c)
                    };
                    let end = self.unread().find(ends).filter(|&end| self.unread()[end..].starts_with('"'));
                    self.at += end.ok_or_else(unclosed)? + 1;
                }
                _ => {}
            }
            if depth == 0 {
                return Ok(
                    self.between(opening.span().range().end, self.at.saturating_sub(1).max(opening.span().range().end))
                );
            }
        }
    }

    fn take_char(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.take(next.len_utf8());
        Some(next)
    }

    fn between(&self, start: usize, end: usize) -> Cursor<'t> {
        Cursor(Scanner::starting_at(&self.text[..end], start))
    }

    /// `name=value`.
    pub fn field(&mut self) -> Parsed<(Token<'t>, Cursor<'t>)> {
        let name = self.name()?;
        self.expect("=")?;
        Ok((name, self.value()?))
    }

    /// Fields in braces, with spaces between them.
    pub fn record(mut self) -> Parsed<Fields<'t>> {
        self.expect("{")?;
        let mut fields = Vec::new();
        while !self.eat_char('}') {
            fields.push(self.field()?);
        }
        Ok(Fields(fields))
    }

    /// The text that is left, without the quotes around it.
    pub fn unquoted(self) -> &'t str {
        let text = self.rest();
        text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(text)
    }
}
