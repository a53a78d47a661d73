//! The tables in `calls/`, which say how each library spells each op.
//!
//! A row is `Name,Name[conditions]  code`, and indented lines continue it. The first row whose conditions hold is
//! taken, and its last line is the result. The code reads inputs as variables, by their symbols. Between braces stands
//! one of [`fields`], or the name of another row, which is empty if none of that name applies.

use super::{Library, fields, python};
use stepfold_ops::{Args, Typing};

const TENSORFLOW: &str = include_str!("calls/tensorflow.txt");
const NUMPY: &str = include_str!("calls/numpy.txt");
const PYTORCH: &str = include_str!("calls/pytorch.txt");
const JAX: &str = include_str!("calls/jax.txt");

/// The lines that compute the op from its inputs.
pub fn call(library: Library, args: &Args) -> Option<String> {
    match row(library, args.op.name, args) {
        Some(code) => Some(filled(library, &code, args)),
        None => (library == Library::TensorFlow).then(|| raw_op(args)),
    }
}

fn row(library: Library, name: &str, args: &Args) -> Option<String> {
    match library {
        Library::TensorFlow => row_in(TENSORFLOW, name, args),
        Library::NumPy => row_in(NUMPY, name, args),
        Library::PyTorch => row_in(PYTORCH, name, args),
        Library::Jax => row_in(JAX, name, args).or_else(|| {
            let code = row_in(NUMPY, name, args)?;
            Some(code.replace("np.", "jnp.").replace("special.log_softmax", "jax.nn.log_softmax"))
        }),
    }
}

fn row_in(table: &str, name: &str, args: &Args) -> Option<String> {
    let mut lines = table.lines();
    let first = lines.by_ref().find_map(|line| {
        let (head, code) = line.split_once("  ")?;
        let (names, conditions) = head.trim_end_matches(']').split_once('[').unwrap_or((head, ""));
        let holds =
            |condition: &str| fields::holds(condition.trim_start_matches('!'), args) != condition.starts_with('!');
        (names.split(',').any(|each| each == name) && conditions.split_whitespace().all(holds)).then_some(code)
    })?;
    Some([first].into_iter().chain(lines.map_while(|line| line.strip_prefix("  "))).collect::<Vec<_>>().join("\n"))
}

fn filled(library: Library, mut code: &str, args: &Args) -> String {
    let mut text = String::new();
    while let Some((before, rest)) = code.split_once('{')
        && let Some((field, after)) = rest.split_once('}')
    {
        let other_row = || row(library, field, args).map(|inner| filled(library, &inner, args));
        text += before;
        text += &fields::value(library, field, args).or_else(other_row).unwrap_or_default();
        code = after;
    }
    (text + code).lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

fn raw_op(args: &Args) -> String {
    let mut given = Vec::new();
    for (at, tensor) in args.inputs.iter().enumerate() {
        match args.op.input_at(at, args.inputs.len()) {
            (input, Some(0)) => given.push(format!("{}={}s", input.name, input.symbol)),
            (_, Some(_)) => {}
            (input, None) => {
                let is_plain = !input.is_drawn
                    && !tensor.is_empty()
                    && matches!(input.typing, Typing::Own(_, usual) if usual == tensor.dtype());
                given.push(format!(
                    "{}={}",
                    input.name,
                    if is_plain { python::nested(tensor) } else { input.symbol.into() }
                ));
            }
        }
    }
    let changed = args.op.attrs.iter().filter_map(|attr| Some((attr.name, fields::changed(attr.name, args)?)));
    given.extend(changed.map(|(name, value)| format!("{name}={}", python::attr(Library::TensorFlow, value))));
    format!("tf.raw_ops.{}({})", args.op.name, given.join(", "))
}
