//! Axes, permutations, sizes and the other integers that tell an op what to do with a tensor of some shape.

use super::tape::Tape;

#[derive(Clone, Copy)]
enum IntegerUse {
    Axis,
    /// A list of one axis.
    OneAxis,
    Axes,
    NoAxes,
    Permutation,
    /// Where each axis goes among as many or more.
    Places,
    Reshaped,
    Broadened,
    Zeros,
    Starts,
    Ends,
    Lengths,
    /// Sizes that add up to that of one axis.
    Parts,
    Steps,
    Counts,
    Window,
    Pairs,
    FlatPairs,
    /// All that goes before each axis, and then all that goes after.
    Borders,
    LastAxis,
    Flag,
    /// ONNX's number for a dtype.
    DTypeCode,
    Count,
    Mask,
    SortedIds,
    Ids,
    Column,
}

use IntegerUse::*;

/// What an operand or an attribute of this name is likely to hold. A wrong guess only costs a retry.
fn forms(name: &str) -> &'static [IntegerUse] {
    match name {
        "axis" | "dimension" | "iota_dimension" | "reduction_indices" => &[Axis, Axes, Axes],
        "dimensions" | "squeeze_dims" => &[Axes, OneAxis],
        "perm" | "permutation" => &[Permutation],
        "broadcast_dimensions" => &[Places],
        "shape" | "dims" => &[Reshaped, Broadened],
        "axes" => &[LastAxis, LastAxis, OneAxis, Axes],
        "pads" => &[Borders],
        "steps" => &[Steps],
        "to" => &[DTypeCode],
        "transA" | "transB" | "keepdims" | "allowzero" | "ceil_mode" | "count_include_pad" => &[Flag],
        "begin" | "starts" | "start_indices" => &[Starts],
        "end" | "ends" | "limit_indices" => &[Ends],
        "size" | "slice_sizes" => &[Lengths],
        "strides" => &[Steps, Window],
        "multiples" => &[Counts],
        "ksize" | "window_strides" | "dilations" | "base_dilations" | "window_dilations" => &[Window],
        "window_dimensions" => &[Window, Counts],
        "padding" | "paddings" => &[Pairs],
        "explicit_paddings" => &[NoAxes, FlatPairs],
        "edge_padding_low" | "edge_padding_high" => &[Starts],
        "interior_padding" => &[Zeros, Starts],
        "size_splits" => &[Parts],
        "segment_ids" => &[SortedIds, Ids],
        "indices" | "labels" => &[Ids, Count, Column],
        _ if name.ends_with("_mask") => &[Mask],
        _ if name.ends_with("_dimensions") || name.ends_with("_dims") && name != "batch_dims" => &[NoAxes, OneAxis],
        "" => &[Axis, Axes, Permutation, Reshaped, Count, Ids, Pairs, Starts, Counts],
        _ => &[Count],
    }
}

/// A shape and its elements, for the part `name` of pattern value `at`, whose op works on a tensor of `sizes`.
pub fn integers(tape: &mut Tape, at: usize, name: &'static str, sizes: &[usize]) -> (Vec<usize>, Vec<i64>) {
    let (rank, form) = (sizes.len() as i64, tape.pick((at, name, 0), forms(name)));
    let sizes: Vec<i64> = sizes.iter().map(|&size| size as i64).collect();
    let mut read = 0;
    let mut pick = |options: &[i64]| {
        read += 1;
        if options.is_empty() { 0 } else { tape.pick((at, name, read), options) }
    };
    let axes: Vec<i64> = (0..rank).collect();
    let rows = sizes.first().copied().unwrap_or(1);
    let inner = |axis: i64| axis > 0 && axis < rank - 1;
    let list: Vec<i64> = match form {
        Axis => {
            return (Vec::new(), vec![pick(&[&axes[..], &axes, &(-rank..=rank).rev().collect::<Vec<_>>()].concat())]);
        }
        Count => return (Vec::new(), vec![pick(&[1, 2, 1, 2, 3, 0, 4, 5])]),
        Mask => return (Vec::new(), vec![pick(&[0, 1, 2, 3, 4, 6])]),
        Flag => return (Vec::new(), vec![pick(&[1, 0])]),
        DTypeCode => return (Vec::new(), vec![pick(&[1, 6, 9, 11, 3, 2, 7, 10, 16])]),
        LastAxis => vec![pick(&[-1, rank - 1])],
        Borders => {
            let is_spatial = |place: i64| rank < 3 || place % rank > 1;
            let widths = |place| if is_spatial(place) { &[1, 0, 0, 1, 2][..] } else { &[0, 0, 0, 0, 0, 0, 0, 0, 0, 1] };
            (0..2 * rank).map(|place| pick(widths(place))).collect()
        }
        OneAxis => vec![pick(&axes)],
        NoAxes => Vec::new(),
        Axes => {
            let from_end = pick(&[0, 0, 0, rank]);
            axes.iter().filter(|_| pick(&[1, 0]) == 1).map(|axis| axis - from_end).collect()
        }
        Permutation | Places => {
            let mut left: Vec<i64> = (0..rank + if matches!(form, Places) { pick(&[0, 1, 1, 2]) } else { 0 }).collect();
            let mut take = |_| {
                let taken = pick(&left);
                left.retain(|&other| other != taken);
                taken
            };
            axes.iter().map(&mut take).collect()
        }
        Reshaped => {
            let (total, mut dims) = (sizes.iter().product(), sizes.clone());
            match pick(&[0, 1, 2, 3, 4, 5]) {
                0 => {}
                1 => dims = vec![total],
                2 => dims.reverse(),
                3 => dims.insert(pick(&[0, rank]) as usize, 1),
                4 => dims.retain(|&size| size != 1),
                _ => dims = vec![rows, -1],
            }
            dims
        }
        Broadened => {
            let added = Some(pick(&[-1, -1, -1, 2, 2, 0])).filter(|&size| size >= 0);
            let stretched = sizes.iter().map(|&size| if size == 1 { pick(&[1, 2, 3, 1, 2, 3, 0]) } else { size });
            added.into_iter().chain(stretched).collect()
        }
        Zeros => vec![0; sizes.len()],
        Parts => {
            let (whole, first) = (pick(&sizes), pick(&[1, 0, 2]));
            [vec![first, whole - first], vec![first, -1], vec![-1, first], vec![1, -1, first], vec![whole]]
                [pick(&[0, 1, 2, 3, 4]) as usize]
                .clone()
        }
        Starts => axes.iter().map(|_| pick(&[0, 0, 0, 0, 1, 1, -1, 2])).collect(),
        Ends => sizes
            .iter()
            .map(|&size| pick(&[size, size, size, 1, size - 1, size - 1, size.min(2), size.min(2), -1, 0]))
            .collect(),
        Lengths => sizes.iter().map(|&size| pick(&[size, size, 1, 1, size - 1, -1])).collect(),
        Steps => axes.iter().map(|_| pick(&[1, 1, 1, 2, -1])).collect(),
        Counts => axes.iter().map(|_| pick(&[1, 1, 1, 2, 2, 3, 0])).collect(),
        Window => axes.iter().map(|&axis| if inner(axis) { pick(&[1, 2, 2, 3]) } else { 1 }).collect(),
        FlatPairs => (0..2 * rank).map(|place| if inner(place / 2) { pick(&[0, 1]) } else { 0 }).collect(),
        Pairs => {
            let amount = |place| if rank >= 4 && !inner(place / 2) { 0 } else { pick(&[0, 0, 0, 1, 1, 2]) };
            return (vec![sizes.len(), 2], (0..2 * rank).map(amount).collect());
        }
        SortedIds => {
            (0..rows).scan(0, |id, _| Some(*id + pick(&[0, 0, 1, 1, 2])).inspect(|next| *id = *next)).collect()
        }
        Ids | Column => {
            let ids = (0..rows).map(|_| pick(&[0, 0, 0, 1, 1, 1, 2, -1])).collect();
            return (if matches!(form, Column) { vec![rows as usize, 1] } else { vec![rows as usize] }, ids);
        }
    };
    (vec![list.len()], list)
}
