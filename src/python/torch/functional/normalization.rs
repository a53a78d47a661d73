//! Normalising: the layers differ only in which axes each mean and variance are taken over.

use stepfold_ops::primitive::{ReduceKind, functions as f};
use stepfold_tensor::shape;
use stepfold_trace::ValueId;

use crate::Library::PyTorch;
use crate::arguments::Arguments;

use crate::array::reduce::Reduction;
use crate::array::{broadcast_shapes, promote, shape_text};
use crate::builtin::{Builtin, function};
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::pointwise::AT_LEAST;
use crate::torch::reduce::norm_of;
use crate::torch::{floats, optional_tensor, stage, tensor, untracked, widened};
use crate::value::Value;

pub const COSINE_SIMILARITY: Builtin = function(
    "cosine_similarity(x1, x2, dim=1, eps=1e-8)",
    "Takes the cosine of the angle between {0} and {1}, {along}.",
    cosine_similarity,
);

pub static TABLE: &[Builtin] = &[
    function(
        "layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-5)",
        "Gives each example or token in {0} the mean 0 and the spread 1, over its own features.",
        layer_norm,
    ),
    function(
        "rms_norm(input, normalized_shape, weight=None, eps=None)",
        "Divides each example or token in {0} by the root of its mean square.",
        layer_norm,
    ),
    function(
        "batch_norm(input, running_mean, running_var, weight=None, bias=None, training=False, momentum=0.1, eps=1e-5)",
        "Gives each feature of {0} the mean 0 and the spread 1, across the examples of the batch.",
        batch_norm,
    ),
    function(
        "group_norm(input, num_groups, weight=None, bias=None, eps=1e-5)",
        "Gives each group of channels, in each example of {0}, the mean 0 and the spread 1.",
        group_norm,
    ),
    function(
        "instance_norm(input, [running_mean=None], [running_var=None], weight=None, bias=None, \
         [use_input_stats=True], momentum=0.1, eps=1e-5)",
        "Gives each channel, in each example of {0}, the mean 0 and the spread 1.",
        group_norm,
    ),
    function("normalize(input, p=2.0, dim=1, eps=1e-12)", "Scales {0} to the length 1 {along}.", normalize),
    COSINE_SIMILARITY,
];

struct Moments {
    mean: ValueId,
    variance: ValueId,
    centred: ValueId,
}

/// `each` says what one mean is of.
fn moments(py: &mut Interpreter, x: ValueId, axes: &[usize], each: &str) -> Result<Moments> {
    let mean = stage(py, "mean", format!("Takes the mean of each {each}."), &[x], |t| {
        t[0].reduce(ReduceKind::Mean, axes, true)
    })?;
    let centred =
        stage(py, "centred", format!("Subtracts from each cell the mean of its {each}."), &[x, mean], |t| t[0] - t[1])?;
    let sentence = format!("Takes the mean square of each centred {each}, with no correction.");
    let variance = stage(py, "variance", sentence, &[centred], |t| t[0].square().reduce(ReduceKind::Mean, axes, true))?;
    Ok(Moments { mean, variance, centred })
}

fn normalised(py: &mut Interpreter, centred: ValueId, variance: ValueId, epsilon: f64) -> Result<ValueId> {
    let sentence = format!("Divides by √(variance + {epsilon:e}). The small number keeps a variance of 0 harmless.");
    stage(py, "normalised", sentence, &[centred, variance], |t| t[0] / (t[1] + epsilon).then(&f::SQRT))
}

/// An argument that must have the shape `own`, reshaped to `aligned` so that it broadcasts.
fn parameter(
    py: &mut Interpreter,
    args: &Arguments,
    name: &str,
    own: &[usize],
    aligned: &[usize],
) -> Result<Option<ValueId>> {
    let Some(value) = optional_tensor(py, args, name)? else { return Ok(None) };
    let (given, input) = (py.shape(value), args.array(py, 0)?);
    if given != own {
        let (wanted, found) = (shape_text(own), shape_text(&given));
        let message = format!(
            "The {name} has the shape {found}, but an input of the shape {} needs {wanted}.",
            shape_text(&input.shape())
        );
        let axis = Some(input.rank() - aligned.len());
        return Err(Error::clash(
            message,
            [("", &input.shape(), axis), (name, &given, (!given.is_empty()).then_some(0))],
        ));
    }
    if py.dtype(value) != input.dtype() && input.dtype().bytes() > 2 {
        raise!(
            RuntimeError,
            "The input is {}, but the {name} is {}. Convert one, as with .float().",
            input.dtype(),
            py.dtype(value)
        );
    }
    let value = widened(py, value)?;
    py.reshape(value, aligned).map(Some)
}

/// Applies `weight` and `bias`, and makes the result.
fn scaled_and_shifted(
    py: &mut Interpreter,
    args: &Arguments,
    mut x: ValueId,
    own: &[usize],
    aligned: &[usize],
) -> Result<Value> {
    if let Some(weight) = parameter(py, args, "weight", own, aligned)? {
        x = stage(py, "scaled", "Multiplies each feature by its learnt weight, γ.", &[x, weight], |t| t[0] * t[1])?;
    }
    if let Some(bias) = parameter(py, args, "bias", own, aligned)? {
        x = stage(py, "shifted", "Adds each feature's learnt bias, β.", &[x, bias], |t| t[0] + t[1])?;
    }
    let dtype = args.array(py, 0)?.dtype();
    py.cast(x, dtype).and_then(|value| tensor(py, value))
}

fn layer_norm(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = floats(py, args, 0).and_then(|x| widened(py, x))?;
    let (shape, features) = (py.shape(x), args.shape(py, 1)?);
    if features.is_empty() || !shape.ends_with(&features) {
        let message = format!(
            "{{first}} has the shape {}, which must end in the normalised shape, {}.",
            shape_text(&shape),
            shape_text(&features)
        );
        let back = shape.iter().rev().zip(features.iter().rev()).position(|(a, b)| a != b);
        let side = |sizes: &[usize]| back.map(|back| sizes.len() - 1 - back);
        return Err(Error::clash(
            message,
            [("", &shape, side(&shape)), ("normalized_shape", &features, side(&features))],
        ));
    }
    let axes: Vec<usize> = (shape.len() - features.len()..shape.len()).collect();
    let epsilon = if args["eps"].is_none() { py.dtype(x).epsilon() } else { args.float(py, "eps")? };
    let each = if shape.len() - features.len() > 1 { "token" } else { "example" };
    let value = if args.name == "rms_norm" {
        let square = stage(py, "mean square", format!("Takes the mean square of each {each}."), &[x], |t| {
            t[0].square().reduce(ReduceKind::Mean, &axes, true)
        })?;
        stage(py, "normalised", "Divides by the root of the mean square.", &[x, square], |t| {
            t[0] / (t[1] + epsilon).then(&f::SQRT)
        })?
    } else {
        let Moments { centred, variance, .. } = moments(py, x, &axes, each)?;
        normalised(py, centred, variance, epsilon)?
    };
    scaled_and_shifted(py, args, value, &features, &features)
}

/// The input, and the shape in which a vector lies along its channels.
fn with_channels(py: &mut Interpreter, args: &Arguments) -> Result<(ValueId, Vec<usize>)> {
    let x = floats(py, args, 0).and_then(|x| widened(py, x))?;
    let shape = py.shape(x);
    if shape.len() < 2 {
        raise!(
            ValueError,
            "{} needs an axis of examples and one of features, and the shape is {}.",
            args.name,
            shape_text(&shape)
        );
    }
    Ok((x, [vec![shape[1]], vec![1; shape.len() - 2]].concat()))
}

fn batch_norm(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, aligned) = with_channels(py, args)?;
    let (shape, channels, epsilon) = (py.shape(x), &aligned[..1], args.float(py, "eps")?);
    let running = [
        parameter(py, args, "running_mean", channels, &aligned)?,
        parameter(py, args, "running_var", channels, &aligned)?,
    ];
    let value = if args.flag(py, "training")? {
        let axes: Vec<usize> = (0..shape.len()).filter(|&axis| axis != 1).collect();
        let count: usize = axes.iter().map(|&axis| shape[axis]).product();
        if count == 1 {
            raise!(
                ValueError,
                "In training, batch norm needs more than one value for each feature, and the shape is {}.",
                shape_text(&shape)
            );
        }
        if running[0].is_some() {
            py.describe(
                "Gives each feature of {0} the mean 0 and the spread 1, across this batch. The running mean and variance \
                 take no part: they are only updated, for eval().",
            );
        }
        let moments = moments(py, x, &axes, "feature")?;
        untracked(py, |py| update_running(py, args, running, &moments, count))?;
        normalised(py, moments.centred, moments.variance, epsilon)?
    } else {
        let [Some(mean), Some(variance)] = running else {
            raise!(RuntimeError, "Outside training, batch_norm needs running_mean and running_var.")
        };
        py.describe("Normalises each feature of {0} by the mean and variance kept from training, not by this batch's.");
        let centred = stage(py, "centred", "Subtracts each feature's running mean.", &[x, mean], |t| t[0] - t[1])?;
        normalised(py, centred, variance, epsilon)?
    };
    scaled_and_shifted(py, args, value, channels, &aligned)
}

/// The running variance takes the batch's with Bessel's correction.
fn update_running(
    py: &mut Interpreter,
    args: &Arguments,
    running: [Option<ValueId>; 2],
    batch: &Moments,
    count: usize,
) -> Result<()> {
    let momentum = args.float(py, "momentum")?;
    let correction = count as f64 / (count as f64 - 1.0);
    let parts = [("running_mean", batch.mean, 1.0), ("running_var", batch.variance, correction)];
    for (old, (name, new, scale)) in running.into_iter().zip(parts) {
        let Some(old) = old else { continue };
        let target = args.array(py, name)?;
        let value = py.formula(&[old, new], |t| {
            (t[0] * (1.0 - momentum) + t[1] * (scale * momentum)).reshape(&target.shape()).cast(target.dtype())
        })?;
        py.stage(
            value,
            name,
            format!("Moves {name}, which is kept for evaluation, by the share {momentum} towards this batch's."),
        );
        py.write(&target, value)?;
    }
    Ok(())
}

/// `group_norm`, or `instance_norm`, which has a group for each channel.
fn group_norm(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, aligned) = with_channels(py, args)?;
    let shape = py.shape(x);
    let groups = if args.name == "group_norm" { args.size(py, "num_groups")? } else { shape[1] };
    if groups == 0 || !shape[1].is_multiple_of(groups) {
        raise!(RuntimeError, "{} channels cannot be split into {groups} equal groups.", shape[1]);
    }
    let grouped = py.reshape(x, &[shape[0], groups, shape::len(&shape[1..]) / groups])?;
    let Moments { centred, variance, .. } = moments(py, grouped, &[2], "group")?;
    let epsilon = args.float(py, "eps")?;
    let value = normalised(py, centred, variance, epsilon).and_then(|value| py.reshape(value, &shape))?;
    scaled_and_shifted(py, args, value, &aligned[..1], &aligned)
}

fn unit_vectors(py: &mut Interpreter, args: &Arguments, x: ValueId, order: f64) -> Result<(ValueId, Vec<usize>)> {
    let mut axes = args.axes(py, "dim", py.rank(x).max(1))?;
    axes.truncate(py.rank(x));
    let reduction = Reduction { library: PyTorch, value: x, axes, keep_dims: true };
    let (lengths, least) = (norm_of(py, &reduction, order)?, args.float(py, "eps")?);
    py.stage(lengths, "lengths", "Takes the length of each vector.");
    let units = stage(py, "unit vectors", "Divides each vector by its length.", &[x, lengths], |t| {
        t[0] / t[1].map(&AT_LEAST, &[t[1].number(least)])
    })?;
    Ok((units, reduction.axes))
}

fn normalize(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (input, x, order) = (args.array(py, 0)?, floats(py, args, 0)?, args.float(py, "p")?);
    let (units, _) = unit_vectors(py, args, x, order)?;
    py.result_like(PyTorch, units, &[&input])
}

fn cosine_similarity(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (first, second) = (args.tensor(py, 0)?, args.tensor(py, 1)?);
    let dtype = promote::common(PyTorch, py.dtype(first), py.dtype(second));
    if !dtype.is_float() {
        raise!(RuntimeError, "cosine_similarity needs floats, and these are {dtype}. Convert them with .float().");
    }
    // Floats are scaled in their own dtype, and meet only afterwards.
    let mut in_floats = |value| if py.dtype(value).is_float() { Ok(value) } else { py.cast(value, dtype) };
    let values = [in_floats(first)?, in_floats(second)?];
    let shape = broadcast_shapes(&[py.shape(values[0]), py.shape(values[1])])?;
    let mut units = |value| py.broadcast_to(value, &shape).and_then(|value| unit_vectors(py, args, value, 2.0));
    let ((first, axes), (second, _)) = (units(values[0])?, units(values[1])?);
    let value =
        py.formula(&[first, second], |t| (t[0].cast(dtype) * t[1].cast(dtype)).reduce(ReduceKind::Sum, &axes, false))?;
    tensor(py, value)
}
