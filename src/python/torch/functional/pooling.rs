//! The maximum or the mean of each window.

use stepfold_ops::primitive::{Pool, Primitive, ReduceKind, Slide, functions as f};
use stepfold_tensor::{Scalar, shape};
use stepfold_trace::ValueId;

use super::convolution::{batched, unbatched};
use super::per_axis;
use crate::arguments::Arguments;
use crate::builtin::{Builtin, function};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::{floats, stage};
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    function(
        "max_pool1d|max_pool2d|max_pool3d(input, kernel_size, stride=None, padding=0, dilation=1, \
         ceil_mode=False, return_indices=False)",
        "Slides a window of {kernel_size} over {0}, and keeps the greatest cell under it.",
        max_pool,
    ),
    function(
        "avg_pool1d|avg_pool2d|avg_pool3d(input, kernel_size, stride=None, padding=0, ceil_mode=False, \
         count_include_pad=True, divisor_override=None)",
        "Slides a window of {kernel_size} over {0}, and takes the mean of the cells under it.",
        average_pool,
    ),
    function(
        "adaptive_avg_pool1d|adaptive_avg_pool2d(input, output_size)",
        "Cuts {0} into {output_size} regions, and takes the mean of each.",
        |py, args| adaptive_pool(py, args, ReduceKind::Mean),
    ),
    function(
        "adaptive_max_pool1d|adaptive_max_pool2d(input, output_size, [return_indices=False])",
        "Cuts {0} into {output_size} regions, and keeps the greatest cell of each.",
        |py, args| adaptive_pool(py, args, ReduceKind::Max),
    ),
];

/// One for each spatial axis. With `ceil_mode`, a last window may hang over the padding's end.
fn slides(py: &mut Interpreter, args: &Arguments, sizes: &[usize]) -> Result<Vec<Slide>> {
    let (windows, paddings) = (per_axis(py, args, "kernel_size", 1)?, per_axis(py, args, "padding", 0)?);
    let strides = if args["stride"].is_none() { windows.clone() } else { per_axis(py, args, "stride", 1)? };
    let dilations = if args["dilation"].is_none() { vec![1; sizes.len()] } else { per_axis(py, args, "dilation", 1)? };
    let rounds_up = args.flag(py, "ceil_mode")?;
    let mut slides = Vec::new();
    for (axis, &size) in sizes.iter().enumerate() {
        let (size, window, stride, padding) = (size as i64, windows[axis], strides[axis], paddings[axis]);
        if padding > window / 2 {
            raise!(RuntimeError, "The padding, {padding}, may be at most half the window, {window}.");
        }
        let span = dilations[axis] * (window - 1) + 1;
        let mut last = (size + 2 * padding - span + if rounds_up { stride - 1 } else { 0 }).div_euclid(stride);
        last -= i64::from(rounds_up && last * stride >= size + padding);
        if last < 0 || size == 0 {
            raise!(RuntimeError, "The window spans {span} cells, but the input has only {size} along that axis.");
        }
        let after = (last * stride + span - size - padding).max(0);
        slides.push(Slide { before: padding, after, dilation: dilations[axis], ..Slide::new(window as usize, stride) });
    }
    Ok(slides)
}

fn pool(py: &mut Interpreter, kind: ReduceKind, x: ValueId, spatial: &[Slide]) -> Result<ValueId> {
    py.apply(Primitive::Pool(Pool { kind, slides: [&[Slide::NONE; 2], spatial].concat() }), &[x])
}

fn max_pool(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, is_single) = batched(py, args)?;
    let sizes = py.shape(x).split_off(2);
    let slides = slides(py, args, &sizes)?;
    let values = pool(py, ReduceKind::Max, x, &slides).and_then(|values| unbatched(py, values, is_single))?;
    if !args.flag(py, "return_indices")? {
        return Ok(values);
    }
    let positions = pool(py, ReduceKind::ArgMax, x, &slides)?;
    let in_channel =
        py.formula(&[positions], |t| t[0].map(&f::FLOOR_MOD, &[t[0].number(shape::len(&sizes) as f64)]))?;
    Ok(Value::tuple([values, unbatched(py, in_channel, is_single)?]))
}

fn average_pool(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    floats(py, args, 0)?;
    let (x, is_single) = batched(py, args)?;
    let sizes = py.shape(x).split_off(2);
    let slides = slides(py, args, &sizes)?;
    let divisor = args.optional_int(py, "divisor_override")?;
    let counts_padding = args.flag(py, "count_include_pad")? && slides.iter().any(|slide| slide.before > 0);
    if divisor.is_none() && !counts_padding {
        return pool(py, ReduceKind::Mean, x, &slides).and_then(|value| unbatched(py, value, is_single));
    }
    let sums = pool(py, ReduceKind::Sum, x, &slides)?;
    py.stage(sums, "sums", "Adds up each window.");
    let places = py.shape(sums).split_off(2);
    let covered = |((slide, size), place): ((&Slide, &usize), usize)| {
        (slide.window as i64).min(*size as i64 + 2 * slide.before - place as i64 * slide.stride)
    };
    let count =
        |cell| slides.iter().zip(&sizes).zip(shape::unravel(&places, cell)).map(covered).map(|it| it as f64).product();
    let counts =
        py.generate(py.dtype(x), &places, |cell| Scalar::Float(divisor.map_or_else(|| count(cell), |it| it as f64)))?;
    let value = stage(py, "means", "Divides each sum by its window's size, padding included.", &[sums, counts], |t| {
        t[0] / t[1]
    })?;
    unbatched(py, value, is_single)
}

fn adaptive_pool(py: &mut Interpreter, args: &Arguments, kind: ReduceKind) -> Result<Value> {
    floats(py, args, 0)?;
    let (mut x, is_single) = batched(py, args)?;
    let sizes = py.shape(x).split_off(2);
    let wanted = args[1].as_sequence().unwrap_or_else(|| vec![args[1].clone(); sizes.len()]);
    let count = |(wanted, &size): (&Value, &usize)| {
        Ok(wanted.given().map(|it| py.int(it)).transpose()?.map_or(size, |it| it.max(0) as usize))
    };
    let counts = wanted.iter().zip(&sizes).map(count).collect::<Result<Vec<usize>>>()?;
    if wanted.len() != sizes.len() || counts.contains(&0) || sizes.contains(&0) {
        raise!(RuntimeError, "{} needs a size above 0 for each of its {} spatial axes.", args.name, sizes.len());
    }
    let even = |(&size, &count): (&usize, &usize)| {
        size.is_multiple_of(count).then(|| Slide::new(size / count, (size / count) as i64))
    };
    if let Some(slides) = sizes.iter().zip(&counts).map(even).collect::<Option<Vec<_>>>() {
        return pool(py, kind, x, &slides).and_then(|value| unbatched(py, value, is_single));
    }
    // The regions differ in size, so each is pooled on its own, one axis at a time.
    for (axis, (&size, &count)) in sizes.iter().zip(&counts).enumerate().rev() {
        let mut regions = Vec::new();
        for region in 0..count {
            let (start, end) = (region * size / count, ((region + 1) * size).div_ceil(count));
            let mut slides = vec![Slide::NONE; sizes.len()];
            slides[axis] = Slide::new(end - start, 1);
            regions.push(py.narrow(x, axis + 2, start, end - start).and_then(|cells| pool(py, kind, cells, &slides))?);
        }
        x = py.join(&regions, axis + 2)?;
    }
    unbatched(py, x, is_single)
}
