//! What the Lessons workspace asks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cover, Judgement, Key, Lesson, Setup};
use crate::Call;
use crate::reduce::{Form, Library};
use crate::rewriting::SetSource;

/// Reads the covers of lessons, for an index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListLessons {
    pub files: Vec<LessonFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LessonFile {
    pub id: String,
    pub text: String,
}

impl Call for ListLessons {
    const NAME: &str = "lessons";
    type Reply = Catalog;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Catalog {
    /// In the order of the files, but with those of one topic together.
    pub lessons: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub cover: Cover,
    pub text: String,
}

/// Reads a lesson, and computes all that it shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenLesson {
    pub text: String,
    /// 0 is the lesson as written, and any other a variant.
    #[serde(default)]
    pub seed: u32,
    /// If the lesson is not written for it, it opens in the first that it names.
    #[serde(default)]
    pub library: Option<Library>,
    /// Also looks for faults in its other libraries, and runs each exercise's solution and traps on every input.
    #[serde(default, rename = "thorough")]
    pub is_thorough: bool,
}

impl Call for OpenLesson {
    const NAME: &str = "lesson";
    type Reply = Lesson;
}

/// The seeds of different worksheets, from `seed` on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListVersions {
    pub text: String,
    #[serde(default)]
    pub seed: u32,
    pub count: usize,
    #[serde(default)]
    pub library: Option<Library>,
}

impl Call for ListVersions {
    const NAME: &str = "lesson_versions";
    type Reply = Versions;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    /// Fewer than were asked for, if the lesson has no more.
    pub seeds: Vec<u32>,
}

/// The variant to practise on after this one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FindAnother {
    pub text: String,
    #[serde(default)]
    pub seed: u32,
    #[serde(default)]
    pub library: Option<Library>,
}

impl Call for FindAnother {
    const NAME: &str = "lesson_another";
    type Reply = Another;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Another {
    pub seed: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JudgePrediction {
    /// Of one of a lesson's questions.
    pub key: Key,
    pub prediction: String,
}

impl Call for JudgePrediction {
    const NAME: &str = "lesson_judge";
    type Reply = Judgement;
}

/// One of a lesson's examples, as its workspace takes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetExample {
    pub setup: Setup,
}

impl Call for GetExample {
    const NAME: &str = "lesson_example";
    type Reply = Example;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Example {
    Reduce(Form),
    Trace {
        code: String,
        library: Option<String>,
        inputs: BTreeMap<String, String>,
    },
    Rewrite {
        program: String,
        inputs: BTreeMap<String, String>,
        sets: Vec<SetSource>,
    },
    /// The text of the rules.
    Check(String),
}
