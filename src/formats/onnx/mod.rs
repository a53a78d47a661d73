//! ONNX models, as programs in the onnx dialect.

mod attrs;
mod build;
mod external;
mod schema;
mod scopes;
mod tensors;
#[cfg(test)]
mod tests;
mod types;
mod upgrade;
mod versions;
mod write;

pub use external::files_beside;
pub use write::write;

use crate::content::Content;
use crate::protobuf;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Graph, Node};
use stepfold_ops::Attr;

/// The attribute of the entry function that holds the version of each dialect.
const OPSETS: &str = "opsets";
/// The one that holds the keys and the values of the model's metadata, in turn.
const METADATA: &str = "metadata";
/// The dialect of ONNX's default domain.
const DEFAULT_DIALECT: &str = "onnx";

/// The attributes that hold an op's bodies, in the order of its regions.
fn body_names(op: &str) -> &'static [&'static str] {
    match op {
        "onnx.If" => &["then_branch", "else_branch"],
        "onnx.Loop" | "onnx.Scan" => &["body"],
        _ => &[],
    }
}

/// A model starts with the version of its format, which is at least 3, and then has another of its fields.
pub fn is_onnx(bytes: &[u8]) -> bool {
    matches!(bytes, [0x08, 3..=0x7f, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42 | 0x72, ..])
}

/// Whether a program was read from a model's file.
pub fn is_model(graph: &Graph) -> bool {
    graph.functions.get(graph.entry).is_some_and(|function| function.attrs.get(OPSETS).is_some())
}

/// The name of an op of ONNX or of ONNX Runtime without its domain.
pub(crate) fn short_name(op: &str) -> Option<&str> {
    op.strip_prefix("onnx.").or(op.strip_prefix("com.microsoft."))
}

/// The attributes that a listing needs, to mean the same when it is read. `None` for an op of another dialect.
pub(crate) fn listed_attrs(node: &Node) -> Option<Vec<(&str, &Attr)>> {
    let op = short_name(&node.op).filter(|&op| op != "Constant")?;
    let matters = |&(name, value): &(&str, &Attr)| match name {
        "opset" => node.op.starts_with("onnx.") && value.as_int() < Some(versions::last_change(op)),
        name => name == "omitted",
    };
    Some(write::stated_attrs(node).into_iter().chain(node.attrs.iter().filter(matters)).collect())
}

/// See [`protobuf::align`].
pub fn align(file: &mut Vec<u8>) {
    protobuf::align(file, &schema::MODEL);
}

/// The entry function takes the inputs that have no initializer. Functions are inlined, and types are not yet refined.
pub fn read(content: &Content) -> Result<Graph, Diagnostic> {
    let model = protobuf::read_binary(content, &schema::MODEL)?;
    external::check_present(&model, content)?;
    build::program(&model, content)
}
