//! CHLO's ragged product, in which one axis of the left operand is cut into groups of computed sizes.

use super::super::site::{Run, Site};
use super::super::{Checked, DialectOp};
use super::layout::{one_axis, transposed};
use super::linalg::{BATCHING, CONTRACTING, dot_axes, product_dims};
use super::{Types, Values, ints, kernel, picked, same_size};
use stepfold_ops::{Class, math};
use stepfold_tensor::{DTypes, Scalar, TensorType, shape};

const RAGGED: &str = "lhs_ragged_dimensions";
const GROUP: &str = "rhs_group_dimensions";

#[rustfmt::skip]
pub(in super::super) static OPS: &[DialectOp] = &[
    kernel("chlo.ragged_dot", 3, Class::PointwiseReduction, "A matrix product for each group along one axis of the first operand.", (types, ragged_dot))
        .attrs(&[ints(BATCHING[0]), ints(BATCHING[1]), ints(CONTRACTING[0]), ints(CONTRACTING[1]), ints(RAGGED), ints(GROUP)]),
];

/// Which kind of axis is ragged, numbered as [`dot_axes`] lists them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// The groups change nothing.
    Batch,
    /// Each group of rows has a right operand of its own.
    Free,
    /// Each group of terms has a result of its own.
    Contracting,
}

struct Plan {
    left: [Vec<usize>; 3],
    /// Without the axis of the groups.
    right: [Vec<usize>; 3],
    group_axis: Vec<usize>,
    mode: Mode,
    /// The ragged axis's place among those of its kind.
    place: usize,
}

impl Plan {
    fn of(site: &Site) -> Checked<Plan> {
        let (left, mut right) = (dot_axes(site, 0)?, dot_axes(site, 1)?);
        site.sizes(RAGGED, 1, 0)?;
        let ragged = one_axis(site, RAGGED, site.dims(0).len())?;
        let is_ragged = |&mode: &Mode| left[mode as usize].contains(&ragged);
        let mode = [Mode::Batch, Mode::Free].into_iter().find(is_ragged).unwrap_or(Mode::Contracting);
        let place = left[mode as usize].iter().take_while(|&&axis| axis != ragged).count();
        site.sizes(GROUP, usize::from(mode == Mode::Free), 0)?;
        let group_axis = site.axes(GROUP, site.dims(1).len())?;
        site.require(group_axis.iter().all(|axis| right[1].contains(axis)), || {
            "cannot batch or contract the axis of its groups".to_owned()
        })?;
        right[1].retain(|axis| !group_axis.contains(axis));
        Ok(Plan { left, right, group_axis, mode, place })
    }

    /// The left operand's axes along which the group sizes may differ.
    fn outer_axes(&self) -> Vec<usize> {
        let batching = if self.mode == Mode::Batch { &[][..] } else { &self.left[0] };
        [batching, &self.left[self.mode as usize][..self.place]].concat()
    }
}

fn types(site: &Site) -> Types {
    let plan = Plan::of(site)?;
    site.require_dtype(2, DTypes::INTEGER)?;
    let (&groups, outer) = site.dims(2).split_last().ok_or_else(|| site.fault("needs a list of group sizes"))?;
    let wanted = picked(site.dims(0), &plan.outer_axes());
    site.require(outer.is_empty() || outer.len() == wanted.len(), || {
        format!("needs group sizes of rank 1 or {}", wanted.len() + 1)
    })?;
    let given =
        outer.iter().copied().zip(wanted).chain(plan.group_axis.iter().map(|&axis| (groups, site.dims(1)[axis])));
    for (a, b) in given {
        same_size(site, a, b, "the axes of its group sizes and of its operands")?;
    }
    let mut dims = Vec::from_iter((plan.mode == Mode::Contracting).then_some(groups));
    dims.extend(product_dims(site, [&plan.left, &plan.right])?);
    Ok(vec![TensorType::ranked(site.stated_dtype(0, site.dtype(0)), dims)])
}

fn ragged_dot(run: &mut Run) -> Values {
    let (plan, dtype) = (Plan::of(&run.site)?, run.outputs[0].0);
    let [x, y, sizes] = [0, 1, 2].map(|at| &run.inputs[at]);
    let [batches, rows, terms] = plan.left.each_ref().map(|axes| shape::len(&picked(x.shape(), axes)));
    let columns = shape::len(&picked(y.shape(), &plan.right[1]));
    run.afford([shape::len(run.shape()), terms])?;
    let left = transposed(x, &plan.left.concat())?;
    let right = transposed(y, &[&plan.group_axis[..], &plan.right[0], &plan.right[2], &plan.right[1]].concat())?;
    let groups = sizes.shape()[sizes.rank() - 1];
    let mut ends = sizes.ints();
    run.site.require(ends.iter().all(|&size| size >= 0), || "has a group of negative size".to_owned())?;
    for list in ends.chunks_mut(groups.max(1)) {
        (1..list.len()).for_each(|at| list[at] = list[at].saturating_add(list[at - 1]));
    }
    let ragged_sizes = picked(x.shape(), &plan.left[plan.mode as usize][plan.place..]);
    // The group of a row or a term, counted through all batches. One past the last group has none.
    let group_of = |at: usize| {
        let list = if sizes.rank() == 1 { 0 } else { at / shape::len(&ragged_sizes) };
        let position = (at / shape::len(&ragged_sizes[1..]) % ragged_sizes[0]) as i64;
        ends[list * groups..][..groups].partition_point(|&end| end <= position)
    };
    run.fill(|at| {
        let (column, row) = (at % columns, at / columns % (batches * rows));
        let batch = row / rows;
        let group = if plan.mode == Mode::Free { group_of(row) } else { 0 };
        let counts = |&term: &usize| match plan.mode {
            Mode::Batch => true,
            Mode::Free => group < groups,
            Mode::Contracting => group_of(batch * terms + term) == at / (batches * rows * columns),
        };
        let corner = (group * batches + batch) * terms * columns + column;
        let product = |term: usize| math::mul(left.get(row * terms + term), right.get(corner + term * columns));
        (0..terms).filter(counts).map(product).fold(Scalar::zero(dtype), math::add)
    })
}
