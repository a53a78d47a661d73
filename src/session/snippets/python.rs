//! Values as Python, and the script around a call.

use std::fmt::Display;

use super::Library;
use stepfold_data::write;
use stepfold_ops::{Args, Attr};
use stepfold_tensor::{DType, Scalar, Tensor, shape};

/// An input with more elements is loaded from a file.
const MOST_SPELT: usize = 256;

/// A word of the code, and the import that it needs.
const IMPORTS: [(&str, &str); 7] = [
    ("jax", "import jax"),
    ("jnp", "import jax.numpy as jnp"),
    ("ml_dtypes", "import ml_dtypes"),
    ("np", "import numpy as np"),
    ("tf", "import tensorflow as tf"),
    ("torch", "import torch"),
    ("F", "import torch.nn.functional as F"),
];

pub fn script(library: Library, args: &Args, call: &str) -> String {
    let mut lines = definitions(library, args, call);
    let is_wide = |dtype: &DType| dtype.real().bits() == 64;
    let uses = |dtype: DType| lines.iter().any(|line| line.contains(dtype.name())) || call.contains(dtype.name());
    let loads_wide = args.inputs.iter().any(|input| input.len() > MOST_SPELT && is_wide(&input.dtype()));
    if library == Library::Jax && (loads_wide || DType::ALL.into_iter().filter(is_wide).any(uses)) {
        lines.insert(0, "jax.config.update(\"jax_enable_x64\", True)".to_owned());
    }
    lines.extend(call.lines().map(str::to_owned));
    let value = lines.pop().unwrap_or_default();
    match lines.last_mut() {
        _ if value == "result" => {}
        Some(last) if last.starts_with(&format!("{value} = ")) => last.replace_range(..value.len(), "result"),
        _ => lines.push(format!("result = {value}")),
    }
    let body = lines.join("\n");
    format!("{}\n\n{body}\nprint(result)\n", imports(library, &body).join("\n"))
}

/// Whether the code reads the name, and not merely as a keyword or after a dot.
fn mentions(code: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices(name).any(|(at, _)| {
        let (before, after) = (&code[..at], &code[at + name.len()..]);
        !before.ends_with(|c| is_word(c) || c == '.') && !after.starts_with(|c| is_word(c) || c == '=')
    })
}

fn imports(library: Library, body: &str) -> Vec<String> {
    let constants: Vec<&str> = ["inf", "nan"].into_iter().filter(|name| mentions(body, name)).collect();
    let mut lines =
        Vec::from_iter((!constants.is_empty()).then(|| format!("from math import {}", constants.join(", "))));
    lines.extend(IMPORTS.iter().filter(|(name, _)| mentions(body, name)).map(|&(_, line)| line.to_owned()));
    if mentions(body, "special") {
        lines.push(format!("from {}scipy import special", if library == Library::Jax { "jax." } else { "" }));
    }
    lines
}

/// An assignment for each input that the call reads. A list is `x0`, `x1` and so on, and then `xs`.
fn definitions(library: Library, args: &Args, call: &str) -> Vec<String> {
    let (mut lines, mut listed, mut list_name) = (Vec::new(), Vec::new(), "");
    for (at, value) in args.inputs.iter().enumerate() {
        let (input, name) = (args.op.input_at(at, args.inputs.len()).0, args.op.input_symbol(at, args.inputs.len()));
        if input.is_list || mentions(call, &name) {
            lines.push(definition(library, &name, value));
        }
        if input.is_list {
            list_name = input.symbol;
            listed.push(name);
        }
    }
    lines.extend((!listed.is_empty()).then(|| format!("{list_name}s = {}", shape::bracketed(&listed))));
    lines
}

fn definition(library: Library, name: &str, value: &Tensor) -> String {
    let make = match library {
        Library::TensorFlow => "tf.constant",
        Library::NumPy => "np.array",
        Library::PyTorch => "torch.tensor",
        Library::Jax => "jnp.array",
    };
    let (start, ty) = (format!("{name} = {make}("), dtype(library, value.dtype()));
    if value.is_empty() {
        return format!("{name} = {}.zeros({}, dtype={ty})", library.module(), tuple(value.shape()));
    }
    if value.len() <= MOST_SPELT {
        let rows = write::rows(value, &|element| number(element, value.dtype()));
        return format!("{start}{}, dtype={ty})", rows.replace('\n', &format!("\n{}", " ".repeat(start.len()))));
    }
    let load = format!("np.load(\"{name}.npy\")");
    match (library, is_foreign_to_numpy(value.dtype())) {
        (Library::NumPy, false) => format!("{name} = {load}"),
        (Library::NumPy, true) => format!("{name} = {load}.view({ty})"),
        (_, false) => format!("{start}{load})"),
        (Library::PyTorch, true) => format!("{start}{load}.view(np.int{})).view({ty})", 8 * value.dtype().bytes()),
        (_, true) => format!("{start}{load}.view(ml_dtypes.{}))", value.dtype()),
    }
}

fn is_foreign_to_numpy(dtype: DType) -> bool {
    dtype == DType::BFloat16 || dtype.is_narrow()
}

pub fn dtype(library: Library, dtype: DType) -> String {
    match (library, dtype) {
        (Library::NumPy, _) if is_foreign_to_numpy(dtype) => format!("ml_dtypes.{dtype}"),
        (Library::TensorFlow, _) if dtype.is_narrow() => format!("tf.as_dtype(ml_dtypes.{dtype})"),
        _ => format!("{}.{dtype}", library.module()),
    }
}

pub fn number(value: Scalar, dtype: DType) -> String {
    match value {
        Scalar::Bool(flag) => if flag { "True" } else { "False" }.to_owned(),
        Scalar::Int(n) => n.to_string(),
        Scalar::Float(x) if x.is_nan() => "nan".to_owned(),
        Scalar::Float(_) => format!("{:?}", value.shortest_decimal(dtype)),
        // Python's `a+bj` is a sum, which loses the sign of a zero and turns an infinity into NaN.
        Scalar::Complex(z)
            if [z.re, z.im].iter().any(|part| !part.is_finite() || part.to_bits() == (-0f64).to_bits()) =>
        {
            format!(
                "complex({}, {})",
                number(Scalar::Float(z.re), dtype.real()),
                number(Scalar::Float(z.im), dtype.real())
            )
        }
        Scalar::Complex(_) => value.show(dtype),
    }
}

/// On one line.
pub fn nested(tensor: &Tensor) -> String {
    if tensor.is_empty() {
        return "[]".to_owned();
    }
    write::rows(tensor, &|element| number(element, tensor.dtype())).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn tuple<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}

pub fn attr(library: Library, value: &Attr) -> String {
    match value {
        Attr::Bool(flag) => number(Scalar::Bool(*flag), DType::Bool),
        Attr::Float(x) => number(Scalar::Float(*x), DType::Float64),
        Attr::Str(text) => format!("{text:?}"),
        Attr::DType(value) => dtype(library, *value),
        other => other.to_string(),
    }
}
