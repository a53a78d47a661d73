//! What one pass over a tensor tells: its range, what is not finite, and the scale of its shades.

use stepfold_protocol::trace::{Special, Thumbnail};
use stepfold_tensor::Tensor;

/// An outlier is at least this large, and this many times as large as every other value.
const OUTLIER: f64 = 1e3;

#[derive(Clone, Debug)]
pub struct Survey {
    /// Row-major.
    pub tensor: Tensor,
    /// The flat indices of the least and the greatest finite value.
    pub extremes: Option<(usize, usize)>,
    /// The largest magnitude that is no outlier.
    pub peak: f64,
    pub nans: usize,
    pub infinities: usize,
}

impl Survey {
    pub fn of(tensor: Tensor) -> Survey {
        let tensor = tensor.contiguous().unwrap_or(tensor);
        let (mut low, mut high) = ((f64::INFINITY, 0), (f64::NEG_INFINITY, 0));
        let (mut nans, mut infinities) = (0, 0);
        for_each_height(&tensor, |index, height| {
            if height.is_finite() {
                low = if height < low.0 { (height, index) } else { low };
                high = if height > high.0 { (height, index) } else { high };
            } else if height.is_nan() {
                nans += 1;
            } else {
                infinities += 1;
            }
        });
        let extremes = (low.0 <= high.0).then_some((low.1, high.1));
        let peak = if extremes.is_some() { ordinary_peak(&tensor, high.0.max(-low.0)) } else { 0.0 };
        Survey { tensor, extremes, peak, nans, infinities }
    }

    pub fn special(&self, height: f64) -> Option<Special> {
        match height {
            _ if height.abs() <= self.peak => None,
            f64::INFINITY => Some(Special::Infinity),
            f64::NEG_INFINITY => Some(Special::NegativeInfinity),
            _ if height.is_nan() => Some(Special::Nan),
            _ => Some(Special::Outlier),
        }
    }

    pub fn shade(&self, height: f64) -> i8 {
        if self.peak > 0.0 && height.abs() <= self.peak { (height / self.peak * 100.0).round() as i8 } else { 0 }
    }

    pub fn height(&self, index: usize) -> f64 {
        height(&self.tensor, index)
    }

    /// The shade of each block of a part of the tensor.
    pub fn shades(&self, blocks: &Blocks) -> Vec<i8> {
        let mut sums = vec![(0.0, 0_u32, 0_i8); blocks.rows * blocks.columns];
        let floats = self.tensor.as_slice::<f32>();
        blocks.for_each(|block, index| {
            let height = floats.map_or_else(|| self.height(index), |floats| floats[index].into());
            let (sum, count, mark) = &mut sums[block];
            match self.special(height) {
                None => (*sum, *count) = (*sum + height / self.peak, *count + 1),
                Some(Special::Nan) => *mark = Thumbnail::NAN,
                Some(Special::Infinity) => *mark = Thumbnail::INFINITY.max(*mark),
                Some(Special::NegativeInfinity) => *mark = Thumbnail::NEGATIVE_INFINITY.max(*mark),
                Some(Special::Outlier) => *mark = Thumbnail::OUTLIER.max(*mark),
            }
        });
        let shade = |(sum, count, mark): (f64, u32, i8)| {
            if mark > 0 { mark } else { (sum / f64::from(count) * 100.0).round() as i8 }
        };
        sums.into_iter().map(shade).collect()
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
        let start = |column: usize| (column as u64 * self.width as u64).div_ceil(self.columns as u64) as usize;
        let mut blocks = vec![false; self.rows * self.columns];
        for line in 0..self.lines {
            let band = (line as u64 * self.rows as u64 / self.lines as u64) as usize * self.columns;
            let marks = &marks[self.first + line * self.width..];
            for (column, block) in blocks[band..band + self.columns].iter_mut().enumerate() {
                *block = *block || marks[start(column)..start(column + 1)].contains(&true);
            }
        }
        blocks
    }

    /// Visits each cell with its block and its flat index.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        let scaled = |at: usize, to: usize, from: usize| (at as u64 * to as u64 / from as u64) as usize;
        let columns: Vec<usize> = (0..self.width).map(|at| scaled(at, self.columns, self.width)).collect();
        for line in 0..self.lines {
            let band = scaled(line, self.rows, self.lines) * self.columns;
            let start = self.first + line * self.width;
            columns.iter().enumerate().for_each(|(at, column)| visit(band + column, start + at));
        }
    }
}

fn height(tensor: &Tensor, index: usize) -> f64 {
    let value = tensor.get(index);
    if tensor.dtype().is_complex() { value.as_complex().norm() } else { value.as_f64() }
}

fn for_each_height(tensor: &Tensor, mut visit: impl FnMut(usize, f64)) {
    match tensor.as_slice::<f32>() {
        Some(floats) => floats.iter().enumerate().for_each(|(index, &x)| visit(index, x.into())),
        None => (0..tensor.len()).for_each(|index| visit(index, height(tensor, index))),
    }
}

/// Leaves out a mask's -1e9, however many cells hold it, so that the others keep their shades.
fn ordinary_peak(tensor: &Tensor, peak: f64) -> f64 {
    if peak < OUTLIER || !tensor.dtype().is_float() {
        return peak;
    }
    let mut rest = 0.0_f64;
    for_each_height(tensor, |_, height| {
        if height.abs() < peak / 2.0 {
            rest = rest.max(height.abs());
        }
    });
    if rest > 0.0 && rest * OUTLIER <= peak { rest } else { peak }
}
