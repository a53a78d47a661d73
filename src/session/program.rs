//! The `run` and `shapes` calls, and the reading of a program that other calls share.

use serde::{Deserialize, Serialize};

use super::tensor::check_reply;
use super::{Call, Engine, Failure, JsonTensor, Outputs, Source};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::{eval, shapes};
use stepfold_formats::program::{self, ReadOptions};
use stepfold_ir::{Graph, Type};
use stepfold_tensor::{DType, Dim, Tensor};

/// A program that was read, with the bytes that its spans refer to.
pub(super) struct Program {
    pub graph: Graph,
    text: String,
}

impl Program {
    /// An expression takes its types from `inputs`, which may be too few.
    pub fn read(
        engine: &Engine,
        source: &Source,
        options: &ReadOptions,
        inputs: &[Tensor],
    ) -> Result<Program, Failure> {
        let content = source.content(engine)?;
        let text = program::source_text(&content).unwrap_or_default().into_owned();
        let types: Vec<_> = inputs.iter().map(|input| Some(input.ty())).collect();
        match program::read_named(&content, source.name.as_deref(), options, &types) {
            Ok(graph) => Ok(Program { graph, text }),
            Err(problems) => Err(Failure::in_text(&text, problems).in_field("program")),
        }
    }

    /// Runs this program, or one made from it, unless its types tell that the results would not fit a reply.
    pub fn results(&self, graph: &Graph, inputs: &[Tensor]) -> Result<Vec<Tensor>, Failure> {
        let known = |ty: &Type| Some((ty.as_tensor()?.dtype, ty.as_tensor()?.shape()?));
        check_reply(shapes::results(graph).iter().filter_map(known)).map_err(|failure| failure.in_field("program"))?;
        eval::run(graph, inputs).map_err(|problems| self.failure(problems))
    }

    /// Places problems in the program's text.
    pub fn failure(&self, problems: impl Into<Vec<Diagnostic>>) -> Failure {
        Failure::in_text(&self.text, problems).in_field("program")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub program: Source,
    #[serde(default)]
    pub inputs: Vec<JsonTensor>,
    #[serde(default)]
    pub fetch: Vec<String>,
    #[serde(default)]
    pub pass: Option<String>,
}

impl Call for Run {
    const NAME: &str = "run";
    type Reply = Outputs;

    fn answer(self, engine: &mut Engine) -> Result<Outputs, Failure> {
        let inputs = JsonTensor::decode_all(&self.inputs)?;
        let program =
            Program::read(engine, &self.program, &ReadOptions { fetch: self.fetch, pass: self.pass }, &inputs)?;
        Outputs::checked(&program.results(&program.graph, &inputs)?)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shapes {
    pub program: Source,
    #[serde(default)]
    pub fetch: Vec<String>,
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
    pub shape: Option<Vec<Dim>>,
}

impl From<&Type> for JsonType {
    fn from(ty: &Type) -> Self {
        JsonType { dtype: ty.as_tensor().map(|ty| ty.dtype), shape: ty.as_tensor().and_then(|ty| ty.dims.clone()) }
    }
}

impl Call for Shapes {
    const NAME: &str = "shapes";
    type Reply = Inferred;

    fn answer(self, engine: &mut Engine) -> Result<Inferred, Failure> {
        let program = Program::read(engine, &self.program, &ReadOptions { fetch: self.fetch, pass: None }, &[])?;
        Ok(Inferred { results: shapes::results(&program.graph).iter().map(JsonType::from).collect() })
    }
}
