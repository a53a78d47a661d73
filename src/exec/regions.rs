//! What a short region computes, told from its text.

use std::collections::HashMap;

use crate::shapes;
use stepfold_dialects::is_quantized;
use stepfold_ir::{BlockId, Graph, NodeId, live_nodes};
use stepfold_ops::primitive::{Primitive, Term};
use stepfold_ops::{Bodies, NoBodies, OpResult};
use stepfold_tensor::Scalar;

/// The op, if the region does nothing but apply one to its two parameters, in order unless the op is commutative.
pub fn single_op(graph: &Graph, region: BlockId) -> Option<&str> {
    let (&[first, second], &[result]) = (&graph[region].params[..], &graph[region].controls[..]) else { return None };
    let node = &graph[graph.source(result)];
    let args: Vec<NodeId> = node.args.iter().map(|&arg| graph.source(arg)).collect();
    let fits = args == [first, second] || (args == [second, first] && stepfold_dialects::find(&node.op)?.commutative);
    (fits && node.regions.is_empty() && !is_quantized(node)).then_some(&*node.op)
}

/// As [`Bodies::formula`]. A comparison is called by its direction, after `total_` or `weak_` if it has a place for NaN.
pub fn formula(graph: &Graph, region: BlockId) -> Option<String> {
    /// Shared values are written out each time, so this bounds the work too.
    const MOST_TERMS: usize = 64;
    written(graph, region, &graph[region].controls, &mut { MOST_TERMS })
}

fn written(graph: &Graph, region: BlockId, values: &[NodeId], terms_left: &mut usize) -> Option<String> {
    let term = |&value: &NodeId| {
        *terms_left = terms_left.checked_sub(1)?;
        let (id, node) = (graph.source(value), &graph[graph.source(value)]);
        if let Some(number) = graph[region].params.iter().position(|&param| param == id) {
            return Some(format!("#{number}"));
        }
        if is_quantized(node) {
            return None;
        } else if stepfold_dialects::is_constant(&node.op) {
            let constant = shapes::constant(graph, id).filter(|constant| constant.rank() == 0)?;
            let is_negative_nan = constant.get(0).is_nan() && constant.get(0).as_f64().is_sign_negative();
            return Some(if is_negative_nan { "-NaN".to_owned() } else { constant.show(0) });
        }
        let direction = node.attrs.text("comparison_direction");
        let name = match (node.op.strip_prefix("stablehlo.")?, node.attrs.text("compare_type")) {
            ("compare", "TOTALORDER") => format!("total_{direction}"),
            ("compare", "WEAKORDER") => format!("weak_{direction}"),
            ("compare", _) => direction.to_owned(),
            (name, _) => name.to_owned(),
        };
        Some(format!("{name}({})", written(graph, region, &node.args, terms_left)?))
    };
    Some(values.iter().map(term).collect::<Option<Vec<_>>>()?.join(", "))
}

/// A node's regions where nothing runs, so that they can only be read or written out.
pub struct Formulas<'a>(pub &'a Graph, pub &'a [BlockId]);

impl Bodies for Formulas<'_> {
    fn call(&mut self, region: usize, args: &[Scalar], results: &mut Vec<Scalar>) -> OpResult<()> {
        NoBodies.call(region, args, results)
    }

    fn formula(&self, region: usize) -> Option<String> {
        formula(self.0, *self.1.get(region)?)
    }

    fn write<'b>(&self, region: usize, args: &[Term<'b>]) -> Option<Vec<Term<'b>>> {
        let graph = self.0;
        let region = *self.1.get(region)?;
        let model = *args.first()?;
        let mut terms: HashMap<NodeId, Term> = graph[region].params.iter().copied().zip(args.iter().copied()).collect();
        let term = |terms: &HashMap<NodeId, Term<'b>>, id: NodeId| {
            terms.get(&id).copied().or_else(|| {
                let scalar = shapes::constant(graph, id).filter(|constant| constant.rank() == 0)?;
                Some(model.constant(scalar).broadcast_to(&model.shape()))
            })
        };
        for id in live_nodes(graph, region).into_iter().filter(|&id| !graph[id].args.is_empty()) {
            let node = &graph[id];
            let dtype = node.ty.as_tensor().filter(|ty| ty.rank() == Some(0))?.dtype;
            let operands = node.args.iter().map(|&arg| term(&terms, arg)).collect::<Option<Vec<_>>>()?;
            let map =
                stepfold_dialects::map_of(stepfold_dialects::find(&node.op)?, &node.attrs, operands[0].dtype(), dtype)?;
            terms.insert(id, operands[0].apply(Primitive::Map(map), &operands[1..]));
        }
        graph[region].controls.iter().map(|&id| term(&terms, id)).collect()
    }
}
