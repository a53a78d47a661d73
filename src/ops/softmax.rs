//! Softmax and its relatives, shown as the stages that keep the exponentials from overflowing.

use super::cellwise::{Cells, Cellwise};
use super::fold::operand;
use super::pipeline::{Phase, Pipeline};
use super::primitive::{Bounds, Indexing, Primitive, Reach, ReduceKind, Term, functions};
use super::{
    Args, Attr, Attrs, Cell, Class, Computation, Conventions, Event, Example, Family, Grad, Gradient, Input, Lowered,
    Lowering, OpDef, OpError, OpResult, Panel, Signature, Stage, Step, Switch, Value, math, results,
};
use crate::Settle;
use crate::math::routines;
use crate::primitive::functions::{EXP as EXPONENTIAL, SUB};
use stepfold_tensor::DType::{Float32, Int32};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, TensorType};

const LOGITS: Input = Input::tensor("logits", "Scores, with the classes along the last axis.");
const FEATURES: Input = Input { name: "features", help: "Scores: a row for each example.", ..LOGITS };
const SCORES: &str = "[[1, 2, 3],\n [101, 103, 102]]";

pub static OPS: &[OpDef] = &[
    SOFTMAX,
    OpDef {
        name: "LogSoftmax",
        doc: "Gives the logarithm of Softmax, without losing the probabilities that would round to zero.",
        example: Example::new(Float32, &["[[1, 2, 3],\n [0, 200, 100]]"]),
        plan: |args| plan(args, Ending::Logarithm),
        lower: |op| lower(op, Ending::Logarithm),
        grad: Gradient::Rule(|g| g.dy() - row_sums(g.dy()) * g.result().then("Exp")),
        ..SOFTMAX
    },
    OpDef {
        name: "SparseSoftmaxCrossEntropyWithLogits",
        doc: "Gives each row's loss, minus the log of the probability of its label, and that loss's gradient.",
        inputs: &[FEATURES, Input { is_drawn: true, ..Input::parameter("labels", "Labels", "Each row's class.") }],
        example: Example::new(Float32, &[SCORES, "[2, 0]"]),
        types: |signature| loss_types(signature, 1),
        plan: |args| check_labels(&args).and_then(|()| plan(args, Ending::SparseLoss)),
        lower: |op| check_labels(&op.args()?).and_then(|()| lower(op, Ending::SparseLoss)),
        ..LOSS
    },
    OpDef {
        name: "SoftmaxCrossEntropyWithLogits",
        doc: "Gives each row's loss against a whole distribution of labels, and that loss's gradient.",
        inputs: &[FEATURES, Input::data("labels", "Labels", "Each class's true probability.")],
        example: Example::new(Float32, &[SCORES, "[[0, 0, 1],\n [0.5, 0.5, 0]]"]),
        types: |signature| loss_types(signature, 2),
        plan: |args| plan(args, Ending::DenseLoss),
        lower: |op| lower(op, Ending::DenseLoss),
        ..LOSS
    },
];

const SOFTMAX: OpDef = OpDef {
    name: "Softmax",
    family: Family::Softmax,
    saturates: true,
    class: Class::PointwiseReduction,
    doc: "Turns each row of scores into probabilities that add up to 1.",
    dtypes: DTypes::FLOAT,
    inputs: &[LOGITS],
    switches: &[Switch::Order, Switch::Accumulator, Switch::FlushToZero],
    example: Example::new(Float32, &[SCORES]),
    types: |signature| match signature.dims(0) {
        Some([]) => Err(signature.misshapen(0, "at least one axis")),
        _ => Ok(vec![signature.ty(0).clone()]),
    },
    plan: |args| plan(args, Ending::Probability),
    lower: |op| lower(op, Ending::Probability),
    grad: Gradient::Rule(|g| through_softmax(g.dy(), g.result())),
    ..OpDef::BASE
};

const LOSS: OpDef = OpDef { outputs: &["loss", "backprop"], grad: Gradient::Rule(loss_gradient), ..SOFTMAX };

fn row_sums(x: Value) -> Value {
    x.with("Sum", &[x.int(-1)], Attrs::new().with("keep_dims", Attr::Bool(true)))
}

fn through_softmax<'t>(dy: Value<'t>, probabilities: Value<'t>) -> Value<'t> {
    (dy - row_sums(dy * probabilities)) * probabilities
}

fn loss_gradient<'t>(g: &Grad<'t>) -> Value<'t> {
    let per_row = g.dy().op("ExpandDims", &[g.x().int(-1)]);
    match (g.wrt, g.cotangents[1]) {
        (0, None) => per_row * g.outputs[1],
        (0, Some(second)) => per_row * g.outputs[1] + through_softmax(second, g.x().then("Softmax")),
        _ => per_row * -g.x().then("LogSoftmax"),
    }
}

fn loss_types(signature: &Signature, label_rank: usize) -> OpResult<Vec<TensorType>> {
    let (mut dims, labels) = (signature.of_rank(0, 2)?, signature.of_rank(1, label_rank)?);
    for (dim, label) in dims.iter_mut().zip(labels) {
        if dim.zip(label).is_some_and(|(dim, label)| dim != label) {
            let each = if label_rank == 1 { "row" } else { "cell" };
            return Err(signature
                .misshapen(1, &format!("one label for each {each} of x ({})", signature.ty(0).shape_in_words())));
        }
        *dim = dim.or(label);
    }
    Ok([vec![dims[0]], dims].map(|dims| TensorType::ranked(signature.dtype(0), dims)).to_vec())
}

fn check_labels(args: &Args) -> OpResult<()> {
    let (labels, classes) = (&args.inputs[1], args.inputs[0].shape()[1]);
    let Some(at) = labels.iter().position(|label| !(0..classes as i128).contains(&label.as_int())) else {
        return Ok(());
    };
    let remedy = classes.checked_sub(1).map_or("Give x a column".to_owned(), |last| format!("Use 0 to {last}"));
    Err(OpError::input(1, format!("labels[{at}] is {}, but x has {classes} classes. {remedy}.", labels.show(at))))
}

/// The stages that a softmax and its logarithm share, as primitives.
#[derive(Clone, Copy)]
pub struct Exponentials<'b> {
    shifted: Term<'b>,
    powers: Term<'b>,
    sum: Term<'b>,
}

impl<'b> Exponentials<'b> {
    pub fn of(x: Term<'b>, axes: &[usize]) -> Self {
        let greatest =
            x.reduce(ReduceKind::Max, axes, true).stage("maximum", "Finds the greatest cell along the axis.");
        let shifted = (x - greatest)
            .stage("shifted", "Subtracts the maximum. That changes no weight, and keeps exp from overflowing.");
        let powers = shifted.then(&EXPONENTIAL).stage("exp", "Raises e to each cell, which makes it positive.");
        let sum = powers.reduce(ReduceKind::Sum, axes, true).stage("sum", "Adds up the powers along the axis.");
        Exponentials { shifted, powers, sum }
    }

    pub fn probabilities(self) -> Term<'b> {
        (self.powers / self.sum).stage("weights", "Divides each power by the sum, so that they add up to 1.")
    }

    pub fn logarithms(self) -> Term<'b> {
        (self.shifted - self.sum.then(&functions::LOG))
            .stage("log weights", "Subtracts the logarithm of the sum from each shifted cell.")
    }
}

fn lower(op: &mut Lowering, ending: Ending) -> Lowered {
    let (x, sizes) = (op.operands[0], &op.shapes[0]);
    let stages = Exponentials::of(x, &[sizes.len() - 1]);
    let Exponentials { shifted, powers: exponentials, sum } = stages;
    match ending {
        Ending::Probability => stages.probabilities().into_result(),
        Ending::Logarithm => stages.logarithms().into_result(),
        Ending::SparseLoss => {
            let labels = op.operands[1].cast(DType::Int64).reshape(&[sizes[0], 1]);
            let pick = Primitive::gather(Indexing::along_axis(sizes, 1, &[sizes[0], 1], Bounds::Refuse));
            let loss = 0.0 - (shifted.apply(pick, &[labels]) - sum.then(&functions::LOG));
            let truth = labels.map(&functions::EQUAL, &[op.positions(DType::Int64, &sizes[1..], 0)?]).cast(op.dtype());
            results([loss.reshape(op.shape()), exponentials / sum - truth])
        }
        // Its weighted sum is rounded only once, which no contraction is.
        Ending::DenseLoss => {
            results([op.whole(Reach::Batched(1)).emit_one(0, &op.operands), exponentials / sum - op.operands[1]])
        }
    }
}

const MAX: Panel = Panel::Stage(0);
const SHIFTED: Panel = Panel::Stage(1);
const EXP: Panel = Panel::Stage(2);
const SUM: Panel = Panel::Stage(3);

fn plan(args: Args, ending: Ending) -> OpResult<Box<dyn Computation>> {
    let x = args.inputs[0].clone();
    let (dtype, classes) = (x.dtype(), x.shape()[x.rank() - 1]);
    let per_row = [&x.shape()[..x.rank() - 1], &[1]].concat();
    let stage = |name: &str, sizes: &[usize]| Stage { name: name.to_owned(), dtype, shape: sizes.to_vec() };
    let stages =
        vec![stage("max", &per_row), stage("shifted", x.shape()), stage("exp", x.shape()), stage("sum", &per_row)];
    let along_rows = |name, from, to, opening| Phase {
        parameters: vec![Tensor::scalar(Int32, Scalar::Int(-1))],
        attrs: Attrs::new().with("keep_dims", Attr::Bool(true)),
        ..Phase::of_op(name, &[from], to, opening)
    };
    let labels = (args.inputs.len() > 1).then_some(Panel::Input(1));
    let phases = vec![
        along_rows("Max", Panel::Input(0), MAX, "First comes each row's maximum."),
        Phase::of_op("Sub", &[Panel::Input(0), MAX], SHIFTED, "Now it is subtracted, which changes no probability."),
        Phase {
            remark: Box::new(move |step| note_unshifted(step, &x)),
            ..Phase::of_op("Exp", &[SHIFTED], EXP, "Nothing is above 0 now, so no exponential can pass 1.")
        },
        along_rows("Sum", EXP, SUM, "Each row's exponentials are added up."),
        Phase::custom(
            [SHIFTED, EXP, SUM].into_iter().chain(labels).collect(),
            (0..args.outputs.len()).map(Panel::Output).collect(),
            ending.opening(),
            move |args| Cellwise::plan(args, Box::new(Finish { ending, classes })),
        ),
    ];
    let introduction =
        format!("{} works on each row in stages: max, subtract, exp, sum and {}.", args.op.short_name(), ending.name());
    let row_of = move |_, cell: Cell| {
        Cell::stage(0, if ending.is_loss(cell) { cell.index } else { cell.index / classes.max(1) })
    };
    let known = (ending == Ending::Probability).then(|| quickly(&args, &per_row)).flatten().unwrap_or_default();
    Ok(Box::new(Pipeline::new(args, introduction, stages, phases, Box::new(row_of)).knowing(known)))
}

/// A longer row's exponentials are stored, since a jump into its sum would otherwise work them out one by one.
const LONGEST_DERIVED_ROW: usize = 1 << 18;

/// Every panel of a Softmax. The two stages as large as x are mostly worked out only where they are looked at.
fn quickly(args: &Args, per_row: &[usize]) -> Option<Vec<(Panel, Tensor)>> {
    let x = &args.inputs[0];
    let kernels = args.typed_kernels().filter(|_| args.conventions == Conventions::default())?;
    let [max, sum, probabilities] = (kernels.softmax)(x, per_row)?;
    let (scores, maxima, classes, dtype) = (x.clone(), max.clone(), x.len() / max.len(), x.dtype());
    let shifted = x.derived(move |at| math::sub(scores.get(at), maxima.get(at / classes)));
    let exponents = shifted.clone();
    let exp = if classes > LONGEST_DERIVED_ROW {
        let differences =
            crate::fast::run(&Primitive::map(&SUB), &[x.clone(), max.clone()], &args.outputs[0], args.conventions)?;
        crate::fast::run(&Primitive::map(&EXPONENTIAL), &[differences], &args.outputs[0], args.conventions)?
    } else {
        x.derived(move |at| routines::exp(exponents.get(at), dtype))
    };
    Some(vec![(MAX, max), (SHIFTED, shifted), (EXP, exp), (SUM, sum), (Panel::Output(0), probabilities)])
}

/// Says what the exponential would have been without the first two stages.
fn note_unshifted(step: &mut Step, x: &Tensor) {
    let Some(&(Cell { index, .. }, shifted)) = step.writes.first().filter(|(cell, _)| x.get(cell.index).is_finite())
    else {
        return;
    };
    let (plain, score, dtype) = (math::exp(x.get(index)).to(x.dtype()), x.show(index), x.dtype());
    if !plain.is_finite() {
        let sentence = format!("Without the subtraction, exp({score}) would overflow {dtype}, and inf / inf is NaN.");
        step.note(Event::SpecialCase, &sentence);
    } else if !plain.as_bool() && shifted.as_bool() {
        step.note(Event::Rounded, &format!("Without the subtraction, exp({score}) would round to 0 in {dtype}."));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Probability,
    Logarithm,
    SparseLoss,
    DenseLoss,
}

impl Ending {
    fn name(self) -> &'static str {
        match self {
            Ending::Probability => "divide",
            Ending::Logarithm => "subtract its logarithm",
            _ => "compare with the labels",
        }
    }

    fn opening(self) -> &'static str {
        match self {
            Ending::Probability => "Dividing by the sum makes each row add up to 1.",
            Ending::Logarithm => "The logarithm of exp / sum is shifted − log(sum), which needs no division.",
            _ => "A class's log-probability is shifted − log(sum).",
        }
    }

    fn is_loss(self, cell: Cell) -> bool {
        matches!(self, Ending::SparseLoss | Ending::DenseLoss) && cell.panel == Panel::Output(0)
    }
}

/// The last stage. Its inputs are shifted, exp, sum and any labels.
struct Finish {
    ending: Ending,
    classes: usize,
}

impl Finish {
    fn log_probability(&self, args: &Args, index: usize) -> Scalar {
        let log_sum =
            routines::log(args.inputs[2].get(index / self.classes), args.output_dtype()).to(args.output_dtype());
        math::sub(args.inputs[0].get(index), log_sum).to(args.output_dtype())
    }

    fn probability(&self, args: &Args, index: usize) -> Scalar {
        math::div(args.inputs[1].get(index), args.inputs[2].get(index / self.classes)).to(args.output_dtype())
    }

    /// The cell of a row that its sparse label names.
    fn labelled(&self, args: &Args, row: usize) -> usize {
        row * self.classes + args.inputs[3].get(row).as_int() as usize
    }

    /// The true probability of the class at a cell.
    fn truth(&self, args: &Args, index: usize) -> Scalar {
        match self.ending {
            Ending::SparseLoss => Scalar::Int((self.labelled(args, index / self.classes) == index).into()),
            _ => args.inputs[3].get(index),
        }
    }

    fn row(&self, row: usize) -> std::ops::Range<usize> {
        row * self.classes..(row + 1) * self.classes
    }
}

impl Cells for Finish {
    fn value(&self, args: &Args, output: usize, index: usize) -> Scalar {
        let weighed = |cell| math::mul(self.truth(args, cell), self.log_probability(args, cell));
        let value = match (self.ending, output) {
            (Ending::Probability, _) => self.probability(args, index),
            (Ending::Logarithm, _) => self.log_probability(args, index),
            (Ending::SparseLoss, 0) => math::sub(Scalar::Int(0), weighed(self.labelled(args, index))),
            (Ending::DenseLoss, 0) => self.row(index).map(weighed).fold(Scalar::Int(0), math::sub),
            _ => math::sub(self.probability(args, index), self.truth(args, index)),
        };
        args.conventions.settle(value, args.output_dtype())
    }

    fn sources(&self, args: &Args, output: usize, index: usize) -> Vec<Cell> {
        let (row, cell) = (index / self.classes.max(1), Cell::input);
        match (self.ending, output) {
            (Ending::Probability, _) => vec![cell(1, index), cell(2, row)],
            (Ending::Logarithm, _) => vec![cell(0, index), cell(2, row)],
            (Ending::SparseLoss, 0) => vec![cell(0, self.labelled(args, index)), cell(2, index), cell(3, index)],
            (Ending::SparseLoss, _) => vec![cell(1, index), cell(2, row), cell(3, row)],
            (_, 0) => self.row(index).flat_map(|at| [cell(0, at), cell(3, at)]).chain([cell(2, index)]).collect(),
            _ => vec![cell(1, index), cell(2, row), cell(3, index)],
        }
    }

    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar) {
        let (name, value, is_loss) =
            (args.cell_name(target), value.show(args.output_dtype()), self.ending.is_loss(target));
        if is_loss && self.ending == Ending::DenseLoss {
            step.formula = format!("−Σ label × (shifted − log({})) = {value}", args.inputs[2].show(target.index));
            return step.say(&format!("{name} weighs each class's log-probability by its label: {value}."));
        }
        let [first, sum] = [0, 1].map(|at| step.reads[at]);
        let shown = args.inputs[usize::from(first.panel == Panel::Input(1))].show(first.index);
        let (read, total) = (args.cell_name(first), args.inputs[2].show(sum.index));
        let (formula, sentence) = match self.ending {
            Ending::Probability => {
                (format!("{shown} / {total}"), format!("{read} over the row's sum is {value}, its probability"))
            }
            Ending::Logarithm => {
                (format!("{shown} − log({total})"), format!("{read} minus the sum's logarithm is {value}"))
            }
            _ if is_loss => {
                let label = args.inputs[3].show(target.index);
                let sentence = format!("The label is {label}, and {name} is minus its log-probability: {value}");
                (format!("log({total}) − {}", operand(&shown)), sentence)
            }
            _ => {
                let truth = self.truth(args, target.index).show(args.output_dtype());
                let sentence = format!("{name} is the probability minus the true one, {truth}, which leaves {value}");
                (format!("{shown} / {total} − {truth}"), sentence)
            }
        };
        step.formula = format!("{formula} = {value}");
        step.say(&format!("{sentence}."));
    }

    fn introduce(&self, _: &Args) -> Step {
        Step::saying(self.ending.opening())
    }
}
