//! Scaled dot-product attention: ONNX's op, and the parts that ONNX Runtime's forms of it share.

use super::arguments::{Arguments, Known, Stop, if_known, known};
use super::cast::dtype_in;
use super::rows::{float, op, optional, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::same_size;
use crate::table::Types;
use stepfold_ops::primitive::{ReduceKind, Term, functions as f};
use stepfold_ops::{Class, Exponentials, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim, TensorType};

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.Attention", 3..=7, Class::PointwiseReduction, "Mixes the values for each query, by the softmax of its products with the keys.", (types, attention)).saturating().attrs(&[
        optional("q_num_heads"), optional("kv_num_heads"), optional("scale"), float("softcap", 0.0), usually("is_causal", 0),
        usually("left_window_size", -1), usually("right_window_size", -1), optional("softmax_precision"), usually("qk_matmul_output_mode", 0),
    ]),
];

/// The sizes of batch × heads × tokens × width.
pub type Heads = [Dim; 4];

/// An operand as heads. One of rank 3 has them side by side in its last axis, as many as the attribute `count` says.
pub fn heads_of(site: &Signature, operand: usize, count: &str) -> Known<Heads> {
    if site.ranked(operand)?.len() == 4 {
        return Ok(site.with_rank(operand)?);
    }
    let [batch, tokens, width] = site.with_rank(operand)?;
    let heads = site.count(count)?;
    Ok([batch, Some(heads), tokens, site.share(width, heads, "its last axis")?])
}

/// From batch × tokens × (heads × width). A tensor of another rank stays as it is.
pub fn split_heads(x: Term, heads: usize) -> Term {
    match x.shape()[..] {
        [batch, tokens, width] => x.shaped(&[batch, tokens, heads, width / heads.max(1)]).swapped(1, 2),
        _ => x,
    }
}

/// The sizes of what attention makes.
pub struct Attention {
    pub output: Heads,
    /// The keys and the values, with the past ones before them.
    pub present: [Heads; 2],
    pub scores: Heads,
}

impl Attention {
    pub fn of(site: &Signature, [query, mut key, mut value]: [Heads; 3], past_tokens: Dim) -> OpResult<Attention> {
        let batch = same_size(site, query[0], key[0], "the batches of its queries and keys")?;
        same_size(site, query[3], key[3], "the widths of its queries and keys")?;
        (0..3).try_for_each(|axis| same_size(site, key[axis], value[axis], "its keys and values").map(drop))?;
        key[1].map_or(Ok(None), |shared| site.share(query[1], shared, "its heads of queries"))?;
        key[2] = site.sum(key[2], past_tokens)?;
        value[2] = key[2];
        let output = [batch, query[1], query[2], value[3]];
        Ok(Attention { output, present: [key, value], scores: [batch, query[1], query[2], key[2]] })
    }

    /// [`Attention::of`], where the inputs `past` and the next hold the past keys and values, if they are given.
    pub fn after(site: &Signature, heads: [Heads; 3], past: usize) -> OpResult<Attention> {
        let given = site.operand_of(past);
        site.require(given.is_some() == site.operand_of(past + 1).is_some(), || {
            "needs both past keys and past values, or neither".to_owned()
        })?;
        let tokens = given.map_or(Ok(Some(0)), |key| site.with_rank::<4>(key).map(|dims| dims[2]))?;
        for (input, [batch, count, _, width]) in (past..).zip(&heads[1..]) {
            site.require_dims(input, &[*batch, *count, tokens, *width])?;
        }
        Attention::of(site, heads, tokens)
    }

    /// The output with its heads side by side.
    pub fn merged(&self, site: &Signature) -> OpResult<Vec<Dim>> {
        let [batch, heads, tokens, width] = self.output;
        Ok(vec![batch, tokens, site.product(&[heads, width])?])
    }

    /// The types of the output, the present keys and values, and the scores, as far as the node asks for them.
    pub fn types(site: &Signature, sizes: Known<Attention>, merges: bool, value_dtype: DType) -> Types {
        let dtypes = [site.dtype(0), site.dtype(0), value_dtype, site.dtype(0)];
        let Some(sizes) = if_known(sizes)? else { return site.asked_for(1, dtypes.map(TensorType::unranked).to_vec()) };
        let output = if merges { sizes.merged(site)? } else { sizes.output.to_vec() };
        let dims = [output, sizes.present[0].to_vec(), sizes.present[1].to_vec(), sizes.scores.to_vec()];
        site.asked_for(1, dtypes.into_iter().zip(dims).map(|(dtype, dims)| TensorType::ranked(dtype, dims)).collect())
    }
}

/// Keys or values, after the past ones.
pub fn present<'b>(past: Option<Term<'b>>, new: Term<'b>) -> Term<'b> {
    past.map_or(new, |past| past.joined(2, &[new]))
}

/// What is added to the scores: 0 for a key that a query may see, and far less for any other.
#[derive(Default)]
pub struct Mask<'b>(Option<Term<'b>>);

impl<'b> Mask<'b> {
    pub fn add(&mut self, bias: Option<Term<'b>>) {
        self.0 = bias.map(|bias| bias.plus(self.0)).or(self.0);
    }

    pub fn allow(&mut self, is_seen: Term<'b>, penalty: Term<'b>) {
        self.add(Some(is_seen.select(penalty.number(0.0), penalty)));
    }

    /// Lets each query see only so many keys before and after its own position. A negative reach has no limit.
    pub fn within(&mut self, queries: Term<'b>, keys: Term<'b>, [before, after]: [i64; 2], penalty: Term<'b>) {
        if before >= 0 {
            self.allow((queries - keys).is(&f::LESS_EQUAL, before.min(1 << 52) as f64), penalty);
        }
        if after >= 0 {
            self.allow((keys - queries).is(&f::LESS_EQUAL, after.min(1 << 52) as f64), penalty);
        }
    }
}

/// The positions of the queries as a column, counted from `first`, and of the keys as a row.
pub fn token_positions<'b>(
    op: &Lowering<'_, 'b>,
    queries: usize,
    keys: usize,
    first: usize,
) -> OpResult<[Term<'b>; 2]> {
    Ok([op.indices(queries, |at| first as i128 + at as i128)?.along(0, 2), op.indices(keys, |at| at as i128)?])
}

/// The values on the way through attention, each as heads.
pub struct Attended<'b> {
    pub scores: Term<'b>,
    pub capped: Term<'b>,
    pub masked: Term<'b>,
    pub weights: Term<'b>,
    pub output: Term<'b>,
}

/// Heeds the attributes `scale`, `softcap` and `softmax_precision`. Neighbouring heads of queries may share keys.
pub fn attend<'b>(site: &Signature, [query, key, value]: [Term<'b>; 3], mask: Mask<'b>) -> OpResult<Attended<'b>> {
    let size = |x: Term, axis: usize| x.shape().get(axis).copied().unwrap_or(1);
    let [key, value] = [key, value].map(|x| x.repeated(1, size(query, 1) / size(x, 1).max(1)));
    // ONNX Runtime's ops take a scale of 0 for none.
    let given = site.optional_float("scale")?.filter(|&scale| scale != 0.0 || site.op.dialect() == "onnx");
    let scale = given.unwrap_or(1.0 / (size(query, 3) as f64).sqrt());
    // Each factor takes half of the scale, so that a short float does not overflow.
    let root = scale.abs().sqrt();
    let scores = query
        .scaled(root.copysign(scale))
        .contracted("bhqd", key.scaled(root), "bhkd", "bhqk")
        .stage("scores", "Multiplies each query with each key, and scales the products.");
    let cap = site.float("softcap");
    let capped = match cap > 0.0 {
        true => {
            ((scores / cap).then(&f::TANH) * cap).stage("capped", "Bends large scores, so that none passes the cap.")
        }
        false => scores,
    };
    let masked = mask.0.map_or(capped, |bias| {
        (capped + bias).stage("masked", "Adds the mask, which hides some keys from some queries.")
    });
    let precision = dtype_in(site, "softmax_precision", query.dtype())?;
    site.require(precision.is_float(), || format!("cannot have the softmax_precision {precision}"))?;
    let mut weights = Exponentials::of(masked.cast(precision), &[3]).probabilities();
    if let Some(bias) = mask.0.filter(|bias| bias.rank() > 0) {
        // A query that sees no key gets zeros, and not NaN.
        let best = bias.reduce(ReduceKind::Max, &[bias.rank() - 1], true);
        weights = weights.only_where(best.is(&f::NOT_EQUAL, f64::NEG_INFINITY));
    }
    let weights = weights.cast(query.dtype());
    let dtype = if value.dtype().bits() > query.dtype().bits() { value.dtype() } else { query.dtype() };
    let output =
        weights.cast(dtype).matmul(value.cast(dtype)).stage("mixed", "Adds up the values, each times its weight.");
    Ok(Attended { scores, capped, masked, weights, output })
}

fn sizes(site: &Signature) -> Known<Attention> {
    let rank = site.ranked(0)?.len();
    site.of_rank(1, rank).and(site.of_rank(2, rank))?;
    let heads =
        [heads_of(site, 0, "q_num_heads")?, heads_of(site, 1, "kv_num_heads")?, heads_of(site, 2, "kv_num_heads")?];
    let sizes = Attention::after(site, heads, 4)?;
    let [batch, count, queries, keys] = sizes.scores;
    site.require_spreads(3, &[batch, count, queries, None]).and(site.require_dims(6, &[batch]))?;
    let covered = site.operand_of(3).and_then(|mask| *site.known_dims(mask).last()?);
    match covered.zip(keys) {
        Some((covered, keys)) if covered > keys => {
            Err(Stop::Refused(site.fault(format!("has a mask for {covered} keys, but only {keys} keys"))))
        }
        _ => Ok(sizes),
    }
}

fn types(site: &Signature) -> Types {
    site.require_alike([0, 1, 4], DTypes::FLOAT).and(site.require_alike([2, 5], DTypes::FLOAT))?;
    site.require_alike([6], DTypes::INDEX).and(site.one_of("qk_matmul_output_mode", &[0, 1, 2, 3]))?;
    site.attr_ints("left_window_size", 1, -1).and(site.attr_ints("right_window_size", 1, -1))?;
    site.require(site.operand_of(4).is_none() || site.operand_of(6).is_none(), || {
        "cannot have both past keys and nonpad_kv_seqlen".to_owned()
    })?;
    Attention::types(site, sizes(site), site.ty(0).rank() == Some(3), site.dtype(2))
}

/// Each step is in the operands' own dtype, as in the function by which ONNX defines the op.
fn attention(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let sizes = sizes(site)?;
    let [_, heads, queries, keys] = sizes.scores.map(Option::unwrap_or_default);
    let query = split_heads(op.operands[0], heads);
    let shared = known(sizes.present[0][1])?;
    let [key, value] = [1, 2].map(|at| present(op.input(at + 3), split_heads(op.operands[at], shared)));
    let hidden = query.number(f64::NEG_INFINITY);
    let mut mask = Mask::default();
    mask.add(op.input(3).map(|given| {
        let bias = if given.dtype() == DType::Bool {
            given.select(hidden.number(0.0), hidden)
        } else {
            given.cast(query.dtype())
        };
        let lacking = keys.saturating_sub(bias.shape().last().copied().unwrap_or(keys));
        bias.padded_along(bias.rank().saturating_sub(1), 0, lacking as i64, f64::NEG_INFINITY)
    }));
    let past = site.operand_of(4).map_or(0, |past| op.shapes[past][2]);
    let [mut rows, columns] = token_positions(op, queries, keys, past)?;
    if let Some(lengths) = op.input(6).map(|lengths| lengths.cast(DType::Int64).along(0, 4)) {
        rows = rows + (lengths - queries as f64);
        mask.allow(columns.map(&f::LESS, &[lengths]), hidden);
    }
    let ahead = if site.is_set("is_causal") { 0 } else { site.attrs.int("right_window_size") };
    mask.within(rows, columns, [site.attrs.int("left_window_size"), ahead], hidden);
    let Attended { scores, capped, masked, weights, output } = attend(site, [query, key, value], mask)?;
    let shown = [scores, capped, masked, weights][site.attrs.int("qk_matmul_output_mode") as usize];
    op.give([if op.shape().len() == 3 { output.swapped(1, 2) } else { output }, key, value, shown])
}
