//! Where LiteRT's reference kernels give another answer than TensorFlow's ops of the same names.

use crate::table::Results;
use stepfold_ops::{Attr, Attrs, OpResult, Operand, Site};
use stepfold_tensor::{DType, Scalar, Tensor, TensorType};

/// `x`, with `bound` in the place of each element for which `x test bound` holds. Where none is known to, no op runs.
fn replaced(site: &Site, x: &Operand, test: &str, bound: &Operand) -> OpResult<Operand> {
    if x.value.is_none() && x.id.is_none() {
        return Ok(x.ty.clone().into());
    }
    if let (Some(value), Some(bound)) = (&x.value, &bound.value) {
        let run = |name: &str, inputs: &[Tensor]| stepfold_ops::lookup(name)?.run(inputs, &Attrs::new());
        let holds = run(test, &[value.clone(), bound.clone()])?[0].reshape(&[value.len()])?;
        if !run("Any", &[holds, Tensor::scalar(DType::Int32, Scalar::Int(0))])?[0].get(0).as_bool() {
            return Ok(x.clone());
        }
    }
    site.apply("tf.SelectV2", &[&site.apply(&format!("tf.{test}"), &[x, bound])?, bound, x])
}

/// NaN and -0 stay as they are. No bound lies beyond the finite values, so an infinity never stays.
pub(super) fn clamped(site: &Site, x: &Operand, low: f64, high: f64) -> OpResult<Operand> {
    let (dtype, (least, greatest)) = (x.ty.dtype, Scalar::finite_range(x.ty.dtype));
    let mut x = x.clone();
    for (test, bound, end) in
        [("Less", low.max(least.as_f64()), least), ("Greater", high.min(greatest.as_f64()), greatest)]
    {
        if dtype.is_float() || (dtype.is_integer() && bound != end.as_f64()) {
            x = replaced(site, &x, test, &Operand::number(dtype, bound))?;
        }
    }
    Ok(x)
}

pub(super) fn finite(site: &Site, x: &Operand) -> OpResult<Operand> {
    clamped(site, x, f64::NEG_INFINITY, f64::INFINITY)
}

/// The first operand if it passes the comparison, and else the second: so for a NaN in either, and for 0 and -0.
pub(super) fn first_if(site: &Site, comparison: &str) -> Results {
    let (a, b) = (&site.operands[0], &site.operands[1]);
    Ok(vec![site.apply("tf.SelectV2", &[&site.apply(comparison, &[a, b])?, a, b])?])
}

/// Floats are divided in float64, and a divisor of 0 is an error for them too.
pub(super) fn floor_div(site: &Site) -> Results {
    let (dtype, divisor) = (site.dtype(0), site.operands[1].value.as_ref().filter(|_| site.is_running));
    site.require(divisor.is_none_or(|y| y.iter().all(Scalar::as_bool)), || "cannot divide by 0".to_owned())?;
    if !dtype.is_float() || site.dtype(1) != dtype {
        return site.apply_all("tf.FloorDiv", site.operands, &site.attrs, &[]);
    }
    let cast = |x: &Operand, dtype| site.apply_with("tf.Cast", &[x], Attrs::new().with("DstT", Attr::DType(dtype)));
    let (x, y) = (cast(&site.operands[0], DType::Float64)?, cast(&site.operands[1], DType::Float64)?);
    Ok(vec![cast(&site.apply("tf.FloorDiv", &[&x, &y])?, dtype)?])
}

#[derive(Clone, Copy)]
pub(super) enum Extreme {
    Max,
    Min,
}

impl Extreme {
    /// A search starts from the worst finite value. This puts that in the place of all that cannot beat it, as NaN cannot.
    pub fn candidates(self, site: &Site, x: &Operand) -> OpResult<Operand> {
        let (least, greatest) = Scalar::finite_range(x.ty.dtype);
        let (beats, worst) = if let Extreme::Max = self { ("tf.Greater", least) } else { ("tf.Less", greatest) };
        if !x.ty.dtype.is_float() || x.value.as_ref().is_some_and(|x| x.iter().all(Scalar::is_finite)) {
            return Ok(x.clone());
        }
        let worst = Operand::number(x.ty.dtype, worst.as_f64());
        site.apply("tf.SelectV2", &[&site.apply(beats, &[x, &worst])?, x, &worst])
    }

    /// A reduction over all axes starts from its first element instead, so only a NaN in that place wins.
    pub fn reduce(self, site: &Site) -> Results {
        let op = if let Extreme::Max = self { "tf.Max" } else { "tf.Min" };
        let (x, axes) = (&site.operands[0], distinct_axes(site)?);
        let is_whole = |x: &&Tensor| axes.value.as_ref().is_some_and(|axes| axes.len() == x.rank());
        let reduced = |x: &Operand| site.apply_with(op, &[x, &axes], site.attrs.clone());
        Ok(vec![match x.value.as_ref().filter(is_whole).and_then(|x| x.iter().next()) {
            Some(first) if x.value.iter().any(|x| x.iter().any(Scalar::is_nan)) && x.ty.dtype.is_float() => {
                let first = Operand::number(x.ty.dtype, first.as_f64());
                reduced(&site.apply("tf.SelectV2", &[&site.apply("tf.IsNan", &[x])?, &first, x])?)?
            }
            Some(_) => reduced(x)?,
            None => self.candidates(site, &reduced(&self.candidates(site, x)?)?)?,
        }])
    }
}

/// The second operand, without the axes that it has named before.
pub(super) fn distinct_axes(site: &Site) -> OpResult<Operand> {
    let given = &site.operands[1];
    let (Some(axes), Some(rank)) = (given.value.as_ref().filter(|axes| axes.dtype().is_integer()), site.ty(0).rank())
    else {
        // Unknown axes may repeat, so their number does not tell the rank.
        let may_repeat = matches!(site.known_dims(1), [Some(2..)]);
        return Ok(if may_repeat { TensorType::ranked(given.ty.dtype, vec![None]).into() } else { given.clone() });
    };
    let mut seen = std::collections::HashSet::new();
    let mut distinct = axes.ints();
    distinct.retain(|&axis| seen.insert(if axis < 0 { axis + rank as i64 } else { axis }));
    Ok(if distinct.len() == axes.len() { given.clone() } else { Operand::integers(&distinct) })
}

/// The squares are summed in the operand's own dtype, where they can overflow.
pub(super) fn l2_normalized(site: &Site) -> OpResult<Operand> {
    const LEAST_LENGTH: f64 = 1e-6;
    let (x, keep_dims) = (&site.operands[0], Attrs::new().with("keep_dims", Attr::Bool(true)));
    let sum = site.apply_with("tf.Sum", &[&site.apply("tf.Square", &[x])?, &Operand::integers(&[-1])], keep_dims)?;
    let length =
        site.apply("tf.Maximum", &[&site.apply("tf.Sqrt", &[&sum])?, &Operand::number(x.ty.dtype, LEAST_LENGTH)])?;
    site.apply("tf.RealDiv", &[x, &length])
}
