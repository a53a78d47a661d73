//! Turns every cell of one grid into the shades and the rings of a heat map.

use std::ops::RangeInclusive;

use super::region::{first_slab, position};
use stepfold_kernels::Tally;

use super::census::{self, height};
use super::region::{Blocks, flat_index};
use stepfold_base::budget::Progress;
use stepfold_protocol::reduce::{Finding, Notable, Region, Ring};
use stepfold_tensor::{Tensor, shape};

const BLOCKS_A_SIDE: usize = 256;
/// The shade of the highest mean. Those above it stand for [`MARKED`].
const TOP_SHADE: u8 = 251;
/// A block that holds several of these shows the first.
const MARKED: [Notable; 4] = [Notable::Nan, Notable::Infinity, Notable::NegativeInfinity, Notable::Outlier];
/// A map is cut into this many sectors along each side, and a sector has at most one ring of each kind.
const SECTORS_A_SIDE: usize = 16;
/// When a kind is in more sectors than this, those that its colour fills need no ring.
const FEW_SECTORS: usize = 32;

#[derive(Clone)]
pub struct Shading {
    pub rows: Blocks,
    pub columns: Blocks,
    pub shades: Vec<u8>,
    /// The means at the ends of the ramp, unless every cell is marked.
    pub ramp: Option<(f64, f64)>,
    pub rings: Vec<Ring>,
    /// The values that are no outliers.
    pub usual: RangeInclusive<f64>,
    /// One finding, or none.
    pub outliers: Vec<Finding>,
}

#[derive(Clone, Default)]
struct Sector {
    cells: usize,
    first: Option<Ring>,
}

impl Shading {
    /// `grid` lies within the tensor. Without `usual`, its own values decide what an outlier is.
    pub fn of(tensor: &Tensor, grid: &Region, usual: Option<RangeInclusive<f64>>) -> Shading {
        let rows = Blocks::along(grid, grid.row_axis, BLOCKS_A_SIDE);
        let columns = Blocks::along(grid, grid.column_axis, BLOCKS_A_SIDE);
        let strides = shape::strides(tensor.shape());
        let [down, across] = [grid.row_axis, grid.column_axis].map(|axis| axis.map_or(0, |axis| strides[axis]));
        let corner = flat_index(tensor.shape(), &position(grid, &first_slab(grid), 0, 0)).unwrap_or(0);
        let index_of = |row: i64, column: i64| corner + row as usize * down + column as usize * across;
        let spans: Vec<_> = (0..columns.count).map(|block| columns.range(block)).collect();

        let mut tallies = vec![Tally::EMPTY; rows.count * columns.count];
        let mut progress = Progress::new((rows.extent * columns.extent) as u64);
        for (band, blocks) in tallies.chunks_mut(columns.count).enumerate() {
            if progress.reach((band * (rows.extent / rows.count) * columns.extent) as u64).is_err() {
                break;
            }
            let lines = rows.range(band);
            for (block, span) in blocks.iter_mut().zip(&spans) {
                // A block that is one cell wide is a single run downwards.
                if span.end - span.start == 1 {
                    *block = census::tally(tensor, index_of(lines.start, span.start), down, lines.clone().count());
                    continue;
                }
                for row in lines.clone() {
                    block.merge(census::tally(tensor, index_of(row, span.start), across, span.clone().count()));
                }
            }
        }
        let usual = usual.unwrap_or_else(|| usual_values(&tallies));

        let mut outliers = Vec::new();
        let mut sectors = vec![Sector::default(); MARKED.len() * SECTORS_A_SIDE * SECTORS_A_SIDE];
        let mut shades = vec![0; tallies.len()];
        let mut means = Vec::new();
        let mut ramp = Tally::EMPTY;
        for (block, tally) in tallies.iter().enumerate() {
            let (band, place) = (block / columns.count, block % columns.count);
            let cells = rows.range(band).count() * spans[place].clone().count();
            let mut mean = tally.sum / cells as f64;
            if tally.count < cells || !mean.is_finite() || !usual.contains(&tally.low) || !usual.contains(&tally.high) {
                let sector =
                    band * SECTORS_A_SIDE / rows.count * SECTORS_A_SIDE + place * SECTORS_A_SIDE / columns.count;
                mean = 0.0;
                for row in rows.range(band) {
                    for column in spans[place].clone() {
                        let index = index_of(row, column);
                        let value = height(tensor.get(index));
                        let far = (!usual.contains(&value)).then_some(Notable::Outlier);
                        let Some(kind) = census::if_not_finite(value).or(far) else {
                            // Dividing first keeps the sum of huge values finite.
                            mean += value / cells as f64;
                            continue;
                        };
                        if kind == Notable::Outlier {
                            census::record(&mut outliers, kind, tensor, index);
                        }
                        shades[block] = shades[block].max(u8::MAX - kind as u8);
                        let sector = &mut sectors[kind as usize * SECTORS_A_SIDE * SECTORS_A_SIDE + sector];
                        sector.cells += 1;
                        sector.first.get_or_insert_with(|| Ring {
                            kind,
                            index,
                            down: rows.fraction(row),
                            across: columns.fraction(column),
                        });
                    }
                }
            }
            // Rounding must not tell blocks of one value apart.
            mean = mean.max(tally.low).min(tally.high);
            if shades[block] == 0 {
                ramp.add(mean);
            }
            means.push(mean);
        }

        // Halves have a finite difference.
        let width = ramp.high / 2.0 - ramp.low / 2.0;
        for (shade, mean) in shades.iter_mut().zip(means).filter(|(shade, _)| **shade == 0) {
            let share = if width > 0.0 { (mean / 2.0 - ramp.low / 2.0) / width } else { 0.5 };
            *shade = (share * f64::from(TOP_SHADE) + 0.5) as u8;
        }
        let sector_cells = rows.extent.div_ceil(SECTORS_A_SIDE) * columns.extent.div_ceil(SECTORS_A_SIDE);
        let ramp = (ramp.count > 0).then_some((ramp.low, ramp.high));
        Shading { rows, columns, shades, ramp, rings: rings(&sectors, sector_cells), usual, outliers }
    }
}

fn rings(sectors: &[Sector], sector_cells: usize) -> Vec<Ring> {
    let mut rings = Vec::new();
    for of_kind in sectors.chunks(SECTORS_A_SIDE * SECTORS_A_SIDE) {
        let are_few = of_kind.iter().filter(|sector| sector.cells > 0).count() <= FEW_SECTORS;
        let need_one = of_kind.iter().filter(|sector| are_few || sector.cells <= sector_cells / 64);
        rings.extend(need_one.filter_map(|sector| sector.first.clone()));
    }
    rings
}

/// The range of the blocks, but for the most extreme two rows' worth of them, widened by one and a half times itself
/// at each end. That is Tukey's rule, with less trimmed as there is more data, so that a long tail is not marked.
fn usual_values(tallies: &[Tally]) -> RangeInclusive<f64> {
    /// Among equal values, only about this many others are outliers. More are a sparse pattern, to be shaded.
    const FEW: usize = 8;
    let finite = || tallies.iter().filter(|tally| tally.count > 0);
    // The highs are negated, so that the most extreme come first at both ends.
    let mut ends: [Vec<f64>; 2] = [finite().map(|each| each.low).collect(), finite().map(|each| -each.high).collect()];
    let blocks = ends[0].len();
    let mut trimmed = (2 * blocks.isqrt()).min(blocks / 8);
    while trimmed > 0 {
        let [low, negated] = ends.each_mut().map(|end| *end.select_nth_unstable_by(trimmed, f64::total_cmp).1);
        let margin = 1.5 * (-negated - low);
        if margin > 0.0 || trimmed <= FEW {
            return low - margin..=margin - negated;
        }
        trimmed /= 2;
    }
    f64::MIN..=f64::MAX
}
