//! The stages of `cargo xtask test`.

use std::path::PathBuf;
use std::{env, fs, thread};

use clap::ValueEnum;

use crate::process::{Run, finish, step};
use crate::site::{self, Mode};
use crate::tools::{BROWSERS, Tools};
use crate::{Result, files};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Stage {
    Lint,
    Native,
    Conformance,
    Browser,
}

/// Runs one stage or all of them. A stage that fails does not keep the later ones from running.
pub fn run(tools: &Tools, mode: Mode, only: Option<Stage>, filter: Option<&str>) -> Result {
    let mut failures = Vec::new();
    thread::scope(|scope| {
        // Downloads and the site's build overlap the other stages. A stage repeats one that failed, and reports it then.
        let mut preparations = Vec::new();
        if only.is_none() {
            preparations.push(scope.spawn(|| drop(site::build(tools, mode))));
            preparations.push(
                scope.spawn(|| drop((tools.need_go(), BROWSERS.each_ref().map(|each| tools.need_browser(each))))),
            );
        }
        for &stage in Stage::value_variants().iter().filter(|&&stage| only.is_none_or(|only| only == stage)) {
            let name = format!("{stage:?}").to_lowercase();
            let outcome = step(&format!("Stage {name}"), || match stage {
                Stage::Lint => lint(tools, filter),
                Stage::Native => native(tools, filter),
                Stage::Conformance => conformance(tools, filter),
                Stage::Browser => {
                    preparations.drain(..).for_each(finish);
                    browser(tools, mode, filter)
                }
            });
            failures.extend(outcome.err().map(|error| format!("stage {name}: {error}")));
        }
    });
    all_passed(failures)?;
    eprintln!("==> All passed");
    Ok(())
}

fn all_passed(failures: Vec<String>) -> Result {
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n       ").into()) }
}

/// Runs each check whose name holds `filter`.
fn run_matching<T>(checks: &[(&str, T)], filter: Option<&str>, check: impl Fn(&T) -> Result) -> Result {
    let chosen: Vec<_> = checks.iter().filter(|(name, _)| name.contains(filter.unwrap_or(""))).collect();
    if chosen.is_empty() {
        let names: Vec<_> = checks.iter().map(|(name, _)| *name).collect();
        return Err(format!("The filter matches none of: {}.", names.join(", ")).into());
    }
    let failures = chosen.into_iter().filter_map(|(name, each)| step(name, || check(each)).err());
    all_passed(failures.map(|error| error.to_string()).collect())
}

fn lint(tools: &Tools, filter: Option<&str>) -> Result {
    let clippy = ["clippy", "--quiet", "--locked", "--workspace", "--all-targets", "--", "-D", "warnings"];
    let npm = |script| tools.need_node_modules().and_then(|()| tools.command("npm").args(["run", "-s", script]).run());
    let ruff = |arguments: &[&str]| tools.command(tools.need_ruff()?).args(arguments).run();
    let checks: [(&str, &dyn Fn() -> Result); 6] = [
        ("rustfmt", &|| tools.command("cargo").args(["fmt", "--all", "--check"]).run()),
        ("clippy", &|| tools.command("cargo").args(clippy).run()),
        ("eslint", &|| npm("lint")),
        ("tsc", &|| npm("types")),
        ("ruff", &|| ruff(&["check", "--quiet"])),
        ("mypy", &|| tools.command(tools.need_notebook()?).args(["-m", "mypy"]).current_dir("python").run()),
    ];
    run_matching(&checks, filter, |check| check())
}

fn native(tools: &Tools, filter: Option<&str>) -> Result {
    tools.need_go()?;
    tools.command("cargo").args(["test", "--locked", "--workspace", "--no-fail-fast", "--quiet"]).args(filter).run()
}

/// Builds the `stepfold` command, and returns its path.
fn command_line(tools: &Tools) -> Result<PathBuf> {
    // Selecting what `cargo test --workspace` selects reuses its build of the engine.
    tools.command("cargo").args(["build", "--workspace", "--bin", "stepfold", "--tests"]).run()?;
    Ok(site::target_folder().join("debug/stepfold").with_extension(env::consts::EXE_EXTENSION))
}

fn conformance(tools: &Tools, filter: Option<&str>) -> Result {
    tools.need_go()?;
    let api = format!("'{}' api", command_line(tools)?.display());
    let list = fs::read_to_string("xtask/conformance.txt")?;
    let entries = list.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    run_matching(&entries.map(|line| (line, line)).collect::<Vec<_>>(), filter, |line| {
        let mut check = tools.python()?;
        check.args(["tests/conformance/check.py", "--api", &api]);
        check.args(format!("tests/conformance/{line}").split_whitespace()).run()
    })
}

fn browser(tools: &Tools, mode: Mode, filter: Option<&str>) -> Result {
    let mut tests = files::walk("www/tests".as_ref())?;
    tests.retain(|file| {
        file.to_str().is_some_and(|name| name.ends_with(".test.js") && name.contains(filter.unwrap_or("")))
    });
    if tests.is_empty() {
        return Err("The filter matches the name of no file in www/tests.".into());
    }
    site::build(tools, mode)?;
    tools.need_go()?;
    let mut node = tools.command("node");
    for browser in &BROWSERS {
        node.env(browser.setting, tools.need_browser(browser)?);
    }
    // Only the comparison with native results needs the command, which takes a while to build.
    if tests.iter().any(|file| file.ends_with("same-bits.test.js")) {
        node.env("STEPFOLD", command_line(tools)?);
    }
    if tests.iter().any(|file| file.ends_with("notebook.test.js")) {
        node.env("NOTEBOOK_PYTHON", tools.need_notebook()?);
    }
    node.envs((mode == Mode::Dev).then_some(("STEPFOLD_DEV", "1")));
    node.args(["--test", "--test-reporter=spec", "--test-concurrency=2"]).args(tests).run()
}
