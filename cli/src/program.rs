//! The arguments that name a program, and its inputs.

use clap::Args;
use stepfold_base::dtype::DType;
use stepfold_session::Engine;

use crate::input::Document;
use crate::report::Outcome;
use crate::table::TableFlags;

#[derive(Args)]
pub struct ProgramArgs {
    /// A model, a file of MLIR, a GraphDef or Go SSA; `-` for standard input; or an expression, such as 'argmin(relu(x))'
    pub program: String,
    /// A value to take as a result, such as `%3` in MLIR or `top:1` in a GraphDef [default: what the program returns]
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    pub fetch: Vec<String>,
    /// The pass to read from an ssa.html [default: the one before `lower`]
    #[arg(long)]
    pub pass: Option<String>,
}

impl ProgramArgs {
    pub fn open(&self, engine: &mut Engine) -> Outcome<Document> {
        Document::of_argument(engine, &self.program, "program")
    }
}

/// The blob of each input. One that names its dtype keeps it, so that a mismatch is reported and not converted away.
pub fn load_inputs(
    engine: &mut Engine,
    arguments: &[String],
    dtypes: &[Option<DType>],
    otherwise: Option<DType>,
    table: &TableFlags,
) -> Outcome<Vec<String>> {
    let table = table.choices();
    let load = |(at, argument): (usize, &String)| {
        let document = Document::of_argument(engine, argument, &format!("input {at}"))?;
        let mut loaded = document.load(engine, None, &table)?;
        if let Some(wanted) = dtypes.get(at).copied().flatten().or(otherwise).filter(|_| !loaded.is_declared) {
            loaded = document.load(engine, Some(wanted), &table)?;
        }
        Ok(document.accept(engine, loaded)?.blob)
    };
    arguments.iter().enumerate().map(load).collect()
}
