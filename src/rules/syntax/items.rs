//! Cuts a text into rules, reads the comments above each, and expands alternatives.

use std::ops::Range;

use crate::rule::PAD;
use crate::{Assumption, Grammar};
use stepfold_base::diagnostic::{Diagnostic, Span, counted, listed};
use stepfold_ir::Name;

const MOST_ALTERNATIVES: usize = 256;

/// One line, cut at its comment.
pub struct Line<'a> {
    pub start: usize,
    pub code: &'a str,
    pub comment: &'a str,
}

pub fn lines(text: &str) -> Vec<Line<'_>> {
    let mut next = 0;
    let mut lines = Vec::new();
    for line in text.split_inclusive('\n') {
        let comment_start = if line.trim_start().starts_with('#') { line.find('#') } else { line.find("//") };
        let (code, comment) = line.split_at(comment_start.unwrap_or(line.len()));
        lines.push(Line { start: next, code, comment });
        next += line.len();
    }
    lines
}

/// How many lines the first rule takes: until it holds `=>`, does not end in it, and closes its parentheses.
pub fn rule_length(lines: &[Line]) -> usize {
    let (mut open, mut has_arrow) = (0i64, false);
    let is_last = |line: &Line| {
        let code = line.code.trim();
        open += code.matches('(').count() as i64 - code.matches(')').count() as i64;
        has_arrow |= code.contains("=>");
        has_arrow && open <= 0 && !code.is_empty() && !code.ends_with("=>")
    };
    lines.iter().position(is_last).map_or(lines.len(), |last| last + 1)
}

/// The lines as one text, with spaces in place of comments.
pub fn joined(lines: &[Line]) -> String {
    let mut text = String::new();
    for line in lines {
        text.push_str(line.code);
        text.extend(std::iter::repeat_n(' ', line.comment.len()));
    }
    text.truncate(text.trim_end().len());
    text
}

/// What the comments above a rule say. It holds for the rules below them, up to a blank line.
#[derive(Clone, Default)]
pub struct Heading {
    pub name: Option<Name>,
    pub why: String,
    pub assumes: Vec<Assumption>,
}

impl Heading {
    pub fn read(&mut self, line: &Line) -> Result<(), Diagnostic> {
        let text = line.comment.trim_start_matches(['/', '#']).trim();
        let is_name = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_lowercase())
                && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
                && !["http", "https", "note", "see", "todo"].contains(&word)
        };
        match text.split_once(':') {
            Some(("assumes", list)) => {
                for word in list.split(',').map(|word| word.trim().trim_end_matches('.')) {
                    let known = Assumption::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(word));
                    let known = known.ok_or_else(|| {
                        let start = line.start + line.code.len();
                        let message = format!("A rule can assume {}, but not `{word}`.", listed(Assumption::ALL, "or"));
                        Diagnostic::at(start..start + line.comment.trim_end().len(), message)
                    })?;
                    if !self.assumes.contains(&known) {
                        self.assumes.push(known);
                    }
                }
            }
            Some((name, why)) if is_name(name) && self.name.is_none() => {
                (self.name, self.why) = (Some(name.into()), why.trim().to_owned());
            }
            _ => {
                self.why.push_str(if self.why.is_empty() { "" } else { " " });
                self.why.push_str(text);
            }
        }
        Ok(())
    }
}

/// The rule once for each alternative, all groups advancing together. Every copy is as long as the text.
pub fn expansions(text: &str, start: usize, grammar: Grammar) -> Result<impl Iterator<Item = String>, Diagnostic> {
    let groups = groups(text, grammar);
    let count_of = |group: &Range<usize>| text[group.clone()].split('|').count();
    let count = groups.first().map_or(1, count_of);
    let place = |group: &Range<usize>| Span::new(start + group.start, start + group.end);
    if let Some(odd) = groups.iter().find(|group| count_of(group) != count) {
        let message = format!(
            "This group has {}, but the rule's first has {count}. All groups advance together, so make them equally long.",
            counted(count_of(odd), "alternative")
        );
        return Err(Diagnostic::at(place(odd), message));
    }
    if count > MOST_ALTERNATIVES {
        let message = format!("A group can have at most {MOST_ALTERNATIVES} alternatives. Split the rule.");
        return Err(Diagnostic::at(place(&groups[0]), message));
    }
    Ok((0..count).map(move |choice| {
        let mut expanded = text.to_owned();
        for group in &groups {
            let mut position = 0;
            let keep_choice = |c: char| {
                position += usize::from(c == '|');
                if position == choice && !"(|)".contains(c) && !c.is_whitespace() { c } else { PAD }
            };
            expanded.replace_range(group.clone(), &text[group.clone()].chars().map(keep_choice).collect::<String>());
        }
        expanded
    }))
}

/// Where `(a|b|…)` stands. The SSA grammar takes one inside `[…]` or the condition for a bitwise or.
fn groups(text: &str, grammar: Grammar) -> Vec<Range<usize>> {
    let is_ssa = grammar == Grammar::Ssa;
    let condition = text.find("&&").unwrap_or(text.len())..text.rfind("=>").unwrap_or(0);
    let (mut groups, mut in_brackets) = (Vec::new(), false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'[' | b']' => in_brackets = byte == b'[',
            b'(' if !(is_ssa && (in_brackets || condition.contains(&at))) => {
                let fits =
                    |c: char| c.is_ascii_alphanumeric() || "_|".contains(c) || !is_ssa && ".\"- \t\n".contains(c);
                let rest = &text[at + 1..];
                let inside = &rest[..rest.find(|c| !fits(c)).unwrap_or(rest.len())];
                // A long group may go on to the next line after a bar.
                let is_word = |word: &str| {
                    let word =
                        if word.trim_start_matches([' ', '\t']).starts_with('\n') { word.trim_start() } else { word };
                    !word.contains(char::is_whitespace)
                };
                if inside.contains('|')
                    && rest[inside.len()..].starts_with(')')
                    && (is_ssa || !inside.contains("||"))
                    && inside.split('|').all(is_word)
                {
                    groups.push(at..at + inside.len() + 2);
                }
            }
            _ => {}
        }
    }
    groups
}
