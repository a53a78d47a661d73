//! A circuit of single bits, in which equal gates are one and constants fold away.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Not;

/// A gate's number, doubled, plus one if it is negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bit(u32);

impl Bit {
    pub const FALSE: Bit = Bit(0);
    pub const TRUE: Bit = Bit(1);

    pub fn of(truth: bool) -> Bit {
        Bit(truth.into())
    }

    pub fn gate(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        Bit(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Gate {
    False,
    Input,
    And(Bit, Bit),
    Xor(Bit, Bit),
}

/// The keys are gate numbers, not a user's text, so one multiplication mixes them enough.
#[derive(Default)]
struct GateHasher(u64);

impl Hasher for GateHasher {
    fn finish(&self) -> u64 {
        self.0 ^ self.0 >> 32
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = (self.0 ^ key).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
}

pub struct Circuit {
    pub gates: Vec<Gate>,
    made: HashMap<u64, Bit, BuildHasherDefault<GateHasher>>,
}

impl Circuit {
    pub fn new() -> Circuit {
        Circuit { gates: vec![Gate::False], made: HashMap::default() }
    }

    pub fn input(&mut self) -> Bit {
        self.gates.push(Gate::Input);
        Bit((self.gates.len() as u32 - 1) << 1)
    }

    /// An And is filed under its operands in rising order, and a Xor in falling order.
    fn file(&mut self, first: Bit, second: Bit, gate: Gate) -> Bit {
        *self.made.entry(u64::from(first.0) << 32 | u64::from(second.0)).or_insert_with(|| {
            self.gates.push(gate);
            Bit((self.gates.len() as u32 - 1) << 1)
        })
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        let (a, b) = if a.0 < b.0 { (a, b) } else { (b, a) };
        match a {
            Bit::FALSE => Bit::FALSE,
            Bit::TRUE => b,
            _ if a.gate() == b.gate() => [Bit::FALSE, a][usize::from(a.0 == b.0)],
            _ => self.file(a, b, Gate::And(a, b)),
        }
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let (low, high) = (Bit(a.0.min(b.0) & !1), Bit(a.0.max(b.0) & !1));
        let plain = match low {
            Bit::FALSE => high,
            _ if low.0 == high.0 => Bit::FALSE,
            _ => self.file(high, low, Gate::Xor(low, high)),
        };
        Bit(plain.0 ^ (a.0 ^ b.0) & 1)
    }

    pub fn choose(&mut self, test: Bit, yes: Bit, no: Bit) -> Bit {
        if yes == no {
            return yes;
        }
        let (taken, other) = (self.and(test, yes), self.and(!test, no));
        self.or(taken, other)
    }

    pub fn any(&mut self, bits: &[Bit]) -> Bit {
        bits.iter().fold(Bit::FALSE, |so_far, &bit| self.or(so_far, bit))
    }

    /// The gates that these bits are made from, in the order in which they can be computed.
    pub fn cone(&self, roots: &[Bit]) -> Vec<usize> {
        let mut needed = vec![false; self.gates.len()];
        roots.iter().for_each(|root| needed[root.gate()] = true);
        for at in (0..self.gates.len()).rev() {
            if let (true, Gate::And(a, b) | Gate::Xor(a, b)) = (needed[at], self.gates[at]) {
                (needed[a.gate()], needed[b.gate()]) = (true, true);
            }
        }
        (0..needed.len()).filter(|&at| needed[at]).collect()
    }
}
