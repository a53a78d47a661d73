//! Text or bytes that a request carries or refers to.

use std::rc::Rc;

use super::Engine;
use super::blobs::Blob;
use base64::Engine as _;
use stepfold_base::limits::MAX_TEXT_BYTES;
use stepfold_data::{ReadOptions, Reading, Refusal};
use stepfold_formats::program::{Content, source_text};
use stepfold_protocol::{Failure, Offer, Source, Unread};
use stepfold_tensor::SharedBytes;

fn unread(text: &str, Refusal { faults, keys, key, table }: Refusal) -> Unread {
    Unread { failure: Failure::in_text(text, faults), offer: Offer { keys, key, table } }
}

impl Engine {
    /// Reads a source as tensors. Its own name takes the place of the one in `options`.
    pub(super) fn tensors(&self, source: &Source, options: ReadOptions) -> Result<Reading, Unread> {
        let options = ReadOptions { name: source.name.clone(), ..options };
        if let (None, None, Some(id)) = (&source.text, &source.base64, &source.blob)
            && let Some(Blob::Tensor(reading)) = self.blobs.get(id).map(Rc::as_ref)
        {
            return reading.clone().chosen(&options).map_err(|refusal| unread("", refusal));
        }
        (self.abilities.read_tensors)(&self.content(source)?, &options)
    }

    /// The bytes of a source, and of the files beside it.
    pub(super) fn content<'a>(&self, source: &'a Source) -> Result<Content<'a>, Failure> {
        let mut content = self.own_content(source)?;
        for file in &source.beside {
            let name = file.name.clone().ok_or_else(|| Failure::new("Each file in `beside` needs its `name`."))?;
            content.beside.push((name, self.own_content(file)?.shared()));
        }
        Ok(content)
    }

    fn own_content<'a>(&self, source: &'a Source) -> Result<Content<'a>, Failure> {
        match (&source.text, &source.base64, &source.blob) {
            (Some(text), None, None) if text.len() > MAX_TEXT_BYTES => Err(Failure::new(format!(
                "The text is longer than the limit of {} MiB. Save the data as a binary file, such as .npy.",
                MAX_TEXT_BYTES >> 20
            ))),
            (Some(text), None, None) => Ok(text.as_bytes().into()),
            (None, Some(encoded), None) => base64::engine::general_purpose::STANDARD
                .decode(encoded)
                .map(|bytes| SharedBytes::new(bytes).into())
                .map_err(|error| Failure::new(format!("The source is not valid base64: {error}"))),
            (None, None, Some(id)) => self
                .blobs
                .get(id)
                .map(|blob| blob.bytes().into())
                .ok_or_else(|| Failure::new("The file is no longer in memory. Open it again.")),
            _ => Err(Failure::new("A source needs exactly one of `text`, `base64` and `blob`.")),
        }
    }
}

pub(super) fn read_any(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Unread> {
    stepfold_data::read(bytes, options).map_err(|refusal| unread(&source_text(bytes).unwrap_or_default(), refusal))
}

/// Typed text is UTF-8 already, so the decoder and its tables stay out of a build that reads nothing else.
pub(super) fn read_typed(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Unread> {
    let text = String::from_utf8_lossy(bytes);
    stepfold_data::read_typed(&text, options).map_err(|refusal| unread(&text, refusal))
}
