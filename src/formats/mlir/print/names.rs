//! The names of printed values. Each is the node's own if that is free, and otherwise comes from its id.

use std::collections::{HashMap, HashSet};

use crate::ir::{BlockId, Graph, NodeId, Type, structural};

enum Spelling {
    /// `%a`, or `%a:2` with the uses `%a#0` and `%a#1`.
    Whole(String),
    /// `%values, %indices`.
    Each(Vec<String>),
}

pub struct Names<'g> {
    graph: &'g Graph,
    spellings: HashMap<NodeId, Spelling>,
    /// The names in each of the blocks around the point of printing.
    scopes: Vec<HashSet<String>>,
}

impl<'g> Names<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Names { graph, spellings: HashMap::new(), scopes: Vec::new() }
    }

    /// Names the block's parameters and these nodes. Of two that want one name, the older gets it.
    pub fn enter(&mut self, block: BlockId, nodes: &[NodeId]) {
        let graph = self.graph;
        let results = graph.nodes_in(block).iter().map(|&id| &graph[id]).filter(|node| node.is(structural::RESULT));
        let result_names: HashMap<(NodeId, i64), &str> =
            results.filter_map(|node| Some(((*node.args.first()?, node.aux_int), node.name.as_deref()?))).collect();
        let mut ids = [&graph[block].params, nodes].concat();
        ids.sort_unstable();
        self.scopes.push(HashSet::new());
        for id in ids {
            let spelling = match (&graph[id].ty, graph[id].name.as_deref()) {
                (Type::Tuple(types), None)
                    if (0..types.len() as i64).any(|at| result_names.contains_key(&(id, at))) =>
                {
                    Spelling::Each(
                        (0..types.len() as i64)
                            .map(|at| self.claim(result_names.get(&(id, at)).copied(), id))
                            .collect(),
                    )
                }
                (_, name) => Spelling::Whole(self.claim(name, id)),
            };
            self.spellings.insert(id, spelling);
        }
    }

    pub fn leave(&mut self) {
        self.scopes.pop();
    }

    /// Gives the parameters of a loop's body the names of those of its condition, as the pretty form needs.
    pub fn share(&mut self, from: &[NodeId], to: &[NodeId]) {
        for (&from, &to) in from.iter().zip(to) {
            let name = self.of(from)[1..].to_owned();
            self.scopes.last_mut().map(|scope| scope.insert(name.clone()));
            self.spellings.insert(to, Spelling::Whole(name));
        }
    }

    fn claim(&mut self, wanted: Option<&str>, id: NodeId) -> String {
        let wanted = wanted.filter(|name| !name.is_empty()).map(legal);
        let fallbacks =
            (0..).map(|attempt| if attempt == 0 { format!("v{}", id.0) } else { format!("v{}_{attempt}", id.0) });
        let is_free = |name: &String| self.scopes.iter().all(|scope| !scope.contains(name));
        let name = wanted.into_iter().chain(fallbacks).find(is_free).unwrap_or_default();
        self.scopes.last_mut().map(|scope| scope.insert(name.clone()));
        name
    }

    /// The op that a value comes from, and which of its results it is.
    fn origin(&self, id: NodeId) -> (NodeId, usize) {
        let id = self.graph.source(id);
        match self.graph[id].args[..] {
            [op] if self.graph[id].is(structural::RESULT) => (self.graph.source(op), self.graph[id].aux_int as usize),
            _ => (id, 0),
        }
    }

    pub fn type_of(&self, id: NodeId) -> &'g Type {
        let (op, at) = self.origin(id);
        match &self.graph[op].ty {
            Type::Tuple(types) => types.get(at).unwrap_or(&Type::Unknown),
            ty => ty,
        }
    }

    /// How a use of the value is written.
    pub fn of(&self, id: NodeId) -> String {
        let (op, at) = self.origin(id);
        match (self.spellings.get(&op), &self.graph[op].ty) {
            (Some(Spelling::Each(names)), _) if at < names.len() => format!("%{}", names[at]),
            (Some(Spelling::Whole(name)), Type::Tuple(types)) if types.len() > 1 => format!("%{name}#{at}"),
            (Some(Spelling::Whole(name)), _) => format!("%{name}"),
            _ => format!("%v{}", op.0),
        }
    }

    /// What a comment calls a node, which may have no result.
    pub fn label(&self, id: NodeId) -> String {
        let node = &self.graph[self.graph.source(id)];
        if matches!(&node.ty, Type::Tuple(types) if types.is_empty()) {
            node.op.escape_debug().to_string()
        } else {
            self.of(id)
        }
    }

    /// `%a = `, or nothing for an op without results.
    pub fn definition(&self, id: NodeId) -> String {
        match (&self.spellings[&id], &self.graph[id].ty) {
            (_, Type::Tuple(types)) if types.is_empty() => String::new(),
            (Spelling::Each(names), _) => format!("%{} = ", names.join(", %")),
            (Spelling::Whole(name), Type::Tuple(types)) if types.len() > 1 => format!("%{name}:{} = ", types.len()),
            (Spelling::Whole(name), _) => format!("%{name} = "),
        }
    }
}

/// A name as MLIR allows it: all digits, or a word that starts with none.
fn legal(name: &str) -> String {
    let word = name.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.' | '$'), "_");
    let is_mixed = word.starts_with(|c: char| c.is_ascii_digit()) && !word.bytes().all(|byte| byte.is_ascii_digit());
    if is_mixed { format!("_{word}") } else { word }
}
