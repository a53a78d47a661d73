//! The types of requests and replies: all that the page knows of the engine.

pub mod check;
mod compare;
mod kept;
pub mod layers;
pub mod lessons;
mod op;
mod problem;
mod program;
pub mod reduce;
mod rewrite;
pub mod rewriting;
mod source;
pub mod table;
mod tensor;
pub mod trace;

pub use compare::*;
pub use kept::*;
pub use op::*;
pub use problem::*;
pub use program::*;
pub use rewrite::*;
pub use source::*;
pub use tensor::*;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A request. Its type names its reply, so callers in Rust need no JSON.
pub trait Call: Serialize + DeserializeOwned {
    /// The value of the request's `call` field.
    const NAME: &str;
    type Reply: Serialize + DeserializeOwned;
}
