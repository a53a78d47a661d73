//! From which version of ONNX's default domain each op and each attribute can be used.

/// The oldest version in which every op is read.
pub const OLDEST_OPSET: i64 = 11;

/// When each op came, or took the form that it has in [`OLDEST_OPSET`]. An op that is not listed did so in that one.
#[rustfmt::skip]
const OPS: &[(i64, &str)] = &[
    (1, "Constant GlobalAveragePool GlobalMaxPool Identity LRN LpNormalization Not Shape Size Softplus Softsign \
         SpaceToDepth Transpose"),
    (2, "GlobalLpPool"),
    (5, "Reshape"),
    (6, "Abs Ceil Elu Exp Floor HardSigmoid InstanceNormalization LeakyRelu Log Neg Reciprocal Relu Selu Sigmoid Sqrt \
         Tanh Tile"),
    (7, "Acos Add And Asin Atan Cos Div GRU LSTM Mul Or Pow RNN Sin Sub Tan Xor"),
    (8, "Expand Max Mean Min Sum"),
    (9, "Acosh Asinh Atanh BatchNormalization Cast ConstantOfShape Cosh Erf EyeLike Greater IsNaN Less MatMul \
         MeanVarianceNormalization NonZero PRelu Shrink Sign Sinh Scatter Scan TfIdfVectorizer Upsample Where"),
    (10, "ConvInteger DequantizeLinear Dropout IsInf MatMulInteger Mod QLinearConv QLinearMatMul QuantizeLinear \
          ReverseSequence RoiAlign ThresholdedRelu"),
    (12, "Celu Einsum GreaterOrEqual LessOrEqual NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss"),
    (14, "HardSwish Trilu"),
    (15, "CastLike"),
    (16, "GridSample"),
    (17, "BlackmanWindow DFT HammingWindow HannWindow LayerNormalization MelWeightMatrix STFT"),
    (18, "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad Col2Im GroupNormalization Mish"),
    (19, "DeformConv"),
    (20, "AffineGrid Gelu"),
    (23, "Attention RMSNormalization RotaryEmbedding"),
    (24, "Swish TensorScatter"),
    (26, "BitCast CumProd"),
    (27, "CausalConvWithState LinearAttention"),
    (28, "SwiGLU"),
    (29, "DequantizePacked Expm1 GeGLU GroupedMatMul Log1p LogCumSumExp Pack Unpack"),
];

pub fn first_version(op: &str) -> i64 {
    version_in(OPS, op).unwrap_or(OLDEST_OPSET)
}

/// The last version in which each op changed its meaning, or dropped a form.
#[rustfmt::skip]
const CHANGES: &[(i64, &str)] = &[
    (10, "Upsample"),
    (11, "Scatter"),
    (12, "Dropout"),
    (13, "Hardmax LogSoftmax ReduceSum Resize Softmax Split Squeeze Unsqueeze"),
    (16, "RoiAlign"),
    (18, "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare"),
    (20, "DFT GridSample"),
    (21, "GroupNormalization"),
    (29, "HammingWindow"),
];

/// The attributes that came later than their op, each after the op's name.
#[rustfmt::skip]
const ATTRIBUTES: &[(i64, &str)] = &[
    (12, "ArgMax.select_last_index ArgMin.select_last_index GatherND.batch_dims"),
    (13, "DequantizeLinear.axis QuantizeLinear.axis"),
    (14, "BatchNormalization.training_mode GRU.layout LSTM.layout RNN.layout Reshape.allowzero"),
    (15, "Shape.end Shape.start"),
    (18, "LpPool.ceil_mode LpPool.dilations Resize.antialias Resize.axes Resize.keep_aspect_ratio_policy \
          ScatterElements.reduction ScatterND.reduction Split.num_outputs"),
    (19, "AveragePool.dilations Cast.saturate CastLike.saturate QuantizeLinear.saturate"),
    (21, "DequantizeLinear.block_size QuantizeLinear.block_size QuantizeLinear.output_dtype"),
    (23, "DequantizeLinear.output_dtype QuantizeLinear.precision"),
    (24, "Cast.round_mode CastLike.round_mode"),
    (25, "Attention.left_window_size Attention.right_window_size"),
    (28, "SpaceToDepth.mode"),
];

/// 0 for an op that has never changed.
pub fn last_change(op: &str) -> i64 {
    version_in(CHANGES, op).unwrap_or(0)
}

/// The attribute that became the op's second input at its [`last_change`].
pub fn attribute_made_input(op: &str) -> Option<&'static str> {
    match op {
        "Split" => Some("split"),
        _ => (op.starts_with("Reduce") || matches!(op, "Squeeze" | "Unsqueeze")).then_some("axes"),
    }
}

/// The oldest version in which a node means what it does in the newest.
pub fn needed<'a>(op: &str, attributes: impl Iterator<Item = &'a str>, operands: usize) -> i64 {
    let of_inputs = match (op, operands) {
        ("Pad", 4..) => 18,
        ("Attention", 7..) => 24,
        _ => 0,
    };
    let of_attributes = attributes.filter_map(|name| version_in(ATTRIBUTES, &format!("{op}.{name}")));
    of_attributes.fold(first_version(op).max(last_change(op)).max(of_inputs), i64::max)
}

/// The version of the file format that came with an opset.
pub fn of_format(opset: i64) -> i64 {
    match opset {
        ..=14 => 7,
        15..=18 => 8,
        19..=20 => 9,
        21..=22 => 10,
        23 => 11,
        24 => 12,
        _ => 13,
    }
}

fn version_in(table: &[(i64, &str)], name: &str) -> Option<i64> {
    table.iter().find(|(_, names)| names.split(' ').any(|listed| listed == name)).map(|row| row.0)
}
