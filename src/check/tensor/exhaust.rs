//! Proves a rule on single elements of narrow types, by trying them all.

use super::instance::CASTS;
use super::judge::Outcome;
use super::roles::{DTYPES, Role, roles};
use super::tape::{Choices, Tape};
use super::trial::Harness;
use crate::{Verdict, mentions};
use stepfold_base::diagnostic::listed;
use stepfold_ops::Class;
use stepfold_rules::{Apply, Term};
use stepfold_tensor::{DType, Scalar, Tensor};

const MOST_BITS: u32 = 16;
pub const DTYPE_HELPERS: [&str; 7] = ["dtype", "bits", "isBool", "isInteger", "isUnsigned", "isFloat", "isComplex"];

fn variables(ops: &[&Apply], more: Option<&Term>) -> Option<Vec<usize>> {
    let mut slots = Vec::new();
    for term in ops.iter().flat_map(|apply| &apply.operands).chain(more) {
        match term {
            Term::Var(slot, _) => slots.push(*slot),
            Term::Apply(_) => {}
            _ => return None,
        }
    }
    slots.sort_unstable();
    slots.dedup();
    Some(slots)
}

/// How many tensors the rule is about, if what it does to one element of each is all that it does.
/// Both sides must use them all, or else broadcasting could give the sides different shapes.
fn elementwise_variables(harness: &Harness) -> Option<usize> {
    let rule = harness.subject.rule;
    let is_plain = |apply: &&Apply| {
        let op = stepfold_dialects::find(&apply.op).filter(|_| !apply.ellipsis && apply.parts.is_empty());
        op.is_some_and(|op| {
            let has_one_dtype = roles(op, apply.operands.len()).into_iter().all(|role| role == Role::Data);
            op.class == Class::Pointwise && op.attrs.is_empty() && has_one_dtype && !CASTS.contains(&op.name)
        })
    };
    let own = variables(&mentions::pattern_ops(rule), None)?;
    let is_elementwise = mentions::ops(rule).iter().all(is_plain)
        && mentions::calls(rule).all(|(name, _)| DTYPE_HELPERS.contains(&name))
        && variables(&mentions::ops_in(&rule.result), Some(&rule.result))? == own;
    is_elementwise.then_some(own.len())
}

/// `seen` are the dtypes of the arguments of each program that the search fired the rule on.
pub fn prove(harness: &Harness, seen: &[Vec<DType>]) -> Option<Verdict> {
    let count = elementwise_variables(harness)? as u32;
    seen.iter().all(|dtypes| dtypes.iter().all(|dtype| *dtype == dtypes[0])).then_some(())?;
    let fire = |dtype, sizes| harness.fire(Tape::new(Choices::new(), None), Some((dtype, sizes))).ok();
    let admitted: Vec<DType> = DTYPES.into_iter().filter(|&dtype| fire(dtype, Vec::new()).is_some()).collect();
    let width = |dtype: DType| if dtype == DType::Bool { 1 } else { dtype.bits() };
    let mut cases = 0;
    for &dtype in admitted.iter().filter(|&&dtype| width(dtype) * count <= MOST_BITS) {
        let (bits, sizes) = (width(dtype), vec![1 << (width(dtype) * count)]);
        if (bits * count > 8 || dtype.is_narrow()) && admitted.iter().any(|&other| width(other) * count > MOST_BITS) {
            continue;
        }
        let trial = harness.fire(Tape::new(Choices::new(), None), Some((dtype, sizes.clone()))).ok()?;
        let element =
            |at: u32, case: usize| Scalar::from_bits((case >> (at * bits) & ((1 << bits) - 1)) as u128, dtype);
        let inputs = (0..count)
            .map(|at| Tensor::from_fn(dtype, &sizes, |case| element(at, case)).ok())
            .collect::<Option<Vec<_>>>()?;
        match harness.run_on(&trial, &inputs) {
            Outcome::Same => cases += sizes[0],
            Outcome::Undefined => return None,
            Outcome::Differs(_) => {
                let single = fire(dtype, Vec::new())?;
                return (0..sizes[0]).find_map(|case| {
                    let scalars: Vec<Tensor> =
                        inputs.iter().map(|input| Tensor::scalar(dtype, input.get(case))).collect();
                    let Outcome::Differs(finding) = harness.run_on(&single, &scalars) else { return None };
                    finding
                        .excuse
                        .is_none()
                        .then(|| Verdict::Refuted(Box::new(harness.counterexample(&single, scalars, finding))))
                });
            }
        }
    }
    let is_complete = !admitted.is_empty() && admitted.iter().all(|&dtype| width(dtype) * count <= MOST_BITS);
    let dtypes = listed(admitted, "and");
    is_complete.then(|| {
        Verdict::Proved(vec![format!(
            "By exhaustion: it works element by element, admits only {dtypes}, and holds in all {cases} cases."
        )])
    })
}
