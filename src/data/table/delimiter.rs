//! Chooses what parts the cells: the sign that gives the header and every row of numbers one width.

use super::cell_type::CellType;
use super::grid::{Grid, Separator};
use super::split::{BARS, split};
use stepfold_protocol::table::Comma;

pub struct ChosenSeparator {
    pub separator: Separator,
    /// Present where commas may as well lie inside the numbers.
    pub rival: Option<DecimalCommaDoubt>,
}

pub struct DecimalCommaDoubt {
    pub row: usize,
    /// Such as `1,5`.
    pub word: String,
    /// Whether it is as likely as commas that part cells.
    pub is_likely: bool,
}

/// The start of the text, cut one way.
struct TrialSplit<'t> {
    grid: Grid<'t>,
    /// The rows that hold a number, and that the delimiter cuts.
    numeric: Vec<usize>,
}

pub fn choose(text: &str, comma: Option<Comma>) -> ChosenSeparator {
    let sample = sample(text);
    let plainly = |separator| ChosenSeparator { separator, rival: None };
    let delimiters = [b'\t', b';', b'|', b',']
        .into_iter()
        .filter(|&sign| sample.contains(char::from(sign)) || (sign == b'|' && sample.contains(BARS)));
    let mut with_stray_quote = None;
    let mut trials = Vec::new();
    for separator in delimiters.map(Separator::Delimiter) {
        match TrialSplit::of(sample, separator) {
            Some(trial) => trials.push(trial),
            // A stray quote. The reading of the whole text reports it, unless another delimiter suits.
            None => with_stray_quote = with_stray_quote.or(Some(separator)),
        }
    }
    if let Some(separator) = with_stray_quote.filter(|_| trials.iter().all(|trial| !trial.is_headed())) {
        return plainly(separator);
    }
    // Of equal ones, the earlier delimiter is the less likely to be there for another reason.
    let best = trials.iter().rev().max_by_key(|trial| (trial.is_headed(), trial.numeric.len(), trial.number_bytes()));
    let (Some(best), Some(spaces)) = (best, TrialSplit::of(sample, Separator::Spaces)) else {
        return plainly(Separator::Spaces);
    };
    if best.numeric.is_empty() {
        let cuts_all =
            |trial: &&TrialSplit| trial.cuts_every_row() && (trial.grid.rows.len() > 1 || spaces.numeric.is_empty());
        return plainly(trials.iter().find(cuts_all).map_or(Separator::Spaces, |trial| trial.grid.separator));
    }
    if best.is_headed() {
        return plainly(best.grid.separator);
    }
    if best.grid.separator == Separator::Delimiter(b',')
        && let Some(choice) = weigh_commas(best, &spaces, comma)
    {
        return choice;
    }
    plainly(if best.is_outnumbered_by(&spaces) { Separator::Spaces } else { best.grid.separator })
}

/// Enough whole lines to see what the table is like.
fn sample(text: &str) -> &str {
    const MOST_LINES: usize = 400;
    const ENOUGH_BYTES: usize = 1 << 16;
    const MOST_BYTES: usize = 1 << 20;
    let start = &text[..text.floor_char_boundary(MOST_BYTES)];
    let mut quotes = 0;
    let mut from = 0;
    for (count, (end, _)) in start.match_indices(['\n', '\r']).enumerate() {
        quotes += start[from..end].matches('"').count();
        from = end;
        if quotes % 2 == 0 && (count >= MOST_LINES || (count >= 10 && end >= ENOUGH_BYTES)) {
            return &start[..end];
        }
    }
    start
}

/// `None` unless every row with a comma also reads with its commas inside numbers.
fn weigh_commas(commas: &TrialSplit, spaces: &TrialSplit, asked: Option<Comma>) -> Option<ChosenSeparator> {
    let joined = |row: usize| {
        let mut cells = spaces.grid.words(row).zip(spaces.grid.kinds(row));
        let cell = cells.find(|&(word, &kind)| kind == CellType::Number && word.contains(','))?;
        (!spaces.grid.raw(row).contains('"')).then_some(cell.0)
    };
    let rivals: Vec<(usize, &str)> = spaces.numeric.iter().filter_map(|&row| Some((row, joined(row)?))).collect();
    if rivals.len() < commas.numeric.len() {
        return None;
    }
    let is_one_column = spaces.numeric.iter().rev().take(rivals.len()).all(|&row| spaces.grid.room(row) == 1);
    let first = spaces.numeric[0];
    let is_titled = spaces.grid.live_rows().any(|row| row + 1 == first) && spaces.grid.rows[first].blanks_above == 0;
    let is_even = commas.is_even()
        && spaces.numeric.iter().skip_while(|&&row| row < rivals[0].0).count() == rivals.len()
        && (first == rivals[0].0 || spaces.grid.has(first, CellType::Label));
    let is_padded = |word: &str| {
        word.split(',').skip(1).any(|part| part.len() > 1 && part.starts_with('0') && !part.starts_with("0."))
    };
    let padded = rivals.iter().find(|rival| is_padded(rival.1));
    let are_inside = match is_one_column {
        true => is_titled && !is_even,
        false => spaces.is_headed() || (commas.has_broken_cell() && spaces.numeric.len() > 1),
    };
    if are_inside && asked != Some(Comma::Separator) {
        return Some(ChosenSeparator { separator: Separator::Spaces, rival: None });
    }
    let &(row, word) = padded.unwrap_or(&rivals[0]);
    let is_likely = !is_one_column || !is_even || is_titled || padded.is_some();
    let separator =
        if matches!(asked, None | Some(Comma::Separator)) { Separator::Delimiter(b',') } else { Separator::Spaces };
    Some(ChosenSeparator { separator, rival: Some(DecimalCommaDoubt { row, word: word.to_owned(), is_likely }) })
}

impl<'t> TrialSplit<'t> {
    fn of(sample: &'t str, separator: Separator) -> Option<Self> {
        let grid = split(sample, separator).ok()?;
        let is_cut = |row| separator == Separator::Spaces || grid.room(row) > 1 || grid.raw(row).starts_with(BARS);
        let numeric = grid.live_rows().filter(|&row| grid.has(row, CellType::Number) && is_cut(row)).collect();
        Some(TrialSplit { grid, numeric })
    }

    fn is_even(&self) -> bool {
        self.numeric.windows(2).all(|pair| self.grid.room(pair[0]) == self.grid.room(pair[1]))
    }

    fn cuts_every_row(&self) -> bool {
        let mut widths = self.grid.live_rows().map(|row| self.grid.room(row));
        widths.next().is_some_and(|first| first > 1 && widths.all(|width| width == first))
    }

    /// Whether a row of words stands above a row of numbers, and is as wide.
    fn is_headed(&self) -> bool {
        let grid = &self.grid;
        self.numeric.iter().filter(|&&row| row > 0 && grid.room(row) > 1).any(|&row| {
            let above = row - 1;
            grid.room(above) == grid.room(row)
                && !grid.rows[above].is_comment
                && !grid.has(above, CellType::Number)
                && !grid.is_prose(above, row)
        })
    }

    fn number_bytes(&self) -> usize {
        let cells = self.numeric.iter().flat_map(|&row| self.grid.words(row).zip(self.grid.kinds(row)));
        cells.filter(|cell| *cell.1 == CellType::Number).map(|(word, _)| word.len() + 1).sum()
    }

    /// Whether a cell looks like the halves of two numbers, as `5 -2` does.
    fn has_broken_cell(&self) -> bool {
        let mut cells = self.numeric.iter().flat_map(|&row| self.grid.words(row).zip(self.grid.kinds(row)));
        cells.any(|(word, &kind)| kind == CellType::Unreadable && word.contains([' ', '\t']))
    }

    /// Whether the delimiter is only in a title or a remark, beside more rows that have none.
    fn is_outnumbered_by(&self, spaces: &TrialSplit) -> bool {
        let cut_lines: Vec<usize> = self.numeric.iter().map(|&row| self.grid.rows[row].line).collect();
        let from = if cut_lines.len() > 1 { cut_lines[0] } else { 0 };
        let lines = spaces.numeric.iter().map(|&row| spaces.grid.rows[row].line);
        lines.filter(|line| *line >= from && cut_lines.binary_search(line).is_err()).count() > cut_lines.len()
    }
}
