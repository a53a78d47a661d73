//! Requests that make or change a form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Data, Form, FormInput};
use crate::Call;
use stepfold_base::dtype::DType;

/// The form of `op` with these fields, which name its inputs, attributes and conventions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MakeForm {
    pub op: String,
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
}

impl Call for MakeForm {
    const NAME: &str = "form";
    type Reply = Form;
}

/// The reverse of [`MakeForm`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpellForm {
    pub form: Form,
}

impl Call for SpellForm {
    const NAME: &str = "form_fields";
    type Reply = Spelling;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    /// Names and texts. `None` if the form has a fault, or something that no field can say, such as a file.
    pub fields: Option<Vec<(String, String)>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fill {
    pub pattern: Pattern,
    pub dtype: DType,
    /// Sizes with anything but digits between them, such as `2 × 3`.
    pub shape: String,
    pub seed: u64,
}

impl Call for Fill {
    const NAME: &str = "fill";
    type Reply = Filled;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    Range,
    Random,
    Ties,
    Special,
    /// Smooth hills with a little noise, for a heat map.
    Waves,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filled {
    /// Text, unless that would be too long to edit.
    pub data: Data,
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

impl Call for EditCell {
    const NAME: &str = "edit_cell";
    type Reply = Edited;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edited {
    pub text: String,
}

/// Puts the values that were read from each file in the file's place. Its other sheets and arrays, the text that was
/// skipped, its name and its metadata stay behind. A file that cannot be read leaves an empty field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShareForm {
    /// One that has read the same files, if there is such.
    pub session: String,
    pub form: Form,
    pub most_bytes: usize,
}

impl Call for ShareForm {
    const NAME: &str = "share_form";
    type Reply = SharedForm;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedForm {
    /// `None` if a file's values take more than `most_bytes`.
    pub form: Option<Form>,
}
