//! Heat maps, for tensors too large to read as numbers. Their cost does not grow with the tensor.

use base64::Engine as _;
use serde::{Deserialize, Serialize};

use super::panel::Painter;
use super::region::flat_index;
use super::{Body, Mark, Region, Run};
use crate::api::{Call, Engine, Failure};
use crate::ops::{Cell, Panel};
use crate::tensor::{Scalar, shape};

/// Blocks along each side: of the values, and of the marks that change at each step.
const SHADES_A_SIDE: usize = 256;
const STATES_A_SIDE: usize = 64;
/// A block's shade is the mean of up to this many cells along each side.
const SAMPLES_A_SIDE: usize = 4;
const MOST_PINS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetMap {
    pub session: String,
    pub panel: Panel,
    /// As a frame gave it.
    pub region: Region,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeatMap {
    pub rows: usize,
    pub columns: usize,
    /// In base64, a byte for each block: from 0 at `low` to 254 at `high`, or 255 where it meets a NaN or an infinity.
    pub shades: String,
    pub low: String,
    pub high: String,
}

/// Positions along one axis, split evenly into blocks.
struct Blocks {
    start: i64,
    extent: u64,
    count: usize,
}

impl Blocks {
    fn along(region: &Region, axis: Option<usize>, most: usize) -> Blocks {
        let extent = region.extent(axis);
        Blocks { start: region.positions(axis).start, extent: extent as u64, count: extent.min(most) }
    }

    fn range(&self, block: usize) -> std::ops::Range<i64> {
        let edge = |block: usize| self.start + (block as u64 * self.extent / self.count as u64) as i64;
        edge(block)..edge(block + 1)
    }

    fn samples(&self, block: usize) -> impl Iterator<Item = i64> + use<> {
        let range = self.range(block);
        range.clone().step_by(range.count().div_ceil(SAMPLES_A_SIDE).max(1))
    }

    /// One position for each block. A lane is one cell thick, so its block is sampled at `preferred`.
    fn representatives(&self, preferred: Option<i64>) -> Vec<i64> {
        let choose = |range: std::ops::Range<i64>| preferred.filter(|at| range.contains(at)).unwrap_or(range.start);
        (0..self.count).map(|block| choose(self.range(block))).collect()
    }

    fn fraction(&self, position: i64) -> f32 {
        (((position - self.start) as f64 + 0.5) / self.extent as f64) as f32
    }
}

impl Call for GetMap {
    const NAME: &str = "reduce_map";
    type Reply = HeatMap;

    fn answer(self, engine: &mut Engine) -> Result<HeatMap, Failure> {
        let (run, GetMap { panel, region, .. }) = (Run::of(engine, &self.session)?, self);
        let stale = || Failure::new("The picture no longer has this part. Ask for a new frame.");
        let (dtype, sizes) = run.panels().contains(&panel).then(|| run.ty(panel)).ok_or_else(stale)?;
        let sizes = sizes.to_vec();
        let fits = |(&(start, end), &size): (&(i64, i64), &usize)| 0 <= start && start < end && end <= size as i64;
        let whole = Region::whole(run, panel);
        let is_turned = (region.row_axis, region.column_axis) != (whole.row_axis, whole.column_axis);
        if is_turned || region.ranges.len() != sizes.len() || !region.ranges.iter().zip(&sizes).all(fits) {
            return Err(stale());
        }
        let [rows, columns] =
            [region.row_axis, region.column_axis].map(|axis| Blocks::along(&region, axis, SHADES_A_SIDE));
        let strides = shape::strides(&sizes);
        let stride = |axis: Option<usize>| axis.and_then(|axis| strides.get(axis)).map_or(0, |&stride| stride);
        let corner = flat_index(&sizes, &region.position(&region.first_slab(), 0, 0)).ok_or_else(stale)?;
        let (down, across) = (stride(region.row_axis), stride(region.column_axis));
        let (mut means, mut low, mut high) = (Vec::new(), f64::INFINITY, f64::NEG_INFINITY);
        for block in 0..rows.count * columns.count {
            let (mut mean, mut count) = (0.0, 0.0);
            for row in rows.samples(block / columns.count) {
                for column in columns.samples(block % columns.count) {
                    let cell = Cell { panel, index: corner + row as usize * down + column as usize * across };
                    let value = run.final_value(cell).map_or(0.0, magnitude);
                    if value.is_finite() {
                        (low, high) = (low.min(value), high.max(value));
                    }
                    count += 1.0;
                    mean += value / count - mean / count;
                }
            }
            means.push(mean);
        }
        let shade =
            |mean: f64| if mean.is_finite() { ((mean - low) / (high - low) * 254.0).min(254.0) as u8 } else { 255 };
        let show = |end: f64| {
            if end.is_finite() { Scalar::Float(end).to(dtype.real()).show(dtype.real()) } else { "–".into() }
        };
        let shades = base64::engine::general_purpose::STANDARD.encode(Vec::from_iter(means.into_iter().map(shade)));
        Ok(HeatMap { rows: rows.count, columns: columns.count, shades, low: show(low), high: show(high) })
    }
}

fn magnitude(value: Scalar) -> f64 {
    if let Scalar::Complex(z) = value { libm::hypot(z.re, z.im) } else { value.as_f64() }
}

pub(super) fn states(painter: &mut Painter, panel: Panel, region: &Region) -> Body {
    let (sizes, outer) = (painter.run.ty(panel).1.to_vec(), region.first_slab());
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
            let cell = flat_index(&sizes, &region.position(&outer, row, column)).map(|index| Cell { panel, index });
            states.push(match cell.and_then(|cell| painter.standing(cell)) {
                Some(Mark::Linked) => 'k',
                Some(Mark::Seen) => 's',
                Some(_) => 'l',
                None if cell.is_some_and(|cell| painter.run.value(cell, painter.at).is_none()) => 'p',
                None => '.',
            });
        }
    }
    let pins = busy.into_iter().map(|(row, column, mark)| (rows.fraction(row), columns.fraction(column), mark));
    Body::Map { rows: rows.count, columns: columns.count, states, pins: pins.collect() }
}
