//! What pandas and R print: cells that are told apart by their places in the line, beside an index.

use std::ops::Range;

use super::cell_type::CellType;
use super::grid::{Grid, Separator};
use super::split::{Line, is_rule, lines};

/// `None` for a text that is no printout.
pub fn read(text: &str) -> Option<Grid<'_>> {
    series(text).or_else(|| r_vector(text)).or_else(|| data_frame(text))
}

/// A Series ends by naming its dtype. Its values are last in their lines, and all before them is its index.
fn series(text: &str) -> Option<Grid<'_>> {
    let last = text.rsplit(['\n', '\r']).find(|line| !line.trim().is_empty() && !is_rule(line))?;
    if !last.contains("dtype: ") && !last.starts_with("Categories (") {
        return None;
    }
    let is_padded = text.contains("  ") || text.contains('\t');
    let mut grid = Grid::new(text, Separator::Alignment);
    grid.marked_index = 1;
    for line in lines(text) {
        let row = line.text.trim_end();
        let gap = if is_padded { row.rfind("  ").max(row.rfind('\t')) } else { row.rfind(' ') };
        match gap.filter(|_| !row.contains("dtype: ")) {
            Some(gap) => line.add_to(&mut grid, [&row[..gap], &row[gap..]]),
            None => line.add_to(&mut grid, [row]),
        }
    }
    Some(grid)
}

/// R starts each line of a vector with the position of the line's first value, as in `[1] 5 6` and `[3] 7`.
fn r_vector(text: &str) -> Option<Grid<'_>> {
    let mut grid = Grid::new(text, Separator::Alignment);
    for line in lines(text).filter(|line| !line.is_blank() && !line.text.starts_with("> ")) {
        let mut words = line.words().map(|word| &line.text[word]);
        if words.next()? != format!("[{}]", grid.rows.len() + 1) || line.text.matches('[').count() > 1 {
            return None;
        }
        words.for_each(|word| line.add_to(&mut grid, [word]));
    }
    (!grid.rows.is_empty()).then_some(grid)
}

fn data_frame(text: &str) -> Option<Grid<'_>> {
    const MOST_TITLES: usize = 8;
    /// A text that is no printout shows it within this many lines.
    const GLANCE: usize = 30;
    let starts = lines(text).enumerate().filter(|(_, line)| !line.is_blank() && !line.text.starts_with(['#', '`']));
    let mut titles_with_numbers = 0;
    for (skipped, first) in starts.take(MOST_TITLES) {
        let kinds = Vec::from_iter(first.words().map(|word| CellType::of(&first.text[word])));
        // Below a line with a number, another such line is likelier to be a row than a header.
        titles_with_numbers += usize::from(kinds.contains(&CellType::Number));
        if titles_with_numbers > 1 {
            return None;
        }
        let block = lines(text).skip(skipped).take_while(|line| !line.is_blank() && !line.text.starts_with("# "));
        let block = block.filter(|line| !is_rule(line.text));
        let glance = Vec::from_iter(block.clone().take(GLANCE));
        let mut indents = [Some(0), lost_indent(&glance)].into_iter().flatten();
        if let Some(indent) = indents.find(|&indent| Layout::of(&glance, indent).is_some()) {
            let block = Vec::from_iter(block);
            return Some(Layout::of(&block, indent)?.grid(text, &block));
        } else if kinds.iter().all(|&kind| kind == CellType::Number) {
            return None;
        }
    }
    None
}

/// Copying often loses the spaces before the first heading. The header then no longer ends where the rows do.
fn lost_indent(block: &[Line]) -> Option<usize> {
    let [header, .., last] = block else { return None };
    let headings = match header.text.starts_with("[,") {
        true => header.words().count(),
        false => header.text.split("  ").filter(|heading| !heading.trim().is_empty()).count(),
    };
    let length = |line: &Line| line.text.trim_end().chars().count();
    length(last).checked_sub(length(header)).filter(|_| (2..last.words().count()).contains(&headings))
}

/// A word, and the characters of its line that it covers.
struct Word {
    bytes: Range<usize>,
    covers: Range<usize>,
}

fn words_of(line: Line, indent: usize) -> impl Iterator<Item = Word> {
    line.words().scan((0, indent), move |(byte, place), bytes| {
        let start = *place + line.text[*byte..bytes.start].chars().count();
        *place = start + line.text[bytes.clone()].chars().count();
        *byte = bytes.end;
        Some(Word { bytes, covers: start..*place })
    })
}

/// A line's text in each column.
fn cells_of<'t>(line: Line<'t>, indent: usize, columns: &[Range<usize>]) -> Vec<&'t str> {
    let mut cells: Vec<Option<Range<usize>>> = vec![None; columns.len()];
    for word in words_of(line, indent) {
        let cell = &mut cells[columns.partition_point(|column| column.end <= word.covers.start)];
        *cell = Some(cell.as_ref().map_or(word.bytes.start, |cell| cell.start)..word.bytes.end);
    }
    cells.into_iter().map(|cell| &line.text[cell.unwrap_or_default()]).collect()
}

struct Layout {
    /// The characters that each column covers.
    columns: Vec<Range<usize>>,
    /// The spaces that the first line has lost.
    indent: usize,
    header_rows: usize,
    index_columns: usize,
}

/// What one column of a block holds.
#[derive(Clone, Default)]
struct PrintoutSummary {
    has_heading: bool,
    has_cells: bool,
    has_numbers: bool,
    has_minus: bool,
}

impl Layout {
    /// `None` unless the block's first line is a header, with a heading in line with each column of numbers.
    fn of(block: &[Line], indent: usize) -> Option<Layout> {
        let [header, second, ..] = *block else { return None };
        let is_delimited_number =
            |word: &str| word.strip_suffix([',', ';']).is_some_and(|rest| CellType::of(rest) == CellType::Number);
        let has_delimiter =
            header.text.replace("[,", "").contains([',', ';', '|']) || second.text.split(' ').any(is_delimited_number);
        let longest = block.iter().map(|line| line.text.len()).max()?;
        let is_ragged = longest * block.len() > 16 * block.iter().map(|line| line.text.len()).sum::<usize>();
        if has_delimiter || is_ragged || block.iter().any(|line| line.text.contains('\t')) {
            return None;
        }
        let columns = joined(block, indent, between_gutters(block, indent));
        let headings = cells_of(header, indent, &columns);
        let corner = headings.iter().take_while(|heading| heading.is_empty()).count();
        let has_numbers = headings.iter().any(|&heading| CellType::of(heading) == CellType::Number);

        // Further headings, such as a tibble's types, leave the corner blank too.
        let is_heading = |line: &&Line| {
            let cells = cells_of(**line, 0, &columns);
            corner > 0
                && cells[0].is_empty()
                && cells.iter().all(|&cell| matches!(CellType::of(cell), CellType::Empty | CellType::Label))
        };
        let mut header_rows = 1 + block[1..].iter().take_while(is_heading).count();
        let mut index_columns = corner;
        // pandas names an index in a line of its own, which it pads to the full width.
        let names = cells_of(*block.get(header_rows)?, 0, &columns);
        let named = names.iter().take_while(|&&name| CellType::of(name) == CellType::Label).count();
        let is_padded = second.text.chars().count() == header.text.chars().count() + indent;
        let is_name_line = named > 0 && named < names.len() && names[named..].iter().all(|cell| cell.is_empty());
        if is_name_line && (named <= corner || is_padded || has_numbers) {
            header_rows += 1;
            index_columns = corner.max(named);
        }

        let layout = Layout { columns, indent, header_rows, index_columns };
        let is_uneven = block.iter().any(|line| line.words().count() != header.words().count());
        let is_needed = index_columns > 0 || (is_uneven && layout.columns.len() > 1);
        // pandas leaves two spaces between columns, but for where a minus sign stands.
        let is_spaced = layout.has_wide_gutters() || block[1..].iter().any(|line| line.text.contains(" -"));
        let is_header = !has_numbers || (index_columns > 0 && is_spaced);
        let body = block.get(header_rows..).filter(|body| !body.is_empty())?;
        (is_needed && is_header && (indent == 0 || index_columns > 0) && layout.is_in_line(header, body))
            .then_some(layout)
    }

    fn has_wide_gutters(&self) -> bool {
        self.columns.windows(2).any(|pair| pair[1].start - pair[0].end > 1)
    }

    /// Whether there are numbers, and in each column of them one starts or ends where a heading does.
    fn is_in_line(&self, header: Line, body: &[Line]) -> bool {
        let (starts, ends): (Vec<usize>, Vec<usize>) =
            words_of(header, self.indent).map(|word| (word.covers.start, word.covers.end)).unzip();
        let mut flush_columns = vec![None; self.columns.len()];
        let mut fills_last_column = false;
        for &line in body {
            let cells = cells_of(line, 0, &self.columns);
            fills_last_column |= cells.last().is_some_and(|cell| !cell.is_empty());
            for Word { bytes, covers } in words_of(line, 0) {
                let column = self.columns.partition_point(|column| column.end <= covers.start);
                let is_value =
                    column >= self.index_columns && CellType::of(&line.text[bytes.clone()]) == CellType::Number;
                let is_flush = starts.binary_search(&covers.start).is_ok() || ends.binary_search(&covers.end).is_ok();
                let cell = cells[column];
                if is_value && cell.len() == bytes.len() {
                    *flush_columns[column].get_or_insert(false) |= is_flush;
                } else if is_value && !cell.contains(char::is_alphabetic) && CellType::of(cell) != CellType::Label {
                    return false;
                }
            }
        }
        fills_last_column && flush_columns.contains(&Some(true)) && !flush_columns.contains(&Some(false))
    }

    fn grid<'t>(&self, text: &'t str, block: &[Line]) -> Grid<'t> {
        let mut grid = Grid::new(text, Separator::Alignment);
        let within = block[0].number..=block[block.len() - 1].number;
        for line in lines(text) {
            if line.number == block[0].number {
                grid.marked_header = Some(grid.rows.len()..grid.rows.len() + self.header_rows);
                line.add_to(&mut grid, cells_of(line, self.indent, &self.columns));
            } else if within.contains(&line.number) && !is_rule(line.text) {
                line.add_to(&mut grid, cells_of(line, 0, &self.columns));
            } else {
                line.add_words_to(&mut grid);
            }
        }
        grid.marked_index = self.index_columns;
        grid
    }
}

/// The runs of characters that some line covers.
fn between_gutters(block: &[Line], indent: usize) -> Vec<Range<usize>> {
    let mut covered = Vec::new();
    for (at, &line) in block.iter().enumerate() {
        for Word { covers, .. } in words_of(line, if at == 0 { indent } else { 0 }) {
            covered.resize(covered.len().max(covers.end), false);
            covered[covers].fill(true);
        }
    }
    let runs = covered.chunk_by(|a, b| a == b).scan(0, |end, run| {
        *end += run.len();
        Some((run[0], *end - run.len()..*end))
    });
    runs.filter(|run| run.0).map(|run| run.1).collect()
}

/// Joins the runs that one space parts within a heading, as in `unit price`, or within a label, as in `Jan 2020`.
fn joined(block: &[Line], indent: usize, runs: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let mut surveys = vec![PrintoutSummary::default(); runs.len()];
    for (survey, heading) in surveys.iter_mut().zip(cells_of(block[0], indent, &runs)) {
        survey.has_heading = !heading.is_empty();
    }
    for &line in &block[1..] {
        for (survey, cell) in surveys.iter_mut().zip(cells_of(line, 0, &runs)) {
            survey.has_cells |= !cell.is_empty();
            survey.has_numbers |= CellType::of(cell) == CellType::Number;
            survey.has_minus |= cell.starts_with('-');
        }
    }
    let mut columns: Vec<Range<usize>> = Vec::new();
    for (at, run) in runs.into_iter().enumerate() {
        let continues = |last: &&mut Range<usize>| {
            let (left, right) = (&surveys[at - 1], &surveys[at]);
            let is_first_word = at > 1 && !left.has_heading && !right.has_minus;
            let is_same_label = !left.has_numbers && (!right.has_heading || is_first_word);
            run.start == last.end + 1 && (!left.has_cells || is_same_label)
        };
        match columns.last_mut().filter(continues) {
            Some(last) => last.end = run.end,
            None => columns.push(run),
        }
    }
    columns
}
