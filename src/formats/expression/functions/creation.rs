//! Functions that make tensors, and conversions.

use super::{ABSENT, Function, function};
use crate::expression::arguments::Call;
use crate::expression::builder::{Builder, Built};
use crate::expression::spelling::Library;
use crate::expression::term::Term;
use stepfold_ir::Precondition;
use stepfold_tensor::{DType, DTypes};

const SHAPE: &str = "shape dtype";
const TORCH_SHAPE: &str = "... shape|size * dtype";

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    function(("array asarray", "x dtype"), ("tensor as_tensor", "x|data * dtype"), "", array),
    function(("astype", "x dtype"), (".to .type .astype", "x dtype"), "", convert),
    function(ABSENT, (".float", "x"), "float32", convert),
    function(ABSENT, (".double", "x"), "float64", convert),
    function(ABSENT, (".half", "x"), "float16", convert),
    function(ABSENT, (".bfloat16", "x"), "bfloat16", convert),
    function(ABSENT, (".int", "x"), "int32", convert),
    function(ABSENT, (".long", "x"), "int64", convert),
    function(ABSENT, (".bool", "x"), "bool", convert),
    function(("zeros", SHAPE), ("zeros", TORCH_SHAPE), "", |builder, call| filled(builder, call, &Term::float(0.0))),
    function(("ones", SHAPE), ("ones", TORCH_SHAPE), "", |builder, call| filled(builder, call, &Term::float(1.0))),
    function(("full", "shape fill_value dtype"), ("full", "shape|size fill_value * dtype"), "", full),
    function(("zeros_like", "x dtype"), ("zeros_like", "x * dtype"), "ZerosLike", like),
    function(("ones_like", "x dtype"), ("ones_like", "x * dtype"), "OnesLike", like),
    function(("arange", "start stop step * dtype"), ("arange", "start stop|end step * dtype"), "", range),
];

fn array(builder: &mut Builder, call: &Call) -> Built<Term> {
    match call.dtype(builder)? {
        Some(dtype) => builder.convert_numbers(call.need("x")?, dtype),
        None => builder.array(call.need("x")?),
    }
}

fn convert(builder: &mut Builder, call: &Call) -> Built<Term> {
    let dtype = call.dtype(builder)?.or(call.op.parse().ok());
    builder.convert(call.need("x")?, dtype.ok_or_else(|| call.fault("needs a dtype, such as float32."))?)
}

fn full(builder: &mut Builder, call: &Call) -> Built<Term> {
    filled(builder, call, call.need("fill_value")?)
}

fn filled(builder: &mut Builder, call: &Call, value: &Term) -> Built<Term> {
    let shape = builder.int_vector(call.need("shape")?)?;
    let value = match call.dtype(builder)? {
        Some(dtype) => builder.convert_numbers(value, dtype)?,
        None => builder.array(value)?,
    };
    builder.apply("Fill", &[&shape, &value])
}

fn like(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let filled = builder.apply(call.op, &[&x])?;
    builder.cast(&filled, call.dtype(builder)?.unwrap_or(builder.dtype(&x)))
}

fn range(builder: &mut Builder, call: &Call) -> Built<Term> {
    let (zero, one) = (Term::int(0), Term::int(1));
    let (start, stop) = match call.get("stop") {
        Some(stop) => (call.get("start").unwrap_or(&zero), stop),
        None => (&zero, call.need("start")?),
    };
    let bounds = [start, stop, call.get("step").unwrap_or(&one)];
    let library = builder.spelling.library;
    let all = Term::List(bounds.map(Term::clone).into());
    let given = builder.under(Library::NumPy, |builder| builder.array_dtype(&all, DTypes::INTEGER))?;
    if given.is_complex() || bounds.iter().any(|bound| builder.rank(bound).is_some_and(|rank| rank > 0)) {
        return Err(call.fault("takes a start, a stop and a step that are single real numbers."));
    }
    let (exact, usual) =
        if given.is_float() { (DType::Float64, library.float()) } else { (library.integer(), library.integer()) };
    let dtype = call.dtype(builder)?.unwrap_or(usual);
    if !DTypes::REAL.contains(dtype) || (given.is_float() && !dtype.is_float()) {
        return Err(call.fault(format!("cannot count in {dtype} here. Convert its result instead.")));
    }
    let bounds = builder.cast_all(&bounds, exact)?;
    let range = builder.apply("Range", &bounds.iter().collect::<Vec<_>>())?;
    let counted = builder.cast(&range, dtype)?;
    if dtype != exact && dtype.is_integer() {
        builder.require(&counted, Precondition::InRange);
    }
    Ok(counted)
}
