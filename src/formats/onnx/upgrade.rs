//! A file has one version of each domain, but a rule may add an op that the model's own version lacks. The other nodes
//! are then put in the later version's form.

use std::collections::BTreeMap;

use super::write::stated_attrs;
use super::{DEFAULT_DIALECT, OPSETS, versions};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{BlockId, Graph, Node, NodeId, Type, live_nodes_within, structural};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Scalar, Tensor};

/// The graph, and the version of each dialect that all of its nodes are now in.
pub fn to_one_version(graph: &Graph, body: BlockId) -> Result<(Graph, BTreeMap<String, i64>), Diagnostic> {
    let mut ops = live_nodes_within(graph, body);
    ops.retain(|&id| !matches!(&*graph[id].op, structural::COPY | structural::RESULT));
    ops.retain(|&id| !stepfold_dialects::is_constant(&graph[id].op));
    let imported = |dialect: &str| match graph.functions[graph.entry].attrs.get(OPSETS) {
        Some(Attr::Dict(opsets)) => opsets.get(dialect)?.as_int(),
        _ => None,
    };
    let own = imported(DEFAULT_DIALECT).unwrap_or(versions::OLDEST_OPSET);
    let mut opsets = BTreeMap::from([(DEFAULT_DIALECT.to_owned(), own)]);
    for node in ops.iter().map(|&id| &graph[id]) {
        let (dialect, op) = node.op.rsplit_once('.').unwrap_or_default();
        let needed = match (dialect, stated_version(node)) {
            // ONNX Runtime's optimiser puts LayerNormalization in models that are older than that op.
            (DEFAULT_DIALECT, Some(version)) => version.max(versions::first_version(op)),
            (_, Some(version)) => version,
            (DEFAULT_DIALECT, None) => versions::needed(op, stated_attrs(node).into_keys(), node.args.len()),
            ("com.microsoft", None) => 1,
            _ => {
                return Err(Diagnostic::new(format!("{} is no op of ONNX, so this cannot be saved as ONNX.", node.op)));
            }
        };
        opsets.entry(dialect.to_owned()).and_modify(|version| *version = needed.max(*version)).or_insert(needed);
    }
    let mut graph = graph.clone();
    for id in ops {
        upgrade(&mut graph, id, opsets[DEFAULT_DIALECT])?;
    }
    Ok((graph, opsets))
}

fn stated_version(node: &Node) -> Option<i64> {
    node.attrs.get("opset")?.as_int()
}

fn upgrade(graph: &mut Graph, id: NodeId, target: i64) -> Result<(), Diagnostic> {
    let mut node = graph[id].clone();
    let full_name = node.op.clone();
    let Some(op) = full_name.strip_prefix("onnx.") else { return Ok(()) };
    if target < versions::last_change(op) {
        return Ok(());
    }
    let is_old = stated_version(&node).is_some_and(|version| version < versions::last_change(op));
    let block = graph.block_of(id);
    match op {
        "Softmax" | "LogSoftmax" | "Hardmax" if is_old => node = along_one_axis(graph, block, node),
        // Outside training it does nothing, whatever the ratio.
        "Dropout" => _ = node.attrs.remove("ratio"),
        "RoiAlign" if is_old => node.attrs.set("coordinate_transformation_mode", Attr::Str("output_half_pixel".into())),
        "GridSample" => {
            let mode = node.attrs.remove("mode").map(|mode| mode.to_string().replace("bi", ""));
            mode.into_iter().for_each(|mode| node.attrs.set("mode", Attr::Str(mode.into())));
        }
        "Scatter" => node.op = "onnx.ScatterElements".into(),
        "DFT" if is_old => {
            let axis = node.attrs.remove("axis").and_then(|axis| axis.as_int()).unwrap_or(1);
            if node.args.len() == 1 {
                node.attrs.set("omitted", Attr::ints([1]));
            }
            node.args.push(constant(graph, block, Tensor::scalar(DType::Int64, Scalar::Int(axis.into()))));
        }
        "Resize" if node.attrs.text("coordinate_transformation_mode") != "tf_half_pixel_for_nn" => {}
        "Resize" | "GroupNormalization" | "HammingWindow" | "Upsample" if is_old => {
            let message = format!("The rules need opset {target}, in which stepfold cannot write this model's {op}.");
            return Err(node.place(Diagnostic::new(message)));
        }
        _ => {}
    }
    if let Some(name) = versions::attribute_made_input(op) {
        let listed = node.attrs.remove(name).and_then(|list| list.as_ints()).filter(|list| !list.is_empty());
        node.args.extend(listed.map(|list| constant(graph, block, Tensor::int_vector(DType::Int64, &list))));
    }
    if op == "Split" && target >= 18 && node.args.len() == 1 {
        let parts = if let Type::Tuple(types) = &node.ty { types.len() } else { 1 };
        node.attrs.set("num_outputs", Attr::Int(parts as i64));
    }
    graph.replace(id, node);
    Ok(())
}

fn constant(graph: &mut Graph, block: BlockId, value: Tensor) -> NodeId {
    let node = Node::new("onnx.Constant", Type::Tensor(value.ty()), Vec::new());
    graph.add(block, Node { attrs: Attrs::new().with("value", Attr::Tensor(value)), ..node })
}

/// Before opset 13 a softmax runs over all the axes from `axis` on.
fn along_one_axis(graph: &mut Graph, block: BlockId, node: Node) -> Node {
    let axis = node.attrs.get("axis").and_then(Attr::as_int).unwrap_or(1);
    let along = |axis: i64| Attrs::new().with("axis", Attr::Int(axis));
    let rank = node.ty.as_tensor().and_then(|ty| ty.rank());
    if axis == -1 || rank.map(|rank| rank as i64 - 1) == Some(axis) {
        return Node { attrs: along(-1), ..node };
    }
    let mut add = |op: &str, args, attrs| graph.add(block, Node { attrs, ..Node::new(op, Type::Unknown, args) });
    let shape = add("onnx.Shape", node.args.clone(), Attrs::new());
    let rows = add("onnx.Flatten", node.args.clone(), along(axis));
    let result = add(&node.op, vec![rows], along(-1));
    Node { op: "onnx.Reshape".into(), args: vec![result, shape], attrs: Attrs::new(), ..node }
}
