//! The dtypes and shapes of made-up operands.

use super::roles::{DTYPES, dtype_among};
use super::subject::Subject;
use super::tape::{Choices, Key, Tape};
use stepfold_tensor::{DType, DTypes, Dim};

pub const MOST_ELEMENTS: usize = 256;
/// The most elements of a leaf.
pub const MOST_OF_A_LEAF: usize = 1024;
const SIZES: [usize; 6] = [1, 2, 3, 4, 5, 0];
/// At these a count or a position passes a signed byte, comes round to 0 in a byte, and passes a byte; then the same
/// for 16 bits.
const LONG_SIZES: [usize; 5] = [200, 256, 600, 1 << 16, (1 << 16) + 1];
/// Where the choices that belong to no part of the pattern are filed.
const WHOLE: usize = usize::MAX;
const RANK: Key = (WHOLE, "rank", 0);
const LONG: Key = (WHOLE, "long axis", 0);
/// Among equal sizes, a mix-up of axes changes no shape, and so gets past the guards on shapes.
const EQUAL: Key = (WHOLE, "equal sizes", 0);

/// What the choice of a cast's result is about.
pub const CAST_DTYPE: &str = "cast dtype";

pub type StaticType = (DType, Vec<usize>);

/// The dtype and shape of the main operands.
pub fn base(subject: &Subject, tape: &mut Tape) -> Option<StaticType> {
    let (dtype, mut sizes) = (dtype_among(tape, (WHOLE, "dtype", 0), DTypes::ALL), any_shape(subject, tape, WHOLE));
    // Chance never picks a long axis, which is slow to run and to shrink.
    if let Some(long) = tape.weighted(LONG, &[1, 0, 0, 0, 0, 0]).checked_sub(1) {
        sizes.fill(1);
        *sizes.last_mut()? = LONG_SIZES[long];
        return Some((dtype, sizes));
    }
    if let [first, _, ..] = sizes[..]
        && tape.one_in(EQUAL, 8)
    {
        sizes.fill(first.clamp(2, 3));
    }
    fit(&sizes, MOST_OF_A_LEAF).then_some((dtype, sizes))
}

/// Whether the shape has at most so many elements, even with one along each empty axis.
pub fn fit(sizes: &[usize], most: usize) -> bool {
    sizes.iter().try_fold(1, |len: usize, &size| len.checked_mul(size.max(1))).is_some_and(|len| len <= most)
}

/// The same choices, but with main operands of this shape, whose sizes are from 1 to 5.
pub fn with_shape(mut choices: Choices, sizes: &[usize]) -> Choices {
    choices.extend([(RANK, sizes.len()), ((WHOLE, "own shape", 0), 0), (LONG, 0), (EQUAL, 0)]);
    choices.extend(sizes.iter().enumerate().map(|(axis, size)| ((WHOLE, "size", axis), size - 1)));
    choices
}

/// The same choices, but with main operands of this dtype.
pub fn with_dtype(mut choices: Choices, dtype: DType) -> Choices {
    choices.extend(DTYPES.iter().position(|&other| other == dtype).map(|number| ((WHOLE, "dtype", 0), number)));
    choices
}

/// The same choices, but with the pattern's first cast going to this dtype. `None` if it has no cast.
pub fn with_cast_to(mut choices: Choices, dtype: DType) -> Option<Choices> {
    let (_, chosen) = choices.iter_mut().find(|(key, _)| key.1 == CAST_DTYPE)?;
    *chosen = DTYPES.iter().position(|&other| other == dtype)?;
    Some(choices)
}

/// The same choices, but with no elements along this axis of the main operands.
pub fn with_empty_axis(mut choices: Choices, axis: usize) -> Choices {
    choices.extend([((WHOLE, "size", axis), SIZES.len() - 1), (EQUAL, 0)]);
    choices
}

/// The same choices, but with one element along this axis of the main operands, which another operand may stretch.
pub fn with_unit_axis(mut choices: Choices, axis: usize) -> Choices {
    choices.extend([((WHOLE, "size", axis), 0), (EQUAL, 0)]);
    // Those of the other operands are chosen anew.
    choices.retain(|key, _| key.0 == WHOLE || key.1 != "size");
    choices
}

/// The same choices, but with a long last axis in the main operands, for each length up to `longest`.
pub fn with_long_axis(choices: &Choices, longest: usize) -> impl Iterator<Item = Choices> {
    let lengths = (1..).zip(LONG_SIZES).filter(move |&(_, size)| size <= longest);
    lengths.map(|(option, _)| choices.clone().into_iter().chain([(LONG, option)]).collect())
}

/// The same choices, but without each axis of the main operands in turn.
pub fn with_an_axis_less(choices: &Choices) -> Vec<Choices> {
    let rank = choices.get(&RANK).copied().unwrap_or(0);
    let without = |dropped: usize| {
        let moved = (dropped + 1..rank)
            .filter_map(|axis| Some(((WHOLE, "size", axis - 1), *choices.get(&(WHOLE, "size", axis))?)));
        choices.clone().into_iter().chain(moved).chain([(RANK, rank - 1)]).collect()
    };
    (0..rank).map(without).collect()
}

/// The choices that make the main operands' type, and each other dtype.
pub fn of_types(mut choices: Choices) -> Choices {
    choices.retain(|key, _| key.0 == WHOLE || key.1 == "dtype");
    choices
}

fn any_shape(subject: &Subject, tape: &mut Tape, at: usize) -> Vec<usize> {
    if !subject.lists.is_empty() && tape.one_in((at, "own shape", 0), 8) {
        let list = tape.pick((at, "own shape", 1), &subject.lists);
        let sizes: Vec<usize> = list.iter().map(|size| size.unsigned_abs().min(1 << 10) as usize).collect();
        if sizes.len() <= 5 && fit(&sizes, MOST_OF_A_LEAF) {
            return sizes;
        }
    }
    let mut odds = [2, 6, 7, 3, 2, 1, 0, 0, 0];
    for (rank, odds) in odds.iter_mut().enumerate() {
        *odds += 40 * subject.ranks.iter().filter(|&&asked| asked == rank).count();
    }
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
    match tape.weighted((at, "shape", 0), &[10, if is_constant { 6 } else { 3 }, 2, 2, 1, 1, 1, 1, 1]) {
        0 => {}
        1 => sizes.clear(),
        2 => {
            sizes = sizes.split_off(sizes.len().saturating_sub(1));
            // A longer vector stretches a last axis of size 1.
            sizes.iter_mut().filter(|size| **size == 1).for_each(|size| *size = tape.pick((at, "size", 0), &[1, 2, 2]));
        }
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
        7 => sizes.truncate(1),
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
