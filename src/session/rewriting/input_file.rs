//! A tensor file as the text of an input's field. Nothing else of the file is kept, so a link holds only those values.

use super::inputs::Parameter;
use super::open;
use crate::{Engine, Handler};
use stepfold_data::{Claim, ReadOptions, write};
use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::{InputFile, ReadInputFile};
use stepfold_tensor::Tensor;

/// A field is read again at each keystroke.
const MOST_ELEMENTS: usize = 1_000_000;

impl Handler for ReadInputFile {
    fn answer(self, engine: &mut Engine) -> Result<InputFile, Failure> {
        let parameters = open::parameters(&self.of, &engine.content(&self.of.program)?);
        // A faulty program has no parameters, but the fields of the last good one stay.
        let parameter = parameters.into_iter().find(|parameter| parameter.key() == self.input);
        let parameter = parameter.unwrap_or_else(|| Parameter::untyped(self.input));
        let whole = engine.tensors(&self.file, ReadOptions::default())?;
        let fits = |tensor: &Tensor| {
            parameter.ty.as_ref().is_some_and(|ty| ty.merge(&tensor.ty().with_dtype(ty.dtype)).is_some())
        };
        let chosen = (self.array.filter(|&at| at < whole.tensors.len()))
            .or_else(|| whole.tensors.iter().position(|(name, _)| *name == parameter.name))
            .or_else(|| whole.tensors.iter().position(|(_, tensor)| fits(tensor)))
            .unwrap_or(0);
        let arrays = whole.tensors.iter().map(|(name, tensor)| format!("{name} ({})", tensor.ty())).collect();

        // Read again, since text keeps more digits for a wider dtype, and the notes are then about this array alone.
        let key = (whole.tensors.len() > 1).then(|| whole.tensors[chosen].0.clone());
        let options = ReadOptions { dtype: parameter.ty.as_ref().map(|ty| ty.dtype), key, ..ReadOptions::default() };
        let reading = check_size(&whole.tensors[chosen].1).and_then(|()| Ok(engine.tensors(&self.file, options)?));
        let notes = reading.iter().flat_map(|reading| reading.notes.clone()).collect();
        let text = reading.map(|reading| field_text(&parameter, &reading.tensors[0].1, reading.claim));
        Ok(InputFile { arrays, chosen, text, notes })
    }
}

fn check_size(tensor: &Tensor) -> Result<(), Failure> {
    match tensor.len() {
        ..=MOST_ELEMENTS => Ok(()),
        count => Err(Failure::new(format!(
            "This array has {count} elements, and a field takes at most {MOST_ELEMENTS}. Save a smaller slice of it."
        ))),
    }
}

/// It names the dtype where the file calls for one, unless the field would take the bare numbers as that anyway.
fn field_text(parameter: &Parameter, tensor: &Tensor, claim: Claim) -> String {
    let bare = write::literal(tensor);
    let is_clear = parameter.parse(&bare).is_ok_and(|(read, _)| read.dtype() == tensor.dtype());
    if parameter.ty.is_some() || claim == Claim::None || is_clear || tensor.is_empty() {
        return bare;
    }
    format!("array({bare}, dtype={})", tensor.dtype())
}
