//! Go's targets: which one a rule file is for, and one function lowered for each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Effect, Radix, RuleKey, SetSource};
use crate::Call;

/// What the names of rule files, such as `AMD64.rules`, say of their targets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdentifyTargets {
    pub files: Vec<String>,
}

impl Call for IdentifyTargets {
    const NAME: &str = "rule_targets";
    type Reply = Targets;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Targets {
    /// Every target that stepfold knows.
    pub known: Vec<String>,
    /// By file name. A name that mentions no target is left out.
    pub of_file: BTreeMap<String, String>,
    /// The files for a machine that Go has and stepfold lacks.
    pub unsupported: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LowerForAll {
    pub session: String,
    pub radix: Radix,
    /// Rule files such as `AMD64.rules`, for the targets that the session has no set for. A built-in set serves the rest.
    pub files: Vec<SetSource>,
    pub off: Vec<RuleKey>,
}

impl Call for LowerForAll {
    const NAME: &str = "rewrite_targets";
    type Reply = Lowerings;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lowerings {
    pub targets: Vec<Lowering>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lowering {
    pub target: String,
    pub sets: Vec<String>,
    pub steps: usize,
    pub blocks: Vec<LoweredBlock>,
    /// How many lines were left out for lack of room.
    pub omitted: usize,
    pub value: Option<String>,
    pub effect: Effect,
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoweredBlock {
    /// Such as `b3: ← b1 b2`. Absent in a function of one block.
    pub label: Option<String>,
    /// Its values, and then how it ends.
    pub lines: Vec<LoweredLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoweredLine {
    /// Absent for a block's ending.
    pub name: Option<String>,
    pub op: String,
    pub operands: String,
}
