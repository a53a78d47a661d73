//! The machines that Go's rules lower to.

use std::fmt;

use super::GoType;
use stepfold_ir::{Graph, Language, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// No machine: only the ops that every target shares.
    Generic,
    Wasm,
    Riscv64,
    Loong64,
    S390x,
    Amd64,
    Arm64,
}

impl Target {
    pub const ALL: [Target; 7] =
        [Target::Generic, Target::Wasm, Target::Riscv64, Target::Loong64, Target::S390x, Target::Amd64, Target::Arm64];

    /// The target of a Go program. Any other has no machine ops.
    pub fn of(graph: &Graph) -> Target {
        Target::of_language(graph.language).unwrap_or(Target::Generic)
    }

    /// `None` for a language that is not Go.
    pub fn of_language(language: &dyn Language) -> Option<Target> {
        language.downcast().copied()
    }

    /// This target in the form that a graph or a rule set holds.
    pub fn language(self) -> &'static Target {
        &Target::ALL[self as usize]
    }

    /// As Go spells it in the name of a rule file.
    pub fn name(self) -> &'static str {
        match self {
            Target::Generic => "generic",
            Target::Wasm => "Wasm",
            Target::Riscv64 => "RISCV64",
            Target::Loong64 => "LOONG64",
            Target::S390x => "S390X",
            Target::Amd64 => "AMD64",
            Target::Arm64 => "ARM64",
        }
    }

    /// The machine of a rule file such as `_gen/ARM.rules` or `PPC64latelower.rules`, if Go has it and stepfold does not.
    pub fn unsupported_in_file_name(path: &str) -> Option<&'static str> {
        let stem = path.rsplit(['/', '\\']).next()?.strip_suffix(".rules")?;
        let machine = stem.trim_end_matches("latelower").trim_end_matches("splitload");
        ["386", "ARM", "MIPS", "MIPS64", "PPC64"].into_iter().find(|&name| name == machine)
    }

    /// Ignores case, so that a `GOARCH` serves too.
    pub(crate) fn from_name(name: &str) -> Option<Target> {
        Target::ALL.into_iter().find(|target| target.name().eq_ignore_ascii_case(name))
    }

    /// The target that a name such as `_gen/AMD64.rules`, `ARM64latelower.rules` or `go-wasm` mentions.
    pub fn from_file_name(path: &str) -> Option<Target> {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path).to_ascii_lowercase();
        Target::ALL.into_iter().rev().find(|target| file.contains(&target.name().to_ascii_lowercase()))
    }
}

impl Language for Target {
    fn name(&self) -> &'static str {
        Target::name(*self)
    }

    fn has_basic_blocks(&self) -> bool {
        true
    }

    fn shows_copies(&self) -> bool {
        true
    }

    /// As in the compiler's rewrite loop.
    fn is_removable(&self, node: &Node) -> bool {
        !matches!(GoType::of(&node.ty), Some(GoType::Mem | GoType::Void))
            && !self.op(&node.op).is_some_and(|op| op.nil_check || op.side_effects)
    }

    /// The compiler does not, and its rules see the counts of uses that this leaves.
    fn removes_dead_code_at_once(&self) -> bool {
        false
    }

    fn lowers_to(&self, other: &dyn Language) -> bool {
        *self == Target::Generic && Target::of_language(other).is_some()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
