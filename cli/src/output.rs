//! Results, on standard output or in files.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use stepfold::api::Outputs;
use stepfold::diagnostic::counted;
use stepfold::formats::tensors::write;
use stepfold::tensor::Tensor;

use crate::report::{Failure, Outcome};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Destination {
    /// Save the result as .npy, .csv or text, by the file's extension. Give it once for each result
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the results as JSON, with their dtypes and shapes
    #[arg(long, conflicts_with = "output")]
    json: bool,
}

impl Destination {
    pub fn deliver(&self, names: &[String], results: &[Tensor], out: &mut dyn Write) -> Outcome {
        if self.json {
            let outputs = Outputs::checked(results).map_err(|refusal| Failure::new(&refusal.errors[0].message))?;
            serde_json::to_writer(&mut *out, &outputs).map_err(io::Error::from)?;
            return Ok(writeln!(out)?);
        }
        if self.output.is_empty() {
            for (name, result) in names.iter().zip(results) {
                // A script that asks for one value gets nothing else.
                if results.len() > 1 || io::stdout().is_terminal() {
                    writeln!(out, "# {name}: {}", result.ty())?;
                }
                writeln!(out, "{}", write::literal(result))?;
            }
            return Ok(());
        }
        if self.output.len() != results.len() {
            let (results, files) = (counted(results.len(), "result"), counted(self.output.len(), "file"));
            return Err(Failure::new(format!("This gives {results}, but -o names {files}. Give one -o for each.")));
        }
        self.output.iter().zip(results).try_for_each(|(path, result)| save(path, &encoded(path, result)?))
    }
}

fn encoded(path: &Path, tensor: &Tensor) -> Outcome<Vec<u8>> {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "npy" => Ok(write::npy(tensor)),
        "csv" => Ok(write::csv(tensor).into()),
        "txt" | "" => Ok((write::literal(tensor) + "\n").into()),
        other => Err(Failure::new(format!("stepfold does not write .{other} files. Use .npy, .csv or .txt."))),
    }
}

pub fn save(path: &Path, bytes: &[u8]) -> Outcome {
    std::fs::write(path, bytes).map_err(|error| Failure::new(format!("Cannot write {}: {error}.", path.display())))
}
