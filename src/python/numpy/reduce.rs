//! Totals, extremes and statistics.

use stepfold_ops::primitive::{ReduceKind, functions as f};
use stepfold_tensor::{DType, Scalar};

use crate::Library::NumPy;
use crate::arguments::Arguments;
use crate::array::pointwise::operate;
use crate::array::reduce::{self, Reduction, nan_total, reduce, reduced, scan};
use crate::array::{products, promote, shape_text, views};
use crate::builtin::{Builtin, both, function};
use crate::error::{Result, raise};
use crate::interpreter::{Interpreter, Operator};
use crate::value::Value;

/// The signatures that families of functions share.
macro_rules! total {
    ($names:literal) => {
        concat!($names, "(a, axis=None, dtype=None, [out=None], keepdims=False, [initial=None], [where=True])")
    };
}

macro_rules! masked {
    ($names:literal, $dtype:literal) => {
        concat!($names, "(a, axis=None, ", $dtype, "[out=None], keepdims=False, initial=None, where=None)")
    };
}

macro_rules! choice {
    ($names:literal) => {
        concat!($names, "(a, axis=None, [out=None], keepdims=False, [initial=None], [where=True])")
    };
}

macro_rules! spread {
    ($names:literal) => {
        concat!($names, "(a, axis=None, dtype=None, [out=None], ddof|correction=0, keepdims=False, [where=True])")
    };
}

const MAX: Builtin =
    both(masked!("max", ""), "Takes the greatest of {0} {along}.", |py, args| reduce_some(py, args, ReduceKind::Max));
const MIN: Builtin =
    both(masked!("min", ""), "Takes the least of {0} {along}.", |py, args| reduce_some(py, args, ReduceKind::Min));

pub static TABLE: &[Builtin] = &[
    both(masked!("sum", "dtype=None, "), "Adds up {0} {along}.", |py, args| reduce_some(py, args, ReduceKind::Sum)),
    both(masked!("prod", "dtype=None, "), "Multiplies {0} together {along}.", |py, args| {
        reduce_some(py, args, ReduceKind::Prod)
    }),
    both(total!("mean"), "Takes the mean of {0} {along}.", |py, args| reduce(py, args, ReduceKind::Mean)),
    MAX,
    MIN,
    MAX.in_module_as(masked!("amax", "")),
    MIN.in_module_as(masked!("amin", "")),
    both(choice!("argmax"), "Finds where {0} is first greatest {along}.", |py, args| {
        position(py, args, ReduceKind::ArgMax)
    }),
    both(choice!("argmin"), "Finds where {0} is first least {along}.", |py, args| {
        position(py, args, ReduceKind::ArgMin)
    }),
    both(choice!("any"), "Tells whether any of {0} is true {along}.", |py, args| reduce(py, args, ReduceKind::Any)),
    both(choice!("all"), "Tells whether all of {0} is true {along}.", |py, args| reduce(py, args, ReduceKind::All)),
    function(choice!("ptp"), "Takes the distance from the least to the greatest of {0} {along}.", |py, args| {
        let (high, low) = (reduce(py, args, ReduceKind::Max)?, reduce(py, args, ReduceKind::Min)?);
        operate(py, NumPy, Operator::Subtract, &high, &low)
    }),
    function(
        "count_nonzero(a, axis=None, *, keepdims=False)",
        "Counts the cells of {0} that are not zero, {along}.",
        reduce::count_nonzero,
    ),
    both(spread!("var"), "Takes the mean squared distance of {0} from its mean {along}.", spread),
    both(spread!("std"), "Takes the square root of the variance of {0} {along}.", spread),
    function(
        "average(a, axis=None, weights=None, [returned=False], *, keepdims=False)",
        "Takes the weighted mean of {0} {along}.",
        average,
    ),
    function(choice!("median"), "Takes the middle of {0} {along}, or the mean of the two middle cells.", |py, args| {
        let reduction = Reduction::of(py, args)?.in_floats(py, args.name)?;
        if reduction.count(py) == 0 {
            return reduce(py, args, ReduceKind::Mean);
        }
        let value = reduction.quantiles(py, &[0.5], "median")?[0];
        py.result(NumPy, value)
    }),
    function(
        "quantile(a, q, axis=None, [out=None], *, method='linear', keepdims=False)",
        "Finds the value that the share {q} of {0} lies below, {along}.",
        quantile,
    ),
    function(
        "percentile(a, q, axis=None, [out=None], *, method='linear', keepdims=False)",
        "Finds the value that {q} per cent of {0} lies below, {along}.",
        quantile,
    ),
    function(total!("nansum"), "Adds up {0} {along}, passing over NaN.", |py, args| {
        nan_total(py, args, ReduceKind::Sum)
    }),
    function(total!("nanprod"), "Multiplies {0} together {along}, passing over NaN.", |py, args| {
        nan_total(py, args, ReduceKind::Prod)
    }),
    function(total!("nanmean"), "Takes the mean of {0} {along}, passing over NaN.", reduce::nan_mean),
    function(choice!("nanmax"), "Takes the greatest of {0} {along}, passing over NaN.", |py, args| {
        nan_extreme(py, args, ReduceKind::Max)
    }),
    function(choice!("nanmin"), "Takes the least of {0} {along}, passing over NaN.", |py, args| {
        nan_extreme(py, args, ReduceKind::Min)
    }),
    function(choice!("nanargmax"), "Finds where {0} is greatest {along}, passing over NaN.", |py, args| {
        nan_extreme(py, args, ReduceKind::ArgMax)
    }),
    function(choice!("nanargmin"), "Finds where {0} is least {along}, passing over NaN.", |py, args| {
        nan_extreme(py, args, ReduceKind::ArgMin)
    }),
    function(spread!("nanvar"), "Takes the variance of {0} {along}, passing over NaN.", nan_spread),
    function(spread!("nanstd"), "Takes the standard deviation of {0} {along}, passing over NaN.", nan_spread),
    function(choice!("nanmedian"), "Takes the middle of {0} {along}, passing over NaN.", nan_median),
    both("cumsum(a, axis=None, dtype=None, [out=None])", "Keeps a running total of {0} {along}.", |py, args| {
        scan(py, args, ReduceKind::Sum)
    }),
    both("cumprod(a, axis=None, dtype=None, [out=None])", "Keeps a running product of {0} {along}.", |py, args| {
        scan(py, args, ReduceKind::Prod)
    }),
    function(
        "diff(a, n=1, axis=-1, prepend=None, append=None)",
        "Subtracts each cell of {0} from the next {along}.",
        reduce::diff,
    ),
    both("trace(a, offset=0, axis1=0, axis2=1)", "Adds up the diagonal of {0}.", |py, args| {
        let value = views::diagonal(py, args).and_then(|it| py.tensor_from(NumPy, &it, None))?;
        let reduction = Reduction { library: NumPy, value, axes: vec![py.rank(value) - 1], keep_dims: false };
        reduced(py, reduction, ReduceKind::Sum, args.name, true).and_then(|value| py.result(NumPy, value))
    }),
    function(
        "cov(m, y=None, rowvar=True, bias=False, ddof=None)",
        "Takes the covariance of each pair of variables of {0}.",
        covariance,
    ),
    function("corrcoef(x, y=None, rowvar=True)", "Takes the correlation of each pair of variables of {0}.", covariance),
];

/// A reduction that heeds `where` and `initial`.
fn reduce_some(py: &mut Interpreter, args: &Arguments, kind: ReduceKind) -> Result<Value> {
    if args["where"].is_none() && args["initial"].is_none() {
        return reduce(py, args, kind);
    }
    let mut reduction = Reduction::of(py, args)?;
    let own = py.dtype(reduction.value);
    let dtype = if kind.is_arithmetic() && args["dtype"].is_none() { promote::total_for(NumPy, own) } else { own };
    let initial = args["initial"].given().map(|initial| py.tensor_from(NumPy, initial, Some(dtype))).transpose()?;
    let (join, neutral) = match (kind, initial) {
        (ReduceKind::Sum, _) => (&f::ADD, py.scalar(dtype, Scalar::Int(0))),
        (ReduceKind::Prod, _) => (&f::MUL, py.scalar(dtype, Scalar::Int(1))),
        (_, Some(initial)) => (if kind == ReduceKind::Max { &f::MAXIMUM } else { &f::MINIMUM }, initial),
        (_, None) => raise!(ValueError, "With `where`, {} needs `initial`, in case no cell is left.", args.name),
    };
    reduction.value = py.cast(reduction.value, dtype)?;
    if let Some(mask) = args["where"].given() {
        let mask = py
            .tensor_from(NumPy, mask, Some(DType::Bool))
            .and_then(|mask| py.broadcast_to(mask, &py.shape(reduction.value)))?;
        reduction.value = py.map(&f::SELECT, &[mask, reduction.value, neutral])?;
    }
    let total = reduction.of_value(py, kind, reduction.value)?;
    let value = initial.map_or(Ok(total), |initial| py.map(join, &[initial, total]))?;
    py.result(NumPy, value)
}

fn position(py: &mut Interpreter, args: &Arguments, kind: ReduceKind) -> Result<Value> {
    args.optional_int(py, "axis")?;
    reduce(py, args, kind)
}

fn spread(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let correction = args.float(py, "ddof")?;
    let value = Reduction::of(py, args)?.in_floats(py, args.name)?.spread(py, correction, args.name == "std")?;
    py.result(NumPy, value)
}

fn average(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    if args["weights"].is_none() {
        py.describe("Takes the mean of {0} {along}.");
        return reduce(py, args, ReduceKind::Mean);
    }
    let reduction = Reduction::of(py, args)?;
    let (x, weights) = (reduction.value, args.tensor(py, "weights")?);
    let dtype = promote::common(NumPy, py.dtype(x), py.dtype(weights));
    let dtype = if py.dtype(x).is_inexact() { dtype } else { DType::Float64 };
    let (shape, own) = (py.shape(x), py.shape(weights));
    let along: Vec<usize> = reduction.axes.iter().map(|&axis| shape[axis]).collect();
    if own != shape && (own != along || args["axis"].is_none()) {
        raise!(
            ValueError,
            "The weights have the shape {}, which fits neither {} nor its axis.",
            shape_text(&own),
            shape_text(&shape)
        );
    }
    let kept: Vec<usize> = (0..shape.len())
        .map(|axis| if own == shape || reduction.axes.contains(&axis) { shape[axis] } else { 1 })
        .collect();
    let weights = py.formula(&[weights], |t| t[0].cast(dtype).reshape(&kept))?;
    let weighted = py.formula(&[x, weights], |t| t[0].cast(dtype) * t[1])?;
    py.stage(weighted, "weighted", "Multiplies each cell by its weight.");
    let total = reduction.of_value(py, ReduceKind::Sum, weighted)?;
    py.stage(total, "sum", "Adds those up.");
    let weight = reduction.of_value(py, ReduceKind::Sum, weights)?;
    py.stage(weight, "total weight", "Adds up the weights, to divide by.");
    if !py.tensor(weight)?.iter().all(Scalar::as_bool) {
        raise!(ZeroDivisionError, "The weights add up to zero.");
    }
    py.map(&f::DIV, &[total, weight]).and_then(|value| py.result(NumPy, value))
}

fn quantile(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let method = args.choice("method", &["linear", "lower", "higher", "nearest", "midpoint"])?;
    let wanted = args.array(py, "q").and_then(|shares| py.cells(&shares))?;
    let whole = if args.name == "percentile" { 100.0 } else { 1.0 };
    let shares: Vec<f64> = wanted.iter().map(|share| share.as_f64() / whole).collect();
    let mut reduction = Reduction::of(py, args)?;
    if method == "linear"
        && py.dtype(reduction.value) == DType::Bool
        && (args.name == "percentile" || !wanted.dtype().is_integer())
    {
        raise!(TypeError, "There is nothing between two bools. Convert them to numbers first.");
    }
    let is_an_end = method == "linear" && args.name == "quantile" && wanted.dtype().is_integer();
    if matches!(method, "linear" | "midpoint") && !is_an_end {
        reduction = reduction.in_floats(py, args.name)?;
        if args["q"].as_number().is_none() {
            reduction.value =
                py.cast(reduction.value, promote::common(NumPy, py.dtype(reduction.value), wanted.dtype()))?;
        }
    }
    let rows = reduction
        .quantiles(py, &shares, if is_an_end { "lower" } else { method })?
        .into_iter()
        .map(|value| py.flatten(value))
        .collect::<Result<Vec<_>>>()?;
    let joined = if let [only] = rows[..] { only } else { py.join(&rows, 0)? };
    let value = py.reshape(joined, &[wanted.shape(), &reduction.shape(py)].concat())?;
    py.result(NumPy, value)
}

fn nan_extreme(py: &mut Interpreter, args: &Arguments, kind: ReduceKind) -> Result<Value> {
    let reduction = Reduction::of(py, args)?;
    let worst = if matches!(kind, ReduceKind::Max | ReduceKind::ArgMax) { f64::NEG_INFINITY } else { f64::INFINITY };
    let numbers = Reduction { value: reduction.without_nan(py, worst)?, ..reduction.clone() };
    let has_gap = py.dtype(reduction.value).is_inexact() && {
        let counts = reduction.count_numbers(py)?;
        !py.tensor(counts)?.iter().all(Scalar::as_bool)
    };
    let mut value = reduced(py, numbers, kind, args.name, true)?;
    if has_gap && kind.seeks_index() {
        raise!(ValueError, "All the cells to choose from are NaN.");
    } else if has_gap {
        let (counts, spread) = (reduction.count_numbers(py)?, reduction.of_value(py, kind, reduction.value)?);
        value = py.formula(&[counts, value, spread], |t| t[0].is(&f::GREATER, 0.0).select(t[1], t[2]))?;
    }
    py.result(NumPy, value)
}

fn nan_spread(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let correction = args.float(py, "ddof")?;
    let reduction = Reduction::of(py, args)?.in_floats(py, args.name)?;
    let mean = Reduction { keep_dims: true, ..reduction.clone() }.nan_mean(py)?;
    py.stage(mean, "mean", "Takes the mean of the cells that are not NaN.");
    let counts = reduction.count_numbers(py)?;
    let value = py.formula(&[reduction.value, mean, counts], |t| {
        let squares = (t[0] - t[1]).square().only_where(t[0].then(&f::IS_NAN).then(&f::NOT));
        let divisor = t[2] - correction;
        let variance = squares.reduce(ReduceKind::Sum, &reduction.axes, reduction.keep_dims) / divisor;
        let variance = divisor.is(&f::GREATER, 0.0).select(variance, divisor.number(f64::NAN));
        if args.name == "nanstd" { variance.then(&f::SQRT) } else { variance }
    })?;
    py.result(NumPy, value)
}

fn nan_median(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let reduction = Reduction::of(py, args)?.in_floats(py, args.name)?;
    reduction.check_not_empty(py, args.name)?;
    let rows = reduction.as_rows(py)?;
    let axis = py.rank(rows) - 1;
    let (sorted, _) = py.sort(rows, axis, false)?;
    py.stage(sorted, "sorted", "Sorts the cells, with NaN last.");
    let counts = Reduction { value: sorted, axes: vec![axis], keep_dims: true, ..reduction }.count_numbers(py)?;
    let counts = py.tensor(counts)?;
    let mut middles = Vec::new();
    for side in [-1, 0] {
        let positions =
            py.generate(DType::Int64, counts.shape(), |row| Scalar::Int((counts.get(row).as_int() + side) / 2))?;
        middles.push(py.take_along(sorted, axis, positions)?);
    }
    let shape = reduction.shape(py);
    py.formula(&middles, |t| ((t[0] + t[1]) / 2.0).reshape(&shape)).and_then(|value| py.result(NumPy, value))
}

/// `cov` or `corrcoef`.
fn covariance(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut parts = Vec::new();
    for which in (0..2).filter(|&which| !args[which].is_none()) {
        let array = args.array(py, which)?;
        if array.rank() > 2 {
            raise!(ValueError, "{} needs a vector or a matrix.", args.name);
        }
        let is_turned = array.rank() == 2 && !args.flag(py, "rowvar")?;
        parts.push(if is_turned { views::transpose(py, &array) } else { views::at_least(py, &array, 2) }?);
    }
    let rows = crate::array::join::concatenate(py, NumPy, &parts, 0)?;
    let x = py.tensor_from(NumPy, &rows.into(), Some(DType::Float64))?;
    let correction = args.optional_int(py, "ddof")?.unwrap_or((!args.flag(py, "bias")?).into());
    let centred = py.formula(&[x], |t| t[0] - t[0].reduce(ReduceKind::Mean, &[1], true))?;
    py.stage(centred, "centred", "Subtracts each variable's mean from it. Each row is one variable.");
    let products = products::contract_axes(py, centred, centred, &[(1, 1)])?;
    py.stage(products, "products", "Multiplies each pair of variables, and adds up over the observations.");
    let [count, observations] = py.shape(x)[..] else {
        raise!(ValueError, "{} needs a vector or a matrix.", args.name)
    };
    let diagonal = views::diagonal_of(&stepfold_tensor::Layout::contiguous(&[count, count]), 0, [0, 1])?;
    let value = py.formula(&[products], |t| {
        let mut matrix = t[0] / (observations as f64 - correction as f64).max(0.0);
        if args.name == "corrcoef" {
            let spreads = matrix.view(diagonal).then(&f::SQRT);
            matrix = (matrix / spreads.reshape(&[count, 1]) / spreads)
                .map(&f::CLIP, &[matrix.number(-1.0), matrix.number(1.0)]);
        }
        if count == 1 { matrix.reshape(&[]) } else { matrix }
    })?;
    py.result(NumPy, value)
}
