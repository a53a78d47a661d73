//! TensorFlow ops that real programs hold and that the stepper has no picture for.

use super::InProgram;
use super::table::{Results, Types, flag, lowered, recipe};
use stepfold_ops::primitive::{Bounds, Indexing, Primitive, ReduceKind, Term};
use stepfold_ops::{
    Attr, AttrDef, AttrKind, Attrs, Class, Lowered, Lowering, OpDef, OpResult, Operand, Signature, Site,
};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, TensorType, shape};

const BATCH_NORM: &[AttrDef] = &[
    AttrDef::bare("epsilon", AttrKind::Float(1e-4)),
    AttrDef::bare("exponential_avg_factor", AttrKind::Float(1.0)),
    AttrDef::bare("data_format", AttrKind::Choice(&["NHWC", "NCHW", "NDHWC", "NCDHW"], Some("NHWC"))),
    AttrDef::bare("is_training", AttrKind::Bool(true)),
];
const ADJOINTS: &[AttrDef] = &[flag("adj_x"), flag("adj_y")];

#[rustfmt::skip]
pub(super) static OPS: &[OpDef] = &[
    recipe("tf.BatchMatMulV3", 2, Class::PointwiseReduction, "Multiplies matrices in batches, in the result's dtype.", batch_product).attrs(ADJOINTS),
    recipe("tf.Bitcast", 1, Class::Layout, "Reads the same bits as the result's dtype.", bitcast),
    recipe("tf.Cholesky", 1, Class::Reduction, "The lower triangular matrix whose product with its own adjoint is the operand.", cholesky),
    recipe("tf.Concat", 2, Class::Layout, "Joins tensors along the axis that comes first.", concat).variadic(),
    recipe("tf.ConjugateTranspose", 2, Class::Layout, "Puts the axes in another order, and conjugates.", conjugate_transpose),
    recipe("tf.FusedBatchNorm", 5, Class::PointwiseReduction, "Normalises each channel, then scales and shifts it.", older_batch_norm).attrs(BATCH_NORM),
    recipe("tf.FusedBatchNormV2", 5, Class::PointwiseReduction, "Normalises each channel, then scales and shifts it.", older_batch_norm).attrs(BATCH_NORM),
    recipe("tf.FusedBatchNormV3", 5, Class::PointwiseReduction, "Normalises each channel, then scales and shifts it.", batch_norm).attrs(BATCH_NORM),
    recipe("tf.Gather", 2, Class::Layout, "Picks the rows with the given numbers.", gather),
    lowered("tf.TensorScatterAdd", 3, Class::Reduction, "Adds updates at the given positions.", (scatter_types, |op| scatter(op, op.operands[2], Some(ReduceKind::Sum)))),
    lowered("tf.TensorScatterMax", 3, Class::Reduction, "Keeps the larger of an element and its updates.", (scatter_types, |op| scatter(op, op.operands[2], Some(ReduceKind::Max)))),
    lowered("tf.TensorScatterMin", 3, Class::Reduction, "Keeps the smaller of an element and its updates.", (scatter_types, |op| scatter(op, op.operands[2], Some(ReduceKind::Min)))),
    lowered("tf.TensorScatterSub", 3, Class::Reduction, "Subtracts updates at the given positions.", (scatter_types, |op| scatter(op, -op.operands[2], Some(ReduceKind::Sum)))),
    lowered("tf.TensorScatterUpdate", 3, Class::Layout, "Overwrites the given positions.", (scatter_types, |op| scatter(op, op.operands[2], None))),
    recipe("tf.ToBool", 1, Class::Reduction, "Whether a scalar is not zero, or any other tensor not empty.", to_bool),
    recipe("tf.Where", 1, Class::Layout, "The index of each element that is true, one to a row.", true_indices),
];

fn cast(site: &Site, x: &Operand, dtype: DType) -> OpResult<Operand> {
    site.apply_with("tf.Cast", &[x], Attrs::new().with("DstT", Attr::DType(dtype)))
}

fn batch_product(site: &Site) -> Results {
    let operands = site.operands.iter().map(|x| cast(site, x, site.stated_dtype(0, site.dtype(0))));
    site.apply_all("tf.BatchMatMulV2", &operands.collect::<OpResult<Vec<_>>>()?, &site.attrs, &[])
}

fn bitcast(site: &Site) -> Results {
    let has_bools = site.dtype(0) == DType::Bool || site.stated(0)?.dtype == DType::Bool;
    site.require(!has_bools, || "takes and gives no bools".to_owned())?;
    site.apply_all("stablehlo.bitcast_convert", site.operands, &site.attrs, site.declared)
}

fn cholesky(site: &Site) -> Results {
    site.apply_all(
        "stablehlo.cholesky",
        site.operands,
        &Attrs::new().with("lower", Attr::Bool(true)),
        &[Some(site.ty(0).clone())],
    )
}

fn concat(site: &Site) -> Results {
    site.apply_all("tf.ConcatV2", &[&site.operands[1..], &site.operands[..1]].concat(), &site.attrs, &[])
}

fn conjugate_transpose(site: &Site) -> Results {
    Ok(vec![site.apply("tf.Transpose", &[&site.apply("tf.Conj", &[&site.operands[0]])?, &site.operands[1]])?])
}

fn gather(site: &Site) -> Results {
    Ok(vec![site.apply("tf.GatherV2", &[&site.operands[0], &site.operands[1], &Operand::number(DType::Int32, 0.0)])?])
}

/// The last three results are the kernel's own notes for the gradient.
fn batch_norm(site: &Site) -> Results {
    let (x, dtype) = (&site.operands[0], site.dtype(1));
    let Some(rank) = x.ty.rank() else {
        return Ok([vec![x.ty.clone().into()], vec![TensorType::unranked(dtype).into(); 5]].concat());
    };
    let channel = if site.attrs.text("data_format").starts_with("NC") { 1 } else { rank as i64 - 1 };
    let attrs = site.attrs.clone().with("feature_index", Attr::Int(channel));
    let operands = [&[cast(site, x, dtype)?], &site.operands[1..]].concat();
    let (results, running) = if site.attrs.flag("is_training") {
        let results = site.apply_all("stablehlo.batch_norm_training", &operands[..3], &attrs, &[])?;
        let count = x.ty.shape().map_or(1.0, |sizes| {
            sizes.iter().zip(0..).filter(|size| size.1 != channel).map(|size| *size.0 as f64).product()
        });
        let unbiased = site.apply("tf.Mul", &[&results[2], &Operand::number(dtype, count / (count - 1.0).max(1.0))])?;
        let running =
            [moving_average(site, &operands[3], &results[1])?, moving_average(site, &operands[4], &unbiased)?];
        (results, running.into())
    } else {
        (
            [&site.apply_all("stablehlo.batch_norm_inference", &operands, &attrs, &[])?, &operands[3..]].concat(),
            operands[3..].to_vec(),
        )
    };
    let unused = site.stated(5).ok().and_then(TensorType::shape).unwrap_or_default();
    let unused = Operand::from(&Tensor::from_fn(dtype, &unused, |_| Scalar::Int(0))?);
    Ok([&[cast(site, &results[0], x.ty.dtype)?], &running[..], &results[1..], &[unused]].concat())
}

fn older_batch_norm(site: &Site) -> Results {
    Ok(batch_norm(site)?.into_iter().take(5).collect())
}

fn moving_average(site: &Site, old: &Operand, new: &Operand) -> OpResult<Operand> {
    let weight = site.attrs.get("exponential_avg_factor").and_then(Attr::as_float).unwrap_or(1.0);
    let weighted = |x: &Operand, weight: f64| site.apply("tf.Mul", &[x, &Operand::number(x.ty.dtype, weight)]);
    if weight == 1.0 {
        Ok(new.clone())
    } else {
        site.apply("tf.AddV2", &[&weighted(old, 1.0 - weight)?, &weighted(new, weight)?])
    }
}

fn scatter_types(site: &Signature) -> Types {
    let (x, updates) = (site.ty(0), site.ty(2));
    site.require_dtype(2, DTypes::of(&[x.dtype]))?;
    // The updates are what a gather would give.
    let gather = super::find("tf.GatherNd").ok_or_else(|| super::unknown_op("tf.GatherNd"))?;
    let wanted = &gather.infer_results(&[x.clone().into(), site.ty(1).clone().into()], &Attrs::new(), &[])?[0].ty;
    site.require(wanted.merge(updates).is_some(), || {
        format!("needs updates that are {}, but they are {}", wanted.shape_in_words(), updates.shape_in_words())
    })?;
    Ok(vec![x.clone()])
}

fn scatter<'b>(op: &Lowering<'_, 'b>, updates: Term<'b>, combine: Option<ReduceKind>) -> Lowered {
    let indexing = Indexing::coordinates(op.shape(), &op.shapes[1], Bounds::Refuse);
    op.operands[0].apply(Primitive::scatter(indexing, combine), &[updates, op.operands[1]]).into_result()
}

fn to_bool(site: &Site) -> Results {
    let truth = site.operands[0].value.as_ref().map(|x| if x.rank() == 0 { x.get(0).as_bool() } else { !x.is_empty() });
    Ok(vec![truth.map_or(TensorType::new(DType::Bool, &[]).into(), |truth| Operand::number(DType::Bool, truth.into()))])
}

fn true_indices(site: &Site) -> Results {
    let Some(x) = &site.operands[0].value else {
        return Ok(vec![TensorType::ranked(DType::Int64, vec![None, site.ty(0).rank()]).into()]);
    };
    let cells: Vec<usize> = (0..x.len()).filter(|&at| x.get(at).as_bool()).collect();
    let index = |at: usize| Scalar::Int(shape::unravel(x.shape(), cells[at / x.rank()])[at % x.rank()] as i128);
    Ok(vec![Operand::from(&Tensor::from_fn(DType::Int64, &[cells.len(), x.rank()], index)?)])
}
