//! RNN, GRU and LSTM, written out step by step.

use super::activation::Activation;
use super::arguments::Arguments;
use super::quantize::{BYTE, dynamic_product};
use super::rows::{choice, op, optional, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::same_size;
use crate::table::Types;
use stepfold_ops::primitive::{Term, functions as f};
use stepfold_ops::{Attr, AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, TensorType};

/// Each step is a score of primitives, whose values are all kept until the op ends.
const MOST_STEPS: usize = 100_000;

#[rustfmt::skip]
const ATTRS: &[AttrDef] = &[
    usually("linear_before_reset", 0), optional("hidden_size"), choice("direction", &["forward", "reverse", "bidirectional"]), usually("layout", 0),
    optional("activations"), optional("activation_alpha"), optional("activation_beta"), optional("clip"), usually("input_forget", 0),
];
const BUT_FIRST: &[AttrDef] = ATTRS.split_at(1).1;

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.RNN", 3..=6, Class::PointwiseReduction, "A recurrent layer, which mixes each input with its last state.", (|site| types(site, &RNN), |op| unrolled(op, &RNN))).attrs(BUT_FIRST.split_at(BUT_FIRST.len() - 1).0).saturating(),
    op("onnx.GRU", 3..=6, Class::PointwiseReduction, "A recurrent layer whose gates say how much of its state to keep.", (|site| types(site, &GRU), |op| unrolled(op, &GRU))).attrs(ATTRS.split_at(ATTRS.len() - 1).0).saturating(),
    op("onnx.LSTM", 3..=8, Class::PointwiseReduction, "A recurrent layer with a memory, and gates to write, forget and read it.", (|site| types(site, &LSTM), |op| unrolled(op, &LSTM))).attrs(BUT_FIRST).saturating(),
    op("com.microsoft.DynamicQuantizeLSTM", 3..=12, Class::PointwiseReduction, "LSTM with quantised weights, which quantises its input and its state as it goes.", (|site| types(site, &LSTM), |op| unrolled(op, &LSTM))).attrs(BUT_FIRST).saturating(),
];

struct Cell {
    gates: usize,
    states: usize,
    activations: &'static [&'static str],
    /// The next states, from the input's share of the gates and the last states.
    step: for<'b> fn(&Layer<'_, 'b>, Term<'b>, &[Term<'b>]) -> Vec<Term<'b>>,
}

static RNN: Cell = Cell {
    gates: 1,
    states: 1,
    activations: &["Tanh"],
    step: |layer, input, states| vec![layer.activated(0, input + layer.recurred(states[0], 0, 1))],
};
static GRU: Cell = Cell { gates: 3, states: 1, activations: &["Sigmoid", "Tanh"], step: gru_step };
static LSTM: Cell = Cell { gates: 4, states: 2, activations: &["Sigmoid", "Tanh", "Tanh"], step: lstm_step };

/// Whether the weights are integers. Inputs 8 to 11 then hold their scales and zero points.
fn is_quantized(site: &Signature) -> bool {
    site.op.dialect() != "onnx"
}

/// One direction's matrix, with a column for each cell of each gate.
#[derive(Clone, Copy)]
struct Weights<'b> {
    matrix: Term<'b>,
    /// Those of quantised weights, which are integers less their zero points.
    scales: Option<Term<'b>>,
}

impl<'b> Weights<'b> {
    /// `x` times the columns that `columns` keeps.
    fn after(self, x: Term<'b>, columns: impl Fn(Term<'b>) -> Term<'b>) -> Term<'b> {
        let Some(scales) = self.scales else { return x.matmul(columns(self.matrix)) };
        let (product, scale) = dynamic_product(x, columns(self.matrix));
        product.cast(x.dtype()) * (scale * columns(scales))
    }
}

/// One direction's weights and settings.
struct Layer<'a, 'b> {
    site: &'a Signature<'a>,
    hidden: usize,
    recurrence: Weights<'b>,
    bias: Option<Term<'b>>,
    peepholes: Option<Term<'b>>,
    activations: &'a [Activation],
    clip: Option<f64>,
}

impl<'b> Layer<'_, 'b> {
    /// The columns of `count` gates.
    fn gates(&self, x: Term<'b>, first: usize, count: usize) -> Term<'b> {
        x.sliced(x.rank().saturating_sub(1), first * self.hidden, count * self.hidden)
    }

    /// The state's share of these gates.
    fn recurred(&self, state: Term<'b>, first: usize, count: usize) -> Term<'b> {
        let own = |x| self.gates(x, first, count);
        self.recurrence.after(state, own).plus(self.bias.map(own))
    }

    fn activated(&self, which: usize, x: Term<'b>) -> Term<'b> {
        self.activations[which].of(self.clip.map_or(x, |limit| x.clipped(-limit, limit)))
    }
}

/// The gates come in the order update, reset, new state.
fn gru_step<'b>(layer: &Layer<'_, 'b>, input: Term<'b>, states: &[Term<'b>]) -> Vec<Term<'b>> {
    let state = states[0];
    let gates = layer.activated(0, layer.gates(input, 0, 2) + layer.recurred(state, 0, 2));
    let [update, reset] = [0, 1].map(|gate| layer.gates(gates, gate, 1));
    let remembered = match layer.site.is_set("linear_before_reset") {
        true => reset * layer.recurred(state, 2, 1),
        false => layer.recurred(reset * state, 2, 1),
    };
    vec![(1.0 - update) * layer.activated(1, layer.gates(input, 2, 1) + remembered) + update * state]
}

/// The gates come in the order input, output, forget, new memory.
fn lstm_step<'b>(layer: &Layer<'_, 'b>, input: Term<'b>, states: &[Term<'b>]) -> Vec<Term<'b>> {
    let all = input + layer.recurred(states[0], 0, 4);
    let gate = |gate, memory: Term<'b>| {
        let peeped = layer.peepholes.map(|peepholes| layer.gates(peepholes, gate, 1) * memory);
        layer.activated(0, layer.gates(all, gate, 1).plus(peeped))
    };
    let written = gate(0, states[1]);
    let kept = if layer.site.is_set("input_forget") { 1.0 - written } else { gate(2, states[1]) };
    let memory = kept * states[1] + written * layer.activated(1, layer.gates(all, 3, 1));
    vec![gate(1, memory) * layer.activations[2].of(memory), memory]
}

/// The axis of the weights that a product sums over.
fn depth_axis(site: &Signature) -> usize {
    if is_quantized(site) { 1 } else { 2 }
}

fn directions(site: &Signature) -> usize {
    if site.attrs.text("direction") == "bidirectional" { 2 } else { 1 }
}

fn activations(site: &Signature, cell: &Cell) -> OpResult<Vec<Activation>> {
    let names = |attr: &Attr| match attr {
        Attr::List(names) => names.iter().map(|name| name.as_str().map(str::to_owned)).collect(),
        _ => None,
    };
    let usual = || cell.activations.repeat(directions(site)).into_iter().map(str::to_owned).collect();
    let names: Vec<String> = site.optional("activations", "a list of names", names)?.unwrap_or_else(usual);
    let needed = cell.activations.len() * directions(site);
    site.require(names.len() >= needed, || format!("needs {needed} activations, but has {}", names.len()))?;
    let mut alphas = site.floats("activation_alpha")?.into_iter();
    let mut betas = site.floats("activation_beta")?.into_iter();
    names.iter().map(|name| Activation::named(site, name, &mut alphas, &mut betas)).collect()
}

fn types(site: &Signature, cell: &Cell) -> Types {
    site.require_alike([0, 3, 5, 6, 7, 8, 10], DTypes::FLOAT).and(site.require_alike([4], DTypes::INDEX))?;
    if is_quantized(site) {
        site.require_alike([1, 9], BYTE).and(site.require_alike([2, 11], BYTE))?;
        site.required(8, "W_scale").and(site.required(10, "R_scale"))?;
    } else {
        site.require_alike(0..3, DTypes::FLOAT)?;
    }
    activations(site, cell)?;
    let is_batch_first = site.one_of("layout", &[0, 1])? == 1;
    let [first, second, width] = site.with_rank(0)?;
    let (steps, batch) = if is_batch_first { (second, first) } else { (first, second) };
    let stated = site.attrs.get("hidden_size").map(|_| site.count("hidden_size")).transpose()?;
    let hidden = same_size(site, stated, site.with_rank::<3>(2)?[depth_axis(site)], "hidden_size and its weights")?;
    let ways = Some(directions(site));
    let times = |count| site.product(&[hidden, Some(count)]);
    for (input, depth) in [(1, width), (2, hidden)] {
        let mut dims = [ways, times(cell.gates)?, times(cell.gates)?];
        dims[depth_axis(site)] = depth;
        site.require_dims(input, &dims)?;
    }
    site.require_dims(3, &[ways, times(2 * cell.gates)?])?;
    site.require_dims(4, &[batch]).and(site.require_dims(7, &[ways, times(3)?]))?;
    let state = if is_batch_first { vec![batch, ways, hidden] } else { vec![ways, batch, hidden] };
    site.require_dims(5, &state).and(site.require_dims(6, &state))?;
    require_few_steps(site, steps.unwrap_or(0))?;
    let all = if is_batch_first { vec![batch, steps, ways, hidden] } else { vec![steps, ways, batch, hidden] };
    let dims = [vec![all], vec![state; cell.states]].concat();
    site.asked_for(1, dims.into_iter().map(|dims| TensorType::ranked(site.dtype(0), dims)).collect())
}

pub fn require_few_steps(site: &Signature, steps: usize) -> OpResult<()> {
    site.require(steps <= MOST_STEPS, || {
        format!("has {steps} steps, and the limit is {MOST_STEPS}. Use a shorter sequence")
    })
}

/// Slices of shape `each`, along a new first axis. `model` gives the dtype.
pub fn stacked<'b>(model: Term<'b>, slices: &[Term<'b>], each: &[usize]) -> Term<'b> {
    let sizes = [&[slices.len()], each].concat();
    slices.split_first().map_or_else(|| model.zeros(&sizes), |(first, rest)| first.joined(0, rest).shaped(&sizes))
}

fn unrolled<'b>(op: &Lowering<'_, 'b>, cell: &Cell) -> Lowered {
    let site = op.signature;
    let is_batch_first = site.is_set("layout");
    let time_first = |input| op.wide(input).map(|x| if is_batch_first { x.swapped(0, 1) } else { x });
    let x = time_first(0).unwrap_or(op.operands[0]);
    let steps = op.shapes[0][usize::from(is_batch_first)];
    let each = [op.shapes[0][usize::from(!is_batch_first)], op.shapes[2][depth_axis(site)]];
    let activations = activations(site, cell)?;
    let mut outputs = Vec::new();
    let mut finals = vec![Vec::new(); cell.states];
    for way in 0..directions(site) {
        let own = |x: Option<Term<'b>>| x.map(|x| x.sliced(0, way, 1).shaped(x.shape().get(1..).unwrap_or_default()));
        let [weights, recurrence] = [1, 2].map(|at| {
            let matrix = own(op.wide(at)).unwrap_or(x);
            let Some(scales) = own(op.wide(6 + 2 * at)) else {
                return Weights { matrix: matrix.swapped(0, 1), scales: None };
            };
            let zero = own(op.input(7 + 2 * at)).map(|zero| -zero.cast(DType::Int32));
            let scales = scales * x.number(1.0).broadcast_to(&[cell.gates * each[1]]);
            Weights { matrix: matrix.cast(DType::Int32).plus(zero), scales: Some(scales) }
        });
        let biases = own(op.wide(3))
            .map(|both| [0, 1].map(|half| both.sliced(0, half * cell.gates * each[1], cell.gates * each[1])));
        let layer = Layer {
            site,
            hidden: each[1],
            recurrence,
            bias: biases.map(|both| both[1]),
            peepholes: own(op.wide(7)),
            activations: &activations[way * cell.activations.len()..],
            clip: site.optional_float("clip")?,
        };
        let inputs = weights
            .after(x, |all| all)
            .plus(biases.map(|both| both[0]))
            .stage("inputs", "Finds each step's own share of the gates.");
        let mut states =
            Vec::from_iter((0..cell.states).map(|at| own(time_first(5 + at)).unwrap_or_else(|| x.zeros(&each))));
        let mut history = vec![x; steps];
        let is_reversed = way == 1 || site.attrs.text("direction") == "reverse";
        for step in (0..steps).map(|at| if is_reversed { steps - 1 - at } else { at }) {
            let next = (cell.step)(&layer, inputs.sliced(0, step, 1).shaped(&[each[0], cell.gates * each[1]]), &states);
            // Past the end of its sequence, an example keeps its state and gives zeros.
            let is_live = op.input(4).map(|lengths| lengths.along(0, 2).is(&f::GREATER, step as f64));
            history[step] = is_live.map_or(next[0], |is_live| next[0].only_where(is_live));
            for (state, next) in states.iter_mut().zip(next) {
                *state = is_live.map_or(next, |is_live| is_live.select(next, *state));
            }
        }
        outputs.push(
            stacked(x, &history, &each)
                .stage("states", "Takes the steps in turn. Each mixes its input with the last state."),
        );
        finals.iter_mut().zip(states).for_each(|(all, state)| all.push(state));
    }
    let all = stacked(x, &outputs, &[steps, each[0], each[1]]).transpose(if is_batch_first {
        &[2, 1, 0, 3]
    } else {
        &[1, 0, 2, 3]
    });
    let finals = finals.iter().map(|states| stacked(x, states, &each).swapped(0, usize::from(is_batch_first)));
    op.give([all].into_iter().chain(finals))
}
