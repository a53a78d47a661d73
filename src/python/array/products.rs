//! Sums of products: `@`, `tensordot` and `einsum`.

use stepfold_ops::primitive::{Contract, Primitive};
use stepfold_tensor::{DType, Layout};
use stepfold_trace::ValueId;

use super::{Array, broadcast_shapes, promote, shape_text};
use crate::Library;
use crate::arguments::{self, Arguments};
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

/// The arrays in the dtype of their product. PyTorch does not promote here.
pub fn factors(py: &mut Interpreter, library: Library, arrays: &[Array]) -> Result<Vec<ValueId>> {
    let dtypes = || arrays.iter().map(Array::dtype);
    let dtype = dtypes().reduce(|a, b| promote::common(library, a, b)).unwrap_or(DType::Float64);
    if let Some(other) = dtypes().find(|&other| library == Library::PyTorch && other != arrays[0].dtype()) {
        raise!(
            RuntimeError,
            "A product needs one dtype, but these are {} and {other}. Convert one, as with .float().",
            arrays[0].dtype()
        );
    }
    arrays.iter().map(|array| py.read(array).and_then(|value| py.cast(value, dtype))).collect()
}

/// A product of bools is true where any term is.
pub fn contract(py: &mut Interpreter, contract: Contract, operands: &[ValueId]) -> Result<ValueId> {
    let dtype = py.dtype(operands[0]);
    let working = if dtype == DType::Bool { DType::Int64 } else { dtype };
    let operands = operands.iter().map(|&operand| py.cast(operand, working)).collect::<Result<Vec<_>>>()?;
    let value = py.apply(Primitive::Contract(contract), &operands)?;
    py.cast(value, dtype)
}

fn check_pair(left: &[usize], left_axis: usize, right: &[usize], right_axis: usize) -> Result<()> {
    if left[left_axis] == right[right_axis] {
        return Ok(());
    }
    let message = format!(
        "{{first}} has the shape {} and {{second}} has {}. The product pairs axis {left_axis} of the first with axis \
         {right_axis} of the second, so their sizes must be equal, but they are {} and {}.",
        shape_text(left),
        shape_text(right),
        left[left_axis],
        right[right_axis]
    );
    Err(Error::clash(message, [("", left, Some(left_axis)), ("", right, Some(right_axis))]))
}

/// `left @ right`, for values of one dtype.
pub fn matmul(py: &mut Interpreter, left: ValueId, right: ValueId) -> Result<ValueId> {
    let (a, b) = (py.shape(left), py.shape(right));
    if a.is_empty() || b.is_empty() {
        raise!(ValueError, "A matrix product needs an axis on each side. To scale by a number, use *.");
    }
    check_pair(&a, a.len() - 1, &b, b.len().saturating_sub(2))?;
    let batch = |shape: &[usize]| shape[..shape.len().saturating_sub(2)].to_vec();
    if broadcast_shapes(&[batch(&a), batch(&b)]).is_err() {
        let sizes = |back: &usize| (a[a.len() - back], b[b.len() - back]);
        let back = (3..=a.len().min(b.len())).find(|back| matches!(sizes(back), (x, y) if x != y && x != 1 && y != 1));
        let back = back.unwrap_or(3);
        let message = format!(
            "{{first}} has the shape {} and {{second}} has {}. The axes before the last two must broadcast, \
             but {} meets {}.",
            shape_text(&a),
            shape_text(&b),
            sizes(&back).0,
            sizes(&back).1
        );
        return Err(Error::clash(message, [&a, &b].map(|shape| ("", &shape[..], Some(shape.len() - back)))));
    }
    contract(py, Contract::matmul(a.len(), b.len()), &[left, right])
}

pub fn matrix_product(py: &mut Interpreter, library: Library, left: &Value, right: &Value) -> Result<Value> {
    let arrays = [py.array_for(library, left)?, py.array_for(library, right)?];
    let values = factors(py, library, &arrays)?;
    if library == Library::PyTorch && py.dtype(values[0]) == DType::Bool {
        raise!(RuntimeError, "PyTorch has no matrix product of bools. Convert them, as with .float().");
    }
    let value = matmul(py, values[0], values[1])?;
    py.result(library, value)
}

/// Sums over these pairs of axes. The result has the other axes of `left`, and then those of `right`.
pub fn contract_axes(py: &mut Interpreter, left: ValueId, right: ValueId, pairs: &[(usize, usize)]) -> Result<ValueId> {
    let (a, b) = (py.shape(left), py.shape(right));
    pairs.iter().try_for_each(|&(first, second)| check_pair(&a, first, &b, second))?;
    let first: Vec<usize> = (0..a.len()).collect();
    let label = |axis: usize| pairs.iter().find(|pair| pair.1 == axis).map_or(a.len() + axis, |pair| pair.0);
    let second: Vec<usize> = (0..b.len()).map(label).collect();
    let result: Vec<usize> =
        first.iter().chain(&second).copied().filter(|&it| pairs.iter().all(|pair| pair.0 != it)).collect();
    contract(py, Contract::labelled(&[&first, &second], &result, |_| None), &[left, right])
}

/// `(a, b, axes)`: a number of axes, or two lists of them.
pub fn tensordot(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let arrays = [args.array(py, 0)?, args.array(py, 1)?];
    let lists = match args[2].as_sequence().as_deref() {
        Some([first, second]) => [py.ints(first)?, py.ints(second)?],
        _ => {
            let count = args.size(py, 2)?.min(64) as i64;
            [(-count..0).collect(), (0..count).collect()]
        }
    };
    if lists[0].len() != lists[1].len() {
        raise!(ValueError, "The two lists of axes must be equally long.");
    }
    let first = arguments::axes(args.library, &lists[0], arrays[0].rank())?;
    let second = arguments::axes(args.library, &lists[1], arrays[1].rank())?;
    let values = factors(py, args.library, &arrays)?;
    let value = contract_axes(py, values[0], values[1], &first.into_iter().zip(second).collect::<Vec<_>>())?;
    py.new_array(args.library, value).map(Value::Array)
}

/// `(a, b)`: each cell of one times each cell of the other. It promotes in both libraries.
pub fn outer(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let arrays = [args.array(py, 0)?, args.array(py, 1)?];
    if args.library == Library::PyTorch && arrays.iter().any(|array| array.rank() != 1) {
        raise!(RuntimeError, "outer needs two vectors.");
    }
    let column = super::views::reshape(py, &arrays[0], &[arrays[0].size(), 1])?;
    let row = super::views::reshape(py, &arrays[1], &[1, arrays[1].size()])?;
    super::pointwise::operate(py, args.library, crate::interpreter::Operator::Multiply, &column.into(), &row.into())
}

/// A letter, or an axis under `...`, counted from the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Letter(char),
    Spread(usize),
}

/// `spread` gives the number of axes under `...` from the number of letters.
fn labels(term: &str, spread: impl Fn(usize) -> usize) -> Result<Vec<Label>> {
    let (before, after) = term.split_once("...").map_or((term, None), |(before, after)| (before, Some(after)));
    let letters = || before.chars().chain(after.unwrap_or_default().chars());
    if let Some(odd) = letters().find(|letter| !letter.is_ascii_alphabetic()) {
        raise!(ValueError, "An einsum equation has letters, commas, `...` and `->`, but not `{odd}`.");
    }
    let middle = (0..after.map_or(0, |_| spread(letters().count()))).rev().map(Label::Spread);
    Ok(before
        .chars()
        .map(Label::Letter)
        .chain(middle)
        .chain(after.unwrap_or_default().chars().map(Label::Letter))
        .collect())
}

/// The labels of each operand and of the result.
fn parse_equation(library: Library, equation: &str, shapes: &[Vec<usize>]) -> Result<(Vec<Vec<Label>>, Vec<Label>)> {
    if equation.len() > 1000 {
        raise!(ValueError, "The equation is too long.");
    }
    let equation = equation.replace(' ', "");
    let (left, right) = equation.split_once("->").map_or((&*equation, None), |(left, right)| (left, Some(right)));
    let terms: Vec<&str> = left.split(',').collect();
    if terms.len() != shapes.len() {
        raise!(ValueError, "The equation names {} operands, but there are {}.", terms.len(), shapes.len());
    }
    let mut inputs = Vec::new();
    for (term, shape) in terms.iter().zip(shapes) {
        let own = labels(term, |letters| shape.len().saturating_sub(letters))?;
        if own.len() != shape.len() {
            raise!(
                ValueError,
                "'{term}' names {} axes, but its operand has the shape {}.",
                own.len(),
                shape_text(shape)
            );
        }
        inputs.push(own);
    }
    let all = inputs.concat();
    let spread = all.iter().map(|label| if let Label::Spread(back) = label { back + 1 } else { 0 }).max().unwrap_or(0);
    let Some(right) = right else {
        let is_lone =
            |label: &&Label| matches!(label, Label::Letter(_)) && all.iter().filter(|it| it == label).count() == 1;
        let mut lone: Vec<Label> = all.iter().filter(is_lone).copied().collect();
        lone.sort();
        return Ok((inputs, (0..spread).rev().map(Label::Spread).chain(lone).collect()));
    };
    let result = labels(right, |_| spread)?;
    if library == Library::NumPy && spread > 0 && !right.contains("...") {
        raise!(ValueError, "The operands have axes under `...`, so the result needs `...` too.");
    }
    for (at, label) in result.iter().enumerate() {
        if let (Label::Letter(letter), true) = (label, !all.contains(label) || result[..at].contains(label)) {
            raise!(ValueError, "The result's letter {letter} must come from an operand, and stand only once.");
        }
    }
    Ok((inputs, result))
}

fn check_sizes(inputs: &[Vec<Label>], shapes: &[Vec<usize>]) -> Result<()> {
    let axes: Vec<(usize, usize)> =
        (0..inputs.len()).flat_map(|at| (0..inputs[at].len()).map(move |axis| (at, axis))).collect();
    for (next, &(a, i)) in axes.iter().enumerate() {
        for &(b, j) in axes[next + 1..].iter().filter(|&&(b, j)| inputs[b][j] == inputs[a][i]) {
            let (first, second) = (shapes[a][i], shapes[b][j]);
            if first != second && (a == b || (first != 1 && second != 1)) {
                let label =
                    if let Label::Letter(letter) = inputs[a][i] { letter.to_string() } else { "...".to_owned() };
                let message =
                    format!("`{label}` must have one size, but it is {first} in {{first}} and {second} in {{second}}.");
                return Err(Error::clash(message, [("", &shapes[a], Some(i)), ("", &shapes[b], Some(j))]));
            }
        }
    }
    Ok(())
}

/// `(equation, *operands)`.
pub fn einsum(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut operands = py.items(&args[1])?;
    if let (Library::PyTorch, [list]) = (args.library, &operands[..]) {
        operands = list.as_sequence().unwrap_or(operands.clone());
    }
    let arrays = operands.iter().map(|operand| py.array_for(args.library, operand)).collect::<Result<Vec<_>>>()?;
    einsum_of(py, args.library, args.text(0)?, &arrays)
}

pub fn einsum_of(py: &mut Interpreter, library: Library, equation: &str, arrays: &[Array]) -> Result<Value> {
    let shapes: Vec<Vec<usize>> = arrays.iter().map(Array::shape).collect();
    let (inputs, result) = parse_equation(library, equation, &shapes)?;
    check_sizes(&inputs, &shapes)?;
    if let ([own], [array]) = (&inputs[..], arrays)
        && own.iter().all(|label| result.contains(label))
    {
        let layout = array.layout();
        let axes = |label: Label| (0..own.len()).filter(move |&axis| own[axis] == label);
        let shape = result.iter().filter_map(|&label| axes(label).next()).map(|axis| layout.shape[axis]).collect();
        let strides = result.iter().map(|&label| axes(label).map(|axis| layout.strides[axis]).sum()).collect();
        return py.view_of(array, Layout { shape, strides, offset: layout.offset }).map(Value::Array);
    }
    let is_summed = inputs.iter().flatten().any(|label| !result.contains(label));
    let mut values = factors(py, if is_summed { library } else { Library::NumPy }, arrays)?;
    if library == Library::PyTorch && (values.len() == 1 || !is_summed) {
        let dtype = arrays.iter().map(Array::dtype).fold(DType::Bool, |a, b| promote::common(library, a, b));
        let is_trace = values.len() == 1 && is_summed;
        let dtype = if is_trace { promote::total_for(library, dtype) } else { dtype };
        values = values.into_iter().map(|value| py.cast(value, dtype)).collect::<Result<_>>()?;
    }
    let letter = |label: &Label| if let Label::Letter(letter) = label { Some(*letter) } else { None };
    let mut value = values[0];
    let mut held = inputs[0].clone();
    if values.len() == 1 {
        value = contract(py, Contract::labelled(&[&held], &result, letter), &values)?;
    }
    for next in 1..values.len() {
        let mut kept = [&held[..], &inputs[next]].concat();
        kept.sort();
        kept.dedup();
        kept.retain(|label| result.contains(label) || inputs[next + 1..].iter().any(|later| later.contains(label)));
        let is_last = next + 1 == values.len();
        let kept = if is_last { result.clone() } else { kept };
        value = contract(py, Contract::labelled(&[&held, &inputs[next]], &kept, letter), &[value, values[next]])?;
        if !is_last {
            py.stage(value, "partial product", format!("Joins the first {} operands.", next + 1));
        }
        held = kept;
    }
    py.result(library, value)
}
