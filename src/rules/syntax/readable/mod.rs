//! Rules as arithmetic, such as `x * 2 => x << 1 for int32`. Each is spelt out as rules in parentheses, one for each
//! way in which the language writes those ops, so the matcher and the checker meet nothing new.

mod formula;
mod spelling;

use std::ops::Range;

use super::lexer::Token;
use super::parser::Parsed;
use crate::RuleLanguage;
use formula::Formula;
pub use spelling::ADDED;
use spelling::Speller;
use stepfold_base::diagnostic::{Diagnostic, Span, did_you_mean};
use stepfold_tensor::{DType, DTypes};

const KINDS_OF_DTYPE: [(&str, DTypes); 4] = [
    ("integers", DTypes::INTEGER),
    ("signed", DTypes::SIGNED),
    ("unsigned", DTypes::UNSIGNED),
    ("floats", DTypes::FLOAT),
];

pub struct Readable<'a> {
    pub pattern: Formula<'a>,
    result: Formula<'a>,
    dtypes: Option<(DTypes, Span)>,
    condition: Option<(&'a str, Span)>,
}

/// Whether a rule that begins with this line is written as arithmetic. One in parentheses starts with an op's name.
pub fn is_readable(line: &str) -> bool {
    let is_word = |each: char| each.is_alphanumeric() || each == '_';
    let line = line.trim_start();
    let unnamed = line.trim_start_matches(is_word).trim_start().strip_prefix(':').map_or(line, str::trim_start);
    if !unnamed.starts_with('(') {
        return true;
    }
    let inside = unnamed.trim_start_matches(['(', ' ']);
    let rest = inside.trim_start_matches(|each| is_word(each) || each == '.');
    let word = &inside[..inside.len() - rest.len()];
    let is_number = word.starts_with(|each: char| each.is_ascii_digit());
    let is_function = |name: &str| name.starts_with(char::is_lowercase) && !name.contains('.');
    let is_call = rest.starts_with('(') && is_function(formula::without_module(word));
    let operators = ["+", "-", "*", "/", "%", "@", "&", "^", "~", ">", "==", "!=", "<<", "<=", "< ", "| "];
    is_number || is_call || operators.iter().any(|operator| rest.trim_start().starts_with(operator))
}

/// Where each part of a rule begins: at `=>`, `for` or `if`.
fn marks(code: &str) -> Vec<(usize, &'static str)> {
    let is_word = |each: char| each.is_alphanumeric() || each == '_';
    let stands_alone = |&(at, mark): &(usize, &str)| {
        mark == "=>" || !code[..at].ends_with(is_word) && !code[at + mark.len()..].starts_with(is_word)
    };
    let first = |mark: &'static str| code.match_indices(mark).map(|(at, _)| (at, mark)).find(stands_alone);
    let mut marks = Vec::from_iter(["=>", "for", "if"].into_iter().filter_map(first));
    marks.sort_unstable();
    marks
}

/// What to insert in a rule, and where, so that it fires only if `guard` holds too.
pub fn with_guard(code: &str, guard: &str) -> (usize, String) {
    let marks = marks(code);
    let Some(at) = marks.iter().position(|&(_, mark)| mark == "if") else {
        return (code.len(), format!(" if {guard}"));
    };
    let end = marks.get(at + 1).map_or(code.len(), |next| next.0);
    (code[..end].trim_end().len(), format!(" and {guard}"))
}

impl<'a> Readable<'a> {
    /// `start` is where the code stands in its file.
    pub fn parse(code: &'a str, start: usize) -> Parsed<Self> {
        let marks = marks(code);
        let end_of = |at: usize| marks.get(at).map_or(code.len(), |next| next.0);
        let trimmed = |range: Range<usize>| {
            let text = &code[range.clone()];
            let from = start + range.end - text.trim_start().len();
            (text.trim(), Span::new(from, from + text.trim().len()))
        };
        let part = |wanted: &str| {
            let at = marks.iter().position(|&(_, mark)| mark == wanted)?;
            Some(trimmed(marks[at].0 + wanted.len()..end_of(at + 1)))
        };
        let Some(result) = part("=>") else {
            let message = "A rule needs `=>`, as in `x * 2 => x << 1` or `(tf.Neg (tf.Neg x)) => x`.";
            return Err(Diagnostic::at(trimmed(0..code.len()).1, message));
        };
        let pattern = trimmed(0..end_of(0));
        if let Some(at) = pattern.0.find("&&").map(|at| pattern.1.start + at) {
            let message = "In this form the condition comes last, as in `x * c => x if c == 1`.";
            return Err(Diagnostic::at(at..at + 2, message));
        }
        let (pattern, result) = (Formula::parse(pattern)?, Formula::parse(result)?);
        pattern.check_as_pattern()?;
        result.check_as_result(&pattern)?;
        Ok(Readable { pattern, result, dtypes: part("for").map(dtypes).transpose()?, condition: part("if") })
    }

    /// The tokens of each rule in parentheses that this one stands for.
    pub fn expansions(&self, language: &dyn RuleLanguage) -> Parsed<Vec<Vec<Token>>> {
        let wanted = self.dtypes.map_or(DTypes::REAL.or(DTypes::BOOL), |(dtypes, _)| dtypes);
        let mut expansions = Vec::new();
        for &notation in language.notations() {
            let mut spellings: Vec<(spelling::Spelling, DTypes)> = Vec::new();
            for dtype in wanted.iter() {
                let Some(spelling) = Speller::new(self, notation, dtype)?.spell() else { continue };
                match spellings.iter_mut().find(|(known, _)| *known == spelling) {
                    Some((_, dtypes)) => *dtypes = dtypes.or(DTypes::of(&[dtype])),
                    None => spellings.push((spelling, DTypes::of(&[dtype]))),
                }
            }
            for (spelling, dtypes) in spellings {
                expansions.push(spelling.tokens(self, notation, dtypes)?);
            }
        }
        match self.dtypes {
            _ if !expansions.is_empty() => Ok(expansions),
            Some((_, span)) => Err(Diagnostic::at(span, "These dtypes lack an op or a number of this rule.")),
            None => Err(Diagnostic::at(
                self.pattern.span.to(self.result.span),
                format!("No dtype of {} programs has all the ops and numbers of this rule.", language.name()),
            )),
        }
    }
}

fn dtypes((text, span): (&str, Span)) -> Parsed<(DTypes, Span)> {
    let named = |word: &str| {
        let kind = KINDS_OF_DTYPE.iter().find(|kind| kind.0 == word).map(|kind| kind.1);
        kind.or_else(|| word.parse().ok().map(|dtype: DType| DTypes::of(&[dtype]))).ok_or_else(|| {
            let known = DType::ALL.map(DType::name).into_iter().chain(KINDS_OF_DTYPE.map(|kind| kind.0));
            let near = did_you_mean(word, known);
            Diagnostic::at(span, format!("After `for`, write dtypes such as `int32`, `integers` or `floats`.{near}"))
        })
    };
    let all = text.split(',').try_fold(DTypes::of(&[]), |all, word| named(word.trim()).map(|more| all.or(more)))?;
    Ok((all, span))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_forms_are_told_apart() {
        let arithmetic =
            ["x * 2", "(x + y) - y", "((X@W))", "(-x)", "(2 * x)", "(np.exp(x))", "(x < y)", "(x<<1)", "~x"];
        let in_parentheses = [
            "(Com64 (Foo))",
            "(Const64 [0])",
            "(Add(32|64) x y)",
            "n:(Load <t> p)",
            "((tf.Sum|tf.Max) x a)",
            "(tf.(Sum|Max) x a)",
            "(_ ___)",
            "(Not ...)",
        ];
        assert_eq!(Vec::from_iter(arithmetic.into_iter().filter(|line| !is_readable(line))), [""; 0]);
        assert_eq!(Vec::from_iter(in_parentheses.into_iter().filter(|line| is_readable(line))), [""; 0]);
    }
}
