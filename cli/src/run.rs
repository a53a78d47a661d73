//! `stepfold run`: a program on inputs.

use std::io::Write;

use clap::Args;
use stepfold_data::Claim;
use stepfold_ir::Graph;
use stepfold_session::languages::{self, Format};
use stepfold_tensor::{DType, Tensor};

use crate::input::{Document, TENSOR_HELP};
use crate::output::Destination;
use crate::program::ProgramArgs;
use crate::report::Outcome;
use crate::table::TableFlags;

#[derive(Args)]
#[command(after_help = TENSOR_HELP)]
pub struct Run {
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

impl Run {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let (document, options) = (self.program.open()?, self.program.options());
        let read = |inputs: &[Tensor]| {
            let types: Vec<_> = inputs.iter().map(|input| Some(input.ty())).collect();
            languages::read(&document.bytes, Some(&document.name), &options, &types)
                .map_err(|faults| document.blame(faults))
        };
        // An expression takes its types from its inputs, and any other program gives them theirs.
        let (graph, inputs) = if Format::of(&document.bytes) == Format::EXPRESSION {
            let inputs = read_inputs(&self.inputs, &[], self.dtype, &self.table)?;
            (read(&inputs)?, inputs)
        } else {
            let graph = read(&[])?;
            let inputs = read_inputs(&self.inputs, &parameter_dtypes(&graph), self.dtype, &self.table)?;
            (graph, inputs)
        };
        let results =
            languages::frontend(graph.language).run(&graph, &inputs).map_err(|faults| document.blame(faults))?;
        let names: Vec<String> = (0..results.len())
            .map(|at| options.fetch.get(at).cloned().unwrap_or_else(|| format!("result {at}")))
            .collect();
        self.destination.deliver(&names, &results, out)
    }
}

pub fn parameter_dtypes(graph: &Graph) -> Vec<Option<DType>> {
    languages::frontend(graph.language).input_dtypes(graph)
}

/// An input that names its dtype keeps it, so that a mismatch is reported and not converted away.
pub fn read_inputs(
    arguments: &[String],
    dtypes: &[Option<DType>],
    otherwise: Option<DType>,
    table: &TableFlags,
) -> Outcome<Vec<Tensor>> {
    let table = table.choices();
    let read = |(at, argument): (usize, &String)| {
        let document = Document::of_argument(argument, &format!("input {at}"))?;
        let reading = document.reading(None, &table)?;
        let wanted = dtypes.get(at).copied().flatten().or(otherwise).filter(|_| reading.claim < Claim::Declared);
        Ok(document.accept(if wanted.is_some() { document.reading(wanted, &table)? } else { reading }))
    };
    arguments.iter().enumerate().map(read).collect()
}
