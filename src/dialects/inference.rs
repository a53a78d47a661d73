//! What can be told of an op's results without running the program.

use super::apply::{Backend, is_small};
use super::onnx;
use stepfold_ops::{Bodies, Class, Conventions, NoBodies, OpResult, Operand, Signature, Typing};
use stepfold_tensor::{Scalar, Tensor, TensorType};

/// Gives the types, and the values too where that is cheap.
pub(super) struct Inference;

impl Backend for Inference {
    fn is_running(&self) -> bool {
        false
    }

    fn results(&mut self, site: &Signature, types: &[TensorType], bodies: &mut dyn Bodies) -> OpResult<Vec<Operand>> {
        let is_known = site.op.regions.most == 0 && site.operands.iter().all(|x| x.value.is_some());
        // A fault such as a division by zero is for the run to report.
        if is_known
            && types.iter().chain(site.operands.iter().map(|x| &x.ty)).all(is_small)
            && let Ok(values) = site.compute(types, bodies, Conventions::default())
        {
            return Ok(values.iter().map(Operand::from).collect());
        }
        Ok(partly_known(site, types).unwrap_or_else(|| types.iter().cloned().map(Operand::from).collect()))
    }
}

/// Integer results of which some elements are known though the operands are not, as when a shape is put together.
fn partly_known(site: &Signature, types: &[TensorType]) -> Option<Vec<Operand>> {
    let def = site.op;
    let is_onnx = onnx::owns(def);
    if !(def.is_stepped() || is_onnx) || !types.iter().all(|ty| ty.dtype.is_integer() && is_small(ty)) {
        return None;
    }
    let sizes = || site.ty(0).dims.as_ref().map(|dims| dims.iter().map(|dim| Some((*dim)? as i64)).collect::<Vec<_>>());
    let elements: Vec<Vec<Option<i64>>> = match def.short_name() {
        "Shape" if is_onnx => vec![sizes()?[onnx::listed_axes(site).ok()?].to_vec()],
        "Shape" => vec![sizes()?],
        "Rank" => vec![vec![Some(sizes()?.len() as i64)]],
        "Size" => vec![vec![sizes()?.into_iter().try_fold(1, |len: i64, size| len.checked_mul(size?))]],
        _ if def.class == Class::Layout || matches!(def.short_name(), "Identity" | "Cast" | "AddV2" | "Add") => {
            // These only move or add elements. So an element is known if two stand-ins give it one value.
            let (first, second) = (with_stand_in(site, types, 1)?, with_stand_in(site, types, 2)?);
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
        Operand { ty: ty.clone(), partial: value.is_none().then_some(elements), value, id: None }
    };
    Some(types.iter().zip(elements).map(known).collect())
}

/// The results when `stand_in` takes the place of each unknown element of data.
fn with_stand_in(site: &Signature, types: &[TensorType], stand_in: i64) -> Option<Vec<Tensor>> {
    let def = site.op;
    let input = |(at, operand): (usize, &Operand)| {
        let is_data = match def.is_stepped() {
            true => def.input_at(at, site.operands.len()).0.typing == Typing::Shared,
            false => matches!(def.short_name(), "Concat" | "Add") || (at == 0 && onnx::moves_first_operand(def)),
        };
        if operand.value.is_some() || !(is_data && operand.ty.dtype.is_integer() && is_small(&operand.ty)) {
            return operand.value.clone().filter(|_| def.is_stepped() || is_small(&operand.ty));
        }
        let known = |at: usize| *operand.partial.as_ref()?.get(at)?;
        let element = |at| Scalar::Int(known(at).unwrap_or(stand_in).into());
        Tensor::from_fn(operand.ty.dtype, &operand.ty.shape()?, element).ok()
    };
    let inputs = site.operands.iter().enumerate().map(|operand| Some(Operand::from(&input(operand)?)));
    let operands: Vec<Operand> = inputs.collect::<Option<_>>()?;
    let signature = Signature { operands: &operands, attrs: site.attrs.clone(), ..*site };
    signature.compute(types, &mut NoBodies, Conventions::default()).ok()
}
