//! The tables in which LiteRT looks functions of int16 up.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::tfl::Affine;
use crate::chain::Chain;
use stepfold_tensor::{DType, Scalar, Tensor};

/// `function` of each of these int32 values, which lie in `range`, by way of a table.
pub fn looked_up<'s>(
    x: &Chain<'s>,
    dtype: DType,
    range: RangeInclusive<i32>,
    function: impl Fn(i32) -> i32,
) -> Chain<'s> {
    let first = *range.start();
    let table = Tensor::from_fn(dtype, &[range.count()], |at| Scalar::Int(function(first + at as i32).into()));
    x.constant(table).gather(&if first == 0 { x.clone() } else { x.clone() - f64::from(first) }, 0)
}

/// A function at every 128th int16, with straight lines between.
pub struct Interpolation(Vec<i32>);

/// For a softmax, from -10 to 0.
pub static EXP_16: LazyLock<Interpolation> = LazyLock::new(|| Interpolation::for_softmax(10.0, 32767.0, &libm::exp));
/// For a softmax, `1 / (1 + x)` from 0 to 1.
pub static RECIPROCAL_16: LazyLock<Interpolation> =
    LazyLock::new(|| Interpolation::for_softmax(1.0, -32768.0, &|x| 1.0 / (1.0 + x)));

impl Interpolation {
    pub fn of(input: Affine, output: Affine, function: &dyn Fn(f32) -> f32) -> Interpolation {
        let [input, output] = [input, output].map(|own| (own.scale.into(), own.zero_point.into()));
        Interpolation::new(input, output, &|x| function(x as f32).into(), |x| (x as f32).into())
    }

    fn for_softmax(span: f64, zero_point: f64, function: &dyn Fn(f64) -> f64) -> Interpolation {
        Interpolation::new((span / 65535.0, zero_point), (2.0 / 65535.0, 0.0), function, |x| x)
    }

    /// Each side has a scale and a zero point. `rounded` follows each operation, to give the precision of the kernel.
    fn new(input: (f64, f64), output: (f64, f64), function: &dyn Fn(f64) -> f64, rounded: fn(f64) -> f64) -> Self {
        let ends =
            |(scale, zero_point): (f64, f64)| [-32768.0, 32767.0].map(|end: f64| rounded(scale * (end - zero_point)));
        let ([first, last], [low, high]) = (ends(input), ends(output));
        let step = rounded(last - first) / 512.0;
        let inverse_scale = rounded(65536.0 / rounded(high - low));
        let scaled = |x: f64| rounded(function(x) * inverse_scale);
        let place = |at: u32| rounded(first + rounded(f64::from(at) * step));
        // A sample moves by half of what the straight line would miss at its middle.
        let sample = |at: u32| {
            let own = libm::round(scaled(place(at)));
            let on_line = libm::round(rounded(scaled(place(at + 1)) + own) / 2.0);
            own - libm::round((on_line - libm::round(scaled(rounded(place(at) + step / 2.0)))) / 2.0)
        };
        Interpolation((0..512).map(sample).chain([libm::round(scaled(last))]).map(|y| (y as i16).into()).collect())
    }

    /// What lies outside int16 counts as its end.
    pub fn at(&self, q: i32) -> i32 {
        let q = q.clamp(i16::MIN.into(), i16::MAX.into());
        let index = (256 + (q >> 7)) as usize;
        let slope = i32::from((self.0[index + 1] - self.0[index]) as i16);
        i32::from((self.0[index] + ((slope * (q & 127) + 64) >> 7)) as i16)
    }
}

/// The sigmoid of each 24th from 0, in 16 bits, moved by half of what a straight line to the next would miss.
static SIGMOID: LazyLock<Vec<i32>> = LazyLock::new(|| {
    let exact = |at: f64| 65536.0 / (1.0 + libm::exp(-at / 24.0));
    let sample = |at: f64| exact(at) + (exact(at + 0.5) - (exact(at) + exact(at + 1.0)) / 2.0) / 2.0;
    (0..255).map(|at| libm::round(sample(at.into())) as i32).chain([65535]).collect()
});

/// `q` on a scale on which 1 is 3 × 4096.
fn on_sigmoid_scale(q: i32, scale: f32) -> i64 {
    let mut multiplier = f64::from(scale) * 4096.0 * 3.0;
    let mut shift = 0;
    while multiplier <= 32767.0 / 2.0 && shift <= 30 {
        shift += 1;
        multiplier *= 2.0;
    }
    (i64::from(q) * i64::from(multiplier as i32) + (1 << shift >> 1)) >> shift
}

/// The sigmoid at `place`, of which `bits` lie between two samples. The result has that many more than a sample.
fn sigmoid(place: i64, bits: u32) -> Option<i32> {
    let index = usize::try_from(place >> bits).ok().filter(|&index| index < 255)?;
    Some((SIGMOID[index] << bits) + (place & ((1 << bits) - 1)) as i32 * (SIGMOID[index + 1] - SIGMOID[index]))
}

pub fn logistic_16(q: i32, scale: f32) -> i32 {
    let x = on_sigmoid_scale(q, scale);
    let upper = sigmoid(x.abs(), 9).unwrap_or(0x7FFF << 10);
    (if x >= 0 { upper + 512 } else { (1 << 25) - upper + 511 }) >> 10
}

/// `tanh(x)` is `2 × sigmoid(2x) − 1`.
pub fn tanh_16(q: i32, scale: f32) -> i32 {
    let x = on_sigmoid_scale(q, scale);
    let size = sigmoid(x.abs(), 8).unwrap_or(0xFFFF << 8) - (1 << 23);
    (if x >= 0 { size + 128 } else { 127 - size }) >> 8
}
