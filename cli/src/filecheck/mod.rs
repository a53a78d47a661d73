//! Checks a program's text against `CHECK` lines, as LLVM's FileCheck does.

mod directive;
mod pattern;
#[cfg(test)]
mod tests;

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Snippet};
use directive::Kind;
pub use directive::{Directive, parse};
use pattern::Variables;
use stepfold::diagnostic::Span;

use crate::report::Failure;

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

pub fn check(directives: &[Directive], output: &str) -> Checked {
    let mut chars: Vec<char> = output.chars().map(|c| if c == '\t' { ' ' } else { c }).collect();
    chars.dedup_by(|a, b| *a == ' ' && *b == ' ');
    let output: String = chars.into_iter().collect();
    let mut search = Search { output: &output, variables: Variables::new() };
    let (mut misses, mut start) = (Vec::new(), 0);
    // Labels are found first, so that the checks between two of them cannot reach past the second.
    for section in directives.split_inclusive(|directive| directive.kind == Kind::Label) {
        let label = section.last().filter(|last| last.kind == Kind::Label);
        let end = match label.map(|label| search.require(label, start..output.len())).transpose() {
            Ok(found) => found.unwrap_or(output.len()..output.len()),
            Err(miss) => {
                misses.push(miss);
                break;
            }
        };
        misses.extend(search.section(&section[..section.len() - usize::from(label.is_some())], start..end.start).err());
        start = end.end;
    }
    Checked { output, misses }
}

struct Search<'o> {
    output: &'o str,
    variables: Variables,
}

impl Search<'_> {
    fn section(&mut self, directives: &[Directive], range: Range<usize>) -> Result<(), Miss> {
        let (mut at, mut forbidden) = (range.start, Vec::new());
        for group in directives.chunk_by(|a, b| a.kind == Kind::Dag && b.kind == Kind::Dag) {
            let found = match group[0].kind {
                Kind::Not => {
                    forbidden.push(&group[0]);
                    continue;
                }
                Kind::Dag => self.in_any_order(group, at..range.end)?,
                _ => self.in_order(&group[0], at..range.end)?,
            };
            self.forbid(&std::mem::take(&mut forbidden), at..found.start)?;
            at = found.end;
        }
        self.forbid(&forbidden, at..range.end)
    }

    fn in_order(&mut self, directive: &Directive, range: Range<usize>) -> Result<Range<usize>, Miss> {
        let mut found = self.require(directive, range.clone())?;
        let message = match (directive.kind, self.output[range.start..found.start].matches('\n').count()) {
            (Kind::Next, 0) => "This is on the same line as the match before, not on the next.",
            (Kind::Next, 2..) => "This is further down than the line after the match before.",
            (Kind::Same, 1..) => "This is not on the same line as the match before.",
            (Kind::Plain(count), _) => {
                for _ in 1..count.min(self.output.len() + 2) {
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
        let mut taken: Vec<Range<usize>> = Vec::new();
        for directive in group {
            let mut found = self.require(directive, range.clone())?;
            while let Some(other) = taken.iter().find(|other| other.start < found.end && found.start < other.end) {
                found = self.require(directive, other.end..range.end)?;
            }
            taken.push(found);
        }
        Ok(taken.into_iter().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(range))
    }

    fn forbid(&self, directives: &[&Directive], range: Range<usize>) -> Result<(), Miss> {
        directives.iter().try_for_each(|directive| match self.find(directive, range.clone())? {
            Some((place, _)) => {
                let message = "The output has this, and must not.".to_owned();
                Err(Miss { check: directive.span, message, place, label: "found here" })
            }
            None => Ok(()),
        })
    }

    fn find(&self, directive: &Directive, range: Range<usize>) -> Result<Option<(Range<usize>, Variables)>, Miss> {
        let found = directive.pattern.find(self.output, range.clone(), &self.variables);
        found.map_err(|message| Miss { check: directive.span, message, place: range, label: "to search here" })
    }

    fn require(&mut self, directive: &Directive, range: Range<usize>) -> Result<Range<usize>, Miss> {
        let Some((found, defined)) = self.find(directive, range.clone())? else {
            let uses = directive.pattern.uses(&self.variables);
            let values: String = uses.iter().map(|(name, value)| format!(" {name} is `{value}`.")).collect();
            let message = format!("The output does not have this.{values}");
            return Err(Miss { check: directive.span, message, place: range, label: "searched here" });
        };
        self.variables.extend(defined);
        Ok(found)
    }
}

impl Checked {
    /// Each failed check, above the part of the output that it looked at.
    pub fn failure(&self, test_name: &str, test: &str) -> Failure {
        const LINES_SHOWN: usize = 30;
        let groups = self.misses.iter().map(|miss| {
            let check =
                Snippet::source(test).path(test_name).annotation(AnnotationKind::Primary.span(miss.check.range()));
            let lines = self.output[miss.place.clone()].trim_end().split_inclusive('\n').take(LINES_SHOWN);
            let shown = miss.place.start..miss.place.start + lines.map(str::len).sum::<usize>();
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
