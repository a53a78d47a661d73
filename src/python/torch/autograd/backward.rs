//! The backward pass: a sweep over the tracked values from the latest to the earliest, which records a step for each
//! forward op that it passes.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::primitive::{self, Primitive, functions as f};
use stepfold_tensor::Layout;
use stepfold_trace::{Backward, Op, Operand, Share, Snapshot, ValueId};

use super::{Link, Node, custom, rules, untracked, with_mode};
use crate::array::views;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;

pub(super) struct Request {
    /// The nodes to start from, each with its gradient.
    pub seeds: Vec<(ValueId, ValueId)>,
    pub loss: Snapshot,
    /// The nodes whose gradients are wanted. `None` is all of them.
    pub targets: Option<Vec<ValueId>>,
    pub retains_graph: bool,
    pub creates_graph: bool,
}

struct Sweep {
    /// The sum so far for each value that is still to be passed. `None` stands for zeros.
    pending: BTreeMap<usize, Option<ValueId>>,
    gradients: FxHashMap<ValueId, ValueId>,
    /// The values from which a target can be reached, if only some are wanted.
    wanted: Option<FxHashSet<ValueId>>,
}

/// What one link has handed to its source.
struct Handed {
    link: ValueId,
    share: ValueId,
    total: ValueId,
}

/// The gradient of each value that the pass reaches.
pub(super) fn run(py: &mut Interpreter, request: &Request) -> Result<FxHashMap<ValueId, ValueId>> {
    let wanted = request.targets.as_ref().map(|targets| leading_to(py, request, targets)).transpose()?;
    let mut sweep = Sweep { pending: BTreeMap::new(), gradients: FxHashMap::default(), wanted };
    with_mode(py, request.creates_graph, |py| {
        for &(node, seed) in &request.seeds {
            sweep.add(py, node, seed)?;
        }
        while let Some((&next, _)) = sweep.pending.last_key_value() {
            let ops = &py.torch.graph.ops;
            let at = ops.partition_point(|op| op.values.end <= next);
            let first = ops.get(at).filter(|op| op.values.contains(&next)).map(|op| op.values.start);
            sweep.call_hooks(py, first.unwrap_or(next))?;
            match first {
                Some(_) => sweep.pass_op(py, at, request)?,
                None => sweep.pass_values(py, next).map(drop)?,
            }
        }
        Ok(sweep.gradients)
    })
}

fn inputs_of(py: &Interpreter, value: ValueId) -> Vec<ValueId> {
    let graph = &py.torch.graph;
    let mut inputs = match graph.nodes.get(&value) {
        Some(Node::Computed) => py.recording.origin(value).map_or(Vec::new(), |(_, operands)| operands.to_vec()),
        Some(Node::Link(link)) => link.replaced.into_iter().chain([link.source]).collect(),
        Some(Node::Custom(call)) => call.inputs.iter().flatten().copied().collect(),
        _ => Vec::new(),
    };
    inputs.retain(|&input| graph.is_tracked(input));
    inputs
}

/// The values between the seeds and the targets, with both ends.
fn leading_to(py: &mut Interpreter, request: &Request, targets: &[ValueId]) -> Result<FxHashSet<ValueId>> {
    let mut reached = BTreeMap::new();
    let mut pending: Vec<ValueId> = request.seeds.iter().map(|seed| seed.0).collect();
    while let Some(value) = pending.pop() {
        py.spend(20)?;
        reached.entry(value.0).or_insert_with(|| {
            let inputs = inputs_of(py, value);
            pending.extend(&inputs);
            inputs
        });
    }
    let mut leading: FxHashSet<ValueId> = targets.iter().copied().collect();
    for (value, inputs) in reached {
        if inputs.iter().any(|input| leading.contains(input)) {
            leading.insert(ValueId(value));
        }
    }
    Ok(leading)
}

impl Sweep {
    fn wants(&self, py: &Interpreter, value: ValueId) -> bool {
        py.torch.graph.is_tracked(value) && self.wanted.as_ref().is_none_or(|wanted| wanted.contains(&value))
    }

    /// Gives the sum so far.
    fn add(&mut self, py: &mut Interpreter, value: ValueId, share: ValueId) -> Result<ValueId> {
        let earlier = self.pending.get(&value.0).copied().flatten();
        let total = earlier.map_or(Ok(share), |earlier| py.map(&f::ADD, &[earlier, share]))?;
        self.pending.insert(value.0, Some(total));
        Ok(total)
    }

    /// Hooks are the script's own code, so they run before an op's step begins.
    fn call_hooks(&mut self, py: &mut Interpreter, first: usize) -> Result<()> {
        for (&value, gradient) in self.pending.range_mut(first..) {
            if let (Some(hooks), Some(gradient)) =
                (py.torch.graph.gradient_hooks.get(&ValueId(value)).cloned(), gradient)
            {
                *gradient = custom::call_hooks(py, &hooks, *gradient)?;
            }
        }
        Ok(())
    }

    /// Passes every pending value from `first` on.
    fn pass_values(&mut self, py: &mut Interpreter, first: usize) -> Result<Vec<Handed>> {
        let mut handed = Vec::new();
        while let Some(entry) = self.pending.last_entry().filter(|entry| *entry.key() >= first) {
            let (value, gradient) = entry.remove_entry();
            let value = ValueId(value);
            let gradient = gradient.map_or_else(|| py.formula(&[value], |t| t[0].zeros(&t[0].shape())), Ok)?;
            self.gradients.insert(value, gradient);
            match py.torch.graph.nodes.get(&value).cloned() {
                Some(Node::Computed) => self.pass_primitive(py, value, gradient)?,
                Some(Node::Link(link)) => handed.extend(self.pass_link(py, value, &link, gradient)?),
                Some(Node::Custom(call)) => {
                    for (input, share) in call.backward(py, gradient)? {
                        self.add(py, input, share)?;
                    }
                }
                _ => {}
            }
        }
        Ok(handed)
    }

    fn pass_primitive(&mut self, py: &mut Interpreter, value: ValueId, gradient: ValueId) -> Result<()> {
        let Some((primitive, operands)) = origin(py, value) else { return Ok(()) };
        for (wrt, &operand) in operands.iter().enumerate() {
            if self.wants(py, operand)
                && let Some(share) =
                    primitive.gradient(py, &operands, value, gradient, wrt).map_err(Diagnostic::from)?
            {
                self.add(py, operand, share)?;
            }
        }
        Ok(())
    }

    fn pass_link(
        &mut self,
        py: &mut Interpreter,
        value: ValueId,
        link: &Link,
        gradient: ValueId,
    ) -> Result<Option<Handed>> {
        if let Some(replaced) = link.replaced.filter(|&replaced| self.wants(py, replaced)) {
            self.pending.entry(replaced.0).or_default();
        }
        if !self.wants(py, link.source) {
            return Ok(None);
        }
        let share = link.layout.as_ref().map_or(Ok(gradient), |layout| carried(py, value, gradient, layout))?;
        Ok(Some(Handed { link: value, share, total: self.add(py, link.source, share)? }))
    }

    fn pass_op(&mut self, py: &mut Interpreter, at: usize, request: &Request) -> Result<()> {
        let op = &py.torch.graph.ops[at];
        let first = op.values.start;
        let is_entered = op.reads.iter().any(|&(link, _)| self.wants(py, link));
        if is_entered {
            check_saved(py, at)?;
            py.torch.graph.ops[at].is_freed = !request.retains_graph;
        }
        py.recording.begin_op();
        let step =
            self.pass_values(py, first).and_then(|handed| untracked(py, |py| self.step(py, at, &handed, request)));
        match step {
            Ok(Some(step)) => Ok(py.recording.end_op(step).map(drop)?),
            _ => {
                py.recording.abandon_op();
                step.map(drop)
            }
        }
    }

    /// The backward op for the timeline, if the forward op handed anything from a result to an operand.
    fn step(&self, py: &mut Interpreter, at: usize, handed: &[Handed], request: &Request) -> Result<Option<Op>> {
        let op = &py.torch.graph.ops[at];
        let (forward, reads) = (op.id, op.reads.clone());
        let with_gradient =
            |(value, layout): &(ValueId, Option<Layout>)| Some((*self.gradients.get(value)?, layout.clone()));
        let Some((gradient, layout)) = op.results.iter().find_map(with_gradient) else { return Ok(None) };
        let upstream = layout.map_or(Ok(gradient), |layout| py.view(gradient, layout))?;
        let mut shares = Vec::new();
        for handed in handed {
            let Some(&(_, operand)) = reads.iter().find(|read| read.0 == handed.link) else { continue };
            let local = local_slope(py, at, handed.link)?.filter(|&local| py.shape(local) == py.shape(upstream));
            let is_summed = local.is_some() && py.size(handed.share) < py.size(upstream);
            let rule = rules::share_formula(py, py.recording.op(forward), operand, local.is_some(), is_summed).into();
            shares.push(Share { operand, rule, local, share: handed.share, total: handed.total });
        }
        if shares.is_empty() {
            return Ok(None);
        }
        // Shares of one tensor stay in the order in which they were added up.
        let is_same = |a: &Share, b: &Share| {
            let operands = &py.recording.op(forward).operands;
            operands[a.operand].snapshot == operands[b.operand].snapshot
        };
        if !shares.windows(2).any(|pair| is_same(&pair[0], &pair[1])) {
            shares.sort_by_key(|share| share.operand);
        }
        let whole = |value| Operand { role: "".into(), snapshot: py.recording.whole(value) };
        let op = py.recording.op(forward);
        Ok(Some(Op {
            name: op.name.clone(),
            span: op.span,
            operands: vec![whole(upstream)],
            results: shares.iter().map(|share| whole(share.total)).collect(),
            backward: Some(Box::new(Backward { forward, loss: request.loss.clone(), upstream, shares })),
            ..Op::default()
        }))
    }
}

fn origin(py: &Interpreter, value: ValueId) -> Option<(Primitive, Vec<ValueId>)> {
    py.recording.origin(value).map(|(primitive, operands)| (primitive.clone(), operands.to_vec()))
}

fn check_saved(py: &Interpreter, at: usize) -> Result<()> {
    let op = &py.torch.graph.ops[at];
    let Some(saved) = &op.saved else { return Ok(()) };
    let forward = py.recording.op(op.id);
    let place = || format!("`{}` on line {}", forward.name, py.recording.line_of(forward.span.start));
    if op.is_freed {
        raise!(
            RuntimeError,
            "An earlier backward pass has gone through {}, and freed what it had kept. Compute the result again, or \
             give that pass retain_graph=True.",
            place()
        );
    }
    if saved.iter().any(|&(storage, held)| py.recording.contents(storage) != held) {
        raise!(
            RuntimeError,
            "The gradient of {} needs a tensor that has since been changed in place. Write a = a + b for a += b, or \
             change a clone().",
            place()
        );
    }
    Ok(())
}

/// The gradient of a link, as that of the view with this layout over the same storage.
fn carried(py: &mut Interpreter, link: ValueId, gradient: ValueId, layout: &Layout) -> Result<ValueId> {
    let Some((own_view, storage)) = origin(py, link) else { return Ok(gradient) };
    let into_storage = |py: &mut Interpreter, view: &Primitive, gradient: ValueId| -> Result<ValueId> {
        let spread = view.gradient(py, &storage, gradient, gradient, 0).map_err(Diagnostic::from)?;
        py.view(spread.unwrap_or(gradient), layout.clone())
    };
    let share = into_storage(py, &own_view, gradient)?;
    if !views::may_overlap(layout) {
        return Ok(share);
    }
    // Cells that are one in memory split its gradient evenly.
    let ones = py.formula(&[share], |t| t[0].number(1.0).broadcast_to(&layout.shape))?;
    let counts = into_storage(py, &Primitive::View(layout.clone()), ones)?;
    py.map(&f::DIV, &[share, counts])
}

/// The derivative of an op by the operand that `link` reads, if all that the op computes is one function of cells.
fn local_slope(py: &mut Interpreter, at: usize, link: ValueId) -> Result<Option<ValueId>> {
    let graph = &py.torch.graph;
    let only_converts = |value: ValueId| match py.recording.origin(value) {
        Some((Primitive::Map(map), _)) => map.dtype.is_some(),
        other => matches!(other, Some((Primitive::View(_), _))),
    };
    let values = graph.ops[at].values.clone().map(ValueId);
    let mut computed = values.filter(|&value| graph.is_tracked(value) && !only_converts(value));
    let (Some(result), None) = (computed.next(), computed.next()) else { return Ok(None) };
    let Some((Primitive::Map(map), operands)) = origin(py, result) else { return Ok(None) };
    let reads_link = |&operand: &ValueId| operand == link || inputs_of(py, operand) == [link];
    let (Some(wrt), Some(derivative)) = (operands.iter().position(reads_link), map.function.derivative) else {
        return Ok(None);
    };
    let slope = py.formula(&[&[result], &operands[..]].concat(), |t| {
        let (result, shape) = (t[0], t[0].shape());
        let dy = result.number(1.0).broadcast_to(&shape);
        let backward = primitive::Backward { operands: t[1..].to_vec(), result, dy, wrt, attrs: map.attrs.clone() };
        derivative(&backward).broadcast_to(&shape)
    })?;
    Ok(Some(slope))
}
