//! The calls behind the Lessons workspace.

#[cfg(test)]
mod exercise_tests;
mod lab;
mod rule;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use super::{Engine, Handler};
use lab::{LessonRunner, example_of};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_lessons::Document;
use stepfold_protocol::Failure;
use stepfold_protocol::lessons::{
    Another, Catalog, Cover, Entry, Example, FindAnother, GetExample, JudgePrediction, Judgement, Lesson, LessonFile,
    ListLessons, ListVersions, MarkAnswer, Marking, Node, OpenLesson, Versions,
};
use stepfold_protocol::reduce::Library;

impl Handler for ListLessons {
    fn answer(self, _: &mut Engine) -> Result<Catalog, Failure> {
        let entry = |LessonFile { id, text }| {
            // A faulty lesson is listed by its id, and tells its faults when it is opened.
            let plain = |_| Cover { title: vec![Node::Text(id.clone())], ..Cover::default() };
            let cover = stepfold_lessons::parse(&stepfold_formats::text_of(text.as_bytes()), None)
                .map(|document| document.cover);
            Entry { cover: cover.unwrap_or_else(plain), id, text }
        };
        let mut lessons: Vec<Entry> = self.files.into_iter().map(entry).collect();
        let mut topics = HashMap::new();
        for (at, lesson) in lessons.iter().enumerate() {
            topics.entry(lesson.cover.topic.clone()).or_insert(at);
        }
        lessons.sort_by_key(|lesson| topics[&lesson.cover.topic]);
        Ok(Catalog { lessons })
    }
}

impl Handler for OpenLesson {
    fn answer(self, _: &mut Engine) -> Result<Lesson, Failure> {
        let mut lab = LessonRunner::new(self.is_thorough);
        let mut open = |library| {
            with_lesson(&self.text, library, |document| stepfold_lessons::compose(document, self.seed, &mut lab))
        };
        let lesson = open(self.library)?;
        for &other in lesson.libraries.iter().filter(|&&other| self.is_thorough && Some(other) != lesson.library) {
            open(Some(other)).map_err(|mut failure| {
                failure
                    .errors
                    .iter_mut()
                    .for_each(|problem| problem.message.insert_str(0, &format!("In {}: ", other.name())));
                failure
            })?;
        }
        Ok(lesson)
    }
}

fn with_lesson<T>(
    text: &str,
    library: Option<Library>,
    work: impl FnOnce(&Document) -> Result<T, Vec<Diagnostic>>,
) -> Result<T, Failure> {
    let text = stepfold_formats::text_of(text.as_bytes());
    stepfold_lessons::parse(&text, library)
        .and_then(|document| work(&document))
        .map_err(|problems| Failure::in_text(&text, problems))
}

impl Handler for ListVersions {
    fn answer(self, _: &mut Engine) -> Result<Versions, Failure> {
        const MOST_VERSIONS: usize = 100;
        if !(1..=MOST_VERSIONS).contains(&self.count) {
            return Err(Failure::new(format!("Ask for 1 to {MOST_VERSIONS} versions.")));
        }
        let seeds = with_lesson(&self.text, self.library, |document| {
            stepfold_lessons::versions(document, self.seed, self.count, &mut LessonRunner::default())
        })?;
        Ok(Versions { seeds })
    }
}

impl Handler for FindAnother {
    fn answer(self, _: &mut Engine) -> Result<Another, Failure> {
        Ok(Another {
            seed: with_lesson(&self.text, self.library, |document| {
                stepfold_lessons::another(document, self.seed, &mut LessonRunner::default())
            })?,
        })
    }
}

impl Handler for JudgePrediction {
    fn answer(self, _: &mut Engine) -> Result<Judgement, Failure> {
        stepfold_lessons::judge(&self.key, &self.prediction)
            .map_err(|problems| Failure::in_text(&self.prediction, problems))
    }
}

impl Handler for MarkAnswer {
    fn answer(self, _: &mut Engine) -> Result<Marking, Failure> {
        let mark = if self.task.is_rule() { rule::mark } else { stepfold_lessons::mark };
        Ok(mark(&self.task, &self.text)?)
    }
}

impl Handler for GetExample {
    fn answer(self, _: &mut Engine) -> Result<Example, Failure> {
        example_of(&self.setup).map_err(|fault| Failure::new(fault.message))
    }
}
