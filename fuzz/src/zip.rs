//! A zip archive as plain text, since no change to a real one would get past its checksums.

use std::io::Write;

use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter};

/// Comes before each entry, which is a line with its name and then its content.
const MARK: u8 = 0x1c;

pub fn spread(bytes: &[u8]) -> Option<Vec<u8>> {
    let (zip, mut plain) = (ZipArchive::from_slice(bytes).ok()?, Vec::new());
    for entry in zip.entries().flatten() {
        let (name, packed) = (entry.file_path(), zip.get_entry(entry.wayfinder()).ok()?.data());
        let content = match entry.compression_method() {
            CompressionMethod::STORE => packed.to_vec(),
            _ => miniz_oxide::inflate::decompress_to_vec(packed).ok()?,
        };
        if !["xl/theme", "docProps"].iter().any(|unread| name.as_bytes().starts_with(unread.as_bytes())) {
            plain.extend([&[MARK], name.as_bytes(), b"\n", &content].concat());
        }
    }
    Some(plain)
}

/// `None` unless `plain` is in the form that [`spread`] gives.
pub fn pack(plain: &[u8]) -> Option<Vec<u8>> {
    let mut zip = ZipArchiveWriter::new(Vec::new());
    for entry in plain.strip_prefix(&[MARK])?.split(|&byte| byte == MARK) {
        let (name, content) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')?);
        let (mut file, config) = zip.new_file(str::from_utf8(name).ok()?).start().ok()?;
        let mut writer = config.wrap(&mut file);
        writer.write_all(&content[1..]).ok()?;
        let (_, descriptor) = writer.finish().ok()?;
        file.finish(descriptor).ok()?;
    }
    zip.finish().ok()
}
