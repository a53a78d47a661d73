//! Where each window lies, given the sizes, strides, dilations and padding.

use crate::primitive::Slide;
use crate::primitive::window::Track;
use crate::{Attrs, Axis, OpError, OpResult};
use stepfold_tensor::{Dim, shape};

/// Windows, strides and paddings are 32-bit in TensorFlow, and so their arithmetic cannot overflow here.
const LARGEST_SETTING: i64 = i32::MAX as i64;

/// The letter of each axis, such as `NHWC`.
pub fn format(attrs: &Attrs) -> &str {
    attrs.get("data_format").and_then(|format| format.as_str()).unwrap_or("NHWC")
}

pub fn channel_axis(attrs: &Attrs) -> usize {
    format(attrs).find('C').unwrap_or(0)
}

pub fn spatial_axes(attrs: &Attrs) -> Vec<usize> {
    (1..format(attrs).len()).filter(|&axis| axis != channel_axis(attrs)).collect()
}

/// An attribute that has a positive number for each axis, and 1 for the axes in `fixed`.
pub fn per_axis(attrs: &Attrs, name: &'static str, fixed: &[usize]) -> OpResult<Vec<i64>> {
    let format = format(attrs);
    let values = attrs.get(name).map_or(vec![1; format.len()], |_| attrs.ints(name));
    let remedy = if values.len() != format.len() {
        format!("Give {} numbers, one for each axis of {format}", format.len())
    } else if values.iter().any(|value| !(1..=LARGEST_SETTING).contains(value)) {
        format!("Each must be from 1 to {LARGEST_SETTING}")
    } else if let Some(&axis) = fixed.iter().find(|&&axis| values[axis] != 1) {
        format!("Use 1 for the {} axis of {format}", &format[axis..=axis])
    } else {
        return Ok(values);
    };
    Err(OpError::attr(name, format!("{name} is {}. {remedy}.", shape::bracketed(&values))))
}

/// A track for each axis whose size and window are known.
pub fn tracks(attrs: &Attrs, dims: &[Dim], windows: &[Dim], strides: &[i64]) -> OpResult<Vec<Option<Track>>> {
    let (padding, explicit) = (attrs.text("padding"), attrs.ints("explicit_paddings"));
    let dilations = per_axis(attrs, "dilations", &[0, channel_axis(attrs)])?;
    check_explicit(attrs, &explicit)?;
    let slide = |axis: usize| {
        let (Some(size), Some(window)) = (dims[axis], windows[axis]) else { return Ok(None) };
        let (stride, dilation) = (i128::from(strides[axis]), i128::from(dilations[axis]));
        let (length, span) = (size as i128, (window as i128 - 1) * dilation + 1);
        let (before, after) = match padding {
            "EXPLICIT" => (explicit[2 * axis].into(), explicit[2 * axis + 1].into()),
            "SAME" if size > 0 => {
                let needed = ((length - 1) / stride * stride + span - length).max(0);
                (needed / 2, needed - needed / 2)
            }
            _ => (0, 0),
        };
        let room = length + before + after;
        if window == 0 || (span > room && size > 0) || span > LARGEST_SETTING.into() {
            let message =
                format!("A window of {span} does not fit axis {axis}, which has size {room} with its padding.");
            return Err(OpError::attr("padding", message + " Use another window size, or SAME padding."));
        }
        let Ok(places) = usize::try_from(if span > room { 0 } else { (room - span) / stride + 1 }) else {
            return Ok(None);
        };
        let (before, after) = (before as i64, after as i64);
        let slide = Slide { dilation: dilations[axis], before, after, ..Slide::new(window, strides[axis]) };
        Ok(Some(Track { slide, size, places }))
    };
    (0..dims.len()).map(slide).collect()
}

fn check_explicit(attrs: &Attrs, explicit: &[i64]) -> OpResult<()> {
    let (rank, spatial) = (format(attrs).len(), spatial_axes(attrs));
    let remedy = match attrs.text("padding") {
        "EXPLICIT" if explicit.len() != 2 * rank => {
            format!("Give {} numbers: before and after, for each axis", 2 * rank)
        }
        "EXPLICIT" if explicit.iter().any(|width| !(0..=LARGEST_SETTING).contains(width)) => {
            format!("Each must be from 0 to {LARGEST_SETTING}")
        }
        "EXPLICIT" if (0..2 * rank).any(|at| explicit[at] != 0 && !spatial.contains(&(at / 2))) => {
            "Use 0 for the batch and the channels".to_owned()
        }
        "SAME" | "VALID" if !explicit.is_empty() => "Use [], or choose EXPLICIT padding".to_owned(),
        _ => return Ok(()),
    };
    Err(OpError::attr("explicit_paddings", format!("explicit_paddings is {}. {remedy}.", shape::bracketed(explicit))))
}

/// The meaning of each axis. Those along which the window has a size worth telling count as folded.
pub fn axes(attrs: &Attrs, slides: &[Slide]) -> Vec<Axis> {
    let axis = |(axis, letter): (usize, char)| {
        let meaning = match letter {
            'N' => "batch",
            'C' => "channel",
            'D' => "depth",
            'H' => "height",
            _ => "width",
        };
        Axis { is_folded: !matches!(letter, 'N' | 'C') || slides[axis].window > 1, ..Axis::named(axis, meaning) }
    };
    format(attrs).chars().enumerate().map(axis).collect()
}
