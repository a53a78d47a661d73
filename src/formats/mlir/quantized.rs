//! Tensor types whose elements are `!quant.uniform<…>`, read and written. In a graph such a tensor has the type of its
//! stored integers, and its node notes what they stand for.

use super::cursor::{Cursor, Parsed};
use super::types::{element_named, element_text, sizes_text, type_text};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::Quantization;
use stepfold_ir::Type;
use stepfold_tensor::{DType, Scalar, TensorType};

pub const UNIFORM: &str = "!quant.uniform";

/// The type of the stored integers and what they stand for, or else the type as it is.
pub fn split(ty: &Type) -> Result<(Type, Option<Quantization>), Diagnostic> {
    let parts = if let Type::Opaque(text) = ty {
        text.strip_prefix("tensor<").and_then(|text| text.split_once(UNIFORM))
    } else {
        None
    };
    let Some((sizes, parameters)) = parts else { return Ok((ty.clone(), None)) };
    // The spans of these cursors are not those of the program.
    let unplaced = |fault: Diagnostic| Diagnostic::new(format!("In a {UNIFORM} type: {fault}"));
    let Some((dtype, quantization)) = Cursor::new(parameters).uniform().map_err(unplaced)? else {
        return Ok((ty.clone(), None));
    };
    let dims = if sizes.starts_with('*') { None } else { Some(Cursor::new(sizes).dims().map_err(unplaced)?) };
    let stored = TensorType { dtype, dims };
    quantization.check(&stored)?;
    Ok((Type::Tensor(stored), Some(quantization)))
}

/// The type that a graph has for one that the text states.
pub fn stored(ty: &Type) -> Type {
    split(ty).map_or_else(|_| ty.clone(), |(stored, _)| stored)
}

impl Cursor<'_> {
    /// `<i8<-127:127>:f32:0, {0.5:3, 0.25}>`. `None` for a width that stepfold lacks, or a scale for each block.
    fn uniform(&mut self) -> Parsed<Option<(DType, Quantization)>> {
        self.expect("<")?;
        let storage = self.word().unwrap_or_default();
        let storage = storage
            .strip_prefix('u')
            .map_or(storage.to_owned(), |width| format!("ui{}", width.trim_start_matches('i')));
        let Some(dtype) = element_named(&storage).filter(|dtype| dtype.is_integer()) else { return Ok(None) };
        let mut range = None;
        if self.eat("<") {
            let low = self.integer()?;
            self.expect(":")?;
            range = Some((low, self.integer()?));
            self.expect(">")?;
        }
        self.expect(":")?;
        let expressed = self.word().and_then(element_named).ok_or_else(|| self.expected("a float type"))?;
        let axis = match self.eat(":") {
            true if self.sees("{") => return Ok(None),
            true => Some(usize::try_from(self.integer()?).map_err(|_| self.expected("an axis from 0 up"))?),
            false => None,
        };
        self.expect(",")?;
        let pairs = if axis.is_some() {
            self.expect("{").and_then(|()| self.list("}", Cursor::scale))?
        } else {
            vec![self.scale()?]
        };
        self.expect(">")?;
        let (scales, zero_points) = pairs.into_iter().unzip();
        Ok(Some((dtype, Quantization { scales, zero_points, axis, range, expressed })))
    }

    /// A scale, and its zero point or 0.
    fn scale(&mut self) -> Parsed<(f64, i64)> {
        let scale = self.number().and_then(|text| super::dense::number_as(text, DType::Float64));
        let scale = scale.ok_or_else(|| self.expected("a scale"))?.as_f64();
        Ok((scale, if self.eat(":") { self.integer()? } else { 0 }))
    }
}

/// A type as MLIR writes it, where its integers may stand for something.
pub fn text(ty: &Type, quantization: Option<Quantization>) -> String {
    let (Type::Tensor(ty), Some(own)) = (ty, quantization) else { return type_text(ty) };
    let storage = element_text(ty.dtype).replace("ui", "u");
    let range = own.range.map(|(low, high)| format!("<{low}:{high}>")).unwrap_or_default();
    let pair = |(&scale, &zero_point): (&f64, &i64)| {
        let scale = super::dense::number_text(Scalar::Float(scale), DType::Float64);
        if zero_point == 0 { scale } else { format!("{scale}:{zero_point}") }
    };
    let pairs = Vec::from_iter(own.scales.iter().zip(&own.zero_points).map(pair)).join(",");
    let scales = own.axis.map_or_else(|| format!(", {pairs}"), |axis| format!(":{axis}, {{{pairs}}}"));
    format!(
        "tensor<{}{UNIFORM}<{storage}{range}:{}{scales}>>",
        sizes_text(ty.dims.as_deref()),
        element_text(own.expressed)
    )
}
