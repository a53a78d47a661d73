//! The numbers that tensors are filled with. One code means a like number in every dtype, and a lower code a plainer one.

use crate::mentions;
use stepfold_base::random::Random;
use stepfold_rules::{Rule, Value};
use stepfold_tensor::{Complex, DType, Scalar, Tensor, shape};

/// The real and the imaginary part.
pub type Code = [usize; 2];

#[derive(Clone, Copy)]
enum Entry {
    /// A float, and what stands for it among integers.
    Number(f64, i128),
    /// One of these ends, by the dtype: smallest subnormal, smallest normal, next after 1, root of the highest, highest.
    Edge(usize, f64),
    /// The next float above or below. Among integers, one that differs in a top bit, which a product may lose.
    Beside(f64, bool),
}

use Entry::{Beside, Edge, Number};

#[rustfmt::skip]
const ENTRIES: [Entry; 39] = [
    Number(0.0, 0), Number(1.0, 1), Number(-1.0, -1), Number(2.0, 2), Number(-2.0, -2), Number(3.0, 3), Number(-3.0, -3),
    Number(0.5, 4), Number(-0.5, 5), Number(1.5, 6), Number(2.5, 7), Number(-2.5, -7), Number(5.0, 8),
    Number(7.0, 15), Number(10.0, 10), Number(20.0, 31), Number(-20.0, 32), Number(100.0, 100), Number(-100.0, -100),
    Number(1000.0, 1000), Number(-1000.0, 255), Number(1e8, 1 << 24 | 1), Number(-1e8, 1 << 53 | 1),
    Number(0.1, 63), Number(0.3, 64), Number(1e-4, 128), Number(1e-10, 65_536), Number(-0.0, 16),
    Edge(2, 1.0), Edge(3, 1.0), Edge(1, 1.0), Edge(0, 1.0), Edge(0, -1.0), Edge(4, 1.0), Edge(4, -1.0), Edge(3, -1.0),
    Number(f64::INFINITY, i128::MAX), Number(f64::NEG_INFINITY, i128::MIN), Number(f64::NAN, 127),
];

/// How many kinds of random numbers there are.
const FAMILIES: usize = 5;
/// How many numbers in a row make one group of neighbours.
const NEIGHBOURS: usize = 4;
const SMALL: usize = 13;
const LARGE: std::ops::Range<usize> = 13..23;
const NEGATIVE_ZERO: usize = 27;
const NON_FINITE: usize = 36;
/// The constants that guards most often ask for: 0, 1, -1, 2, -0, the ends of the range and the infinities.
const USUAL_CONSTANTS: [usize; 9] = [0, 1, 2, 3, NEGATIVE_ZERO, 33, 34, 36, 37];

pub struct ValuePool {
    entries: Vec<Entry>,
    /// Codes for constants, with the rule's own numbers among them.
    pub constants: Vec<usize>,
}

impl ValuePool {
    pub fn of(rule: &Rule) -> ValuePool {
        let mut own: Vec<f64> = mentions::literals(rule).filter_map(|literal| Value::as_float(literal).ok()).collect();
        own.retain(|x| x.is_finite() && ![0.0, 1.0, 2.0].contains(x));
        own.sort_by(f64::total_cmp);
        own.dedup();
        let mut pool = ValuePool { entries: ENTRIES.to_vec(), constants: USUAL_CONSTANTS.to_vec() };
        for x in own.into_iter().take(8) {
            pool.constants.extend([pool.entries.len(), pool.entries.len() + 1]);
            pool.entries.extend([x, -x, x + 1.0, x - 1.0].map(|x| Number(x, x as i128)));
            pool.entries.extend([Beside(x, true), Beside(x, false)]);
        }
        pool
    }

    /// Higher codes stand for random numbers.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    fn real(&self, code: usize, dtype: DType) -> Scalar {
        let entry = self.entries.get(code).copied().unwrap_or_else(|| random_entry(code, dtype));
        let (low, high) = dtype.integer_range().unwrap_or((0, 1));
        match entry {
            _ if dtype == DType::Bool => Scalar::Bool(code % 2 == 1),
            Number(x, _) if dtype.is_float() => Scalar::Float(x),
            Number(_, n @ (i128::MAX | i128::MIN)) => Scalar::Int(n.clamp(low, high)),
            Number(_, n) => Scalar::Int(n),
            Beside(x, is_above) if dtype.is_float() => {
                let bits = Scalar::Float(x).to(dtype).to_bits(dtype);
                Scalar::from_bits(if is_above { bits + 1 } else { bits.saturating_sub(1) }, dtype)
            }
            Beside(x, is_above) => Scalar::Int(x as i128 ^ 1 << (dtype.bits() - 2 + u32::from(is_above))),
            Edge(end, sign) if dtype.is_float() => {
                let (epsilon, highest) = (dtype.epsilon(), Scalar::finite_range(dtype).1.as_f64());
                let tiniest = Scalar::from_bits(1, dtype).as_f64();
                Scalar::Float(
                    sign * [tiniest, tiniest / epsilon, 1.0 + epsilon, 2.0 * libm::sqrt(highest), highest][end],
                )
            }
            Edge(end, sign) => {
                Scalar::Int(if sign > 0.0 { high } else { low } - sign as i128 * [1, 2, high / 2, high / 4, 0][end])
            }
        }
        .to(dtype)
    }

    pub fn tensor(&self, dtype: DType, sizes: &[usize], code: &dyn Fn(usize) -> Code) -> Option<Tensor> {
        let part = |code| self.real(code, dtype.real());
        let element = |at| match code(at) {
            [re, im] if dtype.is_complex() => Scalar::Complex(Complex::new(part(re).as_f64(), part(im).as_f64())),
            [real, _] => part(real),
        };
        Tensor::from_scalars(dtype, sizes, &(0..shape::len(sizes)).map(element).collect::<Vec<_>>()).ok()
    }

    /// Codes on which a count or a position along a long axis is at its largest: all 1, and 1 only at the end.
    pub fn extremes(lengths: &[usize]) -> [Vec<Vec<Code>>; 2] {
        let filled = |rest: usize| {
            let code = |at: usize, length: usize| [if at + 1 == length { 1 } else { rest }, 0];
            lengths.iter().map(|&length| (0..length).map(|at| code(at, length)).collect()).collect()
        };
        [filled(1), filled(0)]
    }

    /// Codes for inputs of these lengths. Each round has its own style.
    pub fn draw(&self, lengths: &[usize], round: usize, random: &mut Random) -> Vec<Vec<Code>> {
        let pair = [random.below(self.len()), random.below(self.len())];
        let made_up = |family: usize, random: &mut Random| (self.len() + random.below(1 << 20)) * FAMILIES + family;
        let group = (self.len() + random.below(1 << 20)) * NEIGHBOURS;
        // The styles that tell elements apart come twice, since they find the most.
        let mut code = || match round % 12 {
            0 | 6 => random.below(SMALL),
            1 => random.below(NON_FINITE),
            8 if round % 24 == 20 => made_up(4, random),
            2 | 8 => made_up(0, random),
            9 => made_up(1, random),
            10 => made_up(2, random),
            3 => random.pick(&[0, NEGATIVE_ZERO, 0, 1, 2]),
            7 => LARGE.start + random.below(LARGE.len()),
            11 if round % 24 == 11 => random.pick(&pair),
            11 => (group + random.below(NEIGHBOURS)) * FAMILIES + 3,
            4 if random.one_in(3) => NON_FINITE + random.below(self.len() - NON_FINITE),
            4 => random.below(SMALL),
            _ => random.below(self.len()),
        };
        lengths.iter().map(|&length| (0..length).map(|_| [code(), code()]).collect()).collect()
    }
}

/// By the code's family: any number, a number of eighths below 1, one just past a tie between two narrower floats, one
/// of a group with no other number between them, which an op that rounds may merge, or any number between 0 and 1.
fn random_entry(code: usize, dtype: DType) -> Entry {
    let mut random = Random::new(code as u64);
    match code % FAMILIES {
        0 => {
            let scale = random.pick(&[1.0, 4.0, 4.0, 40.0]);
            let x = ((random.unit() * 2.0 - 1.0) * scale * 1000.0).round() / 1000.0;
            Number(x, (random.bits() as i64 >> random.below(64)).into())
        }
        1 => {
            let eighths = 1 + random.below(7) as u8;
            Number(f64::from(eighths) / 8.0, eighths.into())
        }
        2 => {
            let (digits, top) = (random.pick(&[8, 11, 24]), dtype.bits().max(8) - 2);
            let x = 1.0 + libm::ldexp(1.0, -digits) + if dtype.is_float() { dtype.epsilon() } else { 0.0 };
            Number(x, 1 << top | 1 << top >> digits | 1)
        }
        4 => {
            let hundredths = 1 + random.below(99) as u8;
            Number(f64::from(hundredths) / 100.0, hundredths.into())
        }
        _ => {
            let (group, place) = (code / FAMILIES / NEIGHBOURS, code / FAMILIES % NEIGHBOURS);
            let (first, power) = [(1.0, 1.0), (3.0, 2.0), (1000.0, 512.0), (-3.0, 2.0)][group % 4];
            let gap = if dtype.is_float() { power * dtype.epsilon() } else { 0.0 };
            Number(first + gap * place as f64, (1 << (dtype.bits().max(8) - 2)) + place as i128)
        }
    }
}
