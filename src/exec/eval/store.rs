//! The values of a run, by call and iteration. They are kept within a budget, and computed again past it.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use stepfold_base::budget::Budget;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Graph, NodeId};
use stepfold_ops::Conventions;
use stepfold_tensor::{Margin, Tensor};

use super::margins::Propagation;
use super::memo::Memo;
use super::replay::Replay;
use super::{CallPath, Observer, Operation, Outcome, Value, execute};

/// About what a kept value takes besides its elements.
pub(super) const ENTRY_BYTES: u64 = 512;
/// What an op that is not computed again costs, in the units of a [`Budget`].
const WORK_OF_A_VISIT: u64 = 64;

/// One time that a node got a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Visit {
    pub path: CallPath,
    /// How many values the run had made before.
    serial: usize,
}

/// Every call that takes a graph must be given the one that the store was made for, unless it says otherwise.
pub struct ValueStore {
    /// The entry function's results.
    pub results: Vec<Outcome>,
    inputs: Vec<Option<Tensor>>,
    visits: HashMap<NodeId, Vec<Visit>>,
    /// By serial number.
    kept: HashMap<usize, Outcome>,
    memo: Memo,
    holdings: RefCell<Holdings>,
    replay: RefCell<Replay>,
    work: Cell<u64>,
}

impl ValueStore {
    /// Runs a program, and keeps about `most_bytes` of its values, besides its inputs and constants.
    /// Ops that an `earlier` store has run on the same operands, as before a rule fired, do not run again.
    pub fn new(graph: &Graph, inputs: &[Option<Tensor>], earlier: Option<&ValueStore>, most_bytes: u64) -> ValueStore {
        let replay_bytes = most_bytes / 4;
        let mut store = ValueStore {
            results: Vec::new(),
            inputs: inputs.to_vec(),
            visits: HashMap::new(),
            kept: HashMap::new(),
            memo: Memo::default(),
            holdings: RefCell::new(Holdings::new(graph, inputs, most_bytes - replay_bytes)),
            replay: RefCell::new(Replay::new(replay_bytes)),
            work: Cell::new(0),
        };
        let nothing = Memo::default();
        let earlier = earlier.map_or(&nothing, |earlier| &earlier.memo);
        let mut recorder = Recorder { graph, store: &mut store, earlier, serial: 0 };
        store.results = execute(graph, inputs, Conventions::default(), &mut recorder);
        store
    }

    /// In the order of the run. There is none for a node that is dead, that lies in a branch not taken, or that an op
    /// calls on single elements.
    pub fn visits(&self, id: NodeId) -> &[Visit] {
        self.visits.get(&id).map_or(&[], Vec::as_slice)
    }

    /// `None` only if the request is cancelled while the value is computed again.
    pub fn value(&self, graph: &Graph, visit: &Visit) -> Option<Outcome> {
        let kept = self.kept.get(&visit.serial).cloned();
        kept.or_else(|| self.replay.borrow_mut().value(graph, &self.inputs, visit.serial))
    }

    /// What has been computed for the run and for margins, in the units of a [`Budget`].
    pub fn work(&self) -> u64 {
        self.work.get()
    }

    /// The rounding margin of each result of `graph`, which may be any program on the same inputs. Only the ops that
    /// differ from this store's, or whose operands' margins have changed since they were last asked for, run again.
    pub fn margins(&self, graph: &Graph) -> Vec<Margin> {
        let mut finder =
            MarginFinder { graph, store: self, memo: Memo::default(), propagation: Propagation::default() };
        let results = execute(graph, &self.inputs, Conventions::default(), &mut finder);
        results.iter().flatten().flat_map(Value::tensors).map(|x| finder.propagation.margin(&x)).collect()
    }

    fn charge(&self, work: u64) {
        self.work.set(self.work.get().saturating_add(work));
    }
}

/// Roughly the work of an op, from the elements that it reads and writes.
fn work_of(operands: &[Tensor], outputs: &[Tensor]) -> u64 {
    operands.iter().chain(outputs).map(|tensor| tensor.len() as u64).sum()
}

/// The memory that a store keeps alive. Tensors that share their elements count once.
struct Holdings {
    budget: Budget,
    counted: HashSet<usize>,
}

impl Holdings {
    /// Inputs and constants are there anyway, and so are free.
    fn new(graph: &Graph, inputs: &[Option<Tensor>], most_bytes: u64) -> Holdings {
        let attrs = (0..graph.node_count() as u32).flat_map(|id| graph[NodeId(id)].attrs.iter());
        let given = attrs.filter_map(|(_, attr)| attr.as_tensor()).chain(inputs.iter().flatten());
        Holdings {
            budget: Budget::UNLIMITED.with_memory(most_bytes),
            counted: given.map(|tensor| tensor.allocation().id).collect(),
        }
    }

    /// Whether there is room to keep the tensors, which then count as kept.
    fn admit<'a>(&mut self, tensors: impl IntoIterator<Item = &'a Tensor>) -> bool {
        let allocations = tensors.into_iter().map(Tensor::allocation);
        let new: HashSet<_> = allocations.filter(|allocation| !self.counted.contains(&allocation.id)).collect();
        let fits = self.budget.hold(ENTRY_BYTES + new.iter().map(|each| each.bytes as u64).sum::<u64>()).is_ok();
        if fits {
            self.counted.extend(new.iter().map(|allocation| allocation.id));
        }
        fits
    }
}

struct Recorder<'a> {
    graph: &'a Graph,
    store: &'a mut ValueStore,
    earlier: &'a Memo,
    serial: usize,
}

impl Observer for Recorder<'_> {
    fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        let store = &mut *self.store;
        let computed = match store.memo.recall(self.graph, &operation, self.earlier) {
            Some(computed) => computed,
            None => {
                let outputs = operation.run()?;
                store.charge(work_of(operation.operands, &outputs));
                let Some(computed) = store.memo.describe(self.graph, &operation, &outputs) else { return Ok(outputs) };
                computed
            }
        };
        let outputs = computed.outputs.clone();
        if store.holdings.get_mut().admit(computed.operands.iter().chain(&outputs)) {
            store.memo.keep(&operation, computed);
        }
        Ok(outputs)
    }

    fn record(&mut self, path: &CallPath, id: NodeId, outcome: &Outcome) {
        let store = &mut *self.store;
        store.charge(WORK_OF_A_VISIT);
        store.visits.entry(id).or_default().push(Visit { path: path.clone(), serial: self.serial });
        if store.holdings.get_mut().admit(&outcome.as_ref().map(Value::tensors).unwrap_or_default()) {
            store.kept.insert(self.serial, outcome.clone());
        }
        self.serial += 1;
    }
}

struct MarginFinder<'a> {
    graph: &'a Graph,
    store: &'a ValueStore,
    memo: Memo,
    propagation: Propagation,
}

impl MarginFinder<'_> {
    fn margins(&self, tensors: &[Tensor]) -> Vec<Margin> {
        tensors.iter().map(|x| self.propagation.margin(x)).collect()
    }

    fn follow(&mut self, operation: &mut Operation, outputs: &[Tensor]) {
        /// About how many times an op runs for its margins.
        const RUNS: u64 = 8;
        self.store.charge(RUNS * (WORK_OF_A_VISIT + work_of(operation.operands, outputs)));
        self.propagation.follow(operation, outputs);
    }
}

impl Observer for MarginFinder<'_> {
    fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        let recalled = self.memo.recall(self.graph, &operation, &self.store.memo);
        // An op that hands an operand on must hand on this run's, which carries the margin.
        let hands_on = |operands: &[Tensor], y: &Tensor| operands.iter().any(|x| x.address() == y.address());
        let Some(computed) = recalled.filter(|old| !old.outputs.iter().any(|y| hands_on(&old.operands, y))) else {
            let outputs = operation.run()?;
            self.follow(&mut operation, &outputs);
            return Ok(outputs);
        };
        let inherited = self.margins(operation.operands);
        let mut known = computed.margins.borrow_mut();
        match &*known {
            Some([of_operands, of_outputs]) if *of_operands == inherited => {
                for (y, margin) in computed.outputs.iter().zip(of_outputs).filter(|(_, margin)| !margin.is_empty()) {
                    self.propagation.adopt(y, margin.clone());
                }
            }
            _ => {
                self.follow(&mut operation, &computed.outputs);
                let found = self.margins(&computed.outputs);
                let bytes = found.iter().map(|margin| size_of_val(&**margin) as u64).sum();
                if known.is_some() || self.store.holdings.borrow_mut().budget.hold(bytes).is_ok() {
                    *known = Some([inherited, found]);
                }
            }
        }
        Ok(computed.outputs.clone())
    }
}
