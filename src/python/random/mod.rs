//! Random numbers that are the library's own for a seed, so that a script shows what it shows in a notebook.
//!
//! A script that sets no seed gets a fixed one, so that its picture stands still while it is edited.

mod numpy;
mod numpy_stream;
mod python;
mod seed_sequence;
pub mod torch;
mod torch_stream;
mod ziggurat;

use stepfold_tensor::{DType, Scalar, Tensor, shape};
use stepfold_trace::ValueId;

pub use numpy::NUMPY_RANDOM;
pub use python::RANDOM;

use crate::error::Result;
use crate::interpreter::Interpreter;
use numpy_stream::NumpyStream;
use torch_stream::TorchStream;

/// The work of one draw, in the budget's units.
const DRAW_WORK: u64 = 5;

/// The streams that are used where no generator is named.
#[derive(Default)]
pub struct Streams {
    numpy: Option<NumpyStream>,
    torch: Option<TorchStream>,
    python: Option<python::PythonStream>,
    /// How many generators have been made with no seed. Each gets its number for one.
    unseeded: u32,
}

/// The number of cells in a tensor of draws, whose work is counted before any is made.
fn count_draws(py: &mut Interpreter, dtype: DType, shape: &[usize]) -> Result<usize> {
    let count = shape::checked_len(dtype, shape)?;
    py.spend(DRAW_WORK * count as u64).map(|()| count)
}

fn given_floats(py: &mut Interpreter, dtype: DType, shape: &[usize], draws: &[f64]) -> Result<ValueId> {
    py.given(Tensor::from_fn(dtype, shape, |cell| Scalar::Float(draws[cell]))?)
}

fn given_positions(py: &mut Interpreter, shape: &[usize], positions: &[usize]) -> Result<ValueId> {
    py.given(Tensor::from_fn(DType::Int64, shape, |cell| Scalar::Int(positions[cell] as i128))?)
}
