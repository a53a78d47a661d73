//! What a sweep does besides firing rules: it drops unused values and skips copies.

use super::{Edit, Editor, tensor};
use stepfold_ir::{BlockId, NodeId, effects_in, structural};

/// Readies a value for the rules. False if it is gone.
pub fn value(editor: &mut Editor, id: NodeId) -> bool {
    let graph = editor.graph();
    if graph[id].is(structural::INVALID) {
        return false;
    }
    if graph.uses(id) == 0 && graph.language.is_removable(&graph[id]) {
        if graph.language.removes_dead_code_at_once() {
            drop_unused(editor, vec![id]);
        } else {
            editor.invalidate(id);
        }
    }
    if editor.graph()[id].is("Phi") {
        skip_trivial_phi(editor, id);
    }
    // One change for all the arguments, since each change keeps a copy of the node.
    if let Some(sources) = past_copies(editor, &editor.graph()[id].args) {
        let old_args = editor.graph()[id].args.clone();
        editor.change(id, |node| node.args = sources);
        old_args.into_iter().for_each(|arg| release_copies(editor, arg));
    }
    !editor.graph()[id].is(structural::INVALID)
}

pub fn controls(editor: &mut Editor, id: BlockId) {
    if let Some(sources) = past_copies(editor, &editor.graph()[id].controls) {
        editor.change_block(id, |block| block.controls = sources);
    }
}

/// The values with each copy replaced by its source. `None` if there is no copy among them.
fn past_copies(editor: &Editor, ids: &[NodeId]) -> Option<Vec<NodeId>> {
    let has_copy = ids.iter().any(|&id| copy_source(editor, id).is_some());
    has_copy.then(|| ids.iter().map(|&id| copy_source(editor, id).unwrap_or(id)).collect())
}

/// Where a copy leads. `None` for any other value, and for a ring of copies.
fn copy_source(editor: &Editor, id: NodeId) -> Option<NodeId> {
    let source = editor.graph().source(id);
    (source != id && !editor.graph()[source].is(structural::COPY)).then_some(source)
}

fn release_copies(editor: &mut Editor, mut id: NodeId) {
    while let (0, true, &[next]) =
        (editor.graph().uses(id), editor.graph()[id].is(structural::COPY), &editor.graph()[id].args[..])
    {
        editor.invalidate(id);
        id = next;
    }
}

fn skip_trivial_phi(editor: &mut Editor, id: NodeId) {
    let mut inputs = editor.graph()[id].args.iter().copied().filter(|&input| input != id);
    if let Some(only) = inputs.next().filter(|&first| inputs.all(|other| other == first)) {
        editor.change(id, |node| (node.op, node.args) = (structural::COPY.into(), vec![only]));
    }
}

/// After a rule fired, drops all that only the old nodes used, so that its step shows the whole change.
pub fn after_firing(editor: &mut Editor, mark: usize) {
    let added = editor.edits[mark..].iter().filter(|edit| matches!(edit, Edit::NewNode(_))).count();
    let count = editor.graph().node_count();
    let mut suspects: Vec<NodeId> = (count - added..count).map(|id| NodeId(id as u32)).collect();
    let mut bodies = Vec::new();
    for edit in &editor.edits[mark..] {
        if let Edit::Node(id, old) = edit {
            suspects.extend(old.args.iter().chain(&old.after).chain([id]));
            bodies.extend(old.regions.iter().filter(|body| !editor.graph()[*id].regions.contains(body)));
        }
    }
    for body in bodies {
        suspects.extend(empty_block(editor, body));
    }
    drop_unused(editor, suspects);
    tensor::drop_uncalled_functions(editor, mark);
}

/// Releases a block's results and effects, and gives the nodes that may now be unused.
pub fn empty_block(editor: &mut Editor, id: BlockId) -> Vec<NodeId> {
    let suspects = [&editor.graph()[id].controls[..], editor.graph().nodes_in(id)].concat();
    editor.change_block(id, |block| block.controls.clear());
    for node in effects_in(editor.graph(), id).collect::<Vec<_>>() {
        editor.change(node, |node| node.effect = None);
    }
    suspects
}

pub fn drop_unused(editor: &mut Editor, mut suspects: Vec<NodeId>) {
    while let Some(id) = suspects.pop() {
        let node = &editor.graph()[id];
        if editor.graph().uses(id) == 0 && editor.graph().language.is_removable(node) {
            suspects.extend(node.args.iter().chain(&node.after));
            for body in node.regions.clone() {
                suspects.extend(empty_block(editor, body));
            }
            editor.invalidate(id);
        }
    }
}
