//! The `run` and `shapes` calls, and the reading of a program that other calls share.

use super::tensor::check_reply;
use super::trace::script;
use super::{Engine, Handler};
use crate::languages;
use crate::languages::Format;
use crate::tensor::{checked_outputs, decode_all};
use stepfold_base::conventions::Conventions;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::shapes;
use stepfold_formats::program::{self, ReadOptions};
use stepfold_ir::{Graph, Type};
use stepfold_protocol::{
    Failure, IdentifyProgram, Inferred, JsonType, ListParameters, Outputs, Parameters, ProgramLanguage, RunProgram,
    Shapes, Source,
};
use stepfold_tensor::Tensor;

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
        let content = engine.content(source)?;
        let text = program::source_text(&content).unwrap_or_default().into_owned();
        let types: Vec<_> = inputs.iter().map(|input| Some(input.ty())).collect();
        match languages::read(&content, source.name.as_deref(), options, &types) {
            Ok(graph) => Ok(Program { graph, text }),
            Err(problems) => Err(Failure::in_text(&text, problems).in_field("program")),
        }
    }

    /// Runs this program, or one made from it, unless its types tell that the results would not fit a reply.
    pub fn results(&self, graph: &Graph, inputs: &[Tensor], conventions: Conventions) -> Result<Vec<Tensor>, Failure> {
        let known = |ty: &Type| Some((ty.as_tensor()?.dtype, ty.as_tensor()?.shape()?));
        check_reply(shapes::results(graph).iter().filter_map(known)).map_err(|failure| failure.in_field("program"))?;
        languages::frontend(graph.language).run(graph, inputs, conventions).map_err(|problems| self.failure(problems))
    }

    /// Places problems in the program's text.
    pub fn failure(&self, problems: impl Into<Vec<Diagnostic>>) -> Failure {
        Failure::in_text(&self.text, problems).in_field("program")
    }
}

impl Handler for RunProgram {
    fn answer(self, engine: &mut Engine) -> Result<Outputs, Failure> {
        let inputs = decode_all(&self.inputs)?;
        if let Some(outputs) = script::outputs(engine, &self.program, &self.fetch, &inputs)? {
            if self.conventions != Conventions::default() {
                let message = "A script follows its own library's conventions. Leave `conventions` out.";
                return Err(Failure::new(message).in_field("conventions"));
            }
            return checked_outputs(&outputs);
        }
        let program =
            Program::read(engine, &self.program, &ReadOptions { fetch: self.fetch, pass: self.pass }, &inputs)?;
        checked_outputs(&program.results(&program.graph, &inputs, self.conventions)?)
    }
}

fn json_type(ty: &Type) -> JsonType {
    JsonType { dtype: ty.as_tensor().map(|ty| ty.dtype), shape: ty.as_tensor().and_then(|ty| ty.dims.clone()) }
}

impl Handler for Shapes {
    fn answer(self, engine: &mut Engine) -> Result<Inferred, Failure> {
        let program = Program::read(engine, &self.program, &ReadOptions { fetch: self.fetch, pass: None }, &[])?;
        Ok(Inferred { results: shapes::results(&program.graph).iter().map(json_type).collect() })
    }
}

impl Handler for IdentifyProgram {
    fn answer(self, engine: &mut Engine) -> Result<ProgramLanguage, Failure> {
        Ok(ProgramLanguage { is_go: Format::of(&engine.content(&self.program)?).is_go() })
    }
}

impl Handler for ListParameters {
    fn answer(self, engine: &mut Engine) -> Result<Parameters, Failure> {
        if Format::of(&engine.content(&self.program)?) == Format::EXPRESSION {
            return Ok(Parameters { dtypes: Vec::new() });
        }
        let options = ReadOptions { fetch: self.fetch, pass: self.pass };
        let graph = Program::read(engine, &self.program, &options, &[])?.graph;
        Ok(Parameters { dtypes: languages::frontend(graph.language).input_dtypes(&graph) })
    }
}
