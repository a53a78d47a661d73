//! A program as its author thinks of it: layers in modules, with the blocks that repeat known as such.
//!
//! A *layer* is an input, or an op that works on the inputs' values. All else is *plumbing*: constants, weights, and
//! the arithmetic of shapes. An outline needs no run, and no names, though it heeds those that there are.

mod layers;
mod repeats;
#[cfg(test)]
mod tests;
mod tree;

use stepfold_ir::{Graph, NodeId};

pub(crate) use layers::{own_name, reads_only_shape};

pub(crate) struct Outline {
    /// In the order in which they run.
    pub layers: Vec<Layer>,
    /// A tree, whose root is [`Outline::ROOT`].
    pub parts: Vec<Part>,
}

pub(crate) struct Layer {
    pub node: NodeId,
    /// The calls that lead from the entry function to the node.
    pub calls: Vec<NodeId>,
    /// Its modules, the outermost first, and then its own name.
    pub path: Vec<String>,
    /// The layers whose results it reads.
    pub inputs: Vec<usize>,
    /// The constants that it reads, as they are or through plumbing.
    pub weights: Vec<NodeId>,
}

pub(crate) struct Part {
    pub name: String,
    pub kind: PartKind,
    pub children: Vec<usize>,
    /// The last of its layers to run.
    pub last: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartKind {
    /// It is the layer `last`.
    Layer,
    Module,
    /// Its children are modules with the same ops on weights of the same shapes.
    Repeat,
}

/// What becomes of a call of one of the program's functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Calls {
    /// It is a module that holds the function's layers.
    Opened,
    /// It is one layer, so that each layer is a node of the entry block.
    #[cfg_attr(not(test), allow(dead_code))]
    Closed,
}

impl Outline {
    pub const ROOT: usize = 0;

    pub fn of(graph: &Graph, calls: Calls) -> Outline {
        let layers = layers::find(graph, calls);
        let mut outline = Outline { parts: tree::grow(&layers), layers };
        repeats::fold(&mut outline, graph);
        outline
    }

    /// The layers within a part, as the tree orders them.
    pub fn layers_in(&self, part: usize) -> Vec<usize> {
        let mut found = Vec::new();
        let mut pending = vec![part];
        while let Some(part) = pending.pop().map(|at| &self.parts[at]) {
            found.extend((part.kind == PartKind::Layer).then_some(part.last));
            pending.extend(part.children.iter().rev());
        }
        found
    }
}

impl Layer {
    /// Such as `encoder/layer.0/output/dense/MatMul`.
    pub fn name(&self) -> String {
        self.path.join("/")
    }
}
