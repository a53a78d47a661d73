//! A lesson's text, read into its header, its prose and its blocks. Nothing is computed yet.

use pulldown_cmark::{CodeBlockKind, Event, Tag as Markdown};

use super::block::{Block, BlockKind};
use super::fields;
use super::holes::{Holes, has_hole};
use super::libraries::{self, Choice};
use super::prose::{self, Builder};
use stepfold_base::diagnostic::{Diagnostic, Span, did_you_mean};
use stepfold_base::limits::{MAX_LESSON_BLOCKS, MAX_LESSON_BYTES};
use stepfold_protocol::lessons::{Cover, Node, Tag, plain_text};
use stepfold_protocol::reduce::Library;

/// The newest version of the format.
pub const VERSION: u32 = 2;
const VERSION_FIELD: &str = "stepfold-lesson";

#[derive(Debug)]
pub struct Document {
    pub cover: Cover,
    pub(super) items: Vec<Item>,
    pub(super) holes: Holes,
    pub(super) libraries: Choice,
    pub(super) version: u32,
}

#[derive(Debug)]
pub(super) enum Item {
    Prose(Vec<Node>),
    Block(Box<Block>),
}

/// Reads what applies in `library`, or else in the first that the lesson names. A faulty lesson gives all its
/// problems, in the order of the text.
pub fn parse(text: &str, library: Option<Library>) -> Result<Document, Vec<Diagnostic>> {
    if text.len() > MAX_LESSON_BYTES {
        return Err(Diagnostic::new(format!("A lesson can have up to {} KiB of text.", MAX_LESSON_BYTES >> 10)).into());
    }
    let mut problems = Vec::new();
    let (masked, holes) = Holes::mask(text, &mut problems);
    let (header, body) = find_header(&masked)?;
    let Header { mut cover, version, libraries } = read_header(&masked, header, library, &mut problems)?;
    let mut items = read_body(&masked, body, version, &libraries, &mut problems);
    match take_title(&mut items) {
        Some(title) => cover.title = title,
        None => problems.push(Diagnostic::at(header.end..body, "Follow the header with a title, as in # My lesson.")),
    }
    if has_hole(&(plain_text(&cover.title) + &plain_text(&cover.belief) + &cover.topic)) {
        problems.push(Diagnostic::at(header, "The header and the title come before any value, so remove their {{…}}."));
    }
    problems.sort_by_key(|problem| problem.span);
    if problems.is_empty() { Ok(Document { cover, items, holes, libraries, version }) } else { Err(problems) }
}

/// The lines between the two `---`, and where the body starts.
fn find_header(text: &str) -> Result<(Span, usize), Diagnostic> {
    let lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((line.trim(), Span::new(*end - line.len(), *end)))
    });
    let mut lines = lines.filter(|(line, _)| !line.is_empty());
    match (lines.next(), lines.find(|(line, _)| *line == "---")) {
        (Some(("---", open)), Some((_, close))) => Ok((Span::new(open.end, close.start), close.end)),
        (first, _) => Err(Diagnostic::at(
            first.map(|(_, span)| span).unwrap_or_default(),
            format!("A lesson starts with three lines: ---, then {VERSION_FIELD}: {VERSION}, then --- again."),
        )),
    }
}

struct Header {
    cover: Cover,
    version: u32,
    libraries: Choice,
}

/// Fails at once for an unknown version, since other complaints about such a text would mislead.
fn read_header(
    text: &str,
    header: Span,
    library: Option<Library>,
    problems: &mut Vec<Diagnostic>,
) -> Result<Header, Diagnostic> {
    let fields = fields::read(text, header, problems);
    let missing = || Diagnostic::at(header, format!("Add the line {VERSION_FIELD}: {VERSION} to the header."));
    let version = fields.iter().find(|field| field.name == VERSION_FIELD).ok_or_else(missing)?;
    let version = match version.text.parse() {
        Ok(known @ 1..=VERSION) => known,
        Ok(newer @ 1..) => {
            return Err(version.problem(format!(
                "This lesson has format version {newer}, and this stepfold reads up to {VERSION}. Open it in a newer one."
            )));
        }
        _ => return Err(version.problem(format!("The format version is a whole number. Write {VERSION}."))),
    };
    let mut libraries = Choice::default();
    if let Some(field) = fields.iter().find(|field| field.name == "libraries") {
        let offered = if version > 1 { libraries::list(&field.text) } else { Err(needs_version_2("This line")) };
        libraries.offered = offered.map_err(|message| field.problem(message))?;
        libraries.chosen = library.filter(|it| libraries.offered.contains(it)).or(libraries.offered.first().copied());
    }
    let mut cover = Cover::default();
    for field in &libraries.select(fields, problems) {
        match field.name.as_str() {
            VERSION_FIELD | "libraries" => {}
            "topic" => cover.topic = field.text.clone(),
            "belief" => cover.belief = prose::inline(field, version, problems),
            other => problems.push(field.problem(format!(
                "The header takes topic, belief and libraries, not {other:.40}.{}",
                did_you_mean(other, ["topic", "belief", "libraries"])
            ))),
        }
    }
    Ok(Header { cover, version, libraries })
}

fn needs_version_2(what: &str) -> String {
    format!("{what} needs a newer format. Write {VERSION_FIELD}: 2 in the header.")
}

/// A fenced block's kind, and whether it is for the chosen library. `None` for an ordinary code block.
fn kind_of(info: &str, content: &str, version: u32, libraries: &Choice) -> Result<Option<(BlockKind, bool)>, String> {
    // Shown as code, it would give its solution away.
    if version == 1 && info.trim() == "write" && content.contains("\nsolution:") {
        return Err(needs_version_2("A write block"));
    }
    let name = info.split_once(" in ").filter(|_| version > 1).map_or(info, |parts| parts.0);
    let Some(kind) = BlockKind::of(name, version)? else { return Ok(None) };
    Ok(Some((kind, libraries.split(info)?.1 != Some(false))))
}

fn read_body(text: &str, start: usize, version: u32, libraries: &Choice, problems: &mut Vec<Diagnostic>) -> Vec<Item> {
    let (mut items, mut builder, mut blocks) = (Vec::new(), Builder::default(), 0);
    let mut events = prose::parser(&text[start..], version).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let span = Span::new(start + range.start, start + range.end);
        let kind = match &event {
            Event::Start(Markdown::CodeBlock(CodeBlockKind::Fenced(info))) => {
                kind_of(info, &text[span.range()], version, libraries).unwrap_or_else(|message| {
                    problems.push(Diagnostic::at(fence(text, span).0, message));
                    None
                })
            }
            _ => None,
        };
        let Some((kind, applies)) = kind else {
            builder.push(event, span, problems);
            continue;
        };
        events.find(|(event, _)| matches!(event, Event::End(_)));
        let (head, inside) = fence(text, span);
        blocks += 1;
        let inside = match inside {
            _ if blocks > MAX_LESSON_BLOCKS => Err(format!("A lesson can have up to {MAX_LESSON_BLOCKS} blocks.")),
            _ if !builder.is_at_top() => Err("Move this block out of its list or quote.".to_owned()),
            inside => inside.ok_or_else(|| "Close this block with a line of ``` before going on.".to_owned()),
        };
        match inside {
            Ok(_) if !applies => {}
            Ok(inside) if kind == BlockKind::Prose => {
                for (event, range) in prose::parser(&text[inside.range()], version).into_offset_iter() {
                    builder.push(event, Span::new(inside.start + range.start, inside.start + range.end), problems);
                }
            }
            Ok(inside) => {
                let fields = fields::read(text, inside, problems);
                let fields = if version > 1 { libraries.select(fields, problems) } else { fields };
                let block = Block::read(kind, head, fields, version, problems);
                items.extend([Item::Prose(builder.take()), Item::Block(Box::new(block))]);
            }
            Err(message) => problems.push(Diagnostic::at(head, message)),
        }
    }
    items.push(Item::Prose(builder.take()));
    items
}

/// A fenced block's first line, and its content if it is closed.
fn fence(text: &str, block: Span) -> (Span, Option<Span>) {
    let whole = text[block.range()].trim_end();
    let (first, last) = (whole.find('\n').unwrap_or(whole.len()), whole.rfind('\n').map_or(0, |at| at + 1));
    let is_fence = |line: &str| line.starts_with("```") || line.starts_with("~~~");
    let is_closed = last > 0 && is_fence(whole[last..].trim_start()) && !whole[first..last].lines().any(is_fence);
    let inside = is_closed.then(|| Span::new(block.start + first + 1, block.start + last));
    (Span::new(block.start, block.start + first), inside)
}

fn take_title(items: &mut [Item]) -> Option<Vec<Node>> {
    let Item::Prose(nodes) = items.first_mut()? else { return None };
    let Node::Element(Tag::Title, title) = nodes.first()?.clone() else { return None };
    nodes.remove(0);
    Some(title).filter(|title| !title.is_empty())
}
