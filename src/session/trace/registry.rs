//! The tensors that have been on show, under the keys by which the page refers to them.

use std::collections::HashMap;
use std::rc::Rc;

use stepfold_protocol::trace::GridKey;
use stepfold_trace::{Named, Recording};

use super::survey::Survey;

/// Cells of all the surveys that are kept.
const MOST_SURVEYED: usize = 1 << 25;
/// The same for a model, whose values have a tight budget.
const MOST_SURVEYED_OF_MODEL: usize = 1 << 20;
const FNV_PRIME: u32 = 0x0100_0193;

pub struct Registry {
    entries: HashMap<GridKey, Entry>,
    surveyed: usize,
    most_surveyed: usize,
}

struct Entry {
    named: Named,
    survey: Option<Rc<Survey>>,
    thumbnail: Option<Vec<i8>>,
}

impl Registry {
    pub fn for_recording(recording: &Recording) -> Registry {
        let most_surveyed = if recording.is_of_model() { MOST_SURVEYED_OF_MODEL } else { MOST_SURVEYED };
        Registry { entries: HashMap::new(), surveyed: 0, most_surveyed }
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
        if self.surveyed > self.most_surveyed {
            self.forget_surveys();
        }
        let survey = Rc::new(Survey::of(recording.cells(&self.entry(key).named.snapshot)));
        // A given tensor is in memory anyway.
        let is_made = recording.origin(self.entry(key).named.snapshot.value).is_some();
        self.surveyed += if is_made { survey.tensor.len() } else { 0 };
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
