//! `stepfold trace`: each op of a script or a program, and its first NaN.

use std::io::Write;

use clap::Args;
use stepfold_base::diagnostic::{counted, listed};
use stepfold_base::shape::bracketed;
use stepfold_protocol::Problem;
use stepfold_protocol::trace::{Place, RunTrace, TraceReport, ValueSummary};
use stepfold_session::{Engine, Handler};

use crate::feed::{Given, Sizes};
use crate::input::{Document, TENSOR_HELP};
use crate::report::{Outcome, tell};

#[derive(Args)]
#[command(after_help = TENSOR_HELP)]
pub struct TraceCommand {
    /// A NumPy or PyTorch script, a model or a program in any format, `-` for standard input, or the code itself
    program: String,
    /// A value for an input, or for a name that the script never defines. For a program, a file alone fills the
    /// inputs that it names or fits [default: a sample]
    #[arg(value_name = "NAME=TENSOR")]
    inputs: Vec<String>,
    #[command(flatten)]
    sizes: Sizes,
    /// The seed of a program's samples
    #[arg(long)]
    seed: Option<u64>,
    /// The library, for code whose spelling leaves it open
    #[arg(long, value_parser = ["NumPy", "PyTorch"], ignore_case = true)]
    library: Option<String>,
    /// How many ops to list
    #[arg(long, default_value_t = 1000)]
    ops: usize,
}

impl TraceCommand {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let engine = &mut Engine::new();
        let program = Document::of_argument(engine, &self.program, "program")?;
        let given = Given::open(engine, &self.inputs, self.sizes, self.seed)?;
        let request = RunTrace {
            program: program.source(),
            named_inputs: Some(given.named()),
            feed: given.feed.clone(),
            library: self.library,
            most_ops: self.ops,
            ..RunTrace::default()
        };
        let report = request.answer(engine).map_err(|failure| program.blame(&failure.errors))?;
        if let [first, ..] = &report.samples[..] {
            tell(format_args!(
                "note: A sample stands in for {}. Give your own, as in {first}=data.npy",
                listed(&report.samples, "and")
            ));
        }
        report.notes.iter().for_each(|note| tell(format_args!("note: {note}")));
        print(&report, out)?;
        let Some(field) = report.problems.first().map(|problem| problem.field.as_deref()) else { return Ok(()) };
        let document = field.and_then(|field| given.document(field)).unwrap_or(&program);
        let problems: Vec<Problem> =
            report.problems.iter().filter(|it| it.field.as_deref() == field).cloned().collect();
        Err(document.blame(&problems))
    }
}

fn print(report: &TraceReport, out: &mut dyn Write) -> Outcome {
    let values = report.ops.iter().flat_map(|op| op.results.iter().map(move |value| (op, value)));
    let rows: Vec<[String; 5]> = values
        .map(|(op, value)| {
            let ty = format!("{}{}", value.dtype, bracketed(&value.shape));
            match &op.layer {
                Some(layer) => [layer.clone(), op.op.clone(), String::new(), ty, range(value)],
                None => [format!("line {}", op.line), op.op.clone(), value.name.clone(), ty, range(value)],
            }
        })
        .collect();
    let widths = [0, 1, 2, 3, 4].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in &rows {
        let cells: Vec<String> = row
            .iter()
            .zip(widths)
            .filter(|(_, width)| *width > 0)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    if report.op_count > report.ops.len() {
        writeln!(out, "… and {}. `--ops` lists more.", counted(report.op_count - report.ops.len(), "further op"))?;
    }
    if !report.output.is_empty() {
        write!(out, "\nIt printed:\n{}", report.output)?;
    }
    match (&report.first_nan, &report.first_overflow) {
        (Some(place), _) => explain("NaN", place, out),
        (None, Some(place)) => explain("infinity", place, out),
        (None, None) if report.problems.is_empty() => Ok(writeln!(out, "\nNo op makes a NaN or an infinity.")?),
        (None, None) => Ok(()),
    }
}

fn range(value: &ValueSummary) -> String {
    let finite =
        value.range.iter().map(|(low, high)| if low == high { low.clone() } else { format!("{low} to {high}") });
    let others = [(value.nans, "NaN"), (value.infinities, "infinite")].into_iter().filter(|(count, _)| *count > 0);
    finite.chain(others.map(|(count, kind)| format!("{count} {kind}"))).collect::<Vec<_>>().join(", ")
}

fn explain(noun: &str, place: &Place, out: &mut dyn Write) -> Outcome {
    match place.layers.first() {
        Some(layer) => writeln!(out, "\nThe first {noun} is in {layer}.")?,
        None => writeln!(out, "\nThe first {noun} is made on line {}.", place.line)?,
    }
    for (at, (line, sentence)) in place.causes.iter().enumerate() {
        writeln!(out, "  {}: {sentence}", place.layers.get(at).cloned().unwrap_or_else(|| format!("line {line}")))?;
    }
    Ok(())
}
