//! The facts of one node, and the node as the Reduce workspace takes it.

use std::rc::Rc;

use super::numbers::{clipped, lists};
use crate::reduce::form_of_call;
use crate::rewriting::history::History;
use crate::rewriting::snapshot::Snapshot;
use stepfold_ir::NodeId;
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::Form;
use stepfold_protocol::rewriting::{GetReduction, Inspect, NodeReport, Radix, Site};
use stepfold_tensor::Tensor;

/// The program at `step`, or just before it if that step removed the site.
fn program_with(history: &mut History, step: usize, site: Site) -> Result<Rc<Snapshot>, Failure> {
    let step = history.clamp(step);
    let mut programs = [step, step.saturating_sub(1)].into_iter().map(|step| history.snapshot(step));
    let found = programs.find(|program| program.shown_sites().contains(&site));
    found.ok_or_else(|| Failure::new("That node is not in the program at this step."))
}

pub fn report(history: &mut History, request: &Inspect) -> Result<NodeReport, Failure> {
    let program = program_with(history, request.at.step, request.site)?;
    let (id, help) = (program.node(request.site), program.outline.help(&program.graph, request.site));
    Ok(NodeReport {
        title: program.title(request.site),
        help: help.unwrap_or_default().to_owned(),
        facts: id.map(|id| facts(&program, id, request.at.radix)).unwrap_or_default(),
        is_reduction: id
            .is_some_and(|id| program.is_reduction(id) && program.values.calls_of(&program.graph, id).len() <= 1),
    })
}

fn facts(program: &Snapshot, id: NodeId, radix: Radix) -> Vec<(String, String)> {
    const MOST_ELEMENTS: usize = 200;
    const MOST_CALLS: usize = 8;
    let node = &program.graph[id];
    let shown = |tensors: &[Tensor]| lists(tensors, radix, MOST_ELEMENTS).join("\n").replace("], [", "],\n [");
    let in_call = |calls: &Vec<NodeId>| {
        let names: Vec<String> = calls.iter().map(|&call| program.name(call)).collect();
        format!("In {}: {}", names.join(", "), shown(&program.values.of_call(&program.graph, calls, id)))
    };
    let value = match &program.values.calls_of(&program.graph, id)[..] {
        [] | [_] => shown(&program.value(id)),
        each => {
            let rest = (each.len() > MOST_CALLS).then(|| format!("and {} more", each.len() - MOST_CALLS));
            each.iter().take(MOST_CALLS).map(in_call).chain(rest).collect::<Vec<_>>().join("\n")
        }
    };
    let attrs = node
        .attrs
        .iter()
        .filter(|(name, _)| *name != "value")
        .map(|(name, value)| clipped(&format!("{name} = {value}"), 200));
    let facts = [
        ("Type", program.outline.full_type(&program.graph, id)),
        ("Value", program.values.flags(&program.graph, id).unwrap_or(value)),
        ("No value", program.values.lack(&program.graph, id).unwrap_or_default()),
        ("Reads", node.args.iter().map(|&arg| program.name(program.graph.source(arg))).collect::<Vec<_>>().join(", ")),
        ("Attributes", attrs.collect::<Vec<_>>().join("\n")),
    ];
    facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(name, fact)| (name.to_owned(), fact)).collect()
}

pub fn reduction_form(history: &mut History, request: &GetReduction) -> Result<Form, Failure> {
    /// The inputs travel as text, and land in a text field.
    const MOST_ELEMENTS: usize = 200_000;
    let program = program_with(history, request.at.step, request.site)?;
    let calls: Vec<NodeId> = request.calls.iter().copied().map(NodeId).collect();
    let Some(found) = program.node(request.site).and_then(|id| program.steppable(&calls, id)) else {
        return Err(Failure::new("Reduce cannot show this node: it has no such op, or an input has no value."));
    };
    if found.inputs.iter().map(Tensor::len).sum::<usize>() > MOST_ELEMENTS {
        return Err(Failure::new(format!("The inputs have more than {MOST_ELEMENTS} elements. Use smaller ones.")));
    }
    Ok(form_of_call(found.op, &found.inputs, &found.attrs))
}
