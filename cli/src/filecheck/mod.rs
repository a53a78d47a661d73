//! Checks a program's text against `CHECK` lines, as LLVM's FileCheck does.

mod directive;
mod output;
mod pattern;
mod regex;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Snippet};
use directive::CheckKind;
pub use directive::{Directive, parse};
use output::Output;
use pattern::{Query, Variables};
use stepfold_base::diagnostic::Span;

use crate::report::{Failure, MOST_DRAWN};

/// A check that failed.
pub struct Miss {
    check: Span,
    message: String,
    /// The part of the output that was searched or that matched wrongly, and which of the two.
    place: Range<usize>,
    label: &'static str,
}

pub struct Checked {
    /// With each run of spaces and tabs as one space.
    output: String,
    /// At most one for each label.
    pub misses: Vec<Miss>,
}

/// From this many searches that may each read the whole output, an index of it pays.
const WORTH_AN_INDEX: usize = 64;

/// Any run of spaces and tabs stands for any other, in the checks and in the output.
fn with_single_spaces(text: &str) -> String {
    let mut chars: Vec<char> = text.chars().map(|c| if c == '\t' { ' ' } else { c }).collect();
    chars.dedup_by(|a, b| *a == ' ' && *b == ' ');
    chars.into_iter().collect()
}

pub fn check(directives: &[Directive], output: &str) -> Checked {
    let wide_searches =
        directives.iter().filter(|directive| matches!(directive.kind, CheckKind::Dag | CheckKind::Not)).count();
    let output = with_single_spaces(output);
    let misses = misses(directives, Output::new(&output, wide_searches >= WORTH_AN_INDEX));
    Checked { output, misses }
}

fn misses(directives: &[Directive], output: Output) -> Vec<Miss> {
    let length = output.text.len();
    let mut search = Search { output, variables: Variables::new() };
    let mut misses = Vec::new();
    let mut start = 0;
    // Labels are found first, so that the checks between two of them cannot reach past the second.
    for section in directives.split_inclusive(|directive| directive.kind == CheckKind::Label) {
        let label = section.last().filter(|last| last.kind == CheckKind::Label);
        let end = match label.map(|label| search.require(label, start..length)).transpose() {
            Ok(found) => found.map_or(length, |found| found.end),
            Err(miss) => {
                misses.push(miss);
                break;
            }
        };
        misses.extend(search.section(section, start..end).err());
        start = end;
    }
    misses
}

struct Search<'o> {
    output: Output<'o>,
    variables: Variables,
}

impl Search<'_> {
    fn section(&mut self, directives: &[Directive], range: Range<usize>) -> Result<(), Miss> {
        let (mut at, mut forbidden) = (range.start, Vec::new());
        for group in directives.chunk_by(|a, b| a.kind == CheckKind::Dag && b.kind == CheckKind::Dag) {
            let found = match group[0].kind {
                CheckKind::Not => {
                    forbidden.push(&group[0]);
                    continue;
                }
                CheckKind::Dag => self.in_any_order(group, at..range.end)?,
                _ => self.in_order(&group[0], at..range.end)?,
            };
            self.forbid(&std::mem::take(&mut forbidden), at..found.start)?;
            at = found.end;
        }
        self.forbid(&forbidden, at..range.end)
    }

    fn in_order(&mut self, directive: &Directive, range: Range<usize>) -> Result<Range<usize>, Miss> {
        let mut found = self.require(directive, range.clone())?;
        let skipped = &self.output.text[range.start..found.start];
        let message = match (directive.kind, skipped.iter().filter(|&&byte| byte == b'\n').count()) {
            (CheckKind::Next, 0) => "This is on the same line as the match before, not on the next.",
            (CheckKind::Next, 2..) => "This is further down than the line after the match before.",
            (CheckKind::Same, 1..) => "This is not on the same line as the match before.",
            (CheckKind::Plain(count), _) => {
                for _ in 1..count.min(self.output.text.len() + 2) {
                    found.end = self.require(directive, found.end..range.end)?.end;
                }
                return Ok(found);
            }
            _ => return Ok(found),
        };
        Err(Miss { check: directive.span, message: message.to_owned(), place: found, label: "found here" })
    }

    /// No two matches may overlap. Returns the range that covers them all.
    fn in_any_order(&mut self, group: &[Directive], range: Range<usize>) -> Result<Range<usize>, Miss> {
        let mut ends_and_starts: BTreeSet<(usize, usize)> = BTreeSet::new();
        // A search goes on where the last one for the same text stopped, since all before that is taken.
        let mut resumed: HashMap<Query, usize> = HashMap::new();
        for directive in group {
            let query = self.query(directive, &range)?;
            let mut from = resumed.get(&query).copied().unwrap_or(range.start);
            let found = loop {
                let found =
                    self.require(directive, from..range.end).map_err(|miss| Miss { place: range.clone(), ..miss })?;
                match ends_and_starts.range((found.start + 1, 0)..).next() {
                    Some(&(end, start)) if start < found.end => from = end,
                    _ => break found,
                }
            };
            resumed.insert(query, from);
            ends_and_starts.insert((found.end, found.start));
        }
        Ok(ends_and_starts.first().zip(ends_and_starts.last()).map_or(range, |(first, last)| first.1..last.0))
    }

    fn forbid(&mut self, directives: &[&Directive], range: Range<usize>) -> Result<(), Miss> {
        for directive in directives {
            if let Some(found) = self.query(directive, &range)?.find(&mut self.output, range.clone()) {
                let message = "The output has this, and must not.".to_owned();
                return Err(Miss { check: directive.span, message, place: found.range, label: "found here" });
            }
        }
        Ok(())
    }

    fn query(&self, directive: &Directive, range: &Range<usize>) -> Result<Query, Miss> {
        let query = directive.pattern.query(&self.variables);
        query.map_err(|message| Miss { check: directive.span, message, place: range.clone(), label: "to search here" })
    }

    fn require(&mut self, directive: &Directive, range: Range<usize>) -> Result<Range<usize>, Miss> {
        let Some(found) = self.query(directive, &range)?.find(&mut self.output, range.clone()) else {
            let uses = directive.pattern.uses(&self.variables).into_iter();
            let values: String =
                uses.map(|(name, value)| format!(" {name} is `{}`.", String::from_utf8_lossy(value))).collect();
            let message = format!("The output does not have this.{values}");
            return Err(Miss { check: directive.span, message, place: range, label: "searched here" });
        };
        self.variables.extend(directive.pattern.definitions().cloned().zip(found.values));
        Ok(found.range)
    }
}

impl Checked {
    /// Each failed check, above the part of the output that it looked at.
    pub fn failure(&self, test_name: &str, test: &str) -> Failure {
        const LINES_SHOWN: usize = 30;
        let groups = self.misses.iter().take(MOST_DRAWN).map(|miss| {
            let check =
                Snippet::source(test).path(test_name).annotation(AnnotationKind::Primary.span(miss.check.range()));
            let place =
                self.output.floor_char_boundary(miss.place.start)..self.output.ceil_char_boundary(miss.place.end);
            let lines = self.output[place.clone()].trim_end().split_inclusive('\n').take(LINES_SHOWN);
            let shown = place.start..place.start + lines.map(str::len).sum::<usize>();
            let output = Snippet::source(&self.output).path("<output>");
            let output = output.annotation(AnnotationKind::Context.span(shown.clone()).label(miss.label));
            Level::ERROR
                .primary_title(&miss.message)
                .element(check)
                .element(output.annotation(AnnotationKind::Visible.span(shown)))
        });
        Failure::of(&groups.collect::<Vec<_>>())
    }
}
