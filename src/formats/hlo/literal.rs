//! The values of constants, such as `{ {1, 2}, {3, 4} }`.

use super::shape::Shape;
use super::syntax::{Cursor, Parsed};
use crate::mlir::number_as;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{Complex, DType, Scalar, Tensor};

impl Cursor<'_> {
    /// Each array of the shape. `None` for one that the printer left out.
    pub fn literal(&mut self, shape: &Shape) -> Parsed<Vec<Option<Tensor>>> {
        let start = self.start();
        match shape {
            _ if self.eat("{...}") || self.eat("...") => Ok(vec![None; shape.leaves().len()]),
            Shape::Tuple(parts) => {
                let mut arrays = Vec::new();
                self.expect("(")?;
                for part in parts {
                    arrays.extend(self.literal(part)?);
                    self.eat_char(',');
                }
                self.expect(")").map(|()| arrays)
            }
            Shape::Array(array) if let Some(sizes) = array.ty.shape() => {
                if self.sees_array() {
                    self.shape()?;
                }
                let mut elements = Vec::new();
                self.rows(array.ty.dtype, &sizes, &mut elements)?;
                let value = Tensor::from_scalars(array.ty.dtype, &sizes, &elements);
                Ok(vec![Some(value.map_err(|problem| problem.or_at(Some(self.since(start))))?)])
            }
            _ => Err(self.peek_char().error("A constant's shape must state every size.")),
        }
    }

    fn rows(&mut self, dtype: DType, sizes: &[usize], elements: &mut Vec<Scalar>) -> Parsed<()> {
        let Some((&size, inner)) = sizes.split_first() else {
            return self.element(dtype).map(|element| elements.push(element));
        };
        let start = self.start();
        match self.list(["{", "}"], |cursor| cursor.rows(dtype, inner, elements))?.len() {
            count if count == size => Ok(()),
            count => Err(Diagnostic::at(
                self.since(start),
                format!("The shape asks for {size} here, but this list has {count}."),
            )),
        }
    }

    fn element(&mut self, dtype: DType) -> Parsed<Scalar> {
        if dtype.is_complex() {
            self.expect("(")?;
            let re = self.element(dtype.real())?.as_f64();
            self.expect(",")?;
            let im = self.element(dtype.real())?.as_f64();
            return self.expect(")").map(|()| Scalar::Complex(Complex::new(re, im)));
        }
        let number = self.take_while(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '+' | '-'));
        if number.text.ends_with("nan") && self.sees("(") {
            // A NaN's payload is not kept.
            self.bracketed()?;
        }
        let fits = |n: i128| dtype.integer_range().is_none_or(|(low, high)| (low..=high).contains(&n));
        match number.text {
            "" => Err(self.expected("a number")),
            "true" | "false" if dtype == DType::Bool => Ok(Scalar::Bool(number.text == "true")),
            text => number_as(text, dtype)
                .filter(|_| text.parse().map_or(!text.starts_with("0x"), fits))
                .ok_or_else(|| number.error(format!("{text:.40} is not a value of {dtype}."))),
        }
    }
}
