//! What an op asks of each of its attributes.

use super::{Attr, OpError, OpResult};
use stepfold_base::diagnostic::listed;
use stepfold_tensor::{DType, DTypes};

#[derive(Clone, Copy, Debug)]
pub struct AttrDef {
    pub name: &'static str,
    pub help: &'static str,
    pub kind: AttrKind,
    /// Whether MLIR leaves the attribute out because the result types tell it.
    pub is_derived: bool,
}

/// An attribute's type, with its default. One whose default is `None` must be given.
/// Those from `List` on occur only in programs, and have no field in a form.
#[derive(Clone, Copy, Debug)]
pub enum AttrKind {
    Bool(bool),
    Int(Option<i64>),
    Float(f64),
    Ints(Option<&'static [i64]>),
    DType(DTypes, Option<DType>),
    Choice(&'static [&'static str], Option<&'static str>),
    Text,
    /// Integers in any nesting, which become one list. It is empty by default.
    List,
    /// An integer for each axis of the first operand, bar so many of them. All are 1 by default.
    Ones {
        but: usize,
    },
    /// A `[low, high]` list for each axis of the first operand, bar so many of them. All are 0 by default.
    Padding {
        but: usize,
    },
    /// A list of flags, empty unless one is set.
    Flags,
    /// A choice that MLIR writes as a case of the enumeration with this name.
    Case(&'static str, &'static [&'static str], Option<&'static str>),
    /// The name of a function, or a list of such names.
    Symbol,
    /// Anything. It may be left out.
    Any,
}

impl AttrDef {
    pub const fn new(name: &'static str, kind: AttrKind, help: &'static str) -> AttrDef {
        AttrDef { name, help, kind, is_derived: matches!(kind, AttrKind::DType(..)) }
    }

    /// For an op that has no form to show help in.
    pub const fn bare(name: &'static str, kind: AttrKind) -> AttrDef {
        AttrDef::new(name, kind, "")
    }

    /// For an attribute that counts the results.
    pub const fn derived(self) -> AttrDef {
        AttrDef { is_derived: true, ..self }
    }

    pub fn default_value(&self) -> Option<Attr> {
        self.kind.default_value(None)
    }

    /// Reads the attribute as a user types it.
    pub fn parse(&self, text: &str) -> OpResult<Attr> {
        let plain = text.trim().trim_matches(['"', '\'']).replace('\u{2212}', "-");
        let attr = match self.kind {
            AttrKind::Bool(_) => plain.to_lowercase().parse().ok().map(Attr::Bool),
            AttrKind::Int(_) => parse_int(&plain).map(Attr::Int),
            AttrKind::Float(_) => plain.parse().ok().map(Attr::Float),
            AttrKind::Ints(_) => {
                let words = plain.trim_matches(['[', ']', '(', ')']).split([',', ' ']).filter(|word| !word.is_empty());
                words.map(parse_int).collect::<Option<Vec<_>>>().map(Attr::ints)
            }
            _ => Some(Attr::Str(plain.into())),
        };
        let shown = if text.trim().is_empty() { "empty" } else { text.trim() };
        attr.and_then(|attr| self.kind.admit(&attr, None)).ok_or_else(|| self.refuse(shown))
    }

    pub(super) fn refuse(&self, given: &str) -> OpError {
        OpError::attr(self.name, format!("{} is {given}, but must be {}.", self.name, self.kind.in_words()))
    }
}

/// Masks are easier to read in binary.
fn parse_int(word: &str) -> Option<i64> {
    word.strip_prefix("0b").map_or_else(|| word.parse().ok(), |bits| i64::from_str_radix(bits, 2).ok())
}

impl AttrKind {
    /// `rank` is that of the op's first operand.
    pub fn default_value(self, rank: Option<usize>) -> Option<Attr> {
        let axes = |but: usize| rank.unwrap_or(0).saturating_sub(but);
        match self {
            AttrKind::Bool(value) => Some(Attr::Bool(value)),
            AttrKind::Int(value) => value.map(Attr::Int),
            AttrKind::Float(value) => Some(Attr::Float(value)),
            AttrKind::Ints(values) => values.map(|values| Attr::ints(values.iter().copied())),
            AttrKind::DType(_, value) => value.map(Attr::DType),
            AttrKind::Choice(_, value) | AttrKind::Case(_, _, value) => value.map(|value| Attr::Str(value.into())),
            AttrKind::List | AttrKind::Flags => Some(Attr::List(Vec::new())),
            AttrKind::Ones { but } => Some(Attr::ints(vec![1; axes(but)])),
            AttrKind::Padding { but } => Some(Attr::List(vec![Attr::ints([0, 0]); axes(but)])),
            AttrKind::Text | AttrKind::Symbol | AttrKind::Any => None,
        }
    }

    /// The value in the one form that this kind keeps, if it is of this kind.
    pub fn admit(self, given: &Attr, rank: Option<usize>) -> Option<Attr> {
        match self {
            AttrKind::Bool(_) => given.as_bool().map(Attr::Bool),
            AttrKind::Int(_) => given.as_int().map(Attr::Int),
            AttrKind::Float(_) => given.as_float().map(Attr::Float),
            AttrKind::Ints(_) => given.as_ints().map(Attr::ints),
            AttrKind::DType(allowed, _) => given.as_dtype().filter(|&dtype| allowed.contains(dtype)).map(Attr::DType),
            AttrKind::Choice(choices, _) | AttrKind::Case(_, choices, _) => {
                choices.contains(&given.as_str()?).then(|| given.clone())
            }
            AttrKind::Text => given.as_str().map(|_| given.clone()),
            AttrKind::Ones { .. } | AttrKind::Padding { .. } if given.leaves()?.is_empty() => self.default_value(rank),
            AttrKind::List | AttrKind::Ones { .. } => given.leaves().map(Attr::ints),
            AttrKind::Padding { .. } => {
                let sizes = given.leaves().filter(|sizes| sizes.len() % 2 == 0)?;
                Some(Attr::List(sizes.chunks(2).map(|pair| Attr::ints(pair.iter().copied())).collect()))
            }
            AttrKind::Flags => {
                let flags = given.leaves()?;
                let kept = if flags.iter().any(|&flag| flag != 0) { &flags[..] } else { &[] };
                Some(Attr::List(kept.iter().map(|&flag| Attr::Bool(flag != 0)).collect()))
            }
            AttrKind::Symbol => matches!(given, Attr::Str(_) | Attr::List(_)).then(|| given.clone()),
            AttrKind::Any => Some(given.clone()),
        }
    }

    pub fn in_words(self) -> String {
        match self {
            AttrKind::Bool(_) => "true or false",
            AttrKind::Int(_) => "a whole number",
            AttrKind::Float(_) => "a number",
            AttrKind::Ints(_) | AttrKind::List | AttrKind::Ones { .. } => "a list of whole numbers",
            AttrKind::DType(allowed, _) => return allowed.to_string(),
            AttrKind::Choice(choices, _) | AttrKind::Case(_, choices, _) => return listed(choices, "or"),
            AttrKind::Text => "text",
            AttrKind::Padding { .. } => "a list of [low, high] pairs",
            AttrKind::Flags => "a list of true or false",
            AttrKind::Symbol => "the name of a function",
            AttrKind::Any => "a value",
        }
        .to_owned()
    }
}
