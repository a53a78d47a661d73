//! The ops that slide a window over a padded, dilated tensor.

use super::reduce::{as_folded, inputs_and_starts, one_each};
use super::regions::{self, by_cells, elements_of};
use crate::table::{Types, ints, lowered};
use stepfold_ops::primitive::{
    Border, Bounds, Indexing, Pad, Pool, Primitive, Reach, ReduceKind, Scan, Slide, Term, Windows,
};
use stepfold_ops::{Algorithm, AttrDef, AttrKind, Class, Lowered, Lowering, OpDef, OpResult, Signature, results};
use stepfold_tensor::{DType, Dim, Layout, Scalar, Tensor, TensorType, shape};

const STRIDES: AttrDef = AttrDef::bare("window_strides", AttrKind::Ones { but: 0 });
const PADDING: AttrDef = AttrDef::bare("padding", AttrKind::Padding { but: 0 });

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    lowered("stablehlo.reduce_window", 2, Class::Window, "Combines the elements under each position of a sliding window with its region.", (reduce_window_types, reduce_window))
        .variadic().regions(1)
        .attrs(&[ints("window_dimensions"), STRIDES, AttrDef::bare("base_dilations", AttrKind::Ones { but: 0 }), AttrDef::bare("window_dilations", AttrKind::Ones { but: 0 }), PADDING]),
    lowered("stablehlo.select_and_scatter", 3, Class::Window, "Sends each source element to the cell that its window selects, as the gradient of a max pool does.", (select_and_scatter_types, select_and_scatter))
        .regions(2).attrs(&[AttrDef::bare("window_dimensions", AttrKind::Ones { but: 0 }), STRIDES, PADDING]),
];

/// One for each of the windows, where an unknown one counts as 1. `gaps` names the two dilations, which an op need not have.
pub(super) fn slides(site: &Signature, windows: &[Dim], gaps: [&str; 2]) -> OpResult<Vec<Slide>> {
    let count = windows.len();
    let gaps = gaps
        .map(|name| if site.attrs.get(name).is_some() { site.attr_ints(name, count, 1) } else { Ok(vec![1; count]) });
    let ([base, dilations], strides) = (gaps, site.attr_ints("window_strides", count, 1)?);
    let (base, dilations, padding) = (base?, dilations?, site.attr_ints("padding", 2 * count, i64::MIN)?);
    let slide = |at: usize| Slide {
        window: windows[at].unwrap_or(1),
        stride: strides[at],
        before: padding[2 * at],
        after: padding[2 * at + 1],
        dilation: dilations[at],
        input_dilation: base[at],
    };
    Ok((0..count).map(slide).collect())
}

fn window_slides(site: &Signature) -> OpResult<Vec<Slide>> {
    let sizes = site.attr_ints("window_dimensions", site.known_dims(0).len(), 1)?;
    let windows = sizes.into_iter().map(|size| site.dim(size.into()).map(Some)).collect::<OpResult<Vec<_>>>()?;
    slides(site, &windows, ["base_dilations", "window_dilations"])
}

fn places(site: &Signature, dims: &[Dim]) -> OpResult<Vec<Dim>> {
    window_slides(site)?
        .into_iter()
        .zip(dims)
        .map(|(slide, size)| size.map(|size| slide.places(size)).transpose())
        .collect()
}

fn reduce_window_types(site: &Signature) -> Types {
    let dims = inputs_and_starts(site)?;
    one_each(site, site.operands.len() / 2, &places(site, &dims)?)
}

fn reduce_window(op: &mut Lowering) -> Lowered {
    let (count, slides) = (op.outputs.len(), window_slides(op.signature)?);
    let combiner = regions::combiner(op, 0).filter(|_| count == 1);
    let is_running_product =
        |kind| regions::is_identity(op, 1, kind) && as_scan(kind, &slides, &op.shapes[0]).is_some();
    if op.is_symbolic() && combiner.is_none_or(|kind| kind == ReduceKind::Prod && !is_running_product(kind)) {
        return by_offsets(op, &slides);
    }
    if let Some(kind) = combiner {
        let x = op.operands[0].cast(op.dtype());
        if regions::is_identity(op, 1, kind) {
            let scan = as_scan(kind, &slides, &op.shapes[0]).map(Primitive::Scan);
            return x.apply(scan.unwrap_or(Primitive::Pool(Pool { kind, slides })), &[]).into_result();
        }
        // The padding holds the starting value, which then counts.
        let pad = Pad { widths: slides.iter().map(|slide| slide.widths()).collect(), border: Border::Constant };
        if op.shape().contains(&0) {
            return x.zeros(op.shape()).into_result();
        }
        let slides = slides.iter().map(|&slide| Slide { before: 0, after: 0, input_dilation: 1, ..slide }).collect();
        let padded = x.apply(Primitive::Pad(pad), &[op.operands[1].cast(op.dtype())]);
        return regions::with_start(op, 1, kind, padded.apply(Primitive::Pool(Pool { kind, slides }), &[]))
            .into_result();
    }
    op.signature.op.afford(op.shape().iter().copied().chain(slides.iter().map(|slide| slide.window)))?;
    let (operands, mut args) = (op.inputs()?, Vec::new());
    let ((inputs, starts), windows) = (operands.split_at(count), Windows::new(&slides, operands[0].clone())?);
    let folded = by_cells(op.outputs, |at, held| {
        held.clear();
        held.extend(starts.iter().map(|start| start.get(0)));
        for cell in windows.cells(at) {
            args.clone_from(held);
            args.extend(
                inputs.iter().zip(starts).map(|(x, start)| cell.map_or_else(|| start.get(0), |cell| x.get(cell))),
            );
            op.bodies.call(0, &args, held)?;
        }
        Ok(())
    })?;
    as_folded(op, operands, folded, Primitive::Pool(Pool { kind: ReduceKind::Sum, slides }))
}

/// Applies the region once for each position in the window, to all windows at once.
fn by_offsets<'b>(op: &Lowering<'_, 'b>, slides: &[Slide]) -> Lowered {
    let window: Vec<usize> = slides.iter().map(|slide| slide.window).collect();
    let positions = window.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
    let mut held = regions::starts(op, positions)?;
    if op.shape().contains(&0) {
        return results(held);
    }
    let pad =
        Primitive::Pad(Pad { widths: slides.iter().map(|slide| slide.widths()).collect(), border: Border::Constant });
    let (inputs, starts) = op.operands.split_at(held.len());
    let padded = |at: usize| inputs[at].apply(pad.clone(), &[starts[at]]).cast(op.outputs[at].0);
    let padded: Vec<Term<'b>> = (0..held.len()).map(padded).collect();
    for position in 0..positions {
        let mut cells = Layout::contiguous(&padded[0].shape());
        for (axis, (slide, offset)) in slides.iter().zip(shape::unravel(&window, position)).enumerate() {
            cells = cells.slice(axis, offset.saturating_mul(slide.dilation as usize), slide.stride, op.shape()[axis]);
        }
        held.extend(padded.iter().map(|x| x.view(cells.clone())));
        held = op.region_on(&held)?;
    }
    results(held)
}

/// A window as long as one axis, which slides in from one end, gives a running total.
fn as_scan(kind: ReduceKind, slides: &[Slide], sizes: &[usize]) -> Option<Scan> {
    let mut moving = (0..slides.len()).filter(|&axis| slides[axis] != Slide::NONE);
    let axis = moving.next().filter(|_| moving.next().is_none())?;
    let (whole, reach) = (Slide::new(sizes[axis], 1), sizes[axis] as i64 - 1);
    let ways = [Slide { before: reach, ..whole }, Slide { after: reach, ..whole }];
    Some(Scan { kind, axis, exclusive: false, reverse: ways.iter().position(|way| *way == slides[axis])? == 1 })
}

fn select_and_scatter_types(site: &Signature) -> Types {
    site.require_scalar_like(2, 0, "a starting value")?;
    let wanted = TensorType::ranked(site.dtype(0), places(site, site.known_dims(0))?);
    site.require(wanted.merge(site.ty(1)).is_some(), || {
        format!("needs a source of type ({wanted}), but got ({})", site.ty(1))
    })?;
    one_each(site, 1, site.known_dims(0))
}

fn select_and_scatter(op: &mut Lowering) -> Lowered {
    let (slides, places) = (window_slides(op.signature)?, &op.shapes[1]);
    op.signature.op.afford(places.iter().copied().chain(slides.iter().map(|slide| slide.window)))?;
    let search = match op.bodies.formula(0).as_deref() {
        Some("GE(#0, #1)") if regions::ranks_plainly(op) => Some(ReduceKind::ArgMax),
        Some("LE(#0, #1)") if regions::ranks_plainly(op) => Some(ReduceKind::ArgMin),
        _ => None,
    };
    let Some(kind) = regions::combiner(op, 1) else {
        let (inputs, mut answer) = (op.inputs()?, Vec::new());
        let (chosen, mut elements) = (selected(op, &slides, &inputs[0])?, elements_of(&inputs[0])?);
        elements.fill(inputs[2].get(0));
        for (cell, sent) in chosen.iter().zip(inputs[1].iter()) {
            let Ok(cell) = usize::try_from(cell.as_int()) else { continue };
            op.bodies.call(1, &[elements[cell], sent], &mut answer)?;
            elements[cell] = answer.first().copied().unwrap_or(sent);
        }
        let scattered = Tensor::from_scalars(op.dtype(), op.shape(), &elements)?;
        return results(Algorithm::settled(op, inputs, vec![scattered]).emit(&op.operands));
    };
    let chosen = match search {
        Some(kind) => op.operands[0].apply(Primitive::Pool(Pool { kind, slides }), &[]),
        None => {
            let x = op.inputs()?.swap_remove(0);
            let chosen = selected(op, &slides, &x)?;
            let windows = Reach::Like(Primitive::Pool(Pool { kind: ReduceKind::Sum, slides }));
            Algorithm::settled(op, vec![x], vec![chosen]).reaching(vec![windows]).emit_one(0, &op.operands[..1])
        }
    };
    let scatter = Primitive::scatter(Indexing::flat(shape::len(op.shape()), places, Bounds::Skip), Some(kind));
    let [source, start] = [1, 2].map(|at| op.operands[at].cast(op.dtype()));
    start.broadcast_to(op.shape()).apply(scatter, &[source, chosen]).into_result()
}

/// For each window, the flat cell that the first region chooses, or -1 if it holds only padding.
fn selected(op: &mut Lowering, slides: &[Slide], x: &Tensor) -> OpResult<Tensor> {
    let (windows, mut answer) = (Windows::new(slides, x.clone())?, Vec::new());
    Tensor::try_from_fn(DType::Int64, &op.shapes[1], |at| {
        let mut cells = windows.cells(at).flatten();
        let Some(mut chosen) = cells.next() else { return Ok(Scalar::Int(-1)) };
        for rival in cells {
            op.bodies.call(0, &[x.get(chosen), x.get(rival)], &mut answer)?;
            chosen = if answer.first().is_some_and(|stays| stays.as_bool()) { chosen } else { rival };
        }
        Ok(Scalar::Int(chosen as i128))
    })
}
