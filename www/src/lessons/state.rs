//! Which lesson is open, how far the learner has come, and the teacher's own text.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepfold_protocol::lessons::Part;
use stepfold_protocol::reduce::Library;
use yew::Reducible;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Index,
    #[default]
    Play,
    Edit,
    Print,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// One for each question that was answered. An empty one asked for the answer without predicting.
    pub predictions: Vec<String>,
    /// How many sets of steps the learner has gone on from.
    pub continued: usize,
    /// One for each exercise that was passed: whether that was by asking for its solution.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub solutions: Vec<bool>,
}

/// The learner's answer to an exercise.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Writing {
    pub text: String,
    /// The text as it was at the last press of Check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Question,
    Pause,
    Exercise,
}

/// What the learner has changed in an example.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
}

/// The parts at which a lesson waits, each with its kind. Passing one is a step of the lesson.
pub fn stops(parts: &[Part]) -> impl Iterator<Item = (usize, Stop)> {
    parts.iter().enumerate().filter_map(|(at, part)| match part {
        Part::Question(_) => Some((at, Stop::Question)),
        Part::Exercise(_) => Some((at, Stop::Exercise)),
        Part::Steps(_) if at + 1 < parts.len() => Some((at, Stop::Pause)),
        _ => None,
    })
}

impl Progress {
    /// How many stops the learner has passed.
    pub fn step(&self, parts: &[Part]) -> usize {
        let mut passed = [0..self.predictions.len(), 0..self.continued, 0..self.solutions.len()];
        stops(parts).map_while(|(_, stop)| passed[stop as usize].next()).count()
    }

    /// The part at which the lesson waits for the learner. `None` at its end.
    pub fn waits_at(&self, parts: &[Part]) -> Option<usize> {
        stops(parts).nth(self.step(parts)).map(|(at, _)| at)
    }

    /// The part that the keys act on: where the lesson waits, or else the steps that end it.
    pub fn current(&self, parts: &[Part]) -> Option<usize> {
        self.waits_at(parts).or_else(|| matches!(parts.last(), Some(Part::Steps(_))).then(|| parts.len() - 1))
    }

    /// Earlier predictions stay, and questions and exercises that are passed over show their answers.
    pub fn at_step(&self, parts: &[Part], step: usize) -> Progress {
        let passed = |kind| stops(parts).take(step).filter(|&(_, stop)| stop == kind).count();
        let mut predictions = self.predictions.clone();
        predictions.resize(passed(Stop::Question), String::new());
        let mut solutions = self.solutions.clone();
        solutions.resize(passed(Stop::Exercise), true);
        Progress { predictions, continued: passed(Stop::Pause), solutions }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub mode: Mode,
    /// The id of a built-in lesson. Without one, `text` is the lesson.
    pub lesson: Option<String>,
    /// The user's own lesson. It stays while they look at others.
    pub text: Option<String>,
    /// 0 is the lesson as written.
    pub seed: u32,
    /// Without one, a lesson is in the first library that it names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<Library>,
    #[serde(flatten)]
    pub progress: Progress,
    /// By each example's place among the parts.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub examples: BTreeMap<usize, Changes>,
    /// By each exercise's number, from 0.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub written: BTreeMap<usize, Writing>,
    /// Whether the host or the library's switch made the last move, which must then leave the focus and the scrolling alone.
    #[serde(skip)]
    pub is_sought: bool,
}

#[derive(Clone)]
pub enum Action {
    Show(Mode),
    /// A built-in lesson, or else the user's own.
    Play(Option<String>),
    /// Another lesson of the user's, which the host has opened.
    Load(String, Mode),
    Type(String),
    Seed(u32),
    Predict(String),
    Continue,
    Change(usize, Changes),
    Write(usize, Writing),
    /// Goes on from an exercise, with whether its solution was asked for.
    Pass(bool),
    /// Chooses a library, which may be the one that the lesson is in already.
    Speak {
        library: Library,
        is_other: bool,
    },
    /// The presenter goes back.
    Return(Progress),
    /// The host goes to a step.
    Seek(Progress),
}

impl State {
    pub fn mode(&self) -> Mode {
        if self.lesson.is_none() && self.text.is_none() { Mode::Index } else { self.mode }
    }

    /// Predictions were made in the library that the lesson was in, so only a lesson that has none takes another.
    pub fn or_in(self, library: Option<Library>) -> State {
        let is_fresh = self.progress == Progress::default() && self.examples.is_empty();
        State { library: self.library.or(library.filter(|_| is_fresh)), ..self }
    }

    fn restart(&mut self, seed: u32) {
        (self.seed, self.progress) = (seed, Progress::default());
        self.examples.clear();
        self.written.clear();
    }

    fn apply(&mut self, action: Action) {
        self.is_sought = matches!(action, Action::Seek(_) | Action::Speak { .. })
            || self.is_sought && matches!(action, Action::Change(..));
        match action {
            Action::Show(Mode::Edit) => {
                self.apply(Action::Play(None));
                self.mode = Mode::Edit;
                self.restart(self.seed);
            }
            Action::Show(mode) => self.mode = mode,
            Action::Play(lesson) => {
                if lesson != self.lesson {
                    self.restart(0);
                } else if self.mode == Mode::Edit {
                    self.restart(self.seed);
                }
                (self.lesson, self.mode) = (lesson, Mode::Play);
            }
            Action::Load(text, mode) => {
                *self = State { text: Some(text), mode, library: self.library, ..State::default() }
            }
            Action::Type(text) => {
                self.text = Some(text);
                self.restart(self.seed);
            }
            Action::Seed(seed) => self.restart(seed),
            Action::Predict(prediction) => self.progress.predictions.push(prediction),
            Action::Continue => self.progress.continued = self.progress.continued.saturating_add(1),
            Action::Change(part, changes) if changes == Changes::default() => drop(self.examples.remove(&part)),
            Action::Change(part, changes) => drop(self.examples.insert(part, changes)),
            Action::Write(exercise, writing) => drop(self.written.insert(exercise, writing)),
            Action::Pass(shows_solution) => self.progress.solutions.push(shows_solution),
            Action::Speak { library, is_other } => {
                self.library = Some(library);
                if is_other {
                    self.progress = Progress::default();
                    self.examples.clear();
                }
            }
            Action::Return(progress) | Action::Seek(progress) => self.progress = progress,
        }
    }
}

impl Reducible for State {
    type Action = Action;

    fn reduce(self: Rc<Self>, action: Action) -> Rc<Self> {
        let mut next = Rc::unwrap_or_clone(self);
        next.apply(action);
        Rc::new(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_text_outlasts_a_look_at_other_lessons() {
        let mut state = State::default();
        state.apply(Action::Load("mine".into(), Mode::Edit));
        state.apply(Action::Play(Some("axis".into())));
        state.apply(Action::Show(Mode::Edit));
        assert_eq!((state.text.as_deref(), state.lesson), (Some("mine"), None));
    }

    #[test]
    fn progress_of_format_1_keeps_its_library_and_is_saved_as_it_was() {
        let saved = serde_json::json!({
            "mode": "play", "lesson": "nan", "text": null, "seed": 2, "predictions": ["nan", "2"], "continued": 1,
        });
        let state = State::deserialize(&saved).unwrap().or_in(Some(Library::PyTorch));
        assert_eq!(serde_json::to_value(state).unwrap(), saved);
        assert_eq!(State::default().or_in(Some(Library::PyTorch)).library, Some(Library::PyTorch));
    }

    #[test]
    fn progress_outlasts_a_look_at_the_index_but_not_another_lesson() {
        let mut state = State::default();
        let play = |id: &str| Action::Play(Some(id.into()));
        for action in [play("axis"), Action::Predict("1".into()), Action::Show(Mode::Index), play("axis")] {
            state.apply(action);
        }
        assert_eq!(state.progress.predictions, ["1"]);
        state.apply(play("nan"));
        assert_eq!(state.progress, Progress::default());
    }
}
