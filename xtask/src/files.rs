//! Walking and copying folders, and skipping work whose inputs have not changed.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::Result;

pub fn project_root() -> PathBuf {
    // The value at run time stays right when the checkout is moved.
    let xtask = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).join("..")
}

/// The files in and below a folder, sorted; or the path itself, if it is a file.
pub fn walk(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(Vec::from_iter(path.exists().then(|| path.to_owned())));
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(walk(&entry?.path())?);
    }
    files.sort();
    Ok(files)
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
    let mut hasher = DefaultHasher::new();
    for input in inputs {
        for file in walk(input)? {
            let metadata = file.metadata()?;
            (file, metadata.len(), metadata.modified()?).hash(&mut hasher);
        }
    }
    let digest = hasher.finish().to_string();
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
