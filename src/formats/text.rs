//! Bytes as text.

use std::borrow::Cow;

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark. `None` for a binary file.
///
/// The spans of a reader's diagnostics refer to this text. A byte order mark stays in it.
pub fn text_of(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        Some(Cow::Owned(String::from_utf16_lossy(&units)))
    };
    match bytes {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        _ if bytes.iter().any(|byte| matches!(byte, 0..=8 | 0x0e..=0x19)) => None,
        _ => Some(String::from_utf8_lossy(bytes)),
    }
}
