//! TeX as a tree of MathML elements.

use std::error::Error;

use pulldown_latex::config::DisplayMode;
use pulldown_latex::event::{Content, Event};
use pulldown_latex::{Parser, RenderConfig, Storage, push_mathml};
use stepfold_protocol::lessons::{MATH_ATTRIBUTES, MATH_ELEMENTS, Node, Tag};

use super::holes::has_hole;

const MOST_BYTES: usize = 2000;
const MOST_DEPTH: usize = 20;
/// Macros could make a short formula endless.
const DEFINING: [&str; 6] = ["def", "let", "futurelet", "newcommand", "renewcommand", "providecommand"];

pub fn read(tex: &str, is_block: bool) -> Result<Node, String> {
    if tex.len() > MOST_BYTES {
        return Err(format!("A formula can have up to {MOST_BYTES} characters."));
    }
    if has_hole(tex) {
        return Err("A formula holds no {{…}}. Close it before the value, or put a space between the braces.".into());
    }
    let mut commands = tex.split('\\').skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphabetic()).next());
    if let Some(command) = commands.find(|command| DEFINING.contains(command)) {
        return Err(format!("A formula defines no commands, so write it out without \\{command}."));
    }
    let storage = Storage::new();
    let events: Vec<Event> = Parser::new(tex, &storage).collect::<Result<_, _>>().map_err(|error| {
        let reason = error.source().map(ToString::to_string).unwrap_or_default();
        format!("This formula cannot be read: {reason}. For a plain dollar sign, write \\$.")
    })?;
    // The writer copies a function's name as it is.
    if events.iter().any(|event| matches!(event, Event::Content(Content::Function(name)) if name.contains(['<', '&'])))
    {
        return Err("An operator's name cannot hold < or &.".to_owned());
    }
    let display_mode = if is_block { DisplayMode::Block } else { DisplayMode::Inline };
    let mut markup = String::new();
    let events = events.into_iter().map(Ok::<_, std::fmt::Error>);
    let written = push_mathml(&mut markup, events, RenderConfig { display_mode, ..RenderConfig::default() });
    written.ok().and_then(|()| tree(&markup)).ok_or_else(|| {
        format!("This formula is not complete, or nests more than {MOST_DEPTH} deep. Check its braces and arguments.")
    })
}

/// The writer's markup is not XML: it leaves a lone `<` or `&` as it is. Only known elements and attributes get through.
fn tree(mut markup: &str) -> Option<Node> {
    let mut open = vec![(Tag::Group, Vec::new())];
    while !markup.is_empty() {
        let starts_tag = |&at: &usize| markup[at..].starts_with("<m") || markup[at..].starts_with("</m");
        let start = markup.match_indices('<').map(|(at, _)| at).find(starts_tag)?;
        if start > 0 {
            let entities = [("&nbsp;", "\u{a0}"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];
            let text = entities.iter().fold(markup[..start].to_owned(), |text, (name, sign)| text.replace(name, sign));
            open.last_mut()?.1.push(Node::Text(text));
        }
        let (tag, rest) = markup[start + 1..].split_once('>')?;
        markup = rest;
        if !tag.starts_with('/') {
            open.push((element(tag.trim_end_matches('/'))?, Vec::new()));
        }
        if open.len() > MOST_DEPTH {
            return None;
        }
        if tag.starts_with('/') || tag.ends_with('/') {
            let (tag, children) = open.pop()?;
            open.last_mut()?.1.push(Node::Element(tag, children));
        }
    }
    open.pop().filter(|_| open.is_empty())?.1.pop()
}

fn element(tag: &str) -> Option<Tag> {
    let (name, attributes) = tag.split_once(' ').unwrap_or((tag, ""));
    let pieces = Vec::from_iter(attributes.split('"'));
    let attributes = pieces.chunks_exact(2).map(|pair| (pair[0].trim_matches([' ', '=']), pair[1]));
    let known = attributes.filter(|(name, _)| MATH_ATTRIBUTES.contains(name));
    let known = known.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    MATH_ELEMENTS.contains(&name).then(|| Tag::Math(name.to_owned(), known))
}
