//! Rows of primitives that many lowerings share. None of them panics on a term of the wrong rank, since a term stands
//! for its first operand once anything is refused.

use super::arguments::Arguments;
use stepfold_ops::primitive::{
    Border, Bounds, Contract, Indexing, Join, Pad, Primitive, ReduceKind, Term, Widths, functions,
};
use stepfold_ops::{Lowered, Lowering, OpResult, results};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};

pub trait Inputs<'b> {
    /// An optional input, by ONNX's count.
    fn input(&self, input: usize) -> Option<Term<'b>>;

    /// [`Inputs::input`], [widened](Terms::widened).
    fn wide(&self, input: usize) -> Option<Term<'b>> {
        self.input(input).map(Terms::widened)
    }

    /// As many of these as the node has results, each in its result's dtype and shape.
    fn give(&self, terms: impl IntoIterator<Item = Term<'b>>) -> Lowered;

    /// A constant vector of positions.
    fn indices(&self, count: usize, position: impl Fn(usize) -> i128) -> OpResult<Term<'b>>;
}

impl<'b> Inputs<'b> for Lowering<'_, 'b> {
    fn input(&self, input: usize) -> Option<Term<'b>> {
        Some(self.operands[self.signature.operand_of(input)?])
    }

    fn give(&self, terms: impl IntoIterator<Item = Term<'b>>) -> Lowered {
        results(self.outputs.iter().zip(terms).map(|((dtype, sizes), term)| term.cast(*dtype).shaped(sizes)))
    }

    fn indices(&self, count: usize, position: impl Fn(usize) -> i128) -> OpResult<Term<'b>> {
        Ok(self.constant(Tensor::from_fn(DType::Int64, &[count], |at| Scalar::Int(position(at)))?))
    }
}

pub trait Terms<'b>: Copy {
    fn term(self) -> Term<'b>;

    fn rank(self) -> usize {
        self.term().shape().len()
    }

    /// In float32, if it is a shorter float.
    fn widened(self) -> Term<'b> {
        let x = self.term();
        if x.dtype().is_float() && x.dtype().bits() < 32 { x.cast(DType::Float32) } else { x }
    }

    /// A reshape that refuses any other number of cells.
    fn shaped(self, sizes: &[usize]) -> Term<'b> {
        let x = self.term();
        if shape::checked_len(DType::Bool, sizes).ok() == Some(shape::len(&x.shape())) {
            x.reshape(sizes)
        } else {
            x.refuse(format!(
                "A tensor of shape {} does not fill {}.",
                shape::bracketed(&x.shape()),
                shape::bracketed(sizes)
            ))
        }
    }

    /// Splits the axes into `parts`, puts those in this order, and merges them into `sizes`.
    fn rearranged(self, parts: &[usize], order: &[usize], sizes: &[usize]) -> Term<'b> {
        self.shaped(parts).transpose(order).shaped(sizes)
    }

    /// Repeats each position of `axis` this many times in a row.
    fn repeated(self, axis: usize, times: usize) -> Term<'b> {
        let x = self.term();
        let mut sizes = x.shape();
        let Some(size) = sizes.get(axis).filter(|_| times != 1) else { return x };
        let size = size.saturating_mul(times);
        let mut layout = Layout::contiguous(&sizes);
        layout.shape.insert(axis + 1, times);
        layout.strides.insert(axis + 1, 0);
        sizes[axis] = size;
        x.view(layout).shaped(&sizes)
    }

    /// Its cells as a vector that broadcasts along `axis` of a tensor of this rank.
    fn along(self, axis: usize, rank: usize) -> Term<'b> {
        let mut sizes = vec![1; rank.saturating_sub(axis).max(1)];
        sizes[0] = shape::len(&self.term().shape());
        self.term().reshape(&sizes)
    }

    /// `count` positions of `axis`, `step` apart from `start` on.
    fn strided(self, axis: usize, start: usize, step: i64, count: usize) -> Term<'b> {
        let x = self.term();
        let last = start as i128 + (count as i128 - 1) * i128::from(step);
        let is_within = |&size: &usize| count == 0 || (start < size && (0..size as i128).contains(&last));
        if !x.shape().get(axis).is_some_and(is_within) {
            return x.refuse("A slice reaches outside its tensor.");
        }
        x.view(Layout::contiguous(&x.shape()).slice(axis, if count == 0 { 0 } else { start }, step, count))
    }

    fn sliced(self, axis: usize, start: usize, count: usize) -> Term<'b> {
        self.strided(axis, start, 1, count)
    }

    fn flipped(self, axis: usize) -> Term<'b> {
        let size = self.term().shape().get(axis).copied().unwrap_or(0);
        self.strided(axis, size.saturating_sub(1), -1, size)
    }

    fn swapped(self, first: usize, second: usize) -> Term<'b> {
        let other = |axis| {
            if axis == first {
                second
            } else if axis == second {
                first
            } else {
                axis
            }
        };
        self.term().transpose(&Vec::from_iter((0..self.rank()).map(other)))
    }

    fn joined(self, axis: usize, rest: &[Term<'b>]) -> Term<'b> {
        self.term().apply(Primitive::Join(Join { axis }), rest)
    }

    /// The slices along `axis` that `indices` name.
    fn taken(self, axis: usize, indices: Term<'b>, bounds: Bounds) -> Term<'b> {
        let x = self.term();
        let sizes = x.shape();
        let fits = axis < sizes.len()
            && shape::checked_len(DType::Bool, &[&sizes[..axis], &indices.shape(), &sizes[axis + 1..]].concat())
                .is_ok();
        if !fits {
            return x.refuse("The gathered tensor is too large. Use smaller sizes.");
        }
        x.apply(Primitive::gather(Indexing::take(&sizes, axis, &indices.shape(), bounds)), &[indices])
    }

    /// For each cell of `indices`, which has this tensor's rank, the cell that it names along `axis`.
    fn picked(self, axis: usize, indices: Term<'b>, bounds: Bounds) -> Term<'b> {
        let x = self.term();
        if axis >= x.rank() || x.rank() != indices.rank() {
            return x.refuse("The indices must have the tensor's rank.");
        }
        x.apply(Primitive::gather(Indexing::along_axis(&x.shape(), axis, &indices.shape(), bounds)), &[indices])
    }

    fn padded(self, widths: Vec<Widths>, fill: f64) -> Term<'b> {
        let x = self.term();
        if widths.iter().all(|widths| *widths == Widths::default()) {
            return x;
        }
        x.apply(Primitive::Pad(Pad { widths, border: Border::Constant }), &[x.number(fill)])
    }

    fn padded_along(self, axis: usize, before: i64, after: i64, fill: f64) -> Term<'b> {
        let widths = |own| if own == axis { Widths::new(before, after) } else { Widths::default() };
        self.padded((0..self.rank()).map(widths).collect(), fill)
    }

    fn matmul(self, other: Term<'b>) -> Term<'b> {
        self.term().apply(Primitive::Contract(Contract::matmul(self.rank(), other.rank())), &[other])
    }

    /// A product as einsum writes it: `x.contracted("ij", y, "jk", "ik")`.
    fn contracted(self, own: &str, other: Term<'b>, its: &str, result: &str) -> Term<'b> {
        let operands = [own.as_bytes(), its.as_bytes()];
        let contract = Contract::labelled(&operands, result.as_bytes(), |&letter| Some(letter.into()));
        self.term().apply(Primitive::Contract(contract), &[other])
    }

    fn total(self, axes: &[usize]) -> Term<'b> {
        self.term().reduce(ReduceKind::Sum, axes, true)
    }

    fn mean(self, axes: &[usize]) -> Term<'b> {
        self.term().reduce(ReduceKind::Mean, axes, true)
    }

    fn clipped(self, low: f64, high: f64) -> Term<'b> {
        let x = self.term();
        x.map(&functions::CLIP, &[x.number(low), x.number(high)])
    }

    /// Emits nothing for a factor of 1.
    fn scaled(self, factor: f64) -> Term<'b> {
        if factor == 1.0 { self.term() } else { self.term() * factor }
    }

    fn plus(self, addend: Option<Term<'b>>) -> Term<'b> {
        addend.map_or(self.term(), |addend| self.term() + addend)
    }
}

impl<'b> Terms<'b> for Term<'b> {
    fn term(self) -> Term<'b> {
        self
    }
}
