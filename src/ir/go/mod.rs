//! Go's SSA: its targets, types, ops and values.

mod types;

pub use types::{Aux, GoType, Target};
