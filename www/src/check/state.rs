//! The rules on show, and the verdicts that have come in so far.

use std::collections::HashMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use stepfold_protocol::Problem;
use stepfold_protocol::check::{Exhibit, Judged, Listed, Listing, Mending};
use yew::Reducible;

/// How many more verdicts are drawn at a time.
const PAGE: usize = 40;

/// Wrong rewrites that real compilers released. The checker's tests hold the file to being readable.
pub fn gallery() -> Vec<Exhibit> {
    serde_json::from_str(include_str!("../../../static/examples/gallery.json")).unwrap_or_default()
}

/// The state that links and saved work hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Document {
    /// That of a file. It tells the target of Go's rules.
    pub name: String,
    pub text: String,
}

impl Document {
    pub fn of_exhibit(exhibit: &Exhibit, is_mended: bool) -> Document {
        let lines = if is_mended { &exhibit.mended } else { &exhibit.wrong };
        Document { name: exhibit.file.clone(), text: lines.join("\n") + "\n" }
    }

    pub fn first() -> Document {
        gallery().first().map(|exhibit| Document::of_exhibit(exhibit, false)).unwrap_or_default()
    }

    /// Whether this is the exhibit's mended form, if it is one of its two forms.
    pub fn shows(&self, exhibit: &Exhibit) -> Option<bool> {
        [false, true].into_iter().find(|&is_mended| Document::of_exhibit(exhibit, is_mended).text == self.text)
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct State {
    pub document: Rc<Document>,
    /// With the document that it lists, which lags during typing.
    pub listing: Option<(Rc<Document>, Rc<Listing>)>,
    pub verdicts: Vec<Option<Rc<Judged>>>,
    /// The first rule whose verdict the host keeps back.
    pub withholds_from: Option<usize>,
    pub failure: Vec<Problem>,
    pub notice: Option<String>,
    pub is_paused: bool,
    pub only: Option<&'static str>,
    pub most_shown: usize,
    /// The line of the rule that was last pointed at.
    pub focus: Option<usize>,
}

pub enum Action {
    Type(String),
    Rename(String),
    /// Another document.
    Load(Document),
    /// An earlier form of this document, from the host's history.
    Restore(Document),
    Mend(Mending),
    Listed(Rc<Document>, Listing),
    Judged(usize, Box<Judged>),
    Failed(Vec<Problem>),
    Notice(Option<String>),
    Pause(bool),
    Only(Option<&'static str>),
    ShowMore,
    Focus(usize),
}

impl State {
    pub fn new(document: Document) -> State {
        State { document: Rc::new(document), most_shown: PAGE, ..State::default() }
    }

    pub fn rules(&self) -> &[Listed] {
        self.listing.as_ref().map_or(&[], |(_, listing)| &listing.rules)
    }

    pub fn is_current(&self) -> bool {
        self.listing.as_ref().is_some_and(|(document, _)| *document == self.document)
    }

    pub fn count(&self, verdict: &str) -> usize {
        self.verdicts.iter().flatten().filter(|judged| judged.verdict == verdict).count()
    }

    fn edit(&mut self, change: impl FnOnce(&mut Document)) {
        change(Rc::make_mut(&mut self.document));
        (self.is_paused, self.focus) = (false, None);
    }

    /// A rule that an edit left alone keeps its verdict, unless that holds a position in the text.
    fn list(&mut self, document: Rc<Document>, listing: Listing) {
        let is_same_language = self.listing.as_ref().is_some_and(|(_, old)| old.language == listing.language);
        let kept = self.verdicts.iter().flatten().filter(|judged| is_same_language && judged.mend.is_none());
        let kept: HashMap<_, _> = kept.map(|judged| ((&judged.rule.text, &judged.rule.assumes), judged)).collect();
        let verdict = |rule: &Listed| {
            kept.get(&(&rule.text, &rule.assumes))
                .map(|&old| Rc::new(Judged { rule: rule.clone(), ..Judged::clone(old) }))
        };
        self.verdicts = listing.rules.iter().map(verdict).collect();
        (self.listing, self.failure) = (Some((document, Rc::new(listing))), Vec::new());
    }

    pub fn apply(&mut self, action: Action) {
        match action {
            Action::Type(text) => self.edit(|document| document.text = text),
            Action::Rename(name) => self.edit(|document| document.name = name),
            Action::Restore(earlier) => self.edit(|document| *document = earlier),
            Action::Load(document) => {
                let (listing, verdicts) = (self.listing.take(), std::mem::take(&mut self.verdicts));
                *self = State { listing, verdicts, ..State::new(document) };
            }
            Action::Mend(Mending { at, insert, .. }) if self.is_current() => self.edit(|document| {
                let units: Vec<u16> = document.text.encode_utf16().collect();
                let (before, after) = units.split_at(at.min(units.len()));
                document.text = String::from_utf16_lossy(before) + &insert + &String::from_utf16_lossy(after);
            }),
            Action::Mend(_) => {}
            Action::Listed(document, listing) => self.list(document, listing),
            Action::Judged(index, judged) => {
                if let Some(verdict) = self.verdicts.get_mut(index) {
                    *verdict = Some(Rc::from(judged));
                }
            }
            Action::Failed(problems) => (self.failure, self.is_paused) = (problems, true),
            Action::Notice(notice) => self.notice = notice,
            Action::Pause(is_paused) => self.is_paused = is_paused,
            Action::Only(only) => (self.only, self.most_shown, self.focus) = (only, PAGE, None),
            Action::ShowMore => self.most_shown += PAGE,
            Action::Focus(line) => self.focus = Some(line),
        }
    }
}

impl Reducible for State {
    type Action = Action;

    fn reduce(mut self: Rc<Self>, action: Action) -> Rc<Self> {
        Rc::make_mut(&mut self).apply(action);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mend_goes_where_the_engine_counted() {
        let mut state = State::new(Document { name: String::new(), text: "// 😀\na => b".into() });
        let listing = Listing { language: "tensor".into(), rules: Vec::new(), problems: Vec::new() };
        state.apply(Action::Listed(state.document.clone(), listing));
        let [addition, verdict, summary] = Default::default();
        state.apply(Action::Mend(Mending { addition, verdict, summary, insert: "&& c ".into(), at: 8 }));
        assert_eq!(state.document.text, "// 😀\na && c => b");
    }
}
