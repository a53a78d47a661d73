//! The calls behind the Lessons workspace.

mod lab;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use lab::Example;

use super::{Call, Engine, Failure};
use crate::lessons::{self, Cover, Judgement, Key, Lesson, Setup};

/// The built-in lessons.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListLessons {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Catalog {
    pub lessons: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub cover: Cover,
    pub text: String,
}

impl Call for ListLessons {
    const NAME: &str = "lessons";
    type Reply = Catalog;

    fn answer(self, _: &mut Engine) -> Result<Catalog, Failure> {
        let entry = |&(id, text): &(&str, &str)| {
            let document = lessons::parse(text).map_err(|problems| Failure::in_text(text, problems).in_field(id))?;
            Ok(Entry { id: id.to_owned(), cover: document.cover, text: text.to_owned() })
        };
        Ok(Catalog { lessons: lessons::BUILT_IN.iter().map(entry).collect::<Result<_, Failure>>()? })
    }
}

/// Reads a lesson, and computes all that it shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenLesson {
    pub text: String,
    /// 0 is the lesson as written, and any other a variant.
    #[serde(default)]
    pub seed: u32,
}

impl Call for OpenLesson {
    const NAME: &str = "lesson";
    type Reply = Lesson;

    fn answer(self, _: &mut Engine) -> Result<Lesson, Failure> {
        let text = crate::formats::text_of(self.text.as_bytes());
        lessons::parse(&text)
            .and_then(|document| lessons::compose(&document, self.seed, &mut lab::Bench::default()))
            .map_err(|problems| Failure::in_text(&text, problems))
    }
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

    fn answer(self, _: &mut Engine) -> Result<Judgement, Failure> {
        self.key.judge(&self.prediction).map_err(|problems| Failure::in_text(&self.prediction, problems))
    }
}

/// One of a lesson's examples, as its workspace takes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetExample {
    pub setup: Setup,
}

impl Call for GetExample {
    const NAME: &str = "lesson_example";
    type Reply = Example;

    fn answer(self, _: &mut Engine) -> Result<Example, Failure> {
        Example::of(&self.setup).map_err(|fault| Failure::new(fault.message))
    }
}
