//! Reading a node's inputs and attributes, of which some may not be known before the run.

use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::MAX_RESULTS;
use stepfold_ops::{Attr, OpError, OpResult, Signature, broadcast_dims};
use stepfold_tensor::{DTypes, Dim, Scalar, Tensor, TensorType};

/// Why there is no answer.
pub enum Stop {
    /// It hangs on a rank, a size or a value that only the run will tell.
    Unknown,
    Refused(OpError),
}

pub type Known<T> = Result<T, Stop>;

impl From<OpError> for Stop {
    fn from(error: OpError) -> Stop {
        Stop::Refused(error)
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Stop {
        Stop::Refused(error.into())
    }
}

impl From<Stop> for OpError {
    fn from(stop: Stop) -> OpError {
        match stop {
            Stop::Refused(error) => error,
            Stop::Unknown => Diagnostic::new("The op needs constants for its sizes, axes and other settings.").into(),
        }
    }
}

pub fn known<T>(value: Option<T>) -> Known<T> {
    value.ok_or(Stop::Unknown)
}

/// `None` for what cannot be told yet.
pub fn if_known<T>(answer: Known<T>) -> OpResult<Option<T>> {
    match answer {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Unknown) => Ok(None),
        Err(Stop::Refused(error)) => Err(error),
    }
}

/// An *input* is counted as ONNX's specification counts it, and an *operand* among those that are given. The two agree
/// up to the first optional input.
pub trait Arguments {
    fn site(&self) -> &Signature<'_>;

    /// The operand that an input is, unless it is left out.
    fn operand_of(&self, input: usize) -> Option<usize> {
        let omitted = self.site().attrs.ints("omitted");
        let operand = input.checked_sub(omitted.iter().filter(|&&position| position < input as i64).count())?;
        (operand < self.site().operands.len() && !omitted.contains(&(input as i64))).then_some(operand)
    }

    fn required(&self, input: usize, name: &str) -> OpResult<usize> {
        self.operand_of(input).ok_or_else(|| self.site().fault(format!("needs its input {name}")))
    }

    fn opset(&self) -> i64 {
        self.site().attrs.get("opset").and_then(Attr::as_int).unwrap_or(i64::MAX)
    }

    /// How many of its results the node asks for.
    fn result_count(&self, least: usize, most: usize) -> usize {
        self.site().declared.len().clamp(least, most)
    }

    /// As many of `types` as the node asks for.
    fn asked_for(&self, least: usize, mut types: Vec<TensorType>) -> OpResult<Vec<TensorType>> {
        types.truncate(self.result_count(least, types.len()));
        Ok(types)
    }

    fn is_set(&self, flag: &str) -> bool {
        self.site().attrs.int(flag) != 0
    }

    fn float(&self, name: &str) -> f64 {
        self.site().attrs.get(name).and_then(Attr::as_float).unwrap_or(0.0)
    }

    /// An attribute that may be absent, read by `read`. `wanted` names its kind.
    fn optional<T>(&self, name: &str, wanted: &str, read: impl Fn(&Attr) -> Option<T>) -> OpResult<Option<T>> {
        let site = self.site();
        let read = |given| read(given).ok_or_else(|| site.fault(format!("needs {wanted} in {name}, but has {given}")));
        site.attrs.get(name).map(read).transpose()
    }

    fn optional_int(&self, name: &str) -> OpResult<Option<i64>> {
        self.optional(name, "a whole number", Attr::as_int)
    }

    fn optional_float(&self, name: &str) -> OpResult<Option<f64>> {
        self.optional(name, "a number", Attr::as_float)
    }

    fn floats(&self, name: &str) -> OpResult<Vec<f64>> {
        let read =
            |attr: &Attr| if let Attr::List(items) = attr { items.iter().map(Attr::as_float).collect() } else { None };
        Ok(self.optional(name, "a list of numbers", read)?.unwrap_or_default())
    }

    /// An attribute that counts something, and must be at least 1.
    fn count(&self, name: &str) -> OpResult<usize> {
        let site = self.site();
        site.require(site.attrs.get(name).is_some(), || format!("needs the attribute {name}"))?;
        site.dim(site.attr_ints(name, 1, 1)?[0].into())
    }

    /// Refuses an integer attribute that is none of `allowed`.
    fn one_of(&self, name: &str, allowed: &[i64]) -> OpResult<i64> {
        let given = self.site().attrs.int(name);
        self.site().require(allowed.contains(&given), || format!("cannot run in stepfold with {name} = {given}"))?;
        Ok(given)
    }

    fn ranked(&self, operand: usize) -> Known<&[Dim]> {
        known(self.site().dims(operand))
    }

    fn at_least_rank(&self, operand: usize, least: usize) -> Known<&[Dim]> {
        let dims = self.ranked(operand)?;
        self.site().require(dims.len() >= least, || {
            format!("needs operand {operand} to have rank {least} or more, but it has rank {}", dims.len())
        })?;
        Ok(dims)
    }

    fn with_rank<const RANK: usize>(&self, operand: usize) -> OpResult<[Dim; RANK]> {
        let dims = self.site().of_rank(operand, RANK)?;
        Ok(std::array::from_fn(|axis| dims[axis]))
    }

    /// An operand that holds settings, and so is short.
    fn settings(&self, operand: usize) -> Known<&Tensor> {
        let value = known(self.site().value(operand))?;
        self.site().require(value.len() <= MAX_RESULTS, || format!("has too many numbers in operand {operand}"))?;
        Ok(value)
    }

    /// The elements of a short integer operand, each as far as it is known.
    fn partly_known_ints(&self, operand: usize) -> Known<Vec<Option<i64>>> {
        self.site().require_dtype(operand, DTypes::INTEGER)?;
        if_known(self.settings(operand))?;
        known(self.site().partial_ints(operand))
    }

    fn known_ints(&self, operand: usize) -> Known<Vec<i64>> {
        known(self.partly_known_ints(operand)?.into_iter().collect())
    }

    /// Refuses an operand that has more or less than one element.
    fn require_single(&self, operand: usize) -> OpResult<()> {
        let site = self.site();
        site.require(site.known_dims(operand).iter().flatten().all(|&size| size == 1), || {
            format!("needs a single number as operand {operand}, but got ({})", site.ty(operand))
        })
    }

    fn known_scalar(&self, operand: usize) -> Known<Scalar> {
        self.require_single(operand)?;
        Ok(self.settings(operand)?.get(0))
    }

    fn known_size(&self, operand: usize) -> Known<usize> {
        Ok(self.site().dim(self.known_scalar(operand)?.as_int())?)
    }

    /// The sizes that an operand lists, each as far as it is known.
    fn listed_sizes(&self, operand: usize) -> Known<Vec<Dim>> {
        let size = |size: Option<i64>| size.map(|size| self.site().dim(size.into())).transpose();
        Ok(self.partly_known_ints(operand)?.into_iter().map(size).collect::<OpResult<_>>()?)
    }

    /// Integers that older opsets have in an attribute and newer ones in an input. Empty if neither is given.
    fn attr_or_input(&self, name: &str, input: usize) -> Known<Vec<i64>> {
        let site = self.site();
        let listed = site.attrs.ints(name);
        let Some(operand) = self.operand_of(input) else { return Ok(listed) };
        site.require(listed.is_empty(), || format!("has {name} both as an attribute and as an input"))?;
        self.known_ints(operand)
    }

    /// Counts an axis from the front.
    fn axis_among(&self, axis: i64, rank: usize) -> OpResult<usize> {
        let front = if axis < 0 { axis + rank as i64 } else { axis };
        self.site().require((0..rank as i64).contains(&front), || format!("has no axis {axis} at rank {rank}"))?;
        Ok(front as usize)
    }

    /// The attribute `axis`, as an axis of the first operand.
    fn own_axis(&self) -> Known<usize> {
        Ok(self.axis_among(self.site().attrs.int("axis"), self.ranked(0)?.len())?)
    }

    fn distinct_axes(&self, axes: &[i64], rank: usize) -> OpResult<Vec<usize>> {
        let mut found = Vec::new();
        for &axis in axes {
            let axis = self.axis_among(axis, rank)?;
            self.site().require(!found.contains(&axis), || format!("names axis {axis} twice"))?;
            found.push(axis);
        }
        Ok(found)
    }

    /// [`Arguments::distinct_axes`], where none stands for all.
    fn axes_or_all(&self, axes: &[i64], rank: usize) -> OpResult<Vec<usize>> {
        if axes.is_empty() { Ok((0..rank).collect()) } else { self.distinct_axes(axes, rank) }
    }

    /// An attribute with `count` integers, none below `usual`, which stands for each if there are none.
    fn per_axis_or(&self, name: &str, count: usize, usual: i64) -> OpResult<Vec<i64>> {
        let site = self.site();
        if site.attrs.ints(name).is_empty() { Ok(vec![usual; count]) } else { site.attr_ints(name, count, usual) }
    }

    /// The inputs, as far as they are given, must share a dtype that is among `allowed`.
    fn require_alike(&self, inputs: impl IntoIterator<Item = usize>, allowed: DTypes) -> OpResult<()> {
        let site = self.site();
        let mut first = None;
        for operand in inputs.into_iter().filter_map(|input| self.operand_of(input)) {
            site.require_dtype(operand, allowed)?;
            let own = site.dtype(operand);
            let model = *first.get_or_insert(own);
            site.require(own == model, || format!("needs operands of one dtype, but got {model} and {own}. Cast one"))?;
        }
        Ok(())
    }

    fn broadcast(&self, a: &[Dim], b: &[Dim]) -> OpResult<Vec<Dim>> {
        broadcast_dims(a, b)
            .map_err(|(a, b)| self.site().fault(format!("has operands that do not broadcast: size {a} meets size {b}")))
    }

    /// An input, if it is given, must broadcast to `dims` and leave them as they are.
    fn require_spreads(&self, input: usize, dims: &[Dim]) -> OpResult<()> {
        let Some(operand) = self.operand_of(input) else { return Ok(()) };
        let own = self.site().known_dims(operand);
        let fits = |(own, size): (&Dim, &Dim)| own.zip(*size).is_none_or(|(own, size)| own == 1 || own == size);
        let spreads = own.len() <= dims.len() && own.iter().rev().zip(dims.iter().rev()).all(fits);
        self.site().require(spreads, || self.misfit(operand, "broadcast to", dims))
    }

    /// An input, if it is given, must have these sizes.
    fn require_dims(&self, input: usize, dims: &[Dim]) -> OpResult<()> {
        let Some(operand) = self.operand_of(input) else { return Ok(()) };
        let own = self.site().ty(operand);
        let fits = own.merge(&TensorType::ranked(own.dtype, dims.to_vec())).is_some();
        self.site().require(fits, || self.misfit(operand, "be", dims))
    }

    fn misfit(&self, operand: usize, verb: &str, dims: &[Dim]) -> String {
        let own = self.site().ty(operand);
        format!(
            "needs operand {operand} to {verb} ({}), but it is ({own})",
            TensorType::ranked(own.dtype, dims.to_vec())
        )
    }

    fn require_len(&self, name: &str, given: usize, wanted: usize) -> OpResult<()> {
        self.site()
            .require(given == wanted, || format!("needs {} in {name}, but has {given}", counted(wanted, "number")))
    }

    fn product(&self, dims: &[Dim]) -> OpResult<Dim> {
        if dims.contains(&Some(0)) {
            return Ok(Some(0));
        }
        let product = dims.iter().try_fold(1i128, |product, &size| Some(product.saturating_mul(size? as i128)));
        product.map(|product| self.site().dim(product)).transpose()
    }

    /// The size of each of `parts` equal parts. `what` names the whole.
    fn share(&self, whole: Dim, parts: usize, what: &str) -> OpResult<Dim> {
        let Some(whole) = whole else { return Ok(None) };
        self.site().require(parts > 0 && whole % parts == 0, || {
            format!("cannot split {what}, of size {whole}, into {parts} equal parts")
        })?;
        Ok(Some(whole / parts))
    }

    fn sum(&self, a: Dim, b: Dim) -> OpResult<Dim> {
        a.zip(b).map(|(a, b)| self.site().dim(a as i128 + b as i128)).transpose()
    }
}

impl Arguments for Signature<'_> {
    fn site(&self) -> &Signature<'_> {
        self
    }
}
