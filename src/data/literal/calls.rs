//! What surrounds the values: `array(…, dtype=int8)`, `tf.constant(…, shape=[2, 3])`, `<tf.Tensor: … numpy=…>`.

use super::super::{cells, dtype_names};
use super::cursor::quoted;
use super::{Parser, Shape};
use stepfold_base::diagnostic::{Diagnostic, Span, counted};
use stepfold_tensor::{DType, DTypes, shape};

pub const NUMPY: &str = "NumPy array";

/// A shape that the text states, and where.
type Stated = (Vec<i128>, Span);

/// The format that a function's name gives away, if the function only wraps its first argument.
fn wrapper_format(name: &str) -> Option<&'static str> {
    let (module, function) = name.rsplit_once('.').unwrap_or(("", name));
    match (module, function) {
        ("tf" | "tensorflow", "Tensor" | "constant" | "Variable" | "convert_to_tensor") => Some("TensorFlow tensor"),
        (_, "tensor" | "Tensor" | "as_tensor") => Some("PyTorch tensor"),
        ("jnp" | "jax.numpy", "array" | "asarray") | (_, "Array" | "DeviceArray") => Some("JAX array"),
        (_, "array" | "asarray" | "matrix") => Some(NUMPY),
        _ => None,
    }
}

impl Parser<'_> {
    pub(super) fn call(&mut self, name: &str, span: Span) -> Result<Shape, Diagnostic> {
        match (wrapper_format(name), dtype_names::from_library(name)) {
            (Some(format), _) => self.format = self.format.or(Some(format)),
            _ if name == "float" => {}
            (None, Some(dtype)) if name != "complex" => self.declare(dtype, span)?,
            _ => {
                let name = cells::excerpt(name);
                let message = format!("stepfold runs no code, so it cannot call `{name}`. Paste the values instead.");
                return Err(Diagnostic::at(span, message));
            }
        }
        let first_cell = self.cells.len();
        self.cursor.eat_char('(');
        let mut shape = self.value()?;
        while self.cursor.eat_char(',') && self.cursor.peek() != Some(')') {
            if let Some(stated) = self.argument()? {
                shape = self.reshaped(first_cell, stated)?;
            }
        }
        if !self.cursor.eat_char(')') {
            return Err(self.cursor.expected("`)`"));
        }
        while self.cursor.unread().starts_with(".reshape(") {
            self.cursor.word();
            let stated = self.sizes()?;
            shape = self.reshaped(first_cell, stated)?;
        }
        Ok(shape)
    }

    /// `<tf.Tensor: shape=(2,), dtype=int32, numpy=array([1, 2], dtype=int32)>`, or the same for a variable.
    pub(super) fn tensorflow_repr(&mut self) -> Result<Shape, Diagnostic> {
        let start = self.cursor.start();
        if !self.cursor.sees("<tf.") {
            return Err(self.cursor.expected("a value"));
        }
        self.format = self.format.or(Some("TensorFlow tensor"));
        self.cursor.eat_char('<');
        self.cursor.word();
        quoted(&mut self.cursor);
        let (first_cell, mut stated) = (self.cells.len(), None);
        loop {
            self.cursor.eat_char(',');
            match self.cursor.peek() {
                Some('>') | None => {
                    let message = "This TensorFlow tensor shows no values. Print it outside `tf.function`.";
                    return Err(Diagnostic::at(start..self.cursor.start(), message));
                }
                _ if self.cursor.sees("numpy=") => break,
                _ => stated = self.argument()?.or(stated),
            }
        }
        self.cursor.eat("numpy=");
        // The line above has the last word: NumPy prints a bfloat16 or a Python scalar without its dtype.
        let dtype = self.dtype.take();
        let shape = self.value()?;
        self.dtype = dtype.or(self.dtype);
        if !self.cursor.eat_char('>') {
            return Err(self.cursor.expected("`>`"));
        }
        stated.map_or(Ok(shape), |stated| self.reshaped(first_cell, stated))
    }

    /// Notes a dtype, returns a shape, and passes over any other argument.
    fn argument(&mut self) -> Result<Option<Stated>, Diagnostic> {
        let before = self.cursor;
        let keyword = Some(self.cursor.word().text).filter(|_| self.cursor.eat_char('='));
        if keyword.is_none() {
            self.cursor = before;
        }
        match (keyword, self.cursor.peek()) {
            (Some("shape" | "size"), _) | (None, Some('[' | '(')) => return self.sizes().map(Some),
            (Some("dtype") | None, _) => self.dtype_name()?,
            (Some(_), _) => self.skip_argument(),
        }
        Ok(None)
    }

    fn dtype_name(&mut self) -> Result<(), Diagnostic> {
        let before = self.cursor;
        // NumPy prints a dtype of ml_dtypes as `dtype(int4)`.
        if self.cursor.word().text != "dtype" || !self.cursor.eat_char('(') {
            self.cursor = before;
            return self.bare_dtype_name();
        }
        self.bare_dtype_name()?;
        if self.cursor.eat_char(')') { Ok(()) } else { Err(self.cursor.expected("`)`")) }
    }

    fn bare_dtype_name(&mut self) -> Result<(), Diagnostic> {
        let start = self.cursor.start();
        if quoted(&mut self.cursor).is_none() && self.cursor.word().text.is_empty() {
            return Err(self.cursor.expected("a dtype"));
        }
        let span = self.cursor.since(start);
        let name = &self.cursor.text[span.range()];
        match dtype_names::from_library(name) {
            Some(dtype) => self.declare(dtype, span),
            None if name == "None" => Ok(()),
            None => {
                let message = format!("stepfold has no dtype `{}`. Use {}.", cells::excerpt(name), DTypes::ALL);
                Err(Diagnostic::at(span, message))
            }
        }
    }

    fn declare(&mut self, dtype: DType, span: Span) -> Result<(), Diagnostic> {
        match self.dtype.replace(dtype) {
            Some(earlier) if earlier != dtype => {
                Err(Diagnostic::at(span, format!("This says {dtype}, but an earlier part says {earlier}. Use one.")))
            }
            _ => Ok(()),
        }
    }

    fn skip_argument(&mut self) {
        let mut depth = 0usize;
        while let Some(c) = self.cursor.peek() {
            match c {
                ',' | ')' | '>' if depth == 0 => return,
                '(' | '[' | '<' => depth += 1,
                ')' | ']' | '>' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if quoted(&mut self.cursor).is_none() {
                self.cursor.eat_char(c);
            }
        }
    }

    /// `(2, 3)`, `[2, 3]`, `((2, 3))` or `()`.
    fn sizes(&mut self) -> Result<Stated, Diagnostic> {
        let (start, mut sizes, mut depth) = (self.cursor.start(), Vec::new(), 0usize);
        loop {
            if self.cursor.eat_char('(') || self.cursor.eat_char('[') {
                depth += 1;
            } else if depth > 0 && (self.cursor.eat_char(')') || self.cursor.eat_char(']')) {
                depth -= 1;
            } else if depth == 0 || !self.cursor.eat_char(',') {
                let before = self.cursor;
                let Ok(size) = self.cursor.word().text.parse() else {
                    self.cursor = before;
                    return Err(self.cursor.expected("a size"));
                };
                sizes.push(size);
            }
            if depth == 0 {
                return Ok((sizes, self.cursor.since(start)));
            }
        }
    }

    /// The stated shape, if it suits the values from `first_cell` on. A size of -1 takes what is left.
    fn reshaped(&mut self, first_cell: usize, (mut sizes, span): Stated) -> Result<Shape, Diagnostic> {
        let count = self.cells.len() - first_cell;
        let known = sizes.iter().filter(|&&size| size > 0).fold(1i128, |product, &size| product.saturating_mul(size));
        if let Some(size) = sizes.iter_mut().find(|size| **size == -1) {
            *size = count as i128 / known;
        }
        let dtype = self.dtype.unwrap_or(DType::Bool);
        let shape = shape::from_declared(dtype, &sizes).map_err(|error| error.or_at(Some(span)))?;
        let needed = shape::len(&shape);
        if needed == count || (count == 1 && needed > 1 && self.depth == 1) {
            return Ok(shape);
        }
        let (shape, needed) = (shape::bracketed(&shape), counted(needed, "value"));
        Err(Diagnostic::at(span, format!("The shape {shape} holds {needed}, but the text has {count}.")))
    }
}
