//! Pools: the maximum or the mean of each window.

use super::geometry::{self, Geometry, Slide};
use super::{ANY_PADDING, EXPLICIT, FORMAT_2D, FORMAT_3D, IMAGE, PADDING, STRIDES, VOLUME};
use crate::fast;
use crate::fold::{Fold, Groups, Kind, Lane, Reducer, Run};
use crate::{
    Args, AttrDef, AttrKind, Attrs, Axis, Cell, Class, Computation, Conventions, Example, Family, Gradient, Input,
    NanInArgMax, NanInMax, OpDef, OpError, OpResult, Panel, Signature, Step, Switch,
};
use stepfold_tensor::DType::{Float32, Int64};
use stepfold_tensor::{DTypes, Dim, Scalar, Tensor, TensorType, shape};

pub const KSIZE: AttrDef = AttrDef::new("ksize", AttrKind::Ints(None), "The window's size along each axis.");
pub const INCLUDE_BATCH: AttrDef =
    AttrDef::new("include_batch_in_index", AttrKind::Bool(false), "Count from the first image, not from each one.");
pub const TWO_BY_TWO: &[(&str, &str)] = &[("ksize", "[1, 2, 2, 1]"), ("strides", "[1, 2, 2, 1]"), ("padding", "SAME")];
pub const OVERLAPPING: &[(&str, &str)] =
    &[("ksize", "[1, 2, 2, 1]"), ("strides", "[1, 1, 1, 1]"), ("padding", "VALID")];
pub const CUBES: &[(&str, &str)] =
    &[("ksize", "[1, 2, 2, 2, 1]"), ("strides", "[1, 1, 1, 1, 1]"), ("padding", "VALID")];

pub static OPS: &[OpDef] = &[
    MAX_POOL,
    OpDef {
        name: "MaxPool3D",
        doc: "Keeps the largest element under a window that slides through a volume.",
        attrs: &[KSIZE, STRIDES, PADDING, FORMAT_3D],
        example: Example::new(Float32, &[VOLUME]).with(CUBES),
        grad: Gradient::Rule(|g| g.twin("MaxPool3DGrad", &[g.x(), g.result(), g.dy()])),
        ..MAX_POOL
    },
    OpDef {
        name: "MaxPoolWithArgmax",
        doc: "Keeps the largest element under each window, and its flat index in the image.",
        attrs: &[
            KSIZE,
            STRIDES,
            PADDING,
            AttrDef::new("Targmax", AttrKind::DType(DTypes::INDEX, Some(Int64)), "The dtype of the indices."),
            INCLUDE_BATCH,
        ],
        outputs: &["result", "argmax"],
        switches: &[Switch::NanInMax],
        types: |signature| {
            let ty = pooled_type(signature, 0)?;
            Ok(vec![ty.clone(), ty.with_dtype(signature.attrs.dtype("Targmax").unwrap_or(Int64))])
        },
        plan: |args| {
            let windows = Windows::new(&args)?;
            let reducer = Reducer::new(Kind::Max, args.output_dtype(), args.conventions)?;
            Ok(Box::new(WithArgmax {
                fold: Fold::new(args.clone(), reducer, Box::new(Windows::new(&args)?))?,
                windows,
            }))
        },
        grad: Gradient::Rule(|g| g.twin("MaxPoolGradWithArgmax", &[g.x(), g.dy(), g.outputs[1]])),
        ..MAX_POOL
    },
    AVG_POOL,
    OpDef {
        name: "AvgPool3D",
        doc: "Averages the elements under a window that slides through a volume.",
        attrs: &[KSIZE, STRIDES, PADDING, FORMAT_3D],
        example: Example::new(Float32, &[VOLUME]).with(CUBES),
        grad: Gradient::Rule(|g| g.twin("AvgPool3DGrad", &[g.x().shape(), g.dy()])),
        ..AVG_POOL
    },
];

const MAX_POOL: OpDef = OpDef {
    name: "MaxPool",
    family: Family::Window,
    class: Class::Window,
    doc: "Keeps the largest element under a window that slides over an image. Padding never wins.",
    dtypes: DTypes::REAL,
    inputs: &[Input::tensor("input", "Images, with axes for the batch, the space and the channels.")],
    attrs: &[KSIZE, STRIDES, ANY_PADDING, EXPLICIT, FORMAT_2D],
    switches: &[Switch::Order, Switch::NanInMax, Switch::FlushToZero],
    example: Example::new(Float32, &[IMAGE]).with(TWO_BY_TWO),
    types: |signature| Ok(vec![pooled_type(signature, 0)?]),
    plan: |args| plan(Kind::Max, args),
    grad: Gradient::Rule(|g| g.twin("MaxPoolGrad", &[g.x(), g.result(), g.dy()])),
    ..OpDef::BASE
};

const AVG_POOL: OpDef = OpDef {
    name: "AvgPool",
    doc: "Averages the elements under a window that slides over an image. Padding is not counted.",
    dtypes: DTypes::FLOAT,
    attrs: &[KSIZE, STRIDES, PADDING, FORMAT_2D],
    switches: &[Switch::Order, Switch::Accumulator, Switch::FlushToZero],
    plan: |args| plan(Kind::Mean, args),
    grad: Gradient::Rule(|g| g.twin("AvgPoolGrad", &[g.x().shape(), g.dy()])),
    ..MAX_POOL
};

fn slides(attrs: &Attrs, dims: &[Dim]) -> OpResult<Vec<Option<Slide>>> {
    let (windows, strides) = (geometry::per_axis(attrs, "ksize", &[0])?, geometry::per_axis(attrs, "strides", &[0])?);
    let sizes: Vec<Dim> = windows.iter().map(|&window| Some(window as usize)).collect();
    let slides = geometry::slides(attrs, dims, &sizes, &strides)?;
    if attrs.ints("explicit_paddings").iter().enumerate().any(|(at, &width)| width >= windows[at / 2]) {
        let message = "Some windows would hold only padding. Use paddings smaller than the window.";
        return Err(OpError::attr("explicit_paddings", message));
    }
    Ok(slides)
}

pub fn pooled_dims(attrs: &Attrs, dims: &[Dim]) -> OpResult<Vec<Dim>> {
    Ok(slides(attrs, dims)?.into_iter().map(|slide| Some(slide?.places)).collect())
}

pub fn pooled_type(signature: &Signature, input: usize) -> OpResult<TensorType> {
    let format = geometry::format(&signature.attrs);
    let refusal = |_| signature.misshapen(input, &format!("{} axes, in the order {format},", format.len()));
    let dims = signature.of_rank(input, format.len()).map_err(refusal)?;
    Ok(TensorType::ranked(signature.dtype(input), pooled_dims(&signature.attrs, &dims)?))
}

pub fn pool_geometry(attrs: &Attrs, sizes: &[usize]) -> OpResult<Geometry> {
    /// Padding this far beyond the image's own size is not visited, however large a SAME window is.
    const SPARE: i64 = 8;
    let mut geometry = Geometry::new(attrs, slides(attrs, &sizes.iter().copied().map(Some).collect::<Vec<_>>())?);
    for slide in geometry.slides.iter_mut().filter(|_| attrs.text("padding") == "SAME") {
        for width in [&mut slide.before, &mut slide.after] {
            let excess = (*width - slide.size as i64 - SPARE).max(0);
            *width -= excess;
            slide.window -= excess as usize;
        }
    }
    Ok(geometry)
}

fn plan(kind: Kind, args: Args) -> OpResult<Box<dyn Computation>> {
    let (reducer, windows) = (Reducer::new(kind, args.output_dtype(), args.conventions)?, Windows::new(&args)?);
    Fold::plan(args, reducer, Box::new(windows))
}

/// The windows over the first input.
pub struct Windows {
    x: Tensor,
    geometry: Geometry,
    ranking: Reducer,
}

impl Windows {
    pub fn new(args: &Args) -> OpResult<Windows> {
        let x = args.inputs[0].clone();
        let spreads = args.conventions.nan_in_max == NanInMax::Spreads;
        let nan_in_argmax = if spreads { NanInArgMax::Wins } else { NanInArgMax::Loses };
        let ranking = Reducer::new(Kind::ArgMax, x.dtype(), Conventions { nan_in_argmax, ..Conventions::default() })?;
        Ok(Windows { geometry: pool_geometry(&args.attrs, x.shape())?, ranking, x })
    }

    /// The flat index of the first largest element under a window, unless it holds only padding.
    pub fn winner(&self, window: usize) -> Option<usize> {
        let (geometry, ranking, place) = (&self.geometry, &self.ranking, self.geometry.place(window));
        let cells = (0..geometry.window_len()).filter_map(|at| geometry.cell_under(&place, &geometry.offset(at)));
        let best = cells.map(|cell| ranking.lift(self.x.get(cell), cell)).reduce(|a, b| ranking.join(&a, &b));
        best.map(|best| best.position)
    }
}

impl Groups for Windows {
    fn runs(&self) -> Vec<Run> {
        let cells = self.geometry.slides.iter().map(|slide| slide.places).product();
        vec![Run { cells, terms: self.geometry.window_len() }]
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        let place = self.geometry.place(cell);
        Box::new(move |position| Some(self.x.get(self.geometry.cell_under(&place, &self.geometry.offset(position))?)))
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        let under = self.geometry.cell_under(&self.geometry.place(cell), &self.geometry.offset(position));
        under.map(|index| Cell::input(0, index)).into_iter().collect()
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        let index = (source.panel == Panel::Input(0)).then_some(source.index)?;
        self.geometry.position_of(index, &self.geometry.place(cell))
    }

    fn quickly(&self, kind: Kind, x: &[f32], _: &Args) -> Option<Tensor> {
        (kind == Kind::Max).then(|| fast::max_pool(x, &self.geometry.slides))?
    }

    fn introduce(&self, _: &Args) -> String {
        let padding = self.geometry.padding().map_or("", |_| " Where it hangs over the edge, it meets padding.");
        format!("{} Each place gives one result cell.{padding}", self.geometry.describe())
    }

    fn decorate(&self, step: &mut Step, cell: usize, position: Option<usize>) {
        let offset = position.map(|position| self.geometry.offset(position));
        self.geometry.outline(step, Panel::Input(0), &self.geometry.place(cell), offset);
    }

    fn axes(&self, _: Panel) -> Option<Vec<Axis>> {
        Some(self.geometry.axes())
    }

    fn padding(&self, panel: Panel) -> Option<Vec<(usize, usize)>> {
        self.geometry.padding().filter(|_| panel == Panel::Input(0))
    }
}

/// A max pool that also writes down where each winner lay.
struct WithArgmax {
    fold: Fold,
    windows: Windows,
}

/// The number of cells after which an argmax starts again from 0.
pub fn argmax_period(args: &Args) -> usize {
    shape::len(&args.inputs[0].shape()[usize::from(!args.attrs.flag(INCLUDE_BATCH.name))..]).max(1)
}

impl WithArgmax {
    fn argmax(&self, window: usize) -> Scalar {
        Scalar::Int((self.windows.winner(window).unwrap_or(0) % argmax_period(self.args())) as i128)
    }
}

impl Computation for WithArgmax {
    fn args(&self) -> &Args {
        self.fold.args()
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        let ((dtype, sizes), mut outputs) = (&self.args().outputs[1], self.fold.run()?);
        outputs.push(Tensor::from_fn(*dtype, sizes, |window| self.argmax(window))?);
        Ok(outputs)
    }

    fn steps(&self) -> u64 {
        self.fold.steps()
    }

    fn step(&mut self, at: u64) -> Step {
        let mut step = self.fold.step(at);
        if let Some(&(Cell { index, .. }, _)) = step.writes.first() {
            let (target, argmax) = (Cell::output(1, index), self.argmax(index));
            let winner = self.args().cell_name(Cell::input(0, self.windows.winner(index).unwrap_or(0)));
            let (name, flat) = (self.args().cell_name(target), argmax.as_int());
            step.say(&format!("The winner, {winner}, is element {flat} row by row, so {name} is {flat}."));
            step.writes.push((target, argmax));
        }
        step
    }

    fn written_at(&self, cell: Cell) -> u64 {
        self.fold.written_at(cell)
    }

    fn link(&self, source: Cell, result: Cell) -> Option<u64> {
        self.fold.link(source, result)
    }

    fn stops(&self, at: u64) -> (u64, u64) {
        self.fold.stops(at)
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        self.fold.axes(panel)
    }

    fn padding(&self, panel: Panel) -> Option<Vec<(usize, usize)>> {
        self.fold.padding(panel)
    }
}
