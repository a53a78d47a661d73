//! `np.random`. Its functions are also the methods of a `RandomState`, and with other names those of a `Generator`.

use stepfold_tensor::{DType, Scalar, Tensor};
use stepfold_trace::ValueId;

use super::numpy_stream::{Leftover, NumpyStream};
use super::{count_draws, given_floats, given_positions};
use crate::Library::NumPy;
use crate::arguments::Arguments;
use crate::array::broadcast_shapes;
use crate::builtin::{Builtin, Module, function, method};
use crate::class::NativeClass;
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

const UNIFORM: &str = "Draws numbers evenly from 0 up to 1.";
const NORMAL: &str = "Draws numbers from the bell curve with mean 0 and spread 1.";

/// The draws that both kinds of stream have, and then `$own`. `$self` is the first parameter of a method.
macro_rules! draws {
    ($form:ident, $self:literal, $($own:expr,)*) => {
        &[
            $form(concat!("uniform(", $self, "low=0.0, high=1.0, size=None)"),
                "Draws numbers evenly from {low} up to {high}.", |py, args| {
                shaped(py, args, ["low", "high"], |stream, [low, high]| low + (high - low) * stream.unit())
            })
            .given(),
            $form(concat!("normal(", $self, "loc=0.0, scale=1.0, size=None)"),
                "Draws numbers from the bell curve with mean {loc} and spread {scale}.", |py, args| {
                check_all(py, args, "scale", |scale| scale >= 0.0, "cannot be negative")?;
                shaped(py, args, ["loc", "scale"], |stream, [mean, spread]| mean + spread * stream.normal())
            })
            .given(),
            $form(concat!("binomial(", $self, "n, p, size=None)"),
                "Counts the successes in {n} random tries, each with the chance {p}.", binomial).given(),
            $form(concat!("permutation(", $self, "x)"), "Puts {x} in a random order.", permutation),
            $form(concat!("shuffle(", $self, "x)"), "Shuffles {x} in place, along its first axis.", shuffle),
            $form(concat!("choice(", $self, "a, size=None, replace=True, p=None)"),
                "Picks from {a} at random.", choice),
            $($own,)*
        ]
    };
}

macro_rules! legacy_draws {
    ($form:ident, $self:literal, $($own:expr,)*) => {
        draws!(
            $form,
            $self,
            $form(concat!("seed(", $self, "seed=None)"), "", seed),
            $form(concat!("rand(", $self, "*sizes)"), UNIFORM, |py, args| unit(py, &with_size(args)?)).given(),
            $form(concat!("randn(", $self, "*sizes)"),
                NORMAL, |py, args| standard_normal(py, &with_size(args)?)).given(),
            $form(concat!("random|random_sample(", $self, "size=None)"), UNIFORM, unit).given(),
            $form(concat!("standard_normal(", $self, "size=None)"), NORMAL, standard_normal).given(),
            $form(concat!("randint(", $self, "low, high=None, size=None, dtype=None)"),
                "Draws integers evenly. The upper end is left out.", integers).given(),
            $form(concat!("exponential(", $self, "scale=1.0, size=None)"),
                "Draws waiting times whose mean is {scale}.", |py, args| {
                check_all(py, args, "scale", |scale| scale >= 0.0, "cannot be negative")?;
                shaped(py, args, ["scale"], |stream, [scale]| scale * -libm::log(1.0 - stream.unit()))
            })
            .given(),
            $($own,)*
        )
    };
}

pub static NUMPY_RANDOM: Module = Module {
    name: "numpy.random",
    library: NumPy,
    tables: &[legacy_draws!(function, "", function("default_rng(seed=None)", "", default_rng),)],
    classes: &[&RANDOM_STATE],
    modules: &[],
};

static RANDOM_STATE: NativeClass = NativeClass {
    name: "RandomState",
    base: None,
    library: NumPy,
    members: legacy_draws!(method, "self, ", method("__init__(self, seed=None)", "", seed),),
};

const GENERATOR_MEMBERS: &[Builtin] = draws!(
    method,
    "self, ",
    method("random(self, size=None, dtype=None)", UNIFORM, unit).given(),
    method("standard_normal(self, size=None, dtype=None)", NORMAL, standard_normal).given(),
    method("integers(self, low, high=None, size=None, dtype=None, endpoint=False)", "Draws integers evenly.", integers)
        .given(),
);

static GENERATOR: NativeClass =
    NativeClass { name: "Generator", base: None, library: NumPy, members: GENERATOR_MEMBERS };

fn with_stream<T>(py: &mut Interpreter, args: &Arguments, draw: impl FnOnce(&mut NumpyStream) -> T) -> Result<T> {
    let Some(owner) = args["self"].as_instance() else {
        return Ok(draw(py.streams.numpy.get_or_insert_with(|| NumpyStream::random_state(0))));
    };
    let Some(mut stream) = owner.state::<NumpyStream>() else {
        refuse!("stepfold cannot draw from a copy of a generator.")
    };
    Ok(draw(&mut stream))
}

fn seed_of(py: &mut Interpreter, args: &Arguments) -> Result<u128> {
    let seed = match &args["seed"] {
        Value::None => {
            py.streams.unseeded += 1;
            return Ok(py.streams.unseeded.into());
        }
        Value::Int(seed) => *seed,
        _ => args.int(py, "seed")?.into(),
    };
    u128::try_from(seed).or_else(|_| raise!(ValueError, "A seed cannot be negative, and this is {seed}."))
}

fn seed(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let Ok(seed) = u32::try_from(seed_of(py, args)?) else { raise!(ValueError, "This seed must be below 2³².") };
    match args["self"].as_instance() {
        Some(owner) => owner.set_state(NumpyStream::random_state(seed)),
        None => py.streams.numpy = Some(NumpyStream::random_state(seed)),
    }
    Ok(Value::None)
}

fn default_rng(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    if args[0].as_instance().is_some_and(|it| it.class.derives_from(&GENERATOR)) {
        return Ok(args[0].clone());
    }
    let seed = seed_of(py, args)?;
    let generator = py.new_instance(&GENERATOR);
    generator.set_state(NumpyStream::generator(&[0, 32, 64, 96].map(|shift| (seed >> shift) as u32)));
    Ok(Value::Instance(generator))
}

/// `rand(2, 3)` takes no tuple, and with no sizes gives a plain number.
fn with_size(args: &Arguments) -> Result<Arguments> {
    let sizes = args["sizes"].as_sequence().unwrap_or_default();
    if sizes.iter().any(Value::is_sequence) {
        raise!(
            TypeError,
            "{} takes each size on its own, as in {0}(2, 3). To pass a shape, write {0}(*shape).",
            args.name
        );
    }
    let mut args = args.clone();
    if sizes.is_empty() {
        args.set("sizes", Value::None);
    }
    Ok(args)
}

fn size_of(py: &mut Interpreter, args: &Arguments) -> Result<Option<Vec<usize>>> {
    let name = if args["sizes"].is_none() { "size" } else { "sizes" };
    args[name].given().map(|_| args.shape(py, name)).transpose()
}

/// With no size, a single draw is one of Python's numbers.
fn finish(py: &mut Interpreter, has_size: bool, value: ValueId) -> Result<Value> {
    if has_size || py.rank(value) > 0 {
        return py.new_array(NumPy, value).map(Value::Array);
    }
    py.show_result(value);
    Ok(py.tensor(value)?.get(0).into())
}

fn check_all(py: &mut Interpreter, args: &Arguments, name: &str, holds: fn(f64) -> bool, rule: &str) -> Result<()> {
    let numbers = py.tensor_from(NumPy, &args[name], Some(DType::Float64))?;
    if !py.tensor(numbers)?.iter().all(|number| holds(number.as_f64())) {
        raise!(ValueError, "The {name} of {} {rule}.", args.name);
    }
    Ok(())
}

/// Draws whose parameters may be arrays, which broadcast to the size.
fn drawn<const N: usize>(
    py: &mut Interpreter,
    args: &Arguments,
    dtype: DType,
    parameters: [&str; N],
    mut draw: impl FnMut(&mut NumpyStream, [f64; N]) -> f64,
) -> Result<Value> {
    let values = parameters
        .iter()
        .map(|&name| py.tensor_from(NumPy, &args[name], Some(DType::Float64)))
        .collect::<Result<Vec<_>>>()?;
    let size = size_of(py, args)?;
    let shape = size
        .clone()
        .map_or_else(|| broadcast_shapes(&values.iter().map(|&it| py.shape(it)).collect::<Vec<_>>()), Ok)?;
    let count = count_draws(py, dtype, &shape)?;
    let spread = |&value: &ValueId| py.broadcast_to(value, &shape).and_then(|value| py.tensor(value));
    let tensors = values.iter().map(spread).collect::<Result<Vec<Tensor>>>()?;
    let settings = |cell: usize| std::array::from_fn(|at| tensors[at].get(cell).as_f64());
    let draws: Vec<f64> =
        with_stream(py, args, |stream| (0..count).map(|cell| draw(stream, settings(cell))).collect())?;
    let value = given_floats(py, dtype, &shape, &draws)?;
    finish(py, size.is_some(), value)
}

fn shaped<const N: usize>(
    py: &mut Interpreter,
    args: &Arguments,
    parameters: [&str; N],
    draw: fn(&mut NumpyStream, [f64; N]) -> f64,
) -> Result<Value> {
    drawn(py, args, DType::Float64, parameters, draw)
}

fn in_precision(
    py: &mut Interpreter,
    args: &Arguments,
    [single, double]: [fn(&mut NumpyStream) -> f64; 2],
) -> Result<Value> {
    match args.dtype("dtype")?.unwrap_or(DType::Float64) {
        DType::Float32 => drawn(py, args, DType::Float32, [], |stream, []| single(stream)),
        DType::Float64 => drawn(py, args, DType::Float64, [], |stream, []| double(stream)),
        other => raise!(TypeError, "{} draws float32 or float64, and not {other}.", args.name),
    }
}

fn unit(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    in_precision(py, args, [NumpyStream::unit_float32, NumpyStream::unit])
}

fn standard_normal(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    in_precision(py, args, [NumpyStream::normal_float32, NumpyStream::normal])
}

fn binomial(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    check_all(py, args, "n", |trials| trials >= 0.0, "cannot be negative")?;
    check_all(py, args, "p", |chance| (0.0..=1.0).contains(&chance), "must lie between 0 and 1")?;
    let mut is_small = true;
    let result = drawn(py, args, DType::Int64, ["n", "p"], |stream, [trials, chance]| {
        is_small &= NumpyStream::is_small_binomial(trials as u64, chance);
        if is_small { stream.binomial(trials as u64, chance) as f64 } else { 0.0 }
    });
    if !is_small {
        refuse!("stepfold has NumPy's binomial draws only where n × p, or n × (1 − p), is at most 30.");
    }
    result
}

fn integers(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let dtype = args.dtype("dtype")?.unwrap_or(DType::Int64);
    let Some((least, greatest)) = dtype.integer_range().filter(|_| dtype != DType::Bool) else {
        refuse!("stepfold draws integers only in an integer dtype, and this is {dtype}.")
    };
    let first = py.number(&args["low"])?.as_int();
    let (low, end) = if args["high"].is_none() { (0, first) } else { (first, py.number(&args["high"])?.as_int()) };
    let high = if args.flag(py, "endpoint")? { end } else { end.saturating_sub(1) };
    let size = size_of(py, args)?;
    let shape = size.clone().unwrap_or_default();
    if count_draws(py, dtype, &shape)? > 0 && (low > high || low < least || high > greatest) {
        raise!(ValueError, "No {dtype} can be drawn from {low} up to {end}.");
    }
    let mut leftover = Leftover::default();
    let draws = with_stream(py, args, |stream| {
        Tensor::from_fn(dtype, &shape, |_| {
            Scalar::Int(low + i128::from(stream.integer((high - low) as u64, dtype.bits(), &mut leftover)))
        })
    })??;
    let value = py.given(draws)?;
    let is_plain = args.name == "randint" && args["dtype"].is_none();
    if size.is_none() && !is_plain { py.result(NumPy, value) } else { finish(py, size.is_some(), value) }
}

/// The cells to pick from, unless the argument is their number, and how many there are along the first axis.
fn population(py: &mut Interpreter, args: &Arguments, name: &str) -> Result<(Option<ValueId>, usize)> {
    let cells = py.tensor_from(NumPy, &args[name], None)?;
    match py.shape(cells).first() {
        Some(&count) => Ok((Some(cells), count)),
        None => Ok((None, args.size(py, name)?)),
    }
}

fn pick(py: &mut Interpreter, cells: Option<ValueId>, shape: &[usize], positions: &[usize]) -> Result<ValueId> {
    let positions = given_positions(py, shape, positions)?;
    cells.map_or(Ok(positions), |cells| py.take(cells, 0, positions))
}

fn random_order(py: &mut Interpreter, args: &Arguments, count: usize) -> Result<Vec<usize>> {
    count_draws(py, DType::Int64, &[count])?;
    with_stream(py, args, |stream| stream.permutation(count))
}

fn permutation(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (cells, count) = population(py, args, "x")?;
    let order = random_order(py, args, count)?;
    pick(py, cells, &[count], &order).and_then(|value| py.result(NumPy, value))
}

fn shuffle(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    match &args["x"] {
        Value::List(list) => {
            let items = list.borrow().to_vec();
            let order = random_order(py, args, items.len())?;
            list.borrow_mut().0 = order.into_iter().map(|position| items[position].clone()).collect();
        }
        Value::Array(array) if array.library() == NumPy && array.rank() > 0 => {
            let (cells, count) = population(py, args, "x")?;
            let order = random_order(py, args, count)?;
            pick(py, cells, &[count], &order).and_then(|value| py.write(array, value))?;
        }
        other => refuse!("stepfold shuffles a list or a NumPy array, and this is {}.", other.described()),
    }
    Ok(Value::None)
}

fn chances(py: &mut Interpreter, args: &Arguments, count: usize) -> Result<Vec<f64>> {
    let chances = py.tensor_from(NumPy, &args["p"], None)?;
    let tensor = py.tensor(chances)?;
    let chances: Vec<f64> = tensor.iter().map(Scalar::as_f64).collect();
    if tensor.shape() != [count] {
        raise!(ValueError, "p needs one chance for each of the {count} choices, and has {}.", chances.len());
    }
    let total: f64 = chances.iter().sum();
    let slack = libm::sqrt(tensor.dtype().epsilon().max(f64::EPSILON));
    if chances.iter().any(|chance| *chance < 0.0) || total.is_nan() || (total - 1.0).abs() > slack {
        raise!(ValueError, "The chances in p must add up to 1, with none negative. They add up to {total}.");
    }
    Ok(chances)
}

fn choice(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (cells, len) = population(py, args, "a")?;
    let is_generator = with_stream(py, args, |stream| stream.is_generator())?;
    if !is_generator && cells.is_some_and(|cells| py.rank(cells) > 1) {
        raise!(ValueError, "choice picks from a vector. To pick rows, pick their positions first.");
    }
    let size = size_of(py, args)?;
    let shape = size.clone().unwrap_or_default();
    let count = count_draws(py, DType::Int64, &shape)?;
    let replaces = args.flag(py, "replace")?;
    let chances = args["p"].given().map(|_| chances(py, args, len)).transpose()?;
    let possible = chances.as_ref().map_or(len, |chances| chances.iter().filter(|&&chance| chance > 0.0).count());
    if count > possible && (!replaces || possible == 0) {
        raise!(ValueError, "{count} cannot be picked from {possible} when none is picked twice.");
    }
    if !replaces {
        count_draws(py, DType::Int64, &[len, if chances.is_some() { count } else { 1 }])?;
    }
    let positions = with_stream(py, args, |stream| match (chances, replaces) {
        (None, true) => (0..count).map(|_| stream.index(len - 1)).collect(),
        (None, false) => stream.distinct(len, count),
        (Some(chances), true) => stream.weighted(&chances, count),
        (Some(chances), false) => stream.weighted_distinct(chances, count),
    })?;
    let value = pick(py, cells, &shape, &positions)?;
    if cells.is_some() && size.is_none() { py.result(NumPy, value) } else { finish(py, size.is_some(), value) }
}
