//! The wire format.

use std::borrow::Cow;

use super::schema::{Kind, Schema};
use super::{MAX_DEPTH, Message, Value};
use crate::diagnostic::{Diagnostic, counted};

const VARINT: u64 = 0;
const FIXED64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED32: u64 = 5;

/// The byte, counted from 0, and what is wrong there.
type Fault = (usize, String);

pub fn read<'a>(bytes: &'a [u8], schema: &'static Schema) -> Result<Message<'a>, Diagnostic> {
    Wire { bytes, at: 0 }.message(schema, 0).map_err(|(at, what)| {
        let name = schema.name;
        Diagnostic::new(format!(
            "The {name} is broken at byte {at}: {what}. Check that it is a {name}, or save it again."
        ))
    })
}

/// `bytes` runs from the start of the file to the end of the message in hand.
struct Wire<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Wire<'a> {
    fn message(&mut self, schema: &'static Schema, depth: usize) -> Result<Message<'a>, Fault> {
        if depth > MAX_DEPTH {
            return Err((self.at, format!("messages are nested more than {MAX_DEPTH} deep")));
        }
        let mut message = Message::default();
        while self.at < self.bytes.len() {
            let start = self.at;
            let tag = self.varint()?;
            let (number, wire_type) = (tag >> 3, tag & 7);
            if number == 0 || tag > u32::MAX.into() {
                return Err((start, format!("illegal tag {tag}, since no field has the number {number}")));
            }
            match schema.fields.iter().find(|field| field.0 == number) {
                Some((_, _, Kind::Ignored)) | None => self.skip(wire_type, start)?,
                Some(&(_, name, kind)) => {
                    let wanted = wire_type_of(kind);
                    if wire_type != wanted && wire_type != DELIMITED {
                        let (found, wanted) = (describe(wire_type), describe(wanted));
                        return Err((start, format!("`{name}` has the wrong wire type, {found} instead of {wanted}")));
                    }
                    message.push(name, self.value(kind, wire_type, depth)?, None);
                }
            }
        }
        Ok(message)
    }

    fn value(&mut self, kind: Kind, wire_type: u64, depth: usize) -> Result<Value<'a>, Fault> {
        match kind {
            Kind::Nested(schema) => self.delimited()?.message(schema, depth + 1).map(Value::Message),
            Kind::Bytes => self.delimited().map(|inner| Value::Bytes(Cow::Borrowed(&inner.bytes[inner.at..]))),
            Kind::Float => self.run(wire_type, |wire| Ok(f32::from_le_bytes(wire.fixed()?).into())).map(Value::Floats),
            Kind::Double => self.run(wire_type, |wire| wire.fixed().map(f64::from_le_bytes)).map(Value::Floats),
            _ => self.run(wire_type, |wire| Ok(wire.varint()? as i64)).map(Value::Ints),
        }
    }

    /// One number, or a packed run of them.
    fn run<T>(&mut self, wire_type: u64, next: fn(&mut Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        if wire_type != DELIMITED {
            return Ok(vec![next(self)?]);
        }
        let (mut packed, mut numbers) = (self.delimited()?, Vec::new());
        while packed.at < packed.bytes.len() {
            numbers.push(next(&mut packed)?);
        }
        Ok(numbers)
    }

    fn skip(&mut self, wire_type: u64, tag_at: usize) -> Result<(), Fault> {
        match wire_type {
            VARINT => self.varint().map(drop),
            FIXED64 => self.fixed::<8>().map(drop),
            DELIMITED => self.delimited().map(drop),
            FIXED32 => self.fixed::<4>().map(drop),
            _ => Err((tag_at, format!("a field has the wrong wire type, {}", describe(wire_type)))),
        }
    }

    fn varint(&mut self) -> Result<u64, Fault> {
        let (start, mut value) = (self.at, 0);
        for shift in (0..64).step_by(7) {
            let byte = *self.bytes.get(self.at).ok_or_else(|| (start, "it is truncated inside a varint".to_owned()))?;
            self.at += 1;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err((start, "varint overflow, since a number runs past ten bytes".to_owned()))
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let bytes = *self.bytes[self.at..].first_chunk().ok_or_else(|| self.truncated(self.at, N as u64))?;
        self.at += N;
        Ok(bytes)
    }

    fn delimited(&mut self) -> Result<Wire<'a>, Fault> {
        let start = self.at;
        let length = self.varint()?;
        if length > (self.bytes.len() - self.at) as u64 {
            return Err(self.truncated(start, length));
        }
        let inner = Wire { bytes: &self.bytes[..self.at + length as usize], at: self.at };
        self.at = inner.bytes.len();
        Ok(inner)
    }

    fn truncated(&self, at: usize, needed: u64) -> Fault {
        let left = self.bytes.len() - self.at;
        (at, format!("it is truncated, since a field needs {} and has {left}", counted(needed, "byte")))
    }
}

fn wire_type_of(kind: Kind) -> u64 {
    match kind {
        Kind::Int | Kind::Bool | Kind::DataType => VARINT,
        Kind::Float => FIXED32,
        Kind::Double => FIXED64,
        Kind::Bytes | Kind::Nested(_) | Kind::Ignored => DELIMITED,
    }
}

fn describe(wire_type: u64) -> String {
    let meaning = match wire_type {
        VARINT => "varint",
        FIXED64 => "fixed64",
        DELIMITED => "length-delimited",
        FIXED32 => "fixed32",
        3 | 4 => "group",
        _ => "undefined",
    };
    format!("{wire_type} ({meaning})")
}
