//! The lines of a program that each firing changed.

use std::collections::{BTreeSet, HashMap};

use crate::languages;
use stepfold_formats::expression::Writer;
use stepfold_formats::printer::LinePrinter;
use stepfold_ir::{Graph, NodeId, structural};
use stepfold_protocol::rewriting::Cost;
use stepfold_protocol::{Explanation, Firing};
use stepfold_rules::{Rewriter, Site};

/// Nodes times steps. A step's cost takes a look at the whole program.
const MOST_PRICED: usize = 500_000;

/// Explains a run's first `firings`. Each costs the size of its change, since only the lines that it touched are printed.
pub fn explain(rewriter: &mut Rewriter, firings: &mut [Firing], writer: Option<&Writer>) {
    let lines = languages::frontend(rewriter.graph().language).line_printer(rewriter.graph());
    let is_small = rewriter.graph().node_count() * firings.len() <= MOST_PRICED;
    for (step, firing) in firings.iter_mut().enumerate() {
        let mut explanation = explanation(rewriter, step, &*lines);
        if is_small {
            let [before, after] = [step, step + 1].map(|step| {
                rewriter.seek(step);
                languages::cost(rewriter.graph())
            });
            explanation.cost = Some(Cost { before, after });
            explanation.expression = writer.and_then(|writer| writer.write(rewriter.graph()));
        }
        firing.explanation = Some(Box::new(explanation));
    }
    rewriter.seek(usize::MAX);
}

fn explanation(rewriter: &mut Rewriter, step: usize, lines: &dyn LinePrinter) -> Explanation {
    let why = rewriter.rule(rewriter.steps()[step].rule).why.to_string();
    rewriter.seek(step);
    let mut changed = rewriter.steps()[step].changed();
    changed.retain(|&site| rewriter.has_site(site));
    let graph = rewriter.graph();
    let first_new = graph.node_count();
    let before = texts(lines, graph, &changed);
    let old_names: Vec<(NodeId, String)> = nodes(&changed).map(|id| (id, lines.name(graph, id))).collect();
    let old_args: Vec<NodeId> = nodes(&changed).flat_map(|id| graph[id].args.clone()).collect();
    rewriter.just_after(step, |graph| {
        let added = (first_new..graph.node_count()).map(|id| Site::Node(NodeId(id as u32)));
        let after = texts(lines, graph, &added.chain(changed).collect::<Vec<_>>());
        let removed = [texts(lines, graph, &left_unused(graph, old_args)), before].concat();
        let copies = old_names.into_iter().filter(|(id, _)| graph[*id].is(structural::COPY));
        let replaced = copies.map(|(id, old)| (old, lines.name(graph, id))).filter(|(old, new)| old != new);
        Explanation {
            why,
            removed: lines_not_in(&removed, &after),
            added: lines_not_in(&after, &removed),
            replaced: replaced.collect(),
            expression: None,
            cost: None,
        }
    })
}

fn lines_not_in(texts: &[String], others: &[String]) -> Vec<String> {
    let others: BTreeSet<&String> = others.iter().collect();
    texts.iter().filter(|text| !others.contains(text)).flat_map(|text| text.lines()).map(str::to_owned).collect()
}

fn texts(lines: &dyn LinePrinter, graph: &Graph, sites: &[Site]) -> Vec<String> {
    let ending = |site: &Site| if let Site::Block(id) = site { lines.ending(graph, *id) } else { None };
    let values = lines.nodes(graph, &nodes(sites).collect::<Vec<_>>());
    values.into_iter().chain(sites.iter().filter_map(ending)).collect()
}

fn nodes(sites: &[Site]) -> impl Iterator<Item = NodeId> {
    sites.iter().filter_map(|site| if let Site::Node(id) = site { Some(*id) } else { None })
}

/// Those of `suspects` that nothing reads any more, and what only they read. Go removes them in its next sweep.
fn left_unused(graph: &Graph, mut suspects: Vec<NodeId>) -> Vec<Site> {
    if graph.language.removes_dead_code_at_once() {
        return Vec::new();
    }
    let mut unused = BTreeSet::new();
    let mut lost_uses: HashMap<NodeId, u32> = HashMap::new();
    while let Some(id) = suspects.pop() {
        let is_unused = graph.uses(id) == lost_uses.get(&id).copied().unwrap_or(0);
        if is_unused && graph.language.is_removable(&graph[id]) && unused.insert(id) {
            graph[id].args.iter().for_each(|&arg| *lost_uses.entry(arg).or_default() += 1);
            suspects.extend(&graph[id].args);
        }
    }
    unused.into_iter().map(Site::Node).collect()
}
