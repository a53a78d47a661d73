//! Functions that move elements, and those that tell a shape.

use super::{ABSENT, Function, function, shared};
use crate::expression::arguments::{Call, Form};
use crate::expression::builder::{Builder, Built};
use crate::expression::indexing::Index;
use crate::expression::term::Term;
use stepfold_base::limits::MAX_RANK;
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, DTypes};

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    function((".reshape", "... x shape"), (".reshape .view", "... x shape"), "Reshape", with_list),
    shared(("reshape", "x shape|newshape"), "Reshape", with_list),
    shared(("broadcast_to", "x shape"), "BroadcastTo", with_list),
    function(("tile", "x reps"), ("tile", "x reps|dims"), "Tile", tile),
    function(("pad", "x pad_width"), ABSENT, "Pad", with_list),
    function(("flatten ravel", "x"), ("ravel", "x"), "", flatten),
    function(ABSENT, ("flatten", "x start_dim"), "", flatten),
    function((".transpose", "... x axes"), (".permute", "... x dims"), "", transpose),
    function(("transpose permute_dims", "x axes"), ("permute", "x dims"), "", transpose),
    function(("swapaxes", "x axis1 axis2"), ("transpose swapaxes", "x axis1|dim0 axis2|dim1"), "", swap_axes),
    function(("expand_dims", "x axis"), ("unsqueeze", "x dim"), "", expand_dims),
    shared(("squeeze", "x axis"), "", squeeze),
    function(ABSENT, (".flip", "... x dims"), "", flip),
    shared(("flip", "x axis"), "", flip),
    function(("concatenate concat", "arrays axis"), ("cat concat concatenate", "arrays|tensors dim"), "ConcatV2", join),
    shared(("stack", "arrays|tensors axis"), "Pack", join),
    function(("take", "x indices axis"), ("take", "x indices|index"), "", take),
    shared(("diag", "x"), "", diagonal),
    function(("copy", "x"), ("clone .contiguous .detach", "x"), "", |builder, call| builder.array(call.need("x")?)),
    function(("shape", "x"), ABSENT, "Shape", describe),
    function(("size", "x"), ("numel", "x"), "Size", describe),
    function(("ndim", "x"), (".dim", "x"), "Rank", describe),
    function(ABSENT, (".size", "x dim"), "Shape", describe),
    shared(("len", "x"), "Shape", describe),
];

impl Builder<'_> {
    /// All the axes of a tensor, whether or not its rank is known.
    pub(crate) fn all_axes(&mut self, x: &Term, is_reversed: bool) -> Built<Term> {
        if let Some(rank) = self.rank(x) {
            let axes = 0..rank as i64;
            return Ok(if is_reversed { Term::ints(axes.rev()) } else { Term::ints(axes) });
        }
        let rank = self.apply("Rank", &[x])?;
        let axes = self.apply("Range", &[&Term::int(0), &rank, &Term::int(1)])?;
        if is_reversed { self.apply("ReverseV2", &[&axes, &Term::ints([0])]) } else { Ok(axes) }
    }

    pub fn flattened(&mut self, x: &Term) -> Built<Term> {
        if self.rank(x) == Some(1) { Ok(x.clone()) } else { self.apply("Reshape", &[x, &Term::ints([-1])]) }
    }

    /// An op that works along the last axis, along another.
    pub fn along(&mut self, axis: &Term, op: &str, x: &Term) -> Built<Term> {
        let axis = axis.as_int().ok_or_else(|| self.fault("The axis must be a whole number."))?;
        let is_last = self.rank(x).is_some_and(|rank| axis == rank as i64 - 1);
        if axis == -1 || is_last {
            return self.apply(op, &[x]);
        }
        let order = self.swapped(x, axis, -1)?;
        let moved = self.apply("Transpose", &[x, &order])?;
        let result = self.apply(op, &[&moved])?;
        self.apply("Transpose", &[&result, &order])
    }

    /// The order of the axes with two of them swapped.
    fn swapped(&self, x: &Term, first: i64, second: i64) -> Built<Term> {
        let least_rank = |axis: i64| if axis < 0 { axis.saturating_neg() } else { axis.saturating_add(1).max(2) };
        // Until the input is known, the least rank that has the axes will do. Transpose refuses any other.
        let least_rank = least_rank(first).max(least_rank(second)).min(MAX_RANK as i64);
        let rank = self.rank(x).map_or(least_rank, |rank| rank as i64);
        if let Some(axis) = [first, second].into_iter().find(|axis| !(-rank..rank).contains(axis)) {
            return Err(self.fault(format!("There is no axis {axis}: the tensor has rank {rank}.")));
        }
        let mut order: Vec<i64> = (0..rank).collect();
        order.swap(first.rem_euclid(rank) as usize, second.rem_euclid(rank) as usize);
        Ok(Term::ints(order))
    }

    /// Sizes or axes as a vector, from a list or from one number.
    pub fn int_vector(&mut self, term: &Term) -> Built<Term> {
        let is_one = self.rank(term) == Some(0);
        self.positions(&if is_one { Term::List([term.clone()].into()) } else { term.clone() })
    }
}

fn with_list(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let list = builder.int_vector(call.need(call.parameters.names[1][0])?)?;
    if builder.value(&list).is_some_and(|sizes| [0, -1].iter().all(|size| sizes.ints().contains(size))) {
        return Err(call.fault("cannot tell what -1 stands for beside a size of 0. Write the size out."));
    }
    builder.apply(call.op, &[&x, &list])
}

/// Missing counts, and missing axes, are leading ones.
fn tile(builder: &mut Builder, call: &Call) -> Built<Term> {
    let mut x = builder.array(call.need("x")?)?;
    let mut counts = call.need("reps")?.listed();
    if let (Some(given), Some(rank)) = (counts.items(), builder.rank(&x)) {
        for _ in rank..given.len().min(MAX_RANK) {
            x = builder.apply("ExpandDims", &[&x, &Term::int(0)])?;
        }
        let ones = (given.len()..rank).map(|_| Term::int(1));
        counts = Term::List(ones.chain(given.iter().cloned()).collect());
    }
    let counts = builder.int_vector(&counts)?;
    builder.apply(call.op, &[&x, &counts])
}

fn flatten(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    if call.get("start_dim").is_none() {
        return builder.flattened(&x);
    }
    let start = call.int("start_dim")?;
    if builder.rank(&x).is_some_and(|rank| !(-(rank as i64)..rank as i64).contains(&start)) {
        return Err(call.fault(format!("cannot start at dim {start}, which the tensor does not have.")));
    }
    let shape = builder.apply("Shape", &[&x])?;
    let kept = builder.index(shape.clone(), vec![Index::Range(vec![None, Some(Term::int(start))])])?;
    let merged = builder.index(shape, vec![Index::Range(vec![Some(Term::int(start)), None])])?;
    let merged =
        builder.apply_with("Prod", &[&merged, &Term::int(0)], Attrs::new().with("keep_dims", Attr::Bool(true)))?;
    let sizes = builder.apply("ConcatV2", &[&kept, &merged, &Term::int(0)])?;
    builder.apply("Reshape", &[&x, &sizes])
}

fn transpose(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let Some(order) = call.get("axes") else {
        let order = builder.all_axes(&x, true)?;
        return builder.apply("Transpose", &[&x, &order]);
    };
    let mut order = order.listed();
    if let Some(axes) = order.items().and_then(|axes| axes.iter().map(Term::as_int).collect::<Option<Vec<_>>>()) {
        let rank = axes.len() as i64;
        let axes: Vec<i64> =
            axes.into_iter().map(|axis| if (-rank..0).contains(&axis) { axis + rank } else { axis }).collect();
        let swaps_a_matrix = axes == [1, 0] && builder.rank(&x).is_none_or(|rank| rank == 2);
        if call.form == Form::Method && rank == 2 && !swaps_a_matrix && !builder.spelling.is_settled {
            return Err(call.fault(
                "takes the new order of all axes in NumPy, and two axes to swap in PyTorch. \
                 Write x.swapaxes(…) or x.mT to swap, or np.transpose(x, […]) for an order.",
            ));
        }
        order = Term::ints(axes);
    }
    let order = builder.int_vector(&order)?;
    builder.apply("Transpose", &[&x, &order])
}

fn swap_axes(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let order = builder.swapped(&x, call.int("axis1")?, call.int("axis2")?)?;
    builder.apply("Transpose", &[&x, &order])
}

fn expand_dims(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    builder.apply("ExpandDims", &[&x, &Term::int(call.int("axis")?)])
}

fn squeeze(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let Some(axes) = call.get("axis").map(Term::listed) else { return builder.apply("Squeeze", &[&x]) };
    let axes = axes.items().and_then(|axes| axes.iter().map(Term::as_int).collect::<Option<Vec<_>>>());
    let mut axes = axes.ok_or_else(|| call.fault("needs its axes written out as whole numbers."))?;
    if let Some(dims) = builder.dims(&x) {
        let rank = dims.len() as i64;
        axes.iter_mut().filter(|axis| (-rank..0).contains(*axis)).for_each(|axis| *axis += rank);
        if axes.iter().enumerate().any(|(at, axis)| axes[..at.min(MAX_RANK)].contains(axis)) {
            return Err(call.fault("is given an axis twice. List each axis once."));
        }
        // PyTorch leaves a longer axis as it is.
        let is_longer =
            |axis: i64| usize::try_from(axis).ok().and_then(|axis| *dims.get(axis)?).is_some_and(|n| n != 1);
        axes.retain(|&axis| !(builder.is_pytorch() && is_longer(axis)));
    }
    if axes.is_empty() { Ok(x) } else { builder.emit("Squeeze", &[x], Attrs::new().with("axis", Attr::ints(axes))) }
}

fn flip(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let axes = match call.get("axis") {
        Some(axes) => builder.int_vector(axes)?,
        None => builder.all_axes(&x, false)?,
    };
    builder.apply("ReverseV2", &[&x, &axes])
}

fn join(builder: &mut Builder, call: &Call) -> Built<Term> {
    let listed = call.need("arrays")?.items().filter(|parts| !parts.is_empty());
    let listed = listed.ok_or_else(|| call.fault("takes a list of one or more tensors, as in [x, y]."))?;
    if call.written("axis").is_some_and(Term::is_none) {
        return Err(call.fault("needs a number as its axis here. To join all elements, ravel each tensor first."));
    }
    let axis = if call.get("axis").is_some() { call.int("axis")? } else { 0 };
    // Every part counts in full, even a plain number or a tensor without axes.
    let whole = Term::List(listed.into());
    let mut dtype = builder.array_dtype(&whole, DTypes::ALL)?;
    if listed.iter().any(|part| part.items().is_some() && part.leaves().next().is_none()) {
        let library = builder.spelling.library;
        dtype = library.promote(dtype, library.float());
    }
    let mut parts = builder.cast_all(&listed.iter().collect::<Vec<_>>(), dtype)?;
    if call.op == "Pack" {
        return builder.emit(call.op, &parts, Attrs::new().with("axis", Attr::Int(axis)));
    }
    if parts.iter().any(|part| builder.rank(part) == Some(0)) {
        return Err(call.fault("cannot join single numbers. Write stack([…])."));
    }
    parts.push(builder.positions(&Term::int(axis))?);
    builder.emit(call.op, &parts, Attrs::new())
}

fn take(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let positions = builder.positions(call.need("indices")?)?;
    if builder.dtype(&positions) == DType::Bool {
        return Err(call.fault("takes positions, not a mask. Write x[mask]."));
    }
    if call.get("axis").is_some() {
        return builder.gather(&x, &positions, &Term::int(call.int("axis")?));
    }
    let x = builder.flattened(&x)?;
    builder.gather(&x, &positions, &Term::int(0))
}

/// A matrix from a vector, or a matrix's diagonal.
fn diagonal(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    match builder.rank(&x) {
        Some(1) => builder.emit("Diag", &[x], Attrs::new()),
        Some(2) => builder.emit("DiagPart", &[x], Attrs::new()),
        _ => {
            Err(call.fault("needs a vector or a square matrix here. Give the input, or write Diag(x) or DiagPart(x)."))
        }
    }
}

/// Python's numbers, which take the dtype of what they meet.
fn describe(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = call.need("x")?;
    if let (Some(items), "len") = (x.items(), call.name) {
        return Ok(Term::int(items.len() as i64));
    }
    let x = builder.array(x)?;
    let description = builder.apply(call.op, &[&x])?;
    let description = builder.computed(description);
    match call.get("dim") {
        Some(_) => builder.index(description, vec![Index::One(Term::int(call.int("dim")?))]),
        None if call.name == "len" => builder.index(description, vec![Index::One(Term::int(0))]),
        None => Ok(description),
    }
}
