//! Linear layers, embeddings, dropout, padding and resizing.

use stepfold_ops::primitive::{Border, functions as f};
use stepfold_tensor::{DType, Layout, Scalar, shape};
use stepfold_trace::ValueId;

use super::activation::in_place_if_asked;
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::{join, products, shape_text, views};
use crate::builtin::{Builtin, function};
use crate::error::{Error, Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::random::torch::{Distribution, layout_like};
use crate::torch::autograd::detached;
use crate::torch::{check_same_dtype, floats, optional_tensor, stage, tensor};
use crate::value::Value;

pub const DROPOUT: &str = "Sets each cell of {0} to 0 by the chance {p}, and scales up the rest to make up for it.";

pub static TABLE: &[Builtin] = &[
    function("linear(input, weight, bias=None)", "Each cell is a row of {0} times a row of {1}, added up.", linear),
    function(
        "embedding(input, weight, padding_idx=None, [max_norm=None], [norm_type=2.0], \
         [scale_grad_by_freq=False], [sparse=False])",
        "Looks up the row of {1} for each index in {0}.",
        embedding,
    ),
    function(
        "one_hot(tensor, num_classes=-1)",
        "Turns each index in {0} into a row of zeros with a 1 at that position.",
        one_hot,
    ),
    function("dropout(input, p=0.5, training=True, inplace=False)", DROPOUT, dropout),
    function(
        "dropout1d|dropout2d(input, p=0.5, training=True, inplace=False)",
        "Sets each channel of {0} to 0 by the chance {p}, and scales up the rest.",
        dropout,
    ),
    function(
        "pad(input, pad, mode='constant', value=None)",
        "Adds a border to {0}. The widths {pad} go in pairs, from the last axis back.",
        pad,
    ),
    function(
        "interpolate(input, size=None, scale_factor=None, mode='nearest', align_corners=None)",
        "Resizes the spatial axes of {0}, with the mode {mode}.",
        interpolate,
    ),
];

/// `x @ weight.T + bias`.
pub fn affine(py: &mut Interpreter, x: ValueId, weight: ValueId, bias: Option<ValueId>) -> Result<ValueId> {
    let (own, wanted) = (py.shape(x), py.shape(weight));
    if own.is_empty() || !matches!(wanted.len(), 1 | 2) {
        raise!(RuntimeError, "A linear layer needs an input with an axis, and a weight with one or two.");
    }
    let pair = (own.len() - 1, wanted.len() - 1);
    if own[pair.0] != wanted[pair.1] {
        let message = format!(
            "The layer takes {} features, but {{first}} has {} along its last axis. Its shape is {}, \
             and the weight's is {}.",
            wanted[pair.1],
            own[pair.0],
            shape_text(&own),
            shape_text(&wanted)
        );
        return Err(Error::clash(message, [("", &own, Some(pair.0)), ("the weight", &wanted, Some(pair.1))]));
    }
    if py.dtype(x) != py.dtype(weight) {
        let (own, wanted) = (py.dtype(x), py.dtype(weight));
        raise!(RuntimeError, "The input is {own}, but the layer's weight is {wanted}. Convert one, as with .float().");
    }
    let product = products::contract_axes(py, x, weight, &[pair])?;
    bias.map_or(Ok(product), |bias| py.map(&f::ADD, &[product, bias]))
}

fn linear(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, weight, bias) = (args.tensor(py, 0)?, args.tensor(py, 1)?, optional_tensor(py, args, 2)?);
    let mut value = affine(py, x, weight, None)?;
    if let Some(bias) = bias {
        check_same_dtype(py, args, x, bias)?;
        py.describe("Each cell is a row of {0} times a row of {1}, added up, plus its cell of {2}.");
        py.stage(value, "product", "Multiplies each row of the input by each row of the weight.");
        views::broadcast(&Layout::contiguous(&py.shape(bias)), &py.shape(value))?;
        value = stage(py, "with bias", "Adds the bias to each row.", &[value, bias], |t| t[0] + t[1])?;
    }
    tensor(py, value)
}

fn embedding(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (indices, table) = (args.tensor(py, 0)?, args.tensor(py, 1)?);
    let &[rows, _] = &py.shape(table)[..] else { raise!(RuntimeError, "The table of an embedding must be a matrix.") };
    if !matches!(py.dtype(indices), DType::Int64 | DType::Int32) {
        raise!(
            RuntimeError,
            "An embedding looks up integers, and these are {}. Convert them with .long().",
            py.dtype(indices)
        );
    }
    if let Some(index) = py.tensor(indices)?.iter().map(Scalar::as_int).find(|index| !(0..rows as i128).contains(index))
    {
        raise!(IndexError, "The index {index} is out of range: the embedding has {rows} rows, counted from 0.");
    }
    let mut value = py.take(table, 0, indices)?;
    let fixed = if args["padding_idx"].is_none() { value } else { detached(py, value)? };
    if fixed != value {
        let padding = args.int(py, "padding_idx")?.rem_euclid(rows.max(1) as i64);
        let column = [py.shape(indices), vec![1]].concat();
        value = py.formula(&[indices, fixed, value], |t| {
            t[0].reshape(&column).is(&f::EQUAL, padding as f64).select(t[1], t[2])
        })?;
    }
    tensor(py, value)
}

fn one_hot(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let indices = args.tensor(py, 0)?;
    if py.dtype(indices) != DType::Int64 {
        raise!(
            RuntimeError,
            "one_hot needs int64 indices, and these are {}. Convert them with .long().",
            py.dtype(indices)
        );
    }
    let numbers = py.tensor(indices)?;
    let classes = match (args.int(py, 1)?, numbers.iter().map(Scalar::as_int).max()) {
        (-1, Some(greatest)) => greatest + 1,
        (..=0, None) => raise!(RuntimeError, "With no indices, one_hot needs num_classes."),
        (classes, _) => classes.into(),
    };
    if let Some(index) = numbers.iter().map(Scalar::as_int).find(|index| !(0..classes).contains(index)) {
        raise!(RuntimeError, "The class {index} is out of range: there are {classes} classes, counted from 0.");
    }
    let classes = py
        .generate(DType::Int64, &shape::from_declared(DType::Int64, &[classes])?, |class| Scalar::Int(class as i128))?;
    let column = [py.shape(indices), vec![1]].concat();
    let value =
        py.formula(&[indices, classes], |t| t[0].reshape(&column).map(&f::EQUAL, &[t[1]]).cast(DType::Int64))?;
    tensor(py, value)
}

/// Dropout with a draw for each cell of `noise`, which broadcasts to the value.
pub fn dropped(py: &mut Interpreter, x: ValueId, chance: f64, noise: &Layout) -> Result<ValueId> {
    if chance == 0.0 {
        return Ok(x);
    }
    if chance == 1.0 {
        return py.formula(&[x], |t| t[0] * 0.0);
    }
    let kept = Distribution::Bernoulli(1.0 - chance).draw(py, &Value::None, py.dtype(x), noise)?;
    let sentence = format!("Draws 0 for a dropped cell, and 1 / (1 − {chance}) for one that is kept.");
    let mask = stage(py, "mask", sentence, &[kept], |t| t[0] / (1.0 - chance))?;
    stage(py, "dropped", "Multiplies by the mask.", &[x, mask], |t| t[0] * t[1])
}

pub fn dropout(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (input, chance) = (args.array(py, 0)?, args.float(py, "p")?);
    if !(0.0..=1.0).contains(&chance) {
        raise!(ValueError, "The chance of dropping a cell must lie between 0 and 1, and is {chance}.");
    }
    if chance == 0.0 || !args.flag(py, "training")? {
        py.describe("Leaves {0} as it is: dropout acts only in training, and with a chance above 0.");
        return Ok(input.into());
    }
    let channel_axes = if args.name == "dropout1d" && input.rank() == 2 { 1 } else { 2 };
    let channels = input.shape().into_iter().enumerate().map(|(axis, size)| if axis < channel_axes { size } else { 1 });
    let noise =
        if args.name == "dropout" { layout_like(&input) } else { Layout::contiguous(&channels.collect::<Vec<_>>()) };
    let x = floats(py, args, 0)?;
    let value = dropped(py, x, chance, &noise)?;
    py.result_like(PyTorch, value, &[&input]).and_then(|result| in_place_if_asked(py, args, result))
}

fn pad(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (input, numbers) = (args.array(py, 0)?, args.ints(py, 1)?);
    let (shape, padded_axes) = (input.shape(), numbers.len() / 2);
    if numbers.len() % 2 == 1 || padded_axes > shape.len() {
        raise!(RuntimeError, "pad takes two widths for each axis, but has {} for {} axes.", numbers.len(), shape.len());
    }
    let mut widths: Vec<(i64, i64)> = numbers.chunks(2).map(|pair| (pair[0], pair[1])).collect();
    widths.resize(shape.len(), (0, 0));
    widths.reverse();
    let mode = args.choice("mode", &["constant", "reflect", "replicate", "circular"])?;
    let (border, spare) = match mode {
        "constant" => (Border::Constant, None),
        "reflect" => (Border::Reflect, Some(1)),
        "replicate" => (Border::Edge, None),
        _ => (Border::Wrap, Some(0)),
    };
    if border != Border::Constant {
        if !(1..=3).contains(&padded_axes) || !(1..=2).contains(&(shape.len() - padded_axes)) || shape[1..].contains(&0)
        {
            raise!(
                RuntimeError,
                "The mode '{mode}' pads all but the first one or two axes, and this has {}.",
                shape_text(&shape)
            );
        }
        if numbers.iter().any(|&width| width < 0) {
            refuse!("stepfold cuts cells off with a negative width only in the mode 'constant'.");
        }
    }
    for (&(before, after), &size) in widths.iter().zip(&shape).skip(shape.len() - padded_axes) {
        let is_too_wide = spare.is_some_and(|spare| before.max(after) > size as i64 - spare);
        if is_too_wide || i128::from(before.min(0)) + i128::from(after.min(0)) + (size as i128) < 0 {
            raise!(RuntimeError, "The widths {before} and {after} do not suit an axis of {size} in the mode '{mode}'.");
        }
    }
    let x = py.read(&input)?;
    let fill = args["value"].given().unwrap_or(&Value::Int(0));
    let fill = (border == Border::Constant).then(|| py.tensor_from(PyTorch, fill, Some(input.dtype()))).transpose()?;
    join::pad(py, x, &widths, border, fill).and_then(|value| tensor(py, value))
}

/// For each spatial axis, its new size and how far apart the new cells lie among the old.
fn resized_axes(py: &mut Interpreter, args: &Arguments, sizes: &[usize]) -> Result<Vec<(usize, f64)>> {
    let (given, is_factor) = match (args["size"].given(), args["scale_factor"].given()) {
        (Some(size), None) => (size, false),
        (None, Some(factor)) => (factor, true),
        _ => raise!(ValueError, "interpolate needs either size or scale_factor."),
    };
    let given = given.as_sequence().unwrap_or_else(|| vec![given.clone(); sizes.len()]);
    if given.len() != sizes.len() {
        raise!(ValueError, "There are {} spatial axes, but {} new sizes.", sizes.len(), given.len());
    }
    let mut axis = |(given, &size): (&Value, &usize)| {
        let number = py.float(given)?;
        let new = if is_factor { size as f64 * number } else { number } as usize;
        if new == 0 || size == 0 {
            raise!(RuntimeError, "interpolate needs sizes above 0, before and after.");
        }
        Ok((new, if is_factor { 1.0 / number } else { size as f64 / number }))
    };
    given.iter().zip(sizes).map(&mut axis).collect()
}

fn interpolate(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut x = floats(py, args, 0)?;
    let shape = py.shape(x);
    let mode = args.choice("mode", &["nearest", "linear", "bilinear"])?;
    let ranks = match mode {
        "linear" => 3..=3,
        "bilinear" => 4..=4,
        _ => 3..=5,
    };
    if !ranks.contains(&shape.len()) || (mode == "nearest" && !args["align_corners"].is_none()) {
        raise!(ValueError, "The mode '{mode}' does not suit the shape {} and these arguments.", shape_text(&shape));
    }
    let aligns = args.flag(py, "align_corners")?;
    for (axis, (new, step)) in (2..).zip(resized_axes(py, args, &shape[2..])?) {
        let last = (shape[axis] - 1) as f64;
        let source = |at: usize| match mode {
            "nearest" => f64::from(at as f32 * step as f32).floor().min(last),
            _ if aligns => at as f64 * last / (new - 1).max(1) as f64,
            _ => ((at as f64 + 0.5) * step - 0.5).clamp(0.0, last),
        };
        let mut neighbours = |round: fn(f64) -> f64| {
            py.generate(DType::Int64, &[new], |at| Scalar::Float(round(source(at))))
                .and_then(|positions| py.take(x, axis, positions))
        };
        let below = neighbours(f64::floor)?;
        if mode == "nearest" {
            x = below;
            continue;
        }
        let above = neighbours(f64::ceil)?;
        let column = [vec![new], vec![1; shape.len() - axis - 1]].concat();
        let shares = py.generate(py.dtype(x), &column, |at| Scalar::Float(source(at).fract()))?;
        x = py.formula(&[below, above, shares], |t| t[0] * (1.0 - t[2]) + t[1] * t[2])?;
    }
    tensor(py, x)
}
