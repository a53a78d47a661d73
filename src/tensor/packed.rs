//! The bytes of a tensor as model files hold them, where two 4-bit elements share a byte and the first is the low half.

use stepfold_base::diagnostic::{Diagnostic, counted};

use super::{DType, Tensor, TensorBuilder, shape};

impl Tensor {
    /// For a dtype of whole bytes this is [`Tensor::from_le_bytes`].
    pub fn from_packed_bytes(dtype: DType, sizes: &[usize], bytes: &[u8]) -> Result<Tensor, Diagnostic> {
        if dtype.bits() != 4 {
            return Tensor::from_le_bytes(dtype, sizes, bytes);
        }
        let needed = shape::checked_len(dtype, sizes)?.div_ceil(2);
        if bytes.len() != needed {
            return Err(Diagnostic::new(format!(
                "A tensor of {dtype} with shape {} packs into {}, but the data has {}.",
                shape::bracketed(sizes),
                counted(needed, "byte"),
                bytes.len(),
            )));
        }
        let mut builder = TensorBuilder::new(dtype, sizes)?;
        bytes.iter().for_each(|&byte| builder.extend_from_le_bytes(&[byte, byte >> 4]));
        builder.finish()
    }

    /// The reverse of [`Tensor::from_packed_bytes`]. A spare half is zero.
    pub fn to_packed_bytes(&self) -> Vec<u8> {
        let bytes = self.to_le_bytes();
        if self.dtype().bits() != 4 {
            return bytes;
        }
        bytes.chunks(2).map(|pair| pair.iter().rfold(0, |byte, half| byte << 4 | half & 0xF)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_element_is_the_low_half() {
        let x = Tensor::from_packed_bytes(DType::Int4, &[3], &[0xF1, 0x08]).unwrap();
        assert_eq!(x.ints(), [1, -1, -8]);
        assert_eq!(x.to_packed_bytes(), [0xF1, 0x08]);
        assert!(Tensor::from_packed_bytes(DType::Int4, &[3], &[1, 2, 3]).is_err());
    }
}
