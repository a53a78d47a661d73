//! When the two sides of a Go rule count as different.

use super::claim::Claim;
use super::unknowns::Obstacle;
use crate::bits::{Word, WordPool};
use crate::ssa::GoType;
use crate::ssa::Target;
use crate::ssa::meaning::MachineType;
use crate::ssa::meaning::Primitive::*;
use stepfold_check::Discrepancy;
use stepfold_rules::Term;

/// Which bits of one result of the matched op must be kept.
#[derive(Clone, Copy, Debug)]
pub struct Compared {
    pub kind: MachineType,
    /// Those of the value itself.
    pub width: u32,
    /// Those that the op sets, which for a machine op is most often the whole register.
    pub register: u32,
}

impl Compared {
    /// The truth that two results differ in the way that `difference` names.
    pub fn differ(self, words: &mut WordPool, target: Target, [a, b]: [Word; 2], difference: Discrepancy) -> Word {
        match (self.kind, difference) {
            (_, Discrepancy::UpperBits) if self.register == self.width => Word::ZERO,
            (_, Discrepancy::UpperBits) => words.differ(a, b, self.register),
            (MachineType::Float(bits), _) => {
                let width = words.constant(bits.into());
                let [a_is_number, b_is_number] = [a, b].map(|x| words.apply(FloatEqual, &[width, x, x]));
                let changed = words.differ(a, b, bits);
                if difference == Discrepancy::Value {
                    let equal = words.apply(FloatEqual, &[width, a, b]);
                    let (unequal, is_number) = (words.not(equal), words.either(a_is_number, b_is_number));
                    return words.all(&[changed, unequal, is_number]);
                }
                words.all(&[changed, a_is_number, b_is_number])
            }
            (_, Discrepancy::SignOfZero) => Word::ZERO,
            (MachineType::Flags, _) if matches!(target, Target::Amd64 | Target::Arm64) => {
                let [a, b] = [a, b].map(|flags| orderings(words, flags));
                words.differ(a, b, 64)
            }
            _ => words.differ(a, b, self.width),
        }
    }
}

/// Flags with N and V replaced by N xor V, which is all that a comparison reads of them.
fn orderings(words: &mut WordPool, flags: Word) -> Word {
    let overflow = words.with(ShiftRight, flags, 3);
    let overflow = words.with(And, overflow, 1);
    let less = words.apply(Xor, &[flags, overflow]);
    words.with(And, less, !8)
}

impl Claim<'_> {
    pub fn compared(&mut self) -> Vec<Compared> {
        let root = self.values[0].clone();
        let typed_bits = match self.type_of(0).as_ref().map(GoType::of) {
            Ok(Some(ty)) if ty.is_integer() && root.kinds.len() == 1 => ty.size().map_or(64, |size| size as u32 * 8),
            _ => 64,
        };
        if root.kinds.contains(&MachineType::Flags) && matches!(self.target, Target::Amd64 | Target::Arm64) {
            self.grant(&[], "Flags count as equal when every signed and unsigned comparison reads them alike.");
        }
        let compared = |&kind: &MachineType| {
            let width = kind.bits().min(typed_bits);
            Compared {
                kind,
                width,
                register: if root.signature.is_generic { width } else { self.filled_bits(&root.signature, kind) },
            }
        };
        root.kinds.iter().map(compared).collect()
    }

    /// For each way in which the sides can differ, the gravest first, the truth that the rule applies and they do.
    pub fn goals(&mut self, result: usize) -> Result<Vec<(Discrepancy, Word)>, Obstacle> {
        let (before, mut after, compared) = (self.values[0].clone(), self.values[result].clone(), self.compared());
        if self.rule.pattern.ends_block {
            let swapped = self.swaps_successors()?;
            let [taken, now] = [&before, &after].map(|side| self.words.extend(side.words[0], 1, false));
            let now = if swapped { self.words.not(now) } else { now };
            after.words[0] = self.words.apply(Xor, &[taken, now]);
            after.words[0] = self.words.apply(Xor, &[before.words[0], after.words[0]]);
        }
        let mut goals = Vec::new();
        for difference in [Discrepancy::Value, Discrepancy::Failure, Discrepancy::SignOfZero, Discrepancy::UpperBits] {
            let mut any = Word::ZERO;
            for (at, compared) in compared.iter().enumerate() {
                let truths = if difference == Discrepancy::Failure {
                    let same = before.defined[at] == after.defined[at];
                    vec![before.defined[at], if same { Word::ZERO } else { self.words.not(after.defined[at]) }]
                } else {
                    let sides = [before.words[at], after.words[at]];
                    vec![
                        before.defined[at],
                        after.defined[at],
                        compared.differ(&mut self.words, self.target, sides, difference),
                    ]
                };
                let differs = self.words.all(&truths);
                any = self.words.either(any, differs);
            }
            goals.push((difference, self.words.all(&[self.applies, any])));
        }
        Ok(goals)
    }

    fn swaps_successors(&self) -> Result<bool, Obstacle> {
        let last = |terms: &[Term]| if let Some(Term::Var(slot, _)) = terms.last() { Some(*slot) } else { None };
        let Term::Apply(result) = &self.rule.result else { return Ok(false) };
        let kinds = [&self.rule.pattern.op, &result.op].map(|name| self.target.block_kind(name));
        match kinds.map(|kind| kind.and_then(|kind| Some((kind.controls, kind.successors()?)))) {
            [Some((_, 2)), Some((controls, 2))] => {
                Ok(result.operands.len() > controls && last(&result.operands) != last(&self.rule.pattern.operands))
            }
            _ => Err(Obstacle::lacks(&self.rule.pattern.op, "does not choose between two successors")),
        }
    }
}
