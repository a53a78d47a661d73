//! The pool of a program's large constants, its weights. What takes a pass over a weight's elements is done once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::rc::Rc;

use stepfold_tensor::Tensor;

/// A constant with more elements than this is a weight.
const LARGEST_LITERAL: usize = 100;

#[derive(Debug)]
pub struct Weight {
    /// Weights are numbered from 0, in the order in which the program defines them.
    pub id: usize,
    tensor: Tensor,
    hash: OnceCell<u64>,
    is_splat: OnceCell<bool>,
}

impl Weight {
    /// Whether all of its elements have the same bits.
    pub fn is_splat(&self) -> bool {
        let bits = |at| self.tensor.get(at).to_bits(self.tensor.dtype());
        *self.is_splat.get_or_init(|| (1..self.tensor.len()).all(|at| bits(at) == bits(0)))
    }
}

/// A node holds a weight by a handle on its elements, which the pool knows by its address. The copies of a graph share
/// one pool, so a weight has the same id at every step of a rewrite.
#[derive(Clone, Debug, Default)]
pub struct ConstantPool(Rc<RefCell<HashMap<usize, Rc<Weight>>>>);

impl ConstantPool {
    /// The constant's entry, which is made if it is new. `None` for a small one.
    pub fn weight(&self, constant: &Tensor) -> Option<Rc<Weight>> {
        (constant.len() > LARGEST_LITERAL).then(|| {
            let mut weights = self.0.borrow_mut();
            let id = weights.len();
            let new = || Weight { id, tensor: constant.clone(), hash: OnceCell::new(), is_splat: OnceCell::new() };
            Rc::clone(weights.entry(constant.address()).or_insert_with(|| Rc::new(new())))
        })
    }

    /// Equal for constants whose elements have the same bytes.
    pub fn hash(&self, constant: &Tensor) -> u64 {
        let compute = || {
            let mut hasher = DefaultHasher::new();
            match constant.as_bytes() {
                Some(bytes) => hasher.write(bytes),
                None => hasher.write(&constant.to_le_bytes()),
            }
            hasher.finish()
        };
        self.weight(constant).map_or_else(compute, |weight| *weight.hash.get_or_init(compute))
    }
}

/// Two graphs are compared by their nodes.
impl PartialEq for ConstantPool {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
