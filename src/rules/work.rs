//! What the parts of a run cost against [`stepfold_base::limits::MAX_RULE_WORK`]. A unit is about ten nanoseconds.

/// Tidying a node in a sweep, and hashing it afterwards.
pub const VISIT: u64 = 32;
/// Trying one rule in one place.
pub const ATTEMPT: u64 = 4;
/// Making a node, with its inferred type and its place in the record of steps.
pub const NEW_NODE: u64 = 1024;
/// Making an item of a list, which a step may keep.
pub const ITEM: u64 = 8;
