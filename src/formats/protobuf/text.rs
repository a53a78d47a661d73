//! The text format.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::schema::{ANYTHING, DATA_TYPES, FieldType, REF_OFFSET, Schema};
use super::{MAX_DEPTH, Message, Value};
use stepfold_base::budget::check_room;
use stepfold_base::diagnostic::{Diagnostic, Span, did_you_mean};
use stepfold_base::scanner::{Lexicon, Scanner};

/// What a message or a string may take in memory. A number takes less than eight times its length.
const FIELD_BYTES: u64 = 256;

pub fn read(text: &str, schema: &'static Schema) -> Result<Message<'static>, Diagnostic> {
    let fields = text.bytes().filter(|byte| b"{<\"'".contains(byte)).count() as u64;
    check_room(fields * FIELD_BYTES + text.len() as u64 * 8, "read this text")?;
    Reader { scanner: Scanner::new(text) }.fields(schema, None, 0)
}

/// The name of the field that a text starts with, if it starts like a message.
pub fn first_field(text: &str) -> Option<&str> {
    let mut scanner = Scanner::<TextFormat>::new(text);
    let name = scanner.word().text;
    matches!(scanner.peek(), Some(':' | '{' | '<')).then_some(name)
}

#[derive(Clone, Copy, Default)]
struct TextFormat;

impl Lexicon for TextFormat {
    const LINE_COMMENTS: &'static [&'static str] = &["#"];

    fn is_word(c: char) -> bool {
        c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '+' | '-')
    }
}

struct Reader<'t> {
    scanner: Scanner<'t, TextFormat>,
}

/// The place of an opening bracket, and the sign that closes it.
type Open = (Span, char);

impl Reader<'_> {
    fn fields(&mut self, schema: &Schema, open: Option<Open>, depth: usize) -> Result<Message<'static>, Diagnostic> {
        let mut message = Message::default();
        loop {
            self.scanner.keep_going()?;
            match (self.scanner.peek(), open) {
                (None, None) => return Ok(message),
                (None, Some((span, close))) => {
                    return Err(Diagnostic::at(span, format!("This message is never closed. Add `{close}`.")));
                }
                (_, Some((_, close))) if self.scanner.eat_char(close) => return Ok(message),
                _ => self.field(schema, &mut message, depth)?,
            }
        }
    }

    fn field(&mut self, schema: &Schema, message: &mut Message<'static>, depth: usize) -> Result<(), Diagnostic> {
        let word = self.scanner.word();
        let (written, name_span) = (word.text, word.span());
        let field @ (_, name, kind) = match schema.named(written) {
            Some(field) => field,
            None if written.is_empty() => return Err(self.scanner.expected("a field's name")),
            None if schema.fields.is_empty() => (0, "", FieldType::Ignored),
            None => {
                let hint = did_you_mean(written, schema.fields.iter().map(|field| field.1));
                return Err(Diagnostic::at(name_span, format!("{} has no field `{written}`.{hint}", schema.name)));
            }
        };
        self.scanner.eat_char(':');
        let is_list = self.scanner.eat_char('[');
        if !schema.repeats(field) {
            let rival = message.field_names().find(|&other| other == name || schema.is_choice());
            let complaint = |what: String| Err(Diagnostic::at(name_span, format!("{} {what}", schema.name)));
            match rival {
                Some(other) => return complaint(format!("has `{other}` already. Remove one of the two.")),
                None if is_list => return complaint(format!("has one `{name}`, not a list. Remove the brackets.")),
                None => {}
            }
        }
        while !(is_list && self.scanner.eat_char(']')) {
            let start = if is_list { self.scanner.start() } else { name_span.start };
            let mut value = self.value(kind, depth)?;
            let span = Some(Span::new(start, self.scanner.at));
            if let Value::Message(inner) = &mut value {
                inner.span = span;
            }
            if !matches!(kind, FieldType::Ignored) {
                message.push(name, value, span);
            }
            if !self.scanner.eat_char(',') {
                self.scanner.eat_char(';');
            }
            if !is_list {
                return Ok(());
            }
        }
        let _ = self.scanner.eat_char(',') || self.scanner.eat_char(';');
        Ok(())
    }

    fn value(&mut self, kind: FieldType, depth: usize) -> Result<Value<'static>, Diagnostic> {
        match (kind, self.scanner.peek()) {
            (FieldType::Nested(schema), Some(open @ ('{' | '<'))) => self.nested(schema, open, depth),
            (FieldType::Ignored, Some(open @ ('{' | '<'))) => self.nested(&ANYTHING, open, depth),
            (FieldType::Nested(_), _) => Err(self.scanner.expected("`{`")),
            (FieldType::Bytes | FieldType::Elements(_) | FieldType::Ignored, Some('"' | '\'')) => {
                Ok(Value::Bytes(Cow::Owned(self.string()?)))
            }
            (FieldType::Bytes | FieldType::Elements(_), _) => Err(self.scanner.expected("text in quotes")),
            _ => {
                let word = self.scanner.word();
                match word.text {
                    "" => Err(self.scanner.expected("a value")),
                    "-" => {
                        let digits = self.scanner.word();
                        let span = word.span().to(digits.span());
                        number(&format!("-{}", digits.text), kind).map_err(|message| Diagnostic::at(span, message))
                    }
                    text => number(text, kind).map_err(|message| word.error(message)),
                }
            }
        }
    }

    fn nested(&mut self, schema: &Schema, open: char, depth: usize) -> Result<Value<'static>, Diagnostic> {
        let span = self.scanner.take(1).span();
        if depth >= MAX_DEPTH {
            return Err(Diagnostic::at(span, format!("Messages are nested more than {MAX_DEPTH} deep here.")));
        }
        self.fields(schema, Some((span, if open == '{' { '}' } else { '>' })), depth + 1).map(Value::Message)
    }

    /// Neighbouring quoted texts are one.
    fn string(&mut self) -> Result<Vec<u8>, Diagnostic> {
        let mut bytes = Vec::new();
        while let Some(quote @ ('"' | '\'')) = self.scanner.peek() {
            let opening = self.scanner.take(1).span();
            loop {
                let Some(&byte) = self.scanner.text.as_bytes().get(self.scanner.at).filter(|&&byte| byte != b'\n')
                else {
                    return Err(Diagnostic::at(opening, format!("This text is never closed. Add `{quote}`.")));
                };
                self.scanner.at += 1;
                match byte {
                    b'\\' => self.escape(&mut bytes)?,
                    _ if char::from(byte) == quote => break,
                    _ => bytes.push(byte),
                }
            }
        }
        Ok(bytes)
    }

    fn escape(&mut self, bytes: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let span = Span::new(self.scanner.at - 1, self.scanner.at);
        let fault = || Diagnostic::at(span, "This `\\` starts no escape. Write `\\\\` for a backslash.");
        let letter = self.scanner.unread().chars().next().ok_or_else(fault)?;
        self.scanner.at += if letter.is_digit(8) { 0 } else { letter.len_utf8() };
        let code = match letter {
            '0'..='7' => self.digits(8, 3),
            'x' | 'X' => self.digits(16, 2),
            'u' | 'U' => {
                let c =
                    self.digits(16, if letter == 'u' { 4 } else { 8 }).and_then(char::from_u32).ok_or_else(fault)?;
                bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
                return Ok(());
            }
            '\\' | '\'' | '"' | '?' => Some(letter.into()),
            // These are the control codes from 7 on, in order.
            _ => "abtnvfr".find(letter).map(|at| at as u32 + 7),
        };
        bytes.push(code.and_then(|code| u8::try_from(code).ok()).ok_or_else(fault)?);
        Ok(())
    }

    fn digits(&mut self, radix: u32, most: usize) -> Option<u32> {
        let rest = self.scanner.unread();
        let count = rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        self.scanner.at += count;
        u32::from_str_radix(&rest[..count], radix).ok()
    }
}

fn number(word: &str, kind: FieldType) -> Result<Value<'static>, String> {
    let whole = |value: Option<i64>| value.map(|n| Value::Ints(vec![n]));
    match kind {
        FieldType::Float | FieldType::Double => {
            if let [b'0', b'0'..=b'9', ..] = word.trim_start_matches('-').as_bytes() {
                return Err(format!("`{word}` starts with 0, which marks a whole number as octal. Remove the 0."));
            }
            let x: f64 = (word.parse().or_else(|_| word.trim_end_matches(['f', 'F']).parse()))
                .map_err(|_| format!("`{word}` is not a number."))?;
            Ok(Value::Floats(vec![if matches!(kind, FieldType::Float) { (x as f32).into() } else { x }]))
        }
        FieldType::Bool => match word {
            "true" | "True" | "t" => Ok(Value::Ints(vec![1])),
            "false" | "False" | "f" => Ok(Value::Ints(vec![0])),
            _ => whole(integer(word, 0..=1)).ok_or_else(|| format!("`{word}` is not a bool. Write true or false.")),
        },
        FieldType::DataType => {
            let (base, offset) = word.strip_suffix("_REF").map_or((word, 0), |base| (base, REF_OFFSET));
            let names = || DATA_TYPES.iter().map(|entry| entry.0);
            whole(
                names()
                    .position(|name| name == base)
                    .map(|at| at as i64 + offset)
                    .or_else(|| integer(word, i32::MIN.into()..=i32::MAX.into())),
            )
            .ok_or_else(|| format!("`{word}` is not a DataType, such as DT_FLOAT.{}", did_you_mean(word, names())))
        }
        FieldType::Int { bits, is_signed } => {
            let low = if is_signed { -1 << (bits - 1) } else { 0 };
            let high = low + (1 << bits) - 1;
            whole(integer(word, low..=high))
                .ok_or_else(|| format!("`{word}` is not a whole number from {low} to {high}."))
        }
        FieldType::Ignored | FieldType::Bytes | FieldType::Elements(_) | FieldType::Nested(_) => {
            Ok(Value::Ints(Vec::new()))
        }
    }
}

/// An unsigned value past `i64` keeps its bits, as on the wire.
fn integer(word: &str, range: RangeInclusive<i128>) -> Option<i64> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let size = match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let value = i128::from(size.ok()?) * if word.starts_with('-') { -1 } else { 1 };
    range.contains(&value).then_some(value as i64)
}
