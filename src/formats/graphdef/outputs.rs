//! How many outputs a node has, and which of them a function means by a name such as `indices`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::super::protobuf::Message;
use super::attrs;
use stepfold_base::limits::MAX_NODES;

static OUTPUTS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let rows = include_str!("outputs.txt").lines().filter(|line| !line.starts_with('#'));
    rows.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect()
});

/// A named output, or a named list of them.
pub struct OutputGroup {
    pub name: &'static str,
    /// `None` where the node lacks the attribute that tells it.
    pub len: Option<usize>,
}

/// `None` for an op with one output, and for one that is not TensorFlow's own.
pub fn groups(op: &str, node: &Message) -> Option<Vec<OutputGroup>> {
    let group = |word: &'static str| {
        let Some((name, attr)) = word.split_once('*') else { return OutputGroup { name: word, len: Some(1) } };
        let len = attrs::find(node, attr).map(|value| match value.message("list") {
            Some(list) => list.ints("type").count(),
            None => value.int("i").clamp(0, MAX_NODES as i64 + 1) as usize,
        });
        OutputGroup { name, len }
    };
    Some(OUTPUTS.get(op)?.split_whitespace().map(group).collect())
}
