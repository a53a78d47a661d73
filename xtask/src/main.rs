//! Sets up, builds, serves and tests stepfold. Run it as `cargo xtask`.

mod bench;
mod files;
mod fuzz;
mod install;
mod manual;
mod models;
mod packages;
mod process;
mod serve;
mod site;
mod stages;
mod tools;

use std::process::ExitCode;

use clap::{Args, Parser};

use site::Mode;
use stages::Stage;
use tools::Tools;

type Result<T = (), E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// Sets up, builds, serves and tests stepfold
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the page quickly and serve it. An edit builds it again and reloads the browser
    Serve {
        #[arg(long, default_value_t = 8080)]
        port: u16,
        #[command(flatten)]
        build: BuildFlags,
    },
    /// Write the optimised, static site to dist/
    Build(BuildFlags),
    /// Build the site, and write the Python wheel and the npm tarball to target/packages/
    Package(BuildFlags),
    /// Run every stage of the tests, or one. The site is lightly optimised for them
    Test {
        stage: Option<Stage>,
        /// Run only the checks, tests or files whose names hold this
        filter: Option<String>,
        #[command(flatten)]
        build: BuildFlags,
    },
    /// Measure the site in Chromium beside its peers, into target/bench.json
    Bench {
        /// Measure only these, and build only what they need
        parts: Vec<bench::Part>,
    },
    /// Fetch ResNet-18, MiniLM and DistilGPT2 into the cache folder, with inputs and ONNX Runtime's answers
    Models {
        /// Then compare the command line's answers with those, before and after onnx-simplify
        #[arg(long)]
        check: bool,
    },
    /// Fuzz every parser and the requests, or one target
    Fuzz {
        target: Option<String>,
        /// For each target
        #[arg(long, default_value_t = 10)]
        minutes: u64,
    },
}

#[derive(Debug, Args)]
struct BuildFlags {
    /// Use the quickest build: unoptimised, and without the wasm64 engine
    #[arg(long, conflicts_with = "release")]
    dev: bool,
    /// Use the optimised build, as it is published
    #[arg(long)]
    release: bool,
}

impl BuildFlags {
    fn mode_or(&self, usual: Mode) -> Mode {
        match self {
            BuildFlags { dev: true, .. } => Mode::Dev,
            BuildFlags { release: true, .. } => Mode::Release,
            _ => usual,
        }
    }
}

fn run(task: Task) -> Result {
    std::env::set_current_dir(files::project_root())?;
    match task {
        Task::Bench { parts } => bench::run(&Tools::set_up()?, &parts),
        Task::Build(build) => site::build(&Tools::set_up()?, build.mode_or(Mode::Release)),
        Task::Fuzz { target, minutes } => fuzz::run(&Tools::default(), target.as_deref(), minutes),
        Task::Models { check } => models::run(&Tools::default(), check),
        Task::Package(build) => packages::write(&Tools::set_up()?, build.mode_or(Mode::Release)),
        Task::Serve { port, build } => serve::run(build.mode_or(Mode::Dev), port),
        Task::Test { stage, filter, build } => {
            stages::run(&Tools::set_up()?, build.mode_or(Mode::Test), stage, filter.as_deref())
        }
    }
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
