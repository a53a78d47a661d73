//! The op of Reduce whose steps are those of a primitive, where its form can spell them.

use crate::primitive::{Contract, Convolution, Pool, Primitive, Reduce, ReduceKind, Scan, Slide, Sought};
use crate::{Attr, Attrs, Conventions, OpDef};
use stepfold_tensor::{DType, Scalar, Tensor};

/// An op of Reduce on its arguments.
#[derive(Clone)]
pub struct Steppable {
    pub op: &'static OpDef,
    pub inputs: Vec<Tensor>,
    pub attrs: Attrs,
}

type Spelling = (&'static str, Vec<Tensor>, Attrs);

impl Steppable {
    /// Of a sort, only the first `kept` along the last axis are wanted.
    pub fn of(primitive: &Primitive, operands: &[Tensor], kept: usize) -> Option<Steppable> {
        let x = operands.first()?;
        let (name, parameters, attrs) = match primitive {
            Primitive::Reduce(reduce) => reduction(reduce)?,
            Primitive::Scan(scan) => running_total(scan)?,
            Primitive::Contract(contract) => product(contract)?,
            Primitive::Convolution(convolution) => filtered(convolution)?,
            Primitive::Pool(pool) => pooled(pool)?,
            // A NaN comes first in a descending sort, and last in the heap.
            Primitive::Sort(sort) if sort.descending && sort.axis + 1 == x.rank() && !x.iter().any(Scalar::is_nan) => {
                ("TopKV2", vec![number(kept)], Attrs::new())
            }
            _ => return None,
        };
        let (op, inputs) = (crate::find(name)?, [operands, &parameters].concat());
        op.bind(&inputs, &attrs, Conventions::default()).ok().map(|_| Steppable { op, inputs, attrs })
    }
}

fn number(value: usize) -> Tensor {
    Tensor::scalar(DType::Int32, Scalar::Int(value as i128))
}

fn reduction(reduce: &Reduce) -> Option<Spelling> {
    let name =
        ["Sum", "Prod", "Mean", "EuclideanNorm", "Min", "Max", "All", "Any", "ArgMin", "ArgMax"][reduce.kind as usize];
    if reduce.kind.seeks_index() {
        let &[axis] = &reduce.axes[..] else { return None };
        return Some((name, vec![number(axis)], Attrs::new()));
    }
    let axes = Tensor::int_vector(DType::Int32, &reduce.axes.iter().map(|&axis| axis as i64).collect::<Vec<_>>());
    Some((name, vec![axes], Attrs::new().with("keep_dims", Attr::Bool(reduce.keep_dims))))
}

fn running_total(scan: &Scan) -> Option<Spelling> {
    let name = match scan.kind {
        ReduceKind::Sum => "Cumsum",
        ReduceKind::Prod => "Cumprod",
        _ => return None,
    };
    let attrs = Attrs::new().with("exclusive", Attr::Bool(scan.exclusive)).with("reverse", Attr::Bool(scan.reverse));
    Some((name, vec![number(scan.axis)], attrs))
}

fn product(contract: &Contract) -> Option<Spelling> {
    if contract.conjugates != [false; 2] {
        return None;
    }
    let labels: Vec<&[usize]> = contract.labels.iter().map(Vec::as_slice).collect();
    if let (2, [a @ ([0, 2] | [2, 0]), b @ ([2, 1] | [1, 2])]) = (contract.rank, &labels[..]) {
        let attrs = Attrs::new().with("transpose_a", Attr::Bool(a[0] == 2)).with("transpose_b", Attr::Bool(b[0] == 1));
        return Some(("MatMul", Vec::new(), attrs));
    }
    // Einsum takes its summed letters in the order that it first meets them.
    let result: Vec<usize> = (0..contract.rank).collect();
    if Contract::labelled(&labels, &result, |_| None).labels != contract.labels {
        return None;
    }
    let term = |labels: &[usize]| labels.iter().map(|&label| ('a'..='z').nth(label)).collect::<Option<String>>();
    let terms = labels.iter().map(|labels| term(labels)).collect::<Option<Vec<_>>>()?;
    let equation = format!("{}->{}", terms.join(","), term(&result)?);
    Some(("Einsum", Vec::new(), Attrs::new().with("equation", Attr::Str(equation.into()))))
}

/// The attributes for a slide along each axis.
fn sliding(slides: &[Slide]) -> Option<Attrs> {
    let attrs = Attrs::new().with("strides", Attr::ints(slides.iter().map(|slide| slide.stride)));
    let widths: Vec<i64> = slides.iter().flat_map(|slide| [slide.before, slide.after]).collect();
    if slides.iter().any(|slide| slide.input_dilation != 1) {
        None
    } else if widths.iter().all(|&width| width == 0) {
        Some(attrs.with("padding", Attr::Str("VALID".into())))
    } else {
        Some(attrs.with("padding", Attr::Str("EXPLICIT".into())).with("explicit_paddings", Attr::ints(widths)))
    }
}

fn pooled(pool: &Pool) -> Option<Spelling> {
    let name = if pool.slides.len() == 5 { "MaxPool3D" } else { "MaxPool" };
    let attrs = sliding(&pool.slides)?.with("ksize", Attr::ints(pool.slides.iter().map(|slide| slide.window as i64)));
    let is_dense = pool.slides.iter().all(|slide| slide.dilation == 1);
    (pool.kind == ReduceKind::Max && is_dense).then_some((name, Vec::new(), attrs))
}

fn filtered(convolution: &Convolution) -> Option<Spelling> {
    let Convolution { input, filter, output, slides, sought, .. } = convolution;
    let (format, slides) = match (&input[..], &slides[..]) {
        ([0, 3, 1, 2], &[down, across]) => ("NHWC", [Slide::NONE, down, across, Slide::NONE]),
        ([0, 1, 2, 3], &[down, across]) => ("NCHW", [Slide::NONE, Slide::NONE, down, across]),
        _ => return None,
    };
    let attrs = sliding(&slides)?
        .with("dilations", Attr::ints(slides.map(|slide| slide.dilation)))
        .with("data_format", Attr::Str(format.into()));
    (*sought == Sought::Output && input == output && *filter == [3, 2, 0, 1]).then_some(("Conv2D", Vec::new(), attrs))
}
