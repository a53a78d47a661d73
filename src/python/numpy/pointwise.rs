//! Functions that work cell by cell.

use std::f64::consts::PI;

use stepfold_ops::primitive::{Function, ReduceKind, functions as f};
use stepfold_tensor::{DType, Scalar};

use crate::Library::{self, NumPy};
use crate::arguments::Arguments;
use crate::array::pointwise::Domain::{Any, Floats, Numbers, Rounding, Truths};
use crate::array::pointwise::{self, EXP2, LOG_ADD_EXP, LOG2, LOG10, Operands, binary, operator, unary};
use crate::array::{index, promote, reduce, views};
use crate::builtin::{Builtin, Lowering, Module, both, function, method};
use crate::error::{Result, raise, refuse};
use crate::interpreter::{Interpreter, Operator, Prefix};
use crate::value::Value;

/// A function with the options that all of NumPy's ufuncs have.
macro_rules! ufunc {
    ($names:literal, $parameters:literal, $sentence:literal, $lowering:expr) => {
        function(concat!($names, "(", $parameters, ", out=None, *, where=None, dtype=None)"), $sentence, |py, args| {
            with_options(py, args, $lowering)
        })
    };
}

macro_rules! of_one {
    ($names:literal, $function:expr, $domain:ident, $sentence:literal) => {
        ufunc!($names, "x", $sentence, |py, args| unary(py, args, &$function, $domain))
    };
}

macro_rules! of_two {
    ($names:literal, $operator:ident, $sentence:literal) => {
        ufunc!($names, "x1, x2", $sentence, |py, args| operator(py, args, Operator::$operator))
    };
    ($names:literal, $function:expr, $domain:ident, $sentence:literal) => {
        ufunc!($names, "x1, x2", $sentence, |py, args| binary(py, args, &$function, $domain))
    };
}

const ROUND: Builtin = both(
    "round(a, decimals=0, [out=None])",
    "Rounds {0} to {decimals} decimals. A half goes to the even digit.",
    pointwise::round,
);

pub static TABLE: &[Builtin] = &[
    of_two!("add", Add, "Adds {0} and {1}, cell by cell."),
    of_two!("subtract", Subtract, "Subtracts {1} from {0}, cell by cell."),
    of_two!("multiply", Multiply, "Multiplies {0} by {1}, cell by cell."),
    of_two!("divide|true_divide", Divide, "Divides {0} by {1}, cell by cell."),
    of_two!("floor_divide", FloorDivide, "Divides {0} by {1} and rounds down, cell by cell."),
    of_two!("mod|remainder", Modulo, "Takes what is left of {0} after dividing by {1}, with the sign of {1}."),
    ufunc!("fmod", "x1, x2", "Takes what is left of {0} after dividing by {1}, with the sign of {0}.", pointwise::fmod),
    of_two!("power|pow", Power, "Raises each cell of {0} to the power {1}."),
    of_two!("equal", Equal, "Marks where {0} equals {1}."),
    of_two!("not_equal", NotEqual, "Marks where {0} differs from {1}."),
    of_two!("less", Less, "Marks where {0} is less than {1}."),
    of_two!("less_equal", LessEqual, "Marks where {0} is at most {1}."),
    of_two!("greater", Greater, "Marks where {0} is greater than {1}."),
    of_two!("greater_equal", GreaterEqual, "Marks where {0} is at least {1}."),
    of_two!("bitwise_and", And, "Keeps the bits that are set in both {0} and {1}."),
    of_two!("bitwise_or", Or, "Keeps the bits that are set in {0} or in {1}."),
    of_two!("bitwise_xor", Xor, "Keeps the bits that are set in just one of {0} and {1}."),
    of_two!("left_shift", ShiftLeft, "Moves the bits of {0} to the left by {1}."),
    of_two!("right_shift", ShiftRight, "Moves the bits of {0} to the right by {1}."),
    of_two!("logical_and", f::AND, Truths, "Marks where both {0} and {1} are true."),
    of_two!("logical_or", f::OR, Truths, "Marks where {0} or {1} is true."),
    of_two!("logical_xor", f::XOR, Truths, "Marks where just one of {0} and {1} is true."),
    of_one!("logical_not", f::NOT, Truths, "Marks where {0} is false."),
    of_two!("maximum", f::MAXIMUM, Any, "Takes the greater of {0} and {1}, cell by cell. A NaN wins."),
    of_two!("minimum", f::MINIMUM, Any, "Takes the lesser of {0} and {1}, cell by cell. A NaN wins."),
    of_two!("fmax", FMAX, Any, "Takes the greater of {0} and {1}, cell by cell. A NaN loses."),
    of_two!("fmin", FMIN, Any, "Takes the lesser of {0} and {1}, cell by cell. A NaN loses."),
    of_two!("arctan2|atan2", f::ATAN2, Floats, "Takes the angle of each point whose height is {0} and whose x is {1}."),
    of_two!("hypot", HYPOT, Floats, "Takes the long side of each right triangle whose short sides are {0} and {1}."),
    of_two!("logaddexp", LOG_ADD_EXP, Floats, "Takes log(exp({0}) + exp({1})), in a way that does not overflow."),
    of_two!("copysign", COPY_SIGN, Floats, "Gives each cell of {0} the sign of {1}."),
    of_two!("heaviside", HEAVISIDE, Floats, "Gives 0 where {0} is negative, 1 where it is positive, and {1} at zero."),
    ufunc!("negative", "x", "Flips the sign of each cell of {0}.", |py, args| prefix(py, args, Prefix::Negative)),
    ufunc!("invert|bitwise_not", "x", "Flips every bit of {0}.", |py, args| prefix(py, args, Prefix::Invert)),
    of_one!("abs|absolute", f::ABS, Any, "Drops the sign of each cell of {0}."),
    of_one!("fabs", f::ABS, Floats, "Drops the sign of each cell of {0}."),
    ufunc!("sign", "x", "Gives -1, 0 or 1 for the sign of each cell of {0}.", |py, args| {
        if args.array(py, 0)?.dtype() == DType::Bool {
            raise!(TypeError, "Bools have no sign. Convert them to numbers first.");
        }
        unary(py, args, &f::SIGN, Any)
    }),
    of_one!("square", f::SQUARE, Numbers, "Squares each cell of {0}."),
    ufunc!("reciprocal", "x", "Divides 1 by each cell of {0}.", |py, args| {
        if !args.array(py, 0)?.dtype().is_inexact() {
            refuse!("The reciprocal of an integer is an integer in NumPy. Write 1 / x.");
        }
        unary(py, args, &f::RECIPROCAL, Any)
    }),
    of_one!("sqrt", f::SQRT, Floats, "Takes the square root of each cell of {0}."),
    of_one!("cbrt", CUBE_ROOT, Floats, "Takes the cube root of each cell of {0}."),
    of_one!("exp", f::EXP, Floats, "Raises e to the power of each cell of {0}."),
    of_one!("exp2", EXP2, Floats, "Raises 2 to the power of each cell of {0}."),
    of_one!("expm1", f::EXPM1, Floats, "Takes exp(x) − 1 of each cell of {0}, exactly even near zero."),
    of_one!("log", f::LOG, Floats, "Takes the natural logarithm of each cell of {0}."),
    of_one!("log2", LOG2, Floats, "Takes the logarithm to base 2 of each cell of {0}."),
    of_one!("log10", LOG10, Floats, "Takes the logarithm to base 10 of each cell of {0}."),
    of_one!("log1p", f::LOG1P, Floats, "Takes log(1 + x) of each cell of {0}, exactly even near zero."),
    of_one!("sin", f::SIN, Floats, "Takes the sine of each cell of {0}."),
    of_one!("cos", f::COS, Floats, "Takes the cosine of each cell of {0}."),
    of_one!("tan", f::TAN, Floats, "Takes the tangent of each cell of {0}."),
    of_one!("arcsin|asin", f::ASIN, Floats, "Takes the angle whose sine is each cell of {0}."),
    of_one!("arccos|acos", f::ACOS, Floats, "Takes the angle whose cosine is each cell of {0}."),
    of_one!("arctan|atan", f::ATAN, Floats, "Takes the angle whose tangent is each cell of {0}."),
    of_one!("sinh", f::SINH, Floats, "Takes the hyperbolic sine of each cell of {0}."),
    of_one!("cosh", f::COSH, Floats, "Takes the hyperbolic cosine of each cell of {0}."),
    of_one!("tanh", f::TANH, Floats, "Squashes each cell of {0} into the range from -1 to 1."),
    of_one!("arcsinh|asinh", f::ASINH, Floats, "Undoes sinh on each cell of {0}."),
    of_one!("arccosh|acosh", f::ACOSH, Floats, "Undoes cosh on each cell of {0}."),
    of_one!("arctanh|atanh", f::ATANH, Floats, "Undoes tanh on each cell of {0}."),
    of_one!("deg2rad|radians", RADIANS, Floats, "Turns the degrees in {0} into radians."),
    of_one!("rad2deg|degrees", DEGREES, Floats, "Turns the radians in {0} into degrees."),
    of_one!("floor", f::FLOOR, Rounding, "Rounds each cell of {0} down."),
    of_one!("ceil", f::CEIL, Rounding, "Rounds each cell of {0} up."),
    of_one!("trunc|fix", f::TRUNC, Rounding, "Rounds each cell of {0} towards zero."),
    of_one!("rint", f::ROUND, Floats, "Rounds each cell of {0} to the nearest integer. A half goes to the even one."),
    function(
        "select(condlist, choicelist, default=0)",
        "Takes in each cell the choice whose condition is the first to hold.",
        |py, args| {
            let (conditions, choices) = (py.items(&args[0])?, py.items(&args[1])?);
            if conditions.len() != choices.len() || conditions.is_empty() {
                raise!(ValueError, "select needs one choice for each condition.");
            }
            let mut pairs = conditions.iter().zip(&choices).rev();
            pairs.try_fold(args[2].clone(), |rest, (condition, choice)| {
                pointwise::choose(py, NumPy, condition, choice, &rest)
            })
        },
    ),
    function(
        "polyval(p, x)",
        "Works out at each of {1} the polynomial with the coefficients {0}, highest power first.",
        |py, args| {
            let (coefficients, x) = (args.array(py, 0)?.into(), args.array(py, 1)?.into());
            py.items(&coefficients)?.iter().try_fold(Value::Int(0), |total, coefficient| {
                let scaled = pointwise::operate(py, NumPy, Operator::Multiply, &total, &x)?;
                pointwise::operate(py, NumPy, Operator::Add, &scaled, coefficient)
            })
        },
    ),
    of_one!("isnan", f::IS_NAN, Floats, "Marks the cells of {0} that are NaN."),
    of_one!("isinf", f::IS_INF, Floats, "Marks the cells of {0} that are infinite."),
    of_one!("isfinite", f::IS_FINITE, Floats, "Marks the cells of {0} that are neither NaN nor infinite."),
    ROUND,
    ROUND.in_module_as("around(a, decimals=0, [out=None])"),
    both(
        "clip(a, min|a_min=None, max|a_max=None, out=None)",
        "Moves each cell of {0} that lies past a bound back to it.",
        |py, args| with_options(py, args, pointwise::clip),
    ),
    function(
        "nan_to_num(x, [copy=True], nan=0.0, posinf=None, neginf=None)",
        "Puts numbers in place of the NaNs and infinities of {0}.",
        pointwise::nan_to_num,
    ),
    function(
        "isclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False)",
        "Marks where {0} is within rounding of {1}.",
        pointwise::is_close,
    ),
    function(
        "allclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False)",
        "Tells whether all of {0} is within rounding of {1}.",
        pointwise::all_close,
    ),
    function(
        "array_equal(a1, a2, [equal_nan=False])",
        "Tells whether {0} and {1} have the same shape and the same numbers.",
        pointwise::all_equal,
    ),
    function(
        "where(condition, x=None, y=None)",
        "Takes {1} where {0} is true, and {2} where it is false.",
        |py, args| {
            if args.is_given(1) || args.is_given(2) {
                return pointwise::choose(py, NumPy, &args[0], &args[1], &args[2]);
            }
            py.describe("Lists, for each axis, the positions at which {0} is true.");
            args.tensor(py, 0).and_then(|value| crate::array::search::nonzero_tuple(py, NumPy, value))
        },
    ),
];

macro_rules! float_functions {
    ($($static:ident $name:literal $text:literal |$x:ident, $y:tt| $value:expr;)*) => {$(
        static $static: Function = Function::new($name, $text, |point| {
            let ($x, $y) = (point.x.as_f64(), point.y.as_f64());
            Scalar::Float($value)
        });
    )*};
}

float_functions! {
    CUBE_ROOT "cube root" "cbrt({x})" |x, _| libm::cbrt(x);
    RADIANS "radians" "{x} × π / 180" |x, _| x * (PI / 180.0);
    DEGREES "degrees" "{x} × 180 / π" |x, _| x * (180.0 / PI);
    HYPOT "hypot" "hypot({x}, {y})" |x, y| libm::hypot(x, y);
    COPY_SIGN "copysign" "copysign({x}, {y})" |x, y| x.copysign(y);
    HEAVISIDE "heaviside" "heaviside({x}, {y})" |x, y| if x == 0.0 { y } else { (x.signum() + 1.0) / 2.0 };
}

static FMAX: Function = Function::new("fmax", "fmax({x}, {y})", |p| {
    if p.y.is_nan() || p.x.compare(p.y).is_some_and(|it| it.is_ge()) { p.x } else { p.y }
});
static FMIN: Function = Function::new("fmin", "fmin({x}, {y})", |p| {
    if p.y.is_nan() || p.x.compare(p.y).is_some_and(|it| it.is_le()) { p.x } else { p.y }
});

fn prefix(py: &mut Interpreter, args: &Arguments, prefix: Prefix) -> Result<Value> {
    args.array(py, 0).and_then(|array| pointwise::prefix(py, prefix, &array))
}

/// Heeds `dtype`, `out` and `where`.
fn with_options(py: &mut Interpreter, args: &Arguments, lowering: Lowering) -> Result<Value> {
    let mut result = match args.dtype("dtype")? {
        None => lowering(py, args)?,
        Some(dtype) => {
            let mut converted = args.clone();
            for name in ["x", "x1", "x2"].into_iter().filter(|&name| args.is_given(name)) {
                let value = py.tensor_from(NumPy, &args[name], Some(dtype))?;
                converted.set(name, py.result(NumPy, value)?);
            }
            lowering(py, &converted)?
        }
    };
    if args["out"].is_none() {
        if !args["where"].is_none() {
            refuse!("With `where` and no `out`, NumPy leaves stray memory in the other cells. Give `out`.");
        }
        return as_operands_are(py, args, result);
    }
    let target = args.array(py, "out")?;
    if let Some(mask) = args["where"].given() {
        result = pointwise::choose(py, NumPy, mask, &result, &args["out"])?;
    }
    let result = py.array_for(NumPy, &result).and_then(|result| views::broadcast_to(py, &result, &target.shape()))?;
    py.write_result(&target, &result.into()).map(|()| target.into())
}

/// Of tensors, a ufunc gives a tensor, in which bools are uint8.
fn as_operands_are(py: &mut Interpreter, args: &Arguments, result: Value) -> Result<Value> {
    if !args.iter().any(|(_, value)| value.as_array().is_some_and(|it| it.library() == Library::PyTorch)) {
        return Ok(result);
    }
    let value = py.tensor_from(NumPy, &result, None)?;
    let value = if py.dtype(value) == DType::Bool { py.cast(value, DType::UInt8)? } else { value };
    py.result(Library::PyTorch, value)
}

/// What follows a function's name, as in `np.add.at`.
pub static UFUNC_METHODS: &[Builtin] = &[
    method(
        "at(ufunc, a, indices, b)",
        "Joins each of {3} to the cell of {1} that its index names. An index that repeats counts each time.",
        |py, args| {
            let array = args.array(py, 1)?;
            if !promote::can_hold(NumPy, array.dtype(), Operands::new(py, NumPy, &[&args[1], &args[3]])?.dtype) {
                refuse!("These values would be cut down to {} at each step. Convert one of the arrays.", array.dtype());
            }
            index::put(py, &array, &args[2], &args[3], Some(kind_of(args)?)).map(|()| Value::None)
        },
    ),
    method(
        "reduce(ufunc, array, axis=0, dtype=None, [out=None], keepdims=False)",
        "Combines the cells of {1} {along}.",
        |py, args| reduce::reduce(py, &on_array(args), kind_of(args)?),
    ),
    method(
        "accumulate(ufunc, array, axis=0, dtype=None)",
        "Combines the cells of {1} {along}, and keeps each result on the way.",
        |py, args| reduce::scan(py, &on_array(args), kind_of(args)?),
    ),
    method("outer(ufunc, A, B)", "Pairs every cell of {1} with every cell of {2}.", |py, args| {
        let (first, second) = (args.array(py, 1)?, args.array(py, 2)?);
        let column = views::reshape(py, &first, &[first.shape(), vec![1; second.rank()]].concat())?;
        py.call(&args[0], [column.into(), second.into()])
    }),
];

/// The arguments with the array in first place, where a reduction looks for it.
fn on_array(args: &Arguments) -> Arguments {
    let mut moved = args.clone();
    moved.set(0, args[1].clone());
    moved
}

fn kind_of(args: &Arguments) -> Result<ReduceKind> {
    Ok(match args[0] {
        Value::Builtin(_, "add", _) => ReduceKind::Sum,
        Value::Builtin(_, "multiply", _) => ReduceKind::Prod,
        Value::Builtin(_, "maximum", _) => ReduceKind::Max,
        Value::Builtin(_, "minimum", _) => ReduceKind::Min,
        Value::Builtin(_, "logical_and", _) if args.name == "reduce" => ReduceKind::All,
        Value::Builtin(_, "logical_or", _) if args.name == "reduce" => ReduceKind::Any,
        _ => refuse!("stepfold has {} only for np.add, np.multiply, np.maximum and np.minimum.", args.name),
    })
}

/// Functions that NumPy lacks, for a text that calls them with no module and never defines them.
pub static ACTIVATIONS: Module = super::module(
    "activations",
    &[&[
        function("relu(x)", "Makes each negative cell of {0} zero.", |py, args| unary(py, args, &f::RELU, Numbers)),
        function("sigmoid(x)", "Squashes each cell of {0} into the range from 0 to 1.", |py, args| {
            unary(py, args, &f::SIGMOID, Floats)
        }),
        function("softmax(x, axis=-1)", "Turns {0} into positive weights that sum to 1 {along}.", softmax),
        function("log_softmax(x, axis=-1)", "Takes the logarithm of the softmax of {0} {along}.", softmax),
    ]],
);

fn softmax(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.tensor(py, 0)?;
    let x = if py.dtype(x).is_inexact() { x } else { py.cast(x, DType::Float32)? };
    let axes = args.axes(py, 1, py.rank(x))?;
    let greatest = py.reduce(ReduceKind::Max, x, &axes, true)?;
    py.stage(greatest, "max", "Finds the greatest score.");
    let shifted = py.map(&f::SUB, &[x, greatest])?;
    py.stage(shifted, "shifted", "Subtracts it, so that exp cannot overflow.");
    let powers = py.map(&f::EXP, &[shifted])?;
    py.stage(powers, "exp", "Makes each score positive.");
    let total = py.reduce(ReduceKind::Sum, powers, &axes, true)?;
    py.stage(total, "sum", "Adds them up.");
    let value = py.formula(&[shifted, powers, total], |t| {
        if args.name == "softmax" { t[1] / t[2] } else { t[0] - t[2].then(&f::LOG) }
    })?;
    py.result(NumPy, value)
}
