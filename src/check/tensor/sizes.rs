//! The dtypes and shapes of made-up operands.

use super::roles::{DTYPES, dtype_among};
use super::subject::Subject;
use super::tape::{Choices, Tape};
use crate::tensor::{DType, DTypes, Dim};

pub const MOST_ELEMENTS: usize = 256;
const SIZES: [usize; 6] = [1, 2, 3, 4, 5, 0];
/// Where the choices that belong to no part of the pattern are filed.
const WHOLE: usize = usize::MAX;

pub type Shaped = (DType, Vec<usize>);

/// The dtype and shape of the main operands.
pub fn base(subject: &Subject, tape: &mut Tape) -> Option<Shaped> {
    let (dtype, sizes) = (dtype_among(tape, (WHOLE, "dtype", 0), DTypes::ALL), any_shape(subject, tape, WHOLE));
    fit(&sizes, 2 * MOST_ELEMENTS).then_some((dtype, sizes))
}

/// Whether the shape has at most so many elements, even with one along each empty axis.
pub fn fit(sizes: &[usize], most: usize) -> bool {
    sizes.iter().try_fold(1, |len: usize, &size| len.checked_mul(size.max(1))).is_some_and(|len| len <= most)
}

/// The same choices, but with main operands of this shape, whose sizes are from 1 to 5.
pub fn with_shape(mut choices: Choices, sizes: &[usize]) -> Choices {
    choices.extend([((WHOLE, "rank", 0), sizes.len()), ((WHOLE, "own shape", 0), 0)]);
    choices.extend(sizes.iter().enumerate().map(|(axis, size)| ((WHOLE, "size", axis), size - 1)));
    choices
}

/// The same choices, but with main operands of this dtype.
pub fn with_dtype(mut choices: Choices, dtype: DType) -> Choices {
    choices.extend(DTYPES.iter().position(|&other| other == dtype).map(|number| ((WHOLE, "dtype", 0), number)));
    choices
}

/// The same choices, but with no elements along this axis of the main operands.
pub fn with_empty_axis(mut choices: Choices, axis: usize) -> Choices {
    choices.insert((WHOLE, "size", axis), SIZES.len() - 1);
    choices
}

fn any_shape(subject: &Subject, tape: &mut Tape, at: usize) -> Vec<usize> {
    if !subject.lists.is_empty() && tape.one_in((at, "own shape", 0), 8) {
        let list = tape.pick((at, "own shape", 1), &subject.lists);
        let sizes: Vec<usize> = list.iter().map(|size| size.unsigned_abs().min(1 << 10) as usize).collect();
        if sizes.len() <= 5 && fit(&sizes, 2 * MOST_ELEMENTS) {
            return sizes;
        }
    }
    let mut odds = [2, 6, 7, 3, 2, 1];
    subject.ranks.iter().filter(|&&rank| rank < 6).for_each(|&rank| odds[rank] += 40);
    let rank = tape.weighted((at, "rank", 0), &odds);
    let sizes = [&SIZES, &subject.sizes[..]].concat();
    let size = |axis: usize| {
        // An image's room goes to its height and width, where windows move.
        let usual = match rank {
            ..4 => [7, 12, 12, 6, 3, 3],
            4 if axis == 1 || axis == 2 => [4, 8, 12, 8, 4, 1],
            _ => [14, 14, 6, 0, 0, 1],
        };
        let odds = [&usual[..], &vec![if rank < 4 { 3 } else { 1 }; subject.sizes.len()]].concat();
        sizes[tape.weighted((at, "size", axis), &odds)]
    };
    (0..rank).map(size).collect()
}

/// The same shape, or one that broadcasts, multiplies or joins with it.
pub fn related(subject: &Subject, tape: &mut Tape, at: usize, mut sizes: Vec<usize>, is_constant: bool) -> Vec<usize> {
    match tape.weighted((at, "shape", 0), &[10, if is_constant { 6 } else { 3 }, 2, 2, 1, 1, 1, 1]) {
        0 => {}
        1 => sizes.clear(),
        2 => sizes = sizes.split_off(sizes.len().saturating_sub(1)),
        3 => {
            for (axis, size) in sizes.iter_mut().enumerate() {
                *size = tape.pick((at, "size", axis), &[*size, if *size == 1 { 2 } else { 1 }]);
            }
        }
        4 => sizes.insert(0, tape.pick((at, "size", 0), &[1, 2])),
        5 => {
            let batch = sizes.len().saturating_sub(2);
            sizes[batch..].reverse();
        }
        6 if !sizes.is_empty() => {
            let axis = tape.below((at, "other axis", 0), sizes.len());
            sizes[axis] = tape.pick((at, "size", axis), &[1, 2, 3, 0]);
        }
        _ => sizes = any_shape(subject, tape, at),
    }
    sizes
}

/// The sizes as an argument's type states them, which is most often in full.
pub fn stated(subject: &Subject, tape: &mut Tape, at: usize, sizes: &[usize]) -> Vec<Dim> {
    let hidden = match tape.weighted((at, "unknown size", 0), &[if subject.minds_unknowns { 7 } else { 28 }, 2, 1, 1]) {
        0 => 0..0,
        1 => 0..1,
        2 => {
            let axis = tape.below((at, "unknown size", 1), sizes.len());
            axis..axis + 1
        }
        _ => 0..sizes.len(),
    };
    sizes.iter().enumerate().map(|(axis, &size)| Some(size).filter(|_| !hidden.contains(&axis))).collect()
}
