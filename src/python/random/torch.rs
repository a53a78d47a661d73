//! PyTorch's random tensors.

use stepfold_ops::primitive::functions as f;
use stepfold_tensor::{DType, Layout, Scalar, Tensor};
use stepfold_trace::ValueId;

use super::torch_stream::TorchStream;
use super::{count_draws, given_floats, given_positions};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::{Array, broadcast_shapes, shape_text, views};
use crate::builtin::{Builtin, Module, both, function, method};
use crate::class::NativeClass;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::{class, finish_new, untracked};
use crate::value::Value;

/// That of a new `torch.Generator`.
const USUAL_SEED: u64 = 67_280_421_310_721;
const UNIFORM: &str = "Draws numbers evenly from 0 up to 1.";
const NORMAL: &str = "Draws numbers from the bell curve with mean 0 and spread 1.";
const INTEGERS: &str = "Draws integers evenly. The upper end is left out.";

/// A function that makes a random tensor, with the keywords that all such functions take.
macro_rules! random {
    ($heading:literal, $sentence:expr, $lowering:expr) => {
        function(
            concat!($heading, ", generator=None, dtype=None, device=None, requires_grad=False)"),
            $sentence,
            $lowering,
        )
        .given()
    };
}

const MANUAL_SEED: Builtin = function("manual_seed(seed)", "", |py, args| {
    py.streams.torch = Some(TorchStream::new(seed_of(py, &args[0])?));
    Ok(Value::Instance(py.new_instance(&GENERATOR)))
});

pub static MODULE: Module =
    Module { name: "torch.random", library: PyTorch, tables: &[&[MANUAL_SEED]], classes: &[], modules: &[] };

pub static TABLE: &[Builtin] = &[
    MANUAL_SEED,
    function("initial_seed()", "", |py, _| with_stream(py, &Value::None, |stream| Value::Int(stream.seed().into()))),
    random!("rand(*size", UNIFORM, |py, args| sized(py, args, Distribution::Uniform(0.0, 1.0))),
    random!("randn(*size", NORMAL, |py, args| sized(py, args, Distribution::Normal(0.0, 1.0))),
    random!("rand_like(input, *", UNIFORM, |py, args| like(py, args, Distribution::Uniform(0.0, 1.0))),
    random!("randn_like(input, *", NORMAL, |py, args| like(py, args, Distribution::Normal(0.0, 1.0))),
    random!("randint(low=None, high=None, size=None, *", INTEGERS, integers),
    random!("randint_like(input, low=None, high=None, *", INTEGERS, |py, args| {
        let distribution = integer_range(py, &args["low"], &args["high"])?;
        like(py, args, distribution)
    }),
    random!("randperm(n, *", "Puts the integers below {n} in a random order.", |py, args| {
        let count = args.size(py, 0)?;
        let order = permutation(py, &args["generator"], count)?;
        let value = given_positions(py, &[order.len()], &order)?;
        let value = py.cast(value, args.dtype("dtype")?.unwrap_or(DType::Int64))?;
        py.result(PyTorch, value).and_then(|made| finish_new(py, args, made))
    }),
    random!(
        "normal(mean, std=1.0, size=None, *",
        "Draws numbers from the bell curve with mean {mean} and spread {std}.",
        normal
    ),
    both(
        "bernoulli(input, *, generator=None)",
        "Draws 1 with the chance in each cell of {0}, and otherwise 0.",
        bernoulli,
    )
    .given(),
    both(
        "multinomial(input, num_samples, replacement=False, *, generator=None)",
        "Draws {num_samples} of the positions in each row of {0}, with chances in proportion to its cells.",
        multinomial,
    ),
    method(
        "uniform_(self, from|a=0, to|b=1, *, generator=None)",
        "Fills {0} with numbers drawn evenly from {from} up to {to}.",
        |py, args| {
            let distribution = Distribution::Uniform(args.float(py, 1)?, args.float(py, 2)?);
            refill(py, args, distribution)
        },
    ),
    method(
        "normal_(self, mean=0, std=1, *, generator=None)",
        "Fills {0} from the bell curve with mean {mean} and spread {std}.",
        |py, args| {
            let distribution = Distribution::Normal(args.float(py, 1)?, args.float(py, 2)?);
            refill(py, args, distribution)
        },
    ),
    method(
        "bernoulli_(self, p=0.5, *, generator=None)",
        "Fills {0} with 1 by the chance {p}, and otherwise with 0.",
        |py, args| {
            let chance = args[1].as_number().map(Scalar::as_f64);
            let Some(chance) = chance else { crate::error::refuse!("For a tensor of chances, use torch.bernoulli.") };
            refill(py, args, Distribution::Bernoulli(chance))
        },
    ),
    method(
        "exponential_(self, lambd=1, *, generator=None)",
        "Fills {0} with waiting times at the rate {lambd}.",
        |py, args| {
            let distribution = Distribution::Exponential(args.float(py, 1)?);
            refill(py, args, distribution)
        },
    ),
];

/// One with no state stands for the default generator, which `manual_seed` gives.
pub static GENERATOR: NativeClass = class(
    "Generator",
    None,
    &[
        method("__init__(self, [device='cpu'])", "", |_, args| {
            args.instance()?.set_state(TorchStream::new(USUAL_SEED));
            Ok(Value::None)
        }),
        method("manual_seed(self, seed)", "", |py, args| {
            let seed = seed_of(py, &args[1])?;
            with_stream(py, &args[0], |stream| *stream = TorchStream::new(seed)).map(|()| args[0].clone())
        }),
        method("initial_seed(self)", "", |py, args| {
            with_stream(py, &args[0], |stream| Value::Int(stream.seed().into()))
        }),
    ],
);

#[derive(Clone, Copy)]
pub enum Distribution {
    Uniform(f64, f64),
    /// The mean and the standard deviation.
    Normal(f64, f64),
    Bernoulli(f64),
    Exponential(f64),
    /// From the first up to the second, which is left out.
    Integers(i64, i64),
}

fn seed_of(py: &mut Interpreter, seed: &Value) -> Result<u64> {
    Ok(py.number(seed)?.as_int() as u64)
}

fn with_stream<T>(py: &mut Interpreter, generator: &Value, draw: impl FnOnce(&mut TorchStream) -> T) -> Result<T> {
    let owner = generator.as_instance().filter(|owner| owner.class.derives_from(&GENERATOR));
    if owner.is_none() && !generator.is_none() {
        raise!(TypeError, "The generator must be a torch.Generator, and this is {}.", generator.described());
    }
    Ok(match owner.and_then(|owner| owner.state::<TorchStream>()) {
        Some(mut stream) => draw(&mut stream),
        None => draw(py.streams.torch.get_or_insert_with(|| TorchStream::new(0))),
    })
}

impl Distribution {
    fn check(self, dtype: DType) -> Result<()> {
        let (is_valid, rule) = match self {
            Distribution::Uniform(low, high) => {
                (low <= high && (high - low).is_finite(), "a finite range that runs upwards")
            }
            Distribution::Normal(_, spread) => (spread >= 0.0, "a std that is not negative"),
            Distribution::Bernoulli(chance) => ((0.0..=1.0).contains(&chance), "a chance between 0 and 1"),
            Distribution::Exponential(rate) => (rate > 0.0, "a rate above 0"),
            Distribution::Integers(low, high) => {
                let fits = dtype
                    .integer_range()
                    .is_none_or(|(least, most)| least <= low.into() && i128::from(high) <= most + 1);
                (low < high && fits, "low below high, and a dtype that holds them")
            }
        };
        if !is_valid {
            raise!(RuntimeError, "These draws need {rule}.");
        }
        if !dtype.is_float() && !matches!(self, Distribution::Bernoulli(_) | Distribution::Integers(..)) {
            raise!(RuntimeError, "These draws are floats, so they cannot fill a tensor of {dtype}.");
        }
        Ok(())
    }

    /// Draws for a tensor with this layout, which PyTorch fills in the order of its storage.
    pub fn draw(self, py: &mut Interpreter, generator: &Value, dtype: DType, layout: &Layout) -> Result<ValueId> {
        self.check(dtype)?;
        let order = views::axis_order(layout).unwrap_or_else(|| (0..layout.shape.len()).collect());
        let shape = layout.select(&order).shape;
        let count = count_draws(py, dtype, &shape)?;
        let draws = with_stream(py, generator, |stream| {
            let is_normal = matches!(self, Distribution::Normal(..));
            let normals =
                if is_normal { stream.normals(dtype, count, views::is_row_major(layout)) } else { Vec::new() };
            Tensor::from_fn(dtype, &shape, |cell| match self {
                Distribution::Uniform(low, high) => Scalar::Float(stream.uniform(dtype, low, high)),
                Distribution::Normal(mean, spread) => Scalar::Float(normals[cell] * spread + mean),
                Distribution::Bernoulli(chance) => Scalar::Bool(stream.unit(DType::Float64) < chance),
                Distribution::Exponential(rate) => Scalar::Float(stream.exponential() / rate),
                Distribution::Integers(low, high) => {
                    Scalar::Int(i128::from(low) + i128::from(stream.below(high.abs_diff(low))))
                }
            })
        })??;
        py.given(draws.transpose(&views::inverse(&order)))
    }
}

pub fn permutation(py: &mut Interpreter, generator: &Value, count: usize) -> Result<Vec<usize>> {
    count_draws(py, DType::Int64, &[count])?;
    with_stream(py, generator, |stream| stream.permutation(count))
}

/// The order in which one pass of a `DataLoader` visits its examples. Each pass draws a seed for its workers, and then
/// one for its shuffle.
pub fn loader_order(py: &mut Interpreter, count: usize, shuffles: bool) -> Result<Vec<usize>> {
    count_draws(py, DType::Int64, &[count])?;
    with_stream(py, &Value::None, |stream| {
        stream.below(1 << 63);
        if shuffles { TorchStream::new(stream.below(1 << 63)).permutation(count) } else { (0..count).collect() }
    })
}

/// The layout of a new tensor that is like another: the same order of axes, with no gaps.
pub fn layout_like(model: &Array) -> Layout {
    let own = model.layout();
    match views::axis_order(&own) {
        Some(order) => Layout::contiguous(&own.select(&order).shape).select(&views::inverse(&order)),
        None => Layout::contiguous(&own.shape),
    }
}

fn sized(py: &mut Interpreter, args: &Arguments, distribution: Distribution) -> Result<Value> {
    let usual = if let Distribution::Integers(..) = distribution { DType::Int64 } else { DType::Float32 };
    let layout = Layout::contiguous(&args.shape(py, "size")?);
    let value = distribution.draw(py, &args["generator"], args.dtype("dtype")?.unwrap_or(usual), &layout)?;
    py.result(PyTorch, value).and_then(|made| finish_new(py, args, made))
}

fn like(py: &mut Interpreter, args: &Arguments, distribution: Distribution) -> Result<Value> {
    let model = args.array(py, 0)?;
    let value = distribution.draw(
        py,
        &args["generator"],
        args.dtype("dtype")?.unwrap_or(model.dtype()),
        &layout_like(&model),
    )?;
    py.result_like(PyTorch, value, &[&model]).and_then(|made| finish_new(py, args, made))
}

/// Fills the first argument in place.
pub fn refill(py: &mut Interpreter, args: &Arguments, distribution: Distribution) -> Result<Value> {
    let target = args.array(py, 0)?;
    let value = distribution.draw(py, &args["generator"], target.dtype(), &target.layout())?;
    py.write(&target, value).map(|()| target.into())
}

/// A lone end is the upper one.
fn integer_range(py: &mut Interpreter, low: &Value, high: &Value) -> Result<Distribution> {
    Ok(match (low.given(), high.given()) {
        (Some(low), Some(high)) => Distribution::Integers(py.int(low)?, py.int(high)?),
        (low, high) => Distribution::Integers(0, py.int(low.or(high).unwrap_or(&Value::None))?),
    })
}

fn integers(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut args = args.clone();
    if args["size"].is_none() {
        args.set("size", args["high"].clone());
        args.set("high", Value::None);
    }
    if !args["size"].is_sequence() {
        raise!(TypeError, "randint needs a size in brackets, as in randint(0, 10, (3,)).");
    }
    let distribution = integer_range(py, &args["low"], &args["high"])?;
    sized(py, &args, distribution)
}

fn normal(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let Some(dtype) = args["mean"].as_array().or(args["std"].as_array()).map(Array::dtype) else {
        let distribution = Distribution::Normal(args.float(py, "mean")?, args.float(py, "std")?);
        return sized(py, args, distribution);
    };
    untracked(py, |py| {
        let (mean, spread) =
            (py.tensor_from(PyTorch, &args["mean"], Some(dtype))?, py.tensor_from(PyTorch, &args["std"], Some(dtype))?);
        py.tensor(spread)?.iter().try_for_each(|spread| Distribution::Normal(0.0, spread.as_f64()).check(dtype))?;
        let layout = Layout::contiguous(&broadcast_shapes(&[py.shape(mean), py.shape(spread)])?);
        let draws = Distribution::Normal(0.0, 1.0).draw(py, &args["generator"], dtype, &layout)?;
        let value = py.formula(&[draws, spread, mean], |t| t[0] * t[1] + t[2])?;
        py.result(PyTorch, value)
    })
}

fn bernoulli(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let chances = args.tensor(py, 0)?;
    let (dtype, shape) = (py.dtype(chances), py.shape(chances));
    py.tensor(chances)?.iter().try_for_each(|chance| Distribution::Bernoulli(chance.as_f64()).check(dtype))?;
    let count = count_draws(py, dtype, &shape)?;
    let draws: Vec<f64> =
        with_stream(py, &args["generator"], |stream| (0..count).map(|_| stream.unit(dtype)).collect())?;
    let draws = given_floats(py, DType::Float64, &shape, &draws)?;
    let value = py.formula(&[draws, chances], |t| t[0].map(&f::LESS, &[t[1].cast(DType::Float64)]).cast(dtype))?;
    py.result(PyTorch, value)
}

fn multinomial(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (weights, count, replaces) = (args.array(py, 0)?, args.size(py, 1)?, args.flag(py, 2)?);
    let (dtype, mut shape) = (weights.dtype(), weights.shape());
    let (&[width] | &[_, width], true) = (&shape[..], dtype.is_float()) else {
        raise!(
            RuntimeError,
            "multinomial needs a vector or a matrix of floats, and this is {dtype} of the shape {}.",
            shape_text(&shape)
        )
    };
    if count == 0 || width == 0 || (count > width && !replaces) {
        raise!(RuntimeError, "{count} different positions cannot be drawn from {width}.");
    }
    let cells: Vec<f64> = py.cells(&weights)?.iter().map(Scalar::as_f64).collect();
    let is_valid =
        |row: &[f64]| row.iter().all(|cell| cell.is_finite() && *cell >= 0.0) && row.iter().any(|cell| *cell > 0.0);
    if !cells.chunks(width).all(is_valid) {
        raise!(
            RuntimeError,
            "Each row needs finite weights, none negative and not all 0. For logits, take a softmax first."
        );
    }
    shape.pop();
    shape.push(count);
    count_draws(py, DType::Int64, &shape).and(count_draws(py, dtype, &[cells.len(), 4]))?;
    let positions: Vec<usize> = with_stream(py, &args["generator"], |stream| {
        cells.chunks(width).flat_map(|row| stream.multinomial(dtype, row, count, replaces)).collect()
    })?;
    given_positions(py, &shape, &positions).and_then(|value| py.result(PyTorch, value))
}
