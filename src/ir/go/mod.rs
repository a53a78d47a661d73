//! Go's SSA: its targets, types, ops and values.

mod aux_value;
mod flow;
mod ops;
mod signature;
mod target;
mod types;

pub use aux_value::{Aux, AuxKind, S390X_CONDITIONS, format_float};
pub use flow::{block_name, live_values, returned_values, schedule, value_numbers};
pub use ops::{BlockKind, Op, is_removable};
pub use signature::{parameter_names, set_parameter_names};
pub use target::Target;
pub use types::{Field, GoType, TypeNames, parse_type, split_list, type_text};
