//! The sentences and formulas of a fold.

use std::cmp::Ordering;

use super::reducer::{lost_in_sum, square};
use super::{Partial, ReduceKind, Reducer};
use crate::{Event, Settle, Step};
use stepfold_base::diagnostic::counted;
use stepfold_tensor::{Complex, Scalar};

impl Reducer {
    /// What the accumulator is called.
    pub fn noun(&self) -> &'static str {
        match self.kind {
            ReduceKind::Sum | ReduceKind::Mean => "sum",
            ReduceKind::Prod => "product",
            ReduceKind::Norm => "sum of squares",
            ReduceKind::Min | ReduceKind::ArgMin => "minimum",
            ReduceKind::Max | ReduceKind::ArgMax => "maximum",
            ReduceKind::All | ReduceKind::Any => "answer",
        }
    }

    pub fn show(&self, value: Scalar) -> String {
        value.show(self.accumulator)
    }

    /// What an accumulator displays.
    pub(crate) fn show_partial(&self, partial: &Partial) -> String {
        match (self.kind.seeks_index(), partial.terms) {
            (true, 0) => "none yet".to_owned(),
            (true, _) => format!("{} at {}", self.show(partial.value), partial.position),
            (false, _) => self.show(partial.value),
        }
    }

    /// The starting value, and why it is that.
    pub(crate) fn tell_start(&self) -> String {
        let reason = match self.kind {
            ReduceKind::ArgMin | ReduceKind::ArgMax => {
                return format!("The first element is the {} until one beats it.", self.noun());
            }
            ReduceKind::Sum | ReduceKind::Mean | ReduceKind::Norm => "since adding 0 changes nothing".to_owned(),
            ReduceKind::Prod => "since multiplying by 1 changes nothing".to_owned(),
            ReduceKind::All => "and one false element makes it false".to_owned(),
            ReduceKind::Any => "and one true element makes it true".to_owned(),
            ReduceKind::Min | ReduceKind::Max => {
                let end = if self.kind == ReduceKind::Min { "highest" } else { "lowest" };
                let finite = if self.accumulator.is_float() && self.start.is_finite() { " finite" } else { "" };
                format!("the {end}{finite} {}", self.accumulator)
            }
        };
        let kept_in = if self.accumulator == self.input {
            String::new()
        } else {
            format!(" is kept in {} and", self.accumulator)
        };
        format!("The {}{kept_in} starts at {}, {reason}.", self.noun(), self.show(self.start))
    }

    /// Tells how the term `name`, lifted to `new`, joins `old` in the accumulator `holder`.
    pub(crate) fn tell_read(
        &self,
        step: &mut Step,
        name: &str,
        term: Scalar,
        holder: &str,
        old: &Partial,
        new: &Partial,
    ) {
        let mut subject = format!("{name} is {}", term.show(self.term));
        if self.kind == ReduceKind::Norm {
            subject += &format!(", whose square is {}", self.show(new.value));
        }
        self.tell_join(step, &subject, holder, old, new);
        let (given, stored) = (term.to(self.term), self.conventions.settle(term, self.term));
        let exact = if self.kind == ReduceKind::Norm { square(stored) } else { stored };
        if !stored.identical(given) {
            step.note(Event::Flushed, &format!("{name} is subnormal, so it counts as 0."));
        } else if self.overflowed(exact, new.value) {
            let what = if self.kind == ReduceKind::Norm { "The square" } else { name };
            step.note(Event::Overflow, &format!("{what} does not fit {}.", self.accumulator));
        }
    }

    /// Tells how `new`, which `subject` introduces, joins `old` in the accumulator `holder`.
    pub(crate) fn tell_join(&self, step: &mut Step, subject: &str, holder: &str, old: &Partial, new: &Partial) {
        let joined = self.join(old, new);
        let (before, after) = (self.show(old.value), self.show(joined.value));
        step.formula = self.formula(old, new);
        if self.kind.seeks_index() {
            return self.tell_contest(step, subject, holder, old, new);
        }
        let outcome = if joined.value.identical(old.value) { "stays" } else { "becomes" };
        let outcome = format!("so {holder} {outcome} {after}.");
        if !matches!(self.kind, ReduceKind::Min | ReduceKind::Max) {
            step.say(&format!("{subject}, {outcome}"));
            return self.tell_surprises(step, old.value, new.value, joined.value);
        }
        match new.value.compare(old.value) {
            None if old.value.is_nan() => {
                step.note(Event::Nan, &format!("{subject}, but nothing replaces a NaN, {outcome}"))
            }
            None if joined.value.is_nan() => step.note(Event::Nan, &format!("{subject}, and a NaN spreads, {outcome}")),
            None => step.note(Event::Nan, &format!("{subject}, which is passed over, {outcome}")),
            Some(Ordering::Equal) if old.terms > 0 => {
                step.note(Event::Tie, &format!("{subject}, a tie with {before}, {outcome}"))
            }
            Some(ordering) => step.say(&format!("{subject}, {} {before}, {outcome}", comparison(ordering))),
        }
    }

    /// Such as `max(7, 8) = 8`.
    pub fn formula(&self, old: &Partial, new: &Partial) -> String {
        let [before, term, after] = [old, new, &self.join(old, new)].map(|partial| self.show(partial.value));
        match self.kind {
            ReduceKind::Sum | ReduceKind::Mean | ReduceKind::Norm => format!("{before} + {} = {after}", operand(&term)),
            ReduceKind::Prod => format!("{} × {} = {after}", operand(&before), operand(&term)),
            ReduceKind::All => format!("{before} and {term} = {after}"),
            ReduceKind::Any => format!("{before} or {term} = {after}"),
            ReduceKind::ArgMin | ReduceKind::ArgMax if old.terms == 0 => format!("{term} at index {}", new.position),
            ReduceKind::Min | ReduceKind::ArgMin => format!("min({before}, {term}) = {after}"),
            ReduceKind::Max | ReduceKind::ArgMax => format!("max({before}, {term}) = {after}"),
        }
    }

    fn tell_contest(&self, step: &mut Step, subject: &str, holder: &str, old: &Partial, new: &Partial) {
        let wins = self.displaces(new, old);
        let outcome = if wins {
            format!("so the index becomes {}.", new.position)
        } else {
            format!("so the index stays {}.", old.position)
        };
        let before = self.show(old.value);
        match new.value.compare(old.value) {
            _ if old.terms == 0 => {
                step.say(&format!("{subject}. It comes first, so {holder} starts there, at index {}.", new.position))
            }
            None if new.value.is_nan() != old.value.is_nan() => {
                let rule = if wins == new.value.is_nan() { "a NaN beats any number" } else { "any number beats a NaN" };
                step.note(Event::Nan, &format!("{subject}, and {rule}, {outcome}"));
            }
            None | Some(Ordering::Equal) => {
                let side = if wins == (new.position < old.position) { "first" } else { "last" };
                let tie = format!("{subject}, a tie with the {before} at index {}.", old.position);
                step.note(Event::Tie, &format!("{tie} The {side} of equals wins, {outcome}"));
            }
            Some(ordering) => step.say(&format!("{subject}, {} {before}, {outcome}", comparison(ordering))),
        }
    }

    /// Explains a sum or a product that is not the one from school.
    fn tell_surprises(&self, step: &mut Step, a: Scalar, b: Scalar, result: Scalar) {
        if !self.kind.is_arithmetic() {
            return;
        }
        let (wide, dtype) = (self.unrounded(a, b), self.accumulator);
        if a.is_nan() || b.is_nan() {
            step.note(Event::Nan, "Any arithmetic with a NaN gives NaN.");
        } else if result.is_nan() {
            let culprit = if self.kind.adds() { "Infinity minus infinity" } else { "Zero times infinity" };
            step.note(Event::Nan, &format!("{culprit} has no value."));
        } else if let (Some((low, high)), true) = (dtype.integer_range(), wide != result) {
            step.note(Event::Overflow, &format!("It overflows: {dtype} runs from {low} to {high}, and wraps round."));
        } else if a.is_finite() && b.is_finite() && !result.is_finite() {
            let greatest = Scalar::finite_range(dtype.real()).1.show(dtype.real());
            step.note(Event::Overflow, &format!("It overflows: the largest finite {} is {greatest}.", dtype.real()));
        } else if !wide.to(dtype).identical(result) {
            step.note(Event::Flushed, "The result is subnormal, so it is flushed to 0.");
        } else if self.did_round(a, b, result) {
            step.note(
                Event::Rounded,
                &format!(
                    "The exact {} is rounded to the nearest {dtype}.",
                    if self.kind.adds() { "sum" } else { "product" }
                ),
            );
        }
    }

    /// Whether finite `a` and `b` have an exact sum or product other than the finite `result`.
    pub(crate) fn did_round(&self, a: Scalar, b: Scalar, result: Scalar) -> bool {
        match (a, b) {
            _ if !self.rounds() || !result.is_finite() => false,
            _ if self.kind.adds() => lost_in_sum(a, b, result) != Complex::ZERO,
            (Scalar::Float(a), Scalar::Float(b)) => {
                libm::fma(a, b, -result.as_f64()) != 0.0 || (result.as_f64() == 0.0 && a != 0.0 && b != 0.0)
            }
            _ => self.unrounded(a, b) != result,
        }
    }

    /// Whether squaring a finite term, or putting it in the accumulator's dtype, rounds it.
    pub(crate) fn lift_rounds(&self, term: Scalar) -> bool {
        let lifted = self.lift(term, 0).value;
        match (self.kind, term) {
            _ if !self.rounds() || !term.is_finite() => false,
            (ReduceKind::Norm, Scalar::Float(x)) => libm::fma(x, x, -lifted.as_f64()) != 0.0,
            (ReduceKind::Norm, _) => square(term).as_f64() != lifted.as_f64(),
            _ => term != lifted,
        }
    }

    fn overflowed(&self, exact: Scalar, stored: Scalar) -> bool {
        if self.accumulator.is_integer() { exact != stored } else { exact.is_finite() && !stored.is_finite() }
    }

    /// Tells what remains to do once every term has joined.
    pub(crate) fn tell_ending(&self, step: &mut Step, all: &Partial) {
        let total = self.total(all);
        let (shown, result) = (self.show(total), self.finish(all).show(self.input));
        if self.compensates() {
            let (sum, lost) = (self.show(all.value), self.show(Scalar::Complex(all.lost).to(self.accumulator)));
            step.formula = format!("{sum} + {} = {shown}", operand(&lost));
            step.say(&format!("Rounding lost {lost} on the way. Adding it back gives {shown}."));
        }
        if self.kind == ReduceKind::Mean {
            step.formula = format!("{} ÷ {} = {result}", operand(&shown), all.terms);
            step.say(&format!(
                "The sum {shown} is divided among {}, which gives {result}.",
                counted(all.terms, "element")
            ));
            if self.input.is_integer() && total.as_int().checked_rem(all.terms as i128) != Some(0) {
                step.note(Event::Rounded, "A mean of integers is an integer: the fraction is cut off, towards zero.");
            }
        } else if self.kind == ReduceKind::Norm {
            step.formula = format!("√{} = {result}", operand(&shown));
            if total.as_f64() < 0.0 {
                step.note(
                    Event::Overflow,
                    &format!("The sum wrapped round to {shown}, which has no square root, so it gives 0."),
                );
            } else {
                let whole = if self.input.is_integer() { ", cut to a whole number," } else { "" };
                step.say(&format!("The square root of {shown}{whole} is {result}."));
            }
        }
    }

    /// Tells what storing the accumulator in the result's dtype changes, if anything.
    pub(crate) fn tell_narrowing(&self, step: &mut Step, all: &Partial) {
        let (total, result) = (self.total(all), self.finish(all));
        if matches!(self.kind, ReduceKind::Sum | ReduceKind::Prod) && !total.identical(result) {
            let event = if self.overflowed(total, result) { Event::Overflow } else { Event::Rounded };
            step.note(event, &format!("Stored as {}, it becomes {}.", self.input, result.show(self.input)));
        }
    }

    /// Why no terms at all give what they give.
    pub(super) fn tell_empty(&self, result_name: &str) -> String {
        let result = self.finish(&self.fresh()).show(self.input);
        match self.kind {
            _ if self.if_empty.is_some() => format!("This op fills the gap, so {result_name} is {result}."),
            ReduceKind::Mean => format!("The mean is 0 ÷ 0, so {result_name} is {result}."),
            _ => format!("The {} keeps its starting value, so {result_name} is {result}.", self.noun()),
        }
    }
}

/// Brackets a negative or complex number, so that it can stand beside an operator.
pub fn operand(shown: &str) -> String {
    if shown.starts_with('-') || shown.ends_with('j') { format!("({shown})") } else { shown.to_owned() }
}

fn comparison(ordering: Ordering) -> &'static str {
    match ordering {
        Ordering::Less => "less than",
        Ordering::Equal => "the same as",
        Ordering::Greater => "more than",
    }
}
