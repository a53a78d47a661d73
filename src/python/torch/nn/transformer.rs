//! Multi-head attention, and the transformer's encoder.

use stepfold_ops::primitive::ReduceKind;
use stepfold_tensor::DType;
use stepfold_trace::ValueId;

use super::containers::MODULE_LIST;
use super::layers::{DROPOUT, LAYER_NORM, LINEAR};
use super::{Start, add_parameter, read_parameter, setting};
use crate::Library::PyTorch;
use crate::arguments::{Arguments, Keywords};
use crate::array::{index, pointwise, shape_text, views};
use crate::builtin::method;
use crate::class::NativeClass;
use crate::error::{Error, Result, raise};
use crate::interpreter::{Interpreter, Operator};
use crate::random::torch::Distribution;
use crate::torch::functional::attention::{Attention, Mask};
use crate::torch::functional::{FUNCTIONAL, affine};
use crate::torch::{optional_tensor, tensor, untracked};
use crate::value::Value;

pub static MULTIHEAD_ATTENTION: NativeClass = layer!(
    "MultiheadAttention",
    "embed_dim, num_heads, dropout=0.0, bias=True, [add_bias_kv=False], [add_zero_attn=False], [kdim=None], \
     [vdim=None], batch_first=False, device=None, dtype=None",
    "",
    prepare_attention,
    method(
        "forward(self, query, key, value, key_padding_mask=None, need_weights=True, attn_mask=None, \
         average_attn_weights=True, is_causal=False)",
        "Projects {1}, {2} and {3}, lets each head attend with its own part of the features, \
         and projects the heads' results together.",
        attend
    )
);

pub static ENCODER_LAYER: NativeClass = layer!(
    "TransformerEncoderLayer",
    "d_model, nhead, dim_feedforward=2048, dropout=0.1, activation='relu', layer_norm_eps=1e-5, batch_first=False, \
     norm_first=False, bias=True, device=None, dtype=None",
    "",
    prepare_encoder_layer,
    method("forward(self, src, src_mask=None, src_key_padding_mask=None, is_causal=False)", "", encode)
);

pub static ENCODER: NativeClass = layer!(
    "TransformerEncoder",
    "encoder_layer, num_layers, norm=None, enable_nested_tensor=True",
    "",
    prepare_encoder,
    method("forward(self, src, mask=None, src_key_padding_mask=None, is_causal=None)", "", |py, args| {
        let may_skip_padding =
            !py.truth(&setting(args, "training"))? && py.truth(&setting(args, "enable_nested_tensor"))?;
        if may_skip_padding && !args[3].is_none() {
            crate::error::refuse!(
                "Here PyTorch may put zeros at the padded positions. Give the encoder enable_nested_tensor=False."
            );
        }
        let layers = py.items(&setting(args, "layers"))?;
        let x = layers
            .iter()
            .try_fold(args[1].clone(), |x, layer| py.call(layer, [x, args[2].clone(), args[3].clone()]))?;
        setting(args, "norm").given().map_or(Ok(x.clone()), |norm| py.call(norm, [x]))
    })
);

/// Gives the layer that is being made a child, to which it passes on those of its own arguments that are named.
fn add_child(
    py: &mut Interpreter,
    args: &Arguments,
    name: &str,
    class: &'static NativeClass,
    given: &[&Value],
    passed: &[&str],
) -> Result<Value> {
    let class = Value::Class(py.class(class));
    let keywords: Keywords = passed.iter().map(|&name| (name.into(), args[name].clone())).collect();
    let child = py.call_with(&class, given.iter().copied().cloned().collect(), keywords)?;
    // It comes after the earlier children, even if a setting had its name.
    args.instance()?.attributes.borrow_mut().shift_remove(name);
    args.instance()?.set(name, child.clone());
    Ok(child)
}

fn prepare_attention(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let (size, heads, has_bias) = (args.size(py, "embed_dim")?, args.size(py, "num_heads")?, args.flag(py, "bias")?);
    if size == 0 || heads == 0 || !size.is_multiple_of(heads) {
        raise!(AssertionError, "embed_dim is {size}, which cannot be shared evenly among {heads} heads.");
    }
    args.instance()?.set("head_dim", size / heads);
    let output =
        add_child(py, args, "out_proj", &LINEAR, &[&args["embed_dim"], &args["embed_dim"]], &["bias", "dtype"])?;
    if let Value::Array(bias) = py.attribute(&output, "bias")? {
        untracked(py, |py| index::fill(py, &bias, &Value::Int(0)))?;
    }
    // Xavier's bound, for `size` inputs and three times as many outputs.
    let bound = libm::sqrt(6.0 / (4 * size) as f64);
    add_parameter(
        py,
        args,
        "in_proj_weight",
        &[3 * size, size],
        Some(Start::Drawn(Distribution::Uniform(-bound, bound))),
    )?;
    add_parameter(py, args, "in_proj_bias", &[3 * size], has_bias.then_some(Start::Number(0.0)))
}

/// The query, the key and the value, each as (batch, positions, features).
fn batch_first_inputs(py: &mut Interpreter, args: &Arguments) -> Result<Vec<ValueId>> {
    let rank = args.array(py, 1)?.rank();
    let is_batch_first = py.truth(&setting(args, "batch_first"))?;
    let mut inputs = Vec::new();
    for position in 1..=3 {
        let x = args.tensor(py, position)?;
        inputs.push(match py.shape(x)[..] {
            [positions, features] if rank == 2 => py.reshape(x, &[1, positions, features])?,
            [_, _, _] if rank == 3 => py.permute(x, if is_batch_first { &[0, 1, 2] } else { &[1, 0, 2] })?,
            _ => raise!(AssertionError, "The query, the key and the value all need 3 axes, or all 2."),
        });
    }
    let [query, key, value] = [0, 1, 2].map(|at| py.shape(inputs[at]));
    if query[0] != key[0] || key[..2] != value[..2] {
        raise!(
            RuntimeError,
            "The three inputs need one batch size, and the key and the value one length. Is batch_first right?"
        );
    }
    Ok(inputs)
}

/// `scores` is the shape (batch, heads, queries, keys).
fn masks(py: &mut Interpreter, args: &Arguments, [batch, heads, queries, keys]: [usize; 4]) -> Result<Vec<Mask>> {
    let is_batched = args.array(py, 1)?.rank() == 3;
    let mut masks = Vec::new();
    for name in ["attn_mask", "key_padding_mask"] {
        let Some(mask) = optional_tensor(py, args, name)? else { continue };
        let (wanted, aligned) = match (name, py.rank(mask)) {
            ("attn_mask", 3) => (vec![batch * heads, queries, keys], vec![batch, heads, queries, keys]),
            ("attn_mask", _) => (vec![queries, keys], vec![queries, keys]),
            _ => (if is_batched { vec![batch, keys] } else { vec![keys] }, vec![batch, 1, 1, keys]),
        };
        let (given, dtype) = (py.shape(mask), py.dtype(mask));
        if given != wanted || dtype.is_integer() {
            let message = format!(
                "The {name} must be bool or float, with the shape {}. It is {dtype}, with {}.",
                shape_text(&wanted),
                shape_text(&given)
            );
            return Err(Error::clash(message, [("what is needed", &wanted, None), (name, &given, None)]));
        }
        let mask = py.reshape(mask, &aligned)?;
        masks.push(if dtype == DType::Bool { Mask::Hides(mask) } else { Mask::Adds(mask) });
    }
    if args["attn_mask"].is_none() && args.flag(py, "is_causal")? {
        raise!(RuntimeError, "is_causal is only a hint here. Pass the causal attn_mask too.");
    }
    Ok(masks)
}

fn attend(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (layer, output) = (&args[0], setting(args, "out_proj"));
    let inputs = batch_first_inputs(py, args)?;
    let (Some(weight), Some(output_weight)) =
        (read_parameter(py, layer, "in_proj_weight")?, read_parameter(py, &output, "weight")?)
    else {
        raise!(AttributeError, "This attention has lost a weight.")
    };
    let (bias, output_bias) = (read_parameter(py, layer, "in_proj_bias")?, read_parameter(py, &output, "bias")?);
    let (size, heads) =
        (py.int(&setting(args, "embed_dim"))? as usize, py.int(&setting(args, "num_heads"))?.max(1) as usize);
    let mut split = [weight; 3];
    for (at, name) in ["queries", "keys", "values"].into_iter().enumerate() {
        let own_weight = py.narrow(weight, 0, at * size, size)?;
        let own_bias = bias.map(|bias| py.narrow(bias, 0, at * size, size)).transpose()?;
        let projected = affine(py, inputs[at], own_weight, own_bias)?;
        let shape = py.shape(projected);
        split[at] = py
            .reshape(projected, &[shape[0], shape[1], heads, size / heads])
            .and_then(|it| py.permute(it, &[0, 2, 1, 3]))?;
        py.stage(
            split[at],
            name,
            format!("Projects the {name}, and gives each of the {heads} heads its part of the features."),
        );
    }
    let (batch, queries, keys) = (py.shape(inputs[0])[0], py.shape(inputs[0])[1], py.shape(inputs[1])[1]);
    let needs_weights = args.flag(py, "need_weights")?;
    let dropout = if py.truth(&setting(args, "training"))? { py.float(&setting(args, "dropout"))? } else { 0.0 };
    let attention = Attention {
        masks: masks(py, args, [batch, heads, queries, keys])?,
        scale: None,
        dropout,
        is_safe: !needs_weights,
    };
    let (attended, mut weights) = attention.attend(py, split)?;
    let joined = py.permute(attended, &[2, 0, 1, 3]).and_then(|it| py.reshape(it, &[queries, batch, size]))?;
    py.stage(joined, "joined heads", "Lays the heads' results side by side again.");
    let result = affine(py, joined, output_weight, output_bias)?;
    let mut result = py.new_array(PyTorch, result)?;
    if args.flag(py, "average_attn_weights")? {
        weights = py.reduce(ReduceKind::Mean, weights, &[1], false)?;
    }
    if args.array(py, 1)?.rank() == 2 {
        result = views::squeeze(py, &result, &[1])?;
        weights = py.reshape(weights, &py.shape(weights)[1..])?;
    } else if py.truth(&setting(args, "batch_first"))? {
        result = views::swap(py, &result, 0, 1)?;
    }
    Ok(Value::tuple([result.into(), if needs_weights { tensor(py, weights)? } else { Value::None }]))
}

fn prepare_encoder_layer(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let (size, hidden, chance, epsilon) =
        (&args["d_model"], &args["dim_feedforward"], &args["dropout"], &args["layer_norm_eps"]);
    let usual = &["bias", "dtype"];
    add_child(
        py,
        args,
        "self_attn",
        &MULTIHEAD_ATTENTION,
        &[size, &args["nhead"], chance],
        &["bias", "dtype", "batch_first"],
    )?;
    add_child(py, args, "linear1", &LINEAR, &[size, hidden], usual)?;
    add_child(py, args, "dropout", &DROPOUT, &[chance], &[])?;
    add_child(py, args, "linear2", &LINEAR, &[hidden, size], usual)?;
    add_child(py, args, "norm1", &LAYER_NORM, &[size, epsilon], usual)?;
    add_child(py, args, "norm2", &LAYER_NORM, &[size, epsilon], usual)?;
    add_child(py, args, "dropout1", &DROPOUT, &[chance], &[])?;
    add_child(py, args, "dropout2", &DROPOUT, &[chance], &[])?;
    if args["activation"].as_str().is_some() {
        let activation = py.attribute(&Value::Module(&FUNCTIONAL), args.choice("activation", &["relu", "gelu"])?)?;
        args.instance()?.set("activation", activation);
    }
    Ok(())
}

fn through(py: &mut Interpreter, args: &Arguments, children: &[&str], x: Value) -> Result<Value> {
    children.iter().try_fold(x, |x, child| py.as_part(&format!(".{child}"), |py| py.call(&setting(args, child), [x])))
}

fn encode(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let is_norm_first = py.truth(&setting(args, "norm_first"))?;
    let mut x = args[1].clone();
    for norm in ["norm1", "norm2"] {
        let input = if is_norm_first { through(py, args, &[norm], x.clone())? } else { x.clone() };
        let change = if norm == "norm1" {
            let given = [
                input.clone(),
                input.clone(),
                input,
                args[3].clone(),
                false.into(),
                args[2].clone(),
                true.into(),
                args[4].clone(),
            ];
            let attended =
                py.call(&setting(args, "self_attn"), given).and_then(|pair| py.get_item(&pair, &Value::Int(0)))?;
            through(py, args, &["dropout1"], attended)?
        } else {
            through(py, args, &["linear1", "activation", "dropout", "linear2", "dropout2"], input)?
        };
        x = py.as_part(".residual", |py| pointwise::infix(py, Operator::Add, &x, &change))?;
        x = if is_norm_first { x } else { through(py, args, &[norm], x)? };
    }
    Ok(x)
}

fn prepare_encoder(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let deep_copy = py.attribute(&Value::Module(&crate::builtins::COPY), "deepcopy")?;
    let copies = (0..args.size(py, "num_layers")?)
        .map(|_| py.call(&deep_copy, [args[1].clone()]))
        .collect::<Result<Vec<_>>>()?;
    let encoder = args.instance()?;
    for name in ["encoder_layer", "norm"] {
        encoder.attributes.borrow_mut().shift_remove(name);
    }
    add_child(py, args, "layers", &MODULE_LIST, &[&Value::list(copies)], &[])?;
    encoder.set("norm", args["norm"].clone());
    Ok(())
}
