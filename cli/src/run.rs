//! `stepfold run`: a program on inputs.

use std::io::Write;

use clap::Args;
use stepfold_base::dtype::DType;
use stepfold_protocol::{ListParameters, RunOnKept};
use stepfold_session::{Engine, Handler};

use crate::input::TENSOR_HELP;
use crate::output::Destination;
use crate::program::{ProgramArgs, load_inputs};
use crate::report::Outcome;
use crate::table::TableFlags;

#[derive(Args)]
#[command(after_help = TENSOR_HELP)]
pub struct RunCommand {
    #[command(flatten)]
    program: ProgramArgs,
    /// One for each of the program's arguments, in order
    #[arg(value_name = "TENSOR", allow_negative_numbers = true)]
    inputs: Vec<String>,
    /// The dtype of each input that neither it nor the program gives a dtype [default: the first that suits it]
    #[arg(long)]
    dtype: Option<DType>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    table: TableFlags,
}

impl RunCommand {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let engine = &mut Engine::new();
        let document = self.program.open(engine)?;
        let blame = |failure: stepfold_protocol::Failure| document.blame(&failure.errors);
        let ProgramArgs { fetch, pass, .. } = self.program;
        let parameters = ListParameters { program: document.source(), fetch: fetch.clone(), pass: pass.clone() };
        let dtypes = parameters.answer(engine).map_err(blame)?.dtypes;
        let inputs = load_inputs(engine, &self.inputs, &dtypes, self.dtype, &self.table)?;
        let request = RunOnKept { program: document.source(), inputs, fetch, pass, to: "result".to_owned() };
        let kept = request.answer(engine).map_err(blame)?;
        self.destination.deliver(engine, &kept.results, out)
    }
}
