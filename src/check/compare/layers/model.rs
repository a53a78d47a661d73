//! One side of a comparison: a program with its calls spelt out, and runs of it that advance node by node.

use std::collections::{HashMap, HashSet};

use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::autodiff::{Origins, flattened_with_origins};
use stepfold_exec::eval::{self, Observer, Outcome};
use stepfold_ir::{Graph, Node, NodeId, dependencies, live_nodes, structural};
use stepfold_ops::Class;
use stepfold_tensor::{DType, Tensor};

use super::scale::{self, Scale};

/// A run keeps a value of up to this many bytes after its last use, for the margins of small layers.
const SMALL_BYTES: usize = 1 << 14;

pub struct Model {
    pub graph: Graph,
    origins: Origins,
    /// The inputs, and then every live node after what it needs.
    pub order: Vec<NodeId>,
    facts: HashMap<NodeId, Facts>,
    pub inputs: Vec<NodeId>,
    pub results: Vec<NodeId>,
}

#[derive(Default)]
pub struct Facts {
    /// In the order.
    pub place: usize,
    pub needs: Vec<NodeId>,
    pub readers: Vec<NodeId>,
    /// Whether it depends on an input. In a program without one, whatever is computed counts.
    pub is_variable: bool,
    pub scale: Option<Scale>,
}

/// The nodes that lead from some values to another.
#[derive(Default)]
pub struct Segment {
    /// In order.
    pub nodes: Vec<NodeId>,
    pub leaves: Vec<NodeId>,
}

/// Whether an op of this name, in any dialect, holds a matrix product or a convolution.
pub fn is_product(op: &str) -> bool {
    let name = op.to_lowercase();
    let words = ["matmul", "gemm", "dot", "einsum", "fully_connected", "attention", "lstm", "gru", "rnn"];
    words.iter().any(|word| name.contains(word)) || name.contains("conv") && !name.contains("convert")
}

impl Model {
    pub fn new(program: &Graph) -> Result<Model, Diagnostic> {
        let (graph, origins) = flattened_with_origins(program)?;
        let block = eval::entry_block(&graph).ok_or_else(|| Diagnostic::new("The program has no function to run."))?;
        let inputs = eval::traced_inputs(&graph);
        let order = [eval::parameters(&graph), &live_nodes(&graph, block)].concat();
        let results = graph[block].controls.clone();
        let mut model = Model { graph, origins, order, facts: HashMap::new(), inputs, results };
        for (place, &id) in model.order.iter().enumerate() {
            let needs = dependencies(&model.graph, id);
            let is_variable = match &needs[..] {
                _ if model.inputs.contains(&id) => true,
                [_, ..] if model.inputs.is_empty() => true,
                needs => needs.iter().any(|need| model.facts.get(need).is_some_and(|facts| facts.is_variable)),
            };
            needs.iter().for_each(|&need| model.facts.entry(need).or_default().readers.push(id));
            let scale = scale::of(&model, id);
            model.facts.insert(id, Facts { place, needs, readers: Vec::new(), is_variable, scale });
        }
        Ok(model)
    }

    pub fn facts(&self, id: NodeId) -> &Facts {
        &self.facts[&id]
    }

    /// The node of the program as it was given.
    pub fn origin(&self, id: NodeId) -> NodeId {
        self.origins.get(&id).and_then(|origins| origins.first().copied()).unwrap_or(id)
    }

    /// A value that a function returns goes by the name of the call.
    pub fn name(&self, id: NodeId) -> Option<&str> {
        let origins = self.origins.get(&id).into_iter().flatten().rev();
        [&id].into_iter().chain(origins).find_map(|&id| self.graph[id].name.as_deref()).filter(|name| !name.is_empty())
    }

    /// The op that computes the value, which may be one of several results.
    pub fn op(&self, id: NodeId) -> &Node {
        let node = &self.graph[id];
        if node.is(structural::RESULT) { &self.graph[node.args[0]] } else { node }
    }

    /// That op's name without its dialect.
    pub fn op_name(&self, id: NodeId) -> &str {
        self.op(id).op.rsplit('.').next().unwrap_or_default()
    }

    pub fn variable_operands(&self, id: NodeId) -> Vec<NodeId> {
        self.op(id).args.iter().copied().filter(|&arg| self.facts(arg).is_variable).collect()
    }

    pub fn only_moves(&self, id: NodeId) -> bool {
        stepfold_dialects::find(&self.op(id).op).is_some_and(|op| op.class == Class::Layout)
    }

    /// The value as the numbers that it stands for.
    pub fn real(&self, id: NodeId, value: &Tensor) -> Result<Tensor, Diagnostic> {
        self.facts(id).scale.as_ref().map_or_else(|| Ok(value.clone()), |scale| scale.real(value))
    }

    /// The reverse of [`Model::real`].
    pub fn stored(&self, id: NodeId, real: &Tensor, dtype: DType) -> Result<Tensor, Diagnostic> {
        match &self.facts(id).scale {
            Some(scale) if real.dtype().is_float() && dtype.is_integer() => scale.stored(real, dtype),
            _ => real.cast(dtype),
        }
    }

    /// All that `root` needs, back to inputs and to the nodes that are `is_leaf`.
    pub fn segment(&self, root: NodeId, is_leaf: &dyn Fn(NodeId) -> bool) -> Segment {
        let mut segment = Segment::default();
        let mut seen = HashSet::new();
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            if self.inputs.contains(&id) || id != root && is_leaf(id) {
                segment.leaves.push(id);
            } else {
                segment.nodes.push(id);
                pending.extend(&self.facts(id).needs);
            }
        }
        segment.nodes.sort_by_key(|&id| self.facts(id).place);
        segment.leaves.sort_by_key(|&id| self.facts(id).place);
        segment
    }
}

/// A run that its owner drives. It holds only what later nodes read, what is small, and what it is told to hold.
pub struct Walk<'m> {
    pub model: &'m Model,
    pub values: HashMap<NodeId, Outcome>,
    /// How many more times each value is wanted.
    wanted: HashMap<NodeId, usize>,
    /// The place of the node that runs next.
    pub next: usize,
}

impl<'m> Walk<'m> {
    pub fn new(model: &'m Model, inputs: &[Option<Tensor>]) -> Walk<'m> {
        let wanted = model.order.iter().map(|&id| (id, model.facts(id).readers.len())).collect();
        let mut walk = Walk { model, values: eval::arguments(&model.graph, inputs), wanted, next: 0 };
        model.results.iter().for_each(|&id| walk.hold(id));
        walk
    }

    pub fn hold(&mut self, id: NodeId) {
        *self.wanted.entry(id).or_default() += 1;
    }

    pub fn release(&mut self, id: NodeId) {
        let wanted = self.wanted.entry(id).or_default();
        *wanted = wanted.saturating_sub(1);
        let is_small = |x: &Tensor| x.allocation().bytes <= SMALL_BYTES;
        if *wanted == 0 && !self.values.get(&id).into_iter().flatten().flat_map(|it| it.tensors()).all(|x| is_small(&x))
        {
            self.values.remove(&id);
        }
    }

    pub fn tensor(&self, id: NodeId) -> Option<&Tensor> {
        self.values.get(&id)?.as_ref().ok()?.as_tensor()
    }

    /// The values that the node needs.
    pub fn operands(&self, id: NodeId) -> HashMap<NodeId, Outcome> {
        self.model.facts(id).needs.iter().filter_map(|&need| Some((need, self.values.get(&need)?.clone()))).collect()
    }

    /// Runs the next node, and gives its value.
    pub fn step(&mut self, observer: &mut dyn Observer) -> Outcome {
        let id = self.model.order[self.next];
        let given = self.values.get(&id).cloned();
        let outcome = given.unwrap_or_else(|| eval::node_among(&self.model.graph, id, self.operands(id), observer));
        self.step_with(outcome.clone());
        outcome
    }

    /// Takes this as the next node's value.
    pub fn step_with(&mut self, outcome: Outcome) {
        let model = self.model;
        let id = model.order[self.next];
        self.next += 1;
        self.values.insert(id, outcome);
        self.hold(id);
        model.facts(id).needs.iter().chain([&id]).for_each(|&done| self.release(done));
    }

    /// Once every node has run.
    pub fn outputs(&self) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
        let checks = self.model.order.iter().filter(|&&id| self.model.graph[id].effect.is_some());
        let failed =
            checks.filter_map(|id| self.values.get(id)?.as_ref().err()).find(|it| it.cause == eval::Cause::Failed);
        if let Some(missing) = failed {
            return Err(vec![Diagnostic::clone(&missing.diagnostic)]);
        }
        eval::outputs(&Vec::from_iter(self.model.results.iter().filter_map(|id| self.values.get(id).cloned())))
    }
}
