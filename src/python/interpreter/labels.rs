//! Comments that name axes and their positions.
//!
//! ```python
//! # token: the cat sat
//! x = torch.randn(2, 3, 4)  # (batch, token, channel)
//! ```

use stepfold_base::limits::MAX_RANK;
use stepfold_script::ast::Stmt;
use stepfold_script::ast::statement_visitor::{StatementVisitor, walk_stmt};
use stepfold_trace::AxisLabels;

use stepfold_script::Script;

const LONGEST_NAME: usize = 24;

pub fn read(script: &Script) -> AxisLabels {
    let mut reader = Reader { script, labels: AxisLabels::default() };
    reader.visit_body(&script.body);
    let mut labels = reader.labels;
    let axes: rustc_hash::FxHashSet<&String> = labels.of_statement.values().flatten().collect();
    for part in script.comments().flat_map(|comment| comment.split(';')) {
        if let Some((axis, words)) = part.split_once(':')
            && axes.contains(&axis.trim().to_owned())
        {
            labels.positions.insert(axis.trim().to_owned(), positions(words));
        }
    }
    labels
}

/// Words with spaces between them, or with commas if a label has a space.
fn positions(text: &str) -> Vec<String> {
    let words: Vec<&str> = if text.contains(',') { text.split(',').collect() } else { text.split(' ').collect() };
    let words = words.into_iter().map(|word| word.trim_matches([' ', '\'', '"', '[', ']']));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The names in the last brackets of a comment such as `(B, T, C) @ (B, C, T) -> (B, T, T)`. A size names nothing.
fn axis_names(comment: &str) -> Option<Vec<String>> {
    let comment = comment.split(';').next()?;
    let (before, inside) = comment.rsplit_once(['(', '['])?;
    let (inside, _) = inside.split_once([')', ']'])?;
    // `f(x, y)` and `x[i, j]` are code, and `scaled (optional)` is an aside.
    let stands_alone = before.trim_matches(['#', ' ']).is_empty();
    let is_code = before.ends_with(|c: char| c.is_alphanumeric() || c == '_');
    if is_code || !(inside.contains(',') || stands_alone) {
        return None;
    }
    let parts: Vec<&str> = inside.trim_end().trim_end_matches(',').split(',').map(str::trim).collect();
    let is_plain = |part: &&str| (1..=LONGEST_NAME).contains(&part.len()) && *part != "...";
    let name = |part: &&str| {
        let name = part.split('=').next().unwrap_or_default().trim();
        if name.contains(char::is_alphabetic) { name.to_owned() } else { String::new() }
    };
    let names: Vec<String> = parts.iter().map(name).collect();
    (parts.len() <= MAX_RANK && parts.iter().all(is_plain) && names.iter().any(|name| !name.is_empty()))
        .then_some(names)
}

struct Reader<'s> {
    script: &'s Script<'s>,
    labels: AxisLabels,
}

impl StatementVisitor<'_> for Reader<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        if !matches!(statement, Stmt::Assign(_) | Stmt::AnnAssign(_) | Stmt::AugAssign(_)) {
            return walk_stmt(self, statement);
        }
        if let Some(names) = self.script.comment_after(statement).and_then(axis_names) {
            self.labels.of_statement.insert(self.script.span(statement).start, names);
        }
    }
}
