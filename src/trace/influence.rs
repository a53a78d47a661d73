//! How much each cell of an earlier value counts for one cell: the gradient, worked out from the recording.

use std::collections::BTreeMap;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::primitive::{Eager, Primitive, functions};
use stepfold_tensor::{Scalar, Tensor};

use crate::{Recording, Snapshot, ValueId};

impl Recording {
    /// The gradient of a cell by the value `by`, unless none flows. It adds nothing to the recording.
    pub fn gradient_of_cell(&self, of: &Snapshot, index: usize, by: ValueId) -> Result<Option<Tensor>, Diagnostic> {
        let mut depends = vec![false; of.value.0 + 1];
        for id in by.0..=of.value.0 {
            let reads_one = |(_, operands): (_, &[ValueId])| operands.iter().any(|operand| depends[operand.0]);
            depends[id] = id == by.0 || self.origin(ValueId(id)).is_some_and(reads_one);
        }
        let (cell, dtype) = (of.layout.source(index), self.dtype(of.value));
        let seed = Tensor::from_fn(dtype, self.shape(of.value), |at| Scalar::Int((at == cell).into()).to(dtype))?;
        let mut pending = BTreeMap::from([(of.value.0, seed)]);
        while let Some((id, upstream)) = pending.pop_last() {
            if id == by.0 {
                return Ok(Some(upstream));
            }
            let Some((primitive, operands)) = self.origin(ValueId(id)) else { continue };
            let mut values = self.values.tensors(operands);
            values.extend([self.tensor(ValueId(id)), upstream]);
            let count = operands.len();
            let numbers = Vec::from_iter((0..count).map(ValueId));
            let mut scratch = Eager { values, ..Eager::default() };
            for (at, operand) in operands.iter().enumerate().filter(|(_, operand)| depends[operand.0]) {
                let share = primitive.gradient(&mut scratch, &numbers, ValueId(count), ValueId(count + 1), at)?;
                let Some(share) = share.map(|share| scratch.values[share.0].clone()) else { continue };
                let total = match pending.remove(&operand.0) {
                    Some(earlier) => Primitive::map(&functions::ADD).run(&[earlier, share], scratch.conventions)?,
                    None => share,
                };
                pending.insert(operand.0, total);
            }
        }
        Ok(None)
    }
}
