//! `nn.RNN`, `nn.LSTM` and `nn.GRU`.

use stepfold_ops::primitive::functions as f;
use stepfold_tensor::{Layout, Scalar};
use stepfold_trace::ValueId;

use super::{Start, add_parameter, read_parameter, setting};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::{shape_text, views};
use crate::builtin::{Builtin, method};
use crate::class::NativeClass;
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::functional::{affine, dropped};
use crate::torch::{one_or_many, tensor};
use crate::value::Value;

macro_rules! recurrent {
    ($name:literal, $own:literal) => {
        layer!(
            $name,
            concat!(
                "input_size, hidden_size, num_layers=1, ",
                $own,
                "bias=True, batch_first=False, dropout=0.0, bidirectional=False, *, device=None, dtype=None"
            ),
            "{input_size}, {hidden_size}, num_layers={num_layers?1}, batch_first={batch_first?False}\
             , dropout={dropout?0.0|0}, bidirectional={bidirectional?False}",
            prepare,
            FORWARD
        )
    };
}

const FORWARD: Builtin = method(
    "forward(self, input, hx=None)",
    "Reads {1} one position at a time, and carries a hidden state from each to the next.",
    forward,
);

pub static RNN: NativeClass = recurrent!("RNN", "nonlinearity='tanh', ");
pub static LSTM: NativeClass = recurrent!("LSTM", "");
pub static GRU: NativeClass = recurrent!("GRU", "");

fn gates(class: &str) -> usize {
    match class {
        "LSTM" => 4,
        "GRU" => 3,
        _ => 1,
    }
}

/// What the parameters' names of one layer end in, in one direction.
fn suffix(layer: usize, direction: usize) -> String {
    format!("l{layer}{}", ["", "_reverse"][direction])
}

fn prepare(py: &mut Interpreter, args: &Arguments) -> Result<()> {
    let (inputs, hidden, layers) =
        (args.size(py, "input_size")?, args.size(py, "hidden_size")?, args.size(py, "num_layers")?);
    if hidden == 0 || layers == 0 {
        raise!(ValueError, "hidden_size and num_layers must be at least 1.");
    }
    args["nonlinearity"].given().map(|_| args.choice("nonlinearity", &["tanh", "relu"])).transpose()?;
    let directions = 1 + usize::from(args.flag(py, "bidirectional")?);
    let (rows, start) = (hidden.saturating_mul(gates(args.name)), Some(Start::by_fan_in(hidden)));
    for (layer, direction) in (0..layers).flat_map(|layer| (0..directions).map(move |direction| (layer, direction))) {
        let (suffix, columns) = (suffix(layer, direction), if layer == 0 { inputs } else { hidden * directions });
        add_parameter(py, args, &format!("weight_ih_{suffix}"), &[rows, columns], start)?;
        add_parameter(py, args, &format!("weight_hh_{suffix}"), &[rows, hidden], start)?;
        if args.flag(py, "bias")? {
            add_parameter(py, args, &format!("bias_ih_{suffix}"), &[rows], start)?;
            add_parameter(py, args, &format!("bias_hh_{suffix}"), &[rows], start)?;
        }
    }
    Ok(())
}

/// The hidden state, and for an LSTM the cell state too. Each is (1, batch, hidden).
type State = Vec<ValueId>;

/// One step, from what the input and the hidden state give each gate.
fn step(
    py: &mut Interpreter,
    args: &Arguments,
    from_input: ValueId,
    from_hidden: ValueId,
    state: &State,
) -> Result<State> {
    let hidden = py.shape(state[0])[2];
    let gate = |value: ValueId, number: usize, py: &mut Interpreter| py.narrow(value, 2, number * hidden, hidden);
    if args.name == "GRU" {
        let parts = (0..6).map(|at| gate([from_input, from_hidden][at % 2], at / 2, py)).collect::<Result<Vec<_>>>()?;
        let next = py.formula(&[&parts[..], state].concat(), |t| {
            let (reset, update) = ((t[0] + t[1]).then(&f::SIGMOID), (t[2] + t[3]).then(&f::SIGMOID));
            let candidate = (t[4] + reset * t[5]).then(&f::TANH);
            (1.0 - update) * candidate + update * t[6]
        })?;
        return Ok(vec![next]);
    }
    let sum = py.map(&f::ADD, &[from_input, from_hidden])?;
    if args.name == "RNN" {
        return Ok(vec![
            py.map(if setting(args, "nonlinearity").as_str() == Some("relu") { &f::RELU } else { &f::TANH }, &[sum])?,
        ]);
    }
    let [input, forget, candidate, output] =
        [gate(sum, 0, py)?, gate(sum, 1, py)?, gate(sum, 2, py)?, gate(sum, 3, py)?];
    let cell = py.formula(&[forget, state[1], input, candidate], |t| {
        t[0].then(&f::SIGMOID) * t[1] + t[2].then(&f::SIGMOID) * t[3].then(&f::TANH)
    })?;
    Ok(vec![py.formula(&[output, cell], |t| t[0].then(&f::SIGMOID) * t[1].then(&f::TANH))?, cell])
}

/// Runs one layer in one direction over `x`, which is (positions, batch, features). It gives every hidden state.
fn sweep(
    py: &mut Interpreter,
    args: &Arguments,
    x: ValueId,
    (layer, direction): (usize, usize),
    state: &mut State,
) -> Result<ValueId> {
    let mut parameter = |name: &str| read_parameter(py, &args[0], &format!("{name}_{}", suffix(layer, direction)));
    let (Some(input_weight), Some(hidden_weight)) = (parameter("weight_ih")?, parameter("weight_hh")?) else {
        raise!(AttributeError, "This layer has lost a weight.")
    };
    let (input_bias, hidden_bias) = (parameter("bias_ih")?, parameter("bias_hh")?);
    let from_inputs = affine(py, x, input_weight, input_bias)?;
    py.stage(from_inputs, "from the input", "Works out what the input gives each gate, at every position.");
    let length = py.shape(x)[0];
    let mut outputs = vec![x; length];
    for turn in 0..length {
        let position = if direction == 0 { turn } else { length - 1 - turn };
        let (from_input, from_hidden) =
            (py.narrow(from_inputs, 0, position, 1)?, affine(py, state[0], hidden_weight, hidden_bias)?);
        *state = step(py, args, from_input, from_hidden, state)?;
        outputs[position] =
            py.stage(state[0], "hidden state", format!("Joins position {position} with the state so far."));
    }
    py.join(&outputs, 0)
}

/// The states to start from, each as (layers × directions, batch, hidden). `given` is the shape that a caller's have.
fn first_states(
    py: &mut Interpreter,
    args: &Arguments,
    x: ValueId,
    shape: [usize; 3],
    given: &[usize],
) -> Result<Vec<ValueId>> {
    let count = 1 + usize::from(args.name == "LSTM");
    if args["hx"].is_none() {
        return Ok(vec![py.generate(py.dtype(x), &shape, |_| Scalar::Int(0))?; count]);
    }
    let states = one_or_many(py, &args["hx"])?;
    if states.len() != count {
        raise!(RuntimeError, "An LSTM starts from a pair of states, (h, c), and an RNN or a GRU from one.");
    }
    if let Some(odd) = states.iter().map(|state| state.shape()).find(|odd| odd != given) {
        let message = format!("The first state needs the shape {}, and has {}.", shape_text(given), shape_text(&odd));
        return Err(Error::clash(message, [("what is needed", given, None), ("the state", &odd, None)]));
    }
    states.iter().map(|state| py.read(state).and_then(|state| py.reshape(state, &shape))).collect()
}

fn forward(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let input = args.tensor(py, 1)?;
    let (is_single, is_batch_first) = (py.rank(input) == 2, py.truth(&setting(args, "batch_first"))?);
    let mut x = match py.shape(input)[..] {
        [length, features] => py.reshape(input, &[length, 1, features])?,
        [_, _, _] => py.permute(input, if is_batch_first { &[1, 0, 2] } else { &[0, 1, 2] })?,
        _ => raise!(
            ValueError,
            "{} needs an input with 2 or 3 axes, and this has the shape {}.",
            args.name,
            shape_text(&py.shape(input))
        ),
    };
    let (layers, hidden) =
        (py.int(&setting(args, "num_layers"))? as usize, py.int(&setting(args, "hidden_size"))? as usize);
    let directions = 1 + usize::from(py.truth(&setting(args, "bidirectional"))?);
    let dropout = if py.truth(&setting(args, "training"))? { py.float(&setting(args, "dropout"))? } else { 0.0 };
    let shape = [layers.saturating_mul(directions), py.shape(x)[1], hidden];
    let given = if is_single { vec![shape[0], hidden] } else { shape.to_vec() };
    let firsts = first_states(py, args, x, shape, &given)?;
    let mut lasts = vec![Vec::new(); firsts.len()];
    for layer in 0..layers {
        let mut outputs = Vec::new();
        for direction in 0..directions {
            let mut state = firsts
                .iter()
                .map(|&first| py.narrow(first, 0, layer * directions + direction, 1))
                .collect::<Result<State>>()?;
            outputs.push(sweep(py, args, x, (layer, direction), &mut state)?);
            lasts.iter_mut().zip(state).for_each(|(last, state)| last.push(state));
        }
        x = py.join(&outputs, 2)?;
        x = if layer + 1 < layers { dropped(py, x, dropout, &Layout::contiguous(&py.shape(x)))? } else { x };
    }
    let output = py.new_array(PyTorch, x)?;
    let output = match (is_single, is_batch_first) {
        (true, _) => views::squeeze(py, &output, &[1])?,
        (_, true) => views::swap(py, &output, 0, 1)?,
        _ => output,
    };
    let finish =
        |states: &Vec<ValueId>| py.join(states, 0).and_then(|it| py.reshape(it, &given)).and_then(|it| tensor(py, it));
    let mut lasts = lasts.iter().map(finish).collect::<Result<Vec<_>>>()?;
    Ok(Value::tuple([output.into(), if lasts.len() == 1 { lasts.remove(0) } else { Value::tuple(lasts) }]))
}
