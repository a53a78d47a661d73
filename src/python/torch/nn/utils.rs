//! `torch.nn.utils`.

use stepfold_ops::primitive::functions as f;
use stepfold_tensor::{DType, Scalar};

use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::Array;
use crate::array::reduce::Reduction;
use crate::builtin::{Module, function};
use crate::error::Result;
use crate::interpreter::Interpreter;
use crate::torch::autograd::grad;
use crate::torch::reduce::norm_of;
use crate::torch::{one_or_many, stage, tensor, untracked};
use crate::value::Value;

pub static UTILS: Module = Module {
    name: "torch.nn.utils",
    library: PyTorch,
    tables: &[&[
        function("clip_grad_norm_(parameters, max_norm, norm_type=2.0)", "", |py, args| {
            let sentence =
                "Takes the length of all the gradients together, and shrinks them alike if it is over the limit.";
            on_gradients(py, args, sentence, clip_norm)
        }),
        function("clip_grad_value_(parameters, clip_value)", "", |py, args| {
            on_gradients(py, args, "Holds each cell of each gradient within the limit.", clip_value)
        }),
    ]],
    classes: &[],
    modules: &[],
};

type Clipping = fn(&mut Interpreter, &Arguments, &[Array]) -> Result<Value>;

fn on_gradients(py: &mut Interpreter, args: &Arguments, sentence: &'static str, clip: Clipping) -> Result<Value> {
    let gradients: Vec<Array> = one_or_many(py, &args[0])?.iter().filter_map(grad).collect();
    py.op(args.name, sentence, &[], |py| {
        gradients.iter().for_each(|gradient| py.note_operand("gradient", gradient));
        untracked(py, |py| clip(py, args, &gradients))
    })
}

fn clip_norm(py: &mut Interpreter, args: &Arguments, gradients: &[Array]) -> Result<Value> {
    let (limit, order) = (args.float(py, "max_norm")?, args.float(py, "norm_type")?);
    let Some(dtype) = gradients.first().map(Array::dtype) else {
        let zero = py.scalar(DType::Float32, Scalar::Int(0));
        return tensor(py, zero);
    };
    let values = gradients.iter().map(|gradient| py.read(gradient)).collect::<Result<Vec<_>>>()?;
    let rows = values
        .iter()
        .map(|&value| py.cast(value, dtype).and_then(|value| py.flatten(value)))
        .collect::<Result<Vec<_>>>()?;
    let all = Reduction { library: PyTorch, value: py.join(&rows, 0)?, axes: vec![0], keep_dims: false };
    let length = norm_of(py, &all, order)?;
    py.stage(length, "length", "Takes the length of all the gradients as one vector.");
    let factor = stage(py, "factor", "Divides the limit by the length, but never scales up.", &[length], |t| {
        (limit / (t[0] + 1e-6)).map(&f::MINIMUM, &[t[0].number(1.0)])
    })?;
    for (gradient, value) in gradients.iter().zip(values) {
        py.formula(&[value, factor], |t| t[0] * t[1].cast(t[0].dtype())).and_then(|value| py.write(gradient, value))?;
    }
    tensor(py, length)
}

fn clip_value(py: &mut Interpreter, args: &Arguments, gradients: &[Array]) -> Result<Value> {
    let limit = args.float(py, "clip_value")?;
    for gradient in gradients {
        let value = py.read(gradient)?;
        py.formula(&[value], |t| t[0].map(&f::CLIP, &[t[0].number(-limit), t[0].number(limit)]))
            .and_then(|value| py.write(gradient, value))?;
    }
    Ok(Value::None)
}
