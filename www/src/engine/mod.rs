//! How components reach the engine in its worker.

mod client;
mod hooks;
mod lane;
mod provider;

pub use client::{Client, Engine};
pub use hooks::{Answer, use_call, use_call_after, use_engine, use_latest};
pub use provider::EngineProvider;
