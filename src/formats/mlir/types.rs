//! MLIR's types, read and written.

use super::cursor::{Cursor, Parsed};
use super::quantized::UNIFORM;
use stepfold_base::diagnostic::{Diagnostic, did_you_mean};
use stepfold_base::limits::MAX_RANK;
use stepfold_ir::{Name, Type};
use stepfold_tensor::{DType, Dim, TensorType};

/// In the order of [`DType::ALL`].
#[rustfmt::skip]
const ELEMENTS: [&str; 23] = [
    "i1", "i8", "i16", "i32", "i64", "ui8", "ui16", "ui32", "ui64",
    "f16", "bf16", "f32", "f64", "complex<f32>", "complex<f64>",
    "f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ", "f8E8M0FNU", "f4E2M1FN", "i4", "ui4",
];

/// Stands for the type of an opaque op's result, where no file stated it.
const UNKNOWN: &str = "!stepfold.unknown";

pub fn element_text(dtype: DType) -> &'static str {
    ELEMENTS[dtype as usize]
}

pub fn element_named(name: &str) -> Option<DType> {
    let name = name.strip_prefix('s').filter(|rest| rest.starts_with('i')).unwrap_or(name);
    if name == "index" { Some(DType::Int64) } else { DType::ALL.into_iter().find(|&dtype| element_text(dtype) == name) }
}

/// `2x?x`, or `*x`.
pub fn sizes_text(dims: Option<&[Dim]>) -> String {
    let size = |dim: &Dim| dim.map_or("?x".to_owned(), |size| format!("{size}x"));
    dims.map_or("*x".to_owned(), |dims| dims.iter().map(size).collect())
}

pub fn tensor_text(ty: &TensorType) -> String {
    format!("tensor<{}{}>", sizes_text(ty.dims.as_deref()), element_text(ty.dtype))
}

/// A type as MLIR writes it, such as `tensor<?x8xf32>`. Several results are written in parentheses.
pub fn type_text(ty: &Type) -> String {
    match ty {
        Type::Tensor(tensor) => tensor_text(tensor),
        Type::Tuple(types) => format!("({})", types.iter().map(type_text).collect::<Vec<_>>().join(", ")),
        Type::Opaque(text) => text.to_string(),
        Type::Custom(_) | Type::Unknown => UNKNOWN.to_owned(),
    }
}

/// Whether MLIR has an element type of this name, such as `i2` or `f8E3M4`.
fn is_exotic_element(name: &str) -> bool {
    let is_integer = |width: &str| width.parse::<u16>().is_ok_and(|width| width.is_power_of_two());
    ["f4E", "f6E", "f8E", "tf32", "f80", "f128"].iter().any(|start| name.starts_with(start))
        || name.trim_start_matches(['s', 'u']).strip_prefix('i').is_some_and(is_integer)
}

impl Cursor<'_> {
    pub fn ty(&mut self) -> Parsed<Type> {
        let start = self.start();
        if self.sees("!") {
            let name = self.sigil_name().ok_or_else(|| self.expected("a type"))?;
            if let Some(ty) = self.expand(start, |cursor| cursor.type_aliases.get(name))? {
                return Ok(ty);
            }
        } else if self.sees("(") {
            self.nested(Self::function_type)?;
        } else {
            let word = self.peek_word().unwrap_or_default();
            let is_other =
                matches!(word, "tuple" | "none" | "memref" | "vector" | "complex") || is_exotic_element(word);
            if word != "tensor" && !is_other && element_named(word).is_none() {
                return Err(self.expected("a type, such as tensor<2x3xf32>"));
            }
            self.word();
            if word == "tensor" {
                return self.nested(|cursor| cursor.tensor_type(start));
            } else if matches!(word, "tuple" | "memref" | "vector" | "complex") && self.sees("<") {
                self.skip_brackets()?;
            }
        }
        if self.text[self.at..].starts_with('<') {
            self.skip_brackets()?;
        }
        let text = &self.text[start..self.at];
        Ok(if text == UNKNOWN { Type::Unknown } else { Type::Opaque(text.into()) })
    }

    fn tensor_type(&mut self, start: usize) -> Parsed<Type> {
        self.expect("<")?;
        let dims = if self.eat("*") { self.expect("x").map(|()| None)? } else { Some(self.dims()?) };
        let element = self.element()?;
        // An encoding, such as the bounds of dynamic sizes, does not change the values.
        if self.eat(",") {
            self.attr()?;
        }
        self.expect(">")?;
        if element.starts_with(UNIFORM) {
            // The element may have come from an alias.
            self.copy(element.len(), start)?;
            return Ok(Type::Opaque(format!("tensor<{}{element}>", sizes_text(dims.as_deref())).into()));
        }
        let foreign = || Type::Opaque(self.text[start..self.at].into());
        let dtype = element_named(&element.split_whitespace().collect::<String>());
        Ok(dtype.map_or_else(foreign, |dtype| Type::Tensor(TensorType { dtype, dims })))
    }

    pub(super) fn dims(&mut self) -> Parsed<Vec<Dim>> {
        let mut dims = Vec::new();
        loop {
            let start = self.start();
            if self.eat("?") {
                dims.push(None);
            } else if let Some(digits) = self.digits() {
                let size = digits.parse::<i64>().ok().and_then(|size| usize::try_from(size).ok());
                dims.push(Some(size.ok_or_else(|| Diagnostic::at(self.since(start), "This size is too large."))?));
            } else {
                return Ok(dims);
            }
            if dims.len() > MAX_RANK {
                return Err(Diagnostic::at(self.since(start), format!("A tensor can have at most {MAX_RANK} axes.")));
            }
            self.expect("x")?;
        }
    }

    /// The text of an element type that MLIR has, though stepfold may not.
    fn element(&mut self) -> Parsed<Name> {
        let (start, word) = (self.start(), self.peek_word().unwrap_or_default());
        if self.sees("!") || word == "complex" || is_exotic_element(word) || element_named(word).is_some() {
            return Ok(if let Type::Opaque(name) = self.ty()? { name } else { Name::default() });
        }
        if word.is_empty() {
            return Err(self.expected("a size or an element type, such as f32"));
        }
        let by_python_name = word.parse().ok().map(|dtype| format!(" MLIR writes {}.", element_text(dtype)));
        let hint = by_python_name.unwrap_or_else(|| did_you_mean(word, ELEMENTS));
        Err(Diagnostic::at(start..start + word.len(), format!("{word} is not an element type.{hint}")))
    }

    /// One type, or several in parentheses. A function's results may each carry attributes.
    pub(crate) fn type_group(&mut self) -> Parsed<Vec<Type>> {
        if !self.eat("(") {
            return Ok(vec![self.ty()?]);
        }
        self.list(")", |cursor| {
            let ty = cursor.ty()?;
            if cursor.sees("{") {
                cursor.skip_brackets()?;
            }
            Ok(ty)
        })
    }

    /// `(operands) -> results`.
    pub(crate) fn function_type(&mut self) -> Parsed<(Vec<Type>, Vec<Type>)> {
        let operands = self.type_group()?;
        self.expect("->")?;
        Ok((operands, self.type_group()?))
    }
}
