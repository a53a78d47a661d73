//! Makes a goal plainer by merging the words that its premise makes equal.
//!
//! Two shifts whose counts are written differently give the solver two circuits to compare. Once the counts are shown
//! to be equal, the shifts are one formula.

use std::collections::BTreeMap;

use super::sat::{Answer, Problem};
use super::words::{Formula, Valuation, Word, WordPool, low_mask};
use crate::ssa::meaning::Primitive::{self, *};

/// What the solver may spend on one pair of words.
const CONFLICTS_PER_PAIR: u64 = 300;

impl WordPool {
    /// Whether two words are shown, at little cost, to be equal wherever `premise` holds.
    pub fn agree(&mut self, premise: Word, [a, b]: [Word; 2], budget: &mut u64) -> bool {
        let differ = self.differ(a, b, 64);
        let (goal, mut share) = (self.all(&[premise, differ]), CONFLICTS_PER_PAIR.min(*budget));
        *budget -= share;
        let answer = Problem::new(self, goal).solve(&mut share);
        *budget += share;
        matches!(answer, Answer::Impossible(_))
    }

    /// A truth that holds just where `premise` and `goal` do. `premise` holds at the `points`, which suggest the pairs.
    pub fn merged(&mut self, premise: Word, goal: Word, points: &[Vec<u64>], budget: &mut u64) -> Word {
        let samples: Vec<Valuation> = points.iter().map(|point| self.evaluate(point)).collect();
        let (mut stand_ins, mut firsts) = (Vec::<Word>::new(), BTreeMap::<Vec<u64>, Word>::new());
        for (at, is_needed) in self.cone(goal).into_iter().enumerate() {
            let mut word = match self.formulas[at] {
                Formula::Apply(primitive, operands) if is_needed => {
                    self.rebuilt(primitive, operands.map(|operand| stand_ins[operand.0]))
                }
                _ => Word(at),
            };
            let values: Vec<u64> = samples.iter().map(|sample| sample[Word(at)]).collect();
            // Truths often agree by chance, and the solver relates them well enough.
            let is_truth = matches!(self.formulas[at], Formula::Apply(..)) && values.iter().all(|&value| value <= 1);
            if is_needed && !is_truth && self.known(word).is_none() {
                let twin = match values[..] {
                    [first, ..] if values.iter().all(|&value| value == first) => self.constant(first),
                    _ => *firsts.entry(values).or_insert(word),
                };
                if twin != word && *budget > 0 && self.agree(premise, [twin, word], budget) {
                    word = twin;
                }
            }
            stand_ins.push(word);
        }
        self.all(&[premise, stand_ins[goal.0]])
    }

    /// As [`WordPool::apply`], but two sums that are compared get another chance to be one polynomial.
    fn rebuilt(&mut self, primitive: Primitive, operands: [Word; 4]) -> Word {
        let (changed, bits) = match self.formulas[operands[0].0] {
            Formula::Apply(And, [inner, mask, ..]) if let Some(mask) = self.known(mask) => {
                (inner, Some(mask.count_ones()).filter(|&bits| mask == low_mask(bits)))
            }
            _ => (operands[0], Some(64)),
        };
        match (primitive, self.formulas[changed.0], bits, operands[1]) {
            (Equal, Formula::Apply(Xor, [a, b, ..]), Some(bits), Word::ZERO)
                if self.differ(a, b, bits) == Word::ZERO =>
            {
                Word::ONE
            }
            _ => self.apply(primitive, &operands),
        }
    }
}
