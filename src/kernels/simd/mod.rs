//! 128 bits, taken as four floats, four integers or two doubles: WebAssembly's own type, or arrays elsewhere.

#[cfg(not(target_family = "wasm"))]
mod arrays;
#[cfg(target_family = "wasm")]
mod wasm;

#[cfg(not(target_family = "wasm"))]
pub use arrays::Quad;
#[cfg(target_family = "wasm")]
pub use wasm::Quad;

impl Quad {
    #[inline(always)]
    pub fn splat(x: f32) -> Quad {
        Quad::of(&[x; 4])
    }

    #[inline(always)]
    pub fn splat_bits(bits: u32) -> Quad {
        Quad::splat(f32::from_bits(bits))
    }

    /// Fewer than four floats, and then `filler`.
    #[inline]
    pub fn padded(floats: &[f32], filler: f32) -> Quad {
        Quad::of(&std::array::from_fn(|lane| floats.get(lane).copied().unwrap_or(filler)))
    }

    /// The greatest of four floats, none of which is NaN.
    #[inline]
    pub fn greatest(self) -> f32 {
        self.floats().into_iter().fold(f32::NEG_INFINITY, |best, x| if best < x { x } else { best })
    }
}
