//! The calls behind the Lessons workspace.

mod lab;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use lab::Example;

use super::{Call, Engine, Failure};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_lessons::{Cover, Document, Judgement, Key, Lab, Lesson, Setup};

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
            let document =
                stepfold_lessons::parse(text).map_err(|problems| Failure::in_text(text, problems).in_field(id))?;
            Ok(Entry { id: id.to_owned(), cover: document.cover, text: text.to_owned() })
        };
        Ok(Catalog { lessons: stepfold_lessons::BUILT_IN.iter().map(entry).collect::<Result<_, Failure>>()? })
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
        with_lesson(&self.text, |document, lab| stepfold_lessons::compose(document, self.seed, lab))
    }
}

fn with_lesson<T>(
    text: &str,
    work: impl FnOnce(&Document, &mut dyn Lab) -> Result<T, Vec<Diagnostic>>,
) -> Result<T, Failure> {
    let text = stepfold_formats::text_of(text.as_bytes());
    stepfold_lessons::parse(&text)
        .and_then(|document| work(&document, &mut lab::Bench::default()))
        .map_err(|problems| Failure::in_text(&text, problems))
}

/// The seeds of different worksheets, from `seed` on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListVersions {
    pub text: String,
    #[serde(default)]
    pub seed: u32,
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    /// Fewer than were asked for, if the lesson has no more.
    pub seeds: Vec<u32>,
}

impl Call for ListVersions {
    const NAME: &str = "lesson_versions";
    type Reply = Versions;

    fn answer(self, _: &mut Engine) -> Result<Versions, Failure> {
        const MOST_VERSIONS: usize = 100;
        if !(1..=MOST_VERSIONS).contains(&self.count) {
            return Err(Failure::new(format!("Ask for 1 to {MOST_VERSIONS} versions.")));
        }
        let seeds =
            with_lesson(&self.text, |document, lab| stepfold_lessons::versions(document, self.seed, self.count, lab))?;
        Ok(Versions { seeds })
    }
}

/// The variant to practise on after this one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FindAnother {
    pub text: String,
    #[serde(default)]
    pub seed: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Another {
    pub seed: u32,
}

impl Call for FindAnother {
    const NAME: &str = "lesson_another";
    type Reply = Another;

    fn answer(self, _: &mut Engine) -> Result<Another, Failure> {
        Ok(Another {
            seed: with_lesson(&self.text, |document, lab| stepfold_lessons::another(document, self.seed, lab))?,
        })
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
