//! A place in a text, and the bracketed parts that dumps and S-expressions share.

use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_ir::go::{Aux, AuxKind, Target, TypeNames};

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// A piece of the text, and where it starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Piece<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Piece<'a> {
    pub fn span(self) -> Span {
        Span::new(self.start, self.start + self.text.len())
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.span(), message)
    }

    /// Removes the first `length` bytes and gives them.
    pub fn take(&mut self, length: usize) -> Piece<'a> {
        let (text, rest) = self.text.split_at(length);
        let taken = Piece { text, start: self.start };
        *self = Piece { text: rest, start: self.start + length };
        taken
    }

    /// Skips white space and `//` comments.
    pub fn skip_space(&mut self) {
        loop {
            self.take(self.text.len() - self.text.trim_start().len());
            if !self.text.starts_with("//") {
                return;
            }
            self.take(self.text.find('\n').unwrap_or(self.text.len()));
        }
    }

    pub fn at(&mut self, token: &str) -> bool {
        self.skip_space();
        self.text.starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.at(token).then(|| self.take(token.len())).is_some()
    }

    pub fn is_done(&mut self) -> bool {
        self.skip_space();
        self.text.is_empty()
    }

    /// Empty when no word is next.
    pub fn word(&mut self) -> Piece<'a> {
        self.skip_space();
        self.take(self.text.len() - self.text.trim_start_matches(is_word).len())
    }

    /// A problem at the next word or character.
    pub fn expected(mut self, what: &str) -> Diagnostic {
        let word = self.word();
        let next =
            if word.text.is_empty() { self.take(self.text.chars().next().map_or(0, char::len_utf8)) } else { word };
        next.error(format!("Expected {what}."))
    }

    /// What stands between the bracket that is next and its partner. Brackets in quotes do not count.
    pub fn bracketed(&mut self, open: char, close: char) -> Result<Option<Piece<'a>>, Diagnostic> {
        self.skip_space();
        if !self.text.starts_with(open) {
            return Ok(None);
        }
        let (mut depth, mut quoted, mut escaped) = (0usize, false, false);
        for (at, c) in self.text.char_indices().skip(1).take_while(|(_, c)| *c != '\n') {
            match c {
                _ if escaped => escaped = false,
                '\\' if quoted => escaped = true,
                '"' => quoted = !quoted,
                _ if quoted => {}
                _ if c == close && depth == 0 => {
                    self.take(1);
                    let inside = self.take(at - 1);
                    self.take(1);
                    return Ok(Some(inside));
                }
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        Err(self.take(1).error(format!("This {open} has no {close} on its line.")))
    }

    /// `<type>`, `[auxint]` and `{aux}`, in any order.
    pub fn annotations(&mut self) -> Result<Annotations<'a>, Diagnostic> {
        let mut found = Annotations::default();
        loop {
            let (slot, inside) = if let Some(inside) = self.bracketed('<', '>')? {
                (&mut found.ty, inside)
            } else if let Some(inside) = self.bracketed('[', ']')? {
                (&mut found.aux_int, inside)
            } else if let Some(inside) = self.bracketed('{', '}')? {
                (&mut found.aux, inside)
            } else {
                return Ok(found);
            };
            if slot.replace(inside).is_some() {
                return Err(inside.error("There is one pair of these brackets already. Remove one."));
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Annotations<'a> {
    pub ty: Option<Piece<'a>>,
    pub aux_int: Option<Piece<'a>>,
    pub aux: Option<Piece<'a>>,
}

impl Annotations<'_> {
    /// The auxint and aux of `op`, whose kind is `None` when the op is unknown.
    pub fn values(
        mut self,
        op: &str,
        kind: Option<AuxKind>,
        target: Target,
        names: &TypeNames,
    ) -> Result<(i64, Option<Aux>), Diagnostic> {
        let Some(kind) = kind else {
            let aux_int = self.aux_int.and_then(|piece| piece.text.trim().parse().ok());
            return Ok((aux_int.unwrap_or(0), self.aux.map(|piece| Aux::Sym(piece.text.into()))));
        };
        // The compiler has no format for some kinds, and prints `[auxtype=30 AuxInt=1 Aux={3}]`.
        if let Some(piece) = self.aux_int
            && let Some((_, fields)) = piece.text.split_once(" AuxInt=")
            && let Some((aux_int, aux)) = fields.split_once(" Aux=")
        {
            self.aux_int = Some(Piece { text: aux_int, ..piece });
            self.aux = Some(Piece { text: aux, ..piece });
        }
        let wrong = |piece: Piece, brackets, what: &str| piece.error(format!("{op} takes {what} in {brackets}."));
        let aux_int = self.aux_int.map(|p| kind.parse_aux_int(target, p.text).map_err(|e| wrong(p, "[…]", &e)));
        let aux = self.aux.map(|p| kind.parse_aux(p.text, names).map_err(|e| wrong(p, "{…}", e)));
        Ok((aux_int.transpose()?.unwrap_or(0), aux.transpose()?))
    }
}
