//! `str` and `repr`.

use super::format::float_text;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::value::{TupleKind, Value};
use crate::{Library, numpy, torch};

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escaped =
        text.replace('\\', "\\\\").replace('\n', "\\n").replace('\t', "\\t").replace(quote, &format!("\\{quote}"));
    format!("{quote}{escaped}{quote}")
}

impl Interpreter<'_> {
    pub fn str(&mut self, value: &Value) -> Result<String> {
        match value {
            Value::Str(text) => self.spend(text.len() as u64 / 8).map(|()| text.to_string()),
            Value::Array(array) if array.library() == Library::NumPy => numpy::text(self, array, false),
            Value::DType(dtype, Library::NumPy) => Ok(dtype.to_string()),
            _ => self.own_text(value, "__str__")?.map_or_else(|| self.repr(value), Ok),
        }
    }

    fn own_text(&mut self, value: &Value, method: &str) -> Result<Option<String>> {
        match self.call_special(value, method, [])? {
            Some(Value::Str(text)) => Ok(Some(text.to_string())),
            Some(other) => raise!(TypeError, "{method} must return a string, not {}.", other.described()),
            None => Ok(None),
        }
    }

    pub fn repr(&mut self, value: &Value) -> Result<String> {
        let text = match value {
            Value::Tuple(_) | Value::List(_) | Value::Dict(_) | Value::Set(_) => {
                self.nested(|py| py.collection_text(value))?
            }
            Value::Array(array) if array.library() == Library::NumPy => numpy::text(self, array, true)?,
            Value::Array(array) => torch::text(self, array)?,
            _ => self.own_text(value, "__repr__")?.unwrap_or_else(|| plain_text(value)),
        };
        self.make_room_for_text(text.len()).map(|()| text)
    }

    fn collection_text(&mut self, value: &Value) -> Result<String> {
        let mut parts = Vec::new();
        for (at, item) in self.items(value)?.iter().enumerate() {
            let text = self.repr(item)?;
            parts.push(match value {
                Value::Dict(_) => format!("{text}: {}", self.get_item(value, item).and_then(|it| self.repr(&it))?),
                Value::Tuple(tuple) if let TupleKind::Named(_, fields) = tuple.kind => {
                    format!("{}={text}", fields.get(at).unwrap_or(&""))
                }
                _ => text,
            });
        }
        let inside = parts.join(", ");
        Ok(match value {
            Value::Tuple(tuple) => match tuple.kind {
                TupleKind::Size => format!("torch.Size([{inside}])"),
                TupleKind::Named(name, _) if name.starts_with("torch") => format!("{name}(\n{})", parts.join(",\n")),
                TupleKind::Named(name, _) => format!("{name}({inside})"),
                TupleKind::Plain => format!("({inside}{})", if parts.len() == 1 { "," } else { "" }),
            },
            Value::List(_) => format!("[{inside}]"),
            Value::Set(_) if parts.is_empty() => "set()".to_owned(),
            _ => format!("{{{inside}}}"),
        })
    }
}

fn plain_text(value: &Value) -> String {
    match value {
        Value::None => "None".to_owned(),
        Value::Ellipsis => "Ellipsis".to_owned(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => float_text(*number),
        Value::Str(text) => quoted(text),
        Value::Range(range) if range.step == 1 => format!("range({}, {})", range.start, range.stop),
        Value::Range(range) => format!("range({}, {}, {})", range.start, range.stop, range.step),
        Value::Slice(slice) => {
            let parts =
                [slice.start, slice.stop, slice.step].map(|part| plain_text(&part.map_or(Value::None, Value::from)));
            format!("slice({})", parts.join(", "))
        }
        Value::DType(dtype, Library::NumPy) if dtype.is_narrow() => format!("dtype({dtype})"),
        Value::DType(dtype, Library::NumPy) => format!("dtype('{dtype}')"),
        Value::DType(dtype, Library::PyTorch) => format!("torch.{dtype}"),
        Value::Module(module) => format!("<module '{}'>", module.name),
        Value::Builtin(
            _,
            name @ ("bool" | "int" | "float" | "str" | "list" | "tuple" | "dict" | "set" | "range"),
            _,
        ) => {
            format!("<class '{name}'>")
        }
        Value::Builtin(_, "ndarray", _) => "<class 'numpy.ndarray'>".to_owned(),
        Value::Builtin(_, name @ ("Tensor" | "Size"), _) => format!("<class 'torch.{name}'>"),
        Value::Builtin(_, name, _) => format!("<built-in function {name}>"),
        Value::Function(function) => format!("<function {}>", function.name),
        Value::Class(class) => {
            format!("<class '{}{}'>", if class.native.is_some() { "" } else { "__main__." }, class.name)
        }
        _ => format!("<{} object>", value.type_name()),
    }
}
