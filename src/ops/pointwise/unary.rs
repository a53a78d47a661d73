//! Signs, roundings, casts and the parts of complex numbers.

use super::{Point, unary, when};
use crate::math::{self, complex};
use crate::{AttrDef, AttrKind, Example, Gradient, OpDef};
use stepfold_tensor::DType::{Complex64, Float32, Float64, Int8, Int32};
use stepfold_tensor::Scalar::{Float, Int};
use stepfold_tensor::{Complex, DType, DTypes, Scalar};

const SIGNS: &[&str] = &["[-2.5, -1, 0, 0.5, 3]"];
const HALVES: &[&str] = &["[-1.5, -0.5, 0.5, 1.2, 1.5, 2.5]"];
const POINTS: &[&str] = &["[3+4j, -1+0j, 0-2j]"];

pub static OPS: &[OpDef] = &[
    unary("Abs", DTypes::REAL, "|{x}|", |p| math::abs(p.x))
        .help("Drops the sign of each element.")
        .shown_on(Int8, &["[-5, 0, 7, -127, -128]"])
        .derivative(|g| g.dy() * g.x().then("Sign")),
    unary("Neg", DTypes::NUMBER, "−{x}", |p| math::neg(p.x))
        .help("Flips the sign of each element.")
        .shown_on(Float32, SIGNS)
        .derivative(|g| -g.dy()),
    unary("Sign", DTypes::NUMBER, "sign({x})", |p| if p.x.as_bool() { math::sign(p.x) } else { Int(0) })
        .help("Gives -1, 0 or 1 by each element's sign. A complex number is scaled to length 1.")
        .shown_on(Float32, SIGNS)
        .derivative(|g| g.x().then("ZerosLike")),
    unary("Square", DTypes::NUMBER, "{x}²", |p| math::mul(p.x, p.x))
        .help("Multiplies each element by itself.")
        .shown_on(Int8, &["[-3, 2, 11, 12]"])
        .derivative(|g| g.chain(g.x() * 2.0)),
    RECIPROCAL,
    OpDef { name: "Inv", ..RECIPROCAL }.help("Divides 1 by each element: an older name for Reciprocal."),
    unary("Floor", DTypes::FLOAT, "⌊{x}⌋", |p| math::floor(p.x))
        .help("Rounds each element down to a whole number.")
        .shown_on(Float32, HALVES)
        .flat(),
    unary("Ceil", DTypes::FLOAT, "⌈{x}⌉", |p| math::ceil(p.x))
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
        ..unary("Cast", DTypes::ALL, "cast({x})", cast)
    }
    .help("Converts each element to another dtype: floats round, integers wrap, and a float stops at an integer dtype's ends.")
    .remarking(remark_on_cast)
    .derivative(|g| g.dy().cast(g.x().dtype())),
    OpDef { grad: Gradient::SHAPE_ONLY, ..unary("ZerosLike", DTypes::ALL, "zeros_like({x})", |_| Int(0)) }
        .help("Gives zeros in the shape and dtype of its input.")
        .shown_on(Float32, &["[[3, -1, inf],\n [2, nan, 5]]"]),
    OpDef { grad: Gradient::SHAPE_ONLY, ..unary("OnesLike", DTypes::ALL, "ones_like({x})", |_| Int(1)) }
        .help("Gives ones in the shape and dtype of its input.")
        .shown_on(Int32, &["[[3, -1, 0],\n [2, 7, 5]]"]),
    unary("Conj", DTypes::NUMBER, "conj({x})", |p| math::conj(p.x))
        .help("Flips the sign of each element's imaginary part.")
        .shown_on(Complex64, POINTS)
        .derivative(|g| g.dy().conj()),
    part("Real", "re({x})", |p| Float(p.x.as_f64()))
        .help("Keeps the real part of each complex element.")
        .derivative(|g| g.dy().cast(g.x().dtype())),
    part("Imag", "im({x})", |p| Float(p.x.as_complex().im))
        .help("Keeps the imaginary part of each complex element.")
        .derivative(|g| g.dy().number(0.0).op("Complex", &[g.dy()])),
    part("ComplexAbs", "|{x}|", |p| math::abs(p.x))
        .help("Measures each complex element's distance from zero.")
        .derivative(|g| (g.dy().cast(g.x().dtype()) * g.x()).op("DivNoNan", &[g.result().cast(g.x().dtype())])),
    part("Angle", "arg({x})", |p| Float(complex::arg(p.x.as_complex())))
        .help("Measures each complex element's angle from the positive real axis, from -π to π.")
        .derivative(|g| -g.dy().cast(g.x().dtype()) / g.x().then("Imag").op("Complex", &[g.x().then("Real")])),
];

const RECIPROCAL: OpDef = unary("Reciprocal", DTypes::INEXACT, "1 / {x}", |p| math::reciprocal(p.x))
    .help("Divides 1 by each element.")
    .shown_on(Float32, &["[4, -0.5, 0, -0.0, inf]"])
    .remarking(|p| when(p.x == Float(0.0), "The infinity takes the sign of the zero."))
    .derivative(|g| g.result().op("ReciprocalGrad", &[g.dy()]));

const ROUND: OpDef = unary("Round", DTypes::REAL, "round({x})", |p| math::round_half_even(p.x))
    .help("Rounds each element to the nearest whole number. A half goes to the even one.")
    .shown_on(Float32, HALVES)
    .remarking(|p| {
        let (below, above) = (p.show(math::floor(p.x)), p.show(math::ceil(p.x)));
        let is_tie = (p.x.as_f64() - math::trunc(p.x).as_f64()).abs() == 0.5;
        is_tie.then(|| format!("It lies halfway between {below} and {above}, and a tie goes to the even one."))
    })
    .flat();

/// An op from complex numbers to real ones.
const fn part(name: &'static str, text: &'static str, apply: fn(&Point) -> Scalar) -> OpDef {
    OpDef {
        types: |signature| Ok(vec![signature.ty(0).with_dtype(signature.dtype(0).real())]),
        ..unary(name, DTypes::COMPLEX, text, apply).shown_on(Complex64, POINTS)
    }
}

fn target(p: &Point) -> DType {
    p.attrs.dtype("DstT").unwrap_or(p.dtype)
}

fn cast(p: &Point) -> Scalar {
    let truncates = p.attrs.flag("Truncate") && p.dtype.is_inexact() && !p.x.is_nan();
    let Some((_, kept)) = target(p).float_fields().filter(|_| truncates) else {
        return math::saturated(p.x, target(p));
    };
    let spare = Float64.float_fields().map_or(0, |(_, all)| all - kept);
    let cut = |x: f64| f64::from_bits(x.to_bits() >> spare << spare);
    Scalar::Complex(Complex::new(cut(p.x.as_f64()), cut(p.x.as_complex().im)))
}

fn remark_on_cast(p: &Point) -> Option<String> {
    let (dtype, x) = (target(p), p.x.as_f64());
    let stored = cast(p).to(dtype);
    match dtype.integer_range() {
        _ if dtype == DType::Bool => when(stored.as_bool() && x != 1.0, "Anything but zero is true."),
        _ if p.x.as_complex().im != 0.0 && !dtype.is_complex() => when(true, "The imaginary part is dropped."),
        Some(_) if !p.dtype.is_inexact() => None,
        Some(_) if x.is_nan() => {
            when(true, "No integer is near a NaN, so it becomes 0. Real systems disagree on this.")
        }
        Some((least, greatest)) if !x.is_finite() || !(least..=greatest).contains(&p.x.as_int()) => {
            Some(format!("It is outside {dtype}, so it becomes the nearest value. Real systems disagree on this."))
        }
        Some(_) => when(stored.as_f64() != x, "The fraction is cut off, towards zero."),
        None if stored.is_finite() && (stored.as_f64() != x || stored.as_int() != p.x.as_int()) => {
            let way = if p.attrs.flag("Truncate") { "is cut towards zero" } else { "goes to the nearest value" };
            Some(format!("{dtype} cannot hold it exactly, so it {way}."))
        }
        None => None,
    }
}
