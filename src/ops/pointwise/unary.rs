//! Signs, roundings, casts and the parts of complex numbers.

use super::{formula, unary};
use crate::primitive::Function;
use crate::primitive::functions::{self, ABS, ANGLE, CAST, CEIL, CONJ, FLOOR, IMAG, NEG, REAL, SIGN, SQUARE};
use crate::{AttrDef, AttrKind, Example, Gradient, OpDef};
use stepfold_tensor::DType::{Complex64, Float32, Int8, Int32};
use stepfold_tensor::DTypes;
use stepfold_tensor::Scalar::Int;

const SIGNS: &[&str] = &["[-2.5, -1, 0, 0.5, 3]"];
const HALVES: &[&str] = &["[-1.5, -0.5, 0.5, 1.2, 1.5, 2.5]"];
const POINTS: &[&str] = &["[3+4j, -1+0j, 0-2j]"];

pub static OPS: &[OpDef] = &[
    unary("Abs", DTypes::REAL, ABS)
        .help("Drops the sign of each element.")
        .shown_on(Int8, &["[-5, 0, 7, -127, -128]"])
        .derivative(|g| g.dy() * g.x().then("Sign")),
    unary("Neg", DTypes::NUMBER, NEG)
        .help("Flips the sign of each element.")
        .shown_on(Float32, SIGNS)
        .derivative(|g| -g.dy()),
    unary("Sign", DTypes::NUMBER, SIGN)
        .help("Gives -1, 0 or 1 by each element's sign. A complex number is scaled to length 1.")
        .shown_on(Float32, SIGNS)
        .derivative(|g| g.x().then("ZerosLike")),
    unary("Square", DTypes::NUMBER, SQUARE)
        .help("Multiplies each element by itself.")
        .shown_on(Int8, &["[-3, 2, 11, 12]"])
        .derivative(|g| g.chain(g.x() * 2.0)),
    RECIPROCAL,
    OpDef { name: "Inv", ..RECIPROCAL }.help("Divides 1 by each element: an older name for Reciprocal."),
    unary("Floor", DTypes::FLOAT, FLOOR)
        .help("Rounds each element down to a whole number.")
        .shown_on(Float32, HALVES)
        .flat(),
    unary("Ceil", DTypes::FLOAT, CEIL)
        .help("Rounds each element up to a whole number.")
        .shown_on(Float32, HALVES)
        .flat(),
    ROUND,
    OpDef { name: "Rint", dtypes: DTypes::FLOAT, ..ROUND },
    OpDef {
        attrs: &[
            AttrDef::new("DstT", AttrKind::DType(DTypes::ALL, None), "The dtype to convert to."),
            AttrDef::new("Truncate", AttrKind::Bool(false), "Cut a float's extra bits off, instead of rounding them."),
        ],
        example: Example::new(Float32, &["[0.1, 2049, 2051, 65520, 1e-8]"]).with(&[("DstT", "float16")]),
        types: |signature| Ok(vec![signature.ty(0).with_dtype(signature.attrs.dtype("DstT").unwrap_or(Float32))]),
        ..unary("Cast", DTypes::ALL, CAST)
    }
    .help("Converts each element to another dtype: floats round, integers wrap, and a float stops at an integer dtype's ends.")
    .derivative(|g| g.dy().cast(g.x().dtype())),
    OpDef { grad: Gradient::SHAPE_ONLY, ..unary("ZerosLike", DTypes::ALL, formula("zeros_like({x})", |_| Int(0))) }
        .help("Gives zeros in the shape and dtype of its input.")
        .shown_on(Float32, &["[[3, -1, inf],\n [2, nan, 5]]"]),
    OpDef { grad: Gradient::SHAPE_ONLY, ..unary("OnesLike", DTypes::ALL, formula("ones_like({x})", |_| Int(1))) }
        .help("Gives ones in the shape and dtype of its input.")
        .shown_on(Int32, &["[[3, -1, 0],\n [2, 7, 5]]"]),
    unary("Conj", DTypes::NUMBER, CONJ)
        .help("Flips the sign of each element's imaginary part.")
        .shown_on(Complex64, POINTS)
        .derivative(|g| g.dy().conj()),
    part("Real", REAL)
        .help("Keeps the real part of each complex element.")
        .derivative(|g| g.dy().cast(g.x().dtype())),
    part("Imag", IMAG)
        .help("Keeps the imaginary part of each complex element.")
        .derivative(|g| g.dy().number(0.0).op("Complex", &[g.dy()])),
    part("ComplexAbs", ABS)
        .help("Measures each complex element's distance from zero.")
        .derivative(|g| (g.dy().cast(g.x().dtype()) * g.x()).op("DivNoNan", &[g.result().cast(g.x().dtype())])),
    part("Angle", ANGLE)
        .help("Measures each complex element's angle from the positive real axis, from -π to π.")
        .derivative(|g| -g.dy().cast(g.x().dtype()) / g.x().then("Imag").op("Complex", &[g.x().then("Real")])),
];

const RECIPROCAL: OpDef = unary("Reciprocal", DTypes::INEXACT, functions::RECIPROCAL)
    .help("Divides 1 by each element.")
    .shown_on(Float32, &["[4, -0.5, 0, -0.0, inf]"])
    .derivative(|g| g.result().op("ReciprocalGrad", &[g.dy()]));

const ROUND: OpDef = unary("Round", DTypes::REAL, functions::ROUND)
    .help("Rounds each element to the nearest whole number. A half goes to the even one.")
    .shown_on(Float32, HALVES)
    .flat();

/// An op from complex numbers to real ones.
const fn part(name: &'static str, function: Function) -> OpDef {
    OpDef {
        types: |signature| Ok(vec![signature.ty(0).with_dtype(signature.dtype(0).real())]),
        ..unary(name, DTypes::COMPLEX, function).shown_on(Complex64, POINTS)
    }
}
