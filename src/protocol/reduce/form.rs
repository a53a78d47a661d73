//! An op as a user types it, and the engine's verdict on each field.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Fill;
use crate::table::TableChoices;
use crate::{Call, Offer, Problem, Source};
use stepfold_base::conventions::Conventions;
use stepfold_base::dtype::DType;

/// Checks a form. If all is well, the session now holds its op; if not, it keeps the last good one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenReduction {
    pub session: String,
    pub form: Form,
}

impl Call for OpenReduction {
    const NAME: &str = "reduce";
    type Reply = Verdict;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Form {
    /// It also tells the library: see [`super::Library::of_op`].
    pub op: String,
    /// The dtype of the inputs that share one, unless the first of them names its own.
    pub dtype: Option<DType>,
    /// Whether `dtype` holds even then.
    #[serde(skip_serializing_if = "is_default")]
    pub converts: bool,
    /// Whether `dtype` is only a default, which gives way to a table's, or to a wider one that the values need.
    #[serde(skip_serializing_if = "is_default")]
    pub adapts: bool,
    /// In the op's order, with lists flattened.
    pub inputs: Vec<FormInput>,
    /// Each attribute's text. One that is missing or blank has its default.
    #[serde(skip_serializing_if = "is_default")]
    pub attrs: BTreeMap<String, String>,
    /// The op's shorter notation. If given, it stands for the inputs and attributes that it spells.
    #[serde(skip_serializing_if = "is_default")]
    pub notation: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub conventions: Conventions,
    /// Whether to show the gradient instead of the result.
    #[serde(skip_serializing_if = "is_default")]
    pub backward: bool,
    /// The text of the gradient that comes in at the first result. Without one, that is all ones.
    #[serde(skip_serializing_if = "is_default")]
    pub cotangent: Option<String>,
    /// Whether a pool or a convolution takes a matrix as an image, by adding the axes that it lacks.
    #[serde(skip_serializing_if = "is_default")]
    pub adds_axes: bool,
}

/// Leaving defaults out keeps links short.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormInput {
    #[serde(flatten)]
    pub data: Data,
    /// Which tensor of a source that holds several.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<String>,
    /// For an input that has a dtype of its own. On any other, it overrules the one that they share.
    #[serde(skip_serializing_if = "is_default")]
    pub dtype: Option<DType>,
    /// What the user has said about a table.
    #[serde(default, skip_serializing_if = "is_default")]
    pub table: TableChoices,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Data {
    Text(String),
    File(Source),
    Generated(Fill),
}

impl FormInput {
    pub fn text(text: impl Into<String>) -> FormInput {
        Data::Text(text.into()).into()
    }

    /// This input with another text. What was said about a table holds only while it is the same table.
    pub fn retyped(&self, text: String) -> FormInput {
        let fresh = FormInput { dtype: self.dtype, ..FormInput::text(text) };
        if fresh.continues(self) { FormInput { table: self.table.clone(), ..fresh } } else { fresh }
    }

    /// Whether this is `earlier` with at most an edit below its first line.
    pub fn continues(&self, earlier: &FormInput) -> bool {
        match (&self.data, &earlier.data) {
            (Data::Text(text), Data::Text(earlier)) => {
                text.trim_start().lines().next() == earlier.trim_start().lines().next()
            }
            (data, earlier) => data == earlier,
        }
    }
}

impl From<Data> for FormInput {
    fn from(data: Data) -> FormInput {
        FormInput { data, key: None, dtype: None, table: TableChoices::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Each names its field: `op`, `dtype`, `notation`, `backward`, `cotangent`, an [`input_field`] or an [`attr_field`].
    pub errors: Vec<Problem>,
    /// The dtype that the inputs share.
    pub dtype: Option<DType>,
    /// `None` for an input that could not be read.
    pub inputs: Vec<Option<InputVerdict>>,
    /// One for each input, read or not.
    pub offers: Vec<Offer>,
    /// The text of each field that was worked out from the notation, or of the notation from the fields.
    pub spelled: BTreeMap<String, String>,
    /// The number of the last step, if there are no errors.
    pub steps: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputVerdict {
    /// Such as `float32, 2 × 3`.
    pub understood: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// What the reader skipped or assumed.
    pub notes: Vec<String>,
    /// If it has too few axes for the op: the shape that [`Form::adds_axes`] would give it.
    pub offered_shape: Option<Vec<usize>>,
}

/// The field of [`Form::cotangent`]. A verdict also spells its values under this name.
pub const COTANGENT_FIELD: &str = "cotangent";

pub fn input_field(position: usize) -> String {
    format!("input {position}")
}

pub fn attr_field(name: &str) -> String {
    format!("attr {name}")
}
