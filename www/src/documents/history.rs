//! Undo and redo for one document.

use serde::{Deserialize, Serialize};

const MOST_ENTRIES: usize = 500;
/// The last entry stays even if it is larger.
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub present: String,
    past: Vec<String>,
    future: Vec<String>,
    /// The number of the user's action that made `present`.
    #[serde(skip)]
    action: Option<u32>,
}

impl History {
    pub fn starting_at(present: String) -> History {
        History { present, ..History::default() }
    }

    /// Returns whether `content` is a change. All changes of one action make one entry.
    pub fn record(&mut self, content: String, action: u32) -> bool {
        if content == self.present {
            return false;
        }
        let before = std::mem::replace(&mut self.present, content);
        if self.action.replace(action) != Some(action) {
            self.past.push(before);
        } else if self.past.last() == Some(&self.present) {
            self.past.pop();
            self.action = None;
        }
        self.future.clear();
        while self.past.len() > 1 && self.is_too_long() {
            self.past.remove(0);
        }
        true
    }

    fn is_too_long(&self) -> bool {
        self.past.len() > MOST_ENTRIES || self.past.iter().map(String::len).sum::<usize>() > MOST_BYTES
    }

    pub fn can_go(&self, direction: Direction) -> bool {
        match direction {
            Direction::Undo => !self.past.is_empty(),
            Direction::Redo => !self.future.is_empty(),
        }
    }

    /// Returns whether there was an entry to go to.
    pub fn go(&mut self, direction: Direction) -> bool {
        let (from, to) = match direction {
            Direction::Undo => (&mut self.past, &mut self.future),
            Direction::Redo => (&mut self.future, &mut self.past),
        };
        let Some(content) = from.pop() else { return false };
        to.push(std::mem::replace(&mut self.present, content));
        self.action = None;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(changes: &[(&str, u32)]) -> History {
        let mut history = History::starting_at("2".into());
        for &(content, action) in changes {
            history.record(content.into(), action);
        }
        history
    }

    #[test]
    fn an_action_is_one_entry_however_many_changes_it_makes() {
        let mut history = after(&[("25", 1), ("250", 1), ("7", 2)]);
        let mut seen = Vec::new();
        while history.go(Direction::Undo) {
            seen.push(history.present.clone());
        }
        assert_eq!(seen, ["250", "2"]);
        assert!(history.go(Direction::Redo) && history.present == "250");
        history.record("9".into(), 2);
        assert!(!history.can_go(Direction::Redo));
        assert!(history.go(Direction::Undo) && history.present == "250");
    }

    #[test]
    fn an_action_that_comes_to_nothing_leaves_no_entry() {
        assert!(!after(&[("25", 1), ("2", 1)]).can_go(Direction::Undo));
    }

    #[test]
    fn the_oldest_entries_go_first() {
        let mut history = History::default();
        for action in 1..=600 {
            history.record(action.to_string(), action);
        }
        while history.go(Direction::Undo) {}
        assert_eq!(history.present, "100");
    }
}
