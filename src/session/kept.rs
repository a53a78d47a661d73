//! The calls on tensors that stay in the engine as blobs.

use std::rc::Rc;

use crate::blobs::Blob;
use crate::program::Program;
use crate::trace::script;
use crate::{Engine, Handler, languages};
use stepfold_base::diagnostic::counted;
use stepfold_data::{Claim, ReadOptions, Reading, in_brief, write};
use stepfold_formats::program;
use stepfold_protocol::reduce::{ExportFormat, Saved};
use stepfold_protocol::{
    Failure, KeptResults, KeptTensor, LoadTensor, LoadedTensor, Offer, RunOnKept, Source, Unread, WriteTensor,
};
use stepfold_tensor::{DType, Tensor};

impl Engine {
    fn keep(&mut self, blob: String, name: String, tensor: Tensor) -> KeptTensor {
        let kept = KeptTensor { blob, name, dtype: tensor.dtype(), shape: tensor.shape().to_vec() };
        let reading = Reading::of(tensor, "tensor", Claim::Declared);
        self.blobs.insert(kept.blob.clone(), Rc::new(Blob::Tensor(reading)));
        kept
    }

    /// Keeps named results as the blobs `to/0`, `to/1` and so on.
    pub(crate) fn keep_results(&mut self, to: &str, named: impl Iterator<Item = (String, Tensor)>) -> KeptResults {
        let results = named.enumerate().map(|(at, (name, tensor))| self.keep(format!("{to}/{at}"), name, tensor));
        KeptResults { results: results.collect() }
    }

    pub(crate) fn kept(&self, blob: &str) -> Result<Tensor, Failure> {
        Ok(self.tensors(&Source::blob(blob), ReadOptions::default())?.tensors.swap_remove(0).1)
    }

    pub(crate) fn all_kept(&self, blobs: &[String]) -> Result<Vec<Tensor>, Failure> {
        blobs.iter().map(|blob| self.kept(blob)).collect()
    }
}

impl Handler for LoadTensor {
    fn answer(self, engine: &mut Engine) -> Result<Result<LoadedTensor, Unread>, Failure> {
        let options = ReadOptions { dtype: self.dtype, key: self.key, table: self.table, ..ReadOptions::default() };
        Ok(engine.tensors(&self.source, options).and_then(only_one).map(|mut reading| {
            let needs_float64 = reading.dtype_or(DType::Float32) == DType::Float64;
            let (name, tensor) = reading.tensors.swap_remove(0);
            LoadedTensor {
                tensor: engine.keep(self.to, name, tensor),
                is_declared: reading.claim == Claim::Declared,
                needs_float64,
                notes: reading.notes,
            }
        }))
    }
}

fn only_one(reading: Reading) -> Result<Reading, Unread> {
    if reading.tensors.len() == 1 {
        return Ok(reading);
    }
    let keys: Vec<String> = reading.tensors.into_iter().map(|(name, _)| name).collect();
    let names = in_brief(keys.iter().map(String::as_str));
    let failure = Failure::new(format!("The file holds {}: {names}.", counted(keys.len(), "tensor")));
    Err(Unread { failure, offer: Offer { keys, ..Offer::default() } })
}

impl Handler for WriteTensor {
    fn answer(self, engine: &mut Engine) -> Result<Saved, Failure> {
        let file = file_of(&engine.kept(&self.blob)?, self.format)?;
        let bytes = file.len();
        engine.put_blob(&self.to, file);
        Ok(Saved { bytes })
    }
}

pub(crate) fn file_of(tensor: &Tensor, format: ExportFormat) -> Result<Vec<u8>, Failure> {
    /// A file is written whole beside its tensor, and a number takes some twenty bytes as text.
    const MOST_AS_TEXT: usize = if usize::BITS == 32 { 1 << 24 } else { 1 << 28 };
    const MOST_BYTES: usize = 1 << 29;
    let entries = tensor.shape().iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
    match format {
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

impl Handler for RunOnKept {
    fn answer(self, engine: &mut Engine) -> Result<KeptResults, Failure> {
        let inputs = engine.all_kept(&self.inputs)?;
        if let Some(outputs) = script::outputs(engine, &self.program, &self.fetch, &inputs)? {
            return Ok(engine.keep_results(&self.to, (0..).map(|at| format!("result {at}")).zip(outputs)));
        }
        let options = program::ReadOptions { fetch: self.fetch, pass: self.pass };
        let program = Program::read_once(engine, &self.program, &options, &inputs)?;
        let results = languages::frontend(program.graph.language).run(&program.graph, &inputs, Default::default());
        let results = results.map_err(|problems| program.failure(problems))?;
        let names = (0..).map(|at| options.fetch.get(at).cloned().unwrap_or_else(|| format!("result {at}")));
        Ok(engine.keep_results(&self.to, names.zip(results)))
    }
}
