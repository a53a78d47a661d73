mod kept;
mod random_programs;
mod runs;
mod sets;

use crate::{BUILT_IN, BuiltIn, Miss, Rewriter, Site, parse};
use stepfold_ir::Tensors;
use stepfold_protocol::Failure;

fn built_in(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|set| set.name == name)
}

/// Why each rule for the op does not fire there, the nearest miss first.
fn misses(rewriter: &mut Rewriter, site: Site) -> Vec<Miss> {
    let rules = rewriter.rules_at(site).into_iter();
    let mut misses: Vec<Miss> = rules.filter_map(|rule| rewriter.why_not(rule, site, &|_| "it".to_owned())).collect();
    misses.sort_by(|a, b| b.passed.cmp(&a.passed).then(b.progress.total_cmp(&a.progress)));
    misses
}

fn problems_in(text: &str) -> String {
    let errors = Failure::in_text(text, parse("test", text, &Tensors).1).errors;
    errors.iter().map(|e| format!("{}:{} {}\n", e.line.unwrap(), e.column.unwrap(), e.message)).collect()
}

#[test]
fn line_endings_and_trailing_spaces_change_nothing() {
    let text = "// same: Why.\n(tf.(Sin|\n  Cos) x) => x\n";
    for ending in ["\n", "\r\n", "\r", " \t\n"] {
        let (set, problems) = parse("test", &text.replace('\n', ending), &Tensors);
        assert_eq!((problems, set.rules[1].text(), set.rules[1].line), (vec![], "(tf.Cos x) => x".to_owned(), 3));
    }
}
