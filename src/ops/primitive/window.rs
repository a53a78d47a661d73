//! Where a sliding window lies.

use super::{Widths, refusal, require};
use crate::{Event, OpResult, Panel, Step, Window};

/// A window's course along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slide {
    /// The number of cells in the window.
    pub window: usize,
    pub stride: i64,
    /// Cells of padding. A negative number cuts cells off.
    pub before: i64,
    pub after: i64,
    /// How far apart the window's cells lie.
    pub dilation: i64,
    /// How far apart the tensor's cells lie. What is between them counts as padding.
    pub input_dilation: i64,
}

impl Slide {
    /// Along an axis that the window does not extend over, such as the batch.
    pub const NONE: Slide = Slide::new(1, 1);

    pub const fn new(window: usize, stride: i64) -> Slide {
        Slide { window, stride, before: 0, after: 0, dilation: 1, input_dilation: 1 }
    }

    pub fn widths(self) -> Widths {
        Widths { before: self.before, after: self.after, between: self.input_dilation as usize - 1 }
    }

    /// How many places the window stops at, on an axis of this size.
    pub fn places(self, size: usize) -> OpResult<usize> {
        /// Positions stay within 64 bits below this.
        const FARTHEST: i128 = 1 << 61;
        require(self.stride.min(self.dilation).min(self.input_dilation) > 0, || {
            "Strides and dilations must be at least 1.".to_owned()
        })?;
        let span = Widths { between: self.dilation as usize - 1, ..Widths::default() }.padded(self.window);
        let room = self.widths().padded(size);
        let places = if room <= 0 || span > room { 0 } else { (room - span) / i128::from(self.stride) + 1 };
        let is_near = [room, self.before.into(), self.after.into()].iter().all(|distance| distance.abs() < FARTHEST);
        usize::try_from(places).ok().filter(|_| is_near).ok_or_else(|| refusal("The window has too far to go."))
    }
}

/// A slide on an axis of known size.
#[derive(Clone, Copy, Debug)]
pub struct Track {
    pub slide: Slide,
    pub size: usize,
    pub places: usize,
}

impl Track {
    pub fn all(slides: &[Slide], sizes: impl IntoIterator<Item = usize>) -> OpResult<Vec<Track>> {
        slides.iter().zip(sizes).map(|(&slide, size)| Ok(Track { slide, size, places: slide.places(size)? })).collect()
    }

    /// Where offset `within` of the window at `place` lies. It is outside the axis in the padding.
    pub fn reach(&self, place: usize, within: usize) -> i64 {
        place as i64 * self.slide.stride + within as i64 * self.slide.dilation - self.slide.before
    }

    /// The position under that offset, unless it is padding.
    pub fn under(&self, place: usize, within: usize) -> Option<usize> {
        whole_steps(self.reach(place, within), self.slide.input_dilation, self.size)
    }

    /// The place of the window whose offset `within` lies on `at`, if there is one.
    pub fn place_over(&self, at: usize, within: usize) -> Option<usize> {
        whole_steps(at as i64 * self.slide.input_dilation - self.reach(0, within), self.slide.stride, self.places)
    }

    /// The offset of the window at `place` that lies on `at`, if there is one.
    pub fn offset_on(&self, at: usize, place: usize) -> Option<usize> {
        let distance = at as i64 * self.slide.input_dilation - self.reach(place, 0);
        whole_steps(distance, self.slide.dilation, self.slide.window)
    }

    /// Each position, offset and place that meet.
    pub fn meetings(self) -> impl Iterator<Item = [usize; 3]> {
        let of_place = move |place| {
            (0..self.slide.window).filter_map(move |within| Some([self.under(place, within)?, within, place]))
        };
        (0..self.places).flat_map(of_place)
    }
}

/// The number of steps that make up a distance, if it is whole and below `count`.
fn whole_steps(distance: i64, step: i64, count: usize) -> Option<usize> {
    let steps = if step == 1 { distance } else { (distance % step == 0).then(|| distance / step)? };
    usize::try_from(steps).ok().filter(|&steps| steps < count)
}

/// The number of cells in a window, padding included.
pub fn terms(tracks: &[Track]) -> usize {
    tracks.iter().fold(1, |len, track| len.saturating_mul(track.slide.window))
}

/// Where in the window at `place` a cell lies, if it does.
pub fn position_on(tracks: &[Track], mut cell: usize, place: &[usize]) -> Option<usize> {
    let (mut position, mut stride) = (0, 1);
    for (track, &place) in tracks.iter().zip(place).rev() {
        position += stride * track.offset_on(cell % track.size, place)?;
        (stride, cell) = (stride * track.slide.window, cell / track.size);
    }
    Some(position)
}

/// Outlines the window at `place`, and marks the padding at `offset` if that is what the step visits.
pub fn outline(step: &mut Step, panel: Panel, tracks: &[Track], place: &[usize], offset: Option<&[usize]>) {
    let reach =
        |axis: usize, within| tracks[axis].reach(place[axis], within).div_euclid(tracks[axis].slide.input_dilation);
    let range = |axis: usize| (reach(axis, 0), reach(axis, tracks[axis].slide.window.saturating_sub(1)) + 1);
    let padding_read = offset.filter(|_| step.events.contains(&Event::Padding) && padding(tracks).is_some());
    let padding_read = padding_read.map(|offset| (0..tracks.len()).map(|axis| reach(axis, offset[axis])).collect());
    step.window = Some(Window { panel, ranges: (0..tracks.len()).map(range).collect(), padding_read });
}

/// The padding to draw. That of a dilated tensor is not drawn, since the gaps between its cells are not.
pub fn padding(tracks: &[Track]) -> Option<Vec<(usize, usize)>> {
    let drawn = |Track { slide, .. }: &Track| (slide.before.max(0) as usize, slide.after.max(0) as usize);
    let widths: Vec<_> = tracks.iter().map(drawn).collect();
    let is_dense = tracks.iter().all(|track| track.slide.input_dilation == 1);
    (is_dense && widths.iter().any(|&width| width != (0, 0))).then_some(widths)
}

/// Such as `A window of 2 × 2 slides over x, with strides of 1 × 1.`
pub fn describe(slides: &[Slide], x: &str) -> String {
    let sizes = |size: fn(&Slide) -> i64| match slides {
        [] => "1".to_owned(),
        _ => slides.iter().map(|slide| size(slide).to_string()).collect::<Vec<_>>().join(" × "),
    };
    let (window, strides) = (sizes(|slide| slide.window as i64), sizes(|slide| slide.stride));
    format!("A window of {window} slides over {x}, with strides of {strides}.")
}
