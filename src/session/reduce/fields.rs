//! Forms that nobody typed into the page: from named fields, and from an op's arguments.

use std::collections::BTreeMap;

use super::form::{attr_text, default_text};
use super::libraries;
use crate::reduce::form::check_form;
use crate::{Engine, Handler};
use stepfold_base::diagnostic::{Diagnostic, listed};
use stepfold_data::write;
use stepfold_ops::{AttrKind, Attrs, OpDef, Typing};
use stepfold_protocol::reduce::{COTANGENT_FIELD, Library};
use stepfold_protocol::reduce::{Data, Form, FormInput, MakeForm, SpellForm, Spelling, attr_field, input_field};
use stepfold_protocol::{Failure, Problem};
use stepfold_tensor::{DType, Tensor};

impl Handler for MakeForm {
    fn answer(self, _: &mut Engine) -> Result<Form, Failure> {
        Ok(form_of_fields(&self.op, &self.fields)?)
    }
}

impl Handler for SpellForm {
    fn answer(self, engine: &mut Engine) -> Result<Spelling, Failure> {
        Ok(Spelling { fields: fields_of_form(&self.form, engine) })
    }
}

/// Letter case does not count in a field's name, and a hyphen is an underscore, as HTML would have it.
fn same_name(given: &str, name: &str) -> bool {
    given.replace('-', "_").eq_ignore_ascii_case(&name.replace([' ', '-'], "_"))
}

/// The form of `op` with these fields: inputs (`x` is the first; a list is `x0`, `x1` and so on), attributes,
/// `dtype`, the op's notation, `backward`, `cotangent`, `add_axes`, and conventions such as `order`. A blank flag is true.
/// Inputs that are left out are those of the op's example, and so are the attributes that have no default.
pub fn form_of_fields(op: &str, fields: &BTreeMap<String, String>) -> Result<Form, Diagnostic> {
    let op = stepfold_ops::all()
        .chain(libraries::definitions())
        .find(|each| each.name.eq_ignore_ascii_case(op))
        .map_or_else(|| libraries::lookup(op), Ok)?;
    let mut form = example_form(op);
    let given = |name: &str| fields.keys().any(|field| same_name(field, name));
    if let Some(list) = op.inputs.iter().position(|input| input.is_list) {
        let count = (0..fields.len()).take_while(|at| given(&format!("{}{at}", op.inputs[list].symbol))).count();
        let listed = list..list + form.inputs.len() + 1 - op.inputs.len();
        if count > 0 {
            form.inputs.splice(listed, vec![FormInput::text(""); count]);
        }
    }
    if input_names(op, 0, form.inputs.len()).iter().any(|name| given(name)) {
        form.attrs.retain(|name, _| op.attrs.iter().any(|attr| attr.name == name && default_text(op, attr).is_none()));
        let usual = Library::of_op(op.name).usual_dtype(DType::Float32);
        form.dtype = op.dtypes.contains(usual).then_some(usual).or(form.dtype);
        form.adapts = !given("dtype");
    }
    for (name, text) in fields {
        set_field(&mut form, op, name, text)?;
    }
    Ok(form)
}

fn fields_of_form(form: &Form, engine: &Engine) -> Option<Vec<(String, String)>> {
    let (op, count) = (libraries::lookup(&form.op).ok()?, form.inputs.len());
    let text_of = |input: &FormInput| if let Data::Text(text) = &input.data { Some(text.clone()) } else { None };
    let texts: Vec<String> = form.inputs.iter().map(text_of).collect::<Option<_>>()?;
    let verdict_on = |form: &Form| check_form(form, engine, &mut Default::default()).0;
    let verdict = Some(verdict_on(form)).filter(|verdict| verdict.errors.is_empty())?;

    let is_free = |field: String| !verdict.spelled.contains_key(&field);
    let inputs = texts.into_iter().enumerate().filter(|&(at, _)| is_free(input_field(at)));
    let mut fields: Vec<_> = inputs.map(|(at, text)| (op.input_symbol(at, count), text)).collect();
    let attrs = form.attrs.iter().filter(|(name, text)| !text.trim().is_empty() && is_free(attr_field(name)));
    fields.extend(attrs.map(|(name, text)| (name.clone(), text.clone())));
    fields.extend(op.notation.map(|notation| notation.label.to_lowercase()).zip(form.notation.clone()));
    fields.extend(form.backward.then(|| ("backward".to_owned(), "true".to_owned())));
    fields.extend(form.cotangent.clone().filter(|_| form.backward).map(|text| (COTANGENT_FIELD.to_owned(), text)));
    fields.extend(form.adds_axes.then(|| ("add_axes".to_owned(), "true".to_owned())));
    let [usual, chosen] = [Default::default(), form.conventions].map(|each| serde_json::json!(each));
    for (name, value) in chosen.as_object()?.iter().filter(|&(name, value)| usual[name] != *value) {
        fields.push((name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
    }

    let with_dtype = verdict.dtype.map(|dtype| [&fields[..], &[("dtype".to_owned(), dtype.to_string())]].concat());
    [Some(fields), with_dtype].into_iter().flatten().find(|fields| {
        form_of_fields(op.name, &fields.iter().cloned().collect()).is_ok_and(|form| verdict_on(&form) == verdict)
    })
}

/// The position of the input that a field of this name sets.
pub fn input_named(form: &Form, name: &str) -> Option<usize> {
    let (op, count) = (libraries::lookup(&form.op).ok()?, form.inputs.len());
    (0..3).find_map(|rank| (0..count).find(|&at| same_name(name, &input_names(op, at, count)[rank])))
}

/// The inputs as they were read, and the outputs.
pub fn values_of_form(form: &Form, engine: &Engine) -> Result<(Vec<Tensor>, Vec<Tensor>), Vec<Problem>> {
    let (verdict, reduction) = check_form(form, engine, &mut Default::default());
    reduction.map(|reduction| (reduction.computation.args().inputs.to_vec(), reduction.outputs)).ok_or(verdict.errors)
}

fn set_field(form: &mut Form, op: &OpDef, name: &str, text: &str) -> Result<(), Diagnostic> {
    let (count, flag) = (form.inputs.len(), if text.trim().is_empty() { "true" } else { text.trim() });
    if let Some(position) = input_named(form, name) {
        form.inputs[position] = FormInput::text(text);
    } else if let Some(attr) = op.attrs.iter().find(|attr| same_name(name, attr.name)) {
        let text = if matches!(attr.kind, AttrKind::Bool(_)) { flag } else { text };
        form.attrs.insert(attr.name.to_owned(), text.to_owned());
    } else if op.notation.is_some_and(|notation| same_name(name, notation.label)) {
        form.notation = Some(text.to_owned());
    } else if same_name(name, "dtype") {
        (form.dtype, form.converts) = (Some(text.trim().parse()?), true);
    } else if same_name(name, "backward") {
        form.backward = flag != "false";
    } else if same_name(name, COTANGENT_FIELD) {
        form.cotangent = Some(text.to_owned());
    } else if same_name(name, "add_axes") {
        form.adds_axes = flag != "false";
    } else {
        let mut conventions = serde_json::to_value(form.conventions).unwrap_or_default();
        let slot = conventions.get_mut(name.replace('-', "_")).ok_or_else(|| no_such_field(op, name, count))?;
        *slot = flag.parse::<bool>().map_or_else(|_| flag.into(), Into::into);
        form.conventions = serde_json::from_value(conventions)
            .map_err(|error| Diagnostic::new(format!("{name} cannot be {text:?}: {error}.")))?;
    }
    Ok(())
}

pub fn example_form(op: &OpDef) -> Form {
    Form {
        op: op.name.to_owned(),
        dtype: Some(op.example.dtype),
        inputs: op.example.inputs.iter().map(|&text| FormInput::text(text)).collect(),
        attrs: op.example.attrs.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect(),
        ..Form::default()
    }
}

/// The form that spells this call.
pub fn form_of_call(op: &OpDef, inputs: &[Tensor], attrs: &Attrs) -> Form {
    let mut form = Form { op: op.name.to_owned(), ..Form::default() };
    for (position, tensor) in inputs.iter().enumerate() {
        let mut input = FormInput::text(write::literal(tensor));
        match op.input_at(position, inputs.len()).0.typing {
            Typing::Shared => form.dtype = Some(tensor.dtype()),
            Typing::Own(..) => input.dtype = Some(tensor.dtype()),
        }
        form.inputs.push(input);
    }
    let texts = op.attrs.iter().filter_map(|attr| Some((attr.name.to_owned(), attr_text(attrs.get(attr.name)?))));
    Form { attrs: texts.collect(), ..form }
}

/// What a field may call an input, the most fitting first.
fn input_names(op: &OpDef, position: usize, count: usize) -> [String; 3] {
    let (symbol, (input, place)) = (op.input_symbol(position, count), op.input_at(position, count));
    let name = if place.is_none() { input.name.to_owned() } else { symbol.clone() };
    [symbol, name.clone(), if position == 0 { "x".to_owned() } else { name }]
}

fn no_such_field(op: &OpDef, name: &str, count: usize) -> Diagnostic {
    let inputs = (0..count).map(|position| op.input_symbol(position, count));
    let notation = op.notation.map(|notation| notation.label.to_lowercase());
    let names =
        inputs.chain(notation).chain(op.attrs.iter().map(|attr| attr.name.to_owned())).chain(["dtype".to_owned()]);
    Diagnostic::new(format!("{} has nothing named {name:?}. It takes {}.", op.name, listed(names, "and")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use stepfold_protocol::reduce::{GetFrame, OpenReduction};

    fn result(op: &str, fields: &[(&str, &str)]) -> Result<String, String> {
        let fields = fields.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
        let (form, mut engine) = (form_of_fields(op, &fields).map_err(|error| error.message)?, Engine::new());
        assert_eq!(OpenReduction { session: String::new(), form }.answer(&mut engine).unwrap().errors, []);
        Ok(GetFrame::default().answer(&mut engine).unwrap().results.join(" "))
    }

    #[test]
    fn fields_name_inputs_attributes_and_conventions() {
        assert_eq!(result("max", &[("x", "[[1, 5]]"), ("axis", "1"), ("keep-dims", "")]).unwrap(), "[[5]]");
        assert_eq!(
            result("Sum", &[("input", "[16777216, 1, 1]"), ("axis", "0"), ("order", "reversed")]).unwrap(),
            "16777218"
        );
        assert_eq!(result("Sum", &[("x", "[100, 100]"), ("axis", "0"), ("dtype", "int8")]).unwrap(), "-56");
        assert_eq!(result("StridedSlice", &[("x", "[1.5, 2, 3]"), ("slice", "x[::-2]")]).unwrap(), "[3, 1.5]");
        assert_eq!(result("AllReduce", &[("x0", "[1]"), ("x1", "[2]")]).unwrap(), "[3] [3]");
    }

    #[test]
    fn every_example_is_spelled_as_fields_that_give_its_values() {
        let engine = Engine::new();
        let values = |form: &Form| format!("{:?}", values_of_form(form, &engine));
        for form in stepfold_ops::all().map(example_form) {
            let fields = fields_of_form(&form, &engine).unwrap_or_else(|| panic!("{} has no spelling", form.op));
            assert_eq!(values(&form_of_fields(&form.op, &fields.into_iter().collect()).unwrap()), values(&form));
        }
    }

    #[test]
    fn a_spelling_holds_what_differs_from_the_defaults() {
        let fields = [("x", "[1, 2]"), ("axis", "0"), ("order", "reversed"), ("dtype", "int8")];
        let fields = fields.map(|(name, text)| (name.to_owned(), text.to_owned()));
        let mut form = form_of_fields("Sum", &fields.clone().into()).unwrap();
        assert_eq!(fields_of_form(&form, &Engine::new()).unwrap(), fields);
        form.inputs[1].dtype = Some(DType::Int64);
        assert_eq!(fields_of_form(&form, &Engine::new()), None);
    }

    #[test]
    fn a_wrong_field_is_answered_with_the_right_ones() {
        let message = result("Max", &[("axes", "1")]).unwrap_err();
        assert_eq!(message, r#"Max has nothing named "axes". It takes x, axis, keep_dims and dtype."#);
        assert!(result("Max", &[("order", "best")]).unwrap_err().contains("pairwise"));
    }
}
