//! Asking for memory before work that cannot survive a failed allocation.

use crate::diagnostic::Diagnostic;

/// Less than this is taken for granted.
const WORTH_ASKING: u64 = 8 << 20;

/// Refuses unless this many bytes can be had now. `purpose` follows "There is not enough memory to".
pub fn check_room(bytes: u64, purpose: &str) -> Result<(), Diagnostic> {
    let can_have = |bytes| {
        let mut room = Vec::<u8>::new();
        let outcome = room.try_reserve_exact(bytes);
        // An allocation that nothing sees may be left out.
        std::hint::black_box(&room);
        outcome.is_ok()
    };
    if bytes < WORTH_ASKING || usize::try_from(bytes).is_ok_and(can_have) {
        return Ok(());
    }
    let size = bytes >> 20;
    Err(Diagnostic::new(format!(
        "There is not enough memory to {purpose}, which may take {size} MiB. Use less data, or a .npy file."
    )))
}

/// [`check_room`] for a parser that keeps up to `token_bytes` for each word, number, sign and line.
pub fn check_room_to_parse(text: &str, token_bytes: u64) -> Result<(), Diagnostic> {
    if text.len() as u64 * token_bytes < WORTH_ASKING {
        return Ok(());
    }
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.') || !byte.is_ascii();
    let starts_token = |pair: &&[u8]| pair[1] != b' ' && !(is_word(pair[0]) && is_word(pair[1]));
    check_room(text.as_bytes().windows(2).filter(starts_token).count() as u64 * token_bytes, "read this text")
}

/// [`check_room`] for the values of a JSON text.
pub fn check_room_for_json(text: &str) -> Result<(), Diagnostic> {
    /// A value in a vector that has just doubled, and the smallest list and object.
    const BYTES: [(u8, u64); 3] = [(b',', 64), (b'[', 128), (b'{', 640)];
    let (mut bytes, mut total, mut is_quoted) = (text.bytes(), 0, false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            _ if !is_quoted => total += BYTES.iter().find(|sign| sign.0 == byte).map_or(0, |sign| sign.1),
            _ => {}
        }
    }
    check_room(total + text.len() as u64, "read this request")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tokens_count_against_memory() {
        const TOO_MUCH: u64 = 1 << 60;
        assert!(check_room_to_parse("0x00ff.0_1   ", TOO_MUCH).is_ok());
        assert!(check_room_to_parse("1, 2", TOO_MUCH).unwrap_err().message.contains("not enough memory to read"));
    }
}
