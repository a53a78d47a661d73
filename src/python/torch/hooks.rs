//! Where the array layer tells autograd what happens. Each is called for the arrays of both libraries.

use stepfold_trace::{OpId, ValueId};

use crate::array::Array;
use crate::error::Result;
use crate::interpreter::Interpreter;

/// After each primitive.
pub fn applied(_py: &mut Interpreter, _value: ValueId, _operands: &[ValueId]) {}

/// An array has been read as `value`. It gives the value to use.
pub fn read(_py: &mut Interpreter, _array: &Array, value: ValueId) -> Result<ValueId> {
    Ok(value)
}

/// An array has a new storage, which holds `stored`.
pub fn created(_py: &mut Interpreter, _array: &Array, _stored: ValueId) {}

pub fn viewed(_py: &mut Interpreter, _parent: &Array, _view: &Array) {}

/// `value` is about to replace the array's cells. It gives the value of the whole storage to build on, which is `old`.
pub fn before_write(_py: &mut Interpreter, _array: &Array, old: ValueId, _value: ValueId) -> Result<ValueId> {
    Ok(old)
}

/// The array's whole storage now holds `new`.
pub fn written(_py: &mut Interpreter, _array: &Array, _new: ValueId) {}

/// `operands` and `results` follow the op's own. An operand that is a plain number has no array.
pub fn op_ended(_py: &mut Interpreter, _op: OpId, _operands: &[Option<Array>], _results: &[Array]) {}

/// Before NumPy gets a tensor's cells.
pub fn check_numpy_may_see(_py: &mut Interpreter, _tensor: &Array) -> Result<()> {
    Ok(())
}
