//! Reads a program in any format, fills its inputs, and has its run recorded.

use stepfold_formats::expression;
use stepfold_formats::program::{self, Content, ReadOptions};
use stepfold_ir::Graph;
use stepfold_protocol::trace::{FileKind, OpenTrace, OpenedProgram};
use stepfold_protocol::{Failure, Source};
use stepfold_tensor::{DType, Tensor, TensorType};
use stepfold_trace::Recording;

use super::Recorded;
use super::feed::{self, Fed};
use super::model::Model;
use super::open::read_input;
use super::recorder;
use crate::Engine;
use crate::languages::Format;

/// A longer text is mostly weights, and is opened as a model.
const LONGEST_SHOWN: usize = 16 << 20;

pub(crate) struct Program {
    pub graph: Graph,
    /// What its spans refer to. A *model* has none: it is never printed, and its layers' names stand in for lines.
    pub text: Option<String>,
    pub format: &'static str,
}

/// `types` are for the inputs of an expression, which declares none.
fn read(bytes: &Content, types: &[Option<TensorType>]) -> Result<Program, Failure> {
    let format = match Format::of(bytes) {
        Format::GRAPH_DEF => "GraphDef",
        Format::Tensor(program::Format::Onnx) => "ONNX",
        Format::Tensor(program::Format::Tflite) => "TFLite",
        Format::Tensor(program::Format::Hlo) => "HLO",
        Format::EXPRESSION => "TensorFlow",
        // What is in no format is refused below, by name if it is known.
        Format::Tensor(_) => "MLIR",
        Format::Go(_) => return Err(Failure::new("This is Go, which has no tensors to trace. Open it in Rewrite.")),
    };
    let text = program::source_text(bytes);
    let graph = program::read_file(bytes, &ReadOptions::default(), types)
        .map_err(|faults| Failure::in_text(text.as_deref().unwrap_or_default(), faults).in_field("program"))?;
    Ok(Program { graph, text: text.filter(|text| text.len() <= LONGEST_SHOWN).map(String::from), format })
}

/// The request's program, and its inputs.
pub(crate) fn load(engine: &Engine, request: &OpenTrace) -> Result<(Program, Fed), Failure> {
    let mut source = request.program.clone();
    let may_be_weights = |file: &&Source| {
        let kind = file.name.as_deref().map(FileKind::of);
        matches!(kind, Some(FileKind::Weights | FileKind::Program)) && super::absent_file(engine, file).is_none()
    };
    source.beside.extend(request.feed.files.iter().rev().map(|it| &it.file).filter(may_be_weights).cloned());
    let bytes = engine.content(&source).map_err(|failure| failure.in_field("program"))?;
    let names = super::python_text(&bytes).map_or(Vec::new(), |text| expression::variables(&text));
    let usual = |suits: DType| if suits.is_float() { DType::Float32 } else { suits };
    let given_type = |name: &String| read_input(engine, request, name, usual).value.map(|value| value.ty());
    let program = read(&bytes, &names.iter().map(given_type).collect::<Vec<_>>())?;
    let fed = feed::fill(engine, request, &program.graph, program.text.is_none());
    Ok((program, fed))
}

pub(super) fn record(engine: &Engine, request: &OpenTrace, bytes: &[u8]) -> Recorded {
    let (program, fed) = match load(engine, request) {
        Ok(loaded) => loaded,
        Err(refusal) => {
            let mut nothing = Recording::new();
            nothing.text =
                program::source_text(bytes).filter(|text| text.len() <= LONGEST_SHOWN).unwrap_or_default().into_owned();
            return Recorded { refusal: Some(refusal), ..Recorded::of(nothing, Vec::new()) };
        }
    };
    let mut model = Model::of(&program.graph);
    let recording = recorder::record(program, &mut model, Some(&fed.values[..]).filter(|_| !fed.is_refused()));
    let opened = OpenedProgram { layers: model.outline.layers.len(), weights: model.weights.cells, feed: fed.report };
    Recorded { model: Some((model, opened)), ..Recorded::of(recording, fed.fields) }
}

pub(super) fn run_whole(bytes: &Content, inputs: &[Tensor]) -> Result<Recording, Failure> {
    let program = read(bytes, &[])?;
    let mut model = Model::of(&program.graph);
    let inputs: Vec<Option<Tensor>> = inputs.iter().cloned().map(Some).collect();
    super::finished(recorder::record(program, &mut model, Some(&inputs)))
}
