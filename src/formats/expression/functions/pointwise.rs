//! Functions of each element.

use super::{ABSENT, Function, function, shared};
use crate::expression::arguments::Call;
use crate::expression::builder::{Builder, Built};
use crate::expression::spelling::Library;
use crate::expression::term::Term;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::DType::{self, Bool, Float32, Float64, Int8};
use stepfold_tensor::{DTypes, Scalar};

const ONE: &str = "x";
const TWO: &str = "x y|other|exponent";

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    shared(("add", TWO), "AddV2", arithmetic),
    function(("subtract", TWO), ("subtract sub", TWO), "Sub", arithmetic),
    function(("multiply", TWO), ("multiply mul", TWO), "Mul", arithmetic),
    shared(("maximum", TWO), "Maximum", arithmetic),
    shared(("minimum", TWO), "Minimum", arithmetic),
    shared(("bitwise_and", TWO), "BitwiseAnd", arithmetic),
    shared(("bitwise_or", TWO), "BitwiseOr", arithmetic),
    shared(("bitwise_xor", TWO), "BitwiseXor", arithmetic),
    shared(("fmod", TWO), "TruncateMod", arithmetic),
    function(("divide true_divide", TWO), ("divide true_divide div", TWO), "RealDiv", divide),
    shared(("floor_divide", TWO), "FloorDiv", floor_divide),
    function(("remainder mod", TWO), ("remainder", TWO), "FloorMod", remainder),
    function(("pow power", TWO), ("pow", TWO), "Pow", power),
    function(("left_shift bitwise_left_shift", TWO), ("bitwise_left_shift", TWO), "LeftShift", shift),
    function(("right_shift bitwise_right_shift", TWO), ("bitwise_right_shift", TWO), "RightShift", shift),
    shared(("arctan2 atan2", TWO), "Atan2", angle_of_point),
    function(("equal", TWO), ("eq", TWO), "Equal", compare),
    function(("not_equal", TWO), ("not_equal ne", TWO), "NotEqual", compare),
    function(("less", TWO), ("less lt", TWO), "Less", compare),
    function(("less_equal", TWO), ("less_equal le", TWO), "LessEqual", compare),
    function(("greater", TWO), ("greater gt", TWO), "Greater", compare),
    function(("greater_equal", TWO), ("greater_equal ge", TWO), "GreaterEqual", compare),
    shared(("logical_and", TWO), "LogicalAnd", logical),
    shared(("logical_or", TWO), "LogicalOr", logical),
    shared(("logical_xor", TWO), "NotEqual", logical),
    shared(("logical_not", ONE), "LogicalNot", logical),
    function(ABSENT, (".where", "x condition y|other"), "", choose),
    shared(("where", "condition x y|other"), "", choose),
    function(ABSENT, ("masked_fill", "x mask value"), "", masked_fill),
    function(("clip", "x min|a_min max|a_max"), ("clip clamp", "x min max"), "", clip),
    function(("negative", ONE), ("negative neg", ONE), "Neg", signed),
    shared(("positive", ONE), "", signed),
    shared(("sign", ONE), "Sign", signed),
    shared(("abs absolute", ONE), "Abs", magnitude),
    shared(("square", ONE), "Square", square),
    function(("invert bitwise_not bitwise_invert", ONE), ("bitwise_not", ONE), "Invert", invert),
    shared(("floor", ONE), "Floor", rounding),
    shared(("ceil", ONE), "Ceil", rounding),
    function(("round around", ONE), ("round", ONE), "Round", rounding),
    function(("rint", ONE), ABSENT, "Rint", analytic),
    shared(("isnan", ONE), "IsNan", classify),
    shared(("isinf", ONE), "IsInf", classify),
    shared(("isfinite", ONE), "IsFinite", classify),
    function(("conj conjugate", ONE), ("conj", ONE), "Conj", part),
    shared(("real", ONE), "Real", part),
    shared(("imag", ONE), "Imag", part),
    shared(("angle", ONE), "Angle", part),
    shared(("reciprocal", ONE), "Reciprocal", analytic),
    shared(("sqrt", ONE), "Sqrt", analytic),
    shared(("exp", ONE), "Exp", analytic),
    shared(("expm1", ONE), "Expm1", analytic),
    shared(("log", ONE), "Log", analytic),
    shared(("log1p", ONE), "Log1p", analytic),
    shared(("sin", ONE), "Sin", analytic),
    shared(("cos", ONE), "Cos", analytic),
    shared(("tan", ONE), "Tan", analytic),
    shared(("sinh", ONE), "Sinh", analytic),
    shared(("cosh", ONE), "Cosh", analytic),
    shared(("tanh", ONE), "Tanh", analytic),
    shared(("arcsin asin", ONE), "Asin", analytic),
    shared(("arccos acos", ONE), "Acos", analytic),
    shared(("arctan atan", ONE), "Atan", analytic),
    shared(("arcsinh asinh", ONE), "Asinh", analytic),
    shared(("arccosh acosh", ONE), "Acosh", analytic),
    shared(("arctanh atanh", ONE), "Atanh", analytic),
    function(ABSENT, ("rsqrt", ONE), "Rsqrt", analytic),
    function(ABSENT, ("sigmoid", ONE), "Sigmoid", analytic),
    function(ABSENT, ("erf", ONE), "Erf", analytic),
    function(ABSENT, ("erfc", ONE), "Erfc", analytic),
    function(ABSENT, ("erfinv", ONE), "Erfinv", analytic),
    function(ABSENT, ("lgamma", ONE), "Lgamma", analytic),
    function(ABSENT, ("elu", ONE), "Elu", activation),
    function(ABSENT, ("selu", ONE), "Selu", activation),
    function(ABSENT, ("softplus", ONE), "Softplus", activation),
    function(ABSENT, ("softsign", ONE), "Softsign", activation),
    function(ABSENT, ("relu", ONE), "Relu", signed),
    function(ABSENT, ("relu6", ONE), "Relu6", signed),
    function(ABSENT, ("leaky_relu", "x negative_slope"), "LeakyRelu", leaky_relu),
];

fn operands<'c>(call: &'c Call) -> Built<[&'c Term; 2]> {
    Ok([call.need("x")?, call.need("y")?])
}

/// The one operand, in the dtype that it has on its own.
fn operand(builder: &mut Builder, call: &Call, allowed: DTypes) -> Built<Term> {
    let x = call.need("x")?;
    builder.cast(x, builder.common_dtype(&[x], allowed)?)
}

/// Both operands in their common dtype, which must be among `allowed`. NumPy takes two bools as int8.
fn promoted(builder: &mut Builder, call: &Call, allowed: DTypes) -> Built<[Term; 2]> {
    let dtype = match builder.common_dtype(&operands(call)?, allowed)? {
        Bool if builder.spelling.library == Library::NumPy => Int8,
        dtype => dtype,
    };
    admit(call, dtype, allowed)?;
    in_dtype(builder, call, dtype)
}

fn in_dtype(builder: &mut Builder, call: &Call, dtype: DType) -> Built<[Term; 2]> {
    let cast = builder.cast_all(&operands(call)?, dtype)?;
    Ok([cast[0].clone(), cast[1].clone()])
}

fn admit(call: &Call, dtype: DType, allowed: DTypes) -> Built<()> {
    if allowed.contains(dtype) { Ok(()) } else { Err(refusal(call, dtype, allowed)) }
}

fn refusal(call: &Call, dtype: DType, allowed: DTypes) -> Diagnostic {
    match dtype {
        Bool => call.fault("takes no bools here. Write `~` or `^` for logic, or convert them to integers first."),
        _ if call.op == "BitwiseXor" => {
            Diagnostic::at(call.span, "`^` is exclusive or, which floats do not have. For a power, write `**`.")
        }
        _ => call.fault(format!("needs {allowed}, but here the dtype is {dtype}. Convert the operands.")),
    }
}

fn arithmetic(builder: &mut Builder, call: &Call) -> Built<Term> {
    let is_bitwise = call.op.starts_with("Bitwise");
    let allowed = match call.op {
        _ if is_bitwise => DTypes::INTEGER,
        "Maximum" | "Minimum" | "TruncateMod" => DTypes::REAL,
        _ => DTypes::NUMBER,
    };
    let dtype = builder.common_dtype(&operands(call)?, if is_bitwise { DTypes::BOOL } else { allowed })?;
    let on_bools = match call.op {
        "AddV2" | "Maximum" | "BitwiseOr" => "LogicalOr",
        "Mul" | "Minimum" | "BitwiseAnd" => "LogicalAnd",
        "BitwiseXor" => "NotEqual",
        "Sub" if dtype == Bool || (builder.is_pytorch() && has_bools(builder, call)?) => {
            return Err(refusal(call, Bool, allowed));
        }
        _ => "",
    };
    if dtype == Bool && !on_bools.is_empty() {
        let [x, y] = in_dtype(builder, call, Bool)?;
        return builder.apply(on_bools, &[&x, &y]);
    }
    if call.op == "Mul" && scales_in_float32(builder, call, dtype)? {
        return in_float32(builder, call, dtype);
    }
    let [x, y] = promoted(builder, call, allowed)?;
    builder.apply(call.op, &[&x, &y])
}

fn has_bools(builder: &Builder, call: &Call) -> Built<bool> {
    let [x, y] = operands(call)?.map(|operand| builder.array_dtype(operand, DTypes::NUMBER));
    Ok(x? == Bool || y? == Bool)
}

/// PyTorch does not round a number to a 16-bit float before it multiplies or divides by it.
fn scales_in_float32(builder: &Builder, call: &Call, dtype: DType) -> Built<bool> {
    let has_scalar = operands(call)?.iter().any(|operand| builder.rank(operand) == Some(0));
    Ok(builder.is_pytorch() && dtype.is_float() && dtype.bytes() == 2 && has_scalar)
}

fn in_float32(builder: &mut Builder, call: &Call, dtype: DType) -> Built<Term> {
    let [x, y] = in_dtype(builder, call, Float32)?;
    let result = builder.apply(call.op, &[&x, &y])?;
    builder.cast(&result, dtype)
}

fn divide(builder: &mut Builder, call: &Call) -> Built<Term> {
    let dtype = match builder.common_dtype(&operands(call)?, DTypes::INEXACT)? {
        dtype if dtype.is_inexact() => dtype,
        dtype if builder.spelling.library == Library::TensorFlow && dtype.bytes() > 2 => Float64,
        _ => builder.spelling.library.float(),
    };
    if scales_in_float32(builder, call, dtype)? {
        return in_float32(builder, call, dtype);
    }
    let [x, y] = in_dtype(builder, call, dtype)?;
    builder.apply(call.op, &[&x, &y])
}

/// The op takes the floor of the rounded quotient, so `1 // 0.1` would be 10. Python's comes from the remainder.
fn floor_divide(builder: &mut Builder, call: &Call) -> Built<Term> {
    let [x, y] = promoted(builder, call, DTypes::REAL)?;
    let dtype = builder.dtype(&x);
    if dtype.is_integer() || builder.spelling.library == Library::TensorFlow {
        return builder.apply("FloorDiv", &[&x, &y]);
    }
    let wide = if dtype == Float64 { dtype } else { Float32 };
    let x = builder.cast(&x, wide)?;
    let y = builder.cast(if scales_in_float32(builder, call, dtype)? { call.need("y")? } else { &y }, wide)?;
    let zero = builder.cast(&Term::int(0), wide)?;
    let truncated = builder.apply("TruncateMod", &[&x, &y])?;
    let floored = builder.apply("FloorMod", &[&x, &y])?;
    let multiple = builder.apply("Sub", &[&x, &truncated])?;
    let times = builder.apply("RealDiv", &[&multiple, &y])?;
    let times = builder.apply("Round", &[&times])?;
    let is_negative = builder.apply("NotEqual", &[&truncated, &floored])?;
    let quotient = builder.apply("Sub", &[&times, &is_negative])?;
    // The op has the right infinity for a divisor of zero, and the right sign for a quotient of zero.
    let by_zero = builder.apply("Equal", &[&y, &zero])?;
    let is_zero = builder.apply("Equal", &[&quotient, &zero])?;
    let is_plain = builder.apply("LogicalOr", &[&by_zero, &is_zero])?;
    let plain = builder.apply("FloorDiv", &[&x, &y])?;
    let result = builder.apply("SelectV2", &[&is_plain, &plain, &quotient])?;
    builder.cast(&result, dtype)
}

fn remainder(builder: &mut Builder, call: &Call) -> Built<Term> {
    let [x, y] = promoted(builder, call, DTypes::REAL)?;
    let remainder = builder.apply("FloorMod", &[&x, &y])?;
    if builder.dtype(&x).is_integer() || builder.spelling.library != Library::NumPy {
        return Ok(remainder);
    }
    // In NumPy even a zero has the divisor's sign.
    let size = builder.apply("Abs", &[&remainder])?;
    if call.need("y")?.as_number().is_some_and(|divisor| divisor.as_f64() > 0.0) {
        return Ok(size);
    }
    let sign = builder.apply("Sign", &[&y])?;
    builder.apply("Mul", &[&size, &sign])
}

fn power(builder: &mut Builder, call: &Call) -> Built<Term> {
    let [base, exponent] = operands(call)?;
    if builder.array_dtype(base, DTypes::NUMBER)? == Bool {
        return Err(refusal(call, Bool, DTypes::NUMBER));
    }
    // The libraries take a square root here, which differs from the power at -inf.
    let is_root = exponent.as_number() == Some(Scalar::Float(0.5)) && builder.rank(base) != Some(0);
    if is_root && !builder.is_number(base) {
        let base = builder.cast(base, builder.common_dtype(&[base, exponent], DTypes::NUMBER)?)?;
        return builder.apply("Sqrt", &[&base]);
    }
    let [x, y] = promoted(builder, call, DTypes::NUMBER)?;
    builder.apply("Pow", &[&x, &y])
}

/// The op holds the distance within the dtype's width, where the libraries shift every bit out.
fn shift(builder: &mut Builder, call: &Call) -> Built<Term> {
    let [x, distance] = promoted(builder, call, DTypes::INTEGER)?;
    let dtype = builder.dtype(&x);
    let last = i64::from(dtype.bits()) - 1;
    let shifted = builder.apply(call.op, &[&x, &distance])?;
    let is_within = call.need("y")?.as_int().is_some_and(|distance| (0..=last).contains(&distance));
    if is_within || builder.spelling.library == Library::TensorFlow {
        return Ok(shifted);
    }
    let held = builder.apply("ClipByValue", &[&distance, &Term::int(0), &Term::int(last)])?;
    let is_within = builder.apply("Equal", &[&distance, &held])?;
    let keeps_sign = call.op == "RightShift" && !dtype.is_unsigned();
    let emptied = if keeps_sign { builder.apply(call.op, &[&x, &Term::int(last)])? } else { Term::int(0) };
    builder.apply("SelectV2", &[&is_within, &shifted, &emptied])
}

fn angle_of_point(builder: &mut Builder, call: &Call) -> Built<Term> {
    let library = builder.spelling.library;
    let mut dtype = library.inexact(builder.common_dtype(&operands(call)?, DTypes::FLOAT)?);
    if library == Library::NumPy && operands(call)?.iter().all(|operand| !builder.is_number(operand)) {
        let [y, x] = operands(call)?.map(|operand| builder.array_dtype(operand, DTypes::FLOAT));
        dtype = library.promote(library.inexact(y?), library.inexact(x?));
    }
    let [y, x] = in_dtype(builder, call, dtype)?;
    builder.emit(call.op, &[y, x], Attrs::new())
}

fn compare(builder: &mut Builder, call: &Call) -> Built<Term> {
    let dtype = builder.common_dtype(&operands(call)?, DTypes::ALL)?;
    let [left, right] = operands(call)?.map(|operand| builder.array_dtype(operand, DTypes::ALL));
    if dtype.is_float() && left?.is_integer() && right?.is_integer() {
        return Err(call.fault("has no dtype that holds both uint64 and signed integers. Convert one of them."));
    }
    let [x, y] = in_dtype(builder, call, dtype)?;
    builder.apply(call.op, &[&x, &y])
}

fn logical(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.truth(call.need("x")?)?;
    if call.op == "LogicalNot" {
        return builder.apply(call.op, &[&x]);
    }
    let y = builder.truth(call.need("y")?)?;
    builder.apply(call.op, &[&x, &y])
}

fn choose(builder: &mut Builder, call: &Call) -> Built<Term> {
    if call.get("x").is_none() {
        return Err(call.fault("takes a condition and two values here. To pick elements, write x[condition]."));
    }
    let condition = builder.truth(call.need("condition")?)?;
    let [x, y] = in_dtype(builder, call, builder.common_dtype(&operands(call)?, DTypes::ALL)?)?;
    builder.apply("SelectV2", &[&condition, &x, &y])
}

fn masked_fill(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, DTypes::ALL)?;
    let (mask, value) = (call.need("mask")?, call.need("value")?);
    if builder.array_dtype(mask, DTypes::BOOL)? != Bool || builder.rank(value) != Some(0) {
        return Err(call.fault("takes a mask of bools and one number, as in x.masked_fill(mask == 0, -inf)."));
    }
    let value = builder.convert_numbers(value, builder.dtype(&x))?;
    builder.apply("SelectV2", &[mask, &value, &x])
}

fn clip(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let bounds = [call.get("min"), call.get("max")];
    let all: Vec<&Term> = [Some(&x)].into_iter().chain(bounds).flatten().collect();
    let dtype = builder.common_dtype(&all, DTypes::REAL)?;
    admit(call, dtype, DTypes::REAL)?;
    let all = builder.cast_all(&all, dtype)?;
    let is_ordered = |low: &Term, high: &Term| {
        low.as_number().zip(high.as_number()).is_some_and(|(low, high)| low.as_f64() <= high.as_f64())
    };
    match bounds {
        [None, None] => Err(call.fault("needs a lower bound, an upper bound or both.")),
        [Some(_), None] => builder.emit("Maximum", &all, Attrs::new()),
        [None, Some(_)] => builder.emit("Minimum", &all, Attrs::new()),
        [Some(low), Some(high)] if is_ordered(low, high) => builder.emit("ClipByValue", &all, Attrs::new()),
        // Where the bounds cross, the upper one wins, and in ClipByValue the lower.
        _ => {
            let raised = builder.apply("Maximum", &[&all[0], &all[1]])?;
            builder.apply("Minimum", &[&raised, &all[2]])
        }
    }
}

/// A function that bools do not have.
fn signed(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, DTypes::NUMBER)?;
    let dtype = builder.dtype(&x);
    admit(call, dtype, if call.op == "Sign" && builder.is_pytorch() { DTypes::REAL } else { DTypes::NUMBER })?;
    if call.op.is_empty() {
        return Ok(x);
    }
    let result = builder.apply(call.op, &[&x])?;
    if call.op == "Sign" && builder.is_pytorch() && dtype.is_float() {
        let is_nan = builder.apply("IsNan", &[&x])?;
        return builder.apply("SelectV2", &[&is_nan, &Term::int(0), &result]);
    }
    Ok(result)
}

fn magnitude(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, DTypes::NUMBER)?;
    match builder.dtype(&x) {
        Bool if builder.is_pytorch() => Err(refusal(call, Bool, DTypes::NUMBER)),
        Bool => Ok(x),
        dtype => builder.apply(if dtype.is_complex() { "ComplexAbs" } else { "Abs" }, &[&x]),
    }
}

fn square(builder: &mut Builder, call: &Call) -> Built<Term> {
    let mut x = operand(builder, call, DTypes::NUMBER)?;
    if builder.dtype(&x) == Bool {
        let library = builder.spelling.library;
        x = builder.cast(&x, if library == Library::NumPy { Int8 } else { library.integer() })?;
    }
    builder.apply(call.op, &[&x])
}

fn invert(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, DTypes::BOOL)?;
    if builder.dtype(&x) == Bool {
        return builder.apply("LogicalNot", &[&x]);
    }
    admit(call, builder.dtype(&x), DTypes::INTEGER)?;
    builder.apply(call.op, &[&x])
}

fn rounding(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, DTypes::REAL)?;
    admit(call, builder.dtype(&x), DTypes::REAL)?;
    if builder.dtype(&x).is_integer() { Ok(x) } else { builder.apply(call.op, &[&x]) }
}

fn classify(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, DTypes::REAL)?;
    builder.apply(call.op, &[&x])
}

fn part(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, DTypes::COMPLEX)?;
    let dtype = builder.dtype(&x);
    admit(call, dtype, DTypes::NUMBER)?;
    match call.op {
        _ if dtype.is_complex() || call.op == "Conj" => builder.apply(call.op, &[&x]),
        "Real" => Ok(x),
        "Imag" if !builder.is_pytorch() => builder.apply("ZerosLike", &[&x]),
        _ => Err(refusal(call, dtype, DTypes::COMPLEX)),
    }
}

/// A function whose result is a float even for integers.
fn analytic(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = call.need("x")?;
    let dtype = builder.common_dtype(&[x], DTypes::INEXACT)?;
    if call.op == "Reciprocal" && !dtype.is_inexact() && !builder.is_pytorch() {
        return Err(call.fault("of an integer is an integer in NumPy, and so mostly 0. Write 1 / x."));
    }
    let x = builder.cast(x, builder.spelling.library.inexact(dtype))?;
    builder.emit(call.op, &[x], Attrs::new())
}

fn activation(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, DTypes::FLOAT)?;
    builder.emit(call.op, &[x], Attrs::new())
}

fn leaky_relu(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, DTypes::FLOAT)?;
    let slope = call.get("negative_slope").map_or(Some(Scalar::Float(0.01)), Term::as_number);
    let slope = slope.ok_or_else(|| call.fault("needs its slope written out as a number."))?;
    // The op keeps its slope as a float32.
    if builder.dtype(&x) == Float64 {
        let is_positive = builder.apply("Greater", &[&x, &Term::int(0)])?;
        let leaked = builder.apply("Mul", &[&x, &Term::Number(slope)])?;
        return builder.apply("SelectV2", &[&is_positive, &x, &leaked]);
    }
    builder.emit(call.op, &[x], Attrs::new().with("alpha", Attr::Float(slope.as_f64())))
}
