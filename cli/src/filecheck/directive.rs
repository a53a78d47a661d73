//! The `CHECK` lines of a test.

use stepfold_base::diagnostic::{Diagnostic, Span, nearest};

use super::pattern::Pattern;
use super::with_single_spaces;

const SUFFIXES: [&str; 7] = ["LABEL", "NEXT", "SAME", "NOT", "DAG", "EMPTY", "COUNT"];
const COMMENTS: [&str; 2] = ["COM:", "RUN:"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind {
    /// So many matches, one after another.
    Plain(usize),
    Label,
    Next,
    Same,
    Not,
    Dag,
}

pub struct Directive {
    pub kind: CheckKind,
    pub pattern: Pattern,
    pub span: Span,
}

/// What stands between the prefix and the end of the line.
struct Written<'t> {
    suffix: &'t str,
    is_literal: bool,
    text: &'t str,
}

pub fn parse(test: &str, prefix: &str) -> Result<Vec<Directive>, Vec<Diagnostic>> {
    let mut directives = Vec::new();
    let mut faults = Vec::new();
    let mut has_anchor = false;
    let mut line_start = 0;
    for line in test.split_inclusive(['\n', '\r']) {
        if let Some((at, written)) = first_check(line, prefix) {
            let span = Span::new(line_start + at, line_start + line.trim_end().len());
            match directive(&written, has_anchor || !faults.is_empty()) {
                Ok((kind, pattern)) => {
                    has_anchor |= !matches!(kind, CheckKind::Not | CheckKind::Dag);
                    directives.push(Directive { kind, pattern, span });
                }
                Err(message) => faults.push(Diagnostic::at(span, message)),
            }
        }
        line_start += line.len();
    }
    if directives.is_empty() && faults.is_empty() {
        faults.push(Diagnostic::new(format!("There is nothing to check. Add a line such as `// {prefix}: tf.Max`.")));
    }
    if faults.is_empty() { Ok(directives) } else { Err(faults) }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_')
}

/// A prefix counts only at the start of a word, so `DRYRUN:` starts no comment and `NOCHECK:` no check.
fn first_check<'t>(line: &'t str, prefix: &str) -> Option<(usize, Written<'t>)> {
    let word_starts = line.char_indices().map(|(at, _)| at).filter(|&at| !line[..at].ends_with(is_in_word));
    word_starts
        .take_while(|&at| !COMMENTS.iter().any(|comment| line[at..].starts_with(comment) && prefix != &comment[..3]))
        .find_map(|at| Some((at, written(line[at..].strip_prefix(prefix)?)?)))
}

fn written(rest: &str) -> Option<Written<'_>> {
    let (suffix, rest) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
    let modified = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    let modified = modified.filter(|(modifiers, _)| modifiers.split(',').all(|word| word.trim() == "LITERAL"));
    let text = modified.map_or(rest, |(_, rest)| rest).strip_prefix(':');
    let text = text.or(suffix.starts_with("-COUNT-").then_some(""))?;
    // Another word after the prefix makes another prefix, as in CHECK-GPU. A slip such as CHECK-NXT is reported.
    let word = suffix.strip_prefix(['-', '_']).and_then(|words| words.split(['-', '_']).next());
    let is_ours = suffix.is_empty() || word.is_some_and(|word| nearest(word, SUFFIXES).is_some());
    is_ours.then_some(Written { suffix, is_literal: modified.is_some(), text: text.trim_ascii() })
}

fn directive(
    &Written { suffix, is_literal, text }: &Written,
    has_anchor: bool,
) -> Result<(CheckKind, Pattern), String> {
    let kind = match suffix {
        "" => CheckKind::Plain(1),
        "-LABEL" => CheckKind::Label,
        "-NEXT" => CheckKind::Next,
        "-SAME" => CheckKind::Same,
        "-NOT" => CheckKind::Not,
        "-DAG" => CheckKind::Dag,
        _ => match suffix.strip_prefix("-COUNT-").and_then(|count| count.parse().ok()) {
            Some(count @ 1..) => CheckKind::Plain(count),
            _ => return Err(format!("There is no {suffix} check. Use -LABEL, -NEXT, -SAME, -NOT, -DAG or -COUNT-2.")),
        },
    };
    let text = with_single_spaces(text);
    let pattern = if is_literal { Pattern::literal(&text) } else { Pattern::parse(&text)? };
    match kind {
        _ if text.is_empty() => Err("This check is empty. Write a colon, and the text to find.".to_owned()),
        CheckKind::Next | CheckKind::Same if !has_anchor => {
            Err(format!("A {suffix} check needs a plain check before it."))
        }
        CheckKind::Label if pattern.has_variables() => {
            Err("A label can have no variables. Move them to a -SAME check.".into())
        }
        _ => Ok((kind, pattern)),
    }
}
