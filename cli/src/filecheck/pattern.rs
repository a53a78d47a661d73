//! What follows a directive: text, `{{regex}}`, `[[NAME:regex]]` and `[[NAME]]`.

use std::collections::HashMap;
use std::ops::Range;

use regex_lite::Regex;

pub type Variables = HashMap<String, String>;

pub struct Pattern(Vec<Piece>);

enum Piece {
    Regex(String),
    Definition { name: String, regex: String },
    Use(String),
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
    pub fn uses<'v>(&self, variables: &'v Variables) -> Vec<(&'v String, &'v String)> {
        let used = |piece: &Piece| if let Piece::Use(name) = piece { variables.get_key_value(name) } else { None };
        self.0.iter().filter_map(used).collect()
    }

    /// The first match within `range`, and the variables that it defines.
    pub fn find(
        &self,
        text: &str,
        range: Range<usize>,
        variables: &Variables,
    ) -> Result<Option<(Range<usize>, Variables)>, String> {
        let (mut source, mut groups) = ("(?m)".to_owned(), Vec::<(&String, &String)>::new());
        for piece in &self.0 {
            let (name, regex) = match piece {
                Piece::Regex(regex) => {
                    source += &format!("(?:{regex})");
                    continue;
                }
                Piece::Definition { name, regex } => (name, regex),
                // With no back-references, a name from this same line is matched afresh and compared below.
                Piece::Use(name) => match (groups.iter().find(|group| group.0 == name), variables.get(name)) {
                    (Some(&group), _) => group,
                    (None, Some(value)) => {
                        source += &regex_lite::escape(value);
                        continue;
                    }
                    (None, None) => return Err(format!("{name} is not defined. Define it first, with [[{name}:.*]].")),
                },
            };
            source += &format!("(?<group{}>{regex})", groups.len());
            groups.push((name, regex));
        }
        let (regex, mut start) = (compiled(&source)?, range.start);
        while let Some(found) = (start <= range.end).then(|| regex.captures_at(&text[..range.end], start)).flatten() {
            let (whole, mut defined) = (found.get(0).map_or(0..0, |whole| whole.range()), Variables::new());
            let agrees = groups.iter().enumerate().all(|(at, (name, _))| {
                let value = &found[format!("group{at}").as_str()];
                defined.insert(name.to_string(), value.to_owned()).is_none_or(|earlier| earlier == value)
            });
            if agrees {
                return Ok(Some((whole, defined)));
            }
            start = whole.start + text[whole.start..].chars().next().map_or(1, char::len_utf8);
        }
        Ok(None)
    }
}

/// Any run of spaces and tabs stands for any other.
fn literal(text: &str) -> Piece {
    let mut regex = String::new();
    for (at, word) in text.split([' ', '\t']).enumerate() {
        if at > 0 && !regex.ends_with(' ') {
            regex.push(' ');
        }
        regex += &regex_lite::escape(word);
    }
    Piece::Regex(regex)
}

fn compiled(source: &str) -> Result<Regex, String> {
    Regex::new(source).map_err(|error| format!("The regular expression is malformed: {error}."))
}

/// As in FileCheck, a negated class does not match a line break.
fn checked(regex: &str) -> Result<String, String> {
    let regex = regex.replace("[^]", "[^\\]").replace("[^-", "[^\\-").replace("[^", "[^\\n");
    compiled(&regex).map(|_| regex)
}

/// The piece that `inner` starts with, and its length without the closing signs.
fn regex_piece(inner: &str) -> Result<(Piece, usize), String> {
    let end = inner.find("}}").ok_or("This `{{` is never closed. Add `}}`.")?;
    // In `{{a{2}}}`, the first brace belongs to the regex.
    let is_open = inner[..end].matches('{').count() > inner[..end].matches('}').count();
    let end = end + usize::from(is_open && inner[end..].starts_with("}}}"));
    Ok((Piece::Regex(checked(&inner[..end])?), end))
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
    if !bare.starts_with(|c: char| c.is_alphabetic() || c == '_')
        || !bare.chars().all(|c| c.is_alphanumeric() || c == '_')
    {
        return Err(format!("`{name}` is not a variable's name. {AS_TEXT}"));
    }
    let name = name.to_owned();
    Ok((
        if let Some(regex) = regex { Piece::Definition { name, regex: checked(regex)? } } else { Piece::Use(name) },
        end,
    ))
}
