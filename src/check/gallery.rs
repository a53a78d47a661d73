//! Wrong rewrites that real compilers released. Their text is in `static/examples/gallery.json`.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Exhibit {
    pub title: String,
    /// The project that released it.
    pub compiler: String,
    /// The address of the bug report.
    pub report: String,
    pub story: String,
    /// The name of a rule file, which tells the target of a Go rule.
    pub file: String,
    /// The lines of the rule as released, and of a sound form of it.
    pub wrong: Vec<String>,
    pub mended: Vec<String>,
}

/// A test holds the file to being readable.
pub fn gallery() -> Vec<Exhibit> {
    serde_json::from_str(include_str!("../../static/examples/gallery.json")).unwrap_or_default()
}
