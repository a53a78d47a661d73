//! Operators on any values.

use std::cmp::Ordering;

use stepfold_tensor::{DType, Scalar};

use super::{Interpreter, Operator, Prefix};
use crate::Library;
use crate::array::{dtype_of, pointwise};
use crate::error::{Error, Result, raise, refuse};
use crate::value::{TupleKind, Value};
use stepfold_script::numbers::{self, NoResult};

pub fn too_large() -> Error {
    Error::refusal(numbers::TOO_LARGE.message)
}

/// The value for what Python's own arithmetic gave.
pub fn plain_number(outcome: Result<Scalar, NoResult>) -> Result<Value> {
    match outcome {
        Ok(Scalar::Complex(_)) => refuse!("This is a complex number, which stepfold does not read in scripts."),
        Ok(number) => Ok(number.into()),
        Err(NoResult { exception: Some(exception), message }) => Err(Error::new(exception, message)),
        Err(NoResult { exception: None, message }) => Err(Error::refusal(message)),
    }
}

/// Whether an array's operators take the value.
fn meets(array: &Value, other: &Value, operator: Operator) -> bool {
    let Value::Array(array) = array else { return false };
    let is_list = other.is_sequence() || matches!(other, Value::Range(_));
    let repeats = operator == Operator::Multiply && array.is_numpy_scalar();
    other.as_number().is_some()
        || other.as_array().is_some()
        || (is_list && array.library() == Library::NumPy && !repeats)
}

impl Interpreter<'_> {
    pub fn binary(&mut self, operator: Operator, left: &Value, right: &Value) -> Result<Value> {
        if meets(left, right, operator) || meets(right, left, operator) {
            return pointwise::infix(self, operator, left, right);
        }
        if let (Operator::Equal | Operator::NotEqual, Value::Array(array), Value::None) = (operator, left, right)
            && array.library() == Library::NumPy
        {
            let answers =
                self.generate(DType::Bool, &array.shape(), |_| Scalar::Bool(operator == Operator::NotEqual))?;
            return self.result(Library::NumPy, answers);
        }
        let result = match left.as_number().zip(right.as_number()) {
            Some((a, b)) => return self.on_numbers(operator, a, b),
            None if left.as_instance().or(right.as_instance()).is_some() => self.on_instances(operator, left, right)?,
            None if operator.compares() => self.compare_values(operator, left, right)?,
            None => self.on_collections(operator, left, right)?,
        };
        match (result, operator) {
            (Some(result), _) => Ok(result),
            (None, Operator::Equal | Operator::NotEqual) => {
                Ok(Value::Bool(left.is(right) == (operator == Operator::Equal)))
            }
            _ => {
                let hint = if left.is_sequence() || right.is_sequence() {
                    " For arithmetic, make the list an array or a tensor."
                } else {
                    ""
                };
                raise!(
                    TypeError,
                    "`{}` cannot join {} and {}.{hint}",
                    operator.sign(),
                    left.described(),
                    right.described()
                )
            }
        }
    }

    /// Where Python's own arithmetic makes a NaN or an infinity, that becomes an op, so that it can be found.
    fn on_numbers(&mut self, operator: Operator, a: Scalar, b: Scalar) -> Result<Value> {
        let result = plain_number(numbers::infix(operator, a, b))?;
        if let Value::Float(number) = result
            && ((number.is_nan() && !a.is_nan() && !b.is_nan())
                || (number.is_infinite() && a.is_finite() && b.is_finite()))
        {
            pointwise::infix(self, operator, &a.into(), &b.into())?;
        }
        Ok(result)
    }

    fn on_instances(&mut self, operator: Operator, left: &Value, right: &Value) -> Result<Option<Value>> {
        let (own, reflected) = operator.methods();
        for (owner, name, other) in [(left, own, right), (right, reflected, left)] {
            if let Some(result) = self.call_special(owner, &format!("__{name}__"), [other.clone()])? {
                return Ok(Some(result));
            }
        }
        if operator != Operator::NotEqual {
            return Ok(None);
        }
        let equal = self.on_instances(Operator::Equal, left, right)?;
        equal.map(|equal| self.truth(&equal).map(|truth| Value::Bool(!truth))).transpose()
    }

    /// The truth of a comparison.
    pub fn holds(&mut self, operator: Operator, left: &Value, right: &Value) -> Result<bool> {
        let answer = self.nested(|py| py.binary(operator, left, right))?;
        self.truth(&answer)
    }

    /// Equality, as a list looks for an item.
    pub fn equals(&mut self, left: &Value, right: &Value) -> Result<bool> {
        Ok(left.is(right) || self.holds(Operator::Equal, left, right)?)
    }

    fn compare_values(&mut self, operator: Operator, left: &Value, right: &Value) -> Result<Option<Value>> {
        let tests_equality = operator <= Operator::NotEqual;
        let order = match (left, right) {
            (Value::Str(a), Value::Str(b)) => self.spend(a.len().min(b.len()) as u64 / 64).map(|()| Some(a.cmp(b)))?,
            (Value::Tuple(_), Value::Tuple(_)) | (Value::List(_), Value::List(_)) => {
                let (a, b) = (self.items(left)?, self.items(right)?);
                for (a, b) in a.iter().zip(&b).take_while(|_| !tests_equality || a.len() == b.len()) {
                    if !self.equals(a, b)? {
                        let answer =
                            if tests_equality { operator == Operator::NotEqual } else { self.holds(operator, a, b)? };
                        return Ok(Some(Value::Bool(answer)));
                    }
                }
                Some(a.len().cmp(&b.len()))
            }
            (Value::Set(a), Value::Set(b)) => {
                let (a, b) = (a.borrow(), b.borrow());
                self.make_room(a.len())?;
                let shared = a.keys().filter(|key| b.contains_key(*key)).count();
                (shared == a.len().min(b.len())).then(|| a.len().cmp(&b.len()))
            }
            _ if !tests_equality => return Ok(None),
            (Value::Dict(a), Value::Dict(b)) => {
                let (a, b) = (a.borrow().clone(), b.borrow().clone());
                self.make_room(a.len() + b.len())?;
                let mut is_equal = a.len() == b.len();
                for (key, (_, value)) in a.iter() {
                    is_equal = is_equal && b.get(key).map_or(Ok(false), |other| self.equals(value, &other.1))?;
                }
                is_equal.then_some(Ordering::Equal)
            }
            (Value::Range(a), Value::Range(b)) => (a == b).then_some(Ordering::Equal),
            (Value::DType(dtype, library), other) | (other, Value::DType(dtype, library)) => {
                let may_name = *library == Library::NumPy || matches!(other, Value::DType(..));
                let named: Option<DType> = dtype_of(*library, other).ok().filter(|_| may_name);
                (named == Some(*dtype)).then_some(Ordering::Equal)
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::Bool(operator.holds_for(order))))
    }

    fn on_collections(&mut self, operator: Operator, left: &Value, right: &Value) -> Result<Option<Value>> {
        let is_count = |value: &Value| {
            matches!(value, Value::Int(_) | Value::Bool(_))
                || value.as_array().is_some_and(|it| it.rank() == 0 && it.dtype().is_integer())
        };
        Ok(Some(match (operator, left, right) {
            (Operator::Modulo, Value::Str(text), _) => self.format_percent(text, right)?.into(),
            (Operator::Add, Value::Str(a), Value::Str(b)) => {
                self.make_room_for_text(a.len() + b.len())?;
                format!("{a}{b}").into()
            }
            (Operator::Add, Value::List(_), Value::List(_)) | (Operator::Add, Value::Tuple(_), Value::Tuple(_)) => {
                let items = [self.items(left)?, self.items(right)?].concat();
                self.make_room(items.len())?;
                like(left, items)
            }
            (Operator::Multiply, _, _) if is_count(left) && !is_count(right) => {
                return self.on_collections(operator, right, left);
            }
            (Operator::Multiply, Value::Str(text), _) if is_count(right) => {
                let count = self.repeats(text.len(), right)?;
                self.make_room_for_text(text.len().saturating_mul(count))?;
                text.repeat(count).into()
            }
            (Operator::Multiply, Value::List(_) | Value::Tuple(_), _) if is_count(right) => {
                let items = self.items(left)?;
                let count = self.repeats(items.len(), right)?;
                self.make_room(items.len().saturating_mul(count))?;
                like(left, items.iter().cycle().take(items.len() * count).cloned().collect())
            }
            (Operator::Or, Value::Dict(_), Value::Dict(_)) => {
                let merged = self.new_dict(left)?;
                self.call_method(&merged, "update", [right.clone()]).map(|_| merged)?
            }
            (Operator::Or | Operator::And | Operator::Subtract | Operator::Xor, Value::Set(a), Value::Set(b)) => {
                let (a, b) = (a.borrow().clone(), b.borrow().clone());
                let is_kept = |key| match operator {
                    Operator::Or => true,
                    Operator::And => a.contains_key(key) && b.contains_key(key),
                    Operator::Subtract => !b.contains_key(key),
                    _ => a.contains_key(key) != b.contains_key(key),
                };
                self.make_room(a.len() + b.len())?;
                self.new_set(
                    a.iter().chain(b.iter()).filter(|entry| is_kept(entry.0)).map(|entry| entry.1.0.clone()).collect(),
                )?
            }
            _ => return Ok(None),
        }))
    }

    /// How many times to repeat something of this length.
    fn repeats(&mut self, len: usize, count: &Value) -> Result<usize> {
        Ok(if len == 0 { 0 } else { self.int(count)?.clamp(0, i32::MAX.into()) as usize })
    }

    /// `left += right` and the like. It gives what the target is to hold.
    pub fn binary_in_place(&mut self, operator: Operator, left: &Value, right: &Value) -> Result<Value> {
        match left {
            Value::Array(array) if operator == Operator::MatMul && array.library() == Library::PyTorch => {}
            Value::Array(array) if !array.is_numpy_scalar() && meets(left, right, operator) => {
                return pointwise::infix_in_place(self, operator, array, right);
            }
            Value::List(_) if operator == Operator::Add && right.as_array().is_none() => {
                return self.call_method(left, "extend", [right.clone()]).map(|_| left.clone());
            }
            Value::Instance(_) => {
                let name = format!("__i{}__", operator.methods().0);
                if let Some(result) = self.call_special(left, &name, [right.clone()])? {
                    return Ok(result);
                }
            }
            _ => {}
        }
        let result = self.binary(operator, left, right)?;
        match (left, &result) {
            (Value::List(own), Value::List(new)) => own.swap(new),
            (Value::Set(own), Value::Set(new)) | (Value::Dict(own), Value::Dict(new)) => own.swap(new),
            _ => return Ok(result),
        }
        Ok(left.clone())
    }

    pub fn prefix(&mut self, prefix: Prefix, operand: &Value) -> Result<Value> {
        let (sign, method) = [("-", "__neg__"), ("+", "__pos__"), ("~", "__invert__")][prefix as usize];
        let result = match (operand, operand.as_number()) {
            (Value::Array(array), _) => return pointwise::prefix(self, prefix, array),
            (_, Some(number)) => return plain_number(numbers::prefix(prefix, number)),
            _ => self.call_special(operand, method, [])?,
        };
        let Some(result) = result else { raise!(TypeError, "`{sign}` cannot stand before {}.", operand.described()) };
        Ok(result)
    }

    /// `item in collection`.
    pub fn contains(&mut self, collection: &Value, item: &Value) -> Result<bool> {
        match (collection, item) {
            (Value::Str(text), Value::Str(part)) => {
                return self.spend(text.len() as u64 / 8).map(|()| text.contains(&**part));
            }
            (Value::Str(_), _) => {
                raise!(TypeError, "Only a string can be in a string, and this is {}.", item.described())
            }
            (Value::Dict(entries) | Value::Set(entries), _) => {
                return self.key(item).map(|key| entries.borrow().contains_key(&key));
            }
            (Value::Array(_), _) => {
                let matches = self.binary(Operator::Equal, collection, item)?;
                return matches.as_array().map_or(Ok(false), |it| Ok(self.cells(it)?.iter().any(Scalar::as_bool)));
            }
            _ => {}
        }
        if let Some(answer) = self.call_special(collection, "__contains__", [item.clone()])? {
            return self.truth(&answer);
        }
        let iterator = self.iterate(collection)?;
        while let Some(next) = self.next(&iterator)? {
            if self.equals(&next, item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// These items in a sequence of the model's type.
pub fn like(model: &Value, items: Vec<Value>) -> Value {
    match model {
        Value::Tuple(tuple) if tuple.kind == TupleKind::Size => Value::tuple_of_kind(TupleKind::Size, items),
        Value::Tuple(_) => Value::tuple(items),
        _ => Value::list(items),
    }
}
