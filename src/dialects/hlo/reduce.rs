//! The ops that call a region along whole axes: reduce, sort and map.

use super::super::site::{Run, Site};
use super::super::{AttrSpec, Checked, DialectOp, Kind};
use super::{Types, Values, common_dims, ints, kernel, other_axes, picked};
use stepfold_ops::{Attrs, Class};
use stepfold_tensor::{DType, Dim, Layout, Scalar, Tensor, TensorType};

#[rustfmt::skip]
pub(in super::super) static OPS: &[DialectOp] = &[
    kernel("stablehlo.reduce", 2, Class::Reduction, "Combines the elements along the given axes with its region, from a starting value.", (reduce_types, reduce))
        .variadic().regions(1).attrs(&[ints("dimensions")]),
    kernel("stablehlo.sort", 1, Class::Layout, "Sorts its operands together along one axis, in the order that its region gives.", (sort_types, sort))
        .variadic().regions(1).attrs(&[AttrSpec::new("dimension", Kind::Int(Some(-1))), AttrSpec::new("is_stable", Kind::Bool(false))]),
    kernel("stablehlo.map", 1, Class::Pointwise, "Applies its region to each element.", (map_types, map)).variadic().regions(1).attrs(&[ints("dimensions")]),
];

/// Checks operands that are some inputs and then a starting value for each. Returns the inputs' shape.
pub(super) fn inputs_and_starts(site: &Site) -> Checked<Vec<Dim>> {
    let count = site.operands.len() / 2;
    site.require(site.operands.len() == 2 * count, || "needs one starting value for each input".to_owned())?;
    (0..count).try_for_each(|at| site.require_scalar_like(count + at, at, "a starting value"))?;
    common_dims(site, 0..count)
}

/// One result of this shape for each of the first `count` operands, in its dtype or a wider one that is stated.
pub(super) fn one_each(site: &Site, count: usize, dims: &[Dim]) -> Types {
    let result = |at: usize| {
        let (own, stated) = (site.dtype(at), site.stated_dtype(at, site.dtype(at)));
        let kind = |dtype: DType| (dtype.is_integer(), dtype.is_float(), dtype.is_complex());
        let is_promotion = kind(own) == kind(stated) && own.bytes() <= stated.bytes();
        TensorType::ranked(if is_promotion { stated } else { own }, dims.to_vec())
    };
    Ok((0..count).map(result).collect())
}

/// The results, from `cell`, which leaves the elements that they have at one position in its second argument.
pub(super) fn gathered(
    outputs: &[(DType, Vec<usize>)],
    mut cell: impl FnMut(usize, &mut Vec<Scalar>) -> Checked<()>,
) -> Values {
    let (mut elements, mut others) = (Vec::new(), Vec::new());
    let first = Tensor::try_from_fn(outputs[0].0, &outputs[0].1, |at| {
        cell(at, &mut elements)?;
        elements.resize(outputs.len(), Scalar::Int(0));
        reserve(&mut others, outputs.len())?;
        others.extend_from_slice(&elements[1..]);
        Checked::Ok(elements[0])
    });
    let rest = outputs[1..]
        .iter()
        .enumerate()
        .map(|(which, (dtype, sizes))| Tensor::from_fn(*dtype, sizes, |at| others[at * (outputs.len() - 1) + which]));
    std::iter::once(Ok(first?)).chain(rest).collect()
}

/// Makes room, or says that there is none.
pub(super) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Checked<()> {
    items
        .try_reserve(more)
        .map_err(|_| stepfold_base::diagnostic::Diagnostic::new("There is no memory for this op. Use smaller sizes."))
}

/// The elements, in a vector that a kernel can change.
pub(in super::super) fn elements_of(x: &Tensor) -> Checked<Vec<Scalar>> {
    let mut elements = Vec::new();
    reserve(&mut elements, x.len())?;
    elements.extend(x.iter());
    Ok(elements)
}

fn reduce_types(site: &Site) -> Types {
    let dims = inputs_and_starts(site)?;
    let kept = other_axes(dims.len(), &[&site.axes("dimensions", dims.len())?]);
    one_each(site, site.operands.len() / 2, &picked(&dims, &kept))
}

fn reduce(run: &mut Run) -> Values {
    let (inputs, starts) = run.inputs.split_at(run.outputs.len());
    let mut axes = run.site.axes("dimensions", inputs[0].rank())?;
    axes.sort_unstable();
    let (mut inputs, mut lane) = (inputs.to_vec(), picked(inputs[0].shape(), &axes).into_iter().product::<usize>());
    let mut layout =
        Layout::contiguous(inputs[0].shape()).select(&[other_axes(inputs[0].rank(), &[&axes]), axes.clone()].concat());
    if let Some(folded) = as_the_stepper_does(run, &axes).filter(|_| lane > 0) {
        (layout, lane, inputs) = (Layout::contiguous(run.shape()), 1, vec![folded]);
    }
    let mut args = Vec::new();
    gathered(run.outputs, |cell, held| {
        held.clear();
        held.extend(starts.iter().map(|start| start.get(0)));
        for source in (cell * lane..(cell + 1) * lane).map(|at| layout.source(at)) {
            args.clone_from(held);
            args.extend(inputs.iter().map(|x| x.get(source)));
            run.bodies.call(0, &args, held)?;
        }
        Ok(())
    })
}

/// The specification leaves the order open. A sum or a product takes that of `Sum` or `Prod`, so that the stepper shows
/// the very value that the program has. A maximum or a minimum has one value in any order, and is quicker that way.
fn as_the_stepper_does(run: &Run, axes: &[usize]) -> Option<Tensor> {
    let op = match run.bodies.single_op()? {
        "stablehlo.add" => "Sum",
        "stablehlo.multiply" => "Prod",
        "stablehlo.maximum" => "Max",
        "stablehlo.minimum" => "Min",
        _ => return None,
    };
    let axes = Tensor::int_vector(DType::Int64, &axes.iter().map(|&axis| axis as i64).collect::<Vec<_>>());
    stepfold_ops::find(op)?.run(&[run.inputs[0].cast(run.outputs[0].0).ok()?, axes], &Attrs::new()).ok()?.pop()
}

fn sort_axis(site: &Site) -> Checked<usize> {
    let (axis, rank) = (site.attrs.int("dimension"), site.dims(0).len() as i64);
    site.require((-rank..rank).contains(&axis), || {
        format!("has the dimension {axis}, but the tensor has rank {rank}")
    })?;
    Ok(axis.rem_euclid(rank) as usize)
}

fn sort_types(site: &Site) -> Types {
    sort_axis(site)?;
    let dims = common_dims(site, 0..site.operands.len())?;
    Ok(site.operands.iter().map(|x| TensorType::ranked(x.ty.dtype, dims.clone())).collect())
}

fn sort(run: &mut Run) -> Values {
    let (axis, sizes, inputs) = (sort_axis(&run.site)?, run.shape(), run.inputs);
    let lanes = Layout::contiguous(sizes).select(&[other_axes(sizes.len(), &[&[axis]]), vec![axis]].concat());
    let (mut sources, mut args, mut answer) = (Vec::new(), Vec::new(), Vec::new());
    reserve(&mut sources, lanes.len())?;
    sources.resize(lanes.len(), 0);
    for start in (0..lanes.len()).step_by(sizes[axis].max(1)) {
        let cells: Vec<usize> = (start..start + sizes[axis]).map(|at| lanes.source(at)).collect();
        let sorted = merge_sort(&cells, &mut |a, b| {
            args.clear();
            args.extend(inputs.iter().flat_map(|x| [x.get(a), x.get(b)]));
            run.bodies.call(0, &args, &mut answer).map(|()| answer.first().is_some_and(|is_less| is_less.as_bool()))
        })?;
        cells.into_iter().zip(sorted).for_each(|(cell, source)| sources[cell] = source);
    }
    inputs.iter().map(|x| Tensor::from_fn(x.dtype(), sizes, |at| x.get(sources[at]))).collect()
}

/// Stable, and unlike the standard library's sort it is safe with a comparison that fails or is no order at all.
fn merge_sort(cells: &[usize], is_less: &mut dyn FnMut(usize, usize) -> Checked<bool>) -> Checked<Vec<usize>> {
    if cells.len() < 2 {
        return Ok(cells.to_vec());
    }
    let (left, right) = cells.split_at(cells.len() / 2);
    let (left, right) = (merge_sort(left, is_less)?, merge_sort(right, is_less)?);
    let (mut left, mut right, mut merged) = (&left[..], &right[..], Vec::new());
    while let (Some(&a), Some(&b)) = (left.first(), right.first()) {
        let side = if is_less(b, a)? { &mut right } else { &mut left };
        merged.extend(side.split_off_first());
    }
    Ok([&merged, left, right].concat())
}

fn map_types(site: &Site) -> Types {
    let dims = site.ty(0).dims.as_ref().map(|_| common_dims(site, 0..site.operands.len())).transpose()?;
    Ok(vec![TensorType { dtype: site.stated_dtype(0, site.dtype(0)), dims }])
}

fn map(run: &mut Run) -> Values {
    gathered(run.outputs, |at, results| {
        run.bodies.call(0, &run.inputs.iter().map(|x| x.get(at)).collect::<Vec<_>>(), results)
    })
}
