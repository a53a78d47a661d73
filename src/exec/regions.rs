//! What a short region computes, told from its text.

use crate::shapes;
use stepfold_ir::{BlockId, Graph, NodeId};
use stepfold_ops::{Bodies, NoBodies, OpResult};
use stepfold_tensor::Scalar;

/// The op, if the region does nothing but apply one to its two parameters, in order unless the op is commutative.
pub fn single_op(graph: &Graph, region: BlockId) -> Option<&str> {
    let (&[first, second], &[result]) = (&graph[region].params[..], &graph[region].controls[..]) else { return None };
    let node = &graph[graph.source(result)];
    let args: Vec<NodeId> = node.args.iter().map(|&arg| graph.source(arg)).collect();
    let fits = args == [first, second] || (args == [second, first] && stepfold_dialects::find(&node.op)?.commutative);
    (fits && node.regions.is_empty()).then_some(&*node.op)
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
        if stepfold_dialects::is_constant(&node.op) {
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

/// A node's regions where nothing runs, so that only their formulas are known.
pub struct Formulas<'a>(pub &'a Graph, pub &'a [BlockId]);

impl Bodies for Formulas<'_> {
    fn call(&mut self, region: usize, args: &[Scalar], results: &mut Vec<Scalar>) -> OpResult<()> {
        NoBodies.call(region, args, results)
    }

    fn formula(&self, region: usize) -> Option<String> {
        formula(self.0, *self.1.get(region)?)
    }
}
