//! Reads a form's tensors, and changes single cells of them.

use std::rc::{Rc, Weak};

use super::fill::generate;
use crate::blobs::Blob;
use crate::{Engine, Handler};
use stepfold_data::{ReadOptions, Reading, write};
use stepfold_protocol::reduce::{Data, EditCell, Edited, FormInput};
use stepfold_protocol::{Failure, Offer, Source, Unread};
use stepfold_tensor::{DType, Tensor};

#[derive(Clone)]
pub(super) struct ReadInput {
    pub tensor: Tensor,
    pub notes: Vec<String>,
    pub offer: Offer,
}

impl From<Tensor> for ReadInput {
    fn from(tensor: Tensor) -> Self {
        ReadInput { tensor, notes: Vec::new(), offer: Offer::default() }
    }
}

impl From<Reading> for ReadInput {
    fn from(Reading { mut tensors, notes, keys, table, .. }: Reading) -> Self {
        let (key, tensor) = tensors.swap_remove(0);
        ReadInput { tensor, notes, offer: Offer { key: (!keys.is_empty()).then_some(key), keys, table } }
    }
}

/// The last readings at each position, so that typing an axis does not read a large file again.
#[derive(Clone, Default)]
pub(super) struct InputCache(Vec<Option<Known>>);

#[derive(Clone)]
struct Known {
    input: FormInput,
    /// A blob's id is not enough, since other bytes may be put under it.
    blob: Weak<Blob>,
    /// With no dtype asked for.
    unasked: Option<Reading>,
    delivered: Option<ReadInput>,
}

impl InputCache {
    pub fn keep(&mut self, positions: usize) {
        self.0.resize(positions, None);
    }

    /// The input as it reads when no dtype is asked for, if it has a source and that can be read.
    pub fn unasked(&mut self, engine: &Engine, at: usize, input: &FormInput) -> Option<&Reading> {
        self.known(engine, at, input).unasked.as_ref()
    }

    pub fn read(&mut self, engine: &Engine, at: usize, input: &FormInput, dtype: DType) -> Result<ReadInput, Unread> {
        let known = self.known(engine, at, input);
        let read = match (&known.delivered, &known.unasked) {
            (Some(read), _) if read.tensor.dtype() == dtype => return Ok(read.clone()),
            (_, Some(reading)) if reading.tensors[0].1.dtype() == dtype => reading.clone().into(),
            _ => read(engine, input, dtype)?,
        };
        Ok(known.delivered.insert(read).clone())
    }

    fn known(&mut self, engine: &Engine, at: usize, input: &FormInput) -> &mut Known {
        let blob = match &input.data {
            Data::File(Source { blob: Some(id), .. }) => engine.blobs.get(id).map(Rc::downgrade),
            _ => None,
        };
        self.0[at]
            .take_if(|known| known.input != *input || blob.as_ref().is_some_and(|blob| !blob.ptr_eq(&known.blob)));
        self.0[at].get_or_insert_with(|| {
            let unasked = match &input.data {
                Data::Text(text) => read_source(engine, &Source::text(text), input, None).ok(),
                Data::File(source) => read_source(engine, source, input, None).ok(),
                Data::Generated(_) => None,
            };
            Known { input: input.clone(), blob: blob.unwrap_or_default(), unasked, delivered: None }
        })
    }
}

pub(super) fn read(engine: &Engine, input: &FormInput, dtype: DType) -> Result<ReadInput, Unread> {
    Ok(match &input.data {
        Data::Text(text) => read_source(engine, &Source::text(text), input, Some(dtype))?.into(),
        Data::File(source) => read_source(engine, source, input, Some(dtype))?.into(),
        Data::Generated(fill) => generate(fill, dtype)?.into(),
    })
}

fn read_source(engine: &Engine, source: &Source, input: &FormInput, dtype: Option<DType>) -> Result<Reading, Unread> {
    let options =
        ReadOptions { dtype, key: input.key.clone(), name: None, first_only: true, table: input.table.clone() };
    engine.tensors(source, options)
}

/// An input as its source has it, in no particular dtype.
pub(super) fn as_given(engine: &Engine, input: &FormInput) -> Option<Tensor> {
    let reading = match &input.data {
        Data::Text(text) => read_source(engine, &Source::text(text), input, None),
        Data::File(source) => read_source(engine, source, input, None),
        Data::Generated(fill) => return generate(fill, DType::Float64).ok(),
    };
    Some(reading.ok()?.tensors.swap_remove(0).1)
}

impl Handler for EditCell {
    fn answer(self, engine: &mut Engine) -> Result<Edited, Failure> {
        /// An edited tensor becomes text, and a text area grows slow past this.
        const MOST_CELLS: usize = 20_000;
        let old = read(engine, &self.input, self.dtype)?.tensor;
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
        let new = read(engine, &FormInput::text(&self.text), self.dtype)?.tensor;
        if new.len() != 1 {
            return Err(not_one());
        }
        let edited =
            Tensor::from_fn(self.dtype, old.shape(), |at| if at == self.index { new.get(0) } else { old.get(at) });
        Ok(Edited { text: write::literal(&edited?) })
    }
}
