//! The smallest part of two models that still shows a layer's difference.

use std::collections::HashSet;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::{Quantization, Quantizations};
use stepfold_exec::eval;
use stepfold_ir::{Block, Graph, Node, NodeId, Type, structural};
use stepfold_tensor::Tensor;

use super::model::Model;
use super::sketch::aligned;
use super::{LayerComparison, Walk};

/// Each model from the last values that they share to one layer, and the first model's values there.
pub struct Part {
    pub programs: [Graph; 2],
    /// For each program, its inputs by name. Both take as many, and those of one name are the same tensor.
    pub inputs: [Vec<(String, Tensor)>; 2],
}

impl LayerComparison {
    pub fn part(&self, layer: usize) -> Result<Part, Diagnostic> {
        let plan = &self.plan;
        let number = self.layers[layer].link;
        let roots = plan.links[number].nodes;
        let segments = plan.segments(number, &plan.linked());
        let mut shared = Vec::new();
        for side in [1, 0] {
            for &leaf in &segments[side].leaves {
                let link = plan.links.iter().position(|link| link.nodes[side] == leaf);
                let unpaired = || Diagnostic::new("This layer reads an input that only one of the models has.");
                let link = link.ok_or_else(unpaired)?;
                shared.extend((!shared.contains(&link)).then_some(link));
            }
        }
        let [firsts, seconds] = [0, 1].map(|side| Vec::from_iter(shared.iter().map(|&at| plan.links[at].nodes[side])));
        let [first, second] = &plan.models;
        let given = values(first, &plan.inputs[0], &firsts)?;
        let own = values(second, &plan.inputs[1], &seconds)?;
        let mut inputs: [Vec<(String, Tensor)>; 2] = Default::default();
        for (at, (a, b)) in given.into_iter().zip(own).enumerate() {
            let real = aligned(&first.real(firsts[at], &a)?, &plan.links[shared[at]].axes, b.shape())?;
            let b =
                if second.inputs.contains(&seconds[at]) { b } else { second.stored(seconds[at], &real, b.dtype())? };
            let name = format!("input_{at}");
            inputs[1].push((if a == b { name.clone() } else { format!("{name}_second") }, b));
            inputs[0].push((name, a));
        }
        let cut = |side: usize, leaves: &[NodeId]| {
            cut(&plan.models[side], &segments[side].nodes, roots[side], leaves, &inputs[side])
        };
        Ok(Part { programs: [cut(0, &firsts), cut(1, &seconds)], inputs })
    }
}

fn values(model: &Model, inputs: &[Option<Tensor>], ids: &[NodeId]) -> Result<Vec<Tensor>, Diagnostic> {
    let mut walk = Walk::new(model, inputs);
    ids.iter().for_each(|&id| walk.hold(id));
    for _ in 0..ids.iter().map(|&id| model.facts(id).place + 1).max().unwrap_or(0) {
        _ = walk.step(&mut ());
    }
    let missing = || Diagnostic::new("A value that this layer reads could not be computed again.");
    ids.iter().map(|&id| walk.tensor(id).cloned().ok_or_else(missing)).collect()
}

/// The program that takes `leaves`, runs `nodes` and returns `root`.
fn cut(model: &Model, nodes: &[NodeId], root: NodeId, leaves: &[NodeId], inputs: &[(String, Tensor)]) -> Graph {
    let mut graph = model.graph.clone();
    let Some(block) = eval::entry_block(&graph) else { return graph };
    let kept: HashSet<NodeId> = nodes.iter().copied().collect();
    for &id in model.order.iter().filter(|id| !kept.contains(id)) {
        graph.replace(id, Node::new(structural::INVALID, Type::Unknown, Vec::new()));
    }
    let mut params = Vec::new();
    for (at, (&leaf, (name, value))) in leaves.iter().zip(inputs).enumerate() {
        let bare = Node::new(structural::PARAMETER, Type::Tensor(value.ty()), Vec::new());
        let mut parameter = Node { aux_int: at as i64, name: Some(name.as_str().into()), ..bare };
        Quantizations::note(&graph, &mut parameter, &[Quantization::of(&model.graph, leaf)]);
        // Only the other model may need it, and this one may compute it itself.
        if kept.contains(&leaf) || params.contains(&leaf) {
            params.push(graph.add(block, parameter));
        } else {
            graph.replace(leaf, parameter);
            params.push(leaf);
        }
    }
    let types = |ids: &[NodeId]| Vec::from_iter(ids.iter().map(|&id| graph[id].ty.clone()));
    let (param_types, result_types) = (types(&params), types(&[root]));
    graph.replace_block(block, Block { params, controls: vec![root], ..graph[block].clone() });
    let function = &mut graph.functions[graph.entry];
    function.params = param_types;
    function.results = result_types;
    for stale in ["arg_attrs", "res_attrs"] {
        function.attrs.remove(stale);
    }
    graph
}
