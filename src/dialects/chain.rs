//! The steps of a recipe, written as a formula.

use std::ops::{Add, Div, Mul, Sub};

use super::table::Results;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::primitive::Function;
use stepfold_ops::{Attr, Attrs, OpResult, Operand, Site};
use stepfold_tensor::{DType, Scalar, Tensor};

/// A value in a recipe, or the first fault on the way to it, which each later step passes on.
#[derive(Clone)]
pub struct Chain<'s> {
    site: &'s Site<'s>,
    value: OpResult<Operand>,
}

impl<'s> Chain<'s> {
    pub fn new(site: &'s Site<'s>, value: OpResult<Operand>) -> Chain<'s> {
        Chain { site, value }
    }

    pub fn operand(site: &'s Site<'s>, position: usize) -> Chain<'s> {
        Chain::new(site, Ok(site.operands[position].clone()))
    }

    pub fn into_operand(self) -> OpResult<Operand> {
        self.value
    }

    /// As the recipe's only result.
    pub fn into_results(self) -> Results {
        Ok(vec![self.value?])
    }

    pub fn dtype(&self) -> DType {
        self.value.as_ref().map_or(DType::Float32, |x| x.ty.dtype)
    }

    pub fn constant(&self, value: Result<Tensor, Diagnostic>) -> Chain<'s> {
        Chain::new(self.site, value.map(|value| Operand::from(&value)).map_err(Into::into))
    }

    /// A constant of this value's dtype.
    pub fn numbers(&self, shape: &[usize], element: impl Fn(usize) -> f64) -> Chain<'s> {
        self.constant(Tensor::from_fn(self.dtype(), shape, |at| Scalar::Float(element(at))))
    }

    pub fn number(&self, value: impl Into<f64>) -> Chain<'s> {
        Chain::new(self.site, Ok(Operand::number(self.dtype(), value.into())))
    }

    pub fn integers(&self, values: &[i64]) -> Chain<'s> {
        Chain::new(self.site, Ok(Operand::integers(values)))
    }

    /// `op` on this value and `rest`.
    pub fn with(&self, op: &str, rest: &[&Chain<'s>], attrs: &Attrs) -> Chain<'s> {
        let operands: OpResult<Vec<Operand>> = [&self].into_iter().chain(rest).map(|x| x.value.clone()).collect();
        let results = operands.and_then(|operands| self.site.apply_all(op, &operands, attrs, &[]));
        let first =
            results.and_then(|results| results.into_iter().next().ok_or_else(|| self.site.fault("has no result")));
        Chain::new(self.site, first)
    }

    pub fn by(&self, op: &str, other: &Chain<'s>) -> Chain<'s> {
        self.with(op, &[other], &Attrs::new())
    }

    pub fn then(&self, op: &str) -> Chain<'s> {
        self.with(op, &[], &Attrs::new())
    }

    /// A function that `prim.map` knows, on operands of one dtype and of known shapes.
    pub fn map(&self, function: &Function, rest: &[&Chain<'s>]) -> Chain<'s> {
        self.with("prim.map", rest, &Attrs::new().with("function", Attr::Str(function.name.into())))
    }

    pub fn cast(&self, dtype: DType) -> Chain<'s> {
        if self.dtype() == dtype {
            return self.clone();
        }
        self.with("tf.Cast", &[], &Attrs::new().with("DstT", Attr::DType(dtype)))
    }

    /// To the nearest whole number. A half goes away from zero, as in C.
    pub fn round_away(&self) -> Chain<'s> {
        self.then("stablehlo.round_nearest_afz")
    }

    pub fn clamp(&self, low: f64, high: f64) -> Chain<'s> {
        self.by("tf.Maximum", &self.number(low)).by("tf.Minimum", &self.number(high))
    }

    /// Of a condition: `yes` where it holds, and `no` elsewhere.
    pub fn select(&self, yes: &Chain<'s>, no: &Chain<'s>) -> Chain<'s> {
        self.with("tf.SelectV2", &[yes, no], &Attrs::new())
    }

    pub fn reshape(&self, shape: &[usize]) -> Chain<'s> {
        self.by("tf.Reshape", &self.integers(&Vec::from_iter(shape.iter().map(|&size| size as i64))))
    }

    pub fn transpose(&self, order: &[i64]) -> Chain<'s> {
        self.by("tf.Transpose", &self.integers(order))
    }

    /// One of TensorFlow's reductions, which keeps its axes.
    pub fn reduce(&self, op: &str, axes: &[i64]) -> Chain<'s> {
        self.with(op, &[&self.integers(axes)], &Attrs::new().with("keep_dims", Attr::Bool(true)))
    }

    pub fn gather(&self, indices: &Chain<'s>, axis: usize) -> Chain<'s> {
        let axis = Chain::new(self.site, Ok(Operand::number(DType::Int32, axis as f64)));
        self.with("tf.GatherV2", &[indices, &axis], &Attrs::new())
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:literal;)*) => {$(
        impl<'s> $trait for Chain<'s> {
            type Output = Chain<'s>;

            fn $method(self, other: Chain<'s>) -> Chain<'s> {
                self.by($op, &other)
            }
        }

        impl<'s> $trait<f64> for Chain<'s> {
            type Output = Chain<'s>;

            fn $method(self, other: f64) -> Chain<'s> {
                self.by($op, &self.number(other))
            }
        }
    )*};
}

operators! {
    Add add "tf.AddV2";
    Sub sub "tf.Sub";
    Mul mul "tf.Mul";
    Div div "tf.RealDiv";
}
