//! Convolutions and their two gradients. All three add up products over the same triples of an image cell, a filter
//! cell and a result cell, and differ only in which of the three is being worked out.

use super::geometry::{self, Geometry, MOST_AXES, Place, Slide};
use super::pool_gradients::{check_result, listed_sizes, no_window_here};
use super::{ANY_PADDING, EXPLICIT, FORMAT_2D, FORMAT_3D, IMAGE, PADDING, SMALL_IMAGE, STRIDES, VOLUME};
use crate::fold::{Fold, Groups, Lane, Reducer, Run};
use crate::matrix::{PRODUCTS, product_reducer, show_product};
use crate::{
    Args, AttrDef, AttrKind, Attrs, Axis, Cell, Class, Computation, Example, Family, Grad, Gradient, Input, OpDef,
    OpError, OpResult, Panel, Signature, Step, Value, math,
};
use stepfold_tensor::DType::Float32;
use stepfold_tensor::{DTypes, Dim, Tensor, TensorType, shape};

const X: Input = Input::tensor("input", "Images, with axes for the batch, the space and the channels.");
const FILTER: Input =
    Input { symbol: "w", ..Input::data("filter", "Filter", "Weights: the spatial axes, then channels in and out.") };
const DY: Input = Input { symbol: "dy", ..Input::data("out_backprop", "Gradient", "The gradient of the result.") };
const DILATIONS: AttrDef =
    AttrDef::new("dilations", AttrKind::Ints(Some(&[1; 4])), "How far apart the filter's cells lie on the image.");
const ATTRS_3D: &[AttrDef] =
    &[STRIDES, PADDING, FORMAT_3D, AttrDef { kind: AttrKind::Ints(Some(&[1; 5])), ..DILATIONS }];
const EDGES: &str = "[[[[1]], [[0]]],\n [[[0]], [[-1]]]]";
const EDGES_3D: &str = "[[[[[1]], [[-1]]]]]";
const DY_3D: &str = "[[[[[1], [2]], [[3], [4]]],\n  [[[5], [6]], [[7], [8]]]]]";
const FLAT: &[(&str, &str)] = &[("strides", "[1, 1, 1, 1]"), ("padding", "VALID")];
const SOLID: &[(&str, &str)] = &[("strides", "[1, 1, 1, 1, 1]"), ("padding", "VALID")];

pub static OPS: &[OpDef] = &[
    FORWARD,
    OpDef {
        name: "DepthwiseConv2dNative",
        doc: "Slides a filter of its own over each channel of an image.",
        ..FORWARD
    },
    OpDef {
        name: "Conv3D",
        doc: "Slides a filter through a volume, adding up the products of its weights and the cells under them.",
        attrs: ATTRS_3D,
        example: Example::new(Float32, &[VOLUME, EDGES_3D]).with(SOLID),
        ..FORWARD
    },
];

pub static GRADIENT_OPS: &[OpDef] = &[
    TO_IMAGE,
    TO_FILTER,
    OpDef { name: "DepthwiseConv2dNativeBackpropInput", ..TO_IMAGE },
    OpDef { name: "DepthwiseConv2dNativeBackpropFilter", ..TO_FILTER },
    OpDef {
        name: "Conv3DBackpropInputV2",
        attrs: ATTRS_3D,
        example: Example::new(Float32, &["[1, 2, 2, 3, 1]", EDGES_3D, DY_3D]).with(SOLID),
        ..TO_IMAGE
    },
    OpDef {
        name: "Conv3DBackpropFilterV2",
        attrs: ATTRS_3D,
        example: Example::new(Float32, &[VOLUME, "[1, 1, 2, 1, 1]", DY_3D]).with(SOLID),
        ..TO_FILTER
    },
];

const FORWARD: OpDef = OpDef {
    name: "Conv2D",
    family: Family::Window,
    class: Class::Window,
    doc: "Slides a filter over an image, adding up the products of its weights and the cells under them.",
    dtypes: DTypes::REAL,
    inputs: &[X, FILTER],
    attrs: &[STRIDES, ANY_PADDING, EXPLICIT, FORMAT_2D, DILATIONS],
    example: Example::new(Float32, &[IMAGE, EDGES]).with(FLAT),
    types,
    plan,
    grad: Gradient::Rule(gradient),
    ..PRODUCTS
};

const TO_IMAGE: OpDef = OpDef {
    name: "Conv2DBackpropInput",
    family: Family::Gradient,
    doc: "Sends a convolution's gradient back to the image, through the weights: a transposed convolution.",
    inputs: &[Input::parameter("input_sizes", "Image shape", "The shape of the convolution's input."), FILTER, DY],
    example: Example::new(Float32, &["[1, 3, 3, 1]", EDGES, SMALL_IMAGE]).with(FLAT),
    ..FORWARD
};

const TO_FILTER: OpDef = OpDef {
    name: "Conv2DBackpropFilter",
    doc: "Finds the gradient of a convolution's weights, from the image and the result's gradient.",
    inputs: &[X, Input::parameter("filter_sizes", "Filter shape", "The shape of the convolution's filter."), DY],
    example: Example::new(Float32, &[IMAGE, "[2, 2, 1, 1]", SMALL_IMAGE]).with(FLAT),
    ..TO_IMAGE
};

/// The three tensors, numbered by their position among the inputs of the ops that read them.
const IMAGE_AT: usize = 0;
const FILTER_AT: usize = 1;
const RESULT_AT: usize = 2;

/// Which of the three an op works out.
fn sought(op: &OpDef) -> usize {
    op.inputs.iter().position(|input| !input.is_drawn).unwrap_or(RESULT_AT)
}

fn is_depthwise(op: &OpDef) -> bool {
    op.name.starts_with("Depthwise")
}

fn gradient<'t>(g: &Grad<'t>) -> Value<'t> {
    let forward = g.op.name.split("Backprop").next().unwrap_or_default();
    let version = if forward == "Conv3D" { "V2" } else { "" };
    // The sum over all triples is linear in each tensor, so the cotangent just takes the sought one's place.
    let mut tensors = [g.x(), g.y(), *g.inputs.get(RESULT_AT).unwrap_or(&g.x())];
    tensors[sought(g.op)] = g.dy();
    if g.wrt == RESULT_AT {
        return g.twin(forward, &tensors[..RESULT_AT]);
    }
    tensors[g.wrt] = g.own().shape();
    g.twin(&format!("{forward}Backprop{}{version}", ["Input", "Filter"][g.wrt]), &tensors)
}

/// The slides of the spatial axes, and of a window of 1 along the others.
fn slides(attrs: &Attrs, image: &[Dim], filter: &[Dim]) -> OpResult<Vec<Option<Slide>>> {
    let mut windows = vec![Some(1); image.len()];
    geometry::spatial_axes(attrs).into_iter().zip(filter).for_each(|(axis, &size)| windows[axis] = size);
    geometry::slides(
        attrs,
        image,
        &windows,
        &geometry::per_axis(attrs, "strides", &[0, geometry::channel_axis(attrs)])?,
    )
}

fn types(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (attrs, sought) = (&signature.attrs, sought(signature.op));
    let (rank, channel) = (geometry::format(attrs).len(), geometry::channel_axis(attrs));
    let dims = |input| if input == sought { listed_sizes(signature, input) } else { signature.of_rank(input, rank) };
    let (image, filter) = (dims(IMAGE_AT)?, dims(FILTER_AT)?);
    let (taken, given, depthwise) = (filter[rank - 2], filter[rank - 1], is_depthwise(signature.op));
    if let Some((channels, taken)) = image[channel].zip(taken) {
        let groups = channels.checked_div(taken).filter(|&groups| groups > 0 && groups * taken == channels);
        let fits =
            |groups: usize| groups == 1 || (!depthwise && given.is_none_or(|given| given.is_multiple_of(groups)));
        if !groups.is_some_and(fits) {
            let message = format!("The image has {channels} channels, but the filter takes {taken}. Make them equal.");
            return Err(OpError::input(FILTER_AT, message));
        }
    }
    let mut result: Vec<Dim> = slides(attrs, &image, &filter)?.into_iter().map(|slide| Some(slide?.places)).collect();
    if attrs.text("padding") == "SAME" {
        for axis in geometry::spatial_axes(attrs) {
            result[axis] = image[axis].map(|size| size.div_ceil(attrs.ints("strides")[axis] as usize));
        }
    }
    result[channel] = if depthwise { given.zip(taken).and_then(|(a, b)| a.checked_mul(b)) } else { given };
    if sought != RESULT_AT {
        check_result(signature, RESULT_AT, &result)?;
    }
    let dtype = signature.dtype(usize::from(sought == IMAGE_AT));
    Ok(vec![TensorType::ranked(dtype, [image, filter, result][sought].clone())])
}

fn plan(args: Args) -> OpResult<Box<dyn Computation>> {
    let sought = sought(args.op);
    let sizes = |at: usize| if at == sought { args.output_shape() } else { args.inputs[at].shape() }.to_vec();
    let (shapes, channel) = ([IMAGE_AT, FILTER_AT, RESULT_AT].map(sizes), geometry::channel_axis(&args.attrs));
    let dims = |at: usize| shapes[at].iter().copied().map(Some).collect::<Vec<_>>();
    let geometry = Geometry::new(&args.attrs, slides(&args.attrs, &dims(IMAGE_AT), &dims(FILTER_AT))?);
    // A depthwise filter lies in memory as a grouped one does, with one channel in each group.
    let taken = if is_depthwise(args.op) { 1 } else { shapes[FILTER_AT][shapes[FILTER_AT].len() - 2] };
    let given = shapes[RESULT_AT][channel] / (shapes[IMAGE_AT][channel] / taken);
    let reducer = product_reducer(&args)?;
    let triples = Triples { inputs: args.inputs.clone(), sought, shapes, geometry, channel, taken, given, reducer };
    Fold::plan(args, reducer, Box::new(triples))
}

struct Triples {
    inputs: Vec<Tensor>,
    sought: usize,
    shapes: [Vec<usize>; 3],
    geometry: Geometry,
    channel: usize,
    /// The image's channels in one group, and the result's.
    taken: usize,
    given: usize,
    reducer: Reducer,
}

impl Triples {
    fn result_channels(&self) -> usize {
        self.shapes[RESULT_AT][self.channel]
    }

    /// The two tensors that are read.
    fn factors(&self) -> [usize; 2] {
        [[FILTER_AT, RESULT_AT], [IMAGE_AT, RESULT_AT], [IMAGE_AT, FILTER_AT]][self.sought]
    }

    /// The place in the result, the position in the window and the channel in the group, for one term of one cell.
    fn locate(&self, cell: usize, position: usize) -> Option<(Place, usize, usize)> {
        let (channel, channels) = (self.channel, self.result_channels());
        let unravel = |at: usize, flat| geometry::unravel(self.shapes[at].iter().copied(), flat);
        match self.sought {
            RESULT_AT => Some((unravel(RESULT_AT, cell), position / self.taken, position % self.taken)),
            FILTER_AT => {
                let sizes = self.shapes[RESULT_AT].iter().enumerate();
                let mut place =
                    geometry::unravel(sizes.map(|(axis, &size)| if axis == channel { 1 } else { size }), position);
                place[channel] = cell % channels;
                Some((place, cell / channels / self.taken, cell / channels % self.taken))
            }
            _ => {
                let (at, offset) = (unravel(IMAGE_AT, cell), self.geometry.offset(position / self.given));
                let mut place = [0; MOST_AXES];
                for (axis, slide) in self.geometry.slides.iter().enumerate() {
                    place[axis] = slide.place_over(at[axis], offset[axis])?;
                }
                place[channel] = at[channel] / self.taken * self.given + position % self.given;
                Some((place, position / self.given, at[channel] % self.taken))
            }
        }
    }

    /// `place` with the result's channel changed to one of its group in the image.
    fn on_image(&self, mut place: Place, in_group: usize) -> Place {
        place[self.channel] = place[self.channel] / self.given * self.taken + in_group;
        place
    }

    /// A term's flat index in each of the three tensors.
    fn triple(&self, cell: usize, position: usize) -> Option<[usize; 3]> {
        let (place, within, in_group) = self.locate(cell, position)?;
        Some([
            self.geometry.cell_under(&self.on_image(place, in_group), &self.geometry.offset(within))?,
            (within * self.taken + in_group) * self.result_channels() + place[self.channel],
            shape::ravel(&self.shapes[RESULT_AT], &place),
        ])
    }

    fn terms(&self) -> usize {
        match self.sought {
            RESULT_AT => self.geometry.window_len() * self.taken,
            FILTER_AT => shape::len(&self.shapes[RESULT_AT]) / self.result_channels().max(1),
            _ => self.geometry.window_len() * self.given,
        }
    }
}

impl Groups for Triples {
    fn runs(&self) -> Vec<Run> {
        vec![Run { cells: shape::len(&self.shapes[self.sought]), terms: self.terms() }]
    }

    fn lane(&self, cell: usize) -> Lane<'_> {
        Box::new(move |position| {
            let triple = self.triple(cell, position)?;
            let [a, b] = self.factors().map(|input| self.inputs[input].get(triple[input]));
            Some(math::mul(a, b).to(self.reducer.term))
        })
    }

    fn sources(&self, cell: usize, position: usize) -> Vec<Cell> {
        let cells = |triple: [usize; 3]| self.factors().map(|input| Cell::input(input, triple[input]));
        self.triple(cell, position).into_iter().flat_map(cells).collect()
    }

    fn position(&self, source: Cell, cell: usize) -> Option<usize> {
        /// Each cell in sight is looked for in every frame, so a longer sum goes without its marks.
        const LONGEST_SEARCH: usize = 1024;
        let input = self.factors().into_iter().find(|&input| source.panel == Panel::Input(input))?;
        let mut positions = 0..if self.terms() > LONGEST_SEARCH { 0 } else { self.terms() };
        positions.find(|&position| self.triple(cell, position).is_some_and(|triple| triple[input] == source.index))
    }

    fn introduce(&self, _: &Args) -> String {
        match self.sought {
            RESULT_AT => self.geometry.describe() + " Each place adds up the cells under it, each times its weight.",
            FILTER_AT => {
                "Each weight adds up the image cells that it met, each times that place's gradient.".to_owned()
            }
            _ => "Each image cell adds up the weights that met it, each times that place's gradient.".to_owned(),
        }
    }

    fn decorate(&self, step: &mut Step, cell: usize, position: Option<usize>) {
        let Some(position) = position else { return };
        let Some((place, within, in_group)) = self.locate(cell, position) else { return no_window_here(step) };
        match self.triple(cell, position) {
            Some(triple) => show_product(step, self.factors().map(|at| self.inputs[at].get(triple[at])), &self.reducer),
            None => step.reword_first("This cell is padding, which is zero and adds nothing."),
        }
        let panel = if self.sought == IMAGE_AT { Panel::Output(0) } else { Panel::Input(IMAGE_AT) };
        self.geometry.outline(step, panel, &self.on_image(place, in_group), Some(self.geometry.offset(within)));
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        let mut axes = self.geometry.axes();
        let out = Axis::named(axes.len(), "channel out");
        match if let Panel::Input(input) = panel { input } else { self.sought } {
            FILTER_AT => {
                let channel = axes.remove(self.channel);
                axes.remove(0);
                axes.extend([channel, out]);
            }
            RESULT_AT => axes[self.channel] = out,
            _ => {}
        }
        Some(axes)
    }

    fn padding(&self, panel: Panel) -> Option<Vec<(usize, usize)>> {
        self.geometry.padding().filter(|_| panel == Panel::Input(IMAGE_AT) && self.sought != IMAGE_AT)
    }
}
