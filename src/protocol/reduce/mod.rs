//! The calls behind the Reduce workspace: a form opens a session, and the session gives the frame of any step.

mod catalog;
mod editing;
mod export;
mod form;
mod frame;
mod libraries;
mod map;

pub use catalog::*;
pub use editing::*;
pub use export::*;
pub use form::*;
pub use frame::*;
pub use libraries::*;
pub use map::*;
