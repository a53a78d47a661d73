//! The ways of combining two terms.

use super::rows::{self, ROWS};
use super::runs::{self, STREAMS};
use super::{Combiner, End};
use crate::number::Number;
use crate::simd::Quad;

pub(crate) trait Monoid<W: Number>: Copy {
    /// Joining it changes nothing, so it can stand for a term that is not there.
    const IDENTITY: W;
    /// Whether the order of the terms changes the result.
    const HAS_ORDER: bool;

    fn join(a: W, b: W) -> W;
    fn join_quads(a: Quad<W>, b: Quad<W>) -> Quad<W>;

    /// `flip` is the bits to flip in each term and in the result, with which one loop finds either extreme.
    fn flipping(flip: W) -> Self;

    #[inline(always)]
    fn flip(self) -> W {
        W::ZERO
    }

    /// Turns a term into what is joined, or the reverse.
    #[inline(always)]
    fn enter(self, x: W) -> W {
        x.xor(self.flip())
    }

    #[inline(always)]
    fn absorb(self, so_far: Quad<W>, terms: Quad<W>) -> Quad<W> {
        Self::join_quads(so_far, terms.xor(Quad::splat(self.flip())))
    }
}

macro_rules! joined_by {
    ($method:ident, $identity:expr, $has_order:expr) => {
        const IDENTITY: W = $identity;
        const HAS_ORDER: bool = $has_order;

        #[inline(always)]
        fn join(a: W, b: W) -> W {
            a.$method(b)
        }

        #[inline(always)]
        fn join_quads(a: Quad<W>, b: Quad<W>) -> Quad<W> {
            a.$method(b)
        }
    };
}

/// A sum starts at +0 and so never holds -0, which is all that adding +0 could change.
#[derive(Clone, Copy)]
pub(crate) struct Sum;

impl<W: Number> Monoid<W> for Sum {
    joined_by!(plus, W::ZERO, W::IS_FLOAT);

    fn flipping(_: W) -> Sum {
        Sum
    }
}

#[derive(Clone, Copy)]
struct Product;

impl<W: Number> Monoid<W> for Product {
    joined_by!(times, W::ONE, W::IS_FLOAT);

    fn flipping(_: W) -> Product {
        Product
    }
}

/// The exact extreme, in which a NaN spreads.
#[derive(Clone, Copy)]
struct Least<W>(W);

impl<W: Number> Monoid<W> for Least<W> {
    joined_by!(least, W::HIGHEST, false);

    fn flipping(flip: W) -> Self {
        Least(flip)
    }

    #[inline(always)]
    fn flip(self) -> W {
        self.0
    }
}

/// The extreme of the terms that are not NaN, with either zero.
#[derive(Clone, Copy)]
pub(crate) struct Peak<W>(W);

impl<W: Number> Peak<W> {
    pub fn towards(end: End) -> Self {
        Peak(if end == End::Greatest { W::ZERO } else { W::REVERSER })
    }
}

impl<W: Number> Monoid<W> for Peak<W> {
    joined_by!(or_greater, W::LOWEST, false);

    fn flipping(flip: W) -> Self {
        Peak(flip)
    }

    #[inline(always)]
    fn flip(self) -> W {
        self.0
    }
}

/// A monoid's inner loops, so that the code round them is compiled once for all monoids. Most take the flip first.
#[expect(clippy::type_complexity, reason = "Each is the signature of the function that it is named after.")]
pub(super) struct Loops<W> {
    pub identity: W,
    pub has_order: bool,
    pub flip: W,
    pub join: fn(W, W) -> W,
    /// For a monoid with an order, which has no flip.
    pub one_by_one: fn(W, &[W]) -> W,
    pub of_piece: fn(W, [&[W]; 1]) -> [W; 1],
    /// A product is too rare to be given the loops that only keep memory busy.
    pub of_pieces: Option<fn(W, [&[W]; STREAMS]) -> [W; STREAMS]>,
    pub take_row: fn(W, &mut [W], &[W]),
    pub take_rows: Option<fn(W, &mut [W], [&[W]; ROWS]) -> usize>,
    pub of_few_rows: Option<fn(W, &mut [W], &[W], &[usize], &[usize])>,
}

impl<W: Number> Loops<W> {
    #[inline(never)]
    pub fn of(combiner: Combiner) -> Loops<W> {
        match combiner {
            Combiner::Sum => Loops::all::<Sum>(W::ZERO),
            Combiner::Product => Loops::basic::<Product>(W::ZERO),
            Combiner::Extreme(End::Least) => Loops::all::<Least<W>>(W::ZERO),
            Combiner::Extreme(End::Greatest) => Loops::all::<Least<W>>(W::REVERSER),
        }
    }

    fn basic<M: Monoid<W>>(flip: W) -> Loops<W> {
        Loops {
            identity: M::IDENTITY,
            has_order: M::HAS_ORDER,
            flip,
            join: M::join,
            one_by_one: |total, terms| if M::HAS_ORDER { terms.iter().copied().fold(total, M::join) } else { total },
            of_piece: |flip, pieces| runs::totals_of_pieces(M::flipping(flip), pieces),
            of_pieces: None,
            take_row: rows::take_row::<W, M>,
            take_rows: None,
            of_few_rows: None,
        }
    }

    fn all<M: Monoid<W>>(flip: W) -> Loops<W> {
        Loops {
            of_pieces: Some(|flip, pieces| runs::totals_of_pieces(M::flipping(flip), pieces)),
            take_rows: Some(rows::take_rows::<W, M>),
            of_few_rows: Some(rows::of_few_rows::<W, M>),
            ..Loops::basic::<M>(flip)
        }
    }

    /// Turns terms into what is joined, or the reverse.
    #[inline(never)]
    pub fn flip_all(&self, terms: &mut [W]) {
        terms.iter_mut().for_each(|x| *x = x.xor(self.flip));
    }
}
