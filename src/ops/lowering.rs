//! Writing one use of an op as primitives.

use crate::primitive::{Builder, Eager, Primitive, Reach, ResultType, Term, ValueId, Writer, write};
use crate::{Algorithm, Args, Conventions, OpError, OpResult, Operand, Signature};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, TensorType, shape};

/// The values that are an op's results.
pub type Lowered = OpResult<Vec<ValueId>>;

/// The regions of the op that is being lowered.
pub trait Bodies {
    /// Runs a region on scalars, and leaves what it returns in `results`.
    fn call(&mut self, region: usize, args: &[Scalar], results: &mut Vec<Scalar>) -> OpResult<()>;

    /// What a short region of StableHLO's ops returns, written out in its parameters: `add(#0, #1)`, `GE(#0, #1)`.
    fn formula(&self, region: usize) -> Option<String>;

    /// Writes a region of pointwise ops as primitives on whole tensors, which have one shape. A gradient needs that.
    fn write<'b>(&self, _region: usize, _args: &[Term<'b>]) -> Option<Vec<Term<'b>>> {
        None
    }
}

pub struct NoBodies;

impl Bodies for NoBodies {
    fn call(&mut self, _: usize, _: &[Scalar], _: &mut Vec<Scalar>) -> OpResult<()> {
        Err(stepfold_base::diagnostic::Diagnostic::new("The op needs a region.").into())
    }

    fn formula(&self, _: usize) -> Option<String> {
        None
    }
}

/// An op whose types are checked and whose shapes are all known. Its operands have values when it is run, but not when
/// its gradient is written.
pub struct Lowering<'a, 'b> {
    pub signature: &'a Signature<'a>,
    pub operands: Vec<Term<'b>>,
    /// The operands' shapes.
    pub shapes: &'a [Vec<usize>],
    pub outputs: &'a [ResultType],
    pub bodies: &'a mut dyn Bodies,
    pub conventions: Conventions,
    writer: Writer<'b>,
}

impl<'a, 'b> Lowering<'a, 'b> {
    /// The first result's shape.
    pub fn shape(&self) -> &'a [usize] {
        &self.outputs[0].1
    }

    /// The first result's dtype.
    pub fn dtype(&self) -> DType {
        self.outputs[0].0
    }

    pub fn constant(&self, value: Tensor) -> Term<'b> {
        self.writer.constant(value)
    }

    /// A tensor of this shape in which each cell holds its position along `axis`.
    pub fn positions(&self, dtype: DType, sizes: &[usize], axis: usize) -> OpResult<Term<'b>> {
        let line = [&sizes[axis..=axis], &vec![1; sizes.len() - axis - 1]].concat();
        Ok(self.constant(Tensor::from_fn(dtype, &line, |at| Scalar::Int(at as i128))?.broadcast(sizes)?))
    }

    /// The op is this primitive on all its operands.
    pub fn as_primitive(&self, primitive: Primitive) -> Lowered {
        self.operands[0].apply(primitive, &self.operands[1..]).into_result()
    }

    /// The op is this view of its first operand.
    pub fn as_view(&self, layout: Layout) -> Lowered {
        self.operands[0].apply(Primitive::View(layout), &[]).into_result()
    }

    /// The operands' values.
    pub fn inputs(&self) -> OpResult<Vec<Tensor>> {
        let values: Option<Vec<Tensor>> = self.signature.operands.iter().map(|x| x.value.clone()).collect();
        values.ok_or_else(|| self.foreign_region())
    }

    /// Whether the op is written out for the sake of its gradient, and not run.
    pub fn is_symbolic(&self) -> bool {
        self.signature.operands.iter().any(|x| x.value.is_none())
    }

    /// The first region, applied at each place of tensors that have one shape.
    pub fn region_on(&self, args: &[Term<'b>]) -> OpResult<Vec<Term<'b>>> {
        self.bodies.write(0, args).ok_or_else(|| self.foreign_region())
    }

    fn foreign_region(&self) -> OpError {
        self.signature.fault("has no gradient in stepfold with a region like this one")
    }

    /// The checked arguments of an op that has a form.
    pub(crate) fn args(&self) -> OpResult<Args> {
        self.signature.op.bind(&self.inputs()?, &self.signature.attrs, self.conventions)
    }

    /// An op that has a form, as one algorithm. `reach` is that of every operand.
    pub(crate) fn whole(&self, reach: Reach) -> Algorithm {
        Algorithm::new(self, |call| call.op.prepare(call.inputs, call.attrs, call.conventions)?.run())
            .reaching(vec![reach])
    }

    pub(crate) fn as_a_whole(&self, reach: Reach) -> Lowered {
        results(self.whole(reach).emit(&self.operands))
    }
}

impl Term<'_> {
    /// As an op's only result.
    pub fn into_result(self) -> Lowered {
        Ok(vec![self.id()])
    }
}

/// These as an op's results.
pub fn results<'b>(terms: impl IntoIterator<Item = Term<'b>>) -> Lowered {
    Ok(terms.into_iter().map(Term::id).collect())
}

/// The lowering of an op whose steps are those of one primitive. Any other is one whole.
pub(crate) fn as_planned(op: &mut Lowering) -> Lowered {
    let planned = (op.signature.op.plan)(op.args()?)?;
    let Some(computed) = planned.args().primitive.as_ref().filter(|_| op.outputs.len() == 1) else {
        return op.as_a_whole(Reach::Batched(0));
    };
    let operand = |(input, x): &(Option<usize>, Tensor)| match *input {
        Some(input) => op.operands[input].reshape(x.shape()),
        None => op.constant(x.clone()),
    };
    let operands: Vec<Term> = computed.operands.iter().map(operand).collect();
    operands[0].apply(computed.primitive.clone(), &operands[1..]).cast(op.dtype()).reshape(op.shape()).into_result()
}

impl Signature<'_> {
    fn static_shape(&self, ty: &TensorType, role: &str) -> OpResult<Vec<usize>> {
        let sizes = ty.shape().ok_or_else(|| self.fault(format!("needs every size of its {role} stated")))?;
        shape::checked_len(ty.dtype, &sizes)?;
        Ok(sizes)
    }

    /// Writes the op into `builder`, which gives any operand that it has not numbered as a constant.
    /// `types` are those of the results.
    pub fn emit(
        &self,
        builder: &mut dyn Builder,
        types: &[TensorType],
        bodies: &mut dyn Bodies,
        conventions: Conventions,
    ) -> Lowered {
        let output = |ty: &TensorType| Ok((ty.dtype, self.static_shape(ty, "result")?));
        let outputs: Vec<ResultType> = types.iter().map(output).collect::<OpResult<_>>()?;
        let shapes: Vec<Vec<usize>> =
            self.operands.iter().map(|x| self.static_shape(&x.ty, "operands")).collect::<OpResult<_>>()?;
        let ids = self.operands.iter().map(|x| x.id.or_else(|| Some(builder.constant(x.value.clone()?))));
        let ids: Vec<ValueId> = ids.collect::<Option<_>>().ok_or_else(|| self.fault("has an operand with no value"))?;
        write(builder, |writer| {
            let operands = ids.iter().map(|&id| writer.term(id)).collect();
            let (shapes, outputs) = (&shapes, &outputs);
            (self.op.lower)(&mut Lowering { signature: self, operands, shapes, outputs, bodies, conventions, writer })
        })?
    }

    /// The results' values, from operands that all have one.
    pub fn compute(
        &self,
        types: &[TensorType],
        bodies: &mut dyn Bodies,
        conventions: Conventions,
    ) -> OpResult<Vec<Tensor>> {
        let values = self.operands.iter().map(|x| x.value.clone()).collect::<Option<Vec<Tensor>>>();
        let values = values.ok_or_else(|| self.fault("has an operand with no value"))?;
        if self.op.is_stepped() {
            return self.op.prepare(&values, &self.attrs, conventions)?.run();
        }
        let numbered = |(at, x): (usize, &Operand)| Operand { id: Some(ValueId(at)), ..x.clone() };
        let operands: Vec<Operand> = self.operands.iter().enumerate().map(numbered).collect();
        let mut eager = Eager { values, conventions };
        let signature = Signature { operands: &operands, attrs: self.attrs.clone(), ..*self };
        let results = signature.emit(&mut eager, types, bodies, conventions)?;
        Ok(results.into_iter().map(|result| eager.values[result.0].clone()).collect())
    }
}
