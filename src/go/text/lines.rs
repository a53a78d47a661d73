//! Splits a dump into its header, blocks and values, without yet asking what they mean.

use super::cursor::{Annotations, Cursor, bracketed, expected};
use crate::ssa::split_list;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_NODES;
use stepfold_base::scanner::Token;

/// A text that is no dump at all would otherwise get one for every line.
pub const MAX_PROBLEMS: usize = 50;

#[derive(Default)]
pub struct Dump<'a> {
    pub header: Option<Header<'a>>,
    /// `type T uint32` lines: the name, and what it stands for.
    pub types: Vec<(Token<'a>, &'a str)>,
    pub blocks: Vec<BlockLines<'a>>,
}

pub struct Header<'a> {
    pub name: &'a str,
    /// Each one's name, which is empty in the compiler's own dumps, and its type.
    pub params: Vec<(&'a str, &'a str)>,
    pub results: Vec<&'a str>,
}

pub struct BlockLines<'a> {
    pub name: Token<'a>,
    pub preds: Vec<Token<'a>>,
    pub values: Vec<Line<'a>>,
    pub end: Option<Line<'a>>,
}

/// A value, or the end of a block, which has no name.
#[derive(Default)]
pub struct Line<'a> {
    pub whole: Token<'a>,
    pub name: Token<'a>,
    pub source_line: u32,
    pub op: Token<'a>,
    pub annotations: Annotations<'a>,
    pub args: Vec<Token<'a>>,
    pub succs: Vec<Token<'a>>,
}

impl<'a> Dump<'a> {
    pub fn values(&self) -> impl Iterator<Item = &Line<'a>> {
        self.blocks.iter().flat_map(|block| &block.values)
    }
}

impl<'a> Line<'a> {
    pub(crate) fn type_text(&self) -> &'a str {
        self.annotations.ty.map_or("", |piece| piece.text.trim())
    }
}

/// The 12 of `v12`.
pub fn numbered(word: &str, letter: char) -> Option<u32> {
    word.strip_prefix(letter).filter(|digits| !digits.starts_with('+'))?.parse().ok()
}

fn block_label(line: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| numbered(name, 'b').is_some())
}

pub fn starts_dump(line: &str) -> bool {
    block_label(line) || !line.starts_with("func ") && !line.starts_with("func(") && header(line).is_some()
}

fn header(line: &str) -> Option<Header<'_>> {
    let words = split_list(line, b' ');
    let (name, mut rest) = words.split_first()?;
    let mut lists = Vec::new();
    if let Some(receiver) = rest.first()?.strip_prefix("method(") {
        lists.push(receiver.strip_suffix(')')?);
        rest = &rest[1..];
    }
    let func = rest.first()?;
    lists.push(func.strip_prefix("func(")?.strip_suffix(')')?);
    let after = line[func.as_ptr().addr() - line.as_ptr().addr() + func.len()..].trim();
    let results = after.strip_prefix('(').and_then(|list| list.strip_suffix(')')).unwrap_or(after);
    Some(Header {
        name,
        params: lists.into_iter().flat_map(|list| split_list(list, b',')).map(named).collect(),
        results: split_list(results, b',').into_iter().map(|result| named(result).1).collect(),
    })
}

fn named(field: &str) -> (&str, &str) {
    let is_name = |word: &str| {
        word.chars().all(|c| super::cursor::is_word(c) || c == '~') && !["chan", "struct", "interface"].contains(&word)
    };
    field.split_once(' ').filter(|(name, _)| is_name(name)).unwrap_or(("", field))
}

/// Values and blocks marked `DEAD` are left out, as the compiler leaves them out of a dump file.
pub fn split(text: &str) -> Result<Dump<'_>, Vec<Diagnostic>> {
    let (mut dump, mut problems) = (Dump::default(), Vec::new());
    let (mut rest, mut dead_block, mut count) = (Cursor::new(text), false, 0);
    while !rest.is_done() && problems.len() < MAX_PROBLEMS {
        let cursor = rest.line();
        let line = whole_line(cursor);
        let dead = line.text.ends_with(" DEAD");
        if block_label(line.text) {
            dead_block = dead;
        }
        if dead || dead_block || line.text.starts_with("name ") || line.text == "dependency cycle!" {
            continue;
        }
        count += 1;
        if count > MAX_NODES {
            return Err(line.error(format!("The function has more than {MAX_NODES} values and blocks.")).into());
        }
        problems.extend(dump.add(cursor).err());
    }
    if problems.is_empty() { Ok(dump) } else { Err(problems) }
}

impl<'a> Dump<'a> {
    fn add(&mut self, mut line: Cursor<'a>) -> Result<(), Diagnostic> {
        let whole = whole_line(line);
        if line.eat("type ") {
            let (name, ty) = line.unread().trim().split_once(' ').ok_or_else(|| expected(line, "a name and a type"))?;
            self.types.push((Token { text: name, start: line.at }, ty.split(" //").next().unwrap_or(ty)));
        } else if block_label(whole.text) {
            let name = line.word();
            line.eat(":");
            let _ = line.eat("<-") || line.eat("←");
            let preds = references(&mut line, 'b');
            // A copy from ssa.html ends in the button that folds the block.
            line.eat("-");
            self.blocks.push(BlockLines { name, preds, values: Vec::new(), end: None });
            if !line.is_done() {
                return Err(expected(line, "the blocks that lead here, such as <- b1 b2"));
            }
        } else if let Some(header) = header(whole.text).filter(|header| !header.name.starts_with("(?")) {
            if self.header.replace(header).is_some() || !self.blocks.is_empty() {
                return Err(whole.error("A second function starts here. Keep one."));
            }
        } else {
            let Some(block) = self.blocks.last_mut() else {
                return Err(whole.error("Expected a header such as f func(int) int, or a block such as b1:."));
            };
            let parsed = value_or_end(line)?;
            match (&block.end, parsed.name.text) {
                (Some(_), _) => {
                    return Err(whole.error(format!("{} has ended already. Start a block first.", block.name.text)));
                }
                (None, "") => block.end = Some(parsed),
                (None, _) => block.values.push(parsed),
            }
        }
        Ok(())
    }
}

fn whole_line(line: Cursor<'_>) -> Token<'_> {
    Token { text: line.unread(), start: line.at }
}

fn references<'a>(line: &mut Cursor<'a>, letter: char) -> Vec<Token<'a>> {
    std::iter::from_fn(|| {
        let mut ahead = *line;
        let word = ahead.word();
        numbered(word.text, letter).map(|_| *line = ahead).and(Some(word))
    })
    .collect()
}

fn value_or_end(mut line: Cursor<'_>) -> Result<Line<'_>, Diagnostic> {
    let mut parsed = Line { whole: whole_line(line), ..Line::default() };
    // A dump puts the source line before the name, and ssa.html after it.
    let mut position = bracketed(&mut line, '(', ')')?;
    parsed.op = line.word();
    if numbered(parsed.op.text, 'v').is_some() {
        position = position.or(bracketed(&mut line, '(', ')')?);
        if !line.eat("=") {
            return Err(expected(line, "= and an op"));
        }
        (parsed.name, parsed.op) = (parsed.op, line.word());
    }
    if !parsed.op.text.starts_with(|c: char| c.is_ascii_uppercase()) {
        line.at = parsed.op.start;
        return Err(expected(line, "a value such as v3 = Add64 <int> v1 v2, or an ending such as Ret v4"));
    }
    parsed.source_line = position.and_then(|p| p.text.trim_start_matches(['+', '-']).parse().ok()).unwrap_or(0);
    parsed.annotations = Annotations::read(&mut line)?;
    if parsed.annotations.ty.is_none() && !parsed.name.text.is_empty() {
        return Err(parsed.op.error(format!("{} needs a type after it, such as <int>.", parsed.op.text)));
    }
    parsed.args = references(&mut line, 'v');
    if line.eat("->") || line.eat("→") {
        parsed.succs = references(&mut line, 'b');
    }
    // Registers, variables' names and branch hints mean nothing to rules.
    if line.is_done() || ["(", ":", "tmp="].iter().any(|ignored| line.sees(ignored)) {
        Ok(parsed)
    } else {
        Err(expected(line, "a value such as v1"))
    }
}
