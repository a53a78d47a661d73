//! The tensors that have been on show, under the keys by which the page refers to them.

use std::collections::HashMap;
use std::rc::Rc;

use stepfold_protocol::trace::GridKey;
use stepfold_trace::{Named, Recording, ValueId};

use super::survey::Survey;

/// Cells of all the surveys that are kept.
const MOST_SURVEYED: usize = 1 << 25;

#[derive(Default)]
pub struct Registry {
    entries: Vec<Entry>,
    by_value: HashMap<ValueId, Vec<GridKey>>,
    surveyed: usize,
}

struct Entry {
    named: Named,
    survey: Option<Rc<Survey>>,
    thumbnail: Option<Vec<i8>>,
}

impl Registry {
    pub fn key(&mut self, named: &Named) -> GridKey {
        let keys = self.by_value.entry(named.snapshot.value).or_default();
        if let Some(&key) = keys.iter().find(|key| self.entries[key.0 as usize].named == *named) {
            return key;
        }
        let key = GridKey(self.entries.len() as u32);
        keys.push(key);
        self.entries.push(Entry { named: named.clone(), survey: None, thumbnail: None });
        key
    }

    /// `None` for a key of an earlier run.
    pub fn named(&self, key: GridKey) -> Option<&Named> {
        Some(&self.entries.get(key.0 as usize)?.named)
    }

    pub fn survey(&mut self, recording: &Recording, key: GridKey) -> Rc<Survey> {
        if self.surveyed > MOST_SURVEYED && self.entries[key.0 as usize].survey.is_none() {
            self.forget_surveys();
        }
        let entry = &mut self.entries[key.0 as usize];
        let survey = entry.survey.get_or_insert_with(|| {
            self.surveyed += entry.named.snapshot.layout.len();
            Rc::new(Survey::of(recording.cells(&entry.named.snapshot)))
        });
        Rc::clone(survey)
    }

    pub fn forget_surveys(&mut self) {
        self.entries.iter_mut().for_each(|entry| (entry.survey, entry.thumbnail) = (None, None));
        self.surveyed = 0;
    }

    pub fn thumbnail(&mut self, key: GridKey, shade: impl FnOnce() -> Vec<i8>) -> Vec<i8> {
        self.entries[key.0 as usize].thumbnail.get_or_insert_with(shade).clone()
    }
}
