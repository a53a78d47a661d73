//! What a session offers beside its steps: other orders, the call in other libraries, and its result.

use super::Reduction;
use crate::snippets::request::snippets_of;
use crate::tensor::checked_outputs;
use crate::{Engine, Handler};
use base64::Engine as _;
use stepfold_data::write;
use stepfold_ops::Panel;
use stepfold_ops::orders;
use stepfold_protocol::reduce::{
    CompareOrders, Export, ExportFormat, Exported, GetResult, GetSnippets, Orders, Save, Saved,
};
use stepfold_protocol::{Failure, Outputs, Snippets};

impl Handler for CompareOrders {
    fn answer(self, engine: &mut Engine) -> Result<Orders, Failure> {
        Ok(Orders { comparison: orders::compare(&*Reduction::of(engine, &self.session)?.computation, self.cell) })
    }
}

impl Handler for Export {
    fn answer(self, engine: &mut Engine) -> Result<Exported, Failure> {
        Ok(Exported { base64: base64::engine::general_purpose::STANDARD.encode(file_of(&self, engine)?) })
    }
}

fn file_of(request: &Export, engine: &mut Engine) -> Result<Vec<u8>, Failure> {
    /// A file is written whole beside its tensor, and a number takes some twenty bytes as text.
    const MOST_AS_TEXT: usize = 1 << 24;
    const MOST_BYTES: usize = 1 << 29;
    let run = Reduction::current(engine, &request.session)?;
    let tensor = match request.panel {
        Panel::Input(at) => run.computation.args().inputs.get(at),
        Panel::Output(at) => run.outputs.get(at),
        Panel::Stage(_) => None,
    };
    let tensor = tensor.ok_or_else(|| Failure::new("Name one of the op's inputs or outputs."))?;
    let entries = tensor.shape().iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
    match request.format {
        ExportFormat::Npy if usize::BITS == 32 && tensor.len() * tensor.dtype().bytes() > MOST_BYTES => {
            Err(Failure::new(format!("Only a tensor of up to {} MiB can be saved here.", MOST_BYTES >> 20)))
        }
        ExportFormat::Npy => Ok(write::npy(tensor)),
        _ if entries > MOST_AS_TEXT => {
            Err(Failure::new(format!("Text holds up to {MOST_AS_TEXT} elements. Save this tensor as .npy.")))
        }
        ExportFormat::Text => Ok(write::literal(tensor).into_bytes()),
        ExportFormat::Csv => Ok(write::csv(tensor).into_bytes()),
    }
}

impl Handler for Save {
    fn answer(self, engine: &mut Engine) -> Result<Saved, Failure> {
        let file = file_of(&Export { session: self.session, panel: self.panel, format: self.format }, engine)?;
        let bytes = file.len();
        engine.put_blob(&self.to, file);
        Ok(Saved { bytes })
    }
}

impl Handler for GetResult {
    fn answer(self, engine: &mut Engine) -> Result<Outputs, Failure> {
        checked_outputs(&Reduction::current(engine, &self.session)?.outputs)
    }
}

impl Handler for GetSnippets {
    fn answer(self, engine: &mut Engine) -> Result<Snippets, Failure> {
        Ok(snippets_of(Reduction::current(engine, &self.session)?.computation.args()))
    }
}
