//! What begin, end, strides and the five masks mean.

use crate::{Attrs, OpError, OpResult};
use stepfold_base::diagnostic::counted;
use stepfold_tensor::{Dim, Layout};

/// The masks have 32 bits, and TensorFlow keeps one for itself.
pub const MOST_ENTRIES: usize = 31;

/// One item between the brackets of `x[…]`. A number is `None` where it is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Ellipsis,
    NewAxis,
    Index(Option<i64>),
    Range { begin: Bound, end: Bound, stride: Option<i64> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Left out, by its mask: as far as the axis goes.
    Open,
    At(Option<i64>),
}

const WHOLE_AXIS: Entry = Entry::Range { begin: Bound::Open, end: Bound::Open, stride: Some(1) };

/// The entries that three equally long vectors and the masks spell.
pub fn entries([begin, end, strides]: [&[Option<i64>]; 3], masks: &Attrs) -> OpResult<Vec<Entry>> {
    if masks.int("ellipsis_mask").count_ones() > 1 {
        return Err(OpError::attr("ellipsis_mask", "A slice can have only one ellipsis. Set at most one bit."));
    }
    let entry = |at: usize| {
        let is_set = |mask| masks.int(mask) >> at & 1 == 1;
        let bound = |mask, value| if is_set(mask) { Bound::Open } else { Bound::At(value) };
        let refuse = |stride, remedy| Err(OpError::input(3, format!("strides[{at}] is {stride}. {remedy}.")));
        match strides[at] {
            _ if is_set("ellipsis_mask") => Ok(Entry::Ellipsis),
            _ if is_set("new_axis_mask") => Ok(Entry::NewAxis),
            Some(0) => refuse(0, "A stride of zero never moves, so use any other number"),
            Some(stride @ ..0) if is_set("shrink_axis_mask") => refuse(stride, "A single index needs a stride of 1"),
            _ if is_set("shrink_axis_mask") => Ok(Entry::Index(begin[at])),
            stride => {
                Ok(Entry::Range { begin: bound("begin_mask", begin[at]), end: bound("end_mask", end[at]), stride })
            }
        }
    };
    (0..begin.len()).map(entry).collect()
}

impl Entry {
    pub(crate) fn reads_an_axis(self) -> bool {
        matches!(self, Entry::Index(_) | Entry::Range { .. })
    }
}

/// An entry once the ellipsis is spelt out, with the axis of x that it reads. A new axis has the next one's number.
pub type Placed = (Entry, usize);

/// Spells out the ellipsis, or the one that is implied at the end, as whole axes.
pub fn expand(entries: &[Entry], rank: usize) -> OpResult<Vec<Placed>> {
    let named = entries.iter().filter(|entry| entry.reads_an_axis()).count();
    let Some(skipped) = rank.checked_sub(named) else {
        let (axes, named) = (if rank == 1 { "axis" } else { "axes" }, counted(named, "range"));
        return Err(OpError::input(
            1,
            format!("The slice has {named} or indices, but x has {rank} {axes}. Use fewer."),
        ));
    };
    let dots = entries.iter().position(|&entry| entry == Entry::Ellipsis).unwrap_or(entries.len());
    let spelt = [&entries[..dots], &vec![WHOLE_AXIS; skipped], entries.get(dots + 1..).unwrap_or(&[])].concat();
    let place = |axis: &mut usize, entry: Entry| {
        *axis += usize::from(entry.reads_an_axis());
        Some((entry, *axis - usize::from(entry.reads_an_axis())))
    };
    Ok(spelt.into_iter().scan(0, place).collect())
}

/// The positions that an entry takes of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Walk {
    pub first: i64,
    /// Not reached. It is -1 for a walk backwards through the start.
    pub stop: i64,
    pub stride: i64,
    pub count: usize,
}

impl Walk {
    /// `None` where too little is known.
    pub fn of((entry, axis): Placed, size: Dim) -> OpResult<Option<Walk>> {
        let Some(size) = size.and_then(|size| i64::try_from(size).ok()) else { return Ok(None) };
        let from_front = |at: i64| if at < 0 { at + size } else { at };
        match entry {
            Entry::Index(Some(index)) if (0..size).contains(&from_front(index)) => {
                Ok(Some(Walk { first: from_front(index), stop: from_front(index) + 1, stride: 1, count: 1 }))
            }
            Entry::Index(Some(index)) => {
                let remedy = if size == 0 { "a range".to_owned() } else { format!("{} to {}", -size, size - 1) };
                Err(OpError::input(
                    1,
                    format!("Axis {axis} has size {size}, so it has no index {index}. Use {remedy}."),
                ))
            }
            Entry::Range { begin, end, stride: Some(stride) } => {
                let (low, high) = if stride > 0 { (0, size) } else { (-1, size - 1) };
                let resolve = |bound, if_open| match bound {
                    Bound::Open => Some(if_open),
                    Bound::At(at) => Some(from_front(at?).clamp(low, high)),
                };
                let (near, far) = if stride > 0 { (low, high) } else { (high, low) };
                Ok(resolve(begin, near).zip(resolve(end, far)).map(|(first, stop)| {
                    let distance = ((stop - first) * stride.signum()).max(0) as u64;
                    Walk { first, stop, stride, count: distance.div_ceil(stride.unsigned_abs()) as usize }
                }))
            }
            _ => Ok(None),
        }
    }

    pub fn position(self, number: usize) -> i64 {
        self.first + number as i64 * self.stride
    }
}

/// The result's sizes, as far as those of x tell.
pub fn sliced_dims(placed: &[Placed], dims: &[Dim]) -> OpResult<Vec<Dim>> {
    let mut sliced = Vec::new();
    for &(entry, axis) in placed {
        let count =
            if entry == Entry::NewAxis { Some(1) } else { Walk::of((entry, axis), dims[axis])?.map(|walk| walk.count) };
        sliced.extend((!matches!(entry, Entry::Index(_))).then_some(count));
    }
    Ok(sliced)
}

/// The view of a tensor that takes one walk along each axis.
pub fn view(sizes: &[usize], walks: &[Walk]) -> Layout {
    let cut = |view: Layout, (axis, walk): (usize, &Walk)| {
        view.slice(axis, walk.first.max(0) as usize, walk.stride, walk.count)
    };
    walks.iter().enumerate().fold(Layout::contiguous(sizes), cut)
}
