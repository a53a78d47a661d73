//! What the user has put in the form, and how each action changes it.

use std::collections::BTreeMap;
use std::rc::Rc;

use stepfold::api::reduce::{Control, Data, Form, FormInput, OpInfo, attr_field, input_field};
use stepfold::ops::Conventions;
use stepfold::tensor::DType;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
    pub form: Rc<Form>,
    /// Goes up when the form is replaced rather than edited, so that the steps start again.
    pub edition: u32,
    /// The user's own inputs by label, and attributes by name. They outlast a change of op, as an example's do not.
    own_inputs: BTreeMap<String, FormInput>,
    own_attrs: BTreeMap<String, String>,
    own_dtype: Option<DType>,
    /// The draft before a click replaced the user's text.
    before: Option<Rc<Draft>>,
}

pub enum Edit {
    ChooseOp(Rc<OpInfo>),
    /// An op's example, which gives way to the next op's.
    LoadExample(Form),
    Undo,
    ChooseDType(DType),
    Type(Rc<OpInfo>, usize, FormInput),
    /// As `Type`, but by a click or a drop, so it can be undone.
    Replace(Rc<OpInfo>, usize, Data),
    /// Repeats one tensor of a list.
    Repeat(usize),
    Remove(usize),
    SetAttr(String, String),
    SetNotation(String),
    /// Takes over the fields that the engine worked out from the notation, before one of them is edited.
    Spell(BTreeMap<String, String>),
    SetConventions(Conventions),
    SetBackward(bool),
    /// Lets pools and convolutions take a matrix as an image.
    AddAxes,
}

impl Draft {
    pub fn new(form: Form) -> Draft {
        Draft { form: Rc::new(form), ..Draft::default() }
    }

    /// A draft in which all of `form` counts as the user's own.
    pub fn owning(op: &OpInfo, form: Form) -> Draft {
        let mut draft = Draft { own_attrs: form.attrs.clone(), ..Draft::new(form) };
        (0..draft.form.inputs.len()).for_each(|position| draft.own(op, position));
        draft
    }

    pub fn can_undo(&self) -> bool {
        self.before.is_some()
    }

    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::ChooseOp(op) if op.name == self.form.op => {}
            Edit::ChooseOp(op) => self.choose_op(&op),
            Edit::LoadExample(form) => self.load(form),
            Edit::Undo => {
                if let Some(before) = self.before.take() {
                    *self = Draft { edition: self.edition.wrapping_add(1), ..Rc::unwrap_or_clone(before) };
                }
            }
            Edit::ChooseDType(dtype) => {
                (self.form_mut().dtype, self.own_dtype) = (Some(dtype), Some(dtype));
                self.form_mut().converts = true;
            }
            Edit::Type(op, position, input) => {
                self.before = None;
                self.set_input(&op, position, input);
            }
            Edit::Replace(op, position, data) => {
                let dtype = self.form.inputs.get(position).and_then(|input| input.dtype);
                self.before = Some(self.snapshot());
                self.set_input(&op, position, FormInput { data, key: None, dtype });
            }
            Edit::Repeat(position) => {
                if let Some(input) = self.form.inputs.get(position).cloned() {
                    self.form_mut().inputs.insert(position, input);
                }
            }
            Edit::Remove(position) if position < self.form.inputs.len() => {
                self.before = Some(self.snapshot());
                self.form_mut().inputs.remove(position);
            }
            Edit::Remove(_) => {}
            Edit::SetAttr(name, text) => {
                self.own_attrs.insert(name.clone(), text.clone());
                self.form_mut().attrs.insert(name, text);
            }
            Edit::SetNotation(text) => self.form_mut().notation = Some(text),
            Edit::Spell(spelled) => self.spell(&spelled),
            Edit::SetConventions(conventions) => self.form_mut().conventions = conventions,
            Edit::AddAxes => self.form_mut().adds_axes = true,
            Edit::SetBackward(backward) => {
                self.form_mut().backward = backward;
                self.edition = self.edition.wrapping_add(1);
            }
        }
    }

    fn form_mut(&mut self) -> &mut Form {
        Rc::make_mut(&mut self.form)
    }

    fn snapshot(&self) -> Rc<Draft> {
        Rc::new(Draft { before: None, ..self.clone() })
    }

    fn load(&mut self, form: Form) {
        let before = self.before.clone().filter(|_| self.own_inputs.is_empty());
        let before = before.or_else(|| (!self.own_inputs.is_empty()).then(|| self.snapshot()));
        *self = Draft { before, edition: self.edition.wrapping_add(1), ..Draft::new(form) };
    }

    fn choose_op(&mut self, op: &OpInfo) {
        let mut form =
            Form { conventions: self.form.conventions, adds_axes: self.form.adds_axes, ..op.example.clone() };
        let count = form.inputs.len();
        for (position, input) in form.inputs.iter_mut().enumerate() {
            if let Some(own) = self.own_inputs.get(&label(op, position, count)) {
                let allowed = op.input_at(position, count).map_or(&[][..], |(info, _)| &info.dtypes);
                *input = FormInput { dtype: own.dtype.filter(|dtype| allowed.contains(dtype)), ..own.clone() };
            }
        }
        for attr in &op.attrs {
            let suits = |text: &&String| !matches!(&attr.control, Control::Choice(choices) if !choices.contains(text));
            form.attrs
                .extend(self.own_attrs.get(&attr.name).filter(suits).map(|text| (attr.name.clone(), text.clone())));
        }
        if let Some(dtype) = self.own_dtype.filter(|dtype| op.dtypes.contains(dtype)) {
            (form.dtype, form.converts) = (Some(dtype), self.form.converts);
        }
        (self.form, self.edition) = (Rc::new(form), self.edition.wrapping_add(1));
    }

    fn set_input(&mut self, op: &OpInfo, position: usize, input: FormInput) {
        let Some(slot) = self.form_mut().inputs.get_mut(position) else { return };
        *slot = input;
        self.form_mut().converts &= position > 0;
        self.own(op, position);
    }

    fn own(&mut self, op: &OpInfo, position: usize) {
        self.own_inputs.insert(label(op, position, self.form.inputs.len()), self.form.inputs[position].clone());
        if position == 0 {
            self.own_dtype = self.form.dtype;
        }
    }

    fn spell(&mut self, spelled: &BTreeMap<String, String>) {
        let form = self.form_mut();
        form.notation = None;
        for (position, input) in form.inputs.iter_mut().enumerate() {
            if let Some(text) = spelled.get(&input_field(position)) {
                *input = FormInput::text(text);
            }
        }
        let attrs = spelled.iter().filter_map(|(field, text)| Some((field.strip_prefix(&attr_field(""))?, text)));
        form.attrs.extend(attrs.map(|(name, text)| (name.to_owned(), text.clone())));
    }
}

/// What the form calls an input.
pub fn label(op: &OpInfo, position: usize, count: usize) -> String {
    match op.input_at(position, count) {
        _ if position == 0 => "Tensor".to_owned(),
        Some((input, Some(place))) => format!("{} {place}", input.label),
        Some((input, _)) => input.label.clone(),
        None => String::new(),
    }
}

impl yew::Reducible for Draft {
    type Action = Edit;

    fn reduce(mut self: Rc<Self>, edit: Edit) -> Rc<Self> {
        let before = Rc::clone(&self);
        Rc::make_mut(&mut self).apply(edit);
        if self == before { before } else { self }
    }
}

#[cfg(test)]
mod tests {
    use stepfold::api::reduce::ListOps;
    use stepfold::api::{Call, Engine};

    use super::*;

    fn op(name: &str) -> Rc<OpInfo> {
        Rc::new(ListOps {}.answer(&mut Engine::new()).unwrap().ops.into_iter().find(|op| op.name == name).unwrap())
    }

    fn typed_max() -> Draft {
        let mut draft = Draft::new(op("Max").example.clone());
        draft.apply(Edit::Type(op("Max"), 0, FormInput::text("[5, 6]")));
        draft
    }

    #[test]
    fn an_example_gives_way_to_the_next_op_and_the_users_text_does_not() {
        let mut untouched = Draft::new(op("Max").example.clone());
        untouched.apply(Edit::ChooseOp(op("TopKV2")));
        assert_eq!(*untouched.form, op("TopKV2").example);

        let mut typed = typed_max();
        typed.apply(Edit::ChooseDType(DType::Int8));
        typed.apply(Edit::ChooseOp(op("All")));
        assert_eq!(typed.form.dtype, Some(DType::Bool));
        typed.apply(Edit::ChooseOp(op("Sum")));
        assert_eq!((&typed.form.inputs[0], typed.form.dtype), (&FormInput::text("[5, 6]"), Some(DType::Int8)));
    }

    #[test]
    fn text_that_clicks_replaced_comes_back() {
        let mut draft = typed_max();
        draft.apply(Edit::LoadExample(op("Sum").example.clone()));
        draft.apply(Edit::LoadExample(op("Min").example.clone()));
        draft.apply(Edit::Undo);
        assert_eq!(draft.form, typed_max().form);
        draft.apply(Edit::Replace(op("Max"), 0, Data::Text("[0, 1]".into())));
        draft.apply(Edit::Undo);
        assert_eq!((&draft.form, draft.can_undo()), (&typed_max().form, false));
    }

    #[test]
    fn spelled_fields_take_over_from_the_notation() {
        let mut draft = typed_max();
        draft.apply(Edit::SetNotation("x[1:]".into()));
        draft.apply(Edit::Spell([(input_field(1), "[1]".into()), (attr_field("end_mask"), "1".into())].into()));
        assert_eq!((&draft.form.notation, &*draft.form.attrs["end_mask"]), (&None, "1"));
        assert_eq!(draft.form.inputs[1], FormInput::text("[1]"));
    }
}
