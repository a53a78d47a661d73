//! `torch.nn`. A layer keeps its settings and parameters as attributes, and its `forward` calls the function of
//! `torch.nn.functional` with them, so that the timeline shows that function's op.

/// A class whose `__init__` keeps its arguments and then calls `$prepare`, and whose `forward` is `$forward`.
/// `$shown` is what stands between its brackets when it is printed, with each `{attribute}` filled in.
macro_rules! layer {
    ($name:literal, $parameters:expr, $shown:expr, $prepare:expr, $forward:expr) => {
        layer!($name, &$crate::torch::nn::module::MODULE, $parameters, $shown, $prepare, $forward)
    };
    ($name:literal, $base:expr, $parameters:expr, $shown:expr, $prepare:expr, $forward:expr) => {
        $crate::torch::class(
            $name,
            Some($base),
            &[
                $crate::builtin::method(concat!("__init__(self, ", $parameters, ")"), "", |py, args| {
                    $crate::torch::nn::initialise(py, args, $prepare)
                }),
                $crate::builtin::method("extra_repr(self)", "", |py, args| {
                    $crate::torch::nn::settings_text(py, args, $shown)
                }),
                $forward,
            ],
        )
    };
}

mod containers;
mod init;
mod layers;
mod module;
mod recurrent;
mod transformer;
mod utils;

pub use module::MODULE;

use std::rc::Rc;

use stepfold_tensor::{DType, Layout, Scalar};
use stepfold_trace::ValueId;

use super::autograd::{detach, set_requires_grad};
use super::functional::FUNCTIONAL;
use super::tensor::check_device;
use crate::Library::PyTorch;
use crate::arguments::{Arguments, Keywords};
use crate::array::{Array, create};
use crate::builtin::{Module, function};
use crate::class::{Instance, NativeClass};
use crate::error::Result;
use crate::interpreter::Interpreter;
use crate::random::torch::Distribution;
use crate::value::Value;

pub static NN: Module = Module {
    name: "torch.nn",
    library: PyTorch,
    tables: &[&[function("Parameter(data, requires_grad=True)", "", |py, args| {
        let (data, requires_grad) = (args.array(py, 0)?, args.flag(py, 1)?);
        as_parameter(py, &data, requires_grad).map(Value::Array)
    })]],
    classes: &joined::<{ layers::CLASSES.len() + OTHER_CLASSES.len() }>(layers::CLASSES, OTHER_CLASSES),
    modules: &[&FUNCTIONAL, &init::INIT, &utils::UTILS],
};

const OTHER_CLASSES: &[&NativeClass] = &[
    &module::MODULE,
    &containers::SEQUENTIAL,
    &containers::MODULE_LIST,
    &containers::PARAMETER_LIST,
    &containers::MODULE_DICT,
    &transformer::MULTIHEAD_ATTENTION,
    &transformer::ENCODER_LAYER,
    &transformer::ENCODER,
    &recurrent::RNN,
    &recurrent::LSTM,
    &recurrent::GRU,
];

const fn joined<const N: usize>(
    first: &[&'static NativeClass],
    second: &[&'static NativeClass],
) -> [&'static NativeClass; N] {
    let mut all = [first[0]; N];
    let (front, back) = all.split_at_mut(first.len());
    front.copy_from_slice(first);
    back.copy_from_slice(second);
    all
}

/// Makes a layer's parameters, once its settings are kept.
type Preparation = fn(&mut Interpreter, &Arguments) -> Result<()>;

fn no_parameters(_: &mut Interpreter, _: &Arguments) -> Result<()> {
    Ok(())
}

fn initialise(py: &mut Interpreter, args: &Arguments, prepare: Preparation) -> Result<Value> {
    check_device(&args["device"])?;
    let layer = args.instance()?;
    layer.set("training", true);
    // `bias` is a flag here, and as an attribute a parameter.
    for (name, value) in args.iter().skip(1).filter(|(name, _)| !matches!(*name, "bias" | "device" | "dtype")) {
        layer.set(name, value.clone());
    }
    prepare(py, args).map(|()| Value::None)
}

/// Each setting in `shown` is written out, unless it has a `?` and then its value, as in `, padding={padding?(0, 0)}`.
fn settings_text(py: &mut Interpreter, args: &Arguments, shown: &str) -> Result<Value> {
    let layer = args.instance()?;
    let mut text = String::new();
    for (lead, field) in shown.split_terminator('}').filter_map(|part| part.split_once('{')) {
        let (name, usual) = field.split_once('?').unwrap_or((field, ""));
        let value = match layer.get(name).unwrap_or_default() {
            bias if name == "bias" => Value::Bool(!bias.is_none()),
            value => value,
        };
        let written = py.repr(&value)?;
        if !usual.split('|').any(|usual| usual == written) {
            text += &format!("{lead}{written}");
        }
    }
    Ok(text.trim_start_matches(", ").into())
}

fn as_parameter(py: &mut Interpreter, data: &Array, requires_grad: bool) -> Result<Array> {
    let parameter = detach(py, data);
    parameter.tracking().borrow_mut().is_parameter = true;
    set_requires_grad(py, &parameter, requires_grad).map(|()| parameter)
}

/// What a new parameter holds.
#[derive(Clone, Copy)]
enum Start {
    Number(f64),
    Drawn(Distribution),
}

impl Start {
    /// Evenly within 1 / √fan_in of 0, as most layers start.
    fn by_fan_in(fan_in: usize) -> Start {
        let bound = if fan_in == 0 { 0.0 } else { 1.0 / libm::sqrt(fan_in as f64) };
        Start::Drawn(Distribution::Uniform(-bound, bound))
    }

    /// In the dtype that the layer was given.
    fn tensor(self, py: &mut Interpreter, args: &Arguments, shape: &[usize]) -> Result<Array> {
        let dtype = args.dtype("dtype")?.unwrap_or(DType::Float32);
        stepfold_tensor::shape::checked_len(dtype, shape)?;
        match self {
            Start::Number(number) => create::filled(py, PyTorch, dtype, shape, Scalar::Float(number)),
            Start::Drawn(distribution) => {
                let value = distribution.draw(py, &Value::None, dtype, &Layout::contiguous(shape))?;
                py.new_array(PyTorch, value)
            }
        }
    }
}

/// Gives the layer that is being made a parameter, or with no `start` the attribute `None`.
fn add_parameter(
    py: &mut Interpreter,
    args: &Arguments,
    name: &str,
    shape: &[usize],
    start: Option<Start>,
) -> Result<()> {
    let parameter =
        start.map(|start| start.tensor(py, args, shape).and_then(|data| as_parameter(py, &data, true))).transpose()?;
    args.instance()?.set(name, parameter.map_or(Value::None, Value::Array));
    Ok(())
}

/// Calls a function of `torch.nn.functional`, and gives it those of the layer's attributes that it has parameters for.
fn call_functional(
    py: &mut Interpreter,
    layer: &Instance,
    name: &str,
    inputs: Vec<Value>,
    more: Keywords,
) -> Result<Value> {
    let function = py.attribute(&Value::Module(&FUNCTIONAL), name)?;
    let signature = if let Value::Builtin(builtin, ..) = &function { builtin.signature } else { "" };
    let names = signature.split(", ").skip(inputs.len()).filter_map(|parameter| parameter.split(['=', ')']).next());
    let names = names.filter(|name| more.iter().all(|given| *given.0 != **name));
    let mut keywords: Keywords = names.filter_map(|name| Some((Rc::from(name), layer.get(name)?))).collect();
    keywords.extend(more);
    py.call_with(&function, inputs, keywords)
}

/// One of a layer's tensors, as an operand of the running op.
fn read_parameter(py: &mut Interpreter, layer: &Value, name: &str) -> Result<Option<ValueId>> {
    let Some(Value::Array(parameter)) = layer.as_instance().and_then(|layer| layer.get(name)) else { return Ok(None) };
    py.note_operand(name.to_owned(), &parameter);
    py.read(&parameter).map(Some)
}

/// An attribute that the layer's `__init__` has set.
fn setting(args: &Arguments, name: &str) -> Value {
    args[0].as_instance().and_then(|layer| layer.get(name)).unwrap_or_default()
}
