//! Random bits from a counter and a key. The specification leaves the details open, so these are XLA's.

use crate::table::{Types, lowered};
use stepfold_ops::{Algorithm, AttrDef, AttrKind, Call, Class, OpDef, OpResult, Signature, results};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, shape};

const ALGORITHM: AttrDef =
    AttrDef::bare("rng_algorithm", AttrKind::Case("rng_algorithm", &["DEFAULT", "THREE_FRY", "PHILOX"], None));

pub(crate) static OPS: &[OpDef] = &[lowered(
    "stablehlo.rng_bit_generator",
    1,
    Class::Layout,
    "The next state of a generator, and its random bits.",
    (types, |op| results(Algorithm::new(op, generate).emit(&op.operands))),
)
.attrs(&[ALGORITHM])];

fn types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::of(&[DType::UInt64]))?;
    site.require(matches!(site.known_dims(0), [None | Some(2 | 3)]), || "needs a state of 2 or 3 numbers".to_owned())?;
    site.require(site.stated(1)?.dtype.is_integer(), || "gives only integers".to_owned())?;
    Ok(vec![site.ty(0).clone(), site.stated(1)?.clone()])
}

fn generate(run: &Call) -> OpResult<Vec<Tensor>> {
    let mut state: Vec<u64> = run.inputs[0].iter().map(|x| x.as_int() as u64).collect();
    let ((dtype, sizes), key) = (&run.outputs[1], state[0]);
    let (len, is_wide) = (shape::len(sizes), dtype.bits() == 64);
    let bits = if run.attrs.text(ALGORITHM.name) == "THREE_FRY" {
        let (start, halves) = (state[1], Halves::of(sizes));
        state[1] = start.wrapping_add(if is_wide { len } else { halves.blocks } as u64);
        Tensor::from_fn(*dtype, sizes, |at| {
            let (block, word) = if is_wide { (at, 0) } else { halves.locate(at) };
            Scalar::Int((threefry(key, start.wrapping_add(block as u64)) >> (32 * word)).into())
        })
    } else {
        // A short state lends its key to the counter's upper half.
        let start = u128::from(state[1]) | u128::from(*state.get(2).unwrap_or(&key)) << 64;
        let per_block = if is_wide { 2 } else { 4 };
        let next = start.wrapping_add(len.div_ceil(per_block) as u128);
        state[1..].iter_mut().zip([next as u64, (next >> 64) as u64]).for_each(|(slot, half)| *slot = half);
        Tensor::from_fn(*dtype, sizes, |at| {
            let block = philox(key, start.wrapping_add((at / per_block) as u128));
            Scalar::Int((block >> (at % per_block * 128 / per_block)) as i128)
        })
    };
    Ok(vec![Tensor::from_vec(&[state.len()], state)?, bits?])
}

/// Threefry gives two words at a time, which become neighbours along the first even axis, or else the longest.
struct Halves {
    size: usize,
    stride: usize,
    blocks: usize,
}

impl Halves {
    fn of(sizes: &[usize]) -> Halves {
        let sizes = if sizes.is_empty() { &[1] } else { sizes };
        let longest = || sizes.iter().position(|size| Some(size) == sizes.iter().max());
        let axis = sizes.iter().position(|size| size % 2 == 0).or_else(longest).unwrap_or(0);
        let (size, stride) = (sizes[axis], shape::strides(sizes)[axis]);
        Halves { size, stride, blocks: shape::len(&sizes[..axis]) * size.div_ceil(2) * stride }
    }

    /// The block and the word that an element comes from.
    fn locate(&self, at: usize) -> (usize, usize) {
        let (outer, along) = (at / self.stride / self.size, at / self.stride % self.size);
        ((outer * self.size.div_ceil(2) + along / 2) * self.stride + at % self.stride, along % 2)
    }
}

/// Threefry-2x32 with 20 rounds.
fn threefry(key: u64, counter: u64) -> u64 {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key as u32, (key >> 32) as u32, key as u32 ^ (key >> 32) as u32 ^ 0x1BD1_1BDA];
    let (mut low, mut high) = ((counter as u32).wrapping_add(keys[0]), ((counter >> 32) as u32).wrapping_add(keys[1]));
    for group in 0..5 {
        for rotation in ROTATIONS[group % 2] {
            low = low.wrapping_add(high);
            high = high.rotate_left(rotation) ^ low;
        }
        low = low.wrapping_add(keys[(group + 1) % 3]);
        high = high.wrapping_add(keys[(group + 2) % 3]).wrapping_add(group as u32 + 1);
    }
    u64::from(low) | u64::from(high) << 32
}

/// Philox-4x32 with 10 rounds.
fn philox(key: u64, counter: u128) -> u128 {
    let (mut words, mut keys) =
        ([0, 32, 64, 96].map(|shift| (counter >> shift) as u32), [key as u32, (key >> 32) as u32]);
    for _ in 0..10 {
        let (first, second) = (u64::from(words[0]) * 0xD251_1F53, u64::from(words[2]) * 0xCD9E_8D57);
        words = [
            (second >> 32) as u32 ^ words[1] ^ keys[0],
            second as u32,
            (first >> 32) as u32 ^ words[3] ^ keys[1],
            first as u32,
        ];
        keys = [keys[0].wrapping_add(0x9E37_79B9), keys[1].wrapping_add(0xBB67_AE85)];
    }
    words.into_iter().rev().fold(0, |block, word| block << 32 | u128::from(word))
}
