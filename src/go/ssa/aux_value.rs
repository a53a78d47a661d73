//! What a value or a block holds in `{…}`, beside its arguments.

use std::fmt::{self, Write};
use std::rc::Rc;

use stepfold_ir::{Custom, CustomData, Name, Type};

/// The name of each S390X condition mask, whose bits are Equal 8, Less 4, Greater 2 and Unordered 1.
pub const S390X_CONDITIONS: [&str; 16] = [
    "Never",
    "Unordered",
    "Greater",
    "GreaterOrUnordered",
    "Less",
    "LessOrUnordered",
    "LessOrGreater",
    "NotEqual",
    "Equal",
    "EqualOrUnordered",
    "GreaterOrEqual",
    "NotLess",
    "LessOrEqual",
    "NotGreater",
    "NotUnordered",
    "Always",
];

const ESCAPES: [(u8, char); 9] =
    [(7, 'a'), (8, 'b'), (12, 'f'), (b'\n', 'n'), (b'\r', 'r'), (b'\t', 't'), (11, 'v'), (b'\\', '\\'), (b'"', '"')];

/// What a value or a block holds in braces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Aux {
    /// A variable or a linker symbol. On a register argument it ends in an offset, as in `x+0`.
    Sym(Name),
    /// The function called, or `nil` for an indirect call.
    Call(Name),
    /// Go's strings need not be UTF-8.
    String(Rc<[u8]>),
    Type(Type),
    S390xCondition(u8),
    S390xRotation {
        start: u8,
        end: u8,
        amount: u8,
    },
    /// The one or two constants that a failed bounds check reports.
    Bounds(i64, Option<i64>),
}

impl Aux {
    /// That of a node or a block.
    pub fn of(aux: &Option<Custom>) -> Option<&Aux> {
        aux.as_ref()?.downcast()
    }
}

impl CustomData for Aux {
    fn as_bytes(&self) -> Option<&[u8]> {
        if let Aux::String(bytes) = self { Some(bytes) } else { None }
    }
}

impl From<Aux> for Custom {
    fn from(aux: Aux) -> Custom {
        Custom::new(aux)
    }
}

pub(super) fn unquote(text: &str) -> Option<Vec<u8>> {
    let mut chars = text.strip_prefix('"')?.strip_suffix('"')?.chars();
    let mut bytes = Vec::new();
    let push = |bytes: &mut Vec<u8>, c: char| bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
    while let Some(c) = chars.next() {
        if c != '\\' {
            push(&mut bytes, c);
            continue;
        }
        let escape = chars.next()?;
        let mut hex = |digits| u32::from_str_radix(&chars.by_ref().take(digits).collect::<String>(), 16).ok();
        match escape {
            'x' => bytes.push(hex(2)? as u8),
            'u' => push(&mut bytes, char::from_u32(hex(4)?)?),
            'U' => push(&mut bytes, char::from_u32(hex(8)?)?),
            _ => bytes.push(ESCAPES.iter().find(|(_, letter)| *letter == escape)?.0),
        }
    }
    Some(bytes)
}

fn write_quoted(f: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    f.write_char('"')?;
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match ESCAPES.iter().find(|(byte, _)| char::from(*byte) == c) {
                Some((_, letter)) => write!(f, "\\{letter}")?,
                None if c.is_ascii_control() => write!(f, "\\x{:02x}", u32::from(c))?,
                None if c.is_control() => write!(f, "\\u{:04x}", u32::from(c))?,
                None => f.write_char(c)?,
            }
        }
        chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
    }
    f.write_char('"')
}

/// What a dump prints between `{` and `}`.
impl fmt::Display for Aux {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Aux::Sym(name) => f.write_str(name),
            Aux::Call(callee) => write!(f, "AuxCall{{{callee}}}"),
            Aux::String(bytes) => write_quoted(f, bytes),
            Aux::Type(ty) => write!(f, "{ty}"),
            Aux::S390xCondition(mask) => f.write_str(S390X_CONDITIONS[usize::from(mask & 15)]),
            Aux::S390xRotation { start, end, amount } => write!(f, "{{{start} {end} {amount}}}"),
            Aux::Bounds(x, None) => write!(f, "{{{x}}}"),
            Aux::Bounds(x, Some(y)) => write!(f, "{{{x} {y}}}"),
        }
    }
}
