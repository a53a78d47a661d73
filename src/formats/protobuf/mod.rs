//! Protocol buffers, binary and text, read into one tree that remembers where each field was.
//!
//! The protobuf crates report neither the byte at which a file is broken nor the place of a message in a text.

mod align;
mod binary;
pub mod schema;
pub mod tensor;
mod text;
mod write;

use std::borrow::Cow;

pub use align::{align, room_to_align};
pub use binary::read as read_binary;
use schema::{Field, FieldType, Schema};
pub use text::{first_field, read as read_text};
pub use write::Draft;

use stepfold_base::diagnostic::Span;

/// Messages inside one another. TensorFlow's own parser stops at the same depth.
const MAX_DEPTH: usize = 100;

#[derive(Debug, Default)]
pub struct Message<'a> {
    /// Only a text has places.
    pub span: Option<Span>,
    fields: Vec<Entry<'a>>,
}

#[derive(Debug)]
struct Entry<'a> {
    name: &'static str,
    value: Value<'a>,
    span: Option<Span>,
}

/// A run of numbers in one field is one value, since there may be millions.
#[derive(Debug)]
enum Value<'a> {
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Bytes(Cow<'a, [u8]>),
    Message(Message<'a>),
}

impl<'a> Message<'a> {
    fn push(&mut self, name: &'static str, value: Value<'a>, span: Option<Span>) {
        let run = self.fields.last_mut().filter(|last| last.name == name).map(|last| &mut last.value);
        match (run, value) {
            (Some(Value::Ints(run)), Value::Ints(more)) => run.extend(more),
            (Some(Value::Floats(run)), Value::Floats(more)) => run.extend(more),
            (_, value) => self.fields.push(Entry { name, value, span }),
        }
    }

    /// Adds a field as the wire format does: a message that does not repeat is merged into the one before it, and a
    /// case of a choice takes the place of any other.
    fn merge(&mut self, schema: &Schema, field @ (_, name, kind): Field, value: Value<'a>) {
        if schema.is_choice() && self.fields.first().is_some_and(|first| first.name != name) {
            self.fields.clear();
        }
        let (FieldType::Nested(inner), false) = (kind, schema.repeats(field)) else {
            return self.push(name, value, None);
        };
        let earlier = self.fields.iter().rposition(|entry| entry.name == name).map(|at| self.fields.remove(at).value);
        let merged = match (earlier, value) {
            (Some(Value::Message(mut earlier)), Value::Message(later)) => {
                for entry in later.fields {
                    if let Some(field) = inner.named(entry.name) {
                        earlier.merge(inner, field, entry.value);
                    }
                }
                Value::Message(earlier)
            }
            (_, value) => value,
        };
        self.push(name, merged, None);
    }

    fn entries(&self, name: &'static str) -> impl Iterator<Item = &Entry<'a>> {
        self.fields.iter().filter(move |entry| entry.name == name)
    }

    /// The names of the fields that are present, in order.
    pub(crate) fn field_names(&self) -> impl Iterator<Item = &'static str> {
        self.fields.iter().map(|entry| entry.name)
    }

    /// The place of a field, or failing that of the message.
    pub fn span_of(&self, name: &'static str) -> Option<Span> {
        self.entries(name).last().and_then(|entry| entry.span).or(self.span)
    }

    pub fn ints(&self, name: &'static str) -> impl Iterator<Item = i64> {
        self.entries(name).flat_map(|entry| if let Value::Ints(run) = &entry.value { &run[..] } else { &[] }).copied()
    }

    pub fn floats(&self, name: &'static str) -> impl Iterator<Item = f64> {
        self.entries(name).flat_map(|entry| if let Value::Floats(run) = &entry.value { &run[..] } else { &[] }).copied()
    }

    pub fn messages(&self, name: &'static str) -> impl Iterator<Item = &Message<'a>> {
        self.entries(name).filter_map(|entry| if let Value::Message(inner) = &entry.value { Some(inner) } else { None })
    }

    fn byte_strings(&self, name: &'static str) -> impl Iterator<Item = (&[u8], Option<Span>)> {
        self.entries(name).filter_map(|entry| match &entry.value {
            Value::Bytes(bytes) => Some((&**bytes, entry.span)),
            _ => None,
        })
    }

    pub fn strings(&self, name: &'static str) -> impl Iterator<Item = (Cow<'_, str>, Option<Span>)> {
        self.byte_strings(name).map(|(bytes, span)| (String::from_utf8_lossy(bytes), span))
    }

    /// The bytes of a field of [`FieldType::Elements`], from all of its parts.
    pub fn elements(&self, name: &'static str) -> Cow<'_, [u8]> {
        match self.byte_strings(name).nth(1) {
            None => Cow::Borrowed(self.bytes(name)),
            Some(_) => self.byte_strings(name).flat_map(|(bytes, _)| bytes).copied().collect(),
        }
    }

    /// This message and all those within it, in no particular order.
    pub fn descendants(&self) -> impl Iterator<Item = &Message<'a>> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.fields.iter().filter_map(|entry| match &entry.value {
                Value::Message(inner) => Some(inner),
                _ => None,
            }));
            Some(next)
        })
    }

    /// About how many bytes the message's own fields take. The messages within it, and so any tensor, count as one each.
    pub fn own_size(&self) -> u64 {
        const FIELD: usize = 16;
        let size = |entry: &Entry| match &entry.value {
            Value::Ints(run) => run.len() * FIELD,
            Value::Floats(run) => run.len() * FIELD,
            Value::Bytes(bytes) => FIELD + bytes.len(),
            Value::Message(_) => FIELD,
        };
        self.fields.iter().map(|entry| size(entry) as u64).sum()
    }

    // A field that does not repeat has its last value, or else zero.

    pub fn int(&self, name: &'static str) -> i64 {
        self.ints(name).last().unwrap_or(0)
    }

    pub fn bytes(&self, name: &'static str) -> &[u8] {
        self.byte_strings(name).last().map_or(&[], |(bytes, _)| bytes)
    }

    pub fn string(&self, name: &'static str) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }

    pub fn message(&self, name: &'static str) -> Option<&Message<'a>> {
        self.messages(name).last()
    }
}
