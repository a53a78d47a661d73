//! XLA's HLO text, before and after optimisation. Each instruction becomes its twin in StableHLO.
//!
//! The parser turns text into [`syntax`], with attributes left as text, and `build` turns that into a graph.

mod attrs;
mod build;
mod instructions;
mod literal;
mod locations;
mod parser;
mod shape;
mod syntax;
#[cfg(test)]
mod tests;

pub(crate) use locations::locations;
pub(crate) use parser::is_hlo;

use stepfold_base::budget::check_room_to_parse;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::Graph;

/// A token's share of an instruction and its node.
const TOKEN_BYTES: u64 = 64;

/// Reads and checks a module, and infers its types.
pub fn read(text: &str) -> Result<Graph, Vec<Diagnostic>> {
    check_room_to_parse(text, TOKEN_BYTES)?;
    build::build(&parser::parse(text)?)
}
