//! Why an op refuses its arguments.

use std::fmt;

use stepfold_base::diagnostic::Diagnostic;

/// The field that should show an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    Op,
    /// By position, with list inputs flattened.
    Input(usize),
    Attr(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpError {
    pub blame: Blame,
    pub message: String,
}

pub type OpResult<T> = Result<T, OpError>;

impl OpError {
    pub fn input(position: usize, message: impl Into<String>) -> Self {
        OpError { blame: Blame::Input(position), message: message.into() }
    }

    pub fn attr(name: &'static str, message: impl Into<String>) -> Self {
        OpError { blame: Blame::Attr(name), message: message.into() }
    }
}

impl From<Diagnostic> for OpError {
    fn from(diagnostic: Diagnostic) -> Self {
        OpError { blame: Blame::Op, message: diagnostic.message }
    }
}

impl From<OpError> for Diagnostic {
    fn from(error: OpError) -> Self {
        Diagnostic::new(error.message)
    }
}

impl fmt::Display for OpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for OpError {}
