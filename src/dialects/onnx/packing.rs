//! Short codes packed into bytes or words, with the least significant first.

use super::arguments::{Arguments, Known, if_known};
use super::cast::dtype_in;
use super::rows::{int, one, op, optional, shaped, usually};
use super::terms::{Inputs, Terms};
use stepfold_ops::primitive::{Bounds, Term, functions as f};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor};

const WORD: DTypes = DTypes::of(&[DType::UInt8, DType::UInt32]);
const CODE: DTypes = DTypes::of(&[DType::UInt8]);
const ATTRS: &[AttrDef] =
    &[usually("axis", -1), optional("bits"), optional("radix"), optional("group_size"), usually("output_type", 2)];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.Pack", 1..=1, Class::Reduction, "Packs short codes into bytes or words along an axis.", (|site| one(word(site)?, packed_dims(site)), pack)).attrs(ATTRS),
    op("onnx.Unpack", 2..=2, Class::Reduction, "Takes short codes out of bytes or words along an axis.", (|site| one(DType::UInt8, unpacked_dims(site)), unpack)).attrs(ATTRS.split_at(4).0),
    op("com.microsoft.MatMulNBits", 3..=6, Class::PointwiseReduction, "The product with a matrix that is quantised in blocks, to a few bits a weight.", (|site| shaped(site, product_dims(site)), product))
        .attrs(&[int("K"), int("N"), usually("bits", 4), int("block_size"), usually("accuracy_level", 0), usually("weight_prepacked", 0)]),
];

/// Each `group` of codes makes one number in base `radix`, which takes `width` bits.
struct Packing {
    radix: i64,
    group: usize,
    width: usize,
}

impl Packing {
    fn of(site: &Signature) -> OpResult<Packing> {
        let (radix, group) =
            match (site.optional_int("bits")?, site.optional_int("radix")?, site.optional_int("group_size")?) {
                (Some(bits @ 1..=8), None, None) => (1 << bits, 1),
                (None, Some(radix @ 2..=256), Some(group @ 1..64)) => (radix, group as u32),
                _ => return Err(site.fault("needs bits from 1 to 8, or else a radix from 2 to 256 and a group_size")),
            };
        let count =
            radix.checked_pow(group).ok_or_else(|| site.fault("has a group_size whose numbers do not fit int64"))?;
        Ok(Packing { radix, group: group as usize, width: (count - 1).ilog2() as usize + 1 })
    }

    fn words(&self, site: &Signature, codes: Dim, word: DType) -> OpResult<Dim> {
        let bits = site.product(&[codes.map(|codes| codes.div_ceil(self.group)), Some(self.width)])?;
        Ok(bits.map(|bits| bits.div_ceil(word.bits() as usize)))
    }
}

fn word(site: &Signature) -> OpResult<DType> {
    let dtype = dtype_in(site, "output_type", DType::UInt8)?;
    site.require(WORD.contains(dtype), || format!("needs {WORD} as its output_type, not {dtype}")).map(|()| dtype)
}

fn packed_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(0, CODE)?;
    let (mut dims, axis) = (site.ranked(0)?.to_vec(), site.own_axis()?);
    dims[axis] = Packing::of(site)?.words(site, dims[axis], word(site)?)?;
    Ok(dims)
}

fn unpacked_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(0, WORD)?;
    let (mut dims, axis) = (site.ranked(0)?.to_vec(), site.own_axis()?);
    let count = if_known(site.known_size(1))?;
    dims[axis] = Packing::of(site)?.words(site, count, site.dtype(0))?;
    site.require_dims(0, &dims)?;
    dims[axis] = count;
    Ok(dims)
}

fn place_values(x: Term, radix: i64, count: usize) -> Term {
    x.constant(Tensor::int_vector(DType::Int64, &Vec::from_iter((0..count as u32).map(|place| radix.pow(place)))))
}

/// The sizes of all but the last axis, and the size of that.
fn rows(x: Term) -> (Vec<usize>, usize) {
    let mut sizes = x.shape();
    let last = sizes.pop().unwrap_or(1);
    (sizes, last)
}

/// Each `count` digits along the last axis become a number, of which there are `numbers`. Missing digits are 0.
fn from_digits(x: Term, radix: i64, count: usize, numbers: usize) -> Term {
    let (rows, digits) = rows(x);
    let fitted = x.padded_along(rows.len(), 0, (numbers * count) as i64 - digits as i64, 0.0);
    fitted.shaped(&[&rows[..], &[numbers, count]].concat()).matmul(place_values(x, radix, count))
}

/// Each number along the last axis becomes `count` digits.
fn to_digits(x: Term, radix: i64, count: usize) -> Term {
    let (rows, numbers) = rows(x);
    let shifted = x.shaped(&[&rows[..], &[numbers, 1]].concat()).map(&f::FLOOR_DIV, &[place_values(x, radix, count)]);
    shifted
        .map(&f::FLOOR_MOD, &[x.number(radix as f64)])
        .shaped(&[&rows[..], &[numbers.saturating_mul(count)]].concat())
}

fn pack(op: &mut Lowering) -> Lowered {
    let Packing { radix, group, width } = Packing::of(op.signature)?;
    let (axis, last) = (op.signature.own_axis()?, op.shape().len() - 1);
    let numbers = from_digits(
        op.operands[0].swapped(axis, last).cast(DType::Int64),
        radix,
        group,
        op.shapes[0][axis].div_ceil(group),
    );
    let bits = to_digits(numbers, 2, width).stage("bits", "Writes the codes out as bits, end to end.");
    op.give([from_digits(bits, 2, op.dtype().bits() as usize, op.shape()[axis]).swapped(axis, last)])
}

fn unpack(op: &mut Lowering) -> Lowered {
    let Packing { radix, group, width } = Packing::of(op.signature)?;
    let (axis, last) = (op.signature.own_axis()?, op.shape().len() - 1);
    let words = op.operands[0].swapped(axis, last).cast(DType::Int64);
    let bits = to_digits(words, 2, op.signature.dtype(0).bits() as usize)
        .stage("bits", "Writes the words out as bits, end to end.");
    let numbers = from_digits(bits, 2, width, op.shape()[axis].div_ceil(group));
    op.give([to_digits(numbers, radix, group).sliced(last, 0, op.shape()[axis]).swapped(axis, last)])
}

fn product_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike([0, 2, 5], DTypes::FLOAT).and(site.require_dtype(1, CODE))?;
    site.one_of("bits", &[2, 4, 8]).and(site.one_of("weight_prepacked", &[0])).and(site.count("block_size"))?;
    site.require(site.operand_of(4).is_none(), || "cannot run in stepfold with the input g_idx".to_owned())?;
    let mut dims = site.at_least_rank(0, 1)?.to_vec();
    let last = dims.len() - 1;
    dims[last] = Some(site.count("K")?);
    site.require_dims(0, &dims)?;
    dims[last] = Some(site.count("N")?);
    site.require_dims(5, &dims[last..])?;
    Ok(dims)
}

/// It multiplies in floats whatever `accuracy_level` says, since that is only the least accuracy that will do.
fn product<'b>(op: &mut Lowering<'_, 'b>) -> Lowered {
    let site = op.signature;
    let x = op.operands[0].widened();
    let (depth, columns, block) = (site.count("K")?, site.count("N")?, site.count("block_size")?);
    let blocks = depth.div_ceil(block);
    let bits = site.count("bits")?;
    let per_byte = 8 / bits;
    // A lookup is much quicker than arithmetic on each code.
    let code = |at: usize| Scalar::Int((((at / per_byte) >> (at % per_byte * bits)) % (1 << bits)) as i128);
    let table = op.constant(Tensor::from_fn(x.dtype(), &[256, per_byte], code)?);
    let codes = |bytes: Term<'b>| table.taken(0, bytes, Bounds::Refuse);
    let zero = match op.input(3) {
        None => x.number(f64::from(1 << (bits - 1))),
        Some(zero) if zero.dtype().is_float() => zero.cast(x.dtype()).shaped(&[columns, blocks, 1]),
        Some(zero) => codes(zero).shaped(&[columns, blocks.next_multiple_of(per_byte), 1]).sliced(1, 0, blocks),
    };
    let weights = (codes(op.operands[1]).shaped(&[columns, blocks, block]) - zero)
        * op.operands[2].widened().shaped(&[columns, blocks, 1]);
    let weights = weights.shaped(&[columns, blocks.saturating_mul(block)]).sliced(1, 0, depth);
    let weights =
        weights.stage("weights", "Unpacks each code, subtracts its block's zero point, and multiplies by its scale.");
    op.give([x.matmul(weights.swapped(0, 1)).plus(op.wide(5))])
}
