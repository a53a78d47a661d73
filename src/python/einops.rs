//! einops, on the arrays of both libraries.

use stepfold_base::limits::MAX_RANK;
use stepfold_ops::primitive::ReduceKind;
use stepfold_tensor::{DType, shape};

use crate::Library;
use crate::arguments::{Arguments, Keywords};
use crate::array::reduce::{Reduction, reduced};
use crate::array::{Array, join, products, shape_text, views};
use crate::builtin::{Builtin, Module, function, method};
use crate::class::NativeClass;
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static EINOPS: Module = Module {
    name: "einops",
    library: Library::NumPy,
    tables: &[&[
        function(
            "rearrange(tensor, pattern, **sizes)",
            "Splits, reorders and merges the axes of {tensor} as {pattern} says.",
            apply,
        ),
        function(
            "reduce(tensor, pattern, reduction, **sizes)",
            "Takes the {reduction} of {tensor} over the axes that {pattern} drops.",
            apply,
        ),
        function("repeat(tensor, pattern, **sizes)", "Repeats {tensor} along the axes that {pattern} adds.", apply),
        function(
            "einsum(*tensors_and_pattern)",
            "Multiplies {0} where names match, and adds up over the names that the pattern drops.",
            einsum,
        ),
    ]],
    classes: &[],
    modules: &[&Module { modules: &[&LAYERS], ..empty("einops.layers") }],
};

const fn empty(name: &'static str) -> Module {
    Module { name, library: Library::PyTorch, tables: &[], classes: &[], modules: &[] }
}

static LAYERS: Module = Module { classes: &[&REARRANGE, &REDUCE], ..empty("einops.layers.torch") };

static REARRANGE: NativeClass = layer("Rearrange");
static REDUCE: NativeClass = layer("Reduce");

/// A layer that calls the function of its name.
const fn layer(name: &'static str) -> NativeClass {
    static MEMBERS: &[Builtin] = &[
        method("__init__(self, *arguments, **sizes)", "", |py, args| {
            let class = Value::Class(py.class(&crate::torch::MODULE));
            py.call_method(&class, "__init__", [args[0].clone()])?;
            args.instance()?.set_state((args[1].clone(), args.options.clone()));
            Ok(Value::None)
        }),
        method("forward(self, input)", "", |py, args| {
            let (arguments, sizes) =
                args.instance()?.state::<(Value, Keywords)>().map(|it| it.clone()).unwrap_or_default();
            let function = py.attribute(&Value::Module(&EINOPS), &args.name.to_lowercase())?;
            let positional = [vec![args[1].clone()], arguments.as_sequence().unwrap_or_default()].concat();
            py.call_with(&function, positional, sizes)
        }),
    ];
    NativeClass { name, base: Some(&crate::torch::MODULE), library: Library::PyTorch, members: MEMBERS }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Axis<'p> {
    Named(&'p str),
    /// A size that the pattern gives, and where it stands, since no two are the same axis.
    Sized(usize, usize),
    /// One of the axes under `...`.
    Spread(usize),
}

/// The axes of a tensor, each made of any number of the pattern's.
type Groups<'p> = Vec<Vec<Axis<'p>>>;

/// `spread` is the number of axes under `...`.
fn groups(side: &str, spread: usize) -> Result<Groups<'_>> {
    let mut groups = Groups::new();
    let mut is_open = false;
    let mut rest = side.trim_start();
    while let Some(first) = rest.chars().next() {
        let len = if matches!(first, '(' | ')') { 1 } else { rest.find([' ', '(', ')']).unwrap_or(rest.len()) };
        let (word, after) = rest.split_at(len);
        rest = after.trim_start();
        let axes = match word {
            "(" | ")" if is_open == (word == "(") => {
                raise!(RuntimeError, "The brackets of '{side}' must be paired, and not nested.")
            }
            "(" | ")" => {
                is_open = !is_open;
                groups.extend(is_open.then(Vec::new));
                continue;
            }
            "..." => (0..spread).map(Axis::Spread).collect(),
            "1" if is_open => Vec::new(),
            "1" => {
                groups.push(Vec::new());
                continue;
            }
            _ if let Ok(size @ 1..) = word.parse() => vec![Axis::Sized(size, word.as_ptr().addr())],
            _ if first.is_alphabetic() && word.chars().all(|it| it.is_alphanumeric() || it == '_') => {
                vec![Axis::Named(word)]
            }
            _ => raise!(RuntimeError, "'{word:.40}' cannot name an axis. Put a space between names."),
        };
        match groups.last_mut().filter(|_| is_open) {
            Some(group) => group.extend(axes),
            None => groups.extend(axes.into_iter().map(|axis| vec![axis])),
        }
    }
    if is_open {
        raise!(RuntimeError, "A bracket of '{side}' is never closed.");
    }
    Ok(groups)
}

impl std::fmt::Display for Axis<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Axis::Named(name) => f.write_str(name),
            Axis::Sized(size, _) => write!(f, "{size}"),
            Axis::Spread(_) => f.write_str("..."),
        }
    }
}

fn sides(pattern: &str) -> Result<(&str, &str)> {
    match pattern.split_once("->") {
        Some(sides) if pattern.len() <= 1000 => Ok(sides),
        _ => raise!(RuntimeError, "A pattern has the axes of the tensor, then `->`, and then those of the result."),
    }
}

/// The array, or a list of arrays as one with a new first axis.
fn operand(py: &mut Interpreter, value: &Value) -> Result<Array> {
    let items = value.as_sequence().unwrap_or(vec![value.clone()]);
    let arrays: Option<Vec<Array>> = items.iter().map(|item| item.as_array().cloned()).collect();
    match arrays.as_deref() {
        Some([only]) if !value.is_sequence() => Ok(only.clone()),
        Some(arrays @ [first, ..]) => join::stack(py, first.library(), arrays, 0),
        _ => raise!(
            RuntimeError,
            "einops needs an array, a tensor or a list of them, and this is {}.",
            value.described()
        ),
    }
}

/// The size of every axis of the pattern.
fn sizes<'p>(
    py: &mut Interpreter,
    args: &'p Arguments,
    shape: &[usize],
    from: &Groups<'p>,
    all: &[Axis<'p>],
) -> Result<Vec<(Axis<'p>, usize)>> {
    let mut known: Vec<_> = all
        .iter()
        .filter_map(|&axis| if let Axis::Sized(size, _) = axis { Some((axis, size)) } else { None })
        .collect();
    for (name, size) in &args.options {
        let (true, Ok(size)) = (all.contains(&Axis::Named(name)), usize::try_from(py.int(size)?)) else {
            raise!(RuntimeError, "{name:.40} must be an axis of the pattern, with a size that is not negative.")
        };
        known.push((Axis::Named(name), size));
    }
    for (at, (group, &size)) in from.iter().zip(shape).enumerate() {
        let size_of = |axis: &Axis| known.iter().find(|it| it.0 == *axis).map(|it| it.1);
        let given = group.iter().filter_map(size_of).fold(1, usize::saturating_mul);
        let names = group.iter().map(Axis::to_string).collect::<Vec<_>>().join(" ");
        match group.iter().filter(|axis| size_of(axis).is_none()).collect::<Vec<_>>()[..] {
            [] if given == size => {}
            [] => raise!(RuntimeError, "Axis {at} has the size {size}, but ({names}) needs {given}."),
            [&unknown] if given > 0 && size.is_multiple_of(given) => known.push((unknown, size / given)),
            [_] => raise!(
                RuntimeError,
                "Axis {at} has the size {size}, which cannot be split into ({names}): {given} does not divide {size}."
            ),
            [first, ..] => raise!(RuntimeError, "To split ({names}), give all its sizes but one, as in {first}=2."),
        }
    }
    Ok(known)
}

/// `rearrange`, `reduce` or `repeat`, by the function's name.
fn apply(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = operand(py, &args[0])?;
    let (left, right) = sides(args.text(1)?)?;
    let spread = if left.contains("...") { array.rank().saturating_sub(groups(left, 0)?.len()) } else { 0 };
    let (from, to) = (groups(left, spread)?, groups(right, spread)?);
    if from.len() != array.rank() {
        raise!(
            RuntimeError,
            "'{}' names {} axes, but the shape is {}.",
            left.trim(),
            from.len(),
            shape_text(&array.shape())
        );
    }
    let (before, after) = (from.concat(), to.concat());
    check_names(args.name, &before, &after)?;
    let known = sizes(py, args, &array.shape(), &from, &[&before[..], &after].concat())?;
    let size_of = |axis: &Axis| {
        let size = known.iter().find(|it| it.0 == *axis).map(|it| it.1);
        size.ok_or_else(|| Error::new("RuntimeError", format!("The new axis {axis} needs a size, as in {axis}=2.")))
    };
    let split_shape = before.iter().map(size_of).collect::<Result<Vec<_>>>()?;
    let full_shape = after.iter().map(size_of).collect::<Result<Vec<_>>>()?;
    shape::checked_len(DType::Bool, &split_shape).and(shape::checked_len(array.dtype(), &full_shape))?;
    let mut result = views::reshape(py, &array, &split_shape)?;
    let dropped: Vec<usize> = (0..before.len()).filter(|&at| !after.contains(&before[at])).collect();
    // The order comes first, as in einops, which settles the strides of a reduction's result.
    let mut order: Vec<usize> = after.iter().filter_map(|axis| before.iter().position(|it| it == axis)).collect();
    let kept = order.len();
    order.extend(dropped);
    result = views::permute(py, &result, &order)?;
    if kept < order.len() {
        result = reduce(py, args, &result, (kept..order.len()).collect())?;
    }
    let added: Vec<usize> = (0..after.len()).filter(|&at| !before.contains(&after[at])).collect();
    if !added.is_empty() {
        result = views::unsqueeze(py, &result, &added)?;
        result = views::broadcast_to(py, &result, &full_shape)?;
        if array.library() == Library::NumPy {
            result = py.copy_of(&result)?;
        }
    }
    let merged = to.iter().map(|group| group.iter().map(size_of).product()).collect::<Result<Vec<usize>>>()?;
    let result = views::reshape(py, &result, &merged)?;
    Ok(if result.place() == array.place() { array } else { result }.into())
}

fn check_names(function: &str, before: &[Axis], after: &[Axis]) -> Result<()> {
    for (own, other, may_be_alone) in [(before, after, function == "reduce"), (after, before, function == "repeat")] {
        if own.len() > MAX_RANK {
            crate::error::refuse!("The pattern has {} axes on one side, and the limit is {MAX_RANK}.", own.len());
        }
        for (at, axis) in own.iter().enumerate() {
            if own[..at].contains(axis) {
                raise!(RuntimeError, "The axis {axis} stands twice on one side of the pattern.");
            }
            if !may_be_alone && !other.contains(axis) {
                raise!(
                    RuntimeError,
                    "The axis {axis} stands on only one side of the pattern. reduce drops axes, and repeat adds them."
                );
            }
        }
    }
    Ok(())
}

fn reduce(py: &mut Interpreter, args: &Arguments, array: &Array, axes: Vec<usize>) -> Result<Array> {
    let name = args.choice("reduction", &["sum", "mean", "max", "min", "prod", "any", "all"])?;
    let kind = match name {
        "mean" if !array.dtype().is_inexact() => {
            raise!(NotImplementedError, "einops takes the mean only of floats, and this is {}.", array.dtype())
        }
        "mean" => ReduceKind::Mean,
        "sum" => ReduceKind::Sum,
        "max" => ReduceKind::Max,
        "min" => ReduceKind::Min,
        "prod" => ReduceKind::Prod,
        "any" => ReduceKind::Any,
        _ => ReduceKind::All,
    };
    let reduction = Reduction { library: array.library(), value: py.read(array)?, axes, keep_dims: false };
    let value = reduced(py, reduction, kind, name, true)?;
    py.new_array(array.library(), value)
}

/// The library's einsum, with a letter for each name.
fn einsum(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let values = py.items(&args[0])?;
    let [tensors @ .., Value::Str(pattern)] = &values[..] else {
        raise!(ValueError, "einops.einsum takes the tensors, and then the pattern.")
    };
    sides(pattern)?;
    let spaced = pattern.replace(',', " , ").replace("->", " -> ");
    let mut names: Vec<&str> = Vec::new();
    let mut equation = String::new();
    for word in spaced.split_whitespace() {
        if !word.starts_with(char::is_alphabetic) {
            equation.push_str(word);
            continue;
        }
        names.extend((!names.contains(&word)).then_some(word));
        equation.push(
            names.iter().zip(('a'..='z').chain('A'..='Z')).find(|(name, _)| **name == word).map_or('?', |it| it.1),
        );
    }
    let arrays = tensors.iter().map(|tensor| operand(py, tensor)).collect::<Result<Vec<_>>>()?;
    products::einsum_of(py, arrays.first().map_or(Library::NumPy, Array::library), &equation, &arrays)
}
