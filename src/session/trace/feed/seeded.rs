//! Seeded values that a model accepts: indices within their tables, masks of ones, and else ordinary noise.

use std::collections::HashSet;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::random::Random;
use stepfold_ir::{Graph, Node, NodeId, live_nodes, structural};
use stepfold_ops::Class;
use stepfold_tensor::{DType, Scalar, Tensor};

use crate::rewriting::Parameter;

/// The ops that look up rows, each with the position of its table among its operands. The indices are the other of the first two.
const LOOKUPS: [(&str, usize); 7] = [
    ("onnx.Gather", 0),
    ("tf.Gather", 0),
    ("tf.GatherV2", 0),
    ("tfl.gather", 0),
    ("tfl.embedding_lookup", 1),
    ("stablehlo.gather", 0),
    ("onnx.GatherElements", 0),
];

/// The values, and a few words for them.
pub fn sample(
    graph: &Graph,
    node: NodeId,
    parameter: &Parameter,
    sizes: &[usize],
    seed: u64,
) -> Result<(Tensor, String), Diagnostic> {
    let dtype = parameter.likely;
    let name = parameter.name.to_lowercase();
    let is_called = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let mut random = Random::new(seed);
    let mut filled = |words: String, value: &dyn Fn(usize, &mut Random) -> Scalar| {
        Ok((Tensor::from_fn(dtype, sizes, |at| value(at, &mut random).to(dtype))?, words))
    };
    if is_called(&["mask"]) || dtype == DType::Bool {
        return filled("all ones".to_owned(), &|_, _| Scalar::Int(1));
    }
    if !dtype.is_integer() {
        return filled("normal noise".to_owned(), &|_, random| Scalar::Float(normal(random)));
    }
    let table = table_size(graph, node);
    if is_called(&["type_id", "segment"]) {
        filled("all zeros".to_owned(), &|_, _| Scalar::Int(0))
    } else if is_called(&["position"]) {
        let length = sizes.last().copied().unwrap_or(1).min(table.unwrap_or(usize::MAX));
        filled("positions from 0".to_owned(), &|at, _| Scalar::Int((at % length) as i128))
    } else if let Some(rows) = table {
        let rows = rows.min(1 << (8 * dtype.bytes() - 1).min(30));
        filled(format!("random indices below {rows}"), &|_, random| Scalar::Int(random.below(rows) as i128))
    } else if dtype.bytes() == 1 {
        filled("random bytes".to_owned(), &|_, random| Scalar::Int(random.below(256) as i128))
    } else {
        filled("random zeros and ones".to_owned(), &|_, random| Scalar::Int(random.below(2) as i128))
    }
}

/// By the Box–Muller transform.
fn normal(random: &mut Random) -> f64 {
    (-2.0 * libm::log(1.0 - random.unit())).sqrt() * libm::cos(std::f64::consts::TAU * random.unit())
}

/// The rows of the smallest table that an input's values look up, as they are or after being moved and converted.
fn table_size(graph: &Graph, input: NodeId) -> Option<usize> {
    let mut carriers = HashSet::from([input]);
    let mut sizes = Vec::new();
    for id in live_nodes(graph, graph.block_of(input)) {
        let node = &graph[id];
        let carries = |at: usize| node.args.get(at).is_some_and(|arg| carriers.contains(arg));
        if let Some(&(_, table)) = LOOKUPS.iter().find(|(op, table)| node.is(op) && carries(1 - table)) {
            sizes.extend(rows_of(graph, node, table));
        } else if (0..node.args.len()).any(carries) && hands_on_indices(node) {
            carriers.insert(id);
        }
    }
    sizes.into_iter().filter(|&rows| rows > 0).min()
}

fn rows_of(graph: &Graph, lookup: &Node, table: usize) -> Option<usize> {
    let dims = graph[*lookup.args.get(table)?].ty.as_tensor()?.dims.as_ref()?;
    let axis = lookup.attrs.get("axis").and_then(|axis| axis.as_int()).unwrap_or(0);
    dims[axis.checked_rem_euclid(dims.len() as i64)? as usize]
}

/// Exporters wrap a negative index round with a sum and a select, so pointwise ops count too.
fn hands_on_indices(node: &Node) -> bool {
    let class = stepfold_dialects::find(&node.op).map(|op| op.class);
    let is_integer = node.ty.as_tensor().is_none_or(|ty| ty.dtype.is_integer());
    let keeps_values =
        node.is(structural::COPY) || matches!(class, Some(Class::Layout | Class::Pointwise | Class::Structure));
    is_integer && keeps_values && !crate::outline::reads_only_shape(node)
}
