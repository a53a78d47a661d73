//! Arithmetic on fully known shapes, which are plain slices of sizes in row-major order.

use std::fmt::Display;

use crate::budget::report_outgrown;
use crate::diagnostic::Diagnostic;
use crate::dtype::DType;
use crate::limits::{MAX_RANK, MAX_TENSOR_BYTES, MAX_TENSOR_BYTES_ANYWHERE};

/// The number of elements, or a refusal when a tensor of this shape would pass a limit.
///
/// An empty tensor is held to the limit with its zero sizes left out, so that no product of its sizes can overflow.
pub fn checked_len(dtype: DType, shape: &[usize]) -> Result<usize, Diagnostic> {
    if shape.len() > MAX_RANK {
        return Err(Diagnostic::new(format!("The tensor has {} axes, and the limit is {MAX_RANK}.", shape.len())));
    }
    let bytes = shape.iter().fold(dtype.bytes() as u64, |bytes, &size| bytes.saturating_mul(size.max(1) as u64));
    if bytes >= MAX_TENSOR_BYTES {
        if bytes < MAX_TENSOR_BYTES_ANYWHERE {
            report_outgrown();
        }
        return Err(too_large(dtype, shape));
    }
    Ok(len(shape))
}

/// Sizes as files and requests declare them, checked against the limits.
pub fn from_declared(dtype: DType, sizes: &[i128]) -> Result<Vec<usize>, Diagnostic> {
    if let Some(size) = sizes.iter().find(|&&size| size < 0) {
        return Err(Diagnostic::new(format!("The shape {} has the negative size {size}.", bracketed(sizes))));
    }
    let shape: Result<Vec<usize>, _> = sizes.iter().map(|&size| usize::try_from(size)).collect();
    let shape = shape.map_err(|_| too_large(dtype, sizes))?;
    checked_len(dtype, &shape)?;
    Ok(shape)
}

fn too_large(dtype: DType, sizes: &[impl Display]) -> Diagnostic {
    Diagnostic::new(format!(
        "A tensor of {dtype} with the shape {} is too large: the limit is {} GiB. Use smaller sizes.",
        bracketed(sizes),
        MAX_TENSOR_BYTES >> 30
    ))
}

/// The number of elements of a shape that has passed [`checked_len`].
pub fn len(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// How far apart neighbours along each axis lie.
pub fn strides(shape: &[usize]) -> Vec<usize> {
    (1..=shape.len()).map(|after| len(&shape[after..])).collect()
}

/// The index along each axis of the element at `flat`.
pub fn unravel(shape: &[usize], mut flat: usize) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (slot, &size) in index.iter_mut().zip(shape).rev() {
        (flat, *slot) = (flat / size.max(1), flat % size.max(1));
    }
    index
}

/// The reverse of [`unravel`].
pub fn ravel(shape: &[usize], index: &[usize]) -> usize {
    shape.iter().zip(index).fold(0, |flat, (size, at)| flat * size + at)
}

/// `[2, 3]`.
pub fn bracketed(items: &[impl Display]) -> String {
    format!("[{}]", joined(items, ", "))
}

/// `2 × 3`, `vector of 4` or `scalar`.
pub fn in_words(sizes: &[impl Display]) -> String {
    match sizes {
        [] => "scalar".to_owned(),
        [size] => format!("vector of {size}"),
        _ => joined(sizes, " × "),
    }
}

/// `x[1, 2]`, or `x` for a scalar.
pub fn cell_name(tensor: &str, shape: &[usize], flat: usize) -> String {
    if shape.is_empty() { tensor.to_owned() } else { format!("{tensor}{}", bracketed(&unravel(shape, flat))) }
}

fn joined(items: &[impl Display], between: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(between)
}
