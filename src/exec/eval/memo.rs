//! The ops of one run with their operands and results, so that a run of a changed program can skip those that are alike.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use stepfold_ir::{Graph, Node, NodeId, callees, dependencies, live_nodes_within};
use stepfold_tensor::{Margin, Tensor};

use super::{CallPath, Operation};

/// All that decides what a node makes of its operands.
struct Definition {
    node: Node,
    /// The results and the nodes of each region.
    bodies: Vec<(Vec<NodeId>, Vec<Node>)>,
}

impl Definition {
    /// `None` if the node's regions read more than their arguments, or do more than give their results.
    fn of(graph: &Graph, operation: &Operation) -> Option<Definition> {
        let node = operation.node;
        let mut bodies = Vec::new();
        for &region in &node.regions {
            let nodes: Vec<Node> = live_nodes_within(graph, region).into_iter().map(|id| graph[id].clone()).collect();
            let captures = dependencies(graph, operation.id).len() > node.args.len() + node.after.len();
            if captures || nodes.iter().any(|inner| inner.effect.is_some() || !callees(inner).is_empty()) {
                return None;
            }
            bodies.push((graph[region].controls.clone(), nodes));
        }
        Some(Definition { node: node.clone(), bodies })
    }

    /// Where the operands come from does not matter.
    fn describes(&self, node: &Node) -> bool {
        let own = &self.node;
        (&own.op, &own.ty, &own.attrs, &own.regions) == (&node.op, &node.ty, &node.attrs, &node.regions)
    }
}

/// One run of one op.
pub(super) struct Computed {
    definition: Rc<Definition>,
    pub operands: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    /// The operands' margins and then the outputs', once they have been asked for.
    pub margins: RefCell<Option<[Vec<Margin>; 2]>>,
}

#[derive(Default)]
pub(super) struct Memo {
    /// The rounds of a loop share a node's definition, and so do the runs between which it has not changed.
    definitions: HashMap<NodeId, Rc<Definition>>,
    computed: HashMap<(CallPath, NodeId), Rc<Computed>>,
}

impl Memo {
    fn definition(&mut self, graph: &Graph, operation: &Operation, earlier: &Memo) -> Option<Rc<Definition>> {
        if let Some(known) = self.definitions.get(&operation.id).filter(|known| known.describes(operation.node)) {
            return Some(Rc::clone(known));
        }
        let new = Definition::of(graph, operation)?;
        let old = earlier.definitions.get(&operation.id);
        let same = old.filter(|old| old.describes(operation.node) && old.bodies == new.bodies);
        let definition = same.map_or_else(|| Rc::new(new), Rc::clone);
        self.definitions.insert(operation.id, Rc::clone(&definition));
        Some(definition)
    }

    /// The same op at the same place in the `earlier` run, if its operands had the same bits. So the change that a
    /// rule makes spreads only as far as values differ.
    pub fn recall(&mut self, graph: &Graph, operation: &Operation, earlier: &Memo) -> Option<Rc<Computed>> {
        let old = earlier.computed.get(&(Rc::clone(operation.path), operation.id))?;
        let is_same_op = Rc::ptr_eq(&old.definition, &self.definition(graph, operation, earlier)?);
        (is_same_op && old.operands == operation.operands).then(|| Rc::clone(old))
    }

    /// `None` for an op that must run each time.
    pub fn describe(&mut self, graph: &Graph, operation: &Operation, outputs: &[Tensor]) -> Option<Rc<Computed>> {
        Some(Rc::new(Computed {
            definition: self.definition(graph, operation, &Memo::default())?,
            operands: operation.operands.to_vec(),
            outputs: outputs.to_vec(),
            margins: RefCell::new(None),
        }))
    }

    pub fn keep(&mut self, operation: &Operation, computed: Rc<Computed>) {
        self.computed.insert((Rc::clone(operation.path), operation.id), computed);
    }
}
