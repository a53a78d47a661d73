//! Losses. Each works out a loss for every cell or example, and then takes the mean or the sum.

use stepfold_ops::primitive::{Function, ReduceKind, functions as f};
use stepfold_tensor::DType;
use stepfold_tensor::Scalar::{self, Float};
use stepfold_trace::ValueId;

use super::activation::{LOG_SIGMOID, plain_log_softmax};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::pointwise::Operands;
use crate::array::promote::{self, Strength};
use crate::array::{Array, shape_text};
use crate::builtin::{Builtin, function};
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::{check_same_dtype, floats, optional_tensor, stage, tensor, widened};
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    function(
        "cross_entropy(input, target, weight=None, [size_average=None], ignore_index=-100, [reduce=None], \
         reduction='mean', label_smoothing=0.0)",
        "Turns the logits {0} into probabilities, and takes −log of the one that {1} names.",
        classification,
    ),
    function(
        "nll_loss(input, target, weight=None, [size_average=None], ignore_index=-100, [reduce=None], reduction='mean')",
        "Picks the log-probability in {0} that {1} names, and flips its sign.",
        classification,
    ),
    function(
        "mse_loss(input, target, [size_average=None], [reduce=None], reduction='mean')",
        "Measures how far {0} is from {1}, by the squared differences.",
        |py, args| regression(py, args, &f::SQUARE, None, "Squares each difference."),
    ),
    function(
        "l1_loss(input, target, [size_average=None], [reduce=None], reduction='mean')",
        "Measures how far {0} is from {1}, by the sizes of the differences.",
        |py, args| regression(py, args, &f::ABS, None, "Drops the sign of each difference."),
    ),
    function(
        "smooth_l1_loss(input, target, [size_average=None], [reduce=None], reduction='mean', beta=1.0)",
        "Measures how far {0} is from {1}: by squares for small differences, and by sizes for large ones.",
        |py, args| regression(py, args, &SMOOTH_L1, Some("beta"), BENDS),
    ),
    function(
        "huber_loss(input, target, reduction='mean', delta=1.0)",
        "Measures how far {0} is from {1}: by squares for small differences, and by sizes for large ones.",
        |py, args| regression(py, args, &HUBER, Some("delta"), BENDS),
    ),
    function(
        "binary_cross_entropy(input, target, weight=None, [size_average=None], [reduce=None], reduction='mean')",
        "Takes −log of the probability that {0} gives to each answer in {1}.",
        binary,
    ),
    function(
        "binary_cross_entropy_with_logits(input, target, weight=None, [size_average=None], [reduce=None], \
         reduction='mean', pos_weight=None)",
        "Takes −log of the probability that the sigmoid of {0} gives to each answer in {1}.",
        binary,
    ),
    function(
        "kl_div(input, target, [size_average=None], [reduce=None], reduction='mean', log_target=False)",
        "Measures how far the log-probabilities {0} are from the distribution {1}.",
        divergence,
    ),
];

const BENDS: &str = "Takes half the square of a small difference, and grows in a straight line past that.";
/// Keeps the slope of the binary cross-entropy finite at 0 and at 1.
const LEAST_DENOMINATOR: f64 = 1e-12;

static HUBER: Function = Function::new("huber", "huber({x}, {y})", |p| Float(huber(p.x.as_f64(), p.y.as_f64())))
    .derivative(|g| g.chain(g.x().map(&f::CLIP, &[-g.y(), g.y()])));

static SMOOTH_L1: Function = Function::new("smooth_l1", "smooth_l1({x}, {y})", |p| {
    let (difference, beta) = (p.x.as_f64(), p.y.as_f64());
    Float(if beta == 0.0 { difference.abs() } else { huber(difference, beta) / beta })
})
.derivative(|g| g.chain(g.x().then(&f::ABS).map(&f::LESS, &[g.y()]).select(g.x() / g.y(), g.x().then(&f::SIGN))));

/// Of a probability and its target. Each logarithm stops at −100.
static BINARY_ENTROPY: Function =
    Function::new("binary_cross_entropy", "−({y} × log({x}) + (1 − {y}) × log(1 − {x}))", |p| {
        let (chance, target) = (p.x.as_f64(), p.y.as_f64());
        Float((target - 1.0) * libm::log1p(-chance).max(-100.0) - target * libm::log(chance).max(-100.0))
    })
    .derivative(|g| {
        let (chance, target) = (g.x(), g.y());
        match g.wrt {
            0 => g.chain(
                (chance - target) / (chance * (1.0 - chance)).map(&f::MAXIMUM, &[chance.number(LEAST_DENOMINATOR)]),
            ),
            _ => g.chain(((1.0 - chance) / chance).then(&f::LOG)),
        }
    });

fn huber(difference: f64, delta: f64) -> f64 {
    if difference.abs() < delta { 0.5 * difference * difference } else { delta * (difference.abs() - 0.5 * delta) }
}

/// `count` is what a mean divides by, if that is not the number of losses.
fn reduced(
    py: &mut Interpreter,
    args: &Arguments,
    losses: ValueId,
    count: Option<ValueId>,
    dtype: DType,
) -> Result<Value> {
    let axes: Vec<usize> = (0..py.rank(losses)).collect();
    let known: &[&str] =
        if args.name == "kl_div" { &["mean", "sum", "none", "batchmean"] } else { &["mean", "sum", "none"] };
    let value = match (args.choice("reduction", known)?, count) {
        ("none", _) => losses,
        ("sum", _) => {
            stage(py, "sum", "Adds up the losses.", &[losses], |t| t[0].reduce(ReduceKind::Sum, &axes, false))?
        }
        (_, Some(count)) => stage(
            py,
            "mean",
            "Adds up the losses, and divides by the weight of those that count.",
            &[losses, count],
            |t| t[0].reduce(ReduceKind::Sum, &axes, false) / t[1],
        )?,
        _ => stage(py, "mean", "Takes the mean of the losses.", &[losses], |t| {
            t[0].reduce(ReduceKind::Mean, &axes, false)
        })?,
    };
    py.cast(value, dtype).and_then(|value| tensor(py, value))
}

/// The input and the target, in the float in which they meet, and that dtype.
fn promoted(py: &mut Interpreter, args: &Arguments) -> Result<(Vec<ValueId>, DType)> {
    let arrays = [args.array(py, 0)?, args.array(py, 1)?];
    let pair = arrays.clone().map(Value::from);
    let mut operands = Operands::new(py, PyTorch, &[&pair[0], &pair[1]])?;
    let is_refused = |array: &Array| match args.name {
        "kl_div" => !array.dtype().is_float(),
        name => name == "l1_loss" && array.dtype() == DType::Bool,
    };
    if let Some(array) = arrays.iter().find(|array| is_refused(array)) {
        raise!(RuntimeError, "{} does not take {}. Convert that with .float().", args.name, array.dtype());
    }
    // All but kl_div broadcast first, so a scalar's dtype counts as much as any other.
    if args.name != "kl_div" {
        let dtypes = arrays.map(|array| (array.dtype(), Strength::Full));
        operands.dtype = promote::result_type(PyTorch, &dtypes);
    }
    if !operands.dtype.is_float() {
        raise!(
            RuntimeError,
            "{} needs floats, and these are {}. Convert them with .float().",
            args.name,
            operands.dtype
        );
    }
    let values = operands.read(py, operands.dtype)?;
    crate::array::broadcast_shapes(&[py.shape(values[0]), py.shape(values[1])])?;
    Ok((values, operands.dtype))
}

fn regression(
    py: &mut Interpreter,
    args: &Arguments,
    penalty: &'static Function,
    setting: Option<&str>,
    sentence: &'static str,
) -> Result<Value> {
    let (pair, mut dtype) = promoted(py, args)?;
    if args.name == "huber_loss" {
        dtype = floats(py, args, 0).map(|input| py.dtype(input))?;
    }
    if py.shape(pair[0]) != py.shape(pair[1]) {
        py.describe(
            "{0} and {1} differ in shape, so they are broadcast, and cells are compared that may not belong together. \
             If that is not meant, give them one shape, as with squeeze(-1).",
        );
    }
    let differences = stage(py, "differences", "Subtracts the target from the input.", &pair, |t| t[0] - t[1])?;
    let setting = setting.map(|name| args.float(py, name)).transpose()?;
    let losses = stage(py, "losses", sentence, &[differences], |t| {
        t[0].map(penalty, &Vec::from_iter(setting.map(|it| t[0].number(it))))
    })?;
    reduced(py, args, losses, None, dtype)
}

fn divergence(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let ((pair, dtype), is_log) = (promoted(py, args)?, args.flag(py, "log_target")?);
    let losses = stage(py, "terms", "Takes target × (log(target) − input) in each cell.", &pair, |t| match is_log {
        true => t[1].then(&f::EXP) * (t[1] - t[0]),
        false => (t[1] * t[1].then(&f::LOG)).only_where(t[1].is(&f::NOT_EQUAL, 0.0)) - t[1] * t[0],
    })?;
    let batch = py.shape(pair[0]).first().map_or(1.0, |&size| size as f64);
    let count = (args["reduction"].as_str() == Some("batchmean")).then(|| py.number_like(losses, batch));
    reduced(py, args, losses, count, dtype)
}

fn binary(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, target) = (floats(py, args, 0)?, floats(py, args, 1)?);
    let (own, wanted) = (py.shape(x), py.shape(target));
    if own != wanted {
        let message = format!(
            "{{first}} has the shape {} and {{second}} has {}, but this loss needs one shape.",
            shape_text(&own),
            shape_text(&wanted)
        );
        return Err(Error::clash(message, [("", &own, None), ("", &wanted, None)]));
    }
    let dtype = py.dtype(target);
    let mut weights = |name| {
        optional_tensor(py, args, name)?
            .map(|it| py.cast(it, dtype).and_then(|it| py.broadcast_to(it, &own)))
            .transpose()
    };
    let (weight, positive_weight) = (weights("weight")?, weights("pos_weight")?);
    let mut losses = if args.name == "binary_cross_entropy" {
        check_same_dtype(py, args, x, target)?;
        for (value, hint) in [(x, " For logits, use binary_cross_entropy_with_logits."), (target, "")] {
            if let Some(odd) = py.tensor(value)?.iter().find(|cell| !(0.0..=1.0).contains(&cell.as_f64())) {
                raise!(RuntimeError, "Probabilities lie between 0 and 1, and here is {}.{hint}", odd.show(dtype));
            }
        }
        stage(
            py,
            "losses",
            "Takes −log(p) where the answer is 1, and −log(1 − p) where it is 0.",
            &[x, target],
            |t| t[0].map(&BINARY_ENTROPY, &[t[1]]),
        )?
    } else {
        let x = py.cast(x, dtype)?;
        let logs = stage(
            py,
            "log p",
            "Takes log(sigmoid) of each logit in one step, so that nothing overflows.",
            &[x],
            |t| t[0].then(&LOG_SIGMOID),
        )?;
        let sentence =
            "Takes −log(p) where the answer is 1, and −log(1 − p), which is the logit − log(p), where it is 0.";
        stage(py, "losses", sentence, &[&[x, target, logs], positive_weight.as_slice()].concat(), |t| {
            (1.0 - t[1]) * t[0] - t.get(3).map_or(t[2], |&weight| t[2] * ((weight - 1.0) * t[1] + 1.0))
        })?
    };
    if let Some(weight) = weight {
        losses = stage(py, "weighted", "Multiplies each loss by its weight.", &[losses, weight], |t| t[0] * t[1])?;
    }
    reduced(py, args, losses, None, dtype)
}

/// Log-probabilities, with the classes along one axis.
struct Scores {
    logs: ValueId,
    axis: usize,
    classes: usize,
    /// One for each class.
    weights: Option<ValueId>,
    smoothing: f64,
}

impl Scores {
    /// The log-probabilities, each times its class's weight.
    fn weighted(&self, py: &mut Interpreter) -> Result<ValueId> {
        let column = [vec![self.classes], vec![1; py.rank(self.logs) - self.axis - 1]].concat();
        self.weights
            .map_or(Ok(self.logs), |weights| py.formula(&[self.logs, weights], |t| t[0] * t[1].reshape(&column)))
    }
}

/// `cross_entropy` or `nll_loss`.
fn classification(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, target) = (floats(py, args, 0)?, args.tensor(py, 1)?);
    let (shape, dtype) = (py.shape(x), py.dtype(x));
    let axis = usize::from(shape.len() > 1);
    let Some(&classes) = shape.get(axis) else {
        raise!(ValueError, "{} needs an axis of classes, and this is a single number.", args.name)
    };
    let mut weights = optional_tensor(py, args, "weight")?;
    if let Some(given) = weights {
        check_same_dtype(py, args, x, given)?;
        if py.shape(given) != [classes] {
            raise!(
                RuntimeError,
                "There are {classes} classes, but the weight has the shape {}.",
                shape_text(&py.shape(given))
            );
        }
        weights = Some(widened(py, given)?);
    }
    let mut logs = widened(py, x)?;
    let takes_logits = args.name == "cross_entropy";
    if takes_logits {
        logs = plain_log_softmax(py, logs, axis)?;
        py.stage(
            logs,
            "log-probabilities",
            "Takes log_softmax over the classes: the logarithm of each one's probability.",
        );
    }
    let smoothing = if takes_logits { args.float(py, "label_smoothing")? } else { 0.0 };
    if !(0.0..=1.0).contains(&smoothing) {
        raise!(RuntimeError, "label_smoothing must lie between 0 and 1, and is {smoothing}.");
    }
    let scores = Scores { logs, axis, classes, weights, smoothing };
    let (losses, count) = if takes_logits && py.shape(target) == shape {
        (of_probabilities(py, args, &scores, target)?, None)
    } else {
        of_classes(py, args, &scores, target)?
    };
    reduced(py, args, losses, count, dtype)
}

fn of_probabilities(py: &mut Interpreter, args: &Arguments, scores: &Scores, target: ValueId) -> Result<ValueId> {
    if !py.dtype(target).is_float() || args.int(py, "ignore_index")? >= 0 {
        raise!(
            RuntimeError,
            "A target with the input's shape holds probabilities, so it must be floats, with no ignore_index."
        );
    }
    py.describe("Turns the logits {0} into probabilities, and weighs −log of each by {1}.");
    let (logs, smoothing) = (scores.weighted(py)?, scores.smoothing);
    stage(
        py,
        "losses",
        "Weighs each −log-probability by its target, and adds up over the classes.",
        &[logs, target],
        |t| {
            let target = t[1].cast(t[0].dtype());
            let target =
                if smoothing > 0.0 { target * (1.0 - smoothing) + smoothing / scores.classes as f64 } else { target };
            -(t[0] * target).reduce(ReduceKind::Sum, &[scores.axis], false)
        },
    )
}

/// Raises unless the target names a class for each example, and says whether any is ignored.
fn check_classes(py: &mut Interpreter, scores: &Scores, target: ValueId, ignored: i128) -> Result<bool> {
    let (own, given) = (py.shape(scores.logs), py.shape(target));
    let mut wanted = own.clone();
    wanted.remove(scores.axis);
    if given != wanted {
        let message = format!(
            "The input has the shape {}, with its classes along dim {}. So the target needs the shape {}, \
             but it has {}.",
            shape_text(&own),
            scores.axis,
            shape_text(&wanted),
            shape_text(&given)
        );
        let axis = wanted.iter().zip(&given).position(|(a, b)| a != b);
        return Err(Error::clash(message, [("one for each example", &wanted, axis), ("the target", &given, axis)]));
    }
    if !matches!(py.dtype(target), DType::Int64 | DType::UInt8) {
        raise!(
            RuntimeError,
            "The target must hold int64 classes, and is {}. Convert it with .long().",
            py.dtype(target)
        );
    }
    let classes = py.tensor(target)?;
    let is_odd = |class: &i128| *class != ignored && !(0..scores.classes as i128).contains(class);
    if let Some(class) = classes.iter().map(Scalar::as_int).find(is_odd) {
        raise!(IndexError, "The target {class} is out of range: there are {} classes, counted from 0.", scores.classes);
    }
    Ok(classes.iter().any(|class| class.as_int() == ignored))
}

/// The losses, and the weight of those that count unless that is their number.
fn of_classes(
    py: &mut Interpreter,
    args: &Arguments,
    scores: &Scores,
    target: ValueId,
) -> Result<(ValueId, Option<ValueId>)> {
    let ignored = args.int(py, "ignore_index")?;
    let has_ignored = check_classes(py, scores, target, ignored.into())?;
    let (shape, dtype, axis) = (py.shape(target), py.dtype(scores.logs), scores.axis);
    let counts = py.formula(&[target], |t| t[0].cast(DType::Int64).is(&f::NOT_EQUAL, ignored as f64))?;
    let only_counted = |py: &mut Interpreter, value| {
        if has_ignored { py.formula(&[value, counts], |t| t[0].only_where(t[1])) } else { Ok(value) }
    };
    let classes = only_counted(py, target)?;
    let mut column = shape.clone();
    column.insert(axis, 1);
    let positions = py.reshape(classes, &column)?;
    let weighted = scores.weighted(py)?;
    let picked = py.take_along(weighted, axis, positions)?;
    let picked = py.reshape(picked, &shape)?;
    py.stage(picked, "picked", "Picks the log-probability of each example's true class.");
    let mut losses =
        stage(py, "losses", "Flips the sign, so that a likelier true class gives a smaller loss.", &[picked], |t| {
            -t[0]
        })?;
    if scores.smoothing > 0.0 {
        let (smoothing, share) = (scores.smoothing, scores.smoothing / scores.classes as f64);
        losses = stage(
            py,
            "smoothed",
            "Gives a part of each target to all the classes evenly.",
            &[losses, weighted],
            |t| t[0] * (1.0 - smoothing) - t[1].reduce(ReduceKind::Sum, &[axis], false) * share,
        )?;
    }
    let weights = match scores.weights {
        Some(weights) => py.take(weights, 0, classes).and_then(|weights| only_counted(py, weights))?,
        None if has_ignored => py.cast(counts, dtype)?,
        None => return Ok((losses, None)),
    };
    let count = py.reduce(ReduceKind::Sum, weights, &(0..shape.len()).collect::<Vec<_>>(), false)?;
    Ok((only_counted(py, losses)?, Some(count)))
}
