//! Inlining, and dropping the functions that it leaves without a caller.

use std::collections::HashMap;

use crate::{Context, Edit, Editor, Fault, Helper, Value, tidy};
use stepfold_base::limits::MAX_NODES;
use stepfold_dialects::Control;
use stepfold_ir::{Block, BlockId, Effect, Node, NodeId, live_nodes};

pub static HELPERS: &[Helper] = &[Helper::new("inline", 1, inline)];

/// Copies the body of the function that a call runs, and gives its results.
fn inline(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let (graph, call) = (cx.graph(), &cx.graph()[args[0].as_node()?]);
    if stepfold_dialects::find(&call.op).and_then(|op| op.control()) != Some(Control::Call) {
        return Err(Fault::Invalid(format!("{} is not a call", call.op)));
    }
    let callee =
        stepfold_ir::mentioned_functions(call).first().and_then(|name| graph.function(name)?.blocks.first().copied());
    let body = callee.filter(|&body| graph[body].params.len() == call.args.len());
    let body = body.ok_or_else(|| Fault::Unknown("the program does not hold the function".to_owned()))?;
    let mut copies: HashMap<NodeId, NodeId> = graph[body].params.iter().copied().zip(call.args.clone()).collect();
    let place = Effect::in_place_of(graph, args[0].as_node()?);
    let results = copy_nodes(cx.editor, body, cx.block, &place, &mut copies)?;
    Ok(Value::List(results.into_iter().map(Value::Node).collect()))
}

/// Returns the copies of the block's results. Its effects get this place in their new block.
fn copy_nodes(
    editor: &mut Editor,
    from: BlockId,
    to: BlockId,
    place: &Effect,
    copies: &mut HashMap<NodeId, NodeId>,
) -> Result<Vec<NodeId>, Fault> {
    let copied = |ids: &[NodeId], copies: &HashMap<_, _>| ids.iter().map(|id| *copies.get(id).unwrap_or(id)).collect();
    for id in live_nodes(editor.graph(), from) {
        if editor.graph().node_count() > 2 * MAX_NODES {
            return Err(Fault::Invalid(format!("the program would grow past {MAX_NODES} nodes")));
        }
        let mut node = Node { name: None, ..editor.graph()[id].clone() };
        (node.args, node.after) = (copied(&node.args, copies), copied(&node.after, copies));
        node.effect = node.effect.map(|_| place.clone());
        for region in &mut node.regions {
            *region = copy_region(editor, *region, copies)?;
        }
        copies.insert(id, editor.add(to, node));
    }
    Ok(copied(&editor.graph()[from].controls, copies))
}

fn copy_region(editor: &mut Editor, from: BlockId, copies: &mut HashMap<NodeId, NodeId>) -> Result<BlockId, Fault> {
    let Block { kind, mut params, .. } = editor.graph()[from].clone();
    let to = editor.add_block(Block { kind, ..Block::default() });
    for param in &mut params {
        let copy = editor.add(to, Node { name: None, ..editor.graph()[*param].clone() });
        copies.insert(std::mem::replace(param, copy), copy);
    }
    let controls = copy_nodes(editor, from, to, &Effect::default(), copies)?;
    editor.change_block(to, |block| (block.params, block.controls) = (params, controls));
    Ok(to)
}

/// Drops each private function whose last call an edit since `mark` took away, and then those that only it called.
pub fn drop_uncalled_functions(editor: &mut Editor, mut mark: usize) {
    while let Some(edit) = editor.edits.get(mark).filter(|_| editor.graph().functions.len() > 1) {
        mark += 1;
        let Edit::Node(_, old) = edit else { continue };
        for name in stepfold_ir::mentioned_functions(old) {
            let graph = editor.graph();
            let uncalled = graph.function_index(&name).filter(|&at| graph.calls(&name) == 0 && !graph.is_exported(at));
            for block in uncalled.map(|at| editor.remove_body(at)).unwrap_or_default() {
                let suspects = tidy::empty_block(editor, block);
                tidy::drop_unused(editor, suspects);
            }
        }
    }
}
