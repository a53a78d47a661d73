//! `x[…]`: slices, tensors of positions, and masks.

use super::builder::{Builder, Built};
use super::spelling::Library;
use super::term::Term;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::MAX_RANK;
use stepfold_ir::Precondition;
use stepfold_ops::{Attr, Attrs, math};
use stepfold_tensor::{DType, DTypes, TensorType};

pub enum Index {
    /// A position, a tensor of positions, a mask, or `None` for a new axis.
    One(Term),
    /// Start, stop and perhaps step.
    Range(Vec<Option<Term>>),
    Ellipsis,
}

impl Index {
    fn takes_all(&self) -> bool {
        matches!(self, Index::Range(parts) if parts.iter().flatten().all(Term::is_none))
    }
}

impl Builder<'_> {
    pub fn index(&mut self, term: Term, indices: Vec<Index>) -> Built<Term> {
        if indices.len() > MAX_RANK {
            return Err(self.fault(format!("A tensor can have at most {MAX_RANK} axes.")));
        }
        match (&term, &indices[..]) {
            (_, [Index::One(position)]) if let (Some(items), Some(at)) = (term.items(), position.as_int()) => {
                return self.item(&term, items, at);
            }
            (Term::Results(results), _) => return Err(self.no_such_result(results.len())),
            (Term::Node(id), [Index::One(position)]) if self.maybe_pairs.contains(id) && self.is_number(position) => {
                return Err(self.fault(
                    "In NumPy this is one element of the result, and in PyTorch its values or its indices. \
                     Write axis= for NumPy's meaning, or dim= for PyTorch's.",
                ));
            }
            _ => {}
        }
        let x = self.array(&term)?;
        if let Some((at, positions)) = self.tensor_among(&indices)? {
            return self.pick(x, indices, at, &positions);
        }
        let part = if indices.is_empty() { x } else { self.slice(x, indices)? };
        let holds_numbers = term.leaves().all(|leaf| !matches!(leaf, Term::Node(_)));
        Ok(if holds_numbers { self.computed(part) } else { part })
    }

    fn item(&self, list: &Term, items: &[Term], at: i64) -> Built<Term> {
        let from_front = if at < 0 { at + items.len() as i64 } else { at };
        usize::try_from(from_front).ok().and_then(|at| items.get(at)).cloned().ok_or_else(|| match list {
            Term::Results(_) => self.no_such_result(items.len()),
            _ => self.fault(format!("There is no item {at}: the list has {}.", counted(items.len(), "item"))),
        })
    }

    fn no_such_result(&self, count: usize) -> Diagnostic {
        self.fault(format!("The op has {count} results. Pick one by its number, from 0."))
    }

    /// The one index that is a tensor of positions or a mask, with its place.
    fn tensor_among(&self, indices: &[Index]) -> Built<Option<(usize, Term)>> {
        let mut tensors = Vec::new();
        for (at, index) in indices.iter().enumerate() {
            if let Index::One(term) = index
                && !term.is_none()
                && !self.is_number(term)
                && (indices.len() == 1 || term.items().is_some() || self.rank(term).is_some_and(|rank| rank > 0))
            {
                tensors.push((at, term.clone()));
            }
        }
        let others_are_slices = indices.iter().filter(|index| !matches!(index, Index::Range(_))).count() == 1;
        if tensors.is_empty() || others_are_slices {
            return Ok(tensors.pop());
        }
        Err(self.fault(
            "stepfold takes one tensor or list in an index, with only slices beside it. \
             Index in two steps, as in x[0][ids], or write gather_nd(x, stack([rows, columns], axis=-1)).",
        ))
    }

    fn pick(&mut self, mut x: Term, mut indices: Vec<Index>, axis: usize, positions: &Term) -> Built<Term> {
        if self.is_pytorch() && positions.items().is_some_and(|items| items.iter().any(|item| !self.is_number(item))) {
            return Err(self.fault("PyTorch reads nested lists as one index for each axis. Write torch.tensor([…])."));
        }
        let is_alone = indices.len() == 1;
        indices[axis] = Index::Range(Vec::new());
        if !indices.iter().all(Index::takes_all) || self.rank(&x).is_some_and(|rank| rank < indices.len()) {
            x = self.slice(x, indices)?;
        }
        let positions = self.positions(positions)?;
        match self.dtype(&positions) {
            DType::Bool if is_alone => self.mask(x, &positions),
            DType::Bool => Err(self.fault("stepfold takes a mask only as the whole index, as in x[x > 0].")),
            dtype if self.is_pytorch() && !DTypes::INDEX.contains(dtype) => Err(self.no_pytorch_index(dtype)),
            _ => self.gather(&x, &positions, &Term::int(axis as i64)),
        }
    }

    fn no_pytorch_index(&self, dtype: DType) -> Diagnostic {
        self.fault(format!("PyTorch takes no {dtype} positions. Convert them with .long() or .bool()."))
    }

    /// Integers or bools, as one tensor.
    pub fn positions(&mut self, term: &Term) -> Built<Term> {
        let is_empty = term.items().is_some() && term.leaves().next().is_none();
        let dtype = self.under(Library::TensorFlow, |builder| builder.array_dtype(term, DTypes::INTEGER))?;
        match dtype {
            _ if is_empty => self.cast(term, DType::Int32),
            _ if dtype.is_inexact() => Err(self.fault(format!("An index must be an integer, but this is {dtype}."))),
            _ => self.cast(term, dtype),
        }
    }

    /// A negative position counts from the end.
    pub fn gather(&mut self, x: &Term, positions: &Term, axis: &Term) -> Built<Term> {
        let size = self.dims(x).zip(axis.as_int()).and_then(|(dims, axis)| {
            *dims.get(usize::try_from(if axis < 0 { axis + dims.len() as i64 } else { axis }).ok()?)?
        });
        let mut positions = positions.clone();
        if let Some(size) =
            size.filter(|_| self.value(&positions).is_some_and(|known| known.iter().any(math::is_negative)))
        {
            let is_negative = self.apply("Less", &[&positions, &Term::int(0)])?;
            let from_front = self.apply("AddV2", &[&positions, &Term::int(size as i64)])?;
            positions = self.apply("SelectV2", &[&is_negative, &from_front, &positions])?;
        }
        self.apply("GatherV2", &[x, &positions, axis])
    }

    fn mask(&mut self, mut x: Term, mask: &Term) -> Built<Term> {
        let shape_of = |dims| TensorType { dtype: DType::Bool, dims }.shape_in_words();
        match (self.dims(&x), self.dims(mask)) {
            (_, Some(dims)) if dims.is_empty() => {
                return Err(self.fault("A single bool as an index adds an axis. Write where(…) to choose by it."));
            }
            (Some(whole), Some(dims)) if dims.iter().chain(whole.iter().take(dims.len())).all(Option::is_some) => {
                if !whole.starts_with(&dims) {
                    let (mask, whole) = (shape_of(Some(dims)), shape_of(Some(whole)));
                    return Err(
                        self.fault(format!("The mask ({mask}) must match the first axes of the tensor ({whole})."))
                    );
                }
            }
            // Select checks the sizes once they are known.
            _ => x = self.apply("Select", &[mask, &x, &x])?,
        }
        let cells = self.emit("Where", std::slice::from_ref(mask), Attrs::new())?;
        self.apply("GatherNd", &[&x, &cells])
    }

    fn slice(&mut self, x: Term, indices: Vec<Index>) -> Built<Term> {
        let mut bounds = [Vec::new(), Vec::new(), Vec::new()];
        let mut masks = Attrs::new();
        for (at, index) in indices.into_iter().enumerate() {
            let mut mark = |mask: &str| masks.set(mask, Attr::Int(masks.int(mask) | 1 << at));
            let mut parts = [0, 0, 1].map(Term::int);
            match index {
                Index::Ellipsis => mark("ellipsis_mask"),
                Index::One(position) if position.is_none() => mark("new_axis_mask"),
                Index::One(position) => {
                    mark("shrink_axis_mask");
                    parts[0] = self.bound(&position)?;
                    parts[1] = match position.as_int() {
                        Some(position) => Term::int(position.saturating_add(1)),
                        None => self.apply("AddV2", &[&parts[0], &Term::int(1)])?,
                    };
                }
                Index::Range(mut given) => {
                    given.resize(3, None);
                    for ((part, given), mask) in
                        parts.iter_mut().zip(given).zip([Some("begin_mask"), Some("end_mask"), None])
                    {
                        match given.filter(|given| !given.is_none()) {
                            Some(given) => *part = self.bound(&given)?,
                            None => mask.into_iter().for_each(&mut mark),
                        }
                    }
                    if self.is_pytorch() && parts[2].as_int().is_some_and(|step| step < 0) {
                        return Err(self.fault("PyTorch has no negative steps. Write x.flip(0)."));
                    }
                }
            }
            bounds.iter_mut().zip(parts).for_each(|(list, part)| list.push(part));
        }
        let bounds = bounds.map(|list| Term::List(list.into()));
        let all = Term::List(bounds.clone().into());
        let dtype = self.under(Library::TensorFlow, |builder| builder.array_dtype(&all, DTypes::INDEX))?;
        let mut inputs = vec![x];
        for bound in &bounds {
            inputs.push(self.cast(bound, if dtype == DType::Int32 { dtype } else { DType::Int64 })?);
        }
        self.emit("StridedSlice", &inputs, masks)
    }

    /// A position, or one end or the step of a slice.
    fn bound(&mut self, term: &Term) -> Built<Term> {
        if let Some(value) = term.as_int() {
            return Ok(Term::int(value));
        }
        let bound = self.positions(term)?;
        match self.dtype(&bound) {
            DType::Bool => Err(self.fault("A bool cannot stand for a position. Write 0 or 1, or a mask on its own.")),
            DType::Int32 | DType::Int64 => Ok(bound),
            dtype if self.is_pytorch() => Err(self.no_pytorch_index(dtype)),
            _ => {
                let wide = self.cast(&bound, DType::Int64)?;
                self.require(&wide, Precondition::InRange);
                Ok(wide)
            }
        }
    }
}
