//! Reductions and running totals, with each library's dtypes.

use stepfold_ops::primitive::{Primitive, ReduceKind, Scan, functions as f};
use stepfold_tensor::{DType, Scalar};
use stepfold_trace::ValueId;

use super::{promote, shape_text};
use crate::Library;
use crate::arguments::{self, Arguments};
use crate::error::{Result, raise};
use crate::interpreter::{Interpreter, Operator};
use crate::value::Value;

/// A value, the axes to combine along, and whether those stay with the size 1.
#[derive(Clone)]
pub struct Reduction {
    pub library: Library,
    pub value: ValueId,
    pub axes: Vec<usize>,
    pub keep_dims: bool,
}

impl Reduction {
    /// From `(a, axis, keepdims)`, by those names. A `dtype` converts the value first.
    pub fn of(py: &mut Interpreter, args: &Arguments) -> Result<Reduction> {
        let calls_method = matches!(args.name, "sum" | "prod" | "mean" | "std" | "var" | "max" | "min" | "any" | "all");
        if calls_method
            && args.library == Library::NumPy
            && args[0].as_array().is_some_and(|it| it.library() == Library::PyTorch)
        {
            raise!(TypeError, "np.{0} does not take a tensor. Write x.{0}(), or convert it with .numpy().", args.name);
        }
        if args.name.contains("arg") {
            args.optional_int(py, "axis")?;
        }
        let value = args.tensor(py, 0)?;
        let value = py.cast(value, args.dtype("dtype")?.unwrap_or(py.dtype(value)))?;
        let rank = py.rank(value);
        // A single number has an axis 0, but not in a tuple, nor for NumPy's functions that count the cells.
        let is_counted = [
            "mean",
            "average",
            "var",
            "std",
            "nanmean",
            "nanvar",
            "nanstd",
            "nanmedian",
            "median",
            "quantile",
            "percentile",
            "norm",
        ];
        let is_strict = args["axis"].is_none()
            || (args.library == Library::NumPy && (is_counted.contains(&args.name) || args["axis"].is_sequence()));
        let mut axes = args.axes(py, "axis", if is_strict { rank } else { rank.max(1) })?;
        axes.retain(|&axis| axis < rank);
        if axes.is_empty() && args.library == Library::PyTorch {
            axes = (0..rank).collect();
        }
        axes.sort_unstable();
        Ok(Reduction { library: args.library, value, axes, keep_dims: args.flag(py, "keepdims")? })
    }

    /// The number of cells behind each result.
    pub fn count(&self, py: &Interpreter) -> usize {
        self.axes.iter().map(|&axis| py.recording.shape(self.value)[axis]).product()
    }

    pub fn shape(&self, py: &Interpreter) -> Vec<usize> {
        let sizes = py.shape(self.value).into_iter().enumerate();
        sizes
            .filter_map(|(axis, size)| if self.axes.contains(&axis) { self.keep_dims.then_some(1) } else { Some(size) })
            .collect()
    }

    /// Combines another value of the same shape along the same axes.
    pub(crate) fn of_value(&self, py: &mut Interpreter, kind: ReduceKind, value: ValueId) -> Result<ValueId> {
        py.reduce(kind, value, &self.axes, self.keep_dims)
    }

    /// Makes the value a float for a mean, as NumPy does and PyTorch does not.
    pub(crate) fn in_floats(mut self, py: &mut Interpreter, name: &str) -> Result<Reduction> {
        let dtype = py.dtype(self.value);
        if !dtype.is_inexact() && self.library == Library::PyTorch {
            raise!(RuntimeError, "{name} needs floats, and this tensor is {dtype}. Convert it first, with .float().");
        }
        self.value = if dtype.is_inexact() { self.value } else { py.cast(self.value, DType::Float64)? };
        Ok(self)
    }

    pub(crate) fn check_not_empty(&self, py: &Interpreter, name: &str) -> Result<()> {
        if self.count(py) == 0 {
            raise!(
                ValueError,
                "{name} needs at least one cell to choose from, and the shape is {}.",
                shape_text(&py.shape(self.value))
            );
        }
        Ok(())
    }

    /// The mean of the squared distances from the mean, with `correction` taken off the count.
    pub(crate) fn variance(&self, py: &mut Interpreter, correction: f64) -> Result<ValueId> {
        let dtype = py.dtype(self.value);
        let x = py.cast(
            self.value,
            if dtype.bytes() == 2 && self.library == Library::PyTorch { DType::Float32 } else { dtype },
        )?;
        let mean = py.reduce(ReduceKind::Mean, x, &self.axes, true)?;
        py.stage(mean, "mean", "First takes the mean.");
        let centred = py.map(&f::SUB, &[x, mean])?;
        py.stage(centred, "centred", "Subtracts the mean from each cell.");
        let squares = py.map(&f::SQUARE, &[centred])?;
        py.stage(squares, "squares", "Squares each distance from the mean.");
        let total = self.of_value(py, ReduceKind::Sum, squares)?;
        py.stage(total, "sum of squares", "Adds up the squares.");
        let count = self.count(py);
        let divisor = (count as f64 - correction).max(0.0);
        let working = if py.dtype(total).bytes() == 2 { DType::Float32 } else { py.dtype(total) };
        let variance = py.formula(&[total], |t| t[0].cast(working) / divisor)?;
        let sentence = match correction {
            0.0 => format!("Divides by the number of cells, {count}."),
            _ => format!("Divides by {divisor}: the number of cells, {count}, less the correction {correction}."),
        };
        Ok(py.stage(variance, "variance", sentence))
    }

    /// The variance, or its square root, in the value's dtype.
    pub fn spread(&self, py: &mut Interpreter, correction: f64, takes_root: bool) -> Result<ValueId> {
        let variance = self.variance(py, correction)?;
        let value = if takes_root { py.map(&f::SQRT, &[variance])? } else { variance };
        py.cast(value, py.dtype(self.value))
    }

    /// The vector norm of this order.
    pub fn norm(&self, py: &mut Interpreter, order: f64) -> Result<ValueId> {
        if order == 2.0 {
            return self.of_value(py, ReduceKind::Norm, self.value);
        }
        let sizes = py.map(&f::ABS, &[self.value])?;
        py.stage(sizes, "sizes", "Drops each cell's sign.");
        if order == f64::INFINITY && self.count(py) == 0 {
            return self.of_value(py, ReduceKind::Sum, sizes);
        }
        if order.is_infinite() {
            return self.of_value(py, if order > 0.0 { ReduceKind::Max } else { ReduceKind::Min }, sizes);
        }
        py.formula(&[sizes], |t| {
            let x = t[0];
            match order {
                0.0 => x.is(&f::NOT_EQUAL, 0.0).cast(x.dtype()).reduce(ReduceKind::Sum, &self.axes, self.keep_dims),
                1.0 => x.reduce(ReduceKind::Sum, &self.axes, self.keep_dims),
                _ => {
                    let total = x.map(&f::POW, &[x.number(order)]).reduce(ReduceKind::Sum, &self.axes, self.keep_dims);
                    total.map(&f::POW, &[x.number(1.0 / order)])
                }
            }
        })
    }

    /// The value with its other axes first, and the reduced ones as one last axis.
    pub(crate) fn as_rows(&self, py: &mut Interpreter) -> Result<ValueId> {
        let shape = py.shape(self.value);
        let others: Vec<usize> = (0..shape.len()).filter(|axis| !self.axes.contains(axis)).collect();
        let moved = py.permute(self.value, &[&others[..], &self.axes].concat())?;
        py.reshape(moved, &others.iter().map(|&axis| shape[axis]).chain([self.count(py)]).collect::<Vec<_>>())
    }

    /// The value that this share of the cells lies below. `method` says what to do between two cells: `linear`,
    /// `lower`, `higher`, `nearest` or `midpoint`. A NaN among the cells makes the result NaN.
    pub(crate) fn quantiles(&self, py: &mut Interpreter, shares: &[f64], method: &str) -> Result<Vec<ValueId>> {
        self.check_not_empty(py, "A quantile")?;
        if let Some(share) = shares.iter().find(|share| !(0.0..=1.0).contains(*share)) {
            raise!(ValueError, "A quantile lies between 0 and 1, or 0 and 100 per cent, and this is {share}.");
        }
        if py.size(self.value) == 0 && (self.library == Library::PyTorch || self.axes.len() > 1) {
            raise!(ValueError, "A quantile needs cells, and the shape is {}.", shape_text(&py.shape(self.value)));
        }
        let rows = self.as_rows(py)?;
        let axis = py.rank(rows) - 1;
        let (sorted, _) = py.sort(rows, axis, false)?;
        py.stage(sorted, "sorted", "First sorts the cells.");
        let has_nan = py.tensor(sorted)?.iter().any(Scalar::is_nan);
        let has_infinity = py.tensor(sorted)?.iter().any(|value| value.as_f64().is_infinite());
        let (last, shape) = (self.count(py) - 1, self.shape(py));
        let at = |py: &mut Interpreter, position: f64| {
            py.narrow(sorted, axis, position as usize, 1).and_then(|cells| py.reshape(cells, &shape))
        };
        let mut results = Vec::new();
        for share in shares {
            let position = share * last as f64;
            let position = match method {
                "lower" => position.floor(),
                "higher" => position.ceil(),
                "nearest" => position.round_ties_even(),
                "midpoint" | "median" => (position.floor() + position.ceil()) / 2.0,
                _ => position,
            };
            let mut value = at(py, position.floor())?;
            // Between a cell and itself, PyTorch still subtracts, which makes NaN of an infinity.
            // NumPy does so with the next cell, which matters only if one of them is infinite.
            let is_torch = self.library == Library::PyTorch;
            let is_between = (is_torch || has_infinity) && matches!(method, "linear" | "midpoint");
            if position.fract() != 0.0 || is_between {
                let next = if is_torch { position.ceil() } else { (position.floor() + 1.0).min(last as f64) };
                let (above, weight) = (at(py, next)?, position.fract());
                value = py.formula(&[value, above], |t| match weight {
                    0.5 if matches!(method, "midpoint" | "median") => (t[0] + t[1]) / 2.0,
                    ..0.5 => t[0] + (t[1] - t[0]) * weight,
                    _ => t[1] - (t[1] - t[0]) * (1.0 - weight),
                })?;
            }
            if has_nan {
                let greatest = at(py, last as f64)?;
                value = py.formula(&[value, greatest], |t| t[1].then(&f::IS_NAN).select(t[1], t[0]))?;
            }
            results.push(value);
        }
        Ok(results)
    }

    /// The value with a number in place of each NaN.
    pub(crate) fn without_nan(&self, py: &mut Interpreter, number: f64) -> Result<ValueId> {
        if !py.dtype(self.value).is_inexact() {
            return Ok(self.value);
        }
        let value = py.formula(&[self.value], |t| t[0].then(&f::IS_NAN).select(t[0].number(number), t[0]))?;
        Ok(py.stage(value, "without NaN", format!("Puts {number} in place of each NaN, which changes nothing.")))
    }

    /// How many cells behind each result are not NaN, in the value's dtype.
    pub(crate) fn count_numbers(&self, py: &mut Interpreter) -> Result<ValueId> {
        let counts = py.formula(&[self.value], |t| {
            t[0].map(&f::EQUAL, &[t[0]]).cast(t[0].dtype()).reduce(ReduceKind::Sum, &self.axes, self.keep_dims)
        })?;
        Ok(py.stage(counts, "counts", "Counts the cells that are not NaN."))
    }

    pub(crate) fn nan_mean(&self, py: &mut Interpreter) -> Result<ValueId> {
        let numbers = self.without_nan(py, 0.0)?;
        let total = self.of_value(py, ReduceKind::Sum, numbers)?;
        py.stage(total, "sum", "Adds up the cells.");
        let counts = self.count_numbers(py)?;
        py.map(&f::DIV, &[total, counts])
    }
}

/// `(a, axis, keepdims, dtype)`, by those names: a sum, a product, a mean, an extreme, its position, `any` or `all`.
pub fn reduce(py: &mut Interpreter, args: &Arguments, kind: ReduceKind) -> Result<Value> {
    let reduction = Reduction::of(py, args)?;
    let value = reduced(py, reduction, kind, args.name, args["dtype"].is_none())?;
    py.result(args.library, value)
}

/// `widens` is false if the caller has chosen the dtype.
pub fn reduced(
    py: &mut Interpreter,
    mut reduction: Reduction,
    kind: ReduceKind,
    name: &str,
    widens: bool,
) -> Result<ValueId> {
    let dtype = py.dtype(reduction.value);
    let library = reduction.library;
    let working = match kind {
        ReduceKind::Sum | ReduceKind::Prod if widens || dtype == DType::Bool => promote::total_for(library, dtype),
        ReduceKind::Sum | ReduceKind::Prod => dtype,
        ReduceKind::Mean | ReduceKind::Norm => {
            reduction = reduction.in_floats(py, name)?;
            py.dtype(reduction.value)
        }
        ReduceKind::Any | ReduceKind::All => DType::Bool,
        ReduceKind::ArgMax | ReduceKind::ArgMin if dtype == DType::Bool && library == Library::PyTorch => {
            raise!(RuntimeError, "{name} does not take bools. Convert them first, with .int().")
        }
        _ => reduction.check_not_empty(py, name).map(|()| dtype)?,
    };
    let value = py.cast(reduction.value, working)?;
    let value = reduction.of_value(py, kind, value)?;
    let keeps_bytes = library == Library::PyTorch && dtype == DType::UInt8 && working == DType::Bool;
    if keeps_bytes || (!widens && !kind.seeks_index()) { py.cast(value, dtype) } else { Ok(value) }
}

/// `(a, axis, keepdims, dtype)`: a sum or a product that passes over NaN.
pub fn nan_total(py: &mut Interpreter, args: &Arguments, kind: ReduceKind) -> Result<Value> {
    let mut reduction = Reduction::of(py, args)?;
    reduction.value = reduction.without_nan(py, if kind == ReduceKind::Sum { 0.0 } else { 1.0 })?;
    let value = reduced(py, reduction, kind, args.name, args["dtype"].is_none())?;
    py.result(args.library, value)
}

/// `(a, axis, keepdims)`.
pub fn nan_mean(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let value = Reduction::of(py, args)?.in_floats(py, args.name)?.nan_mean(py)?;
    py.result(args.library, value)
}

/// `(a, axis, keepdims)`.
pub fn count_nonzero(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut reduction = Reduction::of(py, args)?;
    reduction.value = py.cast(reduction.value, DType::Bool)?;
    let value = reduced(py, reduction, ReduceKind::Sum, args.name, true)?;
    py.result(args.library, value)
}

/// `(a, axis, dtype)`: a running sum, product or extreme. With no axis it runs over all the cells.
pub fn scan(py: &mut Interpreter, args: &Arguments, kind: ReduceKind) -> Result<Value> {
    let value = args.tensor(py, 0)?;
    let shape = py.shape(value);
    let usual = if kind.is_arithmetic() { promote::total_for(args.library, py.dtype(value)) } else { py.dtype(value) };
    let value = py.cast(value, args.dtype("dtype")?.unwrap_or(usual))?;
    let value = if args["axis"].is_none() || shape.is_empty() { py.flatten(value)? } else { value };
    let axis = arguments::axis(args.library, args.optional_int(py, "axis")?.unwrap_or(0), py.rank(value))?;
    let value = py.apply(Primitive::Scan(Scan { kind, axis, exclusive: false, reverse: false }), &[value])?;
    let value = if args.library == Library::PyTorch { py.reshape(value, &shape)? } else { value };
    py.result(args.library, value)
}

/// `(a, n, axis, prepend, append)`, by those names.
pub fn diff(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut array = args.array(py, 0)?;
    let axis = args.axis(py, "axis", array.rank())?;
    if args["prepend"].given().or(args["append"].given()).is_some() {
        let mut edge = array.shape();
        edge[axis] = 1;
        let mut parts = Vec::new();
        for part in [&args["prepend"], &array.clone().into(), &args["append"]].into_iter().filter_map(Value::given) {
            let part = py.array_for(args.library, part)?;
            parts.push(if part.rank() == 0 { super::views::broadcast_to(py, &part, &edge)? } else { part });
        }
        array = super::join::concatenate(py, args.library, &parts, axis as i64)?;
    }
    for _ in 0..args.size(py, "n")?.min(array.shape()[axis]) {
        let count = array.shape()[axis].saturating_sub(1);
        let later = super::views::narrow(py, &array, axis, 1, count)?.into();
        let earlier = super::views::narrow(py, &array, axis, 0, count)?.into();
        let operator = if array.dtype() == DType::Bool { Operator::NotEqual } else { Operator::Subtract };
        let difference = super::pointwise::operate(py, args.library, operator, &later, &earlier)?;
        array = py.array_for(args.library, &difference)?;
    }
    Ok(array.into())
}
