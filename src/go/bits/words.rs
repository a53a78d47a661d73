//! A graph of operations on words, in which equal formulas are one node.

use std::collections::BTreeMap;

use crate::ssa::meaning::Primitive::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word(pub(super) usize);

impl Word {
    pub const ZERO: Word = Word(0);
    pub const ONE: Word = Word(1);
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Formula {
    Constant(u64),
    /// Zero above its `bits`.
    Variable {
        index: usize,
        bits: u32,
    },
    /// Zero where the primitive is undefined.
    Apply(Primitive, [Word; 4]),
}

pub struct WordPool {
    pub(super) formulas: Vec<Formula>,
    constants: BTreeMap<u64, Word>,
    applied: BTreeMap<(u8, [Word; 4]), Word>,
    pub(super) variables: Vec<Word>,
}

pub fn low_mask(bits: u32) -> u64 {
    1u64.unbounded_shl(bits).wrapping_sub(1)
}

impl WordPool {
    pub fn new() -> WordPool {
        let constants = [(0, Word::ZERO), (1, Word::ONE)].into();
        let formulas = vec![Formula::Constant(0), Formula::Constant(1)];
        WordPool { formulas, constants, applied: BTreeMap::new(), variables: Vec::new() }
    }

    pub fn constant(&mut self, value: u64) -> Word {
        *self.constants.entry(value).or_insert_with(|| push(&mut self.formulas, Formula::Constant(value)))
    }

    /// Variables are numbered in the order in which they are made.
    pub fn variable(&mut self, bits: u32) -> Word {
        let word = push(&mut self.formulas, Formula::Variable { index: self.variables.len(), bits });
        self.variables.push(word);
        word
    }

    pub fn variable_numbered(&self, index: usize) -> Word {
        self.variables[index]
    }

    pub fn known(&self, word: Word) -> Option<u64> {
        if let Formula::Constant(value) = self.formulas[word.0] { Some(value) } else { None }
    }

    pub fn apply(&mut self, primitive: Primitive, operands: &[Word]) -> Word {
        let mut all = [Word::ZERO; 4];
        all.iter_mut().zip(operands).for_each(|(slot, &operand)| *slot = operand);
        let commuting = match primitive {
            Add | Mul | MulHigh | And | Or | Xor | Equal => 0..2,
            FloatAdd | FloatMul | FloatMulAdd | FloatEqual => 1..3,
            _ => 0..0,
        };
        all[commuting].sort_by_key(|&word| (self.known(word).is_some(), word));
        let [p, q, r, _] = all;
        match (primitive, all.map(|word| self.known(word))) {
            (_, [Some(p), Some(q), Some(r), Some(s)]) => self.constant(primitive.apply([p, q, r, s]).unwrap_or(0)),
            (If, [Some(test), ..]) => [r, q][usize::from(test != 0)],
            (If, _) if q == r => q,
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, [_, Some(0), ..]) => p,
            (And, [_, Some(u64::MAX), ..]) | (Mul | DivUnsigned | DivSigned, [_, Some(1), ..]) => p,
            (And | Mul, [_, Some(0), ..]) => Word::ZERO,
            (Xor | Sub, _) if p == q => Word::ZERO,
            (Equal, _) if p == q => Word::ONE,
            (DivUnsigned, [_, Some(n), ..]) if n.is_power_of_two() => self.with(ShiftRight, p, n.ilog2().into()),
            _ => *(self.applied.entry((primitive as u8, all)))
                .or_insert_with(|| push(&mut self.formulas, Formula::Apply(primitive, all))),
        }
    }

    pub fn with(&mut self, primitive: Primitive, word: Word, constant: u64) -> Word {
        let constant = self.constant(constant);
        self.apply(primitive, &[word, constant])
    }

    /// The low `bits` of a word, with zeros or copies of their sign above.
    pub fn extend(&mut self, word: Word, bits: u32, signed: bool) -> Word {
        if !signed {
            return self.with(And, word, low_mask(bits));
        }
        let spare = u64::from(64u32.saturating_sub(bits));
        let raised = self.with(ShiftLeft, word, spare);
        self.with(ShiftRightSigned, raised, spare)
    }

    /// A truth is a word of 0 or 1.
    pub fn not(&mut self, truth: Word) -> Word {
        self.with(Xor, truth, 1)
    }

    pub fn all(&mut self, truths: &[Word]) -> Word {
        truths.iter().fold(Word::ONE, |so_far, &truth| match (so_far, truth) {
            (Word::ONE, other) | (other, Word::ONE) => other,
            _ => self.apply(And, &[so_far, truth]),
        })
    }

    pub fn either(&mut self, a: Word, b: Word) -> Word {
        if a == Word::ONE || b == Word::ONE { Word::ONE } else { self.apply(Or, &[a, b]) }
    }

    pub fn nonzero(&mut self, word: Word) -> Word {
        let zero = self.with(Equal, word, 0);
        self.not(zero)
    }

    pub fn less(&mut self, a: Word, b: Word, signed: bool) -> Word {
        let [a, b] = [a, b].map(|word| self.with(Xor, word, u64::from(signed) << 63));
        self.apply(LessUnsigned, &[a, b])
    }

    pub fn below(&mut self, word: Word, bound: u64) -> Word {
        self.with(LessUnsigned, word, bound)
    }

    /// The value of every word, given that of every variable.
    pub fn evaluate(&self, variables: &[u64]) -> Valuation {
        let mut values: Vec<u64> = Vec::with_capacity(self.formulas.len());
        for formula in &self.formulas {
            values.push(match *formula {
                Formula::Constant(value) => value,
                Formula::Variable { index, bits } => variables[index] & low_mask(bits),
                Formula::Apply(primitive, [p, q, r, s]) => {
                    primitive.apply([values[p.0], values[q.0], values[r.0], values[s.0]]).unwrap_or(0)
                }
            });
        }
        Valuation(values)
    }

    /// Whether each word is one that `root` is made from.
    pub(super) fn cone(&self, root: Word) -> Vec<bool> {
        let mut needed = vec![false; self.formulas.len()];
        needed[root.0] = true;
        for at in (0..=root.0).rev() {
            if let (true, Formula::Apply(_, operands)) = (needed[at], self.formulas[at]) {
                operands.iter().for_each(|operand| needed[operand.0] = true);
            }
        }
        needed
    }

    /// The numbers of the variables that a word depends on.
    pub fn support(&self, root: Word) -> Vec<usize> {
        let used = self.formulas.iter().zip(self.cone(root)).filter(|(_, needed)| *needed);
        used.filter_map(|(formula, _)| if let Formula::Variable { index, .. } = formula { Some(*index) } else { None })
            .collect()
    }
}

fn push(formulas: &mut Vec<Formula>, formula: Formula) -> Word {
    formulas.push(formula);
    Word(formulas.len() - 1)
}

pub struct Valuation(Vec<u64>);

impl std::ops::Index<Word> for Valuation {
    type Output = u64;

    fn index(&self, word: Word) -> &u64 {
        &self.0[word.0]
    }
}
