//! What a session offers beside its steps: other orders, the call in other libraries, and its result.

use base64::Engine as _;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::{Call, Engine, Failure, Outputs, Snippets};
use stepfold_data::write;
use stepfold_ops::Panel;
use stepfold_ops::orders::{self, Comparison};

/// One result cell under every order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompareOrders {
    pub session: String,
    pub cell: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    /// `None` when the op has no orders, or no such cell.
    pub comparison: Option<Comparison>,
}

impl Call for CompareOrders {
    const NAME: &str = "reduce_orders";
    type Reply = Orders;

    fn answer(self, engine: &mut Engine) -> Result<Orders, Failure> {
        Ok(Orders { comparison: orders::compare(&*Run::of(engine, &self.session)?.computation, self.cell) })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Export {
    pub session: String,
    /// An input or an output.
    pub panel: Panel,
    pub format: ExportFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    Text,
    Csv,
    Npy,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exported {
    pub base64: String,
}

impl Exported {
    pub fn bytes(&self) -> Vec<u8> {
        base64::engine::general_purpose::STANDARD.decode(&self.base64).unwrap_or_default()
    }
}

impl Call for Export {
    const NAME: &str = "reduce_export";
    type Reply = Exported;

    fn answer(self, engine: &mut Engine) -> Result<Exported, Failure> {
        Ok(Exported { base64: base64::engine::general_purpose::STANDARD.encode(self.write(engine)?) })
    }
}

impl Export {
    fn write(&self, engine: &mut Engine) -> Result<Vec<u8>, Failure> {
        /// A file is written whole beside its tensor, and a number takes some twenty bytes as text.
        const MOST_AS_TEXT: usize = 1 << 24;
        const MOST_BYTES: usize = 1 << 29;
        let run = Run::current(engine, &self.session)?;
        let tensor = match self.panel {
            Panel::Input(at) => run.computation.args().inputs.get(at),
            Panel::Output(at) => run.outputs.get(at),
            Panel::Stage(_) => None,
        };
        let tensor = tensor.ok_or_else(|| Failure::new("Name one of the op's inputs or outputs."))?;
        let entries = tensor.shape().iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
        match self.format {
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
}

/// [`Export`] into a blob, for [`Engine::take_blob`] to hand over as bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Save {
    pub session: String,
    pub panel: Panel,
    pub format: ExportFormat,
    /// The id of the blob.
    pub to: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved {
    pub bytes: usize,
}

impl Call for Save {
    const NAME: &str = "reduce_save";
    type Reply = Saved;

    fn answer(self, engine: &mut Engine) -> Result<Saved, Failure> {
        let file = Export { session: self.session, panel: self.panel, format: self.format }.write(engine)?;
        let bytes = file.len();
        engine.put_blob(&self.to, file);
        Ok(Saved { bytes })
    }
}

/// The outputs, as the `op` call gives them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetResult {
    pub session: String,
}

impl Call for GetResult {
    const NAME: &str = "reduce_result";
    type Reply = Outputs;

    fn answer(self, engine: &mut Engine) -> Result<Outputs, Failure> {
        Outputs::checked(&Run::current(engine, &self.session)?.outputs)
    }
}

/// The same call in TensorFlow, NumPy, PyTorch and JAX.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetSnippets {
    pub session: String,
}

impl Call for GetSnippets {
    const NAME: &str = "reduce_snippets";
    type Reply = Snippets;

    fn answer(self, engine: &mut Engine) -> Result<Snippets, Failure> {
        Ok(Snippets::of(Run::current(engine, &self.session)?.computation.args()))
    }
}
