//! The tensors of a run. Past a budget the oldest are dropped, and made again when they are asked for.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Index;

use stepfold_ops::primitive::{Primitive, ValueId};
use stepfold_ops::{Conventions, OpResult};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};

/// Bytes of the tensors that are kept though they could be made again.
const KEPT_BYTES: usize = 384 << 20;
/// A tensor this small takes no more room than the note of how to make it.
const SMALL_BYTES: usize = 1024;

pub struct Values {
    values: Vec<Value>,
    /// The large tensors that are kept, the oldest first.
    kept: RefCell<VecDeque<ValueId>>,
    kept_bytes: Cell<usize>,
    pub most_kept_bytes: usize,
    /// Set when a dropped tensor could not be made again, so that zeros stood in for it.
    pub has_gaps: Cell<bool>,
}

pub struct Value {
    pub dtype: DType,
    pub shape: Box<[usize]>,
    pub origin: Option<Origin>,
    /// Whether it is known to hold no NaN and no infinity.
    pub is_finite: bool,
    tensor: RefCell<Option<Tensor>>,
}

pub struct Origin {
    pub primitive: Primitive,
    pub operands: Box<[ValueId]>,
    pub conventions: Conventions,
}

impl Default for Values {
    fn default() -> Values {
        let (kept, kept_bytes, has_gaps) = Default::default();
        Values { values: Vec::new(), kept, kept_bytes, most_kept_bytes: KEPT_BYTES, has_gaps }
    }
}

impl Index<ValueId> for Values {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.values[id.0]
    }
}

impl Value {
    pub fn len(&self) -> usize {
        shape::len(&self.shape)
    }

    fn bytes(&self) -> usize {
        self.len() * self.dtype.bytes()
    }
}

impl Values {
    pub fn count(&self) -> usize {
        self.values.len()
    }

    #[cfg(test)]
    pub(crate) fn kept_bytes(&self) -> usize {
        self.kept_bytes.get()
    }

    pub fn given(&mut self, tensor: Tensor) -> ValueId {
        let id = self.push(&tensor, None, is_finite(&tensor));
        self[id].tensor.replace(Some(tensor));
        id
    }

    pub fn apply(&mut self, primitive: Primitive, operands: &[ValueId], conventions: Conventions) -> OpResult<ValueId> {
        let tensor = primitive.run(&self.tensors(operands), conventions)?;
        let is_finite =
            if let Primitive::View(_) = primitive { self[operands[0]].is_finite } else { is_finite(&tensor) };
        let id = self.push(&tensor, Some(Origin { primitive, operands: operands.into(), conventions }), is_finite);
        self.keep(id, tensor);
        Ok(id)
    }

    pub fn tensors(&self, ids: &[ValueId]) -> Vec<Tensor> {
        ids.iter().map(|&id| self.tensor(id)).collect()
    }

    pub fn tensor(&self, id: ValueId) -> Tensor {
        let kept = self[id].tensor.borrow().clone();
        kept.or_else(|| self.remake(id).ok()).unwrap_or_else(|| self.gap(self[id].dtype, &self[id].shape))
    }

    /// Zeros that take no memory, in place of a tensor that could not be made.
    pub fn gap(&self, dtype: DType, sizes: &[usize]) -> Tensor {
        self.has_gaps.set(true);
        let zero = Tensor::scalar(dtype, Scalar::Int(0));
        zero.view(&Layout::broadcast(&[], sizes)).unwrap_or(zero)
    }

    fn push(&mut self, tensor: &Tensor, origin: Option<Origin>, is_finite: bool) -> ValueId {
        let (dtype, shape) = (tensor.dtype(), tensor.shape().into());
        self.values.push(Value { dtype, shape, origin, is_finite, tensor: RefCell::new(None) });
        ValueId(self.values.len() - 1)
    }

    fn keep(&self, id: ValueId, tensor: Tensor) {
        // A view costs nothing to make again, and would keep its operand's memory from being freed.
        if let Some(Origin { primitive: Primitive::View(_), operands, .. }) = &self[id].origin
            && self.is_droppable(operands[0])
        {
            return;
        }
        self[id].tensor.replace(Some(tensor));
        if self[id].bytes() <= SMALL_BYTES {
            return;
        }
        let mut kept = self.kept.borrow_mut();
        while let Some(oldest) = kept.pop_front_if(|_| self.kept_bytes.get() > self.most_kept_bytes) {
            self.kept_bytes.update(|bytes| bytes - self[oldest].bytes());
            self[oldest].tensor.take();
        }
        kept.push_back(id);
        self.kept_bytes.update(|bytes| bytes + self[id].bytes());
    }

    fn is_droppable(&self, id: ValueId) -> bool {
        self[id].origin.is_some() && (self[id].bytes() > SMALL_BYTES || self[id].tensor.borrow().is_none())
    }

    /// Runs the primitives between the tensors that are kept and this one, each once.
    fn remake(&self, wanted: ValueId) -> OpResult<Tensor> {
        let mut needed: BTreeMap<usize, (usize, Option<Tensor>)> = BTreeMap::new();
        let mut pending = vec![wanted];
        while let Some(id) = pending.pop() {
            let (uses, tensor) = needed.entry(id.0).or_insert_with(|| (0, self[id].tensor.borrow().clone()));
            *uses += 1;
            if let (1, None, Some(origin)) = (*uses, tensor, &self[id].origin) {
                pending.extend(&origin.operands);
            }
        }
        let missing: Vec<usize> =
            needed.iter().filter(|(_, (_, tensor))| tensor.is_none()).map(|(&id, _)| id).collect();
        for (id, origin) in missing.into_iter().filter_map(|id| Some((id, self.values[id].origin.as_ref()?))) {
            let take = |operand: &ValueId| {
                let (uses, tensor) = needed.get_mut(&operand.0)?;
                *uses -= 1;
                if *uses == 0 { tensor.take() } else { tensor.clone() }
            };
            let operands: Vec<Tensor> = origin.operands.iter().filter_map(take).collect();
            let tensor = origin.primitive.run(&operands, origin.conventions)?;
            self.keep(ValueId(id), tensor.clone());
            needed.entry(id).and_modify(|entry| entry.1 = Some(tensor));
        }
        Ok(needed.remove(&wanted.0).and_then(|(_, tensor)| tensor).expect("it was made last"))
    }
}

fn is_finite(tensor: &Tensor) -> bool {
    // A fold does not stop early, so the compiler makes it a SIMD loop.
    match (tensor.as_slice::<f32>(), tensor.as_slice::<f64>()) {
        (Some(floats), _) => floats.iter().fold(true, |all, x| all & x.is_finite()),
        (_, Some(floats)) => floats.iter().fold(true, |all, x| all & x.is_finite()),
        _ => !tensor.dtype().is_inexact() || tensor.iter().all(Scalar::is_finite),
    }
}
