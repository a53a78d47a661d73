//! A node: one op and the one value that it defines.

use std::fmt;
use std::rc::Rc;

use super::{BlockId, Custom, Effect, Precondition};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_ops::Attrs;
use stepfold_tensor::TensorType;

pub type Name = Rc<str>;

/// A node's place in its graph. Ids are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

/// The ops that give a graph its structure. A tensor program's text shows none of them.
pub mod structural {
    /// The same value as its argument. A rule whose result is a variable leaves one behind.
    pub const COPY: &str = "Copy";
    /// A node that was removed.
    pub const INVALID: &str = "Invalid";
    /// Argument number `aux_int` of a tensor function or region.
    pub const PARAMETER: &str = "Parameter";
    /// Result number `aux_int` of a tensor op that has several.
    pub const RESULT: &str = "Result";
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Tensor(TensorType),
    /// A type of the program's own language, if that is not the language of tensors.
    Custom(Custom),
    /// The results of an op that has none or several.
    Tuple(Rc<[Type]>),
    /// A type that the engine cannot compute with, as it was written.
    Opaque(Name),
    /// Not declared, and not inferred.
    Unknown,
}

impl Type {
    pub fn as_tensor(&self) -> Option<&TensorType> {
        if let Type::Tensor(tensor) = self { Some(tensor) } else { None }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Tensor(ty) => ty.fmt(f),
            Type::Custom(ty) => ty.fmt(f),
            Type::Tuple(parts) => f.write_str(&parts.iter().map(Type::to_string).collect::<Vec<_>>().join(",")),
            Type::Opaque(text) => f.write_str(text),
            Type::Unknown => f.write_str("?"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// With its dialect in a tensor program, as in `tf.Max`.
    pub op: Name,
    pub ty: Type,
    pub args: Vec<NodeId>,
    pub attrs: Attrs,
    pub aux_int: i64,
    pub aux: Option<Custom>,
    /// The bodies of an op such as `stablehlo.reduce`, each one block.
    pub regions: Vec<BlockId>,
    /// Control edges. They order evaluation and carry no value.
    pub after: Vec<NodeId>,
    /// Present if a tensor op does more than compute its results. It then stays, and runs, though nothing reads it.
    pub effect: Option<Effect>,
    /// Set where the op means what the source says only for some operands.
    pub precondition: Option<Precondition>,
    /// What the source calls the value, without a `%`.
    pub name: Option<Name>,
    /// What a model calls the op itself, as opposed to its value.
    pub op_name: Option<Name>,
    /// The modules of a model that the op is in, and last its own name, with `/` between: `/layer1/conv1/Conv`.
    pub scope: Option<Name>,
    /// Where the source defines the node, or the node that it was rewritten from.
    pub span: Option<Span>,
    /// The line of source code that a compiler made the value from, or 0.
    pub line: u32,
}

impl Node {
    pub fn new(op: impl Into<Name>, ty: Type, args: Vec<NodeId>) -> Node {
        Node {
            op: op.into(),
            ty,
            args,
            attrs: Attrs::new(),
            aux_int: 0,
            aux: None,
            regions: Vec::new(),
            after: Vec::new(),
            effect: None,
            precondition: None,
            name: None,
            op_name: None,
            scope: None,
            span: None,
            line: 0,
        }
    }

    /// Puts a problem at this node: at its place in a text, or else under the name that its model has for it.
    pub fn place(&self, problem: Diagnostic) -> Diagnostic {
        match self.op_name.as_ref().filter(|_| self.span.is_none()) {
            Some(name) => Diagnostic { message: format!("In {name}: {problem}"), ..problem },
            None => problem.or_at(self.span),
        }
    }

    pub fn is(&self, op: &str) -> bool {
        &*self.op == op
    }
}
