//! Work that stays open between requests, under names that the caller chooses.

use std::any::Any;
use std::collections::HashMap;

use super::{Engine, Handler};
use stepfold_protocol::{Close, Closed, Failure};

#[derive(Default)]
pub struct Sessions(HashMap<String, Box<dyn Any>>);

impl Sessions {
    /// Replaces whatever had this name.
    pub fn open<T: Any>(&mut self, name: &str, session: T) {
        self.0.insert(name.to_owned(), Box::new(session));
    }

    pub fn close(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub fn get<T: Any>(&mut self, name: &str) -> Result<&mut T, Failure> {
        self.0
            .get_mut(name)
            .and_then(|session| session.downcast_mut())
            .ok_or_else(|| Failure::new(format!("No session of this kind is named {name:?}. Open it first.")))
    }
}

impl Handler for Close {
    fn answer(self, engine: &mut Engine) -> Result<Closed, Failure> {
        let stays =
            |name: &String| !name.strip_prefix(&self.name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let before = engine.sessions.0.len() + engine.blobs.len();
        engine.sessions.0.retain(|name, _| stays(name));
        engine.blobs.retain(|name, _| stays(name));
        Ok(Closed { found: engine.sessions.0.len() + engine.blobs.len() < before })
    }
}
