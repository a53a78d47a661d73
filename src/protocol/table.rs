//! How a table was understood, and what a user can say about it where its text leaves that open.

use serde::{Deserialize, Serialize};

/// Whatever is `None` is found from the table, which is refused if that would be a guess.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TableChoices {
    /// How many rows the header has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<usize>,
    /// The columns to read: positions from 1, ranges and headings, as in `2-4,price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<Totals>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comma: Option<Comma>,
}

/// What to do with the rows that seem to sum up the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Totals {
    Skip,
    Read,
}

/// What a comma between two digits is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comma {
    Separator,
    /// A point then parts thousands.
    Decimal,
    Thousands,
}

impl TableChoices {
    pub fn is_empty(&self) -> bool {
        *self == TableChoices::default()
    }

    /// These choices, with those of `newer` in the place of any that it makes too.
    pub fn with(&self, newer: &TableChoices) -> TableChoices {
        TableChoices {
            header: newer.header.or(self.header),
            columns: newer.columns.clone().or_else(|| self.columns.clone()),
            totals: newer.totals.or(self.totals),
            comma: newer.comma.or(self.comma),
        }
    }

    /// The name and the value of each choice that is made, as JSON has them.
    pub fn fields(&self) -> Vec<(String, serde_json::Value)> {
        match serde_json::to_value(self) {
            Ok(serde_json::Value::Object(fields)) => fields.into_iter().collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableView {
    pub columns: Vec<ColumnView>,
    pub rows: Vec<RowView>,
    pub more_columns: usize,
    pub switches: Vec<Switch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnView {
    /// Its position from 1, or its letter in a sheet.
    pub name: String,
    pub heading: String,
    pub is_read: bool,
    /// The choice of columns that differs from the present one in this column alone.
    pub toggled: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowView {
    pub line: usize,
    pub role: Role,
    /// One for each column on show, except that a title or a remark is a single text.
    pub cells: Vec<String>,
    /// The positions in `cells` of those at fault.
    pub faulty: Vec<usize>,
    /// How many rows are left out of the view just above it.
    pub rows_before: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A title, a comment or a footer.
    Remark,
    Header,
    Values,
    Total,
}

/// A question about a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    pub label: String,
    /// Each one's label, and the choice that it makes.
    pub answers: Vec<(String, TableChoices)>,
    /// `None` while the table is refused for want of an answer.
    pub chosen: Option<usize>,
}

impl TableView {
    /// The choices that would answer the first open question, as names and values.
    pub fn open_answers(&self) -> Vec<(String, serde_json::Value)> {
        let open = self.switches.iter().find(|switch| switch.chosen.is_none());
        open.into_iter().flat_map(|switch| &switch.answers).flat_map(|(_, choice)| choice.fields()).collect()
    }
}
