//! Many reads of a fold at once, in the machine's own arithmetic. The registers end as if each were taken alone.

use super::{Partial, ReduceKind, Reducer};
use stepfold_tensor::{DType, Scalar};

/// The most terms in one batch.
pub const BATCH: usize = 1024;

impl Reducer {
    /// Whether [`Reducer::absorb`] can take terms into this many registers.
    pub(super) fn batches(&self, registers: usize) -> bool {
        let is_native = match self.kind {
            ReduceKind::Sum | ReduceKind::Mean | ReduceKind::Prod => !self.accumulator.is_short_float(),
            ReduceKind::Norm => false,
            _ => registers == 1,
        };
        is_native && !self.accumulator.is_complex() && !self.conventions.flush_to_zero && !self.compensates()
    }

    /// Takes the terms from position `first` on, given as [`Scalar::word`]s. The registers take them in turn, by position.
    pub(super) fn absorb(&self, registers: &mut [Partial], first: usize, words: &[u64]) {
        let lanes = registers.len();
        if !self.kind.is_arithmetic() {
            let terms = registers[0].terms + words.len();
            for at in self.contenders(words).into_iter().flatten() {
                let term = self.lift(Scalar::from_word(words[at], self.term), first + at);
                registers[0] = self.join(&registers[0], &term);
            }
            return registers[0].terms = terms;
        }
        for offset in 0..lanes.min(words.len()) {
            let register = &mut registers[(first + offset) % lanes];
            let own = words[offset..].iter().copied().step_by(lanes);
            register.terms += own.len();
            register.value = self.accumulate(register.value, own);
        }
    }

    fn accumulate(&self, so_far: Scalar, words: impl Iterator<Item = u64>) -> Scalar {
        let (single, double) = (|word| f64::from_bits(word) as f32, f64::from_bits);
        let start = so_far.word();
        let word = match (self.accumulator, self.kind.adds()) {
            (DType::Float32, true) => f64::from(words.map(single).fold(single(start), |a, b| a + b)).to_bits(),
            (DType::Float32, false) => f64::from(words.map(single).fold(single(start), |a, b| a * b)).to_bits(),
            (DType::Float64, true) => words.map(double).fold(double(start), |a, b| a + b).to_bits(),
            (DType::Float64, false) => words.map(double).fold(double(start), |a, b| a * b).to_bits(),
            (_, true) => words.fold(start, u64::wrapping_add),
            (_, false) => words.fold(start, u64::wrapping_mul),
        };
        Scalar::from_word(word, self.accumulator)
    }

    /// The only terms that can win, whatever the conventions: the first and the last of the best, and of the NaNs.
    fn contenders(&self, words: &[u64]) -> [Option<usize>; 4] {
        let (is_float, flip) = (self.term.is_float(), if self.kind.better().is_lt() { !0 } else { 0 });
        let sign = if self.term.is_unsigned() { i64::MIN } else { 0 };
        // Adding 0 makes the two zeros tie, as they do when an index is sought. Adding -0 changes nothing.
        let zero = if self.kind.seeks_index() { 0.0 } else { -0.0 };
        let (mut best, [mut first, mut last, mut first_nan, mut last_nan]) = (i64::MIN, [None; 4]);
        for (at, &word) in words.iter().enumerate() {
            let float = f64::from_bits(word);
            if is_float && float.is_nan() {
                (first_nan, last_nan) = (first_nan.or(Some(at)), Some(at));
                continue;
            }
            let rank = flip ^ if is_float { ascending(float + zero) } else { word as i64 ^ sign };
            if rank >= best {
                first = first.filter(|_| rank == best).or(Some(at));
                (best, last) = (rank, Some(at));
            }
        }
        [first, last, first_nan, last_nan]
    }
}

/// Integers in the order of the floats, with -0 below 0.
fn ascending(x: f64) -> i64 {
    let bits = x.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

#[cfg(test)]
mod tests {
    use super::super::replay::execute;
    use crate::testing::ORDERS;
    use crate::{Attrs, Conventions, NanInArgMax, NanInMax, Tie};
    use stepfold_base::random::Random;
    use stepfold_tensor::{DType, Scalar, Tensor};

    /// Few values and so many ties, or any bits at all, or floats near 1 whose sums and products round.
    fn tensor(random: &mut Random, dtype: DType, sizes: &[usize]) -> Tensor {
        let few = [0; 3].map(|_| random.pick(&[0.0, -0.0, 1.0, -1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]));
        let style = random.below(3);
        let element = |_| match style {
            0 => Scalar::Float(random.pick(&few)),
            1 => Scalar::from_bits(u128::from(random.bits() | 1), dtype),
            _ => Scalar::Float(0.95 + random.unit() / 10.0),
        };
        Tensor::from_fn(dtype, sizes, element).unwrap()
    }

    #[test]
    fn batches_leave_the_registers_that_single_reads_do() {
        let (mut random, mut compared) = (Random::new(5), 0);
        for _ in 0..3000 {
            let (dtype, length) = (random.pick(&DType::ALL), random.pick(&[17, 17, 70, 70, 70, 300, 300, 4200]));
            let conventions = Conventions {
                order: random.pick(&ORDERS),
                accumulator: Some(random.pick(&DType::ALL)).filter(|_| random.below(3) == 0),
                nan_in_max: random.pick(&[NanInMax::Spreads, NanInMax::Ignored]),
                nan_in_argmax: random.pick(&[NanInArgMax::Loses, NanInArgMax::Wins]),
                tie: random.pick(&[Tie::First, Tie::Last]),
                flush_to_zero: random.below(8) == 0,
            };
            let op = random.pick(&["Sum", "Mean", "Prod", "Min", "Max", "ArgMin", "ArgMax", "All", "Any", "MatMul"]);
            let other = match op {
                "MatMul" => tensor(&mut random, dtype, &[length, 1]),
                _ => Tensor::scalar(DType::Int32, Scalar::Int(0)),
            };
            let sizes = if op == "MatMul" { [2, length] } else { [length, 2] };
            let inputs = [tensor(&mut random, dtype, &sizes), other];
            let Ok(computation) = crate::find(op).unwrap().prepare(&inputs, &Attrs::new(), conventions) else {
                continue;
            };
            let fold = computation.as_fold().unwrap();
            let (turn, lane) = (fold.timeline.of_cell(1), fold.groups.lane(1));
            let (end, mut single) = (turn.schedule.length(), fold.fresh_registers(turn));
            let (mut batched, cut) = (single.clone(), random.below(end as usize) as u64);
            for span in [0..cut, cut..end] {
                fold.advance(turn, &lane, &mut batched, span.clone());
                span.for_each(|at| execute(&fold.reducer, &lane, turn.schedule.instruction(at), &mut single));
                assert_eq!(format!("{batched:?}"), format!("{single:?}"), "{op} of {dtype}, {conventions:?}");
            }
            compared += 1;
        }
        assert!(compared > 1000, "{compared}");
    }
}
