//! What a node gives, or why it gives nothing.

use std::rc::Rc;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::NodeId;
use stepfold_tensor::Tensor;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Tensor(Tensor),
    /// The results of an op that has none or several, or a value of tuple type.
    Tuple(Rc<[Value]>),
}

impl Value {
    /// A token orders effects, and holds nothing.
    pub(super) fn token() -> Value {
        Value::Tuple(Rc::new([]))
    }

    pub fn as_tensor(&self) -> Option<&Tensor> {
        if let Value::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    /// Every tensor in the value, in order.
    pub fn tensors(&self) -> Vec<Tensor> {
        match self {
            Value::Tensor(tensor) => vec![tensor.clone()],
            Value::Tuple(values) => values.iter().flat_map(Value::tensors).collect(),
        }
    }
}

/// Why a node has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing {
    /// Where the trouble began: the node itself, or one that it depends on.
    pub node: NodeId,
    pub cause: Cause,
    pub diagnostic: Rc<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The input with this number is not given or does not fit.
    Input(usize),
    /// An op or a type that stepfold does not know.
    Opaque,
    /// The op refused its operands, or passed a limit.
    Failed,
}

pub type Outcome = Result<Value, Missing>;

/// The results with tuples flattened, or each distinct reason why one is missing.
pub fn outputs(results: &[Outcome]) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
    let mut missing: Vec<&Missing> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    if missing.is_empty() {
        return Ok(results.iter().flatten().flat_map(Value::tensors).collect());
    }
    missing.sort_by_key(|missing| missing.node);
    missing.dedup_by_key(|missing| missing.node);
    Err(missing.into_iter().map(|missing| Diagnostic::clone(&missing.diagnostic)).collect())
}

/// Why the node in hand has no value.
pub(super) enum Fault {
    Here(Cause, Diagnostic),
    Inherited(Missing),
}

impl Fault {
    pub(crate) fn into_diagnostic(self) -> Diagnostic {
        match self {
            Fault::Here(_, diagnostic) => diagnostic,
            Fault::Inherited(missing) => Rc::unwrap_or_clone(missing.diagnostic),
        }
    }
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Fault {
        Fault::Here(Cause::Failed, diagnostic)
    }
}
