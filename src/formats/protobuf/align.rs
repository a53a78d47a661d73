//! Moves the weights in a binary file to where their elements can be read in place.
//!
//! The wire format puts a tensor's bytes at any offset. But a length may be written with more bytes than it needs, and a
//! reader skips a field that it does not know. So a few bytes of padding align each weight, and the file means the same.

use std::ops::Range;

use super::binary::{DELIMITED, Wire};
use super::schema::{FieldType, Schema};
use super::write::varint;

const ALIGNMENT: usize = 8;
/// Anything smaller is copied instead.
const LEAST_ALIGNED: usize = 4096;
/// The bytes in which every changed length is written, so that its width is known before its value.
const LENGTH_BYTES: usize = 5;
/// An integer field that no schema here has.
const PADDING_TAG: u64 = 2000 << 3;

/// The spare capacity with which a file of this size is aligned without moving to new memory.
pub fn room_to_align(size: usize) -> usize {
    size / 128
}

/// A broken file is left alone, so that its fault is reported at the right byte.
pub fn align(file: &mut Vec<u8>, schema: &'static Schema) {
    let mut plan = Plan::default();
    if super::read_binary(file, schema).is_err() || plan.message(file, 0..file.len(), schema).is_none() {
        return;
    }
    let mut end = file.len();
    if file.try_reserve_exact(plan.growth).is_err() {
        return;
    }
    file.resize(end + plan.growth, 0);
    for (old, new) in plan.edits.iter().rev() {
        file.copy_within(old.end..end, old.end + plan.growth);
        plan.growth -= new.len() - old.len();
        file[old.start + plan.growth..][..new.len()].copy_from_slice(new);
        end = old.start;
    }
}

#[derive(Default)]
struct Plan {
    /// In the file's order: a range of it, and the bytes, no fewer, that take its place.
    edits: Vec<(Range<usize>, Vec<u8>)>,
    growth: usize,
}

impl Plan {
    fn message(&mut self, file: &[u8], within: Range<usize>, schema: &'static Schema) -> Option<()> {
        let mut at = within.start;
        while at < within.end {
            let field = Wire::field_at(&file[..within.end], at)?;
            let is_large = field.tag & 7 == DELIMITED && field.value.len() >= LEAST_ALIGNED;
            match schema.fields.iter().find(|known| is_large && known.0 == field.tag >> 3) {
                Some((_, _, FieldType::Elements(_))) => self.pad(at, field.value.start),
                Some((_, _, FieldType::Nested(inner))) => {
                    let length = field.tag_end..field.value.start;
                    let edit = self.edits.len();
                    self.growth += LENGTH_BYTES.checked_sub(length.len())?;
                    self.edits.push((length, Vec::new()));
                    let before = self.growth;
                    self.message(file, field.value.clone(), inner)?;
                    let new_length = (field.value.len() + self.growth - before) as u64;
                    self.edits[edit].1 =
                        Some(varint(new_length, LENGTH_BYTES)).filter(|new| new.len() == LENGTH_BYTES)?;
                }
                _ => {}
            }
            at = field.value.end;
        }
        Some(())
    }

    /// Puts an unknown field before the one at `at`, so that the byte now at `first_element` is aligned.
    fn pad(&mut self, at: usize, first_element: usize) {
        let mut padding = varint(PADDING_TAG, 0);
        let first_element = first_element + self.growth + padding.len();
        padding.extend(varint(0, ALIGNMENT - first_element % ALIGNMENT));
        self.growth += padding.len();
        self.edits.push((at..at, padding));
    }
}
