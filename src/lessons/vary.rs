//! `vary` lines, which say how a field may change in a variant.

use super::fields::Field;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::random::Random;
use stepfold_data::write;
use stepfold_tensor::{DType, Scalar, Tensor};

#[derive(Debug)]
pub struct Variation {
    pub name: String,
    pub span: Span,
    how: How,
}

#[derive(Debug)]
enum How {
    OneOf(Vec<String>),
    Cells { range: Option<(i32, i32)>, shuffles: bool },
}

impl Variation {
    pub fn read(name: &str, field: &Field) -> Result<Variation, Diagnostic> {
        let variation = |how| Variation { name: name.to_owned(), span: field.span, how };
        if field.text.contains('|') {
            return Ok(variation(How::OneOf(alternatives(&field.text))));
        }
        let (mut range, mut shuffles) = (None, false);
        for part in field.text.split(',').map(str::trim) {
            let ends =
                part.split_once("..").and_then(|(low, high)| low.trim().parse().ok().zip(high.trim().parse().ok()));
            match ends {
                Some((low, high)) if low <= high => range = Some((low, high)),
                None if part == "shuffle" => shuffles = true,
                _ => {
                    return Err(field.problem(
                        "Say how it varies: a range of whole numbers such as 1..9, or shuffle, or both with a comma, \
                         or alternatives such as 0 | 1.",
                    ));
                }
            }
        }
        Ok(variation(How::Cells { range, shuffles }))
    }

    /// New text for the field. A range keeps ties, NaNs and infinities, and makes no new ties.
    pub fn apply(&self, text: &str, random: &mut Random) -> Result<String, Diagnostic> {
        let (range, shuffles) = match &self.how {
            How::OneOf(texts) => return Ok(random.pick(texts)),
            &How::Cells { range, shuffles } => (range, shuffles),
        };
        let old =
            stepfold_data::parse(text, None).map_err(|_| self.problem("is no tensor, so give alternatives with |"))?;
        let old =
            if old.dtype().is_float() { stepfold_data::parse(text, Some(DType::Float64)).unwrap_or(old) } else { old };
        let mut cells: Vec<Scalar> = old.iter().collect();
        if let Some(range) = range {
            self.redraw(&mut cells, old.dtype(), range, random)?;
        }
        if shuffles {
            (1..cells.len()).for_each(|at| cells.swap(at, random.below(at + 1)));
        }
        Ok(write::literal(&Tensor::from_scalars(old.dtype(), old.shape(), &cells)?))
    }

    fn redraw(
        &self,
        cells: &mut [Scalar],
        dtype: DType,
        (low, high): (i32, i32),
        random: &mut Random,
    ) -> Result<(), Diagnostic> {
        let count = u64::from(high.abs_diff(low)) + 1;
        let (mut new_for_old, mut used) = (std::collections::HashMap::new(), std::collections::HashSet::new());
        for cell in cells.iter_mut().filter(|cell| cell.is_finite()) {
            let old = cell.to_bits(dtype);
            while !new_for_old.contains_key(&old) {
                if used.len() as u64 == count {
                    return Err(self.problem("has more different values than this range. Widen it"));
                }
                // The widest range has more numbers than a 32-bit `usize` can count.
                let drawn = random.bits() % count;
                if used.insert(drawn) {
                    new_for_old.insert(old, i128::from(low) + i128::from(drawn));
                }
            }
            *cell = Scalar::Int(new_for_old[&old]);
        }
        Ok(())
    }

    fn problem(&self, complaint: &str) -> Diagnostic {
        Diagnostic::at(self.span, format!("{} {complaint}.", self.name))
    }
}

/// The parts of `a | b | c`. There is at least one.
pub fn alternatives(text: &str) -> Vec<String> {
    text.split('|').map(|part| part.trim().to_owned()).collect()
}
