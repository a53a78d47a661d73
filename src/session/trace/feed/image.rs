//! Fits an image to an input: its size, its layout and its scale.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_protocol::trace::Scaling;
use stepfold_tensor::{DType, Scalar, Tensor, shape};

const IMAGENET_MEAN: [f64; 3] = [0.485, 0.456, 0.406];
const IMAGENET_SPREAD: [f64; 3] = [0.229, 0.224, 0.225];
/// How much red, green and blue count in grey, by ITU-R BT.601.
const LUMA: [f64; 3] = [0.299, 0.587, 0.114];
/// A shorter axis is taken for something else than an image's side.
const LEAST_SIDE: usize = 5;

/// Which axes of a tensor are those of an image.
#[derive(Clone, Copy)]
pub struct ImageAxes {
    pub channel: usize,
    pub height: usize,
    pub width: usize,
}

impl ImageAxes {
    /// For NCHW or NHWC with one channel or three, and for CHW or HWC with three.
    pub fn of(dims: &[Option<usize>]) -> Option<ImageAxes> {
        let first = dims.len().checked_sub(3).filter(|&batch_axes| batch_axes <= 1)?;
        let channels_first = ImageAxes { channel: first, height: first + 1, width: first + 2 };
        let channels_last = ImageAxes { height: first, width: first + 1, channel: first + 2 };
        [channels_first, channels_last].into_iter().find(|axes| {
            let has_colours = dims[axes.channel] == Some(3) || (dims[axes.channel] == Some(1) && first == 1);
            has_colours
                && [axes.height, axes.width].iter().all(|&axis| dims[axis].is_none_or(|size| size >= LEAST_SIDE))
        })
    }

    pub fn of_shape(sizes: &[usize]) -> Option<ImageAxes> {
        ImageAxes::of(&Vec::from_iter(sizes.iter().copied().map(Some))).filter(|_| !sizes.contains(&0))
    }
}

pub struct Fitted {
    pub value: Tensor,
    /// `None` for an input of integers, which takes the bytes.
    pub scaling: Option<Scaling>,
    pub words: String,
}

/// `pixels` is `[1, height, width, 3]`, from 0 to 255. Its middle is cut out, so that nothing is stretched.
pub fn fitted(pixels: &Tensor, dtype: DType, sizes: &[usize], chosen: Option<Scaling>) -> Result<Fitted, Diagnostic> {
    let (&[1, rows, columns, 3], false) = (pixels.shape(), pixels.is_empty()) else {
        return Err(Diagnostic::new("The image is not decoded. Save it as a .npy."));
    };
    let axes = ImageAxes::of_shape(sizes).ok_or_else(|| {
        Diagnostic::new(format!("This input has the shape {}, which is not that of an image.", shape::bracketed(sizes)))
    })?;
    shape::checked_len(dtype, sizes)?;
    let [height, width, channels] = [axes.height, axes.width, axes.channel].map(|axis| sizes[axis]);
    let zoom = (rows as f64 / height as f64).min(columns as f64 / width as f64);
    let (down, across) = (taps(rows, height, zoom), taps(columns, width, zoom));
    let is_channels_first = axes.channel < axes.height;
    // The models that take channels first mostly come from PyTorch, and were trained that way.
    let usual = if is_channels_first && channels == 3 { Scaling::ImageNet } else { Scaling::ZeroToOne };
    let scaling = dtype.is_float().then(|| chosen.unwrap_or(usual));
    let strides = shape::strides(sizes);
    let value = Tensor::from_fn(dtype, sizes, |flat| {
        let [y, x, channel] = [axes.height, axes.width, axes.channel].map(|axis| flat / strides[axis] % sizes[axis]);
        let resized = |colour: usize| {
            let pairs = down[y].iter().flat_map(|row| across[x].iter().map(move |column| (row, column)));
            pairs
                .map(|(row, column)| row.1 * column.1 * pixels.get((row.0 * columns + column.0) * 3 + colour).as_f64())
                .sum::<f64>()
        };
        let byte =
            if channels == 3 { resized(channel) } else { (0..3).map(|colour| LUMA[colour] * resized(colour)).sum() };
        match scaling {
            Some(Scaling::ZeroToOne) => Scalar::Float(byte / 255.0),
            Some(Scaling::ImageNet) => {
                Scalar::Float((byte / 255.0 - IMAGENET_MEAN[channel]) / IMAGENET_SPREAD[channel])
            }
            Some(Scaling::MinusOneToOne) => Scalar::Float(byte / 127.5 - 1.0),
            Some(Scaling::Bytes) => Scalar::Float(byte),
            None => Scalar::Int(byte.round() as i128 - if dtype == DType::Int8 { 128 } else { 0 }),
        }
        .to(dtype)
    })?;
    let colours = if channels == 1 {
        "in grey"
    } else if is_channels_first {
        "RGB, channels first"
    } else {
        "RGB, channels last"
    };
    let shift = if dtype == DType::Int8 { ", less 128" } else { "" };
    Ok(Fitted { value, scaling, words: format!("its middle at {width} × {height}, {colours}{shift}") })
}

/// For each new position along a side, the old ones under a triangle around it, with weights that add up to 1.
fn taps(old: usize, new: usize, zoom: f64) -> Vec<Vec<(usize, f64)>> {
    let reach = zoom.max(1.0);
    let of = |at: usize| {
        let centre = old as f64 / 2.0 + (at as f64 + 0.5 - new as f64 / 2.0) * zoom;
        let near = (centre - reach) as usize..old.min((centre + reach).ceil() as usize);
        let weight = |from: usize| (1.0 - (from as f64 + 0.5 - centre).abs() / reach).max(0.0);
        let total: f64 = near.clone().map(weight).sum();
        near.map(|from| (from, weight(from) / total)).collect()
    };
    (0..new).map(of).collect()
}
