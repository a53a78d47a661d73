//! The methods of strings.

use crate::arguments::Arguments;
use crate::builtin::{Builtin, method};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static METHODS: &[Builtin] = &[
    method("format(text, *values, **fields)", "", |py, args| {
        let values = py.items(&args[1])?;
        py.format_braces(args.text(0)?, &values, &args.options).map(Value::from)
    }),
    method("join(text, parts)", "", |py, args| {
        let (between, parts) = (args.text(0)?, py.items(&args[1])?);
        let Some(parts) = parts.iter().map(Value::as_str).collect::<Option<Vec<_>>>() else {
            raise!(TypeError, "join needs strings. Convert each part with str(…).")
        };
        py.make_room_for_text(parts.iter().fold(0, |len: usize, part| len.saturating_add(part.len() + between.len())))?;
        Ok(parts.join(between).into())
    }),
    method("split(text, sep=None, maxsplit=-1)", "", split),
    method("splitlines(text)", "", |py, args| Ok(Value::list(text(py, args)?.lines().map(Value::from)))),
    method("strip|lstrip|rstrip(text, characters=None)", "", |py, args| {
        let is_cut =
            |character: char| args[1].as_str().map_or(character.is_whitespace(), |cut| cut.contains(character));
        let whole = text(py, args)?;
        let rest = if args.name == "rstrip" { whole } else { whole.trim_start_matches(is_cut) };
        Ok(if args.name == "lstrip" { rest } else { rest.trim_end_matches(is_cut) }.into())
    }),
    method("lower(text)", "", |py, args| Ok(text(py, args)?.to_lowercase().into())),
    method("upper(text)", "", |py, args| Ok(text(py, args)?.to_uppercase().into())),
    method("capitalize(text)", "", |py, args| Ok(capitalised(text(py, args)?).into())),
    method("title(text)", "", |py, args| {
        let words = text(py, args)?.split_inclusive(|character: char| !character.is_alphabetic());
        Ok(words.map(capitalised).collect::<String>().into())
    }),
    method("replace(text, old, new)", "", |py, args| {
        let (whole, old, new) = (text(py, args)?, args.text(1)?, args.text(2)?);
        py.make_room_for_text(whole.matches(old).count().saturating_mul(new.len()).saturating_add(whole.len()))?;
        Ok(whole.replace(old, new).into())
    }),
    method("startswith(text, start)", "", |py, args| Ok(text(py, args)?.starts_with(args.text(1)?).into())),
    method("endswith(text, end)", "", |py, args| Ok(text(py, args)?.ends_with(args.text(1)?).into())),
    method("count(text, part)", "", |py, args| Ok(text(py, args)?.matches(args.text(1)?).count().into())),
    method("find|index(text, part)", "", |py, args| match text(py, args)?.split_once(args.text(1)?) {
        Some((before, _)) => Ok(before.chars().count().into()),
        None if args.name == "find" => Ok(Value::Int(-1)),
        None => raise!(ValueError, "'{:.40}' is not in the string.", args.text(1)?),
    }),
    method("isdigit|isalpha|isspace(text)", "", |py, args| {
        let test = match args.name {
            "isdigit" => char::is_numeric,
            "isalpha" => char::is_alphabetic,
            _ => char::is_whitespace,
        };
        text(py, args).map(|text| Value::Bool(!text.is_empty() && text.chars().all(test)))
    }),
    method("ljust|rjust|center|zfill(text, width, fill=None)", "", |py, args| {
        let (fill, side) = match args.name {
            "ljust" => (" ", '<'),
            "center" => (" ", '^'),
            name => (if name == "zfill" { "0" } else { " " }, '>'),
        };
        let spec = format!("{}{side}{}", args[2].as_str().unwrap_or(fill), args.int(py, 1)?.max(0));
        py.format(&args[0], &spec).map(Value::from)
    }),
];

/// The string itself, counted as work.
fn text<'v>(py: &mut Interpreter, args: &'v Arguments) -> Result<&'v str> {
    let text = args.text(0)?;
    py.spend(text.len() as u64).map(|()| text)
}

fn capitalised(word: &str) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    first.to_uppercase() + &rest.to_lowercase()
}

fn split(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut rest = text(py, args)?;
    let most = usize::try_from(args.int(py, 2)?).unwrap_or(usize::MAX);
    py.make_room(rest.len())?;
    match args[1].as_str() {
        Some("") => raise!(ValueError, "A string cannot be split at nothing. For its characters, write list(text)."),
        Some(between) => return Ok(Value::list(rest.splitn(most.saturating_add(1), between).map(Value::from))),
        None => {}
    }
    let mut words = Vec::new();
    loop {
        rest = rest.trim_start();
        if rest.is_empty() {
            return Ok(Value::list(words));
        }
        let (word, after) = rest.split_once(char::is_whitespace).filter(|_| words.len() < most).unwrap_or((rest, ""));
        words.push(word.into());
        rest = after;
    }
}
