//! The elements of a `.npy` file, taken piece by piece, so that a huge file is never in memory beside its tensor.

use super::npy::{self, Header};
use super::{Claim, Reading};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{DType, Layout, Tensor, TensorBuilder, shape};

pub struct NpyStream {
    header: Header,
    elements: TensorBuilder,
    /// The bytes of an element that a piece ended within.
    unfinished: Vec<u8>,
}

impl NpyStream {
    /// Whether a file that begins so is a `.npy` that says its dtype.
    pub fn reads(start: &[u8]) -> bool {
        start.starts_with(npy::MAGIC) && npy::descr_at(start, "V1").is_none()
    }

    /// `start` is the beginning of a file of `size` bytes, and holds the whole header.
    pub fn open(start: &[u8], size: u64) -> Result<NpyStream, Diagnostic> {
        NpyStream::open_as(start, size, None)
    }

    pub(super) fn open_as(start: &[u8], size: u64, asked: Option<DType>) -> Result<NpyStream, Diagnostic> {
        let (mut header, data) = npy::header(start, asked)?;
        let (dtype, found) = (header.dtype, size.saturating_sub((start.len() - data.len()) as u64));
        let needed = (shape::len(&header.shape) * dtype.bytes()) as u64;
        if found < needed {
            let shape = shape::bracketed(&header.shape);
            return Err(Diagnostic::new(format!(
                "The .npy file is truncated: {dtype} of shape {shape} takes {needed} bytes, and it has {found}. Save it again."
            )));
        }
        if found > needed {
            header.notes.push(format!("Skipped {} bytes after the first array.", found - needed));
        }
        let elements = TensorBuilder::new(dtype, &header.shape)?;
        let mut stream = NpyStream { header, elements, unfinished: Vec::new() };
        stream.extend(data);
        Ok(stream)
    }

    pub fn extend(&mut self, mut piece: &[u8]) {
        let width = self.header.dtype.bytes();
        if !self.unfinished.is_empty() {
            let ending;
            (ending, piece) = piece.split_at(piece.len().min(width - self.unfinished.len()));
            let element = [&std::mem::take(&mut self.unfinished), ending].concat();
            self.extend(&element);
        }
        let (whole, rest) = piece.split_at(piece.len() - piece.len() % width);
        self.unfinished.extend(rest);
        if !self.header.is_big_endian {
            return self.elements.extend_from_le_bytes(whole);
        }
        for some in whole.chunks(width << 12) {
            let numbers = some.chunks(self.header.dtype.real().bytes());
            self.elements.extend_from_le_bytes(&Vec::from_iter(numbers.flat_map(|bytes| bytes.iter().rev()).copied()));
        }
    }

    pub fn finish(self) -> Result<Reading, Diagnostic> {
        let (Header { shape, is_column_major, notes, .. }, stored) = (self.header, self.elements.finish()?);
        let (axes, reversed): (Vec<usize>, Vec<usize>) = shape.into_iter().enumerate().rev().unzip();
        let tensor: Tensor = if is_column_major {
            stored.view(&Layout::contiguous(&reversed).select(&axes))?.contiguous()?
        } else {
            stored
        };
        Ok(Reading { notes, ..Reading::of(tensor, "NumPy .npy", Claim::Declared) })
    }
}
