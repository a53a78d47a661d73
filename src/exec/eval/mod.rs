//! Running a tensor program. A node without a value stops only what depends on it.
//!
//! An [`Executor`] follows a plan one node at a time, and holds only the values that are still needed. Whatever else
//! a caller wants of a run comes from an [`Observer`]: a [`Trace`], a [`ValueStore`] and [`Margins`] are each made by one.

mod apply;
mod control;
mod counted_loop;
mod devices;
mod executor;
mod inputs;
mod margins;
mod memo;
mod observer;
mod plan;
mod replay;
mod scalar_body;
mod scan;
mod sharding;
mod store;
#[cfg(test)]
mod tests;
mod trace;
mod value;

pub(crate) use control::{chosen_body, truth};
pub(crate) use devices::{Collective, shardings};
pub(crate) use executor::{Executor, node_given};
pub use executor::{arguments, node_among};
pub use inputs::{check_named_axes, entry_block, inputs, parameters, placed, traced_inputs};
pub use margins::{Margins, Precision, Propagation, RoundedConstant};
pub(crate) use observer::CallPath;
pub use observer::{Call, Observer, Operation};
pub(crate) use scan::without_slices;
pub(crate) use sharding::{Sharding, part_layout};
pub use store::{ValueStore, Visit};
pub use trace::{Trace, trace, trace_within};
pub use value::{Cause, Missing, Outcome, Value, outputs};

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Graph, Node};
use stepfold_ops::Conventions;
use stepfold_tensor::Tensor;

/// Runs the entry function to its results, on a tensor for each of its [`inputs`].
pub fn run(graph: &Graph, inputs: &[Tensor]) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
    run_under(graph, inputs, Conventions::default())
}

/// [`run`], with each op following these conventions.
pub fn run_under(graph: &Graph, inputs: &[Tensor], conventions: Conventions) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
    outputs(&execute(graph, &inputs::placed(graph, inputs)?, conventions, &mut ()))
}

/// Runs all of the entry function that the given inputs allow. See [`Executor::new`] and [`Executor::finish`].
pub fn execute(
    graph: &Graph,
    inputs: &[Option<Tensor>],
    conventions: Conventions,
    observer: &mut dyn Observer,
) -> Vec<Outcome> {
    Executor::new(graph, inputs, conventions).finish(graph, observer)
}

/// The results of one node, which need not be in the graph, from the values of its arguments.
pub fn node(graph: &Graph, node: &Node, operands: &[Tensor]) -> Result<Vec<Tensor>, Diagnostic> {
    match executor::run_alone(graph, node, operands.iter().cloned().map(Value::Tensor).collect()) {
        Ok(value) => Ok(value.tensors()),
        Err(fault) => Err(fault.into_diagnostic().or_at(node.span)),
    }
}
