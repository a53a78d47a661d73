//! Reads rules: in the syntax of Go's `.rules` files with what tensor programs need besides, or as arithmetic.

mod exprs;
mod items;
mod lexer;
mod parser;
mod readable;
mod terms;
mod typing;

use items::{Heading, Line};
use lexer::{Token, TokenKind};
use parser::{Parsed, Parser};
use readable::Readable;

use super::{Apply, Expr, ExprKind, Rule, RuleLanguage, RuleSet, Term, Value, matcher};
use stepfold_base::diagnostic::{Diagnostic, Span};

const MOST_LINES: usize = 1_000_000;
const MOST_PROBLEMS: usize = 100;
const LONGEST_RULE: usize = 16 << 10;
const LONGEST_READABLE_RULE: usize = 500;
const MOST_RULES: usize = 100_000;

fn lines_within_limit(text: &str) -> Option<Vec<Line<'_>>> {
    (text.bytes().filter(|&byte| byte == b'\n').count() <= MOST_LINES).then(|| items::lines(text))
}

/// The rules that are well formed, and the first problem of each that is not.
pub fn parse(name: &str, text: &str, language: &'static dyn RuleLanguage) -> (RuleSet, Vec<Diagnostic>) {
    if let Err(problem) = language.check_file_name(name) {
        return (RuleSet::new(name, language, Vec::new()), vec![problem]);
    }
    // Each replacement is as long as what it replaces, so that spans stay true.
    let text = text.replace("\r\n", " \n").replace('\r', "\n");
    let Some(lines) = lines_within_limit(&text) else {
        let problem = Diagnostic::new(format!("A set of rules can have at most {MOST_LINES} lines."));
        return (RuleSet::new(name, language, Vec::new()), vec![problem]);
    };
    let (mut rules, mut problems) = (Vec::new(), Vec::new());
    let (mut heading, mut heading_is_used, mut at) = (Heading::default(), false, 0);
    while at < lines.len() && problems.len() < MOST_PROBLEMS {
        let line = &lines[at];
        if line.code.trim().is_empty() {
            if line.comment.is_empty() || std::mem::take(&mut heading_is_used) {
                heading = Heading::default();
            }
            problems.extend(heading.read(line).err());
            at += 1;
            continue;
        }
        if rules.len() >= MOST_RULES {
            let message = format!("A set can hold at most {MOST_RULES} rules. Split it here.");
            problems.push(Diagnostic::at(line.start..line.start, message));
            break;
        }
        if readable::is_readable(line.code) {
            let whole = &text[line.start..line.start + line.code.len() + line.comment.len()];
            match readable_rule(whole, line.start, at + 1, &heading, language) {
                Ok(expansions) => rules.extend(expansions),
                Err(problem) => problems.push(problem),
            }
            (heading_is_used, at) = (true, at + 1);
            continue;
        }
        let mut own = &lines[at..at + items::rule_length(&lines[at..])];
        let mut parsed = written_rule(own, at, &heading, language);
        // A half-typed rule must not swallow the next, which starts a line with its parenthesis.
        if parsed.is_err()
            && let Some(next) = own[1..].iter().position(|line| line.code.starts_with('('))
        {
            let last = own[..=next].iter().rposition(|line| !line.code.trim().is_empty()).unwrap_or(0);
            own = &own[..=last];
            parsed = written_rule(own, at, &heading, language);
        }
        match parsed {
            Ok(expansions) => rules.extend(expansions),
            Err(problem) => problems.push(problem),
        }
        heading_is_used = true;
        at += own.len();
    }
    (RuleSet::new(name, language, rules), problems)
}

/// Whether the first rule's op has a dialect, as `tf.Max` has.
pub fn starts_with_dialect(text: &str) -> bool {
    let code = lines_within_limit(text).into_iter().flatten().map(|line| line.code.trim_start());
    let mut ops = code.filter(|code| code.starts_with('(')).map(|code| code.trim_start_matches('('));
    ops.next().and_then(|code| code.split([' ', ')']).next()).is_some_and(|op| op.contains('.'))
}

/// Whether the first rule is written as arithmetic, which any language may have.
pub fn starts_with_arithmetic(text: &str) -> bool {
    let mut code = lines_within_limit(text).into_iter().flatten().map(|line| line.code.trim());
    code.find(|code| !code.is_empty()).is_some_and(readable::is_readable)
}

/// The first of the languages in which the text has the fewest problems.
pub fn best_fit(name: &str, text: &str, languages: &[&'static dyn RuleLanguage]) -> Option<&'static dyn RuleLanguage> {
    let mut best = None;
    for &language in languages {
        match parse(name, text, language).1.len() {
            0 => return Some(language),
            problems if best.is_none_or(|(fewest, _)| problems < fewest) => best = Some((problems, language)),
            _ => {}
        }
    }
    best.map(|(_, language)| language)
}

fn written_rule(
    lines: &[Line],
    lines_before: usize,
    heading: &Heading,
    language: &'static dyn RuleLanguage,
) -> Parsed<Vec<Rule>> {
    let (text, start) = (items::joined(lines), lines[0].start);
    if text.len() > LONGEST_RULE {
        let message = format!("This rule is longer than {LONGEST_RULE} bytes. Is a `)` or its `=>` missing?");
        return Err(Diagnostic::at(start..start + lines[0].code.trim_end().len(), message));
    }
    let line = lines_before + 1 + lines.iter().position(|line| line.code.contains("=>")).unwrap_or(0);
    items::expansions(&text, start, language.grammar())?
        .map(|padded| rule(lexer::tokens(&padded, start)?, padded, start, line, heading, language))
        .collect()
}

fn readable_rule(
    whole_line: &str,
    start: usize,
    line: usize,
    heading: &Heading,
    language: &'static dyn RuleLanguage,
) -> Parsed<Vec<Rule>> {
    let code = whole_line.split('#').next().unwrap_or_default().trim_end();
    if code.len() > LONGEST_READABLE_RULE {
        let message = format!("A rule written as arithmetic can be {LONGEST_READABLE_RULE} bytes long.");
        return Err(Diagnostic::at(start..start + code.len(), message));
    }
    let readable = Readable::parse(code, start)?;
    let spelt_out = |tokens| {
        let mut rule = rule(tokens, code.to_owned(), start, line, heading, language)?;
        for slot in &mut rule.slots {
            slot.take_if(|name| name.starts_with(readable::ADDED));
        }
        let name = heading.name.clone().unwrap_or_else(|| rule.excerpt(readable.pattern.span).into());
        Ok(Rule { name, is_readable: true, ..rule })
    };
    readable.expansions(language)?.into_iter().map(spelt_out).collect()
}

impl Rule {
    /// What to insert in the rule as it was written, and at which of its bytes, so that it needs `guard` too.
    pub fn guard_insertion(&self, source: &str, guard: &str) -> Option<(usize, String)> {
        if self.is_readable {
            return Some(readable::with_guard(source, guard));
        }
        let arrow = items::lines(source).iter().find_map(|line| Some(line.start + line.code.find("=>")?))?;
        Some((arrow, format!("&& {guard} ")))
    }
}

fn rule(
    tokens: Vec<Token>,
    padded: String,
    start: usize,
    line: usize,
    heading: &Heading,
    language: &'static dyn RuleLanguage,
) -> Parsed<Rule> {
    let mut parser = Parser::new(tokens, language);
    let pattern = parser.pattern()?;
    parser.note_operands(&pattern);
    let tests = matcher::compile(&pattern, &mut parser.slots)?;
    let mut guards = Vec::new();
    if parser.eat("&&") {
        let condition = parser.expr()?;
        if let Some(found) = parser.sample(&condition)?.filter(|found| !matches!(found, Value::Bool(_))) {
            let message = format!("Type error: a condition is a bool, not {}.", found.type_name());
            return Err(Diagnostic::at(condition.span, message));
        }
        split_conjunction(condition, &mut guards);
    }
    if !parser.eat("=>") {
        return Err(parser.expected(if guards.is_empty() { "`=>` or `&&`" } else { "`=>`" }));
    }
    let bound = parser.slots.len();
    let destination = if parser.eat("@") { Some(parser.postfix(true)?) } else { None };
    let result_start = parser.span();
    let result = parser.result()?;
    if parser.ahead(0).kind != TokenKind::End {
        return Err(parser.expected("the end of the rule"));
    }
    if let Some(message) = mismatch(&pattern, &result) {
        return Err(Diagnostic::at(parser.since(result_start), message));
    }
    Ok(Rule {
        name: heading.name.clone().unwrap_or_else(|| pattern.op.clone()),
        why: heading.why.as_str().into(),
        assumes: heading.assumes.clone(),
        line,
        span: Span::new(start, start + padded.len()),
        pattern,
        guards,
        destination,
        result,
        slots: parser.slots,
        bound,
        missing: parser.missing,
        is_readable: false,
        tests,
        padded,
    })
}

/// Why this result cannot follow this pattern.
fn mismatch(pattern: &Apply, result: &Term) -> Option<&'static str> {
    let result = if let Term::Apply(apply) = result { Some(apply) } else { None };
    if pattern.ellipsis != result.is_some_and(|result| result.ellipsis) {
        Some("`...` goes on both sides, as in `(A ...) => (B ...)`.")
    } else if pattern.ends_block != result.is_some_and(|result| result.ends_block) {
        Some("A block can only become a block, and a value a value.")
    } else {
        None
    }
}

fn split_conjunction(expr: Expr, parts: &mut Vec<Expr>) {
    match expr.kind {
        ExprKind::Binary("&&", sides) => (*sides).into_iter().for_each(|side| split_conjunction(side, parts)),
        _ => parts.push(expr),
    }
}
