//! Walking and copying folders, and skipping work whose inputs have not changed.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::Result;

pub fn project_root() -> PathBuf {
    // The value at run time stays right when the checkout is moved.
    let xtask = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).join("..")
}

/// The files in and below a folder, sorted; or the path itself, if it is a file. npm's packages are left out.
pub fn walk(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let walker = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let entries: Vec<_> = walker.filter_entry(|entry| entry.file_name() != "node_modules").collect::<Result<_, _>>()?;
    Ok(entries.into_iter().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path).collect())
}

/// Changes whenever a file in one of these comes, goes or is written.
pub fn fingerprint(paths: &[&Path]) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for path in paths {
        for file in walk(path)? {
            let metadata = file.metadata()?;
            (file, metadata.len(), metadata.modified()?).hash(&mut hasher);
        }
    }
    Ok(hasher.finish())
}

pub fn copy(from: &Path, to: &Path) -> Result {
    if let Some(folder) = to.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::copy(from, to).map_err(|error| format!("{} could not be copied: {error}", from.display()))?;
    Ok(())
}

pub fn remove_folder(path: &Path) -> Result {
    if path.exists() {
        fs::remove_dir_all(path).map_err(|error| format!("{} could not be removed: {error}", path.display()))?;
    }
    Ok(())
}

/// Does `work`, unless it last succeeded on the same `inputs`. The `stamp` file remembers them. Keep it beside the
/// output, so that removing one removes the other.
pub fn when_changed(stamp: &Path, inputs: &[&Path], work: impl FnOnce() -> Result) -> Result {
    let digest = fingerprint(inputs)?.to_string();
    match fs::read_to_string(stamp) {
        Ok(last) if last == digest => return Ok(()),
        Ok(_) => fs::remove_file(stamp)?,
        Err(_) => {}
    }
    work()?;
    Ok(fs::write(stamp, digest)?)
}

/// An empty folder of a test's own.
#[cfg(test)]
pub fn scratch(name: &str) -> PathBuf {
    let folder = project_root().join("target/tmp/xtask").join(name);
    remove_folder(&folder).unwrap();
    fs::create_dir_all(&folder).unwrap();
    folder
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Cargo refuses a bare `cargo install --git` if two packages have binaries.
    #[test]
    fn only_the_command_line_has_a_binary() {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        let listing = cargo.args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap().stdout;
        assert_eq!(String::from_utf8_lossy(&listing).matches(r#""kind":["bin"]"#).count(), 1);
    }

    #[test]
    fn work_is_repeated_only_after_a_change_or_a_failure() {
        let folder = scratch("stamps");
        let (stamp, input) = (folder.join("stamp"), folder.join("input"));
        let runs = |outcome: Result| {
            let mut ran = false;
            let _ = when_changed(&stamp, &[&input], || {
                ran = true;
                outcome
            });
            ran
        };
        fs::write(&input, "a").unwrap();
        assert!(runs(Ok(())));
        assert!(!runs(Ok(())));
        fs::write(&input, "ab").unwrap();
        assert!(runs(Err("broken".into())));
        assert!(runs(Ok(())));
    }
}
