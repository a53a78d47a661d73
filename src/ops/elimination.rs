//! Systems of linear equations and determinants, by elimination with the largest pivot first.

use std::rc::Rc;

use crate::primitive::{Backward, Contract, Custom, OperandType, Primitive, Reach, ResultType, Term};
use crate::{Conventions, OpResult};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{Layout, Scalar, Tensor, shape};

pub const SINGULAR: &str = "The matrix is singular: one of its rows is a mix of the others, so it has no inverse.";

/// `[a, b]` gives the x of a @ x = b, and `[a]` the determinant. They share their first `batch` axes.
pub struct Elimination {
    pub name: &'static str,
    pub batch: usize,
}

/// Makes `rows` the identity in its first `size` columns, and gives the determinant of those.
fn eliminate(rows: &mut [Vec<f64>], size: usize) -> f64 {
    let mut determinant = 1.0;
    for column in 0..size {
        let pivot = (column..size)
            .rev()
            .max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs()))
            .unwrap_or(column);
        rows.swap(column, pivot);
        let (above, below) = rows.split_at_mut(column + 1);
        let own = &above[column];
        determinant *= if pivot == column { own[column] } else { -own[column] };
        if own[column] == 0.0 {
            return 0.0;
        }
        for row in below {
            let factor = row[column] / own[column];
            row.iter_mut().zip(own).skip(column).for_each(|(cell, pivot)| *cell -= factor * pivot);
        }
    }
    for column in (0..size).rev() {
        let (above, rest) = rows.split_at_mut(column);
        let pivot = rest[0][column];
        rest[0][size..].iter_mut().for_each(|cell| *cell /= pivot);
        for row in above {
            let factor = row[column];
            row.iter_mut().zip(&rest[0]).skip(size).for_each(|(cell, known)| *cell -= factor * known);
        }
    }
    determinant
}

impl Custom for Elimination {
    fn name(&self) -> &str {
        self.name
    }

    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        Ok((operands[0].0, operands.get(1).map_or(&operands[0].1[..self.batch], |right| right.1).to_vec()))
    }

    fn run(&self, operands: &[Tensor], _: Conventions) -> OpResult<Tensor> {
        let (matrices, size) = (&operands[0], operands[0].shape()[self.batch]);
        let mut cells = Vec::new();
        for matrix in 0..shape::len(&matrices.shape()[..self.batch]) {
            let part = |x: &'_ Tensor, row: usize| {
                let width = x.shape()[self.batch + 1];
                (0..width).map(|column| x.get((matrix * size + row) * width + column).as_f64()).collect::<Vec<_>>()
            };
            let mut rows: Vec<Vec<f64>> =
                (0..size).map(|row| operands.iter().flat_map(|x| part(x, row)).collect()).collect();
            let determinant = eliminate(&mut rows, size);
            match operands {
                [_] => cells.push(determinant),
                _ if (0..size).any(|at| rows[at][at] == 0.0) => return Err(Diagnostic::new(SINGULAR).into()),
                _ => cells.extend(rows.iter().flat_map(|row| &row[size..])),
            }
        }
        let shape = operands.get(1).map_or(&matrices.shape()[..self.batch], Tensor::shape);
        Ok(Tensor::from_fn(matrices.dtype(), shape, |cell| Scalar::Float(cells[cell]))?)
    }

    fn reach(&self, _: usize) -> Reach {
        Reach::Batched(self.batch)
    }

    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        if g.operands.len() == 1 {
            return Some(g.dy.refuse("stepfold has no gradient for det."));
        }
        let rank = self.batch + 2;
        let order: Vec<usize> = (0..self.batch).chain([rank - 1, rank - 2]).collect();
        let turned = |x: Term<'b>| x.view(Layout::contiguous(&x.shape()).select(&order));
        let of_right = turned(g.x()).apply(Primitive::Custom(Rc::new(Elimination { ..*self })), &[g.dy]);
        Some(if g.wrt == 1 {
            of_right
        } else {
            -of_right.apply(Primitive::Contract(Contract::matmul(rank, rank)), &[turned(g.result)])
        })
    }
}
