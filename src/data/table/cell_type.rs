//! What a cell holds, judged from its text alone.

use super::super::cells::is_missing;
use super::style::is_number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellType {
    Empty,
    /// `NA` and the like.
    Missing,
    Number,
    /// A value that cannot be read, such as `12%`, `$5`, `4O` or `#DIV/0!`.
    Unreadable,
    /// Words, dates, times and ranges.
    Label,
}

impl CellType {
    pub fn of(word: &str) -> CellType {
        match word {
            "" => CellType::Empty,
            _ if is_number(word) => CellType::Number,
            _ if is_missing(word) => CellType::Missing,
            _ if is_failed_formula(word) || is_price(word) => CellType::Unreadable,
            _ if is_label(word) => CellType::Label,
            _ => CellType::Unreadable,
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, CellType::Label | CellType::Unreadable)
    }
}

fn is_failed_formula(word: &str) -> bool {
    word.starts_with('=') || (word.starts_with('#') && word.ends_with(['!', '?'])) || word.starts_with("###")
}

fn is_price(word: &str) -> bool {
    const CURRENCIES: [&str; 12] = ["USD", "EUR", "GBP", "CHF", "JPY", "INR", "US$", "R$", "Rs.", "Rs", "kr.", "kr"];
    CURRENCIES.iter().filter_map(|sign| word.strip_prefix(sign)).any(|amount| is_number(amount.trim()))
}

fn is_label(word: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    if word.starts_with(|c: char| c.is_alphabetic() || matches!(c, '#' | '[' | '_')) || !word.contains(is_digit) {
        return true;
    }
    // A tuple, as in a MultiIndex, and the last of some age groups.
    if (word.starts_with('(') && word.contains(", ")) || word.ends_with('+') {
        return true;
    }
    let numerals: Vec<&str> = word.split(|c| !is_digit(c)).filter(|run| !run.is_empty()).collect();
    let joints: Vec<&str> = word.trim_matches(|c| !is_digit(c)).split(is_digit).filter(|run| !run.is_empty()).collect();
    let has_year = numerals.iter().any(|numeral| numeral.len() == 4);
    let is_exponent = |joint: &str| joint.len() <= 3 && joint.contains(['e', 'E', 'd', 'D']) && !joint.contains(' ');
    match joints[..] {
        _ if word.contains(':') || word.ends_with(']') => true,
        ["-" | "–" | " - " | " – " | " to "] | ["/", "/"] | [".", "."] | ["-", "-", ..] => true,
        ["/"] => has_year,
        // 2024Q1, 5 Jan 2024 and 5-Jan-24.
        _ => {
            (has_year || word.matches('-').count() == 2)
                && joints.iter().any(|joint| joint.contains(char::is_alphabetic) && !is_exponent(joint))
        }
    }
}
