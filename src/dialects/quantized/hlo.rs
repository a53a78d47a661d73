//! StableHLO on quantised tensors: dequantise the operands, run the op, and quantise its results.

use super::{Quantizations, Quantized};
use crate::chain::Chain;
use crate::table::Results;
use stepfold_ops::{Class, OpResult, Operand, Site};

/// Elements that only move keep their meaning, and the ops in a region have quantised types of their own.
pub fn acts_on_stored(site: &Site, types: &Quantizations) -> bool {
    let all = Vec::from_iter(types.operands.iter().chain(&types.results).flatten());
    let is_uniform = all.iter().all(|own| own.scales == all[0].scales && own.zero_points == all[0].zero_points);
    let keeps_types = !types.results.iter().all(Option::is_none) && !types.operands.iter().all(Option::is_none);
    let moves = site.op.class == Class::Layout && all.iter().all(|own| own.axis.is_none());
    site.op.name == "stablehlo.bitcast_convert" || (is_uniform && keeps_types && (moves || site.op.regions.most > 0))
}

pub fn results(op: &Quantized) -> Results {
    let site = op.site;
    let operands =
        (0..site.operands.len()).map(|at| op.dequantized(at).into_operand()).collect::<OpResult<Vec<_>>>()?;
    let results = site.apply_all(site.op.name, &operands, &site.attrs, &op.expressed_results())?;
    let quantized = |(at, x): (usize, Operand)| {
        let Some(own) = op.result_type(at) else { return Ok(x) };
        let dtype = op.results[at].dtype;
        own.check(&x.ty.with_dtype(dtype))?;
        let along = own.shape_within(x.ty.rank().unwrap_or(0));
        let x = Chain::new(site, Ok(x));
        let scales = x.numbers(&along, |at| own.scales[at]);
        let zero_points = x.numbers(&along, |at| own.zero_points[at] as f64);
        let (low, high) = own.limits(dtype);
        (x / scales + zero_points).clamp(low, high).then("tf.Round").cast(dtype).into_operand()
    };
    results.into_iter().enumerate().map(quantized).collect()
}
