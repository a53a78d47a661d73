//! The built-in rule sets for Go's functions.

use std::sync::LazyLock;

use crate::Target;
use stepfold_rules::{BuiltIn, RuleLanguage, built_in_for};

pub static BUILT_IN: LazyLock<Vec<BuiltIn>> =
    LazyLock::new(|| built_in_for(&Target::ALL.map(|target| target.language() as &dyn RuleLanguage)));
