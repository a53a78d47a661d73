//! The ops that read or write at positions which the program computes.

use super::reduce::one_each;
use super::regions::{self, elements_of};
use super::{common_dims, other_axes, picked, same_size, shaped};
use crate::table::{Results, Types, int, ints, lowered, recipe};
use stepfold_base::diagnostic::counted;
use stepfold_ops::primitive::{Bounds, Index, Indexing, Primitive, Reach, ReduceKind};
use stepfold_ops::{
    Algorithm, AttrDef, AttrKind, Class, Lowered, Lowering, OpDef, OpResult, Operand, Signature, Site, results,
};
use stepfold_tensor::{DType, DTypes, Dim, Layout, Tensor};

const VECTOR_AXIS: AttrDef = AttrDef::bare("index_vector_dim", AttrKind::Int(Some(0)));
const SORTED: AttrDef = AttrDef::bare("indices_are_sorted", AttrKind::Bool(false));

/// The first five match those of [`SCATTER`]. `slice_sizes` is last, since `dynamic_gather` has all the others.
#[rustfmt::skip]
pub(super) const GATHER: &[AttrDef] = &[
    ints("offset_dims"), ints("collapsed_slice_dims"), ints("operand_batching_dims"), ints("start_indices_batching_dims"),
    ints("start_index_map"), VECTOR_AXIS, SORTED, ints("slice_sizes"),
];

#[rustfmt::skip]
const SCATTER: &[AttrDef] = &[
    ints("update_window_dims"), ints("inserted_window_dims"), ints("input_batching_dims"), ints("scatter_indices_batching_dims"),
    ints("scatter_dims_to_operand_dims"), VECTOR_AXIS, SORTED, AttrDef::bare("unique_indices", AttrKind::Bool(false)),
];

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    lowered("stablehlo.gather", 2, Class::Layout, "Picks a slice at each given position. Positions are held within range.", (gather_types, gather)).attrs(GATHER),
    lowered("stablehlo.scatter", 3, Class::Reduction, "Combines updates into the given positions with its region. Those out of range are dropped.", (scatter_types, scatter))
        .variadic().regions(1).attrs(SCATTER),
    recipe("stablehlo.torch_index_select", 2, Class::Layout, "Picks the slices with the given numbers along one axis.", index_select).attrs(&[int("dim"), int("batch_dims")]),
    lowered("stablehlo.dynamic_slice", 1, Class::Layout, "Keeps a block from a computed start, which is held within range.", (dynamic_slice_types, dynamic_slice))
        .variadic().attrs(&[ints("slice_sizes")]),
    lowered("stablehlo.dynamic_update_slice", 2, Class::Layout, "Overwrites a block at a computed start, which is held within range.", (update_slice_types, update_slice))
        .variadic(),
];

/// How the axes of a gather's result, or of a scatter's updates, relate to those of the operand and the indices.
struct DimensionNumbers {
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

impl DimensionNumbers {
    /// `indices` is the number of that operand.
    fn of(site: &Signature, specs: &[AttrDef], indices: usize) -> OpResult<DimensionNumbers> {
        site.require_dtype(indices, DTypes::INTEGER)?;
        let (operand, indices) = (site.known_dims(0), site.known_dims(indices));
        let vector_axis = *site.attr_axes(VECTOR_AXIS.name, indices.len() + 1)?.first().unwrap_or(&0);
        let batch_in_indices = other_axes(indices.len(), &[&[vector_axis]]);
        let rank = batch_in_indices.len() + site.attrs.ints(specs[0].name).len();
        let axes = |at: usize, rank| site.attr_axes(specs[at].name, rank);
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
        Ok(DimensionNumbers {
            batch: other_axes(rank, &[&window]),
            window,
            window_in_operand,
            batch_in_indices,
            paired,
            indexed,
            vector_axis,
        })
    }

    /// `places` is the shape of the gather's result, or of the scatter's updates.
    fn indexing(&self, operand: &[usize], indices: &[usize], places: &[usize], bounds: Bounds) -> Indexing {
        let (own, theirs) = (Layout::contiguous(operand).strides, Layout::contiguous(indices).strides);
        let (mut base, mut vectors) = (Layout::broadcast(&[], places), Layout::broadcast(&[], places));
        for (&place, &axis) in self.batch.iter().zip(&self.batch_in_indices) {
            vectors.strides[place] = theirs[axis];
            base.strides[place] = self.paired.iter().find(|pair| pair.1 == axis).map_or(0, |pair| own[pair.0]);
        }
        let slices = || self.window.iter().copied().zip(self.window_in_operand.iter().copied());
        slices()
            .filter(|(_, axis)| !self.indexed.contains(axis))
            .for_each(|(place, axis)| base.strides[place] = own[axis]);
        let index = |(number, &axis): (usize, &usize)| {
            let offset = number as i64 * theirs.get(self.vector_axis).copied().unwrap_or(0);
            let slice_axis = slices().find(|slice| slice.1 == axis).map(|slice| slice.0);
            Index { slice_axis, ..Index::along(operand, axis, 0, Layout { offset, ..vectors.clone() }) }
        };
        Indexing { base, indices: self.indexed.iter().enumerate().map(index).collect(), bounds }
    }
}

/// The attribute `slice_sizes`, none of which may pass the operand's.
fn slice_sizes(site: &Signature) -> OpResult<Vec<Dim>> {
    let sizes = site
        .attr_ints("slice_sizes", site.known_dims(0).len(), 0)?
        .into_iter()
        .map(|size| site.dim(size.into()).map(Some));
    let sizes = sizes.collect::<OpResult<Vec<_>>>()?;
    require_fit(site, &sizes, site.known_dims(0)).map(|()| sizes)
}

fn require_fit(site: &Signature, block: &[Dim], whole: &[Dim]) -> OpResult<()> {
    block.iter().zip(whole).try_for_each(|pair| match pair {
        (Some(part), Some(size)) => {
            site.require(part <= size, || format!("cannot fit a slice of {part} into an axis of size {size}"))
        }
        _ => Ok(()),
    })
}

fn gather_types(site: &Signature) -> Types {
    let (numbers, sizes) = (DimensionNumbers::of(site, GATHER, 1)?, slice_sizes(site)?);
    let are_dropped_thin =
        other_axes(sizes.len(), &[&numbers.window_in_operand]).iter().all(|&axis| sizes[axis] <= Some(1));
    site.require(are_dropped_thin, || "needs a slice size of 1 along each collapsed or batching axis".to_owned())?;
    let mut dims = vec![None; numbers.window.len() + numbers.batch.len()];
    numbers.window.iter().zip(&numbers.window_in_operand).for_each(|(&to, &from)| dims[to] = sizes[from]);
    numbers.batch.iter().zip(&numbers.batch_in_indices).for_each(|(&to, &from)| dims[to] = site.known_dims(1)[from]);
    shaped(site, dims)
}

fn gather(op: &mut Lowering) -> Lowered {
    let numbers = DimensionNumbers::of(op.signature, GATHER, 1)?;
    op.as_primitive(Primitive::gather(numbers.indexing(&op.shapes[0], &op.shapes[1], op.shape(), Bounds::Clamp)))
}

fn index_select(site: &Site) -> Results {
    let axis = Operand::number(DType::Int64, site.attrs.int("dim") as f64);
    site.apply_all("tf.GatherV2", &[site.operands, &[axis]].concat(), &site.attrs, &[])
}

fn scatter_types(site: &Signature) -> Types {
    let count = site.operands.len() / 2;
    site.require(site.operands.len() % 2 == 1, || {
        "needs inputs, then indices, then one update for each input".to_owned()
    })?;
    (0..count).try_for_each(|at| site.require_dtype(count + 1 + at, DTypes::of(&[site.dtype(at)])))?;
    let (numbers, dims, updates) = (
        DimensionNumbers::of(site, SCATTER, count)?,
        common_dims(site, 0..count)?,
        common_dims(site, count + 1..2 * count + 1)?,
    );
    let rank = numbers.window.len() + numbers.batch.len();
    site.require(updates.len() == rank, || {
        format!("needs updates of rank {rank}, but they have rank {}", updates.len())
    })?;
    require_fit(site, &picked(&updates, &numbers.window), &picked(&dims, &numbers.window_in_operand))?;
    for (&own, &partner) in numbers.batch.iter().zip(&numbers.batch_in_indices) {
        same_size(site, updates[own], site.known_dims(count)[partner], "the updates and the indices")?;
    }
    one_each(site, count, &dims)
}

fn scatter(op: &mut Lowering) -> Lowered {
    let count = op.outputs.len();
    let numbers = DimensionNumbers::of(op.signature, SCATTER, count)?;
    let indexing = numbers.indexing(op.shape(), &op.shapes[count], &op.shapes[count + 1], Bounds::Skip);
    let replaces = op.bodies.formula(0).as_deref() == Some("#1");
    if let Some(combine) = regions::combiner(op, 0).map(Some).or(replaces.then_some(None)).filter(|_| count == 1) {
        let [x, updates] = [0, 2].map(|at| op.operands[at].cast(op.dtype()));
        return x.apply(Primitive::scatter(indexing, combine), &[updates, op.operands[1]]).into_result();
    }
    if count == 1 && op.dtype().is_inexact() && op.bodies.formula(0).as_deref() == Some("subtract(#0, #1)") {
        let [x, updates] = [0, 2].map(|at| op.operands[at].cast(op.dtype()));
        return x.apply(Primitive::scatter(indexing, Some(ReduceKind::Sum)), &[-updates, op.operands[1]]).into_result();
    }
    let (inputs, mut combined) = (op.inputs()?, Vec::new());
    let mut scattered = inputs[..count].iter().map(elements_of).collect::<OpResult<Vec<_>>>()?;
    for at in 0..inputs[count + 1].len() {
        let Some(target) = indexing.cell(&inputs[count..], at).filter(|_| !inputs[0].is_empty()) else { continue };
        let updates = inputs[count + 1..].iter().map(|update| update.get(at));
        op.bodies.call(
            0,
            &scattered.iter().map(|result| result[target]).chain(updates).collect::<Vec<_>>(),
            &mut combined,
        )?;
        scattered.iter_mut().zip(&combined).for_each(|(result, &value)| result[target] = value);
    }
    let each = scattered
        .iter()
        .zip(op.outputs)
        .map(|(elements, (dtype, sizes))| Tensor::from_scalars(*dtype, sizes, elements));
    let reaches = [vec![Reach::Batched(op.shape().len()); count], vec![Reach::Batched(0)]].concat();
    results(Algorithm::settled(op, inputs, each.collect::<Result<_, _>>()?).reaching(reaches).emit(&op.operands))
}

/// The operands from `first` on must be one integer for each axis.
fn require_starts(site: &Signature, first: usize) -> OpResult<()> {
    let (rank, given) = (site.known_dims(0).len(), site.operands.len() - first);
    site.require(given == rank, || format!("needs {}, one for each axis, but has {given}", counted(rank, "start")))?;
    (first..first + given)
        .try_for_each(|at| site.require_dtype(at, DTypes::INTEGER).and(site.require_scalar_like(at, first, "a start")))
}

fn dynamic_slice_types(site: &Signature) -> Types {
    require_starts(site, 1)?;
    shaped(site, slice_sizes(site)?)
}

fn dynamic_slice(op: &mut Lowering) -> Lowered {
    op.as_primitive(Primitive::gather(Indexing::block(&op.shapes[0], op.shape(), Bounds::Clamp)))
}

fn update_slice_types(site: &Signature) -> Types {
    site.require_dtype(1, DTypes::of(&[site.dtype(0)]))?;
    site.require(site.known_dims(1).len() == site.known_dims(0).len(), || {
        "needs an update of the operand's rank".to_owned()
    })?;
    require_starts(site, 2)?;
    require_fit(site, site.known_dims(1), site.known_dims(0)).map(|()| vec![site.ty(0).clone()])
}

fn update_slice(op: &mut Lowering) -> Lowered {
    op.as_primitive(Primitive::scatter(Indexing::block(op.shape(), &op.shapes[1], Bounds::Clamp), None))
}
