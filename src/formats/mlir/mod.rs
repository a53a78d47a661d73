//! MLIR as JAX, TensorFlow and the TFLite converter print it, in pretty and in generic form.
//!
//! The parser turns text into [`syntax`], where both forms look alike, and `build` turns that into a graph.

mod aliases;
mod attrs;
mod build;
mod cursor;
mod dense;
mod functions;
mod locations;
mod parser;
mod pretty;
mod print;
mod quantized;
mod resources;
mod shardy;
mod spelling;
mod syntax;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use dense::number_as;
pub use locations::Locations;
pub(crate) use print::node_text;
pub(super) use print::string_text;
pub use print::{Printed, print, print_without_weights, value_text};
pub use types::type_text;

use stepfold_base::budget::check_room_to_parse;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Graph, Type};
use stepfold_ops::Attr;

/// An element of a list, in a vector that has just doubled, or a token's share of an op.
const TOKEN_BYTES: u64 = 64;

/// Whether the text starts as MLIR does.
pub(crate) fn is_mlir(text: &str) -> bool {
    let mut cursor = cursor::Cursor::new(text);
    match cursor.peek() {
        Some('%' | '"') => true,
        Some('{') => cursor.sees(resources::OPEN),
        Some('#' | '!') => cursor.sigil_name().is_some() && cursor.eat("="),
        _ => matches!(cursor.word(), Some("module" | "builtin.module" | "func.func" | "func" | "sdy.mesh")),
    }
}

/// Reads and checks a program, and infers its types.
pub fn read(text: &str) -> Result<Graph, Vec<Diagnostic>> {
    check_room_to_parse(text, TOKEN_BYTES)?;
    let (operations, problems) = parser::parse(text)?;
    functions::build(&operations, problems)
}

/// The `dense<…> : type` that starts at byte `start`.
pub fn read_dense(text: &str, start: usize) -> Result<(Attr, Type), Diagnostic> {
    check_room_to_parse(text, TOKEN_BYTES)?;
    let mut cursor = cursor::Cursor::new(text);
    cursor.at = start;
    cursor.word();
    cursor.dense(start)
}
