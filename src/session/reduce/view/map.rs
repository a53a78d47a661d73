//! Heat maps, for tensors too large to read as numbers. Their values are read once, and no step's cost grows with them.

use super::census;
use super::panel::Painter;
use super::region::{Blocks, first_slab, flat_index, position, whole_grid, whole_region};
use super::shading::Shading;
use crate::reduce::Reduction;
use base64::Engine as _;
use stepfold_ops::{Cell, Panel};
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{Body, Finding, GetMap, HeatMap, Mark, Notable, Region};
use stepfold_tensor::{DType, Scalar, Tensor, shape};

/// Blocks along each side, for the marks that change at each step.
const STATES_A_SIDE: usize = 64;
const MOST_PINS: usize = 16;

/// What has been read of one panel, so that zooming and stepping do not read it again.
pub struct Survey {
    panel: Panel,
    findings: Vec<Finding>,
    /// The grid that was last on show, whole.
    grid: Region,
    shading: Shading,
}

pub fn heat_map(reduction: &mut Reduction, request: &GetMap) -> Result<HeatMap, Failure> {
    let GetMap { panel, region, .. } = request.clone();
    let stale = || Failure::new("The picture no longer has this part. Ask for a new frame.");
    let tensor = reduction.panels().contains(&panel).then(|| reduction.tensor(panel)).flatten().ok_or_else(stale)?;
    let fits = |(&(start, end), &size): (&(i64, i64), &usize)| 0 <= start && start < end && end <= size as i64;
    let whole = whole_region(reduction, panel);
    let is_turned = (region.row_axis, region.column_axis) != (whole.row_axis, whole.column_axis);
    if is_turned || region.ranges.len() != tensor.rank() || !region.ranges.iter().zip(tensor.shape()).all(fits) {
        return Err(stale());
    }
    let survey = reduction.take_survey(panel, &tensor, whole_grid(&region, tensor.shape()));
    let shading = match region == survey.grid {
        true => survey.shading.clone(),
        false => Shading::of(&tensor, &region, Some(survey.shading.usual.clone())),
    };
    let ends = survey.findings.iter().position(|each| each.kind == Notable::Least);
    let (not_finite, ends) = survey.findings.split_at(ends.unwrap_or(survey.findings.len()));
    let findings = not_finite.iter().chain(&survey.shading.outliers).chain(ends).cloned().collect();
    reduction.surveys.push(survey);

    let are_cells = shading.shades.len() == shading.rows.extent * shading.columns.extent;
    let [low, high] = match shading.ramp {
        Some(ends) if are_cells && tensor.dtype().is_float() => {
            [ends.0, ends.1].map(|end| Scalar::Float(end).show(tensor.dtype()))
        }
        Some((low, high)) => ramp_labels(low, high),
        None => Default::default(),
    };
    Ok(HeatMap {
        rows: shading.rows.count,
        columns: shading.columns.count,
        shades: base64::engine::general_purpose::STANDARD.encode(shading.shades),
        low,
        high,
        rings: shading.rings,
        findings,
    })
}

impl Reduction {
    fn take_survey(&mut self, panel: Panel, tensor: &Tensor, grid: Region) -> Survey {
        let known = self.surveys.iter().position(|survey| survey.panel == panel);
        let findings = match known.map(|at| self.surveys.swap_remove(at)) {
            Some(survey) if survey.grid == grid => return survey,
            Some(survey) => survey.findings,
            None => census::take(tensor),
        };
        Survey { panel, findings, shading: Shading::of(tensor, &grid, None), grid }
    }
}

/// The ends of a ramp: whole numbers and quarters exactly, and others with the fewest
/// digits that put them within half a shade of their place.
fn ramp_labels(low: f64, high: f64) -> [String; 2] {
    let slack = if high > low { high / 512.0 - low / 512.0 } else { high.abs() / 1e9 };
    [low, high].map(|end| {
        let is_short = (end * 4.0).fract() == 0.0 && end.abs() < 1e15;
        let mut rounded = (3..17).filter(|_| !is_short).filter_map(|digits| format!("{end:.digits$e}").parse().ok());
        let short = rounded.find(|short: &f64| (short - end).abs() <= slack);
        Scalar::Float(short.unwrap_or(end)).show(DType::Float64)
    })
}

pub fn states(painter: &mut Painter, panel: Panel, region: &Region) -> Body {
    let (sizes, outer) = (painter.reduction.ty(panel).1.to_vec(), first_slab(region));
    let [rows, columns] = [region.row_axis, region.column_axis].map(|axis| Blocks::along(region, axis, STATES_A_SIDE));
    let in_sight = |(index, mark): (usize, Mark)| {
        let position = shape::unravel(&sizes, index);
        let along = |axis: Option<usize>| axis.map_or(0, |axis| position[axis] as i64);
        let is_shown =
            position.iter().zip(&region.ranges).all(|(&at, &(start, end))| (start..end).contains(&(at as i64)));
        is_shown.then(|| (along(region.row_axis), along(region.column_axis), mark))
    };
    let busy: Vec<_> = painter.busy_cells(panel).into_iter().filter_map(in_sight).take(MOST_PINS).collect();
    let sampled_columns = columns.representatives(busy.first().map(|pin| pin.1));
    let mut states = String::new();
    for row in rows.representatives(busy.first().map(|pin| pin.0)) {
        for &column in &sampled_columns {
            let cell = flat_index(&sizes, &position(region, &outer, row, column)).map(|index| Cell { panel, index });
            states.push(match cell.and_then(|cell| painter.standing(cell)) {
                Some(Mark::Linked) => 'k',
                Some(Mark::Seen) => 's',
                Some(_) => 'l',
                None if cell.is_some_and(|cell| painter.reduction.value(cell, painter.at).is_none()) => 'p',
                None => '.',
            });
        }
    }
    let pins = busy.into_iter().map(|(row, column, mark)| (rows.fraction(row), columns.fraction(column), mark));
    Body::Map { rows: rows.count, columns: columns.count, states, pins: pins.collect() }
}
