//! TFLite's dialect, on floats and plain integers. Most of its ops are TensorFlow's under another name.
//! Each means what LiteRT's reference kernel does.

mod departures;
pub mod images;

use super::chain::Chain;
use super::table::{Results, constant, flag, int, ints, recipe};
use departures::{Extreme, clamped, distinct_axes, finite, first_if, floor_div, l2_normalized};
use stepfold_ops::{Attr, AttrDef, AttrKind, Attrs, Class, Meaning, OpDef, OpResult, Operand, Site};
use stepfold_tensor::{DType, DTypes};

const FUSED: AttrDef = AttrDef::bare(
    "fused_activation_function",
    AttrKind::Choice(&["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH"], Some("NONE")),
);
const PADDING: AttrDef = AttrDef::bare("padding", AttrKind::Choice(&["SAME", "VALID"], None));
const KEEP_DIMS: &[AttrDef] = &[flag("keep_dims")];
const POOL: &[AttrDef] = &[int("filter_height"), int("filter_width"), int("stride_h"), int("stride_w"), PADDING, FUSED];
#[rustfmt::skip]
const CONVOLUTION: &[AttrDef] = &[
    int("stride_h"), int("stride_w"), usually("dilation_h_factor", 1), usually("dilation_w_factor", 1), PADDING, FUSED,
    usually("depth_multiplier", 1),
];
#[rustfmt::skip]
const CONVOLUTION_3D: &[AttrDef] = &[
    int("stride_d"), int("stride_h"), int("stride_w"), usually("dilation_d_factor", 1), usually("dilation_h_factor", 1),
    usually("dilation_w_factor", 1), PADDING, FUSED,
];
#[rustfmt::skip]
const MASKS: &[AttrDef] = &[
    usually("begin_mask", 0), usually("end_mask", 0), usually("ellipsis_mask", 0), usually("new_axis_mask", 0),
    usually("shrink_axis_mask", 0), flag("offset"),
];

const fn usually(name: &'static str, value: i64) -> AttrDef {
    AttrDef::bare(name, AttrKind::Int(Some(value)))
}

/// Ops that are a tf op with the same operands, and with attributes of the same names.
#[rustfmt::skip]
static ALIASES: &[(&str, &str, &[AttrDef])] = &[
    ("tfl.abs", "tf.Abs", &[]), ("tfl.add", "tf.AddV2", &[FUSED]), ("tfl.add_n", "tf.AddN", &[]),
    ("tfl.arg_max", "tf.ArgMax", &[]), ("tfl.arg_min", "tf.ArgMin", &[]), ("tfl.atan2", "tf.Atan2", &[]),
    ("tfl.batch_matmul", "tf.BatchMatMulV2", &[flag("adj_x"), flag("adj_y")]), ("tfl.bitwise_xor", "tf.BitwiseXor", &[]),
    ("tfl.broadcast_args", "tf.BroadcastArgs", &[]), ("tfl.broadcast_to", "tf.BroadcastTo", &[]),
    ("tfl.cast", "tf.Cast", &[]), ("tfl.ceil", "tf.Ceil", &[]), ("tfl.complex_abs", "tf.ComplexAbs", &[]),
    ("tfl.cos", "tf.Cos", &[]), ("tfl.cumsum", "tf.Cumsum", &[flag("exclusive"), flag("reverse")]),
    ("tfl.div", "tf.Div", &[FUSED]), ("tfl.elu", "tf.Elu", &[]), ("tfl.equal", "tf.Equal", &[]), ("tfl.exp", "tf.Exp", &[]),
    ("tfl.expand_dims", "tf.ExpandDims", &[]), ("tfl.fill", "tf.Fill", &[]), ("tfl.floor", "tf.Floor", &[]),
    ("tfl.floor_div", "tf.FloorDiv", &[]), ("tfl.floor_mod", "tf.FloorMod", &[]), ("tfl.gather_nd", "tf.GatherNd", &[]),
    ("tfl.greater", "tf.Greater", &[]), ("tfl.greater_equal", "tf.GreaterEqual", &[]), ("tfl.imag", "tf.Imag", &[]),
    ("tfl.leaky_relu", "tf.LeakyRelu", &[AttrDef::bare("alpha", AttrKind::Float(0.2))]), ("tfl.less", "tf.Less", &[]),
    ("tfl.less_equal", "tf.LessEqual", &[]), ("tfl.log", "tf.Log", &[]), ("tfl.log_softmax", "tf.LogSoftmax", &[]),
    ("tfl.logical_and", "tf.LogicalAnd", &[]), ("tfl.logical_not", "tf.LogicalNot", &[]),
    ("tfl.logical_or", "tf.LogicalOr", &[]), ("tfl.logistic", "tf.Sigmoid", &[]), ("tfl.maximum", "tf.Maximum", &[]),
    ("tfl.mean", "tf.Mean", KEEP_DIMS), ("tfl.minimum", "tf.Minimum", &[]),
    ("tfl.mirror_pad", "tf.MirrorPad", &[AttrDef::bare("mode", AttrKind::Case("mirror_pad_attr", &["REFLECT", "SYMMETRIC"], None))]),
    ("tfl.mul", "tf.Mul", &[FUSED]), ("tfl.neg", "tf.Neg", &[]), ("tfl.not_equal", "tf.NotEqual", &[]),
    ("tfl.one_hot", "tf.OneHot", &[usually("axis", -1)]), ("tfl.pack", "tf.Pack", &[usually("axis", 0), int("values_count")]),
    ("tfl.pad", "tf.Pad", &[]), ("tfl.padv2", "tf.PadV2", &[]), ("tfl.pow", "tf.Pow", &[]), ("tfl.range", "tf.Range", &[]),
    ("tfl.rank", "tf.Rank", &[]), ("tfl.real", "tf.Real", &[]), ("tfl.reduce_all", "tf.All", KEEP_DIMS),
    ("tfl.reduce_any", "tf.Any", KEEP_DIMS), ("tfl.reduce_max", "tf.Max", KEEP_DIMS), ("tfl.reduce_min", "tf.Min", KEEP_DIMS),
    ("tfl.reduce_prod", "tf.Prod", KEEP_DIMS), ("tfl.relu", "tf.Relu", &[]), ("tfl.relu6", "tf.Relu6", &[]),
    ("tfl.reshape", "tf.Reshape", &[]), ("tfl.reverse_v2", "tf.ReverseV2", &[]), ("tfl.right_shift", "tf.RightShift", &[]),
    ("tfl.round", "tf.Round", &[]), ("tfl.rsqrt", "tf.Rsqrt", &[]), ("tfl.scatter_nd", "tf.ScatterNd", &[]),
    ("tfl.segment_sum", "tf.SegmentSum", &[]), ("tfl.select", "tf.Select", &[]), ("tfl.select_v2", "tf.SelectV2", &[]),
    ("tfl.shape", "tf.Shape", &[]), ("tfl.sign", "tf.Sign", &[]), ("tfl.sin", "tf.Sin", &[]), ("tfl.slice", "tf.Slice", &[]),
    ("tfl.split", "tf.Split", &[int("num_splits")]), ("tfl.split_v", "tf.SplitV", &[int("num_splits")]),
    ("tfl.sqrt", "tf.Sqrt", &[]), ("tfl.square", "tf.Square", &[]), ("tfl.squared_difference", "tf.SquaredDifference", &[]),
    ("tfl.squeeze", "tf.Squeeze", &[ints("squeeze_dims")]), ("tfl.strided_slice", "tf.StridedSlice", MASKS),
    ("tfl.sub", "tf.Sub", &[FUSED]), ("tfl.sum", "tf.Sum", KEEP_DIMS), ("tfl.tanh", "tf.Tanh", &[]), ("tfl.tile", "tf.Tile", &[]),
    ("tfl.topk_v2", "tf.TopKV2", &[]), ("tfl.transpose", "tf.Transpose", &[]),
    ("tfl.unpack", "tf.Unpack", &[usually("axis", 0), int("num")]),
    ("tfl.unsorted_segment_max", "tf.UnsortedSegmentMax", &[]), ("tfl.unsorted_segment_min", "tf.UnsortedSegmentMin", &[]),
    ("tfl.unsorted_segment_prod", "tf.UnsortedSegmentProd", &[]), ("tfl.unsorted_segment_sum", "tf.UnsortedSegmentSum", &[]),
    ("tfl.zeros_like", "tf.ZerosLike", &[]), ("tfl.bitcast", "tf.Bitcast", &[]), ("tfl.where", "tf.Where", &[]),
];

/// The aliases of those ops that `find` knows. Each has its twin's help, class and inputs.
pub(super) fn aliases(find: impl Fn(&str) -> Option<OpDef>) -> Vec<OpDef> {
    let alias = |&(name, twin, attrs)| {
        let twin = find(twin)?;
        let commutative = twin.commutative && !matches!(name, "tfl.maximum" | "tfl.minimum");
        Some(OpDef { name, attrs, commutative, meaning: Meaning::Recipe(recipe_of(name)), ..twin })
    };
    ALIASES.iter().filter_map(alias).collect()
}

/// How an alias comes by its results.
fn recipe_of(name: &str) -> fn(&Site) -> Results {
    match name {
        "tfl.add" | "tfl.add_n" | "tfl.div" | "tfl.mul" | "tfl.sub" => {
            |site| as_twin(site, site.operands)?.iter().map(|x| activated(site, finite(site, x)?)).collect()
        }
        "tfl.floor_div" => floor_div,
        "tfl.maximum" => |site| first_if(site, "tf.Greater"),
        "tfl.minimum" => |site| first_if(site, "tf.Less"),
        "tfl.relu6" => |site| as_twin(site, site.operands).and_then(|_| between(site, 0.0, 6.0)),
        "tfl.reduce_max" => |site| Extreme::Max.reduce(site),
        "tfl.reduce_min" => |site| Extreme::Min.reduce(site),
        "tfl.mean" | "tfl.reduce_all" | "tfl.reduce_any" | "tfl.reduce_prod" | "tfl.sum" => {
            |site| as_twin(site, &[site.operands[0].clone(), distinct_axes(site)?])
        }
        "tfl.unsorted_segment_max" => |site| among_candidates(site, Extreme::Max),
        "tfl.unsorted_segment_min" => |site| among_candidates(site, Extreme::Min),
        _ => |site| as_twin(site, site.operands),
    }
}

#[rustfmt::skip]
pub(super) static OPS: &[OpDef] = &[
    constant("tfl.pseudo_const"),
    recipe("tfl.softmax", 1, Class::PointwiseReduction, "The softmax of beta times x, along the last axis.", softmax).attrs(&[AttrDef::bare("beta", AttrKind::Float(1.0))]).saturating(),
    recipe("tfl.max_pool_2d", 1, Class::Window, "The largest element under each position of a window.", |site| pool(site, "tf.MaxPool", &Extreme::Max.candidates(site, &site.operands[0])?)).attrs(POOL),
    recipe("tfl.average_pool_2d", 1, Class::Window, "The mean under each position of a window.", |site| pool(site, "tf.AvgPool", &site.operands[0])).attrs(POOL),
    recipe("tfl.conv_2d", 3, Class::Window, "A convolution with a bias. The filter is output × height × width × input.", convolution)
        .attrs(CONVOLUTION.split_at(CONVOLUTION.len() - 1).0),
    recipe("tfl.conv_3d", 3, Class::Window, "A convolution of a volume, with a bias. The filter is depth × height × width × input × output.", convolution_3d)
        .attrs(CONVOLUTION_3D),
    recipe("tfl.depthwise_conv_2d", 3, Class::Window, "A convolution of each channel alone, with a bias.", depthwise).attrs(CONVOLUTION),
    recipe("tfl.fully_connected", 3, Class::PointwiseReduction, "x times the transposed weights, plus a bias.", fully_connected)
        .attrs(&[FUSED, flag("keep_num_dims"), AttrDef::bare("weights_format", AttrKind::Choice(&["DEFAULT"], Some("DEFAULT")))]),
    recipe("tfl.concatenation", 1, Class::Layout, "Joins tensors end to end along one axis.", |site| with_axis(site, "tf.ConcatV2")).variadic().attrs(&[int("axis"), FUSED]),
    recipe("tfl.gather", 2, Class::Layout, "Picks the slices with the given numbers along one axis.", |site| with_axis(site, "tf.GatherV2"))
        .attrs(&[usually("axis", 0), usually("batch_dims", 0)]),
    recipe("tfl.embedding_lookup", 2, Class::Layout, "Picks the rows of a table with the given numbers.", embedding_lookup),
    recipe("tfl.dynamic_update_slice", 3, Class::Layout, "Puts the second operand into the first, at the place that the third gives.", update_slice),
    recipe("tfl.relu_n1_to_1", 1, Class::Pointwise, "Holds x between -1 and 1.", |site| between(site, -1.0, 1.0)),
    recipe("tfl.relu_0_to_1", 1, Class::Pointwise, "Holds x between 0 and 1.", |site| between(site, 0.0, 1.0)),
    recipe("tfl.prelu", 2, Class::Pointwise, "x where it is not negative, and else alpha times x.", prelu),
    recipe("tfl.hard_swish", 1, Class::Pointwise, "x times relu6(x + 3) / 6.", hard_swish),
    recipe("tfl.gelu", 1, Class::Pointwise, "x times the chance that a standard normal variable is below x.", gelu).attrs(&[flag("approximate")]).saturating(),
    recipe("tfl.l2_normalization", 1, Class::PointwiseReduction, "Scales to length 1 along the last axis.", |site| Ok(vec![activated(site, l2_normalized(site)?)?])).attrs(&[FUSED]),
];

fn as_twin(site: &Site, operands: &[Operand]) -> Results {
    let twin = ALIASES.iter().find(|alias| alias.0 == site.op.name).map_or("", |alias| alias.1);
    let mut operands = operands.to_vec();
    if site.attrs.flag("offset") {
        operands[2] = site.apply("tf.AddV2", &[&operands[1], &operands[2]])?;
    }
    let mut attrs = site.attrs.clone();
    if let Some(count) = attrs.remove("num_splits") {
        attrs.set("num_split", count);
    }
    site.apply_all(twin, &operands, &attrs, site.declared)
}

fn among_candidates(site: &Site, extreme: Extreme) -> Results {
    as_twin(site, &[&[extreme.candidates(site, &site.operands[0])?], &site.operands[1..]].concat())
}

fn activated(site: &Site, x: Operand) -> OpResult<Operand> {
    match site.attrs.text(FUSED.name) {
        "RELU" => site.apply("tf.Relu", &[&x]),
        "RELU6" => clamped(site, &x, 0.0, 6.0),
        "RELU_N1_TO_1" => clamped(site, &x, -1.0, 1.0),
        "TANH" => site.apply("tf.Tanh", &[&x]),
        _ => Ok(x),
    }
}

/// `op` on `x` and a number.
fn by_number(site: &Site, op: &str, x: &Operand, value: f64) -> OpResult<Operand> {
    site.apply(op, &[x, &Operand::number(x.ty.dtype, value)])
}

fn between(site: &Site, low: f64, high: f64) -> Results {
    site.require_dtype(0, DTypes::REAL)?;
    Ok(vec![clamped(site, &site.operands[0], low, high)?])
}

fn softmax(site: &Site) -> Results {
    let beta = site.attrs.get("beta").and_then(Attr::as_float).unwrap_or(1.0);
    Ok(vec![site.apply("tf.Softmax", &[&by_number(site, "tf.Mul", &site.operands[0], beta)?])?])
}

/// Two attributes as TensorFlow's list for batch, height, width and channel.
fn per_axis(site: &Site, [height, width]: [&str; 2]) -> Attr {
    Attr::ints([1, site.attrs.int(height), site.attrs.int(width), 1])
}

fn sliding(site: &Site) -> Attrs {
    Attrs::new()
        .with("strides", per_axis(site, ["stride_h", "stride_w"]))
        .with("padding", Attr::Str(site.attrs.text("padding").into()))
}

fn pool(site: &Site, op: &str, x: &Operand) -> Results {
    let attrs = sliding(site).with("ksize", per_axis(site, ["filter_height", "filter_width"]));
    Ok(vec![activated(site, finite(site, &site.apply_with(op, &[x], attrs)?)?)?])
}

fn with_bias(site: &Site, x: &Operand) -> Results {
    Ok(vec![activated(site, finite(site, &site.apply("tf.AddV2", &[x, &site.operands[2]])?)?)?])
}

fn convolved(site: &Site, op: &str, filter: &Operand) -> Results {
    let attrs = sliding(site).with("dilations", per_axis(site, ["dilation_h_factor", "dilation_w_factor"]));
    with_bias(site, &site.apply_with(op, &[&site.operands[0], filter], attrs)?)
}

fn convolution(site: &Site) -> Results {
    convolved(site, "tf.Conv2D", &site.apply("tf.Transpose", &[&site.operands[1], &Operand::integers(&[1, 2, 3, 0])])?)
}

fn convolution_3d(site: &Site) -> Results {
    let per_axis =
        |names: [&str; 3]| Attr::ints([1].into_iter().chain(names.map(|name| site.attrs.int(name))).chain([1]));
    let attrs = sliding(site)
        .with("strides", per_axis(["stride_d", "stride_h", "stride_w"]))
        .with("dilations", per_axis(["dilation_d_factor", "dilation_h_factor", "dilation_w_factor"]));
    with_bias(site, &site.apply_with("tf.Conv3D", &[&site.operands[0], &site.operands[1]], attrs)?)
}

fn update_slice(site: &Site) -> Results {
    let Some(rank) = site.ty(0).rank() else { return Ok(vec![site.ty(0).clone().into()]) };
    let starts = Chain::operand(site, 2).reshape(&[rank]);
    let start = |axis: usize| starts.gather(&starts.number(axis as f64), 0).into_operand();
    let operands = [Ok(site.operands[0].clone()), Ok(site.operands[1].clone())].into_iter().chain((0..rank).map(start));
    site.apply_all("stablehlo.dynamic_update_slice", &operands.collect::<OpResult<Vec<_>>>()?, &Attrs::new(), &[])
}

/// A size of an operand, counted from the end, or -1 for a reshape to work out.
fn size_from_end(site: &Site, operand: usize, back: usize) -> i64 {
    site.known_dims(operand).iter().rev().nth(back).copied().flatten().map_or(-1, |size| size as i64)
}

/// What the program states, where a size that the recipe needs is not known yet.
fn as_stated(site: &Site) -> Results {
    Ok(vec![site.stated(0)?.clone().into()])
}

fn depthwise(site: &Site) -> Results {
    let sizes = [size_from_end(site, 1, 2), size_from_end(site, 1, 1), size_from_end(site, 0, 0)];
    if sizes.contains(&-1) && !site.is_running {
        return as_stated(site);
    }
    let filter = site.apply("tf.Reshape", &[&site.operands[1], &Operand::integers(&[&sizes[..], &[-1]].concat())])?;
    convolved(site, "tf.DepthwiseConv2dNative", &filter)
}

fn fully_connected(site: &Site) -> Results {
    let (x, weights, inputs) = (&site.operands[0], &site.operands[1], size_from_end(site, 1, 0));
    let product = if site.attrs.flag("keep_num_dims") && x.ty.rank() > Some(2) {
        site.apply_with("tf.BatchMatMulV2", &[x, weights], Attrs::new().with("adj_y", Attr::Bool(true)))?
    } else if site.is_running || (inputs >= 0 && x.ty.dims.is_some()) {
        let rows = site.apply("tf.Reshape", &[x, &Operand::integers(&[-1, inputs])])?;
        let product =
            site.apply_with("tf.MatMul", &[&rows, weights], Attrs::new().with("transpose_b", Attr::Bool(true)))?;
        let stays_vector = site.attrs.flag("keep_num_dims") && x.ty.rank() == Some(1);
        if stays_vector { site.apply("tf.Reshape", &[&product, &Operand::integers(&[-1])])? } else { product }
    } else {
        return as_stated(site);
    };
    with_bias(site, &product)
}

/// A tf op that takes the attribute `axis` as its last operand.
fn with_axis(site: &Site, op: &str) -> Results {
    let axis = Operand::number(DType::Int32, site.attrs.int("axis") as f64);
    let operands: Vec<&Operand> = site.operands.iter().chain([&axis]).collect();
    Ok(vec![activated(site, site.apply_with(op, &operands, site.attrs.clone())?)?])
}

fn embedding_lookup(site: &Site) -> Results {
    Ok(vec![site.apply("tf.GatherV2", &[&site.operands[1], &site.operands[0], &Operand::number(site.dtype(0), 0.0)])?])
}

fn prelu(site: &Site) -> Results {
    let x = &site.operands[0];
    let (is_negative, scaled) = (by_number(site, "tf.Less", x, 0.0)?, site.apply("tf.Mul", &[x, &site.operands[1]])?);
    Ok(vec![site.apply("tf.SelectV2", &[&is_negative, &scaled, x])?])
}

fn hard_swish(site: &Site) -> Results {
    let x = &site.operands[0];
    let gate = site.apply("tf.Relu6", &[&by_number(site, "tf.AddV2", x, 3.0)?])?;
    Ok(vec![by_number(site, "tf.RealDiv", &site.apply("tf.Mul", &[x, &gate])?, 6.0)?])
}

fn gelu(site: &Site) -> Results {
    let x = &site.operands[0];
    let twice_the_chance = if site.attrs.flag("approximate") {
        let cubic =
            site.apply("tf.AddV2", &[x, &by_number(site, "tf.Mul", &by_number(site, "tf.Pow", x, 3.0)?, 0.044715)?])?;
        let scaled = by_number(site, "tf.Mul", &cubic, libm::sqrt(std::f64::consts::FRAC_2_PI))?;
        by_number(site, "tf.AddV2", &site.apply("tf.Tanh", &[&scaled])?, 1.0)?
    } else {
        site.apply("tf.Erfc", &[&by_number(site, "tf.Mul", x, -std::f64::consts::FRAC_1_SQRT_2)?])?
    };
    Ok(vec![site.apply("tf.Mul", &[&by_number(site, "tf.Mul", x, 0.5)?, &twice_the_chance])?])
}
