//! A rough price for running a function, by which a rule is seen to make it better or worse.

use stepfold_ir::{Graph, NodeId, structural};

use super::live_values;

/// Every target spells its slow ops with one of these, in some case of letters.
const SLOW: [(&str, u64); 7] =
    [("div", 10), ("mod", 10), ("rem", 10), ("sqrt", 10), ("mul", 3), ("madd", 3), ("msub", 3)];
/// These only name a value, or a part of one.
const FREE: [&str; 7] = [structural::COPY, "MakeResult", "Phi", "Select0", "Select1", "SelectN", "VarDef"];

/// Each live value counts once, even in a loop. One with no operands, such as a constant, is free.
pub fn cost(graph: &Graph) -> u64 {
    let live = (0..).zip(live_values(graph)).filter(|(_, is_live)| *is_live).map(|(id, _)| &graph[NodeId(id)]);
    let price = |op: String| SLOW.iter().find(|(part, _)| op.contains(part)).map_or(1, |slow| slow.1);
    live.filter(|node| !node.args.is_empty() && !FREE.contains(&&*node.op))
        .map(|node| price(node.op.to_lowercase()))
        .sum()
}
