//! Reverse-mode differentiation. The gradient of a program is another program, which prints, runs and rewrites.

mod emit;
mod inline;
mod pullback;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use self::emit::Emitter;
use self::pullback::{Pullback, no_gradient, total};
use super::regions::Formulas;
use super::{eval, shapes};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::{InProgram, expand, is_small};
use stepfold_ir::{Block, Graph, Node, NodeId, Type, dependencies, in_dependency_order, structural};
use stepfold_ops::grad::Tape;
use stepfold_ops::{Attrs, Gradient, Operand, Value};
use stepfold_tensor::{Tensor, TensorType};

pub struct Gradients {
    /// Takes the program's inputs, and returns the gradient of each that has one, in order.
    pub graph: Graph,
    /// For each input: which result of `graph` is its gradient, or a sentence on why it has none.
    pub of_inputs: Vec<Result<usize, String>>,
}

/// The gradient of the program's first result, under a cotangent of ones, with respect to each input.
pub fn gradients(program: &Graph) -> Result<Gradients, Diagnostic> {
    of_flattened(inline::flattened(program)?)
}

/// [`gradients`], which may take the sizes that the program leaves open from these inputs. Primitives need them all.
pub fn gradients_on(program: &Graph, inputs: &[Tensor]) -> Result<Gradients, Diagnostic> {
    gradients(program).or_else(|problem| {
        let mut graph = inline::flattened(program)?;
        let params = eval::entry_block(&graph).map(|body| graph[body].params.clone()).unwrap_or_default();
        for (id, input) in params.into_iter().zip(inputs) {
            let ty = graph[id].ty.as_tensor().and_then(|ty| ty.merge(&input.ty())).ok_or_else(|| problem.clone())?;
            graph.replace(id, Node { ty: Type::Tensor(ty), ..graph[id].clone() });
        }
        if shapes::refine(&mut graph).is_empty() { of_flattened(graph) } else { Err(problem) }
    })
}

fn of_flattened(mut graph: Graph) -> Result<Gradients, Diagnostic> {
    let body = eval::entry_block(&graph).ok_or_else(|| Diagnostic::new("The program has no function to run."))?;
    let &result = graph[body].controls.first().ok_or_else(|| Diagnostic::new("The program has no result."))?;
    let (tape, order) = (Tape::default(), in_dependency_order(&graph, body, &[result]));
    let mut sweep =
        Sweep { graph: &graph, tape: &tape, given: Vec::new(), values: HashMap::new(), cotangents: HashMap::new() };
    sweep.run(&graph[body].params, &order, result)?;
    let params = graph[body].params.clone();
    let found: Vec<Option<Value>> = params.iter().map(|&param| sweep.total((param, 0))).collect();
    tape.check()?;

    let (given, blockers) = (sweep.given, blockers(&graph, &order));
    let mut count = 0..;
    let verdict = |(gradient, param): (&Option<Value>, &NodeId)| {
        gradient.and_then(|_| count.next()).ok_or_else(|| why_none(&graph, *param, blockers.get(param).copied()))
    };
    let of_inputs = found.iter().zip(&params).map(verdict).collect();
    let slots: Vec<_> = found.iter().flatten().map(|value| value.slot).collect();
    let controls = Emitter::new(&mut graph, body, &given).write(&tape, &slots)?;
    let results = controls.iter().map(|&id| graph[id].ty.clone()).collect();
    graph.replace_block(body, Block { controls, ..graph[body].clone() });
    let entry = &mut graph.functions[graph.entry];
    (entry.results, entry.attrs) = (results, Attrs::new());
    match shapes::refine(&mut graph).into_iter().next() {
        Some(problem) => Err(problem),
        None => Ok(Gradients { graph, of_inputs }),
    }
}

/// One result of one node.
type Port = (NodeId, usize);

/// An op with several results stands for its first.
fn port(graph: &Graph, id: NodeId) -> Port {
    match graph[id].args[..] {
        [whole] if graph[id].is(structural::RESULT) => (whole, graph[id].aux_int as usize),
        _ => (id, 0),
    }
}

fn result_types(ty: &Type) -> &[Type] {
    if let Type::Tuple(types) = ty { types } else { std::slice::from_ref(ty) }
}

fn port_type(graph: &Graph, (id, output): Port) -> Option<&TensorType> {
    result_types(&graph[id].ty).get(output)?.as_tensor()
}

/// Whether a gradient could flow through a value of this type. One that is not known might.
fn is_smooth(ty: Option<&TensorType>) -> bool {
    ty.is_none_or(|ty| ty.dtype.is_inexact())
}

struct Sweep<'g, 't> {
    graph: &'g Graph,
    tape: &'t Tape,
    /// What the tape's given values stand for, by their numbers.
    given: Vec<Port>,
    values: HashMap<Port, Value<'t>>,
    cotangents: HashMap<Port, Vec<Value<'t>>>,
}

impl<'t> Sweep<'_, 't> {
    fn run(&mut self, params: &[NodeId], order: &[NodeId], result: NodeId) -> Result<(), Diagnostic> {
        let graph = self.graph;
        let mut varying = HashSet::new();
        for &id in params.iter().chain(order) {
            let can_vary = result_types(&graph[id].ty).iter().any(|ty| is_smooth(ty.as_tensor()));
            let follows = || dependencies(graph, id).iter().any(|needed| varying.contains(needed));
            if can_vary && (graph[id].is(structural::PARAMETER) || follows()) {
                varying.insert(id);
            }
        }
        if varying.contains(&result) && is_smooth(port_type(graph, port(graph, result))) {
            let seed = self.value(port(graph, result))?.then("OnesLike");
            self.cotangents.insert(port(graph, result), vec![seed]);
        }
        for &id in order.iter().rev().filter(|&&id| !graph[id].is(structural::RESULT)) {
            self.pull_back(id, &varying)
                .and_then(|()| self.tape.check())
                .map_err(|problem| problem.or_at(graph[id].span))?;
        }
        Ok(())
    }

    fn value(&mut self, port: Port) -> Result<Value<'t>, Diagnostic> {
        if let Some(&value) = self.values.get(&port) {
            return Ok(value);
        }
        let node = &self.graph[port.0];
        let ty = port_type(self.graph, port).ok_or_else(|| untyped(self.graph, port.0))?.clone();
        // Axes, shapes and paddings are worth knowing, since rules fold them.
        let is_known = ty.dtype.is_integer() && node.ty.as_tensor().is_some();
        let known = is_known.then(|| shapes::constant(self.graph, port.0)).flatten();
        let value = self.tape.given(self.given.len(), known.as_ref().map_or(ty.into(), Operand::from));
        self.given.push(port);
        self.values.insert(port, value);
        Ok(value)
    }

    /// The sum of the cotangents that have reached a value.
    fn total(&mut self, port: Port) -> Option<Value<'t>> {
        total(self.cotangents.remove(&port)?)
    }

    fn pull_back(&mut self, id: NodeId, varying: &HashSet<NodeId>) -> Result<(), Diagnostic> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let ports = (0..result_types(&node.ty).len()).map(|output| (id, output));
        let cotangents: Vec<Option<Value>> = ports.clone().map(|port| self.total(port)).collect();
        if cotangents.iter().all(Option::is_none) {
            return Ok(());
        }
        // An operand that is left out adds nothing, as a zero does.
        let is_absent = |arg: NodeId| graph[arg].is("tfl.no_value");
        let (mut pullback, mut operands) = (Pullback::new(self.tape), Vec::<Operand>::new());
        for &arg in &node.args {
            let value = match operands.first().filter(|_| is_absent(arg)) {
                Some(first) => self.tape.constant(stepfold_dialects::absent_operand(first.ty.dtype)),
                None => self.value(port(graph, arg))?,
            };
            operands.push(Operand {
                id: Some(pullback.add(value, varying.contains(&arg))),
                ..self.tape.operand(value.slot)
            });
        }
        let inputs: Vec<_> = operands.iter().filter_map(|operand| operand.id).collect();
        let outputs = ports.map(|port| self.value(port)).collect::<Result<Vec<_>, _>>()?;
        let own =
            stepfold_dialects::find(&node.op).filter(|op| op.control().is_none()).map(|op| (op, node.attrs.clone()));
        let stand_in = || stepfold_dialects::stand_in(&node.attrs).filter(|_| node.is("stablehlo.custom_call"));
        let (op, attrs) = own.or_else(stand_in).ok_or_else(|| no_gradient(&node.op))?;
        if matches!(op.grad, Gradient::None(_)) {
            return Ok(());
        }
        let results = if op.is_stepped() {
            pullback.apply_rule(op, attrs, inputs.clone(), &outputs).into_iter().map(Some).collect()
        } else {
            // A lowering may look at a starting value.
            for (operand, &arg) in operands.iter_mut().zip(&node.args) {
                if is_small(&operand.ty) && !varying.contains(&arg) && graph[arg].ty.as_tensor().is_some() {
                    operand.value = operand.value.take().or_else(|| shapes::constant(graph, arg));
                }
            }
            let declared = shapes::stated_results(&node.ty);
            let signature = op.signature(&operands, &attrs, &declared)?;
            let results = expand(&mut pullback, signature, &mut Formulas(graph, &node.regions))?;
            results.into_iter().map(|result| result.id).collect::<Vec<_>>()
        };
        for ((id, result), cotangent) in results.into_iter().zip(outputs).zip(cotangents) {
            match id {
                Some(id) => pullback.arrive(id, result, cotangent),
                None if cotangent.is_some() => return Err(no_gradient(&node.op).into()),
                None => {}
            }
        }
        pullback.run()?;
        for (&arg, input) in node.args.iter().zip(inputs).filter(|(arg, _)| varying.contains(arg)) {
            self.cotangents.entry(port(graph, arg)).or_default().extend(pullback.take(input));
        }
        Ok(())
    }
}

/// Blames the op at which the types were lost on the way to `id`.
fn untyped(graph: &Graph, mut id: NodeId) -> Diagnostic {
    while let Some(&earlier) = graph[id].args.iter().find(|&&arg| graph[arg].ty == Type::Unknown) {
        id = earlier;
    }
    let message = format!("stepfold has no gradient for {}, whose type it does not know.", graph[id].op);
    Diagnostic::new(message).or_at(graph[id].span)
}

/// Why a node passes no gradient back, if it passes none.
fn obstacle(graph: &Graph, id: NodeId) -> Option<&'static str> {
    match stepfold_dialects::find(&graph[id].op).map(|op| op.grad) {
        Some(Gradient::None(reason)) => Some(reason),
        _ => (!is_smooth(graph[id].ty.as_tensor())).then_some("its result is neither float nor complex"),
    }
}

/// For each value that the result depends on: the nearest op on the way there that stops a gradient, if any does.
fn blockers(graph: &Graph, order: &[NodeId]) -> HashMap<NodeId, Option<NodeId>> {
    let mut blockers = HashMap::new();
    for &id in order.iter().rev() {
        let blocker = obstacle(graph, id).map(|_| id).or(blockers.get(&id).copied().flatten());
        for &arg in &graph[id].args {
            let known: &mut Option<NodeId> = blockers.entry(arg).or_default();
            *known = blocker.or(*known);
        }
    }
    blockers
}

fn why_none(graph: &Graph, param: NodeId, blocker: Option<Option<NodeId>>) -> String {
    match (graph[param].ty.as_tensor(), blocker) {
        (Some(ty), _) if !ty.dtype.is_inexact() => {
            format!("It is {}, and only floats and complex numbers have one.", ty.dtype)
        }
        (_, None) => "The first result does not depend on it.".to_owned(),
        (_, Some(Some(id))) => {
            format!("{} passes none back, because {}.", graph[id].op, obstacle(graph, id).unwrap_or_default())
        }
        (_, Some(None)) => "It reaches the result only through ops that pass no gradient to it.".to_owned(),
    }
}
