//! Finds the rows that sum up the others. A row is skipped unasked only if its name and its numbers both say so.

use super::super::cells::excerpt;
use super::super::number;
use super::Findings;
use super::cell_type::CellType;
use super::frame::{Frame, TypicalRow};
use super::grid::{Grid, Separator};
use super::style::Style;
use stepfold_protocol::table::{Role, Switch, TableChoices, Totals};

#[derive(Clone, Copy, PartialEq)]
pub enum Summary {
    Sum,
    Mean,
    /// A median, a maximum and the like.
    Other,
}

pub fn is_sum_name(label: &str) -> bool {
    summary_named(label) == Some(Summary::Sum)
}

fn summary_named(label: &str) -> Option<Summary> {
    const SUMS: &str = "total totals subtotal subtotals sum sums gesamt insgesamt gesamtergebnis gesamtsumme summe zwischensumme \
        totale totales totaal totalt totaux suma summa somme somma soma razem ogółem celkem összesen yhteensä toplam jumlah \
        итого всего σύνολο 合计 总计 小计 合計 總計 小計 합계 총계";
    const WHOLE_SUMS: [&str; 7] = ["all", "overall", "combined", "altogether", "tot", "σ", "∑"];
    const MEANS: &str =
        "mean means average averages avg mittelwert durchschnitt moyenne promedio média gemiddelde среднее 平均";
    const OTHERS: &str = "median min minimum max maximum std sd stdev stddev variance count";
    const LONGEST: usize = 60;
    let label = (label.len() <= LONGEST).then(|| label.to_lowercase())?;
    let has_word = |names: &str| {
        label
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| word.len() > 2 && names.contains(word) && names.split(' ').any(|name| name == word))
    };
    let whole = label.trim_end_matches([':', '.']);
    match whole {
        _ if has_word(SUMS) || WHOLE_SUMS.contains(&whole) => Some(Summary::Sum),
        _ if has_word(MEANS) => Some(Summary::Mean),
        _ => OTHERS.split(' ').any(|name| name == whole).then_some(Summary::Other),
    }
}

/// Marks the rows that are named as totals, and returns them. Any but a sum must stand at the table's end.
pub fn mark_named(typical: &TypicalRow, frame: &mut Frame) -> Vec<(usize, Summary)> {
    let grid = typical.grid;
    let label_columns = 0..typical.numeric.last().copied().unwrap_or(0);
    let name_of = |row: usize| {
        let mut labels = label_columns.clone().filter(|&column| grid.kind(row, column) == CellType::Label);
        labels.find_map(|column| summary_named(grid.word(row, column)))
    };
    let rows = Vec::from_iter(frame.rows(Role::Values).map(|row| (row, name_of(row))));
    let Some(&(last_plain, _)) = rows.iter().rfind(|row| row.1.is_none()) else { return Vec::new() };
    // Max is also a name, and the last row of pandas's `describe`.
    let is_lone = matches!(rows[..], [.., (_, None), (_, Some(Summary::Other))]);
    let named = rows.into_iter().filter_map(|(row, summary)| Some((row, summary?)));
    let named =
        Vec::from_iter(named.filter(|&(row, summary)| summary == Summary::Sum || (row > last_plain && !is_lone)));
    named.iter().for_each(|&(row, _)| frame.roles[row] = Role::Total);
    named
}

/// The numbers of the columns that are read.
pub struct NumericColumns<'a> {
    pub grid: &'a Grid<'a>,
    pub columns: &'a [usize],
    pub style: Style,
}

/// The sum of each column over some rows.
#[derive(Clone)]
struct Sums {
    of_columns: Vec<f64>,
    terms: usize,
}

impl NumericColumns<'_> {
    /// Settles the role of each row that may be a total.
    pub fn settle(
        &self,
        frame: &mut Frame,
        named: &[(usize, Summary)],
        asked: Option<Totals>,
        findings: &mut Findings,
    ) {
        let (rows, doubt) = match named {
            [] => match self.unnamed(frame) {
                Some((row, what)) => (
                    vec![row],
                    Some((row, format!("This row is the {what} of the others, so it may be no row of values."))),
                ),
                None => return,
            },
            _ => {
                let why = "This row is named like a total, but the other rows do not add up to it.";
                (
                    Vec::from_iter(named.iter().map(|each| each.0)),
                    self.unproved(frame, named).map(|row| (row, why.to_owned())),
                )
            }
        };
        let choice = asked.or(doubt.is_none().then_some(Totals::Skip));
        let answer =
            |label: &str, totals| (label.to_owned(), TableChoices { totals: Some(totals), ..TableChoices::default() });
        findings.offer(Switch {
            label: if rows.len() == 1 { "Totals row" } else { "Totals rows" }.to_owned(),
            answers: vec![answer("Skip", Totals::Skip), answer("Read", Totals::Read)],
            chosen: choice.map(|choice| usize::from(choice == Totals::Read)),
        });
        let role = if choice == Some(Totals::Skip) { Role::Total } else { Role::Values };
        rows.iter().for_each(|&row| frame.roles[row] = role);
        let first = excerpt(&self.grid.text(rows[0]));
        match (choice, doubt, rows.len()) {
            (None, Some((row, why)), _) => {
                findings.refuse(row, None, format!("{why} Say whether to skip it, or remove it."))
            }
            (Some(Totals::Skip), _, 1) => findings.notes.push(format!("Skipped the totals row “{first}”.")),
            (Some(Totals::Skip), _, count) => {
                findings.notes.push(format!("Skipped {count} totals rows, from “{first}”."))
            }
            _ => {}
        }
    }

    fn value(&self, row: usize, column: usize) -> Option<f64> {
        let is_number = self.grid.kind(row, column) == CellType::Number;
        is_number
            .then(|| number::parse(&self.style.plain(self.grid.word(row, column))))
            .flatten()
            .map(|value| value.as_f64())
    }

    fn sums(&self, rows: impl Iterator<Item = usize>) -> Sums {
        let mut sums = Sums { of_columns: vec![0.0; self.columns.len()], terms: 0 };
        for row in rows {
            sums.terms += 1;
            for (sum, &column) in sums.of_columns.iter_mut().zip(self.columns) {
                *sum += self.value(row, column).filter(|value| !value.is_nan()).unwrap_or(0.0);
            }
        }
        sums
    }

    /// In how many columns the row holds such a summary, other than 0. With `is_rounded`, its last digit may be off.
    fn matches(&self, row: usize, summary: Summary, sums: &Sums, is_rounded: bool) -> usize {
        let agrees = |&(&column, &sum): &(&usize, &f64)| {
            let decimals =
                self.style.plain(self.grid.word(row, column)).split_once('.').map_or(0, |parts| parts.1.len());
            let half_digit = if is_rounded && decimals > 0 { 0.5 * libm::pow(0.1, decimals as f64) } else { 0.0 };
            let (expected, slack) = match summary {
                Summary::Mean => (sum / sums.terms as f64, half_digit),
                _ => (sum, half_digit * sums.terms.isqrt() as f64 * 2.0),
            };
            let is_close = |value: f64| value != 0.0 && (value - expected).abs() <= slack + 1e-9 * value.abs();
            self.value(row, column).is_some_and(|value| value.is_finite() && is_close(value))
        };
        self.columns.iter().zip(&sums.of_columns).filter(agrees).count()
    }

    /// The first of the named rows that its numbers do not bear out.
    fn unproved(&self, frame: &Frame, named: &[(usize, Summary)]) -> Option<usize> {
        let all = self.sums(frame.rows(Role::Values));
        let mut is_proved = false;
        let mut section_start = 0;
        for &(row, summary) in named {
            let section = self.sums((section_start..row).filter(|&row| frame.roles[row] == Role::Values));
            section_start = row;
            let numbers = self
                .columns
                .iter()
                .filter(|&&column| self.value(row, column).is_some_and(|value| value != 0.0))
                .count();
            // A row of totals often has a mean or a share in some columns.
            let is_borne_out = |sums: &Sums| self.matches(row, summary, sums, true) * 2 >= numbers.max(1);
            is_proved = match summary {
                Summary::Other => is_proved,
                _ => is_borne_out(&all) || is_borne_out(&section),
            };
            if !is_proved {
                return Some(row);
            }
        }
        None
    }

    /// A first or last row that is the sum or the mean of the others, where that is hardly chance.
    fn unnamed(&self, frame: &Frame) -> Option<(usize, &'static str)> {
        let grid = self.grid;
        let rows = frame.rows(Role::Values);
        let (first, last) = (rows.clone().next()?, rows.clone().next_back()?);
        let has_label = |row| grid.has(row, CellType::Label);
        if !has_label(first) && frame.header.is_empty() && grid.separator != Separator::Sheet {
            return None;
        }
        let is_set_apart = (has_label(first) && !has_label(last)) || grid.rows[last].blanks_above > 0;
        let width = self.columns.len();
        let is_most = |matches: usize| matches == width.max(1) || (matches >= 2 && matches * 2 >= width);
        [Some(last), has_label(first).then_some(first)].into_iter().flatten().find_map(|row| {
            let others = rows.clone().filter(|&other| other != row);
            let is_nonzero = |&other: &usize| self.columns.iter().any(|&column| self.value(other, column) != Some(0.0));
            let least_terms = if row == last && is_set_apart { 2 } else { 3 };
            others.clone().filter(is_nonzero).nth(least_terms - 1)?;
            let sums = self.sums(others.clone());
            let is_varied = others
                .clone()
                .any(|other| self.columns.iter().any(|&column| self.value(other, column) != self.value(row, column)));
            if is_most(self.matches(row, Summary::Sum, &sums, false)) {
                Some((row, "sum"))
            } else {
                (row == last && width > 1 && is_varied && self.matches(row, Summary::Mean, &sums, false) == width)
                    .then_some((row, "mean"))
            }
        })
    }
}
