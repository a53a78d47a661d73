//! Shapes, such as `f32[2,3]{0,1}` and `(s32[], pred[4])`.

use super::syntax::{Cursor, Parsed};
use stepfold_base::diagnostic::{Diagnostic, did_you_mean};
use stepfold_base::limits::{MAX_NESTING, MAX_RANK};
use stepfold_ir::Type;
use stepfold_tensor::{DType, Dim, TensorType};

/// In the order of [`DType::ALL`].
#[rustfmt::skip]
const ELEMENTS: [&str; DType::ALL.len()] = [
    "pred", "s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64", "c64", "c128",
    "f8e4m3fn", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz", "f8e8m0fnu", "f4e2m1fn", "s4", "u4",
];

#[derive(Clone)]
pub enum Shape {
    Array(Array),
    Token,
    Tuple(Vec<Shape>),
}

#[derive(Clone)]
pub struct Array {
    pub ty: TensorType,
    /// The axes as they lie in memory, the outermost first.
    pub order: Vec<usize>,
    /// Whether memory holds it in tiles, as a TPU's does.
    pub is_tiled: bool,
}

impl Shape {
    /// The types of its arrays and tokens, at any depth.
    pub fn leaves(&self) -> Vec<Type> {
        match self {
            Shape::Array(array) => vec![Type::Tensor(array.ty.clone())],
            Shape::Token => vec![Type::Opaque("!stablehlo.token".into())],
            Shape::Tuple(parts) => parts.iter().flat_map(Shape::leaves).collect(),
        }
    }

    pub fn leaf_count(&self) -> usize {
        if let Shape::Tuple(parts) = self { parts.iter().map(Shape::leaf_count).sum() } else { 1 }
    }

    pub fn part(&self, index: usize) -> Option<&Shape> {
        if let Shape::Tuple(parts) = self { parts.get(index) } else { None }
    }
}

impl Cursor<'_> {
    pub fn sees_array(&self) -> bool {
        let mut ahead = *self;
        !ahead.word().text.is_empty() && ahead.sees("[")
    }

    pub fn shape(&mut self) -> Parsed<Shape> {
        self.shape_within(0)
    }

    fn shape_within(&mut self, depth: usize) -> Parsed<Shape> {
        if depth > MAX_NESTING {
            return Err(self.peek_char().error(format!("Tuples are nested more than {MAX_NESTING} deep.")));
        } else if self.sees("(") {
            return self.list(["(", ")"], |cursor| cursor.shape_within(depth + 1)).map(Shape::Tuple);
        } else if !self.sees_array() {
            return Err(self.expected("a shape such as f32[2,3]"));
        }
        let element = self.word();
        let dims = self.list(["[", "]"], Cursor::dim)?;
        if element.text == "token" {
            return Ok(Shape::Token);
        }
        let Some(at) = ELEMENTS.iter().position(|&name| name == element.text) else {
            let hint = did_you_mean(element.text, ELEMENTS);
            return Err(element.error(format!("stepfold has no element type {:.40}.{hint}", element.text)));
        };
        if dims.len() > MAX_RANK {
            return Err(element.error(format!("A tensor can have {MAX_RANK} axes, but this has {}.", dims.len())));
        }
        let (order, is_tiled) = self.layout(dims.len())?;
        Ok(Shape::Array(Array { ty: TensorType::ranked(DType::ALL[at], dims), order, is_tiled }))
    }

    /// A size that has only a bound is open.
    fn dim(&mut self) -> Parsed<Dim> {
        if self.eat_char('?') {
            return Ok(None);
        }
        let is_bound = self.eat("<=");
        Ok(Some(self.number()?).filter(|_| !is_bound))
    }

    /// The text lists the innermost axis first. Braces after a space are a body or a value.
    fn layout(&mut self, rank: usize) -> Parsed<(Vec<usize>, bool)> {
        let starts_layout = |c: char| c.is_ascii_digit() || matches!(c, ':' | '}');
        if !self.unread().strip_prefix('{').is_some_and(|inner| inner.starts_with(starts_layout)) {
            return Ok(((0..rank).collect(), false));
        }
        let start = self.at;
        let mut inner = self.bracketed()?;
        let mut order = Vec::new();
        while !inner.is_done() && !inner.sees(":") {
            order.push(inner.number()?);
            inner.eat_char(',');
        }
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(Diagnostic::at(self.since(start), "A layout must name each axis once, and no other."));
        }
        order.reverse();
        Ok((order, inner.rest().contains("T(")))
    }
}
