//! TensorFlow ops that real programs hold and that the stepper has no picture for.

use super::def::{Results, recipe};
use super::hlo::flag;
use super::hlo::reduce::elements_of;
use super::site::{Site, integers, number};
use super::{AttrSpec, Checked, DialectOp, Kind};
use stepfold_ops::{Attr, Attrs, Class, Operand, math};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, TensorType, shape};

const BATCH_NORM: &[AttrSpec] = &[
    AttrSpec::new("epsilon", Kind::Float(1e-4)),
    AttrSpec::new("exponential_avg_factor", Kind::Float(1.0)),
    AttrSpec::new("data_format", Kind::Choice("", &["NHWC", "NCHW", "NDHWC", "NCDHW"], Some("NHWC"))),
    AttrSpec::new("is_training", Kind::Bool(true)),
];
const ADJOINTS: &[AttrSpec] = &[flag("adj_x"), flag("adj_y")];

#[rustfmt::skip]
pub(super) static OPS: &[DialectOp] = &[
    recipe("tf.BatchMatMul", 2, Class::PointwiseReduction, "Multiplies matrices in batches.", batch_product).attrs(ADJOINTS),
    recipe("tf.BatchMatMulV3", 2, Class::PointwiseReduction, "Multiplies matrices in batches, in the result's dtype.", batch_product).attrs(ADJOINTS),
    recipe("tf.Bitcast", 1, Class::Layout, "Reads the same bits as the result's dtype.", bitcast),
    recipe("tf.Cholesky", 1, Class::Reduction, "The lower triangular matrix whose product with its own adjoint is the operand.", cholesky),
    recipe("tf.Concat", 2, Class::Layout, "Joins tensors along the axis that comes first.", concat).variadic(),
    recipe("tf.ConjugateTranspose", 2, Class::Layout, "Puts the axes in another order, and conjugates.", conjugate_transpose),
    recipe("tf.FusedBatchNorm", 5, Class::PointwiseReduction, "Normalises each channel, then scales and shifts it.", older_batch_norm).attrs(BATCH_NORM),
    recipe("tf.FusedBatchNormV2", 5, Class::PointwiseReduction, "Normalises each channel, then scales and shifts it.", older_batch_norm).attrs(BATCH_NORM),
    recipe("tf.FusedBatchNormV3", 5, Class::PointwiseReduction, "Normalises each channel, then scales and shifts it.", batch_norm).attrs(BATCH_NORM),
    recipe("tf.Gather", 2, Class::Layout, "Picks the rows with the given numbers.", gather),
    recipe("tf.L2Loss", 1, Class::PointwiseReduction, "Half the sum of the squares.", l2_loss),
    recipe("tf.ShapeN", 1, Class::Layout, "The shape of each operand.", shapes).variadic(),
    recipe("tf.TensorScatterAdd", 3, Class::Reduction, "Adds updates at the given positions.", |site| scatter(site, math::add)),
    recipe("tf.TensorScatterMax", 3, Class::Reduction, "Keeps the larger of an element and its updates.", |site| scatter(site, math::maximum)),
    recipe("tf.TensorScatterMin", 3, Class::Reduction, "Keeps the smaller of an element and its updates.", |site| scatter(site, math::minimum)),
    recipe("tf.TensorScatterSub", 3, Class::Reduction, "Subtracts updates at the given positions.", |site| scatter(site, math::sub)),
    recipe("tf.TensorScatterUpdate", 3, Class::Layout, "Overwrites the given positions.", |site| scatter(site, |_, update| update)),
    recipe("tf.ToBool", 1, Class::Reduction, "Whether a scalar is not zero, or any other tensor not empty.", to_bool),
    recipe("tf.Where", 1, Class::Layout, "The index of each element that is true, one to a row.", true_indices),
];

fn cast(site: &Site, x: &Operand, dtype: DType) -> Checked<Operand> {
    site.apply_with("tf.Cast", &[x], Attrs::new().with("DstT", Attr::DType(dtype)))
}

fn batch_product(site: &Site) -> Results {
    let operands = site.operands.iter().map(|x| cast(site, x, site.stated_dtype(0, site.dtype(0))));
    site.apply_all("tf.BatchMatMulV2", &operands.collect::<Checked<Vec<_>>>()?, site.attrs, &[])
}

fn bitcast(site: &Site) -> Results {
    let has_bools = site.dtype(0) == DType::Bool || site.stated(0)?.dtype == DType::Bool;
    site.require(!has_bools, || "takes and gives no bools".to_owned())?;
    site.apply_all("stablehlo.bitcast_convert", site.operands, site.attrs, site.declared)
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
    site.apply_all("tf.ConcatV2", &[&site.operands[1..], &site.operands[..1]].concat(), site.attrs, &[])
}

fn conjugate_transpose(site: &Site) -> Results {
    Ok(vec![site.apply("tf.Transpose", &[&site.apply("tf.Conj", &[&site.operands[0]])?, &site.operands[1]])?])
}

fn gather(site: &Site) -> Results {
    Ok(vec![site.apply("tf.GatherV2", &[&site.operands[0], &site.operands[1], &number(DType::Int32, 0.0)])?])
}

fn l2_loss(site: &Site) -> Results {
    let squares = site.apply("tf.Reshape", &[&site.apply("tf.Square", &[&site.operands[0]])?, &integers(&[-1])])?;
    Ok(vec![
        site.apply("tf.Mul", &[&site.apply("tf.Sum", &[&squares, &integers(&[0])])?, &number(site.dtype(0), 0.5)])?,
    ])
}

fn shapes(site: &Site) -> Results {
    let attrs = Attrs::new().with("out_type", Attr::DType(site.stated_dtype(0, DType::Int32)));
    site.operands.iter().map(|x| site.apply_with("tf.Shape", &[x], attrs.clone())).collect()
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
        let unbiased = site.apply("tf.Mul", &[&results[2], &number(dtype, count / (count - 1.0).max(1.0))])?;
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

fn moving_average(site: &Site, old: &Operand, new: &Operand) -> Checked<Operand> {
    let weight = site.attrs.get("exponential_avg_factor").and_then(Attr::as_float).unwrap_or(1.0);
    let weighted = |x: &Operand, weight: f64| site.apply("tf.Mul", &[x, &number(x.ty.dtype, weight)]);
    if weight == 1.0 {
        Ok(new.clone())
    } else {
        site.apply("tf.AddV2", &[&weighted(old, 1.0 - weight)?, &weighted(new, weight)?])
    }
}

fn scatter(site: &Site, combine: fn(Scalar, Scalar) -> Scalar) -> Results {
    let [x, indices, updates] = [0, 1, 2].map(|at| &site.operands[at]);
    site.require_dtype(2, DTypes::of(&[x.ty.dtype]))?;
    // Gathering the cells' own numbers checks the indices, and tells where each update goes.
    let cells = match &x.value {
        Some(x) if site.is_running => {
            Operand::from(&Tensor::from_fn(DType::Int64, x.shape(), |at| Scalar::Int(at as i128))?)
        }
        _ => x.ty.with_dtype(DType::Int64).into(),
    };
    let targets = site.apply("tf.GatherNd", &[&cells, indices])?;
    site.require(targets.ty.merge(&updates.ty.with_dtype(DType::Int64)).is_some(), || {
        format!("needs updates that are {}, but they are {}", targets.ty.shape_in_words(), updates.ty.shape_in_words())
    })?;
    let (Some(x), Some(targets), Some(updates)) = (&x.value, targets.value, &updates.value) else {
        return Ok(vec![x.ty.clone().into()]);
    };
    let mut elements = elements_of(x)?;
    for (target, update) in targets.iter().zip(updates.iter()) {
        let element = &mut elements[target.as_int() as usize];
        *element = combine(*element, update).to(x.dtype());
    }
    Ok(vec![Operand::from(&Tensor::from_scalars(x.dtype(), x.shape(), &elements)?)])
}

fn to_bool(site: &Site) -> Results {
    let truth = site.operands[0].value.as_ref().map(|x| if x.rank() == 0 { x.get(0).as_bool() } else { !x.is_empty() });
    Ok(vec![truth.map_or(TensorType::new(DType::Bool, &[]).into(), |truth| number(DType::Bool, truth.into()))])
}

fn true_indices(site: &Site) -> Results {
    let Some(x) = &site.operands[0].value else {
        return Ok(vec![TensorType::ranked(DType::Int64, vec![None, site.ty(0).rank()]).into()]);
    };
    let cells: Vec<usize> = (0..x.len()).filter(|&at| x.get(at).as_bool()).collect();
    let index = |at: usize| Scalar::Int(shape::unravel(x.shape(), cells[at / x.rank()])[at % x.rank()] as i128);
    Ok(vec![Operand::from(&Tensor::from_fn(DType::Int64, &[cells.len(), x.rank()], index)?)])
}
