//! What a session offers beside its steps: other orders, the call in other libraries, and its result.

use base64::Engine as _;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::api::{Call, Engine, Failure, Outputs, Snippets};
use crate::formats::tensors::write;
use crate::ops::Panel;
use crate::ops::orders::{self, Comparison};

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
        let run = Run::of(engine, &self.session)?;
        let tensor = match self.panel {
            Panel::Input(at) => run.computation.args().inputs.get(at),
            Panel::Output(at) => run.outputs.get(at),
            Panel::Stage(_) => None,
        };
        let tensor = tensor.ok_or_else(|| Failure::new("Name one of the op's inputs or outputs."))?;
        let bytes = match self.format {
            ExportFormat::Text => write::literal(tensor).into_bytes(),
            ExportFormat::Csv => write::csv(tensor).into_bytes(),
            ExportFormat::Npy => write::npy(tensor),
        };
        Ok(Exported { base64: base64::engine::general_purpose::STANDARD.encode(bytes) })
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
        Ok(Outputs::of(&Run::of(engine, &self.session)?.outputs))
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
        Ok(Snippets::of(Run::of(engine, &self.session)?.computation.args()))
    }
}
