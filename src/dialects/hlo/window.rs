//! The ops that slide a window over a padded, dilated tensor.

use super::super::site::{Run, Site};
use super::super::{AttrSpec, Checked, DialectOp, Kind};
use super::layout::{padded_size, unpadded};
use super::reduce::{elements_of, gathered, inputs_and_starts, one_each};
use super::{Types, Values, advance, ints, kernel};
use stepfold_ops::Class;
use stepfold_tensor::{Dim, Tensor, TensorType, shape};

const STRIDES: AttrSpec = AttrSpec::new("window_strides", Kind::Ones { but: 0 });
const PADDING: AttrSpec = AttrSpec::new("padding", Kind::Padding { but: 0 });

#[rustfmt::skip]
pub(in super::super) static OPS: &[DialectOp] = &[
    kernel("stablehlo.reduce_window", 2, Class::Window, "Combines the elements under each position of a sliding window with its region.", (reduce_window_types, reduce_window))
        .variadic().regions(1)
        .attrs(&[ints("window_dimensions"), STRIDES, AttrSpec::new("base_dilations", Kind::Ones { but: 0 }), AttrSpec::new("window_dilations", Kind::Ones { but: 0 }), PADDING]),
    kernel("stablehlo.select_and_scatter", 3, Class::Window, "Sends each source element to the cell that its window selects, as the gradient of a max pool does.", (select_and_scatter_types, select_and_scatter))
        .regions(2).attrs(&[AttrSpec::new("window_dimensions", Kind::Ones { but: 0 }), STRIDES, PADDING]),
];

/// How a window moves along one axis.
#[derive(Clone, Copy)]
pub(super) struct Slide {
    stride: i64,
    low: i64,
    high: i64,
    /// The distance between neighbours of the tensor, and between those of the window.
    base_gap: i64,
    window_gap: i64,
}

impl Slide {
    /// One for each of `count` axes. `gaps` names the two dilations, which an op need not have.
    pub fn all(site: &Site, count: usize, gaps: [&str; 2]) -> Checked<Vec<Slide>> {
        let gaps = gaps
            .map(|name| if site.attrs.get(name).is_some() { site.sizes(name, count, 1) } else { Ok(vec![1; count]) });
        let ([base, window], strides) = (gaps, site.sizes("window_strides", count, 1)?);
        let (base, window, padding) = (base?, window?, site.sizes("padding", 2 * count, i64::MIN)?);
        let slide = |at: usize| Slide {
            stride: strides[at],
            low: padding[2 * at],
            high: padding[2 * at + 1],
            base_gap: base[at],
            window_gap: window[at],
        };
        Ok((0..count).map(slide).collect())
    }

    /// How many positions the window has.
    pub fn positions(self, site: &Site, size: Dim, window: Dim) -> Checked<Dim> {
        let Some((size, window)) = size.zip(window) else { return Ok(None) };
        let (padded, reach) =
            (padded_size(size, self.low, self.high, self.base_gap), padded_size(window, 0, 0, self.window_gap));
        site.dim(if padded <= 0 || reach > padded { 0 } else { (padded - reach) / i128::from(self.stride) + 1 })
            .map(Some)
    }

    /// The element under cell `offset` of the window at `position`, unless that is padding.
    pub fn source(self, size: usize, position: usize, offset: usize) -> Option<usize> {
        let at = position as i128 * i128::from(self.stride) + offset as i128 * i128::from(self.window_gap);
        unpadded(at, size, self.low, self.base_gap)
    }
}

struct Windows {
    sizes: Vec<usize>,
    slides: Vec<Slide>,
}

impl Windows {
    fn of(site: &Site) -> Checked<Windows> {
        let rank = site.dims(0).len();
        let sizes = site.sizes("window_dimensions", rank, 1)?.into_iter().map(|size| site.dim(size.into()));
        Ok(Windows {
            sizes: sizes.collect::<Checked<_>>()?,
            slides: Slide::all(site, rank, ["base_dilations", "window_dilations"])?,
        })
    }

    fn positions(&self, site: &Site, dims: &[Dim]) -> Checked<Vec<Dim>> {
        (0..dims.len()).map(|axis| self.slides[axis].positions(site, dims[axis], Some(self.sizes[axis]))).collect()
    }

    /// The cell under each place of the window at `position`, or `None` for padding.
    fn cells(&self, input: &[usize], position: Vec<usize>) -> impl Iterator<Item = Option<usize>> {
        let mut offset = vec![0; input.len()];
        (0..self.sizes.iter().map(|&size| size as u64).product::<u64>()).map(move |_| {
            let step = |flat, axis: usize| {
                Some(flat * input[axis] + self.slides[axis].source(input[axis], position[axis], offset[axis])?)
            };
            let cell = (0..input.len()).try_fold(0, step);
            advance(&mut offset, &self.sizes);
            cell
        })
    }
}

fn reduce_window_types(site: &Site) -> Types {
    let dims = inputs_and_starts(site)?;
    one_each(site, site.operands.len() / 2, &Windows::of(site)?.positions(site, &dims)?)
}

fn reduce_window(run: &mut Run) -> Values {
    let ((inputs, starts), windows, sizes) =
        (run.inputs.split_at(run.outputs.len()), Windows::of(&run.site)?, run.shape());
    run.afford([sizes, &windows.sizes].concat())?;
    let mut args = Vec::new();
    gathered(run.outputs, |at, held| {
        held.clear();
        held.extend(starts.iter().map(|start| start.get(0)));
        for cell in windows.cells(inputs[0].shape(), shape::unravel(sizes, at)) {
            args.clone_from(held);
            args.extend(
                inputs.iter().zip(starts).map(|(x, start)| cell.map_or_else(|| start.get(0), |cell| x.get(cell))),
            );
            run.bodies.call(0, &args, held)?;
        }
        Ok(())
    })
}

fn select_and_scatter_types(site: &Site) -> Types {
    site.require_scalar_like(2, 0, "a starting value")?;
    let wanted = TensorType::ranked(site.dtype(0), Windows::of(site)?.positions(site, site.dims(0))?);
    site.require(wanted.merge(site.ty(1)).is_some(), || {
        format!("needs a source of type ({wanted}), but got ({})", site.ty(1))
    })?;
    one_each(site, 1, site.dims(0))
}

fn select_and_scatter(run: &mut Run) -> Values {
    let ([x, source, start], windows) = ([0, 1, 2].map(|at| &run.inputs[at]), Windows::of(&run.site)?);
    run.afford([source.shape(), &windows.sizes].concat())?;
    let (mut result, mut answer) = (elements_of(x)?, Vec::new());
    result.fill(start.get(0));
    for (at, sent) in source.iter().enumerate() {
        let mut cells = windows.cells(x.shape(), shape::unravel(source.shape(), at)).flatten();
        let Some(mut chosen) = cells.next() else { continue };
        for rival in cells {
            run.bodies.call(0, &[x.get(chosen), x.get(rival)], &mut answer)?;
            chosen = if answer.first().is_some_and(|stays| stays.as_bool()) { chosen } else { rival };
        }
        run.bodies.call(1, &[result[chosen], sent], &mut answer)?;
        result[chosen] = answer.first().copied().unwrap_or(sent);
    }
    Ok(vec![Tensor::from_scalars(run.outputs[0].0, x.shape(), &result)?])
}
