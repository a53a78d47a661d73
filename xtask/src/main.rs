//! Sets up, builds, serves and tests stepfold. Run it as `cargo xtask`.

mod files;
mod fuzz;
mod install;
mod process;
mod serve;
mod site;
mod stages;
mod tools;

use std::process::ExitCode;

use process::{Run, step};
use site::Mode;
use stages::Stage;
use tools::{BROWSERS, Tools};

type Result<T = (), E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

const USAGE: &str = "\
cargo xtask serve [--dev] [--port N]       build the page and serve it, on port 8080 by default
cargo xtask build [--dev]                  write the static site to dist/
cargo xtask test [--dev] [STAGE [FILTER]]  run every stage, or one of lint, native, conformance and browser
cargo xtask bench                          measure the site in Chromium beside its peers, into target/bench.json
cargo xtask fuzz [TARGET] [--minutes N]    fuzz every parser and the requests, or one target, for 10 minutes each

--dev makes the quickest build: unoptimised, and without the wasm64 engine.
The tests run on a lightly optimised build, or with --release on the one that build writes.";

#[derive(Debug, PartialEq)]
enum Task {
    Help,
    Bench,
    Build(Mode),
    Fuzz(Option<String>, u64),
    Serve(Mode, u16),
    Test(Mode, Option<Stage>, Option<String>),
}

fn parse(arguments: &[&str]) -> Result<Task> {
    let (flags, words): (Vec<&str>, Vec<&str>) =
        arguments.iter().partition(|&&word| word == "--dev" || word == "--release");
    let mode = match (flags.last(), words.first()) {
        (Some(&"--dev"), _) => Mode::Dev,
        (None, Some(&"test")) => Mode::Test,
        _ => Mode::Release,
    };
    let port = |text: &str| text.parse().map_err(|_| format!("A port is a number from 0 to 65535, not {text:?}."));
    let minutes = |text: &str| text.parse().map_err(|_| format!("The minutes are a whole number, not {text:?}."));
    Ok(match words[..] {
        [] | ["help"] | [.., "--help" | "-h"] => Task::Help,
        ["bench"] => Task::Bench,
        ["build"] => Task::Build(mode),
        ["fuzz"] => Task::Fuzz(None, 10),
        ["fuzz", target] => Task::Fuzz(Some(target.to_owned()), 10),
        ["fuzz", "--minutes", number] => Task::Fuzz(None, minutes(number)?),
        ["fuzz", target, "--minutes", number] => Task::Fuzz(Some(target.to_owned()), minutes(number)?),
        ["serve"] => Task::Serve(mode, 8080),
        ["serve", "--port", number] => Task::Serve(mode, port(number)?),
        ["serve", flag] if let Some(number) = flag.strip_prefix("--port=") => Task::Serve(mode, port(number)?),
        ["test"] => Task::Test(mode, None, None),
        ["test", stage] => Task::Test(mode, Some(stage.parse()?), None),
        ["test", stage, filter] => Task::Test(mode, Some(stage.parse()?), Some(filter.to_owned())),
        _ => return Err(format!("`{}` is not a task.\n\n{USAGE}", arguments.join(" ")).into()),
    })
}

fn run(task: Task) -> Result {
    std::env::set_current_dir(files::project_root())?;
    match task {
        Task::Help => {
            println!("{USAGE}");
            Ok(())
        }
        Task::Bench => bench(&Tools::set_up()?),
        Task::Build(mode) => site::build(&Tools::set_up()?, mode),
        Task::Fuzz(target, minutes) => fuzz::run(target.as_deref(), minutes),
        Task::Serve(mode, port) => {
            drop(serve::listen(port)?); // A port in use is reported before the build, not after it.
            site::build(&Tools::set_up()?, mode)?;
            serve::serve(&serve::listen(port)?, site::DIST.as_ref())
        }
        Task::Test(mode, stage, filter) => stages::run(&Tools::set_up()?, mode, stage, filter.as_deref()),
    }
}

fn bench(tools: &Tools) -> Result {
    site::build(tools, Mode::Release)?;
    tools.need_go()?;
    let install = ["ci", "--prefix", "www/bench", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    step("Installing the peers", || tools.command("npm").args(install).run())?;
    let [chromium, _] = &BROWSERS;
    tools.command("node").env(chromium.setting, tools.need_browser(chromium)?).arg("www/bench/run.js").run()
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match parse(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_come_in_any_order() {
        assert_eq!(parse(&["serve", "--port", "81", "--dev"]).unwrap(), Task::Serve(Mode::Dev, 81));
        assert_eq!(parse(&["serve", "--dev", "--port=81"]).unwrap(), Task::Serve(Mode::Dev, 81));
        assert_eq!(parse(&["test", "lint"]).unwrap(), Task::Test(Mode::Test, Some(Stage::Lint), None));
        assert_eq!(parse(&["test", "--release"]).unwrap(), Task::Test(Mode::Release, None, None));
    }

    #[test]
    fn mistakes_are_named() {
        assert!(parse(&["serve", "--port", "70000"]).unwrap_err().to_string().contains("70000"));
        assert!(parse(&["test", "lints"]).unwrap_err().to_string().contains("conformance"));
    }
}
