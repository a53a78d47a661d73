//! How two values differ. Every comparison of results comes here.

use std::cell::LazyCell;
use std::rc::Rc;

use super::{DType, FloatFormat, Scalar, Tensor};

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Bit for bit, except that all NaNs are alike.
    Same,
    SignOfZero,
    /// Floats that are within their margin.
    Rounding,
    /// Every other difference has a NaN or an infinity on one side.
    NonFinite,
    Value,
    /// Another shape, dtype or number of results.
    Shape,
}

/// For each element of a tensor, how far rounding may have moved it. Empty where nothing is known of its past.
pub type Margin = Rc<[f64]>;

/// The margin of a float for its own size: the last quarter of its digits.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    pub relative: f64,
    /// Below this size floats are evenly spaced.
    least_normal: f64,
}

impl Tolerance {
    pub fn of(dtype: DType) -> Tolerance {
        let least_normal = dtype.float_format().map_or(0.0, FloatFormat::least_normal);
        Tolerance { relative: libm::pow(dtype.epsilon(), 0.75), least_normal }
    }

    pub fn at_least(self, relative: f64) -> Tolerance {
        Tolerance { relative: self.relative.max(relative), ..self }
    }

    pub fn margin(self, x: Scalar) -> f64 {
        let finite_parts = parts(x).into_iter().filter(|part| part.is_finite());
        self.relative * finite_parts.fold(self.least_normal, |size, part| size.max(part.abs()))
    }
}

impl Change {
    /// The gravest difference between two elements in the same place.
    ///
    /// A float is judged against its own size, and against the sizes that flowed into it, which `margins` gives for
    /// the tensors of each side. That takes more runs of the programs, so it is asked only where it can matter.
    pub fn between(before: &[Tensor], after: &[Tensor], margins: impl FnOnce() -> [Vec<Margin>; 2]) -> Change {
        if before.len() != after.len() || before.iter().zip(after).any(|(a, b)| a.ty() != b.ty()) {
            return Change::Shape;
        }
        let margins = LazyCell::new(margins);
        let inherited = |result: usize, at: usize| {
            margins.iter().filter_map(|side| side.get(result)?.get(at).copied()).fold(0.0, f64::max)
        };
        let mut gravest = Change::Same;
        for (result, (a, b)) in before.iter().zip(after).enumerate().filter(|(_, (a, b))| a != b) {
            if !a.dtype().is_inexact() {
                return Change::Value;
            }
            let tolerance = Tolerance::of(a.dtype());
            for (at, (x, y)) in a.iter().zip(b.iter()).enumerate() {
                let own = tolerance.margin(x).max(tolerance.margin(y));
                gravest = gravest.max(of_elements(x, y, |gap| gap <= own || gap <= inherited(result, at)));
                if gravest == Change::Value {
                    return gravest;
                }
            }
        }
        gravest
    }

    /// [`Change::between`] values of which only their own sizes are known.
    pub fn by_own_size(before: &[Tensor], after: &[Tensor]) -> Change {
        Change::between(before, after, Default::default)
    }
}

fn parts(x: Scalar) -> [f64; 2] {
    [x.as_complex().re, x.as_complex().im]
}

fn of_elements(x: Scalar, y: Scalar, is_within_margin: impl Fn(f64) -> bool) -> Change {
    // A complex number with a NaN in either part is a NaN.
    if x.is_nan() && y.is_nan() {
        return Change::Same;
    }
    let of_parts = |(x, y): (f64, f64)| {
        if x.to_bits() == y.to_bits() {
            Change::Same
        } else if x == y {
            Change::SignOfZero
        } else if !x.is_finite() || !y.is_finite() {
            Change::NonFinite
        } else if is_within_margin((x - y).abs()) {
            Change::Rounding
        } else {
            Change::Value
        }
    };
    parts(x).into_iter().zip(parts(y)).map(of_parts).fold(Change::Same, Change::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(values: &[f32]) -> [Tensor; 1] {
        [Tensor::from_vec(&[values.len()], values.to_vec()).unwrap()]
    }

    #[test]
    fn each_kind_is_told_apart() {
        let change = |a: &[f32], b: &[f32]| Change::by_own_size(&floats(a), &floats(b));
        assert_eq!(change(&[1.0, f32::NAN], &[1.0, -f32::NAN]), Change::Same);
        assert_eq!(change(&[0.0], &[-0.0]), Change::SignOfZero);
        assert_eq!(change(&[0.3, 0.0], &[0.300_000_04, -0.0]), Change::Rounding);
        assert_eq!(change(&[f32::INFINITY], &[89.0]), Change::NonFinite);
        assert_eq!(change(&[f32::NAN, 1.0], &[0.0, 1.001]), Change::Value);
        assert_eq!(change(&[0.5, -1e9], &[-0.5, -1e9]), Change::Value);
        assert_eq!(change(&[1.0], &[1.0, 1.0]), Change::Shape);
    }

    #[test]
    fn a_margin_excuses_its_own_float_and_no_integer() {
        let margins = || [vec![Margin::from([2.0, 0.0])], Vec::new()];
        assert_eq!(Change::between(&floats(&[0.0, 0.0]), &floats(&[1.0, 0.0]), margins), Change::Rounding);
        assert_eq!(Change::between(&floats(&[0.0, 0.0]), &floats(&[0.0, 1.0]), margins), Change::Value);
        let int = |n| [Tensor::int_vector(DType::Int64, &[n])];
        assert_eq!(Change::between(&int(1 << 60), &int((1 << 60) + 1), margins), Change::Value);
    }
}
