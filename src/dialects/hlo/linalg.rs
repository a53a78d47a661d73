//! The Cholesky factor and triangular systems.

use super::regions::elements_of;
use super::same_size;
use crate::table::{Types, flag, lowered};
use stepfold_ops::primitive::{Backward, Contract, Derivative, Primitive, Reach, Term};
use stepfold_ops::{Algorithm, Attr, AttrDef, AttrKind, Attrs, Call, Class, Kernel, OpDef, OpResult, Signature, math};
use stepfold_tensor::{DTypes, Scalar, Tensor};

const TRANSPOSE: AttrKind =
    AttrKind::Case("transpose", &["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"], Some("NO_TRANSPOSE"));

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    lowered("stablehlo.cholesky", 1, Class::Reduction, "The triangular matrix whose product with its own adjoint is the operand.", (cholesky_types, |op| factor_of(op.operands[0], op.signature.attrs.flag("lower")).into_result())).attrs(&[flag("lower")]),
    lowered("stablehlo.triangular_solve", 2, Class::Reduction, "Solves a x = b, or x a = b, for a triangular matrix a.", (solve_types, |op| solution(op.operands[0], op.operands[1], op.signature.attrs.clone()).into_result()))
        .attrs(&[flag("left_side"), flag("lower"), flag("unit_diagonal"), AttrDef::bare("transpose_a", TRANSPOSE)]),
];

/// The first operand must be a batch of square matrices. Returns its rank.
pub(crate) fn require_square(site: &Signature) -> OpResult<usize> {
    site.require_dtype(0, DTypes::INEXACT)?;
    let &[.., rows, columns] = site.known_dims(0) else { return Err(site.fault("needs a matrix")) };
    same_size(site, rows, columns, "the rows and the columns").map(|_| site.known_dims(0).len())
}

fn cholesky_types(site: &Signature) -> Types {
    require_square(site).map(|_| vec![site.ty(0).clone()])
}

/// A matrix that is not positive definite gives NaN throughout its triangle.
fn cholesky(run: &Call) -> OpResult<Vec<Tensor>> {
    let (x, is_lower) = (&run.inputs[0], run.attrs.flag("lower"));
    let size = x.shape()[x.rank() - 1];
    run.op.afford([x.len(), size])?;
    let place = |row: usize, column: usize| if is_lower { row * size + column } else { column * size + row };
    let mut elements = elements_of(x)?;
    for matrix in elements.chunks_mut((size * size).max(1)) {
        let triangle = (0..size).flat_map(|row| (0..=row).map(move |column| (row, column)));
        for (row, column) in triangle.clone() {
            let terms = (0..column).map(|k| math::mul(matrix[place(row, k)], math::conj(matrix[place(column, k)])));
            let rest = terms.fold(matrix[place(row, column)], math::sub);
            let root = || Scalar::Float(if rest.as_f64() > 0.0 { libm::sqrt(rest.as_f64()) } else { f64::NAN });
            matrix[place(column, row)] = Scalar::Int(0);
            matrix[place(row, column)] =
                if row == column { root() } else { math::div(rest, matrix[place(column, column)]) };
        }
        if matrix.iter().any(|x| x.is_nan()) {
            triangle.for_each(|(row, column)| matrix[place(row, column)] = Scalar::Float(f64::NAN));
        }
    }
    Ok(vec![Tensor::from_scalars(x.dtype(), x.shape(), &elements)?])
}

fn solve_types(site: &Signature) -> Types {
    let (rank, a, b) = (require_square(site)?, site.known_dims(0), site.known_dims(1));
    site.require_dtype(1, DTypes::of(&[site.dtype(0)]))?;
    site.require(b.len() == rank, || "needs operands of one rank".to_owned())?;
    let shared = if site.attrs.flag("left_side") { rank - 2 } else { rank - 1 };
    for axis in (0..rank - 2).chain([shared]) {
        same_size(site, a[axis], b[axis], &format!("axis {axis} of its operands"))?;
    }
    Ok(vec![site.ty(1).clone()])
}

fn solve(run: &Call) -> OpResult<Vec<Tensor>> {
    let (a, b, attrs) = (&run.inputs[0], &run.inputs[1], run.attrs);
    let [size, rows, columns] = [a.shape()[a.rank() - 1], b.shape()[b.rank() - 2], b.shape()[b.rank() - 1]];
    run.op.afford([b.len(), size])?;
    // x a = b is the transpose of a system with the matrix on the left.
    let (is_left, transpose) = (attrs.flag("left_side"), attrs.text("transpose_a"));
    let is_flipped = (transpose != "NO_TRANSPOSE") == is_left;
    let mut order: Vec<usize> = (0..size).collect();
    if attrs.flag("lower") == is_flipped {
        order.reverse();
    }
    let mut elements = elements_of(b)?;
    for (batch, x) in elements.chunks_mut((rows * columns).max(1)).enumerate() {
        let coefficient = |row: usize, column: usize| {
            let stored =
                a.get(batch * size * size + if is_flipped { column * size + row } else { row * size + column });
            if transpose == "ADJOINT" { math::conj(stored) } else { stored }
        };
        for system in 0..x.len() / size {
            let place = |unknown: usize| if is_left { unknown * columns + system } else { system * columns + unknown };
            for (solved, &row) in order.iter().enumerate() {
                let terms = order[..solved].iter().map(|&known| math::mul(coefficient(row, known), x[place(known)]));
                let rest = terms.fold(x[place(row)], math::sub);
                x[place(row)] = if attrs.flag("unit_diagonal") { rest } else { math::div(rest, coefficient(row, row)) };
            }
        }
    }
    Ok(vec![Tensor::from_scalars(b.dtype(), b.shape(), &elements)?])
}

/// One of this file's algorithms, whose result has the type of its last operand.
fn on_matrices<'b>(name: &str, attrs: Attrs, kernel: Kernel, rule: Derivative, operands: &[Term<'b>]) -> Term<'b> {
    let last = operands[operands.len() - 1];
    let Some(op) = OPS.iter().find(|op| op.short_name() == name) else { return last.refuse("There is no such op.") };
    let algorithm = Algorithm::of(op, attrs, vec![(last.dtype(), last.shape())], kernel).derivative(rule);
    algorithm.reaching(vec![Reach::Batched(last.shape().len().saturating_sub(2))]).emit_one(0, operands)
}

pub(super) fn factor_of(x: Term, is_lower: bool) -> Term {
    on_matrices("cholesky", Attrs::new().with("lower", Attr::Bool(is_lower)), cholesky, cholesky_gradient, &[x])
}

pub(super) fn solution<'b>(a: Term<'b>, b: Term<'b>, attrs: Attrs) -> Term<'b> {
    on_matrices("triangular_solve", attrs, solve, solve_gradient, &[a, b])
}

fn swapped(x: Term) -> Term {
    let batch = x.shape().len().saturating_sub(2);
    x.transpose(&(0..batch).chain([batch + 1, batch]).collect::<Vec<_>>())
}

pub(super) fn adjoint(x: Term) -> Term {
    swapped(x).conj()
}

pub(super) fn times<'b>(a: Term<'b>, b: Term<'b>) -> Term<'b> {
    a.apply(Primitive::Contract(Contract::matmul(a.shape().len(), b.shape().len())), &[b])
}

/// One triangle of each matrix, with its diagonal multiplied by `diagonal`.
pub(super) fn triangle(x: Term, is_lower: bool, diagonal: f64) -> Term {
    let size = x.shape().last().copied().unwrap_or(0);
    let weight = |at: usize| match (at / size).cmp(&(at % size)) {
        std::cmp::Ordering::Equal => Scalar::Float(diagonal),
        side => Scalar::Bool(side.is_gt() == is_lower),
    };
    let weights = Tensor::from_fn(x.dtype(), &[size, size], weight);
    x * x.with_builder(|builder| Ok(builder.constant(weights?)))
}

/// The operand is taken to be symmetric, so its two triangles share the gradient, as in TensorFlow and PyTorch.
fn cholesky_gradient<'b>(g: &Backward<'b>) -> Term<'b> {
    let as_lower = |x: Term<'b>| if g.attrs.flag("lower") { x } else { adjoint(x) };
    let factor = as_lower(g.result);
    let solved = |b: Term<'b>, is_left: bool, transpose: &str| {
        let flags = [("left_side", is_left), ("lower", true), ("unit_diagonal", false)];
        let attrs = Attrs::from_iter(flags.map(|(name, flag)| (name, Attr::Bool(flag))));
        solution(factor, b, attrs.with("transpose_a", Attr::Str(transpose.into())))
    };
    let middle = triangle(times(adjoint(factor), as_lower(g.dy)), true, 0.5);
    let gradient = solved(solved(middle, true, "ADJOINT"), false, "NO_TRANSPOSE");
    (gradient + adjoint(gradient)) / 2.0
}

fn solve_gradient<'b>(g: &Backward<'b>) -> Term<'b> {
    let transpose = g.attrs.text("transpose_a");
    let undone = Attr::Str(if transpose == "NO_TRANSPOSE" { "ADJOINT" } else { "NO_TRANSPOSE" }.into());
    let a = if transpose == "TRANSPOSE" { g.x().conj() } else { g.x() };
    let of_b = solution(a, g.dy, g.attrs.clone().with("transpose_a", undone));
    if g.wrt == 1 {
        return of_b;
    }
    let as_used =
        -if g.attrs.flag("left_side") { times(of_b, adjoint(g.result)) } else { times(adjoint(g.result), of_b) };
    let as_stored = match transpose {
        "TRANSPOSE" => swapped(as_used),
        "ADJOINT" => adjoint(as_used),
        _ => as_used,
    };
    triangle(as_stored, g.attrs.flag("lower"), if g.attrs.flag("unit_diagonal") { 0.0 } else { 1.0 })
}
