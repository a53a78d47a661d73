//! Combining many terms into each result cell.
//!
//! A *run* is the terms of one cell, and suits terms that lie side by side. A *row* is one term of each of many cells,
//! and suits cells that lie side by side.

mod monoids;
mod narrow;
mod places;
mod rows;
mod runs;

pub(crate) use monoids::{Monoid, Peak, Sum};
pub(crate) use places::first_reaching;
pub(crate) use runs::totals_of_pieces;

use zerocopy::IntoBytes;

use crate::buffer::typed_mut;
use crate::format::{convert, round};
use crate::lines::Lines;
use crate::number::{Number, with_number};
use crate::strided::Walk;
use crate::windows::SPAN;
use crate::{Buffer, Format, Meter, Strided};
use monoids::Loops;

/// The blocked order takes this many terms at a time, in [`LANES`] lanes that are then combined in pairs. Each block's
/// result joins a running total.
pub const BLOCK: usize = 4096;
pub const LANES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Least,
    Greatest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combiner {
    Sum,
    Product,
    /// A NaN spreads, and 0 is greater than -0.
    Extreme(End),
}

pub struct Reduction<'a> {
    x: Strided<'a>,
    cells: Walk,
    terms: Walk,
}

impl<'a> Reduction<'a> {
    /// The first `kept` axes of `x` are the result's, and the others are combined in row-major order.
    pub fn new(x: Strided<'a>, kept: usize) -> Reduction<'a> {
        Reduction { x, cells: x.walk(0..kept), terms: x.walk(kept..x.shape.len()) }
    }

    /// Appends each cell's result in the working format `accumulator`. The order is blocked or else first to last.
    pub fn totals(
        &self,
        into: &mut Buffer,
        accumulator: Format,
        combiner: Combiner,
        is_blocked: bool,
        meter: &mut Meter,
    ) -> Option<()> {
        if let Combiner::Extreme(end) = combiner
            && self.x.format.is_16_bit_float()
            && self.has_windows()
        {
            return narrow::extremes(into, self, end, meter);
        }
        with_number!(accumulator, W => {
            let loops = Loops::<W>::of(combiner);
            match self.goes_by_runs() {
                true => runs::totals(into.grow_by(self.cells.len()), self, &loops, is_blocked, meter),
                false => rows::totals(into, self, &loops, is_blocked, meter),
            }
        })
    }

    /// Appends the int64 position of each cell's extreme. The first wins a tie, and a NaN wins only if all are NaN.
    pub fn places(&self, into: &mut Buffer, end: End, meter: &mut Meter) -> Option<()> {
        u32::try_from(self.terms.len()).ok()?;
        let places = into.grow_by(self.cells.len());
        with_number!(self.x.format.working(), W => match self.goes_by_runs() {
            true => places::in_runs(places, self, Peak::<W>::towards(end), meter),
            false => places::in_rows(places, self, Peak::<W>::towards(end), meter),
        })
    }

    fn goes_by_runs(&self) -> bool {
        let are_terms_adjacent = self.terms.inner.stride == 1 && self.terms.inner.size >= 16;
        let are_rows_narrow = self.cells.inner.size < 8 && self.terms.inner.size >= 16;
        are_terms_adjacent || are_rows_narrow
    }

    /// Whether each cell has few terms, and lies beside many others.
    fn has_windows(&self) -> bool {
        const FEW: usize = 32;
        self.terms.len() <= FEW && self.cells.inner.stride == 1 && self.cells.inner.size >= SPAN
    }

    fn runs<W: Number>(&self) -> Lines<'a> {
        Lines::new(&self.x, &self.terms, W::FORMAT)
    }

    fn rows<W: Number>(&self) -> Lines<'a> {
        Lines::new(&self.x, &self.cells, W::FORMAT)
    }
}

/// Takes copies of `row`, moved on by each of the offsets in turn, into `results`. That has the row's format, to which
/// every partial result is rounded.
pub fn combine_rows(results: &mut [u8], combiner: Combiner, row: &Strided, offsets: &[usize]) {
    let (stored, working) = (row.format, row.format.working());
    let firsts = Vec::from_iter(offsets.iter().map(|offset| row.first() + offset));
    let rounds = stored.is_16_bit_float() && !matches!(combiner, Combiner::Extreme(_));
    let is_narrow_sum = rounds && combiner == Combiner::Sum;
    let mut lines = Lines::new(row, &row.whole_walk(), if is_narrow_sum { stored } else { working });
    let mut widened = vec![0u64; rows::STRIP.min(lines.walk.len())];
    for (number, strip) in results.chunks_mut(rows::STRIP * stored.width()).enumerate() {
        let widened = &mut widened.as_mut_bytes()[..strip.len() / stored.width() * working.width()];
        let left = number * rows::STRIP;
        convert(widened, working, strip, stored);
        for firsts in firsts.chunks(if rounds { 1 } else { usize::MAX }) {
            if is_narrow_sum {
                let [terms] = lines.read([firsts[0]], left..left + strip.len() / 2);
                narrow::add_row(typed_mut(widened), terms, stored);
                continue;
            }
            with_number!(working, W => {
                let (loops, totals) = (Loops::<W>::of(combiner), typed_mut::<W>(widened));
                loops.flip_all(totals);
                rows::absorb(totals, &mut lines, left, firsts, &loops);
                loops.flip_all(totals);
            });
            round(widened, stored);
        }
        convert(strip, stored, widened, working);
    }
}
