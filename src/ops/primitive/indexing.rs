//! Which cell of a tensor each place of a gather's result, or of a scatter's updates, stands for.

use super::map::broadcast;
use super::{OperandType, Source, require, view};
use crate::{OpError, OpResult};
use stepfold_tensor::{DType, Layout, Tensor, shape};

/// The cell for a place is where `base` points, moved by each of the indices. With no indices it is a plain view,
/// so a scatter can assign to a slice.
#[derive(Clone, Debug)]
pub struct Indexing {
    /// Over the tensor's row-major cells. Its shape is that of the places.
    pub base: Layout,
    pub indices: Vec<Index>,
    pub bounds: Bounds,
}

/// A position along one axis of the tensor, read from an integer operand.
#[derive(Clone, Debug)]
pub struct Index {
    /// Which of the index operands holds it, counted from the first of them.
    pub operand: usize,
    /// The cell of that operand for each place.
    pub layout: Layout,
    /// The axis's size, and the number of cells between its positions.
    pub size: usize,
    pub stride: usize,
    /// If the index is the start of a slice: the axis of the places that runs through the slice.
    pub slice_axis: Option<usize>,
}

/// What becomes of an index outside its axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    Refuse,
    /// A negative index counts from the end, as in Python. Any other is refused.
    FromEnd,
    /// It moves to the nearest position at which its slice fits.
    Clamp,
    /// A gather gives 0 there, and a scatter drops the update.
    Skip,
}

impl Indexing {
    /// Places that are a view of the tensor.
    pub fn view(base: Layout) -> Indexing {
        Indexing { base, indices: Vec::new(), bounds: Bounds::Refuse }
    }

    /// One operand of shape `positions` holds flat positions among `len` cells.
    pub fn flat(len: usize, positions: &[usize], bounds: Bounds) -> Indexing {
        Indexing::take(&[len], 0, positions, bounds)
    }

    /// Whole slices along `axis`, whose place the index's axes take: `np.take`, or an embedding.
    pub fn take(tensor: &[usize], axis: usize, index: &[usize], bounds: Bounds) -> Indexing {
        Indexing::placed(tensor, &[(axis, index)], index, axis, bounds)
    }

    /// NumPy's advanced indexing. Each pick is an axis of the tensor and the shape of its index operand. Those shapes
    /// broadcast together, and their axes go in at position `at` among the tensor's other axes.
    pub fn advanced(tensor: &[usize], picks: &[(usize, &[usize])], at: usize, bounds: Bounds) -> OpResult<Indexing> {
        Ok(Indexing::placed(tensor, picks, &broadcast(picks.iter().map(|(_, sizes)| *sizes))?, at, bounds))
    }

    fn placed(tensor: &[usize], picks: &[(usize, &[usize])], met: &[usize], at: usize, bounds: Bounds) -> Indexing {
        let others: Vec<usize> = (0..tensor.len()).filter(|axis| picks.iter().all(|pick| pick.0 != *axis)).collect();
        let mut base = Layout::contiguous(tensor).select(&others);
        base.shape.splice(at..at, met.iter().copied());
        base.strides.splice(at..at, met.iter().map(|_| 0));
        let index = |(operand, &(axis, sizes)): (usize, &(usize, &[usize]))| {
            let trailing = [sizes, &vec![1; others.len() - at]].concat();
            Index::along(tensor, axis, operand, Layout::broadcast(&trailing, &base.shape))
        };
        Indexing { indices: picks.iter().enumerate().map(index).collect(), base, bounds }
    }

    /// One element for each cell of an index of the tensor's rank: `torch.gather`, or `np.take_along_axis`. Along
    /// the other axes the index may be shorter than the tensor, and a tensor of size 1 repeats.
    pub fn along_axis(tensor: &[usize], axis: usize, index: &[usize], bounds: Bounds) -> Indexing {
        let mut base = Layout { shape: index.to_vec(), ..Layout::broadcast(tensor, tensor) };
        base.strides[axis] = 0;
        Indexing { base, indices: vec![Index::along(tensor, axis, 0, Layout::contiguous(index))], bounds }
    }

    /// One operand whose rows, along its last axis, are the first few indices of a cell or a slice: `gather_nd`.
    pub fn coordinates(tensor: &[usize], operand: &[usize], bounds: Bounds) -> Indexing {
        let (&depth, rows) = operand.split_last().unwrap_or((&0, &[]));
        let places = [rows, &tensor[depth..]].concat();
        let mut layout = Layout { shape: places.clone(), ..Layout::contiguous(operand) };
        layout.strides.truncate(rows.len());
        layout.strides.resize(places.len(), 0);
        let index = |axis| Index::along(tensor, axis, 0, Layout { offset: axis as i64, ..layout.clone() });
        Indexing {
            base: Layout::broadcast(&tensor[depth..], &places),
            indices: (0..depth).map(index).collect(),
            bounds,
        }
    }

    /// A block of shape `block`, whose start along each axis is a scalar operand of its own.
    pub fn block(tensor: &[usize], block: &[usize], bounds: Bounds) -> Indexing {
        let still = Layout::broadcast(&[], block);
        let index = |axis| Index { slice_axis: Some(axis), ..Index::along(tensor, axis, axis, still.clone()) };
        Indexing { indices: (0..block.len()).map(index).collect(), base: still.clone(), bounds }
    }

    /// The places as a view of the tensor, if each index is one number for them all, and in range.
    pub fn as_view(&self, operands: &[Tensor]) -> Option<Layout> {
        let mut view = Some(self.base.clone()).filter(|base| !base.is_empty())?;
        for index in &self.indices {
            let mut steps = index.layout.shape.iter().zip(&index.layout.strides);
            let given = steps.all(|(&size, &step)| size == 1 || step == 0).then_some(index.layout.offset as usize)?;
            let given = operands[index.operand].get(given).as_int();
            self.position(index, given, index.slice_len(self.shape()) - 1)?;
            view.offset += (self.position(index, given, 0)? * index.stride) as i64;
            index.slice_axis.into_iter().for_each(|axis| view.strides[axis] += index.stride as i64);
        }
        Some(view)
    }

    /// The shape of the places.
    pub fn shape(&self) -> &[usize] {
        &self.base.shape
    }

    pub(super) fn check(&self, tensor: &[usize], operands: &[OperandType]) -> OpResult<()> {
        shape::checked_len(DType::Bool, self.shape())?;
        for index in &self.indices {
            let fits = operands.get(index.operand).is_some_and(|(dtype, sizes)| {
                dtype.is_integer() && index.layout.shape == self.shape() && view::fits(&index.layout, shape::len(sizes))
            });
            let fits = fits && index.slice_axis.is_none_or(|axis| axis < self.shape().len());
            require(fits, || "The indices must be integers, one for each place.".to_owned())?;
        }
        // An index into an empty axis is out of range, whatever it is.
        let reach = |reach: usize, index: &Index| {
            Some(reach.saturating_add(index.size.checked_sub(1)?.saturating_mul(index.stride)))
        };
        let fits = match self.indices.iter().try_fold(0, reach) {
            Some(reach) => view::fits(&self.base, shape::len(tensor).saturating_sub(reach)),
            None => view::fits(&self.base, usize::MAX >> 1),
        };
        require(fits, || format!("The indices reach outside a tensor of shape {}.", shape::bracketed(tensor)))
    }

    /// Refuses the first index that is out of range, if the bounds say so. `first` is the first index operand's number.
    pub(crate) fn check_range(&self, operands: &[Tensor], first: usize) -> OpResult<()> {
        if self.bounds == Bounds::Skip {
            return Ok(());
        }
        for index in &self.indices {
            // Axes along which the index only repeats need no second look.
            let moves = |&axis: &usize| {
                index.layout.strides[axis] != 0 || self.shape()[axis] == 0 || index.slice_axis == Some(axis)
            };
            let axes: Vec<usize> = (0..self.shape().len()).filter(moves).collect();
            let cells = index.layout.select(&axes);
            let (x, last) = (&operands[first + index.operand], index.slice_len(self.shape()).saturating_sub(1));
            let is_outside = |&cell: &usize| {
                [0, last].iter().any(|&within| self.position(index, x.get(cell).as_int(), within).is_none())
            };
            if let Some(cell) = (0..cells.len()).map(|at| cells.source(at)).find(is_outside) {
                let message = format!("The index {} is outside an axis of size {}.", x.show(cell), index.size);
                return Err(OpError::input(first + index.operand, message));
            }
        }
        Ok(())
    }

    fn position(&self, index: &Index, given: i128, within: usize) -> Option<usize> {
        let size = index.size as i128;
        let start = match self.bounds {
            Bounds::FromEnd if given < 0 => given + size,
            Bounds::Clamp => given.min(size - index.slice_len(self.shape()) as i128).max(0),
            _ => given,
        };
        usize::try_from(start + within as i128).ok().filter(|&at| at < index.size)
    }

    /// The tensor's cell for a place, unless an index is out of range. `operands` are the index operands.
    pub fn cell(&self, operands: &[Tensor], place: usize) -> Option<usize> {
        self.indices.iter().try_fold(self.base.source(place), |cell: usize, index| {
            let sizes = self.shape();
            let within = index.slice_axis.map_or(0, |axis| place / shape::len(&sizes[axis + 1..]) % sizes[axis]);
            let given = operands[index.operand].get(index.layout.source(place)).as_int();
            cell.checked_add(self.position(index, given, within)?.checked_mul(index.stride)?)
        })
    }

    /// The index cells that a place reads. `first` is the first index operand's number.
    pub(crate) fn choosers(&self, first: usize, place: usize) -> impl Iterator<Item = Source> {
        self.indices.iter().map(move |index| Source::chooser(first + index.operand, index.layout.source(place)))
    }
}

impl Index {
    /// A position along `axis` of a tensor of this shape.
    pub fn along(tensor: &[usize], axis: usize, operand: usize, layout: Layout) -> Index {
        Index { operand, layout, size: tensor[axis], stride: shape::len(&tensor[axis + 1..]), slice_axis: None }
    }

    fn slice_len(&self, places: &[usize]) -> usize {
        self.slice_axis.map_or(1, |axis| places[axis])
    }
}
