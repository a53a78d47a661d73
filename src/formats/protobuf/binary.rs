//! The wire format.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use super::schema::{ANYTHING, FieldType, Schema};
use super::{MAX_DEPTH, Message, Value};
use stepfold_base::budget::{check_room, keep_going};
use stepfold_base::diagnostic::{Diagnostic, counted};

pub(super) const VARINT: u64 = 0;
const FIXED64: u64 = 1;
pub(super) const DELIMITED: u64 = 2;
const GROUP_START: u64 = 3;
const GROUP_END: u64 = 4;
pub(super) const FIXED32: u64 = 5;

/// What a field may take in memory, for its two bytes in the file.
const FIELD_BYTES: u64 = 256;

enum Fault {
    /// The byte, counted from 0, and what is wrong there.
    Broken(usize, String),
    Refused(Diagnostic),
}

pub fn read<'a>(bytes: &'a [u8], schema: &'static Schema) -> Result<Message<'a>, Diagnostic> {
    let name = schema.name;
    Wire { bytes, at: 0, kept: &Cell::new(0) }.message(schema, None, 0).map_err(|fault| match fault {
        Fault::Broken(at, what) => Diagnostic::new(format!(
            "The {name} is broken at byte {at}: {what}. Check that it is the right file, or save it again."
        )),
        Fault::Refused(refusal) => refusal,
    })
}

/// `bytes` runs from the start of the file to the end of the message in hand.
#[derive(Clone, Copy)]
pub(super) struct Wire<'a, 'k> {
    bytes: &'a [u8],
    at: usize,
    /// The memory that all the fields so far take.
    kept: &'k Cell<u64>,
}

/// Where the parts of one field lie.
pub(super) struct FieldPlace {
    pub tag: u64,
    pub tag_end: usize,
    /// Without its length, if it has one.
    pub value: Range<usize>,
}

impl<'a> Wire<'a, '_> {
    /// `None` for a broken field, and for a group.
    pub(super) fn field_at(bytes: &[u8], at: usize) -> Option<FieldPlace> {
        let mut wire = Wire { bytes, at, kept: &Cell::new(0) };
        let tag = wire.varint().ok()?;
        let tag_end = wire.at;
        let start = match tag & 7 {
            DELIMITED => wire.delimited().ok()?.at,
            other => wire.skip(other, at).ok().map(|()| tag_end)?,
        };
        Some(FieldPlace { tag, tag_end, value: start..wire.at })
    }

    /// A group is a message that ends at a tag with its number.
    fn message(&mut self, schema: &'static Schema, group: Option<u64>, depth: usize) -> Result<Message<'a>, Fault> {
        if depth > MAX_DEPTH {
            return Err(Fault::Broken(self.at, format!("messages are nested more than {MAX_DEPTH} deep")));
        }
        let mut message = Message::default();
        while self.at < self.bytes.len() {
            keep_going(1).map_err(|cancelled| Fault::Refused(cancelled.into()))?;
            let start = self.at;
            let tag = self.varint()?;
            let (number, wire_type) = (tag >> 3, tag & 7);
            if number == 0 || tag > u32::MAX.into() {
                return Err(Fault::Broken(start, format!("illegal tag {tag}, since no field has the number {number}")));
            }
            match schema.fields.iter().find(|field| field.0 == number) {
                None if wire_type == GROUP_END && group == Some(number) => return Ok(message),
                None if wire_type == GROUP_START => _ = self.message(&ANYTHING, Some(number), depth + 1)?,
                Some((_, _, FieldType::Ignored)) | None => self.skip(wire_type, start)?,
                Some(&field @ (_, name, kind)) => {
                    let wanted = wire_type_of(kind);
                    if wire_type != wanted && wire_type != DELIMITED {
                        let (found, wanted) = (describe(wire_type), describe(wanted));
                        return Err(Fault::Broken(
                            start,
                            format!("`{name}` has the wrong wire type, {found} instead of {wanted}"),
                        ));
                    }
                    self.keep(if wire_type == DELIMITED { FIELD_BYTES } else { FIELD_BYTES / 4 })?;
                    message.merge(schema, field, self.value(kind, wire_type, depth)?);
                }
            }
        }
        match group {
            Some(number) => {
                Err(Fault::Broken(self.at, format!("it is truncated inside the group with the number {number}")))
            }
            None => Ok(message),
        }
    }

    /// Each time that the memory in use doubles, checks that it can double again.
    fn keep(&self, bytes: u64) -> Result<(), Fault> {
        let (before, after) = (self.kept.replace(self.kept.get() + bytes), self.kept.get());
        if before.leading_zeros() == after.leading_zeros() {
            return Ok(());
        }
        check_room(after, "read this file").map_err(Fault::Refused)
    }

    fn value(&mut self, kind: FieldType, wire_type: u64, depth: usize) -> Result<Value<'a>, Fault> {
        match kind {
            FieldType::Nested(schema) => self.delimited()?.message(schema, None, depth + 1).map(Value::Message),
            FieldType::Elements(_) if wire_type != DELIMITED => {
                let start = self.at;
                self.skip(wire_type, start)?;
                Ok(Value::Bytes(Cow::Borrowed(&self.bytes[start..self.at])))
            }
            FieldType::Bytes | FieldType::Elements(_) => {
                self.delimited().map(|inner| Value::Bytes(Cow::Borrowed(&inner.bytes[inner.at..])))
            }
            FieldType::Float => {
                self.run(wire_type, |wire| Ok(f32::from_le_bytes(wire.fixed()?).into())).map(Value::Floats)
            }
            FieldType::Double => self.run(wire_type, |wire| wire.fixed().map(f64::from_le_bytes)).map(Value::Floats),
            _ => self.run(wire_type, |wire| Ok(wire.varint()? as i64)).map(Value::Ints),
        }
    }

    /// One number, or a packed run of them.
    fn run<T>(&mut self, wire_type: u64, next: fn(&mut Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        if wire_type != DELIMITED {
            return Ok(vec![next(self)?]);
        }
        let (mut packed, mut numbers) = (self.delimited()?, Vec::new());
        self.keep((packed.bytes.len() - packed.at) as u64 * size_of::<T>() as u64)?;
        while packed.at < packed.bytes.len() {
            keep_going(1).map_err(|cancelled| Fault::Refused(cancelled.into()))?;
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
            _ => Err(Fault::Broken(tag_at, format!("a field has the wrong wire type, {}", describe(wire_type)))),
        }
    }

    fn varint(&mut self) -> Result<u64, Fault> {
        let (start, mut value) = (self.at, 0);
        for shift in (0..64).step_by(7) {
            let byte = *self
                .bytes
                .get(self.at)
                .ok_or_else(|| Fault::Broken(start, "it is truncated inside a varint".to_owned()))?;
            self.at += 1;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Fault::Broken(start, "varint overflow, since a number runs past ten bytes".to_owned()))
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let bytes = *self.bytes[self.at..].first_chunk().ok_or_else(|| self.truncated(self.at, N as u64))?;
        self.at += N;
        Ok(bytes)
    }

    fn delimited(&mut self) -> Result<Self, Fault> {
        let start = self.at;
        let length = self.varint()?;
        if length > (self.bytes.len() - self.at) as u64 {
            return Err(self.truncated(start, length));
        }
        let inner = Wire { bytes: &self.bytes[..self.at + length as usize], ..*self };
        self.at = inner.bytes.len();
        Ok(inner)
    }

    fn truncated(&self, at: usize, needed: u64) -> Fault {
        let left = self.bytes.len() - self.at;
        Fault::Broken(at, format!("it is truncated, since a field needs {} and has {left}", counted(needed, "byte")))
    }
}

fn wire_type_of(kind: FieldType) -> u64 {
    match kind {
        FieldType::Int { .. } | FieldType::Bool | FieldType::DataType => VARINT,
        FieldType::Float | FieldType::Elements(4) => FIXED32,
        FieldType::Double | FieldType::Elements(8) => FIXED64,
        FieldType::Bytes | FieldType::Elements(_) | FieldType::Nested(_) | FieldType::Ignored => DELIMITED,
    }
}

fn describe(wire_type: u64) -> String {
    let meaning = match wire_type {
        VARINT => "varint",
        FIXED64 => "fixed64",
        DELIMITED => "length-delimited",
        FIXED32 => "fixed32",
        GROUP_START | GROUP_END => "group",
        _ => "undefined",
    };
    format!("{wire_type} ({meaning})")
}
