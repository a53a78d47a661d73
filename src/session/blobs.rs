//! Bulk data, which goes to and from the engine as bytes and never as JSON.

use std::rc::Rc;

use super::Engine;
use stepfold_base::budget::report_outgrown;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_data::{NpyStream, Reading, write};
use stepfold_formats::program::room_to_align;
use stepfold_protocol::Failure;
use stepfold_tensor::SharedBytes;

pub(super) enum Blob {
    Bytes(SharedBytes),
    /// A `.npy` file that was read as it arrived.
    Tensor(Reading),
}

impl Blob {
    pub fn bytes(&self) -> SharedBytes {
        match self {
            Blob::Bytes(bytes) => SharedBytes::clone(bytes),
            Blob::Tensor(reading) => SharedBytes::new(write::npy(&reading.tensors[0].1)),
        }
    }
}

/// A file on its way into the engine, piece by piece. A large `.npy` goes straight into its tensor.
pub struct Upload(Arriving);

enum Arriving {
    Bytes(Vec<u8>),
    Tensor(Box<NpyStream>),
}

/// Starts to read a file as it arrives, from its first piece and its size, if its format allows that.
pub(super) type OpenStream = fn(&[u8], u64) -> Option<Result<NpyStream, Diagnostic>>;

pub(super) fn open_npy(start: &[u8], size: u64) -> Option<Result<NpyStream, Diagnostic>> {
    /// A smaller file is kept as it is, and read by each request that names it.
    const LEAST_STREAMED: u64 = 1 << 20;
    (size >= LEAST_STREAMED && NpyStream::reads(start)).then(|| NpyStream::open(start, size))
}

impl Upload {
    /// `start` is the first piece of a file of `size` bytes.
    pub fn new(engine: &Engine, start: &[u8], size: u64) -> Result<Upload, Failure> {
        let stream = (engine.abilities.open_stream)(start, size);
        let mut bytes = Vec::new();
        let with_room = |size: usize| size.saturating_add(room_to_align(size));
        match stream {
            Some(Ok(stream)) => Ok(Upload(Arriving::Tensor(Box::new(stream)))),
            // What is wrong with a file that fits is told by the request that reads it.
            _ if usize::try_from(size).is_ok_and(|size| bytes.try_reserve_exact(with_room(size)).is_ok()) => {
                bytes.extend_from_slice(start);
                Ok(Upload(Arriving::Bytes(bytes)))
            }
            refusal => {
                report_outgrown();
                let no_room =
                    || Failure::new(format!("There is no memory for a file of {} MiB. Use less data.", size >> 20));
                Err(refusal.and_then(Result::err).map_or_else(no_room, Failure::from))
            }
        }
    }

    pub fn extend(&mut self, piece: &[u8]) {
        match &mut self.0 {
            Arriving::Bytes(bytes) => bytes.extend_from_slice(piece),
            Arriving::Tensor(stream) => stream.extend(piece),
        }
    }
}

impl Engine {
    /// Keeps bytes for later requests to name as `{"blob": id}`, until a `close` request frees them.
    pub fn put_blob(&mut self, id: &str, bytes: Vec<u8>) {
        self.blobs.insert(id.to_owned(), Rc::new(Blob::Bytes(SharedBytes::new(bytes))));
    }

    /// [`Engine::put_blob`] for a file that is only to be read. If it is a model, programs will share its weights.
    pub fn put_file(&mut self, id: &str, mut bytes: Vec<u8>) {
        (self.abilities.align_weights)(&mut bytes);
        self.put_blob(id, bytes);
    }

    /// [`Engine::put_file`] for a file whose pieces have all arrived.
    pub fn put_upload(&mut self, id: &str, upload: Upload) -> Result<(), Failure> {
        match upload.0 {
            Arriving::Bytes(bytes) => self.put_file(id, bytes),
            Arriving::Tensor(stream) => _ = self.blobs.insert(id.to_owned(), Rc::new(Blob::Tensor(stream.finish()?))),
        }
        Ok(())
    }

    /// Removes a blob, such as one that `reduce_save` wrote, and gives its bytes.
    pub fn take_blob(&mut self, id: &str) -> Option<Vec<u8>> {
        let bytes = self.blobs.remove(id)?.bytes();
        Some(SharedBytes::unwrap_or_clone(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use stepfold_data::ReadOptions;
    use stepfold_protocol::Source;
    use stepfold_tensor::{DType, Scalar, Tensor};

    fn upload(file: &[u8], piece: usize) -> Result<Reading, Failure> {
        let mut engine = Engine::new();
        let mut upload = Upload::new(&engine, &file[..201], file.len() as u64)?;
        file[201..].chunks(piece).for_each(|piece| upload.extend(piece));
        engine.put_upload("x", upload)?;
        let source = Source { blob: Some("x".into()), ..Source::default() };
        engine.tensors(&source, ReadOptions::default()).map_err(Failure::from)
    }

    #[test]
    fn a_file_reads_the_same_however_it_is_cut() {
        let x = Tensor::from_fn(DType::Complex128, &[300, 220], |at| Scalar::Float(at as f64)).unwrap();
        let file = write::npy(&x);
        assert!(matches!(Upload::new(&Engine::new(), &file[..201], file.len() as u64).unwrap().0, Arriving::Tensor(_)));
        for piece in [7, 4099, file.len()] {
            assert_eq!(upload(&file, piece).unwrap().tensors[0].1, x);
        }
        assert!(upload(&file[..file.len() - 1], 4099).unwrap_err().errors[0].message.contains("truncated"));
        assert!(upload(&[&file[..], b"more"].concat(), 4099).unwrap().notes[0].contains("4 bytes"));
    }

    #[test]
    fn a_file_that_no_memory_holds_is_refused_at_its_first_piece() {
        assert!(
            Upload::new(&Engine::new(), b"1, 2, 3", 1 << 62).err().unwrap().errors[0].message.contains("no memory")
        );
    }
}
