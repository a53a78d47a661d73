//! The workspace's state, and every way in which it changes.

use std::rc::Rc;

use stepfold_protocol::Source;
use stepfold_protocol::rewriting::{ByHand, Pick, Radix, RuleKey, SetSource, Site};

use super::document::Document;
use crate::player::{Playback, PlayerAction};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Graph,
    Diff,
    Match,
    WhyNot,
    Rules,
    Compare,
    Targets,
}

impl Tab {
    /// Each with its name in links, and its label.
    pub const ALL: [(Tab, &str, &str); 7] = [
        (Tab::Graph, "graph", "Graph"),
        (Tab::Diff, "diff", "Diff"),
        (Tab::Match, "match", "Match"),
        (Tab::WhyNot, "why-not", "Why not"),
        (Tab::Rules, "rules", "Rules"),
        (Tab::Compare, "compare", "Compare"),
        (Tab::Targets, "targets", "Six targets"),
    ];

    pub fn usual_for(document: &Document) -> Tab {
        if document.other.is_empty() { Tab::Graph } else { Tab::Compare }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub document: Rc<Document>,
    /// Rule files that the user has opened.
    pub library: Rc<Vec<SetSource>>,
    pub playback: Playback,
    /// Whether the player goes to the end once the engine has run the rules.
    pub seeks_end: bool,
    pub tab: Tab,
    pub selected: Option<Site>,
    /// The set whose text is on show, and a place in it to scroll to.
    pub shown_set: Option<(String, usize)>,
    /// The rule that Why not asks about.
    pub asked_rule: String,
    pub radix: Radix,
    pub is_form_hidden: bool,
    pub notice: Option<String>,
}

/// A change to the document.
#[derive(Clone, Debug)]
pub enum Edit {
    Program(String),
    File(Source),
    Fetch(Vec<String>),
    Pass(String),
    Gradient(bool),
    Inputs(Vec<(String, String)>),
    /// Samples, for those of the inputs that still have no text.
    FillEmpty(Vec<(String, String)>),
    /// Replaces the set of this name, or else adds it at the end.
    Set(SetSource),
    RemoveSet(String),
    RaiseSet(usize),
    ToggleRule(RuleKey),
    Other(String),
}

#[derive(Clone, Debug)]
pub enum Action {
    Edit(Edit),
    /// Another document.
    Load(Document),
    /// An earlier form of this document, from the host's history.
    Restore(Document),
    /// What dropped files change, with the name of the chief one.
    OpenFiles(String, Vec<Edit>),
    /// All the rule files that are stored.
    Library(Vec<SetSource>),
    Remember(Vec<SetSource>),
    ForgetFiles,
    NewSet,
    ShowSet(Option<(String, usize)>),
    /// The engine has run the rules, in this many steps.
    Ran(usize),
    Player(PlayerAction),
    DriveByHand(bool),
    Fire(Pick),
    /// Drops the last firing.
    TakeBack,
    Show(Tab),
    Select(Option<Site>),
    AskWhyNot(String),
    Radix(Radix),
    ToggleForm,
    Notice(Option<String>),
}

impl State {
    pub fn step(&self) -> usize {
        self.playback.step() as usize
    }

    pub fn apply(&mut self, action: Action) {
        match action {
            Action::Edit(edit) => self.edit(edit),
            Action::Load(document) => self.load(document),
            Action::Restore(document) => {
                self.seeks_end = document.by_hand.is_some() && document.by_hand != self.document.by_hand;
                self.selected = None;
                self.document = Rc::new(document);
            }
            Action::OpenFiles(_, edits) => {
                if edits.iter().any(|edit| !matches!(edit, Edit::Set(_))) {
                    Rc::make_mut(&mut self.document).by_hand = None;
                }
                edits.into_iter().for_each(|edit| self.edit(edit));
            }
            Action::Library(files) => {
                self.library = Rc::default();
                self.apply(Action::Remember(files));
            }
            Action::Remember(files) => {
                let library = Rc::make_mut(&mut self.library);
                for file in files {
                    library.retain(|kept| kept.name != file.name);
                    library.push(file);
                }
                library.sort_by_key(|file| file.name.to_lowercase());
            }
            Action::ForgetFiles => {
                // The document would keep a file's text, and so would its link.
                for file in std::mem::take(&mut self.library).iter() {
                    if self.document.sets.contains(file) {
                        self.edit(Edit::RemoveSet(file.name.clone()));
                    }
                }
            }
            Action::NewSet => {
                let name = self.document.unused_set_name();
                self.shown_set = Some((name.clone(), 0));
                self.edit(Edit::Set(SetSource { name, text: Some(String::new()) }));
            }
            Action::ShowSet(shown) => {
                self.is_form_hidden = false;
                self.shown_set = shown;
            }
            Action::Ran(last) => {
                self.playback.apply(PlayerAction::Resize(last as u64));
                if std::mem::take(&mut self.seeks_end) {
                    self.playback.apply(PlayerAction::Seek(last as u64));
                }
            }
            Action::Player(action) => self.playback.apply(action),
            Action::DriveByHand(on) => {
                Rc::make_mut(&mut self.document).by_hand = on.then(|| ByHand { after: self.step(), picks: Vec::new() });
            }
            Action::Fire(pick) => self.rewind_to(self.step()).picks.push(pick),
            Action::TakeBack => {
                self.rewind_to((self.playback.last() as usize).saturating_sub(1));
            }
            Action::Show(tab) => self.tab = tab,
            Action::Select(site) => self.selected = site,
            Action::AskWhyNot(rule) => (self.asked_rule, self.tab) = (rule, Tab::WhyNot),
            Action::Radix(radix) => self.radix = radix,
            Action::ToggleForm => self.is_form_hidden ^= true,
            Action::Notice(notice) => self.notice = notice,
        }
    }

    /// Forgets the firings after `step`.
    fn rewind_to(&mut self, step: usize) -> &mut ByHand {
        self.seeks_end = true;
        let by_hand = Rc::make_mut(&mut self.document).by_hand.get_or_insert(ByHand { after: step, picks: Vec::new() });
        by_hand.after = by_hand.after.min(step);
        by_hand.picks.truncate(step - by_hand.after);
        by_hand
    }

    fn load(&mut self, document: Document) {
        let own = document.sets.iter().find(|set| set.text.is_some() && !set.name.ends_with(".rules"));
        *self = State {
            shown_set: own.map(|set| (set.name.clone(), 0)),
            tab: Tab::usual_for(&document),
            document: Rc::new(document),
            notice: self.notice.take(),
            library: self.library.clone(),
            is_form_hidden: self.is_form_hidden,
            ..State::default()
        };
    }

    fn edit(&mut self, edit: Edit) {
        let document = Rc::make_mut(&mut self.document);
        // The selection names a node by number. So do the picks, but the engine stops at the first that no longer fits.
        if matches!(edit, Edit::Program(_) | Edit::File(_) | Edit::Fetch(_) | Edit::Pass(_) | Edit::Gradient(_)) {
            self.selected = None;
        }
        match edit {
            Edit::Program(text) => {
                // A fetch lasts for as long as the text names its node.
                let is_named =
                    |node: &str| ['"', '\''].iter().any(|quote| text.contains(&format!("{quote}{node}{quote}")));
                document.fetch.retain(|name| is_named(name.split(':').next().unwrap_or(name)));
                (document.program, document.file) = (text, None);
            }
            Edit::File(file) => {
                let is_onnx = file.name.as_ref().is_some_and(|name| name.to_lowercase().ends_with(".onnx"));
                let usual = SetSource { name: "onnx-simplify".to_owned(), text: None };
                if is_onnx && document.sets.iter().all(|set| set.name != usual.name) {
                    document.sets.push(usual);
                }
                (document.file, document.fetch, document.pass) = (Some(file), Vec::new(), None);
            }
            Edit::Fetch(names) => document.fetch = names,
            Edit::Pass(pass) => document.pass = Some(pass),
            Edit::Gradient(on) => document.gradient = on,
            Edit::Inputs(texts) => document.inputs.extend(texts),
            Edit::FillEmpty(mut texts) => {
                texts.retain(|(key, _)| document.inputs.get(key).is_none_or(|text| text.trim().is_empty()));
                document.inputs.extend(texts);
            }
            Edit::Set(set) => match document.sets.iter_mut().find(|old| old.name == set.name) {
                Some(old) => *old = set,
                None => document.sets.push(set),
            },
            Edit::RemoveSet(name) => {
                document.sets.retain(|set| set.name != name);
                document.off.retain(|key| key.set != name);
            }
            Edit::RaiseSet(at) if (1..document.sets.len()).contains(&at) => document.sets.swap(at - 1, at),
            Edit::RaiseSet(_) => {}
            Edit::ToggleRule(key) if document.off.contains(&key) => document.off.retain(|off| *off != key),
            Edit::ToggleRule(key) => document.off.push(key),
            Edit::Other(text) => document.other = text,
        }
    }
}

impl yew::Reducible for State {
    type Action = Action;

    fn reduce(mut self: Rc<Self>, action: Action) -> Rc<Self> {
        Rc::make_mut(&mut self).apply(action);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(actions: impl IntoIterator<Item = Action>) -> State {
        let mut state = State::default();
        actions.into_iter().for_each(|action| state.apply(action));
        state
    }

    fn pick(node: u32) -> Pick {
        Pick { rule: RuleKey { set: "s".into(), name: "r".into(), nth: 0 }, site: Site::Node(node) }
    }

    #[test]
    fn forgotten_files_leave_the_document_unless_they_were_edited() {
        let set = |name: &str, text: &str| SetSource { name: name.into(), text: Some(text.into()) };
        let used = [set("a.rules", "a"), set("b.rules", "mine")].map(|set| Action::Edit(Edit::Set(set)));
        let remember = Action::Remember(vec![set("a.rules", "a"), set("b.rules", "b")]);
        let state = after(used.into_iter().chain([remember, Action::ForgetFiles]));
        assert_eq!((&state.document.sets[..], state.library.len()), (&[set("b.rules", "mine")][..], 0));
    }

    #[test]
    fn firing_from_an_earlier_step_forgets_the_later_ones() {
        let seek = |step| Action::Player(PlayerAction::Seek(step));
        let mut state =
            after([Action::Ran(5), seek(2), Action::DriveByHand(true), Action::Fire(pick(1)), Action::Ran(3)]);
        assert_eq!((state.step(), &state.document.by_hand), (3, &Some(ByHand { after: 2, picks: vec![pick(1)] })));
        [seek(1), Action::Fire(pick(7)), Action::Ran(2)].into_iter().for_each(|action| state.apply(action));
        assert_eq!(state.document.by_hand, Some(ByHand { after: 1, picks: vec![pick(7)] }));
        [Action::TakeBack, Action::Ran(1), Action::TakeBack].into_iter().for_each(|action| state.apply(action));
        assert_eq!(state.document.by_hand, Some(ByHand::default()));
    }

    #[test]
    fn typing_in_the_program_keeps_the_picks_and_drops_the_selection() {
        let select = Action::Select(Some(Site::Node(1)));
        let state = after([select, Action::Fire(pick(1)), Action::Edit(Edit::Program("x".into()))]);
        assert_eq!((state.selected, &state.document.by_hand), (None, &Some(ByHand { after: 0, picks: vec![pick(1)] })));
    }
}
