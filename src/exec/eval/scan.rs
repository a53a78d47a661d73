//! `chlo.scan`: a body that runs on one slice of the inputs after another.

use super::Value;
use super::control::{Continuation, Entry, Next};
use crate::shapes::stated_results;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::Scan;
use stepfold_ir::{BlockId, Node};
use stepfold_tensor::{Layout, Tensor, TensorType, shape};

/// A scan that is under way.
pub(super) struct Scanning {
    scan: Scan,
    body: BlockId,
    inputs: Vec<Tensor>,
    length: usize,
    /// What each round so far gave, besides the carried values.
    rounds: Vec<Vec<Value>>,
}

impl Scanning {
    pub fn start(node: &Node, body: BlockId, mut operands: Vec<Value>) -> Result<Next, Diagnostic> {
        let scan = Scan::of(node)?;
        let carried = operands.split_off(operands.len() - scan.carried);
        let inputs: Vec<Tensor> = operands.iter().flat_map(Value::tensors).collect();
        inputs.iter().try_for_each(|x| scan.check_rank(x.rank()))?;
        let length = inputs.first().map_or(0, |x| x.shape()[scan.axis]);
        if inputs.iter().any(|x| x.shape()[scan.axis] != length) {
            return Err(Diagnostic::new(format!("chlo.scan needs inputs of one size along axis {}.", scan.axis)));
        }
        Box::new(Scanning { scan, body, inputs, length, rounds: Vec::new() }).next_round(node, carried)
    }

    pub fn resume(mut self: Box<Self>, node: &Node, mut results: Vec<Value>) -> Result<Next, Diagnostic> {
        let carried = results.split_off(results.len().saturating_sub(self.scan.carried));
        self.rounds.push(results);
        self.next_round(node, carried)
    }

    fn next_round(mut self: Box<Self>, node: &Node, carried: Vec<Value>) -> Result<Next, Diagnostic> {
        let is_reverse = node.attrs.flag("is_reverse");
        let iteration = self.rounds.len();
        if iteration < self.length {
            let at = if is_reverse { self.length - 1 - iteration } else { iteration };
            let mut args = self.inputs.iter().map(|x| slice(x, self.scan.axis, at)).collect::<Result<Vec<_>, _>>()?;
            args.extend(carried);
            return Ok(Next::Enter(Entry { block: self.body, args, iteration }, Continuation::Scan(self)));
        }
        if is_reverse {
            self.rounds.reverse();
        }
        let stated = stated_results(&node.ty);
        let mut results = Vec::new();
        for (output, ty) in stated.iter().take(stated.len().saturating_sub(self.scan.carried)).enumerate() {
            let slices: Vec<&Tensor> = self.rounds.iter().filter_map(|round| round.get(output)?.as_tensor()).collect();
            results.push(Value::Tensor(stacked(&slices, &self.scan, ty.as_ref())?));
        }
        results.extend(carried);
        Ok(Next::Results(results))
    }
}

fn slice(x: &Tensor, axis: usize, at: usize) -> Result<Value, Diagnostic> {
    let others: Vec<usize> = (0..x.rank()).filter(|&other| other != axis).collect();
    x.view(&Layout::contiguous(x.shape()).slice(axis, at, 1, 1).select(&others)).map(Value::Tensor)
}

/// With no slices, only the stated type tells the result.
fn stacked(slices: &[&Tensor], scan: &Scan, stated: Option<&TensorType>) -> Result<Tensor, Diagnostic> {
    let misfit = || Diagnostic::new("chlo.scan needs slices of one shape that fit its stated results.");
    let Some(first) = slices.first() else {
        let (ty, sizes) = stated.and_then(|ty| Some((ty, ty.shape()?))).ok_or_else(misfit)?;
        return Tensor::from_scalars(ty.dtype, &sizes, &[]).map_err(|_| misfit());
    };
    scan.check_rank(first.rank() + 1)?;
    let (outer, inner) = first.shape().split_at(scan.axis);
    let (sizes, run) = ([outer, &[slices.len()], inner].concat(), shape::len(inner));
    let fits = stated.is_none_or(|ty| ty.merge(&TensorType::new(first.dtype(), &sizes)).is_some());
    if !fits || slices.iter().any(|slice| slice.shape() != first.shape()) {
        return Err(misfit());
    }
    Tensor::from_fn(first.dtype(), &sizes, |at| {
        slices[at / run % slices.len()].get(at / run / slices.len() * run + at % run)
    })
}
