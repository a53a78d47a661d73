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
    OPS.iter().find(|(_, ops)| ops.split(' ').any(|listed| listed == op)).map_or(OLDEST_OPSET, |row| row.0)
}
