//! What a form needs to know of each op.

use serde::{Deserialize, Serialize};

use super::Form;
use crate::Call;
use stepfold_base::conventions::{Conventions, Switch};
use stepfold_base::dtype::DType;
use stepfold_base::signature::input_place;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListOps {}

impl Call for ListOps {
    const NAME: &str = "catalog";
    type Reply = Catalog;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    /// TensorFlow's.
    pub ops: Vec<OpInfo>,
    /// NumPy's and PyTorch's.
    pub python_ops: Vec<OpInfo>,
    pub presets: Vec<PresetInfo>,
}

impl Catalog {
    pub fn all_ops(&self) -> impl Iterator<Item = &OpInfo> + Clone {
        self.ops.iter().chain(&self.python_ops)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpInfo {
    pub name: String,
    /// What the other libraries call it.
    pub counterparts: Vec<String>,
    pub family: String,
    pub doc: String,
    /// Empty when each input has a dtype of its own.
    pub dtypes: Vec<DType>,
    pub inputs: Vec<InputInfo>,
    pub attrs: Vec<AttrInfo>,
    pub switches: Vec<Switch>,
    /// The label and the help of the op's shorter notation, if it has one.
    pub notation: Option<(String, String)>,
    pub example: Form,
}

impl OpInfo {
    /// The definition of the input at `position` among `count`, and its place in the list if it belongs to one.
    pub fn input_at(&self, position: usize, count: usize) -> Option<(&InputInfo, Option<usize>)> {
        let list = self.inputs.iter().position(|input| input.is_list);
        let (defined, place) = input_place(self.inputs.len(), list, position, count);
        Some((self.inputs.get(defined)?, place))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputInfo {
    /// What its library calls it.
    pub name: String,
    /// What the picture calls it.
    pub symbol: String,
    pub label: String,
    pub help: String,
    /// The dtypes that it may have, the usual one first. Empty when it has the op's dtype.
    pub dtypes: Vec<DType>,
    pub is_drawn: bool,
    pub is_list: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttrInfo {
    pub name: String,
    pub help: String,
    pub control: Control,
    /// Empty when there is none.
    pub default: String,
    pub is_required: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    Checkbox,
    Text,
    /// Text that holds several numbers.
    List,
    Choice(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PresetInfo {
    pub name: String,
    pub evidence: String,
    pub conventions: Conventions,
}
