//! The regions that a primitive does the work of, told by what they compute, and the results of any other.

use stepfold_base::limits::MAX_NODES;
use stepfold_ops::fold::Reducer;
use stepfold_ops::primitive::{Function, ReduceKind, ResultType, Term, functions, reserved};
use stepfold_ops::{Conventions, Lowering, OpResult, Tie};
use stepfold_tensor::{DType, Scalar, Tensor};

/// How a region combines its two parameters, if a primitive can do that on the op's first result.
pub fn combiner(op: &Lowering, region: usize) -> Option<ReduceKind> {
    let formula = op.bodies.formula(region)?;
    let name = formula.strip_suffix("(#0, #1)").or_else(|| formula.strip_suffix("(#1, #0)"))?;
    match (name, op.dtype()) {
        ("add" | "maximum" | "or", DType::Bool) => Some(ReduceKind::Any),
        ("multiply" | "minimum" | "and", DType::Bool) => Some(ReduceKind::All),
        ("add", _) => Some(ReduceKind::Sum),
        ("multiply", _) => Some(ReduceKind::Prod),
        ("maximum", dtype) if !dtype.is_complex() => Some(ReduceKind::Max),
        ("minimum", dtype) if !dtype.is_complex() => Some(ReduceKind::Min),
        _ => None,
    }
}

/// Whether an operand is known to be the value that changes nothing under `kind`.
pub fn is_identity(op: &Lowering, operand: usize, kind: ReduceKind) -> bool {
    let start = op.signature.value(operand).map(|start| start.get(0).to(op.dtype()));
    let identity = Reducer::accumulating_in(op.dtype(), kind, op.dtype(), Conventions::default());
    start.zip(identity.ok()).is_some_and(|(start, identity)| start == identity.start)
}

/// `combined`, joined by the starting value in `operand` unless that changes nothing.
pub fn with_start<'b>(op: &Lowering<'_, 'b>, operand: usize, kind: ReduceKind, combined: Term<'b>) -> Term<'b> {
    let function: &Function = match kind {
        _ if is_identity(op, operand, kind) => return combined,
        ReduceKind::Prod => &functions::MUL,
        ReduceKind::Max => &functions::MAXIMUM,
        ReduceKind::Min => &functions::MINIMUM,
        ReduceKind::Any => &functions::OR,
        ReduceKind::All => &functions::AND,
        _ => &functions::ADD,
    };
    op.operands[operand].cast(op.dtype()).map(function, &[combined])
}

/// Whether an operand is known to hold such an element.
pub fn holds(op: &Lowering, operand: usize, is_such: fn(Scalar) -> bool) -> bool {
    op.signature.value(operand).is_some_and(|x| x.dtype().is_float() && x.iter().any(is_such))
}

/// The elements that the total order puts elsewhere than a plain sort does.
pub fn is_negative_zero_or_nan(x: Scalar) -> bool {
    x.is_nan() || x.identical(Scalar::Float(-0.0))
}

/// Whether the position of the first operand's best element is the first one's, as a plain comparison finds it.
pub fn ranks_plainly(op: &Lowering) -> bool {
    op.conventions.tie == Tie::First && !op.signature.dtype(0).is_complex() && !holds(op, 0, Scalar::is_nan)
}

/// The kind, if the region is the one with which JAX finds a best value and its index.
pub fn index_search(op: &Lowering) -> Option<ReduceKind> {
    let formula = op.bodies.formula(0)?;
    let search = |order: &str| {
        let stays = format!("or({order}(#0, #2), NE(#0, #0))");
        format!("select({stays}, #0, #2), select(or({stays}, and(EQ(#0, #2), LT(#1, #3))), #1, #3)")
    };
    [("GT", ReduceKind::ArgMax), ("LT", ReduceKind::ArgMin)]
        .into_iter()
        .find(|case| search(case.0) == formula)
        .map(|case| case.1)
}

/// Whether the order is descending, if the region orders the first operand as the sort primitive does.
pub fn sort_direction(op: &Lowering) -> Option<bool> {
    let formula = op.bodies.formula(0).filter(|_| !op.signature.dtype(0).is_complex())?;
    // JAX makes the two zeros one, and all NaNs one, before it compares.
    let canonical = |x: &str| format!("select(NE({x}, {x}), NaN, select(EQ({x}, 0), 0, {x}))");
    let matches = |order: &str| {
        formula == format!("total_{order}({}, {})", canonical("#0"), canonical("#1"))
            || (formula == format!("{order}(#0, #1)") && !holds(op, 0, Scalar::is_nan))
            || (formula == format!("total_{order}(#0, #1)") && !holds(op, 0, is_negative_zero_or_nan))
    };
    [("LT", false), ("GT", true)].into_iter().find(|case| matches(case.0)).map(|case| case.1)
}

/// What a fold by the op's region starts from: its starting values, in the results' types.
pub fn starts<'b>(op: &Lowering<'_, 'b>, rounds: usize) -> OpResult<Vec<Term<'b>>> {
    op.signature
        .require(rounds <= MAX_NODES / 4, || format!("applies its region {rounds} times, too many for a gradient"))?;
    let given = op.operands[op.outputs.len()..].iter().zip(op.outputs);
    Ok(given.map(|(start, (dtype, sizes))| start.cast(*dtype).broadcast_to(sizes)).collect())
}

/// The results, from `cell`, which leaves the elements that they have at one position in its second argument.
pub fn by_cells(
    outputs: &[ResultType],
    mut cell: impl FnMut(usize, &mut Vec<Scalar>) -> OpResult<()>,
) -> OpResult<Vec<Tensor>> {
    let (mut elements, rest) = (Vec::new(), outputs.len() - 1);
    let mut others = reserved(outputs[0].1.iter().product::<usize>().saturating_mul(rest))?;
    let first = Tensor::try_from_fn(outputs[0].0, &outputs[0].1, |at| {
        cell(at, &mut elements)?;
        elements.resize(outputs.len(), Scalar::Int(0));
        others.extend_from_slice(&elements[1..]);
        OpResult::Ok(elements[0])
    });
    let other = |(which, (dtype, sizes)): (usize, &ResultType)| {
        Ok(Tensor::from_fn(*dtype, sizes, |at| others[at * rest + which])?)
    };
    std::iter::once(Ok(first?)).chain(outputs[1..].iter().enumerate().map(other)).collect()
}

/// The elements, in a vector that a kernel can change.
pub fn elements_of(x: &Tensor) -> OpResult<Vec<Scalar>> {
    let mut elements = reserved(x.len())?;
    elements.extend(x.iter());
    Ok(elements)
}
