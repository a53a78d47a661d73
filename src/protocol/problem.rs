//! Problems as replies carry them, with byte spans turned into the positions that editors use.

use serde::{Deserialize, Serialize};

use stepfold_base::diagnostic::Diagnostic;

/// One entry of a reply's `errors`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub message: String,
    /// The part of the request at fault, such as `program` or an input's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The name of the source at fault, where the field holds several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// Counted from 1, in UTF-16 units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// Start and end in the text, in UTF-16 units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<(usize, usize)>,
}

/// Why a request failed. It is the whole reply then.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub errors: Vec<Problem>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Failure { errors: vec![Problem { message: message.into(), ..Problem::default() }] }
    }

    /// Places diagnostics in the text that their spans refer to.
    pub fn in_text(text: &str, diagnostics: impl Into<Vec<Diagnostic>>) -> Self {
        const MOST_REPORTED: usize = 100;
        let errors = diagnostics.into().into_iter().take(MOST_REPORTED).map(|each| locate(text, each)).collect();
        Failure { errors }
    }

    /// Blames `field` for each problem that blames no other.
    pub fn in_field(mut self, field: &str) -> Self {
        for problem in &mut self.errors {
            problem.field.get_or_insert_with(|| field.to_owned());
        }
        self
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Failure::new(diagnostic.message)
    }
}

/// How many UTF-16 units of `text` lie before byte `offset`.
pub fn utf16_offset(text: &str, offset: usize) -> usize {
    let before = &text[..text.floor_char_boundary(offset)];
    if before.is_ascii() { before.len() } else { before.encode_utf16().count() }
}

fn locate(text: &str, Diagnostic { message, span }: Diagnostic) -> Problem {
    let Some(span) = span else { return Problem { message, ..Problem::default() } };
    let before = &text[..text.floor_char_boundary(span.start)];
    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    Problem {
        message,
        field: None,
        file: None,
        line: Some(before.bytes().filter(|&byte| byte == b'\n').count() + 1),
        column: Some(before[line_start..].encode_utf16().count() + 1),
        range: Some((utf16_offset(text, span.start), utf16_offset(text, span.end))),
    }
}

/// What a small engine says of a table or a program that it cannot read. The worker then asks the whole engine.
pub const NEEDS_WHOLE_ENGINE: &str = "Only the whole engine reads tables.";
