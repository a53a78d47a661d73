//! What the user has put in the form, and how each action changes it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;
use stepfold_base::conventions::Conventions;
use stepfold_base::dtype::DType;
use stepfold_protocol::reduce::{Catalog, Control, Data, Form, FormInput, Library, OpInfo, attr_field, input_field};

const FIRST_OP: &str = "Max";
const FIRST_LABEL: &str = "Tensor";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
    pub form: Rc<Form>,
    /// Goes up when the form is replaced rather than edited, so that the steps start again.
    pub edition: u32,
    /// The user's own inputs by label, and attributes by name. They outlast a change of op, as an example's do not.
    own_inputs: BTreeMap<String, FormInput>,
    own_attrs: BTreeMap<String, String>,
    own_dtype: Option<DType>,
    /// Whether the user has picked the dtype, which then holds for a table too.
    has_picked_dtype: bool,
    /// Whether the user has changed anything since they came to this op.
    is_edited: bool,
    /// The forms of the ops that the user has edited and left, with all that no other op has a field for.
    earlier: Rc<Vec<Form>>,
    /// Goes up with each undo and redo.
    pub restorations: u32,
    pub input_editions: InputEditions,
}

/// Counts the changes of each input, so that a slow file cannot overwrite a later one. Every copy of a draft shares it, and
/// an edit counts at once: an effect could run after the next file was picked, and so be taken for a later edit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InputEditions(Rc<RefCell<BTreeMap<usize, u32>>>);

impl InputEditions {
    pub fn of(&self, position: usize) -> u32 {
        self.0.borrow().get(&position).copied().unwrap_or_default()
    }

    pub fn advance(&self, position: usize) -> u32 {
        let next = self.of(position).wrapping_add(1);
        self.0.borrow_mut().insert(position, next);
        next
    }
}

pub enum Edit {
    ChooseOp(Rc<OpInfo>),
    /// The same call in another library.
    Translate(Box<Form>),
    /// An example, whose values give way to the next op's.
    Load(Box<Draft>),
    /// An earlier draft, from the host's history.
    Restore(Box<Draft>),
    ChooseDType(DType),
    /// Takes over the dtype that an input brought with it, before that input is rewritten as a plain list.
    KeepDType(DType),
    Type(Rc<OpInfo>, usize, FormInput),
    /// As `Type`, but for data that has nothing to do with the old.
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
    SetCotangent(String),
    /// Lets pools and convolutions take a matrix as an image.
    AddAxes,
}

impl Draft {
    pub fn new(form: Form) -> Draft {
        Draft { has_picked_dtype: form.converts && !form.adapts, form: Rc::new(form), ..Draft::default() }
    }

    /// The draft of a [`Draft::state`], or else the first example. What differs from its op's example is the user's own.
    pub fn of(catalog: &Catalog, state: &Value) -> Draft {
        let find = |name: &str| catalog.all_ops().find(|op| op.name == name);
        let Some((op, form)) = Form::deserialize(state).ok().and_then(|form| Some((find(&form.op)?, form))) else {
            return Draft::new(find(FIRST_OP).map(|op| op.example.clone()).unwrap_or_default());
        };
        let mut draft = Draft {
            own_attrs: form.attrs.clone(),
            own_dtype: form.dtype.filter(|_| form.dtype != op.example.dtype),
            is_edited: form != op.example,
            earlier: Rc::new(Vec::deserialize(&state["earlier"]).unwrap_or_default()),
            ..Draft::new(form)
        };
        draft.own_attrs.retain(|name, text| op.example.attrs.get(name) != Some(text));
        for position in 0..draft.form.inputs.len() {
            if draft.form.inputs.get(position) != op.example.inputs.get(position) {
                draft.own(op, position);
            }
        }
        draft
    }

    /// What the host keeps: the form, and beside its fields those of earlier ops.
    pub fn state(&self) -> Value {
        let mut state = serde_json::to_value(&*self.form).unwrap_or_default();
        if let (Some(fields), false) = (state.as_object_mut(), self.earlier.is_empty()) {
            fields.insert("earlier".to_owned(), serde_json::to_value(&*self.earlier).unwrap_or_default());
        }
        state
    }

    pub fn apply(&mut self, edit: Edit) {
        self.is_edited |= !matches!(edit, Edit::ChooseOp(_) | Edit::Translate(_) | Edit::SetBackward(_));
        match edit {
            Edit::ChooseOp(op) if op.name == self.form.op => {}
            Edit::ChooseOp(op) => self.choose_op(&op),
            Edit::Translate(form) => self.translate(*form),
            Edit::Load(draft) => {
                *self = Draft { edition: self.edition.wrapping_add(1), ..Draft::new(Form::clone(&draft.form)) }
            }
            Edit::Restore(draft) => {
                let edition = self.edition.wrapping_add(u32::from(draft.form.op != self.form.op));
                *self = Draft { edition, restorations: self.restorations.wrapping_add(1), ..*draft };
            }
            Edit::ChooseDType(dtype) => {
                (self.form_mut().dtype, self.own_dtype) = (Some(dtype), Some(dtype));
                self.form_mut().converts = true;
                self.form_mut().adapts = false;
                self.has_picked_dtype = true;
            }
            Edit::KeepDType(dtype) => self.form_mut().dtype = Some(dtype),
            Edit::Type(op, position, input) => self.set_input(&op, position, input),
            Edit::Replace(op, position, data) => {
                let dtype = self.form.inputs.get(position).and_then(|input| input.dtype);
                self.set_input(&op, position, FormInput { dtype, ..data.into() });
            }
            Edit::Repeat(position) => {
                if let Some(input) = self.form.inputs.get(position).cloned() {
                    self.form_mut().inputs.insert(position, input);
                    self.renumber();
                }
            }
            Edit::Remove(position) if position < self.form.inputs.len() => {
                self.form_mut().inputs.remove(position);
                self.renumber();
            }
            Edit::Remove(_) => {}
            Edit::SetAttr(name, text) => {
                self.own_attrs.insert(name.clone(), text.clone());
                self.form_mut().attrs.insert(name, text);
            }
            Edit::SetNotation(text) => self.form_mut().notation = Some(text),
            Edit::Spell(spelled) => self.spell(&spelled),
            Edit::SetConventions(conventions) => self.form_mut().conventions = conventions,
            Edit::SetCotangent(text) => self.form_mut().cotangent = Some(text),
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

    /// After the first, the labels of the user's own inputs no longer name the same ones.
    fn renumber(&mut self) {
        let first = self.own_inputs.get(FIRST_LABEL).and(self.form.inputs.first()).cloned();
        self.own_inputs.clear();
        self.own_inputs.extend(first.map(|input| (FIRST_LABEL.to_owned(), input)));
    }

    /// The form that is left stays among the earlier ones, since the other library may have no field for a part of it.
    fn translate(&mut self, form: Form) {
        let earlier = Rc::make_mut(&mut self.earlier);
        earlier.retain(|left| left.op != form.op);
        if self.is_edited {
            earlier.push(Form { backward: false, ..Form::clone(&self.form) });
        }
        self.forget_arguments();
        let has_gradient = form.backward && Library::of_op(&form.op) != Library::NumPy;
        self.form = Rc::new(Form { backward: has_gradient, ..form });
        self.edition = self.edition.wrapping_add(1);
    }

    /// One library's arguments mean nothing to another, even under the same name.
    fn forget_arguments(&mut self) {
        self.own_inputs.retain(|label, _| label == FIRST_LABEL);
        self.own_attrs.clear();
    }

    fn choose_op(&mut self, op: &OpInfo) {
        if Library::of_op(&op.name) != Library::of_op(&self.form.op) {
            self.forget_arguments();
        }
        let earlier = Rc::make_mut(&mut self.earlier);
        if self.is_edited {
            earlier.push(Form { backward: false, ..Form::clone(&self.form) });
        }
        let left = earlier.iter().position(|form| form.op == op.name).map(|at| earlier.remove(at));
        self.is_edited = left.is_some();
        let mut form = Form {
            conventions: self.form.conventions,
            adds_axes: self.form.adds_axes,
            adapts: self.form.adapts,
            ..left.unwrap_or_else(|| op.example.clone())
        };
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
        let is_new_data = !input.continues(slot);
        *slot = input;
        let is_drawn = op.input_at(position, self.form.inputs.len()).is_some_and(|(info, _)| info.is_drawn);
        self.form_mut().adapts |= is_new_data && is_drawn && !self.has_picked_dtype;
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
        self.renumber();
        self.own_attrs.retain(|name, _| !spelled.contains_key(&attr_field(name)));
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
        _ if position == 0 => FIRST_LABEL.to_owned(),
        Some((input, Some(place))) => format!("{} {place}", input.label),
        Some((input, _)) => input.label.clone(),
        None => String::new(),
    }
}

impl yew::Reducible for Draft {
    type Action = Edit;

    fn reduce(mut self: Rc<Self>, edit: Edit) -> Rc<Self> {
        let before = Rc::clone(&self);
        let draft = Rc::make_mut(&mut self);
        draft.apply(edit);
        draft.input_editions = before.input_editions.clone();
        for (position, input) in before.form.inputs.iter().enumerate() {
            if draft.form.inputs.get(position) != Some(input) {
                draft.input_editions.advance(position);
            }
        }
        if self == before { before } else { self }
    }
}

#[cfg(test)]
mod tests {
    use stepfold_protocol::reduce::ListOps;
    use stepfold_session::{Engine, Handler};

    use super::*;

    fn catalog() -> Catalog {
        ListOps {}.answer(&mut Engine::new()).unwrap()
    }

    fn op(name: &str) -> Rc<OpInfo> {
        Rc::new(catalog().ops.into_iter().find(|op| op.name == name).unwrap())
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
    fn an_op_is_as_it_was_left_even_after_a_reload() {
        let mut draft = Draft::new(op("AllReduce").example.clone());
        draft.apply(Edit::Type(op("AllReduce"), 1, FormInput::text("[7]")));
        draft.apply(Edit::Repeat(0));
        let replicas = draft.form.inputs.clone();
        draft.apply(Edit::ChooseOp(op("StridedSlice")));
        draft.apply(Edit::SetNotation("x[1:]".into()));
        draft.apply(Edit::ChooseOp(op("Max")));
        for mut draft in [Draft::of(&catalog(), &draft.state()), draft] {
            draft.apply(Edit::ChooseOp(op("AllReduce")));
            assert_eq!(draft.form.inputs, replicas);
            draft.apply(Edit::ChooseOp(op("StridedSlice")));
            assert_eq!(draft.form.notation.as_deref(), Some("x[1:]"));
        }
    }

    #[test]
    fn new_data_may_bring_its_dtype_until_one_is_picked() {
        let mut draft = typed_max();
        assert!(draft.form.adapts);
        draft.apply(Edit::ChooseDType(DType::Int8));
        draft.apply(Edit::Type(op("Max"), 0, FormInput::text("1\n2")));
        assert!(!draft.form.adapts);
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
