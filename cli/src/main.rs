//! The `stepfold` command.

mod api;
mod bench;
mod check;
mod diff;
mod eval;
mod feed;
mod filecheck;
mod go_rules;
mod input;
mod layers;
mod output;
mod program;
mod report;
mod rewrite;
mod rules;
mod run;
mod steps;
mod table;
mod trace;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use output::Persevering;
use report::{Failure, Outcome};

/// Tensor reductions and compiler rewrites, one step at a time.
#[derive(Parser)]
#[command(name = "stepfold", version)]
#[command(
    after_help = "The exit code is 0 on success, 1 for faulty input or a failed check, and 2 for a faulty command."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Apply one op to tensors
    Eval(eval::Eval),
    /// Run a program on inputs
    Run(run::RunCommand),
    /// Print the shape and the range of each op of a script or a program, and its first NaN
    Trace(trace::TraceCommand),
    /// Apply rules to a program, and print what it becomes
    Rewrite(rewrite::Rewrite),
    /// Search for an input on which two programs differ, and show where they part
    Diff(diff::Diff),
    /// Refute, prove or test each rule of a set
    Check(check::Check),
    /// Run the benchmark on this machine
    Bench(bench::Bench),
    /// Answer JSON requests: one a line on standard input, one reply a line on standard output
    Api,
}

fn main() -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    let outcome = run(Cli::parse().command, &mut out);
    let flushed = out.flush().map_err(Failure::from);
    outcome.and(flushed).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(command: Command, out: &mut dyn Write) -> Outcome {
    match command {
        Command::Eval(eval) => eval.run(out),
        Command::Run(run) => run.run(out),
        Command::Trace(trace) => trace.run(out),
        // The exit code of these three is their verdict, so they go on to it even if nobody reads what they print.
        Command::Rewrite(rewrite) => rewrite.run(&mut Persevering::new(out)),
        Command::Diff(diff) => diff.run(&mut Persevering::new(out)),
        Command::Check(check) => check.run(&mut Persevering::new(out)),
        Command::Bench(bench) => bench.run(out),
        Command::Api => Ok(api::answer_lines(io::stdin().lock(), out)?),
    }
}
