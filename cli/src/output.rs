//! Results, on standard output or in files.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use stepfold_base::diagnostic::counted;
use stepfold_data::write;
use stepfold_session::checked_outputs;
use stepfold_tensor::Tensor;
use tempfile::NamedTempFile;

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
            let outputs = checked_outputs(results).map_err(|refusal| Failure::new(&refusal.errors[0].message))?;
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
        // No file is replaced until all are written.
        let drafts = self.output.iter().zip(results).map(|(path, result)| Draft::write(path, &encoded(path, result)?));
        drafts.collect::<Outcome<Vec<_>>>()?.into_iter().try_for_each(Draft::put_in_place)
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

/// Replaces the file whole, or leaves it as it was.
pub fn save(path: &Path, bytes: &[u8]) -> Outcome {
    Draft::write(path, bytes)?.put_in_place()
}

/// The new content of a file, in a temporary file beside it.
struct Draft {
    path: PathBuf,
    /// Absent for a device or a pipe, which cannot be replaced and so is written at once.
    temporary: Option<NamedTempFile>,
}

impl Draft {
    fn write(path: &Path, bytes: &[u8]) -> Outcome<Draft> {
        Draft::try_write(path, bytes).map_err(|error| cannot_write(path, &error))
    }

    fn try_write(path: &Path, bytes: &[u8]) -> io::Result<Draft> {
        const MOST_LINKS: usize = 40;
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return fs::write(path, bytes).map(|()| Draft { path: path.to_owned(), temporary: None });
        }
        // A symbolic link stays, and its target is replaced.
        let folder_of = |path: &Path| path.parent().unwrap_or(Path::new("")).to_owned();
        let links = std::iter::successors(Some(path.to_owned()), |at| Some(folder_of(at).join(at.read_link().ok()?)));
        let path = links.take(MOST_LINKS).last().unwrap_or_default();
        let mut temporary =
            tempfile::Builder::new().prefix(".stepfold").make_in(folder_of(&path), |at| File::create_new(at))?;
        if let Some(old) = old {
            // Renaming would get round a file's being read-only.
            File::options().write(true).open(&path)?;
            temporary.as_file().set_permissions(old.permissions())?;
        }
        temporary.as_file_mut().write_all(bytes)?;
        temporary.as_file().sync_all()?;
        Ok(Draft { path, temporary: Some(temporary) })
    }

    fn put_in_place(self) -> Outcome {
        let Some(temporary) = self.temporary else { return Ok(()) };
        temporary.persist(&self.path).map(drop).map_err(|refusal| cannot_write(&self.path, &refusal.error))
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("Cannot write {}: {error}.", path.display()))
}

/// Standard output that drops what is written once its reader has had enough, as `head` does.
pub struct Persevering<'o> {
    out: Option<&'o mut dyn Write>,
}

impl<'o> Persevering<'o> {
    pub fn new(out: &'o mut dyn Write) -> Self {
        Persevering { out: Some(out) }
    }

    fn attempt(&mut self, action: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        match self.out.as_mut().map_or(Ok(()), |out| action(out)) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.out = None;
                Ok(())
            }
            outcome => outcome,
        }
    }
}

impl Write for Persevering<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|out| out.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|out| out.flush())
    }
}
