//! The checks of an op in a program, whose complaints name operands by number and attributes as MLIR does.

use super::{Attr, OpError, OpResult, Signature};
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::MAX_RANK;
use stepfold_tensor::{DType, DTypes, Dim, TensorType, shape};

impl Signature<'_> {
    /// Empty where the rank is unknown.
    pub fn known_dims(&self, operand: usize) -> &[Dim] {
        self.ty(operand).dims.as_deref().unwrap_or_default()
    }

    /// `complaint` goes on from the op's name.
    pub fn fault(&self, complaint: impl AsRef<str>) -> OpError {
        Diagnostic::new(format!("{} {}.", self.op.name, complaint.as_ref())).into()
    }

    pub fn require(&self, holds: bool, complaint: impl FnOnce() -> String) -> OpResult<()> {
        if holds { Ok(()) } else { Err(self.fault(complaint())) }
    }

    pub fn require_dtype(&self, operand: usize, allowed: DTypes) -> OpResult<()> {
        let dtype = self.dtype(operand);
        self.require(allowed.contains(dtype), || format!("needs {allowed} as operand {operand}, but got {dtype}"))
    }

    /// Operand `other` must be a scalar of the dtype of operand `model`.
    pub fn require_scalar_like(&self, other: usize, model: usize, role: &str) -> OpResult<()> {
        let (wanted, got) = (TensorType::new(self.dtype(model), &[]), self.ty(other));
        self.require(wanted.merge(got).is_some(), || format!("needs {role} of type ({wanted}), but got ({got})"))
    }

    /// All that is known of the one type that these operands must have.
    pub fn one_type(&self, mut operands: std::ops::Range<usize>) -> OpResult<TensorType> {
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
    pub fn stated(&self, result: usize) -> OpResult<&TensorType> {
        self.declared.get(result).and_then(Option::as_ref).ok_or_else(|| self.fault("needs its result type stated"))
    }

    /// The stated dtype of a result, or else `usual`.
    pub fn stated_dtype(&self, result: usize, usual: DType) -> DType {
        self.stated(result).map_or(usual, |ty| ty.dtype)
    }

    /// The attribute's integers, which must be distinct axes below `rank`.
    pub fn attr_axes(&self, name: &str, rank: usize) -> OpResult<Vec<usize>> {
        let given = self.attrs.get(name).and_then(Attr::leaves).unwrap_or_default();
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
    pub fn attr_ints(&self, name: &str, count: usize, least: i64) -> OpResult<Vec<i64>> {
        let given = self.attrs.get(name).and_then(Attr::leaves).unwrap_or_default();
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
    pub fn dim(&self, size: i128) -> OpResult<usize> {
        self.require(size >= 0, || format!("would give an axis the negative size {size}"))?;
        usize::try_from(size).map_err(|_| self.fault(format!("would give an axis the size {size}, which is too large")))
    }
}
