//! Zip archives, unpacked within a budget so that a small file cannot claim all memory.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use stepfold_base::budget::check_room;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_UNPACKED_BYTES;

pub struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    pub names: Vec<String>,
    /// Bytes that may still be unpacked.
    budget: u64,
}

fn damaged(reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("The zip archive is damaged or truncated ({reason}). Save it again."))
}

impl<'a> Archive<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Diagnostic> {
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let count = zip.len();
        let name = |at| Ok(String::from_utf8_lossy(zip.by_index_raw(at).map_err(damaged)?.name_raw()).into_owned());
        let names = (0..count).map(name).collect::<Result<_, Diagnostic>>()?;
        // Entries that are not compressed are in memory already.
        Ok(Archive { zip, names, budget: MAX_UNPACKED_BYTES + bytes.len() as u64 })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|other| other == name)
    }

    /// The size that an entry says it has, if that is within the budget.
    pub fn size(&mut self, at: usize) -> Result<u64, Diagnostic> {
        let size = self.zip.by_index_raw(at).map_err(damaged)?.size();
        let limit = MAX_UNPACKED_BYTES >> 30;
        let refusal = || {
            Diagnostic::new(format!(
                "The archive unpacks to more than the limit of {limit} GiB. Save one tensor as .npy."
            ))
        };
        (size <= self.budget).then_some(size).ok_or_else(refusal)
    }

    pub fn unpack(&mut self, at: usize) -> Result<Vec<u8>, Diagnostic> {
        let size = self.size(at)?;
        check_room(size, "unpack this archive")?;
        let mut data = Vec::with_capacity(size as usize);
        self.unpack_into(at, &mut data).map(|()| data)
    }

    /// Fails unless the entry has its stated size and checksum.
    pub fn unpack_into(&mut self, at: usize, output: &mut dyn io::Write) -> Result<(), Diagnostic> {
        let size = self.size(at)?;
        self.budget -= size;
        let mut entry = self.zip.by_index(at).map_err(damaged)?;
        let written = io::copy(&mut entry.by_ref().take(size), output).map_err(damaged)?;
        let is_whole = written == size && entry.read(&mut [0]).map_err(damaged)? == 0;
        if is_whole { Ok(()) } else { Err(damaged("an entry does not unpack to its stated size")) }
    }
}
