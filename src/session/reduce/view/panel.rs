//! One tensor of the picture at one step: only the cells that are in sight.

use super::map;
use super::region::{deepest_zoom, first_slab, fits_as_numbers, flat_index, narrowed, position, whole_region};
use crate::reduce::Reduction;
use stepfold_ops::{Cell, Panel, Step};
use stepfold_protocol::reduce::{Body, CellFrame, Mark, PanelFrame, Region, Slab, View};
use stepfold_tensor::{Scalar, shape};

/// Draws panels for one step.
pub struct Painter<'a> {
    pub reduction: &'a mut Reduction,
    pub at: u64,
    pub step: &'a Step,
    pub pointed: Option<Cell>,
}

impl Painter<'_> {
    pub fn panel(&mut self, panel: Panel, view: Option<&View>) -> PanelFrame {
        let (dtype, sizes) = self.reduction.ty(panel);
        let (sizes, mut region, mut deepest) = (sizes.to_vec(), whole_region(self.reduction, panel), None);
        let body = if shape::len(&sizes) == 0 {
            Body::Empty
        } else {
            if !fits_as_numbers(&region) {
                let followed = self.busy_cells(panel).first().map(|&(index, _)| shape::unravel(&sizes, index));
                deepest = Some(deepest_zoom(&region));
                region = narrowed(&region, &sizes, view, &followed.unwrap_or_default());
            }
            if fits_as_numbers(&region) {
                self.numbers(panel, &sizes, &region)
            } else {
                map::states(self, panel, &region)
            }
        };
        let (symbol, axes) = (self.reduction.symbol(panel), self.reduction.axes(panel));
        PanelFrame { panel, symbol, dtype, shape: sizes, axes, region, deepest_zoom: deepest, body }
    }

    /// The cells of a panel that the step reads, writes or works on.
    pub fn busy_cells(&self, panel: Panel) -> Vec<(usize, Mark)> {
        let reads = self.step.reads.iter().map(|&cell| (cell, Mark::Read));
        let writes = self.step.writes.iter().map(|&(cell, _)| (cell, Mark::Written));
        let all = reads.chain(writes).chain(self.step.target.map(|cell| (cell, Mark::Target)));
        all.filter(|(cell, _)| cell.panel == panel).map(|(cell, mark)| (cell.index, mark)).collect()
    }

    /// How a cell stands to the step and to the pointer, apart from being read or written.
    pub fn standing(&mut self, cell: Cell) -> Option<Mark> {
        let computation = &self.reduction.computation;
        let feeds = |source: Cell, result: Cell| {
            let flows = !matches!(source.panel, Panel::Output(_)) && !matches!(result.panel, Panel::Input(_));
            flows && source.panel != result.panel && computation.link(source, result).is_some()
        };
        if self.pointed.is_some_and(|pointed| feeds(cell, pointed) || feeds(pointed, cell)) {
            return Some(Mark::Linked);
        }
        let is_source = self.pointed.is_none() && !matches!(cell.panel, Panel::Output(_));
        let read_at = is_source.then(|| computation.lane(cell, self.step)).flatten()?;
        Some(if read_at <= self.at { Mark::Seen } else { Mark::Lane })
    }

    fn numbers(&mut self, panel: Panel, sizes: &[usize], region: &Region) -> Body {
        let (outer_axes, busy) = (region.outer_axes(), self.busy_cells(panel));
        let outer_sizes: Vec<usize> = outer_axes.iter().map(|&axis| region.extent(Some(axis))).collect();
        let window = self.step.window.as_ref().filter(|window| window.panel == panel);
        let is_crowded = shape::len(&outer_sizes) * region.extent(region.column_axis) > 1;
        let (mut slabs, mut widths) = (Vec::new(), vec![1; region.extent(region.column_axis)]);
        for slab in 0..shape::len(&outer_sizes) {
            let offsets = shape::unravel(&outer_sizes, slab);
            let outer: Vec<i64> = first_slab(region).iter().zip(offsets).map(|(start, at)| start + at as i64).collect();
            let mut cells = Vec::new();
            for row in region.positions(region.row_axis) {
                for (column, width) in region.positions(region.column_axis).zip(&mut widths) {
                    let position = position(region, &outer, row, column);
                    cells.push(match flat_index(sizes, &position) {
                        Some(index) => self.cell(Cell { panel, index }, &busy, is_crowded, width),
                        None => {
                            let is_read = window.is_some_and(|window| window.padding_read.as_ref() == Some(&position));
                            CellFrame {
                                index: None,
                                label: String::new(),
                                marks: Vec::from_iter(is_read.then_some(Mark::Read)),
                            }
                        }
                    });
                }
            }
            let window = window.and_then(|window| clipped(&window.ranges, region, &outer));
            slabs.push(Slab { outer, cells, window });
        }
        Body::Numbers { widths, slabs }
    }

    fn cell(&mut self, cell: Cell, busy: &[(usize, Mark)], is_crowded: bool, width: &mut usize) -> CellFrame {
        let dtype = self.reduction.ty(cell.panel).0;
        let written = self.step.writes.iter().rfind(|(each, _)| *each == cell).map(|&(_, value)| value);
        let (now, last) = (written.or_else(|| self.reduction.value(cell, self.at)), self.reduction.final_value(cell));
        let label_of = |value: Option<Scalar>| {
            value.map(|value| value.show(dtype)).map(|text| if is_crowded { abridged(text) } else { text })
        };
        let label = label_of(now.or(last)).unwrap_or_default();
        *width = [&label, &label_of(last).unwrap_or_default()]
            .iter()
            .map(|text| text.chars().count())
            .fold(*width, usize::max);
        let mut marks: Vec<Mark> =
            busy.iter().filter(|(index, _)| *index == cell.index).map(|&(_, mark)| mark).collect();
        marks.extend(now.is_none().then_some(Mark::Pending).into_iter().chain(self.standing(cell)));
        CellFrame { index: Some(cell.index), label, marks }
    }
}

/// The part of a window that lies in the grid at `outer`.
fn clipped(window: &[(i64, i64)], region: &Region, outer: &[i64]) -> Option<[(usize, usize); 2]> {
    let is_inside =
        |(&axis, at): (&usize, &i64)| window.get(axis).is_some_and(|&(start, end)| (start..end).contains(at));
    let along = |axis: Option<usize>| {
        let shown = region.positions(axis);
        let (start, end) = axis.and_then(|axis| window.get(axis).copied()).unwrap_or((0, 1));
        let (start, end) = (start.max(shown.start) - shown.start, end.min(shown.end) - shown.start);
        (start < end).then_some((start as usize, end as usize))
    };
    region
        .outer_axes()
        .iter()
        .zip(outer)
        .all(is_inside)
        .then_some([along(region.row_axis)?, along(region.column_axis)?])
}

/// Cuts each long fraction short, with an ellipsis to show it. Whole digits and exponents stay.
fn abridged(shown: String) -> String {
    const SIGNIFICANT: usize = 4;
    let mut pieces = shown.split('.');
    let mut short = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.bytes().take_while(u8::is_ascii_digit).count();
        let whole = short.bytes().rev().take_while(u8::is_ascii_digit).count();
        let is_below_one = whole == 1 && short.ends_with('0');
        let zeros = piece.bytes().take_while(|&digit| digit == b'0').count();
        let kept = if is_below_one { zeros + SIGNIFICANT - 1 } else { SIGNIFICANT.saturating_sub(whole).max(1) };
        short.push('.');
        if digits > kept + 1 {
            short.extend([&piece[..kept], "…", &piece[digits..]]);
        } else {
            short.push_str(piece);
        }
    }
    short
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_long_fractions_are_cut() {
        let shown =
            ["16777218", "2.5", "1.0625", "0.090030573", "-3.4028235e38", "123456.789", "0.33333334+1.4142135j"];
        let short = ["16777218", "2.5", "1.0625", "0.0900…", "-3.402…e38", "123456.7…", "0.333…+1.414…j"];
        assert_eq!(shown.map(|each| super::abridged(each.to_owned())), short);
    }
}
