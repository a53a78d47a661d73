//! Running other programs, and saying so.

use std::process::{Command, Stdio};
use std::thread::ScopedJoinHandle;
use std::time::Instant;

use crate::Result;

/// Announces a piece of work, does it, and says how long it took if that was noticeable.
pub fn step<T>(what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    eprintln!("==> {what}");
    let start = Instant::now();
    let done = work()?;
    if start.elapsed().as_secs() >= 2 {
        eprintln!("    {what}: {} s", start.elapsed().as_secs());
    }
    Ok(done)
}

pub trait Run {
    /// Runs to the end, with its output on ours. Any exit status but 0 is an error.
    fn run(&mut self) -> Result;

    /// What it prints, if it starts and succeeds.
    fn read(&mut self) -> Option<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result {
        let program = self.get_program().display().to_string();
        let status = self.status().map_err(|error| format!("`{program}` did not start ({error}). Is it installed?"))?;
        if status.success() {
            return Ok(());
        }
        let arguments: Vec<_> = self.get_args().map(|argument| argument.to_string_lossy()).collect();
        Err(format!("`{program} {}` failed ({status}).", arguments.join(" ")).into())
    }

    fn read(&mut self) -> Option<String> {
        let output = self.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

/// Waits for work on another thread.
pub fn finish<T>(work: ScopedJoinHandle<'_, T>) -> T {
    work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
