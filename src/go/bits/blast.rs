//! Spells out operations on words as circuits of bits, lowest bit first.

use super::circuit::{Bit, Circuit};
use super::words::{Formula, Word, WordPool};
use crate::ssa::meaning::Primitive::{self, *};

pub type Bits = Vec<Bit>;

/// The bits of every word that `root` is made from. The others are empty.
pub fn blast(words: &WordPool, root: Word, circuit: &mut Circuit) -> Vec<Bits> {
    let mut all: Vec<Bits> = Vec::new();
    for (formula, needed) in words.formulas.iter().zip(words.cone(root)) {
        let mut bits = match *formula {
            _ if !needed => Vec::new(),
            Formula::Constant(value) => (0..64).map(|at| Bit::of(value >> at & 1 == 1)).collect(),
            Formula::Variable { bits, .. } => (0..bits).map(|_| circuit.input()).collect(),
            Formula::Apply(primitive, operands) => {
                let width = words.known(operands[0]).filter(|width| matches!(width, 32 | 64));
                circuit.apply(primitive, operands.map(|operand| &all[operand.0][..]), width.map(|bits| bits as usize))
            }
        };
        bits.resize(if needed { 64 } else { 0 }, Bit::FALSE);
        all.push(bits);
    }
    all
}

fn flipped(bits: &[Bit]) -> Bits {
    bits.iter().map(|&bit| !bit).collect()
}

fn widened(bits: &[Bit], width: usize) -> Bits {
    (0..width).map(|at| bits.get(at).copied().unwrap_or(Bit::FALSE)).collect()
}

impl Circuit {
    fn apply(&mut self, primitive: Primitive, [p, q, r, _]: [&[Bit]; 4], float_width: Option<usize>) -> Bits {
        match (primitive, float_width) {
            (Add, _) => self.add(p, q, Bit::FALSE).0,
            (Sub, _) => self.add(p, &flipped(q), Bit::TRUE).0,
            (Mul, _) => self.multiply(p, q),
            (MulHigh, _) => self.multiply(&widened(p, 128), &widened(q, 128)).split_off(64),
            (And, _) => self.pairwise(p, q, Circuit::and),
            (Or, _) => self.pairwise(p, q, Circuit::or),
            (Xor, _) => self.pairwise(p, q, Circuit::xor),
            (ShiftLeft, _) => self.shift(p, q, Bit::FALSE, usize::wrapping_sub),
            (ShiftRight, _) => self.shift(p, q, Bit::FALSE, usize::wrapping_add),
            (ShiftRightSigned, _) => self.shift(p, q, p[63], usize::wrapping_add),
            (DivUnsigned, _) => self.divide(p, q),
            (DivSigned, _) => {
                let (dividend, divisor) = (self.negate_if(p[63], p), self.negate_if(q[63], q));
                let (quotient, negative) = (self.divide(&dividend, &divisor), self.xor(p[63], q[63]));
                self.negate_if(negative, &quotient)
            }
            (Equal, _) => vec![self.equal(p, q)],
            (LessUnsigned, _) => vec![self.less(p, q)],
            (Length, _) => self.length(p),
            (If, _) => {
                let test = self.any(p);
                self.select(test, q, r)
            }
            (FloatEqual | FloatLess, Some(width)) => vec![self.compare_floats(primitive, &q[..width], &r[..width])],
            // Any word at all stands for the rest. What holds of any word holds of the true one.
            _ => (0..64).map(|_| self.input()).collect(),
        }
    }

    fn pairwise(&mut self, p: &[Bit], q: &[Bit], gate: fn(&mut Circuit, Bit, Bit) -> Bit) -> Bits {
        p.iter().zip(q).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    fn select(&mut self, test: Bit, yes: &[Bit], no: &[Bit]) -> Bits {
        yes.iter().zip(no).map(|(&yes, &no)| self.choose(test, yes, no)).collect()
    }

    /// The sum, and the carry out of it.
    fn add(&mut self, p: &[Bit], q: &[Bit], mut carry: Bit) -> (Bits, Bit) {
        let mut sum = Vec::with_capacity(p.len());
        for (&a, &b) in p.iter().zip(q) {
            let (odd, both) = (self.xor(a, b), self.and(a, b));
            sum.push(self.xor(odd, carry));
            let passed = self.and(odd, carry);
            carry = self.or(both, passed);
        }
        (sum, carry)
    }

    fn negate_if(&mut self, test: Bit, p: &[Bit]) -> Bits {
        let flipped = self.pairwise(p, &vec![test; p.len()], Circuit::xor);
        self.add(&flipped, &vec![Bit::FALSE; p.len()], test).0
    }

    fn equal(&mut self, p: &[Bit], q: &[Bit]) -> Bit {
        let changed = self.pairwise(p, q, Circuit::xor);
        !self.any(&changed)
    }

    fn less(&mut self, p: &[Bit], q: &[Bit]) -> Bit {
        !self.add(p, &flipped(q), Bit::TRUE).1
    }

    fn multiply(&mut self, p: &[Bit], q: &[Bit]) -> Bits {
        // One order for both ways of writing a product, with a constant as the multiplier.
        let (p, q) = if p[0] < q[0] { (q, p) } else { (p, q) };
        let mut total = vec![Bit::FALSE; p.len()];
        for (place, &digit) in q.iter().enumerate().filter(|(_, digit)| **digit != Bit::FALSE) {
            let row = self.pairwise(p, &vec![digit; p.len() - place], Circuit::and);
            let sum = self.add(&total[place..], &row, Bit::FALSE).0;
            total[place..].copy_from_slice(&sum);
        }
        total
    }

    /// Long division, which gives 0 for a divisor of 0.
    fn divide(&mut self, p: &[Bit], q: &[Bit]) -> Bits {
        let width = q.iter().rposition(|&bit| bit != Bit::FALSE).map_or(1, |top| top + 2);
        let (minus, is_defined) = (flipped(&widened(q, width)), self.any(q));
        let (mut rest, mut quotient) = (vec![Bit::FALSE; width], vec![Bit::FALSE; p.len()]);
        for place in (0..p.len()).rev() {
            rest.pop();
            rest.insert(0, p[place]);
            let (reduced, fits) = self.add(&rest, &minus, Bit::TRUE);
            rest = self.select(fits, &reduced, &rest);
            quotient[place] = self.and(fits, is_defined);
        }
        quotient
    }

    /// `source` gives the place that a bit comes from.
    fn shift(&mut self, p: &[Bit], count: &[Bit], fill: Bit, source: fn(usize, usize) -> usize) -> Bits {
        let mut bits = p.to_vec();
        for (stage, &test) in count[..6].iter().enumerate().filter(|(_, test)| **test != Bit::FALSE) {
            let moved: Bits = (0..64).map(|at| bits.get(source(at, 1 << stage)).copied().unwrap_or(fill)).collect();
            bits = self.select(test, &moved, &bits);
        }
        let is_too_far = self.any(&count[6..]);
        self.select(is_too_far, &[fill; 64], &bits)
    }

    fn length(&mut self, p: &[Bit]) -> Bits {
        p.iter().zip(1..).fold(vec![Bit::FALSE; 7], |so_far, (&bit, length): (_, u32)| {
            let digits: Bits = (0..7).map(|at| Bit::of(length >> at & 1 == 1)).collect();
            self.select(bit, &digits, &so_far)
        })
    }

    fn compare_floats(&mut self, primitive: Primitive, p: &[Bit], q: &[Bit]) -> Bit {
        let (sign, fraction) = (p.len() - 1, if p.len() == 32 { 23 } else { 52 });
        let [p_is_nan, q_is_nan] = [p, q].map(|x| {
            let (is_finite, has_payload) = (self.any(&flipped(&x[fraction..sign])), self.any(&x[..fraction]));
            self.and(!is_finite, has_payload)
        });
        let (unordered, not_zeros) = (self.or(p_is_nan, q_is_nan), self.any(&[&p[..sign], &q[..sign]].concat()));
        let holds = if primitive == FloatEqual {
            let same = self.equal(p, q);
            self.or(same, !not_zeros)
        } else {
            // With the magnitude of negative numbers flipped, and the sign too, floats sort as integers do.
            let [p, q] =
                [p, q].map(|x| [self.pairwise(x, &vec![x[sign]; sign], Circuit::xor), vec![!x[sign]]].concat());
            let less = self.less(&p, &q);
            self.and(less, not_zeros)
        };
        self.and(holds, !unordered)
    }
}
