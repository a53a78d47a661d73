//! A whole program's results, types and gradient.

use serde::{Deserialize, Serialize};

use crate::{Call, JsonTensor, Outputs, Source};
use stepfold_base::conventions::Conventions;
use stepfold_base::dtype::DType;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunProgram {
    pub program: Source,
    #[serde(default)]
    pub inputs: Vec<JsonTensor>,
    #[serde(default)]
    pub fetch: Vec<String>,
    #[serde(default)]
    pub pass: Option<String>,
    /// Each op follows those that bear on it.
    #[serde(default)]
    pub conventions: Conventions,
}

impl Call for RunProgram {
    const NAME: &str = "run";
    type Reply = Outputs;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shapes {
    pub program: Source,
    #[serde(default)]
    pub fetch: Vec<String>,
}

impl Call for Shapes {
    const NAME: &str = "shapes";
    type Reply = Inferred;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inferred {
    pub results: Vec<JsonType>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JsonType {
    /// `null` for a value that is no tensor of a known dtype.
    pub dtype: Option<DType>,
    /// `null` where the rank is unknown, and with `null` for each unknown size.
    pub shape: Option<Vec<Option<usize>>>,
}

/// The gradient of a program's first result, under a cotangent of ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Differentiate {
    pub program: Source,
    #[serde(default)]
    pub inputs: Vec<JsonTensor>,
    #[serde(default)]
    pub fetch: Vec<String>,
}

impl Call for Differentiate {
    const NAME: &str = "grad";
    type Reply = GradientValues;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GradientValues {
    /// One for each input, and `null` where there is no gradient.
    pub outputs: Vec<Option<JsonTensor>>,
    /// Why, in the same places.
    pub reasons: Vec<Option<String>>,
}

/// The same gradient as a program. Inputs are needed only to give an expression its types.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GetGradientProgram(pub Differentiate);

impl Call for GetGradientProgram {
    const NAME: &str = "grad_program";
    type Reply = GradientProgram;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GradientProgram {
    /// Takes the same inputs, and returns the gradient of each that has no reason against it.
    pub program: String,
    pub reasons: Vec<Option<String>>,
}

/// Tells a program's language without reading it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdentifyProgram {
    pub program: Source,
}

impl Call for IdentifyProgram {
    const NAME: &str = "program_language";
    type Reply = ProgramLanguage;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramLanguage {
    pub is_go: bool,
    /// Whether it is an ONNX or a TFLite file.
    pub is_model: bool,
    pub is_onnx: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListParameters {
    pub program: Source,
    #[serde(default)]
    pub fetch: Vec<String>,
    pub pass: Option<String>,
}

impl Call for ListParameters {
    const NAME: &str = "parameters";
    type Reply = Parameters;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameters {
    /// What the program declares for each. Empty for an expression, which takes its types from its inputs.
    pub dtypes: Vec<Option<DType>>,
}
