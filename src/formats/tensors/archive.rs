//! Zip archives, unpacked within a budget so that a small file cannot claim all memory.

use std::borrow::Cow;

use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord, ZipSliceArchive};

use crate::diagnostic::Diagnostic;
use crate::limits::MAX_UNPACKED_BYTES;
use crate::memory::check_room;

pub struct Archive<'a> {
    zip: &'a ZipSliceArchive<&'a [u8]>,
    entries: Vec<ZipFileHeaderRecord<'a>>,
    pub names: Vec<String>,
    /// Bytes that may still be unpacked.
    budget: u64,
}

fn damaged(reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("The zip archive is damaged or truncated ({reason}). Save it again."))
}

pub fn locate(bytes: &[u8]) -> Result<ZipSliceArchive<&[u8]>, Diagnostic> {
    ZipArchive::from_slice(bytes).map_err(damaged)
}

fn inflate(packed: &[u8], size: u64) -> Result<Vec<u8>, Diagnostic> {
    /// Deflate packs no more than this many bytes into one.
    const GREATEST_RATIO: u64 = 1032;
    let misstated = || damaged("an entry does not unpack to its stated size");
    if size > packed.len() as u64 * GREATEST_RATIO {
        return Err(misstated());
    }
    check_room(size, "unpack this archive")?;
    let mut data = vec![0; size as usize];
    let written = miniz_oxide::inflate::decompress_slice_iter_to_slice(&mut data, [packed].into_iter(), false, true);
    if written == Ok(data.len()) { Ok(data) } else { Err(misstated()) }
}

impl<'a> Archive<'a> {
    pub fn list(zip: &'a ZipSliceArchive<&'a [u8]>) -> Result<Self, Diagnostic> {
        let entries: Vec<_> = zip.entries().collect::<Result<_, _>>().map_err(damaged)?;
        let names = entries.iter().map(|entry| String::from_utf8_lossy(entry.file_path().as_bytes()).into()).collect();
        // Entries that are not compressed are in memory already.
        Ok(Archive { zip, entries, names, budget: MAX_UNPACKED_BYTES + zip.get_ref().len() as u64 })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|other| other == name)
    }

    pub fn unpack(&mut self, at: usize) -> Result<Cow<'a, [u8]>, Diagnostic> {
        let entry = &self.entries[at];
        let size = entry.uncompressed_size_hint();
        self.budget = self.budget.checked_sub(size).ok_or_else(|| {
            Diagnostic::new(format!(
                "The archive unpacks to more than the limit of {} GiB. Save one tensor as .npy.",
                MAX_UNPACKED_BYTES >> 30
            ))
        })?;
        let packed = self.zip.get_entry(entry.wayfinder()).map_err(damaged)?.data();
        let data = match entry.compression_method() {
            CompressionMethod::STORE => Cow::Borrowed(packed),
            CompressionMethod::DEFLATE => Cow::Owned(inflate(packed, size)?),
            other => return Err(Diagnostic::new(format!("The archive is packed with {other}. Use deflate."))),
        };
        if data.len() as u64 != size || rawzip::crc32(&data) != entry.crc32() {
            return Err(damaged("an entry fails its checksum"));
        }
        Ok(data)
    }
}
