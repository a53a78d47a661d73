//! The `{-# … #-}` section of a file, which holds the data of each `dense_resource`.

use std::collections::HashMap;

use super::cursor::Cursor;

pub const OPEN: &str = "{-#";
const CLOSE: &str = "#-}";
/// A blob starts with its alignment.
const ALIGNMENT_DIGITS: usize = 8;

/// The hexadecimal digits of each blob, by its name.
pub fn blobs(text: &str) -> HashMap<&str, &str> {
    let (mut cursor, mut found) = (Cursor::new(text.rsplit_once(OPEN).map_or("", |parts| parts.1)), HashMap::new());
    while let Some(next) = cursor.peek().filter(|_| !cursor.sees(CLOSE)) {
        match cursor.resource_name() {
            Some(name) if cursor.eat(":") && cursor.sees("\"0x") => {
                let Ok(blob) = cursor.raw_string() else { break };
                found.insert(name, blob.get("0x".len() + ALIGNMENT_DIGITS..).unwrap_or_default());
            }
            Some(_) => {}
            None if next == '"' => break,
            None => cursor.at = cursor.start() + next.len_utf8(),
        }
    }
    found
}

impl<'t> Cursor<'t> {
    pub(crate) fn resource_name(&mut self) -> Option<&'t str> {
        if self.sees("\"") { self.raw_string().ok() } else { self.word() }
    }

    pub(crate) fn skip_resources(&mut self) {
        let length = self.rest().find(CLOSE).map(|at| at + CLOSE.len());
        self.at = self.start() + length.unwrap_or(self.rest().len());
    }
}
