//! Contractions, and convolutions as contractions over a view of their windows.

use stepfold_kernels as kernels;
use stepfold_tensor::{DType, Layout, Scalar, Tensor, TensorBuilder};

use super::reductions::{totals, windows};
use super::{Terms, is_in_sequence, metered, working};
use crate::Conventions;
use crate::fold::{Order, Reducer};
use crate::primitive::window::Track;
use crate::primitive::{Contract, Convolution, ReduceKind, ResultType, Slide, Sought};

pub fn contract(contract: &Contract, operands: &[Tensor], conventions: Conventions) -> Option<Tensor> {
    let dtype = operands[0].dtype();
    let sizes =
        contract.sizes(operands.iter().map(Tensor::shape)).ok().filter(|_| is_in_sequence(dtype, conventions))?;
    sizes[contract.rank..].iter().try_fold(1usize, |terms, &size| terms.checked_mul(size))?;
    let factor = |at: usize| Terms::of(&operands[at], &contract.layout(at, operands[at].shape(), &sizes));
    if operands.len() == 1 {
        let reducer = Reducer::new(ReduceKind::Sum, dtype, conventions).ok()?;
        return totals(&reducer, Order::Sequential, &factor(0)?, contract.rank);
    }
    product(&factor(0)?, &factor(1)?, contract.rank)?.contiguous().ok()
}

/// The sums over all but the first `kept` axes, in a working dtype.
fn product(a: &Terms, b: &Terms, kept: usize) -> Option<Tensor> {
    let sizes = &a.layout.shape;
    let count = sizes[..kept].iter().product();
    let mut builder = TensorBuilder::new(working(a.holder.dtype())?, &[count]).ok()?;
    let written =
        metered(sizes, |meter| kernels::product(builder.buffer(), &a.strided()?, &b.strided()?, kept, meter))?;
    let stored = Layout::contiguous(&Vec::from_iter(written.iter().map(|&axis| sizes[axis])));
    let order: Vec<usize> = (0..kept).flat_map(|axis| written.iter().position(|&other| other == axis)).collect();
    builder.finish().ok()?.view(&stored.select(&order)).ok()
}

/// One axis of a convolution's terms: its size, and its stride in each of the two factors.
type Label = (usize, [i64; 2]);

pub fn convolution(
    convolution: &Convolution,
    operands: &[Tensor],
    (dtype, sizes): &ResultType,
    conventions: Conventions,
) -> Option<Tensor> {
    let dtype = working(*dtype).filter(|_| is_in_sequence(*dtype, conventions))?;
    let [a, b] = [0, 1].map(|at| operands[at].cast(dtype).ok());
    let Convolution { input, filter, output, slides, groups, .. } = convolution;
    let groups = *groups;
    // `image` is what the window slides over. Each other tensor is seen with its axes as the convolution lists them.
    let (image, image_axes, other, other_axes, result_axes, slides) = match &convolution.sought {
        Sought::Output => (a?, input, b?, filter, output, slides.clone()),
        Sought::Filter(_) => (a?, input, b?, output, filter, slides.clone()),
        Sought::Input(_) => {
            let dy = b?;
            let axes = input[2..].iter().zip(&output[2..]);
            let slides =
                slides.iter().zip(axes).map(|(slide, (&own, &its))| undone(slide, sizes[own], dy.shape()[its]));
            // A term that meets no window is left out, where a zero would make NaN of an infinite weight.
            let weights = a.filter(|weights| dtype.is_integer() || is_finite(weights))?;
            let slides = slides.collect::<Option<_>>()?;
            (dy, output, weights, filter, input, slides)
        }
    };
    let mut all_slides = vec![Slide::NONE; image.rank()];
    image_axes[2..].iter().zip(slides).for_each(|(&axis, slide)| all_slides[axis] = slide);
    let tracks = Track::all(&all_slides, image.shape().iter().copied()).ok()?;
    let (image, mut seen) = windows(&image, &tracks, Scalar::Int(0))?;
    let rank = image.rank();
    if matches!(convolution.sought, Sought::Input(_)) {
        for axis in rank..2 * rank {
            let size = seen.shape[axis];
            seen = seen.slice(axis, size - 1, -1, size);
        }
    }

    let places = seen.select(image_axes);
    let window = seen.select(&Vec::from_iter(image_axes.iter().map(|axis| rank + axis)));
    let own = Layout::contiguous(other.shape()).select(other_axes);
    let spatial = |of: &Layout, is_shared: bool| -> Vec<Label> {
        (2..rank)
            .map(|axis| (of.shape[axis], [of.strides[axis], if is_shared { own.strides[axis] } else { 0 }]))
            .collect()
    };
    let channels = places.shape[1] / groups;
    let channel = places.strides[1];
    let group = |per_group: usize, stride: i64| (groups, [channel * channels as i64, stride * per_group as i64]);
    // For each of the result's axes as the convolution lists them, its labels, and then the labels that are summed.
    let (front, space, summed): ([Vec<Label>; 2], _, _) = match convolution.sought {
        Sought::Output => {
            let given = own.shape[0] / groups;
            let out = vec![group(given, own.strides[0]), (given, [0, own.strides[0]])];
            let mut summed = [spatial(&window, true), vec![(channels, [channel, own.strides[1]])]];
            if convolution.goes_by_channel() {
                summed.reverse();
            }
            ([vec![(places.shape[0], [places.strides[0], 0])], out], spatial(&places, false), summed)
        }
        Sought::Input(_) => {
            let taken = vec![group(channels, own.strides[0]), (own.shape[1], [0, own.strides[1]])];
            let summed = [spatial(&window, true), vec![(channels, [channel, own.strides[0]])]];
            ([vec![(places.shape[0], [places.strides[0], 0])], taken], spatial(&places, false), summed)
        }
        Sought::Filter(_) => {
            let given = own.shape[1] / groups;
            let out = vec![group(given, own.strides[1]), (given, [0, own.strides[1]])];
            let summed = [vec![(places.shape[0], [places.strides[0], own.strides[0]])], spatial(&places, true)];
            ([out, vec![(channels, [channel, 0])]], spatial(&window, false), summed)
        }
    };
    let mut by_axis = vec![Vec::new(); rank];
    for (&axis, labels) in result_axes.iter().zip(front.into_iter().chain(space.into_iter().map(|label| vec![label]))) {
        by_axis[axis] = labels;
    }
    let labels = [by_axis.concat(), summed.concat()].concat();
    let factor = |x: &Tensor, side: usize, offset: i64| {
        let (shape, strides) = labels.iter().map(|(size, strides)| (*size, strides[side])).unzip();
        Terms::of(x, &Layout { shape, strides, offset })
    };
    product(&factor(&image, 0, seen.offset)?, &factor(&other, 1, 0)?, rank + 1)?.contiguous().ok()
}

/// The slide over a convolution's output, of size `places`, that meets the windows over each of `size` input cells.
fn undone(slide: &Slide, size: usize, places: usize) -> Option<Slide> {
    let span = (slide.window as i64 - 1).checked_mul(slide.dilation)?;
    let reach = (size as i64 - 1).checked_mul(slide.input_dilation)?;
    let after = reach.checked_add(slide.before)?.checked_sub((places as i64 - 1).checked_mul(slide.stride)?)?;
    let before = span.checked_sub(slide.before)?;
    Some(Slide { stride: slide.input_dilation, input_dilation: slide.stride, before, after, ..*slide })
}

fn is_finite(x: &Tensor) -> bool {
    let sum = Reducer::new(ReduceKind::Sum, DType::Float64, Conventions::default()).ok();
    let total = || totals(&sum?, Order::Blocked, &Terms::of(x, &Layout::contiguous(x.shape()))?, 0);
    total().is_some_and(|total| total.get(0).is_finite())
}
