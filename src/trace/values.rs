//! The tensors of a run. Past a budget the oldest are dropped, and made again when they are asked for.
//! Products and convolutions are slow to make, so they stay the longest.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Index;

use stepfold_ops::primitive::{Primitive, ValueId};
use stepfold_ops::{Conventions, OpResult};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};

/// Bytes of the tensors that are kept though they could be made again.
const KEPT_BYTES: usize = 384 << 20;
/// Those that are quick to make keep this share of the budget, so that an op's own stages do not push each other out.
const QUICK_SHARE: usize = 4;
/// A tensor this small takes no more room than the note of how to make it.
const SMALL_BYTES: usize = 1024;

pub struct Values {
    values: Vec<Value>,
    /// The large tensors that are kept: those that are quick to make, and those that are slow.
    kept: RefCell<[Shelf; 2]>,
    pub most_kept_bytes: usize,
    /// Set when a dropped tensor could not be made again, so that zeros stood in for it.
    pub has_gaps: Cell<bool>,
}

#[derive(Default)]
struct Shelf {
    /// The oldest first.
    values: VecDeque<ValueId>,
    bytes: usize,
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
        let (kept, has_gaps) = Default::default();
        Values { values: Vec::new(), kept, most_kept_bytes: KEPT_BYTES, has_gaps }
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
        self.kept.borrow().iter().map(|shelf| shelf.bytes).sum()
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

    pub fn restore(&self, id: ValueId, tensor: &Tensor) {
        if self[id].tensor.borrow().is_none() {
            self.keep(id, tensor.clone());
        }
    }

    /// What stands in for a tensor that could not be made.
    pub fn gap(&self, dtype: DType, sizes: &[usize]) -> Tensor {
        self.has_gaps.set(true);
        zeros(dtype, sizes)
    }

    /// A primitive's operands, for asking which cells it reads. Where their values do not bear on that, none is made again.
    pub fn operands_for_masks(&self, primitive: &Primitive, ids: &[ValueId]) -> Vec<Tensor> {
        let goes_by_shapes = match primitive {
            Primitive::Map(map) => !map.function.selects,
            Primitive::Reduce(_) | Primitive::Contract(_) | Primitive::Convolution(_) => true,
            Primitive::Pool(_) | Primitive::View(_) => true,
            _ => false,
        };
        if goes_by_shapes {
            ids.iter().map(|&id| zeros(self[id].dtype, &self[id].shape)).collect()
        } else {
            self.tensors(ids)
        }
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
        let origin = self[id].origin.as_ref();
        // A view of a weight takes no memory of its own.
        let is_free = origin.is_some_and(|origin| {
            let shares_memory = |of: &Tensor| of.allocation().id == tensor.allocation().id;
            matches!(origin.primitive, Primitive::View(_))
                && self[origin.operands[0]].tensor.borrow().as_ref().is_some_and(shares_memory)
        });
        self[id].tensor.replace(Some(tensor));
        if self[id].bytes() <= SMALL_BYTES || is_free {
            return;
        }
        let [quick, slow] = &mut *self.kept.borrow_mut();
        while quick.bytes + slow.bytes > self.most_kept_bytes {
            let shelf = if quick.bytes > self.most_kept_bytes / QUICK_SHARE { &mut *quick } else { &mut *slow };
            let Some(oldest) = shelf.values.pop_front() else { break };
            shelf.bytes -= self[oldest].bytes();
            self[oldest].tensor.take();
        }
        let is_slow =
            origin.is_some_and(|it| matches!(it.primitive, Primitive::Contract(_) | Primitive::Convolution(_)));
        let shelf = if is_slow { slow } else { quick };
        shelf.values.push_back(id);
        shelf.bytes += self[id].bytes();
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

/// They take no memory.
fn zeros(dtype: DType, sizes: &[usize]) -> Tensor {
    let zero = Tensor::scalar(dtype, Scalar::Int(0));
    zero.view(&Layout::broadcast(&[], sizes)).unwrap_or(zero)
}

fn is_finite(tensor: &Tensor) -> bool {
    // A fold does not stop early, so the compiler makes it a SIMD loop.
    match (tensor.as_slice::<f32>(), tensor.as_slice::<f64>()) {
        (Some(floats), _) => floats.iter().fold(true, |all, x| all & x.is_finite()),
        (_, Some(floats)) => floats.iter().fold(true, |all, x| all & x.is_finite()),
        _ => !tensor.dtype().is_inexact() || tensor.iter().all(Scalar::is_finite),
    }
}
