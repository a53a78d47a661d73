use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Case;
use super::variation::Dice;
use crate::primitive::Eager;
use crate::testing::{ORDERS, check_steps};
use crate::{Args, Conventions, NanInMax, NoBodies, Operand, Signature};
use stepfold_tensor::{Tensor, TensorType, shape};

/// Walks the steps both ways, if the arguments are valid and small. Says whether they were.
fn walk(case: &Case, conventions: Conventions) -> bool {
    let Ok(args) = case.op.bind(&case.inputs, &case.attrs, conventions) else { return false };
    let is_small = args.outputs.len() < 20 && args.outputs.iter().all(|(_, sizes)| shape::len(sizes) <= 100);
    let Some(Ok(mut forward)) = is_small.then(|| (case.op.plan)(args.clone())) else { return false };
    if forward.steps() > 2000 {
        return false;
    }
    check_steps(&mut *forward);
    if conventions == Conventions::default() {
        assert_eq!(lowered(&args), forward.run().unwrap());
    }
    if let Ok(mut backward) = crate::backward(&args) {
        check_steps(&mut *backward);
    }
    true
}

/// The results by way of the op's primitives.
fn lowered(args: &Args) -> Vec<Tensor> {
    let operands: Vec<Operand> = args.inputs.iter().map(Operand::from).collect();
    let types: Vec<TensorType> = args.outputs.iter().map(|(dtype, sizes)| TensorType::new(*dtype, sizes)).collect();
    let signature = Signature { op: args.op, operands: &operands, attrs: args.attrs.clone(), declared: &[] };
    let mut eager = Eager::default();
    let results = signature.emit(&mut eager, &types, &mut NoBodies, args.conventions).unwrap();
    results.into_iter().map(|result| eager.values[result.0].clone()).collect()
}

/// Runs `check`, and names the case if it panics.
fn naming<T>(case: &Case, check: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| panic!("in {case:?}"))
}

/// How many variations each op gets. Set `STEPFOLD_ROUNDS` for a longer search.
fn rounds(usual: usize) -> usize {
    std::env::var("STEPFOLD_ROUNDS").ok().and_then(|rounds| rounds.parse().ok()).unwrap_or(usual)
}

#[test]
fn every_op_has_its_own_name_a_sentence_of_help_and_an_example_with_steps() {
    let mut names = BTreeSet::new();
    for op in crate::all() {
        assert!(names.insert(op.name) && op.doc.ends_with('.'), "{}", op.name);
        let example = Case::example(op);
        assert!(
            op.prepare(&example.inputs, &example.attrs, Conventions::default()).unwrap().steps() > 0,
            "{example:?}"
        );
    }
}

#[test]
fn the_last_step_equals_the_result_in_every_order() {
    let (mut dice, mut valid) = (Dice::new(1), 0);
    for op in crate::all() {
        for order in ORDERS.into_iter().cycle().take(rounds(ORDERS.len())) {
            let nan_in_max = dice.pick(&[NanInMax::Spreads, NanInMax::Ignored]);
            let conventions =
                Conventions { order, nan_in_max, flush_to_zero: dice.below(2) == 0, ..Conventions::default() };
            let (example, varied) = (Case::example(op), dice.vary(Case::example(op)));
            let is_new = conventions.only(op.switches).order == order;
            assert!(!is_new || naming(&example, || walk(&example, conventions)), "{example:?}");
            valid += usize::from(naming(&varied, || walk(&varied, conventions)));
        }
    }
    assert!(valid > 4 * crate::all().count(), "only {valid} variations were valid");
}

#[test]
fn no_arguments_make_an_op_panic() {
    let (mut dice, mut verdicts) = (Dice::new(2), [0, 0]);
    for op in crate::all() {
        for round in 0..rounds(if op.function.is_some() { 4 } else { 30 }) {
            let start = if round % 2 == 0 { Case::example(op) } else { dice.vary(Case::example(op)) };
            let case = (0..=round % 3).fold(start, |case, _| dice.spoil(case));
            verdicts[usize::from(naming(&case, || walk(&case, Conventions::default())))] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 300), "refused and accepted: {verdicts:?}");
}

/// What inference is told of a tensor, with some of it forgotten.
fn blurred(x: &Tensor, dice: &mut Dice) -> Operand {
    let dims = x.shape().iter().map(|&size| (dice.below(2) == 0).then_some(size)).collect();
    let partial = x.ints().into_iter().map(|value| (dice.below(2) == 0).then_some(value)).collect();
    match dice.below(6) {
        0 => TensorType::unranked(x.dtype()).into(),
        1 => TensorType::ranked(x.dtype(), dims).into(),
        2 => Operand { partial: x.dtype().is_integer().then_some(partial), ..x.ty().into() },
        _ => x.into(),
    }
}

#[test]
fn what_is_inferred_from_less_agrees_with_the_result() {
    let mut dice = Dice::new(3);
    for op in crate::all() {
        for round in 0..rounds(20) {
            let varied = dice.vary(Case::example(op));
            let case = if round % 2 == 0 { varied } else { dice.spoil(varied) };
            let operands: Vec<Operand> = case.inputs.iter().map(|x| blurred(x, &mut dice)).collect();
            let inferred = naming(&case, || op.infer(&operands, &case.attrs));
            let Ok(args) = op.bind(&case.inputs, &case.attrs, Conventions::default()) else { continue };
            let inferred = inferred.unwrap_or_else(|error| panic!("{case:?} as {operands:?}: {error}"));
            let agrees =
                |(ty, (dtype, sizes)): (&TensorType, &(_, Vec<_>))| ty.merge(&TensorType::new(*dtype, sizes)).is_some();
            assert!(inferred.iter().zip(&args.outputs).all(agrees), "{case:?} as {operands:?}: {inferred:?}");
        }
    }
}
