//! The conditions and the values that the tables in `calls/` may name.

use std::ops::Range;

use super::Library;
use super::python::{self, tuple};
use stepfold_ops::{Args, Attr};
use stepfold_tensor::{DType, Scalar, Tensor, shape};

fn input<'a>(symbol: &str, args: &'a Args) -> Option<&'a Tensor> {
    let count = args.inputs.len();
    (0..count).find(|&at| args.op.input_symbol(at, count) == symbol).map(|at| &args.inputs[at])
}

/// The integers of an input or an attribute.
pub fn ints(name: &str, args: &Args) -> Vec<i64> {
    input(name, args).map_or_else(|| args.attrs.ints(name), Tensor::ints)
}

/// An attribute, unless it has its default.
pub fn changed<'a>(name: &str, args: &'a Args) -> Option<&'a Attr> {
    let default = args.op.attrs.iter().find(|attr| attr.name == name)?.default_value();
    args.attrs.get(name).filter(|&value| Some(value) != default.as_ref())
}

/// A condition named here, `attribute=value`, or an attribute's name, which holds if it is not at its default.
pub fn holds(condition: &str, args: &Args) -> bool {
    let x = &args.inputs[0];
    match condition.split_once('=').unwrap_or((condition, "")) {
        ("bool", _) => x.dtype() == DType::Bool,
        ("integer", _) => x.dtype().is_integer(),
        ("complex", _) => x.dtype().is_complex(),
        ("depthwise", _) => args.op.name.starts_with("Depthwise"),
        ("empty", _) => x.is_empty(),
        ("rank", rank) => x.rank().to_string() == rank,
        ("no_axes", _) => ints("axis", args).is_empty(),
        ("one_axis", _) => ints("axis", args).len() == 1,
        ("nested_ids", _) => input("ids", args).is_some_and(|ids| ids.rank() != 1),
        ("backwards", _) => ints("strides", args).iter().any(|&stride| stride < 0),
        ("spatial", _) => ["ksize", "strides"].iter().all(|name| matches!(ints(name, args)[..], [1, .., 1])),
        (name, "") => changed(name, args).is_some(),
        (name, value) => args.attrs.get(name).is_some_and(|attr| attr.to_string() == value),
    }
}

/// One of:
/// - `keyword=attribute`: a further argument, unless the attribute has its default;
/// - the name of an input or an attribute, perhaps with a form, as in `axis:one`;
/// - a value that [`derived`] works out.
pub fn value(library: Library, field: &str, args: &Args) -> Option<String> {
    if let Some((keyword, name)) = field.split_once('=') {
        return changed(name, args).map(|value| format!(", {keyword}={}", python::attr(library, value)));
    }
    let Some((name, form)) = field.split_once(':') else {
        let given = input(field, args).map(python::nested);
        return given
            .or_else(|| args.attrs.get(field).map(|attr| python::attr(library, attr)))
            .or_else(|| derived(library, field, args));
    };
    let values = if name == "pads" { pads(args).concat() } else { ints(name, args) };
    Some(match (form, &values[..]) {
        ("one", [only, ..]) | ("axes", [only]) => only.to_string(),
        ("spatial", _) => tuple(&values[spatial_axes(args)]),
        ("backwards", _) => tuple(values.chunks(2).rev().flatten()),
        _ => tuple(&values),
    })
}

fn derived(library: Library, field: &str, args: &Args) -> Option<String> {
    let (x, rank) = (&args.inputs[0], args.inputs[0].rank());
    let result = || args.outputs.first().map_or(&[][..], |output| &output.1);
    let axis = || ints("axis", args).first().map_or(0, |axis| axis.rem_euclid(rank.max(1) as i64) as usize);
    let band =
        |at: usize| if args.int(at) < 0 { x.shape()[rank - 2].max(x.shape()[rank - 1]) as i64 } else { args.int(at) };
    Some(match field {
        "lowest" => python::number(Scalar::range(x.dtype()).0, x.dtype()),
        "highest" => python::number(Scalar::range(x.dtype()).1, x.dtype()),
        "out_dtype" => python::dtype(library, args.output_dtype()),
        "out_shape" => tuple(result()),
        "out_rows" => result().first()?.to_string(),
        "out_len" => shape::len(result()).to_string(),
        "notation" => (args.op.notation?.print)(args).replace("[]", "[()]"),
        "box" if rank == 0 => "()".to_owned(),
        "box" => joined(
            ints("begin", args).iter().zip(result()).map(|(begin, &size)| format!("{begin}:{}", begin + size as i64)),
        ),
        "cuts" => {
            let sizes = args.outputs[..args.outputs.len() - 1].iter().map(|output| output.1[axis()]);
            let ends = sizes.scan(0, |end, size| {
                *end += size;
                Some(*end)
            });
            shape::bracketed(&ends.collect::<Vec<_>>())
        }
        "inner_axis" => axis().saturating_sub(1).to_string(),
        "band_below" => band(1).to_string(),
        "band_above" => band(2).to_string(),
        "pads" => tuple(pads(args).iter().map(tuple)),
        "spatial_pads" => tuple(pads(args)[spatial_axes(args)].iter().map(tuple)),
        "groups" => {
            let channels = x.shape()[if spatial_axes(args).end == rank { 1 } else { rank - 1 }];
            let per_group = if holds("depthwise", args) { 1 } else { args.inputs[1].shape()[rank - 2] };
            (channels / per_group.max(1)).to_string()
        }
        "steps" => joined(
            ints("strides", args).iter().map(|&step| if step == 1 { ":".to_owned() } else { format!("::{step}") }),
        ),
        "window_axes" => tuple(rank..2 * rank),
        _ => return None,
    })
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn spatial_axes(args: &Args) -> Range<usize> {
    let rank = args.inputs[0].rank();
    if args.attrs.text("data_format").starts_with("NC") { 2..rank } else { 1..rank - 1 }
}

/// How many cells a pool's window or a dilated filter spans along each axis.
fn window(args: &Args) -> Vec<i64> {
    let Some(filter) = input("w", args) else { return ints("ksize", args) };
    let mut spans = ints("dilations", args);
    for (span, &size) in spans[spatial_axes(args)].iter_mut().zip(filter.shape()) {
        *span = span.saturating_mul(size as i64 - 1).saturating_add(1);
    }
    spans
}

/// The padding before and after each axis.
fn pads(args: &Args) -> Vec<[i64; 2]> {
    if args.attrs.text("padding") == "EXPLICIT" {
        return args.attrs.ints("explicit_paddings").as_chunks().0.to_vec();
    }
    let sizes = args.inputs[0].shape().iter().zip(args.output_shape());
    let windows = window(args).into_iter().zip(ints("strides", args));
    let needed = sizes.zip(windows).map(|((&size, &count), (window, step))| {
        // A convolution changes the number of channels with no padding.
        let count = if window == 1 { count.min(size) } else { count };
        (count as i64 - 1).saturating_mul(step).saturating_add(window).saturating_sub(size as i64).max(0)
    });
    needed.map(|total| [total / 2, total - total / 2]).collect()
}
