//! The tokens of one rule.

use crate::rule::PAD;
use crate::{FloatType, Value};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_ir::Name;

/// Longer ones first.
const SYMBOLS: [&str; 35] = [
    "...", "=>", "->", ":=", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "&^", "(", ")", "[", "]", "{", "}", "<",
    ">", "+", "-", "*", "/", "%", "&", "|", "^", "!", ",", ".", ":", "@", "=",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Word(Name),
    Literal(Value),
    Symbol(&'static str),
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    /// Whether it follows the token before with no space between.
    pub adjacent: bool,
}

/// `start` is where the text stands in its file. The last token is [`Kind::End`].
pub fn tokens(padded: &str, start: usize) -> Result<Vec<Token>, Diagnostic> {
    let text = padded.replace(PAD, "");
    let places: Vec<usize> = (padded.bytes().zip(start..)).filter(|(byte, _)| *byte != 0).map(|(_, at)| at).collect();
    let (mut tokens, mut end) = (Vec::new(), 0);
    loop {
        let rest = text[end..].trim_start();
        let at = text.len() - rest.len();
        let Some(first) = rest.chars().next() else { break };
        let (length, kind) = token(rest, first);
        let span = Span::new(places[at], places[at + length - 1] + 1);
        tokens.push(Token { kind: kind.map_err(|message| Diagnostic::at(span, message))?, span, adjacent: at == end });
        end = at + length;
    }
    let last = start + padded.len();
    tokens.push(Token { kind: Kind::End, span: Span::new(last, last), adjacent: false });
    Ok(tokens)
}

fn token(rest: &str, first: char) -> (usize, Result<Kind, String>) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if first.is_ascii_digit() {
        let length = number_length(rest);
        let text = &rest[..length];
        (length, number(text).map(Kind::Literal).ok_or_else(|| format!("`{text}` is not a number, or is too large.")))
    } else if is_word(first) {
        let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        (length, Ok(Kind::Word(rest[..length].into())))
    } else if first == '"' {
        match rest[1..].find(['"', '\n']).filter(|&length| rest[1 + length..].starts_with('"')) {
            Some(length) => (length + 2, Ok(Kind::Literal(Value::Str(rest[1..=length].into())))),
            None => (1, Err("This string has no closing quote.".to_owned())),
        }
    } else {
        match SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
            Some(symbol) => (symbol.len(), Ok(Kind::Symbol(symbol))),
            None => (first.len_utf8(), Err(format!("`{first}` has no meaning in a rule. Comments start with `//`."))),
        }
    }
}

fn number_length(text: &str) -> usize {
    let (bytes, is_hex) = (text.as_bytes(), text.starts_with("0x") || text.starts_with("0X"));
    let goes_on = |at: usize| match bytes[at] {
        b'+' | b'-' => bytes[at - 1].to_ascii_lowercase() == if is_hex { b'p' } else { b'e' },
        byte => byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.',
    };
    (1..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len())
}

fn number(text: &str) -> Option<Value> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) if digits.contains('p') => return hex_float(digits).map(|x| FloatType::Untyped.of(x)),
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        Some(("0o", digits)) => (digits, 8),
        _ if text.contains(['.', 'e']) => return text.parse().ok().map(|x| FloatType::Untyped.of(x)),
        _ => (&*text, if text.starts_with('0') { 8 } else { 10 }),
    };
    i128::from_str_radix(digits, radix).ok().map(Value::int)
}

fn hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    Some(libm::ldexp(digits as f64, exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32)))
}
