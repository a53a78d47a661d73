//! What a program of either language computes, node by node.

use std::collections::BTreeSet;

use super::view::numbers::Previews;
use stepfold_base::limits::MAX_KEPT_BYTES;
use stepfold_check::effects::{Evaluated, NoValue, Results};
use stepfold_exec::eval::{self, Cause, ValueStore, Visit};
use stepfold_go as go;
use stepfold_ir::{Graph, NodeId, Type};
use stepfold_tensor::{Margin, Scalar, Tensor};

enum Nodes {
    Tensor(Box<ValueStore>),
    Go(Vec<go::Words>),
}

pub struct Values {
    nodes: Nodes,
    pub results: Results,
}

impl Values {
    /// What `earlier` has computed, for another step of the same run, is not computed again.
    pub fn new(graph: &Graph, inputs: &[Option<Tensor>], earlier: Option<&Values>) -> Values {
        if !graph.language.is_tensor() {
            let go::Trace { words, results } = go::trace(graph, inputs);
            return Values {
                nodes: Nodes::Go(words),
                results: results.map_err(|reason| NoValue::Unknown(reason.message)),
            };
        }
        let store = ValueStore::new(graph, inputs, earlier.and_then(Values::store), MAX_KEPT_BYTES);
        let results = match store.results.iter().find_map(|result| result.as_ref().err()) {
            Some(missing) if missing.cause == Cause::Failed => Err(NoValue::Failed(missing.diagnostic.message.clone())),
            Some(missing) => Err(NoValue::Unknown(missing.diagnostic.message.clone())),
            None => Ok(store.results.iter().flatten().flat_map(eval::Value::tensors).collect()),
        };
        Values { nodes: Nodes::Tensor(Box::new(store)), results }
    }

    fn store(&self) -> Option<&ValueStore> {
        if let Nodes::Tensor(store) = &self.nodes { Some(store) } else { None }
    }

    /// One tensor for each of the node's results, or none.
    pub fn of(&self, graph: &Graph, id: NodeId) -> Vec<Tensor> {
        match &self.nodes {
            Nodes::Tensor(store) => tensors_at(store, graph, store.visits(id).last()),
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
        let Some(store) = self.store().filter(|_| !calls.is_empty()) else { return self.of(graph, id) };
        tensors_at(store, graph, store.visits(id).iter().rfind(|visit| callers(graph, visit) == calls))
    }

    /// Each way in which calls led to the node, in the order of the text. There is none in the entry function.
    pub fn calls_of(&self, graph: &Graph, id: NodeId) -> Vec<Vec<NodeId>> {
        let visits = self.store().into_iter().flat_map(|store| store.visits(id));
        let ways: BTreeSet<_> = visits.map(|visit| callers(graph, visit)).filter(|calls| !calls.is_empty()).collect();
        ways.into_iter().collect()
    }

    /// The processor's flags, if that is what a Go value holds.
    pub fn flags(&self, graph: &Graph, id: NodeId) -> Option<String> {
        let Nodes::Go(words) = &self.nodes else { return None };
        go::show_flags(go::Target::of(graph), &graph[id].ty, words[id.0 as usize])
    }

    /// Why a tensor node has no value.
    pub fn lack(&self, graph: &Graph, id: NodeId) -> Option<String> {
        let store = self.store()?;
        Some(store.value(graph, store.visits(id).last()?)?.err()?.diagnostic.message.clone())
    }
}

impl Evaluated for Values {
    type Preview = Previews;

    fn evaluate(graph: &Graph, inputs: &[Option<Tensor>], earlier: Option<&Values>) -> Values {
        Values::new(graph, inputs, earlier)
    }

    fn results(&self) -> &Results {
        &self.results
    }

    fn margins(&self, graph: &Graph) -> Vec<Margin> {
        self.store().map(|store| store.margins(graph)).unwrap_or_default()
    }

    fn cost(&self, graph: &Graph) -> u64 {
        const PER_NODE: u64 = 10;
        const PER_GO_VALUE: u64 = 90;
        let nodes = graph.node_count() as u64;
        1 + PER_NODE * nodes + self.store().map_or(PER_GO_VALUE * nodes, ValueStore::work)
    }

    fn preview(results: &[Tensor]) -> Previews {
        Previews::of(results)
    }
}

fn tensors_at(store: &ValueStore, graph: &Graph, visit: Option<&Visit>) -> Vec<Tensor> {
    visit.and_then(|visit| store.value(graph, visit)?.ok()).map(|value| value.tensors()).unwrap_or_default()
}

/// The nodes on the way to a visit that call functions. Those that enter their own regions are left out.
fn callers(graph: &Graph, visit: &Visit) -> Vec<NodeId> {
    visit.path.iter().map(|call| call.node).filter(|&node| !stepfold_ir::callees(&graph[node]).is_empty()).collect()
}
