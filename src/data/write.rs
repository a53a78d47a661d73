//! Tensors as text and files. Every value reads back exactly.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub use super::npy::write as npy;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{Scalar, Tensor, shape};

/// A nested list with one row a line. It does not name the dtype.
pub fn literal(tensor: &Tensor) -> String {
    let sizes = tensor.shape();
    if tensor.is_empty() {
        // Brackets cannot show the sizes that follow a zero.
        return if sizes == [0] { "[]".to_owned() } else { format!("array([], shape={})", shape::bracketed(sizes)) };
    }
    rows(tensor, &|element| element.show(tensor.dtype()))
}

/// [`literal`] for a tensor that has elements, with each as `show` spells it.
pub fn rows(tensor: &Tensor, show: &dyn Fn(Scalar) -> String) -> String {
    let sizes = tensor.shape();
    let blocks: Vec<usize> = (0..sizes.len()).map(|axis| shape::len(&sizes[axis..])).collect();
    let mut text = "[".repeat(sizes.len());
    for at in 0..tensor.len() {
        let ended = blocks.iter().filter(|&&block| at % block == 0).count();
        match ended {
            _ if at == 0 => {}
            0 => text += ", ",
            _ => text += &format!("{},\n{}{}", "]".repeat(ended), " ".repeat(sizes.len() - ended), "[".repeat(ended)),
        }
        text += &show(tensor.get(at));
    }
    text + &"]".repeat(sizes.len())
}

/// One line for each run along the last axis, so a vector is a column and higher ranks are stacked matrices.
pub fn csv(tensor: &Tensor) -> String {
    let columns = if let [_, .., last] = *tensor.shape() { last } else { 1 };
    (0..tensor.len()).map(|at| tensor.show(at) + if (at + 1) % columns == 0 { "\n" } else { "," }).collect()
}

/// An archive of these files, uncompressed, since weights hardly pack.
pub fn zip(files: &[(String, Vec<u8>)]) -> Result<Vec<u8>, Diagnostic> {
    let write = || -> std::io::Result<Vec<u8>> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in files {
            archive.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
            archive.write_all(bytes)?;
        }
        Ok(archive.finish()?.into_inner())
    };
    write().map_err(|error| Diagnostic::new(format!("The archive could not be written: {error}.")))
}

pub fn npz(tensors: &[(String, Tensor)]) -> Result<Vec<u8>, Diagnostic> {
    zip(&Vec::from_iter(tensors.iter().map(|(name, tensor)| (format!("{name}.npy"), npy(tensor)))))
}
