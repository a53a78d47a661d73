//! A scan: a body that runs on one slice of the inputs after another.

use super::Value;
use super::control::{Continuation, Entry, Next};
use crate::shapes::stated_results;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::{Along, Scan};
use stepfold_ir::{BlockId, Graph, Node, Type};
use stepfold_tensor::{Layout, Tensor, TensorBuilder};

/// A scan that is under way.
pub(super) struct Scanning {
    scan: Scan,
    body: BlockId,
    /// Each with the axis that it is cut along.
    inputs: Vec<(Tensor, usize)>,
    length: usize,
    /// What each round so far gave, besides the carried values.
    rounds: Vec<Vec<Value>>,
}

impl Scanning {
    pub fn start(graph: &Graph, node: &Node, body: BlockId, operands: Vec<Value>) -> Result<Next, Diagnostic> {
        let scan = Scan::of(node)?;
        let (scanned, carried) = scan.divide(operands);
        let with_axis = |(at, x): (usize, Tensor)| scan.input(at).axis_in(x.rank()).map(|axis| (x, axis));
        let inputs: Vec<_> =
            scanned.iter().flat_map(Value::tensors).enumerate().map(with_axis).collect::<Result<_, _>>()?;
        let length = inputs.first().map_or(0, |(x, axis)| x.shape()[*axis]);
        if inputs.iter().any(|(x, axis)| x.shape()[*axis] != length) {
            return Err(Diagnostic::new(format!("{} needs inputs of one size along the axis that it scans.", node.op)));
        }
        Box::new(Scanning { scan, body, inputs, length, rounds: Vec::new() }).next_round(graph, node, carried)
    }

    pub fn resume(mut self: Box<Self>, graph: &Graph, node: &Node, results: Vec<Value>) -> Result<Next, Diagnostic> {
        let (slices, carried) = self.scan.divide(results);
        self.rounds.push(slices);
        self.next_round(graph, node, carried)
    }

    fn next_round(self: Box<Self>, graph: &Graph, node: &Node, carried: Vec<Value>) -> Result<Next, Diagnostic> {
        let iteration = self.rounds.len();
        if iteration < self.length {
            let cut = |(input, (x, axis)): (usize, &(Tensor, usize))| {
                slice(x, *axis, if self.scan.input(input).is_reverse { self.length - 1 - iteration } else { iteration })
            };
            let args = self.scan.join(self.inputs.iter().enumerate().map(cut).collect::<Result<_, _>>()?, carried);
            return Ok(Next::Enter(Entry { block: self.body, args, iteration }, Continuation::Scan(self)));
        }
        let stated = self.scan.divide(stated_results(&node.ty)).0;
        let mut results = Vec::new();
        for (output, &slice) in self.scan.divide(graph[self.body].controls.clone()).0.iter().enumerate() {
            let result = match iteration {
                0 => without_slices(&graph[graph.source(slice)].ty, self.scan.output(output))?,
                _ => stacked(&self.rounds, output, self.scan.output(output))?,
            };
            if let Some(ty) = stated.get(output).and_then(Option::as_ref).filter(|ty| ty.merge(&result.ty()).is_none())
            {
                return Err(Diagnostic::new(format!("{} gives ({}), but states ({ty}).", node.op, result.ty())));
            }
            results.push(Value::Tensor(result));
        }
        Ok(Next::Results(self.scan.join(results, carried)))
    }
}

fn slice(x: &Tensor, axis: usize, at: usize) -> Result<Value, Diagnostic> {
    let others: Vec<usize> = (0..x.rank()).filter(|&other| other != axis).collect();
    x.view(&Layout::contiguous(x.shape()).slice(axis, at, 1, 1).select(&others)).map(Value::Tensor)
}

/// One output of every round, along a new axis.
pub(super) fn stacked(rounds: &[Vec<Value>], output: usize, along: Along) -> Result<Tensor, Diagnostic> {
    let misfit = || Diagnostic::new("Every round must give a slice of the same dtype and shape.");
    let slices = rounds.iter().map(|round| round.get(output)?.as_tensor());
    let mut slices: Vec<&Tensor> = slices.collect::<Option<_>>().ok_or_else(misfit)?;
    if along.is_reverse {
        slices.reverse();
    }
    let first = slices.first().map(|first| (first.dtype(), first.shape()));
    let (dtype, shape) = first.filter(|&ty| slices.iter().all(|x| (x.dtype(), x.shape()) == ty)).ok_or_else(misfit)?;
    let mut order = Vec::from_iter(1..=shape.len());
    order.insert(along.axis_in(shape.len() + 1)?, 0);
    let mut builder = TensorBuilder::new(dtype, &[&[slices.len()], shape].concat())?;
    slices.iter().for_each(|slice| builder.extend_from_le_bytes(&slice.to_le_bytes()));
    Ok(builder.finish()?.transpose(&order))
}

/// With no rounds, only the type of a slice tells the result. A size that is not known is 0.
pub fn without_slices(slice: &Type, along: Along) -> Result<Tensor, Diagnostic> {
    let ty = slice.as_tensor().ok_or_else(|| Diagnostic::new("A body that never ran has a result of unknown type."))?;
    let mut sizes: Vec<usize> = ty.dims.iter().flatten().map(|size| size.unwrap_or(0)).collect();
    sizes.insert(along.axis_in(sizes.len() + 1)?, 0);
    Tensor::from_scalars(ty.dtype, &sizes, &[])
}
