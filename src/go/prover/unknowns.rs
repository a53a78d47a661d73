//! What a Go rule leaves open: registers, constants and types.

use std::collections::BTreeMap;

use crate::ssa::meaning::MachineType;
use crate::ssa::{GoType, Target};
use stepfold_tensor::DType;

/// A value of the pattern, by its number, and which of its parts is meant.
pub type Key = (usize, Role);

/// The unknowns that a case has given values.
pub type Fixed = BTreeMap<Key, u64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Register,
    /// One field of an auxint or an aux.
    Constant(u8),
    Type,
    /// The arbitrary bits above a narrow result, as a change to those that the evaluator leaves there.
    Debris(u8),
    /// The answer of a helper that looks at the program around the match.
    Surroundings,
}

#[derive(Clone, Copy, Debug)]
pub struct Unknown {
    pub key: Key,
    pub bits: u32,
    /// How its bits are read, which tells what its edge values are.
    pub kind: MachineType,
}

/// Why a rule has no single formula.
#[derive(Debug)]
pub enum Obstacle {
    /// It has one for each of these values. They are only a sample unless `is_complete`.
    Split { key: Key, values: Vec<u64>, is_complete: bool },
    /// In this case it cannot fire.
    Never,
    /// A name, and a clause about it.
    Unsupported(String, String),
}

impl Obstacle {
    pub fn lacks(name: &str, clause: &str) -> Obstacle {
        Obstacle::Unsupported(name.to_owned(), clause.to_owned())
    }
}

/// The types that a value of this kind may have, the plainest first. `is_any_width` is for an op that does not fix it.
pub fn types_of(kind: MachineType, is_any_width: bool) -> Vec<GoType> {
    use DType::*;
    let integers = [Int64, UInt64, Int32, UInt32, Int16, UInt16, Int8, UInt8];
    let mut dtypes: Vec<DType> = match kind {
        MachineType::Flags => return vec![GoType::Flags],
        MachineType::Mem => return vec![GoType::Mem],
        MachineType::Bool => vec![Bool],
        MachineType::Float(32) => vec![Float32],
        MachineType::Float(_) => vec![Float64],
        _ => integers.into_iter().filter(|dtype| is_any_width || dtype.bits() == kind.bits()).collect(),
    };
    dtypes.sort_by_key(|dtype| {
        (dtype.bits() != kind.bits(), dtype.is_unsigned() != matches!(kind, MachineType::Unsigned(_)))
    });
    dtypes.into_iter().map(GoType::of_dtype).collect()
}

/// How many low bits of a register a bool fills with its 0 or 1.
pub fn bool_bits(target: Target) -> u32 {
    if matches!(target, Target::Wasm | Target::Riscv64) { 64 } else { 8 }
}
