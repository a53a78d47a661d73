//! Adds a resolved graph or function to the program.

use std::collections::HashMap;

use super::branches::{self, Side};
use super::links::{Body, Item, Output};
use super::{attrs, too_many_nodes};
use crate::content::Content;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::{MAX_NODES, MAX_UNPACKED_BYTES};
use stepfold_ir::{Block, BlockId, Function, Graph, Node, NodeId, Type, structural};
use stepfold_ops::{Attr, Attrs};

struct Builder<'b> {
    graph: &'b mut Graph,
    /// The function's own block.
    block: BlockId,
    regions: HashMap<Side, BlockId>,
    body: &'b Body<'b>,
    file: &'b Content<'b>,
    nodes: HashMap<usize, NodeId>,
    results: HashMap<Output, NodeId>,
}

/// Nodes that neither the results nor the targets need are left out, as TensorFlow prunes them.
/// `filled` counts the bytes that the constants of all functions fill by repeating a value.
pub fn add_function(
    graph: &mut Graph,
    mut body: Body,
    file: &Content,
    filled: &mut u64,
) -> Result<(), Vec<Diagnostic>> {
    let needed = with_regions_in_order(&mut body)?;
    let body = &body;
    if needed.iter().fold(graph.node_count(), |sum, &at| sum.saturating_add(body.items[at].outputs)) > MAX_NODES {
        return Err(too_many_nodes().into());
    }
    for item in needed.iter().map(|&at| &body.items[at]) {
        *filled += attrs::filled_bytes(item.proto);
        if *filled > MAX_UNPACKED_BYTES {
            let (name, limit) = (&item.name, MAX_UNPACKED_BYTES >> 30);
            let message = format!("With {name}, the constants would pass the limit of {limit} GiB. Use smaller sizes.");
            return Err(Diagnostic::new(message).or_at(item.proto.span).into());
        }
    }
    let block = graph.add_block(Block::default());
    let mut builder =
        Builder { graph, block, regions: HashMap::new(), body, file, nodes: HashMap::new(), results: HashMap::new() };
    let params = builder.add_parameters(&needed);
    let ops = needed.iter().filter(|&&at| body.items[at].parameter.is_none());
    let faults: Vec<Diagnostic> = ops.filter_map(|&at| builder.add_op(at).err()).collect();
    if !faults.is_empty() {
        return Err(faults);
    }
    let controls: Vec<NodeId> = body.results.iter().map(|&output| builder.value(output)).collect();
    let types = |ids: &[NodeId]| ids.iter().map(|&id| graph[id].ty.clone()).collect();
    let (name, attrs) = (body.name.clone(), Attrs::new());
    let function = Function { name, blocks: vec![block], params: types(&params), results: types(&controls), attrs };
    graph.functions.push(function);
    graph.replace_block(block, Block { kind: "func.return".into(), controls, params, ..Block::default() });
    Ok(())
}

fn with_regions_in_order(body: &mut Body) -> Result<Vec<usize>, Diagnostic> {
    let mut needed = body.needed_in_order()?;
    branches::make_regions(body, &needed)?;
    // Optional inputs are fed in the order in which they are built, which must be the file's.
    needed.retain(|&at| body.items[at].op == "PlaceholderWithDefault");
    needed.sort_unstable();
    body.targets.splice(..0, needed);
    body.needed_in_order()
}

fn named(node: Node, item: &Item) -> Node {
    Node { name: Some(item.name.clone()).filter(|name| !name.is_empty()), span: item.proto.span, ..node }
}

impl Builder<'_> {
    fn add_parameters(&mut self, needed: &[usize]) -> Vec<NodeId> {
        let mut params = Vec::new();
        for (at, item) in self.body.items.iter().enumerate() {
            let Some(ty) = &item.parameter else { continue };
            // No one could feed a placeholder such as a saver's file name.
            if matches!(ty, Type::Opaque(_)) && !item.op.is_empty() && !needed.contains(&at) {
                continue;
            }
            let node =
                Node { aux_int: params.len() as i64, ..Node::new(structural::PARAMETER, ty.clone(), Vec::new()) };
            let id = self.graph.add(self.block, named(node, item));
            self.nodes.insert(at, id);
            params.push(id);
        }
        params
    }

    /// A node with a faulty attribute is added all the same, so that the faults after it are found too.
    fn add_op(&mut self, at: usize) -> Result<(), Diagnostic> {
        let item = &self.body.items[at];
        let decoded = item.attrs.clone().map_or_else(|| attrs::of_node(item.proto, self.file), Ok);
        let attrs = decoded.clone().unwrap_or_default();
        let ty = match (item.outputs, attrs.get("value").filter(|_| item.op == "Const")) {
            (1, Some(Attr::Tensor(value))) => Type::Tensor(value.ty()),
            (1, Some(_)) => attrs::foreign_constant_type(item.proto),
            (1, None) => attrs::result_types(&item.op, item.proto, 1).remove(0),
            (count, _) => Type::Tuple(attrs::result_types(&item.op, item.proto, count).into()),
        };
        let args = item.inputs.iter().map(|&input| self.value(input)).collect();
        let after = item.after.iter().map(|earlier| self.nodes[earlier]).collect();
        let mut node = Node { attrs, after, ..Node::new(format!("tf.{}", item.op), ty, args) };
        for (yielded, is_true) in item.yields.iter().flatten().zip([true, false]) {
            let region = self.block_on(Some(Side { item: at, is_true }));
            let controls = yielded.iter().map(|&output| self.value(output)).collect();
            self.graph.replace_block(region, Block { kind: "tf.Yield".into(), controls, ..Block::default() });
            node.regions.push(region);
        }
        let block = self.block_on(item.side);
        self.nodes.insert(at, self.graph.add(block, named(node, item)));
        decoded.map(drop).map_err(|fault| Diagnostic { message: format!("In {}: {fault}", item.name), ..fault })
    }

    fn block_on(&mut self, side: Option<Side>) -> BlockId {
        side.map_or(self.block, |side| {
            *self.regions.entry(side).or_insert_with(|| self.graph.add_block(Block::default()))
        })
    }

    fn value(&mut self, output: Output) -> NodeId {
        let (item, id) = (&self.body.items[output.item], self.nodes[&output.item]);
        if item.outputs == 1 {
            return id;
        }
        *self.results.entry(output).or_insert_with(|| {
            let result = Node::new(structural::RESULT, Type::Unknown, vec![id]);
            self.graph
                .add(self.graph.block_of(id), Node { aux_int: output.index as i64, span: item.proto.span, ..result })
        })
    }
}
