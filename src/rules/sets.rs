//! The built-in rule sets. Their text is in `static/rules`.

use super::{RuleSet, parse};
use crate::diagnostic::{Diagnostic, did_you_mean, listed};
use crate::ir::Language;

#[derive(Debug)]
pub struct BuiltIn {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    pub language: Language,
    pub text: &'static str,
}

macro_rules! set {
    ($name:literal, $language:expr, $summary:literal) => {
        BuiltIn {
            name: $name,
            summary: $summary,
            language: $language,
            text: include_str!(concat!("../../static/rules/", $name, ".rules")),
        }
    };
}

#[rustfmt::skip]
pub static BUILT_IN: &[BuiltIn] = &[
    set!("simplify", Language::Tensor, "Algebraic identities and constant folding."),
    set!("tf-to-hlo", Language::Tensor, "Lowers TensorFlow's ops to StableHLO."),
    set!("hlo-to-tf", Language::Tensor, "Recognises TensorFlow's ops in StableHLO."),
    set!("tf-to-tfl", Language::Tensor, "Converts TensorFlow's ops to TensorFlow Lite's."),
    set!("expand-lgamma", Language::Tensor, "Spells out Lgamma by its reflection formula."),
];

impl BuiltIn {
    /// A test holds every built-in set to parsing without a problem.
    pub fn rules(&self) -> RuleSet {
        parse(self.name, self.text, self.language).0
    }
}

pub fn built_in(name: &str) -> Result<&'static BuiltIn, Diagnostic> {
    BUILT_IN.iter().find(|set| set.name == name).ok_or_else(|| {
        let names = || BUILT_IN.iter().map(|set| set.name);
        let hint = did_you_mean(name, names());
        let hint = if hint.is_empty() { format!(" Choose {}.", listed(names(), "or")) } else { hint };
        Diagnostic::new(format!("There is no built-in rule set named {name:?}.{hint}"))
    })
}
