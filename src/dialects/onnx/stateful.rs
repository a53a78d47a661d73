//! The layers of linear-time language models, which carry a state from one chunk of tokens to the next.

use super::activation::swish;
use super::arguments::{Arguments, if_known};
use super::attention::{heads_of, split_heads};
use super::convolution::{biased, channels_first};
use super::recurrent::{require_few_steps, stacked};
use super::rows::{choice, float, int, op, usually};
use super::terms::{Inputs, Terms};
use crate::table::Types;
use stepfold_ops::primitive::{Slide, Sought, functions as f};
use stepfold_ops::{Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, TensorType};

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.CausalConvWithState", 2..=4, Class::Window, "Convolves each channel with its own past, and hands on what the next chunk needs.", (convolution_types, convolve))
        .attrs(&[usually("dilation", 1), choice("activation", &["none", "silu", "swish"])]),
    op("onnx.LinearAttention", 3..=6, Class::PointwiseReduction, "Writes each key and value into a matrix, and reads that with each query.", (attention_types, attend)).attrs(&[
        int("q_num_heads"), int("kv_num_heads"), usually("v_num_heads", 0), float("scale", 0.0), usually("chunk_size", 64),
        choice("update_rule", &["gated_delta", "linear", "gated", "delta"]),
    ]),
];

fn convolution_types(site: &Signature) -> Types {
    site.require_alike(0..4, DTypes::FLOAT)?;
    let [batch, channels, length] = site.with_rank(0)?;
    site.require_dims(1, &[channels, Some(1), None]).and(site.require_dims(2, &[channels]))?;
    let dilation = site.count("dilation")? as i128;
    let history = site.with_rank::<3>(1)?[2].map(|window| site.dim((window as i128 - 1) * dilation)).transpose()?;
    site.require_dims(3, &[batch, channels, history])?;
    site.asked_for(
        1,
        [length, history].map(|last| TensorType::ranked(site.dtype(0), vec![batch, channels, last])).to_vec(),
    )
}

fn convolve(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let x = op.operands[0].widened();
    let slide = Slide { dilation: site.attrs.int("dilation"), ..Slide::new(op.shapes[1][2], 1) };
    let history = (slide.window - 1) * site.count("dilation")?;
    let whole = op.wide(3).map_or_else(|| x.padded_along(2, history as i64, 0, 0.0), |past| past.joined(2, &[x]));
    let convolution = channels_first(vec![slide], op.shape()[1].max(1), Sought::Output);
    let y = biased(whole.apply(convolution, &[op.operands[1].widened()]), op.wide(2));
    op.give([
        if site.attrs.text("activation") == "none" { y } else { swish(y, 1.0) },
        whole.sliced(2, op.shape()[2], history),
    ])
}

/// The attribute that counts the heads of the values and of the state.
fn value_heads(site: &Signature) -> &'static str {
    if site.is_set("v_num_heads") { "v_num_heads" } else { "kv_num_heads" }
}

/// The numbers of heads of the keys, the state and the output. Each divides the next.
fn head_counts(site: &Signature) -> OpResult<[usize; 3]> {
    let (queries, keys, states) =
        (site.count("q_num_heads")?, site.count("kv_num_heads")?, site.count(value_heads(site))?);
    site.require(!site.is_set("v_num_heads") || queries == keys, || {
        "needs q_num_heads = kv_num_heads with v_num_heads".to_owned()
    })?;
    site.share(Some(queries), keys, "its heads of queries").and(site.share(
        Some(states),
        keys,
        "its heads of values",
    ))?;
    Ok([keys, states, queries.max(states)])
}

fn attention_types(site: &Signature) -> Types {
    site.require_alike([0, 1, 2, 4, 5], DTypes::FLOAT).and(site.require_alike([3], DTypes::FLOAT))?;
    let rule = site.attrs.text("update_rule");
    for (input, name, word) in [(4, "decay", "gated"), (5, "beta", "delta")] {
        site.require(site.operand_of(input).is_some() == rule.contains(word), || {
            format!("takes the input {name} with a {word} update_rule, and with no other")
        })?;
    }
    let [keys, states, outputs] = head_counts(site)?.map(Some);
    let [batch, tokens, _] = site.with_rank(0)?;
    require_few_steps(site, tokens.unwrap_or(0))?;
    let width = |operand, count| if_known(heads_of(site, operand, count)).map(|heads| heads.and_then(|dims| dims[3]));
    let (key_width, value_width) = (width(0, "q_num_heads")?, width(2, value_heads(site))?);
    site.require_dims(1, &[batch, tokens, site.product(&[keys, key_width])?])
        .and(site.require_dims(2, &[batch, tokens, None]))?;
    site.require_dims(4, &[batch, tokens, states])
        .or(site.require_dims(4, &[batch, tokens, site.product(&[states, key_width])?]))?;
    site.require_dims(5, &[batch, tokens, states]).or(site.require_dims(5, &[batch, tokens, Some(1)]))?;
    let state = vec![batch, states, key_width, value_width];
    site.require_dims(3, &state)?;
    let dtype = site.dtype(site.operand_of(3).unwrap_or(0));
    let output = TensorType::ranked(site.dtype(0), vec![batch, tokens, site.product(&[outputs, value_width])?]);
    let all = TensorType::ranked(dtype, [&[batch, tokens], &state[1..]].concat());
    site.asked_for(1, vec![output, TensorType::ranked(dtype, state), all])
}

fn attend(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let [keys, states, outputs] = head_counts(site)?;
    let queries = site.count("q_num_heads")?;
    let (batch, tokens) = (op.shape()[0], op.shape()[1]);
    let sizes = [batch, states, op.shapes[1][2] / keys, op.shapes[2][2] / states];
    let heads = |input, count| op.input(input).map(|x| split_heads(x.cast(DType::Float32), count));
    let [query, key, value] = [(0, queries, outputs), (1, keys, states), (2, states, states)]
        .map(|(at, own, wanted)| split_heads(op.operands[at].cast(DType::Float32), own).repeated(1, wanted / own));
    let decay = heads(4, states).map(|decay| decay.then(&f::EXP).swapped(2, 3));
    let rate = site.operand_of(5).and_then(|beta| heads(5, op.shapes[beta][2]));
    let mut state = op.input(3).map_or_else(|| query.zeros(&sizes), |past| past.cast(DType::Float32));
    let mut reads = Vec::new();
    let mut history = Vec::new();
    for token in 0..tokens {
        let key = key.sliced(2, token, 1);
        let mut written = value.sliced(2, token, 1);
        if let Some(decay) = decay {
            state = state * decay.sliced(3, token, 1);
        }
        if let Some(rate) = rate {
            written = rate.sliced(2, token, 1) * (written - key.matmul(state));
        }
        state = state + key.swapped(2, 3) * written;
        history.push(state);
        reads.push(query.sliced(2, token, 1).matmul(state.repeated(1, outputs / states)));
    }
    let scale = Some(site.float("scale")).filter(|&scale| scale != 0.0).unwrap_or(1.0 / (sizes[2] as f64).sqrt());
    let read = stacked(query, &reads, &[batch, outputs * sizes[3]]).swapped(0, 1);
    let output =
        read.stage("read", "Updates the state with each token's key and value, and reads it with the query.") * scale;
    let all = (op.outputs.len() > 2).then(|| stacked(query, &history, &sizes).swapped(0, 1));
    op.give([output, state].into_iter().chain(all))
}
