//! Operators, and the other functions that work cell by cell, with each library's promotion.

use std::f64::consts::{LN_2, LN_10};

use stepfold_ops::primitive::{Formula, Function, Point, functions as f};
use stepfold_tensor::{DType, Scalar};
use stepfold_trace::ValueId;

use super::promote::{self, Strength};
use super::{Array, products};
use crate::Library;
use crate::arguments::Arguments;
use crate::error::{Error, Result, raise};
use crate::interpreter::{Interpreter, Operator, Prefix};
use crate::value::Value;

/// NumPy answers 0 for an integer that is divided by 0.
static FLOOR_DIVIDE: Function =
    Function { formula: total(&f::FLOOR_DIV, |p| or_zero(&f::FLOOR_DIV, p)), ..f::FLOOR_DIV };
static MODULO: Function = Function { formula: total(&f::FLOOR_MOD, |p| or_zero(&f::FLOOR_MOD, p)), ..f::FLOOR_MOD };
static REMAINDER: Function = Function { formula: total(&f::REM, |p| or_zero(&f::REM, p)), ..f::REM };
/// In NumPy even a remainder of zero has the divisor's sign.
static FLOAT_MODULO: Function = Function::new("floor mod", f::FLOOR_MOD.formula.text, |p| {
    Scalar::Float((f::FLOOR_MOD.formula.apply)(p).as_f64().copysign(p.y.as_f64()))
});
/// PyTorch cuts an integer to a negative power towards zero.
static POWER: Function = Function { formula: total(&f::POW, truncated_power), ..f::POW };

static POWER_OF_MASK: Function =
    f::POW.derivative(|g| g.dy.refuse("A power has no gradient if its exponent is bool. Convert that with .float()."));

/// `//` on floats: the floor of the exact quotient, so that `1 // 0.1` is 9.
pub static FLOOR_QUOTIENT: Function = Function::new("floor_div", "⌊{x} / {y}⌋", |p| {
    let (x, y) = (p.x.as_f64(), p.y.as_f64());
    Scalar::Float(if y == 0.0 { x / y } else { stepfold_script::numbers::floor_quotient(x, y) })
})
.derivative(|g| g.dy.refuse("`//` has no gradient. For one of 0, use div with rounding_mode='floor'."));

pub static EXP2: Function = Function::new("exp2", "2 ^ {x}", |p| Scalar::Float(libm::exp2(p.x.as_f64())))
    .derivative(|g| g.chain(g.result * LN_2));

pub static LOG2: Function = Function::new("log2", "log₂({x})", |p| Scalar::Float(libm::log2(p.x.as_f64())))
    .derivative(|g| g.dy / (g.x() * LN_2));

pub static LOG10: Function = Function::new("log10", "log₁₀({x})", |p| Scalar::Float(libm::log10(p.x.as_f64())))
    .derivative(|g| g.dy / (g.x() * LN_10));

pub static LOG_ADD_EXP: Function = Function::new("logaddexp", "log(exp({x}) + exp({y}))", |p| {
    let (x, y) = (p.x.as_f64(), p.y.as_f64());
    Scalar::Float(if x == y { x + LN_2 } else { x.max(y) + libm::log1p(libm::exp(-(x - y).abs())) })
})
.derivative(|g| g.chain((g.own() - g.other()).then(&f::SIGMOID)));

const fn total(function: &Function, apply: fn(&Point) -> Scalar) -> Formula {
    Formula { apply, refusal: None, ..function.formula }
}

fn or_zero(function: &Function, point: &Point) -> Scalar {
    if point.y == Scalar::Int(0) { point.y } else { (function.formula.apply)(point) }
}

fn truncated_power(point: &Point) -> Scalar {
    match (point.x, point.y) {
        (Scalar::Int(base @ (1 | -1)), Scalar::Int(power @ ..0)) => Scalar::Int(if power % 2 == 0 { 1 } else { base }),
        (Scalar::Int(_), Scalar::Int(..0)) => Scalar::Int(0),
        _ => (f::POW.formula.apply)(point),
    }
}

/// An operand before it has the dtype in which it meets the others.
#[derive(Clone)]
pub enum Operand {
    Number(Scalar),
    Array(Array),
}

/// Operands of one function, and the dtype that they promote to.
pub struct Operands {
    pub library: Library,
    pub items: Vec<Operand>,
    pub dtype: DType,
}

impl Operands {
    pub fn new(py: &mut Interpreter, library: Library, values: &[&Value]) -> Result<Operands> {
        let mut operand = |value: &&Value| match (value.as_number(), value) {
            (Some(number), _) => Ok(Operand::Number(number)),
            (_, Value::Array(it)) if it.is_numpy_scalar() && library == Library::PyTorch => {
                py.item(it).map(Operand::Number)
            }
            _ => py.array_for(library, value).map(Operand::Array),
        };
        let items = values.iter().map(&mut operand).collect::<Result<Vec<_>>>()?;
        let weighed = |operand: &Operand| match operand {
            Operand::Number(number) => (promote::dtype_of_number(library, *number), Strength::Number),
            Operand::Array(array) => (array.dtype(), if array.rank() == 0 { Strength::NoAxes } else { Strength::Full }),
        };
        let dtype = promote::result_type(library, &items.iter().map(weighed).collect::<Vec<_>>());
        Ok(Operands { library, items, dtype })
    }

    /// Each as a value of this dtype. NumPy raises for an integer that the dtype cannot hold.
    pub fn read(&self, py: &mut Interpreter, dtype: DType) -> Result<Vec<ValueId>> {
        let mut read = |operand: &Operand| match operand {
            Operand::Number(number) if self.library == Library::NumPy => {
                py.checked_scalar(self.library, *number, dtype)
            }
            Operand::Number(number) => Ok(py.scalar(dtype, *number)),
            Operand::Array(array) => py.read(array).and_then(|value| py.cast(value, dtype)),
        };
        self.items.iter().map(&mut read).collect()
    }

    /// The array for a value that was worked out from these, laid out as they are.
    pub fn result(&self, py: &mut Interpreter, value: ValueId) -> Result<Value> {
        let arrays = self.items.iter().filter_map(|it| if let Operand::Array(array) = it { Some(array) } else { None });
        py.result_like(self.library, value, &arrays.collect::<Vec<_>>())
    }

    pub fn map(&self, py: &mut Interpreter, function: &'static Function, dtype: DType) -> Result<Value> {
        let values = self.read(py, dtype)?;
        let value = py.map(function, &values)?;
        self.result(py, value)
    }

    fn has_bool(&self) -> bool {
        self.items.iter().any(|operand| match operand {
            Operand::Number(number) => matches!(number, Scalar::Bool(_)),
            Operand::Array(array) => array.dtype() == DType::Bool,
        })
    }
}

/// The dtype that a function works in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    /// That of the operands.
    Any,
    /// The same, but that bools become int8 in NumPy.
    Numbers,
    Floats,
    /// Every operand counts as true or false.
    Truths,
    /// Only floats change, as under `floor`.
    Rounding,
}

pub fn apply(
    py: &mut Interpreter,
    library: Library,
    function: &'static Function,
    domain: Domain,
    values: &[&Value],
) -> Result<Value> {
    let operands = Operands::new(py, library, values)?;
    let dtype = match (domain, operands.dtype) {
        (Domain::Numbers, DType::Bool) if library == Library::NumPy => DType::Int8,
        (Domain::Floats, dtype) => promote::float_for(library, dtype),
        (Domain::Truths, _) => DType::Bool,
        (Domain::Rounding, dtype) if !dtype.is_inexact() => return operands.map(py, &f::COPY, dtype),
        (_, dtype) => dtype,
    };
    operands.map(py, function, dtype)
}

/// `(x)`: a function of one array. PyTorch takes no plain number there.
pub fn unary(py: &mut Interpreter, args: &Arguments, function: &'static Function, domain: Domain) -> Result<Value> {
    let array = args.array(py, 0)?;
    apply(py, args.library, function, domain, &[&array.into()])
}

/// `(x, y)`.
pub fn binary(py: &mut Interpreter, args: &Arguments, function: &'static Function, domain: Domain) -> Result<Value> {
    apply(py, args.library, function, domain, &[&args[0], &args[1]])
}

/// `(x, y)`: the function that stands for an operator.
pub fn operator(py: &mut Interpreter, args: &Arguments, operator: Operator) -> Result<Value> {
    operate(py, args.library, operator, &args[0], &args[1])
}

/// `(x, y)`: the remainder with the sign of x.
pub fn fmod(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let operands = Operands::new(py, args.library, &[&args[0], &args[1]])?;
    divide_whole(py, &operands, &f::REM, &REMAINDER)
}

fn divide_whole(
    py: &mut Interpreter,
    operands: &Operands,
    strict: &'static Function,
    total: &'static Function,
) -> Result<Value> {
    let dtype = if operands.dtype == DType::Bool { DType::Int8 } else { operands.dtype };
    let values = operands.read(py, dtype)?;
    let has_zero = dtype.is_integer() && py.tensor(values[1])?.iter().any(|divisor| !divisor.as_bool());
    if operands.library == Library::PyTorch && (has_zero || operands.dtype == DType::Bool) {
        raise!(
            RuntimeError,
            "{}",
            if has_zero { "An integer cannot be divided by zero." } else { "PyTorch cannot divide bools this way." }
        );
    }
    let value = py.map(if has_zero { total } else { strict }, &values)?;
    operands.result(py, value)
}

fn power(py: &mut Interpreter, operands: &Operands) -> Result<Value> {
    let is_numpy = operands.library == Library::NumPy;
    if let [Operand::Array(base), Operand::Number(Scalar::Float(0.5))] = &operands.items[..]
        && operands.dtype.is_inexact()
        && !base.is_numpy_scalar()
        && (is_numpy || operands.dtype != DType::Float16)
    {
        return Operands { items: vec![Operand::Array(base.clone())], ..*operands }.map(py, &f::SQRT, operands.dtype);
    }
    let values = operands.read(py, if operands.dtype == DType::Bool { DType::Int8 } else { operands.dtype })?;
    let is_negative = operands.dtype.is_integer() && py.tensor(values[1])?.iter().any(|power| power.as_int() < 0);
    let is_refused = match operands.items[1] {
        Operand::Number(power) => operands.dtype.is_integer() && power.as_int() < 0,
        Operand::Array(_) => is_negative && is_numpy,
    };
    if is_refused {
        raise!(ValueError, "An integer cannot be raised to a negative integer power. Make either of them a float.");
    }
    let is_mask = matches!(&operands.items[1], Operand::Array(power) if power.dtype() == DType::Bool);
    let function = match (is_negative, is_mask) {
        (true, _) => &POWER,
        (_, true) => &POWER_OF_MASK,
        _ => &f::POW,
    };
    let value = py.map(function, &values)?;
    let value = if is_numpy { value } else { py.cast(value, operands.dtype)? };
    operands.result(py, value)
}

/// An operator under a library's rules. Either operand may be one of Python's numbers.
pub fn operate(
    py: &mut Interpreter,
    library: Library,
    operator: Operator,
    left: &Value,
    right: &Value,
) -> Result<Value> {
    use Operator::*;
    if operator == MatMul {
        return products::matrix_product(py, library, left, right);
    }
    let operands = Operands::new(py, library, &[left, right])?;
    let is_numpy = library == Library::NumPy;
    let mut dtype = operands.dtype;
    let is_bool = dtype == DType::Bool;
    let function = match operator {
        Add if is_bool => &f::OR,
        Add => &f::ADD,
        Subtract if is_bool || (!is_numpy && operands.has_bool()) => {
            let message = "Bools cannot be subtracted. Write ~mask for the opposite, or convert them to numbers.";
            return Err(Error::new(if is_numpy { "TypeError" } else { "RuntimeError" }, message));
        }
        Subtract => &f::SUB,
        Multiply if is_bool => &f::AND,
        Multiply => &f::MUL,
        Divide => {
            dtype = if dtype.is_inexact() { dtype } else { library.default_float() };
            &f::DIV
        }
        FloorDivide if dtype.is_float() => &FLOOR_QUOTIENT,
        FloorDivide => return divide_whole(py, &operands, &f::FLOOR_DIV, &FLOOR_DIVIDE),
        Modulo if is_numpy && dtype.is_float() => &FLOAT_MODULO,
        Modulo => return divide_whole(py, &operands, &f::FLOOR_MOD, &MODULO),
        Power | MatMul => return power(py, &operands),
        And | Or | Xor | ShiftLeft | ShiftRight if dtype.is_inexact() => {
            let sign = operator.sign();
            let hint = "It binds tighter than a comparison, so write (a > 0) & (a < 1) with the brackets.";
            let message = format!("`{sign}` needs bools or integers, and these meet as {dtype}. {hint}");
            return Err(Error::new(if is_numpy { "TypeError" } else { "RuntimeError" }, message));
        }
        And if is_bool => &f::AND,
        Or if is_bool => &f::OR,
        And => &f::BIT_AND,
        Or => &f::BIT_OR,
        Xor => &f::XOR,
        ShiftLeft | ShiftRight => {
            dtype = if is_bool { DType::Int8 } else { dtype };
            if operator == ShiftLeft { &SHIFT_LEFT } else { &SHIFT_RIGHT }
        }
        Equal => &f::EQUAL,
        NotEqual => &f::NOT_EQUAL,
        Less => &f::LESS,
        LessEqual => &f::LESS_EQUAL,
        Greater => &f::GREATER,
        GreaterEqual => &f::GREATER_EQUAL,
    };
    let is_outside = |value: &Value| match (value, dtype.integer_range()) {
        (Value::Int(number), Some((low, high))) => !(low..=high).contains(number),
        _ => false,
    };
    if is_numpy && operator.compares() && (is_outside(left) || is_outside(right)) {
        dtype = DType::Float64;
    }
    // PyTorch scales a 16-bit float by a plain number in float32.
    if !is_numpy && dtype.is_float() && dtype.bytes() == 2 && matches!(operator, Multiply | Divide) {
        let values =
            operands.read(py, if right.as_number().or(left.as_number()).is_some() { DType::Float32 } else { dtype })?;
        let value = py.map(function, &values)?;
        let value = py.cast(value, dtype)?;
        return operands.result(py, value);
    }
    operands.map(py, function, dtype)
}

/// A shift by the dtype's width or more leaves only the sign.
static SHIFT_LEFT: Function = Function::new("shift left", "{x} << {y}", |p| {
    Scalar::Int(if (0..64).contains(&p.y.as_int()) { p.x.as_int().wrapping_shl(p.y.as_int() as u32) } else { 0 })
});
static SHIFT_RIGHT: Function = Function::new("shift right", "{x} >> {y}", |p| {
    Scalar::Int(p.x.as_int() >> if (0..64).contains(&p.y.as_int()) { p.y.as_int() } else { 127 })
});

fn sentence(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "Adds {0} and {1}, cell by cell.",
        Operator::Subtract => "Subtracts {1} from {0}, cell by cell.",
        Operator::Multiply => "Multiplies {0} by {1}, cell by cell.",
        Operator::Divide => "Divides {0} by {1}, cell by cell.",
        Operator::FloorDivide => "Divides {0} by {1} and rounds down, cell by cell.",
        Operator::Modulo => "Takes what is left of {0} after dividing by {1}, cell by cell.",
        Operator::Power => "Raises each cell of {0} to the power {1}.",
        Operator::MatMul => "Each cell is a row of {0} times a column of {1}, added up.",
        Operator::And => "Keeps what holds in both {0} and {1}, cell by cell.",
        Operator::Or => "Keeps what holds in {0} or in {1}, cell by cell.",
        Operator::Xor => "Keeps what holds in just one of {0} and {1}, cell by cell.",
        Operator::ShiftLeft => "Moves the bits of {0} to the left by {1}.",
        Operator::ShiftRight => "Moves the bits of {0} to the right by {1}.",
        Operator::Equal => "Marks where {0} equals {1}.",
        Operator::NotEqual => "Marks where {0} differs from {1}.",
        Operator::Less => "Marks where {0} is less than {1}.",
        Operator::LessEqual => "Marks where {0} is at most {1}.",
        Operator::Greater => "Marks where {0} is greater than {1}.",
        Operator::GreaterEqual => "Marks where {0} is at least {1}.",
    }
}

/// An operator in a script, with an array on at least one side.
fn operate_as_written(py: &mut Interpreter, operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    let is_tensor = |value: &Value| value.as_array().is_some_and(|it| it.library() == Library::PyTorch);
    let is_ndarray =
        |value: &Value| value.as_array().is_some_and(|it| it.library() == Library::NumPy && !it.is_numpy_scalar());
    if is_ndarray(left) && is_tensor(right) {
        raise!(
            TypeError,
            "`{}` cannot join a NumPy array and a tensor. Convert one, as with torch.from_numpy.",
            operator.sign()
        );
    }
    if is_tensor(left) && is_ndarray(right) {
        let result = operate(py, Library::NumPy, operator, left, right)?;
        let place = py.array_for(Library::NumPy, &result)?.place();
        return Ok(py.array_at(Library::PyTorch, place).into());
    }
    if let (Value::Array(base), Operator::Power, Value::Int(2)) = (left, operator, right)
        && is_ndarray(left)
        && base.dtype() == DType::Bool
    {
        return apply(py, Library::NumPy, &f::SQUARE, Domain::Numbers, &[left]);
    }
    let library = if is_tensor(left) || is_tensor(right) { Library::PyTorch } else { Library::NumPy };
    operate(py, library, operator, left, right)
}

/// `left + right` and the like, as an op.
pub fn infix(py: &mut Interpreter, operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    py.op(operator.sign(), sentence(operator), &[left, right], |py| operate_as_written(py, operator, left, right))
}

/// `target += right` and the like, as an op.
pub fn infix_in_place(py: &mut Interpreter, operator: Operator, target: &Array, right: &Value) -> Result<Value> {
    let left = Value::from(target);
    let sentence = format!("{} The result replaces the cells of {{0}} in place.", sentence(operator));
    py.op(operator.sign_in_place(), sentence, &[&left, right], |py| {
        let result = operate_as_written(py, operator, &left, right)?;
        py.write_result(target, &result).map(|()| left.clone())
    })
}

/// `-x`, `+x` or `~x`, as an op.
pub fn prefix(py: &mut Interpreter, prefix: Prefix, array: &Array) -> Result<Value> {
    let (name, sentence, function) = match prefix {
        Prefix::Negative => ("-", "Flips the sign of each cell of {0}.", &f::NEG),
        Prefix::Positive => ("+", "Leaves the cells of {0} as they are.", &f::COPY),
        Prefix::Invert if array.dtype() == DType::Bool => ("~", "Swaps true and false in {0}.", &f::NOT),
        Prefix::Invert => ("~", "Flips every bit of {0}, so that n becomes -n - 1.", &f::BIT_NOT),
    };
    let value = Value::from(array);
    py.op(name, sentence, &[&value], |py| match (prefix, array.dtype()) {
        (Prefix::Invert, dtype) if dtype.is_inexact() => {
            raise!(TypeError, "`~` needs bools or integers, and this is {dtype}.")
        }
        (Prefix::Negative | Prefix::Positive, DType::Bool) => {
            raise!(TypeError, "Bools have no sign. To swap true and false, write ~mask.")
        }
        (Prefix::Positive, _) if array.library() == Library::PyTorch => Ok(value.clone()),
        _ => apply(py, array.library(), function, Domain::Any, &[&value]),
    })
}

/// `where(condition, yes, no)`.
pub fn choose(py: &mut Interpreter, library: Library, condition: &Value, yes: &Value, no: &Value) -> Result<Value> {
    let condition = py.array_for(library, condition)?;
    if library == Library::PyTorch && !matches!(condition.dtype(), DType::Bool | DType::UInt8) {
        raise!(
            RuntimeError,
            "The condition must be bool, and this is {}. Compare it with something.",
            condition.dtype()
        );
    }
    let mut operands = Operands::new(py, library, &[yes, no])?;
    let mask = py.read(&condition)?;
    let mask = py.cast(mask, DType::Bool)?;
    // Here a number wraps round in NumPy too.
    let values =
        Operands { library: Library::PyTorch, items: operands.items.clone(), ..operands }.read(py, operands.dtype)?;
    let value = py.map(&f::SELECT, &[mask, values[0], values[1]])?;
    operands.items.insert(0, Operand::Array(condition));
    if py.rank(value) == 0 { py.new_array(library, value).map(Value::Array) } else { operands.result(py, value) }
}

/// `(x, min, max)`, of which either bound may be `None`.
pub fn clip(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let range =
        array.dtype().integer_range().filter(|_| args.library == Library::NumPy && array.dtype() != DType::Bool);
    let is_idle = |bound: &Value, is_low: bool| match (bound, range) {
        (&Value::Int(bound), Some((low, high))) => {
            if is_low {
                bound <= low
            } else {
                bound >= high
            }
        }
        _ => bound.is_none(),
    };
    let is_bool = array.dtype() == DType::Bool;
    let x = Value::Array(array);
    let (function, values): (_, &[&Value]) = match (is_idle(&args[1], true), is_idle(&args[2], false)) {
        (true, true) if args.library == Library::PyTorch => raise!(RuntimeError, "{} needs min or max.", args.name),
        (true, true) if is_bool => raise!(TypeError, "{} of bools needs a least or a greatest value.", args.name),
        (true, true) => (&f::COPY, &[&x]),
        (false, true) => (&f::MAXIMUM, &[&x, &args[1]]),
        (true, false) => (&f::MINIMUM, &[&x, &args[2]]),
        (false, false) => (&f::CLIP, &[&x, &args[1], &args[2]]),
    };
    apply(py, args.library, function, Domain::Any, values)
}

/// `(x, decimals)`: to the nearest, and a half to the even neighbour.
pub fn round(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let decimals = args.optional_int(py, 1)?.unwrap_or(0);
    let dtype = array.dtype();
    if decimals == 0 || (decimals > 0 && !dtype.is_inexact()) {
        let domain =
            if dtype == DType::Bool && args.library == Library::NumPy { Domain::Floats } else { Domain::Rounding };
        return apply(py, args.library, &f::ROUND, domain, &[&array.into()]);
    }
    let scale = libm::pow(10.0, decimals.unsigned_abs() as f64);
    let value = py.read(&array)?;
    let working = if !dtype.is_inexact() {
        DType::Float64
    } else if args.library == Library::PyTorch && dtype.bytes() == 2 {
        DType::Float32
    } else {
        dtype
    };
    let value = py.formula(&[value], |t| {
        let x = t[0].cast(working);
        if decimals > 0 { (x * scale).then(&f::ROUND) / scale } else { (x / scale).then(&f::ROUND) * scale }.cast(dtype)
    })?;
    py.result_like(args.library, value, &[&array])
}

/// `(x, nan, posinf, neginf)`, by those names.
pub fn nan_to_num(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let mut value = py.read(&array)?;
    if array.dtype().is_float() {
        let (least, greatest) = Scalar::finite_range(array.dtype());
        let mut number = |name, usual: Scalar| args[name].given().map_or(Ok(usual.as_f64()), |_| args.float(py, name));
        let (nan, high, low) = (number("nan", Scalar::Int(0))?, number("posinf", greatest)?, number("neginf", least)?);
        value = py.formula(&[value], |t| {
            let x = t[0];
            let result = x.then(&f::IS_NAN).select(x.number(nan), x);
            let result = x.is(&f::EQUAL, f64::INFINITY).select(x.number(high), result);
            x.is(&f::EQUAL, f64::NEG_INFINITY).select(x.number(low), result)
        })?;
    }
    py.result_like(args.library, value, &[&array])
}

/// `(a, b, rtol, atol, equal_nan)`: where |a - b| ≤ atol + rtol × |b|.
fn closeness(py: &mut Interpreter, args: &Arguments) -> Result<ValueId> {
    let operands = Operands::new(py, args.library, &[&args[0], &args[1]])?;
    if let (Library::PyTorch, a, b) = (args.library, &args[0], &args[1]) {
        let (a, b) = (py.array_for(args.library, a)?.dtype(), py.array_for(args.library, b)?.dtype());
        if a != b {
            raise!(RuntimeError, "{} needs one dtype, and these are {a} and {b}.", args.name);
        }
    }
    let dtype = if operands.dtype.is_inexact() { operands.dtype } else { args.library.default_float() };
    let values = operands.read(py, dtype)?;
    super::broadcast_shapes(&[py.shape(values[0]), py.shape(values[1])])?;
    let (relative, absolute, nan_is_equal) = (args.float(py, 2)?, args.float(py, 3)?, args.flag(py, 4)?);
    py.formula(&values, |t| {
        let (a, b) = (t[0], t[1]);
        let is_near = (a - b).then(&f::ABS).map(&f::LESS_EQUAL, &[b.then(&f::ABS) * relative + absolute]);
        let is_close = is_near.map(&f::AND, &[b.then(&f::IS_FINITE)]).map(&f::OR, &[a.map(&f::EQUAL, &[b])]);
        if nan_is_equal {
            is_close.map(&f::OR, &[a.then(&f::IS_NAN).map(&f::AND, &[b.then(&f::IS_NAN)])])
        } else {
            is_close
        }
    })
}

/// `(a, b, rtol, atol, equal_nan)`.
pub fn is_close(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let value = closeness(py, args)?;
    py.result(args.library, value)
}

/// `(a, b, rtol, atol, equal_nan)`.
pub fn all_close(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let value = closeness(py, args)?;
    all_hold(py, value)
}

/// `(a, b)`: whether the shapes and all the cells are equal.
pub fn all_equal(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (a, b) = (args.array(py, 0)?, args.array(py, 1)?);
    if a.shape() != b.shape() {
        return Ok(Value::Bool(false));
    }
    let operands = Operands::new(py, args.library, &[&a.into(), &b.into()])?;
    let values = operands.read(py, operands.dtype)?;
    let value = py.map(&f::EQUAL, &values)?;
    all_hold(py, value)
}

fn all_hold(py: &mut Interpreter, mask: ValueId) -> Result<Value> {
    let axes: Vec<usize> = (0..py.rank(mask)).collect();
    let all = py.reduce(stepfold_ops::primitive::ReduceKind::All, mask, &axes, false)?;
    py.show_result(all);
    Ok(py.tensor(all)?.get(0).into())
}
