//! The built-in rule sets for Go. Their text is in `static/rules`.

use crate::Target;
use stepfold_rules::{BuiltIn, built_in_set};

#[rustfmt::skip]
pub static BUILT_IN: &[BuiltIn] = &[
    built_in_set!("go-simplify", Target::Generic, "Simplifies Go's integer and float ops."),
    built_in_set!("go-wasm", Target::Wasm, "Lowers Go's integer and float ops to WebAssembly.", "go-no-flags", "go-core"),
    built_in_set!("go-riscv64", Target::Riscv64, "Lowers Go's integer and float ops to RISC-V.", "go-no-flags", "go-core"),
    built_in_set!("go-loong64", Target::Loong64, "Lowers Go's integer and float ops to LoongArch.", "go-no-flags", "go-core"),
    built_in_set!("go-s390x", Target::S390x, "Lowers Go's integer and float ops to IBM Z.", "go-core"),
    built_in_set!("go-amd64", Target::Amd64, "Lowers Go's integer and float ops to x86-64.", "go-core"),
    built_in_set!("go-arm64", Target::Arm64, "Lowers Go's integer and float ops to AArch64.", "go-core"),
];
