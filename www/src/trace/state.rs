//! The workspace's state, and how each action changes it.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use stepfold_protocol::Source;
use stepfold_protocol::layers::Against;
use stepfold_protocol::trace::{Feed, GridKey, GridView, Lighting, Reach};

use super::script::{Input, Script};
use crate::player::{Playback, PlayerAction};

/// More would leave the op itself no room.
const MOST_PINNED: usize = 3;

/// The state as the host keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    #[serde(flatten)]
    pub script: Script,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<SavedView>,
}

/// Where the user is looking, besides the step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedView {
    /// A line to open on, in place of a step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// A program's layer or value to open on, by its name, and perhaps one of its cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell: Option<usize>,
    /// For a program that has a text too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shows_overview: bool,
    pub by_line: bool,
    pub stage: Option<u64>,
    pub cell_step: Option<u64>,
    pub lighting: Option<Lighting>,
    pub pinned: Vec<GridKey>,
    pub shows_trouble: bool,
    #[serde(skip_serializing_if = "ComparedView::is_usual")]
    pub compared: ComparedView,
}

/// Where the user is looking in a comparison. What is left open, the engine chooses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ComparedView {
    pub layer: Option<usize>,
    pub cell: Option<usize>,
    pub is_whole_run: Option<bool>,
    pub starts: Option<Vec<usize>>,
    pub is_zoomed: bool,
    /// Whether Trace's own picture is on show instead.
    pub is_away: bool,
}

impl ComparedView {
    fn is_usual(&self) -> bool {
        *self == ComparedView::default()
    }
}

/// Where the player stays while the code changes under it, until the user steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Line(usize),
    End,
}

/// All that names a part of one run, and so ends with an edit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Focus {
    /// Inside a composite op. Its step 0 is the whole op, and step 1 the first stage.
    pub stages: Option<Playback>,
    /// Inside the cells of the op, or of its stage.
    pub cells: Option<Playback>,
    pub lighting: Option<Lighting>,
    /// The cells that were followed on the way to this one, each with the step that was on show.
    pub trail: Vec<(Lighting, u64)>,
    pub pinned: Vec<GridKey>,
    pub grids: Vec<GridView>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub script: Rc<Script>,
    pub playback: Playback,
    pub anchor: Option<Anchor>,
    pub focus: Focus,
    pub by_line: bool,
    pub shows_trouble: bool,
    pub shows_overview: bool,
    /// A layer to go to, and perhaps one of its cells, until the engine has found it.
    pub sought: Option<(String, Option<usize>)>,
    pub compared: ComparedView,
    pub notice: Option<String>,
}

#[derive(Clone)]
pub enum Action {
    /// Another document.
    Load(Saved),
    /// An earlier form of this one.
    Restore(Script),
    Code(String),
    Input(String, Input),
    /// A file for a program, and the input that it is meant for, if any.
    Attach(Source, Option<String>),
    Feed(Feed),
    ShowOverview(bool),
    ShowLayer(Option<(String, Option<usize>)>),
    /// Goes to a step that the overview names, out of any comparison.
    Visit(u64),
    Compare(Option<Against>),
    SwapModels,
    LookAtCompared(ComparedView),
    Library(String),
    Decimals(Option<u8>),
    /// The engine has run the code, in this many steps.
    Ran(u64),
    GoToLine(usize),
    /// The engine has found the step of the anchor's line.
    FoundLine(usize, u64),
    Player(PlayerAction),
    StagePlayer(PlayerAction),
    CellPlayer(PlayerAction),
    /// Shows the stage of this number, from 1, of so many.
    EnterStage(u64, u64),
    EnterCells,
    StepOut,
    ByLine(bool),
    Light(Option<Lighting>),
    /// Lights a cell, at the step that made it.
    Follow(GridKey, usize, u64),
    FollowBack,
    Pin(GridKey),
    Look(GridView),
    ShowTrouble(bool),
    Notice(Option<String>),
}

/// A position among steps that have yet to be counted.
fn uncounted(step: u64) -> Playback {
    Playback::new(step, step.saturating_add(1))
}

impl State {
    pub fn new(Saved { script, view }: Saved, step: u64) -> State {
        let view = view.unwrap_or_default();
        State {
            script: Rc::new(script),
            playback: uncounted(step),
            anchor: view.line.map(Anchor::Line),
            focus: Focus {
                stages: view.stage.map(uncounted),
                cells: view.cell_step.map(uncounted),
                lighting: view.lighting,
                pinned: view.pinned,
                ..Focus::default()
            },
            by_line: view.by_line,
            shows_trouble: view.shows_trouble,
            shows_overview: view.shows_overview,
            sought: view.layer.map(|layer| (layer, view.cell)),
            compared: view.compared,
            notice: None,
        }
    }

    pub fn saved(&self) -> Saved {
        let view = SavedView {
            line: None,
            layer: None,
            cell: None,
            shows_overview: self.shows_overview,
            by_line: self.by_line,
            stage: self.focus.stages.map(|stages| stages.step()),
            cell_step: self.focus.cells.map(|cells| cells.step()),
            lighting: self.focus.lighting,
            pinned: self.focus.pinned.clone(),
            shows_trouble: self.shows_trouble,
            compared: self.compared.clone(),
        };
        Saved { script: Script::clone(&self.script), view: (view != SavedView::default()).then_some(view) }
    }

    /// The position of the stage on show among its op's.
    pub fn stage(&self) -> Option<usize> {
        usize::try_from(self.focus.stages?.step().checked_sub(1)?).ok()
    }

    pub fn apply(&mut self, action: Action) {
        match action {
            Action::Load(saved) => {
                *self = State::new(saved, 1);
                self.anchor.get_or_insert(Anchor::End);
            }
            Action::Restore(script) => {
                self.follow_edit(&script.code);
                self.compared.is_away &= script.against == self.script.against;
                *self.edit() = script;
            }
            Action::Code(code) => {
                self.follow_edit(&code);
                let script = self.edit();
                script.code = code;
                script.file = None;
            }
            Action::Input(name, input) => drop(self.edit().inputs.insert(name, input)),
            Action::Attach(file, input) => self.edit().attach(file, input),
            Action::Feed(feed) => self.edit().feed = feed,
            Action::ShowOverview(shows_overview) => self.shows_overview = shows_overview,
            Action::ShowLayer(sought) => self.sought = sought,
            Action::Visit(step) => {
                self.compared.is_away = self.script.against.is_some();
                self.apply(Action::Player(PlayerAction::Seek(step)));
            }
            Action::Compare(against) => {
                self.edit().against = against;
                self.compared = ComparedView::default();
            }
            Action::SwapModels => {
                self.edit().swap_models();
                self.anchor = Some(Anchor::End);
            }
            Action::LookAtCompared(view) => self.compared = view,
            Action::Library(library) => self.edit().library = Some(library),
            Action::Decimals(decimals) => Rc::make_mut(&mut self.script).decimals = decimals,
            Action::Ran(steps) => {
                // A model that could not run until it got its weights opens on its outputs too.
                if self.script.file.is_some() && self.playback.last() == 0 && steps > 0 {
                    self.anchor = Some(Anchor::End);
                }
                self.playback.apply(PlayerAction::Resize(steps));
                if self.anchor == Some(Anchor::End) {
                    self.playback.apply(PlayerAction::Seek(steps));
                }
            }
            Action::GoToLine(line) => self.anchor = Some(Anchor::Line(line)),
            Action::FoundLine(line, step) if self.anchor == Some(Anchor::Line(line)) => {
                self.move_by(PlayerAction::Seek(step));
            }
            Action::FoundLine(..) => {}
            Action::Player(action) => {
                self.anchor = None;
                self.move_by(action);
            }
            Action::StagePlayer(action) => self.focus.stages.iter_mut().for_each(|stages| stages.apply(action)),
            Action::CellPlayer(action) => self.focus.cells.iter_mut().for_each(|cells| cells.apply(action)),
            Action::EnterStage(stage, count) => {
                self.pause();
                self.focus.stages = Some(Playback::new(stage, count));
                self.focus.cells = None;
            }
            Action::EnterCells => {
                self.pause();
                self.focus.cells.insert(uncounted(0)).apply(PlayerAction::Toggle);
            }
            Action::StepOut if self.focus.cells.is_some() => self.focus.cells = None,
            Action::StepOut => self.focus.stages = None,
            Action::ByLine(by_line) => self.by_line = by_line,
            Action::Light(lighting) => {
                self.pause();
                self.focus.lighting = lighting;
                self.focus.trail.clear();
            }
            Action::Follow(key, index, step) => {
                let left = self.focus.lighting.replace(Lighting { key, index, reach: Reach::Sources });
                self.focus.trail.extend(left.map(|lighting| (lighting, self.playback.step())));
                self.apply(Action::Player(PlayerAction::Seek(step)));
            }
            Action::FollowBack => {
                if let Some((lighting, step)) = self.focus.trail.pop() {
                    self.focus.lighting = Some(lighting);
                    self.apply(Action::Player(PlayerAction::Seek(step)));
                }
            }
            Action::Pin(key) if self.focus.pinned.contains(&key) => self.focus.pinned.retain(|&other| other != key),
            Action::Pin(key) => {
                self.focus.pinned.push(key);
                self.focus.pinned.drain(..self.focus.pinned.len().saturating_sub(MOST_PINNED));
            }
            Action::Look(view) => {
                self.focus.grids.retain(|other| other.key != view.key);
                self.focus.grids.push(view);
            }
            Action::ShowTrouble(shows_trouble) => self.shows_trouble = shows_trouble,
            Action::Notice(notice) => self.notice = notice,
        }
    }

    fn edit(&mut self) -> &mut Script {
        self.pause();
        self.focus = Focus::default();
        self.notice = None;
        self.shows_trouble = false;
        self.compared = ComparedView { is_away: self.compared.is_away, ..ComparedView::default() };
        Rc::make_mut(&mut self.script)
    }

    fn pause(&mut self) {
        for playback in std::iter::once(&mut self.playback).chain(&mut self.focus.stages) {
            playback.apply(PlayerAction::Seek(playback.step()));
        }
    }

    fn move_by(&mut self, action: PlayerAction) {
        let before = self.playback.step();
        self.playback.apply(action);
        if self.playback.step() != before {
            self.focus.stages = None;
            self.focus.cells = None;
        }
    }

    /// Has the picture follow the line on which an edit ends.
    fn follow_edit(&mut self, code: &str) {
        let old = &self.script.code;
        if code == old {
            return;
        }
        let kept_before = old.bytes().zip(code.bytes()).take_while(|(old, new)| old == new).count();
        let from_the_end = old.bytes().skip(kept_before).rev().zip(code.bytes().skip(kept_before).rev());
        let kept_after = from_the_end.take_while(|(old, new)| old == new).count();
        let (before, after) = code.as_bytes().split_at(code.len() - kept_after);
        self.anchor = Some(match after.trim_ascii_end().contains(&b'\n') {
            true => Anchor::Line(1 + before.iter().filter(|&&byte| byte == b'\n').count()),
            false => Anchor::End,
        });
    }
}

impl yew::Reducible for State {
    type Action = Action;

    fn reduce(mut self: Rc<Self>, action: Action) -> Rc<Self> {
        let before = Rc::clone(&self);
        Rc::make_mut(&mut self).apply(action);
        if self == before { before } else { self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(actions: impl IntoIterator<Item = Action>) -> State {
        let mut state = State::new(Saved { script: Script::of("a = 1\nb = 2\nc = 3"), view: None }, 1);
        state.apply(Action::Ran(9));
        actions.into_iter().for_each(|action| state.apply(action));
        state
    }

    #[test]
    fn the_picture_follows_an_edit_until_the_user_steps() {
        let middle = Action::Code("a = 1\nb = 22\nc = 3".into());
        assert_eq!(after([middle.clone(), Action::FoundLine(2, 4)]).playback.step(), 4);
        let stepped = after([middle, Action::Player(PlayerAction::Seek(7)), Action::FoundLine(2, 4)]);
        assert_eq!(stepped.playback.step(), 7);
        assert_eq!(after([Action::Code("x = é\ny = 5\n".into()), Action::Ran(12)]).playback.step(), 12);
    }

    #[test]
    fn stepping_out_goes_up_one_level_at_a_time() {
        let inside = [Action::EnterStage(2, 5), Action::EnterCells, Action::StepOut];
        let state = after(inside.clone());
        assert_eq!((state.stage(), state.focus.cells), (Some(1), None));
        assert_eq!(after(inside.into_iter().chain([Action::StepOut])).focus, Focus::default());
    }

    #[test]
    fn following_a_cell_can_be_retraced_and_survives_a_link() {
        let first = Lighting { key: GridKey(5), index: 2, reach: Reach::Sources };
        let mut state = after([Action::Light(Some(first)), Action::Follow(GridKey(3), 0, 6), Action::EnterStage(2, 5)]);
        let saved = serde_json::from_value(serde_json::to_value(state.saved()).unwrap()).unwrap();
        let reopened = State::new(saved, 6);
        assert_eq!((reopened.focus.lighting, reopened.stage()), (state.focus.lighting, Some(1)));
        state.apply(Action::FollowBack);
        assert_eq!((state.focus.lighting, state.playback.step()), (Some(first), 1));
    }
}
