//! Convolutions, and `unfold`, which lays their windows out as columns.

use std::rc::Rc;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::primitive::{Border, Convolution, Primitive, Slide, Sought};
use stepfold_tensor::{Layout, shape};
use stepfold_trace::ValueId;

use super::{per_axis, spatial_rank};
use crate::arguments::Arguments;
use crate::array::{join, shape_text};
use crate::builtin::{Builtin, function};
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::{check_same_dtype, optional_tensor, stage, tensor};
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    function(
        "conv1d|conv2d|conv3d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)",
        "Slides each filter of {1} over {0}. Each cell is the window under the filter times the filter, added up.",
        convolve,
    ),
    function(
        "conv_transpose1d|conv_transpose2d(input, weight, bias=None, stride=1, padding=0, output_padding=0, \
         groups=1, dilation=1)",
        "Each cell of {0} stamps a scaled copy of {1} onto the result, and the stamps add up.",
        convolve,
    ),
    function(
        "unfold(input, kernel_size, dilation=1, padding=0, stride=1)",
        "Copies each window of {0} into a column.",
        unfold,
    ),
];

/// The input with an axis of examples, and whether it came without one.
pub(super) fn batched(py: &mut Interpreter, args: &Arguments) -> Result<(ValueId, bool)> {
    let (x, rank) = (args.tensor(py, 0)?, spatial_rank(args) + 2);
    let shape = py.shape(x);
    if ![rank - 1, rank].contains(&shape.len()) {
        let axes = ["length", "height, width", "depth, height, width"][rank - 3];
        raise!(
            RuntimeError,
            "{} needs the axes (batch, channels, {axes}), or those but the batch. {{0}} has {}.",
            args.name,
            shape_text(&shape)
        );
    }
    let is_single = shape.len() < rank;
    Ok((py.reshape(x, &[&[1][..usize::from(is_single)], &shape].concat())?, is_single))
}

pub(super) fn unbatched(py: &mut Interpreter, value: ValueId, is_single: bool) -> Result<Value> {
    let value = py.reshape(value, &py.shape(value)[usize::from(is_single)..])?;
    tensor(py, value)
}

/// From the arguments `stride`, `dilation` and `padding`.
fn slides(py: &mut Interpreter, args: &Arguments, windows: &[usize]) -> Result<Vec<Slide>> {
    let (strides, dilations) = (per_axis(py, args, "stride", 1)?, per_axis(py, args, "dilation", 1)?);
    let mode = args["padding"].as_str().map(|_| args.choice("padding", &["valid", "same"])).transpose()?;
    if mode == Some("same") && strides.iter().any(|&stride| stride != 1) {
        raise!(RuntimeError, "The padding 'same' needs a stride of 1.");
    }
    let paddings = if mode.is_some() { vec![0; windows.len()] } else { per_axis(py, args, "padding", 0)? };
    let slide = |axis: usize| {
        let overhang = dilations[axis] * (windows[axis] as i64 - 1);
        let (before, after) = if mode == Some("same") {
            (overhang / 2, overhang - overhang / 2)
        } else {
            (paddings[axis], paddings[axis])
        };
        Slide { before, after, dilation: dilations[axis], ..Slide::new(windows[axis], strides[axis]) }
    };
    Ok((0..windows.len()).map(slide).collect())
}

/// How many places each window stops at, which is at least one.
fn places(slides: &[Slide], sizes: &[usize]) -> Result<Vec<usize>> {
    let mut places = Vec::new();
    for (slide, &size) in slides.iter().zip(sizes) {
        let count = slide.places(size).map_err(Diagnostic::from)?;
        if count == 0 || size == 0 || slide.window == 0 {
            let (span, room) =
                (slide.dilation * (slide.window as i64 - 1) + 1, size as i64 + slide.before + slide.after);
            raise!(
                RuntimeError,
                "The window spans {span} cells, but the input has only {room} along that axis, with its padding."
            );
        }
        places.push(count);
    }
    Ok(places)
}

fn convolve(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let ((x, is_single), weight) = (batched(py, args)?, args.tensor(py, 1)?);
    let (input, filter, groups) = (py.shape(x), py.shape(weight), args.size(py, "groups")?);
    if filter.len() != input.len() || groups == 0 || !filter[0].is_multiple_of(groups) {
        raise!(
            RuntimeError,
            "The weight needs {} axes, the first a multiple of groups = {groups}. It has {}.",
            input.len(),
            shape_text(&filter)
        );
    }
    let is_transposed = args.name.starts_with("conv_transpose");
    let grouped = filter[1].saturating_mul(groups);
    let (taken, given) = if is_transposed { (filter[0], grouped) } else { (grouped, filter[0]) };
    if input[1] != taken {
        let own = &input[usize::from(is_single)..];
        let message = format!(
            "The weight, of the shape {}, takes {taken} channels, but {{first}} has {}. Its shape is {}, \
             and channels come before the spatial axes.",
            shape_text(&filter),
            input[1],
            shape_text(own)
        );
        return Err(Error::clash(
            message,
            [("", own, Some(usize::from(!is_single))), ("the weight", &filter, Some(usize::from(!is_transposed)))],
        ));
    }
    check_same_dtype(py, args, x, weight)?;
    let mut convolution = Convolution::channels_first(slides(py, args, &filter[2..])?, groups);
    let operands = if is_transposed {
        let sizes = transposed_sizes(py, args, &mut convolution.slides, &input[2..])?;
        convolution.sought = Sought::Input([vec![input[0], given], sizes].concat());
        [weight, x]
    } else {
        places(&convolution.slides, &input[2..])?;
        [x, weight]
    };
    let mut value = py.apply(Primitive::Convolution(Rc::new(convolution)), &operands)?;
    if let Some(bias) = optional_tensor(py, args, "bias")? {
        check_same_dtype(py, args, x, bias)?;
        if py.shape(bias) != [given] {
            raise!(
                RuntimeError,
                "There are {given} filters, but the bias has the shape {}.",
                shape_text(&py.shape(bias))
            );
        }
        py.stage(value, "filtered", "Slides each filter over the input.");
        let column = [vec![given], vec![1; input.len() - 2]].concat();
        value = stage(py, "with bias", "Adds each filter's bias to its channel.", &[value, bias], |t| {
            t[0] + t[1].reshape(&column)
        })?;
    }
    unbatched(py, value, is_single)
}

/// The spatial sizes of a transposed convolution's result. The slides take on its `output_padding`.
fn transposed_sizes(
    py: &mut Interpreter,
    args: &Arguments,
    slides: &mut [Slide],
    input: &[usize],
) -> Result<Vec<usize>> {
    let mut sizes = Vec::new();
    for ((slide, &size), extra) in slides.iter_mut().zip(input).zip(per_axis(py, args, "output_padding", 0)?) {
        slide.after -= extra;
        let covered =
            (size as i128 - 1) * i128::from(slide.stride) + (slide.window as i128 - 1) * i128::from(slide.dilation) + 1;
        let new = covered - i128::from(slide.before + slide.after);
        if extra >= slide.stride.max(slide.dilation) || new < 1 {
            raise!(
                RuntimeError,
                "output_padding must be below the stride or the dilation, and the padding must leave some cells."
            );
        }
        sizes.push(new);
    }
    Ok(shape::from_declared(stepfold_tensor::DType::Bool, &sizes)?)
}

fn unfold(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, is_single) = batched(py, args)?;
    let windows: Vec<usize> = per_axis(py, args, "kernel_size", 1)?.into_iter().map(|size| size as usize).collect();
    let (input, slides) = (py.shape(x), slides(py, args, &windows)?);
    let places = places(&slides, &input[2..])?;
    let widths: Vec<(i64, i64)> =
        [(0, 0); 2].into_iter().chain(slides.iter().map(|slide| (slide.before, slide.after))).collect();
    let zero = py.number_like(x, 0.0);
    let padded = join::pad(py, x, &widths, Border::Constant, Some(zero))?;
    let strides = Layout::contiguous(&py.shape(padded)).strides;
    let steps = |step: fn(&Slide) -> i64| {
        slides.iter().zip(&strides[2..]).map(|(slide, stride)| step(slide) * stride).collect()
    };
    let layout = Layout {
        shape: [&input[..2], &windows, &places].concat(),
        strides: [strides[..2].to_vec(), steps(|slide| slide.dilation), steps(|slide| slide.stride)].concat(),
        offset: 0,
    };
    let cells = py.view(padded, layout)?;
    let value = py.reshape(cells, &[input[0], input[1] * shape::len(&windows), shape::len(&places)])?;
    unbatched(py, value, is_single)
}
