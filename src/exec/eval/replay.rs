//! Computing a value of a run again.

use std::collections::VecDeque;

use stepfold_ir::{Graph, NodeId};
use stepfold_ops::Conventions;
use stepfold_tensor::Tensor;

use super::store::ENTRY_BYTES;
use super::{CallPath, Executor, Observer, Outcome, Value};

/// A second run, which is paused just after the last value that was asked of it. Asking in order costs one run in all.
pub(super) struct Replay {
    executor: Option<Executor>,
    most_bytes: u64,
    window: Window,
}

/// The values that a replay made last.
#[derive(Default)]
struct Window {
    /// The serial number of the first.
    start: usize,
    values: VecDeque<(Outcome, u64)>,
    bytes: u64,
}

impl Observer for Window {
    fn record(&mut self, _: &CallPath, _: NodeId, outcome: &Outcome) {
        let tensors = outcome.iter().flat_map(Value::tensors);
        let bytes = ENTRY_BYTES + tensors.map(|tensor| tensor.allocation().bytes as u64).sum::<u64>();
        self.values.push_back((outcome.clone(), bytes));
        self.bytes += bytes;
    }
}

impl Replay {
    pub fn new(most_bytes: u64) -> Replay {
        Replay { executor: None, most_bytes, window: Window::default() }
    }

    /// The value that the run makes after `serial` others.
    pub fn value(&mut self, graph: &Graph, inputs: &[Option<Tensor>], serial: usize) -> Option<Outcome> {
        if serial < self.window.start {
            *self = Replay::new(self.most_bytes);
        }
        let executor = self.executor.get_or_insert_with(|| Executor::new(graph, inputs, Conventions::default()));
        let window = &mut self.window;
        loop {
            if let Some((outcome, _)) = window.values.get(serial - window.start) {
                return Some(outcome.clone());
            }
            while window.bytes > self.most_bytes {
                window.bytes -= window.values.pop_front()?.1;
                window.start += 1;
            }
            if executor.step(graph, window).is_some() {
                return None;
            }
        }
    }
}
