//! Files, standard input and text typed on the command line.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use stepfold_base::diagnostic::listed;
use stepfold_base::dtype::DType;
use stepfold_base::text::source_text;
use stepfold_protocol::table::TableChoices;
use stepfold_protocol::{self as protocol, Close, KeptTensor, LoadTensor, LoadedTensor, Problem, Source, Unread};
use stepfold_session::{Engine, Handler, files_beside};

use crate::report::{Failure, Outcome, in_bytes, tell};

pub const STANDARD_INPUT: &str = "-";

pub const TENSOR_HELP: &str = "A tensor is a file (.npy, .npz, .safetensors, CSV, .xlsx, TensorProto, or text that a \
    library printed), FILE:NAME for one of several in a file, `-` for standard input, or the values themselves, \
    such as '[[1, 2], [3, 4]]'.";

/// Bytes that the engine holds as a blob.
pub struct Document {
    /// What messages call it.
    pub name: String,
    /// Empty for a binary file.
    pub text: String,
    blob: String,
    /// The tensor or sheet that follows a `:` in the argument.
    pub key: Option<String>,
    /// The files in which a model keeps its weights.
    beside: Vec<Source>,
}

impl Document {
    pub fn new(engine: &mut Engine, name: &str, bytes: Vec<u8>) -> Document {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let blob = format!("document {}", COUNT.fetch_add(1, Ordering::Relaxed));
        let text = source_text(&bytes).unwrap_or_default().into_owned();
        engine.put_file(&blob, bytes);
        Document { name: name.to_owned(), text, blob, key: None, beside: Vec::new() }
    }

    /// A file, or standard input for `-`.
    pub fn open(engine: &mut Engine, path: &str) -> Outcome<Document> {
        let (name, bytes) = match path {
            STANDARD_INPUT => {
                let mut bytes = Vec::new();
                ("<stdin>", io::stdin().read_to_end(&mut bytes).map(|_| bytes))
            }
            _ => (path, std::fs::read(path)),
        };
        let bytes = bytes.map_err(|error| Failure::new(format!("Cannot read {name}: {error}.")))?;
        let weights = if path == STANDARD_INPUT { Vec::new() } else { files_beside(&bytes) };
        let mut document = Document::new(engine, name, bytes);
        for file in weights {
            let bytes = read_beside(Path::new(path), &file)?;
            document.beside.push(Document::new(engine, &file, bytes).source());
        }
        Ok(document)
    }

    /// The file that an argument names, or else the argument itself, which messages then call `role`.
    pub fn of_argument(engine: &mut Engine, argument: &str, role: &str) -> Outcome<Document> {
        let keyed = argument.match_indices(':').map(|(at, _)| (&argument[..at], &argument[at + 1..]));
        if argument == STANDARD_INPUT || Path::new(argument).exists() {
            Document::open(engine, argument)
        } else if let Some((path, key)) = keyed.into_iter().find(|(path, _)| Path::new(path).is_file()) {
            Ok(Document { key: Some(key.to_owned()), ..Document::open(engine, path)? })
        } else if looks_like_path(engine, argument) {
            Document::open(engine, argument)
        } else {
            Ok(Document::new(engine, &format!("<{role}>"), argument.into()))
        }
    }

    pub fn source(&self) -> Source {
        Source { name: Some(self.name.clone()), beside: self.beside.clone(), ..Source::blob(&self.blob) }
    }

    /// Draws each problem under its line.
    pub fn blame(&self, problems: &[Problem]) -> Failure {
        let faults: Vec<_> = problems.iter().map(|problem| in_bytes(&self.text, problem)).collect();
        Failure::in_text(&self.name, &self.text, &faults)
    }

    /// Reads exactly one tensor, in the place of any that was read from here before.
    pub fn load(&self, engine: &mut Engine, dtype: Option<DType>, table: &TableChoices) -> Outcome<LoadedTensor> {
        let to = format!("tensor of {}", self.blob);
        let request = LoadTensor { source: self.source(), dtype, key: self.key.clone(), table: table.clone(), to };
        request.answer(engine)?.map_err(|unread| self.refused(unread))
    }

    /// The faults, and the arguments that would get past them.
    fn refused(&self, Unread { failure, offer }: Unread) -> Failure {
        let flag =
            |(name, value): (String, serde_json::Value)| format!("`--{name} {}`", value.to_string().trim_matches('"'));
        let flags = listed(offer.table.iter().flat_map(|table| table.open_answers()).map(flag), "or");
        let help = match offer.keys.iter().find(|&other| offer.key.as_ref() != Some(other)) {
            _ if !flags.is_empty() => format!("\nhelp: To say so, add {flags}."),
            Some(first) if offer.key.is_none() => format!("\nhelp: Pick one, as in {}:{first}", self.name),
            Some(other) => format!("\nhelp: To read another in the file, name it, as in {}:{other}", self.name),
            None => String::new(),
        };
        match self.blame(&failure.errors) {
            Failure::Refused(report) => Failure::Refused(report + &help),
            other => other,
        }
    }

    /// Settles on a reading: tells what was skipped or assumed, and frees the file's bytes.
    pub fn accept(self, engine: &mut Engine, loaded: LoadedTensor) -> Outcome<KeptTensor> {
        loaded.notes.iter().for_each(|note| tell(format_args!("note: {}: {note}", self.name)));
        Close { name: self.blob }.answer(engine)?;
        Ok(loaded.tensor)
    }
}

/// A file that a model names. A model from a stranger must not get at any file outside its folder, even by a link.
fn read_beside(model: &Path, name: &str) -> Outcome<Vec<u8>> {
    let refusal = |why: &str| Failure::new(format!("{} keeps its weights in {name}, {why}", model.display()));
    let unreadable = |error: io::Error| refusal(&format!("which cannot be read: {error}. Put it beside the model."));
    let folder =
        std::path::absolute(model).map_err(unreadable)?.with_file_name("").canonicalize().map_err(unreadable)?;
    let file = folder.join(name).canonicalize().map_err(unreadable)?;
    if !file.starts_with(&folder) || !file.is_file() {
        return Err(refusal("which is no file inside the model's folder. If it is a link, put a copy in its place."));
    }
    std::fs::read(file).map_err(unreadable)
}

/// So that a misspelt file name is reported as a missing file, not as a faulty number.
fn looks_like_path(engine: &mut Engine, argument: &str) -> bool {
    let has_extension = argument.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    let read = protocol::Read { source: Source::text(argument), dtype: None, key: None, table: Default::default() };
    has_extension && !argument.contains(['[', '(', '{', '<', '\n']) && read.answer(engine).is_err()
}
