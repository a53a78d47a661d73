//! ONNX's `Loop`: a body that runs up to a number of times, for as long as it says to go on.

use super::Value;
use super::control::{Continuation, Entry, Next};
use super::scan::{stacked, without_slices};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::{Along, Loop};
use stepfold_ir::{BlockId, Graph, Node};
use stepfold_tensor::{DType, Scalar, Tensor};

/// A loop that is under way.
pub(super) struct Looping {
    form: Loop,
    body: BlockId,
    most_rounds: i128,
    carried: usize,
    /// What each round so far gave, besides the condition and the carried values.
    rounds: Vec<Vec<Value>>,
}

impl Looping {
    pub fn start(graph: &Graph, node: &Node, body: BlockId, operands: Vec<Value>) -> Result<Next, Diagnostic> {
        let form = Loop::of(node)?;
        let mut operands = operands.into_iter();
        let most_rounds = if form.has_count { lone(operands.next(), "count")?.as_int() } else { i128::MAX };
        let goes_on = !form.has_condition || lone(operands.next(), "condition")?.as_bool();
        let carried: Vec<Value> = operands.collect();
        let looping = Looping { form, body, most_rounds, carried: carried.len(), rounds: Vec::new() };
        Box::new(looping).next_round(graph, goes_on, carried)
    }

    pub fn resume(mut self: Box<Self>, graph: &Graph, results: Vec<Value>) -> Result<Next, Diagnostic> {
        let mut results = results.into_iter();
        let goes_on = lone(results.next(), "body's condition")?.as_bool();
        let carried = results.by_ref().take(self.carried).collect();
        self.rounds.push(results.collect());
        self.next_round(graph, goes_on, carried)
    }

    fn next_round(self: Box<Self>, graph: &Graph, goes_on: bool, mut carried: Vec<Value>) -> Result<Next, Diagnostic> {
        let iteration = self.rounds.len();
        let body = &graph[self.body];
        if (iteration as i128) < self.most_rounds && (goes_on || !self.form.has_condition) {
            let counters = [(DType::Int64, iteration as i128), (DType::Bool, goes_on.into())];
            let mut args = Vec::new();
            for ((dtype, value), &param) in counters.into_iter().zip(&body.params) {
                let rank = graph[param].ty.as_tensor().and_then(|ty| ty.rank()).unwrap_or(0);
                args.push(Value::Tensor(Tensor::scalar(dtype, Scalar::Int(value)).reshape(&vec![1; rank])?));
            }
            args.extend(carried);
            return Ok(Next::Enter(Entry { block: self.body, args, iteration }, Continuation::Loop(self)));
        }
        for (output, &slice) in body.controls.iter().skip(1 + self.carried).enumerate() {
            carried.push(Value::Tensor(match iteration {
                0 => without_slices(&graph[graph.source(slice)].ty, Along::FIRST)?,
                _ => stacked(&self.rounds, output, Along::FIRST)?,
            }));
        }
        Ok(Next::Results(carried))
    }
}

fn lone(value: Option<Value>, what: &str) -> Result<Scalar, Diagnostic> {
    let tensor = value.as_ref().and_then(Value::as_tensor).filter(|tensor| tensor.len() == 1);
    tensor.map(|tensor| tensor.get(0)).ok_or_else(|| Diagnostic::new(format!("A loop's {what} must be one element.")))
}
