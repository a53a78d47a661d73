//! The `grad` and `grad_program` calls.

use serde::{Deserialize, Serialize};

use super::program::Program;
use super::{Call, Engine, Failure, JsonTensor, Outputs, Source};
use stepfold_exec::autodiff::{self, Gradients};
use stepfold_formats::program::{self, ReadOptions};
use stepfold_tensor::Tensor;

/// The gradient of a program's first result, under a cotangent of ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Differentiate {
    pub program: Source,
    #[serde(default)]
    pub inputs: Vec<JsonTensor>,
    #[serde(default)]
    pub fetch: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GradientValues {
    /// One for each input, and `null` where there is no gradient.
    pub outputs: Vec<Option<JsonTensor>>,
    /// Why, in the same places.
    pub reasons: Vec<Option<String>>,
}

impl Differentiate {
    fn read(&self, engine: &Engine) -> Result<(Program, Gradients, Vec<Tensor>), Failure> {
        let (inputs, options) =
            (JsonTensor::decode_all(&self.inputs)?, ReadOptions { fetch: self.fetch.clone(), pass: None });
        let program = Program::read(engine, &self.program, &options, &inputs)?;
        let gradients = autodiff::gradients(&program.graph).map_err(|problem| program.failure(problem))?;
        Ok((program, gradients, inputs))
    }
}

fn reasons(gradients: &Gradients) -> Vec<Option<String>> {
    gradients.of_inputs.iter().map(|gradient| gradient.clone().err()).collect()
}

impl Call for Differentiate {
    const NAME: &str = "grad";
    type Reply = GradientValues;

    fn answer(self, engine: &mut Engine) -> Result<GradientValues, Failure> {
        let (program, gradients, inputs) = self.read(engine)?;
        let values = Outputs::checked(&program.results(&gradients.graph, &inputs)?)?.outputs;
        let outputs = gradients.of_inputs.iter().map(|result| result.as_ref().ok().map(|&at| values[at].clone()));
        Ok(GradientValues { outputs: outputs.collect(), reasons: reasons(&gradients) })
    }
}

/// The same gradient as a program. Inputs are needed only to give an expression its types.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GetGradientProgram(pub Differentiate);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GradientProgram {
    /// Takes the same inputs, and returns the gradient of each that has no reason against it.
    pub program: String,
    pub reasons: Vec<Option<String>>,
}

impl Call for GetGradientProgram {
    const NAME: &str = "grad_program";
    type Reply = GradientProgram;

    fn answer(self, engine: &mut Engine) -> Result<GradientProgram, Failure> {
        let (_, gradients, _) = self.0.read(engine)?;
        Ok(GradientProgram { program: program::print(&gradients.graph).text, reasons: reasons(&gradients) })
    }
}
