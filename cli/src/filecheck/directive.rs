//! The `CHECK` lines of a test.

use regex_lite::Regex;
use stepfold::diagnostic::{Diagnostic, Span};

use super::pattern::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// So many matches, one after another.
    Plain(usize),
    Label,
    Next,
    Same,
    Not,
    Dag,
}

pub struct Directive {
    pub kind: Kind,
    pub pattern: Pattern,
    pub span: Span,
}

pub fn parse(test: &str, prefix: &str) -> Result<Vec<Directive>, Vec<Diagnostic>> {
    let source = format!(r"(?m)(?:^|[^\w-])({}([-_][\w-]+)?(\{{LITERAL\}})?:([^\r\n]*))", regex_lite::escape(prefix));
    let lines = Regex::new(&source).map_err(|error| Diagnostic::new(error.to_string()))?;
    let (mut directives, mut faults) = (Vec::<Directive>::new(), Vec::new());
    for found in lines.captures_iter(test) {
        let span = Span::from(found.get(1).map_or(0..0, |whole| whole.range()));
        let before = test[..span.start].rsplit('\n').next().unwrap_or_default();
        if before.contains("COM:") || before.contains("RUN:") {
            continue;
        }
        let (suffix, text) = (found.get(2).map_or("", |suffix| suffix.as_str()), found[4].trim());
        let has_anchor = directives.iter().any(|earlier| !matches!(earlier.kind, Kind::Not | Kind::Dag));
        match directive(suffix, text, found.get(3).is_some(), has_anchor || !faults.is_empty()) {
            Ok((kind, pattern)) => directives.push(Directive { kind, pattern, span }),
            Err(message) => faults.push(Diagnostic::at(span, message)),
        }
    }
    if directives.is_empty() && faults.is_empty() {
        faults.push(Diagnostic::new(format!("There is nothing to check. Add a line such as `// {prefix}: tf.Max`.")));
    }
    if faults.is_empty() { Ok(directives) } else { Err(faults) }
}

fn directive(suffix: &str, text: &str, is_literal: bool, has_anchor: bool) -> Result<(Kind, Pattern), String> {
    let kind = match suffix {
        "" => Kind::Plain(1),
        "-LABEL" => Kind::Label,
        "-NEXT" => Kind::Next,
        "-SAME" => Kind::Same,
        "-NOT" => Kind::Not,
        "-DAG" => Kind::Dag,
        _ => match suffix.strip_prefix("-COUNT-").and_then(|count| count.parse().ok()) {
            Some(count @ 1..) => Kind::Plain(count),
            _ => return Err(format!("There is no {suffix} check. Use -LABEL, -NEXT, -SAME, -NOT, -DAG or -COUNT-2.")),
        },
    };
    let pattern = if is_literal { Pattern::literal(text) } else { Pattern::parse(text)? };
    match kind {
        _ if text.is_empty() => Err("This check is empty. Write the text to find.".to_owned()),
        Kind::Next | Kind::Same if !has_anchor => Err(format!("A {suffix} check needs a plain check before it.")),
        Kind::Label if pattern.has_variables() => {
            Err("A label can have no variables. Move them to a -SAME check.".into())
        }
        _ => Ok((kind, pattern)),
    }
}
