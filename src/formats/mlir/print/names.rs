//! The names of printed values. Each is the node's own if that is free, and otherwise comes from its id.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use stepfold_ir::{BlockId, Graph, NodeId, Type, structural};

#[derive(Clone)]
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
    /// When the blocks around are not printed, the names that their values may have.
    written: Option<&'g HashSet<String>>,
}

impl<'g> Names<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Names { graph, spellings: HashMap::new(), scopes: Vec::new(), written: None }
    }

    /// For printing a part of a block.
    pub fn apart(graph: &'g Graph, written: &'g HashSet<String>) -> Self {
        Names { written: Some(written), ..Names::new(graph) }
    }

    /// Names the block's parameters and these nodes. Of two that want one name, the older gets it.
    pub fn enter(&mut self, block: BlockId, nodes: &[NodeId]) {
        let graph = self.graph;
        let mut ids = [&graph[block].params, nodes].concat();
        ids.sort_unstable();
        self.scopes.push(HashSet::new());
        for id in ids {
            let spelling = spell(graph, id, |wanted| self.claim(wanted, id));
            self.spellings.insert(id, spelling);
        }
    }

    /// A value whose block was not entered is spelt as it would be there.
    fn spelling(&self, id: NodeId) -> Cow<'_, Spelling> {
        let is_free = |name: &String| self.written.is_none_or(|written| !written.contains(name));
        let name = |wanted: Option<&str>| own_name(wanted).or_else(|| fallbacks(id).find(is_free)).unwrap_or_default();
        self.spellings.get(&id).map_or_else(|| Cow::Owned(spell(self.graph, id, name)), Cow::Borrowed)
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
        let is_free = |name: &String| self.scopes.iter().all(|scope| !scope.contains(name));
        let name = own_name(wanted).into_iter().chain(fallbacks(id)).find(is_free).unwrap_or_default();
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
        match (&*self.spelling(op), &self.graph[op].ty) {
            (Spelling::Each(names), _) if at < names.len() => format!("%{}", names[at]),
            (Spelling::Whole(name), Type::Tuple(types)) if types.len() > 1 => format!("%{name}#{at}"),
            (Spelling::Whole(name), _) => format!("%{name}"),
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
        match (&*self.spelling(id), &self.graph[id].ty) {
            (_, Type::Tuple(types)) if types.is_empty() => String::new(),
            (Spelling::Each(names), _) => format!("%{} = ", names.join(", %")),
            (Spelling::Whole(name), Type::Tuple(types)) if types.len() > 1 => format!("%{name}:{} = ", types.len()),
            (Spelling::Whole(name), _) => format!("%{name} = "),
        }
    }
}

/// `name` gives each of the node's values a name, from the one that it wants.
fn spell(graph: &Graph, id: NodeId, mut name: impl FnMut(Option<&str>) -> String) -> Spelling {
    if let (Type::Tuple(types), None) = (&graph[id].ty, &graph[id].name) {
        let named = |reader: NodeId| Some((graph[reader].aux_int, graph[reader].name.as_deref()?));
        let wanted: HashMap<i64, &str> = graph.results_of(id).filter_map(named).collect();
        if !wanted.is_empty() {
            return Spelling::Each((0..types.len() as i64).map(|at| name(wanted.get(&at).copied())).collect());
        }
    }
    Spelling::Whole(name(graph[id].name.as_deref()))
}

fn own_name(wanted: Option<&str>) -> Option<String> {
    wanted.map(|name| name.trim_start_matches('/')).filter(|name| !name.is_empty()).map(legal)
}

fn fallbacks(id: NodeId) -> impl Iterator<Item = String> {
    (0..).map(move |attempt| if attempt == 0 { format!("v{}", id.0) } else { format!("v{}_{attempt}", id.0) })
}

/// A name as MLIR allows it: all digits, or a word that starts with none.
fn legal(name: &str) -> String {
    let word = name.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.' | '$'), "_");
    let is_mixed = word.starts_with(|c: char| c.is_ascii_digit()) && !word.bytes().all(|byte| byte.is_ascii_digit());
    if is_mixed { format!("_{word}") } else { word }
}
