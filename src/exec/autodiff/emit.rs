//! Turns the entries of a tape into nodes.

use std::collections::HashMap;

use super::{Port, result_types};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_NODES;
use stepfold_ir::{BlockId, Graph, Node, NodeId, Type, structural};
use stepfold_ops::grad::{Entry, Slot, Tape};
use stepfold_ops::{Attr, Attrs};

pub struct Emitter<'a> {
    graph: &'a mut Graph,
    block: BlockId,
    given: &'a [Port],
    /// The node of each entry. A given value may be a later result of its node.
    entries: HashMap<usize, Port>,
    results: HashMap<Port, NodeId>,
}

impl<'a> Emitter<'a> {
    pub fn new(graph: &'a mut Graph, block: BlockId, given: &'a [Port]) -> Self {
        Emitter { graph, block, given, entries: HashMap::new(), results: HashMap::new() }
    }

    /// Adds all that `roots` need, and returns their nodes.
    pub fn write(mut self, tape: &Tape, roots: &[Slot]) -> Result<Vec<NodeId>, Diagnostic> {
        let needed = tape.needed(roots.iter().copied());
        if needed.len() > MAX_NODES {
            return Err(Diagnostic::new(format!(
                "The gradient would have more than {MAX_NODES} ops, which is the limit."
            )));
        }
        for (number, entry, types) in needed {
            let mut types: Vec<Type> = types.into_iter().map(Type::Tensor).collect();
            let ty = if types.len() == 1 { types.remove(0) } else { Type::Tuple(types.into()) };
            let (op, args, attrs) = match entry {
                Entry::Given(at) => {
                    self.entries.insert(number, self.given[at]);
                    continue;
                }
                Entry::Constant(value) => ("Const", Vec::new(), Attrs::new().with("value", Attr::Tensor(value))),
                Entry::Op { op, inputs, attrs } => {
                    (op.name, inputs.iter().map(|&slot| self.node(slot)).collect(), attrs)
                }
            };
            let op = if op.contains('.') { op.to_owned() } else { format!("tf.{op}") };
            let id = self.graph.add(self.block, Node { attrs, ..Node::new(op, ty, args) });
            self.entries.insert(number, (id, 0));
        }
        Ok(roots.iter().map(|&root| self.node(root)).collect())
    }

    fn node(&mut self, slot: Slot) -> NodeId {
        let (id, first) = self.entries[&slot.entry];
        if !matches!(self.graph[id].ty, Type::Tuple(_)) {
            return id;
        }
        let output = first + slot.output;
        let ty = result_types(&self.graph[id].ty)[output].clone();
        let result = Node { aux_int: output as i64, ..Node::new(structural::RESULT, ty, vec![id]) };
        *self.results.entry((id, output)).or_insert_with(|| self.graph.add(self.block, result))
    }
}
