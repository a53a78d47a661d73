//! What a tensor says of itself, its conversions, and dtypes and devices.

use stepfold_tensor::{DType, Scalar};

use super::{class, hooks};
use crate::Library::{NumPy, PyTorch};
use crate::arguments::{self, Arguments};
use crate::array::{Array, dtype_of, index};
use crate::builtin::{Builtin, Module, both, constant, function, method, property};
use crate::class::NativeClass;
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    constant(
        "bool|uint8|int8|int16|int32|int64|float16|bfloat16|float32|float64|short|int|long|half|float|double|\
         float8_e4m3fn|float8_e5m2|float8_e4m3fnuz|float8_e5m2fnuz",
        |_, args| Ok(Value::DType(dtype_named(args.name), PyTorch)),
    ),
    constant("pi", |_, _| Ok(std::f64::consts::PI.into())),
    constant("e", |_, _| Ok(std::f64::consts::E.into())),
    constant("inf", |_, _| Ok(f64::INFINITY.into())),
    constant("nan", |_, _| Ok(f64::NAN.into())),
    constant("newaxis", |_, _| Ok(Value::None)),
    constant("__version__", |_, _| Ok("2.16.0".into())),
    function("Size(sizes)", "", |py, args| Ok(Value::shape(PyTorch, &args.shape(py, 0)?))),
    function("is_tensor(obj)", "", |_, args| Ok(args[0].as_array().is_some_and(|it| it.library() == PyTorch).into())),
    function("get_default_dtype()", "", |_, _| Ok(Value::DType(DType::Float32, PyTorch))),
    function("finfo|iinfo(type)", "", limits),
    property("shape(self)", "", |py, args| Ok(Value::shape(PyTorch, &args.array(py, 0)?.shape()))),
    property("ndim(self)", "", |py, args| Ok(args.array(py, 0)?.rank().into())),
    property("dtype(self)", "", |py, args| Ok(Value::DType(args.array(py, 0)?.dtype(), PyTorch))),
    property("device(self)", "", |py, _| Ok(cpu(py))),
    property("is_cuda(self)", "", |_, _| Ok(false.into())),
    method("size(self, dim=None)", "", |py, args| {
        let shape = args.array(py, 0)?.shape();
        if args[1].is_none() {
            Ok(Value::shape(PyTorch, &shape))
        } else {
            Ok(shape[args.axis(py, 1, shape.len())?].into())
        }
    }),
    method("stride(self, dim=None)", "", |py, args| {
        let strides = args.array(py, 0)?.layout().strides;
        match args.optional_int(py, 1)? {
            Some(dim) => Ok(strides[arguments::axis(PyTorch, dim, strides.len())?].into()),
            None => Ok(Value::tuple(strides.into_iter().map(Value::from))),
        }
    }),
    method("storage_offset(self)", "", |py, args| Ok(args.array(py, 0)?.layout().offset.into())),
    method("data_ptr(self)", "", |py, args| {
        let tensor = args.array(py, 0)?;
        let (number, _) = py.torch.addressed.insert_full(tensor.place().storage);
        Ok((((number as i64 + 1) << 36) + tensor.layout().offset * tensor.dtype().bytes() as i64).into())
    }),
    function("compile(model, **options)", "", |_, args| Ok(args[0].clone())),
    function("set_num_threads|use_deterministic_algorithms(setting)", "", |_, _| Ok(Value::None)),
    method("dim|ndimension(self)", "", |py, args| Ok(args.array(py, 0)?.rank().into())),
    both("numel(input)", "", |py, args| Ok(args.array(py, 0)?.size().into())),
    method("nelement(self)", "", |py, args| Ok(args.array(py, 0)?.size().into())),
    method("element_size(self)", "", |py, args| Ok(args.array(py, 0)?.dtype().bytes().into())),
    method("is_contiguous(self)", "", |py, args| Ok(args.array(py, 0)?.is_contiguous().into())),
    both("is_floating_point(input)", "", |py, args| Ok(args.array(py, 0)?.dtype().is_float().into())),
    method("item(self)", "", |py, args| args.array(py, 0).and_then(|tensor| py.item(&tensor)).map(Value::from)),
    method("tolist(self)", "", |py, args| args.array(py, 0).and_then(|tensor| py.nested_lists(&tensor))),
    method("numpy(self, *, force=False)", "Views the cells of {0} as a NumPy array. Nothing is copied.", |py, args| {
        let tensor = args.array(py, 0)?;
        if tensor.dtype() == DType::BFloat16 || tensor.dtype().is_narrow() {
            raise!(TypeError, "NumPy has no {}. Convert the tensor first, with .float().", tensor.dtype());
        }
        if !args.flag(py, 1)? {
            hooks::check_numpy_may_see(py, &tensor)?;
        }
        Ok(py.array_at(NumPy, tensor.place()).into())
    }),
    method("cpu(self)", "", |_, args| Ok(args[0].clone())),
    method("cuda(self, *arguments)", "", |_, _| check_device(&"cuda".into()).map(|()| Value::None)),
    method("bool|short|int|long|half|bfloat16|float|double|byte(self)", "", |py, args| {
        convert(py, args, Some(dtype_named(args.name)))
    }),
    method("to(self, *arguments, dtype=None, device=None, non_blocking=False, [copy=False])", "", |py, args| {
        let dtype = requested_dtype(py, args)?;
        convert(py, args, dtype)
    }),
    method("type(self, dtype=None)", "", |py, args| match &args[1] {
        Value::None => Ok(format!("torch.{}Tensor", type_name(args.array(py, 0)?.dtype())).into()),
        Value::Builtin(_, name, PyTorch) if name.ends_with("Tensor") => convert(py, args, Some(dtype_of_type(name))),
        dtype => convert(py, args, Some(dtype_of(PyTorch, dtype)?)),
    }),
    method("type_as(self, other)", "", |py, args| {
        let dtype = args.array(py, 1)?.dtype();
        convert(py, args, Some(dtype))
    }),
    both("clone(input)", "Copies {0} into a storage of its own.", |py, args| {
        let tensor = args.array(py, 0)?;
        py.read(&tensor).and_then(|value| py.result_like(PyTorch, value, &[&tensor]))
    }),
    method("contiguous(self)", "Copies {0} into a new storage, in row-major order.", |py, args| {
        let tensor = args.array(py, 0)?;
        if tensor.is_contiguous() {
            py.describe("{0} already lies in row-major order, so nothing is copied.");
            return Ok(tensor.into());
        }
        py.copy_of(&tensor).map(Value::Array)
    }),
    method("copy_(self, src, non_blocking=False)", "Writes {1} into the cells of {0}.", |py, args| {
        let target = args.array(py, 0)?;
        let value = py.tensor_from(PyTorch, &args[1], Some(target.dtype()))?;
        let value = py.broadcast_to(value, &target.shape())?;
        py.write(&target, value).map(|()| target.into())
    }),
    method("fill_(self, value)", "Sets every cell of {0} to {value}.", |py, args| {
        if args[1].as_array().is_some_and(|value| value.rank() > 0) {
            raise!(RuntimeError, "fill_ takes a single number. To write a tensor, use copy_.");
        }
        fill(py, args, &args[1])
    }),
    method("zero_(self)", "Sets every cell of {0} to 0.", |py, args| fill(py, args, &Value::Int(0))),
];

fn fill(py: &mut Interpreter, args: &Arguments, number: &Value) -> Result<Value> {
    let target = args.array(py, 0)?;
    index::fill(py, &target, number).map(|()| target.into())
}

/// The dtypes, by their names in `x.long()` and in `torch.LongTensor`.
const TYPE_NAMES: [(&str, DType); 10] = [
    ("Bool", DType::Bool),
    ("Byte", DType::UInt8),
    ("Char", DType::Int8),
    ("Short", DType::Int16),
    ("Int", DType::Int32),
    ("Long", DType::Int64),
    ("Half", DType::Float16),
    ("BFloat16", DType::BFloat16),
    ("Float", DType::Float32),
    ("Double", DType::Float64),
];

pub(super) fn dtype_named(name: &str) -> DType {
    let short = TYPE_NAMES.iter().find(|known| known.0.eq_ignore_ascii_case(name)).map(|known| known.1);
    short.or(name.parse().ok()).unwrap_or(DType::Float32)
}

/// Of a name such as `LongTensor`.
pub(super) fn dtype_of_type(name: &str) -> DType {
    dtype_named(name.trim_end_matches("Tensor"))
}

fn type_name(dtype: DType) -> &'static str {
    TYPE_NAMES.iter().find(|known| known.1 == dtype).map_or("", |known| known.0)
}

/// The dtype among the arguments of `to`, which may name a device too.
pub(super) fn requested_dtype(py: &mut Interpreter, args: &Arguments) -> Result<Option<DType>> {
    check_device(&args["device"])?;
    let mut dtype = args.dtype("dtype")?;
    for argument in py.items(&args["arguments"])? {
        match &argument {
            Value::Array(model) => dtype = Some(model.dtype()),
            Value::DType(..) | Value::Builtin(..) => dtype = Some(dtype_of(PyTorch, &argument)?),
            device => check_device(device)?,
        }
    }
    Ok(dtype)
}

/// A tensor that has the dtype already stays the same object, and makes no step.
fn convert(py: &mut Interpreter, args: &Arguments, dtype: Option<DType>) -> Result<Value> {
    let tensor = args.array(py, 0)?;
    let Some(dtype) = dtype.filter(|&dtype| dtype != tensor.dtype()) else { return Ok(tensor.into()) };
    let sentence = match tensor.dtype().is_float() && dtype.is_integer() {
        true => format!("Converts each cell of {{0}} to {dtype}, cutting off its fraction."),
        false => format!("Converts each cell of {{0}} to {dtype}."),
    };
    py.op(args.name, sentence, &[&args[0]], |py| converted(py, &tensor, dtype))
}

pub(super) fn converted(py: &mut Interpreter, tensor: &Array, dtype: DType) -> Result<Value> {
    let value = py.read(tensor)?;
    let value = crate::narrow::cast(py, PyTorch, value, dtype)?;
    py.result_like(PyTorch, value, &[tensor])
}

static LIMITS: NativeClass = class("finfo", None, &[]);

fn limits(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let dtype = dtype_of(PyTorch, &args[0])?;
    if if args.name == "finfo" { !dtype.is_float() } else { !dtype.is_integer() } {
        raise!(TypeError, "finfo is for floats and iinfo for integers, and this is {dtype}.");
    }
    let limits = py.new_instance(&LIMITS);
    let (least, greatest) = Scalar::finite_range(dtype);
    limits.set("min", least);
    limits.set("max", greatest);
    limits.set("bits", dtype.bits() as usize);
    if let Some(format) = dtype.float_format() {
        let tiny = format.least_normal();
        limits.set("eps", dtype.epsilon());
        limits.set("tiny", tiny);
        limits.set("smallest_normal", tiny);
    }
    Ok(Value::Instance(limits))
}

pub static DEVICE: NativeClass = class(
    "device",
    None,
    &[
        method("__init__(self, type)", "", |_, args| check_device(&args[1]).map(|()| Value::None)),
        property("type(self)", "", |_, _| Ok("cpu".into())),
        method("__str__(self)", "", |_, _| Ok("cpu".into())),
        method("__repr__(self)", "", |_, _| Ok("device(type='cpu')".into())),
        method("__eq__(self, other)", "", |_, args| Ok(is_device(&args[1]).into())),
    ],
);

fn cpu(py: &mut Interpreter) -> Value {
    Value::Instance(py.new_instance(&DEVICE))
}

fn is_device(value: &Value) -> bool {
    value.as_instance().is_some_and(|instance| instance.class.derives_from(&DEVICE))
}

pub(super) fn check_device(device: &Value) -> Result<()> {
    if !(device.is_none() || device.as_str() == Some("cpu") || is_device(device)) {
        refuse!("stepfold works as PyTorch does on a CPU, and has no other device. Use 'cpu'.");
    }
    Ok(())
}

const UNAVAILABLE: Builtin = function("is_available()", "", |_, _| Ok(false.into()));

pub static CUDA: Module = Module {
    name: "torch.cuda",
    library: PyTorch,
    tables: &[&[
        UNAVAILABLE,
        function("device_count()", "", |_, _| Ok(Value::Int(0))),
        function("manual_seed|manual_seed_all(seed)", "", |_, _| Ok(Value::None)),
    ]],
    classes: &[],
    modules: &[],
};

static MPS: Module =
    Module { name: "torch.backends.mps", library: PyTorch, tables: &[&[UNAVAILABLE]], classes: &[], modules: &[] };

pub static BACKENDS: Module =
    Module { name: "torch.backends", library: PyTorch, tables: &[], classes: &[], modules: &[&MPS] };
