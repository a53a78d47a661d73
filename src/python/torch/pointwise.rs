//! Functions that work cell by cell.

use stepfold_ops::primitive::{Formula, Function, Map, Operation, Point, Primitive, functions as f};
use stepfold_ops::{Attr, Attrs, math};
use stepfold_tensor::{DType, Scalar};

use super::{check_same_dtype, floats, tensor};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::pointwise::{self, Domain, EXP2, LOG_ADD_EXP, LOG2, LOG10, Operands};
use crate::array::{promote, search};
use crate::builtin::{Builtin, both, function, method};
use crate::error::{Result, raise};
use crate::interpreter::{Interpreter, Operator, Prefix};
use crate::value::Value;

macro_rules! unary {
    ($names:literal, $sentence:literal, $function:expr, $domain:ident) => {
        both(concat!($names, "(input)"), $sentence, |py, args| pointwise::unary(py, args, &$function, Domain::$domain))
            .and_in_place()
    };
}

/// A function of two tensors, neither of which may be a plain number.
macro_rules! binary {
    ($names:literal, $sentence:literal, $function:expr, $domain:ident) => {
        both(concat!($names, "(input, other)"), $sentence, |py, args| of_tensors(py, args, &$function, Domain::$domain))
    };
}

macro_rules! operator {
    ($names:literal, $sentence:literal, $operator:ident) => {
        both(concat!($names, "(input, other)"), $sentence, |py, args| {
            pointwise::operator(py, args, Operator::$operator)
        })
        .and_in_place()
    };
}

pub static TABLE: &[Builtin] = &[
    both("add(input, other, *, alpha=1)", "Adds {0} and {1}, cell by cell.", |py, args| {
        add_scaled(py, args, Operator::Add)
    })
    .and_in_place(),
    both("sub|subtract(input, other, *, alpha=1)", "Subtracts {1} from {0}, cell by cell.", |py, args| {
        add_scaled(py, args, Operator::Subtract)
    })
    .and_in_place(),
    operator!("mul|multiply", "Multiplies {0} by {1}, cell by cell.", Multiply),
    both("div|divide|true_divide(input, other, *, rounding_mode=None)", "Divides {0} by {1}, cell by cell.", divide)
        .and_in_place(),
    operator!("floor_divide", "Divides {0} by {1} and rounds down, cell by cell.", FloorDivide),
    operator!("remainder", "Takes what is left of {0} after dividing by {1}, with the sign of {1}.", Modulo),
    both(
        "fmod(input, other)",
        "Takes what is left of {0} after dividing by {1}, with the sign of {0}.",
        pointwise::fmod,
    )
    .and_in_place(),
    both("pow(input, exponent)", "Raises each cell of {0} to the power {1}.", |py, args| {
        pointwise::operator(py, args, Operator::Power)
    })
    .and_in_place(),
    operator!("eq", "Marks where {0} equals {1}.", Equal),
    operator!("ne|not_equal", "Marks where {0} differs from {1}.", NotEqual),
    operator!("lt|less", "Marks where {0} is less than {1}.", Less),
    operator!("le|less_equal", "Marks where {0} is at most {1}.", LessEqual),
    operator!("gt|greater", "Marks where {0} is greater than {1}.", Greater),
    operator!("ge|greater_equal", "Marks where {0} is at least {1}.", GreaterEqual),
    operator!("bitwise_and", "Keeps the bits that are set in both {0} and {1}.", And),
    operator!("bitwise_or", "Keeps the bits that are set in {0} or in {1}.", Or),
    operator!("bitwise_xor", "Keeps the bits that are set in just one of {0} and {1}.", Xor),
    binary!("logical_and", "Marks where both {0} and {1} hold.", f::AND, Truths),
    binary!("logical_or", "Marks where {0} or {1} holds.", f::OR, Truths),
    binary!("logical_xor", "Marks where just one of {0} and {1} holds.", f::XOR, Truths),
    binary!("maximum", "Takes the greater of {0} and {1}, cell by cell.", MAXIMUM, Any),
    binary!("minimum", "Takes the lesser of {0} and {1}, cell by cell.", MINIMUM, Any),
    both(
        "atan2|arctan2(input, other)",
        "Takes the angle of each point whose y is in {0} and whose x is in {1}.",
        atan2,
    ),
    both("logaddexp(input, other)", "Takes log(exp({0}) + exp({1})), without overflowing on the way.", |py, args| {
        let has_bools = [args.array(py, 0)?, args.array(py, 1)?].iter().any(|x| x.dtype() == DType::Bool);
        of_tensors(py, args, if has_bools { &LOG_ADD_EXP_OF_BOOLS } else { &LOG_ADD_EXP }, Domain::Floats)
    }),
    unary!("logical_not", "Marks where {0} is false or 0.", f::NOT, Truths),
    unary!("exp", "Raises e to each cell of {0}.", f::EXP, Floats),
    unary!("exp2", "Raises 2 to each cell of {0}.", EXP2, Floats),
    unary!("expm1", "Takes exp − 1 of each cell of {0}, accurately near 0.", f::EXPM1, Floats),
    unary!("log", "Takes the natural logarithm of each cell of {0}.", f::LOG, Floats),
    unary!("log2", "Takes the logarithm to base 2 of each cell of {0}.", LOG2, Floats),
    unary!("log10", "Takes the logarithm to base 10 of each cell of {0}.", LOG10, Floats),
    unary!("log1p", "Takes log(1 + x) of each cell of {0}, accurately near 0.", f::LOG1P, Floats),
    unary!("sqrt", "Takes the square root of each cell of {0}.", f::SQRT, Floats),
    unary!("rsqrt", "Takes 1 over the square root of each cell of {0}.", f::RSQRT, Floats),
    unary!("reciprocal", "Takes 1 over each cell of {0}.", f::RECIPROCAL, Floats),
    unary!("sin", "Takes the sine of each cell of {0}.", f::SIN, Floats),
    unary!("cos", "Takes the cosine of each cell of {0}.", f::COS, Floats),
    unary!("tan", "Takes the tangent of each cell of {0}.", f::TAN, Floats),
    unary!("asin|arcsin", "Takes the angle whose sine is each cell of {0}.", f::ASIN, Floats),
    unary!("acos|arccos", "Takes the angle whose cosine is each cell of {0}.", f::ACOS, Floats),
    unary!("atan|arctan", "Takes the angle whose tangent is each cell of {0}.", f::ATAN, Floats),
    unary!("sinh", "Takes the hyperbolic sine of each cell of {0}.", f::SINH, Floats),
    unary!("cosh", "Takes the hyperbolic cosine of each cell of {0}.", f::COSH, Floats),
    unary!("tanh", "Squashes each cell of {0} to between −1 and 1.", f::TANH, Floats),
    unary!("asinh|arcsinh", "Undoes sinh in each cell of {0}.", f::ASINH, Floats),
    unary!("acosh|arccosh", "Undoes cosh in each cell of {0}.", f::ACOSH, Floats),
    unary!("atanh|arctanh", "Undoes tanh in each cell of {0}.", f::ATANH, Floats),
    unary!("sigmoid", "Squashes each cell of {0} to between 0 and 1.", f::SIGMOID, Floats),
    unary!("erf", "Takes the error function of each cell of {0}.", f::ERF, Floats),
    unary!("erfc", "Takes 1 − erf of each cell of {0}.", f::ERFC, Floats),
    unary!("erfinv", "Undoes the error function in each cell of {0}.", f::ERFINV, Floats),
    unary!("lgamma", "Takes the logarithm of the gamma function of each cell of {0}.", f::LGAMMA, Floats),
    unary!("floor", "Rounds each cell of {0} down.", f::FLOOR, Rounding),
    unary!("ceil", "Rounds each cell of {0} up.", f::CEIL, Rounding),
    unary!("trunc", "Cuts off the fraction of each cell of {0}.", f::TRUNC, Rounding),
    unary!("sign", "Gives −1, 0 or 1 for the sign of each cell of {0}.", SIGN, Any),
    both("isnan(input)", "Marks the cells of {0} that are NaN.", |py, args| {
        pointwise::unary(py, args, &f::IS_NAN, Domain::Any)
    }),
    both("isinf(input)", "Marks the cells of {0} that are infinite.", |py, args| {
        pointwise::unary(py, args, &f::IS_INF, Domain::Any)
    }),
    both("isfinite(input)", "Marks the cells of {0} that are neither infinite nor NaN.", |py, args| {
        pointwise::unary(py, args, &f::IS_FINITE, Domain::Any)
    }),
    both("abs|absolute(input)", "Drops the sign of each cell of {0}.", |py, args| of_numbers(py, args, &f::ABS))
        .and_in_place(),
    both("neg|negative(input)", "Flips the sign of each cell of {0}.", |py, args| of_numbers(py, args, &f::NEG))
        .and_in_place(),
    both("relu(input)", "Keeps the positive cells of {0}, and puts 0 for the rest.", |py, args| {
        of_numbers(py, args, &f::RELU)
    })
    .and_in_place(),
    both("square(input)", "Squares each cell of {0}.", |py, args| {
        let x = args.array(py, 0)?.into();
        let operands = Operands::new(py, PyTorch, &[&x])?;
        operands.map(py, &f::SQUARE, if operands.dtype == DType::Bool { DType::Int64 } else { operands.dtype })
    })
    .and_in_place(),
    both("bitwise_not(input)", "Flips every bit of {0}.", |py, args| {
        args.array(py, 0).and_then(|x| pointwise::prefix(py, Prefix::Invert, &x))
    }),
    both(
        "round(input, *, decimals=0)",
        "Rounds each cell of {0}. A half goes to the even neighbour.",
        pointwise::round,
    )
    .and_in_place(),
    both("clamp|clip(input, min=None, max=None)", "Holds each cell of {0} between its bounds.", |py, args| {
        clamp(py, args, &args[1], &args[2])
    })
    .and_in_place(),
    both("clamp_min(input, min)", "Raises the cells of {0} to at least {1}.", |py, args| {
        clamp(py, args, &args[1], &Value::None)
    })
    .and_in_place(),
    both("clamp_max(input, max)", "Lowers the cells of {0} to at most {1}.", |py, args| {
        clamp(py, args, &Value::None, &args[1])
    })
    .and_in_place(),
    both(
        "nan_to_num(input, nan=None, posinf=None, neginf=None)",
        "Puts numbers in place of each NaN and infinity of {0}.",
        pointwise::nan_to_num,
    )
    .and_in_place(),
    both("lerp(input, end, weight)", "Goes from {0} towards {1}, by the share {2}.", lerp).and_in_place(),
    both(
        "addcmul|addcdiv(input, tensor1, tensor2, *, value=1)",
        "Combines {1} with {2}, scales that by {value}, and adds it to {0}.",
        |py, args| {
            let operator = if args.name == "addcmul" { Operator::Multiply } else { Operator::Divide };
            let term = pointwise::operate(py, PyTorch, operator, &args[1], &args[2])?;
            let term = pointwise::operate(py, PyTorch, Operator::Multiply, &term, &args[3])?;
            pointwise::operate(py, PyTorch, Operator::Add, &args[0], &term)
        },
    )
    .and_in_place(),
    function(
        "where(condition, input=None, other=None)",
        "Takes {1} where {0} holds, and {2} elsewhere.",
        |py, args| {
            if args.is_given(1) {
                return pointwise::choose(py, PyTorch, &args[0], &args[1], &args[2]);
            }
            py.describe("Lists the positions at which {0} holds, with a vector for each axis.");
            args.tensor(py, 0).and_then(|condition| search::nonzero_tuple(py, PyTorch, condition))
        },
    ),
    method("where(self, condition, other)", "Takes {0} where {1} holds, and {2} elsewhere.", |py, args| {
        pointwise::choose(py, PyTorch, &args[1], &args[0], &args[2])
    }),
    both("masked_fill(input, mask, value)", "Puts {value} in the cells of {0} that {1} marks.", masked_fill)
        .and_in_place(),
    both(
        "isclose(input, other, rtol=1e-5, atol=1e-8, equal_nan=False)",
        "Marks where {0} is close to {1}.",
        pointwise::is_close,
    ),
    both(
        "allclose(input, other, rtol=1e-5, atol=1e-8, equal_nan=False)",
        "Asks whether every cell of {0} is close to {1}.",
        pointwise::all_close,
    ),
    both("equal(input, other)", "Asks whether {0} and {1} have one shape and equal cells.", pointwise::all_equal),
    function(
        "isin(elements, test_elements, *, invert=False)",
        "Marks the cells of {0} that are among {1}.",
        search::is_in,
    ),
];

const BOOLS_HAVE_NO_SLOPE: &str = "This gradient would have to subtract bools. Convert them first, with .float().";
static LOG_ADD_EXP_OF_BOOLS: Function = LOG_ADD_EXP.derivative(|g| g.dy.refuse(BOOLS_HAVE_NO_SLOPE));

/// No gradient flows at the origin. Each operand is squared in the dtype that it came in, which an attribute holds.
static ATAN2: Function = f::ATAN2.derivative(|g| {
    if g.attrs.dtype("y") == Some(DType::Bool) {
        return g.dy.refuse(BOOLS_HAVE_NO_SLOPE);
    }
    let [y, x] = [(g.x(), "y"), (g.y(), "x")].map(|(side, name)| {
        let own = g.attrs.dtype(name).filter(|dtype| dtype.is_float()).unwrap_or(side.dtype());
        side.cast(own).square().cast(side.dtype())
    });
    let square = y + x;
    g.signed_dy() * g.other() * (1.0 / square).only_where(square.is(&f::NOT_EQUAL, 0.0))
});

fn atan2(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (y, x) = (args.array(py, 0)?, args.array(py, 1)?);
    let attrs = Attrs::new().with("y", Attr::DType(y.dtype())).with("x", Attr::DType(x.dtype()));
    let operands = Operands::new(py, PyTorch, &[&y.into(), &x.into()])?;
    let values = operands.read(py, promote::float_for(PyTorch, operands.dtype))?;
    let value = py.apply(Primitive::Map(Map { attrs, ..Map::new(&ATAN2) }), &values)?;
    operands.result(py, value)
}

/// NaN has the sign 0.
static SIGN: Function = Function::new("sign", "sign({x})", |p| {
    Scalar::Int(i128::from(p.x.as_f64() > 0.0) - i128::from(p.x.as_f64() < 0.0))
})
.flat();

// Of 0 and -0, PyTorch keeps the first operand, which a later division shows.
pub(super) static MAXIMUM: Function = keeping_first(&f::MAXIMUM, |p| first_or(math::maximum, p.x, p.y))
    .typed(Operation::RealOfTwo(|x, y| if x < y || y.is_nan() { y } else { x }));
pub(super) static MINIMUM: Function = keeping_first(&f::MINIMUM, |p| first_or(math::minimum, p.x, p.y))
    .typed(Operation::RealOfTwo(|x, y| if x > y || y.is_nan() { y } else { x }));
pub(super) static CLIP: Function =
    keeping_first(&f::CLIP, |p| first_or(math::minimum, first_or(math::maximum, p.x, p.y), p.all[2]));

pub(super) const fn keeping_first(function: &Function, apply: fn(&Point) -> Scalar) -> Function {
    Function { formula: Formula { apply, kernel: None, ..function.formula }, ..*function }
}

fn first_or(extreme: fn(Scalar, Scalar) -> Scalar, x: Scalar, y: Scalar) -> Scalar {
    if x.as_bool() || y.as_bool() { extreme(x, y) } else { x }
}

/// Against bounds that are plain numbers, no gradient flows on a bound.
pub(super) static AT_LEAST: Function = MAXIMUM.derivative(|g| g.dy.only_where(g.x().map(&f::GREATER, &[g.y()])));
static AT_MOST: Function = MINIMUM.derivative(|g| g.dy.only_where(g.x().map(&f::LESS, &[g.y()])));
static BETWEEN_NUMBERS: Function = CLIP.derivative(|g| {
    g.dy.only_where(g.x().map(&f::GREATER, &[g.y()]).map(&f::AND, &[g.x().map(&f::LESS, &[g.operands[2]])]))
});

/// A cell on one bound shares its gradient evenly with that bound.
static BETWEEN_TENSORS: Function = CLIP.derivative(|g| {
    let (x, low, high) = (g.x(), g.y(), g.operands[2]);
    let is_low = x.map(&f::LESS, &[low]).map(&f::AND, &[low.map(&f::LESS_EQUAL, &[high])]);
    let is_high = x.map(&f::MAXIMUM, &[low]).map(&f::GREATER, &[high]);
    let wins = [is_low.map(&f::OR, &[is_high]).then(&f::NOT), is_low, is_high][g.wrt];
    let [on_low, on_high] = [low, high].map(|bound| x.map(&f::EQUAL, &[bound]));
    let ties = [on_low.map(&f::OR, &[on_high]), on_low, on_high][g.wrt].map(&f::AND, &[low.map(&f::LESS, &[high])]);
    ties.select(g.dy / 2.0, g.dy.only_where(wins))
});

/// Unlike `//`, it has a gradient, which is 0.
static FLOORED_QUOTIENT: Function = pointwise::FLOOR_QUOTIENT.flat();

pub(super) fn of_tensors(
    py: &mut Interpreter,
    args: &Arguments,
    function: &'static Function,
    domain: Domain,
) -> Result<Value> {
    let (first, second) = (args.array(py, 0)?, args.array(py, 1)?);
    pointwise::apply(py, PyTorch, function, domain, &[&first.into(), &second.into()])
}

pub(super) fn of_numbers(py: &mut Interpreter, args: &Arguments, function: &'static Function) -> Result<Value> {
    if args.array(py, 0)?.dtype() == DType::Bool {
        raise!(RuntimeError, "{} does not take bools. Convert them first, with .float().", args.name);
    }
    pointwise::unary(py, args, function, Domain::Any)
}

fn add_scaled(py: &mut Interpreter, args: &Arguments, operator: Operator) -> Result<Value> {
    let alpha = &args["alpha"];
    if matches!(alpha, Value::Int(1)) {
        return pointwise::operator(py, args, operator);
    }
    let operands = Operands::new(py, PyTorch, &[&args[0], &args[1]])?;
    let has_bool = (0..2).any(|at| {
        matches!(&args[at], Value::Bool(_)) || args[at].as_array().is_some_and(|it| it.dtype() == DType::Bool)
    });
    if (has_bool && operator == Operator::Subtract)
        || (matches!(alpha, Value::Float(_)) && !operands.dtype.is_inexact())
    {
        raise!(
            RuntimeError,
            "{} cannot do this in {} with that alpha. Convert the tensors to floats.",
            args.name,
            operands.dtype
        );
    }
    let is_added = operator == Operator::Add;
    py.describe(if is_added {
        "Adds {alpha} × {1} to {0}, cell by cell."
    } else {
        "Subtracts {alpha} × {1} from {0}, cell by cell."
    });
    let (values, alpha) = (operands.read(py, operands.dtype)?, py.number(alpha)?);
    let alpha = py.scalar(operands.dtype, alpha);
    let scaled = py.map(&f::MUL, &[values[1], alpha])?;
    let value = py.map(if is_added { &f::ADD } else { &f::SUB }, &[values[0], scaled])?;
    operands.result(py, value)
}

fn divide(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    if args[2].is_none() {
        return pointwise::operator(py, args, Operator::Divide);
    }
    if args.choice(2, &["floor", "trunc"])? == "floor" {
        py.describe("Divides {0} by {1} and rounds down, cell by cell.");
        let operands = Operands::new(py, PyTorch, &[&args[0], &args[1]])?;
        return match operands.dtype {
            dtype if dtype.is_float() => operands.map(py, &FLOORED_QUOTIENT, dtype),
            _ => pointwise::operator(py, args, Operator::FloorDivide),
        };
    }
    py.describe("Divides {0} by {1} and cuts off the fraction, cell by cell.");
    pointwise::binary(py, args, &f::TRUNC_DIV, Domain::Any)
}

fn clamp(py: &mut Interpreter, args: &Arguments, low: &Value, high: &Value) -> Result<Value> {
    let x = args.array(py, 0)?.into();
    let has_tensor = low.as_array().or(high.as_array()).is_some();
    let (function, values): (_, &[&Value]) = match (low.given(), high.given()) {
        (None, None) => raise!(RuntimeError, "{} needs min or max.", args.name),
        (Some(low), None) => (if has_tensor { &MAXIMUM } else { &AT_LEAST }, &[&x, low]),
        (None, Some(high)) => (if has_tensor { &MINIMUM } else { &AT_MOST }, &[&x, high]),
        (Some(low), Some(high)) => (if has_tensor { &BETWEEN_TENSORS } else { &BETWEEN_NUMBERS }, &[&x, low, high]),
    };
    pointwise::apply(py, PyTorch, function, Domain::Any, values)
}

fn lerp(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (start, end) = (floats(py, args, 0)?, floats(py, args, 1)?);
    check_same_dtype(py, args, start, end)?;
    let weight = py.tensor_from(PyTorch, &args[2], Some(py.dtype(start)))?;
    let distance = py.map(&f::SUB, &[end, start])?;
    let step = py.map(&f::MUL, &[weight, distance])?;
    let value = py.map(&f::ADD, &[start, step])?;
    tensor(py, value)
}

fn masked_fill(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, mask) = (args.tensor(py, 0)?, args.tensor(py, 1)?);
    if py.dtype(mask) != DType::Bool {
        raise!(
            RuntimeError,
            "The mask must be bool, and this is {}. Compare it with something, as in mask == 0.",
            py.dtype(mask)
        );
    }
    let fill = py.tensor_from(PyTorch, &args[2], Some(py.dtype(x)))?;
    if py.rank(fill) > 0 {
        raise!(RuntimeError, "masked_fill takes a single number to fill with. For a tensor of them, use torch.where.");
    }
    if args[2].as_number().is_some_and(|number| number.is_finite() && !number.to(py.dtype(x)).is_finite()) {
        raise!(
            RuntimeError,
            "{} does not fit in {}. Use -inf, or torch.finfo(dtype).min.",
            py.repr(&args[2])?,
            py.dtype(x)
        );
    }
    crate::array::broadcast_shapes(&[py.shape(x), py.shape(mask)])?;
    let value = py.map(&f::SELECT, &[mask, fill, x])?;
    tensor(py, value)
}
