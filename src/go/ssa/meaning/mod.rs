//! What each op computes, defined once as a formula over 64-bit words.
//!
//! A [`Meaning`] is a straight line of [`Primitive`]s. The evaluator runs it on numbers; a solver can walk the same
//! steps on symbolic words.
//!
//! The `.def` files hold the definitions. A line is one of these:
//!
//! ```text
//! axis w = Q 64; L 32              Later lines that mention {w} stand for one line per entry, and several axes multiply.
//!                                  {w} is an entry's first field and {w.1} its second. `.` is empty; `_` is a space.
//! let mask(n) = (1 << n) - 1       An abbreviation.
//! ADD{w} u{w.1} = x + y // help    An op: its name, the kinds of its values, a formula per result, and its help.
//! block EQ = Z(x) // help          A block kind. The formula says whether control goes to the first successor.
//! XCHG* // help                    Ops that are not evaluated. `*` stands for any ending.
//! ```
//!
//! Names that the target lacks are dropped, and the first line for a name wins. Kinds read `u8,i64>bool`: the
//! arguments, of which the last repeats, and then the results. One kind alone serves for all, and the default is `i64`.
//! In a formula, `x y z w v` are the arguments and `m` the last one; `c`, `a` and `t` are the other [`Input`]s.
//! Operators bind as in Go. `~` flips every bit, `!` and the comparisons give 0 or 1, and `>>` fills with zeros.

mod definitions;
mod formula;
mod primitive;

pub use primitive::Primitive;

use super::{BlockKind, Op};

/// How a word holds an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MachineType {
    /// `i8`: the low bits count, and the others are arbitrary.
    Low(u32),
    /// `s8`: the low bits, sign-extended.
    Signed(u32),
    /// `u8`: the low bits, zero-extended.
    Unsigned(u32),
    /// `f32`: a float's bits, at the low end.
    Float(u32),
    Bool,
    Flags,
    Mem,
}

impl MachineType {
    pub fn bits(self) -> u32 {
        match self {
            MachineType::Low(bits)
            | MachineType::Signed(bits)
            | MachineType::Unsigned(bits)
            | MachineType::Float(bits) => bits,
            MachineType::Bool => 1,
            MachineType::Flags | MachineType::Mem => 64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Argument(usize),
    /// The raw field, so a float's is the bits of a float64.
    AuxInt,
    /// The aux as a word: a symbol's address, a type's bits, an S390X condition mask, a rotation as
    /// `start << 16 | end << 8 | amount`, or the truth table of an ARM64 condition over the 16 values of the flags.
    Aux,
    /// The width of the value's own type.
    TypeBits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Constant(u64),
    Input(Input),
    /// The operands are indices of earlier steps; those past the primitive's arity are unused.
    Apply(Primitive, [usize; 4]),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meaning {
    /// The steps do all the extending and masking that these kinds imply.
    pub arguments: Vec<MachineType>,
    pub steps: Vec<Step>,
    /// One, or two for a pair, each with the index of its step.
    pub results: Vec<(MachineType, usize)>,
}

impl Meaning {
    /// A word is `None` when it is unknown or undefined. `memory` answers the primitives that touch memory.
    pub fn evaluate(
        &self,
        input: &mut dyn FnMut(Input) -> Option<u64>,
        memory: &mut dyn FnMut(Primitive, [u64; 4]) -> Option<u64>,
    ) -> [Option<u64>; 2] {
        let mut words: Vec<Option<u64>> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let word = match *step {
                Step::Constant(word) => Some(word),
                Step::Input(which) => input(which),
                Step::Apply(Primitive::If, [test, yes, no, _]) => {
                    words[test].and_then(|test| words[if test != 0 { yes } else { no }])
                }
                Step::Apply(primitive, operands) => match operands.map(|operand| words[operand]) {
                    [Some(p), Some(q), Some(r), Some(s)] if primitive.touches_memory() => {
                        memory(primitive, [p, q, r, s])
                    }
                    [Some(p), Some(q), Some(r), Some(s)] => primitive.apply([p, q, r, s]),
                    _ => None,
                },
            };
            words.push(word);
        }
        [0, 1].map(|index| words[self.results.get(index)?.1])
    }
}

impl Op {
    /// One line, in which x, y and z are the arguments and c is the auxint.
    pub fn help(&self) -> Option<&'static str> {
        definitions::of_op(self).map(definitions::Definition::help)
    }

    /// `None` for an op that is not evaluated, and for those that only give a function its structure.
    pub fn meaning(&self) -> Option<&'static Meaning> {
        definitions::of_op(self)?.meaning()
    }
}

impl BlockKind {
    pub fn help(&self) -> Option<&'static str> {
        definitions::of_block(self).map(definitions::Definition::help)
    }

    pub fn meaning(&self) -> Option<&'static Meaning> {
        definitions::of_block(self)?.meaning()
    }
}
