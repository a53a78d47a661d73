//! The built-in functions on numbers and sequences.

use stepfold_ops::primitive::functions as f;
use stepfold_tensor::Scalar;

use crate::arguments::Arguments;
use crate::array::pointwise::{self, Domain};
use crate::builtin::{Builtin, constant, function, method};
use crate::error::{Result, raise};
use crate::interpreter::{Interpreter, Iteration, Operator, Way, too_large};
use crate::value::{Range, Value};

pub static FUNCTIONS: &[Builtin] = &[
    constant("__name__", |_, _| Ok("__main__".into())),
    constant("Ellipsis", |_, _| Ok(Value::Ellipsis)),
    function("print|display(*values, sep=None, end=None, flush=False)", "", print),
    function("len(object)", "", |py, args| py.len(&args[0]).map(|len| Value::Int(len.into()))),
    function("bool(object=False)", "", |py, args| py.truth(&args[0]).map(Value::Bool)),
    function("int(number=0)", "", int),
    function("float(number=0.0)", "", float),
    function("str(object='')", "", |py, args| py.str(&args[0]).map(Value::from)),
    function("repr(object)", "", |py, args| py.repr(&args[0]).map(Value::from)),
    function("format(value, spec='')", "", |py, args| py.format(&args[0], args.text(1)?).map(Value::from)),
    function("list(items='')", "", |py, args| py.items(&args[0]).map(Value::list)),
    function("tuple(items='')", "", |py, args| py.items(&args[0]).map(Value::tuple)),
    function("set(items='')", "", |py, args| py.items(&args[0]).and_then(|items| py.new_set(items))),
    function("dict(*sources, **entries)", "", dict),
    function("range(start, stop=None, step=1)", "", range),
    function("slice(start, stop=None, step=None)", "", |py, args| {
        py.new_slice(if args.is_given(1) { [&args[0], &args[1], &args[2]] } else { [&args[1], &args[0], &args[2]] })
    }),
    function("abs(number)", "", abs),
    function("round(number, ndigits=None)", "", round),
    function("pow(base, exp)", "", |py, args| py.binary(Operator::Power, &args[0], &args[1])),
    function("divmod(a, b)", "", |py, args| {
        let quotient = py.binary(Operator::FloorDivide, &args[0], &args[1])?;
        Ok(Value::tuple([quotient, py.binary(Operator::Modulo, &args[0], &args[1])?]))
    }),
    function("sum(items, start=0)", "", |py, args| {
        let iterator = py.iterate(&args[0])?;
        let mut total = args[1].clone();
        while let Some(item) = py.next(&iterator)? {
            total = py.binary(Operator::Add, &total, &item)?;
        }
        Ok(total)
    }),
    function("max(*items, key=None, default=None)", "", |py, args| extreme(py, args, Operator::Greater)),
    function("min(*items, key=None, default=None)", "", |py, args| extreme(py, args, Operator::Less)),
    function("any(items)", "", |py, args| has_truth(py, &args[0], true).map(Value::Bool)),
    function("all(items)", "", |py, args| has_truth(py, &args[0], false).map(|found| Value::Bool(!found))),
    function("sorted(items, *, key=None, reverse=False)", "", |py, args| sorted(py, args).map(Value::list)),
    function("reversed(items)", "", |py, args| match &args[0] {
        Value::Range(_) => {
            let backwards = py.new_slice([&Value::None, &Value::None, &Value::Int(-1)])?;
            py.get_item(&args[0], &backwards).and_then(|range| py.iterate(&range))
        }
        items => Ok(Iteration::of(Way::Listed, py.items(items)?.into_iter().rev().collect::<Vec<_>>())),
    }),
    function("iter(items)", "", |py, args| py.iterate(&args[0])),
    function("next(iterator, default=None)", "", |py, args| match py.next(&args[0])? {
        Some(item) => Ok(item),
        None if args.is_given(1) => Ok(args[1].clone()),
        None => raise!(StopIteration, "The iterator has no more items."),
    }),
    function("enumerate(items, start=0)", "", |py, args| {
        Ok(Iteration::of(Way::Enumerate, [py.iterate(&args[0])?, args[1].clone()]))
    }),
    function("zip(*sequences, [strict=False])", "", |py, args| zip(py, &args[0])),
    function("map(function, *sequences)", "", |py, args| {
        Ok(Iteration::of(Way::Map, [args[0].clone(), zip(py, &args[1])?]))
    }),
    function("filter(function, items)", "", |py, args| {
        Ok(Iteration::of(Way::Filter, [args[0].clone(), py.iterate(&args[1])?]))
    }),
    function("ord(character)", "", |_, args| match args.text(0)?.chars().take(2).collect::<Vec<_>>()[..] {
        [character] => Ok(Value::Int(u32::from(character).into())),
        _ => raise!(TypeError, "ord needs one character."),
    }),
    function("chr(number)", "", |py, args| match u32::try_from(args.int(py, 0)?).ok().and_then(char::from_u32) {
        Some(character) => Ok(character.to_string().into()),
        None => raise!(ValueError, "No character has this number."),
    }),
];

pub static FLOAT: &[Builtin] =
    &[method("is_integer(number)", "", |py, args| Ok((args.float(py, 0)?.fract() == 0.0).into()))];

fn print(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut words = Vec::new();
    for value in py.items(&args[0])? {
        py.output(&value)?;
        words.push(if args.name == "display" { py.repr(&value)? } else { py.str(&value)? });
    }
    let between = args["sep"].as_str().unwrap_or(if args.name == "display" { "\n" } else { " " });
    py.make_room_for_text(words.iter().fold(0, |len: usize, word| len.saturating_add(word.len() + between.len())))?;
    py.recording.print(&(words.join(between) + args["end"].as_str().unwrap_or("\n")));
    py.spend(200).map(|()| Value::None)
}

pub fn dict(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let dict = Value::dict([]);
    let update = py.attribute(&dict, "update")?;
    py.call_with(&update, args[0].as_sequence().unwrap_or_default(), args.options.clone()).map(|_| dict)
}

/// A float that is cut towards zero.
pub fn whole(number: Scalar) -> Result<Value> {
    match number {
        Scalar::Float(number) if number.is_nan() => raise!(ValueError, "NaN cannot become an integer."),
        Scalar::Float(number) if number.is_infinite() => raise!(OverflowError, "An infinity cannot become an integer."),
        Scalar::Float(number) if number.abs() > 1.7e38 => Err(too_large()),
        _ => Ok(Value::Int(number.as_int())),
    }
}

fn int(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let Value::Str(text) = &args[0] else { return whole(py.number(&args[0])?) };
    text.trim()
        .replace('_', "")
        .parse()
        .map(Value::Int)
        .or_else(|_| raise!(ValueError, "'{text:.40}' is not an integer."))
}

fn float(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let Value::Str(text) = &args[0] else { return py.float(&args[0]).map(Value::Float) };
    text.trim()
        .replace('_', "")
        .parse()
        .map(Value::Float)
        .or_else(|_| raise!(ValueError, "'{text:.40}' is not a number."))
}

fn range(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (start, stop) = if args.is_given(1) { (py.int(&args[0])?, py.int(&args[1])?) } else { (0, py.int(&args[0])?) };
    let step = py.int(&args[2])?;
    if step == 0 {
        raise!(ValueError, "The step of a range cannot be 0.");
    }
    Ok(Value::Range(Range { start, stop, step }))
}

fn abs(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    match &args[0] {
        Value::Array(array) => py.op("abs", "Drops the sign of each cell of {0}.", &[&args[0]], |py| {
            pointwise::apply(py, array.library(), &f::ABS, Domain::Any, &[&args[0]])
        }),
        Value::Float(number) => Ok(Value::Float(number.abs())),
        other => match py.call_special(other, "__abs__", [])? {
            Some(result) => Ok(result),
            None => py.number(other)?.as_int().checked_abs().map(Value::Int).ok_or_else(too_large),
        },
    }
}

fn round(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let digits = args.optional_int(py, 1)?;
    match (&args[0], digits) {
        (Value::Array(array), _) if !array.is_numpy_scalar() => {
            raise!(TypeError, "Python's round takes one number. Use .round(), or take the number out with .item().")
        }
        (Value::Array(_), Some(digits)) => return py.call_method(&args[0], "round", [digits.into()]),
        _ => {}
    }
    match (py.number(&args[0])?, digits) {
        (Scalar::Float(number), None) => whole(Scalar::Float(number.round_ties_even())),
        (Scalar::Float(number), Some(digits @ 0..)) => {
            Ok(Value::Float(format!("{number:.*}", digits.min(400) as usize).parse().unwrap_or(number)))
        }
        (number, Some(digits @ ..0)) => {
            let unit = libm::pow(10.0, -(digits.max(-300) as f64));
            let rounded = (number.as_f64() / unit).round_ties_even() * unit;
            if matches!(number, Scalar::Float(_)) { Ok(Value::Float(rounded)) } else { whole(Scalar::Float(rounded)) }
        }
        (number, _) => Ok(Value::Int(number.as_int())),
    }
}

fn sort_key(py: &mut Interpreter, args: &Arguments, item: &Value) -> Result<Value> {
    args["key"].given().map_or(Ok(item.clone()), |key| py.call(key, [item.clone()]))
}

fn extreme(py: &mut Interpreter, args: &Arguments, better: Operator) -> Result<Value> {
    let mut items = py.items(&args[0])?;
    if let [only] = &items[..] {
        items = py.items(only)?;
    }
    let mut best: Option<(Value, Value)> = None;
    for item in items {
        let key = sort_key(py, args, &item)?;
        if best.as_ref().map_or(Ok(true), |best| py.holds(better, &key, &best.0))? {
            best = Some((key, item));
        }
    }
    match best {
        Some((_, item)) => Ok(item),
        None if args.is_given("default") => Ok(args["default"].clone()),
        None => raise!(ValueError, "{} needs at least one item.", args.name),
    }
}

fn has_truth(py: &mut Interpreter, items: &Value, truth: bool) -> Result<bool> {
    let iterator = py.iterate(items)?;
    while let Some(item) = py.next(&iterator)? {
        if py.truth(&item)? == truth {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `(items, key, reverse)`.
pub fn sorted(py: &mut Interpreter, args: &Arguments) -> Result<Vec<Value>> {
    let before = if args.flag(py, "reverse")? { Operator::Greater } else { Operator::Less };
    let mut keyed = Vec::new();
    for item in py.items(&args[0])? {
        let key = sort_key(py, args, &item)?;
        // Comparing the numbers themselves keeps each comparison out of the recording.
        let number = key.as_array().filter(|array| array.size() == 1).map(|array| py.item(array)).transpose()?;
        keyed.push((number.map_or(key, Value::from), item));
    }
    Ok(merge_sort(py, keyed, before)?.into_iter().map(|(_, item)| item).collect())
}

/// The standard library's sort takes no comparison that may fail or contradict itself.
fn merge_sort(py: &mut Interpreter, mut items: Vec<(Value, Value)>, before: Operator) -> Result<Vec<(Value, Value)>> {
    if items.len() < 2 {
        return Ok(items);
    }
    let later = items.split_off(items.len() / 2);
    let mut later = merge_sort(py, later, before)?.into_iter().peekable();
    let mut merged = Vec::new();
    for item in merge_sort(py, items, before)? {
        while later.peek().map_or(Ok(false), |next| py.holds(before, &next.0, &item.0))? {
            merged.extend(later.next());
        }
        merged.push(item);
    }
    merged.extend(later);
    Ok(merged)
}

fn zip(py: &mut Interpreter, sequences: &Value) -> Result<Value> {
    let iterators = py.items(sequences)?.iter().map(|items| py.iterate(items)).collect::<Result<Vec<_>>>()?;
    Ok(Iteration::of(Way::Zip, iterators))
}
