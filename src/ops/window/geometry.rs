//! Where each window lies, given the sizes, strides, dilations and padding.

use crate::{Attrs, Axis, Event, OpError, OpResult, Panel, Step, Window};
use stepfold_tensor::{Dim, shape};

/// Windows, strides and paddings are 32-bit in TensorFlow, and so their arithmetic cannot overflow here.
const LARGEST_SETTING: i64 = i32::MAX as i64;
pub const MOST_AXES: usize = 5;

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

/// The window's course along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    pub size: usize,
    pub window: usize,
    pub stride: i64,
    pub dilation: i64,
    pub before: i64,
    pub after: i64,
    /// How many places the window stops at.
    pub places: usize,
}

impl Slide {
    /// Where offset `within` of the window at `place` lies. It is outside the axis in the padding.
    pub fn reach(&self, place: usize, within: usize) -> i64 {
        place as i64 * self.stride + within as i64 * self.dilation - self.before
    }

    pub fn inside(&self, at: i64) -> Option<usize> {
        usize::try_from(at).ok().filter(|&at| at < self.size)
    }

    /// The place of the window whose offset `within` lies on `at`, if there is one.
    pub fn place_over(&self, at: usize, within: usize) -> Option<usize> {
        let start = at as i64 + self.before - within as i64 * self.dilation;
        usize::try_from(start / self.stride).ok().filter(|&place| start % self.stride == 0 && place < self.places)
    }
}

/// A slide for each axis whose size and window are known.
pub fn slides(attrs: &Attrs, dims: &[Dim], windows: &[Dim], strides: &[i64]) -> OpResult<Vec<Option<Slide>>> {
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
        Ok(Some(Slide { size, window, stride: strides[axis], dilation: dilations[axis], before, after, places }))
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

/// The windows over a tensor whose sizes are all known.
pub struct Geometry {
    pub slides: Vec<Slide>,
    format: String,
}

/// An index along each axis, without an allocation.
pub type Place = [usize; MOST_AXES];

pub fn unravel(sizes: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator, mut flat: usize) -> Place {
    let mut place = [0; MOST_AXES];
    for (axis, size) in sizes.enumerate().rev() {
        (flat, place[axis]) = (flat / size, flat % size);
    }
    place
}

impl Geometry {
    pub fn new(attrs: &Attrs, slides: Vec<Option<Slide>>) -> Geometry {
        Geometry { slides: slides.into_iter().flatten().collect(), format: format(attrs).to_owned() }
    }

    /// The number of cells in a window, padding included.
    pub fn window_len(&self) -> usize {
        self.slides.iter().fold(1, |len, slide| len.saturating_mul(slide.window))
    }

    pub fn place(&self, window: usize) -> Place {
        unravel(self.slides.iter().map(|slide| slide.places), window)
    }

    pub fn offset(&self, position: usize) -> Place {
        unravel(self.slides.iter().map(|slide| slide.window), position)
    }

    /// The cell under one offset of the window at `place`, unless that is padding.
    pub fn cell_under(&self, place: &Place, offset: &Place) -> Option<usize> {
        let mut axes = self.slides.iter().enumerate();
        axes.try_fold(0, |flat, (axis, slide)| {
            Some(flat * slide.size + slide.inside(slide.reach(place[axis], offset[axis]))?)
        })
    }

    /// Where in the undilated window at `place` a cell lies, if it does.
    pub fn position_of(&self, cell: usize, place: &Place) -> Option<usize> {
        let at = unravel(self.slides.iter().map(|slide| slide.size), cell);
        self.slides.iter().enumerate().try_fold(0, |position, (axis, slide)| {
            let within = usize::try_from(at[axis] as i64 - slide.reach(place[axis], 0)).ok()?;
            (within < slide.window).then(|| position * slide.window + within)
        })
    }

    /// Outlines the window at `place`, and marks the padding at `offset` if that is what the step visits.
    pub fn outline(&self, step: &mut Step, panel: Panel, place: &Place, offset: Option<Place>) {
        let axes = || self.slides.iter().enumerate();
        let range = |(axis, slide): (usize, &Slide)| {
            (slide.reach(place[axis], 0), slide.reach(place[axis], slide.window - 1) + 1)
        };
        let padding_read = offset.filter(|_| step.events.contains(&Event::Padding));
        let padding_read =
            padding_read.map(|offset| axes().map(|(axis, slide)| slide.reach(place[axis], offset[axis])).collect());
        step.window = Some(Window { panel, ranges: axes().map(range).collect(), padding_read });
    }

    pub fn padding(&self) -> Option<Vec<(usize, usize)>> {
        let widths: Vec<_> = self.slides.iter().map(|slide| (slide.before as usize, slide.after as usize)).collect();
        widths.iter().any(|&width| width != (0, 0)).then_some(widths)
    }

    pub fn axes(&self) -> Vec<Axis> {
        let meaning = |letter| match letter {
            'N' => "batch",
            'C' => "channel",
            'D' => "depth",
            'H' => "height",
            _ => "width",
        };
        self.format.chars().enumerate().map(|(axis, letter)| Axis::named(axis, meaning(letter))).collect()
    }

    /// Such as `A window of 2 × 2 slides over x, with strides of 1 × 1.`
    pub fn describe(&self) -> String {
        let is_shown = |&(slide, letter): &(&Slide, char)| !matches!(letter, 'N' | 'C') || slide.window > 1;
        let sizes = |size: fn(&Slide) -> i64| {
            let shown = self.slides.iter().zip(self.format.chars()).filter(is_shown);
            shown.map(|(slide, _)| size(slide).to_string()).collect::<Vec<_>>().join(" × ")
        };
        let (window, strides) = (sizes(|slide| slide.window as i64), sizes(|slide| slide.stride));
        format!("A window of {window} slides over x, with strides of {strides}.")
    }
}
