//! `torch.utils.data`.

use stepfold_tensor::DType;

use super::{TORCH, class, tensor};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::builtin::{Module, function, method};
use crate::class::NativeClass;
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::random::torch::{loader_order, permutation};
use crate::value::Value;

pub static UTILS: Module =
    Module { name: "torch.utils", library: PyTorch, tables: &[], classes: &[], modules: &[&DATA] };

static DATA: Module = Module {
    name: "torch.utils.data",
    library: PyTorch,
    tables: &[&[function("random_split(dataset, lengths, generator=None)", "", random_split)]],
    classes: &[&DATASET, &TENSOR_DATASET, &SUBSET, &LOADER],
    modules: &[],
};

static DATASET: NativeClass = class("Dataset", None, &[]);

static TENSOR_DATASET: NativeClass = class(
    "TensorDataset",
    Some(&DATASET),
    &[
        method("__init__(self, *tensors)", "", |py, args| {
            let lengths =
                args.arrays(py, 1)?.iter().map(|tensor| py.len(&tensor.into())).collect::<Result<Vec<_>>>()?;
            if let Some(other) = lengths.iter().find(|&&length| length != lengths[0]) {
                raise!(
                    AssertionError,
                    "Each tensor needs a row for each example, but they have {} and {other}.",
                    lengths[0]
                );
            }
            keep_arguments(py, args)
        }),
        method("__len__(self)", "", |py, args| {
            let first = py.attribute(&args[0], "tensors").and_then(|tensors| py.get_item(&tensors, &Value::Int(0)))?;
            Ok((py.len(&first)? as usize).into())
        }),
        method("__getitem__(self, index)", "", |py, args| {
            let tensors = py.attribute(&args[0], "tensors").and_then(|tensors| py.items(&tensors))?;
            tensors.iter().map(|tensor| py.get_item(tensor, &args[1])).collect::<Result<Vec<_>>>().map(Value::tuple)
        }),
    ],
);

static SUBSET: NativeClass = class(
    "Subset",
    Some(&DATASET),
    &[
        method("__init__(self, dataset, indices)", "", keep_arguments),
        method("__len__(self)", "", |py, args| length_of(py, &args[0], "indices").map(Value::from)),
        method("__getitem__(self, index)", "", |py, args| {
            let index = py.attribute(&args[0], "indices").and_then(|indices| py.get_item(&indices, &args[1]))?;
            py.attribute(&args[0], "dataset").and_then(|dataset| py.get_item(&dataset, &index))
        }),
    ],
);

static LOADER: NativeClass = class(
    "DataLoader",
    None,
    &[
        method(
            "__init__(self, dataset, batch_size=1, shuffle=False, *, [num_workers=0], pin_memory=False, \
             drop_last=False)",
            "",
            |py, args| {
                if args.size(py, "batch_size")? == 0 {
                    raise!(ValueError, "A batch needs at least one example.");
                }
                keep_arguments(py, args)
            },
        ),
        method("__len__(self)", "", |py, args| batch_counts(py, &args[0]).map(|(_, batches)| batches.into())),
        method("__iter__(self)", "", start_pass),
    ],
);

/// One pass of a loader, whose state is the positions in each batch. A batch is made when the loop comes to it.
static PASS: NativeClass = class("DataLoaderIter", None, &[method("__getitem__(self, batch)", "", load_batch)]);

fn keep_arguments(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    args.iter()
        .skip(1)
        .try_for_each(|(name, value)| py.set_attribute(&args[0], name, value.clone()))
        .map(|()| Value::None)
}

fn length_of(py: &mut Interpreter, owner: &Value, name: &str) -> Result<usize> {
    py.attribute(owner, name).and_then(|items| py.len(&items)).map(|length| length as usize)
}

fn is_set(py: &mut Interpreter, loader: &Value, name: &str) -> Result<bool> {
    py.attribute(loader, name).and_then(|flag| py.truth(&flag))
}

/// The size of a batch, and the number of batches.
fn batch_counts(py: &mut Interpreter, loader: &Value) -> Result<(usize, usize)> {
    let size = py.attribute(loader, "batch_size").and_then(|size| py.int(&size))?.max(1) as usize;
    let examples = length_of(py, loader, "dataset")?;
    Ok((size, if is_set(py, loader, "drop_last")? { examples / size } else { examples.div_ceil(size) }))
}

fn start_pass(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (examples, shuffles) = (length_of(py, &args[0], "dataset")?, is_set(py, &args[0], "shuffle")?);
    let (size, batches) = batch_counts(py, &args[0])?;
    let pass = py.new_instance(&PASS);
    pass.set("dataset", py.attribute(&args[0], "dataset")?);
    pass.set_state(
        loader_order(py, examples, shuffles)?.chunks(size).take(batches).map(<[_]>::to_vec).collect::<Vec<_>>(),
    );
    let iter = py.attribute(&Value::Module(&crate::builtins::BUILTINS), "iter")?;
    py.call(&iter, [Value::Instance(pass)])
}

fn load_batch(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let batch = args.size(py, 1)?;
    let Some(positions) = args.instance()?.state::<Vec<Vec<usize>>>().and_then(|batches| batches.get(batch).cloned())
    else {
        raise!(IndexError, "There are no more batches.")
    };
    let dataset = py.attribute(&args[0], "dataset")?;
    if !dataset
        .as_instance()
        .is_some_and(|it| it.class.native.is_some_and(|class| std::ptr::eq(class, &TENSOR_DATASET)))
    {
        let examples =
            positions.into_iter().map(|position| py.get_item(&dataset, &position.into())).collect::<Result<_>>()?;
        return collate(py, examples);
    }
    let tensors = py.attribute(&dataset, "tensors")?;
    py.op("DataLoader", "Copies the next batch's rows out of {0}.", &[&tensors], |py| {
        let positions = py.positions(&positions.iter().map(|&position| position as i64).collect::<Vec<_>>())?;
        let tensors = super::one_or_many(py, &tensors)?;
        let rows = tensors
            .iter()
            .map(|all| py.read(all).and_then(|all| py.take(all, 0, positions)).and_then(|rows| tensor(py, rows)));
        rows.collect::<Result<Vec<_>>>().map(Value::list)
    })
}

/// Joins examples into a batch with the same parts.
fn collate(py: &mut Interpreter, examples: Vec<Value>) -> Result<Value> {
    let torch = Value::Module(&TORCH);
    let part = |py: &mut Interpreter, key: &Value| {
        let parts = examples.iter().map(|example| py.get_item(example, key)).collect::<Result<_>>()?;
        py.nested(|py| collate(py, parts))
    };
    match &examples[0] {
        Value::Array(first) if first.library() == PyTorch => py.call_method(&torch, "stack", [Value::list(examples)]),
        Value::Float(_) => {
            py.call_method(&torch, "as_tensor", [Value::list(examples), Value::DType(DType::Float64, PyTorch)])
        }
        Value::Array(_) | Value::Int(_) | Value::Bool(_) => py.call_method(&torch, "tensor", [Value::list(examples)]),
        first @ (Value::Tuple(_) | Value::List(_)) => {
            (0..py.len(first)? as usize).map(|at| part(py, &at.into())).collect::<Result<Vec<_>>>().map(Value::list)
        }
        first @ Value::Dict(_) => {
            let batch = Value::dict([]);
            for key in py.items(first)? {
                part(py, &key).and_then(|joined| py.set_item(&batch, &key, joined))?;
            }
            Ok(batch)
        }
        other => refuse!("stepfold cannot make a batch of {}.", other.described()),
    }
}

/// Lengths that add up to 1 are shares. What rounding leaves over goes to the first parts.
fn random_split(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let count = py.len(&args[0])? as usize;
    let given = py.items(&args[1])?.iter().map(|length| py.float(length)).collect::<Result<Vec<f64>>>()?;
    let are_shares = (given.iter().sum::<f64>() - 1.0).abs() < 1e-9;
    let mut lengths: Vec<usize> =
        given.iter().map(|length| (if are_shares { length * count as f64 } else { *length }) as usize).collect();
    let left_over = |lengths: &[usize]| lengths.iter().try_fold(count, |left, &length| left.checked_sub(length));
    let spare = left_over(&lengths).filter(|_| are_shares).unwrap_or(0);
    lengths.iter_mut().take(spare).for_each(|length| *length += 1);
    if left_over(&lengths) != Some(0) {
        raise!(ValueError, "The lengths must add up to the {count} examples, or be shares that add up to 1.");
    }
    let mut order = permutation(py, &args["generator"], count)?.into_iter();
    let subset = Value::Class(py.class(&SUBSET));
    let part =
        |length: usize| py.call(&subset, [args[0].clone(), Value::list(order.by_ref().take(length).map(Value::from))]);
    lengths.into_iter().map(part).collect::<Result<Vec<_>>>().map(Value::list)
}
