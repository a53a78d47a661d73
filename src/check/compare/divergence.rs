//! Where two programs first part ways on an input.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::Difference;
use stepfold_dialects::Control;
use stepfold_exec::eval::{self, Margins, Precision, Trace, Value};
use stepfold_ir::{Graph, NodeId, in_dependency_order, structural};
use stepfold_tensor::{Change, Tensor};

/// Pairs of nodes that are tried for a correspondence, at most.
const MOST_PAIRS: usize = 1 << 20;

/// A node of each program that do the same job and have different values, though nothing before them explains it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    pub nodes: [NodeId; 2],
    pub values: [Vec<Tensor>; 2],
}

/// Both programs on one input.
struct TracedPair<'g> {
    programs: [&'g Graph; 2],
    inputs: Vec<Option<Tensor>>,
    traces: [Trace; 2],
    margins: OnceCell<[Margins; 2]>,
}

/// `witnesses` are inputs on which the programs agree.
pub(super) fn find(programs: [&Graph; 2], difference: &Difference, witnesses: &[Vec<Tensor>]) -> Option<Divergence> {
    let runs = TracedPair::on(programs, &difference.inputs);
    // A graver difference is not traced back to a node that merely rounds another way.
    let is_grave = difference.change > Change::Rounding;
    let tolerated = if is_grave { Change::Rounding } else { Change::Same };
    let [before, after] = programs.map(|graph| eval::entry_block(graph).map(|block| &graph[block].controls));
    let results = before?.iter().zip(after?).map(|(&a, &b)| [a, b]).filter(|&pair| runs.change(pair).is_some());
    let mut pair =
        results.rev().max_by_key(|&pair| runs.change(pair)).filter(|&pair| runs.change(pair) > Some(Change::Same))?;
    let witnesses: Vec<TracedPair> = witnesses.iter().map(|inputs| TracedPair::on(programs, inputs)).collect();
    let mut seen = HashSet::new();
    loop {
        pair = [0, 1].map(|side| runs.origin(side, pair[side]));
        match runs.earlier_by_form(pair, tolerated).or_else(|| runs.earlier_by_values(pair, tolerated, &witnesses)) {
            Some(earlier) if seen.insert(earlier) => pair = earlier,
            _ => return Some(Divergence { nodes: pair, values: [runs.value(0, pair[0])?, runs.value(1, pair[1])?] }),
        }
    }
}

impl<'g> TracedPair<'g> {
    fn on(programs: [&'g Graph; 2], inputs: &[Tensor]) -> Self {
        let inputs: Vec<_> = inputs.iter().cloned().map(Some).collect();
        TracedPair {
            programs,
            traces: programs.map(|graph| eval::trace(graph, &inputs)),
            inputs,
            margins: OnceCell::new(),
        }
    }

    fn value(&self, side: usize, id: NodeId) -> Option<Vec<Tensor>> {
        self.traces[side].value(id)?.as_ref().ok().map(Value::tensors)
    }

    fn change(&self, [a, b]: [NodeId; 2]) -> Option<Change> {
        let margins = || {
            let run = |graph| Margins::of(graph, &self.inputs, Precision::default());
            let [first, second] = self.margins.get_or_init(|| self.programs.map(run));
            [first.of_node(a), second.of_node(b)]
        };
        Some(Change::between(&self.value(0, a)?, &self.value(1, b)?, margins))
    }

    /// The op that computes a value, behind copies, identities and calls.
    fn origin(&self, side: usize, mut id: NodeId) -> NodeId {
        let graph = self.programs[side];
        loop {
            let node = &graph[id];
            let (op, number) =
                if node.is(structural::RESULT) { (node.args[0], node.aux_int as usize) } else { (id, 0) };
            let is_call = stepfold_dialects::find(&graph[op].op).and_then(|op| op.control()) == Some(Control::Call);
            let returned = || {
                let callee = graph.function(stepfold_ir::callees(&graph[op]).first()?)?;
                graph[*callee.blocks.first()?].controls.get(number).copied()
            };
            let inner = match &*node.op {
                structural::COPY | "tf.Identity" => node.args.first().copied(),
                _ if is_call => returned(),
                _ => None,
            };
            // A function that is called again holds the values of its last call.
            match inner.filter(|&inner| self.value(side, inner) == self.value(side, id)) {
                Some(inner) => id = inner,
                None => return id,
            }
        }
    }

    /// A parameter of a called function stands for the operand of the call that gave it its value.
    fn operands(&self, side: usize, id: NodeId) -> Vec<NodeId> {
        let graph = self.programs[side];
        let id = if graph[id].is(structural::RESULT) { graph[id].args[0] } else { id };
        let passed = |&arg: &NodeId| {
            let function =
                graph.functions.iter().find(|function| function.blocks.first() == Some(&graph.block_of(arg)))?;
            let calls = (0..graph.node_count() as u32)
                .map(|id| &graph[NodeId(id)])
                .filter(|node| node.attrs.text("callee") == &*function.name);
            calls
                .filter_map(|call| call.args.get(graph[arg].aux_int as usize).copied())
                .find(|&own| self.value(side, own) == self.value(side, arg))
        };
        graph[id]
            .args
            .iter()
            .map(|arg| graph[*arg].is(structural::PARAMETER).then(|| passed(arg)).flatten().unwrap_or(*arg))
            .collect()
    }

    /// If both nodes are the same op, the first operands of theirs that differ.
    fn earlier_by_form(&self, pair: [NodeId; 2], tolerated: Change) -> Option<[NodeId; 2]> {
        let [a, b] = [0, 1].map(|side| {
            let (graph, node) = (self.programs[side], &self.programs[side][pair[side]]);
            if node.is(structural::RESULT) { &graph[node.args[0]] } else { node }
        });
        let [left, mut right] = [0, 1].map(|side| self.operands(side, pair[side]));
        if a.op != b.op || a.attrs != b.attrs || left.len() != right.len() {
            return None;
        }
        let differs = |pair| self.change(pair).is_some_and(|change| change > tolerated);
        let is_commutative = stepfold_dialects::find(&a.op).is_some_and(|op| op.commutative) && left.len() == 2;
        if is_commutative
            && (!differs([left[0], right[1]]) || !differs([left[1], right[0]]))
            && differs([left[0], right[0]])
            && differs([left[1], right[1]])
        {
            right.swap(0, 1);
        }
        let differing: Vec<[NodeId; 2]> =
            left.into_iter().zip(right).map(|(a, b)| [a, b]).filter(|&pair| differs(pair)).collect();
        // Where several differ the operands may only have been regrouped, so a pair must be the same op as well.
        let op = |side: usize, id: NodeId| &self.programs[side][self.origin(side, id)].op;
        differing.iter().copied().find(|&[a, b]| differing.len() == 1 || op(0, a) == op(1, b))
    }

    /// Among all that the two nodes need, the first pair that agrees on every witness but not here.
    fn earlier_by_values(&self, pair: [NodeId; 2], tolerated: Change, witnesses: &[TracedPair]) -> Option<[NodeId; 2]> {
        let [left, right] = [0, 1].map(|side| {
            let graph = self.programs[side];
            let mut needed = in_dependency_order(graph, graph.block_of(pair[side]), &[pair[side]]);
            // A value that is the same on every witness, such as a flag that is never set, matches by chance.
            needed.retain(|&id| witnesses.iter().any(|runs| runs.value(side, id) != witnesses[0].value(side, id)));
            needed
        });
        let differs = |pair| self.change(pair).is_some_and(|change| change > tolerated);
        let first = right.iter().take(MOST_PAIRS / left.len().max(1)).find_map(|&b| {
            let agree = |&&a: &&NodeId| {
                witnesses.iter().all(|runs| runs.change([a, b]).is_some_and(|change| change <= Change::Rounding))
            };
            let twins: Vec<NodeId> = left.iter().filter(agree).copied().collect();
            twins.iter().all(|&a| differs([a, b])).then(|| Some([*twins.first()?, b])).flatten()
        });
        first.filter(|&first| [0, 1].map(|side| self.origin(side, first[side])) != pair)
    }
}
