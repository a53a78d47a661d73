//! The flags that say how to read a table.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use stepfold_protocol::table::{Comma, TableChoices, Totals};

#[derive(Args)]
#[command(next_help_heading = "Tables")]
pub struct TableFlags {
    /// How many rows the header has
    #[arg(long, value_name = "ROWS")]
    header: Option<usize>,
    /// The columns to read: positions from 1, ranges and headings, as in 2-4,price
    #[arg(long)]
    columns: Option<String>,
    /// What to do with rows that seem to sum up the others
    #[arg(long, value_parser = PossibleValuesParser::new(["skip", "read"]).try_map(|name| serde_json::from_value::<Totals>(name.into())))]
    totals: Option<Totals>,
    /// What a comma between digits is
    #[arg(long, value_parser = PossibleValuesParser::new(["separator", "decimal", "thousands"]).try_map(|name| serde_json::from_value::<Comma>(name.into())))]
    comma: Option<Comma>,
}

impl TableFlags {
    pub fn choices(&self) -> TableChoices {
        TableChoices { header: self.header, columns: self.columns.clone(), totals: self.totals, comma: self.comma }
    }
}
