//! The gradient rules of the reductions, scans and segments. They are TensorFlow's, ties included.

use crate::fold::ReduceKind;
use crate::{Attr, Attrs, Grad, Gradient, Value};
use stepfold_base::limits::MAX_RANK;
use stepfold_tensor::DType::Int32;

pub const fn along_axes(kind: ReduceKind) -> Gradient {
    match kind {
        ReduceKind::Sum => Gradient::Rule(spread),
        ReduceKind::Mean => Gradient::Rule(|g| {
            let terms = size(g.x()).op("FloorDiv", &[size(g.result()).op("Maximum", &[g.x().int(1)])]);
            spread(g) / terms.cast(g.x().dtype())
        }),
        ReduceKind::Norm => Gradient::Rule(|g| g.x().op("DivNoNan", &[kept(g, g.result())]) * kept(g, g.dy())),
        ReduceKind::Prod => Gradient::Rule(product),
        ReduceKind::Min | ReduceKind::Max => Gradient::Rule(|g| {
            let winners = g.x().op("Equal", &[kept(g, g.result())]).cast(g.x().dtype());
            winners / keeping("Sum", winners, g.y()) * kept(g, g.dy())
        }),
        ReduceKind::All | ReduceKind::Any | ReduceKind::ArgMin | ReduceKind::ArgMax => Gradient::DISCRETE,
    }
}

fn size(x: Value) -> Value {
    x.shape().op("Prod", &[x.int(0)])
}

fn keeping<'t>(reduction: &str, x: Value<'t>, axes: Value<'t>) -> Value<'t> {
    x.with(reduction, &[axes], Attrs::new().with("keep_dims", Attr::Bool(true)))
}

/// A tensor like the result, with the reduced axes back in place at size 1.
fn kept<'t>(g: &Grad<'t>, reduced: Value<'t>) -> Value<'t> {
    if g.attrs.flag("keep_dims") {
        return reduced;
    }
    let (rank, axes) = (g.x().rank(), g.y().cast(Int32));
    let is_reduced = axes.then("OnesLike").op("UnsortedSegmentSum", &[axes.op("FloorMod", &[rank]), rank]);
    reduced.reshape(is_reduced.op("Greater", &[rank.int(0)]).op("SelectV2", &[rank.int(1), g.x().shape()]))
}

fn spread<'t>(g: &Grad<'t>) -> Value<'t> {
    kept(g, g.dy()).op("BroadcastTo", &[g.x().shape()])
}

fn scan<'t>(name: &str, x: Value<'t>, axis: Value<'t>, exclusive: bool, reverse: bool) -> Value<'t> {
    x.with(name, &[axis], Attrs::new().with("exclusive", Attr::Bool(exclusive)).with("reverse", Attr::Bool(reverse)))
}

/// Each element gets the product of the others. That is found without dividing, so that zeros do no harm.
fn product<'t>(g: &Grad<'t>) -> Value<'t> {
    let (mut x, axes) = (g.x(), g.y().reshape(g.x().ints(&[-1])));
    let Some(&[count]) = axes.ty().shape().as_deref().filter(|sizes| sizes[0] <= MAX_RANK) else {
        return x.tape.refuse("The gradient of Prod needs to know how many axes are reduced.");
    };
    let mut gradient = spread(g);
    for number in 0..count {
        let axis = axes.op("GatherV2", &[x.int(number as i64), x.int(0)]);
        gradient = gradient * (scan("Cumprod", x, axis, true, false) * scan("Cumprod", x, axis, true, true)).conj();
        x = keeping("Prod", x, axis);
    }
    gradient
}

fn summed_backwards<'t>(g: &Grad<'t>, x: Value<'t>) -> Value<'t> {
    scan("Cumsum", x, g.y(), g.attrs.flag("exclusive"), !g.attrs.flag("reverse"))
}

pub const CUMSUM: Gradient = Gradient::Rule(|g| summed_backwards(g, g.dy()));

/// A zero cannot be divided out of its products, so those in which it is the only zero are made again without it.
pub const CUMPROD: Gradient = Gradient::Rule(|g| {
    let (x, is_zero) = (g.x(), g.x().op("Equal", &[g.x().number(0.0)]));
    let has_one_zero = g.twin("Cumsum", &[is_zero.cast(Int32), g.y()]).op("Equal", &[x.int(1)]);
    let without_zeros = g.twin("Cumprod", &[is_zero.op("SelectV2", &[x.number(1.0), x]), g.y()]);
    let of_zeros = summed_backwards(g, (without_zeros * g.dy()).only_where(has_one_zero));
    is_zero.op("SelectV2", &[of_zeros, summed_backwards(g, g.result() * g.dy()).op("DivNoNan", &[x])])
});

pub const TOP_K: Gradient = Gradient::Rule(|g| {
    let x = g.x();
    let numbers = x.int(0).op("Range", &[size(x), x.int(1)]).reshape(x.shape());
    let rows = Attrs::new().with("batch_dims", Attr::Int(x.ty().rank().map_or(-1, |rank| rank as i64 - 1)));
    let chosen = numbers.with("GatherV2", &[g.outputs[1], x.int(-1)], rows);
    g.dy().op("UnsortedSegmentSum", &[chosen, size(x)]).reshape(x.shape())
});

pub const fn in_segments(kind: ReduceKind) -> Gradient {
    match kind {
        ReduceKind::Mean => Gradient::Rule(|g| of_own_segment(g, g.dy() / segment_sums(g, g.x().then("OnesLike")))),
        ReduceKind::Min | ReduceKind::Max => Gradient::Rule(|g| {
            let wins = g.x().op("Equal", &[of_own_segment(g, g.result())]);
            of_own_segment(g, g.dy() / segment_sums(g, wins.cast(g.x().dtype()))).only_where(wins)
        }),
        ReduceKind::Prod => Gradient::Rule(segment_product),
        _ => Gradient::Rule(|g| of_own_segment(g, g.dy())),
    }
}

fn is_sorted(g: &Grad) -> bool {
    g.inputs.len() == 2
}

fn segment_sums<'t>(g: &Grad<'t>, x: Value<'t>) -> Value<'t> {
    x.op(if is_sorted(g) { "SegmentSum" } else { "UnsortedSegmentSum" }, &g.inputs[1..])
}

/// For each row of the data, its segment's row of `per_segment`, or zeros if the row was dropped.
fn of_own_segment<'t>(g: &Grad<'t>, per_segment: Value<'t>) -> Value<'t> {
    let (ids, first) = (g.y(), g.y().int(0));
    if is_sorted(g) {
        return per_segment.op("GatherV2", &[ids, first]);
    }
    let row_axes = (g.x().rank() - ids.rank()).reshape(ids.ints(&[1])).op("Fill", &[ids.int(1)]);
    let is_kept = ids.op("GreaterEqual", &[ids.number(0.0)]).reshape(ids.shape().op("ConcatV2", &[row_axes, first]));
    per_segment.op("GatherV2", &[ids.op("Maximum", &[ids.number(0.0)]), first]).only_where(is_kept)
}

/// A lone zero gets the product of the rest of its segment. Two zeros leave every gradient at zero.
fn segment_product<'t>(g: &Grad<'t>) -> Value<'t> {
    let (x, one) = (g.x(), g.x().number(1.0));
    let is_zero = x.op("Equal", &[x.number(0.0)]);
    let zeros = segment_sums(g, is_zero.cast(Int32));
    let nonzero_product = is_zero.op("SelectV2", &[one, x]).op(g.op.short_name(), &g.inputs[1..]);
    let others = is_zero.op("SelectV2", &[of_own_segment(g, nonzero_product), of_own_segment(g, g.result()) / x]);
    of_own_segment(g, g.dy().only_where(zeros.op("LessEqual", &[x.int(1)]))) * others
}
