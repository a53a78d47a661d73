//! The arguments that name a program.

use clap::Args;
use stepfold_formats::program::ReadOptions;

use crate::input::Document;
use crate::report::Outcome;

#[derive(Args)]
pub struct ProgramArgs {
    /// A file of MLIR, a GraphDef or Go SSA; `-` for standard input; or an expression, such as 'argmin(relu(x))'
    pub program: String,
    /// A value to take as a result, such as `%3` in MLIR or `top:1` in a GraphDef [default: what the program returns]
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    fetch: Vec<String>,
    /// The pass to read from an ssa.html [default: the one before `lower`]
    #[arg(long)]
    pass: Option<String>,
}

impl ProgramArgs {
    pub fn open(&self) -> Outcome<Document> {
        Document::of_argument(&self.program, "program")
    }

    pub fn options(&self) -> ReadOptions {
        ReadOptions { fetch: self.fetch.clone(), pass: self.pass.clone() }
    }
}
