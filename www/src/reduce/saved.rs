//! Keeps the form through a reload of its tab.

use gloo::storage::{SessionStorage, Storage};
use serde::{Deserialize, Serialize};
use stepfold::api::reduce::{Data, Form, FormInput};

const KEY: &str = "stepfold-reduce";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    form: Form,
}

/// A browser may forbid storage, as it does in some embedded frames.
fn is_allowed() -> bool {
    matches!(gloo::utils::window().session_storage(), Ok(Some(_)))
}

pub fn load() -> Option<Form> {
    let saved: Saved = is_allowed().then(|| SessionStorage::get(KEY).ok())??;
    (saved.version == VERSION).then_some(saved.form)
}

pub fn save(form: &Form) {
    let mut form = form.clone();
    // A file's bytes live in the worker, which a reload ends.
    for input in form.inputs.iter_mut().filter(|input| matches!(input.data, Data::File(_))) {
        *input = FormInput::text("");
    }
    if is_allowed() && SessionStorage::set(KEY, Saved { version: VERSION, form }).is_err() {
        SessionStorage::delete(KEY);
    }
}
