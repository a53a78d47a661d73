//! From a module's functions to a checked graph.

use std::collections::HashSet;

use super::build::{Builder, agree};
use super::cursor::Cursor;
use super::print::symbol_text;
use super::quantized;
use super::syntax::Operation;
use super::types::type_text;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::MAX_FUNCTIONS;
use stepfold_exec::shapes;
use stepfold_ir::{BlockId, Function, Graph, NodeId, Tensors, Type};
use stepfold_ops::{Attr, Attrs};

/// `problems` are the parser's.
pub fn build(operations: &[Operation], problems: Vec<Diagnostic>) -> Result<Graph, Vec<Diagnostic>> {
    let mut builder = Builder::new(Graph::new(&Tensors), problems);
    let mut members = Vec::new();
    collect_members(operations, &mut members);
    for mesh in members.extract_if(.., |member| member.name == "sdy.mesh") {
        let axes = mesh.attrs.get("mesh").map(Attr::to_string).unwrap_or_default();
        let (name, axes) = (symbol_text(mesh.attrs.text("sym_name")), axes.trim_start_matches("#sdy.mesh"));
        builder.graph.declarations.push(format!("sdy.mesh {name} = {axes}").into());
    }
    let (functions, loose): (Vec<&Operation>, Vec<_>) = members.iter().partition(|member| member.name == "func.func");
    if functions.len() > MAX_FUNCTIONS {
        return Err(Diagnostic::new(format!(
            "The program has more than {MAX_FUNCTIONS} functions, which is the limit."
        ))
        .into());
    }
    let mut names = HashSet::new();
    for function in &functions {
        let name = function.attrs.text("sym_name");
        if !names.insert(name) {
            builder
                .complain(function.name_span, format!("@{name} is already defined. Give this function another name."));
        }
        add_function(&mut builder, function);
    }
    if functions.is_empty() && loose.iter().any(|operation| !operation.name.is_empty()) {
        let body = builder.loose_operations(&loose);
        let types = |ids: &[NodeId]| ids.iter().map(|&id| builder.graph[id].ty.clone()).collect();
        let (params, results) = (types(&builder.graph[body].params), types(&builder.graph[body].controls));
        builder.graph.functions.push(Function {
            name: "main".into(),
            blocks: vec![body],
            params,
            results,
            attrs: Attrs::new(),
        });
    } else if let Some(stray) =
        loose.iter().find(|operation| !operation.results.is_empty() && !operation.name.is_empty())
    {
        builder.complain(stray.span, "This op stands outside every function. Move it into one.".to_owned());
    }
    let Builder { mut graph, mut problems, doubts, .. } = builder;
    // A function that could not be read would make each call of it look faulty.
    if functions.is_empty() || loose.iter().all(|operation| !operation.name.is_empty()) {
        problems.extend(shapes::refine(&mut graph));
    }
    match entry(&graph) {
        Some(entry) if problems.is_empty() => {
            graph.entry = entry;
            return Ok(graph);
        }
        None if problems.is_empty() => {
            problems.push(Diagnostic::new("The program has no function to run. Add a func.func."))
        }
        _ => problems.extend(doubts),
    }
    problems.sort_by_key(|problem| problem.span);
    problems.dedup();
    Err(problems)
}

fn collect_members<'o, 't>(operations: &'o [Operation<'t>], members: &mut Vec<&'o Operation<'t>>) {
    for operation in operations {
        match operation.regions.first() {
            Some(body) if operation.name == "builtin.module" => collect_members(&body.operations, members),
            _ => members.push(operation),
        }
    }
}

fn add_function<'t>(builder: &mut Builder<'t>, function: &Operation<'t>) {
    let name = function.attrs.text("sym_name");
    let (params, results) = match function.attrs.get("function_type") {
        Some(Attr::Opaque(text)) => Cursor::new(text).function_type().unwrap_or_default(),
        _ => (function.operand_types.clone(), function.result_types.clone()),
    };
    let is_private = function.attrs.text("sym_visibility") == "private";
    let body = function.regions.first().filter(|body| !(body.operations.is_empty() && is_private));
    let blocks: Vec<BlockId> = body.map(|body| builder.region(body)).into_iter().collect();
    if let (Some(&block), Some(ending)) = (blocks.first(), body.and_then(|body| body.operations.last()))
        && let Some(complaint) = misreturned(&builder.graph, block, name, &results)
    {
        builder.complain(ending.span, complaint);
    }
    // A function without a body has no nodes to note a quantised type on.
    let [params, results] = [params, results]
        .map(|types| if body.is_some() { types.iter().map(quantized::stored).collect() } else { types });
    // A function without a body cannot be written as public.
    let is_private = is_private || body.is_none();
    let attrs = is_private.then(|| ("sym_visibility", Attr::Str("private".into()))).into_iter().collect();
    builder.graph.functions.push(Function { name: name.into(), blocks, params, results, attrs });
}

fn misreturned(graph: &Graph, body: BlockId, name: &str, declared: &[Type]) -> Option<String> {
    let returned = &graph[body].controls;
    if graph[body].kind.is_empty() {
        return None;
    } else if returned.len() != declared.len() {
        return Some(format!(
            "@{name} declares {}, but returns {}.",
            counted(declared.len(), "result"),
            returned.len()
        ));
    }
    let (&id, declared) = returned.iter().zip(declared).find(|&(&id, declared)| !agree(&graph[id].ty, declared))?;
    Some(format!("@{name} declares the result {}, but returns {}.", type_text(declared), type_text(&graph[id].ty)))
}

/// `main`, or else the first function that no other calls, a public one if there is any.
fn entry(graph: &Graph) -> Option<usize> {
    let nodes = (0..graph.node_count() as u32).map(|id| &graph[NodeId(id)]);
    let called: HashSet<_> = nodes.flat_map(stepfold_ir::mentioned_functions).collect();
    let with_bodies = graph.functions.iter().enumerate().filter(|(_, function)| !function.blocks.is_empty());
    let rank =
        |function: &Function| (&*function.name != "main", called.contains(&function.name), !function.attrs.is_empty());
    with_bodies.min_by_key(|(_, function)| rank(function)).map(|(at, _)| at)
}
