//! Systems of linear equations, inverses and determinants.

use std::rc::Rc;

use stepfold_ops::elimination::{Elimination, SINGULAR};
use stepfold_ops::primitive::{Custom, OperandType, Primitive, ResultType};
use stepfold_ops::{Conventions, OpResult};
use stepfold_tensor::{DType, Scalar, Tensor};
use stepfold_trace::ValueId;

use super::{broadcast_shapes, promote, shape_text};
use crate::Library;
use crate::arguments::Arguments;
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub fn square_size(shape: &[usize]) -> Result<usize> {
    match *shape {
        [.., rows, columns] if rows == columns => Ok(rows),
        _ => raise!(LinAlgError, "A square matrix is needed, and this has the shape {}.", shape_text(shape)),
    }
}

fn floats(py: &mut Interpreter, args: &Arguments, which: usize) -> Result<ValueId> {
    let value = args.tensor(py, which)?;
    match py.dtype(value) {
        DType::Float32 | DType::Float64 => Ok(value),
        dtype if args.library == Library::NumPy && !dtype.is_inexact() => py.cast(value, DType::Float64),
        dtype => raise!(TypeError, "{} needs float32 or float64, and this is {dtype}.", args.name),
    }
}

fn run(py: &mut Interpreter, args: &Arguments, operands: &[ValueId]) -> Result<ValueId> {
    let shape = py.shape(operands[0]);
    let cells: usize = operands.iter().map(|&operand| py.size(operand)).sum();
    py.spend(cells as u64 * square_size(&shape)? as u64 / 8)?;
    let primitive = Primitive::Custom(Rc::new(Elimination { name: args.name, batch: shape.len() - 2 }));
    let exception = if args.library == Library::NumPy { "LinAlgError" } else { "RuntimeError" };
    py.apply(primitive, operands)
        .map_err(|error| if error.message() == SINGULAR { Error::new(exception, SINGULAR) } else { error })
}

/// `(a)`.
pub fn determinant(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let matrices = floats(py, args, 0)?;
    run(py, args, &[matrices]).and_then(|value| py.result(args.library, value))
}

/// `(a)`.
pub fn inverse(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let matrices = floats(py, args, 0)?;
    let shape = py.shape(matrices);
    let size = square_size(&shape)?;
    let identity = py.generate(py.dtype(matrices), &shape, |cell| Scalar::Bool(cell / size % size == cell % size))?;
    run(py, args, &[matrices, identity]).and_then(|value| py.result(args.library, value))
}

/// `(a, b)`, where b is a vector or has columns.
pub fn solve(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (left, right) = (floats(py, args, 0)?, floats(py, args, 1)?);
    let (a, given) = (py.shape(left), py.shape(right));
    let size = square_size(&a)?;
    let is_vector = given.len() == 1 || (args.library == Library::PyTorch && given == a[..a.len() - 1]);
    let b = if is_vector { [&given[..], &[1]].concat() } else { given.clone() };
    if b.len() < 2 || b[b.len() - 2] != size {
        let message = format!(
            "{{first}} has {size} rows, so {{second}} needs as many, but has the shape {}.",
            shape_text(&given)
        );
        return Err(Error::clash(message, [("", &a, Some(a.len() - 2)), ("", &given, b.len().checked_sub(2))]));
    }
    let batch = broadcast_shapes(&[a[..a.len() - 2].to_vec(), b[..b.len() - 2].to_vec()])?;
    let dtype = promote::common(args.library, py.dtype(left), py.dtype(right));
    let mut spread = |value, own: &[usize]| {
        let whole = [&batch[..], &own[own.len() - 2..]].concat();
        py.formula(&[value], |t| t[0].cast(dtype).reshape(own).broadcast_to(&whole))
    };
    let operands = [spread(left, &a)?, spread(right, &b)?];
    let value = run(py, args, &operands)?;
    let value = if is_vector { py.reshape(value, &[&batch[..], &[size]].concat())? } else { value };
    py.result(args.library, value)
}

/// The pseudo-inverse of one matrix that has no more columns than rows.
struct PseudoInverse;

impl Custom for PseudoInverse {
    fn name(&self) -> &str {
        "pinv"
    }

    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        Ok((operands[0].0, operands[0].1.iter().rev().copied().collect()))
    }

    /// Turns pairs of columns until all are at right angles (Hestenes, 1958). Below each column is that of the turns.
    fn run(&self, operands: &[Tensor], _: Conventions) -> OpResult<Tensor> {
        let matrix = &operands[0];
        let (rows, count) = (matrix.shape()[0], matrix.shape()[1]);
        let column = |at: usize| {
            let cells = (0..rows).map(|row| matrix.get(row * count + at).as_f64());
            cells.chain((0..count).map(|row| f64::from(u8::from(row == at)))).collect::<Vec<_>>()
        };
        let dot = |a: &[f64], b: &[f64]| a[..rows].iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let mut columns: Vec<Vec<f64>> = (0..count).map(column).collect();
        for later in (0..SWEEPS).flat_map(|_| 1..count) {
            let (earlier, rest) = columns.split_at_mut(later);
            for a in earlier {
                let b = &mut rest[0];
                let slope = (dot(b, b) - dot(a, a)) / (2.0 * dot(a, b));
                if slope.is_finite() {
                    let tangent = slope.signum() / (slope.abs() + libm::hypot(1.0, slope));
                    let cosine = 1.0 / libm::hypot(1.0, tangent);
                    a.iter_mut()
                        .zip(b)
                        .for_each(|(a, b)| (*a, *b) = (cosine * (*a - tangent * *b), cosine * (tangent * *a + *b)));
                }
            }
        }
        let squares: Vec<f64> = columns.iter().map(|column| dot(column, column)).collect();
        // NumPy counts a singular value as zero below 1e-15 of the greatest.
        let least = 1e-30 * squares.iter().copied().fold(0.0, f64::max);
        Ok(Tensor::from_fn(matrix.dtype(), &[count, rows], |cell| {
            let kept = columns.iter().zip(&squares).filter(|&(_, &square)| square > least);
            Scalar::Float(
                kept.fold(0.0, |total, (column, square)| {
                    total + column[rows + cell / rows] * column[cell % rows] / square
                }),
            )
        })?)
    }
}

/// Each sweep about doubles the right digits, once the columns are nearly at right angles.
const SWEEPS: usize = 20;

/// `(a)`.
pub fn pseudo_inverse(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let matrix = floats(py, args, 0)?;
    let [rows, columns] = py.shape(matrix)[..] else { crate::error::refuse!("stepfold's pinv takes one matrix.") };
    if !py.tensor(matrix)?.iter().all(Scalar::is_finite) {
        raise!(LinAlgError, "pinv needs finite numbers.");
    }
    py.spend(((SWEEPS * rows.min(columns)) as u64).saturating_mul(py.size(matrix) as u64))?;
    let order = if rows < columns { [1, 0] } else { [0, 1] };
    let tall = py.permute(matrix, &order)?;
    let inverse = py.apply(Primitive::Custom(Rc::new(PseudoInverse)), &[tall])?;
    py.permute(inverse, &order).and_then(|value| py.result(args.library, value))
}
