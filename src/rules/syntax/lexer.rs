//! The tokens of one rule.

use crate::rule::PAD;
use crate::{FloatType, Value};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::scanner::{Lexicon, Scanner};
use stepfold_ir::Name;

/// Comments are blanked out before a rule is scanned.
#[derive(Clone, Copy, Default)]
struct RuleText;

impl Lexicon for RuleText {}

/// Longer ones first.
const SYMBOLS: [&str; 35] = [
    "...", "=>", "->", ":=", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "&^", "(", ")", "[", "]", "{", "}", "<",
    ">", "+", "-", "*", "/", "%", "&", "|", "^", "!", ",", ".", ":", "@", "=",
];

#[derive(Clone, Debug, PartialEq)]
pub enum TokenKind {
    Word(Name),
    Literal(Value),
    Symbol(&'static str),
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
    /// Whether it follows the token before with no space between.
    pub adjacent: bool,
}

/// `start` is where the text stands in its file. The last token is [`TokenKind::End`].
pub fn tokens(padded: &str, start: usize) -> Result<Vec<Token>, Diagnostic> {
    let text = padded.replace(PAD, "");
    let places: Vec<usize> = (padded.bytes().zip(start..)).filter(|(byte, _)| *byte != 0).map(|(_, at)| at).collect();
    let mut scanner = Scanner::<RuleText>::new(&text);
    let mut tokens = Vec::new();
    loop {
        let end = scanner.at;
        scanner.skip_trivia();
        let at = scanner.at;
        let Some(first) = scanner.unread().chars().next() else { break };
        let kind = token(&mut scanner, first);
        let span = Span::new(places[at], places[scanner.at - 1] + 1);
        tokens.push(Token { kind: kind.map_err(|message| Diagnostic::at(span, message))?, span, adjacent: at == end });
    }
    let last = start + padded.len();
    tokens.push(Token { kind: TokenKind::End, span: Span::new(last, last), adjacent: false });
    Ok(tokens)
}

fn token(scanner: &mut Scanner<RuleText>, first: char) -> Result<TokenKind, String> {
    let rest = scanner.unread();
    if first.is_ascii_digit() {
        let text = scanner.numeral().text;
        number(text).map(TokenKind::Literal).ok_or_else(|| format!("`{text}` is not a number, or is too large."))
    } else if RuleText::is_word(first) {
        Ok(TokenKind::Word(scanner.word().text.into()))
    } else if first == '"' {
        scanner.at += 1;
        let (inside, _) = (scanner.unread().split_once('"').filter(|(inside, _)| !inside.contains('\n')))
            .ok_or("This string has no closing quote.")?;
        scanner.at += inside.len() + 1;
        Ok(TokenKind::Literal(Value::Str(inside.into())))
    } else if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
        scanner.at += symbol.len();
        Ok(TokenKind::Symbol(symbol))
    } else {
        scanner.eat_char(first);
        Err(format!("`{first}` has no meaning in a rule. Comments start with `//`."))
    }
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
