mod lowerings;
mod runs;
mod syntax;

use crate::Target;
use stepfold_protocol::Failure;

fn problems_in(text: &str, target: Target) -> String {
    let errors = Failure::in_text(text, stepfold_rules::parse("test", text, target.language()).1).errors;
    errors.iter().map(|e| format!("{}:{} {}\n", e.line.unwrap(), e.column.unwrap(), e.message)).collect()
}
