//! Finds the Go compiler's own rule files.

use std::path::Path;
use std::process::Command;

use stepfold_base::diagnostic::did_you_mean;
use stepfold_protocol::rewriting::IdentifyTargets;
use stepfold_session::{Engine, Handler};

use crate::input::Document;
use crate::report::{Failure, Outcome};

const FOLDER: &str = "src/cmd/compile/internal/ssa/_gen";

/// Whether a name that is no file here should be looked for in Go's sources: `AMD64`, or any bare `dec.rules`.
pub fn is_named(engine: &mut Engine, name: &str) -> bool {
    let targets = IdentifyTargets { files: Vec::new() }.answer(engine).unwrap_or_default().known;
    !name.contains(['/', '\\'])
        && !Path::new(name).is_file()
        && (name.ends_with(".rules") || targets.iter().any(|target| target.eq_ignore_ascii_case(name)))
}

/// The rule file of that name in the Go installation on `PATH`, in any letter case.
pub fn open(engine: &mut Engine, name: &str) -> Outcome<Document> {
    let root = Command::new("go").args(["env", "GOROOT"]).output().ok().filter(|output| output.status.success());
    let Some(root) = root else {
        let message = format!("There is no file {name} here, and no `go` command to find it in Go's sources.");
        return Err(Failure::new(format!(
            "{message} Install Go, give a path, or use a built-in set such as go-amd64."
        )));
    };
    let folder = Path::new(String::from_utf8_lossy(&root.stdout).trim()).join(FOLDER);
    let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
    let files: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let wanted = format!("{}.rules", name.trim_end_matches(".rules"));
    match files.iter().find(|file| file.eq_ignore_ascii_case(&wanted)) {
        Some(file) => Document::open(engine, &folder.join(file).to_string_lossy()),
        None => {
            let hint = did_you_mean(&wanted, files.iter().map(String::as_str));
            Err(Failure::new(format!("There is no file {wanted} here or in {}.{hint}", folder.display())))
        }
    }
}
