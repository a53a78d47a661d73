//! safetensors files.

use ::safetensors::tensor::TensorView;
use ::safetensors::{SafeTensorError, SafeTensors};

use super::choice::{self, Entry};
use super::{Claim, ReadOptions, Reading, Refusal};
use stepfold_base::budget::check_room;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{DType, Tensor, shape};

const FORMAT: &str = "safetensors";

/// No real header is 4 GiB long, so the length's high half is zero, which no text has.
pub fn is_safetensors(bytes: &[u8]) -> bool {
    bytes.get(4..9) == Some(b"\0\0\0\0{")
}

pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Refusal> {
    /// The header is held as a tree of JSON values while it is read.
    const HEADER_GROWTH: u64 = 32;
    let header_len = bytes.first_chunk().map_or(0, |length| u64::from_le_bytes(*length)).min(bytes.len() as u64);
    check_room(header_len * HEADER_GROWTH, "read this file")?;
    let file = SafeTensors::deserialize(bytes).map_err(faulty)?;
    let mut names = Vec::from_iter(file.names().into_iter().map(str::to_owned));
    names.sort_unstable();
    choice::gather(FORMAT, &names, options, &mut |at| {
        let tensor = file.tensor(&names[at]).map_err(faulty).and_then(|view| tensor(&view));
        Entry::Data(tensor.map(|tensor| Reading::of(tensor, FORMAT, Claim::Declared)).map_err(Refusal::from))
    })
}

fn faulty(error: SafeTensorError) -> Diagnostic {
    use SafeTensorError::*;
    Diagnostic::new(match error {
        InvalidHeaderLength | HeaderTooSmall => {
            "The safetensors file is truncated inside its header. Download it again.".to_owned()
        }
        MetadataIncompleteBuffer => {
            "The safetensors file is truncated, or longer than its header says. Download it again.".to_owned()
        }
        InvalidOffset(_) => {
            format!("The safetensors header is malformed: {error}. Tensors may neither overlap nor leave a gap.")
        }
        _ => format!("The safetensors header is malformed: {error}."),
    })
}

fn tensor(view: &TensorView) -> Result<Tensor, Diagnostic> {
    /// In the order of [`DType::ALL`]. The format has no complex128.
    #[rustfmt::skip]
    const NAMES: [&str; 21] = [
        "BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64", "C64", "",
        "F8_E4M3", "F8_E5M2", "F8_E4M3FNUZ", "F8_E5M2FNUZ", "F8_E8M0", "F4",
    ];
    let name = view.dtype().to_string();
    let dtype = NAMES.iter().position(|&known| known == name).map(|at| DType::ALL[at]);
    let dtype = dtype.ok_or_else(|| {
        Diagnostic::new(format!("stepfold has no dtype for {name}. Save the tensor as float16 or wider."))
    })?;
    let shape = shape::from_declared(dtype, &Vec::from_iter(view.shape().iter().map(|&size| size as i128)))?;
    Tensor::from_packed_bytes(dtype, &shape, view.data())
}
