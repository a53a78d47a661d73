//! A tensor on a tape, with the arithmetic that lets a gradient rule read like its formula.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Slot, Tape};
use crate::{Attr, Attrs};
use stepfold_tensor::{DType, Scalar, Tensor, TensorType};

#[derive(Clone, Copy)]
pub struct Value<'t> {
    pub tape: &'t Tape,
    pub slot: Slot,
}

impl<'t> Value<'t> {
    pub fn ty(self) -> TensorType {
        self.tape.operand(self.slot).ty
    }

    pub fn dtype(self) -> DType {
        self.ty().dtype
    }

    /// Result number `output` of the op `name` on this value and `rest`.
    pub fn result_of(self, name: &str, rest: &[Value<'t>], attrs: Attrs, output: usize) -> Value<'t> {
        let results = self.tape.emit(name, &[&[self], rest].concat(), attrs);
        results[output.min(results.len() - 1)]
    }

    pub fn with(self, name: &str, rest: &[Value<'t>], attrs: Attrs) -> Value<'t> {
        self.result_of(name, rest, attrs, 0)
    }

    pub fn op(self, name: &str, rest: &[Value<'t>]) -> Value<'t> {
        self.with(name, rest, Attrs::new())
    }

    pub fn then(self, name: &str) -> Value<'t> {
        self.op(name, &[])
    }

    /// A scalar constant of this value's dtype.
    pub fn number(self, value: f64) -> Value<'t> {
        self.tape.constant(Tensor::scalar(self.dtype(), Scalar::Float(value)))
    }

    /// An int32 scalar on the same tape.
    pub fn int(self, value: i64) -> Value<'t> {
        self.tape.constant(Tensor::scalar(DType::Int32, Scalar::Int(value.into())))
    }

    /// An int32 vector on the same tape.
    pub fn ints(self, values: &[i64]) -> Value<'t> {
        self.tape.constant(Tensor::int_vector(DType::Int32, values))
    }

    pub fn conj(self) -> Value<'t> {
        if self.dtype().is_complex() { self.then("Conj") } else { self }
    }

    pub fn square(self) -> Value<'t> {
        self.then("Square")
    }

    pub fn cast(self, dtype: DType) -> Value<'t> {
        if self.dtype() == dtype { self } else { self.with("Cast", &[], Attrs::new().with("DstT", Attr::DType(dtype))) }
    }

    /// This value where `condition` holds, and zero elsewhere.
    pub fn only_where(self, condition: Value<'t>) -> Value<'t> {
        condition.op("SelectV2", &[self, self.number(0.0)])
    }

    /// The shape as an int32 vector: a constant if every size is known.
    pub fn shape(self) -> Value<'t> {
        let known = |sizes: Vec<usize>| self.ints(&sizes.into_iter().map(|size| size as i64).collect::<Vec<_>>());
        self.ty().shape().map_or_else(|| self.then("Shape"), known)
    }

    pub fn rank(self) -> Value<'t> {
        self.ty().rank().map_or_else(|| self.then("Rank"), |rank| self.int(rank as i64))
    }

    pub fn reshape(self, shape: Value<'t>) -> Value<'t> {
        self.op("Reshape", &[shape])
    }

    /// Undoes broadcasting: adds up along the axes that `model` was repeated along.
    pub fn summed_to(self, model: Value<'t>) -> Value<'t> {
        let axes = model.shape().op("BroadcastGradientArgs", &[self.shape()]);
        self.op("Sum", &[axes]).reshape(model.shape())
    }
}

impl<'t> Neg for Value<'t> {
    type Output = Value<'t>;

    fn neg(self) -> Value<'t> {
        self.then("Neg")
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:literal;)*) => {$(
        impl<'t> $trait for Value<'t> {
            type Output = Value<'t>;

            fn $method(self, other: Value<'t>) -> Value<'t> {
                self.op($op, &[other])
            }
        }

        impl<'t> $trait<f64> for Value<'t> {
            type Output = Value<'t>;

            fn $method(self, other: f64) -> Value<'t> {
                self.op($op, &[self.number(other)])
            }
        }

        impl<'t> $trait<Value<'t>> for f64 {
            type Output = Value<'t>;

            fn $method(self, other: Value<'t>) -> Value<'t> {
                other.number(self).op($op, &[other])
            }
        }
    )*};
}

operators! {
    Add add "AddV2";
    Sub sub "Sub";
    Mul mul "Mul";
    Div div "RealDiv";
}
