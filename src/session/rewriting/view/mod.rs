//! What the Rewrite workspace shows of a run. These build replies, and know nothing of requests' routes or sessions.

pub mod diff;
pub mod inspect;
pub mod numbers;
pub mod picture;
pub mod steps;
pub mod targets;
pub mod why_not;
