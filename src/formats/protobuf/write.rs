//! Writing the wire format.

use std::borrow::Cow;

use super::binary::{DELIMITED, FIXED32, VARINT};
use super::schema::Schema;

/// A number in as few bytes as it needs, but no fewer than `least`.
pub(super) fn varint(mut number: u64, least: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 || bytes.len() + 1 < least {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

/// A message that is being written. It only borrows a weight's bytes, until they are copied into the file.
pub struct Draft<'a> {
    schema: &'static Schema,
    pieces: Vec<Cow<'a, [u8]>>,
    size: u64,
}

impl<'a> Draft<'a> {
    pub fn new(schema: &'static Schema) -> Self {
        Draft { schema, pieces: Vec::new(), size: 0 }
    }

    pub fn int(self, name: &str, value: i64) -> Self {
        self.tag(name, VARINT).piece(varint(value as u64, 0).into())
    }

    pub fn float(self, name: &str, value: f32) -> Self {
        self.tag(name, FIXED32).piece(value.to_le_bytes().to_vec().into())
    }

    pub fn bytes(self, name: &str, value: Cow<'a, [u8]>) -> Self {
        self.tag(name, DELIMITED).piece(varint(value.len() as u64, 0).into()).piece(value)
    }

    pub fn string(self, name: &str, value: &str) -> Self {
        self.bytes(name, value.as_bytes().to_vec().into())
    }

    pub fn message(self, name: &str, value: Draft<'a>) -> Self {
        let start = self.tag(name, DELIMITED).piece(varint(value.size, 0).into());
        value.pieces.into_iter().fold(start, Draft::piece)
    }

    pub fn messages(self, name: &str, values: impl IntoIterator<Item = Draft<'a>>) -> Self {
        values.into_iter().fold(self, |draft, value| draft.message(name, value))
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn finish(self) -> Vec<u8> {
        self.pieces.concat()
    }

    fn tag(self, name: &str, wire_type: u64) -> Self {
        let (number, ..) = self.schema.named(name).expect("the schema has the field");
        self.piece(varint(number << 3 | wire_type, 0).into())
    }

    fn piece(mut self, piece: Cow<'a, [u8]>) -> Self {
        self.size += piece.len() as u64;
        match (self.pieces.last_mut(), piece) {
            (Some(Cow::Owned(last)), Cow::Owned(more)) => last.extend(more),
            (_, piece) => self.pieces.push(piece),
        }
        self
    }
}
