//! The gradient that comes in at an op's first result.

use super::inputs;
use crate::Engine;
use stepfold_data::write;
use stepfold_ops::Args;
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{COTANGENT_FIELD, Form, FormInput, Verdict};
use stepfold_tensor::{Tensor, shape};

/// A larger gradient is not written out for its field.
const MOST_SPELLED: usize = 1024;

/// One number stands for every cell, and a blank field for ones.
pub(super) fn read_cotangent(
    engine: &Engine,
    form: &Form,
    args: &Args,
    verdict: &mut Verdict,
) -> Result<Tensor, Failure> {
    let (dtype, sizes) = (args.output_dtype(), args.output_shape());
    let text = form.cotangent.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or("1");
    let read = inputs::read(engine, &FormInput::text(text), dtype);
    let given = read.map_err(|unread| unread.failure.in_field(COTANGENT_FIELD))?.tensor;
    if given.len() != 1 && given.shape() != sizes {
        let (wanted, found) = (shape::in_words(sizes), shape::in_words(given.shape()));
        let message = format!("This is {found}, but the result is {wanted}. Give that shape, or one number for all.");
        return Err(Failure::new(message).in_field(COTANGENT_FIELD));
    }
    let cotangent = Tensor::from_fn(dtype, sizes, |at| given.get(at % given.len()))?;
    if cotangent.len() <= MOST_SPELLED {
        verdict.spelled.insert(COTANGENT_FIELD.to_owned(), write::literal(&cotangent));
    }
    Ok(cotangent)
}
