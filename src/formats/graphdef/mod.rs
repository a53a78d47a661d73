//! TensorFlow's GraphDef, binary or text, as a program in the tf dialect.

mod attrs;
mod branches;
mod build;
mod links;
mod outputs;
#[cfg(test)]
mod tests;

use links::Body;

use super::protobuf::{self, Message, schema};
use super::text_of;
use crate::content::Content;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_NODES;
use stepfold_base::text::is_binary;
use stepfold_ir::{Graph, Tensors};

/// Whether the bytes start as a GraphDef does.
pub fn is_graphdef(bytes: &[u8]) -> bool {
    let fields = || schema::GRAPH.fields.iter();
    if is_binary(bytes) {
        return fields().any(|field| field.0 == u64::from(bytes[0] >> 3));
    }
    is_graphdef_text(&text_of(bytes))
}

pub(crate) fn is_graphdef_text(text: &str) -> bool {
    protobuf::first_field(text).is_some_and(|first| schema::GRAPH.fields.iter().any(|field| field.1 == first))
}

/// The entry function takes the placeholders in file order, and returns what `fetch` names (`y` or `y:1`).
/// With no `fetch` it returns what no node reads. Types and attributes are not yet refined.
pub fn read(bytes: &Content, fetch: &[String]) -> Result<Graph, Vec<Diagnostic>> {
    let proto = match is_binary(bytes) {
        true => protobuf::read_binary(bytes, &schema::GRAPH)?,
        false => protobuf::read_text(&text_of(bytes), &schema::GRAPH)?,
    };
    let functions: Vec<&Message> = proto.messages("library").flat_map(|library| library.messages("function")).collect();
    let inner_nodes: usize = functions.iter().map(|function| 1 + function.messages("node_def").count()).sum();
    if proto.messages("node").count() + inner_nodes > MAX_NODES {
        return Err(too_many_nodes().into());
    }
    let (mut graph, mut faults, mut filled) = (Graph::new(&Tensors), Vec::new(), 0);
    let bodies = [Body::of_graph(&proto, fetch)].into_iter().chain(functions.into_iter().map(Body::of_function));
    for body in bodies {
        if let Err(more) = body.and_then(|body| build::add_function(&mut graph, body, bytes, &mut filled)) {
            faults.extend(more);
        }
    }
    if faults.is_empty() { Ok(graph) } else { Err(faults) }
}

fn too_many_nodes() -> Diagnostic {
    Diagnostic::new(format!("The GraphDef has more than {MAX_NODES} nodes and outputs, which is the limit."))
}
