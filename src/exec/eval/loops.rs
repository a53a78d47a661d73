//! Which values of a loop decide when it ends.

use std::collections::{HashMap, HashSet};

use stepfold_ir::{BlockId, Graph, dependencies};

/// The places in the loop's state that the condition reads, in this round or by way of the body in a later one.
/// If a round changes none of them, no later round will.
pub fn deciding_values(graph: &Graph, condition: BlockId, body: BlockId) -> Vec<usize> {
    let params = [condition, body].into_iter().flat_map(|block| graph[block].params.iter().copied().zip(0..));
    let places: HashMap<_, usize> = params.collect();
    let (mut pending, mut seen, mut deciding) = (graph[condition].controls.clone(), HashSet::new(), Vec::new());
    while let Some(id) = pending.pop() {
        if ![condition, body].contains(&graph.block_of(id)) || !seen.insert(id) {
            continue;
        }
        match places.get(&id) {
            Some(&place) => {
                deciding.push(place);
                pending.extend(graph[body].controls.get(place));
            }
            None => pending.extend(dependencies(graph, id)),
        }
    }
    deciding
}
