//! The cache of installed tools, which every checkout shares.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::process::step;
use crate::{Result, files};

pub fn cache_folder() -> Result<PathBuf> {
    let cache = (env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute()))
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .ok_or("Set HOME or XDG_CACHE_HOME, so that there is a place to keep tools.")?;
    Ok(cache.join("stepfold"))
}

/// One tool's folder in the cache.
///
/// Conda environments cannot be moved into place once they are whole, so a marker beside the folder says that an
/// install has begun and not ended.
pub struct Slot {
    folder: PathBuf,
    program: &'static str,
}

impl Slot {
    /// The folder called `name`, which holds `program` in its `bin` once it is filled.
    pub fn new(name: &str, program: &'static str) -> Result<Self> {
        Ok(Slot { folder: cache_folder()?.join(name), program })
    }

    pub fn bin(&self) -> PathBuf {
        // Where conda and Python's venv put programs on Windows.
        let mut on_windows = ["Library/bin", "Scripts"].into_iter().map(|bin| self.folder.join(bin));
        on_windows.find(|bin| self.is_in(bin)).unwrap_or_else(|| self.folder.join("bin"))
    }

    fn is_in(&self, bin: &Path) -> bool {
        bin.join(self.program).with_extension(env::consts::EXE_EXTENSION).exists()
    }

    pub fn is_filled(&self) -> bool {
        self.is_in(&self.bin()) && !self.beside("unfinished").exists()
    }

    /// Runs `install` on the folder unless it is filled already, and returns its `bin`.
    pub fn fill(&self, what: &str, install: impl FnOnce(&Path) -> Result) -> Result<PathBuf> {
        if self.is_filled() {
            return Ok(self.bin());
        }
        if let Some(cache) = self.folder.parent() {
            fs::create_dir_all(cache)?;
        }
        let lock = File::create(self.beside("lock"))?;
        if lock.try_lock().is_err() {
            step(&format!("Waiting for another install of {what}"), || Ok(lock.lock()?))?;
        }
        if !self.is_filled() {
            File::create(self.beside("unfinished"))?;
            files::remove_folder(&self.folder)?;
            step(&format!("Installing {what} in {}", self.folder.display()), || install(&self.folder))?;
            fs::remove_file(self.beside("unfinished"))?;
        }
        Ok(self.bin())
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.folder.with_added_extension(extension)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interrupted_install_is_started_afresh() {
        let slot = Slot { folder: files::scratch("install").join("tool-1.0"), program: "tool" };
        let unpack = |folder: &Path| -> Result {
            assert!(!folder.exists());
            fs::create_dir_all(folder.join("bin"))?;
            Ok(fs::write(folder.join("bin/tool").with_extension(env::consts::EXE_EXTENSION), "")?)
        };
        assert!(slot.fill("a tool", |folder| unpack(folder).and(Err("cut off".into()))).is_err());
        assert!(!slot.is_filled());
        slot.fill("a tool", unpack).unwrap();
        slot.fill("a tool", |_| Err("installed twice".into())).unwrap();
    }
}
