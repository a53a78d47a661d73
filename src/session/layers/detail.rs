//! One layer's two values and their difference, down to a cell.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_protocol::Failure;
use stepfold_protocol::layers::{GetLayer, LayerCell, LayerDetail};
use stepfold_tensor::{DType, Scalar, Tensor, shape};

use super::{Layers, words};
use crate::trace::plain::{Sight, around, grid};
use crate::{Engine, Handler};

impl Handler for GetLayer {
    fn answer(self, engine: &mut Engine) -> Result<LayerDetail, Failure> {
        let layers = Layers::of(engine, &self.session, self.layer)?;
        let values = layers.comparison.values(self.layer)?;
        let sentence = words::of_layer(&layers.comparison.layers[self.layer]);
        let first = &values.first;
        let second = if self.is_whole_run { &values.second } else { &values.alone };
        let mut sight = Sight { cell: None, starts: self.starts, is_zoomed: self.is_zoomed, decimals: None };
        let both = |sight: &Sight| vec![grid(&layers.titles[0], first, sight), grid(&layers.titles[1], second, sight)];
        if first.shape() != second.shape() || first.is_empty() {
            return Ok(LayerDetail { sentence, cell: None, grids: both(&sight) });
        }
        let worst = values.worst_cell(second)?;
        let index = self.cell.filter(|&cell| cell < first.len()).unwrap_or(worst);
        let difference = difference(first, second)?;
        sight.cell = Some(index);
        let of_difference = grid("difference", &difference, &sight);
        // Enough to tell the two apart at the worst cell, as far as they still fit a table.
        let gap = difference.get(worst).as_f64().abs();
        if !sight.is_zoomed {
            // The numbers stay around the cell, in whichever slab the heat map shows.
            let around = around(first.shape(), index);
            let outer = around.len().saturating_sub(2);
            let shown = of_difference.axes.iter().take(outer).map(|axis| axis.start);
            sight.starts = Some(shown.chain(around[outer..].iter().copied()).collect());
            sight.is_zoomed = true;
        }
        sight.decimals = gap.is_normal().then(|| (1.0 - gap.log10().floor()).clamp(2.0, 5.0) as u8);
        let cell = LayerCell {
            index,
            position: shape::unravel(first.shape(), index),
            index_in_first: values.index_in_first(index),
            is_worst: index == worst,
            values: [first.show(index), second.show(index)],
            difference: short(difference.get(index)),
        };
        Ok(LayerDetail { sentence, cell: Some(cell), grids: [both(&sight), vec![of_difference]].concat() })
    }
}

/// Two NaNs, or two of one infinity, do not differ.
fn difference(first: &Tensor, second: &Tensor) -> Result<Tensor, Diagnostic> {
    let dtype = if first.dtype().is_float() && first.dtype().bits() <= 32 { DType::Float32 } else { DType::Float64 };
    let gap = |a: f64, b: f64| if a == b || a.is_nan() && b.is_nan() { 0.0 } else { b - a };
    let [first, second] = [first.contiguous()?, second.contiguous()?];
    if let (Some(a), Some(b)) = (first.as_slice::<f32>(), second.as_slice::<f32>()) {
        return Tensor::from_vec(
            first.shape(),
            a.iter().zip(b).map(|(&a, &b)| gap(a.into(), b.into()) as f32).collect(),
        );
    }
    Tensor::from_fn(dtype, first.shape(), |at| match (first.get(at), second.get(at)) {
        (Scalar::Int(a), Scalar::Int(b)) => Scalar::Int(b - a),
        (Scalar::Complex(a), b) => Scalar::Float((b.as_complex() - a).norm()),
        (a, b) => Scalar::Float(gap(a.as_f64(), b.as_f64())),
    })
}

/// Three digits are all that a difference has to say.
fn short(x: Scalar) -> String {
    let rounded = format!("{:.2e}", x.as_f64()).parse().unwrap_or(f64::NAN);
    Scalar::Float(rounded).show(DType::Float64)
}
