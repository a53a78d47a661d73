//! Results, on standard output or in files.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use stepfold_base::diagnostic::counted;
use stepfold_base::shape;
use stepfold_protocol::reduce::ExportFormat;
use stepfold_protocol::{KeptTensor, Outputs, Read, Source, WriteTensor};
use stepfold_session::{Engine, Handler};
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
    pub fn deliver(&self, engine: &mut Engine, results: &[KeptTensor], out: &mut dyn Write) -> Outcome {
        if self.json {
            let mut outputs = Vec::new();
            for result in results {
                let read =
                    Read { source: Source::blob(&result.blob), dtype: None, key: None, table: Default::default() };
                outputs.extend(read.answer(engine)?.outputs);
            }
            serde_json::to_writer(&mut *out, &Outputs { outputs }).map_err(io::Error::from)?;
            return Ok(writeln!(out)?);
        }
        if self.output.is_empty() {
            for result in results {
                // A script that asks for one value gets nothing else.
                if results.len() > 1 || io::stdout().is_terminal() {
                    writeln!(out, "# {}: {}, {}", result.name, result.dtype, shape::in_words(&result.shape))?;
                }
                out.write_all(&written(engine, result, ExportFormat::Text)?)?;
            }
            return Ok(());
        }
        if self.output.len() != results.len() {
            let (results, files) = (counted(results.len(), "result"), counted(self.output.len(), "file"));
            return Err(Failure::new(format!("This gives {results}, but -o names {files}. Give one -o for each.")));
        }
        // No file is replaced until all are written.
        let drafts = self
            .output
            .iter()
            .zip(results)
            .map(|(path, result)| Draft::write(path, &written(engine, result, format_of(path)?)?));
        drafts.collect::<Outcome<Vec<_>>>()?.into_iter().try_for_each(Draft::put_in_place)
    }
}

fn format_of(path: &Path) -> Outcome<ExportFormat> {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "npy" => Ok(ExportFormat::Npy),
        "csv" => Ok(ExportFormat::Csv),
        "txt" | "" => Ok(ExportFormat::Text),
        other => Err(Failure::new(format!("stepfold does not write .{other} files. Use .npy, .csv or .txt."))),
    }
}

fn written(engine: &mut Engine, tensor: &KeptTensor, format: ExportFormat) -> Outcome<Vec<u8>> {
    const FILE: &str = "file";
    WriteTensor { blob: tensor.blob.clone(), format, to: FILE.to_owned() }.answer(engine)?;
    let mut bytes = engine.take_blob(FILE).unwrap_or_default();
    if format == ExportFormat::Text {
        bytes.push(b'\n');
    }
    Ok(bytes)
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
