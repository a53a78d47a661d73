//! Which parameter an argument value stands for. A dump's header leaves their names out.

use super::{Aux, GoType};
use stepfold_ir::{Function, Name, Node};
use stepfold_ops::Attr;

const KEY: &str = "parameter_names";

/// One name per parameter, empty where the text does not tell it.
pub fn parameter_names(function: &Function) -> Vec<Name> {
    let known = if let Some(Attr::List(names)) = function.attrs.get(KEY) { &names[..] } else { &[] };
    (0..function.params.len()).map(|index| known.get(index).and_then(Attr::as_str).unwrap_or("").into()).collect()
}

pub fn set_parameter_names(function: &mut Function, names: impl IntoIterator<Item = Name>) {
    function.attrs.set(KEY, Attr::List(names.into_iter().map(Attr::Str).collect()));
}

/// The variable that holds result number `index` where results are returned in memory.
pub(super) fn result_slot_name(index: usize) -> Name {
    format!("~r{index}").into()
}

/// The name of the parameter that an `Arg`, `ArgIntReg` or `ArgFloatReg` reads, without an offset.
pub fn argument_name(node: &Node) -> Option<&str> {
    match (&*node.op, Aux::of(&node.aux)) {
        ("Arg" | "ArgIntReg" | "ArgFloatReg", Some(Aux::Sym(name))) => name.split('+').next(),
        _ => None,
    }
}

/// The index of the parameter that an argument value reads, by its register or else by its name.
pub fn parameter_of(function: &Function, names: &[Name], node: &Node) -> Option<usize> {
    let name = argument_name(node)?;
    let in_register = || {
        let (class, mut next) = (usize::from(node.is("ArgFloatReg")), 0);
        for (index, ty) in function.params.iter().enumerate() {
            next += registers(GoType::of(ty)?)?[class];
            if node.aux_int < next {
                return Some(index);
            }
        }
        None
    };
    (!node.is("Arg")).then(in_register).flatten().or_else(|| names.iter().position(|known| &**known == name))
}

/// How many integer and float registers a parameter takes.
fn registers(ty: &GoType) -> Option<[i64; 2]> {
    match ty.underlying() {
        GoType::Scalar { dtype, .. } if dtype.is_inexact() => Some([0, 1 + i64::from(dtype.is_complex())]),
        GoType::String | GoType::Interface(_) => Some([2, 0]),
        GoType::Slice(_) => Some([3, 0]),
        GoType::Array(..) | GoType::Struct(_) | GoType::Named(..) => None,
        _ => Some([1, 0]),
    }
}
