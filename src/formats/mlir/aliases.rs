//! Aliases, which can make a short text stand for a vast or a deep one.

use super::cursor::{Cursor, Parsed};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_TEXT_BYTES;

/// What the aliases of any text may stand for in all, and how much more for each byte of it.
const FREE_BYTES: usize = 1 << 20;
const BYTES_PER_BYTE: usize = 16;

#[derive(Clone)]
pub struct Alias<T> {
    value: T,
    /// Its length and its depth, with the aliases in it written out.
    bytes: usize,
    depth: usize,
}

impl Cursor<'_> {
    /// `#name = value` or `!name = type`.
    pub(crate) fn define_alias(&mut self) -> Parsed<()> {
        let is_type = self.sees("!");
        let name = self.sigil_name().ok_or_else(|| self.expected("the name of an alias"))?;
        self.expect("=")?;
        if is_type {
            self.measured(Self::ty).map(|ty| _ = self.type_aliases.insert(name, ty))
        } else {
            self.measured(Self::attr).map(|attr| _ = self.attr_aliases.insert(name, attr))
        }
    }

    fn measured<T>(&mut self, parse: fn(&mut Self) -> Parsed<T>) -> Parsed<Alias<T>> {
        let before = self.at + self.copied_bytes;
        self.deepest = 0;
        let value = parse(self)?;
        Ok(Alias { value, bytes: self.at + self.copied_bytes - before, depth: self.deepest })
    }

    /// The value of the alias that `find` picks, whose use began at `start`.
    pub fn expand<T: Clone>(&mut self, start: usize, find: impl Fn(&Self) -> Option<&Alias<T>>) -> Parsed<Option<T>> {
        let Some(&Alias { bytes, depth, .. }) = find(self) else { return Ok(None) };
        self.reach(depth)?;
        self.copy(bytes, start)?;
        Ok(find(self).map(|alias| alias.value.clone()))
    }

    /// Accounts for text that is used again by its name.
    pub fn copy(&mut self, bytes: usize, start: usize) -> Parsed<()> {
        let most = FREE_BYTES + self.text.len().saturating_mul(BYTES_PER_BYTE).min(MAX_TEXT_BYTES);
        if self.copied_bytes + bytes > most {
            let message = format!(
                "Written out, the aliases and resources would pass the limit of {} MiB for a text of this length. \
                 Use them fewer times.",
                most >> 20
            );
            return Err(Diagnostic::at(self.since(start), message));
        }
        self.copied_bytes += bytes;
        Ok(())
    }
}
