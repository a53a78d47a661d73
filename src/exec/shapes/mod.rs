//! Type inference for tensor programs, with unknown sizes and ranks, through constants and partly known shapes.

use std::collections::{HashMap, HashSet};

use stepfold_base::budget::keep_going;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::{MAX_NESTING, MAX_RESULTS};
use stepfold_dialects::{Control, is_small};
use stepfold_dialects::{InProgram, has_effect};
use stepfold_ir::{BlockId, Effect, Graph, Node, NodeId, Type, effects_in, in_dependency_order, structural};
use stepfold_ops::{Attrs, Class, OpDef, Operand};
use stepfold_tensor::{Tensor, TensorType};

mod bodies;
mod onnx;

/// How many nodes [`infer_node`] looks back through for the values of its operands.
const LOOK_BACK: usize = 48;

/// What it takes to infer a type, in the units of a budget.
const WORK_OF_A_NODE: u64 = 256;

/// What inference found out about a node.
struct Found {
    ty: Type,
    /// Canonical, for a known op.
    attrs: Option<Attrs>,
    /// One for each result, unless some result is no tensor.
    results: Vec<Operand>,
}

impl Found {
    fn of_type(ty: Type) -> Found {
        let results = stated_results(&ty).into_iter().map(|ty| ty.map(Operand::from)).collect::<Option<_>>();
        Found { results: results.unwrap_or_default(), attrs: None, ty }
    }
}

/// The type of a node, which need not be in the graph yet, from its operands. What `node.ty` says is kept and checked.
pub fn infer_node(graph: &Graph, node: &Node) -> Result<Type, Diagnostic> {
    Ok(typed(graph, node)?.ty)
}

/// Whether what inference has against a node lies in the shapes of its operands, and not in a dtype or an attribute.
pub fn is_misshapen(graph: &Graph, node: &Node) -> bool {
    let unranked = |id: NodeId| graph[id].ty.as_tensor().map(|ty| Type::Tensor(TensorType::unranked(ty.dtype)));
    let mut operands =
        |id, wanted: Wanted| wanted.among(&Found::of_type(unranked(id).unwrap_or(Type::Unknown)).results);
    let complaints = [typed(graph, node), infer(graph, node, &mut operands)].map(|found| found.err());
    complaints[0].is_some() && complaints[0] != complaints[1]
}

/// Gives a new node its type, its canonical attributes and its effect.
pub fn complete(graph: &Graph, node: &mut Node) -> Result<(), Diagnostic> {
    let found = typed(graph, node)?;
    node.ty = found.ty;
    if let Some(attrs) = found.attrs {
        node.attrs = attrs;
    }
    node.effect = has_effect(graph, node, |body| effects_in(graph, body).next().is_some()).then(Effect::default);
    Ok(())
}

/// The value of a constant, or of a small tensor that follows from constants and static shapes in a few steps.
pub fn constant(graph: &Graph, id: NodeId) -> Option<Tensor> {
    let node = &graph[graph.source(id)];
    if stepfold_dialects::is_constant(&node.op) {
        return super::eval::node(graph, node, &[]).ok()?.pop();
    }
    let [result] = <[Operand; 1]>::try_from(looking_back(graph, node, &mut { LOOK_BACK }).ok()?.results).ok()?;
    result.value
}

/// No pointwise op's type depends on a value, so such an op need not look back.
fn typed(graph: &Graph, node: &Node) -> Result<Found, Diagnostic> {
    let is_pointwise = stepfold_dialects::find(&node.op).is_some_and(|op| op.class == Class::Pointwise);
    looking_back(graph, node, &mut if is_pointwise { 0 } else { LOOK_BACK })
}

fn looking_back(graph: &Graph, node: &Node, budget: &mut usize) -> Result<Found, Diagnostic> {
    infer(graph, node, &mut |id, wanted| {
        let arg = &graph[id];
        let may_have_value = !arg.is(structural::PARAMETER) && stated_results(&arg.ty).iter().flatten().all(is_small);
        let is_affordable = *budget > 0 || arg.args.is_empty();
        *budget = budget.saturating_sub(1);
        let found = (may_have_value && is_affordable).then(|| looking_back(graph, arg, budget).ok()).flatten();
        wanted.among(&found.unwrap_or_else(|| Found::of_type(arg.ty.clone())).results)
    })
}

/// Gives every node the most exact type that can be inferred, its canonical attributes and its effect.
/// Returns all the faults.
pub fn refine(graph: &mut Graph) -> Vec<Diagnostic> {
    let mut pass = Pass::default();
    for at in 0..graph.functions.len() {
        if let Some(&body) = graph.functions[at].blocks.first() {
            pass.block(graph, body, 0);
        }
    }
    pass.problems.sort_by_key(|problem| problem.span);
    pass.problems
}

/// What [`constant`] gives for the entry function's nodes, however many steps that takes.
pub(crate) fn constants(graph: &Graph) -> HashMap<NodeId, Tensor> {
    let mut pass = Pass::default();
    if let Some(body) = super::eval::entry_block(graph) {
        pass.block(&mut graph.clone(), body, 0);
    }
    pass.known.into_iter().filter_map(|(id, results)| Some((id, results.into_iter().next()?.value?))).collect()
}

/// The types of the entry function's results.
pub fn results(graph: &Graph) -> Vec<Type> {
    let body = graph.functions.get(graph.entry).and_then(|function| function.blocks.first());
    body.map(|&body| bodies::returned(graph, body)).unwrap_or_default()
}

#[derive(Default)]
struct Pass {
    known: HashMap<NodeId, Vec<Operand>>,
    /// False while the block is being worked on.
    is_done: HashMap<BlockId, bool>,
    with_effects: HashSet<BlockId>,
    problems: Vec<Diagnostic>,
}

impl Pass {
    fn block(&mut self, graph: &mut Graph, block: BlockId, depth: usize) {
        if self.is_done.contains_key(&block) {
            return;
        }
        self.is_done.insert(block, false);
        for id in in_dependency_order(graph, block, graph.nodes_in(block)) {
            if let Err(cancelled) = keep_going(WORK_OF_A_NODE) {
                self.problems.push(cancelled.into());
                break;
            }
            if let Err(problem) = self.inner_blocks(graph, id, depth).and_then(|()| self.node(graph, id)) {
                self.problems.push(graph[id].place(problem));
                self.known.insert(id, Found::of_type(graph[id].ty.clone()).results);
            }
        }
        self.is_done.insert(block, true);
    }

    fn inner_blocks(&mut self, graph: &mut Graph, id: NodeId, depth: usize) -> Result<(), Diagnostic> {
        let mut inner = graph[id].regions.clone();
        for name in stepfold_ir::callees(&graph[id]) {
            let Some(&body) = graph.function(&name).and_then(|function| function.blocks.first()) else { continue };
            if self.is_done.get(&body) == Some(&false) {
                return Err(Diagnostic::new(format!("@{name} calls itself, which stepfold cannot run. Use a loop.")));
            }
            inner.push(body);
        }
        if !inner.is_empty() && depth >= MAX_NESTING {
            return Err(Diagnostic::new(format!("Calls and regions are nested more than {MAX_NESTING} deep.")));
        }
        if onnx::has_bodies(&graph[id]) {
            onnx::type_parameters(graph, id)?;
        }
        let earlier = self.problems.len();
        inner.into_iter().for_each(|block| self.block(graph, block, depth + 1));
        if graph[id].is("onnx.If") {
            // Exporters branch on a shape, so the branch that is not taken need not fit it. A run reports what it meets.
            self.problems.truncate(earlier);
            keep_going(0)?;
        }
        Ok(())
    }

    fn node(&mut self, graph: &mut Graph, id: NodeId) -> Result<(), Diagnostic> {
        let mut operands = |id, wanted: Wanted| match self.known.get(&id) {
            Some(results) => wanted.among(results),
            None => wanted.among(&Found::of_type(graph[id].ty.clone()).results),
        };
        if let Some(op) = stepfold_dialects::find(&graph[id].op) {
            op.check_attr_names(&graph[id].attrs)?;
        }
        let found = infer(graph, &graph[id], &mut operands)?;
        let mut node = Node { ty: found.ty, ..graph[id].clone() };
        node.attrs = found.attrs.unwrap_or(node.attrs);
        if has_effect(graph, &node, |body| self.with_effects.contains(&body)) {
            node.effect.get_or_insert_default();
            self.with_effects.insert(graph.block_of(id));
        }
        graph.replace(id, node);
        self.known.insert(id, found.results);
        Ok(())
    }
}

/// One entry for each result, or none when not even their number is known.
pub(super) fn stated_results(ty: &Type) -> Vec<Option<TensorType>> {
    match ty {
        Type::Unknown => Vec::new(),
        Type::Tuple(types) => types.iter().map(|ty| ty.as_tensor().cloned()).collect(),
        single => vec![single.as_tensor().cloned()],
    }
}

/// Which of a node's results. To copy all of them for each reader would take quadratic time.
#[derive(Clone, Copy)]
enum Wanted {
    All,
    One(usize),
}

impl Wanted {
    fn among(self, results: &[Operand]) -> Vec<Operand> {
        match self {
            Wanted::All => results.to_vec(),
            Wanted::One(at) => Vec::from_iter(results.get(at).cloned()),
        }
    }
}

/// Tells what is known of an argument's results.
type Known<'a> = dyn FnMut(NodeId, Wanted) -> Vec<Operand> + 'a;

fn infer(graph: &Graph, node: &Node, known: &mut Known) -> Result<Found, Diagnostic> {
    match (&*node.op, &node.args[..], stepfold_dialects::find(&node.op)) {
        (structural::COPY, &[arg], _) => {
            Ok(Found { ty: graph[arg].ty.clone(), attrs: None, results: known(arg, Wanted::All) })
        }
        (structural::RESULT, &[arg], _) => one_result(node, &graph[arg], |at| known(arg, Wanted::One(at))),
        (_, _, Some(op)) => infer_op(graph, node, op, known),
        _ => Ok(Found::of_type(node.ty.clone())),
    }
}

fn one_result(node: &Node, of: &Node, known: impl FnOnce(usize) -> Vec<Operand>) -> Result<Found, Diagnostic> {
    let types = match &of.ty {
        Type::Unknown => return Ok(Found::of_type(node.ty.clone())),
        Type::Tuple(types) => &types[..],
        single => std::slice::from_ref(single),
    };
    let at = usize::try_from(node.aux_int).ok().filter(|&at| at < types.len()).ok_or_else(|| {
        let name = of.name.as_ref().unwrap_or(&of.op);
        Diagnostic::new(format!(
            "{name} has {}, so there is no result {}.",
            counted(types.len(), "result"),
            node.aux_int
        ))
    })?;
    Ok(Found { ty: types[at].clone(), attrs: None, results: known(at) })
}

fn infer_op(graph: &Graph, node: &Node, op: &'static OpDef, known: &mut Known) -> Result<Found, Diagnostic> {
    op.check_counts(node.args.len(), node.regions.len())?;
    let stated = stated_results(&node.ty);
    let attrs =
        op.canonical_attrs(&node.attrs, node.args.first().and_then(|&arg| graph[arg].ty.as_tensor()), &stated)?;
    if let Some(control) = op.control().filter(|control| !matches!(control, Control::Tuple | Control::TupleElement)) {
        let ty = if onnx::has_bodies(node) {
            let first = node.args.first().and_then(|&arg| known(arg, Wanted::One(0)).pop()?.value);
            onnx::control_type(graph, node, control, first)?
        } else {
            bodies::control_type(graph, node, control)?
        };
        return Ok(Found { attrs: Some(attrs), ..Found::of_type(ty) });
    }
    let mut operands = Vec::new();
    for &arg in &node.args {
        operands.push(match &graph[arg].ty {
            // An optional operand of TFLite that is left out adds nothing, as a zero does.
            Type::Opaque(name) if &**name == "none" => operands.first().and_then(|first: &Option<Operand>| {
                Some(Operand::from(&stepfold_dialects::absent_operand(first.as_ref()?.ty.dtype)))
            }),
            // TensorFlow lets an op's name stand for its first result.
            _ => known(arg, Wanted::One(0)).pop(),
        });
    }
    let is_foreign = |ty: &Type| matches!(ty, Type::Opaque(_));
    let has_foreign_result =
        is_foreign(&node.ty) || matches!(&node.ty, Type::Tuple(types) if types.iter().any(is_foreign));
    let Some(operands) = operands.into_iter().collect::<Option<Vec<_>>>().filter(|_| !has_foreign_result) else {
        return Ok(Found { attrs: Some(attrs), ..Found::of_type(node.ty.clone()) });
    };
    let results = op.infer_results(&operands, &attrs, &stated)?;
    check_limits(&results)?;
    bodies::check_scalar_regions(graph, node, &operands)?;
    Ok(Found {
        ty: packed(results.iter().map(|result| Type::Tensor(result.ty.clone())).collect(), &node.ty),
        attrs: Some(attrs),
        results,
    })
}

fn check_limits(results: &[Operand]) -> Result<(), Diagnostic> {
    if results.len() > MAX_RESULTS {
        return Err(Diagnostic::new(format!("An op in a program can have {MAX_RESULTS} results. Use fewer parts.")));
    }
    let mut sizes = results.iter().flat_map(|result| result.ty.dims.iter().flatten().flatten());
    match sizes.any(|&size| i64::try_from(size).is_err()) {
        true => Err(Diagnostic::new("The result is too large. Use smaller sizes.")),
        false => Ok(()),
    }
}

/// The type of a node with these results.
fn packed(mut types: Vec<Type>, stated: &Type) -> Type {
    if types.len() == 1 && !matches!(stated, Type::Tuple(_)) { types.remove(0) } else { Type::Tuple(types.into()) }
}
