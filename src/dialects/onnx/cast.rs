//! ONNX's numbers for dtypes, and the ops that change a dtype.

use super::arguments::Arguments;
use super::rows::{choice, int, op, usually};
use super::terms::Terms;
use crate::table::Types;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::primitive::{Function, Map, Point, Primitive, Term, functions};
use stepfold_ops::{AttrDef, Attrs, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Scalar};

/// In the order of `TensorProto.DataType`.
#[rustfmt::skip]
const NAMES: [&str; 29] = [
    "undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64",
    "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2",
    "float8_e5m2fnuz", "uint4", "int4", "float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn", "float6_e3m2fn",
];

/// The dtype that ONNX gives this number.
pub fn dtype_of(code: i64) -> Result<DType, Diagnostic> {
    let name = name_of(code).ok_or_else(|| Diagnostic::new(format!("ONNX has no dtype with the number {code}.")))?;
    let found = DType::ALL.into_iter().find(|dtype| dtype.name() == name);
    found.ok_or_else(|| Diagnostic::new(format!("stepfold cannot compute with the dtype {name}.")))
}

/// What stepfold calls the dtype of this number, whether or not it can compute with it.
pub fn name_of(code: i64) -> Option<&'static str> {
    NAMES.get(usize::try_from(code).ok()?).copied()
}

/// ONNX's number for a dtype, or 0 if it has none.
pub fn code_of(dtype: DType) -> i64 {
    NAMES.iter().position(|name| *name == dtype.name()).unwrap_or(0) as i64
}

/// The dtype that an attribute numbers. One that is absent or 0 stands for `usual`.
pub(super) fn dtype_in(site: &Signature, name: &str, usual: DType) -> OpResult<DType> {
    match site.optional_int(name)? {
        None | Some(0) => Ok(usual),
        Some(code) => dtype_of(code)
            .map_err(|error| site.fault(format!("has {name} = {code}. {}", error.message.trim_end_matches('.')))),
    }
}

const ATTRS: &[AttrDef] = &[int("to"), usually("saturate", 1), choice("round_mode", &["up", "down", "nearest"])];

#[rustfmt::skip]
pub(super) static OPS: &[OpDef] = &[
    op("onnx.Cast", 1..=1, Class::Pointwise, "Converts to another dtype.", (|site| types(site, target(site)?), cast)).attrs(ATTRS),
    op("onnx.CastLike", 2..=2, Class::Pointwise, "Converts the first to the dtype of the second.", (|site| types(site, site.dtype(1)), cast)).attrs(ATTRS.split_at(1).1),
    op("onnx.BitCast", 1..=1, Class::Pointwise, "Reads the same bits as another dtype.", (bit_cast_types, bit_cast)).attrs(&[int("to")]),
];

fn target(site: &Signature) -> OpResult<DType> {
    site.require(site.is_set("to"), || "needs a dtype in to".to_owned())?;
    dtype_in(site, "to", site.dtype(0))
}

fn types(site: &Signature, to: DType) -> Types {
    site.require_dtype(0, DTypes::REAL.or(DTypes::BOOL))?;
    site.require(!to.is_complex(), || format!("cannot give {to}"))?;
    Ok(vec![site.ty(0).with_dtype(to)])
}

fn cast(op: &mut Lowering) -> Lowered {
    converted(op.operands[0], op.dtype(), &op.signature.attrs).into_result()
}

/// `attrs` has `saturate`, and may have `round_mode`.
pub(super) fn converted<'b>(x: Term<'b>, to: DType, attrs: &Attrs) -> Term<'b> {
    static TO_POWER_OF_TWO: Function = Function::new("cast", "cast({x})", power_of_two);
    let by = |function, attrs| x.apply(Primitive::Map(Map { function, dtype: Some(to), attrs }), &[]);
    match to {
        _ if x.dtype() == to => x,
        DType::Float8E8M0FNU => by(&TO_POWER_OF_TWO, attrs.clone()),
        _ if to.is_float() && to.bits() == 8 && attrs.int("saturate") != 0 => {
            by(&functions::SATURATING_CAST, Attrs::new())
        }
        // ONNX leaves the result open for a float that is out of range. Its own tests have 0 for 4 bits, and ONNX Runtime
        // keeps the low bits of an int32.
        DType::Int4 | DType::UInt4 if x.dtype().is_float() => {
            let whole = x.widened().cast(DType::Int32);
            let narrow = whole.cast(to);
            narrow.only_where(narrow.cast(DType::Int32).map(&functions::EQUAL, &[whole]))
        }
        _ if to.is_integer() && to.bits() < 32 && x.dtype().is_float() => x.widened().cast(DType::Int32).cast(to),
        _ => x.cast(to),
    }
}

fn power_of_two(p: &Point) -> Scalar {
    const FARTHEST: i32 = 127;
    let size = p.x.as_f64().abs();
    let (fraction, above) = libm::frexp(size);
    let rounds_up = match p.attrs.text("round_mode") {
        "down" => false,
        "nearest" => fraction >= 0.75,
        _ => fraction > 0.5,
    };
    let exponent = match size {
        0.0 => i32::MIN,
        f64::INFINITY => i32::MAX,
        _ => above - i32::from(!rounds_up),
    };
    let kept = exponent.clamp(-FARTHEST, FARTHEST);
    let is_lost = size.is_nan() || (kept != exponent && p.attrs.int("saturate") == 0);
    Scalar::Float(if is_lost { f64::NAN } else { libm::ldexp(1.0, kept) })
}

fn bit_cast_types(site: &Signature) -> Types {
    let (from, to) = (site.dtype(0), target(site)?);
    let width = |dtype: DType| if dtype == DType::Bool { 8 } else { dtype.bits() };
    site.require(width(from) == width(to), || format!("cannot read {from} as {to}, which has another width"))?;
    Ok(vec![site.ty(0).with_dtype(to)])
}

fn bit_cast(op: &mut Lowering) -> Lowered {
    static SAME_BITS: Function =
        Function::new("bitcast", "bitcast({x})", |p| Scalar::from_bits(p.x.to_bits(p.dtype), p.result));
    op.as_primitive(Primitive::Map(Map { dtype: Some(op.dtype()), ..Map::new(&SAME_BITS) }))
}
