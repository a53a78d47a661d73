//! One Go function, lowered for each of the six targets.

use std::rc::Rc;

use super::numbers::lists;
use crate::languages;
use crate::rewriting::history::{History, effect_of};
use crate::rewriting::outline::go::{block_brackets, brackets};
use crate::rewriting::rulebook::{ReadSet, Rulebook};
use crate::rewriting::snapshot::Snapshot;
use stepfold_go::{self as go, Target};
use stepfold_ir::{BlockId, NodeId};
use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::{Effect, LowerForAll, LoweredBlock, LoweredLine, Lowering, Lowerings, SetSource};
use stepfold_rules::{Rewriter, Stop};
use stepfold_tensor::Change;

pub fn lowerings(history: &mut History, request: &LowerForAll) -> Result<Lowerings, Failure> {
    let written = history.snapshot(0);
    let is_generic = |site| written.node(site).is_none_or(|id| Target::Generic.op(&written.graph[id].op).is_some());
    if Target::of_language(written.graph.language).is_none() || !written.shown_sites().into_iter().all(is_generic) {
        return Err(Failure::new("This view needs a Go function that is not lowered yet. Choose an earlier pass."));
    }
    let in_use: Vec<_> = history.rulebook.0.iter().filter_map(|read| Some((read.target()?, read))).collect();
    let lower = |target: Target| {
        let rulebook = rulebook_for(request, target, &in_use);
        let mut graph = written.graph.clone();
        graph.language = target.language();
        let mut rewriter = Rewriter::new(graph, rulebook.sets());
        rulebook.switch_off(&request.off, &mut rewriter);
        let stop = rewriter.run();
        let lowered = Snapshot::new(rewriter.graph().clone(), &history.inputs);
        let (was, now) = (written.values.results.as_deref().ok(), lowered.values.results.as_deref().ok());
        let fault =
            |read: &Rc<ReadSet>| Some(format!("{}: {}", read.source.name, read.report.problems.first()?.message));
        let unread = rulebook.0.iter().find_map(fault);
        let (blocks, omitted) = blocks(&lowered);
        Lowering {
            target: target.to_string(),
            sets: rulebook.0.iter().map(|read| read.source.name.clone()).collect(),
            steps: rewriter.steps().len(),
            blocks,
            omitted,
            value: now.map(|now| lists(now, request.radix, 1).join(", ")),
            effect: was.zip(now).map_or(Effect::Unknown, |(was, now)| effect_of(Change::by_own_size(was, now))),
            problem: unread.or((stop != Stop::FixedPoint).then(|| rewriter.explain(stop))),
        }
    };
    let machines = Target::ALL.into_iter().filter(|&target| target != Target::Generic);
    Ok(Lowerings { targets: machines.map(lower).collect() })
}

/// The session's sets that suit `target`. If none of them lowers for it, another stands where the first that lowers does.
fn rulebook_for(request: &LowerForAll, target: Target, in_use: &[(Target, &Rc<ReadSet>)]) -> Rulebook {
    let read = |source: &SetSource| Rc::new(ReadSet::new(source, target.language()));
    let suits = |of: Target| of == target || of == Target::Generic;
    let for_target = |&(_, set): &(Target, &Rc<ReadSet>)| match Target::of_language(set.set.language) {
        Some(of) if suits(of) && !set.report.is_skipped => set.clone(),
        _ => read(&set.source),
    };
    let mut sets: Vec<_> = in_use.iter().filter(|(of, _)| suits(*of)).map(for_target).collect();
    if in_use.iter().all(|(of, _)| *of != target) {
        let file = request.files.iter().find(|file| file.name == format!("{target}.rules")).cloned();
        let built_in = languages::built_in_sets().find(|set| Target::of_language(set.language) == Some(target));
        let source = file.or_else(|| built_in.map(|set| SetSource { name: set.name.to_owned(), text: None }));
        let place = in_use.iter().take_while(|(of, _)| *of == Target::Generic).count();
        sets.splice(place..place, source.as_ref().map(read));
    }
    Rulebook(sets)
}

/// Also counts the lines that there is no room for.
fn blocks(program: &Snapshot) -> (Vec<LoweredBlock>, usize) {
    const MOST_LINES: usize = 200;
    /// The same on every target: arguments, and the frame around the function.
    const PLUMBING: [&str; 7] = ["InitMem", "SP", "SB", "MakeResult", "Arg", "ArgIntReg", "ArgFloatReg"];
    let (graph, all) = (&program.graph, program.entry_blocks());
    let (mut blocks, mut count) = (Vec::new(), 0);
    for &block in &all {
        let mut values = program.shown_nodes(block);
        values.retain(|&id| !PLUMBING.contains(&&*graph[id].op));
        let room = MOST_LINES.saturating_sub(count);
        count += values.len() + 1;
        let lines = values.iter().map(|&id| value_line(program, id)).chain([ending(program, block)]).take(room);
        let label = format!("{}:{}", graph.block_name(block), edges(program, " ←", &graph[block].preds));
        blocks.extend(
            (room > 0).then(|| LoweredBlock { label: (all.len() > 1).then_some(label), lines: lines.collect() }),
        );
    }
    (blocks, count.saturating_sub(MOST_LINES))
}

fn value_line(program: &Snapshot, id: NodeId) -> LoweredLine {
    let node = &program.graph[id];
    let operands = operands(program, brackets(&program.graph, id), &node.args);
    LoweredLine { name: Some(program.name(id)), op: node.op.to_string(), operands }
}

fn ending(program: &Snapshot, id: BlockId) -> LoweredLine {
    let block = &program.graph[id];
    let controls = if &*block.kind == "Ret" { go::returned_values(&program.graph, id) } else { block.controls.clone() };
    let operands =
        operands(program, block_brackets(&program.graph, id), &controls) + &edges(program, " →", &block.succs);
    LoweredLine { name: None, op: block.kind.to_string(), operands: operands.trim_start().to_owned() }
}

fn operands(program: &Snapshot, aux: String, values: &[NodeId]) -> String {
    let operand = |&id| {
        let id = program.graph.source(id);
        go::argument_name(&program.graph[id]).map_or_else(|| program.name(id), str::to_owned)
    };
    let words: Vec<String> = [aux].into_iter().chain(values.iter().map(operand)).collect();
    words.join(" ").trim().to_owned()
}

fn edges(program: &Snapshot, arrow: &str, blocks: &[BlockId]) -> String {
    let names: String = blocks.iter().map(|&block| format!(" {}", program.graph.block_name(block))).collect();
    if blocks.is_empty() { names } else { format!("{arrow}{names}") }
}
