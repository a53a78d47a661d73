//! A form in another library's words.

use super::table::{Parameter, RoleKind, Spelling};
use super::{counterpart, lookup};
use crate::reduce::example_form;
use crate::reduce::form::{attr_text, input_tensors};
use crate::{Engine, Handler};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::OpDef;
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{Data, Form, FormInput, Library, TranslateForm, Translation};
use stepfold_tensor::shape;

impl Handler for TranslateForm {
    fn answer(self, engine: &mut Engine) -> Result<Translation, Failure> {
        let op = lookup(&self.form.op)?;
        let first = || input_tensors(&self.form, op, engine, &mut Default::default()).ok()?.into_iter().next()?;
        Ok(translate(&self.form, self.library, &|| Some(first()?.rank()))?)
    }
}

/// One library's side of a translation.
struct Side {
    op: &'static OpDef,
    spelling: &'static Spelling,
}

impl Side {
    /// The position of the input that a parameter is, in a form with `count` of them.
    fn position(&self, parameter: &Parameter, count: usize) -> Option<usize> {
        (0..count).find(|&at| self.op.input_symbol(at, count) == parameter.name)
    }

    fn default(&self, parameter: &Parameter) -> Option<String> {
        let of_tensorflow = || self.op.attrs.iter().find(|attr| attr.name == parameter.name)?.default_value();
        parameter.default.map(str::to_owned).or_else(|| Some(attr_text(&of_tensorflow()?)))
    }

    /// What the user gave for a parameter.
    fn given(&self, form: &Form, parameter: &Parameter) -> Option<FormInput> {
        if parameter.is_fixed {
            return parameter.default.map(FormInput::text);
        }
        let as_attr =
            || form.attrs.get(parameter.name).map(|text| text.trim()).filter(|text| !["", "None"].contains(text));
        match self.position(parameter, form.inputs.len()) {
            Some(at) => Some(form.inputs[at].clone()),
            None => as_attr().map(FormInput::text),
        }
    }

    /// The first thing in the form that `other` has no argument for.
    fn left_over(&self, form: &Form, other: &Side) -> Option<String> {
        let is_carried = |name: &str| {
            let own = self.spelling.parameters.iter().find(|parameter| parameter.name == name);
            own.is_some_and(|own| other.spelling.parameters.iter().any(|other| other.has_role_of(own)))
        };
        let is_set = |name: &str, text: &str| {
            let default = self.op.attrs.iter().find(|attr| attr.name == name).and_then(|attr| attr.default_value());
            let default = super::default_of(self.op.name, name).map(str::to_owned).or(default.as_ref().map(attr_text));
            !text.is_empty() && !default.is_some_and(|default| default.eq_ignore_ascii_case(text))
        };
        let inputs = (0..form.inputs.len()).map(|at| self.op.input_symbol(at, form.inputs.len()));
        let attrs = form.attrs.iter().filter(|(name, text)| is_set(name, text.trim())).map(|(name, _)| name.clone());
        inputs.chain(attrs).find(|name| !is_carried(name))
    }
}

/// An argument that the user left alone gets the other library's own default, since that is where libraries differ.
/// `rank` is that of the first input.
pub(super) fn translate(
    form: &Form,
    library: Library,
    rank: &dyn Fn() -> Option<usize>,
) -> Result<Translation, Diagnostic> {
    let Some((own, other)) = counterpart(&form.op, library) else {
        let gap = format!("Reduce has no counterpart of {} in {}.", form.op, library.name());
        return Ok(Translation { form: None, gap: Some(gap) });
    };
    let from = Side { op: lookup(own.name)?, spelling: own };
    let to = Side { op: lookup(other.name)?, spelling: other };
    from.op.check_input_count(form.inputs.len())?;
    let example = Form { conventions: form.conventions, ..example_form(to.op) };
    if own.parameters.is_empty() || other.parameters.is_empty() {
        let gap = format!("{} is its counterpart, but lays out its arguments in another way.", other.name);
        return Ok(Translation { form: Some(example), gap: Some(gap) });
    }
    let is_input =
        |parameter: &&Parameter| !parameter.is_fixed && to.op.attrs.iter().all(|attr| attr.name != parameter.name);
    let count = other.parameters.iter().filter(is_input).count();
    let mut gap = from.left_over(form, &to).map(|name| format!("{} has nothing that stands for {name}.", other.name));
    let mut translated = Form {
        op: other.name.to_owned(),
        inputs: Vec::new(),
        attrs: Default::default(),
        notation: None,
        ..form.clone()
    };
    for parameter in other.parameters.iter().filter(|parameter| parameter.role.is_some()) {
        let source = own.parameters.iter().find(|own| own.has_role_of(parameter));
        let mut value = source.and_then(|source| from.given(form, source));
        if value.is_none() && (parameter.is_fixed || to.default(parameter).is_none()) {
            let default = source.and_then(|source| from.default(source)).filter(|text| text != "None");
            let every_axis = || Some(shape::bracketed(&Vec::from_iter(0..rank()?)));
            let means_axes = parameter.role.is_some_and(|role| role.name == "axes") && library == Library::TensorFlow;
            value = default.or_else(|| means_axes.then(every_axis)?).map(FormInput::text);
        }
        let text =
            value.as_ref().filter(|_| !parameter.is_tensor()).and_then(|value| respelt(value, parameter, library));
        let needs = format!("{} needs {} to be given.", other.name, parameter.name);
        match (to.position(parameter, count).filter(|_| is_input(&parameter)), text) {
            (_, text) if parameter.is_fixed => {
                let fixed = parameter.default.unwrap_or_default();
                let is_last_axis =
                    fixed == "-1" && rank().is_some_and(|rank| text == Some((rank as i64 - 1).to_string()));
                if text.as_deref() != Some(fixed) && !is_last_axis {
                    gap.get_or_insert(format!("In {}, {} is always {fixed}.", other.name, parameter.name));
                }
            }
            (Some(_), _) if parameter.is_tensor() => {
                translated.inputs.push(FormInput { dtype: None, ..value.unwrap_or(FormInput::text("")) });
            }
            (Some(_), Some(text)) => translated.inputs.push(FormInput::text(text)),
            (Some(at), None) => {
                translated.inputs.extend(example.inputs.get(at).or(example.inputs.last()).cloned());
                gap.get_or_insert(needs);
            }
            (None, Some(text)) => _ = translated.attrs.insert(parameter.name.to_owned(), text),
            (None, None) if value.is_some() || to.default(parameter).is_none() => {
                translated.attrs.extend(
                    example.attrs.get_key_value(parameter.name).map(|(name, text)| (name.clone(), text.clone())),
                );
                gap.get_or_insert(needs);
            }
            (None, None) => {}
        }
    }
    Ok(Translation { form: Some(translated), gap })
}

/// Several whole numbers are a list in TensorFlow, and a tuple in Python. `None` for an argument that came as a file.
fn respelt(value: &FormInput, parameter: &Parameter, library: Library) -> Option<String> {
    let Data::Text(text) = &value.data else { return None };
    let words = text.split(|sign: char| sign.is_whitespace() || "()[],".contains(sign)).filter(|word| !word.is_empty());
    let numbers: Option<Vec<i64>> = words.map(|word| word.parse().ok()).collect();
    let is_list = parameter.kind() == RoleKind::List;
    Some(match numbers.as_deref() {
        None if parameter.kind() == RoleKind::Flag => text.trim().to_lowercase(),
        None => text.trim().to_owned(),
        Some([one]) if !is_list => one.to_string(),
        Some(several) if library == Library::TensorFlow => shape::bracketed(several),
        Some([one]) => format!("({one},)"),
        Some(several) => shape::bracketed(several).replace('[', "(").replace(']', ")"),
    })
}
