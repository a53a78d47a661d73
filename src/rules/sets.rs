//! The built-in rule sets for tensor programs. Their text is in `static/rules`.

use super::{RuleLanguage, RuleSet, parse};
use stepfold_ir::Tensors;

#[derive(Debug)]
pub struct BuiltIn {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    pub language: &'static dyn RuleLanguage,
    pub text: &'static str,
}

impl BuiltIn {
    /// A test holds every built-in set to parsing without a problem.
    pub fn rules(&self) -> RuleSet {
        parse(self.name, self.text, self.language).0
    }
}

/// The [`BuiltIn`] whose text is `static/rules/NAME.rules`. The files named after the summary are parts that several
/// sets end with.
#[macro_export]
macro_rules! built_in_set {
    ($name:literal, $language:expr, $summary:literal $(, $shared:literal)*) => {
        $crate::BuiltIn {
            name: $name,
            summary: $summary,
            language: &$language,
            text: concat!(
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../static/rules/", $name, ".rules")),
                $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../static/rules/", $shared, ".rules")),)*
            ),
        }
    };
}

pub static BUILT_IN: &[BuiltIn] = &[
    built_in_set!("simplify", Tensors, "Algebraic identities and constant folding."),
    built_in_set!("tf-to-hlo", Tensors, "Lowers TensorFlow's ops to StableHLO."),
    built_in_set!("hlo-to-tf", Tensors, "Recognises TensorFlow's ops in StableHLO."),
    built_in_set!("tf-to-tfl", Tensors, "Converts TensorFlow's ops to TensorFlow Lite's."),
    built_in_set!("expand-lgamma", Tensors, "Spells out Lgamma by its reflection formula."),
];
