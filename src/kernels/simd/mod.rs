//! Four numbers at once: WebAssembly's own vectors, or arrays elsewhere.

#[cfg(not(target_family = "wasm"))]
mod arrays;
#[cfg(target_family = "wasm")]
mod wasm;

#[cfg(not(target_family = "wasm"))]
pub(crate) use arrays::Quad;
#[cfg(target_family = "wasm")]
pub(crate) use wasm::Quad;

use crate::number::Number;

impl<W: Number> Quad<W> {
    #[inline(always)]
    pub fn lanes(self) -> [W; 4] {
        let mut lanes = [W::ZERO; 4];
        self.store(&mut lanes);
        lanes
    }

    /// The first `4 * N` of `elements`.
    #[inline(always)]
    pub fn load_several<const N: usize>(elements: &[W]) -> [Quad<W>; N] {
        let quads = elements[..4 * N].as_chunks().0;
        std::array::from_fn(|at| Quad::load(&quads[at]))
    }

    #[inline(always)]
    pub fn store_several<const N: usize>(quads: [Quad<W>; N], into: &mut [W]) {
        let slots = into[..4 * N].as_chunks_mut().0;
        (0..N).for_each(|at| quads[at].store(&mut slots[at]));
    }
}
