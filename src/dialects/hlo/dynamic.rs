//! The ops that take from operands what their static twins take from attributes or from the result type.

use super::{convolution, indexing};
use crate::table::{int, ints};
use stepfold_ops::{Attr, Class, Meaning, OpDef, OpResult, Operand, Site};
use stepfold_tensor::{DTypes, Tensor, TensorType};

const fn dynamic(
    name: &'static str,
    operands: usize,
    doc: &'static str,
    recipe: fn(&Site) -> OpResult<Vec<Operand>>,
) -> OpDef {
    OpDef::new(name, operands, doc, Meaning::Recipe(recipe)).class(Class::Layout)
}

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    dynamic("stablehlo.dynamic_reshape", 2, "Gives the same elements a computed shape.", |site| with_shape(site, "stablehlo.reshape")),
    dynamic("stablehlo.dynamic_iota", 1, "Counts along one axis of a computed shape.", |site| with_shape(site, "stablehlo.iota")).attrs(&[int("iota_dimension")]),
    dynamic("stablehlo.dynamic_broadcast_in_dim", 2, "Repeats the tensor to a computed shape.", |site| with_shape(site, "stablehlo.broadcast_in_dim"))
        .attrs(&[ints("broadcast_dimensions")]),
    dynamic("stablehlo.dynamic_pad", 5, "Pads by computed amounts.", |site| with_attrs(site, "stablehlo.pad", &["edge_padding_low", "edge_padding_high", "interior_padding"])),
    dynamic("stablehlo.real_dynamic_slice", 4, "Keeps a computed range of each axis.", |site| with_attrs(site, "stablehlo.slice", &["start_indices", "limit_indices", "strides"])),
    dynamic("stablehlo.dynamic_gather", 3, "Picks slices of computed sizes at the given positions.", |site| with_attrs(site, "stablehlo.gather", &["slice_sizes"]))
        .attrs(indexing::GATHER.split_at(indexing::GATHER.len() - 1).0),
    dynamic("stablehlo.dynamic_conv", 3, "A convolution with computed padding.", |site| with_attrs(site, "stablehlo.convolution", &["padding"]))
        .class(Class::Window).attrs(convolution::ATTRS.split_at(convolution::ATTRS.len() - 1).0),
];

/// The last operand is the result's shape.
fn with_shape(site: &Site, twin: &str) -> OpResult<Vec<Operand>> {
    let last = site.operands.len() - 1;
    let (data, sizes) = (&site.operands[..last], &site.operands[last]);
    site.require_dtype(last, DTypes::INTEGER)?;
    site.require(sizes.ty.rank().is_none_or(|rank| rank == 1), || "needs the shape as a vector".to_owned())?;
    let dtype = data.first().map_or_else(|| site.stated(0).map(|ty| ty.dtype), |x| Ok(x.ty.dtype))?;
    let Some(sizes) = sizes.value.as_ref().map(Tensor::ints) else {
        let rank =
            site.known_dims(last).first().copied().flatten().filter(|&rank| rank <= stepfold_base::limits::MAX_RANK);
        return Ok(vec![TensorType { dtype, dims: rank.map(|rank| vec![None; rank]) }.into()]);
    };
    let sizes = sizes.into_iter().map(|size| site.dim(size.into())).collect::<OpResult<Vec<_>>>()?;
    site.apply_all(twin, data, &site.attrs, &[Some(TensorType::new(dtype, &sizes))])
}

/// The last operands are these attributes.
fn with_attrs(site: &Site, twin: &str, names: &[&str]) -> OpResult<Vec<Operand>> {
    let (data, rest) = site.operands.split_at(site.operands.len() - names.len());
    (data.len()..site.operands.len()).try_for_each(|at| site.require_dtype(at, DTypes::INTEGER))?;
    if twin == "stablehlo.convolution" && rest[0].value.is_none() {
        // The layouts and the groups can be checked without the padding.
        site.apply_all(twin, data, &site.attrs, &[Some(TensorType::unranked(site.stated_dtype(0, site.dtype(0))))])?;
    }
    let mut attrs = site.attrs.clone();
    for (name, operand) in names.iter().zip(rest) {
        let unknown = || site.stated(0).map_or(TensorType::unranked(site.dtype(0)), Clone::clone);
        let Some(value) = &operand.value else { return Ok(vec![unknown().into()]) };
        attrs.set(name, Attr::Tensor(value.clone()));
    }
    site.apply_all(twin, data, &attrs, site.declared)
}
