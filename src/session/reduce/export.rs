//! What a session offers beside its steps: other orders, the call in other libraries, and its result.

use super::Reduction;
use crate::snippets::request::{snippet_of_line, snippets_of};
use crate::tensor::checked_outputs;
use crate::{Engine, Handler, kept};
use base64::Engine as _;
use stepfold_ops::{Panel, orders};
use stepfold_protocol::reduce::{
    CompareOrders, Export, Exported, GetResult, GetSentences, GetSnippets, KeepResult, Orders, Save, Saved, Sentences,
};
use stepfold_protocol::{Failure, KeptResults, Outputs, Snippets};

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
    let reduction = Reduction::current(engine, &request.session)?;
    let tensor = match request.panel {
        Panel::Input(at) => reduction.computation.args().inputs.get(at),
        Panel::Output(at) => reduction.outputs.get(at),
        Panel::Stage(_) => None,
    };
    let tensor = tensor.ok_or_else(|| Failure::new("Name one of the op's inputs or outputs."))?;
    kept::file_of(tensor, request.format)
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
        let reduction = Reduction::current(engine, &self.session)?;
        let args = reduction.computation.args();
        Ok(reduction.call.as_ref().map_or_else(|| snippets_of(args), |call| snippet_of_line(args, call)))
    }
}

impl Handler for KeepResult {
    fn answer(self, engine: &mut Engine) -> Result<KeptResults, Failure> {
        let reduction = Reduction::current(engine, &self.session)?;
        let names: Vec<String> = (0..reduction.outputs.len()).map(|at| reduction.symbol(Panel::Output(at))).collect();
        let outputs = reduction.outputs.clone();
        Ok(engine.keep_results(&self.to, names.into_iter().zip(outputs)))
    }
}

impl Handler for GetSentences {
    fn answer(self, engine: &mut Engine) -> Result<Sentences, Failure> {
        const PAGE: usize = 256;
        let computation = &mut Reduction::current(engine, &self.session)?.computation;
        let steps = (self.from..=computation.steps()).take(PAGE);
        Ok(Sentences { sentences: steps.map(|at| computation.step(at).sentence).collect() })
    }
}
