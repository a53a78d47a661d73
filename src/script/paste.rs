//! Makes Python of a text as it was pasted: with prompts, typographic quotes or stray indentation.

use std::ops::Range;

/// The code of a text. It has the text's lines, though some are now blank.
#[derive(Default)]
pub struct Code {
    pub text: String,
    /// Where the code and the pasted text part ways: an offset in each.
    offsets: Vec<(usize, usize)>,
    pub has_prompts: bool,
    /// Where each logical line starts, and whether a statement of the top level starts with it.
    pub lines: Vec<(usize, bool)>,
    /// From each `#` to its line's end.
    pub comments: Vec<Range<usize>>,
    /// The brackets that are open.
    pub brackets: Vec<usize>,
}

/// An open string: the quote that closes it, whether it takes three, and whether it began with a typographic one.
#[derive(Clone, Copy)]
struct Quote {
    sign: char,
    is_triple: bool,
    is_typographic: bool,
}

#[derive(Default)]
struct Cleaner {
    code: Code,
    quote: Option<Quote>,
    /// The last character of code outside comments.
    last: Option<char>,
    /// The indentation that is no part of the program.
    stray: usize,
    /// Whether the last logical line was indented within the program.
    is_in_block: bool,
    is_decorated: bool,
}

impl Code {
    pub fn of(pasted: &str) -> Code {
        let body = pasted.trim_start_matches('\u{feff}');
        let has_prompts = body.lines().any(|line| after_first_prompt(line).is_some())
            || after_first_prompt(body.trim_start()).is_some();
        let mut cleaner = Cleaner::default();
        let mut start = pasted.len() - body.len();
        let mut follows_prompt = false;
        for whole in body.split_inclusive('\n') {
            let line = whole.trim_end_matches(['\n', '\r']);
            let code = if has_prompts {
                let line = line.trim_start();
                let code = after_first_prompt(line).or(after_later_prompt(line).filter(|_| follows_prompt));
                follows_prompt = code.is_some();
                code.unwrap_or_default()
            } else if line.starts_with("```") && cleaner.quote.is_none() {
                ""
            } else {
                line
            };
            cleaner.line(code, start + line.len() - code.len());
            if whole.ends_with('\n') {
                cleaner.code.push('\n', start + line.len());
            }
            start += whole.len();
        }
        Code { has_prompts, ..cleaner.code }
    }

    fn push(&mut self, character: char, pasted_at: usize) {
        let (code, pasted) = self.offsets.last().copied().unwrap_or_default();
        if pasted + self.text.len() - code != pasted_at {
            self.offsets.push((self.text.len(), pasted_at));
        }
        self.text.push(character);
    }

    /// The offset in the pasted text of an offset in the code.
    pub(crate) fn pasted_offset(&self, offset: usize) -> usize {
        let before = &self.offsets[..self.offsets.partition_point(|&(code, _)| code <= offset)];
        let (code, pasted) = before.last().copied().unwrap_or_default();
        pasted + offset - code
    }
}

fn after_prompt<'t>(line: &'t str, prompt: &str) -> Option<&'t str> {
    let rest = line.strip_prefix(prompt)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix([' ', '\u{a0}']) }
}

/// What follows `>>>` or IPython's `In [1]:`.
fn after_first_prompt(line: &str) -> Option<&str> {
    let numbered = || after_prompt(line.strip_prefix("In [")?.trim_start_matches(|c: char| c.is_ascii_digit()), "]:");
    after_prompt(line, ">>>").or_else(numbered)
}

fn after_later_prompt(line: &str) -> Option<&str> {
    after_prompt(line, "...").or(after_prompt(line, "...:"))
}

/// What a word processor or a web page has replaced.
fn plain(character: char) -> char {
    match character {
        '“' | '”' | '„' => '"',
        '‘' | '’' => '\'',
        '−' | '–' => '-',
        '\u{200b}' | '\u{feff}' => ' ',
        '\t' => '\t',
        _ if character.is_whitespace() => ' ',
        _ => character,
    }
}

impl Cleaner {
    fn line(&mut self, line: &str, pasted_at: usize) {
        let is_continued = self.quote.is_some() || !self.code.brackets.is_empty() || self.last == Some('\\');
        let skipped = if is_continued { 0 } else { self.start_line(line) };
        let mut characters = line.char_indices().skip(skipped);
        let mut is_escaped = false;
        while let Some((at, written)) = characters.next() {
            let character = match self.quote {
                Some(quote) if !quote.is_typographic || plain(written) != quote.sign => written,
                _ => plain(written),
            };
            if self.quote.is_none() && character == '#' {
                let start = self.code.text.len();
                line[at..].char_indices().for_each(|(offset, it)| self.code.push(it, pasted_at + at + offset));
                self.code.comments.push(start..self.code.text.len());
                return;
            }
            let is_triple = line[at..].chars().take(3).filter(|&next| next == written).count() == 3;
            let mut repeats = 0;
            match (self.quote, character) {
                (Some(_), _) if is_escaped => {}
                (Some(quote), _) if character == quote.sign && (is_triple || !quote.is_triple) => {
                    repeats = if quote.is_triple { 2 } else { 0 };
                    self.quote = None;
                }
                (None, '"' | '\'') => {
                    repeats = if is_triple { 2 } else { 0 };
                    self.quote = Some(Quote { sign: character, is_triple, is_typographic: written != character });
                }
                (None, '(' | '[' | '{') => self.code.brackets.push(self.code.text.len()),
                (None, ')' | ']' | '}') => _ = self.code.brackets.pop(),
                _ => {}
            }
            is_escaped = character == '\\' && !is_escaped;
            self.code.push(character, pasted_at + at);
            characters.by_ref().take(repeats).for_each(|(at, _)| self.code.push(character, pasted_at + at));
            if !character.is_whitespace() {
                self.last = Some(character);
            }
        }
        self.quote = self.quote.filter(|quote| quote.is_triple || is_escaped);
    }

    /// Notes a logical line, and gives the number of characters of stray indentation.
    fn start_line(&mut self, line: &str) -> usize {
        let rest = line.trim_start_matches(|c: char| plain(c).is_whitespace());
        if rest.is_empty() || rest.starts_with('#') {
            return 0;
        }
        let indentation = line[..line.len() - rest.len()].chars().count();
        if indentation < self.stray || !(self.is_in_block || self.last == Some(':')) {
            self.stray = indentation;
        }
        self.is_in_block = indentation > self.stray;
        let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        let goes_on = self.is_decorated || matches!(word, "else" | "elif" | "except" | "finally");
        self.code.lines.push((self.code.text.len(), !self.is_in_block && !goes_on));
        self.is_decorated = rest.starts_with('@');
        self.stray
    }
}
