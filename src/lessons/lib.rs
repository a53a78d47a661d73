//! Lessons: Markdown files that ask for predictions. A lesson holds no answers; each is computed when it is opened.
//!
//! [`parse`] reads the text, [`compose`] runs its examples through a [`Lab`], [`judge`] grades a prediction, and
//! [`mark`] judges code that a learner wrote.

mod block;
mod calls;
mod compose;
mod document;
mod exercise;
mod fields;
mod formula;
mod holes;
mod judge;
mod lab;
mod libraries;
mod prose;
mod scope;
mod series;
mod vary;

pub use compose::compose;
pub use document::{Document, parse};
pub use exercise::{brief, mark, passes};
pub use judge::judge;
pub use lab::{Fault, Lab};
pub use scope::Value;
pub use series::{another, versions};
