//! Comparing sums of products as polynomials modulo a power of two. A SAT solver cannot regroup a 64-bit product.

use std::collections::BTreeMap;

use super::words::{Formula, Word, WordPool, low_mask};
use crate::ssa::meaning::Primitive::*;

/// The coefficient of each product of words that are not looked into.
type Polynomial = BTreeMap<Vec<Word>, u64>;

const MOST_TERMS: usize = 64;
const MOST_STEPS: usize = 400;

impl WordPool {
    /// The truth that two words differ in their low `bits`.
    pub fn differ(&mut self, a: Word, b: Word, bits: u32) -> Word {
        let ((inner_a, how_a), (inner_b, how_b)) = (self.unextended(a), self.unextended(b));
        let deciding = if how_a == how_b { bits.min(how_a.0) } else { bits };
        let sides = if how_a == how_b { [inner_a, inner_b] } else { [a, b] };
        let [p, q] = sides.map(|side| self.polynomial(side, low_mask(deciding), &mut { MOST_STEPS }));
        if p.is_some() && p == q {
            return Word::ZERO;
        }
        let changed = self.apply(Xor, &[a, b]);
        let changed = self.extend(changed, bits, false);
        self.nonzero(changed)
    }

    /// The word that this one extends, with the width and whether the sign is copied.
    fn unextended(&self, word: Word) -> (Word, (u32, bool)) {
        let Formula::Apply(primitive, [p, q, ..]) = self.formulas[word.0] else { return (word, (64, false)) };
        match (primitive, self.formulas[p.0], self.known(q)) {
            (And, _, Some(mask)) if mask == low_mask(mask.count_ones()) => (p, (mask.count_ones(), false)),
            (ShiftRightSigned, Formula::Apply(ShiftLeft, [inner, by, ..]), Some(spare @ ..64)) if by == q => {
                (inner, (64 - spare as u32, true))
            }
            _ => (word, (64, false)),
        }
    }

    fn polynomial(&mut self, word: Word, mask: u64, steps: &mut usize) -> Option<Polynomial> {
        *steps = steps.checked_sub(1)?;
        let (inner, (kept, _)) = self.unextended(word);
        if inner != word && mask & !low_mask(kept) == 0 {
            return self.polynomial(inner, mask, steps);
        }
        let number = |n: u64| sum([(Vec::new(), n)], mask);
        let atom = |word| sum([(vec![word], 1)], mask);
        let (primitive, p, q) = match self.formulas[word.0] {
            Formula::Constant(value) => return number(value),
            Formula::Apply(primitive @ (Add | Sub | Mul | ShiftLeft | Xor), [p, q, ..]) => (primitive, p, q),
            _ => return atom(word),
        };
        let left = self.polynomial(p, mask, steps)?;
        let right = match primitive {
            ShiftLeft => match (self.apply(ShiftLeft, &[Word::ONE, q]), self.known(q)) {
                (_, Some(count)) => number(1u64.unbounded_shl(count.min(64) as u32)),
                (power, None) => atom(power),
            },
            _ => self.polynomial(q, mask, steps),
        }?;
        let negated = |terms: Polynomial| terms.into_iter().map(|(factors, n)| (factors, n.wrapping_neg()));
        match primitive {
            Add => sum(left.into_iter().chain(right), mask),
            Sub => sum(left.into_iter().chain(negated(right)), mask),
            Xor if left.is_empty() || right.is_empty() => sum(left.into_iter().chain(right), mask),
            Xor if right == number(u64::MAX)? => sum(right.into_iter().chain(negated(left)), mask),
            Xor => atom(word),
            _ => sum(left.iter().flat_map(|a| right.iter().map(move |b| product(a, b))), mask),
        }
    }
}

fn product((a, m): (&Vec<Word>, &u64), (b, n): (&Vec<Word>, &u64)) -> (Vec<Word>, u64) {
    let mut factors = [&a[..], &b[..]].concat();
    factors.sort_unstable();
    (factors, m.wrapping_mul(*n))
}

fn sum(terms: impl IntoIterator<Item = (Vec<Word>, u64)>, mask: u64) -> Option<Polynomial> {
    let mut total = Polynomial::new();
    for (factors, coefficient) in terms {
        let entry = total.entry(factors).or_default();
        *entry = entry.wrapping_add(coefficient) & mask;
    }
    total.retain(|_, coefficient| *coefficient != 0);
    (total.len() <= MOST_TERMS).then_some(total)
}
