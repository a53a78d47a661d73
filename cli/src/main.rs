//! The `stepfold` command.

mod api;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Tensor reductions and compiler rewrites, one step at a time.
#[derive(Parser)]
#[command(name = "stepfold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Answer JSON requests: one a line on standard input, one reply a line on standard output
    Api,
}

fn main() -> ExitCode {
    match Cli::parse().command {
        Command::Api => api::serve(),
    }
}
