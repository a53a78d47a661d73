//! The tokens of an expression.

use stepfold_base::budget::check_room_to_parse;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_tensor::{Complex, Scalar};

/// A token and its part of the syntax tree, in vectors that have just doubled.
const TOKEN_BYTES: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'t> {
    Number(Scalar),
    Name(&'t str),
    Text(&'t str),
    /// Punctuation or an operator. A line break outside all brackets is `;`.
    Sign(&'static str),
    End,
}

#[rustfmt::skip]
const SIGNS: [&str; 30] = [
    "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=",
    "+", "-", "*", "/", "%", "@", "<", ">", "&", "|", "^", "~", "(", ")", "[", "]", ",", ":", "=", ".", ";",
];

/// The tokens up to the first fault, then [`Token::End`], and that fault.
pub fn tokens(text: &str) -> (Vec<(Token<'_>, Span)>, Option<Diagnostic>) {
    if let Err(refusal) = check_room_to_parse(text, TOKEN_BYTES) {
        return (vec![(Token::End, Span::default())], Some(refusal));
    }
    let (mut tokens, mut at, mut depth, mut fault) = (Vec::new(), 0, 0usize, None);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let (token, len) = match first {
            '\n' if depth == 0 => (Some(Token::Sign(";")), 1),
            '#' => (None, rest.find('\n').unwrap_or(rest.len())),
            _ if first.is_whitespace() => (None, first.len_utf8()),
            _ => match token(rest, first) {
                Ok((token, len)) => (Some(token), len),
                Err((message, len)) => {
                    fault = Some(Diagnostic::at(at..at + len, message));
                    break;
                }
            },
        };
        match token {
            Some(Token::Sign("(" | "[")) => depth += 1,
            Some(Token::Sign(")" | "]")) => depth = depth.saturating_sub(1),
            _ => {}
        }
        tokens.extend(token.map(|token| (token, Span::new(at, at + len))));
        at += len;
    }
    let end = tokens.last().map_or(Span::default(), |last| last.1);
    tokens.push((Token::End, end));
    (tokens, fault)
}

fn token(rest: &str, first: char) -> Result<(Token<'_>, usize), (String, usize)> {
    if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
        return number(rest);
    }
    if first.is_alphabetic() || first == '_' {
        let name = &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())];
        return Ok((named_number(name).map_or(Token::Name(name), Token::Number), name.len()));
    }
    match first {
        '"' | '\'' => match rest[1..].split_once(first) {
            Some((text, _)) => Ok((Token::Text(text), text.len() + 2)),
            None => Err((format!("This string is never closed. Add a {first}."), 1)),
        },
        '\u{2212}' => Ok((Token::Sign("-"), first.len_utf8())),
        _ => match SIGNS.into_iter().find(|sign| rest.starts_with(sign)) {
            Some(sign) => Ok((Token::Sign(sign), sign.len())),
            None => Err((format!("`{first}` has no meaning in an expression."), first.len_utf8())),
        },
    }
}

fn named_number(name: &str) -> Option<Scalar> {
    Some(match name {
        "true" | "True" => Scalar::Bool(true),
        "false" | "False" => Scalar::Bool(false),
        "inf" | "Infinity" => Scalar::Float(f64::INFINITY),
        "nan" | "NaN" => Scalar::Float(f64::NAN),
        "pi" => Scalar::Float(std::f64::consts::PI),
        _ => return None,
    })
}

fn number(rest: &str) -> Result<(Token<'_>, usize), (String, usize)> {
    let ends = |&(at, c): &(usize, char)| {
        !(c.is_ascii_alphanumeric() || c == '.' || (matches!(c, '+' | '-') && rest[..at].ends_with(['e', 'E'])))
    };
    let text = &rest[..rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)];
    let imaginary = || Some(Scalar::Complex(Complex::new(0.0, text.strip_suffix('j')?.parse().ok()?)));
    let value = text.parse().ok().map(Scalar::Int).or(text.parse().ok().map(Scalar::Float));
    let value = value
        .or_else(imaginary)
        .ok_or_else(|| (format!("{text:.40} is not a number. To multiply, write a `*`."), text.len()))?;
    Ok((Token::Number(value), text.len()))
}
