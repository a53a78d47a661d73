//! Go's SSA: its targets, types, ops and values, and what they compute.

mod aux_kind;
mod aux_value;
mod cost;
mod eval;
mod flow;
mod layout;
pub mod meaning;
mod memory;
mod ops;
mod show;
mod signature;
mod target;
mod types;

pub use aux_kind::AuxKind;
pub use aux_value::{Aux, S390X_CONDITIONS};
pub use cost::cost;
pub use eval::trace_with_upper_bits;
pub use eval::{Trace, Words, scalar_dtype, trace, truth_table};
pub use flow::{live_values, reachable_blocks, returned_values, schedule, value_numbers};
pub use ops::{BlockKind, Op};
pub use show::{Radix, show_flags, show_scalar, show_value};
pub use signature::{argument_name, parameter_names, parameter_of, set_parameter_names};
pub use target::Target;
pub use types::{GoType, TypeNames, parse_type, split_list};
