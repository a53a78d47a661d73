//! How Go lays its types out in memory.

use super::GoType;
use super::types::Field;

/// Every target has 64-bit pointers.
const WORD: u64 = 8;

impl GoType {
    /// In bytes.
    pub fn size(&self) -> Option<u64> {
        self.layout().map(|(size, _)| size)
    }

    pub fn alignment(&self) -> Option<u64> {
        self.layout().map(|(_, alignment)| alignment)
    }

    pub fn field_offset(&self, index: usize) -> Option<u64> {
        let (before, from) = self.fields()?.split_at_checked(index)?;
        end_of_fields(before)?.end.checked_next_multiple_of(from.first()?.ty.alignment()?)
    }

    fn layout(&self) -> Option<(u64, u64)> {
        Some(match self.underlying() {
            GoType::Scalar { dtype, .. } => (dtype.bytes() as u64, dtype.real().bytes() as u64),
            GoType::Pointer(_) | GoType::UnsafePointer | GoType::Reference(_) => (WORD, WORD),
            GoType::String | GoType::Interface(_) => (2 * WORD, WORD),
            GoType::Slice(_) => (3 * WORD, WORD),
            GoType::Array(length, element) => {
                let (size, alignment) = element.layout()?;
                (size.checked_mul(*length)?, alignment)
            }
            GoType::Struct(fields) => {
                let FieldsEnd { end, alignment, last_is_empty } = end_of_fields(fields)?;
                // Padding keeps the address of an empty last field inside the struct.
                let padded = end.checked_add(u64::from(last_is_empty && end > 0))?;
                (padded.checked_next_multiple_of(alignment)?, alignment)
            }
            GoType::Wide { size, .. } => (*size, WORD),
            GoType::Mem | GoType::Flags | GoType::Void => (0, 1),
            GoType::Named(..) => return None,
        })
    }

    pub fn has_pointers(&self) -> Option<bool> {
        match self.underlying() {
            GoType::Named(..) => None,
            GoType::Array(0, _) => Some(false),
            GoType::Array(_, element) => element.has_pointers(),
            GoType::Struct(fields) => fields.iter().try_fold(false, |any, field| Some(any || field.ty.has_pointers()?)),
            GoType::String | GoType::Slice(_) | GoType::Interface(_) => Some(true),
            other => Some(other.is_pointer_shaped()),
        }
    }
}

struct FieldsEnd {
    end: u64,
    alignment: u64,
    last_is_empty: bool,
}

fn end_of_fields(fields: &[Field]) -> Option<FieldsEnd> {
    fields.iter().try_fold(FieldsEnd { end: 0, alignment: 1, last_is_empty: false }, |so_far, field| {
        let (size, alignment) = field.ty.layout()?;
        let end = so_far.end.checked_next_multiple_of(alignment)?.checked_add(size)?;
        Some(FieldsEnd { end, alignment: so_far.alignment.max(alignment), last_is_empty: size == 0 })
    })
}
