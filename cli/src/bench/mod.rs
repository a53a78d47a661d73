//! `stepfold bench`: the native side of the benchmark.

mod growth;
mod kernels;
mod memory;

use std::io::Write;

use clap::Args;

use crate::report::Outcome;

#[derive(Args)]
pub struct Bench {
    /// Measure how the time and the memory of `stepfold rewrite` grow with its input, in place of the kernels
    #[arg(long)]
    growth: bool,
    /// Measure the peak memory of `stepfold run`, in place of the kernels
    #[arg(long, conflicts_with = "growth")]
    memory: bool,
    /// Print the input of one row of --growth
    #[arg(long, num_args = 2, allow_hyphen_values = true, value_names = ["SHAPE", "SIZE"], conflicts_with = "growth")]
    program: Vec<String>,
}

impl Bench {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        match &self.program[..] {
            [shape, size] => growth::print_program(shape, size, out),
            _ if self.growth => growth::run(out),
            _ if self.memory => memory::run(out),
            _ => kernels::run(out),
        }
    }
}
