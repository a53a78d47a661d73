//! The `catalog` call: what a form needs to know of each op.

use super::libraries;
use crate::reduce::example_form;
use crate::{Engine, Handler};
use stepfold_ops::presets::PRESETS;
use stepfold_ops::{AttrDef, AttrKind, Input, OpDef, Typing};
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::Library;
use stepfold_protocol::reduce::{AttrInfo, Catalog, Control, InputInfo, ListOps, OpInfo, PresetInfo};

impl Handler for ListOps {
    fn answer(self, _: &mut Engine) -> Result<Catalog, Failure> {
        let mut listed: Vec<&OpDef> = stepfold_ops::all().collect();
        listed.sort_by_key(|op| op.family as usize);
        let mut python_ops: Vec<&OpDef> = libraries::definitions().collect();
        python_ops.sort_by_key(|op| Library::of_op(op.name) as usize);
        let presets = PRESETS.iter().map(|preset| PresetInfo {
            name: preset.name.to_owned(),
            evidence: preset.evidence.to_owned(),
            conventions: (preset.conventions)(),
        });
        Ok(Catalog {
            ops: listed.into_iter().map(describe).collect(),
            python_ops: python_ops.into_iter().map(describe).collect(),
            presets: presets.collect(),
        })
    }
}

fn describe(op: &OpDef) -> OpInfo {
    let has_shared = op.inputs.iter().any(|input| input.typing == Typing::Shared);
    OpInfo {
        name: op.name.to_owned(),
        counterparts: libraries::counterparts(op.name),
        family: op.family.title().to_owned(),
        doc: op.doc.to_owned(),
        dtypes: op.dtypes.iter().filter(|_| has_shared).collect(),
        inputs: op.inputs.iter().map(describe_input).collect(),
        attrs: op.attrs.iter().map(|attr| describe_attr(op, attr)).collect(),
        switches: op.switches.to_vec(),
        notation: op.notation.map(|notation| (notation.label.to_owned(), notation.help.to_owned())),
        example: example_form(op),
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
        name: input.name.to_owned(),
        symbol: input.symbol.to_owned(),
        label: input.label.to_owned(),
        help: input.help.to_owned(),
        dtypes,
        is_drawn,
        is_list,
    }
}

fn describe_attr(op: &OpDef, attr: &AttrDef) -> AttrInfo {
    let control = match attr.kind {
        AttrKind::Bool(_) => Control::Checkbox,
        AttrKind::DType(allowed, _) => Control::Choice(allowed.iter().map(|dtype| dtype.to_string()).collect()),
        AttrKind::Choice(choices, _) => Control::Choice(choices.iter().map(|&choice| choice.to_owned()).collect()),
        AttrKind::Ints(_) => Control::List,
        _ => Control::Text,
    };
    let default = super::form::default_text(op, attr);
    AttrInfo {
        name: attr.name.to_owned(),
        help: attr.help.to_owned(),
        control,
        is_required: default.is_none(),
        default: default.unwrap_or_default(),
    }
}
