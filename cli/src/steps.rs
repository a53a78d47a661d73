//! What `stepfold rewrite` tells of its firings: their lines, and what their rules assume.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};

use stepfold_base::diagnostic::{counted, listed};
use stepfold_formats::printer::LinePrinter;
use stepfold_ir::{Graph, NodeId, structural};
use stepfold_rules::{Rewriter, RuleId, Site};
use stepfold_session::languages;

use crate::report::tell;

/// Such as `log-of-softmax (simplify:137)`.
fn title(rewriter: &Rewriter, id: RuleId) -> String {
    let rule = rewriter.rule(id);
    format!("{} ({}:{})", rule.name, rewriter.sets()[id.set].name, rule.line)
}

/// A note for each rule that fired and that holds only under an assumption.
pub fn tell_assumptions(rewriter: &Rewriter) {
    let mut firings: BTreeMap<(usize, usize), (RuleId, usize)> = BTreeMap::new();
    for step in rewriter.steps().iter().filter(|step| !rewriter.rule(step.rule).assumes.is_empty()) {
        firings.entry((step.rule.set, rewriter.rule(step.rule).line)).or_insert((step.rule, 0)).1 += 1;
    }
    for (id, count) in firings.into_values() {
        let assumptions = listed(&rewriter.rule(id).assumes, "and");
        tell(format_args!(
            "note: {} fired {}, and assumes {assumptions}.",
            title(rewriter, id),
            counted(count, "time")
        ));
    }
}

/// Each step costs the size of its change, since only the lines that it touched are printed.
pub fn tell_steps(rewriter: &mut Rewriter, out: &mut dyn Write) -> io::Result<()> {
    let lines = languages::frontend(rewriter.graph().language).line_printer(rewriter.graph());
    for at in 0..rewriter.steps().len() {
        let id = rewriter.steps()[at].rule;
        let rule = rewriter.rule(id);
        writeln!(out, "{}", format!("// {}. {} {}", at + 1, title(rewriter, id), rule.why).trim_end())?;
        if !rule.assumes.is_empty() {
            writeln!(out, "//    It assumes {}.", listed(&rule.assumes, "and"))?;
        }
        tell_change(rewriter, at, &*lines, out)?;
    }
    rewriter.seek(usize::MAX);
    Ok(())
}

fn tell_change(rewriter: &mut Rewriter, step: usize, lines: &dyn LinePrinter, out: &mut dyn Write) -> io::Result<()> {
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
        for (sign, own, others) in [('-', &removed, &after), ('+', &after, &removed)] {
            let kept: BTreeSet<&String> = others.iter().collect();
            for line in own.iter().filter(|text| !kept.contains(text)).flat_map(|text| text.lines()) {
                writeln!(out, "//  {sign} {line}")?;
            }
        }
        for (id, old) in old_names.into_iter().filter(|(id, _)| graph[*id].is(structural::COPY)) {
            let new = lines.name(graph, id);
            if new != old {
                writeln!(out, "//    {old} is now {new}")?;
            }
        }
        Ok(())
    })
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
