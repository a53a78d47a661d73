//! The inputs that the search tries: those on which compilers go wrong.

use super::thresholds::Thresholds;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_COMPARED_ELEMENTS;
use stepfold_base::random::Random;
use stepfold_tensor::{Complex, DType, Scalar, Tensor, TensorType, shape};

#[derive(Clone, Copy)]
pub enum Distribution {
    /// Whole numbers near 0.
    Small,
    /// Few values, so that many are equal.
    Ties,
    /// Floats with all their digits, so that arithmetic rounds.
    Dense,
    /// Multiples of 1/4, on which ways of rounding disagree.
    Quarters,
    Positive,
    Zeros,
    /// Large enough for an exponential to overflow.
    Large,
    /// NaN and the infinities among small numbers.
    NonFinite,
    /// The ends of the dtype's range.
    Limits,
}

impl Distribution {
    pub const ALL: [Distribution; 9] = [
        Distribution::Small,
        Distribution::Dense,
        Distribution::Positive,
        Distribution::Ties,
        Distribution::Quarters,
        Distribution::Zeros,
        Distribution::Large,
        Distribution::NonFinite,
        Distribution::Limits,
    ];

    fn float(self, dtype: DType, random: &mut Random) -> f64 {
        let small = random.below(11) as f64 - 5.0;
        let greatest = Scalar::finite_range(dtype).1.as_f64();
        match self {
            Distribution::Small => small,
            Distribution::Ties => random.pick(&[-1.0, 1.0, 1.0, 2.0, 2.0]),
            Distribution::Quarters => (random.below(25) as f64 - 12.0) / 4.0,
            Distribution::Dense => 6.0 * random.unit() - 3.0,
            Distribution::Positive => 0.125 + 3.0 * random.unit(),
            Distribution::Zeros => random.pick(&[0.0, -0.0, 0.0, -0.0, 1.0, -1.0]),
            Distribution::Large => small * random.pick(&[20.0, 200.0]),
            Distribution::NonFinite => random.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, small, small, 1.0]),
            Distribution::Limits => {
                random.pick(&[greatest, -greatest, greatest / 2.0, 1.0 / greatest, -1.0 / greatest, 2.0])
            }
        }
    }

    /// Where floats are special, integers stay small enough to be indices, so that the program still runs.
    fn integer(self, (low, high): (i128, i128), random: &mut Random) -> i128 {
        match self {
            Distribution::Small => (random.below(11) as i128 - 5).clamp(low, high),
            Distribution::Positive => 1 + random.below(2) as i128,
            Distribution::Large if random.below(2) == 0 => random.bits() as i128,
            Distribution::Limits if random.below(2) == 0 => {
                random.pick(&[low, high, low + 1, high - 1, high / 2 + 1, -1])
            }
            Distribution::Dense => random.below(3) as i128,
            _ => random.below(2) as i128,
        }
    }

    pub fn element(self, dtype: DType, random: &mut Random) -> Scalar {
        match dtype.integer_range() {
            _ if dtype == DType::Bool => Scalar::Bool(random.below(2) == 0),
            Some(range) => Scalar::Int(self.integer(range, random)),
            None => Scalar::Complex(Complex::new(self.float(dtype, random), self.float(dtype, random))),
        }
    }
}

/// The inputs of one trial. Each style comes once for a choice of the unknown sizes and ranks, and small ones first.
pub fn inputs(types: &[TensorType], trial: usize, random: &mut Random) -> Result<Vec<Tensor>, Diagnostic> {
    const RANKS_AND_SIZES: [(usize, usize); 8] = [(1, 2), (1, 3), (2, 2), (1, 5), (2, 3), (1, 1), (3, 2), (4, 4)];
    let style = Distribution::ALL[trial % Distribution::ALL.len()];
    let (rank, size) = RANKS_AND_SIZES[trial / Distribution::ALL.len() % RANKS_AND_SIZES.len()];
    let sample = |ty: &TensorType| {
        let sizes =
            ty.dims.as_ref().map_or(vec![size; rank], |dims| dims.iter().map(|dim| dim.unwrap_or(size)).collect());
        if shape::checked_len(ty.dtype, &sizes)? > MAX_COMPARED_ELEMENTS {
            return Err(Diagnostic::new(format!(
                "An input ({ty}) has more than {MAX_COMPARED_ELEMENTS} elements, too many to search. Export the programs with smaller sizes."
            )));
        }
        Tensor::from_fn(ty.dtype, &sizes, |_| style.element(ty.dtype, random))
    };
    types.iter().map(sample).collect()
}

/// The tensor with 1 for each NaN, each infinity, and each float so large or so small that its square is out of
/// range. A size that a program names is an everyday one for it, and stays.
pub fn without_extremes(x: &Tensor, named: &Thresholds) -> Tensor {
    let limit = libm::sqrt(Scalar::finite_range(x.dtype()).1.as_f64());
    let is_ordinary = |part: f64| part == 0.0 || (1.0 / limit..=limit).contains(&part.abs()) || named.is_near(part);
    let is_kept = |z: Scalar| !x.dtype().is_inexact() || is_ordinary(z.as_f64()) && is_ordinary(z.as_complex().im);
    let element = |at| if is_kept(x.get(at)) { x.get(at) } else { Scalar::Int(1) };
    let tamed = (!x.iter().all(is_kept)).then(|| Tensor::from_fn(x.dtype(), x.shape(), element));
    tamed.and_then(Result::ok).unwrap_or_else(|| x.clone())
}
