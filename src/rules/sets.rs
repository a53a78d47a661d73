//! The built-in rule sets. Their text is in `static/rules`.

use super::{RuleSet, parse};
use stepfold_base::diagnostic::{Diagnostic, did_you_mean, listed};
use stepfold_ir::Language;
use stepfold_ir::go::Target;

#[derive(Debug)]
pub struct BuiltIn {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    pub language: Language,
    pub text: &'static str,
}

/// The files named after the summary are parts that several sets end with.
macro_rules! set {
    ($name:literal, $language:expr, $summary:literal $(, $shared:literal)*) => {
        BuiltIn {
            name: $name,
            summary: $summary,
            language: $language,
            text: concat!(
                include_str!(concat!("../../static/rules/", $name, ".rules")),
                $(include_str!(concat!("../../static/rules/", $shared, ".rules")),)*
            ),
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
    set!("go-simplify", Language::Go(Target::Generic), "Simplifies Go's integer and float ops."),
    set!("go-wasm", Language::Go(Target::Wasm), "Lowers Go's integer and float ops to WebAssembly.", "go-no-flags", "go-core"),
    set!("go-riscv64", Language::Go(Target::Riscv64), "Lowers Go's integer and float ops to RISC-V.", "go-no-flags", "go-core"),
    set!("go-loong64", Language::Go(Target::Loong64), "Lowers Go's integer and float ops to LoongArch.", "go-no-flags", "go-core"),
    set!("go-s390x", Language::Go(Target::S390x), "Lowers Go's integer and float ops to IBM Z.", "go-core"),
    set!("go-amd64", Language::Go(Target::Amd64), "Lowers Go's integer and float ops to x86-64.", "go-core"),
    set!("go-arm64", Language::Go(Target::Arm64), "Lowers Go's integer and float ops to AArch64.", "go-core"),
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
