//! Pointwise functions and casts.

use stepfold_kernels::{self as kernels, Operation};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, format_of};

use super::{made, working};
use crate::primitive::{Kernel, Map, ResultType};

pub fn map(map: &Map, operands: &[Tensor], result: &ResultType) -> Option<Tensor> {
    let (dtype, sizes) = result;
    let x = &operands[0];
    let given = operands.last()?.dtype();
    working(given).and(working(*dtype))?;
    let quick = match map.function.formula.kernel? {
        Kernel::Cast if !map.attrs.flag("Truncate") => {
            made(*dtype, sizes, |into| x.strided().map(|x| kernels::copy(into, &x, format_of(*dtype))))
        }
        // Past its dtype's range, a value would be wrapped or rounded in another way.
        _ if *dtype != (map.function.result)(given) => None,
        Kernel::Cast => None,
        Kernel::Power if operands[1].len() == 1 && operands[1].get(0).as_f64() == 2.0 => {
            apply(Operation::Square, &operands[..1], result)
        }
        Kernel::Power => apply(Operation::RealOfTwo(libm::pow), operands, result),
        Kernel::Operation(operation) => apply(operation, operands, result),
        Kernel::Routine(routine, _) if given != DType::Float64 => apply(routine, operands, result),
        Kernel::Routine(_, in_float64) => apply(Operation::Real(in_float64), operands, result),
    }?;
    debug_assert!(agrees_at_last_cell(map, operands, &quick), "{} has another's kernel", map.function.name);
    Some(quick)
}

/// The operands broadcast to the result's shape.
pub fn apply(operation: Operation, operands: &[Tensor], (dtype, sizes): &ResultType) -> Option<Tensor> {
    let spread: Vec<Tensor> = operands.iter().map(|x| readable(x)?.broadcast(sizes).ok()).collect::<Option<_>>()?;
    let strided: Vec<_> = spread.iter().map(Tensor::strided).collect::<Option<_>>()?;
    made(*dtype, sizes, |into| kernels::pointwise(into, format_of(*dtype), operation, &strided))
}

/// A large transposed operand is quicker copied by tiles than read down its columns.
fn readable(x: &Tensor) -> Option<Tensor> {
    const LARGE: usize = 1 << 16;
    let strides = &x.layout().strides;
    let is_turned = x.len() >= LARGE && strides.ends_with(&[1, *strides.last()?]) && !strides.contains(&0);
    if is_turned { x.contiguous().ok() } else { Some(x.clone()) }
}

/// A function that is made from another may replace its formula and forget its kernel.
fn agrees_at_last_cell(map: &Map, operands: &[Tensor], result: &Tensor) -> bool {
    let cell = result.len() - 1;
    let element = |x: &Tensor| x.get(Layout::broadcast(x.shape(), result.shape()).source(cell));
    let elements: Vec<Scalar> = operands.iter().map(element).collect();
    map.apply(&elements, operands[operands.len() - 1].dtype()).to(result.dtype()).identical(result.get(cell))
}
