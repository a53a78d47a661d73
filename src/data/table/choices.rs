//! What a user can say about a table, where its text leaves that open.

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
