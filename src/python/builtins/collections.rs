//! The methods of lists, tuples, dicts and sets.

use std::cell::RefCell;

use crate::arguments::Arguments;
use crate::builtin::{Builtin, method};
use crate::error::{Result, raise};
use crate::interpreter::{Interpreter, MAX_ITEMS, Operator};
use crate::value::{Entries, Items, Value};

const INDEX: Builtin = method("index(items, item)", "", |py, args| find(py, args).map(Value::from));
const COUNT: Builtin = method("count(items, item)", "", |py, args| {
    let matches =
        py.items(&args[0])?.iter().map(|item| py.equals(item, &args[1]).map(usize::from)).sum::<Result<usize>>();
    matches.map(Value::from)
});

pub static TUPLE: &[Builtin] =
    &[INDEX, COUNT, method("numel(size)", "", |py, args| Ok(args.shape(py, 0)?.iter().product::<usize>().into()))];

pub static LIST: &[Builtin] = &[
    INDEX,
    COUNT,
    method("append(list, item)", "", |py, args| extend(py, args, vec![args[1].clone()])),
    method("extend(list, items)", "", |py, args| py.items(&args[1]).and_then(|items| extend(py, args, items))),
    method("insert(list, index, item)", "", |py, args| {
        let place = py.new_slice([&args[1], &args[1], &Value::None])?;
        py.set_item(&args[0], &place, Value::list([args[2].clone()])).map(|()| Value::None)
    }),
    method("pop(list, index=-1)", "", |py, args| {
        let len = py.len(&args[0])?;
        let at = py.position(&args[0], len, &args[1])?;
        py.spend(len - at)?;
        Ok(list(args)?.borrow_mut().remove(at as usize))
    }),
    method("remove(list, item)", "", |py, args| {
        let at = find(py, args)?;
        py.call_method(&args[0], "pop", [at.into()]).map(|_| Value::None)
    }),
    method("copy(list)", "", |py, args| py.items(&args[0]).map(Value::list)),
    method("clear(list)", "", |_, args| replace(args, Vec::new())),
    method("reverse(list)", "", |py, args| replace(args, py.items(&args[0])?.into_iter().rev().collect())),
    method("sort(list, *, key=None, reverse=False)", "", |py, args| replace(args, super::functions::sorted(py, args)?)),
];

const CLEAR: Builtin = method("clear(entries)", "", |_, args| {
    entries(args)?.take();
    Ok(Value::None)
});

pub static DICT: &[Builtin] = &[
    CLEAR,
    method("keys(dict)", "", |py, args| py.items(&args[0]).map(Value::list)),
    method("values(dict)", "", |py, args| listed(py, args, |_, value| value.clone())),
    method("items(dict)", "", |py, args| listed(py, args, |key, value| Value::tuple([key.clone(), value.clone()]))),
    method("get(dict, key, default=None)", "", |py, args| {
        if py.contains(&args[0], &args[1])? { py.get_item(&args[0], &args[1]) } else { Ok(args[2].clone()) }
    }),
    method("setdefault(dict, key, default=None)", "", |py, args| {
        if !py.contains(&args[0], &args[1])? {
            py.set_item(&args[0], &args[1], args[2].clone())?;
        }
        py.get_item(&args[0], &args[1])
    }),
    method("pop(dict, key, default=None)", "", |py, args| remove(py, args, args.is_given(2))),
    method("update(dict, *sources, **entries)", "", |py, args| {
        let sources = py.items(&args[1])?.into_iter().chain([Value::dict(args.options.clone())]);
        sources.into_iter().try_for_each(|source| py.update(entries(args)?, &source)).map(|()| Value::None)
    }),
    method("copy(dict)", "", |py, args| py.new_dict(&args[0])),
];

pub static SET: &[Builtin] = &[
    CLEAR,
    method("add(set, member)", "", |py, args| {
        py.insert(entries(args)?, args[1].clone(), Value::None).map(|()| Value::None)
    }),
    method("remove(set, member)", "", |py, args| remove(py, args, false)),
    method("discard(set, member)", "", |py, args| remove(py, args, true)),
    method("update(set, members)", "", |py, args| {
        let members = py.items(&args[1])?;
        members.into_iter().try_for_each(|member| py.insert(entries(args)?, member, Value::None)).map(|()| Value::None)
    }),
    method("union(set, members)", "", |py, args| with_members(py, args, Operator::Or)),
    method("intersection(set, members)", "", |py, args| with_members(py, args, Operator::And)),
    method("difference(set, members)", "", |py, args| with_members(py, args, Operator::Subtract)),
];

fn list(args: &Arguments) -> Result<&RefCell<Items>> {
    let Value::List(list) = &args[0] else { raise!(TypeError, "{} needs a list.", args.name) };
    Ok(list)
}

fn entries(args: &Arguments) -> Result<&RefCell<Entries>> {
    let (Value::Dict(entries) | Value::Set(entries)) = &args[0] else {
        raise!(TypeError, "{} needs a dict or a set.", args.name)
    };
    Ok(entries)
}

fn extend(py: &mut Interpreter, args: &Arguments, items: Vec<Value>) -> Result<Value> {
    let mut list = list(args)?.borrow_mut();
    if list.len() + items.len() > MAX_ITEMS {
        py.make_room(list.len() + items.len())?;
    }
    list.extend(items);
    Ok(Value::None)
}

fn replace(args: &Arguments, items: Vec<Value>) -> Result<Value> {
    list(args)?.borrow_mut().0 = items;
    Ok(Value::None)
}

fn find(py: &mut Interpreter, args: &Arguments) -> Result<usize> {
    for (at, item) in py.items(&args[0])?.iter().enumerate() {
        if py.equals(item, &args[1])? {
            return Ok(at);
        }
    }
    raise!(ValueError, "{:.80} is not among the items.", py.repr(&args[1])?)
}

fn listed(py: &mut Interpreter, args: &Arguments, item: fn(&Value, &Value) -> Value) -> Result<Value> {
    let entries = entries(args)?.borrow();
    py.make_room(entries.len())?;
    Ok(Value::list(entries.values().map(|(key, value)| item(key, value))))
}

fn remove(py: &mut Interpreter, args: &Arguments, may_be_missing: bool) -> Result<Value> {
    let key = py.key(&args[1])?;
    py.spend(entries(args)?.borrow().len() as u64)?;
    let removed = entries(args)?.borrow_mut().shift_remove(&key);
    match removed {
        Some((_, value)) => Ok(value),
        None if may_be_missing => Ok(args[2].clone()),
        None => Err(py.missing_key(&args[1])),
    }
}

fn with_members(py: &mut Interpreter, args: &Arguments, operator: Operator) -> Result<Value> {
    let members = py.items(&args[1])?;
    let other = py.new_set(members)?;
    py.binary(operator, &args[0], &other)
}
