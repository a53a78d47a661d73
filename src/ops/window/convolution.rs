//! TensorFlow's convolutions and their gradient kernels.

use super::geometry;
use super::pool_gradients::{check_result, listed_sizes};
use super::{ANY_PADDING, EXPLICIT, FORMAT_2D, FORMAT_3D, IMAGE, PADDING, SMALL_IMAGE, STRIDES, VOLUME};
use crate::matrix::PRODUCTS;
use crate::primitive::window::Track;
use crate::primitive::{Convolution, Sought};
use crate::{
    Args, AttrDef, AttrKind, Attrs, Class, Computation, Example, Family, Grad, Gradient, Input, OpDef, OpError,
    OpResult, Signature, Value,
};
use stepfold_tensor::DType::Float32;
use stepfold_tensor::{DTypes, Dim, TensorType};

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
    op.short_name().starts_with("Depthwise")
}

fn gradient<'t>(g: &Grad<'t>) -> Value<'t> {
    let forward = g.op.short_name().split("Backprop").next().unwrap_or_default();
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

/// The tracks of the spatial axes, and of a window of 1 along the others.
fn tracks(attrs: &Attrs, image: &[Dim], filter: &[Dim]) -> OpResult<Vec<Option<Track>>> {
    let mut windows = vec![Some(1); image.len()];
    geometry::spatial_axes(attrs).into_iter().zip(filter).for_each(|(axis, &size)| windows[axis] = size);
    geometry::tracks(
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
    let mut result: Vec<Dim> = tracks(attrs, &image, &filter)?.into_iter().map(|track| Some(track?.places)).collect();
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
    let tracks = tracks(&args.attrs, &dims(IMAGE_AT), &dims(FILTER_AT))?;
    let spatial = geometry::spatial_axes(&args.attrs);
    // A depthwise filter lies in memory as a grouped one does, with one channel in each group.
    let taken = if is_depthwise(args.op) { 1 } else { shapes[FILTER_AT][spatial.len()] };
    let filter = [&shapes[FILTER_AT][..spatial.len()], &[taken, shapes[RESULT_AT][channel]]].concat();
    let image = [&[0, channel], &spatial[..]].concat();
    let (sought, inputs) = match sought {
        IMAGE_AT => (Sought::Input(shapes[IMAGE_AT].clone()), [FILTER_AT, RESULT_AT]),
        FILTER_AT => (Sought::Filter(filter.clone()), [IMAGE_AT, RESULT_AT]),
        _ => (Sought::Output, [IMAGE_AT, FILTER_AT]),
    };
    let convolution = Convolution {
        input: image.clone(),
        filter: [spatial.len() + 1, spatial.len()].into_iter().chain(0..spatial.len()).collect(),
        output: image,
        slides: spatial.iter().filter_map(|&axis| Some(tracks[axis]?.slide)).collect(),
        groups: shapes[IMAGE_AT][channel] / taken,
        sought,
    };
    convolution.steps(args, inputs, Some(&filter))
}
