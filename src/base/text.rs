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

/// `1234567` as "1,234,567".
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn thousands_are_grouped() {
        assert_eq!([0, 999, 1000, 16_007_016].map(super::grouped), ["0", "999", "1,000", "16,007,016"]);
    }
}
