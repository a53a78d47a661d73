//! A form that is fit for others to see.

use super::Session;
use super::form::input_tensors;
use crate::{Engine, Handler};
use base64::Engine as _;
use stepfold_data::write;
use stepfold_ops::Typing;
use stepfold_protocol::reduce::{Data, FormInput, ShareForm, SharedForm};
use stepfold_protocol::{Failure, Source};
use stepfold_tensor::Tensor;

/// More values than this are shared as `.npy`, since a text area would grow slow.
const MOST_AS_TEXT: usize = 20_000;

impl Handler for ShareForm {
    fn answer(self, engine: &mut Engine) -> Result<SharedForm, Failure> {
        let ShareForm { session, mut form, most_bytes } = self;
        let op = super::libraries::lookup(&form.op)?;
        let mut cache = engine.sessions.get::<Session>(&session).map(|open| open.inputs.clone()).unwrap_or_default();
        let tensors = input_tensors(&form, op, engine, &mut cache)?;
        let count = form.inputs.len();
        for (position, (input, tensor)) in form.inputs.iter_mut().zip(tensors).enumerate() {
            if !matches!(input.data, Data::File(_)) {
                continue;
            }
            *input = FormInput::text("");
            let Some(tensor) = tensor else { continue };
            if tensor.len().saturating_mul(tensor.dtype().bytes()) > most_bytes {
                return Ok(SharedForm { form: None });
            }
            input.data = values_of(&tensor);
            if op.input_at(position, count).0.typing == Typing::Shared {
                form.dtype = Some(tensor.dtype());
                form.converts = true;
            } else {
                input.dtype = Some(tensor.dtype());
            }
        }
        Ok(SharedForm { form: Some(form) })
    }
}

fn values_of(tensor: &Tensor) -> Data {
    if tensor.len() <= MOST_AS_TEXT {
        return Data::Text(write::literal(tensor));
    }
    let base64 = base64::engine::general_purpose::STANDARD.encode(write::npy(tensor));
    Data::File(Source { base64: Some(base64), name: Some("values.npy".to_owned()), ..Source::default() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reduce::{example_form, values_of_form};
    use stepfold_protocol::reduce::Form;
    use stepfold_tensor::{DType, Scalar};

    fn with_file(bytes: &[u8]) -> (Form, Engine) {
        let mut engine = Engine::new();
        engine.put_blob("file", bytes.to_vec());
        let mut form = example_form(stepfold_ops::lookup("Sum").unwrap());
        let source = Source { blob: Some("file".into()), name: Some("secret.csv".into()), ..Source::default() };
        form.inputs[0].data = Data::File(source);
        form.inputs[1] = FormInput::text("0");
        (form, engine)
    }

    fn shared(form: &Form, engine: &mut Engine, most_bytes: usize) -> Option<Form> {
        ShareForm { session: String::new(), form: form.clone(), most_bytes }.answer(engine).unwrap().form
    }

    #[test]
    fn a_table_leaves_only_its_numbers() {
        let (form, mut engine) = with_file(b"secret name,secret mark,secret age\nsecret Ann,1.5,20\nsecret Bo,2,30\n");
        let public = shared(&form, &mut engine, 100).unwrap();
        assert!(!serde_json::to_string(&public).unwrap().contains("secret"));
        assert_eq!(values_of_form(&public, &Engine::new()).unwrap(), values_of_form(&form, &engine).unwrap());
        assert_eq!(shared(&form, &mut engine, 15), None);
    }

    #[test]
    fn values_keep_their_dtype_as_text_and_as_a_file() {
        for dtype in [DType::Int8, DType::Float16, DType::Float64] {
            for count in [3, MOST_AS_TEXT + 1] {
                let tensor = Tensor::from_fn(dtype, &[count], |at| Scalar::Int(at as i128 % 3)).unwrap();
                let (form, mut engine) = with_file(&write::npy(&tensor));
                let public = shared(&form, &mut engine, usize::MAX).unwrap();
                assert_eq!(values_of_form(&public, &Engine::new()).unwrap().0[0], tensor);
            }
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_is_left_out() {
        let (form, mut engine) = with_file(b"%PDF secret");
        assert_eq!(shared(&form, &mut engine, 100).unwrap().inputs[0], FormInput::text(""));
    }
}
