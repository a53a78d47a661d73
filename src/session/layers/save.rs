//! The smallest part that shows a layer's difference, as files for a bug report.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_check::compare::layers::Part;
use stepfold_data::write;
use stepfold_formats::onnx;
use stepfold_formats::program::{self, Format};
use stepfold_ir::Graph;
use stepfold_protocol::Failure;
use stepfold_protocol::layers::{SavePart, SavedPart};

use super::{Layers, words};
use crate::{Engine, Handler};

const INPUTS: &str = "inputs.npz";

impl Handler for SavePart {
    fn answer(self, engine: &mut Engine) -> Result<SavedPart, Failure> {
        let mut files = Layers::of(engine, &self.session, self.layer)?.files(self.layer)?;
        if self.zipped {
            files = vec![("smallest-part.zip".to_owned(), write::zip(&files)?)];
        }
        let mut saved = SavedPart::default();
        for (at, (name, bytes)) in files.into_iter().enumerate() {
            engine.put_blob(&format!("{}/{at}", self.to), bytes);
            saved.files.push(name);
        }
        Ok(saved)
    }
}

/// ONNX as ONNX, and any other format as its ops in MLIR.
fn written(stem: &str, graph: &Graph, format: Format) -> Result<(String, Vec<u8>), Diagnostic> {
    Ok(match format {
        Format::Onnx => (format!("{stem}.onnx"), onnx::write(graph)?),
        _ => (format!("{stem}.mlir"), program::print(graph).text.into_bytes()),
    })
}

impl Layers {
    fn files(&self, at: usize) -> Result<Vec<(String, Vec<u8>)>, Diagnostic> {
        let Part { programs, inputs: [mut inputs, of_second] } = self.comparison.part(at)?;
        let layer = &self.comparison.layers[at];
        let mut files = Vec::new();
        let command = match self.against.run_in {
            Some(precision) => {
                files.push(written("layer", &programs[0], self.formats[0])?);
                let scales = if self.against.per_channel { " --per-channel" } else { "" };
                format!("{} --run-in {}{scales}", files[0].0, precision.name())
            }
            None => {
                files.push(written("first", &programs[0], self.formats[0])?);
                files.push(written("second", &programs[1], self.formats[1])?);
                format!("--layers {} {}", files[0].0, files[1].0)
            }
        };
        let own = Vec::from_iter(of_second.into_iter().filter(|input| inputs.iter().all(|it| it.0 != input.0)));
        inputs.extend(own);
        let side = |side: usize| {
            let end = &layer.ends[side];
            format!("{}: {} ({})", self.titles[side], words::name(end), end.ops.join(", "))
        };
        let note = format!(
            "One layer, with the values that it reads in {INPUTS}.\n\n    {}\n    {}\n\n\
            To see the difference again, drop these files on stepfold, or run:\n\n    \
            stepfold diff {command} {INPUTS}\n",
            side(0),
            side(1),
        );
        files.push((INPUTS.to_owned(), write::npz(&inputs)?));
        files.push(("README.md".to_owned(), note.into_bytes()));
        Ok(files)
    }
}
