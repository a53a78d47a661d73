//! Reads a form's tensors, and changes single cells of them.

use std::rc::{Rc, Weak};

use serde::{Deserialize, Serialize};

use super::{Data, FormInput};
use crate::api::blobs::Blob;
use crate::api::{Call, Engine, Failure, Source};
use crate::formats::tensors::{self, ReadOptions, Reading, write};
use crate::tensor::{DType, DTypes, Tensor};

/// The dtype to read an input as, unless its source names one among `own`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Wanted {
    pub dtype: DType,
    own: DTypes,
}

impl Wanted {
    pub fn only(dtype: DType) -> Wanted {
        Wanted::or_own(dtype, DTypes::of(&[]))
    }

    pub fn or_own(dtype: DType, own: DTypes) -> Wanted {
        Wanted { dtype, own }
    }
}

#[derive(Clone)]
pub(super) struct ReadInput {
    pub tensor: Tensor,
    pub notes: Vec<String>,
    pub keys: Vec<String>,
}

impl From<Tensor> for ReadInput {
    fn from(tensor: Tensor) -> Self {
        ReadInput { tensor, notes: Vec::new(), keys: Vec::new() }
    }
}

/// The last good reading at each position, so that typing an axis does not read a large file again.
#[derive(Clone, Default)]
pub(super) struct InputCache(Vec<Option<Known>>);

#[derive(Clone)]
struct Known {
    input: FormInput,
    wanted: Wanted,
    /// A blob's id is not enough, since other bytes may be put under it.
    blob: Weak<Blob>,
    read: ReadInput,
}

impl InputCache {
    pub fn keep(&mut self, positions: usize) {
        self.0.resize(positions, None);
    }

    pub fn read(
        &mut self,
        engine: &Engine,
        at: usize,
        input: &FormInput,
        wanted: Wanted,
    ) -> Result<ReadInput, Failure> {
        let blob = match &input.data {
            Data::File(Source { blob: Some(id), .. }) => engine.blobs.get(id).map(Rc::downgrade),
            _ => None,
        };
        if let Some(known) = &self.0[at]
            && (known.input == *input && known.wanted == wanted)
            && blob.as_ref().is_none_or(|blob| blob.ptr_eq(&known.blob))
        {
            return Ok(known.read.clone());
        }
        let fresh = read(engine, input, wanted)?;
        self.0[at] = Some(Known { input: input.clone(), wanted, blob: blob.unwrap_or_default(), read: fresh.clone() });
        Ok(fresh)
    }
}

fn read(engine: &Engine, input: &FormInput, wanted: Wanted) -> Result<ReadInput, Failure> {
    let source = match &input.data {
        Data::Generated(fill) => return Ok(fill.tensor(wanted.dtype)?.into()),
        Data::Text(text) => &Source::text(text),
        Data::File(source) => source,
    };
    let read_as = |dtype, key| source.tensors(engine, ReadOptions { dtype, key, name: None });
    let (mut keys, mut key) = (Vec::new(), None);
    if let Ok(Reading { tensors, notes, declares_dtype, .. }) = read_as(None, None) {
        let chosen = tensors.iter().position(|(name, _)| Some(name) == input.key.as_ref()).unwrap_or(0);
        if tensors.len() > 1 {
            keys = tensors.iter().map(|(name, _)| name.clone()).collect();
            key = Some(keys[chosen].clone());
        }
        let suits = |dtype| dtype == wanted.dtype || (declares_dtype && wanted.own.contains(dtype));
        if let Some((_, tensor)) = tensors.into_iter().nth(chosen).filter(|(_, tensor)| suits(tensor.dtype())) {
            return Ok(ReadInput { tensor, notes, keys });
        }
    }
    let reading = read_as(Some(wanted.dtype), key)?;
    let (_, tensor) = reading.tensors.into_iter().next().ok_or_else(|| Failure::new("There is no tensor in this."))?;
    Ok(ReadInput { tensor, notes: reading.notes, keys })
}

/// The names of the tensors in an input's source, if it holds several.
pub(super) fn keys(engine: &Engine, input: &FormInput) -> Vec<String> {
    let source = match &input.data {
        Data::Generated(_) => return Vec::new(),
        Data::Text(text) => &Source::text(text),
        Data::File(source) => source,
    };
    let tensors = source.tensors(engine, ReadOptions::default()).map(|reading| reading.tensors).unwrap_or_default();
    if tensors.len() > 1 { tensors.into_iter().map(|(name, _)| name).collect() } else { Vec::new() }
}

/// An input as its source has it, in no particular dtype.
pub(super) fn as_given(engine: &Engine, input: &FormInput) -> Option<Tensor> {
    read(engine, input, Wanted::or_own(DType::Float64, DTypes::ALL)).ok().map(|read| read.tensor)
}

/// Gives an input's text with one cell changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditCell {
    pub input: FormInput,
    pub dtype: DType,
    /// Flat and row-major.
    pub index: usize,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edited {
    pub text: String,
}

impl Call for EditCell {
    const NAME: &str = "edit_cell";
    type Reply = Edited;

    fn answer(self, engine: &mut Engine) -> Result<Edited, Failure> {
        /// An edited tensor becomes text, and a text area grows slow past this.
        const MOST_CELLS: usize = 20_000;
        let old = read(engine, &self.input, Wanted::only(self.dtype))?.tensor;
        if old.len() > MOST_CELLS {
            return Err(Failure::new(format!("Only a tensor of up to {MOST_CELLS} cells can be edited in the grid.")));
        }
        if self.index >= old.len() {
            return Err(Failure::new("The tensor no longer has this cell."));
        }
        let not_one = || Failure::new(format!("Type one {} value.", self.dtype));
        if self.text.trim().is_empty() {
            return Err(not_one());
        }
        let new =
            tensors::parse(&self.text, Some(self.dtype)).map_err(|errors| Failure::in_text(&self.text, errors))?;
        if new.len() != 1 {
            return Err(not_one());
        }
        let edited =
            Tensor::from_fn(self.dtype, old.shape(), |at| if at == self.index { new.get(0) } else { old.get(at) });
        Ok(Edited { text: write::literal(&edited?) })
    }
}
