//! Why a script stops.

use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_trace::{Clash, ClashSide, Fault};

use crate::value::Value;

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub struct Error(pub Box<Failure>);

pub struct Failure {
    /// The exception that Python would raise, by which `except` catches it. Without one it is a refusal: Python might
    /// go on, but stepfold cannot, so nothing catches it.
    pub exception: Option<&'static str>,
    /// What a `raise` statement raised.
    pub raised: Option<Value>,
    pub fault: Fault,
}

/// Returns the error for something that the library does not accept: `raise!(ValueError, "The size {n} is…")`.
/// Inside an op on PyTorch's tensors, a `ValueError` becomes a `RuntimeError`.
macro_rules! raise {
    ($exception:ident, $($message:tt)*) => {
        return Err($crate::error::Error::new(stringify!($exception), format!($($message)*)))
    };
}

/// Returns the error for something that the library accepts, and stepfold does not.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::Error::refusal(format!($($message)*)))
    };
}

pub(crate) use {raise, refuse};

impl Error {
    pub fn new(exception: &'static str, message: impl Into<String>) -> Error {
        let mut error = Error::refusal(message);
        error.0.exception = Some(exception);
        error
    }

    pub fn refusal(message: impl Into<String>) -> Error {
        Diagnostic::new(message).into()
    }

    /// A `ValueError` with a picture of two shapes. Each side is a name, a shape and the axis at fault. A name such as
    /// `{0}` stands for that operand of the op, in the message too.
    pub fn clash(message: impl Into<String>, sides: [(&str, &[usize], Option<usize>); 2]) -> Error {
        let sides = sides.map(|(name, shape, axis)| ClashSide { name: name.to_owned(), shape: shape.to_vec(), axis });
        let mut error = Error::new("ValueError", message);
        error.0.fault.clash = Some(Clash { sides });
        error
    }

    /// The same error as another exception.
    pub(crate) fn raised_as(mut self, exception: &'static str) -> Error {
        self.0.exception = self.0.exception.and(Some(exception));
        self
    }

    /// Gives it a place, unless it has a more exact one already.
    pub fn or_at(mut self, span: Span) -> Error {
        self.0.fault.diagnostic.span.get_or_insert(span);
        self
    }

    pub fn message(&self) -> &str {
        &self.0.fault.diagnostic.message
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error(Box::new(Failure { exception: None, raised: None, fault: diagnostic.into() }))
    }
}
