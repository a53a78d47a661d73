//! A lesson with everything computed, as it is shown.

use serde::{Deserialize, Serialize};

use super::{Key, Node, Setup, Value};
use stepfold_tensor::shape;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cover {
    pub title: Vec<Node>,
    pub topic: String,
    /// The mistake that the lesson starts from.
    pub belief: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lesson {
    pub cover: Cover,
    pub parts: Vec<Part>,
    /// Whether another seed gives other numbers.
    pub varies: bool,
}

impl Lesson {
    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.parts.iter().filter_map(|part| if let Part::Question(question) = part { Some(&**question) } else { None })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Prose(Vec<Node>),
    Question(Box<Question>),
    /// An example to step through.
    Steps(Setup),
    /// An example to change.
    Try(Setup),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub ask: Vec<Node>,
    /// What the learner needs to see, by name.
    pub givens: Vec<(String, Shown)>,
    /// Empty if the prediction is typed.
    pub choices: Vec<String>,
    pub answer: Shown,
    pub key: Key,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    /// A vector or a matrix, and a caption such as `float32, 2 × 3`.
    Grid {
        rows: Vec<Vec<String>>,
        caption: String,
    },
    Text(String),
}

/// The width of a grid in characters, with three for each cell's frame.
pub fn row_length(rows: &[Vec<String>]) -> usize {
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(String::len).max().unwrap_or(0);
    (0..rows.first().map_or(0, Vec::len)).map(|column| width(column) + 3).sum()
}

impl Shown {
    pub(super) fn of(value: &Value) -> Shown {
        const MOST_COLUMNS: usize = 12;
        /// A longer row would not fit on paper.
        const LONGEST_ROW: usize = 84;
        if let Value::Tensor(tensor) = value
            && let [columns @ 1..=MOST_COLUMNS] | [(1..), columns @ 1..=MOST_COLUMNS] = *tensor.shape()
        {
            let cells: Vec<String> = (0..tensor.len()).map(|at| tensor.show(at)).collect();
            let caption = format!("{}, {}", tensor.dtype(), shape::in_words(tensor.shape()));
            let rows: Vec<_> = cells.chunks(columns).map(<[String]>::to_vec).collect();
            if row_length(&rows) <= LONGEST_ROW {
                return Shown::Grid { rows, caption };
            }
        }
        Shown::Text(format!("{value:#}"))
    }
}
