//! Tensors as text and files, each of which reads back exactly.

use crate::tensor::{Tensor, shape};

/// A nested list with one row a line. It does not name the dtype.
pub fn literal(tensor: &Tensor) -> String {
    let sizes = tensor.shape();
    if tensor.is_empty() {
        // Brackets cannot show the sizes that follow a zero.
        return if sizes == [0] { "[]".to_owned() } else { format!("array([], shape={})", shape::bracketed(sizes)) };
    }
    let blocks: Vec<usize> = (0..sizes.len()).map(|axis| shape::len(&sizes[axis..])).collect();
    let mut text = "[".repeat(sizes.len());
    for at in 0..tensor.len() {
        let ended = blocks.iter().filter(|&&block| at % block == 0).count();
        match ended {
            _ if at == 0 => {}
            0 => text += ", ",
            _ => text += &format!("{},\n{}{}", "]".repeat(ended), " ".repeat(sizes.len() - ended), "[".repeat(ended)),
        }
        text += &tensor.show(at);
    }
    text + &"]".repeat(sizes.len())
}
