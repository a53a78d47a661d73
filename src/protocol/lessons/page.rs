//! A lesson with everything computed, as it is shown.

use serde::{Deserialize, Serialize};

use super::{Exercise, Node};
use crate::reduce::Library;
use stepfold_base::dtype::DType;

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
    /// Those that the learner may choose from.
    pub libraries: Vec<Library>,
    /// The one of them that it is in.
    pub library: Option<Library>,
}

impl Lesson {
    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.parts.iter().filter_map(|part| if let Part::Question(question) = part { Some(&**question) } else { None })
    }

    pub fn exercises(&self) -> impl Iterator<Item = &Exercise> {
        self.parts.iter().filter_map(|part| if let Part::Exercise(exercise) = part { Some(&**exercise) } else { None })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Prose(Vec<Node>),
    Question(Box<Question>),
    Exercise(Box<Exercise>),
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workspace {
    Reduce,
    Trace,
    Rewrite,
    Check,
}

/// An example, with its holes filled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub workspace: Workspace,
    /// Each name and text, in the lesson's order. Only `rules` can repeat.
    pub fields: Vec<(String, String)>,
    /// The library to say an op in, if not its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<Library>,
}

impl Setup {
    /// Empty if there is no such field.
    pub fn text(&self, name: &str) -> &str {
        self.fields.iter().find(|field| field.0 == name).map_or("", |field| &field.1)
    }
}

/// All that is needed to judge one question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    pub answer: String,
    /// `None` if the answer is text.
    pub dtype: Option<DType>,
    /// What wrong beliefs predict, each with what to say about it.
    pub traps: Vec<(String, Vec<Node>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Right,
    /// The right values, in the wrong shape or order.
    Near,
    Wrong,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub grade: Grade,
    /// Empty if there is nothing to add to the grade.
    pub remark: Vec<Node>,
}
