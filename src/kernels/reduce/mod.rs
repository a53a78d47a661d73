//! Combining many terms into each result cell.
//!
//! A *run* is the terms of one cell, and suits terms that lie side by side. A *row* is one term of each of many cells,
//! and suits cells that lie side by side.

mod monoids;
mod places;
mod rows;
mod runs;

pub(crate) use monoids::{Least, Monoid, Peak, Sum};
pub(crate) use places::each_reaching;
pub(crate) use runs::totals_of_pieces;

use zerocopy::IntoBytes;

use crate::buffer::typed_mut;
use crate::format::convert;
use crate::lines::Lines;
use crate::number::{Number, with_number};
use crate::strided::Walk;
use crate::{Buffer, Format, Meter, Strided};
use monoids::Product;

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

/// Evaluates an expression with `$monoid` as what a combiner stands for in the type `$W` of a working format.
macro_rules! with_monoid {
    ($format:expr, $combiner:expr, $W:ident, $monoid:ident => $body:expr) => {
        with_number!($format, $W => match $combiner {
            Combiner::Sum => {
                let $monoid = Sum;
                $body
            }
            Combiner::Product => {
                let $monoid = Product;
                $body
            }
            Combiner::Extreme(end) => {
                let $monoid = Least::<$W>::towards(end);
                $body
            }
        })
    };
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
        with_monoid!(accumulator, combiner, W, monoid => match self.goes_by_runs() {
            true => runs::totals::<W, _>(into.grow_by(self.cells.len()), self, monoid, is_blocked, meter),
            false => rows::totals::<W, _>(into, self, monoid, is_blocked, meter),
        })
    }

    /// Appends the int64 position of each cell's extreme. The first wins a tie, and a NaN wins only if all are NaN.
    pub fn places(&self, into: &mut Buffer, end: End, meter: &mut Meter) -> Option<()> {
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

    fn runs<W: Number>(&self) -> Lines<'a> {
        Lines::new(&self.x, self.terms.clone(), W::FORMAT)
    }

    fn rows<W: Number>(&self) -> Lines<'a> {
        Lines::new(&self.x, self.cells.clone(), W::FORMAT)
    }
}

/// Takes copies of `row`, moved on by each of the offsets in turn, into `results`. That has the row's format, to which
/// every partial result is rounded.
pub fn combine_rows(results: &mut [u8], combiner: Combiner, row: &Strided, offsets: &[usize]) {
    let (stored, working) = (row.format, row.format.working());
    let firsts = Vec::from_iter(offsets.iter().map(|offset| row.first() + offset));
    let mut lines = Lines::new(row, row.whole_walk(), working);
    let rounds = stored != working && stored.is_float() && !matches!(combiner, Combiner::Extreme(_));
    let mut widened = vec![0u64; rows::STRIP.min(lines.walk.len())];
    for (number, strip) in results.chunks_mut(rows::STRIP * stored.width()).enumerate() {
        let widened = &mut widened.as_mut_bytes()[..strip.len() / stored.width() * working.width()];
        for firsts in firsts.chunks(if rounds { 1 } else { usize::MAX }) {
            convert(widened, working, strip, stored);
            with_monoid!(working, combiner, W, monoid => {
                let totals = typed_mut::<W>(widened);
                monoid.enter_all(totals);
                rows::absorb(totals, &mut lines, number * rows::STRIP, firsts, monoid);
                monoid.enter_all(totals);
            });
            convert(strip, stored, widened, working);
        }
    }
}
