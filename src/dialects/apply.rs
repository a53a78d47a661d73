//! From an op's operands to its results. Recipes are spelt out here, and a [`Backend`] says what becomes of each op
//! that is left: it is only typed, it is run, or it is written as primitives.

use std::cell::RefCell;

use super::{InProgram, find, onnx, unknown_op};
use crate::quantized::{self, QUANTIZATION, Quantizations};
use stepfold_base::diagnostic::counted;
use stepfold_ops::fold::Reducer;
use stepfold_ops::primitive::{Builder, ValueId};
use stepfold_ops::{Attr, Attrs, Bodies, Class, Conventions, Expander, Meaning, NoBodies, OpResult, Operand};
use stepfold_ops::{Signature, Site};
use stepfold_tensor::{DType, Tensor, TensorType};

pub trait Backend {
    /// Whether every operand has a value, and every result must get one.
    fn is_running(&self) -> bool;

    /// The results, of these types, of an op that is stepped or lowered.
    fn results(&mut self, op: &Signature, types: &[TensorType], bodies: &mut dyn Bodies) -> OpResult<Vec<Operand>>;
}

/// An op's results by way of `backend`. Its attributes must be canonical.
pub fn expand(backend: &mut dyn Backend, op: Signature, bodies: &mut dyn Bodies) -> OpResult<Vec<Operand>> {
    Expansion(RefCell::new(backend)).results(op, bodies)
}

struct Expansion<'a>(RefCell<&'a mut dyn Backend>);

impl Expander for Expansion<'_> {
    fn apply(
        &self,
        name: &str,
        operands: &[Operand],
        attrs: &Attrs,
        declared: &[Option<TensorType>],
    ) -> OpResult<Vec<Operand>> {
        let op = find(name).ok_or_else(|| unknown_op(name))?;
        op.check_counts(operands.len(), 0)?;
        self.results(op.signature(operands, attrs, declared)?, &mut NoBodies)
    }
}

impl Expansion<'_> {
    fn results(&self, signature: Signature, bodies: &mut dyn Bodies) -> OpResult<Vec<Operand>> {
        let op = signature.op;
        self.expanded(signature, bodies).map_err(|error| onnx::naming(op, error))
    }

    fn expanded(&self, mut signature: Signature, bodies: &mut dyn Bodies) -> OpResult<Vec<Operand>> {
        let is_running = self.0.borrow().is_running();
        let quantizations = signature.attrs.remove(QUANTIZATION).as_ref().map(Quantizations::from_attr);
        let site = Site { signature, is_running, expander: self };
        let mut results = match site.op.meaning {
            Meaning::Constant => vec![constant(&site)?],
            _ if let Some(types) = quantizations.filter(|types| !quantized::acts_on_stored(&site, types)) => {
                quantized::results(&site, types)?
            }
            Meaning::Recipe(recipe) => recipe(&site)?,
            _ => {
                let types = agreed(&site, types(&site)?)?;
                let results = match onnx::empty_results(site.op, &types) {
                    Some(empty) => empty,
                    None => self.0.borrow_mut().results(&site, &types, bodies)?,
                };
                let fits = results.iter().zip(&types).all(|(result, ty)| result.ty.merge(ty).is_some());
                site.require(fits, || "has operands whose shapes do not fit together".to_owned())?;
                results
            }
        };
        let types = agreed(&site, results.iter().map(|result| result.ty.clone()).collect())?;
        results.iter_mut().zip(types).for_each(|(result, ty)| result.ty = ty);
        Ok(results)
    }
}

fn types(site: &Signature) -> OpResult<Vec<TensorType>> {
    let is_ranked = site.operands.iter().all(|x| x.ty.dims.is_some());
    match site.op.meaning {
        Meaning::Stepped => site.op.infer(site.operands, &site.attrs),
        Meaning::Lowered if onnx::owns(site.op) => onnx::types(site),
        Meaning::Lowered if is_ranked || site.op.class == Class::Pointwise => (site.op.types)(site),
        _ => (0..site.declared.len().max(1)).map(|result| site.stated(result).cloned()).collect(),
    }
}

/// All that the inferred and the stated types say together.
fn agreed(site: &Signature, mut types: Vec<TensorType>) -> OpResult<Vec<TensorType>> {
    site.require(site.declared.is_empty() || site.declared.len() == types.len(), || {
        format!("has {}, but the program states {}", counted(types.len(), "result"), site.declared.len())
    })?;
    for (ty, stated) in types.iter_mut().zip(site.declared) {
        if let Some(stated) = stated {
            *ty = ty
                .merge(stated)
                .ok_or_else(|| site.fault(format!("gives ({ty}), but the program states ({stated})")))?;
        }
    }
    Ok(types)
}

/// A scalar value fills the stated shape.
fn constant(site: &Site) -> OpResult<Operand> {
    let value = match site.attrs.get("value") {
        Some(Attr::Tensor(value)) => value,
        Some(_) if site.is_running => {
            return Err(site.fault("has a value that the text leaves out. Print the program with its constants"));
        }
        Some(_) => return Ok(site.stated(0)?.clone().into()),
        None => return Err(site.fault("needs the attribute value")),
    };
    let filled = site.stated(0).ok().and_then(TensorType::shape).filter(|_| value.rank() == 0);
    let ty = filled.as_ref().map_or_else(|| value.ty(), |sizes| TensorType::new(value.dtype(), sizes));
    if !site.is_running && !is_small(&ty) {
        return Ok(ty.into());
    }
    Ok(Operand::from(&filled.map_or_else(|| Ok(value.clone()), |sizes| value.broadcast(&sizes))?))
}

/// Whether inference computes a value of this type. Shapes, axes and paddings are small.
pub fn is_small(ty: &TensorType) -> bool {
    const MOST_ELEMENTS: usize = 64;
    let len = ty.shape().and_then(|sizes| sizes.into_iter().try_fold(1, usize::checked_mul));
    len.is_some_and(|len| len <= MOST_ELEMENTS)
}

/// Computes each result.
pub(super) struct Running(pub Conventions);

impl Backend for Running {
    fn is_running(&self) -> bool {
        true
    }

    fn results(&mut self, op: &Signature, types: &[TensorType], bodies: &mut dyn Bodies) -> OpResult<Vec<Operand>> {
        // One choice serves a whole program, whose integer sums cannot take the accumulator that is meant for its floats.
        let suits = |&chosen: &DType| types.first().is_some_and(|ty| Reducer::can_accumulate(ty.dtype, chosen));
        let conventions = Conventions { accumulator: self.0.accumulator.filter(suits), ..self.0 };
        Ok(op.compute(types, bodies, conventions)?.iter().map(Operand::from).collect())
    }
}

/// Writes each op into a builder that computes what it is given.
pub struct Emitting<'a> {
    pub builder: &'a mut dyn Builder,
    pub conventions: Conventions,
}

impl Backend for Emitting<'_> {
    fn is_running(&self) -> bool {
        true
    }

    fn results(&mut self, op: &Signature, types: &[TensorType], bodies: &mut dyn Bodies) -> OpResult<Vec<Operand>> {
        let ids = op.emit(self.builder, types, bodies, self.conventions)?;
        let result = |id: ValueId| {
            let value: Tensor = self.builder.known(id).ok_or_else(|| op.fault("has no value"))?;
            Ok(Operand { id: Some(id), ..Operand::from(&value) })
        };
        ids.into_iter().map(result).collect()
    }
}
