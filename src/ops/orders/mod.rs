//! One result cell under every order, side by side, against its exact value.

mod exact;
mod truth;

pub use stepfold_base::orders::{Comparison, Outcome, Rounding, TreeNode};

pub(crate) use exact::Exact;

use self::truth::Truth;
use super::fold::{Fold, Instruction, Lane, Order, Partial, Reducer};
use super::{Cell, Computation, Conventions, Step};
use stepfold_base::budget::Progress;
use stepfold_tensor::Scalar;

/// Past this, a tree's numbers cannot be read.
const MOST_TERMS_DRAWN: usize = 32;

/// `None` when the op is not a fold, or has no such result cell, or the request was cancelled.
pub fn compare(computation: &dyn Computation, cell: usize) -> Option<Comparison> {
    let fold = computation.as_fold()?;
    let terms = fold.terms_of(cell)?;
    let truth = Truth::of(fold.reducer(), (0..terms).map(|position| fold.factors(cell, position)));
    let mut orders =
        vec![Order::Sequential, Order::Reversed, Order::Pairwise, Order::Lanes, Order::Compensated, Order::Ring];
    if fold.reducer().schedule(terms).order == Order::Blocked {
        orders.insert(0, Order::Blocked);
    }
    let mut progress = Progress::of_parts(orders.len());
    let measured = |(part, order)| {
        progress.start_part(part).ok()?;
        outcome(fold, cell, terms, order, truth.as_ref().ok())
    };
    let outcomes = orders.into_iter().enumerate().map(measured).collect::<Option<_>>()?;
    let args = computation.args();
    let exact = truth.map(|truth| truth.show(args.output_dtype()));
    Some(Comparison { cell: args.cell_name(Cell::output(0, cell)), terms, exact, outcomes })
}

fn outcome(fold: &Fold, cell: usize, terms: usize, order: Order, truth: Option<&Truth>) -> Option<Outcome> {
    let reducer = Reducer { conventions: Conventions { order, ..fold.reducer().conventions }, ..*fold.reducer() };
    let (schedule, lane) = (reducer.schedule(terms), fold.lane_of(cell));
    let mut watcher = Watcher {
        reducer,
        registers: vec![(reducer.fresh(), None); schedule.registers()],
        tree: (terms <= MOST_TERMS_DRAWN).then(Vec::new),
        first_rounding: None,
    };
    let mut progress = Progress::new(schedule.length());
    for at in 0..schedule.length() {
        progress.reach(at).ok()?;
        watcher.execute(schedule.instruction(at), at + 1, &lane, |position| fold.factors(cell, position));
    }
    let (all, root) = watcher.registers[0];
    let (result, dtype) = (reducer.finish(&all), fold.args().output_dtype());
    let ulps = truth.and_then(|truth| truth.ulps_to(result, dtype));
    let shown = result.show(dtype);
    if reducer.has_ending() || !result.identical(all.value) {
        let is_first_to_round =
            ulps.is_some_and(|ulps| ulps > 0.0) && watcher.first_rounding.is_none() && dtype.is_inexact();
        watcher.draw(|| shown.clone(), None, root.into_iter().collect(), is_first_to_round);
        if is_first_to_round {
            let mut ending = Step { formula: format!("{} → {shown}", reducer.show(all.value)), ..Step::default() };
            reducer.tell_ending(&mut ending, &all);
            let step = schedule.length() + u64::from(reducer.has_ending());
            watcher.first_rounding = Some(Rounding { step, formula: ending.formula });
        }
    }
    Some(Outcome {
        order,
        result: shown,
        ulps,
        first_rounding: watcher.first_rounding,
        tree: watcher.tree.unwrap_or_default(),
    })
}

/// Follows a schedule as the kernel does, drawing its tree and looking out for rounding.
struct Watcher {
    reducer: Reducer,
    /// Each partial result, with its node once it has one.
    registers: Vec<(Partial, Option<usize>)>,
    tree: Option<Vec<TreeNode>>,
    first_rounding: Option<Rounding>,
}

impl Watcher {
    fn execute(&mut self, instruction: Instruction, step: u64, lane: &Lane, factors: impl Fn(usize) -> Vec<Scalar>) {
        let reducer = self.reducer;
        let (into, (new, new_node)) = match instruction {
            Instruction::Read { position, into } => {
                let Some(term) = lane(position) else { return };
                let lifted = reducer.lift(term, position);
                let product_rounds = reducer.rounds()
                    && matches!(factors(position)[..], [Scalar::Float(a), Scalar::Float(b)]
                        if term.is_finite() && libm::fma(a, b, -lifted.value.as_f64()) != 0.0);
                let is_rounded = product_rounds || reducer.lift_rounds(term);
                if is_rounded {
                    self.note_rounding(step, || format!("term {position} → {}", reducer.show(lifted.value)));
                }
                (into, (lifted, self.draw(|| reducer.show(lifted.value), Some(position), Vec::new(), is_rounded)))
            }
            Instruction::Merge { from, into } => {
                (into, std::mem::replace(&mut self.registers[from], (reducer.fresh(), None)))
            }
        };
        let (old, old_node) = self.registers[into];
        let joined = reducer.join(&old, &new);
        let overflows = reducer.rounds() && old.value.is_finite() && new.value.is_finite() && !joined.value.is_finite();
        let is_rounded = overflows || reducer.did_round(old.value, new.value, joined.value);
        if is_rounded {
            self.note_rounding(step, || reducer.formula(&old, &new));
        }
        let node = match (old_node, new_node) {
            (Some(a), Some(b)) => self.draw(|| reducer.show(joined.value), None, vec![a, b], is_rounded),
            (a, b) => a.or(b),
        };
        self.registers[into] = (joined, node);
    }

    fn note_rounding(&mut self, step: u64, formula: impl FnOnce() -> String) {
        self.first_rounding.get_or_insert_with(|| Rounding { step, formula: formula() });
    }

    fn draw(
        &mut self,
        value: impl FnOnce() -> String,
        position: Option<usize>,
        children: Vec<usize>,
        is_rounded: bool,
    ) -> Option<usize> {
        let tree = self.tree.as_mut()?;
        tree.push(TreeNode { value: value(), position, children, is_rounded });
        Some(tree.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Attrs;
    use stepfold_tensor::{DType, Tensor};

    fn compared(op: &str, elements: &[f32]) -> String {
        let inputs =
            [Tensor::from_vec(&[elements.len()], elements.to_vec()).unwrap(), Tensor::int_vector(DType::Int32, &[0])];
        let prepare = |conventions| crate::find(op).unwrap().prepare(&inputs, &Attrs::new(), conventions).unwrap();
        let comparison = compare(&*prepare(Conventions::default()), 0).unwrap();
        let mut lines = vec![format!("{:?}", comparison.exact)];
        for Outcome { order, result, ulps, first_rounding, tree } in comparison.outcomes {
            let kernel = prepare(Conventions { order, ..Conventions::default() }).run().unwrap()[0].show(0);
            assert_eq!((&result, &tree.last().unwrap().value), (&kernel, &kernel), "{order:?}");
            let rounding = first_rounding.map(|first| format!(", step {}: {}", first.step, first.formula));
            lines.push(format!(
                "{order:?} {result}, {:.2} ulps{}",
                ulps.unwrap_or(f64::NAN),
                rounding.unwrap_or_default()
            ));
        }
        lines.join("\n")
    }

    #[test]
    fn order_changes_a_float_sum() {
        insta::assert_snapshot!(compared("Sum", &[16777216.0, 1.0, 1.0]), @r#"
        Ok("16777218")
        Sequential 16777216, 1.00 ulps, step 2: 16777216 + 1 = 16777216
        Reversed 16777218, 0.00 ulps
        Pairwise 16777216, 1.00 ulps, step 2: 16777216 + 1 = 16777216
        Lanes 16777216, 1.00 ulps, step 4: 16777216 + 1 = 16777216
        Compensated 16777218, 0.00 ulps, step 2: 16777216 + 1 = 16777216
        Ring 16777218, 0.00 ulps
        "#);
    }

    #[test]
    fn a_final_division_can_be_the_first_to_round() {
        let report = compared("Mean", &[1.0, 0.0, 0.0]);
        assert!(report.contains("Sequential 0.33333334, 0.33 ulps, step 4: 1 ÷ 3 = 0.33333334"), "{report}");
    }

    #[test]
    fn a_product_can_be_the_first_to_round() {
        let factor = Tensor::from_vec(&[1, 1], vec![4097f32]).unwrap();
        let product =
            crate::find("MatMul").unwrap().prepare(&[factor.clone(), factor], &Attrs::new(), Conventions::default());
        let first = compare(&*product.unwrap(), 0).unwrap().outcomes.remove(0).first_rounding.unwrap();
        assert_eq!(first.formula, "term 0 → 16785408");
    }

    #[test]
    fn an_overflow_in_one_order_has_no_ulps() {
        let report = compared("Prod", &[2f32.powi(100), 2f32.powi(100), 2f32.powi(-100)]);
        assert!(
            report.contains("Sequential inf, NaN ulps, step 2")
                && report.contains("Reversed 1.2676506e30, 0.00 ulps\n"),
            "{report}"
        );
    }
}
