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
use stepfold_tensor::{SharedBytes, Tensor};

/// A program that was read, with the bytes that its spans refer to.
pub(super) struct Program {
    pub graph: Graph,
    text: String,
}

struct ReadModel {
    files: Vec<(String, SharedBytes)>,
    options: ReadOptions,
    graph: Graph,
}

impl ReadModel {
    fn is(&self, files: &[(String, SharedBytes)], options: &ReadOptions) -> bool {
        let identity = |(name, bytes): &(String, SharedBytes)| (name.clone(), SharedBytes::as_ptr(bytes));
        self.options == *options && self.files.iter().map(identity).eq(files.iter().map(identity))
    }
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

    /// [`Program::read`], but a model in a blob is read once for any number of runs. It is freed with that blob.
    pub fn read_once(
        engine: &mut Engine,
        source: &Source,
        options: &ReadOptions,
        inputs: &[Tensor],
    ) -> Result<Program, Failure> {
        let content = engine.content(source)?;
        let Some(blob) = source.blob.as_ref().filter(|_| Format::of(&content).is_model()) else {
            return Program::read(engine, source, options, inputs);
        };
        let name = format!("{blob}/read");
        let files: Vec<_> = [(String::new(), content.shared())].into_iter().chain(content.beside).collect();
        if let Some(model) = engine.sessions.get::<ReadModel>(&name).ok().filter(|model| model.is(&files, options)) {
            return Ok(Program { graph: model.graph.clone(), text: String::new() });
        }
        let program = Program::read(engine, source, options, inputs)?;
        engine.sessions.open(&name, ReadModel { files, options: options.clone(), graph: program.graph.clone() });
        Ok(program)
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
        let format = Format::of(&engine.content(&self.program)?);
        Ok(ProgramLanguage { is_go: format.is_go(), is_model: format.is_model(), is_onnx: format == Format::ONNX })
    }
}

impl Handler for ListParameters {
    fn answer(self, engine: &mut Engine) -> Result<Parameters, Failure> {
        if Format::of(&engine.content(&self.program)?) == Format::EXPRESSION {
            return Ok(Parameters { dtypes: Vec::new() });
        }
        let options = ReadOptions { fetch: self.fetch, pass: self.pass };
        let graph = Program::read_once(engine, &self.program, &options, &[])?.graph;
        Ok(Parameters { dtypes: languages::frontend(graph.language).input_dtypes(&graph) })
    }
}
