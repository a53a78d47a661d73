//! The state of a run: a stack of frames, which advances by one node at a time.

use std::collections::HashMap;
use std::rc::Rc;

use stepfold_base::budget::{Budget, Progress, check_cancelled};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::{MAX_LOOP_WORK, MAX_NESTING};
use stepfold_ir::{BlockId, Graph, Node, NodeId};
use stepfold_ops::Conventions;
use stepfold_tensor::Tensor;

use super::apply::{is_check, packed};
use super::control::{Continuation, Entry, Next};
use super::devices::Device;
use super::inputs::{entry_block, fit, optional_inputs};
use super::plan::{BlockPlan, Plan, Step};
use super::value::Fault;
use super::{Call, CallPath, Cause, Missing, Observer, Outcome, Value};

/// What running any op costs, besides the elements that it writes.
const WORK_OF_AN_OP: u64 = 64;

/// One entry into a block.
pub(super) struct Frame {
    block: BlockId,
    plan: Rc<BlockPlan>,
    path: CallPath,
    /// The step of the plan that runs next, or whose body is running.
    next: usize,
    /// Only those that are still needed.
    values: HashMap<NodeId, Outcome>,
    /// Whether the block has run before.
    is_repeat: bool,
    /// How the calling node goes on. Without one, the results go to whoever is driving the run.
    continuation: Option<Continuation>,
}

/// Why a run cannot go on by itself.
pub(super) enum Pause {
    /// A frame without a continuation has ended.
    Returned(Vec<Outcome>),
    /// A device has come to a collective, with this operand.
    Waiting(Tensor),
}

/// A run of a program's entry function. It borrows nothing, so it can be put aside after any step and taken up later.
/// Every call must be given the graph that it was made for.
pub struct Executor {
    plan: Plan,
    pub(super) conventions: Conventions,
    pub(super) frames: Vec<Frame>,
    /// The entry function's arguments, until the first step.
    args: Option<Vec<Outcome>>,
    /// What takes the place of an optional input's default, or what a node that is run on its own reads.
    fed: HashMap<NodeId, Outcome>,
    /// The first effect that failed, which ends the run.
    halt: Option<Missing>,
    work: Budget,
    /// The work of blocks that had run before. A program without loops or repeated calls does none.
    repeated_work: Budget,
    /// Present while a body runs on one device of several.
    pub(super) device: Option<Device>,
    results: Option<Vec<Outcome>>,
}

impl Executor {
    /// `inputs` has an entry for each of the [`super::parameters`], and may have more for the [`optional_inputs`].
    pub fn new(graph: &Graph, inputs: &[Option<Tensor>], conventions: Conventions) -> Executor {
        let argument = |at: usize, node: NodeId| {
            let value = fit(&graph[node], at, inputs.get(at).and_then(Option::as_ref));
            value.map_err(|diagnostic| Missing { node, cause: Cause::Input(at), diagnostic: Rc::new(diagnostic) })
        };
        let params = super::parameters(graph);
        let optional = (params.len()..inputs.len()).zip(optional_inputs(graph));
        Executor {
            args: Some(params.iter().enumerate().map(|(at, &id)| argument(at, id)).collect()),
            fed: optional.filter(|&(at, _)| inputs[at].is_some()).map(|(at, id)| (id, argument(at, id))).collect(),
            ..Executor::idle(conventions)
        }
    }

    fn idle(conventions: Conventions) -> Executor {
        Executor {
            plan: Plan::default(),
            conventions,
            frames: Vec::new(),
            args: None,
            fed: HashMap::new(),
            halt: None,
            work: Budget::UNLIMITED,
            repeated_work: Budget::new(MAX_LOOP_WORK),
            device: None,
            results: None,
        }
    }

    /// Runs one node, or enters or leaves one body. Once the run has ended it gives the entry function's results.
    /// If an effect such as an assertion has failed, each of those is that failure.
    pub fn step(&mut self, graph: &Graph, observer: &mut dyn Observer) -> Option<&[Outcome]> {
        let Some(block) = entry_block(graph) else { return Some(&[]) };
        let mut machine = Machine { graph, observer, state: self };
        if let Some(args) = machine.state.args.take() {
            machine.push_frame(block, args, Rc::new([]), None);
        } else if machine.state.results.is_none()
            && let Some(Pause::Returned(results)) = machine.step()
        {
            let failures = self.halt.take().map(|halt| vec![Err(halt); results.len().max(1)]);
            self.results = Some(failures.unwrap_or(results));
        }
        self.results.as_deref()
    }

    /// Steps to the end, and reports its progress.
    pub fn finish(&mut self, graph: &Graph, observer: &mut dyn Observer) -> Vec<Outcome> {
        let mut progress = None;
        loop {
            if let Some(results) = self.step(graph, observer) {
                return results.to_vec();
            }
            let Frame { plan, next, .. } = &self.frames[0];
            if *next < plan.steps.len() {
                // After a cancel each node fails at once, which ends the run.
                _ = progress.get_or_insert_with(|| Progress::of_parts(plan.steps.len())).start_part(*next);
            }
        }
    }

    /// What the run has cost so far, in the units of a [`Budget`].
    pub fn work(&self) -> u64 {
        self.work.spent()
    }

    /// The tensors that the frames hold for later nodes.
    #[cfg(test)]
    pub fn live_tensors(&self) -> impl Iterator<Item = Tensor> {
        self.frames.iter().flat_map(|frame| frame.values.values()).flatten().flat_map(Value::tensors)
    }

    pub(super) fn path(&self) -> CallPath {
        self.frames.last().map_or_else(|| Rc::from([]), |frame| Rc::clone(&frame.path))
    }

    /// Counts work against the limit on loops, if the block in hand has run before.
    pub(super) fn charge_if_repeated(&mut self, work: u64) {
        if self.frames.last().is_some_and(|frame| frame.is_repeat) {
            self.repeated_work.charge(work);
        }
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a node runs within a frame")
    }

    /// A region reads the values of the nearest frame of the block around it.
    fn held(&self, graph: &Graph, id: NodeId) -> Option<&Outcome> {
        self.frames.iter().rfind(|frame| frame.block == graph.block_of(id))?.values.get(&id)
    }

    pub(super) fn value(&self, graph: &Graph, id: NodeId) -> Outcome {
        self.held(graph, id).or_else(|| self.fed.get(&id)).cloned().unwrap_or_else(|| {
            // Only a node that is run on its own can read a value that was never computed.
            let known = crate::shapes::constant(graph, id).map(Value::Tensor);
            let unknown = || Diagnostic::new("A region reads a value that is not constant.");
            known.ok_or_else(|| Missing { node: id, cause: Cause::Failed, diagnostic: Rc::new(unknown()) })
        })
    }
}

/// Runs a node that need not be in the graph.
pub(super) fn run_alone(graph: &Graph, node: &Node, operands: Vec<Value>) -> Result<Value, Fault> {
    const NOWHERE: NodeId = NodeId(u32::MAX);
    Machine { graph, observer: &mut (), state: &mut Executor::idle(Conventions::default()) }
        .apply_whole(NOWHERE, node, operands)
}

/// The value of each node that takes one of these inputs, for a caller that goes on with [`node_among`].
pub fn arguments(graph: &Graph, inputs: &[Option<Tensor>]) -> HashMap<NodeId, Outcome> {
    let Executor { args, fed, .. } = Executor::new(graph, inputs, Conventions::default());
    super::parameters(graph).iter().copied().zip(args.unwrap_or_default()).chain(fed).collect()
}

/// Runs one node of the graph, given the values of its arguments and of what its regions capture.
pub fn node_among(graph: &Graph, id: NodeId, given: HashMap<NodeId, Outcome>, observer: &mut dyn Observer) -> Outcome {
    let state = &mut Executor { fed: given, ..Executor::idle(Conventions::default()) };
    let mut machine = Machine { graph, observer, state };
    let node = &graph[id];
    machine.operands(node).and_then(|operands| machine.apply_whole(id, node, operands)).map_err(|fault| match fault {
        Fault::Here(cause, problem) => Missing { node: id, cause, diagnostic: Rc::new(problem.or_at(node.span)) },
        Fault::Inherited(missing) => missing,
    })
}

/// [`node_among`] values that are all there, with nobody watching.
pub fn node_given(
    graph: &Graph,
    id: NodeId,
    given: impl Iterator<Item = (NodeId, Value)>,
) -> Result<Value, Diagnostic> {
    let given = given.map(|(id, value)| (id, Ok(value))).collect();
    node_among(graph, id, given, &mut ()).map_err(|missing| Rc::unwrap_or_clone(missing.diagnostic))
}

/// An executor, with what it needs to take a step.
pub(super) struct Machine<'a> {
    pub graph: &'a Graph,
    pub observer: &'a mut dyn Observer,
    pub state: &'a mut Executor,
}

impl Machine<'_> {
    fn step(&mut self) -> Option<Pause> {
        let frame = self.state.frame();
        let plan = Rc::clone(&frame.plan);
        match plan.steps.get(frame.next) {
            Some(step) => self.start_node(step),
            None => self.leave_frame(),
        }
    }

    pub fn run_until_paused(&mut self) -> Pause {
        loop {
            if let Some(pause) = self.step() {
                return pause;
            }
        }
    }

    fn start_node(&mut self, step: &Step) -> Option<Pause> {
        let id = step.node;
        let node = &self.graph[id];
        let fed = self.state.fed.get(&id).cloned();
        let operands = self.operands(node);
        if let Ok([Value::Tensor(operand)]) = operands.as_deref()
            && self.state.device.as_ref().is_some_and(|device| device.must_wait_at(node))
        {
            return Some(Pause::Waiting(operand.clone()));
        }
        self.free(&step.frees_before);
        let next = match fed {
            Some(input) => input.map(Next::Value).map_err(Fault::Inherited),
            None => operands.and_then(|operands| self.apply(id, node, operands)),
        };
        self.proceed(id, next);
        None
    }

    fn operands(&self, node: &Node) -> Result<Vec<Value>, Fault> {
        check_cancelled().map_err(Diagnostic::from)?;
        let mut earlier = node.after.iter().filter_map(|&id| self.state.held(self.graph, id)?.as_ref().err());
        if let Some(failure) = earlier.find(|missing| missing.cause == Cause::Failed) {
            return Err(Fault::Inherited(failure.clone()));
        }
        // A check's further operands are its message, which is often text.
        let read = if is_check(node) { 1 } else { node.args.len() };
        node.args.iter().take(read).map(|&arg| self.state.value(self.graph, arg).map_err(Fault::Inherited)).collect()
    }

    /// Ends the node in hand, or enters its next body.
    fn proceed(&mut self, id: NodeId, next: Result<Next, Fault>) {
        let node = &self.graph[id];
        let value = match next {
            Ok(Next::Value(value)) => Ok(value),
            Ok(Next::Results(results)) => packed(results, node),
            Ok(Next::Enter(entry, continuation)) => match self.enter(id, entry, Some(continuation)) {
                Ok(()) => return,
                Err(fault) => Err(fault),
            },
            Err(fault) => Err(fault),
        };
        let outcome = value.map_err(|fault| match fault {
            Fault::Here(cause, problem) => Missing { node: id, cause, diagnostic: Rc::new(node.place(problem)) },
            Fault::Inherited(missing) => missing,
        });
        self.end_node(id, outcome);
    }

    fn end_node(&mut self, id: NodeId, outcome: Outcome) {
        let node = &self.graph[id];
        let work = WORK_OF_AN_OP + outcome.as_ref().ok().and_then(Value::as_tensor).map_or(0, Tensor::len) as u64;
        self.state.work.charge(work);
        self.state.charge_if_repeated(work);
        if let (Err(missing), Some(_), None) = (&outcome, &node.effect, &self.state.halt) {
            // A check that cannot be made does not pass.
            self.state.halt = (missing.cause == Cause::Failed || is_check(node)).then(|| missing.clone());
        }
        self.define(id, outcome);
        let frame = self.state.frame();
        let plan = Rc::clone(&frame.plan);
        let step = &plan.steps[frame.next];
        frame.next += 1;
        self.free(&step.frees_after);
    }

    fn define(&mut self, id: NodeId, outcome: Outcome) {
        if self.state.device.is_none() {
            self.observer.record(&self.state.frame().path, id, &outcome);
        }
        self.state.frame().values.insert(id, outcome);
    }

    fn free(&mut self, dead: &[NodeId]) {
        for id in dead {
            self.state.frame().values.remove(id);
        }
    }

    /// Starts a body of the node `caller`, if the limits allow.
    pub fn enter(&mut self, caller: NodeId, entry: Entry, continuation: Option<Continuation>) -> Result<(), Fault> {
        if let Some(halt) = &self.state.halt {
            return Err(Fault::Inherited(halt.clone()));
        }
        let Entry { block, args, iteration } = entry;
        let outer = self.state.path();
        let params = self.graph[block].params.len();
        let complaint = if outer.len() >= MAX_NESTING {
            format!("Calls and regions are nested more than {MAX_NESTING} deep.")
        } else if self.state.repeated_work.check().is_err() {
            "The program's loops and calls ran past the limit. Check that each loop ends, or use fewer rounds."
                .to_owned()
        } else if args.len() != params {
            format!("The body takes {params} arguments, but got {}.", args.len())
        } else {
            let path = outer.iter().copied().chain([Call { node: caller, iteration }]).collect();
            self.push_frame(block, args.into_iter().map(Ok).collect(), path, continuation);
            return Ok(());
        };
        Err(Diagnostic::new(complaint).into())
    }

    fn push_frame(&mut self, block: BlockId, args: Vec<Outcome>, path: CallPath, continuation: Option<Continuation>) {
        let is_repeat = self.state.plan.has(block);
        let plan = self.state.plan.of_block(self.graph, block);
        let values = HashMap::new();
        self.state.frames.push(Frame { block, plan: Rc::clone(&plan), path, next: 0, values, is_repeat, continuation });
        self.state.charge_if_repeated(WORK_OF_AN_OP);
        for (&id, arg) in self.graph[block].params.iter().zip(args) {
            self.define(id, arg);
        }
        self.free(&plan.unread_params);
    }

    fn leave_frame(&mut self) -> Option<Pause> {
        let controls = &self.graph[self.state.frame().block].controls;
        let results = controls.iter().map(|&id| self.state.value(self.graph, id)).collect();
        let Some(continuation) = self.state.frames.pop()?.continuation else { return Some(Pause::Returned(results)) };
        let frame = self.state.frame();
        let id = frame.plan.steps[frame.next].node;
        let node = &self.graph[id];
        let next = self.whole(results).and_then(|results| self.resume(continuation, node, results));
        self.proceed(id, next);
        None
    }

    fn resume(&mut self, continuation: Continuation, node: &Node, results: Vec<Value>) -> Result<Next, Fault> {
        Ok(continuation.resume(self.graph, &mut self.state.plan, node, results)?)
    }

    /// A body's results, unless one is missing or an effect has failed.
    pub fn whole(&self, results: Vec<Outcome>) -> Result<Vec<Value>, Fault> {
        self.state.halt.clone().map_or_else(|| results.into_iter().collect(), Err).map_err(Fault::Inherited)
    }

    /// Runs a body to its end within the present step.
    pub fn call(&mut self, caller: NodeId, entry: Entry) -> Result<Vec<Value>, Fault> {
        let depth = self.state.frames.len();
        self.enter(caller, entry, None)?;
        match self.run_until_paused() {
            Pause::Returned(results) => self.whole(results),
            Pause::Waiting(_) => {
                self.state.frames.truncate(depth);
                Err(Diagnostic::new("A collective cannot stand in a body that works on single elements.").into())
            }
        }
    }

    /// Runs a node and all of its bodies within the present step.
    pub fn apply_whole(&mut self, id: NodeId, node: &Node, operands: Vec<Value>) -> Result<Value, Fault> {
        let mut next = self.apply(id, node, operands)?;
        loop {
            next = match next {
                Next::Value(value) => return Ok(value),
                Next::Results(results) => return packed(results, node),
                Next::Enter(entry, continuation) => {
                    let results = self.call(id, entry)?;
                    self.resume(continuation, node, results)?
                }
            };
        }
    }
}
