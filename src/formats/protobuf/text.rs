//! The text format.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::schema::{ANYTHING, DATA_TYPES, Kind, REF_OFFSET, Schema};
use super::{MAX_DEPTH, Message, Value};
use stepfold_base::budget::check_room;
use stepfold_base::diagnostic::{Diagnostic, Span, did_you_mean};

/// What a message or a string may take in memory. A number takes less than eight times its length.
const FIELD_BYTES: u64 = 256;

pub fn read(text: &str, schema: &'static Schema) -> Result<Message<'static>, Diagnostic> {
    let fields = text.bytes().filter(|byte| b"{<\"'".contains(byte)).count() as u64;
    check_room(fields * FIELD_BYTES + text.len() as u64 * 8, "read this text")?;
    Reader { text, at: 0 }.fields(schema, None, 0)
}

/// The name of the field that a text starts with, if it starts like a message.
pub fn first_field(text: &str) -> Option<&str> {
    let mut reader = Reader { text, at: 0 };
    let (name, _) = reader.word();
    matches!(reader.peek(), Some(':' | '{' | '<')).then_some(name)
}

struct Reader<'t> {
    text: &'t str,
    at: usize,
}

/// The place of an opening bracket, and the sign that closes it.
type Open = (Span, char);

impl<'t> Reader<'t> {
    fn peek(&mut self) -> Option<char> {
        loop {
            let rest = self.text[self.at..].trim_start();
            self.at = self.text.len() - rest.len();
            if !rest.starts_with('#') {
                return rest.chars().next();
            }
            self.at += rest.find(['\n', '\r']).unwrap_or(rest.len());
        }
    }

    fn eat(&mut self, sign: char) -> bool {
        let found = self.peek() == Some(sign);
        self.at += usize::from(found);
        found
    }

    fn word(&mut self) -> (&'t str, Span) {
        self.peek();
        let (start, rest) = (self.at, &self.text[self.at..]);
        self.at += rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.+-".contains(c)).unwrap_or(rest.len());
        (&self.text[start..self.at], Span::new(start, self.at))
    }

    fn expected(&mut self, what: &str) -> Diagnostic {
        match self.peek() {
            Some(c) => Diagnostic::at(self.at..self.at + c.len_utf8(), format!("Expected {what} here, not `{c}`.")),
            None => Diagnostic::at(self.at..self.at, format!("The text ends where {what} should be.")),
        }
    }

    fn fields(&mut self, schema: &Schema, open: Option<Open>, depth: usize) -> Result<Message<'static>, Diagnostic> {
        let mut message = Message::default();
        loop {
            match (self.peek(), open) {
                (None, None) => return Ok(message),
                (None, Some((span, close))) => {
                    return Err(Diagnostic::at(span, format!("This message is never closed. Add `{close}`.")));
                }
                (_, Some((_, close))) if self.eat(close) => return Ok(message),
                _ => self.field(schema, &mut message, depth)?,
            }
        }
    }

    fn field(&mut self, schema: &Schema, message: &mut Message<'static>, depth: usize) -> Result<(), Diagnostic> {
        let (written, name_span) = self.word();
        let field @ (_, name, kind) = match schema.named(written) {
            Some(field) => field,
            None if written.is_empty() => return Err(self.expected("a field's name")),
            None if schema.fields.is_empty() => (0, "", Kind::Ignored),
            None => {
                let hint = did_you_mean(written, schema.fields.iter().map(|field| field.1));
                return Err(Diagnostic::at(name_span, format!("{} has no field `{written}`.{hint}", schema.name)));
            }
        };
        self.eat(':');
        let is_list = self.eat('[');
        if !schema.repeats(field) {
            let rival = message.field_names().find(|&other| other == name || schema.is_choice());
            let complaint = |what: String| Err(Diagnostic::at(name_span, format!("{} {what}", schema.name)));
            match rival {
                Some(other) => return complaint(format!("has `{other}` already. Remove one of the two.")),
                None if is_list => return complaint(format!("has one `{name}`, not a list. Remove the brackets.")),
                None => {}
            }
        }
        while !(is_list && self.eat(']')) {
            self.peek();
            let start = if is_list { self.at } else { name_span.start };
            let mut value = self.value(kind, depth)?;
            let span = Some(Span::new(start, self.at));
            if let Value::Message(inner) = &mut value {
                inner.span = span;
            }
            if !matches!(kind, Kind::Ignored) {
                message.push(name, value, span);
            }
            if !self.eat(',') {
                self.eat(';');
            }
            if !is_list {
                return Ok(());
            }
        }
        let _ = self.eat(',') || self.eat(';');
        Ok(())
    }

    fn value(&mut self, kind: Kind, depth: usize) -> Result<Value<'static>, Diagnostic> {
        match (kind, self.peek()) {
            (Kind::Nested(schema), Some(open @ ('{' | '<'))) => self.nested(schema, open, depth),
            (Kind::Ignored, Some(open @ ('{' | '<'))) => self.nested(&ANYTHING, open, depth),
            (Kind::Nested(_), _) => Err(self.expected("`{`")),
            (Kind::Bytes | Kind::Ignored, Some('"' | '\'')) => Ok(Value::Bytes(Cow::Owned(self.string()?))),
            (Kind::Bytes, _) => Err(self.expected("text in quotes")),
            _ => match self.word() {
                ("", _) => Err(self.expected("a value")),
                ("-", sign) => {
                    let (digits, span) = self.word();
                    number(&format!("-{digits}"), kind).map_err(|message| Diagnostic::at(sign.to(span), message))
                }
                (word, span) => number(word, kind).map_err(|message| Diagnostic::at(span, message)),
            },
        }
    }

    fn nested(&mut self, schema: &Schema, open: char, depth: usize) -> Result<Value<'static>, Diagnostic> {
        let span = Span::new(self.at, self.at + 1);
        if depth >= MAX_DEPTH {
            return Err(Diagnostic::at(span, format!("Messages are nested more than {MAX_DEPTH} deep here.")));
        }
        self.at += 1;
        self.fields(schema, Some((span, if open == '{' { '}' } else { '>' })), depth + 1).map(Value::Message)
    }

    /// Neighbouring quoted texts are one.
    fn string(&mut self) -> Result<Vec<u8>, Diagnostic> {
        let (mut bytes, mut end) = (Vec::new(), self.at);
        while let Some(quote @ ('"' | '\'')) = self.peek() {
            let opening = self.at..self.at + 1;
            self.at += 1;
            loop {
                let Some(&byte) = self.text.as_bytes().get(self.at).filter(|&&byte| byte != b'\n') else {
                    return Err(Diagnostic::at(opening, format!("This text is never closed. Add `{quote}`.")));
                };
                self.at += 1;
                match byte {
                    b'\\' => self.escape(&mut bytes)?,
                    _ if char::from(byte) == quote => break,
                    _ => bytes.push(byte),
                }
            }
            end = self.at;
        }
        self.at = end;
        Ok(bytes)
    }

    fn escape(&mut self, bytes: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let span = Span::new(self.at - 1, self.at);
        let fault = || Diagnostic::at(span, "This `\\` starts no escape. Write `\\\\` for a backslash.");
        let letter = self.text[self.at..].chars().next().ok_or_else(fault)?;
        self.at += if letter.is_digit(8) { 0 } else { letter.len_utf8() };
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
        let rest = &self.text[self.at..];
        let count = rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        self.at += count;
        u32::from_str_radix(&rest[..count], radix).ok()
    }
}

fn number(word: &str, kind: Kind) -> Result<Value<'static>, String> {
    let whole = |value: Option<i64>| value.map(|n| Value::Ints(vec![n]));
    match kind {
        Kind::Float | Kind::Double => {
            if let [b'0', b'0'..=b'9', ..] = word.trim_start_matches('-').as_bytes() {
                return Err(format!("`{word}` starts with 0, which marks a whole number as octal. Remove the 0."));
            }
            let x: f64 = (word.parse().or_else(|_| word.trim_end_matches(['f', 'F']).parse()))
                .map_err(|_| format!("`{word}` is not a number."))?;
            Ok(Value::Floats(vec![if matches!(kind, Kind::Float) { (x as f32).into() } else { x }]))
        }
        Kind::Bool => match word {
            "true" | "True" | "t" => Ok(Value::Ints(vec![1])),
            "false" | "False" | "f" => Ok(Value::Ints(vec![0])),
            _ => whole(integer(word, 0..=1)).ok_or_else(|| format!("`{word}` is not a bool. Write true or false.")),
        },
        Kind::DataType => {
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
        Kind::Int { bits, is_signed } => {
            let low = if is_signed { -1 << (bits - 1) } else { 0 };
            let high = low + (1 << bits) - 1;
            whole(integer(word, low..=high))
                .ok_or_else(|| format!("`{word}` is not a whole number from {low} to {high}."))
        }
        Kind::Ignored | Kind::Bytes | Kind::Nested(_) => Ok(Value::Ints(Vec::new())),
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
