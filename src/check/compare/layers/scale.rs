//! The real numbers that a quantised value's integers stand for.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::Quantization;
use stepfold_exec::shapes;
use stepfold_ir::NodeId;
use stepfold_tensor::{DType, Scalar, Tensor, shape};

use super::model::Model;

/// A stored `q` stands for `(q - zero) * step`. There is one of each, or one for each place along `axis`.
#[derive(Clone, Debug)]
pub struct Scale {
    steps: Vec<f32>,
    zeros: Vec<f32>,
    axis: i64,
}

/// The operand that holds the scale of an ONNX op's result. Its zero point follows it.
fn scale_operand(op: &str) -> Option<usize> {
    match op {
        "QuantizeLinear" => Some(1),
        "QLinearConv" | "QLinearMatMul" | "QLinearAdd" | "QLinearMul" => Some(6),
        "QLinearGlobalAveragePool" | "QLinearAveragePool" | "QLinearSigmoid" | "QLinearLeakyRelu" => Some(3),
        _ => None,
    }
}

/// The facts of all that the node needs must be known.
pub fn of(model: &Model, id: NodeId) -> Option<Scale> {
    if let Some(own) = Quantization::of(&model.graph, id) {
        let steps = own.scales.iter().map(|&scale| scale as f32).collect();
        let zeros = own.zero_points.iter().map(|&zero| zero as f32).collect();
        return Some(Scale { steps, zeros, axis: own.axis.unwrap_or(0) as i64 });
    }
    let node = model.op(id);
    let Some(at) = scale_operand(model.op_name(id)) else {
        let keeps_values = model.only_moves(id) || model.op_name(id) == "MaxPool" && model.graph[id].aux_int == 0;
        let moved = model.facts(*node.args.first().filter(|_| keeps_values)?).scale.as_ref()?;
        return (moved.steps.len() == 1).then(|| moved.clone());
    };
    let numbers = |at: usize| {
        let value = shapes::constant(&model.graph, *node.args.get(at)?).filter(|value| value.rank() <= 1)?;
        Some(Vec::from_iter(value.iter().map(|x| x.as_f64() as f32))).filter(|numbers| !numbers.is_empty())
    };
    let axis = node.attrs.get("axis").and_then(|axis| axis.as_int()).unwrap_or(1);
    Some(Scale { steps: numbers(at)?, zeros: numbers(at + 1).unwrap_or(vec![0.0]), axis })
}

impl Scale {
    fn mapped(&self, x: &Tensor, map: impl Fn(f32, f32, f32) -> f32) -> Result<Tensor, Diagnostic> {
        let floats = x.cast(DType::Float32)?.contiguous()?;
        let axis = self.axis.rem_euclid(x.rank().max(1) as i64) as usize;
        let run = if self.steps.len() == 1 { x.len() } else { shape::len(x.shape().get(axis + 1..).unwrap_or(&[])) };
        let mut mapped = Vec::with_capacity(x.len());
        for (at, cells) in floats.as_slice::<f32>().unwrap_or_default().chunks(run.max(1)).enumerate() {
            let step = self.steps[at % self.steps.len()];
            let zero = self.zeros[at % self.zeros.len()];
            mapped.extend(cells.iter().map(|&x| map(x, step, zero)));
        }
        Tensor::from_vec(x.shape(), mapped)
    }

    pub fn real(&self, stored: &Tensor) -> Result<Tensor, Diagnostic> {
        self.mapped(stored, |q, step, zero| (q - zero) * step)
    }

    pub fn stored(&self, real: &Tensor, dtype: DType) -> Result<Tensor, Diagnostic> {
        let (least, greatest) = Scalar::finite_range(dtype);
        let [least, greatest] = [least, greatest].map(|end| end.as_f64() as f32);
        self.mapped(real, |x, step, zero| ((x / step).round_ties_even() + zero).clamp(least, greatest))?.cast(dtype)
    }
}
