//! `stepfold diff`: an input on which two programs differ.

use std::io::Write;

use annotate_snippets::Level;
use clap::Args;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_check::compare::{self, Difference, Refusal, Search};
use stepfold_exec::eval;
use stepfold_formats::program::ReadOptions;
use stepfold_ir::Graph;
use stepfold_session::languages::{self, Format};
use stepfold_tensor::Change;
use stepfold_tensor::{DType, Tensor};

use crate::input::{Document, TENSOR_HELP};
use crate::report::{Failure, Outcome, draw};
use crate::run::{parameter_dtypes, read_inputs};
use crate::table::TableFlags;

#[derive(Args)]
#[command(after_help = format!("The exit code is 1 if more than rounding or the sign of zero differs.\n\n{TENSOR_HELP}"))]
pub struct Diff {
    /// A file of MLIR or a GraphDef, or an expression, such as 'argmin(relu(x))'
    #[arg(allow_hyphen_values = true)]
    before: String,
    /// The same program after a compiler, or a person, changed it
    #[arg(allow_hyphen_values = true)]
    after: String,
    /// Inputs to try first, one for each argument. They also give an expression its dtypes and shapes
    #[arg(value_name = "TENSOR", allow_negative_numbers = true)]
    inputs: Vec<String>,
    /// The dtype of each input that neither it nor the programs give a dtype [default: the first that suits it]
    #[arg(long)]
    dtype: Option<DType>,
    /// A value to take as a result, by its name in both programs [default: what the programs return]
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    fetch: Vec<String>,
    /// Another seed tries other inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many inputs to try. Large programs get fewer
    #[arg(long, default_value_t = Search::default().trials)]
    trials: usize,
    #[command(flatten)]
    table: TableFlags,
}

impl Diff {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let documents = [Document::of_argument(&self.before, "before")?, Document::of_argument(&self.after, "after")?];
        let read = |inputs: &[Tensor]| {
            let sources = documents.each_ref().map(|document| &document.bytes[..]);
            let [before, after] =
                languages::read_pair(sources, &ReadOptions { fetch: self.fetch.clone(), pass: None }, inputs);
            Outcome::Ok([
                before.map_err(|faults| documents[0].blame(faults))?,
                after.map_err(|faults| documents[1].blame(faults))?,
            ])
        };
        let are_expressions = documents.iter().all(|document| Format::of(&document.bytes) == Format::EXPRESSION);
        let dtypes = if are_expressions { Vec::new() } else { parameter_dtypes(&read(&[])?[0]) };
        let inputs = read_inputs(&self.inputs, &dtypes, self.dtype, &self.table)?;
        let (graphs, search) = (read(&inputs)?, Search { seed: self.seed, trials: self.trials, inputs });
        let comparison =
            compare::compare(graphs.each_ref(), &search).map_err(|Refusal { side, problems }| match side {
                Some(side) => documents[side].blame(problems),
                None => Failure::new(&problems[0]),
            })?;
        let Some(difference) = &comparison.difference else { return Ok(writeln!(out, "{}", comparison.summary())?) };
        writeln!(out, "{}", anstream::adapter::strip_str(&evidence(difference, &graphs, &documents)))?;
        if difference.change > Change::Rounding {
            return Err(Failure::new(comparison.summary()));
        }
        Ok(writeln!(out, "{}", comparison.summary())?)
    }
}

/// The input, both results, and the two nodes where the programs part.
fn evidence(difference: &Difference, graphs: &[Graph; 2], documents: &[Document; 2]) -> String {
    let shown = |tensors: &[Tensor]| tensors.iter().map(|x| format!("{x:.64}")).collect::<Vec<_>>().join(", ");
    let names = eval::traced_inputs(&graphs[0]).into_iter().map(|id| graphs[0][id].name.as_deref().unwrap_or("input"));
    let mut lines: Vec<String> =
        names.zip(&difference.inputs).map(|(name, x)| format!("{name} = {x:.64}  ({})", x.ty())).collect();
    let note = |side: usize, note: &Diagnostic| draw(Level::NOTE, &documents[side].name, &documents[side].text(), note);
    lines.push(format!("before: {}", shown(&difference.before)));
    lines.push(
        difference.after.as_ref().map_or_else(|fault| note(1, fault), |after| format!("after:  {}", shown(after))),
    );
    if let Some(divergence) = &difference.divergence {
        for (side, opening) in ["the first difference: before,", "after,"].into_iter().enumerate() {
            let node = &graphs[side][divergence.nodes[side]];
            let subject = if node.span.is_some() { "this" } else { node.name.as_deref().unwrap_or(&node.op) };
            lines.push(note(
                side,
                &Diagnostic::new(format!("{opening} {subject} is {}", shown(&divergence.values[side])))
                    .or_at(node.span),
            ));
        }
    }
    lines.join("\n")
}
