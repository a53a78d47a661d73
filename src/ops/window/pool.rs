//! Pools: the maximum or the mean of each window.

use super::geometry;
use super::{ANY_PADDING, EXPLICIT, FORMAT_2D, FORMAT_3D, IMAGE, PADDING, STRIDES, VOLUME};
use crate::fold::{Fold, ReduceKind, Reducer};
use crate::primitive::pool::Windows;
use crate::primitive::window::Track;
use crate::primitive::{Pool, Primitive, Reach, Slide};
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
        plan: |args| Ok(Box::new(WithArgmax { winners: Winners::new(&args)?, fold: fold(ReduceKind::Max, args)? })),
        lower: |op| {
            let pool = Primitive::Pool(Pool {
                kind: ReduceKind::Max,
                slides: pool_slides(&op.signature.attrs, &op.shapes[0])?,
            });
            op.as_a_whole(Reach::Like(pool))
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
    plan: |args| Ok(Box::new(fold(ReduceKind::Max, args)?)),
    grad: Gradient::Rule(|g| g.twin("MaxPoolGrad", &[g.x(), g.result(), g.dy()])),
    ..OpDef::BASE
};

const AVG_POOL: OpDef = OpDef {
    name: "AvgPool",
    doc: "Averages the elements under a window that slides over an image. Padding is not counted.",
    dtypes: DTypes::FLOAT,
    attrs: &[KSIZE, STRIDES, PADDING, FORMAT_2D],
    switches: &[Switch::Order, Switch::Accumulator, Switch::FlushToZero],
    plan: |args| Ok(Box::new(fold(ReduceKind::Mean, args)?)),
    grad: Gradient::Rule(|g| g.twin("AvgPoolGrad", &[g.x().shape(), g.dy()])),
    ..MAX_POOL
};

fn tracks(attrs: &Attrs, dims: &[Dim]) -> OpResult<Vec<Option<Track>>> {
    let (windows, strides) = (geometry::per_axis(attrs, "ksize", &[0])?, geometry::per_axis(attrs, "strides", &[0])?);
    let sizes: Vec<Dim> = windows.iter().map(|&window| Some(window as usize)).collect();
    let tracks = geometry::tracks(attrs, dims, &sizes, &strides)?;
    if attrs.ints("explicit_paddings").iter().enumerate().any(|(at, &width)| width >= windows[at / 2]) {
        let message = "Some windows would hold only padding. Use paddings smaller than the window.";
        return Err(OpError::attr("explicit_paddings", message));
    }
    Ok(tracks)
}

pub fn pooled_dims(attrs: &Attrs, dims: &[Dim]) -> OpResult<Vec<Dim>> {
    Ok(tracks(attrs, dims)?.into_iter().map(|track| Some(track?.places)).collect())
}

pub fn pooled_type(signature: &Signature, input: usize) -> OpResult<TensorType> {
    let format = geometry::format(&signature.attrs);
    let refusal = |_| signature.misshapen(input, &format!("{} axes, in the order {format},", format.len()));
    let dims = signature.of_rank(input, format.len()).map_err(refusal)?;
    Ok(TensorType::ranked(signature.dtype(input), pooled_dims(&signature.attrs, &dims)?))
}

pub fn pool_slides(attrs: &Attrs, sizes: &[usize]) -> OpResult<Vec<Slide>> {
    /// Padding this far beyond the image's own size is not visited, however large a SAME window is.
    const SPARE: i64 = 8;
    let trimmed = |Track { mut slide, size, .. }| {
        for width in [&mut slide.before, &mut slide.after].into_iter().filter(|_| attrs.text("padding") == "SAME") {
            let excess = (*width - size as i64 - SPARE).max(0);
            *width -= excess;
            slide.window -= excess as usize;
        }
        slide
    };
    Ok(tracks(attrs, &sizes.iter().copied().map(Some).collect::<Vec<_>>())?
        .into_iter()
        .flatten()
        .map(trimmed)
        .collect())
}

fn fold(kind: ReduceKind, args: Args) -> OpResult<Fold> {
    let slides = pool_slides(&args.attrs, args.inputs[0].shape())?;
    let axes = geometry::axes(&args.attrs, &slides);
    Pool { kind, slides }.fold(args, axes)
}

/// Which element wins each window over the first input.
pub struct Winners {
    x: Tensor,
    windows: Windows,
    ranking: Reducer,
}

impl Winners {
    pub fn new(args: &Args) -> OpResult<Winners> {
        let x = args.inputs[0].clone();
        let spreads = args.conventions.nan_in_max == NanInMax::Spreads;
        let nan_in_argmax = if spreads { NanInArgMax::Wins } else { NanInArgMax::Loses };
        let ranking =
            Reducer::new(ReduceKind::ArgMax, x.dtype(), Conventions { nan_in_argmax, ..Conventions::default() })?;
        Ok(Winners { windows: Windows::new(&pool_slides(&args.attrs, x.shape())?, x.clone())?, ranking, x })
    }

    /// The flat index of the first largest element under a window, unless it holds only padding.
    pub fn of(&self, window: usize) -> Option<usize> {
        let terms = self.windows.cells(window).flatten().map(|cell| self.ranking.lift(self.x.get(cell), cell));
        terms.reduce(|a, b| self.ranking.join(&a, &b)).map(|best| best.position)
    }
}

/// A max pool that also writes down where each winner lay.
struct WithArgmax {
    fold: Fold,
    winners: Winners,
}

/// The number of cells after which an argmax starts again from 0.
pub fn argmax_period(args: &Args) -> usize {
    shape::len(&args.inputs[0].shape()[usize::from(!args.attrs.flag(INCLUDE_BATCH.name))..]).max(1)
}

impl WithArgmax {
    fn argmax(&self, window: usize) -> Scalar {
        Scalar::Int((self.winners.of(window).unwrap_or(0) % argmax_period(self.args())) as i128)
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
            let winner = self.args().cell_name(Cell::input(0, self.winners.of(index).unwrap_or(0)));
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
