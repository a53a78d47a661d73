//! Tells a table's header from its titles and from its first row of values.

use std::ops::Range;

use super::super::cells::{excerpt, not_a_number};
use super::Findings;
use super::cell_type::CellType;
use super::frame::TypicalRow;
use super::grid::{Fault, Separator};
use stepfold_base::diagnostic::counted;
use stepfold_protocol::table::{Switch, TableChoices};

/// Titles lie above the header, and values start below it. It is empty in a table that has none.
pub struct HeaderRows {
    pub header: Range<usize>,
    pub lacks_corner: bool,
}

/// The likeliest header, and why that would only be a guess.
struct HeaderGuess {
    header: Range<usize>,
    doubt: Option<Fault>,
}

const REMOVE_HEADER: &str = "If it is a header, say so or remove it.";

pub fn find(typical: &TypicalRow, asked: Option<usize>, findings: &mut Findings) -> HeaderRows {
    let grid = typical.grid;
    let HeaderGuess { header: found, doubt } = match &grid.marked_header {
        Some(header) => HeaderGuess { header: header.clone(), doubt: None },
        None => typical.guess(),
    };
    let header =
        asked.map_or(found.clone(), |count| found.start..found.start.saturating_add(count).min(grid.rows.len()));
    let doubt = doubt.filter(|_| asked.is_none());
    let mut counts = vec![0, 1, found.len(), header.len()];
    // A row without numbers below the header may be its second row.
    counts.extend((found.end + 1 < grid.rows.len() && typical.numbers(found.end) == 0).then_some(found.len() + 1));
    counts.sort_unstable();
    counts.dedup();
    let answer = |&count: &usize| {
        let label = if count == 0 { "None".to_owned() } else { counted(count, "row") };
        (label, TableChoices { header: Some(count), ..TableChoices::default() })
    };
    findings.offer(Switch {
        label: "Header".to_owned(),
        answers: counts.iter().map(answer).collect(),
        chosen: counts.iter().position(|&count| count == header.len() && doubt.is_none()),
    });
    findings.faults.extend(doubt);
    let lacks_corner = header.len() == 1
        && header.end < grid.rows.len()
        && grid.room(header.start).checked_add(1) == Some(typical.width);
    HeaderRows { header, lacks_corner }
}

impl TypicalRow<'_> {
    fn guess(&self) -> HeaderGuess {
        let grid = self.grid;
        let having = |is_such: &dyn Fn(usize) -> bool| grid.live_rows().find(|&row| is_such(row));
        let sure =
            having(&|row| self.is_complete(row)).or_else(|| having(&|row| self.fits(row) && self.numbers(row) > 0));
        let sure = sure.unwrap_or(0);
        let above = Vec::from_iter(grid.live_rows().take_while(|&row| row < sure));
        // A row of numbers alone is never a title.
        let is_bare = |row| grid.has(row, CellType::Number) && !grid.kinds(row).iter().any(|kind| kind.is_text());
        let before_values = above.iter().copied().take_while(|&row| !is_bare(row));
        let headings = Vec::from_iter(before_values.filter(|&row| self.is_heading(row) && !grid.is_prose(row, sure)));
        match headings[..] {
            [.., last] if !self.is_over_numeric_header(last, sure) => self.under_words(&headings, sure),
            [.., _] => self.without_words(sure),
            [] => self.without_words(
                above.into_iter().find(|&row| is_bare(row) || self.may_hold_values(row)).unwrap_or(sure),
            ),
        }
    }

    fn is_heading(&self, row: usize) -> bool {
        let words = self.count(row, CellType::is_text);
        let is_last_named = self.numeric.last().is_some_and(|&column| self.grid.kind(row, column).is_text());
        self.fits(row) && self.numbers(row) == 0 && (is_last_named || (words > 0 && self.grid.filled_count(row) > 1))
    }

    /// As “Sales” and “Costs” each stand over several years.
    fn is_over_numeric_header(&self, row: usize, next: usize) -> bool {
        row + 1 == next && self.count(row, CellType::is_text) < self.numeric.len() && self.holds_years(next)
    }

    fn may_hold_values(&self, row: usize) -> bool {
        let is_set_apart = self.grid.rows[row + 1].blanks_above > 0;
        if self.fits(row) {
            let has_value = self.count(row, |kind| matches!(kind, CellType::Number | CellType::Missing)) > 0;
            has_value || (!is_set_apart && self.is_labelled(row)) || self.grid.filled_count(row) == 0
        } else {
            !is_set_apart && self.grid.has(row, CellType::Number) && self.is_labelled(row)
        }
    }

    /// The header is the last row of words. Where rows of words follow one another, the later may be faulty values.
    fn under_words(&self, headings: &[usize], values: usize) -> HeaderGuess {
        let grid = self.grid;
        let last = headings[headings.len() - 1];
        let paragraph = (1..=last).rfind(|&row| grid.rows[row].blanks_above > 0).unwrap_or(0);
        let is_full = |row| self.count(row, CellType::is_text) == self.numeric.len();
        let first = headings.iter().copied().find(|&row| row >= paragraph).unwrap_or(last);
        let header = first..last + 1;
        let suspect = headings
            .iter()
            .copied()
            .filter(|row| header.contains(row))
            .skip_while(|&row| !is_full(row))
            .skip(1)
            .find(|&row| !self.holds_units(row));
        let column_of = |row| self.numeric.iter().copied().find(|&column| grid.kind(row, column).is_text());
        let doubt = if let Some(row) = suspect {
            let column = column_of(row);
            let word = excerpt(grid.word(row, column.unwrap_or(0)));
            let message = format!(
                "`{word}` is not a number, so this row is either faulty or a second row of the header. {REMOVE_HEADER}"
            );
            Some(Fault { row, column, message })
        } else if !grid.has(first, CellType::Label) {
            Some(self.faulty_or_header(first))
        } else {
            (grid.filled_len(last) > grid.room(values)).then(|| self.misfit(last, values))
        };
        HeaderGuess { header, doubt }
    }

    fn holds_units(&self, row: usize) -> bool {
        const UNITS: &str = "% ° °C °F K m cm mm µm nm km in ft g kg mg lb t s ms min h d Hz kHz V mV A mA W kW kWh J N Pa kPa \
            hPa bar L l mL ml mol $ € £ USD EUR years f32 f64 i32 i64 u32 str bool date";
        let is_unit = |word: &str| {
            let is_bracketed = word.starts_with(['(', '[', '<']) && word.ends_with([')', ']', '>']);
            let is_known =
                |part: &str| UNITS.split(' ').any(|unit| unit == part.trim_end_matches(['2', '3', '²', '³', '^']));
            word.is_empty() || is_bracketed || word.split('/').all(is_known)
        };
        // In a row with a label, `m` or `A` is as likely to be a faulty value.
        let first = self.grid.word(row, self.grid.first_filled(row));
        let has_label = self.is_labelled(row) && !is_unit(first) && !first.to_lowercase().starts_with("unit");
        !has_label && self.numeric.iter().all(|&column| is_unit(self.grid.word(row, column)))
    }

    /// `row` is the first that may hold values, and no row of words as wide stands above it.
    fn without_words(&self, row: usize) -> HeaderGuess {
        let grid = self.grid;
        let doubting = |doubt| HeaderGuess { header: row..row, doubt: Some(doubt) };
        let asking = |why: &str| doubting(Fault { row, column: None, message: format!("{why} {REMOVE_HEADER}") });
        let Some(next) = grid.live_rows().find(|&next| next > row).filter(|_| self.fits(row)) else {
            return self.under_short_line(row);
        };
        let corner = grid.first_filled(next);
        let has_blank_corner = (corner + 1..self.width).contains(&grid.first_filled(row))
            && (grid.first_filled(row)..self.width).all(|column| grid.kind(row, column) != CellType::Empty);
        if has_blank_corner
            && (grid.kind(next, corner).is_text() || self.counts_from_zero(row) || self.holds_years(row))
        {
            HeaderGuess { header: row..row + 1, doubt: None }
        } else if has_blank_corner {
            asking("This row may be a header over an index, or a row of values whose first cell is empty.")
        } else if self.count(row, CellType::is_text) > 0 {
            doubting(self.faulty_or_header(row))
        } else if grid.filled_count(row) == 1 && self.is_labelled(row) {
            asking("This line may be a title, or a row whose values are missing.")
        } else if self.holds_years(row) {
            asking("This row may be a header of years, or a row of values.")
        } else if self.is_unlike_the_rest(row) {
            asking("This row may be a header of numbers, or a row of values.")
        } else {
            self.under_short_line(row)
        }
    }

    /// A line of words that is not as wide as the rows is a title, or a header with no cell above an index.
    fn under_short_line(&self, row: usize) -> HeaderGuess {
        let grid = self.grid;
        let none = HeaderGuess { header: row..row, doubt: None };
        let is_near = |&above: &usize| grid.rows[row].blanks_above == 0 && !grid.rows[above].is_comment;
        let Some(above) = row.checked_sub(1).filter(is_near) else { return none };
        if grid.has(above, CellType::Number)
            || grid.is_prose(above, row)
            || grid.raw(above).trim_end().ends_with([':', '='])
        {
            return none;
        }
        let is_one_short = grid.room(above).checked_add(1) == Some(self.width);
        let has_labels = grid.kind(row, 0).is_text();
        let header = above..row;
        match grid.separator {
            Separator::Spaces if is_one_short || (has_labels && (2..self.width).contains(&grid.room(above))) => {
                HeaderGuess { header, doubt: None }
            }
            Separator::Delimiter(delimiter) if grid.filled_count(above) > 1 && !self.fits(above) => {
                // `ann,1,5` under `name,score` has a decimal comma.
                let is_sure = is_one_short && has_labels && delimiter != b',';
                HeaderGuess { header, doubt: (!is_sure).then(|| self.misfit(above, row)) }
            }
            _ => none,
        }
    }

    fn misfit(&self, header: usize, values: usize) -> Fault {
        let (headings, width) = (self.grid.filled_len(header), self.grid.room(values));
        let has_commas_to_spare = self.grid.separator == Separator::Delimiter(b',') && headings < width;
        let hint = if has_commas_to_spare { ", and write decimals with a point" } else { "" };
        let headings = counted(headings, "heading");
        let message = format!(
            "This line has {headings}, but the next row has {}. Give each column one heading{hint}.",
            counted(width, "cell")
        );
        Fault { row: header, column: None, message }
    }

    fn faulty_or_header(&self, row: usize) -> Fault {
        let column = self.numeric.iter().copied().find(|&column| self.grid.kind(row, column).is_text());
        let fault = not_a_number(self.grid.word(row, column.unwrap_or(0)));
        Fault { row, column, message: format!("{fault} If this row is a header, say so or remove it.") }
    }

    /// The row's numbers, if all are whole.
    fn whole_numbers(&self, row: usize) -> Option<Vec<i64>> {
        let columns = self.numeric.iter().filter(|&&column| self.grid.kind(row, column) == CellType::Number);
        columns
            .map(|&column| self.grid.word(row, column).parse().ok())
            .collect::<Option<Vec<_>>>()
            .filter(|numbers| !numbers.is_empty())
    }

    /// This is how pandas names columns by default.
    fn counts_from_zero(&self, row: usize) -> bool {
        self.whole_numbers(row).is_some_and(|numbers| numbers.iter().copied().eq(0..numbers.len() as i64))
    }

    /// The words of the numbers in the next few rows.
    fn numbers_below(&self, row: usize) -> impl Iterator<Item = &str> {
        const FEW: usize = 20;
        let rows = self.grid.live_rows().filter(move |&other| other > row).take(FEW);
        let cells = rows.flat_map(|row| self.numeric.iter().map(move |&column| (row, column)));
        cells
            .filter(|&(row, column)| self.grid.kind(row, column) == CellType::Number)
            .map(|(row, column)| self.grid.word(row, column))
    }

    /// Whether the row holds years, and the rows below it do not look the same.
    fn holds_years(&self, row: usize) -> bool {
        let is_year = |number: &i64| (1800..=2100).contains(number);
        let Some(years) = self.whole_numbers(row).filter(|numbers| numbers.iter().all(is_year)) else { return false };
        let is_run = years.len() > 1 && years.windows(2).all(|pair| pair[0].abs_diff(pair[1]) == 1);
        let near = if years.len() > 1 || self.is_labelled(row) { 1800..=2100 } else { 500..=9999 };
        let is_near = |word: &str| word.parse().is_ok_and(|number: i64| near.contains(&number));
        let (all, alike) =
            self.numbers_below(row).fold((0, 0), |(all, alike), word| (all + 1, alike + usize::from(is_near(word))));
        alike < all && (is_run || alike * 2 < all)
    }

    /// Whether the row starts with a usual heading, or counts upwards over rows that all have decimals.
    fn is_unlike_the_rest(&self, row: usize) -> bool {
        const HEADINGS: &str = "name id student item product region country state city firm company team group class category label \
            sample subject year month week day date time age dose size model method";
        let first = self.grid.word(row, self.grid.first_filled(row)).to_lowercase();
        let is_repeated =
            self.grid.live_rows().any(|other| other > row && self.grid.word(other, 0).eq_ignore_ascii_case(&first));
        if (HEADINGS.split(' ').any(|heading| heading == first) || first.contains('\\')) && !is_repeated {
            return true;
        }
        let Some(numbers) = self.whole_numbers(row).filter(|numbers| numbers.len() > 1) else { return false };
        let is_scale = self.is_labelled(row) && numbers.is_sorted_by(|a, b| a < b) && self.grid.rows.len() > row + 2;
        (is_scale || self.counts_from_zero(row)) && self.numbers_below(row).all(|word| word.contains(['.', ',']))
    }
}
