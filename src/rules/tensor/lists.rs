//! Helpers on lists and numbers.

use std::collections::BTreeSet;

use super::constants::integers;
use super::shapes::unknown_size;
use crate::operators::{binary, equal};
use crate::{Context, Fault, Helper, Value};

pub static HELPERS: &[Helper] = &[
    Helper::new("len", 1, |_, args| Ok(Value::int(args[0].as_list()?.len() as u64))),
    Helper::new("isPowerOfTwo", 1, |_, args| Ok(exponent(&args[0])?.is_some().into())),
    Helper::new("log2", 1, |_, args| {
        exponent(&args[0])?.map(Value::int).ok_or_else(|| Fault::Unknown(format!("{} is no power of 2", args[0])))
    }),
    Helper::new("range", 1, |cx, args| Ok(Value::ints(0..count(cx, &args[0])? as i64))),
    Helper::new("repeat", 2, |cx, args| Ok(list(vec![args[0].clone(); count(cx, &args[1])?]))),
    Helper::variadic("concat", |_, args| {
        Ok(list(args.iter().map(Value::as_list).collect::<Result<Vec<_>, _>>()?.concat()))
    }),
    Helper::new("has", 2, |_, args| Ok(position(args)?.is_some().into())),
    Helper::new("indexOf", 2, |_, args| {
        let absent = || Fault::Unknown(format!("{} does not hold {}", args[0], args[1]));
        Ok(Value::int(position(args)?.ok_or_else(absent)? as u64))
    }),
    Helper::new("sorted", 1, |cx, args| {
        let mut items = integers(cx, &args[0])?;
        items.sort_unstable();
        Ok(Value::ints(items))
    }),
    Helper::new("without", 2, |cx, args| {
        let dropped = BTreeSet::from_iter(integers(cx, &args[1])?);
        let kept = args[0].as_list()?.iter().zip(0..).filter(|(_, at)| !dropped.contains(at));
        Ok(Value::List(kept.map(|(item, _)| item.clone()).collect()))
    }),
    Helper::new("replace", 3, |cx, args| {
        let replaced = BTreeSet::from_iter(integers(cx, &args[1])?);
        let items = args[0].as_list()?.iter().zip(0..);
        Ok(Value::List(items.map(|(item, at)| if replaced.contains(&at) { &args[2] } else { item }.clone()).collect()))
    }),
    Helper::new("insert", 3, |_, args| {
        let (items, at) = (args[0].as_list()?, usize::try_from(args[1].as_int()?).unwrap_or(usize::MAX));
        let absent = || Fault::Unknown(format!("{} has no position {}", args[0], args[1]));
        let (before, after) = items.split_at_checked(at).ok_or_else(absent)?;
        Ok(list([before, &args[2..], after].concat()))
    }),
    Helper::new("sum", 1, |_, args| combined("+", 0, &args[0])),
    Helper::new("product", 1, |_, args| combined("*", 1, &args[0])),
    Helper::new("all", 1, |_, args| Ok((!flags(&args[0])?.contains(&false)).into())),
    Helper::new("any", 1, |_, args| Ok(flags(&args[0])?.contains(&true).into())),
    Helper::new("min", 2, |_, args| pick("<", args)),
    Helper::new("max", 2, |_, args| pick(">", args)),
];

fn list(items: Vec<Value>) -> Value {
    Value::List(items.into())
}

/// The length of a list that is about to be made.
fn count(cx: &mut Context, value: &Value) -> Result<usize, Fault> {
    let count = if *value == Value::Nil { return Err(unknown_size()) } else { value.as_int()? };
    let count = usize::try_from(count.max(0)).unwrap_or(usize::MAX);
    cx.spend(count).map(|()| count)
}

fn position(args: &[Value]) -> Result<Option<usize>, Fault> {
    Ok(args[0].as_list()?.iter().position(|item| equal(item, &args[1]) == Some(true)))
}

fn combined(operator: &str, start: i64, items: &Value) -> Result<Value, Fault> {
    items.as_list()?.iter().try_fold(Value::int(start), |so_far, item| binary(operator, &so_far, item))
}

fn flags(items: &Value) -> Result<Vec<bool>, Fault> {
    items.as_list()?.iter().map(Value::as_bool).collect()
}

fn pick(better: &str, args: &[Value]) -> Result<Value, Fault> {
    Ok(args[usize::from(binary(better, &args[1], &args[0])?.as_bool()?)].clone())
}

/// Of a whole power of 2, or of a half, a quarter and so on.
fn exponent(number: &Value) -> Result<Option<i32>, Fault> {
    if let Value::Int(whole, _) = *number {
        return Ok((whole > 0 && whole.count_ones() == 1).then(|| whole.trailing_zeros() as i32));
    }
    let (fraction, exponent) = libm::frexp(number.as_float()?);
    Ok((fraction == 0.5).then_some(exponent - 1))
}
