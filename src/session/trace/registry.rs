//! The tensors that have been on show, under the keys by which the page refers to them.

use std::collections::HashMap;
use std::rc::Rc;

use stepfold_protocol::trace::GridKey;
use stepfold_trace::{Named, Recording};

use super::survey::Survey;

/// Cells of all the surveys that are kept.
const MOST_SURVEYED: usize = 1 << 25;
const FNV_PRIME: u32 = 0x0100_0193;

#[derive(Default)]
pub struct Registry {
    entries: HashMap<GridKey, Entry>,
    surveyed: usize,
    /// The step that was last on show.
    step: usize,
}

struct Entry {
    named: Named,
    survey: Option<Rc<Survey>>,
    thumbnail: Option<Vec<i8>>,
}

impl Registry {
    /// A survey holds its tensor. A model's values have a tight budget, so only those of the step on show stay.
    pub fn turn_to(&mut self, recording: &Recording, step: usize) {
        if std::mem::replace(&mut self.step, step) != step && recording.is_of_model() {
            self.entries.values_mut().for_each(|entry| entry.survey = None);
            self.surveyed = 0;
        }
    }

    /// A key is a hash, and not a count, so that the one in a link names the same tensor in another session.
    pub fn key(&mut self, named: &Named) -> GridKey {
        let description = format!("{} {:?}", named.name, named.snapshot);
        let mut key = description.bytes().fold(0u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(FNV_PRIME));
        let new = || Entry { named: named.clone(), survey: None, thumbnail: None };
        while self.entries.entry(GridKey(key)).or_insert_with(new).named != *named {
            key = key.wrapping_add(1);
        }
        GridKey(key)
    }

    /// `None` for a tensor that this run has not shown.
    pub fn named(&self, key: GridKey) -> Option<&Named> {
        Some(&self.entries.get(&key)?.named)
    }

    pub fn survey(&mut self, recording: &Recording, key: GridKey) -> Rc<Survey> {
        if let Some(survey) = &self.entry(key).survey {
            return Rc::clone(survey);
        }
        if self.surveyed > MOST_SURVEYED {
            self.forget_surveys();
        }
        let survey = Rc::new(Survey::of(recording.cells(&self.entry(key).named.snapshot)));
        self.surveyed += survey.tensor.len();
        Rc::clone(self.entry(key).survey.insert(survey))
    }

    pub fn forget_surveys(&mut self) {
        self.entries.values_mut().for_each(|entry| (entry.survey, entry.thumbnail) = (None, None));
        self.surveyed = 0;
    }

    pub fn thumbnail(&mut self, key: GridKey, shade: impl FnOnce() -> Vec<i8>) -> Vec<i8> {
        self.entry(key).thumbnail.get_or_insert_with(shade).clone()
    }

    fn entry(&mut self, key: GridKey) -> &mut Entry {
        self.entries.get_mut(&key).expect("the key is one that this registry gave")
    }
}
