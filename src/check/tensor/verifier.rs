//! How tensor rules are judged and mended.

use std::rc::Rc;

use crate::{Counterexample, Discrepancy, Effort, SearchHints, Verdict, Verifier};
use stepfold_ir::Tensors;
use stepfold_rules::{Assumption, RuleSet};

/// Operands past this many get no guard of their own.
const MOST_OPERANDS: usize = 3;

impl Verifier for Tensors {
    fn verify(&self, set: &Rc<RuleSet>, index: usize, effort: Effort, hints: &mut SearchHints) -> Verdict {
        super::check(set, index, effort, hints)
    }

    fn candidate_guards(&self, example: &Counterexample) -> Vec<String> {
        let names: Vec<&String> =
            example.given.iter().filter(|given| !given.ty.is_empty()).map(|given| &given.name).collect();
        let Some(x) = example.inputs.first().map(|(name, _)| name).or(names.first().copied()) else {
            return Vec::new();
        };
        let mut guards = Vec::new();
        if example.kind == Discrepancy::Shape {
            // The shape of an axis or a permutation could match only by chance.
            let operands = example.inputs.iter().map(|(name, _)| name).chain(example.inputs.is_empty().then_some(x));
            guards.extend(operands.take(MOST_OPERANDS).map(|name| format!("shape({name}) == shape(v)")));
            guards.push(format!("dtype({x}) == dtype(v)"));
        }
        guards
            .extend(["!isComplex", "isInteger", "isFloat", "isUnsigned", "isBool"].map(|test| format!("{test}({x})")));
        guards.push(format!("rank({x}) == 1"));
        guards
    }

    fn candidate_assumptions(&self, kind: Discrepancy) -> Vec<&'static [Assumption]> {
        use Assumption::*;
        match kind {
            Discrepancy::SignOfZero => vec![&[NoSignedZero], &[NoSignedZero, ExactArithmetic]],
            Discrepancy::NonFinite => {
                vec![&[NoNan], &[NoInfinity], &[NoNan, NoInfinity], &[NoNan, NoInfinity, NoSignedZero]]
            }
            Discrepancy::Value | Discrepancy::Rounding => vec![&[ExactArithmetic], &[ExactArithmetic, NoSignedZero]],
            Discrepancy::Failure => vec![&[NoDivisionByZero]],
            _ => Vec::new(),
        }
    }
}
