//! Where an op of TensorFlow stands in for a function of NumPy or PyTorch, the operands on which the two part.

use super::Node;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{Scalar, Tensor};

/// What a node's operands must satisfy. A run refuses any other, so that the program can stay one plain op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precondition {
    /// For `ArgMax` and `ArgMin`.
    NoNan,
    /// For a reduction without an identity: no axis in the second operand is empty.
    NoEmptyAxis,
    /// For a cast to an integer dtype.
    InRange,
    /// For complex arithmetic and the like, where each library treats an infinity, a NaN or a pole in its own way.
    Finite,
    /// For a constant whose data a printer left out. Nothing satisfies it.
    HasData,
}

impl Precondition {
    pub fn check(self, node: &Node, operands: &[Tensor]) -> Result<(), Diagnostic> {
        let complaint = match (self, operands) {
            (Precondition::NoNan, [x, ..]) if x.iter().any(Scalar::is_nan) => {
                let op = node.op.trim_start_matches("tf.");
                let name = op.to_lowercase();
                format!(
                    "This meets a NaN, which NumPy picks and TensorFlow passes over. \
                     Write np.{name}(…) for NumPy's answer, or {op}(…, axis) for TensorFlow's."
                )
            }
            (Precondition::NoEmptyAxis, [x, axes]) if axes.ints().into_iter().any(|axis| is_empty_along(x, axis)) => {
                "An axis here is empty, so it has no greatest or least element. Reduce an axis with elements.".into()
            }
            (Precondition::InRange, [x]) => {
                let Some(dtype) = node.attrs.dtype("DstT") else { return Ok(()) };
                let Some((least, greatest)) = dtype.integer_range() else { return Ok(()) };
                let is_outside = |value: &Scalar| value.is_nan() || !(least..=greatest).contains(&value.as_int());
                let Some(value) = x.iter().find(is_outside) else { return Ok(()) };
                format!(
                    "{} does not fit {dtype}, and the libraries define no result for it. \
                     Clip the values first, or use a wider dtype.",
                    value.show(x.dtype())
                )
            }
            (Precondition::Finite, _) if operands.iter().any(|x| !x.iter().all(Scalar::is_finite)) => format!(
                "The libraries differ here on an infinity or a NaN. For TensorFlow's op, write {}(…).",
                node.op.trim_start_matches("tf.")
            ),
            (Precondition::Finite, [x, y])
                if (node.is("tf.Pow") && has_zero(x)) || (node.is("tf.RealDiv") && has_zero(y)) =>
            {
                "The libraries differ on powers of a complex zero, and on dividing by it. Write Pow(…) or RealDiv(…)."
                    .into()
            }
            (Precondition::HasData, _) => format!(
                "The text leaves out the data of {}. Print the module with its large constants, \
                 as `--xla_dump_large_constants` does.",
                node.name.as_deref().unwrap_or("this constant")
            ),
            _ => return Ok(()),
        };
        Err(Diagnostic::new(complaint))
    }
}

fn has_zero(x: &Tensor) -> bool {
    !x.iter().all(Scalar::as_bool)
}

fn is_empty_along(x: &Tensor, axis: i64) -> bool {
    let from_front = if axis < 0 { axis + x.rank() as i64 } else { axis };
    usize::try_from(from_front).is_ok_and(|axis| x.shape().get(axis) == Some(&0))
}
