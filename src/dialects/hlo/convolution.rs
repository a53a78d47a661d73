//! Convolution in any layout, with dilations and groups.

use super::super::site::{Run, Site};
use super::super::{AttrSpec, Checked, DialectOp, Kind};
use super::window::Slide;
use super::{Types, Values, advance, int, ints, kernel, picked, same_size};
use stepfold_ops::{Attr, Class, math};
use stepfold_tensor::{Scalar, TensorType, shape};

const fn ones(name: &'static str) -> AttrSpec {
    AttrSpec::new(name, Kind::Ones { but: 2 })
}

/// `padding` is last, since `dynamic_conv` has all the others.
#[rustfmt::skip]
pub(super) const ATTRS: &[AttrSpec] = &[
    int("input_batch_dimension"), int("input_feature_dimension"), ints("input_spatial_dimensions"),
    int("kernel_output_feature_dimension"), int("kernel_input_feature_dimension"), ints("kernel_spatial_dimensions"),
    int("output_batch_dimension"), int("output_feature_dimension"), ints("output_spatial_dimensions"),
    AttrSpec::new("feature_group_count", Kind::Int(Some(1))), AttrSpec::new("batch_group_count", Kind::Int(Some(1))),
    ones("window_strides"), ones("lhs_dilation"), ones("rhs_dilation"), AttrSpec::new("window_reversal", Kind::Flags),
    AttrSpec::new("padding", Kind::Padding { but: 2 }),
];

pub(in super::super) static OPS: &[DialectOp] = &[kernel(
    "stablehlo.convolution",
    2,
    Class::Window,
    "Slides a kernel over the input, and adds up the products at each position.",
    (types, convolve),
)
.attrs(ATTRS)];

/// Each layout lists the batch or output-feature axis, the feature axis, and then the spatial axes.
struct Plan {
    input: Vec<usize>,
    kernel: Vec<usize>,
    output: Vec<usize>,
    slides: Vec<Slide>,
    feature_groups: usize,
    batch_groups: usize,
}

impl Plan {
    fn of(site: &Site) -> Checked<Plan> {
        let rank = site.dims(0).len();
        site.require(site.dims(1).len() == rank, || "needs an input and a kernel of one rank".to_owned())?;
        let layout = |specs: &[AttrSpec]| {
            let axes = specs.iter().map(|spec| site.axes(spec.name, rank)).collect::<Checked<Vec<_>>>()?.concat();
            let is_whole = axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis));
            site.require(is_whole, || format!("needs each of its layouts to name all {rank} axes once")).map(|()| axes)
        };
        let groups = |name| site.dim(site.sizes(name, 1, 1)?[0].into());
        Ok(Plan {
            input: layout(&ATTRS[0..3])?,
            kernel: layout(&ATTRS[3..6])?,
            output: layout(&ATTRS[6..9])?,
            slides: Slide::all(site, rank - 2, ["lhs_dilation", "rhs_dilation"])?,
            feature_groups: groups("feature_group_count")?,
            batch_groups: groups("batch_group_count")?,
        })
    }
}

fn types(site: &Site) -> Types {
    let plan = Plan::of(site)?;
    let (input, kernel) = (picked(site.dims(0), &plan.input), picked(site.dims(1), &plan.kernel));
    site.require(plan.feature_groups == 1 || plan.batch_groups == 1, || {
        "cannot group both features and batches".to_owned()
    })?;
    let groups = plan.feature_groups * plan.batch_groups;
    for (size, groups, what) in [
        (input[0], plan.batch_groups, "batch"),
        (input[1], plan.feature_groups, "input features"),
        (kernel[0], groups, "output features"),
    ] {
        site.require(size.is_none_or(|size| size % groups == 0), || {
            format!("cannot split its {what} into {groups} equal groups")
        })?;
    }
    same_size(
        site,
        input[1].map(|size| size / plan.feature_groups),
        kernel[1],
        "the input features of a group and of the kernel",
    )?;
    let mut dims = vec![None; input.len()];
    (dims[plan.output[0]], dims[plan.output[1]]) = (input[0].map(|size| size / plan.batch_groups), kernel[0]);
    for (at, slide) in (2..).zip(&plan.slides) {
        dims[plan.output[at]] = slide.positions(site, input[at], kernel[at])?;
    }
    Ok(vec![TensorType::ranked(site.stated_dtype(0, site.dtype(0)), dims)])
}

fn convolve(run: &mut Run) -> Values {
    let (plan, x, weights) = (Plan::of(&run.site)?, &run.inputs[0], &run.inputs[1]);
    let (sizes, strides) = (picked(x.shape(), &plan.input), picked(&shape::strides(x.shape()), &plan.input));
    let (kernel, kernel_strides) =
        (picked(weights.shape(), &plan.kernel), picked(&shape::strides(weights.shape()), &plan.kernel));
    run.afford([run.shape(), &kernel[1..]].concat())?;
    let flags = if let Some(Attr::List(flags)) = run.site.attrs.get("window_reversal") { &flags[..] } else { &[] };
    let (window, mut offset) = (&kernel[2..], vec![0; kernel.len() - 2]);
    run.fill(|at| {
        let index = picked(&shape::unravel(run.shape(), at), &plan.output);
        let group = |groups: usize| index[1] / (kernel[0] / groups);
        let batch = index[0] + group(plan.batch_groups) * (sizes[0] / plan.batch_groups);
        let corner = batch * strides[0] + group(plan.feature_groups) * kernel[1] * strides[1];
        let mut sum = Scalar::Int(0);
        for _ in 0..if kernel[1] == 0 { 0 } else { shape::len(window) } {
            let cell = (0..window.len()).try_fold(corner, |flat, axis| {
                let is_reversed = flags.get(axis) == Some(&Attr::Bool(true));
                let offset = if is_reversed { window[axis] - 1 - offset[axis] } else { offset[axis] };
                Some(flat + plan.slides[axis].source(sizes[axis + 2], index[axis + 2], offset)? * strides[axis + 2])
            });
            let weight = index[1] * kernel_strides[0]
                + offset.iter().zip(&kernel_strides[2..]).map(|(at, stride)| at * stride).sum::<usize>();
            for feature in 0..kernel[1] {
                let element = cell.map_or(Scalar::Int(0), |cell| x.get(cell + feature * strides[1]));
                sum = math::add(sum, math::mul(element, weights.get(weight + feature * kernel_strides[1])));
            }
            advance(&mut offset, window);
        }
        sum
    })
}
