//! Weights that a model stores without their zeros. They are filled in as the model is read.

use super::flatbuffer::{Read, Table, damaged};
use super::schema::{level, sparsity};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_RANK;
use stepfold_tensor::{DType, Tensor, shape};

/// A sparse tensor may be at most this many times as large as its stored elements, or else small.
const MOST_GROWTH: usize = 1000;

fn misfit() -> Diagnostic {
    damaged("the indices of a sparse tensor do not fit it")
}

/// The elements are stored in the order of a walk through levels. Each level is an axis, or the part of one that lies
/// within a block, and lists either all of its positions or those that are not empty.
pub fn densified(table: Table, dtype: DType, sizes: &[usize], data: &[u8]) -> Read<Tensor> {
    let len = shape::checked_len(dtype, sizes)?;
    if dtype.bits() < 8 || len > MOST_GROWTH * data.len().max(MOST_GROWTH) {
        return Err(Diagnostic::new(format!(
            "stepfold does not read a sparse tensor of {dtype} that is so empty or so narrow."
        )));
    }
    let order = table.numbers::<u32>(sparsity::ORDER)?;
    let blocked = table.numbers::<u32>(sparsity::BLOCK_MAP)?;
    let levels = table.tables(sparsity::LEVELS)?;
    if order.len() != sizes.len() + blocked.len() || order.len() > 2 * MAX_RANK {
        return Err(misfit());
    }
    // The size and the stride of each axis of blocks, and then of each axis within a block.
    let mut axes = Vec::from_iter(sizes.iter().copied().zip(shape::strides(sizes)));
    for (block, &axis) in blocked.iter().enumerate() {
        let at = order.iter().position(|&own| own as usize == sizes.len() + block).ok_or_else(misfit)?;
        let side = levels.get(at, "level")?.index(level::SIZE)?;
        let (size, stride) =
            *axes.get(axis as usize).filter(|(size, _)| (1..=*size).contains(&side)).ok_or_else(misfit)?;
        axes[axis as usize] = (size / side, stride * side);
        axes.push((side, stride));
    }
    let mut cells = vec![0usize];
    for (at, &axis) in order.iter().enumerate() {
        let (size, stride) = *axes.get(axis as usize).ok_or_else(misfit)?;
        let table = levels.get(at, "level")?;
        let is_sparse = table.number(level::IS_SPARSE, 0u8)? != 0;
        let (segments, indices) = (numbers(table, level::SEGMENTS)?, numbers(table, level::INDICES)?);
        let mut next = Vec::new();
        for (row, cell) in cells.into_iter().enumerate() {
            if is_sparse {
                let listed = segments.get(row..row + 2).and_then(|ends| indices.get(ends[0]..ends[1]));
                let listed = listed.filter(|listed| listed.iter().all(|&index| index < size)).ok_or_else(misfit)?;
                next.extend(listed.iter().map(|index| cell.saturating_add(index * stride)));
            } else {
                next.extend((0..size).map(|index| cell.saturating_add(index * stride)));
            }
            if next.len() > len {
                return Err(misfit());
            }
        }
        cells = next;
    }
    let width = dtype.bytes();
    if cells.len() * width != data.len() || cells.iter().any(|&cell| cell >= len) {
        return Err(misfit());
    }
    let mut bytes = vec![0; len * width];
    cells
        .into_iter()
        .zip(data.chunks(width))
        .for_each(|(cell, element)| bytes[cell * width..][..width].copy_from_slice(element));
    Tensor::from_le_bytes(dtype, sizes, &bytes)
}

fn numbers(table: Table, field: usize) -> Read<Vec<usize>> {
    let vector = table.table(field)?;
    Ok(match table.number(field - 1, 0u8)? {
        1 => vector.numbers::<u32>(0)?.into_iter().map(|n| n as usize).collect(),
        2 => vector.numbers::<u16>(0)?.into_iter().map(usize::from).collect(),
        _ => vector.bytes(0)?.iter().copied().map(usize::from).collect(),
    })
}
