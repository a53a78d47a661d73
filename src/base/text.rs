//! Bytes as text, and how to tell a binary file from a text file.

use std::borrow::Cow;

/// Bytes as text. The spans of every reader's diagnostics refer to this text.
pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The text that a file's spans refer to. A binary file has none.
pub fn source_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    (!is_binary(bytes)).then(|| text_of(bytes))
}

/// Looks only at the start of a file, where a binary format has its tags and lengths.
pub fn is_binary(bytes: &[u8]) -> bool {
    const ENOUGH: usize = 4096;
    has_control_codes(&text_of(&bytes[..bytes.len().min(ENOUGH)]))
}

/// Whether decoded bytes hold what no text file does. A terminal's escapes and an end-of-file mark may be in text.
pub fn has_control_codes(text: &str) -> bool {
    text.contains(|each| matches!(each, '\0'..='\x08' | '\x0e'..='\x19'))
}
