//! The Go compiler's rule files: where they are, and how many of their rules can run.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use stepfold_base::diagnostic::{counted, did_you_mean, listed};
use stepfold_go::Target;
use stepfold_rules::RuleSet;

use crate::input::Document;
use crate::report::{Failure, Outcome};

const FOLDER: &str = "src/cmd/compile/internal/ssa/_gen";

/// Whether a name that is no file here should be looked for in Go's sources: `AMD64`, or any bare `dec.rules`.
pub fn is_named(name: &str) -> bool {
    !name.contains(['/', '\\'])
        && !Path::new(name).is_file()
        && (name.ends_with(".rules") || Target::from_name(name).is_some())
}

/// The rule file of that name in the Go installation on `PATH`, in any letter case.
pub fn open(name: &str) -> Outcome<Document> {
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
        Some(file) => Document::open(&folder.join(file).to_string_lossy()),
        None => {
            let hint = did_you_mean(&wanted, files.iter().map(String::as_str));
            Err(Failure::new(format!("There is no file {wanted} here or in {}.{hint}", folder.display())))
        }
    }
}

/// Lists the helpers that are missing, and ends with the share of the rules, as written, that need none of them.
pub fn tell_coverage(set: &RuleSet, out: &mut dyn Write) -> Outcome {
    let (mut lines_by_helper, mut written, mut supported) = (BTreeMap::<&str, Vec<usize>>::new(), 0, 0);
    for expansions in set.written() {
        let mut missing: Vec<&str> = expansions.iter().flat_map(|rule| &rule.missing).map(|name| &**name).collect();
        missing.sort_unstable();
        missing.dedup();
        written += 1;
        supported += usize::from(missing.is_empty());
        missing.into_iter().for_each(|name| lines_by_helper.entry(name).or_default().push(expansions[0].line));
    }
    if written == 0 {
        return Err(Failure::new(format!("{} holds no rules.", set.name)));
    }
    for (helper, lines) in lines_by_helper {
        writeln!(
            out,
            "Unsupported: {helper}, on line{} {}",
            if lines.len() == 1 { "" } else { "s" },
            listed(lines, "and")
        )?;
    }
    writeln!(out, "{}: {supported} of {} can run.", set.name, counted(written, "rule"))?;
    // Rounded down, so that 100% means all.
    let tenths = supported * 1000 / written;
    Ok(writeln!(out, "{}.{}%", tenths / 10, tenths % 10)?)
}
