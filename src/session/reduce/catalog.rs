//! The `catalog` call: what a form needs to know of each op.

use serde::{Deserialize, Serialize};

use super::Form;
use crate::{Call, Engine, Failure};
use stepfold_ops::presets::PRESETS;
use stepfold_ops::{AttrDef, AttrKind, Conventions, Input, OpDef, Switch, Typing};
use stepfold_tensor::DType;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListOps {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub ops: Vec<OpInfo>,
    pub presets: Vec<PresetInfo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpInfo {
    pub name: String,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputInfo {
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

impl Call for ListOps {
    const NAME: &str = "catalog";
    type Reply = Catalog;

    fn answer(self, _: &mut Engine) -> Result<Catalog, Failure> {
        let mut listed: Vec<&OpDef> = stepfold_ops::all().collect();
        listed.sort_by_key(|op| op.family as usize);
        let presets = PRESETS.iter().map(|preset| PresetInfo {
            name: preset.name.to_owned(),
            evidence: preset.evidence.to_owned(),
            conventions: (preset.conventions)(),
        });
        Ok(Catalog { ops: listed.into_iter().map(describe).collect(), presets: presets.collect() })
    }
}

impl OpInfo {
    /// The definition of the input at `position` among `count`, and its place in the list if it belongs to one.
    pub fn input_at(&self, position: usize, count: usize) -> Option<(&InputInfo, Option<usize>)> {
        let list = self.inputs.iter().position(|input| input.is_list);
        let (defined, place) = stepfold_ops::input_place(self.inputs.len(), list, position, count);
        Some((self.inputs.get(defined)?, place))
    }
}

fn describe(op: &OpDef) -> OpInfo {
    let has_shared = op.inputs.iter().any(|input| input.typing == Typing::Shared);
    OpInfo {
        name: op.name.to_owned(),
        family: op.family.title().to_owned(),
        doc: op.doc.to_owned(),
        dtypes: op.dtypes.iter().filter(|_| has_shared).collect(),
        inputs: op.inputs.iter().map(describe_input).collect(),
        attrs: op.attrs.iter().map(describe_attr).collect(),
        switches: op.switches.to_vec(),
        notation: op.notation.map(|notation| (notation.label.to_owned(), notation.help.to_owned())),
        example: Form::example(op),
    }
}

fn describe_input(input: &Input) -> InputInfo {
    let dtypes = match input.typing {
        Typing::Shared => Vec::new(),
        Typing::Own(allowed, usual) => {
            [usual].into_iter().chain(allowed.iter().filter(|&each| each != usual)).collect()
        }
    };
    let Input { is_drawn, is_list, .. } = *input;
    InputInfo {
        symbol: input.symbol.to_owned(),
        label: input.label.to_owned(),
        help: input.help.to_owned(),
        dtypes,
        is_drawn,
        is_list,
    }
}

fn describe_attr(attr: &AttrDef) -> AttrInfo {
    let control = match attr.kind {
        AttrKind::Bool(_) => Control::Checkbox,
        AttrKind::DType(allowed, _) => Control::Choice(allowed.iter().map(|dtype| dtype.to_string()).collect()),
        AttrKind::Choice(choices, _) => Control::Choice(choices.iter().map(|&choice| choice.to_owned()).collect()),
        AttrKind::Ints(_) => Control::List,
        _ => Control::Text,
    };
    let default = attr.default_value().as_ref().map(super::form::attr_text).unwrap_or_default();
    AttrInfo { name: attr.name.to_owned(), help: attr.help.to_owned(), control, default }
}
