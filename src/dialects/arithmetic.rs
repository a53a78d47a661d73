//! Python's operators and functions of elements: the op that each is in each dialect, and what it costs.

use stepfold_tensor::DTypes;

pub struct Arithmetic {
    /// An operator's sign, or a function's name.
    pub python: &'static str,
    pub operands: usize,
    pub dtypes: DTypes,
    /// In TensorFlow, StableHLO and ONNX, as a rule writes it. Empty where the dialect has no such op.
    pub ops: [&'static str; 3],
    /// For one element, against 1 for an addition.
    pub cost: u64,
}

const fn row(python: &'static str, operands: usize, dtypes: DTypes, cost: u64, ops: [&'static str; 3]) -> Arithmetic {
    Arithmetic { python, operands, dtypes, ops, cost }
}

const REAL: DTypes = DTypes::REAL;
const FLOAT: DTypes = DTypes::FLOAT;
const INTEGER: DTypes = DTypes::INTEGER;
const BOOL: DTypes = DTypes::BOOL;

pub const MULTIPLY_COST: u64 = 3;
pub const DIVIDE_COST: u64 = 10;
const FUNCTION_COST: u64 = 20;

#[rustfmt::skip]
pub static ARITHMETIC: &[Arithmetic] = &[
    row("+", 2, REAL, 1, ["tf.AddV2", "stablehlo.add", "onnx.Add"]),
    row("-", 2, REAL, 1, ["tf.Sub", "stablehlo.subtract", "onnx.Sub"]),
    row("*", 2, REAL, MULTIPLY_COST, ["tf.Mul", "stablehlo.multiply", "onnx.Mul"]),
    row("/", 2, FLOAT, DIVIDE_COST, ["tf.RealDiv", "stablehlo.divide", "onnx.Div"]),
    row("/", 2, INTEGER, DIVIDE_COST, ["tf.Div", "stablehlo.divide", "onnx.Div"]),
    row("//", 2, INTEGER, DIVIDE_COST, ["tf.FloorDiv", "", ""]),
    row("%", 2, INTEGER, DIVIDE_COST, ["tf.FloorMod", "", ""]),
    row("**", 2, REAL, FUNCTION_COST, ["tf.Pow", "stablehlo.power", "onnx.Pow"]),
    row("@", 2, REAL, MULTIPLY_COST + 1, ["tf.MatMul {transpose_a: false, transpose_b: false}", "", "onnx.MatMul"]),
    row("<<", 2, INTEGER, 1, ["tf.LeftShift", "stablehlo.shift_left", ""]),
    row(">>", 2, DTypes::SIGNED, 1, ["tf.RightShift", "stablehlo.shift_right_arithmetic", ""]),
    row(">>", 2, DTypes::UNSIGNED, 1, ["tf.RightShift", "stablehlo.shift_right_logical", ""]),
    row("&", 2, INTEGER, 1, ["tf.BitwiseAnd", "stablehlo.and", "onnx.BitwiseAnd"]),
    row("|", 2, INTEGER, 1, ["tf.BitwiseOr", "stablehlo.or", "onnx.BitwiseOr"]),
    row("^", 2, INTEGER, 1, ["tf.BitwiseXor", "stablehlo.xor", "onnx.BitwiseXor"]),
    row("~", 1, INTEGER, 1, ["tf.Invert", "stablehlo.not", "onnx.BitwiseNot"]),
    row("&", 2, BOOL, 1, ["tf.LogicalAnd", "stablehlo.and", "onnx.And"]),
    row("|", 2, BOOL, 1, ["tf.LogicalOr", "stablehlo.or", "onnx.Or"]),
    row("~", 1, BOOL, 1, ["tf.LogicalNot", "stablehlo.not", "onnx.Not"]),
    row("-", 1, DTypes::SIGNED.or(FLOAT), 1, ["tf.Neg", "stablehlo.negate", "onnx.Neg"]),
    row("==", 2, REAL, 1, ["tf.Equal", "", "onnx.Equal"]),
    row("!=", 2, REAL, 1, ["tf.NotEqual", "", ""]),
    row("<", 2, REAL, 1, ["tf.Less", "", "onnx.Less"]),
    row("<=", 2, REAL, 1, ["tf.LessEqual", "", "onnx.LessOrEqual"]),
    row(">", 2, REAL, 1, ["tf.Greater", "", "onnx.Greater"]),
    row(">=", 2, REAL, 1, ["tf.GreaterEqual", "", "onnx.GreaterOrEqual"]),
    row("maximum", 2, REAL, 1, ["tf.Maximum", "stablehlo.maximum", "onnx.Max"]),
    row("minimum", 2, REAL, 1, ["tf.Minimum", "stablehlo.minimum", "onnx.Min"]),
    row("abs", 1, DTypes::SIGNED.or(FLOAT), 1, ["tf.Abs", "stablehlo.abs", "onnx.Abs"]),
    row("sign", 1, DTypes::SIGNED.or(FLOAT), 1, ["tf.Sign", "stablehlo.sign", "onnx.Sign"]),
    row("relu", 1, DTypes::SIGNED.or(FLOAT), 1, ["tf.Relu", "", "onnx.Relu"]),
    row("floor", 1, FLOAT, 1, ["tf.Floor", "stablehlo.floor", "onnx.Floor"]),
    row("ceil", 1, FLOAT, 1, ["tf.Ceil", "stablehlo.ceil", "onnx.Ceil"]),
    row("square", 1, REAL, MULTIPLY_COST, ["tf.Square", "", ""]),
    row("reciprocal", 1, FLOAT, DIVIDE_COST, ["tf.Reciprocal", "", "onnx.Reciprocal"]),
    row("sqrt", 1, FLOAT, DIVIDE_COST, ["tf.Sqrt", "stablehlo.sqrt", "onnx.Sqrt"]),
    row("rsqrt", 1, FLOAT, DIVIDE_COST, ["tf.Rsqrt", "stablehlo.rsqrt", ""]),
    row("exp", 1, FLOAT, FUNCTION_COST, ["tf.Exp", "stablehlo.exponential", "onnx.Exp"]),
    row("expm1", 1, FLOAT, FUNCTION_COST, ["tf.Expm1", "stablehlo.exponential_minus_one", ""]),
    row("log", 1, FLOAT, FUNCTION_COST, ["tf.Log", "stablehlo.log", "onnx.Log"]),
    row("log1p", 1, FLOAT, FUNCTION_COST, ["tf.Log1p", "stablehlo.log_plus_one", ""]),
    row("sin", 1, FLOAT, FUNCTION_COST, ["tf.Sin", "stablehlo.sine", "onnx.Sin"]),
    row("cos", 1, FLOAT, FUNCTION_COST, ["tf.Cos", "stablehlo.cosine", "onnx.Cos"]),
    row("tan", 1, FLOAT, FUNCTION_COST, ["tf.Tan", "stablehlo.tan", "onnx.Tan"]),
    row("tanh", 1, FLOAT, FUNCTION_COST, ["tf.Tanh", "stablehlo.tanh", "onnx.Tanh"]),
    row("sigmoid", 1, FLOAT, FUNCTION_COST, ["tf.Sigmoid", "stablehlo.logistic", "onnx.Sigmoid"]),
    row("softplus", 1, FLOAT, FUNCTION_COST, ["tf.Softplus", "", "onnx.Softplus"]),
    row("erf", 1, FLOAT, FUNCTION_COST, ["tf.Erf", "chlo.erf", "onnx.Erf"]),
];

impl Arithmetic {
    /// The first row with this op.
    pub fn of(op: &str) -> Option<&'static Arithmetic> {
        ARITHMETIC.iter().find(|row| row.ops.iter().any(|written| written.split(' ').next() == Some(op)))
    }
}
