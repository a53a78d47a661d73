//! The kernels that send a pool's gradient back to the image, and the one for a bias.

use super::geometry;
use super::pool::{
    CUBES, INCLUDE_BATCH, KSIZE, OVERLAPPING, Winners, argmax_period, pool_slides, pooled_dims, pooled_type,
};
use super::{ANY_PADDING, EXPLICIT, FORMAT_2D, FORMAT_3D, IMAGE, PADDING, SMALL_IMAGE, STRIDES, VOLUME};
use crate::fold::{CellRun, Fold, Groups, Lane, ReduceKind, Reducer};
use crate::pointwise::arithmetic::channel_axis;
use crate::primitive::convolution::no_window_here;
use crate::primitive::moves::Moves;
use crate::primitive::window::{self, Track};
use crate::primitive::{Reach, Reduce, Scatter, Windows};
use crate::{
    Args, Attr, Attrs, Axis, Cell, Class, Computation, Example, Family, Grad, Gradient, Input, OpDef, OpError,
    OpResult, Panel, Signature, Step, Value,
};
use stepfold_tensor::DType::Float32;
use stepfold_tensor::{DTypes, Dim, Scalar, Tensor, TensorType, shape};

const X: Input = Input::tensor("orig_input", "What the pool was given.");
const DY: Input = Input { symbol: "dy", ..Input::data("grad", "Gradient", "The gradient of the result.") };
const TWO_CUBES: &str = "[[[[[10], [20]]]]]";
const TO_THE_WINNERS: &str = "Each window's gradient goes to the one cell that won it: the first, on a tie.";

pub static OPS: &[OpDef] = &[
    MAX_POOL_GRAD,
    OpDef {
        name: "MaxPool3DGrad",
        doc: "Sends each window's whole gradient to every cell that holds its maximum.",
        plan: |args| Shares::plan(2, args),
        lower: |op| op.as_a_whole(Reach::Batched(1)),
        attrs: &[KSIZE, STRIDES, PADDING, FORMAT_3D],
        example: Example::new(Float32, &[VOLUME, "[[[[[7], [9]]]]]", TWO_CUBES]).with(CUBES),
        grad: Gradient::Rule(|g| transposed(g, "MaxPool3DGradGrad")),
        ..MAX_POOL_GRAD
    },
    MAX_POOL_GRAD_GRAD,
    OpDef {
        name: "MaxPool3DGradGrad",
        attrs: &[KSIZE, STRIDES, PADDING, FORMAT_3D],
        example: Example::new(Float32, &[VOLUME, "[[[[[7], [9]]]]]", VOLUME]).with(CUBES),
        plan: |args| {
            let [x, maxima] = [0, 1].map(|at| args.inputs[at].clone());
            let windows = Windows::new(&pool_slides(&args.attrs, x.shape())?, x.clone())?;
            from_the_winners(args, move |at| windows.cells(at).flatten().find(|&cell| x.get(cell) == maxima.get(at)))
        },
        grad: Gradient::Rule(|g| transposed(g, "MaxPool3DGrad")),
        ..MAX_POOL_GRAD_GRAD
    },
    OpDef {
        name: "MaxPoolGradWithArgmax",
        doc: "Sends each window's gradient to the cell that its argmax names.",
        inputs: &[
            Input { name: "input", ..X },
            DY,
            Input { is_drawn: true, ..Input::parameter("argmax", "Argmax", "Each window's winner, as a flat index.") },
        ],
        attrs: &[KSIZE, STRIDES, PADDING, INCLUDE_BATCH],
        example: Example::new(Float32, &[IMAGE, SMALL_IMAGE, "[[[[3], [1]],\n  [[7], [7]]]]"]).with(OVERLAPPING),
        plan: by_argmax,
        grad: Gradient::Only(1, |g| {
            let (dy, argmax) = (g.dy(), g.inputs[2]);
            if g.attrs.flag(INCLUDE_BATCH.name) {
                return dy.reshape(dy.ints(&[-1])).op("GatherV2", &[argmax, dy.int(0)]);
            }
            let images = dy.shape().op("GatherV2", &[dy.ints(&[0]), dy.int(0)]);
            let rows = dy.reshape(images.op("ConcatV2", &[dy.ints(&[-1]), dy.int(0)]));
            rows.with("GatherV2", &[argmax, dy.int(1)], Attrs::new().with("batch_dims", Attr::Int(1)))
        }),
        ..MAX_POOL_GRAD
    },
    AVG_POOL_GRAD,
    OpDef {
        name: "AvgPool3DGrad",
        attrs: &[KSIZE, STRIDES, PADDING, FORMAT_3D],
        example: Example::new(Float32, &["[1, 2, 2, 3, 1]", TWO_CUBES]).with(CUBES),
        grad: Gradient::Rule(|g| g.twin("AvgPool3D", &[g.dy()])),
        ..AVG_POOL_GRAD
    },
    OpDef {
        name: "BiasAddGrad",
        family: Family::Gradient,
        doc: "Adds up the gradient of each channel, over all the other axes.",
        dtypes: DTypes::NUMBER,
        inputs: &[Input { name: "out_backprop", ..DY }],
        attrs: &[FORMAT_2D],
        example: Example::new(Float32, &["[[1, 2, 3],\n [10, 20, 30]]"]),
        types: |signature| {
            let channels = match signature.dims(0) {
                Some([] | [_]) => return Err(signature.misshapen(0, "at least 2 axes")),
                dims => dims.and_then(|dims| dims[channel_axis(&signature.attrs, dims.len())]),
            };
            Ok(vec![TensorType::ranked(signature.dtype(0), vec![channels])])
        },
        plan: |args| {
            let rank = args.inputs[0].rank();
            let axes = (0..rank).filter(|&axis| axis != channel_axis(&args.attrs, rank)).collect();
            Reduce { kind: ReduceKind::Sum, axes, keep_dims: false }
                .steps(args, Some("Each cell of dy goes to its channel."))
        },
        grad: Gradient::Rule(|g| g.twin("BiasAdd", &[g.x().then("ZerosLike"), g.dy()])),
        ..OpDef::BASE
    },
];

const MAX_POOL_GRAD: OpDef = OpDef {
    name: "MaxPoolGrad",
    family: Family::Gradient,
    class: Class::Window,
    doc: "Sends each window's gradient to the one cell that won it.",
    dtypes: DTypes::REAL,
    inputs: &[X, Input { is_drawn: false, ..Input::data("orig_output", "Result", "What the pool gave.") }, DY],
    attrs: &[KSIZE, STRIDES, ANY_PADDING, EXPLICIT, FORMAT_2D],
    example: Example::new(Float32, &[IMAGE, "[[[[7], [5]],\n  [[9], [9]]]]", SMALL_IMAGE]).with(OVERLAPPING),
    types: |signature| {
        let pooled = pooled_type(signature, 0)?.dims.unwrap_or_default();
        check_result(signature, 1, &pooled).and(check_result(signature, 2, &pooled))?;
        Ok(vec![TensorType::ranked(signature.dtype(0), signature.of_rank(0, pooled.len())?)])
    },
    plan: |args| {
        let winners = Winners::new(&args)?;
        Scatter::routed(args, 2, TO_THE_WINNERS, &|window| winners.of(window))
    },
    grad: Gradient::Rule(|g| transposed(g, "MaxPoolGradGrad")),
    ..OpDef::BASE
};

const MAX_POOL_GRAD_GRAD: OpDef = OpDef {
    name: "MaxPoolGradGrad",
    doc: "Takes for each window the gradient of the cell that won it. A second derivative needs that.",
    example: Example::new(Float32, &[IMAGE, "[[[[7], [5]],\n  [[9], [9]]]]", IMAGE]).with(OVERLAPPING),
    types: |signature| {
        let pooled = pooled_type(signature, 0)?;
        check_result(signature, 1, pooled.dims.as_deref().unwrap_or_default())?;
        let fits = signature.ty(0).merge(signature.ty(2)).is_some();
        if fits { Ok(vec![pooled]) } else { Err(signature.misshapen(2, "the shape of what the pool was given")) }
    },
    plan: |args| {
        let winners = Winners::new(&args)?;
        from_the_winners(args, move |window| winners.of(window))
    },
    lower: |op| op.as_a_whole(Reach::Batched(1)),
    grad: Gradient::Rule(|g| transposed(g, "MaxPoolGrad")),
    ..MAX_POOL_GRAD
};

/// These kernels only move their last input, and `twin` moves it back. The winners stay as the image changes a little.
fn transposed<'t>(g: &Grad<'t>, twin: &str) -> Value<'t> {
    if g.wrt == 2 { g.twin(twin, &[g.x(), g.y(), g.dy()]) } else { g.own().then("ZerosLike") }
}

fn from_the_winners(args: Args, winner: impl Fn(usize) -> Option<usize> + 'static) -> OpResult<Box<dyn Computation>> {
    let introduction = "Each window takes dy from the one cell that won it: the first, on a tie.";
    Moves::new(introduction, move |_, window| Some(Cell::input(2, winner(window)?))).plan(args)
}

const AVG_POOL_GRAD: OpDef = OpDef {
    name: "AvgPoolGrad",
    doc: "Shares each window's gradient equally among the cells under it.",
    dtypes: DTypes::FLOAT,
    inputs: &[Input::parameter("orig_input_shape", "Shape", "The shape of what the pool was given."), DY],
    attrs: &[KSIZE, STRIDES, PADDING, FORMAT_2D],
    example: Example::new(Float32, &["[1, 3, 3, 1]", SMALL_IMAGE]).with(OVERLAPPING),
    types: |signature| {
        let dims = listed_sizes(signature, 0)?;
        check_result(signature, 1, &pooled_dims(&signature.attrs, &dims)?)?;
        Ok(vec![TensorType::ranked(signature.dtype(1), dims)])
    },
    plan: |args| Shares::plan(1, args),
    lower: |op| op.as_a_whole(Reach::Batched(1)),
    grad: Gradient::Rule(|g| g.twin("AvgPool", &[g.dy()])),
    ..MAX_POOL_GRAD
};

/// The shape that an input lists, which must have the rank of the data format.
pub fn listed_sizes(signature: &Signature, input: usize) -> OpResult<Vec<Dim>> {
    let rank = geometry::format(&signature.attrs).len();
    let dims = signature.sizes(input)?.unwrap_or(vec![None; rank]);
    if dims.len() == rank { Ok(dims) } else { Err(signature.misshapen(input, &format!("{rank} sizes"))) }
}

/// Checks that an input has the shape of the forward op's result.
pub fn check_result(signature: &Signature, input: usize, dims: &[Dim]) -> OpResult<()> {
    let wanted = TensorType::ranked(signature.dtype(input), dims.to_vec());
    let refusal = || signature.misshapen(input, &format!("the forward result's shape ({})", wanted.shape_in_words()));
    wanted.merge(signature.ty(input)).map(drop).ok_or_else(refusal)
}

fn by_argmax(args: Args) -> OpResult<Box<dyn Computation>> {
    let (argmax, period, len) = (args.inputs[2].clone(), argmax_period(&args), args.inputs[0].len());
    if let Some(at) = argmax.iter().position(|index| !(0..period.min(len) as i128).contains(&index.as_int())) {
        let (name, index) = (args.cell_name(Cell::input(2, at)), argmax.show(at));
        return Err(OpError::input(2, format!("{name} is {index}, outside x. Use 0 to {}.", period - 1)));
    }
    let per_period = argmax.len() / (len / period).max(1);
    Scatter::routed(args, 1, TO_THE_WINNERS, &|at| Some(at / per_period * period + argmax.get(at).as_int() as usize))
}

/// For each cell of the image, its share of every window that covers it.
struct Shares {
    inputs: Vec<Tensor>,
    /// The position of the gradient among the inputs. Where it is 2, the image and its maxima come before it.
    dy: usize,
    tracks: Vec<Track>,
    axes: Vec<Axis>,
}

impl Shares {
    fn plan(dy: usize, args: Args) -> OpResult<Box<dyn Computation>> {
        let slides = pool_slides(&args.attrs, args.output_shape())?;
        let axes =
            geometry::axes(&args.attrs, &slides).into_iter().map(|axis| Axis { is_folded: false, ..axis }).collect();
        let tracks = Track::all(&slides, args.output_shape().iter().copied())?;
        let shares = Shares { inputs: args.inputs.clone(), dy, tracks, axes };
        let reducer = Reducer::new(ReduceKind::Sum, args.output_dtype(), args.conventions)?;
        Fold::plan(args, reducer, Box::new(shares))
    }

    fn is_average(&self) -> bool {
        self.dy == 1
    }

    /// Whether a cell has a share in a window that covers it.
    fn partakes(&self, cell: usize, window: usize) -> bool {
        /// TensorFlow's 3-D kernel finds the winners again by comparing within this distance.
        const NEAR: f64 = 1e-5;
        self.is_average() || (self.inputs[0].get(cell).as_f64() - self.inputs[1].get(window).as_f64()).abs() < NEAR
    }

    /// The window that has `cell` at its offset `position`, and how many cells of the image lie under it.
    fn window(&self, mut cell: usize, mut position: usize) -> Option<(usize, usize)> {
        let (mut window, mut stride, mut count) = (0, 1, 1);
        for track in self.tracks.iter().rev() {
            let place = track.place_over(cell % track.size, position % track.slide.window)?;
            let covered = track.reach(place, track.slide.window).min(track.size as i64) - track.reach(place, 0).max(0);
            (window, stride, count) = (window + place * stride, stride * track.places, count * covered as usize);
            (cell, position) = (cell / track.size, position / track.slide.window);
        }
        Some((window, count))
    }

    fn place(&self, window: usize) -> Vec<usize> {
        shape::unravel(self.inputs[self.dy].shape(), window)
    }
}

impl Groups for Shares {
    fn runs(&self) -> Vec<CellRun> {
        let cells = self.tracks.iter().map(|track| track.size).product();
        vec![CellRun { cells, terms: window::terms(&self.tracks) }]
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        Box::new(move |position| {
            let (window, count) = self.window(cell, position)?;
            let dy = &self.inputs[self.dy];
            let share =
                if self.is_average() { Scalar::Float(dy.get(window).as_f64() / count as f64) } else { dy.get(window) };
            Some(if self.partakes(cell, window) { share } else { Scalar::Int(0) }.to(dy.dtype()))
        })
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        self.window(cell, position).map(|(window, _)| Cell::input(self.dy, window)).into_iter().collect()
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        let place = (source.panel == Panel::Input(self.dy)).then(|| self.place(source.index))?;
        window::position_on(&self.tracks, cell, &place)
    }

    fn introduce(&self, _: &Args) -> String {
        match self.is_average() {
            true => "Each cell collects an equal share of the gradient of every window that covered it.".to_owned(),
            false => "Each cell collects the whole gradient of every window whose maximum it holds.".to_owned(),
        }
    }

    fn decorate(&self, step: &mut Step, cell: usize, position: Option<usize>) {
        match position.map(|position| self.window(cell, position)) {
            Some(Some((window, count))) => {
                let name = shape::cell_name("dy", self.inputs[self.dy].shape(), window);
                let share =
                    if self.is_average() { format!("{name} / {count}") } else { format!("This cell's part of {name}") };
                step.sentence = step.sentence.replacen(&name, &share, 1);
                window::outline(step, Panel::Output(0), &self.tracks, &self.place(window), None);
            }
            Some(None) => no_window_here(step),
            None => {}
        }
    }

    fn axes(&self, _: Panel) -> Option<Vec<Axis>> {
        Some(self.axes.clone())
    }
}
