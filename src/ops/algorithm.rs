//! An op that is worked out as a whole, as a custom primitive for each of its results.

use std::cell::RefCell;
use std::rc::Rc;

use crate::primitive::{Backward, Custom, Derivative, OperandType, Primitive, Reach, ResultType, Term};
use crate::{Attrs, Conventions, Lowering, OpDef, OpResult};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_STEPS;
use stepfold_tensor::{Scalar, Tensor};

/// Gives all of an op's results.
pub type Kernel = fn(&Call) -> OpResult<Vec<Tensor>>;

/// A kernel's checked arguments.
pub struct Call<'a> {
    pub op: &'static OpDef,
    pub attrs: &'a Attrs,
    pub inputs: &'a [Tensor],
    pub outputs: &'a [ResultType],
    pub conventions: Conventions,
}

impl<'a> Call<'a> {
    /// The first result's shape.
    pub fn shape(&self) -> &'a [usize] {
        &self.outputs[0].1
    }

    /// The one result, from its elements.
    pub fn fill(&self, element: impl FnMut(usize) -> Scalar) -> OpResult<Vec<Tensor>> {
        Ok(vec![Tensor::from_fn(self.outputs[0].0, self.shape(), element)?])
    }
}

impl OpDef {
    /// Refuses work, the product of `counts`, that passes the limit.
    pub fn afford(&self, counts: impl IntoIterator<Item = usize>) -> OpResult<()> {
        if counts.into_iter().fold(1u64, |work, count| work.saturating_mul(count as u64)) <= MAX_STEPS {
            return Ok(());
        }
        Err(Diagnostic::new(format!("{} would take more than {MAX_STEPS} steps. Use smaller sizes.", self.name)).into())
    }
}

pub struct Algorithm {
    pub op: &'static OpDef,
    pub attrs: Attrs,
    pub outputs: Vec<ResultType>,
    /// `None` for results that came from running the op's regions, which last no longer than the run.
    kernel: Option<Kernel>,
    /// For each operand. The last one serves those that follow.
    reaches: Vec<Reach>,
    derivative: Option<Derivative>,
    /// The last operands and their results, where there are several or no kernel.
    latest: RefCell<Option<(Vec<Tensor>, Vec<Tensor>)>>,
}

impl Algorithm {
    /// The op that is being lowered.
    pub fn new(op: &Lowering, kernel: Kernel) -> Algorithm {
        Algorithm::of(op.signature.op, op.signature.attrs.clone(), op.outputs.to_vec(), kernel)
    }

    pub fn of(op: &'static OpDef, attrs: Attrs, outputs: Vec<ResultType>, kernel: Kernel) -> Algorithm {
        let reaches = vec![Reach::Batched(0)];
        Algorithm { op, attrs, outputs, kernel: Some(kernel), reaches, derivative: None, latest: RefCell::new(None) }
    }

    /// Results that are computed already, from these inputs.
    pub fn settled(op: &Lowering, inputs: Vec<Tensor>, results: Vec<Tensor>) -> Algorithm {
        let outputs = results.iter().map(|result| (result.dtype(), result.shape().to_vec())).collect();
        let latest = RefCell::new(Some((inputs, results)));
        Algorithm { outputs, kernel: None, latest, ..Algorithm::new(op, |_| Ok(Vec::new())) }
    }

    pub fn reaching(self, reaches: Vec<Reach>) -> Algorithm {
        Algorithm { reaches, ..self }
    }

    /// The rule is given the op's attributes.
    pub fn derivative(self, derivative: Derivative) -> Algorithm {
        Algorithm { derivative: Some(derivative), ..self }
    }

    /// One of the results. `operands` must not be empty.
    pub fn emit_one<'b>(self, result: usize, operands: &[Term<'b>]) -> Term<'b> {
        operands[0].apply(Primitive::Custom(Rc::new(Part { algorithm: Rc::new(self), result })), &operands[1..])
    }

    /// Each of the results.
    pub fn emit<'b>(self, operands: &[Term<'b>]) -> Vec<Term<'b>> {
        let algorithm = Rc::new(self);
        let part = |result| Primitive::Custom(Rc::new(Part { algorithm: algorithm.clone(), result }));
        (0..algorithm.outputs.len()).map(|result| operands[0].apply(part(result), &operands[1..])).collect()
    }
}

struct Part {
    algorithm: Rc<Algorithm>,
    result: usize,
}

impl Custom for Part {
    fn name(&self) -> &str {
        self.algorithm.op.short_name()
    }

    fn result_type(&self, _: &[OperandType]) -> OpResult<ResultType> {
        Ok(self.algorithm.outputs[self.result].clone())
    }

    fn run(&self, inputs: &[Tensor], conventions: Conventions) -> OpResult<Tensor> {
        let Algorithm { op, attrs, outputs, kernel, latest, .. } = &*self.algorithm;
        if let Some((_, results)) = latest.borrow().as_ref().filter(|(known, _)| known == inputs) {
            return Ok(results[self.result].clone());
        }
        let kernel = kernel.ok_or_else(|| Diagnostic::new(format!("{} cannot run outside its program.", op.name)))?;
        let results = kernel(&Call { op, attrs, inputs, outputs, conventions })?;
        let result = results[self.result].clone();
        *latest.borrow_mut() = (results.len() > 1).then(|| (inputs.to_vec(), results));
        Ok(result)
    }

    fn reach(&self, operand: usize) -> Reach {
        self.algorithm.reaches[operand.min(self.algorithm.reaches.len() - 1)].clone()
    }

    fn gradient<'b>(&self, backward: &Backward<'b>) -> Option<Term<'b>> {
        let Algorithm { op, attrs, derivative, .. } = &*self.algorithm;
        Some(match derivative {
            Some(rule) => rule(&Backward { attrs: attrs.clone(), operands: backward.operands.clone(), ..*backward }),
            None => backward.dy.refuse(format!("stepfold has no gradient for {}.", op.name)),
        })
    }

    fn as_op(&self) -> Option<(&Algorithm, usize)> {
        self.algorithm.kernel.map(|_| (&*self.algorithm, self.result))
    }
}
