//! Writing one computation as a row of primitives, for a caller that runs them, records them or both.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Function, OperandType, Primitive, ReduceKind, functions, refusal};
use crate::{Attrs, Conventions, OpError, OpResult};
use stepfold_tensor::{DType, Layout, Scalar, Tensor};

/// A tensor, under the number that its builder gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueId(pub usize);

/// Takes the primitives that a gradient or a lowering is made of.
pub trait Builder {
    fn constant(&mut self, value: Tensor) -> ValueId;

    fn emit(&mut self, primitive: Primitive, operands: &[ValueId]) -> OpResult<ValueId>;

    fn type_of(&self, value: ValueId) -> OperandType<'_>;

    /// The elements, if this builder computes them.
    fn known(&self, _value: ValueId) -> Option<Tensor> {
        None
    }

    /// Names a value on the way through a composite op, for a builder that shows it.
    fn stage(&mut self, _value: ValueId, _name: &'static str, _sentence: &'static str) {}
}

/// Runs each primitive as it comes.
#[derive(Default)]
pub struct Eager {
    pub values: Vec<Tensor>,
    pub conventions: Conventions,
}

impl Builder for Eager {
    fn constant(&mut self, value: Tensor) -> ValueId {
        self.values.push(value);
        ValueId(self.values.len() - 1)
    }

    fn emit(&mut self, primitive: Primitive, operands: &[ValueId]) -> OpResult<ValueId> {
        let operands: Vec<Tensor> = operands.iter().map(|operand| self.values[operand.0].clone()).collect();
        Ok(self.constant(primitive.run(&operands, self.conventions)?))
    }

    fn type_of(&self, value: ValueId) -> OperandType<'_> {
        (self.values[value.0].dtype(), self.values[value.0].shape())
    }

    fn known(&self, value: ValueId) -> Option<Tensor> {
        Some(self.values[value.0].clone())
    }
}

/// Calls `formula` with a [`Term`] for each of `values`. It fails if any primitive that was emitted is refused.
pub fn build<T>(builder: &mut dyn Builder, values: &[ValueId], formula: impl FnOnce(&[Term]) -> T) -> OpResult<T> {
    write(builder, |writer| formula(&values.iter().map(|&id| writer.term(id)).collect::<Vec<_>>()))
}

/// [`build`] for a formula that may have no operand to start from.
pub fn write<T>(builder: &mut dyn Builder, formula: impl FnOnce(Writer) -> T) -> OpResult<T> {
    let emitter = RefCell::new(Emitter { builder, error: None });
    let written = formula(Writer(&emitter));
    emitter.into_inner().error.map_or(Ok(written), Err)
}

#[derive(Clone, Copy)]
pub struct Writer<'b>(&'b RefCell<dyn Emit + 'b>);

impl<'b> Writer<'b> {
    pub fn term(self, id: ValueId) -> Term<'b> {
        Term { emitter: self.0, id }
    }

    pub fn constant(self, value: Tensor) -> Term<'b> {
        let id = self.0.borrow_mut().parts().0.constant(value);
        self.term(id)
    }
}

/// Keeps the first refusal and emits nothing after it, so that a formula needs no error handling of its own.
struct Emitter<'a> {
    builder: &'a mut dyn Builder,
    error: Option<OpError>,
}

/// An [`Emitter`] without its lifetime.
trait Emit {
    fn parts(&mut self) -> (&mut dyn Builder, &mut Option<OpError>);
}

impl Emit for Emitter<'_> {
    fn parts(&mut self) -> (&mut dyn Builder, &mut Option<OpError>) {
        (self.builder, &mut self.error)
    }
}

/// A value in a builder, with the arithmetic that lets a rule read like its formula.
#[derive(Clone, Copy)]
pub struct Term<'b> {
    emitter: &'b RefCell<dyn Emit + 'b>,
    id: ValueId,
}

impl<'b> Term<'b> {
    pub fn id(self) -> ValueId {
        self.id
    }

    pub fn dtype(self) -> DType {
        self.emitter.borrow_mut().parts().0.type_of(self.id).0
    }

    pub fn shape(self) -> Vec<usize> {
        self.emitter.borrow_mut().parts().0.type_of(self.id).1.to_vec()
    }

    /// Calls the builder itself, unless something was refused already.
    pub fn with_builder(self, write: impl FnOnce(&mut dyn Builder) -> OpResult<ValueId>) -> Term<'b> {
        let mut emitter = self.emitter.borrow_mut();
        let (builder, error) = emitter.parts();
        if error.is_none() {
            match write(builder) {
                Ok(id) => return Term { id, ..self },
                Err(refused) => *error = Some(refused),
            }
        }
        self
    }

    /// The primitive on this value and `rest`.
    pub fn apply(self, primitive: Primitive, rest: &[Term<'b>]) -> Term<'b> {
        let operands: Vec<ValueId> = [self].iter().chain(rest).map(|term| term.id).collect();
        self.with_builder(|builder| builder.emit(primitive, &operands))
    }

    /// See [`Builder::stage`].
    pub fn stage(self, name: &'static str, sentence: &'static str) -> Term<'b> {
        self.with_builder(|builder| {
            builder.stage(self.id, name, sentence);
            Ok(self.id)
        })
    }

    /// Makes the whole of [`build`] fail.
    pub fn refuse(self, message: impl Into<String>) -> Term<'b> {
        self.with_builder(|_| Err(refusal(message)))
    }

    pub fn map(self, function: &'static Function, rest: &[Term<'b>]) -> Term<'b> {
        self.apply(Primitive::map(function), rest)
    }

    pub fn then(self, function: &'static Function) -> Term<'b> {
        self.map(function, &[])
    }

    pub fn constant(self, value: Tensor) -> Term<'b> {
        self.with_builder(|builder| Ok(builder.constant(value)))
    }

    /// A scalar of this value's dtype.
    pub fn number(self, value: f64) -> Term<'b> {
        self.constant(Tensor::scalar(self.dtype(), Scalar::Float(value)))
    }

    /// Zeros of this value's dtype.
    pub fn zeros(self, shape: &[usize]) -> Term<'b> {
        self.number(0.0).broadcast_to(shape)
    }

    pub fn cast(self, dtype: DType) -> Term<'b> {
        if self.dtype() == dtype { self } else { self.apply(Primitive::cast(dtype), &[]) }
    }

    pub fn conj(self) -> Term<'b> {
        if self.dtype().is_complex() { self.then(&functions::CONJ) } else { self }
    }

    pub fn square(self) -> Term<'b> {
        self.then(&functions::SQUARE)
    }

    /// Of a condition: `yes` where it holds, and `no` elsewhere.
    pub fn select(self, yes: Term<'b>, no: Term<'b>) -> Term<'b> {
        self.map(&functions::SELECT, &[yes, no])
    }

    /// This value where `condition` holds, and zero elsewhere.
    pub fn only_where(self, condition: Term<'b>) -> Term<'b> {
        condition.select(self, self.number(0.0))
    }

    /// A comparison with a number, such as `x.is(&GREATER, 0.0)`.
    pub fn is(self, comparison: &'static Function, value: f64) -> Term<'b> {
        self.map(comparison, &[self.number(value)])
    }

    /// Emits nothing for a layout that changes nothing.
    pub fn view(self, layout: Layout) -> Term<'b> {
        if layout == Layout::contiguous(&self.shape()) { self } else { self.apply(Primitive::View(layout), &[]) }
    }

    pub fn reshape(self, shape: &[usize]) -> Term<'b> {
        self.view(Layout::contiguous(shape))
    }

    pub fn broadcast_to(self, shape: &[usize]) -> Term<'b> {
        let own = self.shape();
        if own == shape { self } else { self.view(Layout::broadcast(&own, shape)) }
    }

    /// Axis `i` of the result is axis `order[i]` of this value.
    pub fn transpose(self, order: &[usize]) -> Term<'b> {
        let own = self.shape();
        if order.iter().all(|&axis| axis < own.len()) {
            self.view(Layout::contiguous(&own).select(order))
        } else {
            self.refuse("There is no such axis.")
        }
    }

    pub fn reduce(self, kind: ReduceKind, axes: &[usize], keep_dims: bool) -> Term<'b> {
        self.apply(Primitive::reduce(kind, axes, keep_dims), &[])
    }

    /// Undoes broadcasting: adds up along the axes that a tensor of this shape was repeated along.
    pub fn summed_to(self, shape: &[usize]) -> Term<'b> {
        let own = self.shape();
        let Some(lead) = own.len().checked_sub(shape.len()) else { return self.broadcast_to(shape) };
        let is_repeated = |&axis: &usize| axis < lead || (shape[axis - lead] == 1 && own[axis] != 1);
        let axes: Vec<usize> = (0..own.len()).filter(is_repeated).collect();
        if axes.is_empty() { self } else { self.reduce(ReduceKind::Sum, &axes, axes.len() > lead).reshape(shape) }
    }
}

/// One application of a primitive, as its gradient sees it.
pub struct Backward<'b> {
    pub operands: Vec<Term<'b>>,
    pub result: Term<'b>,
    /// The gradient of the result.
    pub dy: Term<'b>,
    /// The position of the operand whose gradient is sought.
    pub wrt: usize,
    /// Those of a [`super::Map`], or of an op that is one whole.
    pub attrs: Attrs,
}

impl<'b> Backward<'b> {
    pub fn x(&self) -> Term<'b> {
        self.operands[0]
    }

    pub fn y(&self) -> Term<'b> {
        self.operands[1]
    }

    /// The operand whose gradient is sought.
    pub fn own(&self) -> Term<'b> {
        self.operands[self.wrt]
    }

    /// Of two operands, the one whose gradient is not sought.
    pub fn other(&self) -> Term<'b> {
        self.operands[1 - self.wrt]
    }

    /// The chain rule: the result's gradient times the local slope.
    pub fn chain(&self, slope: Term<'b>) -> Term<'b> {
        self.dy * slope.conj()
    }

    /// The result's gradient for the first operand, and its negation for the second.
    pub fn signed_dy(&self) -> Term<'b> {
        if self.wrt == 0 { self.dy } else { -self.dy }
    }
}

impl<'b> Neg for Term<'b> {
    type Output = Term<'b>;

    fn neg(self) -> Term<'b> {
        self.then(&functions::NEG)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $function:ident;)*) => {$(
        impl<'b> $trait for Term<'b> {
            type Output = Term<'b>;

            fn $method(self, other: Term<'b>) -> Term<'b> {
                self.map(&functions::$function, &[other])
            }
        }

        impl<'b> $trait<f64> for Term<'b> {
            type Output = Term<'b>;

            fn $method(self, other: f64) -> Term<'b> {
                self.$method(self.number(other))
            }
        }

        impl<'b> $trait<Term<'b>> for f64 {
            type Output = Term<'b>;

            fn $method(self, other: Term<'b>) -> Term<'b> {
                other.number(self).$method(other)
            }
        }
    )*};
}

operators! {
    Add add ADD;
    Sub sub SUB;
    Mul mul MUL;
    Div div DIV;
}
