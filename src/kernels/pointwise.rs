//! A function of the elements at each place.

use std::ops::{BitAnd, BitOr, Div, Not};

use zerocopy::IntoBytes;

use crate::buffer::{typed, typed_mut};
use crate::functions::Halved;
use crate::lines::Lines;
use crate::number::{Number, with_number};
use crate::{Buffer, Format, Strided, functions};

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Maximum,
    Minimum,
    Negate,
    Abs,
    Square,
    Relu,
    /// Of x, a low bound and a high one, which wins where they cross.
    Clip,
    /// Of a condition and two values.
    Select,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    IsNan,

    // For integers and bools.
    And,
    Or,
    Xor,
    Not,

    // For floats.
    Divide,
    Reciprocal,
    Sqrt,
    /// To the nearest whole number, and a tie to the even one.
    Round,
    Exp,
    Tanh,
    // For float32 and narrower.
    Log,
    Sigmoid,
    Erf,
    /// Any other function of one float or two, in float64 and an element at a time.
    Real(fn(f64) -> f64),
    RealOfTwo(fn(f64, f64) -> f64),
}

/// Appends the operation's value at each place, in the format `to`. The operands have one shape, and but for a
/// condition one format. `None` if there is no loop for that format.
pub fn pointwise(into: &mut Buffer, to: Format, operation: Operation, operands: &[Strided]) -> Option<()> {
    /// Three operands and a result then fit the first cache.
    const BLOCK_BYTES: usize = 8192;
    let stored = operands.last().filter(|x| !x.format.is_opaque() && operands.len() <= 3)?.format;
    let is_real = matches!(operation, Operation::Real(_) | Operation::RealOfTwo(_)) && stored.is_float();
    let working = if is_real { Format::F64 } else { stored.working() };
    // Some operations are others, with their operands rearranged.
    let (operation, [first, second]) = match operation {
        Operation::Greater => (Operation::Less, [1, 0]),
        Operation::GreaterEqual => (Operation::LessEqual, [1, 0]),
        Operation::Square => (Operation::Multiply, [0, 0]),
        Operation::IsNan => (Operation::NotEqual, [0, 0]),
        other => (other, [0, 1]),
    };
    let apply = find_loop(operation, stored, working)?;

    let mut readers = Vec::from_iter(operands.iter().map(|x| Lines::new(x, &x.whole_walk(), working)));
    let len = readers[0].walk.len();
    let most = len.min(BLOCK_BYTES / working.width());
    // An operand that is one number throughout is spread over a block only once.
    let spread = |(reader, x): (&Lines, &Strided)| {
        (reader.walk.outer.is_empty() && reader.walk.inner.stride == 0).then(|| {
            let mut block = vec![0u64; most];
            reader.fill(block.as_mut_bytes(), x.first(), 0..most);
            block
        })
    };
    let constants = Vec::from_iter(readers.iter().zip(operands).map(spread));
    let mut unconverted = vec![0u64; if to == working { 0 } else { most }];
    let mut start = 0;
    while start < len {
        let end = readers.iter().fold(len, |end, reader| end.min(reader.walk.block_end(start, most)));
        let size = (end - start) * working.width();
        let mut blocks = [[0u64; 0].as_bytes(); 3];
        for (at, reader) in readers.iter_mut().enumerate() {
            blocks[at] = match &constants[at] {
                Some(block) => block.as_bytes(),
                None => reader.read_bytes(operands[at].first(), start..end),
            };
        }
        let blocks = [blocks[first], blocks[second], blocks[2]];
        if to == working {
            apply(into.grow(size), blocks, operation);
        } else {
            let values = &mut unconverted.as_mut_bytes()[..size];
            apply(values, blocks, operation);
            into.extend_converted(to, values, working);
        }
        start = end;
    }
    Some(())
}

/// Fills a block from its operands' blocks, all in the working format.
type Loop = fn(&mut [u8], [&[u8]; 3], Operation);

/// A [`Loop`] over numbers of one type, which the compiler makes SIMD of.
macro_rules! each {
    ($W:ty, |$($x:ident),*| $value:expr) => {
        |into, [$($x,)* ..], _| {
            #[inline(always)]
            fn run<W: Number>(into: &mut [W], $($x: &[W],)* value: impl Fn($(each!(@type $x W)),*) -> W) {
                $(let $x = &$x[..into.len()];)*
                for at in 0..into.len() {
                    into[at] = value($($x[at]),*);
                }
            }
            run::<$W>(typed_mut(into), $(typed($x),)* #[inline(always)] |$($x),*| $value)
        }
    };
    (@type $x:ident $W:ty) => { $W };
}

fn find_loop(operation: Operation, stored: Format, working: Format) -> Option<Loop> {
    use Operation::*;
    Some(match (operation, working) {
        (Not, _) if stored == Format::Bool => each!(i32, |x| x ^ 1),
        (And | Or | Xor | Not, Format::I32) => bitwise::<i32>(operation),
        (And | Or | Xor | Not, Format::I64) => bitwise::<i64>(operation),
        (Divide | Reciprocal, Format::F32) => quotient::<f32>(operation),
        (Divide | Reciprocal, Format::F64) => quotient::<f64>(operation),
        (Sqrt, Format::F32) => each!(f32, |x| x.sqrt()),
        (Sqrt, Format::F64) => each!(f64, |x| x.sqrt()),
        // A sum with the least number that has no fraction is rounded in just that way.
        (Round, Format::F32) => each!(f32, |x| {
            const WHOLE: f32 = 1.0 / f32::EPSILON;
            if x.abs() < WHOLE { (x.abs() + WHOLE - WHOLE).copysign(x) } else { x }
        }),
        (Round, Format::F64) => each!(f64, |x| x.round_ties_even()),
        (Exp, Format::F32) => by_halves::<f32, functions::Exp>,
        (Exp, Format::F64) => by_halves::<f64, functions::Exp>,
        (Tanh, Format::F32) => by_halves::<f32, functions::Tanh>,
        (Tanh, Format::F64) => by_halves::<f64, functions::Tanh>,
        (Log, Format::F32) => each!(f32, |x| functions::log(x)),
        (Sigmoid, Format::F32) => each!(f32, |x| functions::sigmoid(x)),
        (Erf, Format::F32) => each!(f32, |x| functions::erf(x)),
        (Real(_) | RealOfTwo(_), Format::F64) => by_calls,
        _ => with_number!(working, W => for_any_number::<W>(operation)?),
    })
}

fn for_any_number<W: Number>(operation: Operation) -> Option<Loop> {
    #[inline(always)]
    fn truth<W: Number>(holds: bool) -> W {
        if holds { W::ONE } else { W::ZERO }
    }
    Some(match operation {
        Operation::Add => each!(W, |x, y| x.plus(y)),
        Operation::Subtract => each!(W, |x, y| x.minus(y)),
        Operation::Multiply => each!(W, |x, y| x.times(y)),
        Operation::Maximum => each!(W, |x, y| x.greatest(y)),
        Operation::Minimum => each!(W, |x, y| x.least(y)),
        Operation::Negate => each!(W, |x| x.negated()),
        Operation::Abs => each!(W, |x| x.magnitude()),
        Operation::Relu => each!(W, |x| x.or_greater(W::ZERO)),
        Operation::Clip => each!(W, |x, low, high| x.greatest(low).least(high)),
        Operation::Select => each!(W, |condition, x, y| if condition != W::ZERO { x } else { y }),
        Operation::Equal => each!(W, |x, y| truth(x == y)),
        Operation::NotEqual => each!(W, |x, y| truth(x != y)),
        Operation::Less => each!(W, |x, y| truth(x < y)),
        Operation::LessEqual => each!(W, |x, y| truth(x <= y)),
        _ => return None,
    })
}

fn bitwise<W: Number + BitAnd<Output = W> + BitOr<Output = W> + Not<Output = W>>(operation: Operation) -> Loop {
    match operation {
        Operation::And => each!(W, |x, y| x & y),
        Operation::Or => each!(W, |x, y| x | y),
        Operation::Xor => each!(W, |x, y| x.xor(y)),
        _ => each!(W, |x| !x),
    }
}

fn quotient<W: Number + Div<Output = W>>(operation: Operation) -> Loop {
    if let Operation::Divide = operation { each!(W, |x, y| x / y) } else { each!(W, |x| W::ONE / x) }
}

fn by_halves<W: Number, F: Halved<W>>(into: &mut [u8], [x, ..]: [&[u8]; 3], _: Operation) {
    F::of_block(typed_mut(into), typed(x), W::ZERO);
}

fn by_calls(into: &mut [u8], [x, y, _]: [&[u8]; 3], operation: Operation) {
    let (x, y) = (typed::<f64>(x), typed::<f64>(y));
    for (at, slot) in typed_mut::<f64>(into).iter_mut().enumerate() {
        match operation {
            Operation::Real(function) => *slot = function(x[at]),
            Operation::RealOfTwo(function) => *slot = function(x[at], y[at]),
            _ => {}
        }
    }
}
