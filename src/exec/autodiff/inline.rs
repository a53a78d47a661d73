//! A copy of the entry function with its calls spelt out, so that one sweep sees every op.

use std::collections::HashMap;

use crate::eval;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::{MAX_NESTING, MAX_NODES};
use stepfold_dialects::Control;
use stepfold_ir::{Block, BlockId, Graph, Node, NodeId, live_nodes, structural};

/// Ops whose results are their operands, with the gradient too.
const TRANSPARENT: &[&str] = &[
    structural::COPY,
    "tf.IdentityN",
    "tf.Snapshot",
    "sdy.propagation_barrier",
    "sdy.reshard",
    "sdy.sharding_constraint",
    "tensor.cast",
    "stablehlo.optimization_barrier",
];

/// Control edges are left out, since they carry no value.
pub fn flattened(program: &Graph) -> Result<Graph, Diagnostic> {
    let mut copier = Copier { from: program, to: program.clone(), visited: 0 };
    if let Some(body) = eval::entry_block(program) {
        copier.to.functions[program.entry].blocks = vec![copier.block(body, &mut HashMap::new(), 0)?];
    }
    Ok(copier.to)
}

/// What each node has become. One that was spelt out has a node for each of its results.
#[derive(Clone)]
enum Copied {
    Node(NodeId),
    Results(Vec<NodeId>),
}

type Scope = HashMap<NodeId, Copied>;

struct Copier<'a> {
    from: &'a Graph,
    to: Graph,
    visited: usize,
}

fn look_up(scope: &Scope, ids: &[NodeId]) -> Vec<NodeId> {
    let copy = |id| match scope.get(id)? {
        Copied::Node(copy) => Some(*copy),
        Copied::Results(results) => results.first().copied(),
    };
    ids.iter().filter_map(copy).collect()
}

impl Copier<'_> {
    fn block(&mut self, block: BlockId, scope: &mut Scope, depth: usize) -> Result<BlockId, Diagnostic> {
        let (copy, original) = (self.to.add_block(Block::default()), &self.from[block]);
        for &param in &original.params {
            scope.insert(param, Copied::Node(self.to.add(copy, self.from[param].clone())));
        }
        let controls = self.body(block, copy, scope, depth)?;
        self.to.replace_block(copy, Block { params: look_up(scope, &original.params), controls, ..original.clone() });
        Ok(copy)
    }

    /// Copies the nodes of `block` to the end of `into`, and returns its results.
    fn body(
        &mut self,
        block: BlockId,
        into: BlockId,
        scope: &mut Scope,
        depth: usize,
    ) -> Result<Vec<NodeId>, Diagnostic> {
        for id in live_nodes(self.from, block) {
            self.visited += 1;
            if self.visited > MAX_NODES || depth > MAX_NESTING {
                let limits = format!("{MAX_NODES} ops or {MAX_NESTING} levels");
                return Err(Diagnostic::new(format!("With its calls spelt out, the program passes {limits}.")));
            }
            let copied = self.node(&self.from[id], into, scope, depth)?;
            scope.insert(id, copied);
        }
        Ok(look_up(scope, &self.from[block].controls))
    }

    fn node(&mut self, node: &Node, into: BlockId, scope: &mut Scope, depth: usize) -> Result<Copied, Diagnostic> {
        let args = look_up(scope, &node.args);
        if node.is(structural::RESULT)
            && let Some(Copied::Results(results)) = node.args.first().and_then(|whole| scope.get(whole))
            && let Some(&result) = results.get(node.aux_int as usize)
        {
            return Ok(Copied::Node(result));
        }
        if TRANSPARENT.contains(&&*node.op) {
            return Ok(Copied::Results(args));
        }
        if stepfold_dialects::find(&node.op).and_then(|op| op.control()) == Some(Control::Call) {
            let callee = stepfold_dialects::bodies(self.from, node, Control::Call)?[0];
            let mut inner = self.from[callee].params.iter().copied().zip(args.into_iter().map(Copied::Node)).collect();
            return self.body(callee, into, &mut inner, depth + 1).map(Copied::Results);
        }
        let regions =
            node.regions.iter().map(|&region| self.block(region, scope, depth + 1)).collect::<Result<_, _>>()?;
        // A function may be spelt out twice, and its names would clash.
        let name = node.name.clone().filter(|_| depth == 0);
        Ok(Copied::Node(self.to.add(into, Node { args, regions, name, after: Vec::new(), ..node.clone() })))
    }
}
