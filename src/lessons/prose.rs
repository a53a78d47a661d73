//! Reads Markdown into a tree of harmless elements.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag as Markdown};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::MAX_LESSON_NESTING;
use stepfold_protocol::lessons::{Node, Tag};

use super::fields::Field;

/// In format 1, a dollar sign is only that.
pub fn parser(text: &str, version: u32) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | if version > 1 { Options::ENABLE_MATH } else { Options::empty() })
}

/// Builds the tree from the parser's events.
#[derive(Default)]
pub struct Builder {
    done: Vec<Node>,
    open: Vec<(Tag, Vec<Node>)>,
    /// Elements that are open past the limit. Their text joins the deepest one that was kept.
    too_deep: usize,
}

impl Builder {
    pub(crate) fn is_at_top(&self) -> bool {
        self.open.is_empty()
    }

    /// The finished elements so far.
    pub fn take(&mut self) -> Vec<Node> {
        std::mem::take(&mut self.done)
    }

    pub fn push(&mut self, event: Event, span: Span, problems: &mut Vec<Diagnostic>) {
        match event {
            Event::Start(_) if self.open.len() == MAX_LESSON_NESTING => {
                if self.too_deep == 0 {
                    let message = format!("Lists and quotes can nest up to {MAX_LESSON_NESTING} deep.");
                    problems.push(Diagnostic::at(span, message));
                }
                self.too_deep += 1;
            }
            Event::Start(markdown) => {
                let tag = tag_of(markdown).unwrap_or_else(|message| {
                    problems.push(Diagnostic::at(span, message));
                    Tag::Group
                });
                self.open.push((tag, Vec::new()));
            }
            Event::End(_) if self.too_deep > 0 => self.too_deep -= 1,
            Event::End(_) => {
                if let Some((tag, children)) = self.open.pop() {
                    self.add(Node::Element(tag, children));
                }
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.add(Node::Text(text.into_string())),
            Event::Code(text) => self.add(Node::Code(text.into_string())),
            Event::InlineMath(ref tex) | Event::DisplayMath(ref tex) => {
                match super::formula::read(tex, matches!(event, Event::DisplayMath(_))) {
                    Ok(formula) => self.add(formula),
                    Err(message) => problems.push(Diagnostic::at(span, message)),
                }
            }
            Event::SoftBreak => self.add(Node::Text(" ".to_owned())),
            Event::HardBreak => self.add(Node::Element(Tag::Break, Vec::new())),
            Event::Rule => self.add(Node::Element(Tag::Rule, Vec::new())),
            _ => {}
        }
    }

    fn add(&mut self, node: Node) {
        let siblings = self.open.last_mut().map_or(&mut self.done, |(_, children)| children);
        match (siblings.last_mut(), node) {
            (Some(Node::Text(text)), Node::Text(more)) => *text += &more,
            (_, node) => siblings.push(node),
        }
    }
}

fn tag_of(markdown: Markdown) -> Result<Tag, &'static str> {
    const LINKS: [&str; 4] = ["https://", "http://", "mailto:", "#/"];
    Ok(match markdown {
        Markdown::Paragraph | Markdown::HtmlBlock => Tag::Paragraph,
        Markdown::Heading { level: HeadingLevel::H1, .. } => Tag::Title,
        Markdown::Heading { level: HeadingLevel::H2, .. } => Tag::Heading,
        Markdown::Heading { .. } => Tag::Subheading,
        Markdown::BlockQuote(_) => Tag::Quote,
        Markdown::CodeBlock(_) => Tag::Listing,
        Markdown::List(first) => first.map_or(Tag::Bullets, Tag::Numbers),
        Markdown::Item => Tag::Item,
        Markdown::Table(_) => Tag::Table,
        Markdown::TableHead => Tag::HeadRow,
        Markdown::TableRow => Tag::Row,
        Markdown::TableCell => Tag::Cell,
        Markdown::Emphasis => Tag::Emphasis,
        Markdown::Strong => Tag::Strong,
        Markdown::Link { dest_url, .. } if LINKS.iter().any(|start| dest_url.starts_with(start)) => {
            Tag::Link(dest_url.into_string())
        }
        Markdown::Link { .. } => return Err("A link must start with https://, http://, mailto: or #/."),
        Markdown::Image { .. } => return Err("A lesson loads no images. Remove the ! to make this a link."),
        _ => Tag::Group,
    })
}

/// The Markdown of a field. A single paragraph gives only its content.
pub fn inline(Field { text, span, .. }: &Field, version: u32, problems: &mut Vec<Diagnostic>) -> Vec<Node> {
    let mut builder = Builder::default();
    parser(text, version).for_each(|event| builder.push(event, *span, problems));
    match builder.take().as_mut_slice() {
        [Node::Element(Tag::Paragraph, children)] => std::mem::take(children),
        nodes => nodes.to_vec(),
    }
}
