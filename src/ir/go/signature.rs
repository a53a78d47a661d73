//! The names of a function's parameters, which a dump's header leaves out.

use crate::ir::{Function, Name};
use crate::ops::Attr;

const KEY: &str = "parameter_names";

/// One name per parameter, empty where the text does not tell it.
pub fn parameter_names(function: &Function) -> Vec<Name> {
    let known = if let Some(Attr::List(names)) = function.attrs.get(KEY) { &names[..] } else { &[] };
    (0..function.params.len()).map(|index| known.get(index).and_then(Attr::as_str).unwrap_or("").into()).collect()
}

pub fn set_parameter_names(function: &mut Function, names: impl IntoIterator<Item = Name>) {
    function.attrs.set(KEY, Attr::List(names.into_iter().map(Attr::Str).collect()));
}
