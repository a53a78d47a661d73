//! Convolution in any layout, with dilations and groups.

use std::rc::Rc;

use super::dot::factors;
use super::layout::reversed;
use super::window::slides;
use super::{picked, same_size};
use crate::table::{Types, int, ints, lowered};
use stepfold_ops::primitive::{Convolution, Primitive, Slide, Sought};
use stepfold_ops::{Attr, AttrDef, AttrKind, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{Layout, TensorType};

const fn ones(name: &'static str) -> AttrDef {
    AttrDef::bare(name, AttrKind::Ones { but: 2 })
}

/// `padding` is last, since `dynamic_conv` has all the others.
#[rustfmt::skip]
pub(super) const ATTRS: &[AttrDef] = &[
    int("input_batch_dimension"), int("input_feature_dimension"), ints("input_spatial_dimensions"),
    int("kernel_output_feature_dimension"), int("kernel_input_feature_dimension"), ints("kernel_spatial_dimensions"),
    int("output_batch_dimension"), int("output_feature_dimension"), ints("output_spatial_dimensions"),
    AttrDef::bare("feature_group_count", AttrKind::Int(Some(1))), AttrDef::bare("batch_group_count", AttrKind::Int(Some(1))),
    ones("window_strides"), ones("lhs_dilation"), ones("rhs_dilation"), AttrDef::bare("window_reversal", AttrKind::Flags),
    AttrDef::bare("padding", AttrKind::Padding { but: 2 }),
];

pub(crate) static OPS: &[OpDef] = &[lowered(
    "stablehlo.convolution",
    2,
    Class::Window,
    "Slides a kernel over the input, and adds up the products at each position.",
    (types, convolve),
)
.attrs(ATTRS)];

/// Each layout lists the batch or output-feature axis, the feature axis, and then the spatial axes.
struct Layouts {
    input: Vec<usize>,
    kernel: Vec<usize>,
    output: Vec<usize>,
    slides: Vec<Slide>,
    feature_groups: usize,
    batch_groups: usize,
}

impl Layouts {
    fn of(site: &Signature) -> OpResult<Layouts> {
        let rank = site.known_dims(0).len();
        site.require(site.known_dims(1).len() == rank, || "needs an input and a kernel of one rank".to_owned())?;
        let layout = |specs: &[AttrDef]| {
            let axes = specs.iter().map(|spec| site.attr_axes(spec.name, rank)).collect::<OpResult<Vec<_>>>()?.concat();
            let is_whole = axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis));
            site.require(is_whole, || format!("needs each of its layouts to name all {rank} axes once")).map(|()| axes)
        };
        let groups = |name| site.dim(site.attr_ints(name, 1, 1)?[0].into());
        let (input, kernel, output) = (layout(&ATTRS[0..3])?, layout(&ATTRS[3..6])?, layout(&ATTRS[6..9])?);
        Ok(Layouts {
            slides: slides(site, &picked(site.known_dims(1), &kernel[2..]), ["lhs_dilation", "rhs_dilation"])?,
            input,
            kernel,
            output,
            feature_groups: groups("feature_group_count")?,
            batch_groups: groups("batch_group_count")?,
        })
    }
}

fn types(site: &Signature) -> Types {
    let layouts = Layouts::of(site)?;
    let (input, kernel) = (picked(site.known_dims(0), &layouts.input), picked(site.known_dims(1), &layouts.kernel));
    site.require(layouts.feature_groups == 1 || layouts.batch_groups == 1, || {
        "cannot group both features and batches".to_owned()
    })?;
    let groups = layouts.feature_groups.max(layouts.batch_groups);
    for (size, groups, what) in [
        (input[0], layouts.batch_groups, "batch"),
        (input[1], layouts.feature_groups, "input features"),
        (kernel[0], groups, "output features"),
    ] {
        site.require(size.is_none_or(|size| size % groups == 0), || {
            format!("cannot split its {what} into {groups} equal groups")
        })?;
    }
    same_size(
        site,
        input[1].map(|size| size / layouts.feature_groups),
        kernel[1],
        "the input features of a group and of the kernel",
    )?;
    let mut dims = vec![None; input.len()];
    (dims[layouts.output[0]], dims[layouts.output[1]]) = (input[0].map(|size| size / layouts.batch_groups), kernel[0]);
    for (at, slide) in (2..).zip(&layouts.slides) {
        dims[layouts.output[at]] = kernel[at].and(input[at]).map(|size| slide.places(size)).transpose()?;
    }
    Ok(vec![TensorType::ranked(site.stated_dtype(0, site.dtype(0)), dims)])
}

fn convolve(op: &mut Lowering) -> Lowered {
    let Layouts { mut input, kernel, output, slides, feature_groups, batch_groups } = Layouts::of(op.signature)?;
    let [mut x, mut weights] = factors(op);
    if let Some(Attr::List(flags)) = op.signature.attrs.get("window_reversal") {
        let flipped = flags.iter().zip(&kernel[2..]).filter(|(flag, _)| **flag == Attr::Bool(true));
        weights = weights.view(reversed(&op.shapes[1], flipped.map(|(_, &axis)| axis)));
    }
    if batch_groups > 1 {
        // Each part of the batch becomes a group of features.
        let mut layout = Layout::contiguous(&op.shapes[0]).select(&input);
        layout.shape[0] /= batch_groups;
        let mut merged = layout.shape.clone();
        merged[1] *= batch_groups;
        layout.strides.insert(1, layout.strides[0] * layout.shape[0] as i64);
        layout.shape.insert(1, batch_groups);
        x = x.view(layout).reshape(&merged);
        input.sort_unstable();
    }
    let groups = feature_groups * batch_groups;
    let convolution = Convolution { input, filter: kernel, output, slides, groups, sought: Sought::Output };
    x.apply(Primitive::Convolution(Rc::new(convolution)), &[weights]).cast(op.dtype()).into_result()
}
