//! TFLite's ops that resize an image, or move its pixels into the batch or the channels.

use super::departures::finite;
use super::{FUSED, PADDING, activated, as_stated, sliding};
use crate::chain::Chain;
use crate::table::{Results, flag, int, recipe};
use stepfold_ops::{Attr, AttrDef, AttrKind, Attrs, Class, OpDef, OpResult, Site};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, TensorType, shape};

const RESIZE: &[AttrDef] = &[flag("align_corners"), flag("half_pixel_centers")];
const NORMALIZATION: &[AttrDef] = &[int("radius"), number("bias"), number("alpha"), number("beta")];

const fn number(name: &'static str) -> AttrDef {
    AttrDef::bare(name, AttrKind::Float(1.0))
}

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    recipe("tfl.transpose_conv", 4, Class::Window, "A transposed convolution with a bias. The operands are the result's shape, the filter, the image and the bias.", transposed_convolution)
        .attrs(&[int("stride_h"), int("stride_w"), PADDING, FUSED]),
    recipe("tfl.resize_bilinear", 2, Class::Window, "Resizes an image. Each new pixel is a blend of the four nearest.", |site| resized(site, bilinear)).attrs(RESIZE),
    recipe("tfl.resize_nearest_neighbor", 2, Class::Window, "Resizes an image. Each new pixel is a copy of the nearest.", |site| resized(site, nearest)).attrs(RESIZE),
    recipe("tfl.space_to_depth", 1, Class::Layout, "Moves each square block of pixels into the channels of one.", space_to_depth).attrs(&[int("block_size")]),
    recipe("tfl.depth_to_space", 1, Class::Layout, "Spreads the channels of each pixel over a square block of pixels.", depth_to_space).attrs(&[int("block_size")]),
    recipe("tfl.space_to_batch_nd", 3, Class::Layout, "Pads an image, and makes an image of the pixels at each place within the blocks.", |site| space_to_batch(site, 0.0)),
    recipe("tfl.batch_to_space_nd", 3, Class::Layout, "Interleaves the pixels of several images in blocks, and crops the result.", batch_to_space),
    recipe("tfl.local_response_normalization", 1, Class::Window, "Divides by a power of the sum of squares over nearby channels.", local_response).attrs(NORMALIZATION),
];

fn transposed_convolution(site: &Site) -> Results {
    let [sizes, filter, image, bias] = [0, 1, 2, 3].map(|at| Chain::operand(site, at));
    let spread = sizes.with("tf.Conv2DBackpropInput", &[&filter.transpose(&[1, 2, 0, 3]), &image], &sliding(site));
    // A bias that is left out has the dtype of the first operand.
    let sums = (spread + bias.cast(image.dtype())).into_operand()?;
    Ok(vec![activated(site, finite(site, &sums)?)?])
}

/// One axis of an image before and after it is resized.
#[derive(Clone, Copy)]
struct Stretch {
    axis: usize,
    from: usize,
    to: usize,
    aligns_corners: bool,
    has_half_pixels: bool,
}

impl Stretch {
    /// The two sizes whose ratio is the step from one new pixel to the next.
    fn spans(self) -> (usize, usize) {
        if self.aligns_corners && self.to > 1 { (self.from - 1, self.to - 1) } else { (self.from, self.to) }
    }

    /// Where a new pixel's centre lies, counted from the old image's edge if pixels have half-integer centres.
    fn centre(self, at: usize) -> f32 {
        let (from, to) = self.spans();
        (at as f32 + if self.has_half_pixels { 0.5 } else { 0.0 }) * (from as f32 / to as f32)
    }

    /// Where a new pixel lies among the old ones. Signed integers are placed to a 1024th of a pixel.
    fn place(self, at: usize, is_fixed_point: bool) -> f64 {
        if !is_fixed_point {
            return f64::from(self.centre(at) - if self.has_half_pixels { 0.5 } else { 0.0 });
        }
        let (from, to) = self.spans();
        let step = (1024 * from as i64 + to as i64 / 2) / to as i64;
        (at as i64 * step + if self.has_half_pixels { step / 2 - 512 } else { 0 }) as f64 / 1024.0
    }

    fn within(self, pixel: f64) -> f64 {
        pixel.clamp(0.0, self.from as f64 - 1.0)
    }

    fn pick<'s>(self, x: &Chain<'s>, pixel: impl Fn(usize) -> f64) -> Chain<'s> {
        let indices = Tensor::from_fn(DType::Int32, &[self.to], |at| Scalar::Float(self.within(pixel(at))));
        x.gather(&x.constant(indices), self.axis)
    }
}

fn resized(site: &Site, resize: for<'s> fn(Chain<'s>, [Stretch; 2]) -> Chain<'s>) -> Results {
    site.require_dtype(0, DTypes::REAL)?;
    site.require_dtype(1, DTypes::INDEX)?;
    let mut dims = site.of_rank(0, 4)?;
    let sizes = site.sizes(1)?.unwrap_or(vec![None; 2]);
    site.require(sizes.len() == 2, || "needs a height and a width as its second operand".to_owned())?;
    site.require(!sizes.contains(&Some(0)) && !dims[1..3].contains(&Some(0)), || "needs pixels".to_owned())?;
    let stretch = |axis: usize| {
        let aligns_corners = site.attrs.flag("align_corners");
        let has_half_pixels = site.attrs.flag("half_pixel_centers");
        Some(Stretch { axis, from: dims[axis]?, to: sizes[axis - 1]?, aligns_corners, has_half_pixels })
    };
    let stretches = stretch(1).zip(stretch(2));
    dims[1..3].copy_from_slice(&sizes);
    let ty = TensorType::ranked(site.dtype(0), dims);
    match (stretches, ty.shape()) {
        (Some((rows, columns)), Some(shape)) if site.is_running || site.operands[0].id.is_some() => {
            shape::checked_len(ty.dtype, &shape)?;
            resize(Chain::operand(site, 0), [rows, columns]).into_results()
        }
        _ => Ok(vec![ty.into()]),
    }
}

fn nearest(x: Chain<'_>, stretches: [Stretch; 2]) -> Chain<'_> {
    stretches.into_iter().fold(x, |x, stretch| {
        let whole = if stretch.aligns_corners { libm::roundf } else { libm::floorf };
        stretch.pick(&x, |at| whole(stretch.centre(at)).into())
    })
}

fn bilinear<'s>(x: Chain<'s>, [rows, columns]: [Stretch; 2]) -> Chain<'s> {
    let dtype = x.dtype();
    let is_fixed_point = DTypes::SIGNED.contains(dtype);
    // Float64 holds the fixed-point sums exactly.
    let working = match dtype {
        _ if is_fixed_point => DType::Float64,
        _ if dtype.is_integer() => DType::Float32,
        _ => dtype,
    };
    let x = x.cast(working);
    let side = |x: &Chain<'s>, stretch: Stretch, is_far: bool| {
        let place = |at| stretch.place(at, is_fixed_point);
        let share = |at| place(at) - libm::floor(place(at)).max(0.0);
        let shape = &[stretch.to, 1, 1][..4 - stretch.axis];
        let weights = x.numbers(shape, |at| if is_far { share(at) } else { 1.0 - share(at) });
        (stretch.pick(x, |at| if is_far { libm::ceil(place(at)) } else { libm::floor(place(at)) }), weights)
    };
    let corner = |is_lower: bool, is_right: bool| {
        let (picked, row_weights) = side(&x, rows, is_lower);
        let (picked, column_weights) = side(&picked, columns, is_right);
        picked * row_weights * column_weights
    };
    let blend = corner(false, false) + corner(true, false) + corner(false, true) + corner(true, true);
    match dtype {
        _ if is_fixed_point => blend.round_away().cast(dtype),
        _ if dtype.is_integer() => (blend + 0.5).cast(dtype),
        _ => blend,
    }
}

/// The image's sizes and the side of a block, if the sizes are known.
fn blocks(site: &Site) -> OpResult<Option<([usize; 4], usize)>> {
    let side = u16::try_from(site.attrs.int("block_size")).ok().filter(|&side| side > 0);
    let side = side.ok_or_else(|| site.fault("needs a block_size from 1 to 65535"))?;
    let dims = site.of_rank(0, 4)?;
    Ok(dims.into_iter().collect::<Option<Vec<usize>>>().and_then(|sizes| Some((sizes.try_into().ok()?, side.into()))))
}

fn space_to_depth(site: &Site) -> Results {
    let Some(([batch, height, width, channels], side)) = blocks(site)? else { return as_stated(site) };
    site.require(height % side == 0 && width % side == 0, || {
        format!("needs a height and a width that {side} divides")
    })?;
    let (height, width) = (height / side, width / side);
    let blocks = Chain::operand(site, 0).reshape(&[batch, height, side, width, side, channels]);
    blocks
        .transpose(&[0, 1, 3, 2, 4, 5])
        .reshape(&[batch, height, width, channels.saturating_mul(side * side)])
        .into_results()
}

fn depth_to_space(site: &Site) -> Results {
    let Some(([batch, height, width, channels], side)) = blocks(site)? else { return as_stated(site) };
    site.require(channels % (side * side) == 0, || format!("needs channels that {} divides", side * side))?;
    let channels = channels / (side * side);
    let blocks = Chain::operand(site, 0).reshape(&[batch, height, width, side, side, channels]);
    let sizes = [batch, height.saturating_mul(side), width.saturating_mul(side), channels];
    blocks.transpose(&[0, 1, 3, 2, 4, 5]).reshape(&sizes).into_results()
}

/// How an image is cut into blocks along the axes that follow its batch.
struct Blocking {
    sizes: Vec<usize>,
    block: Vec<usize>,
    /// What is padded or cropped before and after each of those axes.
    margins: Vec<usize>,
}

impl Blocking {
    fn of(site: &Site) -> OpResult<Option<Blocking>> {
        site.require_dtype(1, DTypes::INDEX)?;
        site.require_dtype(2, DTypes::INDEX)?;
        let (Some(sizes), Some(block), Some(margins)) = (site.ty(0).shape(), site.value(1), site.value(2)) else {
            return Ok(None);
        };
        let fits =
            block.rank() == 1 && block.len() < sizes.len() && block.len() <= 2 && margins.shape() == [block.len(), 2];
        let counts = |x: &Tensor| x.ints().into_iter().map(|n| u16::try_from(n).ok().map(usize::from)).collect();
        let (block, margins): (Option<Vec<usize>>, Option<Vec<usize>>) = (counts(block), counts(margins));
        let found = block.filter(|block| fits && !block.contains(&0)).zip(margins);
        let complaint = "needs a positive block size, and two margins from 0 up, for one or two axes after the batch";
        found.map(|(block, margins)| Some(Blocking { sizes, block, margins })).ok_or_else(|| site.fault(complaint))
    }

    /// The sizes of the axes that are not in blocks.
    fn rest(&self) -> &[usize] {
        &self.sizes[1 + self.block.len()..]
    }

    /// Takes the axes `batch, blocks, within, …, rest` to `within…, batch, blocks…, rest`.
    fn order(&self) -> Vec<i64> {
        let count = self.block.len() as i64;
        let within = (0..count).map(|axis| 2 + 2 * axis);
        let blocks = (0..count).map(|axis| 1 + 2 * axis);
        within.chain([0]).chain(blocks).chain((0..self.rest().len() as i64).map(|axis| 1 + 2 * count + axis)).collect()
    }
}

pub fn space_to_batch(site: &Site, fill: f64) -> Results {
    let Some(blocking) = Blocking::of(site)? else { return as_stated(site) };
    let Blocking { sizes, block, margins } = &blocking;
    let mut split = vec![sizes[0]];
    let mut joined = vec![sizes[0].saturating_mul(block.iter().product())];
    for (axis, &side) in block.iter().enumerate() {
        let padded = sizes[1 + axis].saturating_add(margins[2 * axis] + margins[2 * axis + 1]);
        site.require(padded % side == 0, || format!("cannot cut a padded size of {padded} into blocks of {side}"))?;
        split.extend([padded / side, side]);
        joined.push(padded / side);
    }
    let x = Chain::operand(site, 0);
    let width = |at: usize| Scalar::Int(at.checked_sub(2).and_then(|at| margins.get(at)).map_or(0, |&n| n as i128));
    let widths = x.constant(Tensor::from_fn(DType::Int64, &[sizes.len(), 2], width));
    let padded = x.with("tf.PadV2", &[&widths, &x.number(fill)], &Attrs::new());
    let moved = padded.reshape(&[&split, blocking.rest()].concat()).transpose(&blocking.order());
    moved.reshape(&[&joined, blocking.rest()].concat()).into_results()
}

fn batch_to_space(site: &Site) -> Results {
    let Some(blocking) = Blocking::of(site)? else { return as_stated(site) };
    let Blocking { sizes, block, margins } = &blocking;
    let count: usize = block.iter().product();
    site.require(sizes[0] % count == 0, || format!("needs a batch that {count} divides"))?;
    let mut joined = sizes.clone();
    joined[0] /= count;
    let split = [block, &joined[..]].concat();
    let mut start = vec![0; sizes.len()];
    let mut kept = vec![-1; sizes.len()];
    for (axis, &side) in block.iter().enumerate() {
        joined[1 + axis] = sizes[1 + axis].saturating_mul(side);
        let left = joined[1 + axis].checked_sub(margins[2 * axis] + margins[2 * axis + 1]);
        start[1 + axis] = margins[2 * axis] as i64;
        kept[1 + axis] = left.ok_or_else(|| site.fault("crops more than there is"))? as i64;
    }
    let forward = blocking.order();
    let mut back = Vec::from_iter(0..forward.len() as i64);
    back.sort_by_key(|&axis| forward[axis as usize]);
    let x = Chain::operand(site, 0).reshape(&split).transpose(&back).reshape(&joined);
    x.with("tf.Slice", &[&x.integers(&start), &x.integers(&kept)], &Attrs::new()).into_results()
}

fn local_response(site: &Site) -> Results {
    site.require_dtype(0, DTypes::FLOAT)?;
    let Some(sizes) = site.ty(0).shape().filter(|sizes| !sizes.contains(&0)) else {
        return Ok(vec![site.ty(0).clone().into()]);
    };
    let channels = *sizes.last().ok_or_else(|| site.fault("needs an axis of channels"))?;
    let radius = usize::try_from(site.attrs.int("radius")).map_err(|_| site.fault("needs a radius from 0 up"))?;
    let setting = |name| site.attrs.get(name).and_then(Attr::as_float).unwrap_or(1.0);
    let x = Chain::operand(site, 0);
    let rows = shape::checked_len(x.dtype(), &sizes)? / channels;
    // The reference kernel stops one channel short of the radius on the far side.
    let last = 2 * radius.min(channels);
    let ones = x.numbers(&[1, last + 1, 1, 1], |at| f64::from(at < last));
    let window = Attrs::new().with("strides", Attr::ints([1; 4])).with("padding", Attr::Str("SAME".into()));
    let sums =
        x.then("tf.Square").reshape(&[rows, 1, channels, 1]).with("tf.Conv2D", &[&ones], &window).reshape(&sizes);
    let factor = (sums * setting("alpha") + setting("bias")).by("tf.Pow", &x.number(-setting("beta")));
    (x * factor).into_results()
}
