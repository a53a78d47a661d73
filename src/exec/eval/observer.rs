//! How a caller watches a run, or computes its ops itself.

use std::rc::Rc;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::DialectOp;
use stepfold_ir::{Node, NodeId};
use stepfold_ops::Conventions;
use stepfold_tensor::Tensor;

use super::Outcome;

/// One entry into a body: of a function, a branch or a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// The node that runs the body.
    pub node: NodeId,
    /// The round of a loop or a scan, from 0, or the device of a `shard_map`. It is 0 for any other call.
    pub iteration: usize,
}

/// The calls that are under way, the outermost first. It is empty in the entry function.
pub type CallPath = Rc<[Call]>;

pub(super) type Kernel<'a> = dyn FnMut(&[Tensor]) -> Result<Vec<Tensor>, Diagnostic> + 'a;

/// An op that is about to run, with its operands.
pub struct Operation<'a> {
    pub id: NodeId,
    /// What `id` holds, or what stands in for it: a custom call or a collective runs as other ops.
    pub node: &'a Node,
    pub op: &'static DialectOp,
    pub path: &'a CallPath,
    pub operands: &'a [Tensor],
    pub conventions: Conventions,
    pub(super) kernel: &'a mut Kernel<'a>,
}

impl Operation<'_> {
    pub fn run(&mut self) -> Result<Vec<Tensor>, Diagnostic> {
        (self.kernel)(self.operands)
    }

    /// Runs the op on other operands than its own.
    pub fn run_on(&mut self, operands: &[Tensor]) -> Result<Vec<Tensor>, Diagnostic> {
        (self.kernel)(operands)
    }
}

/// Hears of each node as it runs, but not of those in a body that an op calls on single elements, such as a reducer.
pub trait Observer {
    /// Gives the results of an op that computes. Calls, loops, branches and tuples only hand values on.
    fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        operation.run()
    }

    /// Hears the value of every node and parameter, except within a `shard_map`, where each device has only a part.
    fn record(&mut self, _path: &CallPath, _id: NodeId, _outcome: &Outcome) {}
}

/// For a run that nobody watches.
impl Observer for () {}
