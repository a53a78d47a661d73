//! The grammar of expressions.

use super::{Compiler, Constant, Located, Operand, Parsed, scalar};
use crate::text::cursor::{expected, is_word};
use stepfold_base::limits::MAX_NESTING;
use stepfold_base::scanner::Token;

/// With Go's precedences, and each before any that it starts with.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 19] = [
    ("||", 1), ("&&", 2), ("<<", 5), (">>", 5), ("&^", 5),
    ("==", 3), ("!=", 3), ("<=", 3), (">=", 3), ("<", 3), (">", 3),
    ("+", 4), ("-", 4), ("|", 4), ("^", 4), ("*", 5), ("/", 5), ("%", 5), ("&", 5),
];

impl<'a> Compiler<'a> {
    /// The binary operator that is next, which stays unread.
    pub(super) fn operator(&mut self) -> Option<(&'static str, u8)> {
        let rest = self.cursor.rest();
        OPERATORS.into_iter().find(|(token, _)| rest.starts_with(token))
    }

    pub(super) fn expression(&mut self) -> Parsed<Located> {
        self.tighter_than(0)
    }

    fn tighter_than(&mut self, loosest: u8) -> Parsed<Located> {
        let mut left = self.prefixed()?;
        while let Some((token, precedence)) = self.operator().filter(|&(_, precedence)| precedence > loosest) {
            let operator = self.cursor.take(token.len());
            let right = self.nested(|compiler| compiler.tighter_than(precedence))?;
            left = self.binary(operator, left, right)?;
        }
        Ok(left)
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return Err(expected(self.cursor, &format!("an expression that nests at most {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn prefixed(&mut self) -> Parsed<Located> {
        self.cursor.skip_trivia();
        if matches!(self.cursor.peek(), Some('-' | '+' | '^' | '!')) {
            let operator = self.cursor.take(1);
            let operand = self.nested(Self::prefixed)?;
            return self.unary(operator, operand);
        }
        let start = self.cursor.start();
        let operand = if self.cursor.eat("(") {
            let inner = self.nested(Self::expression)?;
            self.expect(")")?;
            inner.operand
        } else if self.cursor.rest().starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == '\'') {
            self.literal()?
        } else {
            self.named()?
        };
        Ok(Located { operand, span: self.cursor.since(start) })
    }

    fn literal(&mut self) -> Parsed<Operand> {
        let text = self.cursor.rest();
        if let ['\'', c, '\''] = text.chars().take(3).collect::<Vec<_>>()[..] {
            self.cursor.take(2 + c.len_utf8());
            return Ok(Operand::Constant(Constant::Int(u32::from(c).into()), None));
        }
        let literal = match text.strip_prefix('\'') {
            Some(after) => self.cursor.take(text.len() - after.trim_start_matches(is_word).len()),
            None => self.cursor.numeral(),
        };
        let unreadable = || literal.error("Expected a number such as 12, 0xff or 1.5e3, of at most 127 bits.");
        Ok(Operand::Constant(Constant::parse(literal.text).ok_or_else(unreadable)?, None))
    }

    /// `x` or `bits.Len`.
    pub(super) fn qualified_name(&mut self) -> Token<'a> {
        self.cursor.take_while(|c| is_word(c) || c == '.')
    }

    pub(super) fn arguments(&mut self) -> Parsed<Vec<Located>> {
        self.expect("(")?;
        let arguments = self.nested(|compiler| compiler.list(Self::expression))?;
        self.expect(")")?;
        Ok(arguments)
    }

    fn named(&mut self) -> Parsed<Operand> {
        let name = self.qualified_name();
        let constant = match name.text {
            "" => return Err(expected(self.cursor, "a value")),
            "true" | "false" => Some(Constant::Bool(name.text == "true")),
            other => other.strip_prefix("math.").and_then(Constant::of_math),
        };
        if let Some(constant) = constant {
            return Ok(Operand::Constant(constant, None));
        }
        if !self.cursor.unread().trim_start_matches(' ').starts_with('(') {
            return Ok(self.lookup(name)?.operand);
        }
        let mut arguments = self.arguments()?;
        match scalar(name.text) {
            Some(ty) if arguments.len() == 1 => self.convert(arguments.remove(0), ty),
            Some(_) => Err(name.error("A conversion takes one value.")),
            None => self.call(name, arguments),
        }
    }
}
