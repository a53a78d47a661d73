//! Arrays from Python's values, and back.

use stepfold_base::limits::MAX_RANK;
use stepfold_tensor::{DType, Scalar, Tensor, shape};
use stepfold_trace::ValueId;

use super::promote::{common, dtype_of_number};
use super::{Array, shape_text};
use crate::Library;
use crate::error::{Error, Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::narrow;
use crate::torch::hooks;
use crate::value::Value;

/// The dtype that a value names, such as `np.float32`, `float` or `'int8'`.
pub fn dtype_of(library: Library, value: &Value) -> Result<DType> {
    let name = match value {
        Value::DType(dtype, own) if *own == library => return Ok(*dtype),
        Value::DType(dtype, own) => {
            raise!(TypeError, "This {dtype} is {}'s, but {}'s is needed.", own.name(), library.name())
        }
        Value::Builtin(_, name @ ("int" | "float" | "bool"), _) => *name,
        Value::Builtin(_, name @ ("str" | "complex"), _) => refuse!("stepfold does not read the dtype {name}."),
        Value::Str(name) if library == Library::NumPy => name.trim_start_matches(['<', '=']),
        _ => raise!(
            TypeError,
            "A dtype is needed here, not {}. If this is a size, put the whole shape in brackets, as in zeros((2, 3)).",
            value.described()
        ),
    };
    Ok(match name {
        "int" | "long" | "intp" | "i8" | "l" => DType::Int64,
        "float" | "double" | "f8" | "d" => DType::Float64,
        "single" | "f4" | "f" => DType::Float32,
        "half" | "f2" | "e" => DType::Float16,
        "i4" | "i" => DType::Int32,
        "i2" => DType::Int16,
        "i1" => DType::Int8,
        "u1" | "B" => DType::UInt8,
        "?" => DType::Bool,
        _ => match name.parse::<DType>() {
            Ok(dtype) if dtype != DType::BFloat16 && !dtype.is_complex() => dtype,
            _ => refuse!("stepfold does not read the dtype '{name:.40}'."),
        },
    })
}

/// Part of a nested list, in row-major order.
enum Piece {
    Numbers(Vec<Scalar>),
    Array(Array),
}

struct Flattened {
    library: Library,
    pieces: Vec<Piece>,
    dtype: Option<DType>,
}

impl Interpreter<'_> {
    /// The array that a function of this library takes a value for.
    pub fn array_for(&mut self, library: Library, value: &Value) -> Result<Array> {
        match (value, library) {
            (Value::Array(array), _) if array.library() == library => Ok(array.clone()),
            (Value::Array(tensor), Library::NumPy) => {
                hooks::check_numpy_may_see(self, tensor)?;
                self.note_operand("", tensor);
                Ok(self.array_at(library, tensor.place()))
            }
            (_, Library::NumPy) => {
                let value = self.tensor_from(library, value, None)?;
                self.new_array(library, value)
            }
            _ => raise!(TypeError, "A tensor is needed, not {}. Make one with torch.tensor(…).", value.described()),
        }
    }

    /// The value of a number, an array or lists of them, as `np.array` and `torch.tensor` read them.
    pub fn tensor_from(&mut self, library: Library, value: &Value, dtype: Option<DType>) -> Result<ValueId> {
        if let Value::Array(array) = value {
            if library == Library::NumPy && array.library() == Library::PyTorch {
                hooks::check_numpy_may_see(self, array)?;
            }
            let value = self.read(array)?;
            return narrow::cast(self, library, value, dtype.unwrap_or(array.dtype()));
        }
        let mut flat = Flattened { library, pieces: Vec::new(), dtype: None };
        let shape = self.flatten_into(value, 0, &mut flat)?;
        let dtype = dtype.or(flat.dtype).unwrap_or(library.default_float());
        let mut parts = Vec::new();
        let is_alone = flat.pieces.len() == 1;
        for piece in flat.pieces {
            parts.push(match piece {
                Piece::Numbers(mut numbers) => {
                    if narrow::saturates(library, dtype) {
                        numbers.iter_mut().for_each(|number| *number = number.saturating_to(dtype));
                    }
                    numbers.iter().try_for_each(|&number| check_fits(library, number, dtype))?;
                    let own = if is_alone { shape.clone() } else { vec![numbers.len()] };
                    self.given(Tensor::from_scalars(dtype, &own, &numbers)?)?
                }
                Piece::Array(array) => {
                    let value = self.read(&array)?;
                    let value = narrow::cast(self, library, value, dtype)?;
                    self.flatten(value)?
                }
            });
        }
        let whole = match parts[..] {
            [] => return self.given(Tensor::from_scalars(dtype, &shape, &[])?),
            [only] => only,
            _ => self.join(&parts, 0)?,
        };
        self.reshape(whole, &shape)
    }

    /// Gives the value's shape.
    fn flatten_into(&mut self, value: &Value, depth: usize, flat: &mut Flattened) -> Result<Vec<usize>> {
        self.spend(4)?;
        let library = flat.library;
        let mut note = |dtype| flat.dtype = Some(flat.dtype.map_or(dtype, |known| common(library, known, dtype)));
        if let Some(number) = value.as_number() {
            note(dtype_of_number(library, number));
            match flat.pieces.last_mut() {
                Some(Piece::Numbers(numbers)) if numbers.len() < crate::interpreter::MAX_ITEMS => numbers.push(number),
                Some(Piece::Numbers(_)) => refuse!("These lists hold too many numbers. Use an array."),
                _ => flat.pieces.push(Piece::Numbers(vec![number])),
            }
            return Ok(Vec::new());
        }
        let items = match value {
            Value::Array(array) => {
                let is_number = library == Library::PyTorch && array.library() == Library::PyTorch;
                if is_number && array.size() != 1 {
                    raise!(ValueError, "In a list, only a tensor of one cell counts as a number. Use torch.stack.");
                }
                if library == Library::NumPy && array.library() == Library::PyTorch {
                    hooks::check_numpy_may_see(self, array)?;
                }
                note(array.dtype());
                flat.pieces.push(Piece::Array(array.clone()));
                self.spend(100)?;
                return Ok(if is_number { Vec::new() } else { array.shape() });
            }
            Value::Tuple(_) | Value::List(_) | Value::Range(_) if depth < MAX_RANK => self.items(value)?,
            Value::Tuple(_) | Value::List(_) => refuse!("The lists are nested more than {MAX_RANK} deep."),
            _ => refuse!("stepfold's {}s hold only numbers, and this is {}.", library.noun(), value.described()),
        };
        let mut first: Option<Vec<usize>> = None;
        for (at, item) in items.iter().enumerate() {
            let own = self.flatten_into(item, depth + 1, flat)?;
            let first = first.get_or_insert_with(|| own.clone());
            if *first != own {
                let (wanted, found) = (shape_text(first), shape_text(&own));
                let message = format!("The rows are ragged: item 0 has the shape {wanted}, but item {at} has {found}.");
                let axis = first.iter().zip(&own).position(|(a, b)| a != b);
                return Err(Error::clash(message, [("item 0", first, axis), (&format!("item {at}"), &own, axis)]));
            }
        }
        let shape = [vec![items.len()], first.unwrap_or_default()].concat();
        shape::checked_len(DType::Bool, &shape)?;
        Ok(shape)
    }

    /// One of Python's numbers in a dtype that must be able to hold it.
    pub fn checked_scalar(&mut self, library: Library, number: Scalar, dtype: DType) -> Result<ValueId> {
        check_fits(library, number, dtype).map(|()| self.scalar(dtype, number))
    }

    /// `tolist()`.
    pub fn nested_lists(&mut self, array: &Array) -> Result<Value> {
        fn nest(shape: &[usize], cells: &mut dyn Iterator<Item = Scalar>) -> Value {
            match shape {
                [] => cells.next().map_or(Value::None, Value::from),
                [size, inner @ ..] => Value::list((0..*size).map(|_| nest(inner, cells))),
            }
        }
        let shape = array.shape();
        self.make_room(shape.iter().map(|&size| size.max(1)).product())?;
        Ok(nest(&shape, &mut self.cells(array)?.iter()))
    }
}

fn check_fits(library: Library, number: Scalar, dtype: DType) -> Result<()> {
    let Some((low, high)) = dtype.integer_range().filter(|_| dtype != DType::Bool) else { return Ok(()) };
    // PyTorch lets a small negative number wrap round in an unsigned dtype.
    let least = if library == Library::PyTorch && low == 0 { -high } else { low };
    if number.is_finite() && (least..=high).contains(&number.as_int()) {
        return Ok(());
    }
    let exception = match library {
        Library::PyTorch => "RuntimeError",
        Library::NumPy if number.is_nan() => "ValueError",
        Library::NumPy => "OverflowError",
    };
    let number = number.show(DType::Float64);
    Err(Error::new(
        exception,
        format!("{number} does not fit in {dtype}, which holds the integers from {low} to {high}."),
    ))
}
