//! Go's tokens, and the bracketed parts that dumps and S-expressions share.

use crate::ssa::{Aux, AuxKind, Target, TypeNames};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::scanner::{LINE_ENDS, Lexicon, Scanner, Token};
use stepfold_ir::Custom;

pub type Cursor<'a> = Scanner<'a, GoText>;

#[derive(Clone, Copy, Default)]
pub struct GoText;

impl Lexicon for GoText {
    const LINE_COMMENTS: &'static [&'static str] = &["//"];
}

pub fn is_word(c: char) -> bool {
    GoText::is_word(c)
}

/// A problem at the next word or character.
pub fn expected(mut cursor: Cursor, what: &str) -> Diagnostic {
    let word = cursor.word();
    let next = if word.text.is_empty() { cursor.peek_char() } else { word };
    next.error(format!("Expected {what}."))
}

/// What stands between the bracket that is next and its partner. Brackets in quotes do not count.
pub fn bracketed<'a>(cursor: &mut Cursor<'a>, open: char, close: char) -> Result<Option<Token<'a>>, Diagnostic> {
    if cursor.peek() != Some(open) {
        return Ok(None);
    }
    let (mut depth, mut quoted, mut escaped) = (0usize, false, false);
    for (at, c) in cursor.rest().char_indices().skip(1).take_while(|(_, c)| !LINE_ENDS.contains(c)) {
        match c {
            _ if escaped => escaped = false,
            '\\' if quoted => escaped = true,
            '"' => quoted = !quoted,
            _ if quoted => {}
            _ if c == close && depth == 0 => {
                let whole = cursor.take(at + 1);
                return Ok(Some(Token { text: &whole.text[1..at], start: whole.start + 1 }));
            }
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Err(cursor.take(1).error(format!("This {open} has no {close} on its line.")))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Annotations<'a> {
    pub ty: Option<Token<'a>>,
    pub aux_int: Option<Token<'a>>,
    pub aux: Option<Token<'a>>,
}

impl<'a> Annotations<'a> {
    /// `<type>`, `[auxint]` and `{aux}`, in any order.
    pub fn read(cursor: &mut Cursor<'a>) -> Result<Self, Diagnostic> {
        let mut found = Annotations::default();
        loop {
            let (slot, inside) = if let Some(inside) = bracketed(cursor, '<', '>')? {
                (&mut found.ty, inside)
            } else if let Some(inside) = bracketed(cursor, '[', ']')? {
                (&mut found.aux_int, inside)
            } else if let Some(inside) = bracketed(cursor, '{', '}')? {
                (&mut found.aux, inside)
            } else {
                return Ok(found);
            };
            if slot.replace(inside).is_some() {
                return Err(inside.error("There is one pair of these brackets already. Remove one."));
            }
        }
    }

    /// The auxint and aux of `op`, whose kind is `None` when the op is unknown.
    pub fn values(
        mut self,
        op: &str,
        kind: Option<AuxKind>,
        target: Target,
        names: &TypeNames,
    ) -> Result<(i64, Option<Custom>), Diagnostic> {
        let Some(kind) = kind else {
            let aux_int = self.aux_int.and_then(|piece| piece.text.trim().parse().ok());
            return Ok((aux_int.unwrap_or(0), self.aux.map(|piece| Aux::Sym(piece.text.into()).into())));
        };
        // The compiler has no format for some kinds, and prints `[auxtype=30 AuxInt=1 Aux={3}]`.
        if let Some(piece) = self.aux_int
            && let Some((_, fields)) = piece.text.split_once(" AuxInt=")
            && let Some((aux_int, aux)) = fields.split_once(" Aux=")
        {
            self.aux_int = Some(Token { text: aux_int, ..piece });
            self.aux = Some(Token { text: aux, ..piece });
        }
        let wrong = |piece: Token, brackets, what: &str| piece.error(format!("{op} takes {what} in {brackets}."));
        let aux_int = self.aux_int.map(|p| kind.parse_aux_int(target, p.text).map_err(|e| wrong(p, "[…]", &e)));
        let aux = self.aux.map(|p| kind.parse_aux(p.text, names).map_err(|e| wrong(p, "{…}", e)));
        Ok((aux_int.transpose()?.unwrap_or(0), aux.transpose()?.map(Custom::from)))
    }
}
