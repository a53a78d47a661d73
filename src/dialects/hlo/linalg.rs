//! Matrix products, the Cholesky factor and triangular systems.

use super::super::site::{Run, Site};
use super::super::{AttrSpec, Checked, DialectOp, Kind, Meaning};
use super::layout::transposed;
use super::reduce::elements_of;
use super::{Types, Values, flag, ints, kernel, other_axes, picked, same_size};
use stepfold_ops::{Attr, Attrs, Class, Operand, math};
use stepfold_tensor::{DTypes, Dim, Scalar, Tensor, TensorType, shape};

pub(super) const BATCHING: [&str; 2] = ["lhs_batching_dimensions", "rhs_batching_dimensions"];
pub(super) const CONTRACTING: [&str; 2] = ["lhs_contracting_dimensions", "rhs_contracting_dimensions"];
const TRANSPOSE: Kind = Kind::Choice("transpose", &["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"], Some("NO_TRANSPOSE"));

#[rustfmt::skip]
pub(in super::super) static OPS: &[DialectOp] = &[
    kernel("stablehlo.dot_general", 2, Class::PointwiseReduction, "Multiplies, and adds up along the contracting axes, for each batch.", (dot_types, dot_general))
        .attrs(&[ints(BATCHING[0]), ints(BATCHING[1]), ints(CONTRACTING[0]), ints(CONTRACTING[1])]),
    DialectOp::new("stablehlo.dot", 2, "The product of two vectors or matrices.", Meaning::Recipe(dot)).class(Class::PointwiseReduction),
    DialectOp::new("stablehlo.einsum", 2, "Multiplies and adds up as an equation of axis letters says.", Meaning::Recipe(einsum))
        .class(Class::PointwiseReduction).attrs(&[AttrSpec::new("einsum_config", Kind::Any)]),
    kernel("stablehlo.cholesky", 1, Class::Reduction, "The triangular matrix whose product with its own adjoint is the operand.", (cholesky_types, cholesky)).attrs(&[flag("lower")]),
    kernel("stablehlo.triangular_solve", 2, Class::Reduction, "Solves a x = b, or x a = b, for a triangular matrix a.", (solve_types, solve))
        .attrs(&[flag("left_side"), flag("lower"), flag("unit_diagonal"), AttrSpec::new("transpose_a", TRANSPOSE)]),
];

/// The batching, the free and the contracting axes of one operand.
pub(super) fn dot_axes(site: &Site, side: usize) -> Checked<[Vec<usize>; 3]> {
    let rank = site.dims(side).len();
    let (batching, contracting) = (site.axes(BATCHING[side], rank)?, site.axes(CONTRACTING[side], rank)?);
    site.require(batching.iter().all(|axis| !contracting.contains(axis)), || {
        "both batches and contracts an axis".to_owned()
    })?;
    Ok([batching.clone(), other_axes(rank, &[&batching, &contracting]), contracting])
}

fn dot_types(site: &Site) -> Types {
    let dims = product_dims(site, [&dot_axes(site, 0)?, &dot_axes(site, 1)?])?;
    Ok(vec![TensorType::ranked(site.stated_dtype(0, site.dtype(0)), dims)])
}

/// The sizes of the batching axes and then of the free ones, given the [`dot_axes`] of both operands.
pub(super) fn product_dims(site: &Site, axes: [&[Vec<usize>; 3]; 2]) -> Checked<Vec<Dim>> {
    let [left, right] = [0, 1].map(|side| axes[side].each_ref().map(|axes| picked(site.dims(side), axes)));
    let matched = |part: usize, what: &str| {
        site.require(left[part].len() == right[part].len(), || {
            format!("needs as many {what} on the left as on the right")
        })?;
        left[part]
            .iter()
            .zip(&right[part])
            .map(|(&a, &b)| same_size(site, a, b, &format!("its {what}")))
            .collect::<Checked<Vec<_>>>()
    };
    matched(2, "contracting axes")?;
    Ok([matched(0, "batching axes")?, left[1].clone(), right[1].clone()].concat())
}

fn dot_general(run: &mut Run) -> Values {
    let dtype = run.outputs[0].0;
    let matrices = |side: usize, order: [usize; 3]| {
        let (x, axes) = (&run.inputs[side], dot_axes(&run.site, side)?);
        let sizes = order.map(|part| shape::len(&picked(x.shape(), &axes[part])));
        let x = transposed(x, &order.map(|part| axes[part].clone()).concat())?.reshape(&sizes)?;
        if x.dtype().bytes() <= dtype.bytes() { x.cast(dtype) } else { Ok(x) }
    };
    let (left, right) = (matrices(0, [0, 1, 2])?, matrices(1, [0, 2, 1])?);
    let [rows, inner, columns] = [left.shape()[1], left.shape()[2], right.shape()[2]];
    run.afford([left.len(), columns])?;
    // The stepper's product gives the bits wherever it has the dtype.
    if let Some(product) = stepfold_ops::find("BatchMatMulV2")
        .filter(|op| op.dtypes.contains(dtype) && [left.dtype(), right.dtype()] == [dtype; 2])
    {
        return product
            .run(&[left, right], &Attrs::new())?
            .iter()
            .map(|product| product.reshape(run.shape()))
            .collect();
    }
    run.fill(|at| {
        let (row, corner) = (at / columns, at / (rows * columns) * inner * columns + at % columns);
        let terms = (0..inner).map(|k| math::mul(left.get(row * inner + k), right.get(corner + k * columns)));
        terms.fold(Scalar::Int(0), math::add)
    })
}

fn dot(site: &Site) -> Checked<Vec<Operand>> {
    let last = site.dims(0).len() as i64 - 1;
    let attrs = Attrs::new().with(CONTRACTING[0], Attr::ints([last])).with(CONTRACTING[1], Attr::ints([0]));
    site.apply_all("stablehlo.dot_general", site.operands, &attrs, site.declared)
}

fn einsum(site: &Site) -> Checked<Vec<Operand>> {
    let attrs = Attrs::new().with("equation", Attr::Str(site.attrs.text("einsum_config").into()));
    site.apply_all("tf.Einsum", site.operands, &attrs, site.declared)
}

/// The first operand must be a batch of square matrices. Returns its rank.
pub(super) fn require_square(site: &Site) -> Checked<usize> {
    site.require_dtype(0, DTypes::INEXACT)?;
    let &[.., rows, columns] = site.dims(0) else { return Err(site.fault("needs a matrix")) };
    same_size(site, rows, columns, "the rows and the columns").map(|_| site.dims(0).len())
}

fn cholesky_types(site: &Site) -> Types {
    require_square(site).map(|_| vec![site.ty(0).clone()])
}

/// A matrix that is not positive definite gives NaN throughout its triangle.
fn cholesky(run: &mut Run) -> Values {
    let (x, is_lower) = (&run.inputs[0], run.site.attrs.flag("lower"));
    let size = x.shape()[x.rank() - 1];
    run.afford([x.len(), size])?;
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

fn solve_types(site: &Site) -> Types {
    let (rank, a, b) = (require_square(site)?, site.dims(0), site.dims(1));
    site.require_dtype(1, DTypes::of(&[site.dtype(0)]))?;
    site.require(b.len() == rank, || "needs operands of one rank".to_owned())?;
    let shared = if site.attrs.flag("left_side") { rank - 2 } else { rank - 1 };
    for axis in (0..rank - 2).chain([shared]) {
        same_size(site, a[axis], b[axis], &format!("axis {axis} of its operands"))?;
    }
    Ok(vec![site.ty(1).clone()])
}

fn solve(run: &mut Run) -> Values {
    let (a, b, attrs) = (&run.inputs[0], &run.inputs[1], run.site.attrs);
    let [size, rows, columns] = [a.shape()[a.rank() - 1], b.shape()[b.rank() - 2], b.shape()[b.rank() - 1]];
    run.afford([b.len(), size])?;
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
