//! Excel workbooks. Each sheet becomes tab-separated text, and is read as a table.

use std::collections::HashMap;

use quick_xml::events::{BytesStart, Event};

use super::archive::Archive;
use super::{ReadOptions, Reading, choice, table};
use crate::diagnostic::Diagnostic;
use crate::limits::MAX_TEXT_BYTES;
use crate::memory::check_room;

pub const WORKBOOK: &str = "xl/workbook.xml";

struct Workbook<'w, 'a> {
    archive: &'w mut Archive<'a>,
    strings: Vec<String>,
    /// For each cell style, whether it shows a number as a date or a time.
    shows_date: Vec<bool>,
    /// The bytes of text that the sheets may still become. One far cell makes a long text.
    text_left: usize,
}

enum Xml<'x> {
    Open(&'x str, &'x BytesStart<'x>),
    /// Text, with the name of the element opened last.
    Text(&'x str, &'x str),
    Close(&'x str),
}

pub fn read(archive: &mut Archive, options: &ReadOptions) -> Result<Reading, Vec<Diagnostic>> {
    let mut book = Workbook { archive, strings: Vec::new(), shows_date: Vec::new(), text_left: MAX_TEXT_BYTES };
    let (names, paths) = book.sheets()?;
    book.read_strings()?;
    book.read_styles()?;
    let reading = choice::gather("Excel workbook", &names, options.key.as_deref(), &mut |at, notes| {
        let text = book.sheet_text(&paths[at])?;
        let mut sheet =
            table::read_delimited(&text, b'\t', options.dtype).map_err(|faults| at_cell(&text, &faults[0]))?;
        notes.append(&mut sheet.notes);
        Ok(sheet.tensors.swap_remove(0).1)
    })?;
    Ok(Reading { declares_dtype: false, ..reading })
}

fn at_cell(text: &str, fault: &Diagnostic) -> Diagnostic {
    let Some(span) = fault.span else { return fault.clone() };
    let lines = || text[..span.start].rsplit('\n');
    let column = lines().next().unwrap_or_default().matches('\t').count();
    Diagnostic::new(format!("Cell {}{}: {fault}", column_name(column), lines().count()))
}

fn column_name(column: usize) -> String {
    let before = if column < 26 { String::new() } else { column_name(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

/// The row and column of a name such as `B3`, from 0.
fn position(name: &str) -> Option<(usize, usize)> {
    let (letters, digits) =
        name.split_at(name.find(|c: char| !c.is_ascii_uppercase()).filter(|at| (1..=3).contains(at))?);
    let column = letters.bytes().fold(0, |column, letter| column * 26 + usize::from(letter - b'A') + 1);
    Some((digits.parse::<usize>().ok()?.checked_sub(1)?, column - 1))
}

fn attribute(element: &BytesStart, name: &str) -> String {
    let found =
        element.attributes().with_checks(false).flatten().find(|each| each.key.local_name().into_inner() == name);
    found.map(|each| quick_xml::escape::unescape(&each.value).unwrap_or_default().into_owned()).unwrap_or_default()
}

fn is_date_format(code: &str) -> bool {
    let outside_quotes_and_brackets = code.split(['"', '[', ']']).step_by(2);
    outside_quotes_and_brackets.flat_map(str::chars).all(|c| !"#?".contains(c))
        && ["yy", "dd", "mm", "d/", "/d", "h:"].iter().any(|mark| code.to_lowercase().contains(mark))
        && !code.starts_with('0')
}

impl Workbook<'_, '_> {
    /// A part that is absent is empty.
    fn walk(archive: &mut Archive, path: &str, visit: &mut dyn FnMut(Xml)) -> Result<(), Diagnostic> {
        let Some(at) = archive.position(path) else { return Ok(()) };
        let bytes = archive.unpack(at)?;
        // A list of empty strings is ten times as large in memory. A sheet's cells are not kept.
        let growth = if path.contains("worksheets/") { 1 } else { 10 };
        check_room(bytes.len() as u64 * growth, "read this workbook")?;
        let text = String::from_utf8_lossy(&bytes);
        let (mut reader, mut inside) = (quick_xml::Reader::from_str(&text), String::new());
        reader.config_mut().expand_empty_elements = true;
        loop {
            let event = reader.read_event();
            match event
                .map_err(|error| Diagnostic::new(format!("The workbook is damaged ({error}). Save it again.")))?
            {
                Event::Start(element) => {
                    element.local_name().into_inner().clone_into(&mut inside);
                    visit(Xml::Open(&inside, &element));
                }
                Event::Text(text) => visit(Xml::Text(&inside, &text)),
                Event::GeneralRef(name) => {
                    visit(Xml::Text(
                        &inside,
                        &quick_xml::escape::unescape(&format!("&{};", &*name)).unwrap_or_default(),
                    ));
                }
                Event::End(element) => {
                    inside.clear();
                    visit(Xml::Close(element.local_name().into_inner()));
                }
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    /// The names of the sheets, and their paths in the archive.
    fn sheets(&mut self) -> Result<(Vec<String>, Vec<String>), Diagnostic> {
        let (mut targets, mut sheets) = (HashMap::new(), Vec::new());
        Self::walk(self.archive, "xl/_rels/workbook.xml.rels", &mut |xml| {
            if let Xml::Open("Relationship", link) = xml {
                let target = attribute(link, "Target");
                let path = target.strip_prefix('/').map_or_else(|| format!("xl/{target}"), str::to_owned);
                targets.insert(attribute(link, "Id"), path);
            }
        })?;
        Self::walk(self.archive, WORKBOOK, &mut |xml| {
            if let Xml::Open("sheet", sheet) = xml {
                sheets.extend(targets.remove(&attribute(sheet, "id")).map(|path| (attribute(sheet, "name"), path)));
            }
        })?;
        Ok(sheets.into_iter().unzip())
    }

    fn read_strings(&mut self) -> Result<(), Diagnostic> {
        Self::walk(self.archive, "xl/sharedStrings.xml", &mut |xml| match (xml, self.strings.last_mut()) {
            (Xml::Open("si", _), _) => self.strings.push(String::new()),
            (Xml::Text("t", text), Some(string)) => *string += text,
            _ => {}
        })
    }

    fn read_styles(&mut self) -> Result<(), Diagnostic> {
        let (mut custom, mut in_cell_styles) = (HashMap::new(), false);
        Self::walk(self.archive, "xl/styles.xml", &mut |xml| match xml {
            Xml::Open("numFmt", format) => {
                custom.insert(attribute(format, "numFmtId"), is_date_format(&attribute(format, "formatCode")));
            }
            Xml::Open("cellXfs", _) => in_cell_styles = true,
            Xml::Close("cellXfs") => in_cell_styles = false,
            Xml::Open("xf", style) if in_cell_styles => {
                let id = attribute(style, "numFmtId");
                let built_in = matches!(id.parse(), Ok(14..=22 | 45..=47));
                self.shows_date.push(custom.get(&id).copied().unwrap_or(built_in));
            }
            _ => {}
        })
    }

    fn sheet_text(&mut self, path: &str) -> Result<String, Diagnostic> {
        let (mut sheet, mut cell) = (Sheet { most: self.text_left, ..Sheet::default() }, Cell::default());
        Self::walk(self.archive, path, &mut |xml| match xml {
            Xml::Open("row", row) => {
                let number = attribute(row, "r").parse::<usize>().ok().and_then(|number| number.checked_sub(1));
                sheet.next = (number.unwrap_or(sheet.next.0), 0);
            }
            Xml::Close("row") => sheet.next.0 = sheet.next.0.saturating_add(1),
            Xml::Open("c", element) => {
                sheet.next = position(&attribute(element, "r")).unwrap_or(sheet.next);
                let style = attribute(element, "s").parse().unwrap_or(0usize);
                let shows_date = self.shows_date.get(style) == Some(&true);
                cell = Cell { kind: attribute(element, "t"), shows_date, ..Cell::default() };
            }
            Xml::Open("f", _) => cell.has_formula = true,
            Xml::Text("v" | "t", text) => cell.value += text,
            Xml::Close("c") => sheet.put(cell.text(&self.strings)),
            _ => {}
        })?;
        self.text_left -= sheet.text.len();
        sheet.finish()
    }
}

#[derive(Default)]
struct Cell {
    kind: String,
    value: String,
    shows_date: bool,
    has_formula: bool,
}

impl Cell {
    /// `None` for a formula that was never computed.
    fn text<'s>(&'s self, strings: &'s [String]) -> Option<&'s str> {
        Some(match (self.kind.as_str(), self.value.as_str()) {
            ("" | "n", "") if self.has_formula => return None,
            (_, "") => "",
            ("s", index) => index.parse().ok().and_then(|at: usize| strings.get(at)).map_or("", String::as_str),
            ("b", "0") => "FALSE",
            ("b", _) => "TRUE",
            ("" | "n", _) if self.shows_date => "date",
            (_, value) => value,
        })
    }
}

#[derive(Default)]
struct Sheet {
    text: String,
    /// The longest that `text` may be.
    most: usize,
    /// The row and column at the end of `text`, and of the next cell.
    written: (usize, usize),
    next: (usize, usize),
    fault: Option<String>,
}

impl Sheet {
    fn put(&mut self, word: Option<&str>) {
        let (row, column) = self.next;
        self.next.1 += 1;
        if self.fault.is_some() || word == Some("") || (row, column) < self.written {
            return;
        }
        let new_rows = row - self.written.0;
        let new_columns = if new_rows > 0 { column } else { column - self.written.1 };
        match word {
            None => {
                let name = format!("{}{}", column_name(column), row.saturating_add(1));
                self.fault =
                    Some(format!("Cell {name} has a formula but no result. Save the file from a spreadsheet."));
            }
            Some(word) if new_rows.saturating_add(self.text.len() + new_columns + word.len()) > self.most => {
                let limit = MAX_TEXT_BYTES >> 20;
                self.fault = Some(format!("The sheets hold more than {limit} MiB of text. Save the data as .npy."));
            }
            Some(word) => {
                self.text += &("\n".repeat(new_rows) + &"\t".repeat(new_columns));
                self.text.extend(word.chars().map(|c| if c.is_control() || c == '"' { ' ' } else { c }));
                self.written = (row, column);
            }
        }
    }

    fn finish(self) -> Result<String, Diagnostic> {
        match self.fault {
            Some(message) => Err(Diagnostic::new(message)),
            None if self.text.is_empty() => Err(Diagnostic::new("The sheet is empty.")),
            None => Ok(self.text),
        }
    }
}
