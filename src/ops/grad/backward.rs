//! The backward pass of one op, cell by cell: from a cotangent on its first result to each input.

use super::wording::Flow;
use super::{Grad, Gradient, Tape};
use crate::{Args, Axis, Cell, Computation, OpError, OpResult, Operand, Panel, Stage, Step};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{Scalar, Tensor};

const RESULT: usize = 0;
const COTANGENT: usize = 1;
/// In a larger result, the cells that use an input cell are not looked for.
const MOST_SEARCHED: usize = 1 << 16;

/// [`backward_from`] a cotangent of ones.
pub fn backward(args: &Args) -> OpResult<Box<dyn Computation>> {
    backward_from(args, None)
}

/// The inputs stay, the result and its cotangent become stages, and the outputs are the inputs' gradients.
/// An error says why there is no gradient. `cotangent` has the type of the first result.
pub fn backward_from(args: &Args, cotangent: Option<Tensor>) -> OpResult<Box<dyn Computation>> {
    let name = args.op.short_name();
    let refusal = match args.op.grad {
        Gradient::None(reason) => Some(format!("{name} has no gradient, because {reason}.")),
        Gradient::Unsupported => Some(format!("stepfold has no gradient for {name}.")),
        _ if !args.outputs.first().is_some_and(|(dtype, _)| dtype.is_inexact()) => {
            Some("Only a float or complex result has a gradient. Change the dtype.".to_owned())
        }
        _ => None,
    };
    if let Some(message) = refusal {
        return Err(Diagnostic::new(message).into());
    }
    let forward = (args.op.plan)(args.clone())?;
    let results = forward.run()?;
    let cotangent = cotangent.unwrap_or_else(|| results[0].derived(|_| Scalar::Int(1)));
    let gradients = gradients(args, &results, &cotangent)?;
    let has_own_words = cotangent.iter().all(|cell| cell == Scalar::one(cotangent.dtype()));
    Ok(Box::new(Backward { has_own_words, ..Backward::new(forward, results[0].clone(), cotangent, gradients)? }))
}

/// The picture of [`backward_from`], for gradients that were worked out elsewhere. Each comes with its input's position.
pub fn backward_with(
    forward: Box<dyn Computation>,
    cotangent: Tensor,
    gradients: Vec<(usize, Tensor)>,
) -> OpResult<Box<dyn Computation>> {
    let result = forward.run()?.swap_remove(0);
    Ok(Box::new(Backward::new(forward, result, cotangent, gradients)?))
}

/// Each input that has a gradient, with that gradient.
fn gradients(args: &Args, results: &[Tensor], cotangent: &Tensor) -> OpResult<Vec<(usize, Tensor)>> {
    let (tape, given) = (Tape::default(), [&args.inputs, results, std::slice::from_ref(cotangent)].concat());
    let values: Vec<_> = given.iter().enumerate().map(|(number, x)| tape.given(number, Operand::from(x))).collect();
    let (inputs, outputs) = values[..values.len() - 1].split_at(args.inputs.len());
    let mut cotangents = vec![None; outputs.len()];
    cotangents[0] = values.last().copied();
    let (op, attrs) = (args.op, args.attrs.clone());
    let mut application = Grad { op, attrs, inputs: inputs.to_vec(), outputs: outputs.to_vec(), cotangents, wrt: 0 };
    let of_input = |input| Some(tape.run(application.gradient(input)?.slot, &given).map(|gradient| (input, gradient)));
    (0..inputs.len()).filter_map(of_input).collect()
}

struct Backward {
    args: Args,
    forward: Box<dyn Computation>,
    result: Tensor,
    cotangent: Tensor,
    /// Whether the sentences for TensorFlow's ops apply, which speak of a cotangent of ones.
    has_own_words: bool,
    /// For each output, the input whose gradient it is.
    wrt: Vec<usize>,
    gradients: Vec<Tensor>,
}

impl Backward {
    fn new(
        forward: Box<dyn Computation>,
        result: Tensor,
        cotangent: Tensor,
        gradients: Vec<(usize, Tensor)>,
    ) -> OpResult<Backward> {
        let args = forward.args();
        let (wrt, gradients): (Vec<usize>, Vec<Tensor>) = gradients.into_iter().unzip();
        if wrt.is_empty() {
            return Err(OpError::input(0, "Only a float or complex input has a gradient. Change the dtype."));
        }
        let names = wrt
            .iter()
            .enumerate()
            .map(|(at, &input)| (Panel::Output(at), format!("∂{}", args.panel(Panel::Input(input)).0)));
        let outputs = gradients.iter().map(|gradient| (gradient.dtype(), gradient.shape().to_vec())).collect();
        let args = Args { outputs, names: names.collect(), ..args.clone() };
        Ok(Backward { args, forward, result, cotangent, wrt, gradients, has_own_words: false })
    }

    fn steps_before(&self, output: usize) -> u64 {
        self.gradients[..output].iter().map(|gradient| gradient.len() as u64).sum()
    }

    fn is_used_by(&self, source: Cell, result: usize) -> bool {
        self.forward.link(source, Cell::output(0, result)).is_some()
    }

    /// The result cells that an input cell went into, unless there are too many to ask.
    fn users(&self, source: Cell) -> Option<Vec<usize>> {
        let all = (self.result.len() <= MOST_SEARCHED).then(|| 0..self.result.len())?;
        Some(all.filter(|&result| self.is_used_by(source, result)).collect())
    }

    /// The panel of the forward picture that one of this picture is shaped like.
    fn model(&self, panel: Panel) -> Panel {
        match panel {
            Panel::Input(_) => panel,
            Panel::Stage(_) => Panel::Output(0),
            Panel::Output(output) => Panel::Input(self.wrt[output]),
        }
    }

    fn result_name(&self) -> String {
        self.forward.args().panel(Panel::Output(0)).0
    }
}

impl Computation for Backward {
    fn args(&self) -> &Args {
        &self.args
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        Ok(self.gradients.clone())
    }

    fn steps(&self) -> u64 {
        self.steps_before(self.gradients.len())
    }

    fn step(&mut self, at: u64) -> Step {
        let Some(output) = (0..self.gradients.len()).rfind(|&output| self.steps_before(output) < at) else {
            let result = self.result_name();
            if self.cotangent.iter().any(|cell| cell != Scalar::one(self.cotangent.dtype())) {
                return Step::saying(format!(
                    "Each cell of the {result} sends back its incoming gradient, in ∂{result}. What reaches an input \
                     cell is that cell's gradient."
                ));
            }
            return Step::saying(format!(
                "Every cell of the {result} sends back a 1. What reaches an input cell is its gradient: how fast the \
                 {result}'s total grows with that cell."
            ));
        };
        let index = (at - self.steps_before(output) - 1) as usize;
        let (source, target) = (Cell::input(self.wrt[output], index), Cell::output(output, index));
        let (gradient, users) = (self.gradients[output].get(index), self.users(source));
        let senders = users.iter().flatten().map(|&user| Cell::stage(COTANGENT, user));
        let reads = senders.chain([source]).collect();
        let mut step = Step { reads, writes: vec![(target, gradient)], target: Some(target), ..Step::default() };
        let (name, shown) = (self.args.cell_name(target), self.gradients[output].show(index));
        if let Some(users) = users {
            let flow = Flow { forward: &*self.forward, result: &self.result, source, users, gradient };
            if self.has_own_words { flow.tell(&mut step) } else { flow.tell_chain_rule(&mut step, &self.cotangent) }
        }
        step.say(&format!("{name} is {shown}."));
        Step { formula: format!("{name} = {shown}"), ..step }
    }

    fn written_at(&self, cell: Cell) -> u64 {
        let Panel::Output(output) = cell.panel else { return 0 };
        self.steps_before(output) + cell.index as u64 + 1
    }

    fn link(&self, source: Cell, result: Cell) -> Option<u64> {
        let Panel::Output(output) = result.panel else { return None };
        let own = Cell::input(self.wrt[output], result.index);
        let sends = source.panel == Panel::Stage(COTANGENT) && self.is_used_by(own, source.index);
        (sends || source == own).then(|| self.written_at(result))
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        self.forward.axes(self.model(panel))
    }

    fn stages(&self) -> Vec<Stage> {
        let stage = |name| Stage { name, dtype: self.result.dtype(), shape: self.result.shape().to_vec() };
        vec![stage(self.result_name()), stage(format!("∂{}", self.result_name()))]
    }

    fn stage_tensor(&self, stage: usize) -> Option<Tensor> {
        Some(if stage == RESULT { self.result.clone() } else { self.cotangent.clone() })
    }

    fn stage_value(&mut self, stage: usize, index: usize, _: u64) -> Option<Scalar> {
        Some(if stage == RESULT { self.result.get(index) } else { self.cotangent.get(index) })
    }
}
