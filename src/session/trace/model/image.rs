//! The `trace_image` call: an input as the image that it is, lit where it counted for a cell.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use stepfold_protocol::Failure;
use stepfold_protocol::trace::{FoundImage, GetImage, InputImage, Reach};
use stepfold_tensor::{Tensor, shape};
use stepfold_trace::ValueId;

use crate::trace::Trace;
use crate::trace::feed::image::ImageAxes;
use crate::{Engine, Handler};

const MOST_PIXELS: usize = 1 << 22;
/// The light is smoothed over this share of the longer side, each way.
const SMOOTHING: usize = 64;
/// This share of the pixels that are read, those that count most, is fully lit.
const BRIGHTEST: usize = 50;

/// The first image of a batch.
struct Picture<'a> {
    sizes: &'a [usize],
    axes: ImageAxes,
}

impl Picture<'_> {
    fn width(&self) -> usize {
        self.sizes[self.axes.width]
    }

    fn height(&self) -> usize {
        self.sizes[self.axes.height]
    }

    /// For each pixel, the cells of its red, green and blue, which in grey are the same one.
    fn cells(&self) -> impl Iterator<Item = [usize; 3]> {
        let strides = shape::strides(self.sizes);
        let ImageAxes { channel, height, width } = self.axes;
        (0..self.height() * self.width()).map(move |pixel| {
            let first = pixel / self.width() * strides[height] + pixel % self.width() * strides[width];
            [0, 1, 2].map(|colour| first + colour % self.sizes[channel] * strides[channel])
        })
    }

    /// The values are stretched from black to white, which undoes any scaling well enough to know the image by.
    /// All three channels are stretched alike, to keep the hues.
    fn colours(&self, tensor: &Tensor) -> Vec<u8> {
        let values = Vec::from_iter(self.cells().flatten().map(|cell| tensor.get(cell).as_f64()));
        let low = values.iter().copied().fold(f64::INFINITY, f64::min);
        let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        values.iter().map(|value| ((value - low) / (high - low) * 255.0) as u8).collect()
    }

    /// The size of each pixel's gradient, smoothed. `None` if it is 0 or no number all over.
    fn strengths(&self, gradient: &Tensor, are_read: &[bool]) -> Option<Vec<f64>> {
        let size = |cell: usize| Some(gradient.get(cell).as_f64().abs()).filter(|size| size.is_finite()).unwrap_or(0.0);
        let mut sizes: Vec<f64> = self.cells().map(|cells| cells.into_iter().map(size).sum()).collect();
        let read = are_read.iter().filter(|&&is_read| is_read).count();
        let reach = read.isqrt() / SMOOTHING;
        for (stride, length) in [(1, self.width()), (self.width(), self.height())].repeat(2) {
            let smoothed = |pixel: usize| {
                let at = pixel / stride % length;
                let near = at.saturating_sub(reach)..length.min(at + reach + 1);
                near.clone().map(|other| sizes[pixel - at * stride + other * stride]).sum::<f64>() / near.len() as f64
            };
            sizes = (0..sizes.len()).map(smoothed).collect();
        }
        let mut sorted = sizes.clone();
        sorted.sort_by(|a, b| b.total_cmp(a));
        let top = [sorted[read / BRIGHTEST], sorted[0]].into_iter().find(|&top| top > 0.0)?;
        Some(sizes.into_iter().map(|size| (size / top).min(1.0)).collect())
    }
}

impl Handler for GetImage {
    fn answer(self, engine: &mut Engine) -> Result<FoundImage, Failure> {
        let trace = Trace::of(engine, &self.session)?;
        trace.model()?;
        let lighting = self.lighting.filter(|&lighting| lighting.reach == Reach::Sources && trace.follow(lighting));
        let recording = &trace.recording;
        let as_picture = |at: usize| {
            let sizes = recording.inputs[at].value.shape();
            let picture = Picture { sizes, axes: ImageAxes::of_shape(sizes)? };
            (picture.width() * picture.height() <= MOST_PIXELS).then_some((at, picture))
        };
        let Some((at, picture)) = (0..recording.inputs.len()).find_map(as_picture) else {
            return Ok(FoundImage::default());
        };
        let mut image = InputImage {
            name: recording.inputs[at].name.clone(),
            width: picture.width(),
            height: picture.height(),
            colours: STANDARD.encode(picture.colours(&recording.inputs[at].value)),
            ..InputImage::default()
        };
        if let Some((lighting, (_, lit))) = lighting.zip(trace.followed.as_ref())
            && let Some(named) = trace.registry.named(lighting.key)
        {
            let lit = lit.of(&recording.whole(ValueId(at)));
            let are_read: Vec<bool> = picture.cells().map(|cells| cells.iter().any(|&cell| lit[cell])).collect();
            let read = are_read.iter().filter(|&&is_read| is_read).count();
            let gradient = (read > 0).then(|| recording.gradient_of_cell(&named.snapshot, lighting.index, ValueId(at)));
            let gradient = gradient.and_then(|gradient| gradient.ok().flatten());
            let strengths = gradient.and_then(|gradient| picture.strengths(&gradient, &are_read));
            let light = |(pixel, &is_read): (usize, &bool)| match &strengths {
                _ if !is_read => 0,
                Some(strengths) => 1 + (254.0 * strengths[pixel]) as u8,
                None => u8::MAX,
            };
            image.light = STANDARD.encode(Vec::from_iter(are_read.iter().enumerate().map(light)));
            image.caption = caption(&named.cell_name(lighting.index), read, are_read.len(), strengths.is_some());
        }
        trace.check_gaps().map(|()| FoundImage { image: Some(image) })
    }
}

fn caption(cell: &str, read: usize, pixels: usize, has_gradient: bool) -> String {
    let share = match read {
        0 => return format!("{cell} reads no pixel of this image."),
        _ if read == pixels => "every pixel".to_owned(),
        _ => format!("{read} of the {pixels} pixels"),
    };
    if has_gradient {
        format!(
            "{cell} reads {share}. The brighter ones count for more: the light is the size of its gradient, smoothed."
        )
    } else {
        format!("{cell} reads {share}. They are lit alike, since no gradient tells them apart.")
    }
}
