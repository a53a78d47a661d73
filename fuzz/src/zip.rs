//! A zip archive as plain text, since no change to a real one would get past its checksums.

use std::io::{Cursor, Read, Write};

use ::zip::write::SimpleFileOptions;
use ::zip::{CompressionMethod, ZipArchive, ZipWriter};

/// Comes before each entry, which is a line with its name and then its content.
const MARK: u8 = 0x1c;

pub fn spread(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut zip = ZipArchive::new(Cursor::new(bytes)).ok()?;
    let mut plain = Vec::new();
    for at in 0..zip.len() {
        let mut entry = zip.by_index(at).ok()?;
        if !["xl/theme", "docProps"].iter().any(|unread| entry.name_raw().starts_with(unread.as_bytes())) {
            plain.extend([&[MARK], entry.name_raw(), b"\n"].concat());
            entry.read_to_end(&mut plain).ok()?;
        }
    }
    Some(plain)
}

/// `None` unless `plain` is in the form that [`spread`] gives.
pub fn pack(plain: &[u8]) -> Option<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for entry in plain.strip_prefix(&[MARK])?.split(|&byte| byte == MARK) {
        let (name, content) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')?);
        zip.start_file(str::from_utf8(name).ok()?, options).ok()?;
        zip.write_all(&content[1..]).ok()?;
    }
    zip.finish().ok().map(Cursor::into_inner)
}
