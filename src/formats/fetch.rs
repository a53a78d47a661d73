//! Taking named values of a program that has been read as its results.

use stepfold_base::diagnostic::{Diagnostic, counted, did_you_mean};
use stepfold_exec::eval;
use stepfold_ir::{Block, BlockId, Graph, Node, NodeId, Type, structural};

/// Makes the entry function return the values with these names, such as `%3`, `y` or `%top#1`.
pub fn fetch(mut graph: Graph, names: &[String]) -> Result<Graph, Vec<Diagnostic>> {
    let Some(body) = eval::entry_block(&graph).filter(|_| !names.is_empty()) else { return Ok(graph) };
    let (mut controls, mut problems) = (Vec::new(), Vec::new());
    for name in names {
        match values_named(&mut graph, body, name.trim()) {
            Ok(values) => controls.extend(values),
            Err(complaint) => problems.push(Diagnostic::new(format!("`fetch` names {name}, but {complaint}"))),
        }
    }
    graph.functions[graph.entry].results = controls.iter().map(|&id| graph[id].ty.clone()).collect();
    graph.replace_block(body, Block { controls, ..graph[body].clone() });
    if problems.is_empty() { Ok(graph) } else { Err(problems) }
}

/// The name of an op with several results stands for them all.
fn values_named(graph: &mut Graph, body: BlockId, reference: &str) -> Result<Vec<NodeId>, String> {
    let named = || graph.nodes_in(body).iter().filter_map(|&id| Some((id, graph[id].name.as_deref()?)));
    // An output of a TFLite model has its signature's name, and its op has that of its tensor.
    let by_op = graph
        .nodes_in(body)
        .iter()
        .find(|&&id| graph[id].op.starts_with("tfl.") && graph[id].op_name.as_deref() == Some(reference));
    if let Some(&id) = by_op.filter(|&&id| graph[id].ty.as_tensor().is_some()) {
        return Ok(vec![id]);
    }
    let bare = reference.trim_start_matches('%');
    let (name, number) = match bare.split_once(['#', ':']) {
        // A model's names may hold any sign, as `onnx::Add_3` and `dense:0` do.
        _ if named().any(|(_, name)| name == reference) => (reference, None),
        Some((name, at)) => (name, Some(at)),
        None => (bare, None),
    };
    let id = match named().filter(|&(_, other)| other == name).collect::<Vec<_>>()[..] {
        [(id, _)] => id,
        [] => {
            let hint = did_you_mean(name, named().map(|(_, name)| name));
            return Err(format!("@{} has no such value outside its regions.{hint}", graph.functions[graph.entry].name));
        }
        _ => return Err("several values have that name. Rename one.".to_owned()),
    };
    let ty = graph[id].ty.clone();
    let types = if let Type::Tuple(types) = &ty { &types[..] } else { std::slice::from_ref(&ty) };
    let wanted = match number.map(str::parse::<usize>) {
        None => 0..types.len(),
        Some(Ok(at)) if at < types.len() => at..at + 1,
        Some(_) => return Err(format!("{name} has {}. They are numbered from 0.", counted(types.len(), "result"))),
    };
    if !matches!(ty, Type::Tuple(_)) {
        return Ok(vec![id]);
    }
    let result = |at: usize| Node { aux_int: at as i64, ..Node::new(structural::RESULT, types[at].clone(), vec![id]) };
    Ok(wanted.map(|at| graph.add(body, result(at))).collect())
}
