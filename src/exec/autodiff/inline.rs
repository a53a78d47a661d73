//! A copy of the entry function with its calls spelt out, and chosen loops and branches too, so that one sweep sees
//! every op.

use std::collections::{HashMap, HashSet};

use super::devices::Device;
use super::unroll::Known;
use crate::{eval, shapes};
use stepfold_base::budget::check_cancelled;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::{MAX_NESTING, MAX_NODES};
use stepfold_dialects::{Control, primitive_as_op};
use stepfold_ir::{Block, BlockId, Graph, Node, NodeId, Type, live_nodes, structural};
use stepfold_ops::primitive::{Primitive, ResultType};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{Layout, Tensor, TensorType};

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

/// Spells out every call, and the nodes in `opened`, whose conditions may depend on `inputs`.
/// Control edges are left out, since they carry no value.
pub fn flattened(program: &Graph, opened: &HashSet<NodeId>, inputs: &[Tensor]) -> Result<Graph, Diagnostic> {
    copy(program, opened, inputs).map(|(graph, _)| graph)
}

/// For each node of a copy, the nodes of the program that it stands for: the op, and then what hands its value on.
pub type Origins = HashMap<NodeId, Vec<NodeId>>;

/// Spells out every call and nothing else.
pub fn flattened_with_origins(program: &Graph) -> Result<(Graph, Origins), Diagnostic> {
    copy(program, &HashSet::new(), &[])
}

fn copy(program: &Graph, opened: &HashSet<NodeId>, inputs: &[Tensor]) -> Result<(Graph, Origins), Diagnostic> {
    let Some(body) = eval::entry_block(program) else { return Ok((program.clone(), Origins::new())) };
    let fits = |(id, x): &(NodeId, &Tensor)| program[*id].ty.as_tensor().is_none_or(|ty| ty.merge(&x.ty()).is_some());
    let mut copier = Copier {
        from: program,
        to: program.clone(),
        into: body,
        opened,
        inputs: eval::inputs(program).into_iter().zip(inputs).filter(fits).collect(),
        known: HashMap::new(),
        device: None,
        scope: HashMap::new(),
        origins: Origins::new(),
        depth: 0,
        work: 0,
    };
    copier.to.functions[program.entry].blocks = vec![copier.block(body)?];
    Ok((copier.to, copier.origins))
}

pub fn control_of(node: &Node) -> Option<Control> {
    stepfold_dialects::find(&node.op)?.control()
}

/// What each node has become. One that was spelt out has a node for each of its results.
pub enum Copied {
    Node(NodeId),
    Results(Vec<NodeId>),
}

pub struct Copier<'a> {
    pub from: &'a Graph,
    pub to: Graph,
    /// The block that new nodes go to.
    into: BlockId,
    opened: &'a HashSet<NodeId>,
    inputs: HashMap<NodeId, &'a Tensor>,
    /// The values of the new nodes that a condition has needed.
    pub known: HashMap<NodeId, Known>,
    /// Present while the body of a `shard_map` is copied for one device.
    pub device: Option<Device<'a>>,
    /// Each entry into a body overwrites what the last one left.
    scope: HashMap<NodeId, Copied>,
    origins: Origins,
    depth: usize,
    work: usize,
}

impl<'a> Copier<'a> {
    fn look_up(&self, ids: &[NodeId]) -> Vec<NodeId> {
        let copy = |id| match self.scope.get(id)? {
            Copied::Node(copy) => Some(*copy),
            Copied::Results(results) => results.first().copied(),
        };
        ids.iter().filter_map(copy).collect()
    }

    fn count_work(&mut self) -> Result<(), Diagnostic> {
        self.work += 1;
        if self.work > MAX_NODES || self.depth > MAX_NESTING {
            let limits = format!("{MAX_NODES} ops or {MAX_NESTING} levels");
            return Err(Diagnostic::new(format!("With its calls and loops spelt out, the program passes {limits}.")));
        }
        Ok(check_cancelled()?)
    }

    pub fn add(&mut self, node: Node) -> Result<NodeId, Diagnostic> {
        self.count_work()?;
        Ok(self.to.add(self.into, node))
    }

    /// Makes `copy` stand for a node of the program.
    fn define(&mut self, id: NodeId, copy: Copied) {
        if let (Copied::Node(copy), Some(&input)) = (&copy, self.inputs.get(&id)) {
            self.known.insert(*copy, Known::input(input));
        }
        self.scope.insert(id, copy);
        self.look_up(&[id]).into_iter().for_each(|copy| self.origins.entry(copy).or_default().push(id));
    }

    /// A copy that is a block of its own.
    pub fn block(&mut self, block: BlockId) -> Result<BlockId, Diagnostic> {
        let original = &self.from[block];
        let copy = self.to.add_block(Block::default());
        let outer = std::mem::replace(&mut self.into, copy);
        let params: Vec<NodeId> = original.params.iter().map(|&id| self.to.add(copy, self.from[id].clone())).collect();
        let controls = self.enter(block, &params)?;
        self.into = outer;
        self.to.replace_block(copy, Block { params, controls, ..original.clone() });
        Ok(copy)
    }

    /// Copies the nodes of `block`, with `args` for its parameters, and returns its results.
    pub fn enter(&mut self, block: BlockId, args: &[NodeId]) -> Result<Vec<NodeId>, Diagnostic> {
        let from = self.from;
        self.depth += 1;
        self.count_work()?;
        for (&param, &arg) in from[block].params.iter().zip(args) {
            self.define(param, Copied::Node(arg));
        }
        for id in live_nodes(from, block) {
            let copied = self.node(id).map_err(|problem| problem.or_at(from[id].span))?;
            self.define(id, copied);
        }
        self.depth -= 1;
        Ok(self.look_up(&from[block].controls))
    }

    fn node(&mut self, id: NodeId) -> Result<Copied, Diagnostic> {
        let node = &self.from[id];
        let args = self.look_up(&node.args);
        if let Some(part) = self.part(node, &args) {
            return Ok(Copied::Node(part));
        }
        if TRANSPARENT.contains(&&*node.op) {
            return Ok(Copied::Results(args));
        }
        if let Some(copy) = self.on_device(node, &args)? {
            return Ok(Copied::Node(copy));
        }
        if control_of(node) == Some(Control::Call) || self.opened.contains(&id) || self.holds_collective(node) {
            return self.spelt_out(node, args).map(Copied::Results);
        }
        let regions = node.regions.iter().map(|&region| self.block(region)).collect::<Result<_, _>>()?;
        // A body may be spelt out twice, and its names would clash.
        let name = node.name.clone().filter(|_| self.depth == 1);
        let mut copy = Node { args, regions, name, after: Vec::new(), ..node.clone() };
        // A body may leave sizes open that its arguments now settle.
        if self.depth > 1 && copy.ty.as_tensor().is_none_or(|ty| ty.shape().is_none()) {
            copy.ty = shapes::infer_node(&self.to, &copy).unwrap_or(copy.ty);
        }
        self.add(copy).map(Copied::Node)
    }

    /// What a node stands for that takes one result of a node that was spelt out, or one element of a tuple.
    fn part(&self, node: &Node, args: &[NodeId]) -> Option<NodeId> {
        if node.is(structural::RESULT)
            && let Copied::Results(results) = self.scope.get(node.args.first()?)?
        {
            return results.get(node.aux_int as usize).copied();
        }
        let whole = &self.to[*args.first()?];
        let is_element = control_of(node) == Some(Control::TupleElement) && control_of(whole) == Some(Control::Tuple);
        is_element.then(|| whole.args.get(node.attrs.int("index") as usize).copied())?
    }

    /// The dtype and the sizes of a new node.
    pub fn type_of(&self, id: NodeId) -> Result<ResultType, Diagnostic> {
        let known = self.to[id].ty.as_tensor().and_then(|ty| Some((ty.dtype, ty.shape()?)));
        known.ok_or_else(|| Diagnostic::new("The gradient needs every size of this op's operands. Give the inputs."))
    }

    pub fn constant(&mut self, value: Tensor) -> Result<NodeId, Diagnostic> {
        let node = Node::new("stablehlo.constant", Type::Tensor(value.ty()), Vec::new());
        self.add(Node { attrs: Attrs::new().with("value", Attr::Tensor(value)), ..node })
    }

    /// A node that applies a primitive. It is not added yet.
    pub fn primitive_node(&self, primitive: &Primitive, args: Vec<NodeId>) -> Result<Node, Diagnostic> {
        let types = args.iter().map(|&arg| self.type_of(arg)).collect::<Result<Vec<_>, _>>()?;
        let operands: Vec<_> = types.iter().map(|(dtype, sizes)| (*dtype, &sizes[..])).collect();
        let (dtype, sizes) = primitive.result_type(&operands)?;
        let (op, attrs) = primitive_as_op(primitive).ok_or_else(|| super::no_gradient(primitive.name()))?;
        Ok(Node { attrs, ..Node::new(op.name, Type::Tensor(TensorType::new(dtype, &sizes)), args) })
    }

    pub fn primitive(&mut self, primitive: Primitive, args: Vec<NodeId>) -> Result<NodeId, Diagnostic> {
        self.add(self.primitive_node(&primitive, args)?)
    }

    /// The view of `x` that `change` makes of its plain layout.
    pub fn view(&mut self, x: NodeId, change: impl FnOnce(Layout) -> Layout) -> Result<NodeId, Diagnostic> {
        self.primitive(Primitive::View(change(Layout::contiguous(&self.type_of(x)?.1))), vec![x])
    }
}
