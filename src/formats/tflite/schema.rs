//! The numbers that TFLite's schema gives to fields and to dtypes.

use stepfold_tensor::DType::{self, *};

pub mod model {
    pub const OPERATOR_CODES: usize = 1;
    pub const SUBGRAPHS: usize = 2;
    pub const BUFFERS: usize = 4;
    pub const SIGNATURES: usize = 7;
}

pub mod code {
    /// It holds the codes up to 127, and is the only one in an old file.
    pub const SHORT: usize = 0;
    pub const CUSTOM: usize = 1;
    pub const BUILTIN: usize = 3;
}

pub mod subgraph {
    pub const TENSORS: usize = 0;
    pub const INPUTS: usize = 1;
    pub const OUTPUTS: usize = 2;
    pub const OPERATORS: usize = 3;
}

pub mod operator {
    pub const CODE: usize = 0;
    pub const INPUTS: usize = 1;
    pub const OUTPUTS: usize = 2;
    pub const OPTIONS: usize = 4;
    /// Those of the ops that came after the first union of options was full.
    pub const LATER_OPTIONS: usize = 12;
}

pub mod tensor {
    pub const SHAPE: usize = 0;
    pub const TYPE: usize = 1;
    pub const BUFFER: usize = 2;
    pub const NAME: usize = 3;
    pub const QUANTIZATION: usize = 4;
    pub const IS_VARIABLE: usize = 5;
    pub const SPARSITY: usize = 6;
    /// The shape with -1 for each size that may change.
    pub const SHAPE_SIGNATURE: usize = 7;
    pub const HAS_RANK: usize = 8;
    pub const EXTERNAL_BUFFER: usize = 10;
}

pub mod buffer {
    pub const DATA: usize = 0;
    /// Where the data lies in the file, if that is past the FlatBuffer. 0 and 1 mean that it is not.
    pub const OFFSET: usize = 1;
    pub const SIZE: usize = 2;
}

pub mod quantization {
    pub const SCALES: usize = 2;
    pub const ZERO_POINTS: usize = 3;
    pub const DETAILS: usize = 5;
    pub const AXIS: usize = 6;
}

pub mod sparsity {
    pub const ORDER: usize = 0;
    pub const BLOCK_MAP: usize = 1;
    pub const LEVELS: usize = 2;
}

pub mod level {
    pub const IS_SPARSE: usize = 0;
    pub const SIZE: usize = 1;
    /// Each of these two follows the field that says how wide its numbers are.
    pub const SEGMENTS: usize = 3;
    pub const INDICES: usize = 5;
}

pub mod signature {
    pub const INPUTS: usize = 0;
    pub const OUTPUTS: usize = 1;
    pub const SUBGRAPH: usize = 4;
    /// The fields of one input or output.
    pub const NAME: usize = 0;
    pub const TENSOR: usize = 1;
}

/// Each dtype, or what MLIR calls one that stepfold does not have.
#[rustfmt::skip]
pub const TENSOR_TYPES: [Result<DType, &str>; 23] = [
    Ok(Float32), Ok(Float16), Ok(Int32), Ok(UInt8), Ok(Int64), Err("!tf_type.string"), Ok(Bool), Ok(Int16), Ok(Complex64),
    Ok(Int8), Ok(Float64), Ok(Complex128), Ok(UInt64), Err("!tf_type.resource"), Err("!tf_type.variant"), Ok(UInt32),
    Ok(UInt16), Ok(Int4), Ok(BFloat16), Err("i2"), Ok(UInt4), Ok(Float8E4M3FN), Ok(Float8E5M2),
];
