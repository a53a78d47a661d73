//! The module `math`.

use std::f64::consts::{E, PI, TAU};

use stepfold_tensor::Scalar;

use super::functions::whole;
use crate::Library;
use crate::arguments::Arguments;
use crate::builtin::{Builtin, Module, constant, function};
use crate::error::{Result, raise};
use crate::interpreter::{Interpreter, Operator, too_large};
use crate::value::Value;

pub static MATH: Module =
    Module { name: "math", library: Library::NumPy, tables: &[MEMBERS], classes: &[], modules: &[] };

static MEMBERS: &[Builtin] = &[
    constant("pi", |_, _| Ok(PI.into())),
    constant("e", |_, _| Ok(E.into())),
    constant("tau", |_, _| Ok(TAU.into())),
    constant("inf", |_, _| Ok(f64::INFINITY.into())),
    constant("nan", |_, _| Ok(f64::NAN.into())),
    function("sqrt(x)", "", |py, args| unary(py, args, f64::sqrt)),
    function("exp(x)", "", |py, args| unary(py, args, libm::exp)),
    function("expm1(x)", "", |py, args| unary(py, args, libm::expm1)),
    function("log(x, base=None)", "", |py, args| {
        let natural = unary(py, args, libm::log)?;
        let Some(base) = args[1].given() else { return Ok(natural) };
        let base = py.float(base)?;
        py.binary(Operator::Divide, &natural, &checked(args, &[base], libm::log(base))?)
    }),
    function("log2(x)", "", |py, args| unary(py, args, libm::log2)),
    function("log10(x)", "", |py, args| unary(py, args, libm::log10)),
    function("log1p(x)", "", |py, args| unary(py, args, libm::log1p)),
    function("sin(x)", "", |py, args| unary(py, args, libm::sin)),
    function("cos(x)", "", |py, args| unary(py, args, libm::cos)),
    function("tan(x)", "", |py, args| unary(py, args, libm::tan)),
    function("asin(x)", "", |py, args| unary(py, args, libm::asin)),
    function("acos(x)", "", |py, args| unary(py, args, libm::acos)),
    function("atan(x)", "", |py, args| unary(py, args, libm::atan)),
    function("sinh(x)", "", |py, args| unary(py, args, libm::sinh)),
    function("cosh(x)", "", |py, args| unary(py, args, libm::cosh)),
    function("tanh(x)", "", |py, args| unary(py, args, libm::tanh)),
    function("erf(x)", "", |py, args| unary(py, args, libm::erf)),
    function("fabs(x)", "", |py, args| unary(py, args, f64::abs)),
    function("radians(x)", "", |py, args| unary(py, args, f64::to_radians)),
    function("degrees(x)", "", |py, args| unary(py, args, f64::to_degrees)),
    function("pow(x, y)", "", |py, args| binary(py, args, libm::pow)),
    function("atan2(y, x)", "", |py, args| binary(py, args, libm::atan2)),
    function("hypot(x, y)", "", |py, args| binary(py, args, libm::hypot)),
    function("fmod(x, y)", "", |py, args| binary(py, args, libm::fmod)),
    function("copysign(x, y)", "", |py, args| binary(py, args, f64::copysign)),
    function("floor(x)", "", |py, args| rounded(py, args, f64::floor)),
    function("ceil(x)", "", |py, args| rounded(py, args, f64::ceil)),
    function("trunc(x)", "", |py, args| rounded(py, args, f64::trunc)),
    function("isnan(x)", "", |py, args| Ok(args.float(py, 0)?.is_nan().into())),
    function("isinf(x)", "", |py, args| Ok(args.float(py, 0)?.is_infinite().into())),
    function("isfinite(x)", "", |py, args| Ok(args.float(py, 0)?.is_finite().into())),
    function("isclose(a, b, *, rel_tol=1e-9, abs_tol=0.0)", "", |py, args| {
        let (a, b) = (args.float(py, 0)?, args.float(py, 1)?);
        let allowed = (args.float(py, 2)? * a.abs().max(b.abs())).max(args.float(py, 3)?);
        Ok((a == b || ((a - b).is_finite() && (a - b).abs() <= allowed)).into())
    }),
    function("prod(items, *, start=1)", "", |py, args| {
        py.items(&args[0])?
            .iter()
            .try_fold(args[1].clone(), |product, item| py.binary(Operator::Multiply, &product, item))
    }),
    function("factorial(n)", "", |py, args| {
        (1..=args.size(py, 0)? as i128).try_fold(1, i128::checked_mul).map(Value::Int).ok_or_else(too_large)
    }),
    function("comb(n, k)", "", |py, args| {
        let (n, k) = (args.size(py, 0)? as i128, args.size(py, 1)? as i128);
        let ways =
            (0..k.min(n - k)).try_fold(i128::from(k <= n), |ways, at| Some(ways.checked_mul(n - at)? / (at + 1)));
        ways.map(Value::Int).ok_or_else(too_large)
    }),
    function("isqrt(n)", "", |py, args| Ok(args.size(py, 0)?.isqrt().into())),
    function("gcd(a, b)", "", |py, args| {
        let mut pair = (args.int(py, 0)?.unsigned_abs(), args.int(py, 1)?.unsigned_abs());
        while pair.1 > 0 {
            pair = (pair.1, pair.0 % pair.1);
        }
        Ok(Value::Int(pair.0.into()))
    }),
];

/// Where NumPy would give a NaN or an infinity, `math` raises.
fn checked(args: &Arguments, operands: &[f64], result: f64) -> Result<Value> {
    let call = || {
        format!("math.{}({})", args.name, operands.iter().map(|it| format!("{it:?}")).collect::<Vec<_>>().join(", "))
    };
    let overflows = result.is_infinite() && operands.iter().all(|it| it.is_finite());
    if (result.is_nan() && !operands.iter().any(|it| it.is_nan()))
        || (overflows && (args.name.starts_with("log") || operands[0] == 0.0))
    {
        raise!(ValueError, "{} has no value among the real numbers.", call());
    }
    if overflows {
        raise!(OverflowError, "{} is too large for a float.", call());
    }
    Ok(Value::Float(result))
}

fn unary(py: &mut Interpreter, args: &Arguments, function: fn(f64) -> f64) -> Result<Value> {
    let x = args.float(py, 0)?;
    checked(args, &[x], function(x))
}

fn binary(py: &mut Interpreter, args: &Arguments, function: fn(f64, f64) -> f64) -> Result<Value> {
    let (x, y) = (args.float(py, 0)?, args.float(py, 1)?);
    checked(args, &[x, y], function(x, y))
}

fn rounded(py: &mut Interpreter, args: &Arguments, function: fn(f64) -> f64) -> Result<Value> {
    whole(match py.number(&args[0])? {
        Scalar::Float(number) => Scalar::Float(function(number)),
        number => number,
    })
}
