mod go_runs;
mod kept;
mod random_programs;
mod runs;
mod sets;
mod syntax;

use stepfold_ir::Language;
use stepfold_protocol::Failure;

fn problems_in(text: &str, language: Language) -> String {
    let errors = Failure::in_text(text, super::parse("test", text, language).1).errors;
    errors.iter().map(|e| format!("{}:{} {}\n", e.line.unwrap(), e.column.unwrap(), e.message)).collect()
}
