//! Targets, types and aux values of Go's SSA.

use std::rc::Rc;

use crate::ir::{Name, Type};
use crate::tensor::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Generic,
    Wasm,
    Riscv64,
    Loong64,
    S390x,
    Amd64,
    Arm64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GoType {
    /// A predeclared scalar under its Go name: `int` and `int64` differ only in that.
    Scalar {
        name: &'static str,
        dtype: DType,
    },
    Pointer(Rc<GoType>),
    Mem,
    Flags,
    Void,
    /// Any other type, as a dump prints it.
    Named(Name),
}

/// What a value or a block holds in braces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Aux {
    Sym(Name),
    Call(Name),
    String(Name),
    Type(Type),
    S390xCondition(u8),
    S390xRotation { start: u8, end: u8, amount: u8 },
}
