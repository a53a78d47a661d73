//! Reverse-mode differentiation. The gradient of a program is another program, which prints, runs and rewrites.

mod devices;
mod emit;
mod inline;
mod pullback;
#[cfg(test)]
mod tests;
mod unroll;

pub use inline::{Origins, flattened_with_origins};

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use self::emit::Emitter;
use self::pullback::{Pullback, no_gradient, total};
use super::regions::Formulas;
use super::{eval, shapes};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::{InProgram, expand, is_small};
use stepfold_ir::{Block, BlockId, Graph, Node, NodeId, Type, dependencies, in_dependency_order, structural};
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
    gradients_on(program, &[])
}

/// [`gradients`], which may take from these inputs what the program leaves open: sizes, which primitives need, and the
/// way through a branch or a loop.
pub fn gradients_on(program: &Graph, inputs: &[Tensor]) -> Result<Gradients, Diagnostic> {
    let mut graph = inline::flattened(program, &HashSet::new(), &[])?;
    of_flattened(graph.clone(), inputs).or_else(|problem| {
        let mut is_narrower = false;
        for (id, input) in eval::inputs(&graph).into_iter().zip(inputs) {
            let ty = graph[id].ty.as_tensor().and_then(|ty| ty.merge(&input.ty())).ok_or_else(|| problem.clone())?;
            is_narrower |= graph.replace(id, Node { ty: Type::Tensor(ty), ..graph[id].clone() }).ty != graph[id].ty;
        }
        if is_narrower && shapes::refine(&mut graph).is_empty() { of_flattened(graph, inputs) } else { Err(problem) }
    })
}

/// Sweeps, spells out the loops and branches that the sweep came to, and sweeps again until it comes to none.
fn of_flattened(mut graph: Graph, inputs: &[Tensor]) -> Result<Gradients, Diagnostic> {
    let mut was_reached = vec![false; eval::parameters(&graph).len()];
    loop {
        let body = eval::entry_block(&graph).ok_or_else(|| Diagnostic::new("The program has no function to run."))?;
        let &result = graph[body].controls.first().ok_or_else(|| Diagnostic::new("The program has no result."))?;
        let tape = Tape::default();
        let order = in_dependency_order(&graph, body, &[result]);
        let mut sweep = Sweep::new(&graph, &tape);
        let outcome = sweep.run(&graph[body].params, &order, result);
        for (was_reached, &param) in was_reached.iter_mut().zip(&graph[body].params) {
            *was_reached |= sweep.cotangents.get(&(param, 0)).is_some_and(|parts| !parts.is_empty());
        }
        if sweep.closed.is_empty() {
            outcome?;
            // An input that only a branch not taken reads has a gradient, which is zero.
            let gradient = |(&param, was_reached): (&NodeId, bool)| {
                let sum = sweep.total((param, 0));
                sum.or_else(|| was_reached.then(|| Some(sweep.value((param, 0)).ok()?.then("ZerosLike")))?)
            };
            let found: Vec<Option<Value>> = graph[body].params.iter().zip(was_reached).map(gradient).collect();
            let given = sweep.given;
            return written(graph, body, &order, &tape, &given, &found);
        }
        graph = inline::flattened(&graph, &sweep.closed, inputs)?;
        shapes::refine(&mut graph).into_iter().next().map_or(Ok(()), Err)?;
    }
}

/// Makes the gradients that were `found` the results of the entry function, whose block is `body`.
fn written(
    mut graph: Graph,
    body: BlockId,
    order: &[NodeId],
    tape: &Tape,
    given: &[Port],
    found: &[Option<Value>],
) -> Result<Gradients, Diagnostic> {
    tape.check()?;
    let blockers = blockers(&graph, order);
    let mut count = 0..;
    let verdict = |(gradient, param): (&Option<Value>, &NodeId)| {
        gradient.and_then(|_| count.next()).ok_or_else(|| why_none(&graph, *param, blockers.get(param).copied()))
    };
    let of_inputs = found.iter().zip(&graph[body].params).map(verdict).collect();
    let slots: Vec<_> = found.iter().flatten().map(|value| value.slot).collect();
    let controls = Emitter::new(&mut graph, body, given).write(tape, &slots)?;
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
    /// The nodes on the gradient's way that have none until they are spelt out.
    closed: HashSet<NodeId>,
    /// The values on its way that are no tensors, and so cannot hold a cotangent.
    untyped: HashSet<NodeId>,
    /// Worked out only if a short look back does not tell an operand's value.
    constants: OnceCell<HashMap<NodeId, Tensor>>,
}

impl<'g, 't> Sweep<'g, 't> {
    fn new(graph: &'g Graph, tape: &'t Tape) -> Self {
        Sweep {
            graph,
            tape,
            given: Vec::new(),
            values: HashMap::new(),
            cotangents: HashMap::new(),
            closed: HashSet::new(),
            untyped: HashSet::new(),
            constants: OnceCell::new(),
        }
    }

    /// After a failure it goes on with stand-ins for cotangents, only to find all the closed nodes at once.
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
        let mut outcome = Ok(());
        for &id in order.iter().rev().filter(|&&id| !graph[id].is(structural::RESULT)) {
            let pulled =
                if self.untyped.contains(&id) { Err(untyped(graph, id)) } else { self.pull_back(id, &varying) };
            if let Err(problem) = pulled {
                outcome = outcome.and(Err(problem.or_at(graph[id].span)));
                self.pass_over(id, &varying);
            }
            if let Err(problem) = self.tape.check() {
                return outcome.and(Err(problem.or_at(graph[id].span)));
            }
        }
        outcome
    }

    fn pass_over(&mut self, id: NodeId, varying: &HashSet<NodeId>) {
        if unroll::can_be_spelt_out(&self.graph[id]) {
            self.closed.insert(id);
        }
        for needed in dependencies(self.graph, id).into_iter().filter(|needed| varying.contains(needed)) {
            let port = port(self.graph, needed);
            match self.value(port) {
                Ok(stand_in) => self.send(port, vec![stand_in]),
                Err(_) => _ = self.untyped.insert(port.0),
            }
        }
    }

    fn send(&mut self, port: Port, cotangents: Vec<Value<'t>>) {
        /// A value that each round of a long loop reads would otherwise keep a cotangent alive for every round.
        const MOST_KEPT: usize = 16;
        let parts = self.cotangents.entry(port).or_default();
        parts.extend(cotangents);
        if parts.len() > MOST_KEPT {
            *parts = Vec::from_iter(total(std::mem::take(parts)));
        }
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
                    let far_back = || self.constants.get_or_init(|| shapes::constants(graph)).get(&arg).cloned();
                    operand.value = operand.value.take().or_else(|| shapes::constant(graph, arg)).or_else(far_back);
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
                // An empty result is made from nothing, and has nothing to send back.
                None if result.ty().shape().is_some_and(|sizes| sizes.contains(&0)) => {}
                None if cotangent.is_some() => return Err(no_gradient(&node.op).into()),
                None => {}
            }
        }
        pullback.run()?;
        for (&arg, input) in node.args.iter().zip(inputs).filter(|(arg, _)| varying.contains(arg)) {
            self.send(port(graph, arg), pullback.take(input));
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
