//! A tensor's range, what in it is not finite, and its shades, which are signed. Reduce's census and blocks do the reading.

use stepfold_kernels::{Tally, count_marks};
use stepfold_protocol::reduce::Notable;
use stepfold_protocol::trace::{Special, Thumbnail};
use stepfold_tensor::Tensor;

use crate::reduce::view::census::{self, height};
use crate::reduce::view::region;

/// A mask's value is at least this large, and this many times as large as every other value.
const MASK: f64 = 1e3;

#[derive(Clone, Debug)]
pub struct Survey {
    /// Row-major.
    pub tensor: Tensor,
    /// The flat indices of the least and the greatest finite value.
    pub extremes: Option<(usize, usize)>,
    /// The largest magnitude that is not a mask's.
    pub peak: f64,
    pub nans: usize,
    pub infinities: usize,
}

impl Survey {
    pub fn of(tensor: Tensor) -> Survey {
        let tensor = tensor.contiguous().unwrap_or(tensor);
        let findings = census::take(&tensor);
        let of = |kind: Notable| findings.iter().find(|finding| finding.kind == kind);
        let count = |kind: Notable| of(kind).map_or(0, |finding| finding.count);
        let extremes = of(Notable::Least).zip(of(Notable::Greatest)).map(|(low, high)| (low.cells[0], high.cells[0]));
        let largest = |(low, high)| height(tensor.get(high)).max(-height(tensor.get(low)));
        Survey {
            extremes,
            peak: extremes.map_or(0.0, |extremes| ordinary_peak(&tensor, largest(extremes))),
            nans: count(Notable::Nan),
            infinities: count(Notable::Infinity) + count(Notable::NegativeInfinity),
            tensor,
        }
    }

    pub fn special(&self, height: f64) -> Option<Special> {
        match census::if_not_finite(height) {
            None => (height.abs() > self.peak).then_some(Special::Outlier),
            Some(Notable::Infinity) => Some(Special::Infinity),
            Some(Notable::NegativeInfinity) => Some(Special::NegativeInfinity),
            Some(_) => Some(Special::Nan),
        }
    }

    pub fn shade(&self, height: f64) -> i8 {
        if self.peak > 0.0 && height.abs() <= self.peak { (height / self.peak * 100.0).round() as i8 } else { 0 }
    }

    pub fn height(&self, index: usize) -> f64 {
        height(self.tensor.get(index))
    }

    /// The shade of each block of a part of the tensor.
    pub fn shades(&self, blocks: &Blocks) -> Vec<i8> {
        let mut tallies = vec![(Tally::EMPTY, 0_i8); blocks.rows * blocks.columns];
        blocks.for_each_run(|block, cells| {
            let (tally, mark) = &mut tallies[block];
            let run = census::tally(&self.tensor, cells.start, 1, cells.len());
            if run.count == cells.len() && run.high.max(-run.low) <= self.peak {
                return tally.merge(run);
            }
            *mark = cells.map(|index| self.mark(index)).fold(*mark, i8::max);
        });
        let shade = |(tally, mark): (Tally, i8)| match mark {
            0 => self.shade((tally.sum / tally.count as f64).max(tally.low).min(tally.high)),
            _ => mark,
        };
        tallies.into_iter().map(shade).collect()
    }

    fn mark(&self, index: usize) -> i8 {
        self.special(self.height(index)).map_or(0, |special| match special {
            Special::Nan => Thumbnail::NAN,
            Special::Infinity => Thumbnail::INFINITY,
            Special::NegativeInfinity => Thumbnail::NEGATIVE_INFINITY,
            Special::Outlier => Thumbnail::OUTLIER,
        })
    }
}

/// A run of whole rows of a row-major tensor, cut into a few blocks along each side.
pub struct Blocks {
    first: usize,
    lines: usize,
    width: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Blocks {
    pub fn new(first: usize, lines: usize, width: usize, most_a_side: usize) -> Blocks {
        Blocks { first, lines, width, rows: lines.min(most_a_side), columns: width.min(most_a_side) }
    }

    /// Whether each block holds a marked cell.
    pub fn any(&self, marks: &[bool]) -> Vec<bool> {
        let mut blocks = vec![false; self.rows * self.columns];
        self.for_each_run(|block, cells| blocks[block] = blocks[block] || count_marks(&marks[cells]) > 0);
        blocks
    }

    /// Visits each block with the flat indices of each of its lines.
    pub fn for_each_run(&self, mut visit: impl FnMut(usize, std::ops::Range<usize>)) {
        let spans: Vec<_> = region::Blocks::split(self.width, self.columns).ranges().collect();
        for (band, lines) in region::Blocks::split(self.lines, self.rows).ranges().enumerate() {
            for start in lines.map(|line| self.first + line * self.width) {
                for (column, span) in spans.iter().enumerate() {
                    visit(band * self.columns + column, start + span.start..start + span.end);
                }
            }
        }
    }
}

pub fn for_each_height(tensor: &Tensor, mut visit: impl FnMut(usize, f64)) {
    match tensor.as_slice::<f32>() {
        Some(floats) => floats.iter().enumerate().for_each(|(index, &x)| visit(index, x.into())),
        None => tensor.iter().enumerate().for_each(|(index, value)| visit(index, height(value))),
    }
}

/// Leaves out a mask's -1e9, however many cells hold it, so that the others keep their shades.
fn ordinary_peak(tensor: &Tensor, peak: f64) -> f64 {
    if peak < MASK || !tensor.dtype().is_float() {
        return peak;
    }
    let mut rest = 0.0_f64;
    for_each_height(tensor, |_, height| {
        if height.abs() < peak / 2.0 {
            rest = rest.max(height.abs());
        }
    });
    if rest > 0.0 && rest * MASK <= peak { rest } else { peak }
}
