//! Autograd. Its graph is the recording's own: a value that depends on a tensor with `requires_grad` is *tracked*, and
//! its gradient comes from the primitive that made it. Values never change, so writes in place need no care there.
//!
//! What the recording does not know is which tensor a value was read from, since `x` and `x.detach()` hold the same
//! one. So each tensor that requires a gradient has a *node*, a value of its own, and each read of it is a new value
//! that points to that node. `hooks` keeps those links as tensors are read, viewed and written.

mod backward;
mod custom;
mod functions;
pub mod hooks;
mod rules;

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use stepfold_ops::primitive::Primitive;
use stepfold_tensor::Layout;
use stepfold_trace::{OpId, StorageId, ValueId};

pub use functions::{AUTOGRAD, ENABLE_GRAD, INFERENCE_MODE, NO_GRAD, SET_GRAD_ENABLED, TABLE, set_attribute};

use crate::Library::PyTorch;
use crate::array::Array;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::value::{Nested, Value};

#[derive(Default)]
pub struct Graph {
    /// Inside `no_grad`.
    is_off: bool,
    nodes: FxHashMap<ValueId, Node>,
    /// The tensors that keep the gradient of a node: leaves, and those that asked with `retain_grad`.
    keepers: FxHashMap<ValueId, Array>,
    /// The functions that `register_hook` gave each node.
    gradient_hooks: FxHashMap<ValueId, Value>,
    /// In the order in which they ran.
    ops: Vec<ForwardOp>,
    /// The links that the running op has made, each with the tensor that it leads to.
    links: Vec<(ValueId, Array)>,
}

/// Where the gradient of a tracked value goes.
#[derive(Clone)]
enum Node {
    Leaf,
    /// To the operands of its primitive.
    Computed,
    Link(Box<Link>),
    /// To the inputs of a script's own `Function`.
    Custom(Rc<custom::Call>),
}

/// A view of a storage, whose gradient goes to another view of that storage.
#[derive(Clone)]
struct Link {
    source: ValueId,
    /// Where the source's cells lie in the storage, unless they are the link's own.
    layout: Option<Layout>,
    /// The node that a write has replaced. Its gradient is zero if no other reaches it.
    replaced: Option<ValueId>,
}

/// An op that made tracked values.
struct ForwardOp {
    id: OpId,
    values: Range<usize>,
    /// Its links to its operands, each with that operand's position.
    reads: Vec<(ValueId, usize)>,
    /// The values whose gradient is that of a result, seen through a layout if the result was written in place.
    results: Vec<(ValueId, Option<Layout>)>,
    /// What PyTorch keeps for the backward pass, with what each storage then held. `None` if it keeps nothing.
    saved: Option<Vec<(StorageId, ValueId)>>,
    is_freed: bool,
}

/// What autograd knows of one tensor.
#[derive(Default)]
pub struct Tracking {
    node: Option<ValueId>,
    view: Option<ViewOf>,
    grad: Nested<Value>,
    /// As PyTorch prints it, such as `AddBackward0`.
    grad_fn: String,
    pub is_parameter: bool,
}

#[derive(Clone)]
struct ViewOf {
    /// Never a view itself.
    base: Array,
    /// The base's node when the view got its own. A write gives the base another.
    base_node: Option<ValueId>,
    origin: ViewOrigin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ViewOrigin {
    Ordinary,
    NoGrad,
    /// One of several results, as of `split`, with what the storage then held.
    Piece(ValueId),
}

impl Graph {
    pub fn is_tracked(&self, value: ValueId) -> bool {
        self.nodes.contains_key(&value)
    }

    fn is_leaf(&self, value: ValueId) -> bool {
        matches!(self.nodes.get(&value), Some(Node::Leaf))
    }
}

/// Does work as under `no_grad`.
pub fn untracked<T>(py: &mut Interpreter, work: impl FnOnce(&mut Interpreter) -> T) -> T {
    with_mode(py, false, work)
}

fn with_mode<T>(py: &mut Interpreter, tracks: bool, work: impl FnOnce(&mut Interpreter) -> T) -> T {
    let was_off = std::mem::replace(&mut py.torch.graph.is_off, !tracks);
    let result = work(py);
    py.torch.graph.is_off = was_off;
    result
}

/// A new value for these cells of a value, to which no gradient flows.
fn cut(py: &mut Interpreter, value: ValueId, layout: Layout) -> Result<ValueId> {
    untracked(py, |py| py.apply(Primitive::View(layout), &[value]))
}

/// The same numbers, to which no gradient flows.
pub fn detached(py: &mut Interpreter, value: ValueId) -> Result<ValueId> {
    if py.torch.graph.is_tracked(value) { cut(py, value, Layout::contiguous(&py.shape(value))) } else { Ok(value) }
}

/// Another tensor on the same cells, with no history.
pub fn detach(py: &mut Interpreter, tensor: &Array) -> Array {
    py.note_operand("", tensor);
    py.array_at(PyTorch, tensor.place())
}

/// A new node for these cells of a tensor's storage, whose gradient goes to that tensor's node.
fn link(py: &mut Interpreter, layout: Layout, tensor: &Array, source: ValueId) -> Result<ValueId> {
    let place = tensor.place();
    let source_layout = (place.layout != layout).then_some(place.layout);
    let node = cut(py, py.recording.contents(place.storage), layout)?;
    let graph = &mut py.torch.graph;
    graph.nodes.insert(node, Node::Link(Box::new(Link { source, layout: source_layout, replaced: None })));
    graph.links.push((node, tensor.clone()));
    Ok(node)
}

fn view_of(tensor: &Array) -> Option<ViewOf> {
    tensor.tracking().borrow().view.clone().filter(|view| view.base.shares_storage(tensor))
}

fn base_of(tensor: &Array) -> Array {
    view_of(tensor).map_or(tensor.clone(), |view| view.base)
}

/// The base of a view and its node, if a write has given it one since the view got its own.
fn rewritten_base(py: &Interpreter, tensor: &Array) -> Option<(Array, ValueId)> {
    let view = view_of(tensor).filter(|view| view.origin != ViewOrigin::NoGrad)?;
    let node = view.base.tracking().borrow().node?;
    (view.base_node != Some(node) && !py.torch.graph.is_leaf(node)).then_some((view.base, node))
}

/// The tensor's node, if it requires a gradient.
fn node_of(py: &mut Interpreter, tensor: &Array) -> Result<Option<ValueId>> {
    if let Some(ViewOrigin::Piece(held)) = view_of(tensor).map(|view| view.origin)
        && held != py.recording.contents(tensor.place().storage)
        && requires_grad(py, tensor)
    {
        raise!(
            RuntimeError,
            "Autograd cannot follow a piece of a tensor that was changed in place after it was split."
        );
    }
    if let Some((base, base_node)) = rewritten_base(py, tensor) {
        let node = link(py, tensor.layout(), &base, base_node)?;
        set_node(py, tensor, node);
        let mut tracking = tensor.tracking().borrow_mut();
        tracking.view.iter_mut().for_each(|view| view.base_node = Some(base_node));
        "AsStridedBackward0".clone_into(&mut tracking.grad_fn);
    }
    Ok(tensor.tracking().borrow().node)
}

/// A tensor that retains its gradient goes on doing so.
fn set_node(py: &mut Interpreter, tensor: &Array, node: ValueId) {
    let keepers = &mut py.torch.graph.keepers;
    let old = tensor.tracking().borrow_mut().node.replace(node);
    if let Some(keeper) = old.and_then(|old| keepers.remove(&old)) {
        keepers.insert(node, keeper);
    }
}

pub fn requires_grad(py: &Interpreter, tensor: &Array) -> bool {
    tensor.tracking().borrow().node.is_some() || rewritten_base(py, tensor).is_some()
}

pub fn is_leaf(py: &Interpreter, tensor: &Array) -> bool {
    let node = tensor.tracking().borrow().node;
    rewritten_base(py, tensor).is_none() && node.is_none_or(|node| py.torch.graph.is_leaf(node))
}

/// The name of the backward function, for a tensor that is no leaf.
pub fn grad_fn(py: &Interpreter, tensor: &Array) -> Option<String> {
    let name = tensor.tracking().borrow().grad_fn.clone();
    (!is_leaf(py, tensor)).then(|| if name.is_empty() { "AsStridedBackward0".to_owned() } else { name })
}

pub fn set_requires_grad(py: &mut Interpreter, tensor: &Array, requires: bool) -> Result<()> {
    if requires == requires_grad(py, tensor) {
        return Ok(());
    }
    if !is_leaf(py, tensor) {
        raise!(RuntimeError, "Only a leaf can stop requiring a gradient, and this tensor was computed. Use detach().");
    }
    if requires {
        return make_leaf(py, tensor);
    }
    let node = tensor.tracking().borrow_mut().node.take();
    node.and_then(|node| py.torch.graph.keepers.remove(&node));
    Ok(())
}

fn make_leaf(py: &mut Interpreter, tensor: &Array) -> Result<()> {
    if !tensor.dtype().is_inexact() {
        let dtype = tensor.dtype();
        raise!(RuntimeError, "Only floats can require a gradient, and this tensor is {dtype}. Write 1.0 for 1.");
    }
    let place = tensor.place();
    let node = cut(py, py.recording.contents(place.storage), place.layout)?;
    py.torch.graph.nodes.insert(node, Node::Leaf);
    set_node(py, tensor, node);
    py.torch.graph.keepers.insert(node, tensor.clone());
    tensor.tracking().borrow_mut().view = None;
    Ok(())
}

pub fn grad(tensor: &Array) -> Option<Array> {
    tensor.tracking().borrow().grad.as_array().cloned()
}

pub fn set_grad(tensor: &Array, grad: Option<Array>) {
    tensor.tracking().borrow_mut().grad = Nested(grad.map_or(Value::None, Value::Array));
}

/// `zero_grad` for one tensor.
pub fn clear_grad(py: &mut Interpreter, tensor: &Array, sets_to_none: bool) -> Result<()> {
    match grad(tensor) {
        Some(grad) if !sets_to_none => untracked(py, |py| crate::array::index::fill(py, &grad, &Value::Int(0))),
        _ => {
            set_grad(tensor, None);
            Ok(())
        }
    }
}

/// `tensor.data = data`.
pub fn set_data(py: &mut Interpreter, tensor: &Array, data: &Array) -> Result<()> {
    let is_alike = tensor.shape() == data.shape() && tensor.dtype() == data.dtype();
    if !is_alike && !is_leaf(py, tensor) {
        crate::error::refuse!("stepfold cannot give a computed tensor data of another shape or dtype.");
    }
    py.move_array(tensor, data.place());
    tensor.tracking().borrow_mut().view = None;
    if !is_alike && requires_grad(py, tensor) { make_leaf(py, tensor) } else { Ok(()) }
}

/// Makes a tensor into a view of itself, as `unsqueeze_` does.
pub fn become_view(py: &mut Interpreter, tensor: &Array, view: &Array) -> Result<()> {
    hooks::check_may_write(py, tensor)?;
    let node = view.tracking().borrow().node;
    let Some(node) = node else { return set_data(py, tensor, view).map(|()| keep_view(tensor, view)) };
    // It counts as a write for the ops that have saved the tensor.
    let place = view.place();
    let contents = py.recording.contents(place.storage);
    let rewritten = cut(py, contents, Layout::contiguous(&py.shape(contents)))?;
    py.recording.overwrite(place.storage, rewritten);
    py.move_array(tensor, place);
    set_node(py, tensor, node);
    Ok(())
}

fn keep_view(tensor: &Array, view: &Array) {
    let of_another = view_of(view).filter(|view| view.base.address() != tensor.address());
    tensor.tracking().borrow_mut().view = of_another;
}
