//! The layers that stand for one function each.

use stepfold_tensor::{DType, Scalar, shape};

use super::module::register_buffer;
use super::{Start, add_parameter, as_parameter, call_functional, no_parameters, setting};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::{create, index, shape_text, views};
use crate::builtin::{Builtin, method};
use crate::class::NativeClass;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::random::torch::Distribution;
use crate::torch::functional::per_axis;
use crate::torch::untracked;
use crate::value::Value;

/// A `forward` that calls this function of `torch.nn.functional`.
macro_rules! calls {
    ($function:literal) => {
        method("forward(self, input)", "", |py, args| {
            call_functional(py, args.instance()?, $function, vec![args[1].clone()], Vec::new())
        })
    };
}

macro_rules! simple {
    ($name:literal, $function:literal, $parameters:literal, $shown:literal) => {
        &layer!($name, $parameters, $shown, no_parameters, calls!($function))
    };
}

macro_rules! loss {
    ($name:literal, $function:literal, $parameters:literal) => {
        &layer!(
            $name,
            $parameters,
            "",
            no_parameters,
            method("forward(self, input, target)", "", |py, args| {
                call_functional(py, args.instance()?, $function, vec![args[1].clone(), args[2].clone()], Vec::new())
            })
        )
    };
}

macro_rules! convolution {
    ($name:literal, $function:literal, $middle:literal) => {
        &layer!(
            $name,
            concat!(
                "in_channels, out_channels, kernel_size, stride=1, padding=0, ",
                $middle,
                ", [padding_mode='zeros'], device=None, dtype=None"
            ),
            "{in_channels}, {out_channels}, kernel_size={kernel_size}, stride={stride}\
             , padding={padding?(0,)|(0, 0)|(0, 0, 0)}, dilation={dilation?(1,)|(1, 1)|(1, 1, 1)}\
             , output_padding={output_padding?None|(0,)|(0, 0)}, groups={groups?1}, bias={bias?True}",
            prepare_convolution,
            calls!($function)
        )
    };
}

macro_rules! max_pool {
    ($name:literal, $function:literal) => {
        &layer!(
            $name,
            "kernel_size, stride=None, padding=0, dilation=1, return_indices=False, ceil_mode=False",
            "kernel_size={kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, ceil_mode={ceil_mode}",
            prepare_pool,
            calls!($function)
        )
    };
}

macro_rules! average_pool {
    ($name:literal, $function:literal) => {
        &layer!(
            $name,
            "kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True, divisor_override=None",
            "kernel_size={kernel_size}, stride={stride}, padding={padding}",
            prepare_pool,
            calls!($function)
        )
    };
}

macro_rules! batch_norm {
    ($name:literal, $ranks:expr) => {
        &layer!(
            $name,
            "num_features, eps=1e-5, momentum=0.1, affine=True, track_running_stats=True, device=None, \
             dtype=None, *, bias=True",
            "{num_features}, eps={eps}, momentum={momentum}, affine={affine}, bias={bias}, \
             track_running_stats={track_running_stats}",
            prepare_batch_norm,
            method("forward(self, input)", "", |py, args| batch_norm(py, args, $ranks))
        )
    };
}

pub static LINEAR: NativeClass = layer!(
    "Linear",
    "in_features, out_features, bias=True, device=None, dtype=None",
    "in_features={in_features}, out_features={out_features}, bias={bias}",
    prepare_linear,
    calls!("linear")
);

pub static LAYER_NORM: NativeClass = layer!(
    "LayerNorm",
    "normalized_shape, eps=1e-5, elementwise_affine=True, bias=True, device=None, dtype=None",
    "{normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}, bias={bias}",
    prepare_layer_norm,
    calls!("layer_norm")
);

pub static DROPOUT: NativeClass =
    layer!("Dropout", "p=0.5, inplace=False", "p={p}, inplace={inplace}", no_parameters, calls!("dropout"));

static EMBEDDING: NativeClass = layer!(
    "Embedding",
    &PRETRAINED,
    "num_embeddings, embedding_dim, padding_idx=None, *, device=None, dtype=None",
    "{num_embeddings}, {embedding_dim}, padding_idx={padding_idx?None}",
    prepare_embedding,
    calls!("embedding")
);

static PRETRAINED: NativeClass = crate::torch::class("_Pretrained", Some(&super::module::MODULE), &[FROM_PRETRAINED]);

const FROM_PRETRAINED: Builtin =
    method("from_pretrained(embeddings, freeze=True, padding_idx=None)", "", |py, args| {
        let (table, is_frozen) = (args.array(py, 0)?, args.flag(py, "freeze")?);
        let &[rows, columns] = &table.shape()[..] else {
            raise!(ValueError, "The table of an embedding must be a matrix.")
        };
        let layer = py.new_instance(&EMBEDDING);
        layer.set("training", true);
        layer.set("num_embeddings", rows);
        layer.set("embedding_dim", columns);
        layer.set("padding_idx", args["padding_idx"].clone());
        layer.set("weight", as_parameter(py, &table, !is_frozen)?);
        Ok(Value::Instance(layer))
    });

pub const CLASSES: &[&NativeClass] = &[
    &LINEAR,
    &LAYER_NORM,
    &DROPOUT,
    &EMBEDDING,
    convolution!("Conv1d", "conv1d", "dilation=1, groups=1, bias=True"),
    convolution!("Conv2d", "conv2d", "dilation=1, groups=1, bias=True"),
    convolution!("Conv3d", "conv3d", "dilation=1, groups=1, bias=True"),
    convolution!("ConvTranspose1d", "conv_transpose1d", "output_padding=0, groups=1, bias=True, dilation=1"),
    convolution!("ConvTranspose2d", "conv_transpose2d", "output_padding=0, groups=1, bias=True, dilation=1"),
    max_pool!("MaxPool1d", "max_pool1d"),
    max_pool!("MaxPool2d", "max_pool2d"),
    average_pool!("AvgPool1d", "avg_pool1d"),
    average_pool!("AvgPool2d", "avg_pool2d"),
    simple!("AdaptiveAvgPool1d", "adaptive_avg_pool1d", "output_size", "output_size={output_size}"),
    simple!("AdaptiveAvgPool2d", "adaptive_avg_pool2d", "output_size", "output_size={output_size}"),
    simple!("AdaptiveMaxPool1d", "adaptive_max_pool1d", "output_size", "output_size={output_size}"),
    simple!("AdaptiveMaxPool2d", "adaptive_max_pool2d", "output_size", "output_size={output_size}"),
    simple!(
        "Unfold",
        "unfold",
        "kernel_size, dilation=1, padding=0, stride=1",
        "kernel_size={kernel_size}, dilation={dilation}, padding={padding}, stride={stride}"
    ),
    simple!(
        "Upsample",
        "interpolate",
        "size=None, scale_factor=None, mode='nearest', align_corners=None",
        "size={size?None}, scale_factor={scale_factor?None}, mode={mode}"
    ),
    batch_norm!("BatchNorm1d", &[2, 3]),
    batch_norm!("BatchNorm2d", &[4]),
    &layer!(
        "RMSNorm",
        "normalized_shape, eps=None, elementwise_affine=True, device=None, dtype=None",
        "{normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}",
        prepare_layer_norm,
        calls!("rms_norm")
    ),
    &layer!(
        "GroupNorm",
        "num_groups, num_channels, eps=1e-5, affine=True, device=None, dtype=None, *, bias=True",
        "{num_groups}, {num_channels}, eps={eps}, affine={affine}, bias={bias}",
        prepare_channel_norm,
        calls!("group_norm")
    ),
    &layer!(
        "InstanceNorm2d",
        "num_features|num_channels, eps=1e-5, momentum=0.1, affine=False, [track_running_stats=False], \
         device=None, dtype=None, *, bias=True",
        "{num_features}, eps={eps}, momentum={momentum}, affine={affine}, bias={bias}, \
         track_running_stats={track_running_stats}",
        prepare_channel_norm,
        method("forward(self, input)", "", |py, args| {
            check_rank(py, args, &[3, 4])?;
            let is_single = args.array(py, 1)?.rank() == 3;
            let x = if is_single { py.call_method(&args[1], "unsqueeze", [Value::Int(0)])? } else { args[1].clone() };
            let y = call_functional(py, args.instance()?, "instance_norm", vec![x], Vec::new())?;
            if is_single { py.call_method(&y, "squeeze", [Value::Int(0)]) } else { Ok(y) }
        })
    ),
    simple!("Dropout1d", "dropout1d", "p=0.5, inplace=False", "p={p}, inplace={inplace}"),
    simple!("Dropout2d", "dropout2d", "p=0.5, inplace=False", "p={p}, inplace={inplace}"),
    simple!("ReLU", "relu", "inplace=False", "inplace={inplace?False}"),
    simple!("ReLU6", "relu6", "inplace=False", "inplace={inplace?False}"),
    simple!(
        "LeakyReLU",
        "leaky_relu",
        "negative_slope=0.01, inplace=False",
        "negative_slope={negative_slope}, inplace={inplace?False}"
    ),
    simple!("ELU", "elu", "alpha=1.0, inplace=False", "alpha={alpha}, inplace={inplace?False}"),
    simple!("SELU", "selu", "inplace=False", "inplace={inplace?False}"),
    simple!("GELU", "gelu", "approximate='none'", "approximate={approximate}"),
    simple!("SiLU", "silu", "inplace=False", "inplace={inplace?False}"),
    simple!("Mish", "mish", "inplace=False", "inplace={inplace?False}"),
    simple!("Softplus", "softplus", "beta=1.0, threshold=20.0", "beta={beta}, threshold={threshold}"),
    simple!("Hardtanh", "hardtanh", "min_val=-1.0, max_val=1.0, inplace=False", "min_val={min_val}, max_val={max_val}"),
    simple!("Sigmoid", "sigmoid", "", ""),
    simple!("LogSigmoid", "logsigmoid", "", ""),
    simple!("Tanh", "tanh", "", ""),
    simple!("Softmax", "softmax", "dim=None", "dim={dim}"),
    simple!("LogSoftmax", "log_softmax", "dim=None", "dim={dim}"),
    &layer!(
        "Identity",
        "*arguments, **options",
        "",
        no_parameters,
        method("forward(self, input)", "", |_, args| Ok(args[1].clone()))
    ),
    &layer!(
        "Flatten",
        "start_dim=1, end_dim=-1",
        "start_dim={start_dim}, end_dim={end_dim}",
        no_parameters,
        method("forward(self, input)", "", |py, args| py.call_method(
            &args[1],
            "flatten",
            [setting(args, "start_dim"), setting(args, "end_dim")]
        ))
    ),
    &layer!(
        "Unflatten",
        "dim, unflattened_size",
        "dim={dim}, unflattened_size={unflattened_size}",
        no_parameters,
        method("forward(self, input)", "", |py, args| py.call_method(
            &args[1],
            "unflatten",
            [setting(args, "dim"), setting(args, "unflattened_size")]
        ))
    ),
    loss!(
        "CrossEntropyLoss",
        "cross_entropy",
        "weight=None, [size_average=None], ignore_index=-100, [reduce=None], reduction='mean', label_smoothing=0.0"
    ),
    loss!(
        "NLLLoss",
        "nll_loss",
        "weight=None, [size_average=None], ignore_index=-100, [reduce=None], reduction='mean'"
    ),
    loss!("MSELoss", "mse_loss", "[size_average=None], [reduce=None], reduction='mean'"),
    loss!("L1Loss", "l1_loss", "[size_average=None], [reduce=None], reduction='mean'"),
    loss!("SmoothL1Loss", "smooth_l1_loss", "[size_average=None], [reduce=None], reduction='mean', beta=1.0"),
    loss!("HuberLoss", "huber_loss", "reduction='mean', delta=1.0"),
    loss!("BCELoss", "binary_cross_entropy", "weight=None, [size_average=None], [reduce=None], reduction='mean'"),
    loss!(
        "BCEWithLogitsLoss",
        "binary_cross_entropy_with_logits",
        "weight=None, [size_average=None], [reduce=None], reduction='mean', pos_weight=None"
    ),
    loss!("KLDivLoss", "kl_div", "[size_average=None], [reduce=None], reduction='mean', log_target=False"),
    loss!("CosineSimilarity", "cosine_similarity", "dim=1, eps=1e-8"),
];

/// A weight whose axes but the first are its inputs, and a bias of `outputs` cells if one is asked for.
fn add_weight_and_bias(py: &mut Interpreter, args: &Arguments, shape: &[usize], outputs: usize) -> Result<()> {
    shape::checked_len(DType::Bool, shape)?;
    let start = Start::by_fan_in(shape::len(&shape[1..]));
    let has_bias = args.flag(py, "bias")?;
    add_parameter(py, args, "weight", shape, Some(start))?;
    add_parameter(py, args, "bias", &[outputs], has_bias.then_some(start))
}

fn prepare_linear(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let shape = [args.size(py, "out_features")?, args.size(py, "in_features")?];
    add_weight_and_bias(py, args, &shape, shape[0])
}

fn prepare_convolution(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let (taken, given, groups) =
        (args.size(py, "in_channels")?, args.size(py, "out_channels")?, args.size(py, "groups")?);
    if groups == 0 || !taken.is_multiple_of(groups) || !given.is_multiple_of(groups) {
        raise!(ValueError, "groups is {groups}, which must divide both {taken} and {given} channels.");
    }
    for name in ["kernel_size", "stride", "padding", "dilation", "output_padding"] {
        if !args[name].is_none() && args[name].as_str().is_none() {
            args.instance()?.set(name, Value::tuple(per_axis(py, args, name, 0)?.into_iter().map(Value::from)));
        }
    }
    if args["padding"].as_str() == Some("same") && per_axis(py, args, "stride", 0)?.iter().any(|&stride| stride != 1) {
        raise!(ValueError, "The padding 'same' needs a stride of 1.");
    }
    let channels = if args.name.contains("Transpose") { [taken, given / groups] } else { [given, taken / groups] };
    let window = per_axis(py, args, "kernel_size", 0)?.into_iter().map(|size| size as usize);
    add_weight_and_bias(py, args, &channels.into_iter().chain(window).collect::<Vec<_>>(), given)
}

fn prepare_pool(_: &mut Interpreter, args: &Arguments) -> Result<()> {
    args.instance()?.set("stride", args["stride"].given().unwrap_or(&args["kernel_size"]).clone());
    Ok(())
}

fn prepare_embedding(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let shape = [args.size(py, "num_embeddings")?, args.size(py, "embedding_dim")?];
    add_parameter(py, args, "weight", &shape, Some(Start::Drawn(Distribution::Normal(0.0, 1.0))))?;
    let Some(padding) = args.optional_int(py, "padding_idx")? else { return Ok(()) };
    let rows = shape[0] as i64;
    if !(-rows..rows).contains(&padding) {
        raise!(AssertionError, "padding_idx is {padding}, but there are {rows} rows.");
    }
    args.instance()?.set("padding_idx", padding.rem_euclid(rows));
    let table = py.array_for(PyTorch, &setting(args, "weight"))?;
    untracked(py, |py| {
        views::select(py, &table, 0, padding.rem_euclid(rows) as usize)
            .and_then(|row| index::fill(py, &row, &Value::Int(0)))
    })
}

/// A weight of ones and a bias of zeros, if the argument `switch` asks for them.
fn add_scale_and_shift(py: &mut Interpreter, args: &Arguments, shape: &[usize], switch: &str) -> Result<()> {
    let is_affine = args.flag(py, switch)?;
    let has_bias = is_affine && args.flag(py, "bias")?;
    add_parameter(py, args, "weight", shape, is_affine.then_some(Start::Number(1.0)))?;
    add_parameter(py, args, "bias", shape, has_bias.then_some(Start::Number(0.0)))
}

fn prepare_layer_norm(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let shape = args.shape(py, "normalized_shape")?;
    args.instance()?.set("normalized_shape", Value::tuple(shape.iter().map(|&size| size.into())));
    add_scale_and_shift(py, args, &shape, "elementwise_affine")
}

fn prepare_channel_norm(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let channels = args.size(py, "num_channels")?;
    if let Some(groups) =
        args.optional_int(py, "num_groups")?.filter(|&groups| groups < 1 || channels as i64 % groups != 0)
    {
        raise!(ValueError, "{channels} channels cannot be split into {groups} equal groups.");
    }
    add_scale_and_shift(py, args, &[channels], "affine")
}

fn prepare_batch_norm(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let shape = [args.size(py, "num_features")?];
    add_scale_and_shift(py, args, &shape, "affine")?;
    let tracks = args.flag(py, "track_running_stats")?;
    let buffers = [
        ("running_mean", Start::Number(0.0).tensor(py, args, &shape)?),
        ("running_var", Start::Number(1.0).tensor(py, args, &shape)?),
        ("num_batches_tracked", create::filled(py, PyTorch, DType::Int64, &[], Scalar::Int(0))?),
    ];
    let layer = args.instance()?;
    buffers.into_iter().try_for_each(|(name, tensor)| {
        register_buffer(py, layer, name, if tracks { tensor.into() } else { Value::None }, true)
    })
}

fn check_rank(py: &mut Interpreter, args: &Arguments, ranks: &[usize]) -> Result<()> {
    let shape = args.array(py, 1)?.shape();
    if !ranks.contains(&shape.len()) {
        let wanted = stepfold_base::diagnostic::listed(ranks, "or");
        raise!(
            ValueError,
            "{} needs an input with {wanted} axes, and this has the shape {}.",
            args.name,
            shape_text(&shape)
        );
    }
    Ok(())
}

fn batch_norm(py: &mut Interpreter, args: &Arguments, ranks: &[usize]) -> Result<Value> {
    check_rank(py, args, ranks)?;
    let is_training = py.truth(&setting(args, "training"))?;
    let mut momentum = setting(args, "momentum").given().cloned().unwrap_or(Value::Float(0.0));
    if let (Value::Array(counter), true) = (setting(args, "num_batches_tracked"), is_training) {
        let count = py.item(&counter)?.as_int() + 1;
        index::fill(py, &counter, &Value::Int(count))?;
        if setting(args, "momentum").is_none() {
            momentum = Value::Float(1.0 / count as f64);
        }
    }
    let uses_batch = is_training || setting(args, "running_mean").is_none();
    let settings = vec![("training".into(), uses_batch.into()), ("momentum".into(), momentum)];
    call_functional(py, args.instance()?, "batch_norm", vec![args[1].clone()], settings)
}
