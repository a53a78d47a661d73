//! Sums of products, each from its first term to its last. The lanes of a vector are different result cells, which is
//! how that order can be quick. A convolution is such a product over a view of its windows.

mod depthwise;
mod matrix;
mod vector;

use crate::number::with_number;
use crate::strided::Walk;
use crate::{Buffer, Format, Meter, Strided};

/// One side of a matrix product. Its *lines* are the result's rows or columns, and its *depth* is summed over.
struct Factor<'a> {
    x: Strided<'a>,
    batches: Walk,
    lines: Walk,
    depth: Walk,
}

/// `a` and `b` have one shape and one format, with a stride of 0 along the axes that each lacks. The first `kept` axes
/// are the result's, and the others are summed over in row-major order.
///
/// Appends the result in the working format, with its axes in the order that suits the loops, and gives that order.
pub fn product(into: &mut Buffer, a: &Strided, b: &Strided, kept: usize, meter: &mut Meter) -> Option<Vec<usize>> {
    let moves = |x: &Strided, axis: usize| x.strides[axis] != 0 && x.shape[axis] > 1;
    let own = |x: &Strided, other: &Strided| Vec::from_iter((0..kept).filter(|&at| moves(x, at) && !moves(other, at)));
    // The result's last axis should be one of the columns. A lone line should be a row.
    let (mut a, mut b) = (a, b);
    let (mut rows, mut columns) = (own(a, b), own(b, a));
    if rows.last() > columns.last() {
        (a, b, rows, columns) = (b, a, columns, rows);
    }
    let working = a.format.working();
    if depthwise::suits(a, b, kept, rows.is_empty()) {
        depthwise::multiply(into, a, b, kept, meter)?;
        return Some(Vec::from_iter(0..kept));
    }
    let batches = Vec::from_iter((0..kept).filter(|axis| !rows.contains(axis) && !columns.contains(axis)));
    let [a, b] = [(a, &rows), (b, &columns)].map(|(x, lines)| Factor {
        x: *x,
        batches: x.walk(batches.iter().copied()),
        lines: x.walk(lines.iter().copied()),
        depth: x.walk(kept..x.shape.len()),
    });
    match working {
        _ if rows.is_empty() => with_number!(working, W => vector::multiply::<W>(into, &a, &b, meter)),
        // A tile is two vectors wide.
        Format::F32 => matrix::multiply::<f32, 2>(into, &a, &b, meter),
        Format::I32 => matrix::multiply::<i32, 2>(into, &a, &b, meter),
        Format::F64 => matrix::multiply::<f64, 1>(into, &a, &b, meter),
        _ => matrix::multiply::<i64, 1>(into, &a, &b, meter),
    }?;
    Some([batches, rows, columns].concat())
}

impl Factor<'_> {
    fn first(&self, batch: usize) -> usize {
        self.batches.cell(self.x.first(), batch)
    }

    /// Whether it is better read a line at a time than a step of the depth at a time.
    fn lies_along_depth(&self) -> bool {
        let (line, depth) = (self.lines.inner, self.depth.inner);
        line.size == 1 || (depth.size > 1 && depth.stride.unsigned_abs() < line.stride.unsigned_abs())
    }
}
