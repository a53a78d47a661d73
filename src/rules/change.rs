//! How two results of a program differ.

use crate::tensor::{DType, Scalar, Tensor};

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Bit for bit, except that all NaNs are alike.
    Same,
    SignOfZero,
    /// Floats that agree in the first three quarters of their digits.
    Rounding,
    /// Every other difference has a NaN or an infinity on one side.
    NonFinite,
    Value,
    /// Another shape, dtype or number of results.
    Shape,
}

impl Change {
    /// The gravest difference between any two elements.
    pub fn between(before: &[Tensor], after: &[Tensor]) -> Change {
        if before.len() != after.len() {
            return Change::Shape;
        }
        before.iter().zip(after).map(|(a, b)| of_tensors(a, b)).max().unwrap_or(Change::Same)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Change::Same => "the same",
            Change::SignOfZero => "only the sign of zero",
            Change::Rounding => "only rounding",
            Change::NonFinite => "only with NaN or infinity",
            Change::Value => "another value",
            Change::Shape => "another shape",
        }
    }
}

fn of_tensors(a: &Tensor, b: &Tensor) -> Change {
    if a.ty() != b.ty() {
        return Change::Shape;
    }
    let pairs = || a.iter().zip(b.iter()).filter(|(x, y)| !x.identical(*y));
    if pairs().next().is_none() {
        return Change::Same;
    }
    if !a.dtype().is_inexact() {
        return Change::Value;
    }
    let parts = |x: Scalar| [x.as_complex().re, x.as_complex().im];
    let largest =
        a.iter().chain(b.iter()).flat_map(parts).filter(|x| x.is_finite()).fold(0.0, |most: f64, x| most.max(x.abs()));
    let numbers = pairs().flat_map(|(x, y)| parts(x).into_iter().zip(parts(y)));
    numbers.map(|(x, y)| of_numbers(x, y, largest, a.dtype().real())).max().unwrap_or(Change::Same)
}

/// Where terms cancel, the error is that of the terms, for which the tensor's `largest` element stands in.
fn of_numbers(x: f64, y: f64, largest: f64, dtype: DType) -> Change {
    let epsilon = match dtype {
        DType::Float16 => half::f16::EPSILON.to_f64(),
        DType::BFloat16 => half::bf16::EPSILON.to_f64(),
        DType::Float32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    };
    let tolerance = (libm::pow(epsilon, 0.75) * x.abs().max(y.abs())).max(2.0 * epsilon * largest);
    if Scalar::Float(x).identical(Scalar::Float(y)) {
        Change::Same
    } else if x == y {
        Change::SignOfZero
    } else if !x.is_finite() || !y.is_finite() {
        Change::NonFinite
    } else if (x - y).abs() <= tolerance {
        Change::Rounding
    } else {
        Change::Value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_told_apart() {
        let floats = |values: &[f32]| [Tensor::from_vec(&[values.len()], values.to_vec()).unwrap()];
        let change = |a: &[f32], b: &[f32]| Change::between(&floats(a), &floats(b));
        assert_eq!(change(&[1.0, f32::NAN], &[1.0, -f32::NAN]), Change::Same);
        assert_eq!(change(&[0.0], &[-0.0]), Change::SignOfZero);
        assert_eq!(change(&[0.3, 0.0], &[0.300_000_04, -0.0]), Change::Rounding);
        assert_eq!(change(&[f32::INFINITY], &[89.0]), Change::NonFinite);
        assert_eq!(change(&[f32::NAN, 1.0], &[0.0, 1.001]), Change::Value);
        assert_eq!(change(&[1.0], &[1.0, 1.0]), Change::Shape);
        let int = |n| [Tensor::int_vector(DType::Int64, &[n])];
        assert_eq!(Change::between(&int(1 << 60), &int((1 << 60) + 1)), Change::Value);
    }
}
