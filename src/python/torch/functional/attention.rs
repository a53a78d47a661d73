//! Scaled dot-product attention.

use stepfold_ops::primitive::{ReduceKind, functions as f};
use stepfold_tensor::{DType, Layout, Scalar};
use stepfold_trace::ValueId;

use super::activation::plain_softmax;
use super::dropped;
use crate::arguments::Arguments;
use crate::array::{join, products, views};
use crate::builtin::{Builtin, function};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::{check_same_dtype, floats, optional_tensor, stage, tensor, widened};
use crate::value::Value;

pub static TABLE: &[Builtin] = &[function(
    "scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, *, \
     scale=None, [enable_gqa=False])",
    "Each row of {0} is scored against the rows of {1}, and takes a mean of the rows of {2}, weighted by those scores.",
    scaled_dot_product,
)];

#[derive(Clone, Copy)]
pub enum Mask {
    /// True where a query may look.
    Allows(ValueId),
    /// True where it may not.
    Hides(ValueId),
    /// Added to the scores.
    Adds(ValueId),
}

pub struct Attention {
    pub masks: Vec<Mask>,
    /// The usual one is 1 over the root of a query's size.
    pub scale: Option<f64>,
    pub dropout: f64,
    /// Whether a query that may look nowhere gets weights of 0, and not NaN.
    pub is_safe: bool,
}

impl Attention {
    /// The result and the weights. The last two axes of each operand are its positions and its features.
    pub(crate) fn attend(&self, py: &mut Interpreter, [query, key, value]: [ValueId; 3]) -> Result<(ValueId, ValueId)> {
        let mut order: Vec<usize> = (0..py.rank(key)).collect();
        order.swap(py.rank(key) - 2, py.rank(key) - 1);
        let columns = py.permute(key, &order)?;
        let scores = products::matmul(py, query, columns)?;
        py.stage(scores, "scores", "Takes the dot product of each query with each key.");
        let (shape, size) = (py.shape(scores), py.shape(columns)[order.len() - 2]);
        let mut scores = match self.scale {
            Some(scale) => {
                stage(py, "scaled", format!("Multiplies by the scale, {scale}."), &[scores], |t| t[0] * scale)?
            }
            None => {
                let sentence = format!("Divides by √{size}, so that longer vectors do not give wilder scores.");
                stage(py, "scaled", sentence, &[scores], |t| t[0] / libm::sqrt(size as f64))?
            }
        };
        for &mask in &self.masks {
            scores = masked(py, scores, mask)?;
        }
        let weights = self.weights(py, scores)?;
        py.stage(weights, "weights", "Takes the softmax of each row, so that each query's weights add up to 1.");
        let weights = dropped(py, weights, self.dropout, &Layout::contiguous(&shape))?;
        let result = products::matmul(py, weights, value)?;
        Ok((py.stage(result, "weighted values", "Each query takes the mean of the values, by its weights."), weights))
    }

    fn weights(&self, py: &mut Interpreter, scores: ValueId) -> Result<ValueId> {
        let axis = py.rank(scores) - 1;
        if self.is_safe && !self.masks.is_empty() {
            let is_blind = py
                .formula(&[scores], |t| t[0].is(&f::EQUAL, f64::NEG_INFINITY).reduce(ReduceKind::All, &[axis], true))?;
            if py.tensor(is_blind)?.iter().any(Scalar::as_bool) {
                let harmless = py.formula(&[is_blind, scores], |t| t[1].only_where(t[0].then(&f::NOT)))?;
                let weights = plain_softmax(py, harmless, axis)?;
                return py.formula(&[is_blind, weights], |t| t[1].only_where(t[0].then(&f::NOT)));
            }
        }
        plain_softmax(py, scores, axis)
    }
}

fn masked(py: &mut Interpreter, scores: ValueId, mask: Mask) -> Result<ValueId> {
    let (Mask::Allows(cells) | Mask::Hides(cells) | Mask::Adds(cells)) = mask;
    views::broadcast(&Layout::contiguous(&py.shape(cells)), &py.shape(scores))?;
    let hides = "Puts −∞ where a query may not look, so that its weight there becomes 0.";
    let sentence = if let Mask::Adds(_) = mask { "Adds the mask to the scores." } else { hides };
    stage(py, "masked", sentence, &[scores, cells], |t| match mask {
        Mask::Allows(_) => t[1].select(t[0], t[0].number(f64::NEG_INFINITY)),
        Mask::Hides(_) => t[1].select(t[0].number(f64::NEG_INFINITY), t[0]),
        Mask::Adds(_) => t[0] + t[1].cast(t[0].dtype()),
    })
}

fn scaled_dot_product(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let operands = [floats(py, args, 0)?, floats(py, args, 1)?, floats(py, args, 2)?];
    let dtype = py.dtype(operands[0]);
    operands.iter().try_for_each(|&operand| check_same_dtype(py, args, operands[0], operand))?;
    if operands.iter().any(|&operand| py.rank(operand) < 2) {
        raise!(RuntimeError, "The query, the key and the value each need an axis of positions and one of features.");
    }
    let mut masks = Vec::new();
    match optional_tensor(py, args, "attn_mask")? {
        Some(_) if args.flag(py, "is_causal")? => raise!(RuntimeError, "Give attn_mask or is_causal, but not both."),
        Some(mask) if py.dtype(mask) == DType::Bool => masks.push(Mask::Allows(mask)),
        Some(mask) if [dtype, DType::Float32].contains(&py.dtype(mask)) => masks.push(Mask::Adds(mask)),
        Some(mask) => raise!(RuntimeError, "The mask must be bool or {dtype}, and is {}.", py.dtype(mask)),
        None if args.flag(py, "is_causal")? => {
            let [queries, keys] = [0, 1].map(|at| py.shape(operands[at])[py.rank(operands[at]) - 2]);
            masks.push(Mask::Allows(join::triangle_mask(py, queries, keys, 0, true)?));
        }
        None => {}
    }
    let scale = args["scale"].given().map(|scale| py.float(scale)).transpose()?;
    let attention = Attention { masks, scale, dropout: args.float(py, "dropout_p")?, is_safe: true };
    let operands = [widened(py, operands[0])?, widened(py, operands[1])?, widened(py, operands[2])?];
    let (value, _) = attention.attend(py, operands)?;
    py.cast(value, dtype).and_then(|value| tensor(py, value))
}
