//! What a program of either language computes, node by node.

use std::fmt;

use stepfold_exec::eval::{self, Cause};
use stepfold_ir::{Graph, Language, NodeId, Type, go};
use stepfold_tensor::{Scalar, Tensor};

pub type Results = Result<Vec<Tensor>, NoValue>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// An input is missing, or an op is one that the engine cannot run.
    Unknown(String),
    /// An op refused its operands.
    Failed(String),
}

impl fmt::Display for NoValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (NoValue::Unknown(reason) | NoValue::Failed(reason)) = self;
        f.write_str(reason)
    }
}

enum Nodes {
    Tensor(eval::Trace),
    Go(Vec<go::Words>),
}

pub struct Values {
    nodes: Nodes,
    pub results: Results,
}

impl Values {
    pub fn new(graph: &Graph, inputs: &[Option<Tensor>]) -> Values {
        if graph.language != Language::Tensor {
            let go::Trace { words, results } = go::trace(graph, inputs);
            return Values {
                nodes: Nodes::Go(words),
                results: results.map_err(|reason| NoValue::Unknown(reason.message)),
            };
        }
        let trace = eval::trace_calls(graph, inputs);
        let results = match trace.results.iter().find_map(|result| result.as_ref().err()) {
            Some(missing) if missing.cause == Cause::Failed => Err(NoValue::Failed(missing.diagnostic.message.clone())),
            Some(missing) => Err(NoValue::Unknown(missing.diagnostic.message.clone())),
            None => Ok(trace.results.iter().flatten().flat_map(eval::Value::tensors).collect()),
        };
        Values { nodes: Nodes::Tensor(trace), results }
    }

    /// One tensor for each of the node's results, or none.
    pub fn of(&self, graph: &Graph, id: NodeId) -> Vec<Tensor> {
        match &self.nodes {
            Nodes::Tensor(trace) => trace.value(id).into_iter().flatten().flat_map(eval::Value::tensors).collect(),
            Nodes::Go(words) => {
                let ty = &graph[id].ty;
                let types = if let Type::Tuple(types) = ty { &**types } else { std::slice::from_ref(ty) };
                let scalar = |(ty, word): (&Type, Option<u64>)| {
                    let dtype = go::scalar_dtype(ty)?;
                    Some(Tensor::scalar(dtype, Scalar::from_bits(word?.into(), dtype)))
                };
                types.iter().zip(words[id.0 as usize]).filter_map(scalar).collect()
            }
        }
    }

    /// [`Values::of`], within the last of these calls.
    pub fn of_call(&self, graph: &Graph, calls: &[NodeId], id: NodeId) -> Vec<Tensor> {
        let Nodes::Tensor(trace) = &self.nodes else { return self.of(graph, id) };
        trace.value_in(calls, id).into_iter().flatten().flat_map(eval::Value::tensors).collect()
    }

    /// Each way in which calls led to the node. There is none for a node of the entry function.
    pub fn calls_of(&self, id: NodeId) -> Vec<Vec<NodeId>> {
        if let Nodes::Tensor(trace) = &self.nodes { trace.calls_of(id) } else { Vec::new() }
    }

    /// Roughly the work that these took, in elements.
    pub fn cost(&self, graph: &Graph) -> usize {
        const PER_NODE: usize = 10;
        const PER_TENSOR: usize = 90;
        let tensors = (0..graph.node_count() as u32).flat_map(|id| self.of(graph, NodeId(id)));
        tensors.map(|tensor| tensor.len() + PER_TENSOR).fold(1 + PER_NODE * graph.node_count(), usize::saturating_add)
    }

    /// The processor's flags, if that is what a Go value holds.
    pub fn flags(&self, graph: &Graph, id: NodeId) -> Option<String> {
        let (Nodes::Go(words), ty @ Type::Go(go::GoType::Flags)) = (&self.nodes, &graph[id].ty) else { return None };
        go::show_value(go::Target::of(graph), ty, words[id.0 as usize], go::Radix::Decimal)
    }

    /// Why a tensor node has no value.
    pub fn lack(&self, id: NodeId) -> Option<&str> {
        let Nodes::Tensor(trace) = &self.nodes else { return None };
        Some(&trace.value(id)?.as_ref().err()?.diagnostic.message)
    }
}
