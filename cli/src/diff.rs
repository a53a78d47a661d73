//! `stepfold diff`: an input on which two programs differ, or the layer in which two models do.

use std::io::Write;

use annotate_snippets::Level;
use clap::Args;
use stepfold_base::dtype::DType;
use stepfold_base::shape;
use stepfold_protocol::{
    Agreement, Compare, Compared, ComparedSide, IdentifyProgram, ListParameters, NamedTensor, Problem,
};
use stepfold_session::{Engine, Handler};

use crate::feed::{Given, Sizes};
use crate::input::{Document, TENSOR_HELP};
use crate::layers::LayerFlags;
use crate::program::load_inputs;
use crate::report::{Failure, Outcome, draw, in_bytes};
use crate::table::TableFlags;

#[derive(Args)]
#[command(after_help = format!("The exit code is 1 if more than rounding or the sign of zero differs.\n\n{TENSOR_HELP}"))]
pub struct Diff {
    /// A model or a program in any format, or an expression, such as 'argmin(relu(x))'
    #[arg(allow_hyphen_values = true)]
    before: String,
    /// The same program after a compiler, or a person, changed it. Leave it out with --run-in
    #[arg(allow_hyphen_values = true, required_unless_present = "run_in")]
    after: Option<String>,
    /// Inputs to try first, one for each argument. They also give an expression its dtypes and shapes.
    /// Layer by layer, each is NAME=TENSOR, or a file that fills the inputs which it names or fits [default: a sample]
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
    /// How many inputs to try. Large programs get fewer [default: a few hundred]
    #[arg(long)]
    trials: Option<usize>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    layers: LayerFlags,
    #[command(flatten)]
    sizes: Sizes,
}

impl Diff {
    fn refuse_search_flags(&self) -> Outcome {
        if self.trials.is_some() || self.dtype.is_some() || !self.fetch.is_empty() {
            return Err(Failure::new("--trials, --dtype and --fetch do not go with a comparison layer by layer."));
        }
        Ok(())
    }

    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let engine = &mut Engine::new();
        let before = Document::of_argument(engine, &self.before, "before")?;
        let seed = Some(self.seed);
        let Some(after) = self.after.as_ref().filter(|_| self.layers.run_in.is_none()) else {
            self.refuse_search_flags()?;
            let given =
                Given::open(engine, &Vec::from_iter(self.after.into_iter().chain(self.inputs)), self.sizes, seed)?;
            return self.layers.run(engine, &before, None, &given, out);
        };
        let after = Document::of_argument(engine, after, "after")?;
        let documents = [&before, &after];
        let is_model =
            |it: &&Document| IdentifyProgram { program: it.source() }.answer(engine).is_ok_and(|it| it.is_model);
        if self.layers.are_given() || self.trials.is_none() && self.fetch.is_empty() && documents.iter().any(is_model) {
            self.refuse_search_flags()?;
            let given = Given::open(engine, &self.inputs, self.sizes, seed)?;
            return self.layers.run(engine, &before, Some(&after), &given, out);
        }
        // A program that cannot be read is left for the comparison to report.
        let declared = |document: &&Document| {
            let request = ListParameters { program: document.source(), fetch: self.fetch.clone(), pass: None };
            Some(request.answer(engine).ok()?.dtypes).filter(|dtypes| !dtypes.is_empty())
        };
        let dtypes = if self.inputs.is_empty() { None } else { documents.iter().find_map(declared) };
        let request = Compare {
            before: before.source(),
            after: after.source(),
            inputs: Vec::new(),
            kept: load_inputs(engine, &self.inputs, &dtypes.unwrap_or_default(), self.dtype, &self.table)?,
            fetch: self.fetch,
            seed: self.seed,
            trials: self.trials,
        };
        let compared = request.answer(engine).map_err(|mut failure| {
            let field = failure.errors.first().and_then(|problem| problem.field.clone());
            failure.errors.retain(|problem| problem.field == field);
            match field.as_deref() {
                Some("before") => before.blame(&failure.errors),
                Some("after") => after.blame(&failure.errors),
                _ => failure.into(),
            }
        })?;
        if compared.verdict != Agreement::Same {
            writeln!(out, "{}", anstream::adapter::strip_str(&evidence(&compared, documents)))?;
        }
        match compared.verdict {
            Agreement::Same | Agreement::SignOfZero | Agreement::Rounding => Ok(writeln!(out, "{}", compared.summary)?),
            _ => Err(Failure::new(compared.summary)),
        }
    }
}

/// The input, both results, and the two nodes where the programs part.
fn evidence(compared: &Compared, documents: [&Document; 2]) -> String {
    let input = |NamedTensor { name, shown, value }: &NamedTensor| {
        format!("{name} = {shown}  ({}, {})", value.dtype, shape::in_words(&value.shape))
    };
    let results = |side: &ComparedSide| Vec::from_iter(side.outputs.iter().map(|output| &*output.shown)).join(", ");
    let note = |Document { name, text, .. }: &Document, problem: &Problem| {
        draw(Level::NOTE, name, text, &in_bytes(text, problem))
    };
    let mut lines: Vec<String> = compared.inputs.iter().map(input).collect();
    lines.push(format!("before: {}", results(&compared.before)));
    lines.push(match &compared.after.failure {
        Some(problem) => note(documents[1], problem),
        None => format!("after:  {}", results(&compared.after)),
    });
    let sides = [("the first difference: before,", &compared.before), ("after,", &compared.after)];
    for ((opening, side), document) in sides.into_iter().zip(documents) {
        let Some(node) = &side.first_difference else { continue };
        let range = node.range.filter(|_| side.printed.is_none());
        let subject = if range.is_some() { "this" } else { node.name.as_deref().unwrap_or(&node.op) };
        let message = format!("{opening} {subject} is {}", node.shown);
        lines.push(note(document, &Problem { message, range, ..Problem::default() }));
    }
    lines.join("\n")
}
