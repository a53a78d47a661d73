//! A rough price for running a tensor program, by which a rule is seen to make it better or worse.

use stepfold_dialects::arithmetic::{Arithmetic, MULTIPLY_COST};
use stepfold_ir::{Graph, NodeId, Type, live_functions, live_nodes_within};
use stepfold_ops::Class;

/// Each live op counts once, even in a loop or in a function that is called twice. An unknown size counts as 1.
pub fn cost(graph: &Graph) -> u64 {
    let blocks = live_functions(graph).into_iter().flat_map(|function| &graph.functions[function].blocks);
    let nodes = blocks.flat_map(|&block| live_nodes_within(graph, block));
    nodes.map(|id| cost_of(graph, id)).fold(0, u64::saturating_add)
}

fn cost_of(graph: &Graph, id: NodeId) -> u64 {
    let node = &graph[id];
    let Some(op) = stepfold_dialects::find(&node.op).filter(|op| !stepfold_dialects::is_constant(op.name)) else {
        return 0;
    };
    let written = elements(&node.ty);
    match (terms(graph, id), op.class) {
        (Some(terms), _) => written.saturating_mul(terms).saturating_mul(MULTIPLY_COST + 1),
        (_, Class::Structure) => 0,
        // StableHLO spells a number as a constant and its broadcast.
        (_, Class::Layout)
            if node.args.iter().all(|&arg| stepfold_dialects::is_constant(&graph[graph.source(arg)].op)) =>
        {
            0
        }
        (_, Class::Layout) => written,
        (_, Class::Pointwise) => written.saturating_mul(Arithmetic::of(op.name).map_or(1, |row| row.cost)),
        _ => node.args.iter().map(|&arg| elements(&graph[arg].ty)).fold(written, u64::max),
    }
}

/// How many products are summed for each cell of a matrix product or a convolution.
fn terms(graph: &Graph, id: NodeId) -> Option<u64> {
    let node = &graph[id];
    let [input, weights] = [node.args.first()?, node.args.get(1)?].map(|&arg| &graph[arg].ty);
    let per_channel = |channels: Option<&u64>| elements(weights).checked_div(*channels?);
    match &*node.op {
        "tf.MatMul"
        | "tf.BatchMatMulV2"
        | "stablehlo.dot_general"
        | "tfl.batch_matmul"
        | "tfl.fully_connected"
        | "onnx.MatMul"
        | "onnx.Gemm"
        | "onnx.MatMulInteger" => {
            let columns = sizes(&node.ty).last().copied().unwrap_or(1);
            elements(input).saturating_mul(columns).checked_div(elements(&node.ty)).map(|terms| terms.max(1))
        }
        "onnx.Conv" | "tfl.conv_2d" => per_channel(sizes(weights).first()),
        "tf.Conv2D" | "tf.Conv3D" | "stablehlo.convolution" => per_channel(sizes(weights).last()),
        _ => None,
    }
}

fn sizes(ty: &Type) -> Vec<u64> {
    let dims = ty.as_tensor().and_then(|ty| ty.dims.as_ref());
    dims.into_iter().flatten().map(|size| size.unwrap_or(1) as u64).collect()
}

pub(crate) fn elements(ty: &Type) -> u64 {
    match ty {
        Type::Tuple(parts) => parts.iter().map(elements).fold(0, u64::saturating_add),
        _ => sizes(ty).into_iter().fold(1, u64::saturating_mul),
    }
}
