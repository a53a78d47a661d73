//! ONNX models, as programs in the onnx dialect.

mod attrs;
mod build;
mod external;
mod schema;
mod scopes;
mod tensors;
mod types;
mod versions;

pub use external::files_beside;

use crate::content::Content;
use crate::protobuf;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::Graph;

/// The attribute of the entry function that holds the version of each dialect.
const OPSETS: &str = "opsets";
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
