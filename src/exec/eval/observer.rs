//! How a caller watches a run, or computes its ops itself.

use std::rc::Rc;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::InProgram;
use stepfold_ir::{Node, NodeId};
use stepfold_ops::primitive::{Builder, ValueId};
use stepfold_ops::{Bodies, Conventions, OpDef};
use stepfold_tensor::Tensor;

use super::Outcome;
use crate::shapes::stated_results;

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

/// An op that is about to run, with its operands.
pub struct Operation<'a> {
    pub id: NodeId,
    /// What `id` holds, or what stands in for it: a custom call or a collective runs as other ops.
    pub node: &'a Node,
    pub op: &'static OpDef,
    pub path: &'a CallPath,
    pub operands: &'a [Tensor],
    pub conventions: Conventions,
    pub(super) bodies: &'a mut dyn Bodies,
}

impl Operation<'_> {
    pub fn run(&mut self) -> Result<Vec<Tensor>, Diagnostic> {
        self.run_on(self.operands)
    }

    /// Runs the op on other operands than its own.
    pub fn run_on(&mut self, operands: &[Tensor]) -> Result<Vec<Tensor>, Diagnostic> {
        self.op.evaluate(operands, &self.node.attrs, &stated_results(&self.node.ty), self.bodies, self.conventions)
    }

    /// Runs the op as primitives, which go into `builder`. `ids` are what that calls the operands. It must compute
    /// what it is given, and tell the values through [`Builder::known`].
    pub fn lower(&mut self, builder: &mut dyn Builder, ids: &[ValueId]) -> Result<Vec<ValueId>, Diagnostic> {
        let inputs: Vec<_> = ids.iter().copied().zip(self.operands.iter().cloned()).collect();
        let declared = stated_results(&self.node.ty);
        self.op.evaluate_into(builder, &inputs, &self.node.attrs, &declared, self.bodies, self.conventions)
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
