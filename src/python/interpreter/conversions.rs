//! Values as the plain things that functions need.

use stepfold_tensor::Scalar;

use super::Interpreter;
use crate::Library;
use crate::error::{Error, Result, raise, refuse};
use crate::value::Value;

impl Interpreter<'_> {
    /// One of Python's numbers, or the number in an array of one cell.
    pub fn number(&mut self, value: &Value) -> Result<Scalar> {
        match (value.as_number(), value) {
            (Some(number), _) => Ok(number),
            (_, Value::Array(array)) if array.library() == Library::NumPy && array.rank() > 0 => {
                let shape = crate::array::shape_text(&array.shape());
                raise!(TypeError, "A single number is needed, and this array has the shape {shape}.")
            }
            (_, Value::Array(array)) => self.item(array),
            _ => raise!(TypeError, "A number is needed, not {}.", value.described()),
        }
    }

    pub fn float(&mut self, value: &Value) -> Result<f64> {
        self.number(value).map(Scalar::as_f64)
    }

    pub fn int(&mut self, value: &Value) -> Result<i64> {
        if value.as_number().is_none() && value.as_array().is_none() {
            raise!(TypeError, "An integer is needed, not {}.", value.described());
        }
        match self.number(value)? {
            Scalar::Float(number) => {
                raise!(TypeError, "An integer is needed, and {number:?} is a float. To divide, use // and not /.")
            }
            number => i64::try_from(number.as_int()).or_else(|_| refuse!("{} is too large here.", number.as_int())),
        }
    }

    /// One integer, or a sequence of them.
    pub fn ints(&mut self, value: &Value) -> Result<Vec<i64>> {
        let is_many = value.is_sequence()
            || matches!(value, Value::Range(_))
            || value.as_array().is_some_and(|it| it.rank() == 1);
        if !is_many {
            return Ok(vec![self.int(value)?]);
        }
        if let Some(array) = value.as_array().filter(|array| array.dtype().is_integer()) {
            return Ok(self.cells(array)?.ints());
        }
        self.items(value)?.iter().map(|item| self.int(item)).collect()
    }

    /// `bool(value)`.
    pub fn truth(&mut self, value: &Value) -> Result<bool> {
        Ok(match value {
            Value::None => false,
            Value::Bool(flag) => *flag,
            Value::Int(number) => *number != 0,
            Value::Float(number) => *number != 0.0,
            Value::Array(array) if array.size() == 1 => self.item(array)?.as_bool(),
            Value::Array(array) => {
                let message = format!(
                    "One true or false is needed here, but this {} has {} cells. Use .any() or .all(), and join masks \
                     with & and |, as in (a > 2) & (a < 8).",
                    array.library().noun(),
                    array.size()
                );
                return Err(Error::new(
                    if array.library() == Library::NumPy { "ValueError" } else { "RuntimeError" },
                    message,
                ));
            }
            _ => match self.call_special(value, "__bool__", [])? {
                Some(answer) => matches!(answer, Value::Bool(true)),
                None => self.optional_len(value)? != Some(0),
            },
        })
    }

    fn optional_len(&mut self, value: &Value) -> Result<Option<u64>> {
        let len = match value {
            Value::Str(text) => {
                self.spend(text.len() as u64 / 64)?;
                text.chars().count()
            }
            Value::Tuple(tuple) => tuple.items.len(),
            Value::List(items) => items.borrow().len(),
            Value::Dict(entries) | Value::Set(entries) => entries.borrow().len(),
            Value::Range(range) => return Ok(Some(range.len())),
            Value::Array(array) => return Ok(array.shape().first().map(|&size| size as u64)),
            _ => {
                let answer = self.call_special(value, "__len__", [])?;
                return answer.map(|len| self.int(&len).map(|len| len.max(0) as u64)).transpose();
            }
        };
        Ok(Some(len as u64))
    }

    pub fn len(&mut self, value: &Value) -> Result<u64> {
        match (self.optional_len(value)?, value) {
            (Some(len), _) => Ok(len),
            (None, Value::Array(_)) => raise!(TypeError, "This is a single number with no axes, so it has no length."),
            _ => raise!(TypeError, "This is {}, which has no length.", value.described()),
        }
    }
}
