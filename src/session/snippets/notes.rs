//! Where a library's answer differs from stepfold's. The tests hold each note to a recorded answer.

use super::Library::{self, Jax, NumPy, PyTorch, TensorFlow};
use super::fields;
use stepfold_ops::fold::Order;
use stepfold_ops::{Args, Conventions, Family, Switch, Typing};
use stepfold_tensor::{DType, Scalar, Tensor};

/// What the notes ask about a call, found once for all libraries.
pub struct Facts<'a> {
    args: &'a Args,
    /// Of the inputs that share one.
    dtype: DType,
    has_nan: bool,
    has_infinity: bool,
    has_subnormal: bool,
    order_matters: bool,
}

/// Up to this many elements, the op is run in other orders to see whether they matter. Past it, they are taken to.
const MOST_REORDERED: usize = 4096;

impl<'a> Facts<'a> {
    pub fn of(args: &'a Args) -> Facts<'a> {
        let floats = || args.inputs.iter().filter(|input| input.dtype().is_inexact());
        let any = |test: fn(Scalar, DType) -> bool| floats().any(|input| input.iter().any(|x| test(x, input.dtype())));
        let count = args.inputs.len();
        let shared = (0..count).find(|&at| args.op.input_at(at, count).0.typing == Typing::Shared);
        Facts {
            args,
            dtype: args.inputs[shared.unwrap_or(0)].dtype(),
            has_nan: any(|x, _| x.is_nan()),
            has_infinity: any(|x, _| x.as_complex().is_infinite()),
            has_subnormal: any(is_subnormal),
            order_matters: floats().next().is_some() && order_matters(args),
        }
    }

    fn x(&self) -> &Tensor {
        &self.args.inputs[0]
    }

    fn is(&self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.args.op.name)
    }

    fn has_empty_segment(&self) -> bool {
        let count = self.args.output_shape()[0] as i64;
        let mut ids: Vec<i64> = fields::ints("ids", self.args).into_iter().filter(|&id| id >= 0).collect();
        ids.sort_unstable();
        ids.dedup();
        (ids.len() as i64) < count
    }

    fn casts_out_of_range(&self) -> bool {
        let (Some((low, high)), true) = (self.args.output_dtype().integer_range(), self.dtype.is_inexact()) else {
            return false;
        };
        self.args.output_dtype() != DType::Bool
            && self.x().iter().any(|x| !x.is_finite() || !(low..=high).contains(&x.as_int()))
    }
}

/// Half precision is computed in float32, where its subnormals are normal.
fn is_subnormal(x: Scalar, dtype: DType) -> bool {
    let least = if dtype.real() == DType::Float64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    [x.as_complex().re, x.as_complex().im].iter().any(|&part| part != 0.0 && part.abs() < least)
}

fn order_matters(args: &Args) -> bool {
    let picks = ["Max", "Min"].iter().any(|word| args.op.name.contains(word) || args.attrs.text("reduce_op") == *word);
    if picks || !args.op.switches.contains(&Switch::Order) {
        return false;
    }
    let run =
        |order| args.op.prepare(&args.inputs, &args.attrs, Conventions { order, ..Conventions::default() })?.run();
    args.inputs.iter().map(Tensor::len).sum::<usize>() > MOST_REORDERED
        || [Order::Reversed, Order::Pairwise].into_iter().any(|order| run(order) != run(Order::Sequential))
}

const POOLS: &str = "MaxPool MaxPool3D";
const SPECIAL: &str = "Erf Erfc Erfinv Ndtri Lgamma Digamma Zeta Sigmoid";
const SUMS: &str = "Sum Prod Cumsum Cumprod";
const ALL: &[Library] = &[TensorFlow, NumPy, PyTorch, Jax];

type Note = (&'static [Library], fn(&Facts) -> bool, &'static str);

#[rustfmt::skip]
static NOTES: &[Note] = &[
    (ALL, |f| f.args.conventions != Conventions::default(),
        "The library follows its own order and conventions, not those chosen here."),
    (ALL, |f| f.order_matters,
        "The library combines the terms in an order of its own, so its result may round differently."),
    (&[TensorFlow, Jax], |f| f.has_subnormal && f.args.op.family != Family::Layout,
        "On the CPU it may count subnormal numbers as zero."),

    // Dtypes.
    (&[NumPy], |f| f.is(SUMS) && f.dtype.is_integer() && f.dtype.bits() < 64,
        "NumPy widens integers to 64 bits here, so its result has that dtype and wraps later."),
    (&[PyTorch], |f| f.is(SUMS) && f.dtype.is_integer() && f.dtype != DType::Int64,
        "PyTorch gives int64 here, so its result wraps later."),
    (&[Jax], |f| f.is("Sum Prod") && f.dtype.is_integer() && f.dtype.bits() < 32,
        "JAX widens small integers here, so its result has a wider dtype and wraps later."),
    (&[NumPy, PyTorch, Jax], |f| (f.is("Mean EuclideanNorm") || f.args.attrs.text("reduce_op") == "Mean") && f.dtype.is_integer(),
        "It gives a float, where TensorFlow cuts the result to an integer."),
    (&[NumPy, Jax], |f| f.is("SegmentMean") && f.dtype.is_integer(),
        "It gives floats, where TensorFlow cuts each mean to an integer."),
    (&[PyTorch], |f| f.is("SegmentMean") && f.dtype.is_integer(),
        "PyTorch rounds an integer mean down, and TensorFlow towards zero."),
    (&[NumPy], |f| f.is(SPECIAL) && f.dtype.is_float() && f.dtype.bits() == 16,
        "SciPy has no 16-bit floats, and gives a wider one."),
    (&[NumPy], |f| f.dtype == DType::BFloat16 && !f.is(SPECIAL) && f.args.op.family != Family::Layout,
        "NumPy has no bfloat16 of its own. It may give float32, or round after every term."),
    (&[TensorFlow, NumPy, PyTorch, Jax], |f| f.dtype.is_narrow() && !f.is("Cast") && f.args.op.family != Family::Layout,
        "Libraries have few kernels for the narrow dtypes. This one may refuse, or round after every term."),
    (&[PyTorch], |f| f.args.inputs.iter().any(|x| x.dtype().is_unsigned() && x.dtype().bits() > 8),
        "PyTorch has few kernels for uint16, uint32 and uint64, and may refuse this."),
    (&[PyTorch], |f| f.is("PadV2") && f.dtype.is_complex(),
        "PyTorch cannot pad with a complex value."),
    (ALL, |f| f.is("Cast") && f.casts_out_of_range(),
        "A float that the integer dtype cannot hold has no agreed value, and the library may give another."),

    // Empty inputs and segments.
    (&[PyTorch], |f| f.is("Max Min") && f.x().is_empty(),
        "PyTorch refuses to reduce an empty axis, where TensorFlow gives the starting value."),
    (&[NumPy, Jax], |f| f.is("SegmentMax SegmentMin") && f.has_empty_segment(),
        "An empty segment keeps the starting value, such as -inf for a maximum. TensorFlow gives 0."),
    (&[NumPy, Jax], |f| f.is("SegmentMean") && f.has_empty_segment(),
        "The mean of an empty segment is NaN. TensorFlow gives 0."),
    (&[NumPy, Jax], |f| f.is("UnsortedSegmentMax UnsortedSegmentMin") && f.dtype.is_float() && f.has_empty_segment(),
        "An empty segment is infinite. TensorFlow gives the furthest finite value."),
    (&[PyTorch], |f| f.is("UnsortedSegmentMax UnsortedSegmentMin") && f.has_empty_segment(),
        "An empty segment is 0. TensorFlow gives the furthest finite value."),
    (&[NumPy], |f| fields::ints("ids", f.args).iter().any(|&id| id < 0),
        "NumPy counts a negative id from the end, and TensorFlow drops its row."),
    (&[PyTorch], |f| fields::ints("ids", f.args).iter().any(|&id| id < 0),
        "PyTorch refuses a negative id, and TensorFlow drops its row."),

    // NaN and infinities.
    (&[NumPy, PyTorch, Jax], |f| f.is("ArgMax ArgMin") && f.has_nan,
        "It gives the index of the first NaN. Here a NaN never wins."),
    (&[TensorFlow], |f| f.is("ArgMax ArgMin") && f.has_infinity,
        "TensorFlow starts from the furthest finite value, so it may rank an infinity level with that."),
    (ALL, |f| f.is("TopKV2") && f.has_nan,
        "Libraries do not agree on where NaN ranks."),
    (&[TensorFlow], |f| f.is(POOLS) && (f.has_nan || f.has_infinity),
        "TensorFlow's pool may pass over NaN, and gives the lowest finite value for a window of -inf."),
    (&[NumPy, PyTorch, Jax], |f| f.is("UnsortedSegmentMax UnsortedSegmentMin") && f.has_infinity,
        "A segment of infinities may stay infinite. TensorFlow starts from the furthest finite value."),
    (&[PyTorch], |f| f.is("Sign") && f.has_nan,
        "PyTorch's sign of NaN is 0."),
    (&[NumPy], |f| f.is("Lgamma") && f.x().iter().any(|x| x.as_f64() == f64::NEG_INFINITY),
        "SciPy's gammaln of -inf is -inf, not inf."),
    (&[NumPy], |f| f.is("LogSoftmax") && f.x().iter().any(|x| x.as_f64() == f64::INFINITY),
        "In a row with inf, SciPy gives the other cells -inf, not NaN."),
    (&[TensorFlow], |f| f.is("Erf") && f.dtype == DType::Float64 && f.has_infinity,
        "TensorFlow's float64 erf of an infinity is NaN, not ±1."),

    // Other ops.
    (&[NumPy, PyTorch, Jax], |f| f.is("FloorDiv") && f.dtype.is_float(),
        "It floors the exact quotient, and TensorFlow the rounded one, so 1 // 0.1 is 9 and not 10."),
    (&[NumPy, PyTorch, Jax], |f| f.is("Equal NotEqual") && f.args.output_shape().is_empty() && f.x().shape() != f.args.inputs[1].shape(),
        "It refuses shapes that do not broadcast."),
    (&[TensorFlow], |f| f.args.attrs.text("data_format").starts_with("NC") && !f.is("BiasAdd BiasAddGrad"),
        "On the CPU, TensorFlow may refuse channels first."),
    (&[TensorFlow], |f| f.is("MaxPoolGradWithArgmax") && f.args.inputs[2].dtype() != DType::Int64,
        "On the CPU, TensorFlow takes only int64 indices here."),
];

pub fn for_library(library: Library, facts: &Facts) -> Option<String> {
    let notes = NOTES.iter().filter(|(libraries, applies, _)| libraries.contains(&library) && applies(facts));
    Some(notes.map(|note| note.2).collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}

#[cfg(test)]
pub fn texts() -> impl Iterator<Item = &'static str> {
    NOTES.iter().map(|note| note.2)
}
