//! `torch.nn.init`. Each function fills a tensor in place, as under `no_grad`.

use stepfold_tensor::shape;

use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::index;
use crate::builtin::{Module, function};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::random::torch::{Distribution, refill};
use crate::torch::untracked;
use crate::value::Value;

pub static INIT: Module = Module {
    name: "torch.nn.init",
    library: PyTorch,
    tables: &[&[
        function("zeros_(tensor)", "Sets every cell of {0} to 0.", |py, args| constant(py, args, &Value::Int(0))),
        function("ones_(tensor)", "Sets every cell of {0} to 1.", |py, args| constant(py, args, &Value::Int(1))),
        function("constant_(tensor, val)", "Sets every cell of {0} to {val}.", |py, args| constant(py, args, &args[1])),
        function(
            "uniform_(tensor, a=0.0, b=1.0, generator=None)",
            "Fills {0} with numbers drawn evenly from {a} up to {b}.",
            |py, args| {
                let distribution = Distribution::Uniform(args.float(py, 1)?, args.float(py, 2)?);
                untracked(py, |py| refill(py, args, distribution))
            },
        ),
        function(
            "normal_(tensor, mean=0.0, std=1.0, generator=None)",
            "Fills {0} from the bell curve with mean {mean} and spread {std}.",
            |py, args| {
                let distribution = Distribution::Normal(args.float(py, 1)?, args.float(py, 2)?);
                untracked(py, |py| refill(py, args, distribution))
            },
        ),
        function(
            "xavier_uniform_|xavier_normal_(tensor, gain=1.0, generator=None)",
            "Fills {0} with draws whose variance is 2 over its inputs and outputs together, times the gain squared.",
            |py, args| {
                let ((fan_in, fan_out), gain) = (fans(py, args)?, args.float(py, "gain")?);
                with_spread(py, args, gain * libm::sqrt(2.0 / (fan_in + fan_out)))
            },
        ),
        function(
            "kaiming_uniform_|kaiming_normal_(tensor, a|param=0, mode='fan_in', nonlinearity='leaky_relu', \
             generator=None)",
            "Fills {0} with draws whose variance is the gain squared over its {mode}, so that signals keep their size.",
            |py, args| {
                let ((fan_in, fan_out), gain) = (fans(py, args)?, gain(py, args)?);
                with_spread(
                    py,
                    args,
                    gain / libm::sqrt(if args.choice("mode", &["fan_in", "fan_out"])? == "fan_in" {
                        fan_in
                    } else {
                        fan_out
                    }),
                )
            },
        ),
        function("calculate_gain(nonlinearity, param=None)", "", |py, args| {
            Ok(match gain(py, args)? {
                1.0 => Value::Int(1),
                gain => gain.into(),
            })
        }),
    ]],
    classes: &[],
    modules: &[],
};

fn constant(py: &mut Interpreter, args: &Arguments, number: &Value) -> Result<Value> {
    let target = args.array(py, 0)?;
    untracked(py, |py| index::fill(py, &target, number)).map(|()| target.into())
}

/// How many inputs one output of the weight reads, and how many outputs one input reaches.
fn fans(py: &mut Interpreter, args: &Arguments) -> Result<(f64, f64)> {
    let [outputs, inputs, window @ ..] = &args.array(py, 0)?.shape()[..] else {
        raise!(ValueError, "{} needs a weight with at least 2 axes, to count its inputs and outputs.", args.name)
    };
    Ok(((inputs * shape::len(window)) as f64, (outputs * shape::len(window)) as f64))
}

fn gain(py: &mut Interpreter, args: &Arguments) -> Result<f64> {
    Ok(
        match args
            .choice("nonlinearity", &["linear", "conv1d", "conv2d", "sigmoid", "tanh", "relu", "leaky_relu", "selu"])?
        {
            "tanh" => 5.0 / 3.0,
            "relu" => std::f64::consts::SQRT_2,
            "selu" => 0.75,
            "leaky_relu" => {
                let slope = if args["param"].is_none() { 0.01 } else { args.float(py, "param")? };
                libm::sqrt(2.0 / (1.0 + slope * slope))
            }
            _ => 1.0,
        },
    )
}

/// Uniform or normal, by the function's name.
fn with_spread(py: &mut Interpreter, args: &Arguments, spread: f64) -> Result<Value> {
    let bound = libm::sqrt(3.0) * spread;
    let distribution = if args.name.ends_with("uniform_") {
        Distribution::Uniform(-bound, bound)
    } else {
        Distribution::Normal(0.0, spread)
    };
    untracked(py, |py| refill(py, args, distribution))
}
