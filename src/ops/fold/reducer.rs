//! The arithmetic of a fold: where it starts, how two partial results join, and how it ends.

use std::cmp::Ordering;

use super::{Order, Schedule};
use crate::{Conventions, NanInArgMax, NanInMax, OpResult, Settle, Tie};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::DTypes;
use stepfold_tensor::{Complex, DType, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReduceKind {
    Sum,
    Prod,
    Mean,
    /// The square root of the sum of squares.
    Norm,
    Min,
    Max,
    All,
    Any,
    ArgMin,
    ArgMax,
}

impl ReduceKind {
    pub fn name(self) -> &'static str {
        ["sum", "product", "mean", "norm", "min", "max", "all", "any", "argmin", "argmax"][self as usize]
    }

    pub fn adds(self) -> bool {
        matches!(self, ReduceKind::Sum | ReduceKind::Mean | ReduceKind::Norm)
    }

    pub fn is_arithmetic(self) -> bool {
        self.adds() || self == ReduceKind::Prod
    }

    pub fn seeks_index(self) -> bool {
        matches!(self, ReduceKind::ArgMin | ReduceKind::ArgMax)
    }

    /// How a better value compares with a worse one.
    pub(super) fn better(self) -> Ordering {
        if matches!(self, ReduceKind::Min | ReduceKind::ArgMin | ReduceKind::All) {
            Ordering::Less
        } else {
            Ordering::Greater
        }
    }
}

/// The result of some of the terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partial {
    pub value: Scalar,
    /// What rounding has cost so far, under [`Order::Compensated`].
    pub lost: Complex,
    /// The position of the term that `value` is, when an index is sought.
    pub position: usize,
    pub terms: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Reducer {
    pub kind: ReduceKind,
    pub input: DType,
    /// The dtype of each term. A product of two inputs may be wider than they are.
    pub term: DType,
    pub accumulator: DType,
    pub start: Scalar,
    /// The result of no terms, where it does not follow from `start`.
    pub if_empty: Option<Scalar>,
    pub conventions: Conventions,
}

impl Reducer {
    /// Accumulates short floats in float32, and the mean of integers in 64 bits.
    pub fn new(kind: ReduceKind, input: DType, conventions: Conventions) -> OpResult<Reducer> {
        let accumulator = match input {
            _ if input.is_short_float() && kind.is_arithmetic() => DType::Float32,
            _ if kind == ReduceKind::Mean && input.is_unsigned() => DType::UInt64,
            _ if kind == ReduceKind::Mean && input.is_integer() => DType::Int64,
            _ => input,
        };
        Reducer::accumulating_in(accumulator, kind, input, conventions)
    }

    /// Accumulates in `usual`, unless the conventions name another dtype.
    pub fn accumulating_in(
        usual: DType,
        kind: ReduceKind,
        input: DType,
        conventions: Conventions,
    ) -> OpResult<Reducer> {
        let accumulator = conventions.accumulator.filter(|_| kind.is_arithmetic()).unwrap_or(usual);
        if !Reducer::can_accumulate(input, accumulator) {
            let message =
                format!("{input} values cannot accumulate in {accumulator}. Choose a dtype of the same kind.");
            return Err(Diagnostic::new(message).into());
        }
        let (least, greatest) = Scalar::range(accumulator);
        let start = match kind {
            ReduceKind::Sum | ReduceKind::Mean | ReduceKind::Norm => Scalar::zero(accumulator),
            ReduceKind::Prod => Scalar::one(accumulator),
            ReduceKind::Min | ReduceKind::ArgMin | ReduceKind::All => greatest,
            ReduceKind::Max | ReduceKind::ArgMax | ReduceKind::Any => least,
        };
        Ok(Reducer { kind, input, term: input, accumulator, start, if_empty: None, conventions })
    }

    /// Whether the two are both integers, both floats, both complex or both bool.
    pub fn can_accumulate(input: DType, accumulator: DType) -> bool {
        let sort = |dtype: DType| (dtype.is_integer(), dtype.is_float(), dtype.is_complex());
        sort(input) == sort(accumulator) && (DTypes::WITH_ZERO.contains(accumulator) || input == accumulator)
    }

    /// Takes the terms first to last however many they are, unless the conventions name an order.
    pub(crate) fn in_sequence(mut self) -> Reducer {
        if self.conventions.order == Order::Default {
            self.conventions.order = Order::Sequential;
        }
        self
    }

    pub fn schedule(&self, terms: usize) -> Schedule {
        Schedule::new(self.conventions.order, terms, self.rounds())
    }

    pub fn rounds(&self) -> bool {
        self.kind.is_arithmetic() && self.accumulator.is_inexact()
    }

    pub(super) fn compensates(&self) -> bool {
        self.conventions.order == Order::Compensated && self.kind.adds() && self.rounds()
    }

    pub fn fresh(&self) -> Partial {
        Partial { value: self.start, lost: Complex::ZERO, position: 0, terms: 0 }
    }

    /// One term as a partial result.
    pub(crate) fn lift(&self, term: Scalar, position: usize) -> Partial {
        let mut value = self.settle(self.conventions.settle(term, self.term));
        if self.kind == ReduceKind::Norm {
            value = self.settle(square(value));
        }
        Partial { value, lost: Complex::ZERO, position, terms: 1 }
    }

    pub fn join(&self, a: &Partial, b: &Partial) -> Partial {
        let mut joined = Partial { terms: a.terms + b.terms, ..*a };
        if self.kind.is_arithmetic() {
            joined.value = self.settle(self.unrounded(a.value, b.value));
            if self.compensates() && joined.value.is_finite() {
                let lost = self.settle(Scalar::Complex(lost_in_sum(a.value, b.value, joined.value)));
                joined.lost = self.settle(Scalar::Complex(a.lost + lost.as_complex())).as_complex();
            }
        } else if self.displaces(b, a) {
            (joined.value, joined.position) = (b.value, b.position);
        }
        joined
    }

    /// The sum or product at the widest precision. That is exact for integers whose product fits 127 bits.
    pub(super) fn unrounded(&self, a: Scalar, b: Scalar) -> Scalar {
        match (a, b, self.kind.adds()) {
            (Scalar::Float(a), Scalar::Float(b), adds) => Scalar::Float(if adds { a + b } else { a * b }),
            (Scalar::Int(a), Scalar::Int(b), adds) => Scalar::Int(if adds { a + b } else { a.wrapping_mul(b) }),
            (a, b, true) => Scalar::Complex(a.as_complex() + b.as_complex()),
            (a, b, false) => Scalar::Complex(a.as_complex() * b.as_complex()),
        }
    }

    /// Whether `challenger` takes the place of `holder` as the least or the greatest. No order of terms changes who
    /// wins in the end: 0 is greater than -0 as a maximum, and a tie goes by position.
    pub(crate) fn displaces(&self, challenger: &Partial, holder: &Partial) -> bool {
        let (new, old) = (challenger.value, holder.value);
        if !self.kind.seeks_index() {
            return match new.compare(old) {
                None => new.is_nan() && self.conventions.nan_in_max == NanInMax::Spreads,
                Some(Ordering::Equal) => new.as_f64().total_cmp(&old.as_f64()) == self.kind.better(),
                Some(ordering) => ordering == self.kind.better(),
            };
        }
        match new.compare(old) {
            _ if challenger.terms == 0 || holder.terms == 0 => holder.terms == 0,
            None if new.is_nan() != old.is_nan() => {
                new.is_nan() == (self.conventions.nan_in_argmax == NanInArgMax::Wins)
            }
            None | Some(Ordering::Equal) => {
                (challenger.position < holder.position) == (self.conventions.tie == Tie::First)
            }
            Some(ordering) => ordering == self.kind.better(),
        }
    }

    /// Whether a step is needed after the last term has joined.
    pub(crate) fn has_ending(&self) -> bool {
        matches!(self.kind, ReduceKind::Mean | ReduceKind::Norm) || self.compensates()
    }

    /// The accumulated value, with any compensation added back.
    pub(super) fn total(&self, all: &Partial) -> Scalar {
        if self.compensates() { self.settle(Scalar::Complex(all.value.as_complex() + all.lost)) } else { all.value }
    }

    /// The result of the terms in `all`: an index, or a value of the input's dtype.
    pub fn finish(&self, all: &Partial) -> Scalar {
        if let (0, Some(result)) = (all.terms, self.if_empty) {
            return result;
        }
        let result = match (self.kind, self.total(all)) {
            (ReduceKind::ArgMin | ReduceKind::ArgMax, _) => return Scalar::Int(all.position as i128),
            (ReduceKind::Mean, Scalar::Int(total)) => Scalar::Int(total.checked_div(all.terms as i128).unwrap_or(0)),
            (ReduceKind::Mean, total) => Scalar::Complex(total.as_complex() / all.terms as f64),
            (ReduceKind::Norm, total) => Scalar::Float(libm::sqrt(total.as_f64())),
            (_, total) => total,
        };
        self.conventions.settle(self.settle(result), self.input)
    }

    fn settle(&self, value: Scalar) -> Scalar {
        self.conventions.settle(value, self.accumulator)
    }
}

/// The squared magnitude, unrounded.
pub(super) fn square(value: Scalar) -> Scalar {
    match value {
        Scalar::Int(n) => Scalar::Int(n.wrapping_mul(n)),
        _ => Scalar::Float(value.as_complex().norm_sqr()),
    }
}

/// By how much the exact `a + b` exceeds its rounded `sum`.
pub(super) fn lost_in_sum(a: Scalar, b: Scalar, sum: Scalar) -> Complex {
    let part = |a: f64, b: f64, sum: f64| if a.abs() >= b.abs() { (a - sum) + b } else { (b - sum) + a };
    let (a, b, sum) = (a.as_complex(), b.as_complex(), sum.as_complex());
    Complex::new(part(a.re, b.re, sum.re), part(a.im, b.im, sum.im))
}
