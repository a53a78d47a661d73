//! `.tflite` models, as programs in the tfl dialect.

mod build;
mod flatbuffer;
mod operators;
mod schema;
mod sparse;
mod tensors;
#[cfg(test)]
mod tests;

pub use build::read;

/// The offset of the root comes first. It is small, so no text starts like that.
pub fn is_tflite(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"TFL3") && bytes[..4].iter().any(|&byte| byte < b'\t')
}
