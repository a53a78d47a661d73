//! MLIR's operations as written, before names are resolved.

use stepfold_base::diagnostic::Span;
use stepfold_ir::Type;
use stepfold_ops::Attrs;

/// `%name`, `%name#1` where it is used, or `%name:2` where it is defined.
#[derive(Clone, Copy, Debug)]
pub struct ValueName<'t> {
    pub name: &'t str,
    /// The result's number in a use, and the number of results in a definition.
    pub number: usize,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Operation<'t> {
    /// Empty if the operation could not be parsed.
    pub name: String,
    pub name_span: Span,
    pub span: Span,
    pub results: Vec<ValueName<'t>>,
    pub operands: Vec<ValueName<'t>>,
    pub attrs: Attrs,
    /// Attributes as they were written, for ops that stay opaque.
    pub attr_texts: Vec<(String, &'t str)>,
    pub regions: Vec<Region<'t>>,
    /// Empty where the syntax does not state them.
    pub operand_types: Vec<Type>,
    pub result_types: Vec<Type>,
}

#[derive(Debug, Default)]
pub struct Region<'t> {
    pub params: Vec<Param<'t>>,
    pub operations: Vec<Operation<'t>>,
    /// The closing brace.
    pub end: Span,
}

#[derive(Clone, Debug)]
pub struct Param<'t> {
    pub value: ValueName<'t>,
    pub ty: Type,
    /// What the Python function called it, if the text tells.
    pub label: Option<String>,
}
