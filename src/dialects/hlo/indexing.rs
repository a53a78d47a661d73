//! The ops that read or write at positions which the program computes.

use super::super::def::{Results, recipe};
use super::super::site::{Run, Site, number};
use super::super::{AttrSpec, Checked, DialectOp, Kind};
use super::reduce::{elements_of, one_each};
use super::{Types, Values, common_dims, int, ints, kernel, other_axes, picked, same_size, shaped};
use stepfold_base::diagnostic::counted;
use stepfold_ops::Class;
use stepfold_tensor::{DType, DTypes, Dim, Layout, Tensor, shape};

const VECTOR_AXIS: AttrSpec = AttrSpec::new("index_vector_dim", Kind::Int(Some(0)));
const SORTED: AttrSpec = AttrSpec::new("indices_are_sorted", Kind::Bool(false));

/// The first five match those of [`SCATTER`]. `slice_sizes` is last, since `dynamic_gather` has all the others.
#[rustfmt::skip]
pub(super) const GATHER: &[AttrSpec] = &[
    ints("offset_dims"), ints("collapsed_slice_dims"), ints("operand_batching_dims"), ints("start_indices_batching_dims"),
    ints("start_index_map"), VECTOR_AXIS, SORTED, ints("slice_sizes"),
];

#[rustfmt::skip]
const SCATTER: &[AttrSpec] = &[
    ints("update_window_dims"), ints("inserted_window_dims"), ints("input_batching_dims"), ints("scatter_indices_batching_dims"),
    ints("scatter_dims_to_operand_dims"), VECTOR_AXIS, SORTED, AttrSpec::new("unique_indices", Kind::Bool(false)),
];

#[rustfmt::skip]
pub(in super::super) static OPS: &[DialectOp] = &[
    kernel("stablehlo.gather", 2, Class::Layout, "Picks a slice at each given position. Positions are held within range.", (gather_types, gather)).attrs(GATHER),
    kernel("stablehlo.scatter", 3, Class::Reduction, "Combines updates into the given positions with its region. Those out of range are dropped.", (scatter_types, scatter))
        .variadic().regions(1).attrs(SCATTER),
    recipe("stablehlo.torch_index_select", 2, Class::Layout, "Picks the slices with the given numbers along one axis.", index_select).attrs(&[int("dim"), int("batch_dims")]),
    kernel("stablehlo.dynamic_slice", 1, Class::Layout, "Keeps a block from a computed start, which is held within range.", (dynamic_slice_types, dynamic_slice))
        .variadic().attrs(&[ints("slice_sizes")]),
    kernel("stablehlo.dynamic_update_slice", 2, Class::Layout, "Overwrites a block at a computed start, which is held within range.", (update_slice_types, update_slice))
        .variadic(),
];

/// How the axes of a gather's result, or of a scatter's updates, relate to those of the operand and the indices.
struct Plan {
    /// The axes that run within a slice, and the operand's axes that they run along.
    window: Vec<usize>,
    window_in_operand: Vec<usize>,
    /// The other axes, and the axes of the indices that they run along.
    batch: Vec<usize>,
    batch_in_indices: Vec<usize>,
    /// Axes of the operand that follow an axis of the indices.
    paired: Vec<(usize, usize)>,
    /// The operand's axis that each number of an index vector belongs to.
    indexed: Vec<usize>,
    vector_axis: usize,
}

impl Plan {
    /// `indices` is the number of that operand.
    fn of(site: &Site, specs: &[AttrSpec], indices: usize) -> Checked<Plan> {
        site.require_dtype(indices, DTypes::INTEGER)?;
        let (operand, indices) = (site.dims(0), site.dims(indices));
        let vector_axis = *site.axes(VECTOR_AXIS.name, indices.len() + 1)?.first().unwrap_or(&0);
        let batch_in_indices = other_axes(indices.len(), &[&[vector_axis]]);
        let rank = batch_in_indices.len() + site.attrs.ints(specs[0].name).len();
        let axes = |at: usize, rank| site.axes(specs[at].name, rank);
        let (window, dropped, batching) = (axes(0, rank)?, axes(1, operand.len())?, axes(2, operand.len())?);
        let (partners, indexed) = (axes(3, indices.len())?, axes(4, operand.len())?);
        let window_in_operand = other_axes(operand.len(), &[&dropped, &batching]);
        let [window_name, dropped_name, batching_name, partners_name, indexed_name] =
            [0, 1, 2, 3, 4].map(|at| specs[at].name);
        let is_whole =
            window.len() == window_in_operand.len() && window.len() + dropped.len() + batching.len() == operand.len();
        site.require(is_whole, || {
            format!("needs {window_name}, {dropped_name} and {batching_name} to cover the operand's axes once")
        })?;
        site.require(window.is_sorted(), || format!("needs {window_name} in rising order"))?;
        site.require(batching.len() == partners.len() && !partners.contains(&vector_axis), || {
            format!("needs one axis in {partners_name} for each in {batching_name}, and not the index vector's")
        })?;
        site.require(indexed.iter().all(|axis| !batching.contains(axis)), || {
            format!("has an axis in both {indexed_name} and {batching_name}")
        })?;
        same_size(
            site,
            indices.get(vector_axis).copied().unwrap_or(Some(1)),
            Some(indexed.len()),
            &format!("an index vector and {indexed_name}"),
        )?;
        let paired: Vec<(usize, usize)> = batching.into_iter().zip(partners).collect();
        for &(own, partner) in &paired {
            same_size(site, operand[own], indices[partner], "its batching axes")?;
        }
        Ok(Plan {
            batch: other_axes(rank, &[&window]),
            window,
            window_in_operand,
            batch_in_indices,
            paired,
            indexed,
            vector_axis,
        })
    }

    /// The operand's index for an index of the result or the updates. `settle` may move a start along an axis.
    fn locate(
        &self,
        index: &[usize],
        indices: &Tensor,
        rank: usize,
        settle: impl Fn(usize, i128) -> i128,
    ) -> Vec<i128> {
        let (mut in_indices, mut located) = (vec![0; indices.rank()], vec![0; rank]);
        self.batch.iter().zip(&self.batch_in_indices).for_each(|(&from, &to)| in_indices[to] = index[from]);
        for (number, &axis) in self.indexed.iter().enumerate() {
            if let Some(slot) = in_indices.get_mut(self.vector_axis) {
                *slot = number;
            }
            located[axis] = settle(axis, indices.get(shape::ravel(indices.shape(), &in_indices)).as_int());
        }
        self.paired.iter().for_each(|&(own, partner)| located[own] += in_indices[partner] as i128);
        self.window.iter().zip(&self.window_in_operand).for_each(|(&from, &to)| located[to] += index[from] as i128);
        located
    }
}

/// The flat position, if the index is in range.
fn within(sizes: &[usize], index: &[i128]) -> Option<usize> {
    sizes
        .iter()
        .zip(index)
        .try_fold(0, |flat, (&size, &at)| Some(flat * size + usize::try_from(at).ok().filter(|&at| at < size)?))
}

/// The attribute `slice_sizes`, none of which may pass the operand's.
fn slice_sizes(site: &Site) -> Checked<Vec<Dim>> {
    let sizes =
        site.sizes("slice_sizes", site.dims(0).len(), 0)?.into_iter().map(|size| site.dim(size.into()).map(Some));
    let sizes = sizes.collect::<Checked<Vec<_>>>()?;
    require_fit(site, &sizes, site.dims(0)).map(|()| sizes)
}

fn require_fit(site: &Site, block: &[Dim], whole: &[Dim]) -> Checked<()> {
    block.iter().zip(whole).try_for_each(|pair| match pair {
        (Some(part), Some(size)) => {
            site.require(part <= size, || format!("cannot fit a slice of {part} into an axis of size {size}"))
        }
        _ => Ok(()),
    })
}

fn gather_types(site: &Site) -> Types {
    let (plan, sizes) = (Plan::of(site, GATHER, 1)?, slice_sizes(site)?);
    let are_dropped_thin =
        other_axes(sizes.len(), &[&plan.window_in_operand]).iter().all(|&axis| sizes[axis] <= Some(1));
    site.require(are_dropped_thin, || "needs a slice size of 1 along each collapsed or batching axis".to_owned())?;
    let mut dims = vec![None; plan.window.len() + plan.batch.len()];
    plan.window.iter().zip(&plan.window_in_operand).for_each(|(&to, &from)| dims[to] = sizes[from]);
    plan.batch.iter().zip(&plan.batch_in_indices).for_each(|(&to, &from)| dims[to] = site.dims(1)[from]);
    shaped(site, dims)
}

fn gather(run: &mut Run) -> Values {
    let (plan, x, sizes) = (Plan::of(&run.site, GATHER, 1)?, &run.inputs[0], run.site.attrs.ints("slice_sizes"));
    let held = |axis: usize, start: i128| start.clamp(0, x.shape()[axis] as i128 - i128::from(sizes[axis]));
    let element = |at| {
        let source = within(x.shape(), &plan.locate(&shape::unravel(run.shape(), at), &run.inputs[1], x.rank(), held));
        source.map(|source| x.get(source)).ok_or_else(|| run.site.fault("takes an element from a slice of size 0"))
    };
    Ok(vec![Tensor::try_from_fn(x.dtype(), run.shape(), element)?])
}

fn index_select(site: &Site) -> Results {
    let axis = number(DType::Int64, site.attrs.int("dim") as f64);
    site.apply_all("tf.GatherV2", &[site.operands, &[axis]].concat(), site.attrs, &[])
}

fn scatter_types(site: &Site) -> Types {
    let count = site.operands.len() / 2;
    site.require(site.operands.len() % 2 == 1, || {
        "needs inputs, then indices, then one update for each input".to_owned()
    })?;
    (0..count).try_for_each(|at| site.require_dtype(count + 1 + at, DTypes::of(&[site.dtype(at)])))?;
    let (plan, dims, updates) =
        (Plan::of(site, SCATTER, count)?, common_dims(site, 0..count)?, common_dims(site, count + 1..2 * count + 1)?);
    let rank = plan.window.len() + plan.batch.len();
    site.require(updates.len() == rank, || {
        format!("needs updates of rank {rank}, but they have rank {}", updates.len())
    })?;
    require_fit(site, &picked(&updates, &plan.window), &picked(&dims, &plan.window_in_operand))?;
    for (&own, &partner) in plan.batch.iter().zip(&plan.batch_in_indices) {
        same_size(site, updates[own], site.dims(count)[partner], "the updates and the indices")?;
    }
    one_each(site, count, &dims)
}

fn scatter(run: &mut Run) -> Values {
    let count = run.outputs.len();
    let (plan, indices, updates) = (Plan::of(&run.site, SCATTER, count)?, &run.inputs[count], &run.inputs[count + 1..]);
    let mut results = run.inputs[..count].iter().map(elements_of).collect::<Checked<Vec<_>>>()?;
    let (sizes, mut combined) = (run.shape(), Vec::new());
    for at in 0..updates[0].len() {
        let index = plan.locate(&shape::unravel(updates[0].shape(), at), indices, sizes.len(), |_, start| start);
        let Some(target) = within(sizes, &index) else { continue };
        let args: Vec<_> =
            results.iter().map(|result| result[target]).chain(updates.iter().map(|update| update.get(at))).collect();
        run.bodies.call(0, &args, &mut combined)?;
        results.iter_mut().zip(&combined).for_each(|(result, &value)| result[target] = value);
    }
    results
        .iter()
        .zip(run.outputs)
        .map(|(elements, (dtype, _))| Tensor::from_scalars(*dtype, sizes, elements))
        .collect()
}

/// The operands from `first` on must be one integer for each axis.
fn require_starts(site: &Site, first: usize) -> Checked<()> {
    let (rank, given) = (site.dims(0).len(), site.operands.len() - first);
    site.require(given == rank, || format!("needs {}, one for each axis, but has {given}", counted(rank, "start")))?;
    (first..first + given)
        .try_for_each(|at| site.require_dtype(at, DTypes::INTEGER).and(site.require_scalar_like(at, first, "a start")))
}

/// A block of these sizes in `x`, from the starts or as near to them as it fits.
fn block(x: &Tensor, starts: &[Tensor], sizes: &[usize]) -> Layout {
    starts.iter().enumerate().fold(Layout::contiguous(x.shape()), |layout, (axis, start)| {
        let start = start.get(0).as_int().clamp(0, (x.shape()[axis] - sizes[axis]) as i128);
        layout.slice(axis, start as usize, 1, sizes[axis])
    })
}

fn dynamic_slice_types(site: &Site) -> Types {
    require_starts(site, 1)?;
    shaped(site, slice_sizes(site)?)
}

fn dynamic_slice(run: &mut Run) -> Values {
    Ok(vec![run.inputs[0].view(&block(&run.inputs[0], &run.inputs[1..], run.shape()))?])
}

fn update_slice_types(site: &Site) -> Types {
    site.require_dtype(1, DTypes::of(&[site.dtype(0)]))?;
    site.require(site.dims(1).len() == site.dims(0).len(), || "needs an update of the operand's rank".to_owned())?;
    require_starts(site, 2)?;
    require_fit(site, site.dims(1), site.dims(0)).map(|()| vec![site.ty(0).clone()])
}

fn update_slice(run: &mut Run) -> Values {
    let (x, update) = (&run.inputs[0], &run.inputs[1]);
    let block = block(x, &run.inputs[2..], update.shape());
    let mut written = (0..update.len()).map(|at| (block.source(at), at)).peekable();
    run.fill(|at| {
        written.next_if(|&(target, _)| target == at).map_or_else(|| x.get(at), |(_, source)| update.get(source))
    })
}
