//! The ways of combining two terms.

use super::End;
use crate::number::Number;
use crate::simd::Quad;

pub(crate) trait Monoid<W: Number>: Copy {
    /// Joining it changes nothing, so it can stand for a term that is not there.
    const IDENTITY: W;
    /// Whether the order of the terms changes the result.
    const HAS_ORDER: bool;

    fn join(a: W, b: W) -> W;
    fn join_quads(a: Quad<W>, b: Quad<W>) -> Quad<W>;

    /// Bits to flip in each term and in the result, with which one loop finds either extreme.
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
    fn enter_all(self, terms: &mut [W]) {
        terms.iter_mut().for_each(|x| *x = self.enter(*x));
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
}

#[derive(Clone, Copy)]
pub(crate) struct Product;

impl<W: Number> Monoid<W> for Product {
    joined_by!(times, W::ONE, W::IS_FLOAT);
}

/// The exact extreme, in which a NaN spreads.
#[derive(Clone, Copy)]
pub(crate) struct Least<W>(W);

impl<W: Number> Least<W> {
    pub fn towards(end: End) -> Self {
        Least(if end == End::Least { W::ZERO } else { W::REVERSER })
    }
}

impl<W: Number> Monoid<W> for Least<W> {
    joined_by!(least, W::HIGHEST, false);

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

    #[inline(always)]
    fn flip(self) -> W {
        self.0
    }
}
