//! The `grad` and `grad_program` calls.

use super::program::Program;
use super::{Engine, Handler};
use crate::tensor::{checked_outputs, decode_all};
use stepfold_exec::autodiff::{self, Gradients};
use stepfold_formats::program::{self, ReadOptions};
use stepfold_protocol::{Differentiate, Failure, GetGradientProgram, GradientProgram, GradientValues};
use stepfold_tensor::Tensor;

fn read(request: &Differentiate, engine: &Engine) -> Result<(Program, Gradients, Vec<Tensor>), Failure> {
    let (inputs, options) = (decode_all(&request.inputs)?, ReadOptions { fetch: request.fetch.clone(), pass: None });
    let program = Program::read(engine, &request.program, &options, &inputs)?;
    let gradients = autodiff::gradients_on(&program.graph, &inputs).map_err(|problem| program.failure(problem))?;
    Ok((program, gradients, inputs))
}

fn reasons(gradients: &Gradients) -> Vec<Option<String>> {
    gradients.of_inputs.iter().map(|gradient| gradient.clone().err()).collect()
}

impl Handler for Differentiate {
    fn answer(self, engine: &mut Engine) -> Result<GradientValues, Failure> {
        let (program, gradients, inputs) = read(&self, engine)?;
        let values = checked_outputs(&program.results(&gradients.graph, &inputs, Default::default())?)?.outputs;
        let outputs = gradients.of_inputs.iter().map(|result| result.as_ref().ok().map(|&at| values[at].clone()));
        Ok(GradientValues { outputs: outputs.collect(), reasons: reasons(&gradients) })
    }
}

impl Handler for GetGradientProgram {
    fn answer(self, engine: &mut Engine) -> Result<GradientProgram, Failure> {
        let (_, gradients, _) = read(&self.0, engine)?;
        Ok(GradientProgram { program: program::print(&gradients.graph).text, reasons: reasons(&gradients) })
    }
}
