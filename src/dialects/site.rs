//! What an op's type function, kernel or recipe is given.

use std::cell::RefCell;

use super::{Checked, DialectOp, find, unknown_op};
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::{MAX_RANK, MAX_STEPS};
use stepfold_ops::{Attrs, OpDef, Operand};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor, TensorType, shape};

/// An op of the stepper on its arguments.
#[derive(Clone)]
pub struct Steppable {
    pub op: &'static OpDef,
    pub inputs: Vec<Tensor>,
    pub attrs: Attrs,
}

/// One use of an op, with what is known of its operands.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub op: &'static DialectOp,
    pub operands: &'a [Operand],
    /// Canonical.
    pub attrs: &'a Attrs,
    /// The result types that the program states. Empty if it does not even tell their number.
    pub declared: &'a [Option<TensorType>],
    /// Whether all operands have values and the results are to be computed.
    pub is_running: bool,
    /// Collects the definitions that run on behalf of the op.
    pub log: Option<&'a RefCell<Vec<Steppable>>>,
}

impl Site<'_> {
    pub fn ty(&self, operand: usize) -> &TensorType {
        &self.operands[operand].ty
    }

    pub fn dtype(&self, operand: usize) -> DType {
        self.ty(operand).dtype
    }

    /// Empty where the rank is unknown, which a kernel never sees.
    pub fn dims(&self, operand: usize) -> &[Dim] {
        self.ty(operand).dims.as_deref().unwrap_or_default()
    }

    /// `complaint` goes on from the op's name.
    pub fn fault(&self, complaint: impl AsRef<str>) -> Diagnostic {
        Diagnostic::new(format!("{} {}.", self.op.name, complaint.as_ref()))
    }

    pub fn require(&self, holds: bool, complaint: impl FnOnce() -> String) -> Checked<()> {
        if holds { Ok(()) } else { Err(self.fault(complaint())) }
    }

    pub fn require_dtype(&self, operand: usize, allowed: DTypes) -> Checked<()> {
        let dtype = self.dtype(operand);
        self.require(allowed.contains(dtype), || format!("needs {allowed} as operand {operand}, but got {dtype}"))
    }

    /// Operand `other` must be a scalar of the dtype of operand `model`.
    pub fn require_scalar_like(&self, other: usize, model: usize, role: &str) -> Checked<()> {
        let (wanted, got) = (TensorType::new(self.dtype(model), &[]), self.ty(other));
        self.require(wanted.merge(got).is_some(), || format!("needs {role} of type ({wanted}), but got ({got})"))
    }

    /// All that is known of the one type that these operands must have.
    pub fn common_type(&self, mut operands: std::ops::Range<usize>) -> Checked<TensorType> {
        let first = self.ty(operands.start).clone();
        operands.try_fold(first, |common, at| {
            let other = self.ty(at);
            common.merge(other).ok_or_else(|| {
                self.fault(format!(
                    "needs operands of one type, but got ({common}) and ({other}). Convert or broadcast one"
                ))
            })
        })
    }

    /// The stated type of a result, for an op whose operands do not tell it.
    pub fn stated(&self, result: usize) -> Checked<&TensorType> {
        self.declared.get(result).and_then(Option::as_ref).ok_or_else(|| self.fault("needs its result type stated"))
    }

    /// The stated dtype of a result, or else `usual`.
    pub fn stated_dtype(&self, result: usize, usual: DType) -> DType {
        self.stated(result).map_or(usual, |ty| ty.dtype)
    }

    /// The attribute's integers, which must be distinct axes below `rank`.
    pub fn axes(&self, name: &str, rank: usize) -> Checked<Vec<usize>> {
        let given = self.attrs.get(name).and_then(super::attrs::leaves).unwrap_or_default();
        let mut axes = Vec::new();
        for axis in given {
            let has = || if rank == 1 { "1 axis".to_owned() } else { format!("{rank} axes") };
            self.require((0..rank as i64).contains(&axis), || {
                format!("has {axis} in {name}, but the tensor has {}, counted from 0", has())
            })?;
            self.require(!axes.contains(&(axis as usize)), || format!("has {axis} twice in {name}"))?;
            axes.push(axis as usize);
        }
        Ok(axes)
    }

    /// The attribute's integers, of which there must be `count`, none below `least`.
    pub fn sizes(&self, name: &str, count: usize, least: i64) -> Checked<Vec<i64>> {
        let given = self.attrs.get(name).and_then(super::attrs::leaves).unwrap_or_default();
        let shown = || shape::bracketed(&given[..given.len().min(2 * MAX_RANK)]);
        self.require(given.len() == count, || {
            format!("needs {} in {name}, but has {}", counted(count, "number"), shown())
        })?;
        self.require(given.iter().all(|&size| size >= least), || {
            format!("needs numbers from {least} up in {name}, but has {}", shown())
        })?;
        Ok(given)
    }

    /// A size that was computed without overflow.
    pub fn dim(&self, size: i128) -> Checked<usize> {
        self.require(size >= 0, || format!("would give an axis the negative size {size}"))?;
        usize::try_from(size).map_err(|_| self.fault(format!("would give an axis the size {size}, which is too large")))
    }

    /// One step of a recipe.
    pub fn apply_all(
        &self,
        name: &str,
        operands: &[Operand],
        attrs: &Attrs,
        declared: &[Option<TensorType>],
    ) -> Checked<Vec<Operand>> {
        let op = find(name).ok_or_else(|| unknown_op(name))?;
        op.check_counts(operands.len(), 0)?;
        let attrs = &op.canonical_attrs(attrs, operands.first().map(|first| &first.ty), declared)?;
        Site { op, operands, attrs, declared, ..*self }.results(&mut NoBodies)
    }

    /// [`Site::apply_all`] for an op with one result.
    pub fn apply_with(&self, name: &str, operands: &[&Operand], attrs: Attrs) -> Checked<Operand> {
        let operands: Vec<Operand> = operands.iter().copied().cloned().collect();
        self.apply_all(name, &operands, &attrs, &[])?.into_iter().next().ok_or_else(|| self.fault("has no result"))
    }

    pub fn apply(&self, name: &str, operands: &[&Operand]) -> Checked<Operand> {
        self.apply_with(name, operands, Attrs::new())
    }
}

/// The regions of the op that is running.
pub trait Bodies {
    /// Runs a region on scalars, and leaves what it returns in `results`.
    fn call(&mut self, region: usize, args: &[Scalar], results: &mut Vec<Scalar>) -> Checked<()>;

    /// The op, if the first region does nothing but apply one to its two parameters.
    fn single_op(&self) -> Option<&str>;
}

pub struct NoBodies;

impl Bodies for NoBodies {
    fn call(&mut self, _: usize, _: &[Scalar], _: &mut Vec<Scalar>) -> Checked<()> {
        Err(Diagnostic::new("The op needs a region."))
    }

    fn single_op(&self) -> Option<&str> {
        None
    }
}

/// A kernel's checked arguments.
pub struct Run<'a> {
    pub site: Site<'a>,
    pub inputs: &'a [Tensor],
    /// The dtype and shape of each result, within the limits.
    pub outputs: &'a [(DType, Vec<usize>)],
    pub bodies: &'a mut dyn Bodies,
}

impl<'a> Run<'a> {
    /// The first result's shape.
    pub fn shape(&self) -> &'a [usize] {
        &self.outputs[0].1
    }

    /// The one result, from its elements.
    pub fn fill(&self, element: impl FnMut(usize) -> Scalar) -> Checked<Vec<Tensor>> {
        Ok(vec![Tensor::from_fn(self.outputs[0].0, self.shape(), element)?])
    }

    /// Refuses a kernel whose work, the product of `counts`, passes the limit.
    pub fn afford(&self, counts: impl IntoIterator<Item = usize>) -> Checked<()> {
        let work = counts.into_iter().fold(1u64, |work, count| work.saturating_mul(count as u64));
        self.site.require(work <= MAX_STEPS, || format!("would take more than {MAX_STEPS} steps. Use smaller sizes"))
    }
}

/// A scalar constant for a recipe.
pub fn number(dtype: DType, value: f64) -> Operand {
    Operand::from(&Tensor::scalar(dtype, Scalar::Float(value)))
}

/// A constant vector of integers for a recipe.
pub fn integers(values: &[i64]) -> Operand {
    Operand::from(&Tensor::int_vector(DType::Int64, values))
}
