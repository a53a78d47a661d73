//! Items of lists, tuples, strings and dicts.

use std::cell::RefCell;
use std::rc::Rc;

use stepfold_base::diagnostic::counted;
use stepfold_tensor::Scalar;

use super::Interpreter;
use super::operators::like;
use crate::array::index;
use crate::error::{Error, Result, raise, refuse};
use crate::value::{Entries, Key, Range, Value};

/// The items at these positions.
fn picked<T: Clone>(items: &[T], positions: Range) -> Vec<T> {
    (0..positions.len()).map(|at| items[positions.at(at) as usize].clone()).collect()
}

impl Interpreter<'_> {
    pub fn key(&mut self, value: &Value) -> Result<Key> {
        let number = match value {
            Value::None => return Ok(Key::None),
            Value::Str(text) => return self.spend(text.len() as u64 / 16).map(|()| Key::Str(text.clone())),
            Value::DType(dtype, _) => return Ok(Key::DType(*dtype)),
            Value::Tuple(tuple) => {
                return tuple
                    .items
                    .iter()
                    .map(|item| self.nested(|py| py.key(item)))
                    .collect::<Result<_>>()
                    .map(Key::Tuple);
            }
            Value::Array(array) if array.is_numpy_scalar() => self.item(array)?,
            _ if let Some(number) = value.as_number() => number,
            _ => {
                let can_change = matches!(value.type_name(), "list" | "dict" | "set" | "ndarray");
                let Some(address) = value.address().filter(|_| !can_change) else {
                    raise!(
                        TypeError,
                        "A key must be something that cannot change, such as a tuple, and this is {}.",
                        value.described()
                    )
                };
                return Ok(Key::Address(address));
            }
        };
        Ok(match number {
            Scalar::Float(number) if number.fract() != 0.0 || number.abs() > 1e30 => Key::Float(number.to_bits()),
            _ => Key::Int(number.as_int()),
        })
    }

    pub fn insert(&mut self, entries: &RefCell<Entries>, key: Value, value: Value) -> Result<()> {
        let hashed = self.key(&key)?;
        self.spend(40)?;
        entries.borrow_mut().entry(hashed).or_insert((key, Value::None)).1 = value;
        Ok(())
    }

    /// Adds the entries of a dict, or pairs of a key and a value.
    pub fn update(&mut self, entries: &RefCell<Entries>, source: &Value) -> Result<()> {
        if let Value::Dict(other) = source {
            let pairs: Vec<_> = other.borrow().values().cloned().collect();
            return pairs.into_iter().try_for_each(|(key, value)| self.insert(entries, key, value));
        }
        let pairs = self.call_special(source, "items", [])?.unwrap_or(source.clone());
        for pair in self.items(&pairs)? {
            let Ok([key, value]) = <[Value; 2]>::try_from(self.items(&pair)?) else {
                raise!(ValueError, "A dict is made of pairs, each a key and a value.")
            };
            self.insert(entries, key, value)?;
        }
        Ok(())
    }

    pub fn new_dict(&mut self, source: &Value) -> Result<Value> {
        let entries = Rc::new(RefCell::default());
        self.update(&entries, source).map(|()| Value::Dict(entries))
    }

    pub fn new_set(&mut self, members: Vec<Value>) -> Result<Value> {
        let entries = Rc::new(RefCell::default());
        members.into_iter().try_for_each(|member| self.insert(&entries, member, Value::None))?;
        Ok(Value::Set(entries))
    }

    /// An index into a sequence, which may count from the end.
    pub fn position(&mut self, owner: &Value, len: u64, index: &Value) -> Result<u64> {
        if index.is_sequence() || index.as_array().is_some_and(|array| array.size() != 1) {
            raise!(
                TypeError,
                "This is {}, which takes one index or a slice. Make it an array or a tensor.",
                owner.described()
            );
        }
        let position = i128::from(self.int(index)?);
        if !(-i128::from(len)..len.into()).contains(&position) {
            raise!(
                IndexError,
                "The index {position} is outside this {}, which has {}.",
                owner.type_name(),
                counted(len, "item")
            );
        }
        Ok(position.rem_euclid(len.into()) as u64)
    }

    pub fn missing_key(&mut self, key: &Value) -> Error {
        self.repr(key).map_or_else(|error| error, |key| Error::new("KeyError", format!("There is no key {key:.80}.")))
    }

    pub fn get_item(&mut self, owner: &Value, index: &Value) -> Result<Value> {
        match (owner, index) {
            (Value::Array(array), _) => index::get(self, array, index),
            (Value::Dict(entries), _) => {
                let key = self.key(index)?;
                let found = entries.borrow().get(&key).map(|entry| entry.1.clone());
                found.ok_or_else(|| self.missing_key(index))
            }
            (Value::List(_) | Value::Tuple(_) | Value::Str(_) | Value::Range(_), _) => {
                self.get_from_sequence(owner, index)
            }
            _ => match self.call_special(owner, "__getitem__", [index.clone()])? {
                Some(item) => Ok(item),
                None => {
                    let hint =
                        if matches!(owner.type_name(), "function" | "method") { " Call it with ( )." } else { "" };
                    raise!(TypeError, "This is {}, which has no items.{hint}", owner.described())
                }
            },
        }
    }

    fn get_from_sequence(&mut self, owner: &Value, index: &Value) -> Result<Value> {
        let len = self.len(owner)?;
        let positions = match index {
            Value::Slice(slice) => slice.positions(len.min(isize::MAX as u64) as usize),
            _ => self.position(owner, len, index).map(|at| Range {
                start: at as i64,
                stop: (at as i64).wrapping_add(1),
                step: 1,
            })?,
        };
        let is_slice = matches!(index, Value::Slice(_));
        let mut items = match owner {
            Value::Range(range) if is_slice => {
                let at = |position: i64| range.step.checked_mul(position)?.checked_add(range.start);
                let (Some(start), Some(stop), Some(step)) =
                    (at(positions.start), at(positions.stop), range.step.checked_mul(positions.step))
                else {
                    refuse!("This range is too large.")
                };
                return Ok(Value::Range(Range { start, stop, step }));
            }
            Value::Range(range) => return Ok(range.at(positions.start as u64).into()),
            Value::Str(text) if len == text.len() as u64 => {
                self.make_room(positions.len() as usize)?;
                return Ok(picked(text.as_bytes(), positions).into_iter().map(char::from).collect::<String>().into());
            }
            Value::Str(text) => {
                self.spend(text.len() as u64)?;
                return Ok(picked(&text.chars().collect::<Vec<_>>(), positions).into_iter().collect::<String>().into());
            }
            Value::List(items) => picked(&items.borrow(), positions),
            Value::Tuple(tuple) => picked(&tuple.items, positions),
            _ => Vec::new(),
        };
        self.make_room(items.len())?;
        Ok(if is_slice { like(owner, items) } else { items.swap_remove(0) })
    }

    pub fn set_item(&mut self, owner: &Value, index: &Value, value: Value) -> Result<()> {
        match (owner, index) {
            (Value::Array(array), _) => return index::set(self, array, index, &value),
            (Value::Dict(entries), _) => return self.insert(entries, index.clone(), value),
            (Value::List(list), Value::Slice(slice)) => {
                let items = self.items(&value)?;
                let mut list = list.borrow_mut();
                let positions = slice.positions(list.len());
                self.make_room(list.len() + items.len())?;
                if positions.step == 1 {
                    list.splice(positions.start as usize..positions.stop.max(positions.start) as usize, items);
                } else if positions.len() == items.len() as u64 {
                    (0..).zip(items).for_each(|(at, item)| list[positions.at(at) as usize] = item);
                } else {
                    raise!(ValueError, "The slice names {} items, but there are {}.", positions.len(), items.len());
                }
            }
            (Value::List(list), _) => {
                let len = list.borrow().len();
                let at = self.position(owner, len as u64, index)?;
                list.borrow_mut()[at as usize] = value;
            }
            _ if self.call_special(owner, "__setitem__", [index.clone(), value])?.is_some() => {}
            _ => raise!(TypeError, "This is {}, whose items cannot be changed.", owner.described()),
        }
        Ok(())
    }

    pub(super) fn delete_item(&mut self, owner: &Value, index: &Value) -> Result<()> {
        match (owner, index) {
            (Value::List(_), Value::Slice(_)) => self.set_item(owner, index, Value::list([])),
            (Value::List(_) | Value::Dict(_), _) => self.call_method(owner, "pop", [index.clone()]).map(drop),
            _ => raise!(TypeError, "This is {}, whose items cannot be deleted.", owner.described()),
        }
    }
}
