//! All that is Go's. The crates below see a [`Target`] only through their traits: it is the `Language` of a graph,
//! the `Printer` of its text, the `RuleLanguage` of a rule set and the `Verifier` of a rule.

mod bits;
mod prover;
mod rules;
mod ssa;
mod text;

pub use rules::BUILT_IN;
pub use ssa::{
    Radix, Target, Trace, Words, argument_name, cost, live_values, parameter_names, reachable_blocks, returned_values,
    scalar_dtype, schedule, show_flags, show_scalar, trace, value_numbers,
};
pub use text::{Form, block_brackets, default_pass, form, node_brackets, passes, read, terms};
