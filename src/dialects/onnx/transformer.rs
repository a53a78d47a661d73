//! The ops into which ONNX Runtime fuses the parts of a transformer.

use super::arguments::{Arguments, Known, if_known, known};
use super::attention::{Attention, Heads, Mask, attend, heads_of, present, split_heads, token_positions};
use super::normalization::Normalised;
use super::quantize::{BYTE, integer_product, per_column};
use super::rotary::rotated;
use super::rows::{float, int, ints, op, optional, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::same_size;
use crate::table::Types;
use stepfold_ops::primitive::{Bounds, Indexing, Primitive, Term, functions as f};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, TensorType};

const FUSED: Class = Class::PointwiseReduction;
#[rustfmt::skip]
const ATTRS: &[AttrDef] = &[
    int("num_heads"), optional("scale"), float("mask_filter_value", -10_000.0), usually("unidirectional", 0),
    ints("qkv_hidden_sizes"), usually("do_rotary", 0), optional("rotary_embedding_dim"), usually("past_present_share_buffer", 0),
];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("com.microsoft.Attention", 2..=6, FUSED, "Projects its input to queries, keys and values, and takes their attention.", (projected_types, projected)).attrs(ATTRS).saturating(),
    op("com.microsoft.QAttention", 5..=9, FUSED, "Attention whose input and weights are quantised.", (quantized_types, quantized)).attrs(ATTRS).saturating(),
    op("com.microsoft.MultiHeadAttention", 3..=8, FUSED, "Adds biases to queries, keys and values, and takes their attention.", (multi_head_types, multi_head)).attrs(ATTRS.split_at(4).0).saturating(),
    op("com.microsoft.GroupQueryAttention", 1..=11, FUSED, "Causal attention over a cache, whose heads of keys serve several heads of queries.", (grouped_types, grouped)).saturating().attrs(&[
        int("num_heads"), int("kv_num_heads"), optional("scale"), float("softcap", 0.0), usually("local_window_size", -1),
        usually("do_rotary", 0), usually("rotary_interleaved", 0), usually("smooth_softmax", 0), usually("causal", 1),
    ]),
    op("com.microsoft.EmbedLayerNormalization", 1..=9, FUSED, "Adds the embeddings of words, positions and segments, and takes LayerNormalization.", (embedding_types, embed))
        .attrs(&[float("epsilon", 1e-12), optional("mask_index_type")]),
];

/// `padding` and `bias` are the inputs that hold a mask of integers and an addend to the scores.
fn check_masks(site: &Signature, sizes: Attention, padding: usize, bias: usize) -> Known<Attention> {
    site.require_alike([padding], DTypes::INTEGER).and(site.require_spreads(bias, &sizes.scores))?;
    let [batch, _, queries, keys] = sizes.scores;
    match site.operand_of(padding).map(|mask| site.ranked(mask)).transpose()? {
        None => {}
        Some(&[count]) if count != batch => site.require_dims(padding, &[site.product(&[batch, Some(2)])?])?,
        Some([_]) => {}
        Some([_, _]) => site.require_spreads(padding, &[batch, keys])?,
        Some(_) => site.require_dims(padding, &[batch, queries, keys])?,
    }
    Ok(sizes)
}

/// A mask of rank 1 lists where each batch's keys end, and then perhaps where they start.
fn mask_of<'b>(
    op: &Lowering<'_, 'b>,
    sizes: &Attention,
    past: usize,
    padding: usize,
    bias: usize,
) -> OpResult<Mask<'b>> {
    let site = op.signature;
    let [batch, _, queries, keys] = sizes.scores.map(Option::unwrap_or_default);
    let [rows, columns] = token_positions(op, queries, keys, past)?;
    let model = op.constant(Tensor::scalar(op.dtype(), Scalar::Int(0))).widened();
    let mut mask = Mask::default();
    if let Some(given) = op.input(padding).map(|given| given.cast(DType::Int64)) {
        let bound = |first| given.sliced(0, first, batch).along(0, 4);
        let is_seen = match given.shape()[..] {
            [count] if count == batch => columns.map(&f::LESS, &[bound(0)]),
            [_] => columns.map(&f::LESS, &[bound(0)]).map(&f::AND, &[columns.map(&f::GREATER_EQUAL, &[bound(batch)])]),
            [own, keys] => given.shaped(&[own, 1, 1, keys]).is(&f::GREATER, 0.0),
            _ => given.shaped(&[batch, 1, queries, keys]).is(&f::GREATER, 0.0),
        };
        mask.allow(is_seen, model.number(site.float("mask_filter_value")));
    }
    if site.is_set("unidirectional") && queries > 1 {
        mask.within(rows, columns, [-1, 0], model.number(f64::NEG_INFINITY));
    }
    mask.add(op.wide(bias));
    Ok(mask)
}

/// The widths of the queries, the keys and the values, which lie side by side in the weights.
fn projection_widths(site: &Signature) -> Known<[usize; 3]> {
    let [_, all] = site.with_rank(1)?;
    if site.attrs.ints("qkv_hidden_sizes").is_empty() {
        return Ok([known(site.share(all, 3, "its weights")?)?; 3]);
    }
    let listed = site.attr_ints("qkv_hidden_sizes", 3, 1)?;
    same_size(
        site,
        all,
        Some(site.dim(listed.iter().copied().map(i128::from).sum())?),
        "qkv_hidden_sizes and its weights",
    )?;
    Ok([0, 1, 2].map(|at| listed[at] as usize))
}

/// The inputs that hold the mask of integers, the past keys and values, and the addend to the scores.
type Extras = [usize; 3];

const PLAIN: Extras = [3, 4, 5];
/// QAttention has no addend, and so no input 9.
const QUANTIZED: Extras = [5, 8, 9];

fn projected_sizes(site: &Signature, [padding, earlier, bias]: Extras) -> Known<Attention> {
    let [batch, tokens, width] = site.with_rank(0)?;
    site.require_dims(1, &[width, None]).and(site.require_dims(2, &site.with_rank::<2>(1)?[1..]))?;
    let count = site.count("num_heads")?;
    let heads = |width| site.share(Some(width), count, "a projection").map(|width| [batch, Some(count), tokens, width]);
    let [query, key, value] = projection_widths(site)?.map(heads);
    let heads = [query?, key?, value?];
    let past = site.operand_of(earlier).map_or(Ok(Some(0)), |past| site.with_rank::<5>(past).map(|dims| dims[3]))?;
    heads[1..].iter().try_for_each(|own| site.require_dims(earlier, &[Some(2), batch, Some(count), past, own[3]]))?;
    check_masks(site, Attention::of(site, heads, past)?, padding, bias)
}

fn projected_types(site: &Signature) -> Types {
    site.require_alike([0, 1, 2, 4, 5], DTypes::FLOAT).and(self_attention_types(site, PLAIN, site.dtype(0)))
}

fn quantized_types(site: &Signature) -> Types {
    site.require_alike([0, 6], BYTE).and(site.require_alike([1, 7], BYTE))?;
    site.require_alike([2, 3, 4, 8], DTypes::FLOAT).and(self_attention_types(site, QUANTIZED, site.dtype(2)))
}

fn self_attention_types(site: &Signature, extras: Extras, dtype: DType) -> Types {
    site.one_of("do_rotary", &[0]).and(site.one_of("past_present_share_buffer", &[0]))?;
    let types = Attention::types(site, projected_sizes(site, extras), true, dtype)?;
    let mut types = Vec::from_iter(types.iter().take(2).map(|ty| ty.with_dtype(dtype)));
    types.iter_mut().skip(1).flat_map(|present| &mut present.dims).for_each(|dims| dims.insert(0, Some(2)));
    Ok(types)
}

/// Cuts the last axis into queries, keys and values.
fn three_parts(x: Term, widths: [usize; 3]) -> [Term; 3] {
    [0, 1, 2].map(|at| x.sliced(x.rank().saturating_sub(1), widths[..at].iter().sum(), widths[at]))
}

fn projected(op: &mut Lowering) -> Lowered {
    self_attention(op, op.operands[0].widened().matmul(op.operands[1].widened()), PLAIN)
}

fn quantized(op: &mut Lowering) -> Lowered {
    let scale = op.operands[3].widened().shaped(&[]) * per_column(op.operands[4].widened());
    self_attention(op, integer_product(op, [[0, 6], [1, 7]]).cast(scale.dtype()) * scale, QUANTIZED)
}

/// `product` is that of the input and the weights.
fn self_attention<'b>(op: &Lowering<'_, 'b>, product: Term<'b>, extras: Extras) -> Lowered {
    let site = op.signature;
    let [padding, earlier, bias] = extras;
    let count = site.count("num_heads")?;
    let all = product.plus(op.wide(2)).stage("projected", "Makes the queries, keys and values, side by side.");
    let [query, key, value] = three_parts(all, projection_widths(site)?).map(|part| split_heads(part, count));
    let past = site.operand_of(earlier).map(|past| &op.shapes[past][1..]);
    let half = |at| op.wide(earlier).zip(past).map(|(both, sizes)| both.sliced(0, at, 1).shaped(sizes));
    let (key, value) = (present(half(0), key), present(half(1), value));
    let mask = mask_of(op, &projected_sizes(site, extras)?, past.map_or(0, |sizes| sizes[2]), padding, bias)?;
    let output = attend(site, [query, key, value], mask)?.output.swapped(1, 2);
    op.give([output].into_iter().chain(std::iter::once_with(|| key.joined(0, &[value])).take(op.outputs.len() - 1)))
}

fn multi_head_sizes(site: &Signature) -> Known<Attention> {
    site.of_rank(0, 3)?;
    let [query, key, value] = [0, 1, 2].map(|at| heads_of(site, at, "num_heads"));
    let heads = [query?, key?, value?];
    let widths = heads.iter().try_fold(Some(0), |sum, own| site.sum(sum, site.product(&[own[1], own[3]])?))?;
    site.require_dims(3, &[widths])?;
    check_masks(site, Attention::after(site, heads, 6)?, 4, 5)
}

fn multi_head_types(site: &Signature) -> Types {
    site.require_alike([0, 1, 2, 3, 5, 6, 7], DTypes::FLOAT)?;
    let mut types = Attention::types(site, multi_head_sizes(site), true, site.dtype(0))?;
    types.truncate(3);
    Ok(types)
}

fn multi_head(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let count = site.count("num_heads")?;
    let widths =
        [0, 1, 2].map(|at| if let [_, heads, _, width] = op.shapes[at][..] { heads * width } else { op.shapes[at][2] });
    let biases = op.wide(3).map(|all| three_parts(all, widths));
    // Keys and values that come as heads have their bias already.
    let [query, key, value] = [0, 1, 2].map(|at| {
        let bias = biases.filter(|_| op.shapes[at].len() == 3).map(|biases| biases[at]);
        split_heads(op.operands[at].widened().plus(bias), count)
    });
    let (key, value) = (present(op.wide(6), key), present(op.wide(7), value));
    let past = site.operand_of(6).map_or(0, |past| op.shapes[past][2]);
    let mask = mask_of(op, &multi_head_sizes(site)?, past, 4, 5)?;
    op.give([attend(site, [query, key, value], mask)?.output.swapped(1, 2), key, value])
}

/// The queries, keys and values, which all lie in the first operand if no keys are given.
fn grouped_heads(site: &Signature) -> Known<[Heads; 3]> {
    let [batch, tokens, all] = site.with_rank(0)?;
    if site.operand_of(1).is_some() {
        site.require_dims(1, &[batch, tokens, None]).and(site.required(2, "value")).and(site.of_rank(2, 3))?;
        return Ok([
            heads_of(site, 0, "num_heads")?,
            heads_of(site, 1, "kv_num_heads")?,
            heads_of(site, 2, "kv_num_heads")?,
        ]);
    }
    let (own, shared) = (site.count("num_heads")?, site.count("kv_num_heads")?);
    let width = site.share(all, own.saturating_add(shared.saturating_mul(2)), "its last axis")?;
    Ok([own, shared, shared].map(|count| [batch, Some(count), tokens, width]))
}

fn grouped_sizes(site: &Signature) -> Known<Attention> {
    let mut sizes = Attention::after(site, grouped_heads(site)?, 3)?;
    let past = site.operand_of(3).map_or(Some(0), |past| *site.known_dims(past).get(2).unwrap_or(&None));
    let total = if_known(site.known_size(site.required(6, "total_sequence_length")?))?;
    let cache = past.zip(total).map(|(past, total)| past.max(total));
    sizes.present.iter_mut().for_each(|dims| dims[2] = cache);
    sizes.scores[3] = cache;
    let [batch, heads, tokens, _] = sizes.scores;
    site.require_spreads(9, &[batch, tokens]).and(site.require_spreads(10, &[batch, heads, tokens, total]))?;
    Ok(sizes)
}

fn grouped_types(site: &Signature) -> Types {
    site.require_alike([0, 1, 2, 3, 4, 7, 8, 10], DTypes::FLOAT)?;
    [5, 6, 9].into_iter().try_for_each(|input| site.require_alike([input], DTypes::INDEX))?;
    site.one_of("smooth_softmax", &[-1, 0]).and(site.one_of("causal", &[1]))?;
    let mut types = Attention::types(site, grouped_sizes(site), true, site.dtype(0))?;
    types.truncate(3);
    Ok(types)
}

fn grouped(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let heads = grouped_heads(site)?.map(|dims| dims.map(Option::unwrap_or_default));
    let [batch, _, tokens, cache] = grouped_sizes(site)?.scores.map(Option::unwrap_or_default);
    let parts = match site.operand_of(1) {
        Some(_) => [0, 1, 2].map(|at| op.operands[at].widened()),
        None => three_parts(op.operands[0].widened(), heads.map(|own| own[1] * own[3])),
    };
    let [mut query, mut key, value] = [0, 1, 2].map(|at| split_heads(parts[at], heads[at][1]));
    let lengths = op.operands[site.required(5, "seqlens_k")?].cast(DType::Int64).shaped(&[batch, 1, 1, 1]) + 1.0;
    let [steps, columns] = token_positions(op, tokens, cache, 0)?;
    // A first prompt starts at 0 however short it is. Any later tokens end where their sequence does.
    let is_first = site.known_size(site.required(6, "total_sequence_length")?)? == tokens;
    let starts = if is_first { lengths * 0.0 } else { lengths - tokens as f64 };
    let rows = starts + steps;
    if site.is_set("do_rotary") {
        let positions = op.input(9).unwrap_or_else(|| rows.shaped(&[batch, tokens]));
        let tables = [site.required(7, "cos_cache")?, site.required(8, "sin_cache")?];
        let angles = tables.map(|table| op.operands[table].taken(0, positions, Bounds::Refuse).widened());
        [query, key] = [query, key].map(|x| rotated(x, angles, site.is_set("rotary_interleaved")));
    }
    let [key, value] = [(key, 1), (value, 2)].map(|(new, at)| {
        let sizes = [batch, heads[at][1], cache, heads[at][3]];
        let earlier = op.wide(at + 2).map_or_else(
            || new.zeros(&sizes),
            |past| {
                let room = cache.saturating_sub(past.shape().get(2).copied().unwrap_or(0));
                past.padded_along(2, 0, room as i64, 0.0).only_where(columns.along(0, 2).map(&f::LESS, &[starts]))
            },
        );
        let write = Primitive::scatter(Indexing::along_axis(&sizes, 2, &heads[at], Bounds::Refuse), None);
        earlier.apply(write, &[new, rows.broadcast_to(&heads[at])])
    });
    let hidden = query.number(f64::NEG_INFINITY);
    let mut mask = Mask::default();
    mask.within(rows, columns, [site.attrs.int("local_window_size").max(0) - 1, 0], hidden);
    mask.allow(columns.map(&f::LESS, &[lengths]), hidden);
    mask.add(op.wide(10).map(|bias| {
        let lacking = cache.saturating_sub(bias.shape().last().copied().unwrap_or(cache));
        bias.padded_along(bias.rank().saturating_sub(1), 0, lacking as i64, 0.0)
    }));
    op.give([attend(site, [query, key, value], mask)?.output.swapped(1, 2), key, value])
}

fn embedding_types(site: &Signature) -> Types {
    site.require_alike([0, 1, 7, 8], DTypes::INDEX).and(site.require_alike(2..7, DTypes::FLOAT))?;
    let words = site.required(2, "word_embedding")?;
    let [batch, tokens] = site.with_rank(0)?;
    let [_, width] = site.with_rank(words)?;
    [1, 7, 8].into_iter().try_for_each(|input| site.require_spreads(input, &[batch, tokens]))?;
    [3, 4].into_iter().try_for_each(|input| site.require_dims(input, &[None, width]))?;
    [5, 6].into_iter().try_for_each(|input| site.require_dims(input, &[width]))?;
    let embedded = TensorType::ranked(site.dtype(words), vec![batch, tokens, width]);
    site.asked_for(1, vec![embedded.clone(), TensorType::ranked(DType::Int32, vec![batch]), embedded])
}

fn embed(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let required = |input, name| site.required(input, name).map(|operand| op.operands[operand]);
    let rows =
        |table, name, indices| required(table, name).map(|table| table.taken(0, indices, Bounds::Refuse).widened());
    let positions = op.input(8).map_or_else(|| op.indices(op.shape()[1], |at| at as i128), Ok)?;
    let segments = op.input(1).map(|segments| rows(4, "segment_embedding", segments)).transpose()?;
    let sum = (rows(2, "word_embedding", op.operands[0])? + rows(3, "position_embedding", positions)?)
        .plus(segments)
        .stage("sum", "Adds the embeddings of each token's word, position and segment.");
    let normalised = Normalised::new(sum, &[2], site.float("epsilon"), true).values;
    let lengths = op.input(7).map_or_else(
        || op.operands[0].zeros(&op.shape()[..1]),
        |mask| mask.is(&f::EQUAL, 1.0).cast(DType::Int32).total(&[1]),
    );
    op.give([normalised * required(5, "gamma")?.widened() + required(6, "beta")?.widened(), lengths, sum])
}
