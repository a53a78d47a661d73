//! Markdown as a tree of harmless elements. Nothing in it can run as script or make a request.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Node {
    Text(String),
    Code(String),
    /// What the engine computed for a hole.
    Computed(String),
    Element(Tag, Vec<Node>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tag {
    Paragraph,
    Title,
    Heading,
    Subheading,
    Quote,
    Listing,
    Bullets,
    /// With the first number.
    Numbers(u64),
    Item,
    Table,
    /// A table whose rows each hold a library, a call and its answer.
    Calls,
    HeadRow,
    Row,
    Cell,
    Emphasis,
    Strong,
    /// To a web page, a mail address or a place in this site.
    Link(String),
    Break,
    Rule,
    /// Only holds its children.
    Group,
    /// A part of a formula: one of [`MATH_ELEMENTS`], with some of [`MATH_ATTRIBUTES`].
    Math(String, Vec<(String, String)>),
}

#[rustfmt::skip]
pub const MATH_ELEMENTS: [&str; 21] = [
    "math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder",
    "mover", "munderover", "mtable", "mtr", "mtd", "mpadded", "mphantom",
];

#[rustfmt::skip]
pub const MATH_ATTRIBUTES: [&str; 18] = [
    "display", "displaystyle", "scriptlevel", "mathvariant", "stretchy", "symmetric", "largeop", "movablelimits", "minsize",
    "maxsize", "linethickness", "width", "height", "depth", "lspace", "rspace", "class", "style",
];

pub fn plain_text(nodes: &[Node]) -> String {
    let text = |node: &Node| match node {
        Node::Text(text) | Node::Code(text) | Node::Computed(text) => text.clone(),
        Node::Element(_, children) => plain_text(children),
    };
    nodes.iter().map(text).collect()
}
