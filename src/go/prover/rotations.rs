//! The methods of S390X's rotate-and-select parameters, as formulas. A test holds each to the method itself.

use super::claim::Claim;
use super::expressions::Symbolic;
use crate::bits::{Word, WordPool};
use crate::ssa::AuxKind;
use crate::ssa::meaning::Primitive::*;
use stepfold_rules::IntType;

/// The word for `nil` where a rotation could be.
pub const NO_ROTATION: u64 = 1 << 32;

pub fn rotate_left(words: &mut WordPool, word: Word, by: Word) -> Word {
    let back = words.apply(Sub, &[Word::ZERO, by]);
    let [by, back] = [by, back].map(|count| words.with(And, count, 63));
    let halves = [words.apply(ShiftLeft, &[word, by]), words.apply(ShiftRight, &[word, back])];
    words.apply(Or, &halves)
}

/// Bits `start` to `end`, where bit 0 is the highest and the range may wrap.
fn mask(words: &mut WordPool, start: Word, end: Word) -> Word {
    let (ones, last) = (words.constant(u64::MAX), words.constant(63));
    let spare = words.apply(Sub, &[last, end]);
    let halves = [words.apply(ShiftRight, &[ones, start]), words.apply(ShiftLeft, &[ones, spare])];
    let operands = [words.less(end, start, false), words.apply(Or, &halves), words.apply(And, &halves)];
    words.apply(If, &operands)
}

impl Claim<'_> {
    pub(super) fn rotation_method(&mut self, name: &str, rotation: Word, argument: Option<Word>) -> Option<Symbolic> {
        let words = &mut self.words;
        let [start, end, amount] = [16, 8, 0].map(|place| {
            let field = words.with(ShiftRight, rotation, place);
            words.with(And, field, 63)
        });
        let kept = mask(words, start, end);
        let word = match (name, argument) {
            ("Start", _) => return Some(Symbolic::Int(start, IntType::UINT8)),
            ("End", _) => return Some(Symbolic::Int(end, IntType::UINT8)),
            ("Amount", _) => return Some(Symbolic::Int(amount, IntType::UINT8)),
            ("OutMask", _) => return Some(Symbolic::Int(kept, IntType::UINT64)),
            ("InMask", _) => {
                let back = words.apply(Sub, &[Word::ZERO, amount]);
                return Some(Symbolic::Int(rotate_left(words, kept, back), IntType::UINT64));
            }
            ("RotateLeft", Some(more)) => {
                let sum = words.apply(Add, &[amount, more]);
                let amount = words.with(And, sum, 63);
                self.packed(&[start, end, amount], 8)
            }
            ("OutMerge" | "InMerge", Some(other)) => {
                let other = if name == "InMerge" { rotate_left(words, other, amount) } else { other };
                let kept = words.apply(And, &[kept, other]);
                self.selecting(kept, amount)
            }
            _ => return None,
        };
        Some(Symbolic::Aux(word, AuxKind::S390xRotation))
    }

    /// The rotation that keeps just these bits, if they are one run.
    fn selecting(&mut self, kept: Word, amount: Word) -> Word {
        let words = &mut self.words;
        let [top, last, nil] = [64, 63, NO_ROTATION].map(|n| words.constant(n));
        let is_whole = words.with(Equal, kept, u64::MAX);
        let [start, end] = [(last, Word::ZERO), (Word::ONE, last)].map(|(by, when_whole)| {
            let neighbours = rotate_left(words, kept, by);
            let gaps = words.with(Xor, neighbours, u64::MAX);
            let edges = words.apply(And, &[kept, gaps]);
            let length = words.apply(Length, &[edges]);
            let place = words.apply(Sub, &[top, length]);
            let place = words.with(And, place, 63);
            words.apply(If, &[is_whole, when_whole, place])
        });
        let run = mask(words, start, end);
        let is_one_run = words.apply(Equal, &[run, kept]);
        let rotation = self.packed(&[start, end, amount], 8);
        self.words.apply(If, &[is_one_run, rotation, nil])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prover::expressions::aux_of;
    use crate::prover::unknowns::Fixed;
    use crate::rules;
    use crate::ssa::Target;
    use stepfold_base::random::Random;
    use stepfold_rules::parse;

    #[test]
    fn each_formula_agrees_with_its_method() {
        let (set, fixed) = (parse("", "(NEG x) => x", &Target::S390x).0, Fixed::new());
        let (mut lowering, mut random) = (Claim::new(&set, &set.rules[0], Target::S390x, &fixed), Random::new(3));
        for name in ["Start", "End", "Amount", "OutMask", "InMask", "RotateLeft", "OutMerge", "InMerge"].repeat(300) {
            let (rotation, run) =
                (random.bits() & 0x3f3f3f, (u64::MAX >> random.below(64)).rotate_left(random.below(64) as u32));
            let rotation = if random.one_in(8) { rotation & 63 | 63 << 8 } else { rotation };
            let argument = random.pick(&[run, run, !run, u64::MAX, 5]);
            let helper = rules::member(name).unwrap();
            let args =
                [rules::read_aux(aux_of(AuxKind::S390xRotation, rotation).as_ref()), IntType::UINT64.of(argument)];
            let expected = lowering.run(helper, &args[..helper.arity.unwrap()]).unwrap();
            let [rotation, argument] = [rotation, argument].map(|n| lowering.words.constant(n));
            let found = lowering.rotation_method(name, rotation, Some(argument)).unwrap();
            assert_eq!(lowering.concrete(found).unwrap(), expected, "{name} {args:?}");
        }
    }
}
