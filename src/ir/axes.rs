//! The names that a model gives to axes whose size it leaves open, such as `batch`.

use stepfold_ops::Attr;

use super::{Graph, Name, NodeId};

/// The attribute of the entry function that holds a list of names for each input and output, under the value's name.
pub const AXIS_NAMES: &str = "axis_names";

/// One entry for each axis of an input or an output, or none at all if the program names no axis of it.
pub fn axis_names(graph: &Graph, id: NodeId) -> Vec<Option<Name>> {
    let by_value = graph.functions.get(graph.entry).and_then(|function| function.attrs.get(AXIS_NAMES));
    let (Some(Attr::Dict(by_value)), Some(name)) = (by_value, &graph[id].name) else { return Vec::new() };
    let Some(Attr::List(names)) = by_value.get(name) else { return Vec::new() };
    names.iter().map(|name| name.as_str().filter(|name| !name.is_empty()).map(Name::from)).collect()
}
