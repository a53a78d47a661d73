//! From an op's operands to its results: their types always, their values when running or when that is cheap.

use super::def::Elementwise;
use super::hlo::pointwise::each_element;
use super::site::{Run, Site, Steppable};
use super::{Bodies, Checked, DialectOp, Meaning, NoBodies};
use stepfold_base::diagnostic::counted;
use stepfold_ops::{Attr, Attrs, Class, Operand, Typing};
use stepfold_tensor::{Layout, Scalar, Tensor, TensorType, shape};

/// Whether inference computes a value of this type. Shapes, axes and paddings are small.
pub fn is_small(ty: &TensorType) -> bool {
    const MOST_ELEMENTS: usize = 64;
    let len = ty.shape().and_then(|sizes| sizes.into_iter().try_fold(1, usize::checked_mul));
    len.is_some_and(|len| len <= MOST_ELEMENTS)
}

impl DialectOp {
    /// What can be told of the results without running the program.
    pub fn infer(
        &'static self,
        operands: &[Operand],
        attrs: &Attrs,
        declared: &[Option<TensorType>],
    ) -> Checked<Vec<Operand>> {
        Site { op: self, operands, attrs, declared, is_running: false, log: None }.results(&mut NoBodies)
    }

    pub fn run(
        &'static self,
        inputs: &[Tensor],
        attrs: &Attrs,
        declared: &[Option<TensorType>],
        bodies: &mut dyn Bodies,
    ) -> Checked<Vec<Tensor>> {
        let operands: Vec<Operand> = inputs.iter().map(Operand::from).collect();
        let attrs = &self.canonical_attrs(attrs, operands.first().map(|first| &first.ty), declared)?;
        let site = Site { op: self, operands: &operands, attrs, declared, is_running: true, log: None };
        let values = site.results(bodies)?.into_iter().map(|result| result.value);
        values.collect::<Option<_>>().ok_or_else(|| site.fault("has no value"))
    }
}

impl Site<'_> {
    pub fn results(&self, bodies: &mut dyn Bodies) -> Checked<Vec<Operand>> {
        if let Meaning::Recipe(recipe) = self.op.meaning {
            let mut results = recipe(self)?;
            let types = self.agreed(results.iter().map(|result| result.ty.clone()).collect())?;
            results.iter_mut().zip(types).for_each(|(result, ty)| result.ty = ty);
            return Ok(results);
        }
        let types = self.agreed(self.types()?)?;
        let values: Option<Vec<Tensor>> = self.operands.iter().map(|operand| operand.value.clone()).collect();
        let is_cheap =
            || self.op.regions.most == 0 && types.iter().chain(self.operands.iter().map(|x| &x.ty)).all(is_small);
        let computed = match values {
            Some(inputs) if self.is_running => Some(self.compute(&inputs, &types, bodies)?),
            // A fault such as a division by zero is for the run to report.
            Some(inputs) if is_cheap() => self.compute(&inputs, &types, bodies).ok(),
            _ => None,
        };
        match computed {
            Some(tensors) => Ok(tensors.iter().map(Operand::from).collect()),
            None => Ok(self.partly_known(&types).unwrap_or_else(|| types.into_iter().map(Operand::from).collect())),
        }
    }

    fn types(&self) -> Checked<Vec<TensorType>> {
        match self.op.meaning {
            Meaning::Constant => match self.attrs.get("value") {
                Some(Attr::Tensor(value)) if value.rank() > 0 || self.stated(0).is_err() => Ok(vec![value.ty()]),
                Some(Attr::Tensor(value)) if self.stated(0)?.shape().is_none() => Ok(vec![value.ty()]),
                Some(Attr::Tensor(value)) => Ok(vec![self.stated(0)?.with_dtype(value.dtype())]),
                Some(_) => Ok(vec![self.stated(0)?.clone()]),
                None => Err(self.fault("needs the attribute value")),
            },
            Meaning::Def(def) => Ok(def.infer(self.operands, self.attrs)?),
            Meaning::Elementwise(Elementwise { dtypes, result, .. }) => {
                let common = self.common_type(0..self.operands.len())?;
                self.require_dtype(0, dtypes)?;
                Ok(vec![common.with_dtype(result(common.dtype))])
            }
            Meaning::Kernel { types, .. } if self.op.class == Some(Class::Pointwise) => types(self),
            Meaning::Kernel { types, .. } if self.operands.iter().all(|x| x.ty.dims.is_some()) => types(self),
            _ => (0..self.declared.len().max(1)).map(|result| self.stated(result).cloned()).collect(),
        }
    }

    /// All that the inferred and the stated types say together.
    fn agreed(&self, mut types: Vec<TensorType>) -> Checked<Vec<TensorType>> {
        self.require(self.declared.is_empty() || self.declared.len() == types.len(), || {
            format!("has {}, but the program states {}", counted(types.len(), "result"), self.declared.len())
        })?;
        for (ty, stated) in types.iter_mut().zip(self.declared) {
            if let Some(stated) = stated {
                *ty = ty
                    .merge(stated)
                    .ok_or_else(|| self.fault(format!("gives ({ty}), but the program states ({stated})")))?;
            }
        }
        Ok(types)
    }

    fn compute(&self, inputs: &[Tensor], types: &[TensorType], bodies: &mut dyn Bodies) -> Checked<Vec<Tensor>> {
        if let Meaning::Def(op) = self.op.meaning {
            if let Some(log) = self.log {
                log.borrow_mut().push(Steppable { op, inputs: inputs.to_vec(), attrs: self.attrs.clone() });
            }
            let outputs = op.run(inputs, self.attrs)?;
            return self.agreed(outputs.iter().map(Tensor::ty).collect()).map(|_| outputs);
        }
        let mut outputs = Vec::new();
        for ty in types {
            let sizes = ty.shape().ok_or_else(|| self.fault("needs every size of its result stated"))?;
            shape::checked_len(ty.dtype, &sizes)?;
            outputs.push((ty.dtype, sizes));
        }
        let mut run = Run { site: *self, inputs, outputs: &outputs, bodies };
        match self.op.meaning {
            Meaning::Constant => match self.attrs.get("value").and_then(Attr::as_tensor) {
                Some(value) if value.shape() == run.shape() => Ok(vec![value.clone()]),
                Some(value) => Ok(vec![value.view(&Layout::broadcast(&[], run.shape()))?]),
                None => Err(self.fault("has a value that the text leaves out. Print the program with its constants")),
            },
            Meaning::Elementwise(_) => each_element(&mut run),
            Meaning::Kernel { run: kernel, .. } => kernel(&mut run),
            _ => Err(self.fault("has no kernel")),
        }
    }

    /// Integer results of which some elements are known though the operands are not, as when a shape is put together.
    fn partly_known(&self, types: &[TensorType]) -> Option<Vec<Operand>> {
        if self.is_running || !types.iter().all(|ty| ty.dtype.is_integer() && is_small(ty)) {
            return None;
        }
        let def = self.op.op_def()?;
        let sizes =
            || self.ty(0).dims.as_ref().map(|dims| dims.iter().map(|dim| Some((*dim)? as i64)).collect::<Vec<_>>());
        let elements: Vec<Vec<Option<i64>>> = match def.name {
            "Shape" => vec![sizes()?],
            "Rank" => vec![vec![Some(sizes()?.len() as i64)]],
            "Size" => vec![vec![sizes()?.into_iter().try_fold(1, |len: i64, size| len.checked_mul(size?))]],
            _ if def.class == Class::Layout || matches!(def.name, "Identity" | "Cast" | "AddV2") => {
                // These only move or add elements. So an element is known if two stand-ins give it one value.
                let (first, second) = (self.with_stand_in(1)?, self.with_stand_in(2)?);
                let common = |(a, b): (&Tensor, &Tensor)| {
                    let pairs = a.ints().into_iter().zip(b.ints());
                    (a.shape() == b.shape()).then(|| pairs.map(|(a, b)| (a == b).then_some(a)).collect())
                };
                first.iter().zip(&second).map(common).collect::<Option<_>>()?
            }
            _ => return None,
        };
        let known = |(ty, elements): (&TensorType, Vec<Option<i64>>)| {
            let all: Option<Vec<i64>> = elements.iter().copied().collect();
            let value = all.and_then(|all| Tensor::int_vector(ty.dtype, &all).reshape(&ty.shape()?).ok());
            Operand { ty: ty.clone(), partial: value.is_none().then_some(elements), value }
        };
        Some(types.iter().zip(elements).map(known).collect())
    }

    /// The results when `stand_in` takes the place of each unknown element of data.
    fn with_stand_in(&self, stand_in: i64) -> Option<Vec<Tensor>> {
        let def = self.op.op_def()?;
        let input = |(at, operand): (usize, &Operand)| {
            let is_data = def.input_at(at, self.operands.len()).0.typing == Typing::Shared;
            if operand.value.is_some() || !(is_data && operand.ty.dtype.is_integer() && is_small(&operand.ty)) {
                return operand.value.clone();
            }
            let known = |at: usize| *operand.partial.as_ref()?.get(at)?;
            let element = |at| Scalar::Int(known(at).unwrap_or(stand_in).into());
            Tensor::from_fn(operand.ty.dtype, &operand.ty.shape()?, element).ok()
        };
        def.run(&self.operands.iter().enumerate().map(input).collect::<Option<Vec<_>>>()?, self.attrs).ok()
    }
}
