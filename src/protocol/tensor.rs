//! Tensors as JSON: `{"dtype": "float32", "shape": [2], "data": [1, "NaN"]}`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use stepfold_base::dtype::DType;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JsonTensor {
    pub dtype: DType,
    pub shape: Vec<i64>,
    /// Flat and row-major.
    pub data: Vec<Value>,
}

/// The reply of every call that computes tensors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outputs {
    pub outputs: Vec<JsonTensor>,
}
