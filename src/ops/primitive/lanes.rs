//! A tensor seen as lanes: the runs of elements that differ only along some of its axes.

use stepfold_tensor::{Layout, shape};

pub struct Lanes {
    sizes: Vec<usize>,
    /// The axes that a lane runs along, in ascending order.
    pub along: Vec<usize>,
    /// The other axes, which tell the lanes apart.
    pub across: Vec<usize>,
    starts: Layout,
    within: Layout,
}

impl Lanes {
    pub fn new(sizes: &[usize], axes: &[usize]) -> Lanes {
        let (along, across): (Vec<usize>, Vec<usize>) = (0..sizes.len()).partition(|axis| axes.contains(axis));
        let whole = Layout::contiguous(sizes);
        Lanes { sizes: sizes.to_vec(), starts: whole.select(&across), within: whole.select(&along), along, across }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The number of elements in each lane.
    pub fn length(&self) -> usize {
        self.within.len()
    }

    /// The flat indices of a lane.
    pub fn layout(&self, lane: usize) -> Layout {
        Layout { offset: self.starts.source(lane) as i64, ..self.within.clone() }
    }

    /// The flat index of each position of a lane.
    pub fn indices(&self, lane: usize) -> impl Fn(usize) -> usize {
        let start = self.starts.source(lane);
        move |position| start + self.within.source(position)
    }

    /// The lane and the position of a flat index.
    pub fn locate(&self, index: usize) -> (usize, usize) {
        let at = shape::unravel(&self.sizes, index);
        let ravel = |axes: &[usize]| axes.iter().fold(0, |flat, &axis| flat * self.sizes[axis] + at[axis]);
        (ravel(&self.across), ravel(&self.along))
    }
}
