//! An exercise, in which the learner writes code or a rule, and the verdict on what they wrote.

use serde::{Deserialize, Serialize};

use super::{Node, Setup, Shown};
use crate::reduce::Library;
use crate::{Call, Problem};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exercise {
    pub ask: Vec<Node>,
    pub brief: Brief,
    pub task: Task,
}

/// What the learner is told of a task. It never holds the solution.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Brief {
    /// What to write in, such as `NumPy or PyTorch`.
    pub language: String,
    /// Each input's name, and what it may be.
    pub inputs: Vec<(String, String)>,
    /// Such as `no loops`.
    pub conditions: Vec<String>,
    /// Some inputs, and what they must give.
    pub example: Vec<(String, Shown)>,
}

/// All that is needed to judge an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// For code whose spelling leaves it open.
    #[serde(default)]
    pub library: Option<Library>,
    pub solution: String,
    /// The block's other fields, such as `given x` and `forbid`, each with its text.
    pub fields: Vec<(String, String)>,
    /// Answers that wrong beliefs lead to, each with what to say about it.
    #[serde(default)]
    pub traps: Vec<(String, Vec<Node>)>,
}

impl Task {
    /// Whether the answer is a rule, and not code.
    pub fn is_rule(&self) -> bool {
        self.fields.iter().any(|field| field.0 == "program")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkAnswer {
    pub task: Task,
    pub text: String,
}

impl Call for MarkAnswer {
    const NAME: &str = "lesson_mark";
    type Reply = Marking;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marking {
    pub standing: Standing,
    pub remark: String,
    /// The teacher's words, if the answer fails as one of the traps does.
    pub hint: Vec<Node>,
    /// Places in the answer.
    pub problems: Vec<Problem>,
    /// The smallest inputs on which it was found to fail.
    pub inputs: Vec<(String, Shown)>,
    pub results: Option<SideBySide>,
    /// The learner's own code or rule, on those inputs.
    pub steps: Option<Setup>,
}

impl Marking {
    pub fn new(standing: Standing, remark: impl Into<String>) -> Marking {
        let (hint, problems, inputs, results, steps) = Default::default();
        Marking { standing, remark: remark.into(), hint, problems, inputs, results, steps }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Only a rule can be.
    Proved,
    Tested,
    /// No wrong value was found, but it breaks a condition of the task.
    Disallowed,
    Wrong,
    /// It could not be read, or run to its end.
    Unjudged,
}

impl Standing {
    pub fn passes(self) -> bool {
        matches!(self, Standing::Proved | Standing::Tested)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SideBySide {
    /// Each with its caption. There is none of the learner's if their code failed.
    pub yours: Option<(String, Shown)>,
    pub wanted: (String, Shown),
    /// The cells that differ, in row-major order, if the shapes are equal.
    pub differing: Vec<usize>,
}
