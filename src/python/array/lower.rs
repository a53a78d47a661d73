//! The primitives, on values of the recording. Nothing here promotes: operands already share a dtype.

use std::borrow::Cow;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::OpResult;
use stepfold_ops::primitive::{
    self, Bounds, Builder, Function, Indexing, Join, Map, Primitive, ReduceKind, Sort, Term,
};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};
use stepfold_trace::ValueId;

use super::overflow::{WRAPPING_CAST, fits};
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::hooks;

/// The work of running and recording a primitive on no cells.
const PRIMITIVE_WORK: u64 = 300;

/// `(2, 3)`, as Python writes a shape.
pub fn shape_text(shape: &[impl std::fmt::Display]) -> String {
    let sizes: Vec<String> = shape.iter().map(ToString::to_string).collect();
    format!("({}{})", sizes.join(", "), if sizes.len() == 1 { "," } else { "" })
}

/// The shape that these broadcast to, or the picture of two that do not.
pub fn broadcast_shapes(shapes: &[Vec<usize>]) -> Result<Vec<usize>> {
    let rank = shapes.iter().map(Vec::len).max().unwrap_or(0);
    let mut result = vec![1; rank];
    for back in 1..=rank {
        let mut sized = shapes.iter().filter(|shape| shape.len() >= back && shape[shape.len() - back] != 1);
        let Some(first) = sized.next() else { continue };
        let size = first[first.len() - back];
        if let Some(second) = sized.find(|shape| shape[shape.len() - back] != size) {
            let message = format!(
                "{{first}} has the shape {} and {{second}} has {}, which do not broadcast. Lined up from the right, \
                 sizes must be equal or 1, but {size} meets {}.",
                shape_text(first),
                shape_text(second),
                second[second.len() - back]
            );
            return Err(Error::clash(message, [first, second].map(|it| ("", &it[..], Some(it.len() - back)))));
        }
        result[rank - back] = size;
    }
    Ok(result)
}

impl Interpreter<'_> {
    pub fn dtype(&self, value: ValueId) -> DType {
        self.recording.dtype(value)
    }

    pub fn shape(&self, value: ValueId) -> Vec<usize> {
        self.recording.shape(value).to_vec()
    }

    pub fn rank(&self, value: ValueId) -> usize {
        self.recording.shape(value).len()
    }

    pub fn size(&self, value: ValueId) -> usize {
        shape::len(self.recording.shape(value))
    }

    /// A value's numbers, for a lowering whose shape or errors depend on them.
    pub fn tensor(&mut self, value: ValueId) -> Result<Tensor> {
        self.spend(30 + self.size(value) as u64)?;
        Ok(self.recording.tensor(value))
    }

    /// Numbers that no primitive makes.
    pub fn given(&mut self, tensor: Tensor) -> Result<ValueId> {
        self.spend(30 + tensor.len() as u64)?;
        Ok(self.recording.given(tensor))
    }

    /// [`Interpreter::given`], by flat index. A shape that is too much work is refused before any cell is made.
    pub fn generate(&mut self, dtype: DType, shape: &[usize], cell: impl FnMut(usize) -> Scalar) -> Result<ValueId> {
        self.spend(2 * shape::checked_len(dtype, shape)? as u64)?;
        self.given(Tensor::from_fn(dtype, shape, cell)?)
    }

    pub fn scalar(&mut self, dtype: DType, number: Scalar) -> ValueId {
        self.recording.given(Tensor::scalar(dtype, number))
    }

    /// A scalar of a value's dtype.
    pub fn number_like(&mut self, value: ValueId, number: f64) -> ValueId {
        self.scalar(self.dtype(value), Scalar::Float(number))
    }

    /// An int64 vector.
    pub fn positions(&mut self, positions: &[i64]) -> Result<ValueId> {
        self.given(Tensor::int_vector(DType::Int64, positions))
    }

    pub fn apply(&mut self, primitive: Primitive, operands: &[ValueId]) -> Result<ValueId> {
        let work = self.work_of(&primitive, operands);
        self.spend(PRIMITIVE_WORK.saturating_add(work))?;
        let value = self.recording.apply(primitive, operands)?;
        hooks::applied(self, value, operands);
        Ok(value)
    }

    /// An estimate, in the budget's units.
    fn work_of(&self, primitive: &Primitive, operands: &[ValueId]) -> u64 {
        if matches!(primitive, Primitive::View(_)) {
            return 0;
        }
        let types: Vec<_> = operands.iter().map(|&it| (self.dtype(it), self.recording.shape(it))).collect();
        let Ok((_, result)) = primitive.result_type(&types) else { return 0 };
        let count = |sizes: &[usize]| sizes.iter().fold(1u64, |count, &size| count.saturating_mul(size as u64));
        let (made, read) = (count(&result), types.iter().map(|it| count(it.1)).sum::<u64>());
        match primitive {
            Primitive::Contract(contract) => {
                let terms = contract.sizes(types.iter().map(|it| it.1)).map_or(0, |sizes| count(&sizes));
                made + terms / if types.len() == 2 && types[0].0.is_float() { 16 } else { 1 }
            }
            Primitive::Convolution(_) => {
                let (left, right) = (count(types[0].1) as f64, count(types[1].1) as f64);
                // Each of the three tensors has about two of batch × places, channels × taps and filters.
                made + (left * right * made as f64).sqrt() as u64 / 4
            }
            Primitive::Gather(_) => 2 * made,
            Primitive::Sort(_) => 20 * made,
            Primitive::Pool(_) | Primitive::Scan(_) | Primitive::Pad(_) | Primitive::Custom(_) => 2 * (made + read),
            _ => made.max(read) / 2,
        }
    }

    /// Writes a formula over values with Rust's operators: `py.formula(&[x], |t| t[0] * t[0] + 1.0)`.
    pub fn formula(
        &mut self,
        values: &[ValueId],
        write: impl for<'b> FnOnce(&[Term<'b>]) -> Term<'b>,
    ) -> Result<ValueId> {
        Ok(primitive::build(self, values, |terms| write(terms).id()).map_err(Diagnostic::from)?)
    }

    /// Names a value on the way through a composite op, and gives it back.
    pub fn stage(&mut self, value: ValueId, name: &'static str, sentence: impl Into<Cow<'static, str>>) -> ValueId {
        self.recording.stage(value, name, sentence);
        value
    }

    /// The operands broadcast.
    pub fn map(&mut self, function: &'static Function, operands: &[ValueId]) -> Result<ValueId> {
        if operands.len() > 1 {
            broadcast_shapes(&operands.iter().map(|&operand| self.shape(operand)).collect::<Vec<_>>())?;
        }
        self.apply(Primitive::map(function), operands)
    }

    pub fn cast(&mut self, value: ValueId, dtype: DType) -> Result<ValueId> {
        if self.dtype(value) == dtype {
            return Ok(value);
        }
        let may_overflow = self.dtype(value).is_float() && dtype.is_integer() && !dtype.is_narrow();
        if may_overflow && !self.tensor(value)?.iter().all(|cell| fits(cell, dtype)) {
            return self.apply(Primitive::Map(Map { dtype: Some(dtype), ..Map::new(&WRAPPING_CAST) }), &[value]);
        }
        self.apply(Primitive::cast(dtype), &[value])
    }

    pub fn reduce(&mut self, kind: ReduceKind, value: ValueId, axes: &[usize], keep_dims: bool) -> Result<ValueId> {
        self.apply(Primitive::reduce(kind, axes, keep_dims), &[value])
    }

    /// `layout` is over the value's row-major cells.
    pub fn view(&mut self, value: ValueId, layout: Layout) -> Result<ValueId> {
        let is_same = layout.shape == self.recording.shape(value) && super::views::is_row_major(&layout);
        if is_same { Ok(value) } else { self.apply(Primitive::View(layout), &[value]) }
    }

    /// The shape has as many cells as the value.
    pub fn reshape(&mut self, value: ValueId, shape: &[usize]) -> Result<ValueId> {
        shape::checked_len(self.dtype(value), shape)?;
        self.view(value, Layout::contiguous(shape))
    }

    pub fn flatten(&mut self, value: ValueId) -> Result<ValueId> {
        self.reshape(value, &[self.size(value)])
    }

    pub fn permute(&mut self, value: ValueId, order: &[usize]) -> Result<ValueId> {
        self.view(value, Layout::contiguous(self.recording.shape(value)).select(order))
    }

    /// `count` neighbouring positions along an axis, which has them.
    pub fn narrow(&mut self, value: ValueId, axis: usize, start: usize, count: usize) -> Result<ValueId> {
        self.view(value, Layout::contiguous(self.recording.shape(value)).slice(axis, start, 1, count))
    }

    pub fn broadcast_to(&mut self, value: ValueId, shape: &[usize]) -> Result<ValueId> {
        let layout = super::views::broadcast(&Layout::contiguous(self.recording.shape(value)), shape)?;
        self.view(value, layout)
    }

    /// The shapes agree, but for `axis`.
    pub fn join(&mut self, values: &[ValueId], axis: usize) -> Result<ValueId> {
        self.apply(Primitive::Join(Join { axis }), values)
    }

    /// Raises unless each of these positions lies along an axis of this size.
    pub fn check_positions(
        &mut self,
        positions: ValueId,
        axis: usize,
        size: usize,
        may_be_negative: bool,
    ) -> Result<()> {
        if !self.dtype(positions).is_integer() {
            raise!(IndexError, "Indices must be integers, and these are {}.", self.dtype(positions));
        }
        let allowed = if may_be_negative { -(size as i128) } else { 0 }..size as i128;
        match self.tensor(positions)?.iter().map(Scalar::as_int).find(|position| !allowed.contains(position)) {
            Some(position) => Err(super::index::out_of_range(position, axis, size)),
            None => Ok(()),
        }
    }

    /// Whole slices along an axis, as `np.take` picks them. A negative position counts from the end.
    pub fn take(&mut self, value: ValueId, axis: usize, positions: ValueId) -> Result<ValueId> {
        let shape = self.shape(value);
        self.check_positions(positions, axis, shape[axis], true)?;
        let whole = [&shape[..axis], self.recording.shape(positions), &shape[axis + 1..]].concat();
        shape::checked_len(self.dtype(value), &whole)?;
        let indexing = Indexing::take(&shape, axis, self.recording.shape(positions), Bounds::FromEnd);
        self.apply(Primitive::gather(indexing), &[value, positions])
    }

    /// One cell for each position, as `torch.gather` picks them. The positions have the value's rank.
    pub fn take_along(&mut self, value: ValueId, axis: usize, positions: ValueId) -> Result<ValueId> {
        let shape = self.shape(value);
        self.check_positions(positions, axis, shape[axis], true)?;
        let indexing = Indexing::along_axis(&shape, axis, self.recording.shape(positions), Bounds::FromEnd);
        self.apply(Primitive::gather(indexing), &[value, positions])
    }

    /// The sorted values, and where each was. Equal ones keep their order, and NaN is the greatest.
    pub fn sort(&mut self, value: ValueId, axis: usize, descending: bool) -> Result<(ValueId, ValueId)> {
        let order = self.apply(Primitive::Sort(Sort { axis, descending }), &[value])?;
        Ok((self.take_along(value, axis, order)?, order))
    }
}

impl Builder for Interpreter<'_> {
    fn constant(&mut self, value: Tensor) -> ValueId {
        self.recording.given(value)
    }

    fn emit(&mut self, primitive: Primitive, operands: &[ValueId]) -> OpResult<ValueId> {
        self.apply(primitive, operands).map_err(|error| error.0.fault.diagnostic.into())
    }

    fn type_of(&self, value: ValueId) -> (DType, &[usize]) {
        (self.recording.dtype(value), self.recording.shape(value))
    }
}
