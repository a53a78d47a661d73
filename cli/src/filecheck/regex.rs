//! POSIX extended regular expressions, as LLVM reads them.
//!
//! FileCheck takes the longest match and has back-references, and Rust's regex crates offer neither. So an expression
//! here maps a set of positions to the set that it can reach, in either direction, and its caller chooses among them.

use std::collections::BTreeSet;
use std::rc::Rc;

pub type Positions = BTreeSet<usize>;

/// The most that `{m,n}` may ask for.
const MOST_REPEATS: usize = 255;
const MOST_NESTED: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Regex {
    Text(Vec<u8>),
    /// Whether each byte is a member.
    Class(Rc<[bool; 256]>),
    Edge(Edge),
    Sequence(Vec<Regex>),
    Choice(Vec<Regex>),
    Repeat {
        item: Box<Regex>,
        least: usize,
        most: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forwards,
    Backwards,
}

impl Regex {
    pub fn parse(source: &str) -> Result<Regex, String> {
        let mut parser = Parser { rest: source.as_bytes(), depth: 0 };
        let parsed = parser.choice().and_then(|regex| match parser.rest {
            [] => Ok(regex),
            _ => Err("a `)` closes nothing. For the sign itself, write `\\)`"),
        });
        parsed.map_err(|fault| format!("The regular expression is malformed: {fault}."))
    }

    /// Where a match that starts at one of these positions can end; or backwards, where one that ends there starts.
    pub fn reach(&self, text: &[u8], from: &Positions, direction: Direction) -> Positions {
        let over = |length: usize, fits: &dyn Fn(&[u8]) -> bool| {
            let across = |&at: &usize| match direction {
                Direction::Forwards => fits(text.get(at..at + length)?).then_some(at + length),
                Direction::Backwards => at.checked_sub(length).filter(|&start| fits(&text[start..at])),
            };
            from.iter().filter_map(across).collect()
        };
        match self {
            _ if from.is_empty() => Positions::new(),
            Regex::Text(wanted) => over(wanted.len(), &|found| found == wanted),
            Regex::Class(members) => over(1, &|found| members[usize::from(found[0])]),
            Regex::Edge(edge) => from.iter().copied().filter(|&at| edge.is_at(text, at)).collect(),
            Regex::Sequence(items) => {
                let next = |reached: Positions, item: &Regex| item.reach(text, &reached, direction);
                match direction {
                    Direction::Forwards => items.iter().fold(from.clone(), next),
                    Direction::Backwards => items.iter().rev().fold(from.clone(), next),
                }
            }
            Regex::Choice(options) => options.iter().flat_map(|option| option.reach(text, from, direction)).collect(),
            Regex::Repeat { item, least, most } => {
                let mut reached = (0..*least).fold(from.clone(), |reached, _| item.reach(text, &reached, direction));
                let mut newest = reached.clone();
                for _ in *least..most.unwrap_or(usize::MAX) {
                    newest = item.reach(text, &newest, direction);
                    newest.retain(|&at| reached.insert(at));
                    if newest.is_empty() {
                        break;
                    }
                }
                reached
            }
        }
    }

    /// Matches the same texts wherever they stand, as a second use of a variable does.
    pub fn anywhere(&self) -> Regex {
        match self {
            Regex::Edge(_) => Regex::Sequence(Vec::new()),
            Regex::Sequence(items) => Regex::Sequence(items.iter().map(Regex::anywhere).collect()),
            Regex::Choice(options) => Regex::Choice(options.iter().map(Regex::anywhere).collect()),
            Regex::Repeat { item, least, most } => {
                Regex::Repeat { item: Box::new(item.anywhere()), least: *least, most: *most }
            }
            other => other.clone(),
        }
    }

    /// Whether a match can hold a line break.
    pub fn spans_lines(&self) -> bool {
        match self {
            Regex::Text(text) => text.contains(&b'\n'),
            Regex::Class(members) => members[usize::from(b'\n')],
            Regex::Edge(_) => false,
            Regex::Sequence(items) | Regex::Choice(items) => items.iter().any(Regex::spans_lines),
            Regex::Repeat { item, .. } => item.spans_lines(),
        }
    }

    /// The length of every match, if they all have the same.
    pub fn fixed_length(&self) -> Option<usize> {
        match self {
            Regex::Text(text) => Some(text.len()),
            Regex::Class(_) => Some(1),
            Regex::Edge(_) => Some(0),
            Regex::Sequence(items) => items.iter().map(Regex::fixed_length).sum(),
            Regex::Choice(_) | Regex::Repeat { .. } => None,
        }
    }

    /// Adds the runs of text that every match holds.
    pub fn required_texts<'r>(&'r self, texts: &mut Vec<&'r [u8]>) {
        match self {
            Regex::Text(text) => texts.push(text),
            Regex::Sequence(items) => items.iter().for_each(|item| item.required_texts(texts)),
            _ => {}
        }
    }
}

impl Edge {
    fn is_at(self, text: &[u8], at: usize) -> bool {
        let (before, after) = (text[..at].last(), text.get(at));
        let is_word = |byte: Option<&u8>| byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match self {
            Edge::LineStart => before.is_none_or(|&byte| byte == b'\n'),
            Edge::LineEnd => after.is_none_or(|&byte| byte == b'\n'),
            Edge::WordStart => !is_word(before) && is_word(after),
            Edge::WordEnd => is_word(before) && !is_word(after),
        }
    }
}

type Parsed<T> = Result<T, &'static str>;

struct Parser<'s> {
    rest: &'s [u8],
    depth: usize,
}

impl Parser<'_> {
    fn eat(&mut self, sign: &str) -> bool {
        self.rest.strip_prefix(sign.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn choice(&mut self) -> Parsed<Regex> {
        let mut options = vec![self.sequence()?];
        while self.eat("|") {
            options.push(self.sequence()?);
        }
        Ok(if options.len() == 1 { options.remove(0) } else { Regex::Choice(options) })
    }

    fn sequence(&mut self) -> Parsed<Regex> {
        let mut items = Vec::new();
        while !matches!(self.rest, [] | [b'|' | b')', ..]) {
            match (self.repeated()?, items.last_mut()) {
                (Regex::Text(more), Some(Regex::Text(text))) => text.extend(more),
                (item, _) => items.push(item),
            }
        }
        if items.is_empty() { Err("it, or one of its alternatives, is empty") } else { Ok(Regex::Sequence(items)) }
    }

    fn starts_repetition(&self) -> bool {
        matches!(self.rest, [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..])
    }

    fn repeated(&mut self) -> Parsed<Regex> {
        if self.starts_repetition() || matches!(self.rest, [b'^', b'*' | b'+' | b'?', ..]) {
            return Err("a repetition has nothing to repeat. FileCheck has neither `*?` nor `(?`");
        }
        let item = self.atom()?;
        if !self.starts_repetition() {
            return Ok(item);
        }
        let (least, most) = match self.next() {
            Some(b'*') => (0, None),
            Some(b'+') => (1, None),
            Some(b'?') => (0, Some(1)),
            _ => self.bounds()?,
        };
        Ok(Regex::Repeat { item: Box::new(item), least, most })
    }

    /// What follows the `{` of `{2}`, `{2,}` or `{2,5}`.
    fn bounds(&mut self) -> Parsed<(usize, Option<usize>)> {
        let least = self.number().unwrap_or_default();
        let most = if self.eat(",") { self.number() } else { Some(least) };
        match most.unwrap_or(least) {
            _ if !self.eat("}") => Err("a `{` is never closed. Before `}}`, put it in brackets, as in `{{(a{2})}}`"),
            high if high < least || high > MOST_REPEATS => Err("the counts of a repetition must rise, up to 255"),
            _ => Ok((least, most)),
        }
    }

    fn number(&mut self) -> Option<usize> {
        let digits = self.rest.split_off(..self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
        digits
            .iter()
            .map(|digit| usize::from(digit - b'0'))
            .reduce(|n, digit| n.saturating_mul(10).saturating_add(digit))
    }

    fn atom(&mut self) -> Parsed<Regex> {
        Ok(match self.next() {
            Some(b'(') if self.eat(")") => Regex::Sequence(Vec::new()),
            Some(b'(') if self.depth >= MOST_NESTED => return Err("its brackets are nested too deeply"),
            Some(b'(') => {
                self.depth += 1;
                let inner = self.choice()?;
                self.depth -= 1;
                if self.eat(")") { inner } else { return Err("a `(` is never closed. For the sign, write `\\(`") }
            }
            Some(b'^') => Regex::Edge(Edge::LineStart),
            Some(b'$') => Regex::Edge(Edge::LineEnd),
            Some(b'.') => class(|byte| byte != b'\n'),
            Some(b'[') if self.eat("[:<:]]") => Regex::Edge(Edge::WordStart),
            Some(b'[') if self.eat("[:>:]]") => Regex::Edge(Edge::WordEnd),
            Some(b'[') => self.bracket()?,
            Some(b'\\') => match self.next() {
                None => return Err("it ends in a backslash"),
                Some(b'1'..=b'9') => return Err("stepfold has no numbered groups. Use [[NAME:regex]] and [[NAME]]"),
                Some(byte) => Regex::Text(vec![byte]),
            },
            byte => Regex::Text(Vec::from_iter(byte)),
        })
    }

    /// What follows a `[`. A backslash here is a member like any other.
    fn bracket(&mut self) -> Parsed<Regex> {
        let is_negated = self.eat("^");
        let mut members = [false; 256];
        if let [first @ (b']' | b'-'), rest @ ..] = self.rest {
            members[usize::from(*first)] = true;
            self.rest = rest;
        }
        while !self.eat("]") {
            if self.eat("[:") {
                let is_member = self.named_class()?;
                (0..=u8::MAX).filter(is_member).for_each(|byte| members[usize::from(byte)] = true);
                continue;
            }
            let is_misplaced_dash = self.rest.starts_with(b"-") && !self.rest.starts_with(b"-]");
            let low = self.member()?;
            let high = if !self.rest.starts_with(b"-]") && self.eat("-") { self.member()? } else { low };
            if is_misplaced_dash || high < low {
                return Err("a range must run from a lower character to a higher one. Put a plain `-` last");
            }
            members[usize::from(low)..=usize::from(high)].fill(true);
        }
        Ok(class(|byte| members[usize::from(byte)] != is_negated && !(is_negated && byte == b'\n')))
    }

    fn member(&mut self) -> Parsed<u8> {
        match self.rest {
            [b'[', open @ (b'.' | b'='), byte, close, b']', rest @ ..] if open == close => {
                self.rest = rest;
                Ok(*byte)
            }
            [b'[', b'.' | b'=', ..] => Err("stepfold has no names for characters. Write the character itself"),
            _ => self.next().ok_or("a `[` is never closed. For the sign, write `\\[`"),
        }
    }

    /// What follows the `[:` of `[:digit:]`.
    fn named_class(&mut self) -> Parsed<fn(&u8) -> bool> {
        type Named = (&'static str, fn(&u8) -> bool);
        const CLASSES: [Named; 12] = [
            ("alnum:]", u8::is_ascii_alphanumeric),
            ("alpha:]", u8::is_ascii_alphabetic),
            ("blank:]", |byte| matches!(byte, b' ' | b'\t')),
            ("cntrl:]", u8::is_ascii_control),
            ("digit:]", u8::is_ascii_digit),
            ("graph:]", u8::is_ascii_graphic),
            ("lower:]", u8::is_ascii_lowercase),
            ("print:]", |byte| matches!(byte, b' '..=b'~')),
            ("punct:]", u8::is_ascii_punctuation),
            ("space:]", |byte| matches!(byte, b' ' | b'\t'..=b'\r')),
            ("upper:]", u8::is_ascii_uppercase),
            ("xdigit:]", u8::is_ascii_hexdigit),
        ];
        let found = CLASSES.into_iter().find(|class| self.eat(class.0));
        found.map(|class| class.1).ok_or("there is no such class. Use one such as `[[:digit:]]` or `[[:space:]]`")
    }
}

fn class(is_member: impl Fn(u8) -> bool) -> Regex {
    Regex::Class(Rc::new(std::array::from_fn(|byte| is_member(byte as u8))))
}
