//! DequantizePacked, for the formats of GGUF whose blocks hold 32 weights under one scale.

use super::arguments::Arguments;
use super::cast::dtype_in;
use super::rows::{ints, one, op, usually};
use super::terms::Inputs;
use crate::table::Types;
use stepfold_ops::primitive::Reach;
use stepfold_ops::{Algorithm, AttrDef, AttrKind, Attrs, Call, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, shape};

const BLOCK: usize = 32;
const NAMES: [&str; 8] =
    ["gguf:q4_0", "gguf:q4_1", "gguf:q5_0", "gguf:q5_1", "gguf:q8_0", "gguf:q8_1", "gguf:iq4_nl", "gguf:mxfp4"];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.DequantizePacked", 1..=1, Class::Window, "The weights that the bytes of a GGUF tensor stand for.", (types, lower))
        .attrs(&[AttrDef::bare("format", AttrKind::Choice(&NAMES, None)), ints("shape"), usually("output_dtype", 1)]),
];

/// The bytes in a block, and the weight at a position of one.
type Format = (usize, fn(&[u8], usize) -> f32);

/// In the order of [`NAMES`].
const FORMATS: [Format; NAMES.len()] = [
    (18, |block, at| half(block) * (f32::from(nibble(&block[2..], at)) - 8.0)),
    (20, |block, at| half(block) * f32::from(nibble(&block[4..], at)) + half(&block[2..])),
    (22, |block, at| half(block) * (five_bits(&block[2..], at) - 16.0)),
    (24, |block, at| half(block) * five_bits(&block[4..], at) + half(&block[2..])),
    (34, |block, at| half(block) * f32::from(block[2 + at] as i8)),
    (36, |block, at| half(block) * f32::from(block[4 + at] as i8)),
    (18, |block, at| half(block) * f32::from(UNEVEN_LEVELS[usize::from(nibble(&block[2..], at))])),
    (17, |block, at| {
        let level = Scalar::from_bits(nibble(&block[1..], at).into(), DType::Float4E2M1FN).as_f64();
        libm::ldexp(level + 0.0, i32::from(block[0]) - 127) as f32
    }),
];

const UNEVEN_LEVELS: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

fn half(bytes: &[u8]) -> f32 {
    Scalar::from_bits(u16::from_le_bytes([bytes[0], bytes[1]]).into(), DType::Float16).as_f64() as f32
}

/// The low halves of 16 bytes come first, and then the high ones.
fn nibble(bytes: &[u8], at: usize) -> u8 {
    bytes[at % 16] >> (at / 16 * 4) & 15
}

/// Four bytes of fifth bits stand before the nibbles.
fn five_bits(bytes: &[u8], at: usize) -> f32 {
    f32::from((bytes[at / 8] >> (at % 8) & 1) << 4 | nibble(&bytes[4..], at))
}

fn format_of(attrs: &Attrs) -> Format {
    FORMATS[NAMES.iter().position(|name| *name == attrs.text("format")).unwrap_or(0)]
}

fn types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::of(&[DType::UInt8]))?;
    let sizes = site.attrs.ints("shape").into_iter().map(|size| site.dim(size.into()).map(Some));
    let dims = sizes.collect::<OpResult<Vec<_>>>()?;
    site.share(*dims.last().ok_or_else(|| site.fault("needs the attribute shape"))?, BLOCK, "its last axis")?;
    let blocks = site.product(&dims)?.map(|weights| weights / BLOCK);
    site.require_dims(0, &[site.product(&[blocks, Some(format_of(&site.attrs).0)])?])?;
    let dtype = dtype_in(site, "output_dtype", DType::Float32)?;
    site.require(dtype.is_float(), || format!("cannot give {dtype}"))?;
    one(dtype, Ok(dims))
}

fn lower(op: &mut Lowering) -> Lowered {
    let attrs = &op.signature.attrs;
    let blocks = shape::len(op.shape()) / BLOCK;
    let decoding = Algorithm::of(op.signature.op, attrs.clone(), vec![(DType::Float32, vec![blocks, BLOCK])], decode);
    op.give(decoding.reaching(vec![Reach::Batched(1)]).emit(&[op.operands[0].reshape(&[blocks, format_of(attrs).0])]))
}

fn decode(call: &Call) -> OpResult<Vec<Tensor>> {
    let (size, weight) = format_of(call.attrs);
    let bytes = call.inputs[0].to_le_bytes();
    call.fill(|at| Scalar::Float(weight(&bytes[at / BLOCK * size..], at % BLOCK).into()))
}
