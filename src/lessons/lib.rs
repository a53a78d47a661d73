//! Lessons: Markdown files that ask for predictions. A lesson holds no answers; each is computed when it is opened.
//!
//! [`parse`] reads the text, [`compose`] runs its examples through a [`Lab`], and [`judge`] grades a prediction.

mod block;
mod compose;
mod document;
mod fields;
mod holes;
mod judge;
mod lab;
mod prose;
mod scope;
mod series;
mod vary;

pub use compose::compose;
pub use document::{Document, parse};
pub use judge::judge;
pub use lab::{Fault, Lab};
pub use scope::Value;
pub use series::{another, versions};
