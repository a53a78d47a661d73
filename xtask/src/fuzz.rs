//! Runs cargo-fuzz on each target of `fuzz/`.

use std::path::Path;
use std::process::Command;
use std::{fs, path, thread};

use crate::process::{Run, step};
use crate::tools::Tools;
use crate::{Result, files, site};

/// libFuzzer's own supervisor starts each search again after a finding. The driver limits the memory.
const OPTIONS: [&str; 6] =
    ["-max_len=8192", "-timeout=6", "-rss_limit_mb=0", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1"];

pub fn run(tools: &Tools, only: Option<&str>, minutes: u64) -> Result {
    tools.need_cargo_fuzz()?;
    let folder = path::absolute(site::target_folder().join("fuzz"))?;
    write_project(&folder)?;
    step("Building the fuzzer", || cargo_fuzz(tools, "build", &folder).run())?;
    let names =
        cargo_fuzz(tools, "run", &folder).env_remove("FUZZ_TARGET").read().ok_or("The fuzzer does not start.")?;
    let targets = Vec::from_iter(names.split(' ').filter(|&name| only.is_none_or(|only| only == name)));
    if targets.is_empty() {
        return Err(format!("There is no such target. Choose from: {names}.").into());
    }
    let mut findings = Vec::new();
    for target in targets {
        step(&format!("Fuzzing {target} for {minutes} min"), || search(tools, &folder, target, minutes))?;
        findings.extend(files::walk(&folder.join(target).join("findings"))?);
    }
    let listed = Vec::from_iter(findings.iter().map(|file| file.display().to_string()));
    if listed.is_empty() { Ok(()) } else { Err(format!("These inputs are findings:\n{}", listed.join("\n")).into()) }
}

/// cargo-fuzz needs a package with a binary. A second one in the repository would break `cargo install --git`.
fn write_project(folder: &Path) -> Result {
    let source = path::absolute("fuzz")?.display().to_string().replace('\\', "/");
    files::copy("Cargo.lock".as_ref(), &folder.join("Cargo.lock"))?;
    Ok(fs::write(folder.join("Cargo.toml"), fs::read_to_string("fuzz/driver.toml")?.replace("$FUZZ", &source))?)
}

/// Without a sanitizer it needs no nightly Rust, and the engine has no unsafe code to speak of.
fn cargo_fuzz(tools: &Tools, task: &str, folder: &Path) -> Command {
    let mut cargo = tools.command("cargo");
    cargo.args(["fuzz", task, "--sanitizer=none", "--dev", "--fuzz-dir"]).arg(folder).arg("driver");
    cargo
}

/// The corpus and the findings stay until they are deleted.
fn search(tools: &Tools, folder: &Path, target: &str, minutes: u64) -> Result {
    let [corpus, findings] = ["corpus", "findings"].map(|name| folder.join(target).join(name));
    [&corpus, &findings].into_iter().try_for_each(fs::create_dir_all)?;
    let mut fuzzer = cargo_fuzz(tools, "run", folder);
    fuzzer.env("FUZZ_TARGET", target).env("FUZZ_CORPUS", &corpus).arg(&corpus).arg("--").args(OPTIONS);
    fuzzer.arg(format!("-fork={}", thread::available_parallelism()?));
    fuzzer.arg(format!("-max_total_time={}", 60 * minutes));
    fuzzer.arg(format!("-artifact_prefix={}/", findings.display()));
    // It ends with the status of its last search, which a finding is enough to explain.
    fuzzer.run().or_else(|error| if files::walk(&findings)?.is_empty() { Err(error) } else { Ok(()) })
}
