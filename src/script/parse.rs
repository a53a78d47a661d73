//! Python's syntax, read by Ruff's parser.

use ruff_python_ast as ast;
use ruff_python_parser::{Mode, ParseError, ParseErrorType, ParseOptions, parse_unchecked};
use ruff_text_size::Ranged;
use stepfold_base::budget::check_room_to_parse;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::{MAX_NESTING, MAX_TEXT_BYTES};

use crate::nesting;
use crate::paste::Code;

/// A token and its part of the syntax tree, in vectors that have just doubled.
const TOKEN_BYTES: u64 = 256;

/// A text that has been parsed as far as it is Python.
pub struct Script<'t> {
    pub text: &'t str,
    /// The statements above the first fault.
    pub body: Vec<ast::Stmt>,
    /// What the parser made of the statements from there on.
    pub recovered: Vec<ast::Stmt>,
    pub fault: Option<Diagnostic>,
    code: Code,
}

impl<'t> Script<'t> {
    pub fn parse(text: &'t str) -> Script<'t> {
        let mut script = Script { text, body: Vec::new(), recovered: Vec::new(), fault: None, code: Code::default() };
        if text.len() > MAX_TEXT_BYTES {
            script.fault = Some(Diagnostic::new(format!("The code is longer than {} MiB.", MAX_TEXT_BYTES >> 20)));
        } else if let Err(refusal) = check_room_to_parse(text, TOKEN_BYTES) {
            script.fault = Some(refusal);
        } else {
            script.code = Code::of(text);
            script.parse_code();
        }
        script
    }

    fn parse_code(&mut self) {
        let mut end = self.code.text.len();
        if let Some(line) = nesting::too_deep(&self.code.text) {
            let start = self.code.lines.get(line).or(self.code.lines.last()).map_or(0, |line| line.0);
            let message = format!(
                "This statement is nested more than {} deep, or is too long a chain. Give names to its parts.",
                MAX_NESTING
            );
            self.fault = Some(Diagnostic::at(self.pasted(start, start + 1), message));
            end = if line < self.code.lines.len() { self.statement_start(start) } else { 0 };
        }
        // A cut may leave a fault of its own, such as a heading with no block.
        for _ in 0..3 {
            let parsed = parse_unchecked(&self.code.text[..end], ParseOptions::from(Mode::Ipython));
            let Some(error) = parsed.errors().iter().min_by_key(|error| error.location.start()) else {
                self.body = parsed.into_syntax().module().map(|module| module.body.into()).unwrap_or_default();
                return;
            };
            self.fault = Some(self.explain(error));
            end = self.statement_start(error.location.start().to_usize().min(end.saturating_sub(1)));
            let statements = parsed.into_syntax().module().into_iter().flat_map(|module| module.body);
            self.recovered.splice(0..0, statements.filter(|statement| statement.start().to_usize() >= end));
        }
    }

    /// Where the statement of the top level that holds this offset starts.
    fn statement_start(&self, offset: usize) -> usize {
        self.code.lines.iter().rev().find(|&&(start, is_top)| is_top && start <= offset).map_or(0, |line| line.0)
    }

    fn explain(&self, error: &ParseError) -> Diagnostic {
        let code = &self.code.text;
        let start = error.location.start().to_usize();
        if let Some(&open) = self.code.brackets.iter().rfind(|&&open| open <= start)
            && !matches!(error.error, ParseErrorType::Lexical(ref it) if it.to_string().contains("quote"))
        {
            let message = format!("This `{}` is never closed.", &code[open..=open]);
            return Diagnostic::at(self.pasted(open, open + 1), message);
        }
        let found = code.get(start..error.location.end().to_usize()).unwrap_or_default();
        let line = code.get(..start).and_then(|before| before.rsplit('\n').next()).unwrap_or_default();
        let message = match &error.error {
            _ if line.trim() == "print" => "Python 3 needs brackets around what it prints: print(x).".to_owned(),
            _ if line.ends_with(|c: char| c.is_ascii_digit()) && found.starts_with(char::is_alphabetic) => {
                format!("A number is followed by {found:.40}. To multiply, write a `*`.")
            }
            ParseErrorType::SimpleStatementsOnSameLine => format!("Expected an operator, but found `{found:.40}`."),
            ParseErrorType::ExpectedExpression if found.trim().is_empty() => {
                "Expected a value, such as x or 2, but the line ends here.".to_owned()
            }
            ParseErrorType::ExpectedExpression => format!("Expected a value, such as x or 2, but found `{found:.40}`."),
            ParseErrorType::UnexpectedIndentation => "This line is indented more than the one above it.".to_owned(),
            _ if line.contains("\\N{") => "stepfold does not read \\N{…}. Write the character itself.".to_owned(),
            other => format!("This is not Python. {}.", capitalised(other.to_string().trim_end_matches('.'))),
        };
        if found.trim().is_empty() && !matches!(error.error, ParseErrorType::UnexpectedIndentation) {
            let end = code.get(..start).unwrap_or_default().trim_end().len();
            return Diagnostic::at(self.pasted(end.saturating_sub(1), end), message);
        }
        Diagnostic::at(self.span(&error.location), message)
    }

    fn pasted(&self, start: usize, end: usize) -> Span {
        let first = self.text.floor_char_boundary(self.code.pasted_offset(start));
        let last = if end > start { self.code.pasted_offset(end - 1) + 1 } else { first };
        Span::new(first, self.text.ceil_char_boundary(last.min(self.text.len())))
    }

    /// A node's place in the text as it was given.
    pub fn span(&self, node: &impl Ranged) -> Span {
        self.pasted(node.start().to_usize(), node.end().to_usize())
    }

    /// A node as it is written.
    pub fn source(&self, node: &impl Ranged) -> &'t str {
        &self.text[self.span(node).range()]
    }

    /// A node as it was parsed, with no prompts or typographic quotes.
    pub fn code(&self, node: &impl Ranged) -> &str {
        &self.code.text[node.range()]
    }

    /// Each comment, after its `#`.
    pub fn comments(&self) -> impl Iterator<Item = &str> {
        self.code.comments.iter().map(|comment| &self.code.text[comment.start + 1..comment.end])
    }

    /// The comment that ends a statement's last line, after its `#`.
    pub fn comment_after(&self, statement: &ast::Stmt) -> Option<&str> {
        let Code { text, comments, .. } = &self.code;
        let end = statement.end().to_usize();
        let next = comments.get(comments.partition_point(|comment| comment.start < end))?;
        text[end..next.start]
            .bytes()
            .all(|byte| matches!(byte, b' ' | b'\t' | b';'))
            .then(|| &text[next.start + 1..next.end])
    }

    /// Whether it is a transcript, with `>>>` before its statements.
    pub fn has_prompts(&self) -> bool {
        self.code.has_prompts
    }
}

fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
