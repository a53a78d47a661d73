//! Reads `ops.txt`: how each library spells an op, and which of their arguments mean the same.
//!
//! - `role NAME: KIND | …` declares what an argument can mean. Arguments of one role are carried between libraries.
//! - `[Family]` starts a family, and `> sentence` starts a group of counterparts.
//! - `ROLE = text` gives the example for this group and for the later ones.
//! - `np.sum(x, axis:axes=None)` is one library's op. An argument is `name:role=default`, and its role is its name unless
//!   it says otherwise. Brackets make a list, and `!` marks a value that is fixed. TensorFlow's inputs come first.
//! - A bare name is a related op of TensorFlow's, whose arguments do not correspond.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use stepfold_ops::{AttrDef, AttrKind, Example, Family, Input, OpDef, Typing};
use stepfold_protocol::reduce::Library;
use stepfold_tensor::{DType, DTypes};

pub(super) struct Role {
    pub name: &'static str,
    pub kind: RoleKind,
    label: &'static str,
    help: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RoleKind {
    Tensor(Typing),
    /// A number, `None` or a tuple.
    Literal,
    /// Whole numbers, of which even one stands in brackets.
    List,
    Flag,
    Text,
    Choice(&'static [&'static str]),
}

pub(super) struct Parameter {
    pub name: &'static str,
    /// `None` for a fixed argument that means nothing to any other library.
    pub role: Option<&'static Role>,
    pub default: Option<&'static str>,
    /// Whether it always has its default.
    pub is_fixed: bool,
    /// The brackets of a list that it opens or closes.
    pub brackets: (&'static str, &'static str),
}

/// One library's spelling of an op.
pub(super) struct Spelling {
    pub name: &'static str,
    /// Its counterparts have the same number.
    pub group: usize,
    /// Empty for an op that is only related to the others of its group.
    pub parameters: Vec<Parameter>,
    /// The form of an op of NumPy's or PyTorch's. It computes nothing.
    pub definition: Option<OpDef>,
}

pub(super) static SPELLINGS: LazyLock<Vec<Spelling>> = LazyLock::new(|| read(include_str!("ops.txt")));

impl Parameter {
    pub fn kind(&self) -> RoleKind {
        self.role.map_or(RoleKind::Literal, |role| role.kind)
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self.kind(), RoleKind::Tensor(_))
    }

    pub fn has_role_of(&self, other: &Parameter) -> bool {
        self.role.zip(other.role).is_some_and(|(one, other)| one.name == other.name)
    }
}

fn read(table: &'static str) -> Vec<Spelling> {
    let mut roles: Vec<&'static Role> = Vec::new();
    let mut examples = BTreeMap::new();
    let mut heading = OpDef::BASE;
    let mut group = 0;
    let mut spellings = Vec::new();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(declaration) = line.strip_prefix("role ") {
            roles.push(Box::leak(Box::new(role(declaration))));
        } else if let Some(title) = line.strip_prefix('[') {
            heading.family = family_titled(title.trim_end_matches(']'));
        } else if let Some(doc) = line.strip_prefix("> ") {
            heading.doc = doc;
            group += 1;
        } else if let Some((role, example)) = line.split_once(" = ") {
            examples.insert(role, example);
        } else {
            let (name, list) = line.trim_end_matches(')').split_once('(').unwrap_or((line, ""));
            let parameters = Vec::from_iter(list.split_terminator(", ").map(|text| parameter(text, &roles)));
            let has_form = Library::of_op(name) != Library::TensorFlow;
            let definition = has_form.then(|| definition(OpDef { name, ..heading }, &parameters, &examples));
            spellings.push(Spelling { name, group, parameters, definition });
        }
    }
    spellings
}

fn family_titled(title: &str) -> Family {
    stepfold_ops::all().map(|op| op.family).find(|family| family.title() == title).expect("ops.txt names a family")
}

fn role(declaration: &'static str) -> Role {
    let (name, rest) = declaration.split_once(": ").unwrap_or_default();
    let parts = Vec::from_iter(rest.split(" | "));
    let kind = match parts[0] {
        "tensor" => RoleKind::Tensor(Typing::Shared),
        "indices" => RoleKind::Tensor(Typing::Own(DTypes::INDEX, DType::Int64)),
        "mask" => RoleKind::Tensor(Typing::Own(DTypes::BOOL, DType::Bool)),
        "literal" => RoleKind::Literal,
        "list" => RoleKind::List,
        "flag" => RoleKind::Flag,
        "text" => RoleKind::Text,
        choices => RoleKind::Choice(Vec::from_iter(choices.split(' ').skip(1)).leak()),
    };
    Role { name, kind, label: parts[1], help: parts[parts.len() - 1] }
}

fn parameter(text: &'static str, roles: &[&'static Role]) -> Parameter {
    let brackets = (if text.starts_with('[') { "[" } else { "" }, if text.ends_with(']') { "]" } else { "" });
    let bare = text.trim_matches(['[', ']', '!']);
    let (head, default) = bare.split_once('=').map_or((bare, None), |(head, default)| (head, Some(default)));
    let (name, role) = head.split_once(':').unwrap_or((head, head));
    let role = roles.iter().copied().find(|known| known.name == role);
    Parameter { name, role, default, is_fixed: text.starts_with('!'), brackets }
}

fn definition(heading: OpDef, parameters: &[Parameter], examples: &BTreeMap<&str, &'static str>) -> OpDef {
    let (mut inputs, mut attrs) = (Vec::new(), Vec::new());
    let (mut example_inputs, mut example_attrs) = (Vec::new(), Vec::new());
    for parameter in parameters.iter().filter(|parameter| !parameter.is_fixed) {
        let Parameter { name, default, .. } = *parameter;
        let Role { name: role, kind, label, help } = *parameter.role.expect("ops.txt declares each role");
        let kind = match kind {
            RoleKind::Tensor(typing) => {
                inputs.push(Input { typing, ..Input::data(name, label, help) });
                example_inputs.push(examples[role]);
                continue;
            }
            RoleKind::Flag => AttrKind::Bool(default == Some("True")),
            RoleKind::Choice(choices) => AttrKind::Choice(choices, default),
            RoleKind::Literal | RoleKind::List | RoleKind::Text => AttrKind::Text,
        };
        attrs.push(AttrDef::new(name, kind, help));
        // An argument whose default has a use is left at that.
        if matches!(default, None | Some("None")) {
            example_attrs.extend(examples.get(role).map(|&example| (name, example)));
        }
    }
    let is_logical = examples["x"].contains("true");
    let dtype = if is_logical { DType::Bool } else { Library::of_op(heading.name).usual_dtype(DType::Float32) };
    OpDef {
        dtypes: dtypes_of(Library::of_op(heading.name)),
        inputs: inputs.leak(),
        attrs: attrs.leak(),
        example: Example::new(dtype, example_inputs.leak()).with(example_attrs.leak()),
        ..heading
    }
}

fn dtypes_of(library: Library) -> DTypes {
    use DType::{BFloat16, Float16, Float32, Float64, UInt8};
    let common =
        DTypes::BOOL.or(DTypes::SIGNED).or(DTypes::COMPLEX).or(DTypes::of(&[UInt8, Float16, Float32, Float64]));
    common.or(if library == Library::NumPy { DTypes::UNSIGNED } else { DTypes::of(&[BFloat16]) })
}
