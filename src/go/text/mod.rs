//! Go functions as text: the compiler's dumps and `ssa.html`, S-expressions, and small functions in Go itself.

mod builder;
mod cursor;
mod dump;
mod guess;
mod html;
mod lines;
mod print;
mod printer;
mod sexpr;
mod source;
#[cfg(test)]
mod tests;

pub use html::{default_pass, passes};
pub use print::{block_brackets, node_brackets, terms};

use crate::ssa::Target;
use stepfold_base::budget::check_room_to_parse;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_TEXT_BYTES;
use stepfold_base::scanner::LINE_ENDS;
use stepfold_ir::Graph;

/// A token's share of its line and its node.
const TOKEN_BYTES: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Dump,
    Html,
    SExpression,
    Source,
}

/// Which of Go's forms the text is in, if any, judged by how it starts.
pub fn form(text: &str) -> Option<Form> {
    let skipped =
        |line: &&str| line.is_empty() || ["//", "type ", "package ", "import "].iter().any(|p| line.starts_with(p));
    let first = text.split(LINE_ENDS).map(str::trim).find(|line| !skipped(line))?;
    let after_func = first.strip_prefix("func").map(|rest| rest.trim_start().trim_start_matches(cursor::is_word));
    let after_paren = first.strip_prefix('(').map(str::trim_start);
    if first.starts_with('<') {
        text.contains("ssa-print-func").then_some(Form::Html)
    } else if lines::starts_dump(first) {
        Some(Form::Dump)
    } else if after_func.is_some_and(|rest| rest.starts_with('(')) {
        Some(Form::Source)
    } else {
        // `(Relu(x) + 1)` and `(A + B)` are tensor expressions.
        let op = after_paren.filter(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))?;
        let rest = op.trim_start_matches(cursor::is_word);
        let infix = rest.starts_with('(') || rest.trim_start().starts_with(['+', '-', '*', '/', '@', '.', ',']);
        (!infix).then_some(Form::SExpression)
    }
}

/// Reads one function. A `// target: AMD64` line names the target; else `target` does, else the ops tell it.
/// `pass` picks a column of an `ssa.html`.
pub fn read(text: &str, target: Option<Target>, pass: Option<&str>) -> Result<Graph, Vec<Diagnostic>> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Diagnostic::new(format!("The text is longer than {} MiB.", MAX_TEXT_BYTES >> 20)).into());
    }
    check_room_to_parse(text, TOKEN_BYTES)?;
    let target = guess::declared_target(text)?.or(target.filter(|&target| target != Target::Generic));
    match form(text) {
        Some(Form::Html) => html::read(text, target, pass),
        Some(Form::SExpression) => sexpr::read(text, target),
        Some(Form::Source) => Ok(source::read(text, target.unwrap_or(Target::Generic))?),
        Some(Form::Dump) | None => dump::read(text, target),
    }
}
