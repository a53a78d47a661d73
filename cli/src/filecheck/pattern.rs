//! What follows a directive: text, `{{regex}}`, `[[NAME:regex]]` and `[[NAME]]`.

use std::collections::HashMap;
use std::ops::Range;

use super::output::Output;
use super::regex::{Direction, Positions, Regex};

pub type Variables = HashMap<String, Vec<u8>>;

pub struct Pattern(Vec<Piece>);

enum Piece {
    Regex(Regex),
    Definition { name: String, regex: Regex },
    Use(String),
}

/// A pattern with the values of its variables filled in. Two that are equal match in the same places.
#[derive(PartialEq, Eq, Hash)]
pub struct Query {
    /// A sequence with one item for each of `repeats`.
    regex: Regex,
    /// The earlier item whose very text each must match, if it uses a variable of its own line.
    repeats: Vec<Option<usize>>,
    /// The item that gives each of the pattern's definitions its value.
    defining: Vec<usize>,
}

pub struct Match {
    pub range: Range<usize>,
    /// The text of each definition.
    pub values: Vec<Vec<u8>>,
}

impl Pattern {
    pub fn literal(text: &str) -> Pattern {
        Pattern(vec![literal(text)])
    }

    pub fn parse(mut text: &str) -> Result<Pattern, String> {
        let mut pieces = Vec::new();
        while let Some(start) = [text.find("{{"), text.find("[[")].into_iter().flatten().min() {
            // In `[[[X]]]`, the outer brackets are text.
            let start = start + text[start..].bytes().take_while(|&byte| byte == b'[').count().saturating_sub(2);
            pieces.push(literal(&text[..start]));
            let inner = &text[start + 2..];
            let (piece, length) = if text[start..].starts_with('{') { regex_piece(inner)? } else { variable(inner)? };
            pieces.push(piece);
            text = &inner[length + 2..];
        }
        pieces.push(literal(text));
        Ok(Pattern(pieces))
    }

    pub fn has_variables(&self) -> bool {
        self.0.iter().any(|piece| !matches!(piece, Piece::Regex(_)))
    }

    /// The values of the variables that the pattern reads, for a report.
    pub fn uses<'v>(&self, variables: &'v Variables) -> Vec<(&'v String, &'v Vec<u8>)> {
        let used = |piece: &Piece| if let Piece::Use(name) = piece { variables.get_key_value(name) } else { None };
        self.0.iter().filter_map(used).collect()
    }

    pub fn definitions(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(|piece| if let Piece::Definition { name, .. } = piece { Some(name) } else { None })
    }

    pub fn query(&self, variables: &Variables) -> Result<Query, String> {
        let mut items: Vec<Regex> = Vec::new();
        let mut repeats = Vec::new();
        let mut defined: Vec<(&String, usize)> = Vec::new();
        for piece in &self.0 {
            let (regex, repeated) = match piece {
                Piece::Regex(regex) => (regex.clone(), None),
                Piece::Definition { name, regex } => {
                    defined.push((name, items.len()));
                    (regex.clone(), None)
                }
                Piece::Use(name) => match (defined.iter().rfind(|earlier| earlier.0 == name), variables.get(name)) {
                    (Some(&(_, item)), _) => (items[item].anywhere(), Some(item)),
                    (None, Some(value)) => (Regex::Text(value.clone()), None),
                    (None, None) => return Err(format!("{name} is not defined. Define it first, with [[{name}:.*]].")),
                },
            };
            match (regex, items.last_mut()) {
                (Regex::Text(more), Some(Regex::Text(text))) => text.extend(more),
                (regex, _) => {
                    items.push(regex);
                    repeats.push(repeated);
                }
            }
        }
        Ok(Query { regex: Regex::Sequence(items), repeats, defining: defined.into_iter().map(|it| it.1).collect() })
    }
}

impl Query {
    /// The longest of the matches that start first. The ends of `range` count as ends of lines, as in FileCheck.
    pub fn find(&self, output: &mut Output, range: Range<usize>) -> Option<Match> {
        let text = &output.text[range.clone()];
        let cuts = output.first(&self.regex, range.clone(), |starts| {
            let starts: Positions = starts.map(|start| start - range.start).collect();
            let ends = self.regex.reach(text, &starts, Direction::Forwards);
            let viable = self.regex.reach(text, &ends, Direction::Backwards);
            viable.intersection(&starts).find_map(|&start| self.longest_from(text, start))
        })?;
        Some(Match {
            range: range.start + cuts[0]..range.start + cuts[cuts.len() - 1],
            values: self.defining.iter().map(|&item| text[cuts[item]..cuts[item + 1]].to_vec()).collect(),
        })
    }

    fn items(&self) -> &[Regex] {
        if let Regex::Sequence(items) = &self.regex { items } else { std::slice::from_ref(&self.regex) }
    }

    /// Where each item starts, and where the last ends.
    fn longest_from(&self, text: &[u8], start: usize) -> Option<Vec<usize>> {
        let ends = self.regex.reach(text, &[start].into(), Direction::Forwards);
        ends.into_iter().rev().find_map(|end| {
            // For each item, the positions where it may end so that the rest can reach `end`.
            let mut goals = vec![Positions::from([end])];
            for item in self.items().iter().skip(1).rev() {
                goals.push(item.reach(text, &goals[goals.len() - 1], Direction::Backwards));
            }
            goals.reverse();
            let mut cuts = vec![start];
            self.cut(text, &goals, &mut cuts).then_some(cuts)
        })
    }

    /// Gives each item in turn as much text as the rest allow.
    fn cut(&self, text: &[u8], goals: &[Positions], cuts: &mut Vec<usize>) -> bool {
        let item = cuts.len() - 1;
        let Some(regex) = self.items().get(item) else { return true };
        let repeated = self.repeats[item].map(|earlier| Regex::Text(text[cuts[earlier]..cuts[earlier + 1]].to_vec()));
        let ends = repeated.as_ref().unwrap_or(regex).reach(text, &[cuts[item]].into(), Direction::Forwards);
        for &end in ends.iter().rev().filter(|end| goals[item].contains(end)) {
            cuts.push(end);
            if self.cut(text, goals, cuts) {
                return true;
            }
            cuts.pop();
        }
        false
    }
}

fn literal(text: &str) -> Piece {
    Piece::Regex(Regex::Text(text.into()))
}

/// The piece that `inner` starts with, and its length without the closing signs.
fn regex_piece(inner: &str) -> Result<(Piece, usize), String> {
    let end = inner.find("}}").ok_or("This `{{` is never closed. Add `}}`.")?;
    Ok((Piece::Regex(Regex::parse(&inner[..end])?), end))
}

fn variable(inner: &str) -> Result<(Piece, usize), String> {
    const AS_TEXT: &str = "To match `[[` as text, write `{{\\[\\[}}`, or put `{LITERAL}` before the colon.";
    let (mut depth, mut is_escaped) = (0usize, false);
    let end = inner.char_indices().find(|&(at, c)| {
        let ends = !is_escaped && depth == 0 && inner[at..].starts_with("]]");
        depth = match c {
            '[' if !is_escaped => depth + 1,
            ']' if !is_escaped => depth.saturating_sub(1),
            _ => depth,
        };
        is_escaped = !is_escaped && c == '\\';
        ends
    });
    let (end, _) = end.ok_or(format!("This `[[` is never closed. {AS_TEXT}"))?;
    let (name, regex) = inner[..end].split_once(':').map_or((&inner[..end], None), |(name, regex)| (name, Some(regex)));
    let bare = name.strip_prefix('$').unwrap_or(name);
    if name.starts_with(['#', '@']) {
        return Err("stepfold has no numeric variables. Use [[NAME:[0-9]+]].".to_owned());
    }
    if !bare.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        || !bare.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err(format!("`{name}` is not a variable's name. {AS_TEXT}"));
    }
    let name = name.to_owned();
    let piece = match regex {
        Some("") => Piece::Definition { name, regex: Regex::Sequence(Vec::new()) },
        Some(regex) => Piece::Definition { name, regex: Regex::parse(regex)? },
        None => Piece::Use(name),
    };
    Ok((piece, end))
}
