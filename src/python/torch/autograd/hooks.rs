//! Where the array layer tells autograd what happens. Each is called for the arrays of both libraries.

use stepfold_tensor::Layout;
use stepfold_trace::{OpId, ValueId};

use super::rules::{self, Saves};
use super::{ForwardOp, Link, Node, ViewOf, ViewOrigin};
use super::{base_of, cut, detached, is_leaf, link, node_of, requires_grad, set_node, view_of};
use crate::Library::PyTorch;
use crate::array::Array;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;

fn is_idle(py: &Interpreter) -> bool {
    py.torch.graph.is_off || py.torch.graph.nodes.is_empty()
}

/// After each primitive.
pub fn applied(py: &mut Interpreter, value: ValueId, operands: &[ValueId]) {
    if !is_idle(py) && py.dtype(value).is_inexact() && operands.iter().any(|&it| py.torch.graph.is_tracked(it)) {
        py.torch.graph.nodes.insert(value, Node::Computed);
    }
}

/// An array has been read as `value`. It gives the value to use.
pub fn read(py: &mut Interpreter, array: &Array, value: ValueId) -> Result<ValueId> {
    if is_idle(py) {
        return Ok(value);
    }
    match node_of(py, array)? {
        Some(node) => link(py, array.layout(), array, node),
        None => detached(py, value),
    }
}

/// An array has a new storage, which holds `stored`.
pub fn created(py: &mut Interpreter, array: &Array, stored: ValueId) -> Result<()> {
    if !is_idle(py) && array.library() == PyTorch && py.torch.graph.is_tracked(stored) {
        let node = py.view(stored, array.layout())?;
        set_node(py, array, node);
    }
    Ok(())
}

pub fn viewed(py: &mut Interpreter, parent: &Array, view: &Array) -> Result<()> {
    if view.library() != PyTorch {
        return Ok(());
    }
    let inherited = view_of(parent).map_or(ViewOrigin::Ordinary, |view| view.origin);
    let origin = if py.torch.graph.is_off { ViewOrigin::NoGrad } else { inherited };
    if !is_idle(py)
        && let Some(source) = node_of(py, parent)?
    {
        let node = link(py, view.layout(), parent, source)?;
        set_node(py, view, node);
    }
    let base = base_of(parent);
    let base_node = base.tracking().borrow().node;
    view.tracking().borrow_mut().view = Some(ViewOf { base, base_node, origin });
    Ok(())
}

/// A view is one of several that one op gave, as `split` and a loop over rows do.
pub fn mark_piece(py: &Interpreter, piece: &Array) {
    let contents = py.recording.contents(piece.place().storage);
    if let Some(view) = piece.tracking().borrow_mut().view.as_mut().filter(|view| view.origin == ViewOrigin::Ordinary) {
        view.origin = ViewOrigin::Piece(contents);
    }
}

pub(super) fn check_may_write(py: &Interpreter, array: &Array) -> Result<()> {
    let base = base_of(array);
    if is_idle(py) || !requires_grad(py, &base) {
        return Ok(());
    }
    if is_leaf(py, &base) {
        raise!(
            RuntimeError,
            "A leaf tensor that requires a gradient cannot be changed in place while autograd is recording. Put the \
             change under `with torch.no_grad():`."
        );
    }
    match view_of(array).map(|view| view.origin) {
        Some(ViewOrigin::NoGrad) => {
            raise!(RuntimeError, "This view was made under no_grad, so it can only be changed under no_grad.")
        }
        Some(ViewOrigin::Piece(_)) => {
            raise!(
                RuntimeError,
                "Autograd cannot follow a change in place to one piece of a split. Change its clone()."
            )
        }
        _ => Ok(()),
    }
}

/// The array's cells are about to be replaced. It gives the value of the whole storage to build on, which is `old`.
pub fn before_write(py: &mut Interpreter, array: &Array, old: ValueId) -> Result<ValueId> {
    if is_idle(py) {
        return Ok(old);
    }
    check_may_write(py, array)?;
    let base = base_of(array);
    match node_of(py, &base)? {
        Some(node) => link(py, Layout::contiguous(&py.shape(old)), &base, node),
        None => detached(py, old),
    }
}

/// The array's whole storage now holds `new`.
pub fn written(py: &mut Interpreter, array: &Array, new: ValueId) -> Result<()> {
    let base = base_of(array);
    let replaced = base.tracking().borrow().node;
    if is_idle(py) || array.library() != PyTorch || (replaced.is_none() && !py.torch.graph.is_tracked(new)) {
        return Ok(());
    }
    let node = cut(py, new, base.layout())?;
    let layout = Some(Layout::contiguous(&py.shape(new)));
    py.torch.graph.nodes.insert(node, Node::Link(Box::new(Link { source: new, layout, replaced })));
    set_node(py, &base, node);
    "CopySlices".clone_into(&mut base.tracking().borrow_mut().grad_fn);
    Ok(())
}

/// `operands` and `results` follow the op's own. An operand that is a plain number has no array.
pub fn op_ended(py: &mut Interpreter, id: OpId, operands: &[Option<Array>], results: &[Array]) {
    let links = std::mem::take(&mut py.torch.graph.links);
    let op = py.recording.op(id);
    if is_idle(py) || !links.iter().any(|&(link, _)| op.made(link)) {
        return;
    }
    let rule = rules::find(&op.name);
    let is_operand = |array: &Array| operands.iter().flatten().any(|operand| operand.address() == array.address());
    let mut nodes = Vec::new();
    for result in results.iter().filter(|result| requires_grad(py, result)) {
        let place = result.place();
        let contents = py.recording.contents(place.storage);
        let mut tracking = result.tracking().borrow_mut();
        if is_operand(result) && op.made(contents) {
            nodes.push((contents, Some(place.layout)));
        } else {
            nodes.extend(tracking.node.filter(|&node| op.made(node)).map(|node| (node, None)));
        }
        tracking.grad_fn = rule.grad_fn(py, op);
    }
    let saves = rule.saves(py, op, &operands.iter().map(Option::is_some).collect::<Vec<_>>());
    let saved = saved_tensors(py, saves, operands, results).map(|tensors| {
        let storages = tensors.iter().map(|tensor| tensor.place().storage);
        storages.map(|storage| (storage, py.recording.contents(storage))).collect()
    });
    let reads = match_operands(links.into_iter().filter(|&(link, _)| op.made(link)), operands);
    let forward = ForwardOp { id, values: op.values.clone(), reads, results: nodes, saved, is_freed: false };
    py.torch.graph.ops.push(forward);
}

/// A tensor that is two operands, as in `x * x`, is read for each in turn.
fn match_operands(links: impl Iterator<Item = (ValueId, Array)>, operands: &[Option<Array>]) -> Vec<(ValueId, usize)> {
    let mut uses = vec![0; operands.len()];
    let position = |(link, tensor): (ValueId, Array)| {
        let is_it = |at: &usize| operands[*at].as_ref().is_some_and(|it| it.address() == tensor.address());
        let at = (0..operands.len()).filter(is_it).min_by_key(|&at| uses[at])?;
        uses[at] += 1;
        Some((link, at))
    };
    links.filter_map(position).collect()
}

fn saved_tensors(py: &Interpreter, saves: Saves, operands: &[Option<Array>], results: &[Array]) -> Option<Vec<Array>> {
    let is_tracked = |at: usize| operands.get(at).and_then(Option::as_ref).is_some_and(|it| requires_grad(py, it));
    let is_kept = |at: usize, operand: &Array| match saves {
        Saves::Nothing => false,
        Saves::Indices | Saves::Intermediates | Saves::Result => !operand.dtype().is_inexact(),
        Saves::Factors => at < 2 && is_tracked(1 - at),
        Saves::Divisor => at == 1 || is_tracked(1),
        Saves::Tracked => is_tracked(at),
        Saves::Operands | Saves::Everything => true,
    };
    // An op that works in place keeps a copy of what it overwrote.
    let is_target = |at: usize, operand: &Array| at == 0 && results.iter().any(|it| it.address() == operand.address());
    let arrays = operands.iter().enumerate().filter_map(|(at, operand)| Some((at, operand.as_ref()?)));
    let mut kept: Vec<Array> =
        arrays.filter(|&(at, it)| is_kept(at, it) && !is_target(at, it)).map(|it| it.1.clone()).collect();
    if matches!(saves, Saves::Result | Saves::Everything) {
        kept.extend_from_slice(results);
    }
    (saves != Saves::Nothing).then_some(kept)
}

/// Before NumPy gets a tensor's cells.
pub fn check_numpy_may_see(py: &mut Interpreter, tensor: &Array) -> Result<()> {
    if !py.torch.graph.is_off && requires_grad(py, tensor) {
        raise!(RuntimeError, "NumPy cannot take a tensor that requires a gradient. Write .detach().numpy().");
    }
    Ok(())
}
