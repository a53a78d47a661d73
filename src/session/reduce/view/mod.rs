//! What the Reduce workspace shows of an op. These build replies, and know nothing of sessions.

pub mod census;
pub mod frame;
pub mod map;
pub mod panel;
pub mod region;
pub mod shading;
