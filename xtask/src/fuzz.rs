//! Builds `fuzz/` with coverage counters, and keeps each target running until its time is up.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{path, thread};

use crate::process::{Run, finish, step};
use crate::{Result, site};

/// What libFuzzer needs, on stable Rust and with no sanitizer, as the engine has no unsafe code to speak of.
const FLAGS: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares -Coverflow-checks";
/// The fuzzer itself watches time and memory, and saves what it finds.
const OPTIONS: [&str; 6] =
    ["corpus", "-max_len=8192", "-timeout=0", "-rss_limit_mb=0", "-report_slow_units=9999", "-handle_abrt=0"];

pub fn run(only: Option<&str>, minutes: u64) -> Result {
    let folder = path::absolute(site::target_folder().join("fuzz"))?;
    let fuzzer = step("Building the fuzzer", || build(&folder))?;
    let names = Command::new(&fuzzer).env_remove("FUZZ_TARGET").read().ok_or("The fuzzer does not start.")?;
    let targets = Vec::from_iter(names.split(' ').filter(|&name| only.is_none_or(|only| only == name)));
    if targets.is_empty() {
        return Err(format!("There is no such target. Choose from: {names}.").into());
    }
    let waiting = Mutex::new(targets.into_iter());
    let work = || -> Result<usize> {
        let next = || waiting.lock().ok()?.next();
        std::iter::from_fn(next).map(|name| search(&fuzzer, name, &folder.join(name), minutes)).sum()
    };
    let findings: usize = thread::scope(|scope| {
        let workers = Vec::from_iter((0..thread::available_parallelism()?.get()).map(|_| scope.spawn(work)));
        workers.into_iter().map(finish).sum::<Result<_>>()
    })?;
    match findings {
        0 => Ok(()),
        _ => Err(format!("{findings} inputs are in {}/*/findings, and the reasons in */log.", folder.display()).into()),
    }
}

fn build(folder: &Path) -> Result<PathBuf> {
    // Naming the target keeps the flags from build scripts.
    let host = Command::new("rustc").args(["--print", "host-tuple"]).read().ok_or("rustc does not start.")?;
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--package=stepfold-fuzz", "--example=fuzz", "--features=libfuzzer"]);
    cargo.args(["--target", &host, "--target-dir"]);
    cargo.arg(folder.join("build")).env("RUSTFLAGS", FLAGS);
    for setting in ["opt-level=1", "debug-assertions=false", "lto='off'"] {
        cargo.arg(format!("--config=profile.dev.{setting}"));
    }
    cargo.run()?;
    Ok(folder.join("build").join(host).join("debug/examples/fuzz"))
}

/// Returns the number of findings. They stay until they are deleted, and so does the corpus.
fn search(fuzzer: &Path, target: &str, folder: &Path, minutes: u64) -> Result<usize> {
    eprintln!("==> Fuzzing {target} for {minutes} min");
    let findings = folder.join("findings");
    fs::create_dir_all(&findings)?;
    let log = File::create(folder.join("log"))?;
    let (mut inputs, mut processor_ms) = (0, 0);
    // Counting the processor's time makes a search on a busy machine as thorough as any other.
    while let Some(left @ 1..) = (minutes * 60).checked_sub(processor_ms / 1000) {
        let mut command = Command::new(fuzzer);
        command.args(OPTIONS).arg(format!("-max_total_time={}", left + 30));
        let status = command.current_dir(folder).env("FUZZ_TARGET", target).stderr(log.try_clone()?).status()?;
        let progress = fs::read_to_string(folder.join("progress")).unwrap_or_default();
        if let [count, ms] = Vec::from_iter(progress.split_whitespace().flat_map(str::parse::<u64>))[..] {
            (inputs, processor_ms) = (inputs + count, processor_ms + ms);
            fs::remove_file(folder.join("progress"))?;
        }
        if !status.success() {
            set_aside(folder, &findings.join(format!("abort-{}", fs::read_dir(&findings)?.count())))?;
        }
    }
    let (found, seconds) = (fs::read_dir(findings)?.count(), processor_ms / 1000);
    eprintln!("    {target}: {inputs} inputs in {seconds} s of processor time, {found} findings");
    Ok(found)
}

/// Saves the input that ended the fuzzer, and takes it out of the corpus, where it would end the next one too.
fn set_aside(folder: &Path, finding: &Path) -> Result {
    fs::rename(folder.join("last-input"), finding).map_err(|_| format!("The fuzzer failed. See {folder:?}."))?;
    let input = fs::read(finding)?;
    for entry in fs::read_dir(folder.join("corpus"))? {
        let path = entry?.path();
        if fs::read(&path)? == input {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
