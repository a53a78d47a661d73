//! Combines the elements under each place of a sliding window.

use super::region::{Direction, Grid};
use super::window::{self, Track};
use super::{Backward, Border, Bounds, Definition, Indexing, OperandType, Pad, Primitive, ReduceKind, ResultType};
use super::{Slide, Source, Term, alike, require};
use crate::fold::{CellRun, Fold, Groups, Lane, Reducer};
use crate::{Args, Axis, Cell, Computation, OpResult, Panel, Step};
use stepfold_tensor::{DType, Layout, Tensor, shape};

/// Padding takes no part: it never wins, and a mean does not count it. A position is an int64 flat index into the
/// whole operand, or -1 for a window that holds only padding. The gradient of a maximum goes to that one cell.
#[derive(Clone, Debug)]
pub struct Pool {
    pub kind: ReduceKind,
    /// One for each axis, with [`Slide::NONE`] for the batch and the channels.
    pub slides: Vec<Slide>,
}

impl Pool {
    /// `axes` may give each axis a meaning. One that is folded is named in the introduction.
    pub(crate) fn fold(&self, args: Args, axes: Vec<Axis>) -> OpResult<Fold> {
        let x = args.inputs[0].clone();
        let mut reducer = Reducer::new(self.kind, x.dtype(), args.conventions)?;
        reducer.if_empty = self.kind.seeks_index().then_some(stepfold_tensor::Scalar::Int(-1));
        let windows = Windows { axes, ..Windows::new(&self.slides, x)? };
        Fold::new(args.computing(Primitive::Pool(self.clone()), [0]), reducer, Box::new(windows))
    }

    /// Adds each place's element of `dy` to every cell under its window.
    fn spread<'b>(&self, dy: Term<'b>, sizes: &[usize], places: &[usize]) -> Term<'b> {
        let pad = Pad { widths: self.slides.iter().map(|slide| slide.widths()).collect(), border: Border::Constant };
        let padded: Vec<usize> =
            pad.widths.iter().zip(sizes).map(|(widths, &size)| widths.padded(size) as usize).collect();
        if places.contains(&0) || shape::checked_len(dy.dtype(), &padded).is_err() {
            return if places.contains(&0) { dy.zeros(sizes) } else { dy.refuse("The padding is too large.") };
        }
        let (mut windows, mut each) = (Layout::contiguous(&[]), Vec::new());
        for (axis, (slide, stride)) in self.slides.iter().zip(shape::strides(&padded)).enumerate() {
            for (size, step, own) in [(places[axis], slide.stride, places[axis]), (slide.window, slide.dilation, 1)] {
                if size != 1 {
                    windows.shape.push(size);
                    windows.strides.push(step * stride as i64);
                    each.push(own);
                }
            }
        }
        let scatter = Primitive::scatter(Indexing::view(windows), Some(ReduceKind::Sum));
        pad.undo(dy.zeros(&padded).apply(scatter, &[dy.reshape(&each)]), sizes)
    }
}

impl Definition for Pool {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let [(dtype, sizes)] = alike(operands)?;
        require(self.slides.len() == sizes.len(), || "A pool needs a window size for each axis.".to_owned())?;
        let places = Track::all(&self.slides, sizes.iter().copied())?.iter().map(|track| track.places).collect();
        Ok((if self.kind.seeks_index() { DType::Int64 } else { dtype }, places))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        let folded: Vec<usize> = (0..self.slides.len()).filter(|&axis| self.slides[axis] != Slide::NONE).collect();
        Ok(Box::new(self.fold(args, Axis::folding(self.slides.len(), &folded))?))
    }

    fn sources(&self, operands: &[Tensor], _: &[usize], cell: usize) -> Vec<Source> {
        let Ok(windows) = Windows::new(&self.slides, operands[0].clone()) else { return Vec::new() };
        windows.cells(cell).flatten().map(|index| Source::data(0, index)).collect()
    }

    fn region(&self, operands: &[Tensor], result: &[usize], _: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        let sizes = operands[0].shape();
        let mut grid = Grid { sizes: way.ends(result, sizes).0.to_vec(), mask: mask.to_vec() };
        for (axis, track) in Track::all(&self.slides, sizes.iter().copied()).into_iter().flatten().enumerate() {
            let pairs = track.meetings().map(|[at, _, place]| way.ends(place, at));
            grid.relate(axis, way.ends(track.places, track.size).1, pairs);
        }
        grid.mask
    }

    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        let (x, sizes, places) = (g.x(), g.x().shape(), g.result.shape());
        let pool = |kind, of: Term<'b>| of.apply(Primitive::Pool(Pool { kind, ..self.clone() }), &[]);
        Some(match self.kind {
            ReduceKind::Sum => self.spread(g.dy, &sizes, &places),
            ReduceKind::Mean => {
                self.spread(g.dy / pool(ReduceKind::Sum, x.number(1.0).broadcast_to(&sizes)), &sizes, &places)
            }
            ReduceKind::Max | ReduceKind::Min => {
                let winners =
                    pool(if self.kind == ReduceKind::Max { ReduceKind::ArgMax } else { ReduceKind::ArgMin }, x);
                let indexing = Indexing::flat(shape::len(&sizes), &places, Bounds::Skip);
                x.zeros(&sizes).apply(Primitive::scatter(indexing, Some(ReduceKind::Sum)), &[g.dy, winners])
            }
            kind => x.refuse(format!("stepfold has no gradient for the {} of a window.", kind.name())),
        })
    }
}

/// The windows over a tensor.
pub struct Windows {
    x: Tensor,
    tracks: Vec<Track>,
    places: Vec<usize>,
    window: Vec<usize>,
    axes: Vec<Axis>,
}

impl Windows {
    pub fn new(slides: &[Slide], x: Tensor) -> OpResult<Windows> {
        let tracks = Track::all(slides, x.shape().iter().copied())?;
        let places = tracks.iter().map(|track| track.places).collect();
        Ok(Windows { x, tracks, places, window: slides.iter().map(|slide| slide.window).collect(), axes: Vec::new() })
    }

    /// For the window at one place, the cell at each of its positions, unless that is padding.
    fn under(&self, window: usize) -> impl Fn(usize) -> Option<usize> {
        let place = shape::unravel(&self.places, window);
        move |mut position| {
            let (mut cell, mut stride) = (0, 1);
            for (track, &place) in self.tracks.iter().zip(&place).rev() {
                cell += stride * track.under(place, position % track.slide.window)?;
                (stride, position) = (stride * track.size, position / track.slide.window);
            }
            Some(cell)
        }
    }

    /// The cells of the window at one place, in row-major order. `None` is padding.
    pub fn cells(&self, window: usize) -> impl Iterator<Item = Option<usize>> {
        (0..window::terms(&self.tracks)).map(self.under(window))
    }
}

impl Groups for Windows {
    fn runs(&self) -> Vec<CellRun> {
        vec![CellRun { cells: shape::len(&self.places), terms: window::terms(&self.tracks) }]
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        let under = self.under(cell);
        Box::new(move |position| Some(self.x.get(under(position)?)))
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        self.under(cell)(position).map(|index| Cell::input(0, index)).into_iter().collect()
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        let index = (source.panel == Panel::Input(0)).then_some(source.index)?;
        window::position_on(&self.tracks, index, &shape::unravel(&self.places, cell))
    }

    fn index_of(&self, cell: usize, position: usize) -> Option<usize> {
        self.under(cell)(position)
    }

    fn introduce(&self, args: &Args) -> String {
        let shown = self.tracks.iter().zip(&self.axes).filter(|(_, axis)| axis.is_folded);
        let course =
            window::describe(&shown.map(|(track, _)| track.slide).collect::<Vec<_>>(), &args.panel(Panel::Input(0)).0);
        let padding = window::padding(&self.tracks).map_or("", |_| " Where it hangs over the edge, it meets padding.");
        format!("{course} Each place gives one result cell.{padding}")
    }

    fn decorate(&self, step: &mut Step, cell: usize, position: Option<usize>) {
        let offset = position.map(|position| shape::unravel(&self.window, position));
        window::outline(step, Panel::Input(0), &self.tracks, &shape::unravel(&self.places, cell), offset.as_deref());
    }

    fn axes(&self, _: Panel) -> Option<Vec<Axis>> {
        Some(self.axes.iter().map(|axis| Axis { is_folded: false, ..axis.clone() }).collect())
    }

    fn padding(&self, panel: Panel) -> Option<Vec<(usize, usize)>> {
        window::padding(&self.tracks).filter(|_| panel == Panel::Input(0))
    }
}
