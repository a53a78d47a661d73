//! The machines that Go's rules lower to.

use std::fmt;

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
    pub fn from_name(name: &str) -> Option<Target> {
        Target::ALL.into_iter().find(|target| target.name().eq_ignore_ascii_case(name))
    }

    /// The target that a name such as `_gen/AMD64.rules`, `ARM64latelower.rules` or `go-wasm` mentions.
    pub fn from_file_name(path: &str) -> Option<Target> {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path).to_ascii_lowercase();
        Target::ALL.into_iter().rev().find(|target| file.contains(&target.name().to_ascii_lowercase()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
