//! What is known of an op's arguments, perhaps before they have values, and the checks that every op needs.

use std::ops::Range;

use super::primitive::ValueId;
use super::{Attr, AttrDef, Attrs, OpDef, OpError, OpResult, Typing};
use stepfold_base::diagnostic::{Diagnostic, counted, listed};
use stepfold_tensor::{DType, Dim, Scalar, Tensor, TensorType};

#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    pub ty: TensorType,
    pub value: Option<Tensor>,
    /// Integer elements of which only some are known, as in the shape of a `?x8` tensor.
    pub partial: Option<Vec<Option<i64>>>,
    /// What the builder that its op is written into calls it.
    pub id: Option<ValueId>,
}

impl From<&Tensor> for Operand {
    fn from(value: &Tensor) -> Self {
        Operand { ty: value.ty(), value: Some(value.clone()), partial: None, id: None }
    }
}

impl From<TensorType> for Operand {
    fn from(ty: TensorType) -> Self {
        Operand { ty, value: None, partial: None, id: None }
    }
}

impl Operand {
    /// A scalar constant.
    pub fn number(dtype: DType, value: f64) -> Operand {
        Operand::from(&Tensor::scalar(dtype, Scalar::Float(value)))
    }

    /// A constant vector of integers.
    pub fn integers(values: &[i64]) -> Operand {
        Operand::from(&Tensor::int_vector(DType::Int64, values))
    }
}

type PerAxis = (Vec<Dim>, Vec<Option<i64>>);

/// Operands of the right number, and every attribute that the op defines, each of its kind. For an op that has a form,
/// the dtypes are right too.
pub struct Signature<'a> {
    pub op: &'static OpDef,
    pub operands: &'a [Operand],
    pub attrs: Attrs,
    /// The result types that a program states. Empty if it does not even tell their number.
    pub declared: &'a [Option<TensorType>],
}

impl<'a> Signature<'a> {
    pub(super) fn checked(op: &'static OpDef, operands: &'a [Operand], given: &Attrs) -> OpResult<Self> {
        check_count(op, operands.len())?;
        let attrs = op.attrs.iter().map(|attr| Ok((attr.name, checked_attr(op, attr, given.get(attr.name))?)));
        let signature = Signature { op, operands, attrs: attrs.collect::<OpResult<_>>()?, declared: &[] };
        signature.check_dtypes()?;
        Ok(signature)
    }

    fn check_dtypes(&self) -> OpResult<()> {
        let mut first_shared = None;
        for position in 0..self.operands.len() {
            let (dtype, typing) = (self.dtype(position), self.op.input_at(position, self.operands.len()).0.typing);
            let (allowed, model) = match typing {
                Typing::Own(allowed, _) => (allowed, position),
                Typing::Shared => (self.op.dtypes, *first_shared.get_or_insert(position)),
            };
            let remedy = if dtype != self.dtype(model) {
                format!("{} is {}. Give both the same dtype", self.symbol(model), self.dtype(model))
            } else if !allowed.contains(dtype) {
                format!("{} needs {allowed} here. Change the dtype", self.op.short_name())
            } else {
                continue;
            };
            return Err(OpError::input(position, format!("{} is {dtype}, but {remedy}.", self.symbol(position))));
        }
        Ok(())
    }

    /// What messages call an input.
    pub fn symbol(&self, input: usize) -> String {
        if self.op.inputs.is_empty() {
            format!("Operand {input}")
        } else {
            self.op.input_symbol(input, self.operands.len())
        }
    }

    pub fn ty(&self, input: usize) -> &TensorType {
        &self.operands[input].ty
    }

    pub fn dtype(&self, input: usize) -> DType {
        self.ty(input).dtype
    }

    pub fn dims(&self, input: usize) -> Option<&[Dim]> {
        self.ty(input).dims.as_deref()
    }

    pub fn value(&self, input: usize) -> Option<&Tensor> {
        self.operands[input].value.as_ref()
    }

    /// An input that must be one integer, if it is known.
    pub fn int(&self, input: usize) -> OpResult<Option<i64>> {
        if self.dims(input).is_some_and(|dims| dims.iter().flatten().any(|&size| size != 1)) {
            return Err(self.misshapen(input, "a single number"));
        }
        Ok(self.partial_ints(input).and_then(|values| *values.first()?))
    }

    /// An input that must be one integer or a vector of them, if all are known.
    pub fn ints(&self, input: usize) -> OpResult<Option<Vec<i64>>> {
        if self.ty(input).rank() > Some(1) {
            return Err(self.misshapen(input, "a number or a flat list of numbers"));
        }
        Ok(self.partial_ints(input).and_then(|values| values.into_iter().collect()))
    }

    /// The elements of an integer input, each as far as it is known, if their number is.
    pub fn partial_ints(&self, input: usize) -> Option<Vec<Option<i64>>> {
        const MOST_UNKNOWN: usize = 256;
        let Operand { ty, value, partial, .. } = &self.operands[input];
        if let Some(value) = value {
            return Some(value.ints().into_iter().map(Some).collect());
        }
        let unknown = || ty.shape()?.into_iter().try_fold(1, usize::checked_mul).filter(|&len| len <= MOST_UNKNOWN);
        partial.clone().or_else(|| Some(vec![None; unknown()?]))
    }

    /// An input that lists sizes, if their number is known.
    pub fn sizes(&self, input: usize) -> OpResult<Option<Vec<Dim>>> {
        self.ints(input)?;
        let Some(written) = self.partial_ints(input) else { return Ok(None) };
        if let Some(size) = written.iter().flatten().find(|&&size| size < 0) {
            let message = format!("{} holds {size}, which cannot be negative. Use 0 or more.", self.symbol(input));
            return Err(OpError::input(input, message));
        }
        Ok(Some(written.into_iter().map(|size| size?.try_into().ok()).collect()))
    }

    /// The first input's sizes beside an input that has one number for each of its axes, if either tells the rank.
    pub fn per_axis(&self, input: usize) -> OpResult<Option<PerAxis>> {
        self.ints(input)?;
        let written = self.partial_ints(input);
        let Some(rank) = self.ty(0).rank().or(written.as_ref().map(Vec::len)) else { return Ok(None) };
        let written = written.unwrap_or(vec![None; rank]);
        if written.len() != rank {
            return Err(self.misshapen(input, &format!("{}, one for each axis of x,", counted(rank, "number"))));
        }
        Ok(Some((self.of_rank(0, rank)?, written)))
    }

    /// The sizes of an input that must have `rank` axes.
    pub fn of_rank(&self, input: usize, rank: usize) -> OpResult<Vec<Dim>> {
        match (self.dims(input), rank) {
            (None, _) => Ok(vec![None; rank]),
            (Some(dims), _) if dims.len() == rank => Ok(dims.to_vec()),
            (_, 0) => Err(self.misshapen(input, "a single number")),
            (_, 1) => Err(self.misshapen(input, "a vector")),
            _ => Err(self.misshapen(input, &format!("{rank} axes"))),
        }
    }

    /// The type of inputs that must all have one shape.
    pub(crate) fn common_type(&self, inputs: Range<usize>) -> OpResult<TensorType> {
        let (first, mut common) = (inputs.start, self.ty(inputs.start).clone());
        for input in inputs {
            let wanted = || format!("the shape of {} ({})", self.symbol(first), common.shape_in_words());
            common = common.merge(self.ty(input)).ok_or_else(|| self.misshapen(input, &wanted()))?;
        }
        Ok(common)
    }

    /// Says that an input has the wrong shape and should be `wanted`.
    pub(crate) fn misshapen(&self, input: usize, wanted: &str) -> OpError {
        let (symbol, ty) = (self.symbol(input), self.ty(input));
        let shape = if ty.rank() > Some(1) { ty.shape_in_words() } else { format!("a {}", ty.shape_in_words()) };
        OpError::input(input, format!("{symbol} is {shape}, but {} needs {wanted} here.", self.op.short_name()))
    }

    /// Counts `axis`, which input `from` holds, from the front of the first input. That has `rank` axes.
    pub fn axis(&self, from: usize, axis: i64, rank: usize) -> OpResult<usize> {
        self.axis_of(0, from, axis, rank)
    }

    /// [`Signature::axis`] for an axis that the attribute `name` holds.
    pub(crate) fn attr_axis(&self, name: &'static str, axis: i64, rank: usize) -> OpResult<usize> {
        self.axis(0, axis, rank).map_err(|error| OpError::attr(name, error.message))
    }

    /// [`Signature::axis`] for an axis of the input `tensor`.
    pub fn axis_of(&self, tensor: usize, from: usize, axis: i64, rank: usize) -> OpResult<usize> {
        let front = if axis < 0 { axis + rank as i64 } else { axis };
        if (0..rank as i64).contains(&front) {
            return Ok(front as usize);
        }
        let reason = match rank {
            0 => "is a scalar, which has no axes".to_owned(),
            1 => "has one axis. Use 0, or -1 to count from the end".to_owned(),
            2 => "has 2 axes. Use 0 or 1, or -1 or -2 to count from the end".to_owned(),
            _ => format!("has {rank} axes. Use 0 to {}, or -1 to -{rank} to count from the end", rank - 1),
        };
        Err(OpError::input(from, format!("There is no axis {axis}: {} {reason}.", self.symbol(tensor))))
    }
}

pub(super) fn check_count(op: &OpDef, given: usize) -> Result<(), Diagnostic> {
    let has_list = op.inputs.iter().any(|input| input.is_list);
    if given == op.inputs.len() || (has_list && given > op.inputs.len()) {
        return Ok(());
    }
    Err(Diagnostic::new(format!(
        "{} takes {}{} ({}), but got {given}.",
        op.short_name(),
        if has_list { "at least " } else { "" },
        counted(op.inputs.len(), "input"),
        listed(op.inputs.iter().map(|input| input.name), "and"),
    )))
}

fn checked_attr(op: &OpDef, def: &AttrDef, given: Option<&Attr>) -> OpResult<Attr> {
    let Some(given) = given else {
        let missing = || format!("{} needs the attribute {}: {}.", op.short_name(), def.name, def.kind.in_words());
        return def.default_value().ok_or_else(|| OpError::attr(def.name, missing()));
    };
    def.kind.admit(given, None).ok_or_else(|| def.refuse(&given.to_string()))
}
