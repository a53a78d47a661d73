//! Which nodes do more than compute their results.

use stepfold_ir::{BlockId, Graph, Node, callees, structural};

/// Whether the op has an effect, or runs a body that has one. Code that the program does not hold is assumed to.
pub fn has_effect(graph: &Graph, node: &Node, body_has_effect: impl Fn(BlockId) -> bool) -> bool {
    let Some(op) = super::find(&node.op) else {
        return match &*node.op {
            structural::COPY | structural::INVALID | structural::PARAMETER | structural::RESULT => false,
            "stablehlo.custom_call" => node.attrs.flag("has_side_effect"),
            "tfl.no_value" => false,
            _ => true,
        };
    };
    let callees = callees(node);
    let mut called = callees.iter().map(|name| graph.function(name)?.blocks.first().copied());
    op.effect.is_some()
        || node.regions.iter().copied().any(&body_has_effect)
        || called.any(|body| body.is_none_or(&body_has_effect))
}
