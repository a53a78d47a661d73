//! The one form that an op's attributes have in the graph, whichever syntax they came in.

use super::InProgram;
use super::extra_attrs::is_carried;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::{Attr, AttrDef, AttrKind, Attrs, OpDef};
use stepfold_tensor::TensorType;

pub(super) fn canonical(
    op: &OpDef,
    given: &Attrs,
    first_operand: Option<&TensorType>,
    results: &[Option<TensorType>],
) -> Result<Attrs, Diagnostic> {
    let (rank, given) = (first_operand.and_then(TensorType::rank), &flattened(op, given));
    let carried = given.iter().filter(|(name, _)| is_carried(op, name));
    let mut attrs: Attrs = op.kept_attrs(given).chain(carried).map(|(name, value)| (name, value.clone())).collect();
    for def in op.attrs {
        let (name, wanted) = (def.name, || def.kind.in_words());
        // An op that has a form checks its attributes itself, and words its own complaints.
        let value = match given.get(name).map(|value| def.kind.admit(value, rank).ok_or(value)) {
            Some(Ok(value)) => Some(value),
            Some(Err(value)) if op.is_stepped() => Some(value.clone()),
            Some(Err(value)) => {
                return Err(Diagnostic::new(format!("{name} is {value}, but {} needs {} here.", op.name, wanted())));
            }
            None => derived(def, results).or(def.kind.default_value(rank)),
        };
        match value {
            Some(value) => attrs.set(name, value),
            None if op.is_stepped() || matches!(def.kind, AttrKind::Any) => {}
            None => return Err(Diagnostic::new(format!("{} needs the attribute {name}: {}.", op.name, wanted()))),
        }
    }
    if let (Some(operand), "NOTYPE") = (first_operand, attrs.text("compare_type")) {
        attrs.set("compare_type", Attr::Str(usual_comparison(operand).into()));
    }
    Ok(attrs)
}

fn derived(def: &AttrDef, results: &[Option<TensorType>]) -> Option<Attr> {
    match def.kind {
        _ if !def.is_derived || results.is_empty() => None,
        // Where there are two results, the dtype is that of the indices, which come second.
        AttrKind::DType(..) => Some(Attr::DType(results.last()?.as_ref()?.dtype)),
        _ => Some(Attr::Int(results.len() as i64)),
    }
}

pub(super) fn flattened(op: &OpDef, given: &Attrs) -> Attrs {
    let mut flat = Attrs::new();
    for (name, value) in given.iter() {
        match (name, value) {
            (_, Attr::Dict(fields)) if name.ends_with("dimension_numbers") => {
                fields.iter().for_each(|(name, value)| flat.set(name, value.clone()));
            }
            ("squeeze_dims", _) if op.name == "tf.Squeeze" => flat.set("axis", value.clone()),
            _ => flat.set(name, value.clone()),
        }
    }
    flat
}

fn usual_comparison(operand: &TensorType) -> &'static str {
    match operand.dtype {
        dtype if dtype.is_inexact() => "FLOAT",
        dtype if dtype.is_integer() && !dtype.is_unsigned() => "SIGNED",
        _ => "UNSIGNED",
    }
}
