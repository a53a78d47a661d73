//! The LU factors of square matrices.

use super::linalg::{adjoint, require_square, solution, times, triangle};
use super::regions::elements_of;
use crate::table::{Types, lowered};
use stepfold_ops::primitive::{Backward, Bounds, Indexing, Primitive, Reach, ReduceKind, Term, functions};
use stepfold_ops::{Algorithm, Attr, Attrs, Call, Class, OpDef, OpResult, Signature, math, results};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, TensorType};

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    lowered("prim.lu", 1, Class::Reduction, "Both LU factors in one matrix, the pivots, a status, and where each row went.", (lu_types, |op| results(lu_of(op.operands[0])))),
];

pub(super) fn lu_types(site: &Signature) -> Types {
    let (rank, dims) = (require_square(site)?, site.known_dims(0));
    let integers = |rank: usize| TensorType::ranked(DType::Int32, dims[..rank].to_vec());
    Ok(vec![site.ty(0).clone(), integers(rank - 1), integers(rank - 2), integers(rank - 1)])
}

pub(super) fn lu_of(x: Term) -> Vec<Term> {
    let sizes = x.shape();
    let batch = sizes.len().saturating_sub(2);
    let integers = |rank: usize| (DType::Int32, sizes.iter().copied().take(rank).collect());
    let outputs = vec![(x.dtype(), sizes.clone()), integers(batch + 1), integers(batch), integers(batch + 1)];
    Algorithm::of(&OPS[0], Attrs::new(), outputs, lu)
        .derivative(gradient)
        .reaching(vec![Reach::Batched(batch)])
        .emit(&[x])
}

/// The product of U's diagonal, with a change of sign for each swap of rows. This form has a gradient.
pub(crate) fn determinant_by_factors(x: Term) -> Term {
    let (factors, sizes) = (lu_of(x), x.shape());
    let rows = sizes.len() - 2;
    let mut diagonal = Layout::contiguous(&sizes).select(&Vec::from_iter(0..=rows));
    diagonal.strides[rows] += 1;
    let unswapped = x.constant(Tensor::int_vector(DType::Int32, &Vec::from_iter(1..=sizes[rows] as i64)));
    let diagonal = factors[0].view(diagonal);
    factors[1].map(&functions::EQUAL, &[unswapped]).select(diagonal, -diagonal).reduce(ReduceKind::Prod, &[rows], false)
}

/// With P A = L U, it is Pᵀ L⁻ᴴ (the part of Lᴴ dL below the diagonal + the rest of dU Uᴴ) U⁻ᴴ.
fn gradient<'b>(g: &Backward<'b>) -> Term<'b> {
    let below = |x: Term<'b>| triangle(x, true, 0.0);
    let above = |x: Term<'b>| triangle(x, false, 1.0);
    // L's diagonal of ones is not stored.
    let of_lower = below(g.dy) + times(adjoint(below(g.result)), below(g.dy));
    let middle = below(of_lower) + above(times(above(g.dy), adjoint(above(g.result))));
    let solved = |b: Term<'b>, by_lower: bool| {
        let flags = Attrs::from_iter(["left_side", "lower", "unit_diagonal"].map(|name| (name, Attr::Bool(by_lower))));
        solution(g.result, b, flags.with("transpose_a", Attr::Str("ADJOINT".into())))
    };
    let sizes = g.x().shape();
    let rows = sizes.len() - 2;
    let places = lu_of(g.x())[3].reshape(&[&sizes[..=rows], &[1]].concat()).broadcast_to(&sizes);
    let unswap = Primitive::gather(Indexing::along_axis(&sizes, rows, &sizes, Bounds::Refuse));
    solved(solved(middle, true), false).apply(unswap, &[places])
}

/// Gaussian elimination with row swaps. Pivots and the first zero pivot are counted from 1.
fn lu(run: &Call) -> OpResult<Vec<Tensor>> {
    let (x, size) = (&run.inputs[0], run.shape()[run.shape().len() - 1]);
    run.op.afford([x.len(), size])?;
    let (mut elements, mut pivots, mut statuses) = (elements_of(x)?, Vec::new(), Vec::new());
    let mut places = Vec::new();
    for a in elements.chunks_mut((size * size).max(1)) {
        let mut status = None;
        let mut rows: Vec<usize> = (0..size).collect();
        for k in 0..size {
            let magnitude = |row: usize| a[row * size + k].as_complex().l1_norm();
            let pivot = (k..size).fold(k, |best, row| if magnitude(row) > magnitude(best) { row } else { best });
            (0..size).for_each(|column| a.swap(k * size + column, pivot * size + column));
            rows.swap(k, pivot);
            pivots.push(Scalar::Int(pivot as i128 + 1));
            if !a[k * size + k].as_bool() {
                status.get_or_insert(k + 1);
                continue;
            }
            for row in k + 1..size {
                let factor = math::div(a[row * size + k], a[k * size + k]);
                a[row * size + k] = factor;
                (k + 1..size).for_each(|at| {
                    a[row * size + at] = math::sub(a[row * size + at], math::mul(factor, a[k * size + at]))
                });
            }
        }
        let mut inverse: Vec<usize> = (0..size).collect();
        inverse.sort_by_key(|&place| rows[place]);
        places.extend(inverse.into_iter().map(|place| Scalar::Int(place as i128)));
        statuses.push(Scalar::Int(status.unwrap_or(0) as i128));
    }
    let each = [elements, pivots, statuses, places].into_iter().zip(run.outputs);
    each.map(|(values, (dtype, sizes))| {
        Tensor::from_fn(*dtype, sizes, |at| values.get(at).copied().unwrap_or(Scalar::Int(0)))
    })
    .collect::<Result<_, _>>()
    .map_err(Into::into)
}
