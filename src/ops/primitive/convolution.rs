//! Convolutions and their two transposes. All three add up products over the same triples of an input cell, a filter
//! cell and an output cell, and differ only in which of the three is being worked out.

use std::rc::Rc;

use super::contract::{product_reducer, show_product};
use super::region::{self, Direction, Grid};
use super::window::{self, Track};
use super::{Backward, Definition, OperandType, Primitive, ResultType, Slide, Source, Term, alike, require};
use crate::fold::{CellRun, Fold, Groups, Lane, Reducer};
use crate::{Args, Axis, Cell, Computation, Event, OpResult, Panel, Step, math};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};

/// An output cell's terms run through the window in row-major order, and at each offset through the channels of its
/// group. Where the filter stores its channels before its window, they run through the window for one channel after
/// another. By default they are added first to last. Padding is zero, so an infinite weight makes NaN of it.
#[derive(Clone, Debug)]
pub struct Convolution {
    /// The input's axes: the batch, the channels, and then the spatial axes.
    pub input: Vec<usize>,
    /// The filter's: the output's channels, the input's channels in one group, and then the spatial axes.
    pub filter: Vec<usize>,
    /// The output's: the batch, the channels, and then the spatial axes.
    pub output: Vec<usize>,
    /// One for each spatial axis. Its window is the filter's size.
    pub slides: Vec<Slide>,
    pub groups: usize,
    pub sought: Sought,
}

/// The tensor that is worked out. The operands are the other two, in the order input, filter, output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sought {
    Output,
    /// An input of this shape: a transposed convolution.
    Input(Vec<usize>),
    Filter(Vec<usize>),
}

const INPUT: usize = 0;
const FILTER: usize = 1;
const OUTPUT: usize = 2;

impl Convolution {
    /// With the axes in PyTorch's order: batch, channels, space.
    pub fn channels_first(slides: Vec<Slide>, groups: usize) -> Convolution {
        let axes: Vec<usize> = (0..slides.len() + 2).collect();
        Convolution { input: axes.clone(), filter: axes.clone(), output: axes, slides, groups, sought: Sought::Output }
    }

    /// Whether an output cell's terms take the whole window of one channel before the next channel.
    pub(crate) fn goes_by_channel(&self) -> bool {
        self.filter[2..].iter().all(|&axis| self.filter[1] < axis) && self.filter[0] < self.filter[1]
    }

    fn sought(&self) -> usize {
        match self.sought {
            Sought::Input(_) => INPUT,
            Sought::Filter(_) => FILTER,
            Sought::Output => OUTPUT,
        }
    }

    /// The two tensors that are read.
    fn factors(&self) -> [usize; 2] {
        [[FILTER, OUTPUT], [INPUT, OUTPUT], [INPUT, FILTER]][self.sought()]
    }

    fn geometry(&self, a: &[usize], b: &[usize]) -> OpResult<Geometry> {
        let (input, filter) = match &self.sought {
            Sought::Output => (a, b),
            Sought::Input(input) => (&input[..], a),
            Sought::Filter(filter) => (a, &filter[..]),
        };
        let rank = self.slides.len() + 2;
        let is_order = |axes: &Vec<usize>| axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis));
        let has_rank = [input, filter, b].iter().all(|sizes| sizes.len() == rank);
        require(has_rank && [&self.input, &self.filter, &self.output].into_iter().all(is_order), || {
            format!("This convolution needs tensors of rank {rank}.")
        })?;
        shape::checked_len(DType::Bool, input).and(shape::checked_len(DType::Bool, filter))?;
        let (channels, taken, given) = (input[self.input[1]], filter[self.filter[1]], filter[self.filter[0]]);
        require(
            self.groups > 0 && taken.checked_mul(self.groups) == Some(channels) && given % self.groups == 0,
            || {
                format!(
                    "A filter from {taken} channels to {given} does not fit {channels} channels in {} groups.",
                    self.groups
                )
            },
        )?;
        let windows = self.filter[2..].iter().map(|&axis| filter[axis]);
        require(windows.eq(self.slides.iter().map(|slide| slide.window)), || {
            "The window must be the filter's size.".to_owned()
        })?;
        let tracks = Track::all(&self.slides, self.input[2..].iter().map(|&axis| input[axis]))?;
        let mut output = vec![0; rank];
        let sizes = [input[self.input[0]], given].into_iter().chain(tracks.iter().map(|track| track.places));
        self.output.iter().zip(sizes).for_each(|(&axis, size)| output[axis] = size);
        require(self.sought == Sought::Output || output == b, || {
            format!(
                "The convolution's output has the shape {}, not {}.",
                shape::bracketed(&output),
                shape::bracketed(b)
            )
        })?;
        shape::checked_len(DType::Bool, &output)?;
        let (shapes, orders) = ([input.to_vec(), filter.to_vec(), output], [&self.input, &self.filter, &self.output]);
        let layouts = [INPUT, FILTER, OUTPUT].map(|at| Layout::contiguous(&shapes[at]).select(orders[at]));
        Ok(Geometry { convolution: self.clone(), shapes, layouts, tracks, taken, given: given / self.groups })
    }

    /// `inputs` are the positions of the two operands. The filter may lie in memory as one of the shape `filter` does.
    pub(crate) fn steps(
        &self,
        args: Args,
        inputs: [usize; 2],
        filter: Option<&[usize]>,
    ) -> OpResult<Box<dyn Computation>> {
        let mut operands = inputs.map(|input| args.inputs[input].clone());
        if let Some((at, sizes)) = self.factors().iter().position(|&at| at == FILTER).zip(filter) {
            operands[at] = operands[at].reshape(sizes)?;
        }
        let geometry = self.geometry(operands[0].shape(), operands[1].shape())?;
        let reducer = product_reducer(&args)?;
        let numbered = inputs.into_iter().map(Some).zip(operands.clone()).collect();
        let args = args.computing_on(Primitive::Convolution(Rc::new(self.clone())), numbered);
        Fold::plan(args, reducer, Box::new(Triples { geometry, operands, inputs, reducer }))
    }
}

impl Definition for Convolution {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let [(dtype, a), (_, b)] = alike(operands)?;
        Ok((dtype, self.geometry(a, b)?.shapes[self.sought()].clone()))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        self.steps(args, [0, 1], None)
    }

    fn sources(&self, operands: &[Tensor], _: &[usize], cell: usize) -> Vec<Source> {
        let Ok(geometry) = self.geometry(operands[0].shape(), operands[1].shape()) else { return Vec::new() };
        let (own, [a, b]) = (geometry.coordinates(cell), self.factors());
        let triples = (0..geometry.terms()).filter_map(|position| geometry.meet(&own, position, |_, _, _| {})?.whole());
        triples.flat_map(|triple| [Source::data(0, triple[a]), Source::data(1, triple[b])]).collect()
    }

    /// Each tensor is seen with axes for the batch, the group, the channel out, the channel in and the space. Cells
    /// then meet along each axis on its own.
    fn region(&self, operands: &[Tensor], _: &[usize], at: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        let Ok(geometry) = self.geometry(operands[0].shape(), operands[1].shape()) else { return Vec::new() };
        let (from, to) = way.ends(self.sought(), self.factors()[at]);
        let (source, target) = (geometry.by_groups(from), geometry.by_groups(to));
        let len = shape::len(&geometry.shapes[to]);
        if geometry.shapes.iter().any(|sizes| sizes.contains(&0)) {
            return vec![false; len];
        }
        let mask = region::copy(mask, &source, &Layout::contiguous(&source.shape), source.len());
        let mut grid = Grid { sizes: source.shape.clone(), mask };
        (0..4).filter(|&axis| source.shape[axis] > target.shape[axis]).for_each(|axis| grid.collapse(axis));
        for (axis, track) in (4..).zip(&geometry.tracks) {
            grid.relate(axis, target.shape[axis], track.meetings().map(|meeting| (meeting[from], meeting[to])));
        }
        region::copy(&grid.mask, &Layout::broadcast(&grid.sizes, &target.shape), &target, len)
    }

    /// The sum over all triples is linear in each tensor, so the result's gradient just takes the sought one's place.
    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        let (own, mut tensors) = (self.factors()[g.wrt], [g.dy; 3]);
        tensors[self.factors()[1 - g.wrt]] = g.other().conj();
        let sought = match own {
            INPUT => Sought::Input(g.own().shape()),
            FILTER => Sought::Filter(g.own().shape()),
            _ => Sought::Output,
        };
        let transposed = Convolution { sought, ..self.clone() };
        let [a, b] = transposed.factors().map(|at| tensors[at]);
        Some(a.apply(Primitive::Convolution(Rc::new(transposed)), &[b]))
    }
}

/// A convolution on tensors of known shapes.
struct Geometry {
    convolution: Convolution,
    shapes: [Vec<usize>; 3],
    /// Each tensor with its axes in the order that the convolution lists them.
    layouts: [Layout; 3],
    tracks: Vec<Track>,
    /// The input's channels in one group, and the output's.
    taken: usize,
    given: usize,
}

/// The cells of one term.
struct Meeting {
    /// The flat index in each tensor. The input's means nothing in the padding.
    cells: [usize; 3],
    is_padding: bool,
    batch: usize,
    /// The input's channel.
    channel: usize,
}

impl Meeting {
    fn whole(self) -> Option<[usize; 3]> {
        (!self.is_padding).then_some(self.cells)
    }
}

impl Geometry {
    fn order(&self, tensor: usize) -> &[usize] {
        [&self.convolution.input, &self.convolution.filter, &self.convolution.output][tensor]
    }

    /// Where a cell of the sought tensor lies, in the order that the convolution lists its axes.
    fn coordinates(&self, cell: usize) -> Vec<usize> {
        let sought = self.convolution.sought();
        let index = shape::unravel(&self.shapes[sought], cell);
        self.order(sought).iter().map(|&axis| index[axis]).collect()
    }

    fn terms(&self) -> usize {
        let window = shape::len(&self.layouts[FILTER].shape[2..]);
        match self.convolution.sought() {
            OUTPUT => window * self.taken,
            FILTER => self.layouts[OUTPUT].shape[0] * shape::len(&self.layouts[OUTPUT].shape[2..]),
            _ => window * self.given,
        }
    }

    /// One term of the cell at `own`, unless no window is there. `visit` hears each spatial axis, place and offset.
    fn meet(&self, own: &[usize], position: usize, mut visit: impl FnMut(usize, usize, usize)) -> Option<Meeting> {
        let sought = self.convolution.sought();
        let (mut rest, out, within_group) = match sought {
            OUTPUT if self.convolution.goes_by_channel() => {
                let window = shape::len(&self.layouts[FILTER].shape[2..]);
                (position % window, own[1], position / window)
            }
            OUTPUT => (position / self.taken, own[1], position % self.taken),
            FILTER => (position, own[0], own[1]),
            _ => (position / self.given, own[1] / self.taken * self.given + position % self.given, own[1] % self.taken),
        };
        let (mut cells, mut is_padding) = ([0; 3], false);
        let mut advance = |axis: usize, by: [usize; 3]| {
            (0..3).for_each(|at| cells[at] += by[at] * self.layouts[at].strides[axis] as usize);
        };
        for (axis, track) in self.tracks.iter().enumerate().rev() {
            let count = if sought == FILTER { track.places } else { track.slide.window };
            let (fixed, moving) = (own[axis + 2], rest % count);
            let (place, offset) = match sought {
                OUTPUT => (fixed, moving),
                FILTER => (moving, fixed),
                _ => (track.place_over(fixed, moving)?, moving),
            };
            let under = track.under(place, offset);
            is_padding |= under.is_none();
            advance(axis + 2, [under.unwrap_or(0), offset, place]);
            visit(axis, place, offset);
            rest /= count;
        }
        let (batch, channel) =
            (if sought == FILTER { rest } else { own[0] }, out / self.given * self.taken + within_group);
        advance(0, [batch, out, batch]);
        advance(1, [channel, within_group, out]);
        Some(Meeting { cells, is_padding, batch, channel })
    }

    /// A tensor with axes for the batch, the group, the channel out, the channel in and the space.
    fn by_groups(&self, tensor: usize) -> Layout {
        let Layout { shape, strides, .. } = &self.layouts[tensor];
        let (groups, taken, given, absent) = (self.convolution.groups, self.taken, self.given, (1, 0));
        let (first, second) = ((shape[0], strides[0]), (shape[1], strides[1]));
        let front = match tensor {
            INPUT => [first, (groups, strides[1] * taken as i64), absent, (taken, strides[1])],
            FILTER => [absent, (groups, strides[0] * given as i64), (given, strides[0]), second],
            _ => [first, (groups, strides[1] * given as i64), (given, strides[1]), absent],
        };
        let (shape, strides) =
            front.into_iter().chain(shape.iter().copied().zip(strides.iter().copied()).skip(2)).unzip();
        Layout { shape, strides, offset: 0 }
    }

    /// A track for each of the input's axes, in their own order.
    fn input_tracks(&self) -> Vec<Track> {
        let still = |&size: &usize| Track { slide: Slide::NONE, size, places: size };
        let mut tracks: Vec<Track> = self.shapes[INPUT].iter().map(still).collect();
        self.order(INPUT)[2..].iter().zip(&self.tracks).for_each(|(&axis, track)| tracks[axis] = *track);
        tracks
    }
}

struct Triples {
    geometry: Geometry,
    operands: [Tensor; 2],
    /// The operands' positions among the op's inputs.
    inputs: [usize; 2],
    reducer: Reducer,
}

impl Triples {
    fn sought(&self) -> usize {
        self.geometry.convolution.sought()
    }

    fn meet(&self, cell: usize, position: usize) -> Option<Meeting> {
        self.geometry.meet(&self.geometry.coordinates(cell), position, |_, _, _| {})
    }

    /// The two factors of a term. Padding has none, unless its zero meets a value that makes NaN of it.
    fn factors(&self, meeting: &Meeting) -> Option<[Scalar; 2]> {
        let element = |side: usize| self.operands[side].get(meeting.cells[self.geometry.convolution.factors()[side]]);
        match meeting.is_padding {
            true => Some([Scalar::zero(self.reducer.input), element(1)]).filter(|[_, other]| !other.is_finite()),
            false => Some([element(0), element(1)]),
        }
    }

    /// Which of the three tensors a panel shows.
    fn shown_in(&self, panel: Panel) -> Option<usize> {
        let Panel::Input(input) = panel else { return Some(self.sought()) };
        Some(self.geometry.convolution.factors()[self.inputs.iter().position(|&own| own == input)?])
    }
}

impl Groups for Triples {
    fn runs(&self) -> Vec<CellRun> {
        vec![CellRun { cells: shape::len(&self.geometry.shapes[self.sought()]), terms: self.geometry.terms() }]
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        let own = self.geometry.coordinates(cell);
        Box::new(move |position| {
            let [a, b] = self.factors(&self.geometry.meet(&own, position, |_, _, _| {})?)?;
            Some(math::mul(a, b).to(self.reducer.term))
        })
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        let Some(meeting) = self.meet(cell, position).filter(|meeting| self.factors(meeting).is_some()) else {
            return Vec::new();
        };
        let source =
            |side: usize| Cell::input(self.inputs[side], meeting.cells[self.geometry.convolution.factors()[side]]);
        (usize::from(meeting.is_padding)..2).map(source).collect()
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        /// Each cell in sight is looked for in every frame, so a longer sum goes without its marks.
        const LONGEST_SEARCH: usize = 1024;
        let tensor = self.shown_in(source.panel).filter(|&tensor| tensor != self.sought())?;
        let (own, terms) = (self.geometry.coordinates(cell), self.geometry.terms());
        let triple = |position| self.geometry.meet(&own, position, |_, _, _| {})?.whole();
        (0..if terms > LONGEST_SEARCH { 0 } else { terms })
            .find(|&position| triple(position).is_some_and(|triple| triple[tensor] == source.index))
    }

    fn introduce(&self, args: &Args) -> String {
        match self.sought() {
            OUTPUT => {
                let course = window::describe(&self.geometry.convolution.slides, &args.panel(Panel::Input(0)).0);
                course + " Each place adds up the cells under it, each times its weight."
            }
            FILTER => "Each weight adds up the image cells that it met, each times that place's gradient.".to_owned(),
            _ => "Each image cell adds up the weights that met it, each times that place's gradient.".to_owned(),
        }
    }

    fn decorate(&self, step: &mut Step, cell: usize, position: Option<usize>) {
        let (Some(position), geometry) = (position, &self.geometry) else { return };
        let order = geometry.order(INPUT);
        let (mut place, mut offset) = (vec![0; order.len()], vec![0; order.len()]);
        let visit = |axis: usize, at, within| (place[order[axis + 2]], offset[order[axis + 2]]) = (at, within);
        let Some(meeting) = geometry.meet(&geometry.coordinates(cell), position, visit) else {
            return no_window_here(step);
        };
        match self.factors(&meeting) {
            Some(factors) => show_product(step, factors, &self.reducer),
            None => step.reword_first("This cell is padding, which is zero and adds nothing."),
        }
        if meeting.is_padding && !step.events.contains(&Event::Padding) {
            step.note(Event::Padding, "It meets padding, which is zero, and their product has no value.");
        }
        (place[order[0]], place[order[1]]) = (meeting.batch, meeting.channel);
        let panel = if self.sought() == INPUT { Panel::Output(0) } else { Panel::Input(self.inputs[0]) };
        window::outline(step, panel, &geometry.input_tracks(), &place, Some(&offset));
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        let (tensor, input) = (self.shown_in(panel)?, self.geometry.order(INPUT));
        let meaning = |at: usize| match (at, input.len() - at) {
            (0, _) => Some("batch"),
            (1, _) => Some("channel"),
            (_, from_end) => ["width", "height", "depth"].get(from_end - 1).copied(),
        };
        let mut axes = vec![Axis::plain(0); input.len()];
        for (at, &axis) in self.geometry.order(tensor).iter().enumerate() {
            axes[axis] = match (tensor, at) {
                (FILTER, 0) | (OUTPUT, 1) => Axis::named(input.len(), "channel out"),
                _ => Axis { meaning: meaning(at).map(str::to_owned), ..Axis::plain(input[at]) },
            };
        }
        Some(axes)
    }

    fn padding(&self, panel: Panel) -> Option<Vec<(usize, usize)>> {
        let is_input = panel == Panel::Input(self.inputs[0]) && self.sought() != INPUT;
        window::padding(&self.geometry.input_tracks()).filter(|_| is_input)
    }
}

/// Rewords a step that the fold took for padding.
pub fn no_window_here(step: &mut Step) {
    step.events.retain(|&event| event != Event::Padding);
    step.reword_first("No window has this cell at this offset, so nothing is added.");
}
