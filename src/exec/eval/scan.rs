//! `chlo.scan`: a body that runs on one slice of the inputs after another.

use super::Value;
use super::machine::Stop;
use crate::shapes::stated_results;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::Scan;
use stepfold_ir::Node;
use stepfold_tensor::{Layout, Tensor, TensorType, shape};

pub fn run(
    node: &Node,
    operands: &[Value],
    mut body: impl FnMut(&[Value]) -> Result<Vec<Value>, Stop>,
) -> Result<Vec<Value>, Stop> {
    let scan = Scan::of(node)?;
    let (inputs, starts) = operands.split_at(operands.len() - scan.carried);
    let inputs: Vec<Tensor> = inputs.iter().flat_map(Value::tensors).collect();
    inputs.iter().try_for_each(|x| scan.check_rank(x.rank()))?;
    let length = inputs.first().map_or(0, |x| x.shape()[scan.axis]);
    if inputs.iter().any(|x| x.shape()[scan.axis] != length) {
        return Err(Diagnostic::new(format!("chlo.scan needs inputs of one size along axis {}.", scan.axis)).into());
    }
    let is_reverse = node.attrs.flag("is_reverse");
    let (mut carried, mut rounds) = (starts.to_vec(), Vec::new());
    for round in 0..length {
        let at = if is_reverse { length - 1 - round } else { round };
        let mut args = inputs.iter().map(|x| slice(x, scan.axis, at)).collect::<Result<Vec<_>, _>>()?;
        args.append(&mut carried);
        let mut results = body(&args)?;
        carried = results.split_off(results.len().saturating_sub(scan.carried));
        rounds.push(results);
    }
    if is_reverse {
        rounds.reverse();
    }
    let stated = stated_results(&node.ty);
    let mut results = Vec::new();
    for (output, ty) in stated.iter().take(stated.len().saturating_sub(scan.carried)).enumerate() {
        let slices: Vec<&Tensor> = rounds.iter().filter_map(|round| round.get(output)?.as_tensor()).collect();
        results.push(Value::Tensor(stacked(&slices, &scan, ty.as_ref())?));
    }
    Ok([results, carried].concat())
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
