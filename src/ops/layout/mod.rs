//! Ops that move, repeat or make elements without doing arithmetic on them.

pub mod gather;
pub mod index_lists;
pub mod join;
pub mod make;
pub mod pad;
pub mod reshape;
pub mod strided_slice;
pub mod views;

use super::{Class, Family, Grad, Input, OpDef, OpResult, Value};
use stepfold_tensor::{DType, Dim, TensorType};

const LAYOUT: OpDef = OpDef { family: Family::Layout, class: Class::Layout, ..OpDef::BASE };
const X: Input = Input::tensor("input", "The elements to rearrange.");
const MATRIX: &str = "[[1, 2, 3],\n [4, 5, 6]]";

fn one(dtype: DType, dims: Option<Vec<Dim>>) -> OpResult<Vec<TensorType>> {
    Ok(vec![TensorType { dtype, dims }])
}

/// The number of elements, if it is known and can be counted.
fn product(dims: &[Dim]) -> Dim {
    if dims.contains(&Some(0)) { Some(0) } else { dims.iter().try_fold(1usize, |len, &dim| len.checked_mul(dim?)) }
}

/// The gradient of any op that only copies cells of its first input: the op itself, run on the cells' numbers, says
/// where each cotangent belongs.
fn by_cell_numbers<'t>(g: &Grad<'t>) -> Value<'t> {
    let (x, count) = (g.x(), g.x().shape().op("Prod", &[g.x().int(0)]));
    let numbers = x.int(0).op("Range", &[count, x.int(1)]).reshape(x.shape());
    let origins = numbers.with(g.op.short_name(), &g.inputs[1..], g.attrs.clone());
    g.dy().op("UnsortedSegmentSum", &[origins, count]).reshape(x.shape())
}
