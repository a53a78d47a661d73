//! A rule loses no attribute that it does not know of.

use super::build::invalid;
use super::label;
use crate::{Context, Fault, Part, Rule, Term, Value};
use stepfold_dialects::InProgram;
use stepfold_ir::{Node, NodeId};
use stepfold_ops::Attrs;

/// Refuses a match in which an op has an attribute such as `precision_config` that the pattern does not name.
/// Only the root's can move, to a result whose op keeps it too. Those are returned.
pub fn carried_attrs(cx: &Context, rule: &Rule, root: NodeId) -> Result<Attrs, Fault> {
    let heir = if let Term::Apply(result) = &rule.result { stepfold_dialects::find(&result.op) } else { None };
    let mut matched = vec![&rule.pattern];
    for child in rule.pattern.children() {
        child.walk(&mut |term| matched.extend(if let Term::Apply(apply) = term { Some(&**apply) } else { None }));
    }
    let mut carried = Attrs::new();
    for apply in matched {
        let Value::Node(id) = cx.values[apply.slot] else { continue };
        let node = &cx.graph()[id];
        if stepfold_dialects::is_quantized(node) {
            let name = label(cx.graph(), id);
            return Err(Fault::Invalid(format!(
                "{name} is quantised or reads what is, and a rule would lose the scales"
            )));
        }
        let kept = stepfold_dialects::find(&node.op).into_iter().flat_map(|op| op.kept_attrs(&node.attrs));
        for (name, value) in kept.filter(|(name, _)| apply.part(&Part::Attr((*name).into())).is_none()) {
            if id != root || !heir.is_some_and(|op| op.keeps(name)) {
                return Err(Fault::Invalid(format!(
                    "it would lose the attribute {name} of {}. To allow that, name {name} in the pattern",
                    label(cx.graph(), id)
                )));
            }
            carried.set(name, value.clone());
        }
    }
    Ok(carried)
}

/// The attributes of `old` for another op, which must know all of them that say something.
pub fn attrs_under(old: &Node, op: &str) -> Result<Attrs, Fault> {
    let Some(new) = stepfold_dialects::find(op) else { return Ok(old.attrs.clone()) };
    let specs = stepfold_dialects::find(&old.op).map_or(&[][..], |op| op.attrs);
    let mut attrs = old.attrs.clone();
    for spec in specs.iter().filter(|spec| !new.defines(spec.name)) {
        if attrs.get(spec.name).is_some_and(|value| spec.is_derived || spec.default_value().as_ref() == Some(value)) {
            attrs.remove(spec.name);
        }
    }
    new.check_attr_names(&attrs).map(|()| attrs).map_err(invalid)
}
